//! The real time on the virtual clock, and the jobs that would take some.

use std::time::{Duration, SystemTime};

use worldmesh_base::time::Time;
use worldmesh_bots::scenario::StandIn;

use crate::Simulation;

/// Time for the master to read the store's clock and tell all, and for what has become due to run.
const SETTLING: Duration = Duration::from_millis(1500);

impl Simulation {
    /// Since 1970.
    pub(crate) fn store_time(&self) -> Duration {
        self.start_time + self.store_clock_lead + (self.network.now - Time(0))
    }

    /// The real time, as hooks read it. It starts on the first of January 2030, in UTC.
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.store_time()
    }

    /// Sets the real time that much later at once, and then runs for a second and a half, in which the timers that have
    /// become due fire. Ticks, and so bodies' timers, do not leap.
    pub fn advance_time(&mut self, leap: Duration) {
        self.start_time += leap;
        self.run_for(SETTLING);
    }

    /// Has that run in place of its job from now on.
    pub fn stand_in(&mut self, stand_in: StandIn) {
        self.stand_ins.push(stand_in);
    }
}
