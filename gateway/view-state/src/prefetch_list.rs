//! Memory that is asked for all at once.
//!
//! A processor stands still while it looks up the page of an address that it is to prefetch. Look-ups that follow each
//! other closely overlap, so that many cost about as much as one.

use worldmesh_base::cache::MemorySpan;

#[derive(Default)]
pub struct PrefetchList {
    lines: Vec<MemorySpan>,
    spans: Vec<MemorySpan>,
}

impl PrefetchList {
    /// For a value that lies within one cache line.
    #[inline(always)]
    pub fn add_line<T>(&mut self, value: &T) {
        self.lines.push(MemorySpan::of(value));
    }

    #[inline(always)]
    pub fn add<T: ?Sized>(&mut self, value: &T) {
        self.add_span(MemorySpan::of(value));
    }

    #[inline(always)]
    pub fn add_span(&mut self, span: MemorySpan) {
        if !span.is_empty() {
            self.lines.push(span);
            self.spans.push(span);
        }
    }

    /// Asks for all that has been added, beginning with the first line of each.
    pub fn start(&mut self) {
        for line in self.lines.drain(..) {
            line.prefetch_first_line();
        }
        for span in &self.spans {
            span.prefetch();
        }
    }

    /// Some time later, asks again for the lines that the processor may have dropped, and empties the list.
    pub fn finish(&mut self) {
        for span in self.spans.drain(..) {
            span.prefetch();
        }
    }
}
