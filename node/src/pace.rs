//! How many of the cluster's ticks a node can afford to run. One that is overloaded runs fewer, and so
//! slows its own time. To catch up would only multiply its load.

use std::time::Duration;

use worldmesh_base::time::TickRate;
use worldmesh_cluster::process::CpuUse;

/// A body that is behind, after a handoff or a stall, runs at most this many ticks at once.
pub const MAX_CATCH_UP_TICKS: u64 = 10;
/// Catching up may take as long as this many ticks.
const CATCH_UP_PERIODS: f64 = 2.0;

/// One run through all of a node's bodies.
#[derive(Debug, Default, Clone, Copy)]
pub struct TickBatch {
    /// The cluster's ticks since the last round, and how many of them the bodies run.
    pub due: u64,
    pub run: u64,
}

impl TickBatch {
    /// How far one body may catch up in it.
    pub fn max_ticks(self) -> u64 {
        if self.run < self.due { self.run } else { MAX_CATCH_UP_TICKS }
    }
}

pub struct Pace {
    rate: TickRate,
    /// What a tick took in each of the last rounds, by the clock.
    elapsed: [Duration; 3],
    cpu: Duration,
    /// The rounds since `percent` was worked out, added up.
    recent: TickBatch,
    percent: u8,
}

impl Pace {
    pub fn new(rate: TickRate) -> Self {
        let (elapsed, cpu, recent) = Default::default();
        Self { rate, elapsed, cpu, recent, percent: 100 }
    }

    /// Of the last second's ticks.
    pub fn percent(&self) -> u8 {
        self.percent
    }

    pub fn plan(&mut self, due: u64) -> TickBatch {
        // One round in which the machine stalled says nothing of the next. CPU time shows a new load at once.
        let mut elapsed = self.elapsed;
        elapsed.sort();
        let cost = elapsed[1].max(self.cpu).max(Duration::from_micros(1));
        let affordable = (CATCH_UP_PERIODS * self.rate.period().div_duration_f64(cost)) as u64;
        let round = TickBatch { due, run: due.min(affordable.clamp(1, MAX_CATCH_UP_TICKS)) };

        self.recent.due += round.due;
        self.recent.run += round.run;
        if self.recent.due >= u64::from(self.rate.hz) {
            let TickBatch { due, run } = std::mem::take(&mut self.recent);
            self.percent = (100 * run / due).max(1) as u8;
        }
        round
    }

    pub fn note_cost(&mut self, round: TickBatch, spent: CpuUse) {
        let ticks = round.run.max(1) as u32;
        self.elapsed.rotate_left(1);
        self.elapsed[2] = spent.elapsed / ticks;
        self.cpu = spent.timeout / ticks;
    }
}
