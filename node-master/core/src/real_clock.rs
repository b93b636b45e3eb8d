//! Real time, which the master takes from the store's clock and gives to the cluster.

use std::time::Duration;

use worldmesh_base::time::{Calendar, RealTime, Time};

/// The cluster is told a new time only when it is off by more than this, since that makes a new directory.
const TOLERANCE: Duration = Duration::from_millis(500);

/// All its times are on the process's own clock.
pub struct RealClock {
    /// A time, and the real time then.
    reading: (Time, RealTime),
}

impl RealClock {
    /// The process's own clock reads zero at `start`.
    pub fn new(start: RealTime) -> Self {
        Self { reading: (Time(0), start) }
    }

    /// The store's clock has read `real` at some moment between the two.
    pub fn note_reading(&mut self, [asked, answered]: [Time; 2], real: RealTime) {
        let earliest = self.at(asked).0.saturating_sub(TOLERANCE.as_millis() as u64);
        if !(RealTime(earliest)..=self.at(answered) + TOLERANCE).contains(&real) {
            self.reading = (Time(asked.0.midpoint(answered.0)), real);
        }
    }

    fn at(&self, local: Time) -> RealTime {
        self.reading.1 + (local - self.reading.0)
    }

    /// For a cluster whose clock read `clock_start` when the process's own read zero.
    pub fn calendar(&self, clock_start: Time) -> Calendar {
        Calendar::matching(clock_start + (self.reading.0 - Time(0)), self.reading.1)
    }
}
