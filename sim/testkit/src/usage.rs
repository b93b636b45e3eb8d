//! What each process really costs, for benchmarks. It changes nothing of what happens.

use std::time::{Duration, Instant};

use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;

use crate::Simulation;

#[derive(Debug, Default, Clone, Copy)]
pub struct Usage {
    /// In its core, and in encoding and decoding its messages.
    pub busy: Duration,
    /// The part of that which its timeouts took: a node's ticks, and a gateway's views.
    pub in_timeouts: Duration,
    /// To and from other processes.
    pub bytes: u64,
}

impl Simulation {
    /// Runs for `span`, and returns what each process has used meanwhile.
    pub fn measure(&mut self, span: Duration) -> Vec<(Role, Usage)> {
        self.usage = Some(<_>::default());
        self.run_for(span);
        let usage = self.usage.take().unwrap_or_default();
        let of = |id| usage.get(id).copied().unwrap_or_default();
        self.processes.iter().map(|(id, process)| (process.application.role, of(id))).collect()
    }

    /// The report's rates and ages count from now on. What has gone wrong before still counts.
    pub fn forget_rates(&mut self) {
        self.director.tally.forget_rates();
    }

    pub fn report_so_far(&self) -> worldmesh_bots::Report {
        self.director.report()
    }

    pub(super) fn start_meter(&self) -> Option<Instant> {
        self.usage.as_ref().map(|_| Instant::now())
    }

    pub(super) fn charge(
        &mut self,
        id: ProcessId,
        since: Option<Instant>,
        add: impl FnOnce(&mut Usage, Duration),
    ) {
        if let (Some(usage), Some(since)) = (&mut self.usage, since) {
            add(usage.entry(id).or_default(), since.elapsed());
        }
    }
}
