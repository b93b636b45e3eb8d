//! The cluster's figures for each second of the last ten minutes.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_admin_api as api;
use worldmesh_admin_api::{GatewaySample, NodeSample, Sample, State};
use worldmesh_base::time::{Tick, Time};

use crate::members::Members;

const INTERVAL: Duration = Duration::from_secs(1);
const MAX_SAMPLES: usize = 600;

#[derive(Default)]
pub struct History {
    samples: VecDeque<Sample>,
    due: Time,
    /// When the last was taken, and the handoffs up to then.
    last: (Time, u64),
}

impl History {
    pub fn after(&self, tick: Option<Tick>) -> Vec<Sample> {
        self.samples.iter().filter(|sample| Some(sample.tick) > tick).cloned().collect()
    }

    pub fn is_due(&self, local: Time) -> bool {
        local >= self.due
    }

    pub fn add(
        &mut self,
        local: Time,
        cluster: api::Cluster,
        nodes: Vec<api::Node>,
        members: &Members,
    ) {
        let api::Cluster { tick, players, bodies, handoffs, imbalance, .. } = cluster;
        let nodes = nodes.into_iter().filter(|node| node.state != State::Dead);
        let nodes = nodes.map(|api::Node { id, load, bodies, tick_cpu_us, .. }| NodeSample {
            id,
            load,
            bodies,
            tick_cpu_us,
        });
        let gateways = members.living().filter_map(|it| {
            Some(GatewaySample { id: it.id, clients: it.clients()?, cpu: it.cpu })
        });
        let nodes = nodes.collect();
        let gateways = gateways.collect();
        let (since, before) = std::mem::replace(&mut self.last, (local, handoffs));
        // A new master is first told all that has ever been counted.
        let is_counted = self.samples.len() > 2;
        let handoffs = if is_counted {
            (handoffs - before) as f64 / (local - since).as_secs_f64()
        } else {
            0.0
        };
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample {
            tick,
            players,
            bodies,
            handoffs,
            imbalance,
            nodes,
            gateways,
        });
        self.due = (self.due + INTERVAL).max(local + INTERVAL / 2);
    }
}
