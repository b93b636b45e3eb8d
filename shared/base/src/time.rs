//! Time as data. Cores are told what time it is; only drivers read a clock.

use std::ops::{Add, Sub};
use std::time::Duration;

use crate::id::number;

/// What is sent in tick T is read in tick T + 2.
pub const DELIVERY_TICKS: u64 = 2;

number! {
    /// Microseconds on a monotonic clock: a process's own, or the cluster's.
    Time(u64)
}
number! {
    /// One step of the simulation. Every node runs the same tick at the same cluster time.
    Tick(u64)
}

impl Time {
    pub const NEVER: Self = Self(u64::MAX);
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(span.as_micros()).unwrap_or(u64::MAX)))
    }
}

impl Sub for Time {
    type Output = Duration;

    /// Zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, ticks: u64) -> Self {
        Self(self.0.saturating_add(ticks))
    }
}

impl Sub for Tick {
    type Output = u64;

    /// Zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// Converts between cluster time and ticks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TickRate {
    pub hz: u16,
}

impl TickRate {
    pub fn period(self) -> Duration {
        Duration::from_secs(1) / u32::from(self.hz)
    }

    pub fn tick_at(self, time: Time) -> Tick {
        Tick(time.0 * u64::from(self.hz) / 1_000_000)
    }

    pub fn start_of(self, tick: Tick) -> Time {
        Time((tick.0 * 1_000_000).div_ceil(u64::from(self.hz)))
    }

    /// The whole ticks in `span`, and at least one.
    pub fn ticks_in(self, span: Duration) -> u64 {
        self.tick_at(Time(0) + span).0.max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_starts_at_the_first_instant_that_belongs_to_it() {
        for rate in [20, 30, 64].map(|hz| TickRate { hz }) {
            for tick in (1..200).map(Tick) {
                let start = rate.start_of(tick);
                assert_eq!(rate.tick_at(start), tick);
                assert_eq!(rate.tick_at(Time(start.0 - 1)) + 1, tick);
            }
        }
    }
}
