//! Hints to the processor's cache.
//!
//! A tick visits each client once, and by the next tick nothing of it is cached. So most of a gateway's time would
//! go to waiting for memory, one line after another. Asking a client ahead lets those waits overlap.

/// Starts to load all of `value`, and does not wait for it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[expect(unsafe_code, reason = "docs/performance.md has what it gains")]
pub fn prefetch<T: ?Sized>(value: &T) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    const LINE_BYTES: usize = 64;

    let start = std::ptr::from_ref(value).cast::<i8>();
    // SAFETY: every x86-64 processor has the instruction, which changes no memory and cannot fault.
    let load = |offset| unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset)) };
    let size = size_of_val(value);
    for offset in (0..size).step_by(LINE_BYTES) {
        load(offset);
    }
    // A value that starts within a line may end in one more.
    if size > align_of_val(value) {
        load(size - 1);
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch<T: ?Sized>(_: &T) {}
