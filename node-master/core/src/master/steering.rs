//! What an operator may do to the layout.

use worldmesh_admin_api as api;
use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::geometry::{MAX_COORDINATE, grains};
use worldmesh_base::id::{ProcessId, RegionId};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::layout::{Claim, Region};
use worldmesh_cluster::process::Core;
use worldmesh_planner::{Axis, Change, Partition, Plan, SplitLine};

use super::Master;
use crate::Refused;
use crate::events::describe;

const BY_HAND: &str = "an operator has asked for it";

/// What is to become of a region.
#[derive(Debug, Clone)]
pub enum RegionOrder {
    Split(api::Split),
    Merge,
    Move(ProcessId),
    Pin(bool),
}

impl Master {
    pub fn pause_balancer(&mut self, now: Time, pauses: bool) -> Result<(), Refused> {
        if !pauses && !self.setup.config.balance.enabled {
            return Err(Refused::Conflict(
                "the cluster was started with `balance.enabled` false".into(),
            ));
        }
        if self.balancer.is_paused() != pauses {
            self.balancer.set_paused(pauses);
            let now = self.cluster_time(now);
            let kind = if pauses { EventKind::Pause } else { EventKind::Resume };
            self.record(now, kind, format!("the balancer: {BY_HAND}"));
            self.announcer.mark_dirty();
            self.publish(now);
        }
        Ok(())
    }

    pub fn preview(&self) -> Result<api::Plan, Refused> {
        let preview = self.balancer.preview(&self.members);
        let (Plan { partition, changes, reason }, [imbalance, imbalance_after]) =
            preview.ok_or_else(|| Refused::Conflict("no node is up".into()))?;
        let regions =
            partition.regions().map(|Region { claim: Claim { space, rect, node }, .. }| {
                api::PlannedRegion { space, rect: rect.to_units(), node }
            });
        let changes = changes.iter().map(describe).collect();
        Ok(api::Plan { reason, changes, imbalance, imbalance_after, regions: regions.collect() })
    }

    pub fn reshape(
        &mut self,
        now: Time,
        id: RegionId,
        order: RegionOrder,
    ) -> Result<api::Changed, Refused> {
        let found = self
            .balancer
            .partition()
            .and_then(|all| Some((all.clone(), all.regions().find(|it| it.id == id)?)));
        let (mut partition, region) =
            found.ok_or_else(|| Refused::NotFound(format!("there is no region {id}")))?;
        let change = match order {
            RegionOrder::Pin(pins) => partition.pin(id, pins),
            _ if partition.is_pinned(id) => {
                return Err(Refused::Conflict(format!("region {id} is pinned: unpin it first")));
            }
            RegionOrder::Split(split) => Some(self.split(&mut partition, &region, split)?),
            RegionOrder::Merge => Some(partition.merge(&region).map_err(Refused::Conflict)?),
            RegionOrder::Move(node) => partition.hand_over(&region, self.check_takes_ground(node)?),
        };
        let now = self.cluster_time(now);
        let changes = Vec::from_iter(change.iter().map(describe));
        if let Some(change) = change {
            self.events.record_change(self.setup.world.rate().tick_at(now), &change, BY_HAND);
            self.balancer.adopt(now, Some(partition), &self.members);
            // Otherwise the next node to join would redraw it all.
            self.is_open = true;
            self.publish(now);
        }
        Ok(api::Changed { changes })
    }

    fn check_takes_ground(&self, node: ProcessId) -> Result<ProcessId, Refused> {
        let is_up = self.members.ids(Role::Node, State::Up).contains(&node);
        is_up.then_some(node).ok_or_else(|| {
            Refused::Invalid(format!("`node` must be a node that is up, which {node} is not"))
        })
    }

    fn split(
        &self,
        partition: &mut Partition,
        region: &Region,
        api::Split { axis, at, node }: api::Split,
    ) -> Result<Change, Refused> {
        let Claim { rect, node: holder, .. } = region.claim;
        let axis = axis.unwrap_or(if rect.max.x - rect.min.x >= rect.max.y - rect.min.y {
            Axis::X
        } else {
            Axis::Y
        });
        let (low, high) = axis.span(rect);
        let line = SplitLine {
            axis,
            at: at
                .map_or(low.midpoint(high), |at| grains(at.clamp(-MAX_COORDINATE, MAX_COORDINATE))),
        };
        let others =
            self.nodes().into_iter().filter(|node| node.state == State::Up && node.id != holder);
        let emptiest =
            others.min_by(|a, b| a.load.total_cmp(&b.load)).map_or(holder, |node| node.id);
        let node = node.map_or(Ok(emptiest), |node| self.check_takes_ground(node))?;
        let nodes = self.members.working(Role::Node);
        partition.split(region, line, node, &self.balancer.terms(&nodes)).map_err(Refused::Invalid)
    }
}
