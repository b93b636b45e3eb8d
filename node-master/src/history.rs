//! The cluster's figures for each second of the last ten minutes.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::time::{Tick, Time};

use crate::Master;
use crate::admin::api;
use crate::admin::api::{GatewaySample, NodeSample, Sample, State};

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
}

impl Master {
    pub(crate) fn take_sample(&mut self, local: Time) {
        if local < self.history.due {
            return;
        }
        let api::Cluster { tick, players, bodies, handoffs, imbalance, .. } = self.cluster(local);
        let nodes = self.nodes().into_iter().filter(|node| node.state != State::Dead);
        let nodes = nodes.map(|api::Node { id, load, bodies, tick_cpu_us, .. }| NodeSample {
            id,
            load,
            bodies,
            tick_cpu_us,
        });
        let gateways = self.members.living().filter_map(|it| {
            Some(GatewaySample { id: it.id, clients: it.clients()?, cpu: it.cpu })
        });
        let (nodes, gateways, history) = (nodes.collect(), gateways.collect(), &mut self.history);
        let (since, before) = std::mem::replace(&mut history.last, (local, handoffs));
        // A new master is first told all that has ever been counted.
        let is_counted = history.samples.len() > 2;
        let handoffs = if is_counted {
            (handoffs - before) as f64 / (local - since).as_secs_f64()
        } else {
            0.0
        };
        if history.samples.len() == MAX_SAMPLES {
            history.samples.pop_front();
        }
        history.samples.push_back(Sample {
            tick,
            players,
            bodies,
            handoffs,
            imbalance,
            nodes,
            gateways,
        });
        history.due = (history.due + INTERVAL).max(local + INTERVAL / 2);
    }
}
