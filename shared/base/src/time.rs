//! Time as data. Cores are told what time it is; only drivers read a clock.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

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

number! {
    /// Milliseconds since 1970, by the store's clock.
    RealTime(u64)
}

impl RealTime {
    /// The last millisecond that a calendar has, late in the year 9999.
    pub const MAX: Self = Self(253_402_000_000_000);
}

impl Add<Duration> for RealTime {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self((u128::from(self.0) + span.as_millis()).min(Self::MAX.0.into()) as u64)
    }
}

impl From<SystemTime> for RealTime {
    fn from(time: SystemTime) -> Self {
        Self(0) + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<RealTime> for SystemTime {
    fn from(RealTime(millis): RealTime) -> Self {
        Self::UNIX_EPOCH + Duration::from_millis(millis)
    }
}

/// Turns the cluster's clock into real time: it is the real time, in milliseconds, at which that clock read zero.
#[derive(
    Debug,
    Default,
    Clone,
    Copy,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Calendar(i64);

impl Calendar {
    /// The one by which `time` is `real`.
    pub fn matching(time: Time, real: RealTime) -> Self {
        Self(real.0.cast_signed() - (time.0 / 1000).cast_signed())
    }

    pub fn at(self, time: Time) -> RealTime {
        RealTime((time.0 / 1000).saturating_add_signed(self.0))
    }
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
