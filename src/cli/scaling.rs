//! Adds and removes nodes as the master wants them, one at a time and within bounds.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::ensure;
use tokio::time::Instant;
use worldmesh_admin_api::Cluster;
use worldmesh_base::role::Role;

use super::args::Up;
use super::restarter::Restarter;
use super::{counted, say};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// How long more nodes must have been wanted, and how long fewer.
const GROW_AFTER: Duration = Duration::from_secs(2);
const SHRINK_AFTER: Duration = Duration::from_secs(10);

pub struct Scaling {
    bounds: RangeInclusive<u16>,
    next_look: Instant,
    /// How the nodes wanted compare with those that run, and since when.
    wish: (Ordering, Instant),
}

impl Scaling {
    /// It brings the nodes that `up` starts with into the bounds.
    pub fn new(up: &mut Up) -> anyhow::Result<Self> {
        let nodes = up.counts.nodes;
        let least = up.min_nodes.unwrap_or(nodes.min(up.max_nodes.unwrap_or(nodes)));
        let most = up.max_nodes.unwrap_or(nodes.max(least));
        ensure!(least <= most, "--min-nodes is {least}, which is above --max-nodes");
        up.counts.nodes = nodes.clamp(least, most);
        Ok(Self {
            bounds: least..=most,
            next_look: Instant::now(),
            wish: (Ordering::Equal, Instant::now()),
        })
    }

    pub async fn consider(&mut self, restarter: &mut Restarter<'_>) {
        let (least, most) = self.bounds.clone().into_inner();
        let now = Instant::now();
        if least == most || now < self.next_look {
            return;
        }
        self.next_look = now + LOOK_INTERVAL;
        let Ok(cluster) = restarter.admin.call(|admin| admin.get::<Cluster>("cluster")).await
        else {
            return;
        };
        let mut nodes = restarter.slots(Role::Node);
        let wanted = cluster.nodes_wanted.clamp(least.into(), most.into()) as usize;
        let wish = wanted.cmp(&nodes.len());
        if wish != self.wish.0 {
            self.wish = (wish, now);
        }
        let (outcome, verb) = match (wish, now - self.wish.1, nodes.pop()) {
            (Ordering::Greater, span, _) if span >= GROW_AFTER => {
                (restarter.add(Role::Node).await.map(drop), "Added")
            }
            (Ordering::Less, span, Some(last)) if span >= SHRINK_AFTER => {
                (restarter.remove(last).await, "Removed")
            }
            _ => return,
        };
        say(match outcome {
            Ok(()) => format!("{verb} a node: the load wants {}.", counted(wanted, "node")),
            Err(error) => format!("{error:#}"),
        });
    }
}
