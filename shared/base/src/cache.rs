//! Hints to the processor's cache.
//!
//! By a client's next tick, nothing of it is cached. So most of a gateway's time would go to waiting for memory, one line
//! after another. It therefore asks for what the next few clients need before it uses any of that. What
//! can only be found through that is asked for in a second pass.

/// So many clients' waits overlap, and their state still fits a core's own cache.
pub const BATCH: usize = 4;
const LINE_BYTES: usize = 64;

/// Starts to load all of `value`, and does not wait for it. A processor drops part of a request for many lines, so
/// it pays to ask for those again in the next pass.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let size = size_of_val(value);
    prefetch_lines(start, size);
    // A value that starts within a line may end in one more.
    if size > align_of_val(value) {
        prefetch_line(start.wrapping_add(size - 1));
    }
}

/// The same for [the room behind](MemorySpan::behind) a list's items.
#[inline(always)]
pub fn prefetch_behind<T>(items: &[T], more: usize) {
    MemorySpan::behind(items, more).prefetch();
}

/// Where a value has been seen. It may be gone by now, and then prefetching it does nothing of use.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct MemorySpan {
    start: usize,
    bytes: usize,
}

impl MemorySpan {
    pub fn of<T: ?Sized>(value: &T) -> Self {
        Self { start: std::ptr::from_ref(value).addr(), bytes: size_of_val(value) }
    }

    /// The room behind a list's items, which so many more are about to take.
    pub fn behind<T>(items: &[T], more: usize) -> Self {
        Self { start: items.as_ptr_range().end.addr(), bytes: more * size_of::<T>() }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.bytes == 0
    }

    #[inline]
    pub fn prefetch_first_line(self) {
        prefetch_line(std::ptr::without_provenance(self.start));
    }

    #[inline]
    pub fn prefetch(self) {
        let lead = self.start % LINE_BYTES;
        prefetch_lines(std::ptr::without_provenance(self.start - lead), lead + self.bytes);
    }
}

#[inline(always)]
fn prefetch_lines(start: *const u8, bytes: usize) {
    for offset in (0..bytes).step_by(LINE_BYTES) {
        prefetch_line(start.wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[expect(unsafe_code, reason = "docs/performance.md has what it gains")]
fn prefetch_line(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has the instruction, which changes no memory and cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const u8) {}
