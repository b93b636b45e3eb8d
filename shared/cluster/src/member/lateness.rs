//! How late a process's timers have lately fired, which tells that it is overloaded whatever the cause.

use std::time::Duration;

/// No one delay counts for more, so a single stall does not make a process late.
const MAX_DELAY: Duration = Duration::from_millis(100);
/// Each delay counts for one part in so many.
const PARTS: u32 = 10;

#[derive(Debug, Default, Clone, Copy)]
pub struct Lateness(pub Duration);

impl Lateness {
    /// Beyond it, a process is late.
    pub const LIMIT: Duration = Duration::from_millis(25);

    pub fn note(&mut self, delay: Duration) {
        self.0 = (self.0 * (PARTS - 1) + delay.min(MAX_DELAY)) / PARTS;
    }

    pub fn is_late(self) -> bool {
        self.0 > Self::LIMIT
    }
}
