//! Keeps the layout: asks the planner when there is cause, and remembers the ground that nodes have
//! lost until they have drained it.

use std::time::Duration;

use worldmesh_base::id::{LayoutVersion, ProcessId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::{Claim, Layout, Remnant};
use worldmesh_cluster::report::Bucket;
use worldmesh_config::BalanceConfig;
use worldmesh_game::world::World;

use crate::admin::api::EventKind;
use crate::events::Events;
use crate::members::Members;
use crate::pacing::{Pacing, SETTLE_IMBALANCE};
use crate::planner::{LoadMap, Partition, Patch, Plan, Terms};

/// A remnant outlives the handoffs that were on their way when the layout changed.
const MIN_REMNANT_AGE: Duration = Duration::from_secs(1);
/// With this many undrained, load changes the layout no further.
const MAX_REMNANTS: usize = 4096;

/// What a space is taken to cost when it is placed, before it has any load to go by.
const NEW_SPACE_LOAD: f32 = 0.001;

/// Why the layout may need to change.
pub enum Cause {
    Load,
    /// A node has joined a world that no one has entered.
    Start,
    Joined(ProcessId),
    /// A node has died or is being drained, for this reason.
    Leaving(String),
}

pub struct Balancer {
    world: World,
    config: BalanceConfig,
    pub is_paused: bool,
    /// Absent while there is no node.
    partition: Option<Partition>,
    /// The open ones, in order of id.
    spaces: Vec<SpaceId>,
    layout: Layout,
    remnants: Vec<(Remnant, Time)>,
    pacing: Pacing,
}

impl Balancer {
    pub fn new(world: World, config: BalanceConfig) -> Self {
        Self {
            world,
            config,
            is_paused: false,
            partition: None,
            spaces: Vec::new(),
            layout: Layout::default(),
            remnants: Vec::new(),
            pacing: Pacing::default(),
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn partition(&self) -> Option<&Partition> {
        self.partition.as_ref()
    }

    /// Goes on from another master's layout.
    pub fn inherit(&mut self, now: Time, directory: &Directory, partition: Option<Partition>) {
        (self.partition, self.layout) = (partition, directory.layout.clone());
        self.spaces.clone_from(&directory.spaces);
        self.remnants = directory.remnants.iter().map(|&remnant| (remnant, now)).collect();
        self.rest(now);
    }

    /// As after a change, the load is looked at for a while before it changes the layout.
    pub fn rest(&mut self, now: Time) {
        self.pacing.note_change(now, None);
    }

    pub fn remnants(&self) -> Vec<Remnant> {
        self.remnants.iter().map(|&(remnant, _)| remnant).collect()
    }

    pub fn is_active(&self) -> bool {
        self.config.enabled && !self.is_paused
    }

    pub fn terms<'a>(&self, nodes: &'a [ProcessId]) -> Terms<'a> {
        Terms {
            nodes,
            min_load: self.config.min_load,
            margin: self.world.margin,
            border_zone: self.world.border_zone(),
        }
    }

    /// What the planner would do with no need to wait, and the imbalance before and after.
    pub fn preview(&self, members: &Members) -> Option<(Plan, [f64; 2])> {
        let (nodes, load, partition) =
            (members.working(Role::Node), self.load_map(members), self.partition.as_ref()?);
        let terms = self.terms(&nodes);
        let (peak, imbalance) = partition.strain(&load, &terms);
        let rest = || {
            let reason = if peak < terms.min_load || peak == 0.0 {
                format!(
                    "the busiest node's load of {peak:.4} is too slight to balance: `balance.min_load` is {}",
                    terms.min_load
                )
            } else if imbalance <= SETTLE_IMBALANCE {
                "the load is even".into()
            } else {
                "no change would gain more than it costs in migrations and ghosts".into()
            };
            Plan { partition: partition.clone(), changes: Vec::new(), reason }
        };
        let plan = partition
            .tidied(&load, &terms)
            .or_else(|| partition.rebalanced(&load, &terms, SETTLE_IMBALANCE))
            .unwrap_or_else(rest);
        let after = plan.partition.strain(&load, &terms).1;
        Some((plan, [imbalance.max(1.0), after.max(1.0)]))
    }

    pub fn reconsider(&mut self, now: Time, cause: Cause, members: &Members, events: &mut Events) {
        let nodes = members.working(Role::Node);
        let terms = self.terms(&nodes);
        let (tick, load) = (self.world.rate().tick_at(now), self.load_map(members));

        let reports = || members.node_reports().map(|(_, report)| report);
        let busiest = reports().map(|report| report.load).fold(0.0, f32::max);
        self.pacing.relief.look(now, busiest, reports().any(|report| report.slowdown > 0));

        let plan = match (&self.partition, cause) {
            (None, _) if nodes.is_empty() => return,
            (Some(_), _) if nodes.is_empty() => return self.adopt(now, None, members),
            (before @ None, _) | (before, Cause::Start) => {
                let starting = Partition::starting(self.world.bounds(), &terms, before.as_ref());
                events.record(
                    tick,
                    EventKind::Start,
                    format!("equal areas for the {} up so far", count(nodes.len())),
                );
                self.adopt(now, Some(starting), members);
                // No load has been followed yet, so there is nothing to rest from.
                self.pacing = Pacing::default();
                return;
            }
            (Some(partition), Cause::Leaving(reason)) => {
                Some(partition.evacuated(&load, &terms, reason))
            }
            (Some(partition), _)
                if partition.regions().any(|region| !nodes.contains(&region.claim.node)) =>
            {
                Some(partition.evacuated(&load, &terms, "its node is being drained".into()))
            }
            _ if !self.is_active() || self.remnants.len() >= MAX_REMNANTS => None,
            (Some(partition), Cause::Joined(node)) => {
                Some(partition.with_newcomer(node, &load, &terms))
            }
            (Some(partition), Cause::Load) => self.pacing.consider(now, partition, load, &terms),
        };
        if let Some(Plan { partition, changes, reason }) =
            plan.filter(|plan| !plan.changes.is_empty())
        {
            changes.iter().for_each(|change| events.record_change(tick, change, &reason));
            self.adopt(now, Some(partition), members);
        }
    }

    fn load_map(&self, members: &Members) -> LoadMap {
        let buckets = members.node_reports().flat_map(|(_, report)| &report.histogram);
        let usable = buckets.filter(|bucket| bucket.load > 0.0 && bucket.load.is_finite());
        let patch = |bucket: &Bucket| {
            let rect = bucket.rect.overlap(self.world.space(bucket.space).bounds)?;
            self.spaces.binary_search(&bucket.space).ok().map(|_| Patch {
                space: bucket.space,
                rect,
                load: bucket.load.into(),
            })
        };
        LoadMap(usable.filter_map(patch).collect())
    }

    /// Spaces come and go at any pace, and that is no cause for the planner to rest.
    pub fn set_spaces(&mut self, now: Time, spaces: Vec<SpaceId>, members: &Members) {
        if std::mem::replace(&mut self.spaces, spaces) != self.spaces && self.partition.is_some() {
            self.lay_out(now, members);
        }
    }

    pub fn adopt(&mut self, now: Time, partition: Option<Partition>, members: &Members) {
        self.pacing.note_change(now, std::mem::replace(&mut self.partition, partition));
        self.lay_out(now, members);
    }

    fn lay_out(&mut self, now: Time, members: &Members) {
        self.place_spaces(members);
        let version = LayoutVersion(self.layout.version.0 + 1);
        let regions = self.partition.iter().flat_map(Partition::regions).collect();
        let before = std::mem::replace(&mut self.layout, Layout { version, regions });
        for &claim in before.claims() {
            let is_lost_to =
                |new: &Claim| new.node != claim.node && new.rect.overlap(claim.rect).is_some();
            if self.layout.claims_in(claim.space).any(is_lost_to) {
                self.remnants.retain(|(remnant, _)| remnant.claim != claim);
                self.remnants.push((Remnant { claim, since: version }, now));
            }
        }
        self.remnants
            .retain(|(remnant, _)| self.spaces.binary_search(&remnant.claim.space).is_ok());
        self.forget_drained(now, members);
    }

    /// Gives each space that has no regions to the node with the least to do.
    fn place_spaces(&mut self, members: &Members) {
        let Some(partition) = &mut self.partition else { return };
        partition.retain_spaces(|space| self.spaces.binary_search(&space).is_ok());
        let load = |node| {
            members
                .node_reports()
                .find(|&(id, _)| id == node)
                .map_or(0.0, |(_, report)| report.load)
        };
        let mut loads: Table<_, _> =
            members.working(Role::Node).into_iter().map(|node| (node, load(node))).collect();
        for region in partition.regions() {
            loads.entry(region.claim.node).and_modify(|load| *load += NEW_SPACE_LOAD);
        }
        for &space in &self.spaces {
            if !partition.has_space(space)
                && let Some((&node, load)) = loads.iter_mut().min_by(|a, b| a.1.total_cmp(b.1))
            {
                *load += NEW_SPACE_LOAD;
                partition.add_space(space, self.world.space(space).bounds, node);
            }
        }
    }

    /// Drops the remnants of dead nodes, and of those that report no body outside their regions.
    pub fn forget_drained(&mut self, now: Time, members: &Members) {
        self.remnants.retain(|(remnant, since)| {
            let Some(holder) = members.living().find(|member| member.id == remnant.claim.node)
            else {
                return false;
            };
            let has_drained =
                holder.node_report().is_some_and(|r| r.layout >= remnant.since && r.strays == 0);
            !has_drained || now - *since < MIN_REMNANT_AGE
        });
    }
}

fn count(nodes: usize) -> String {
    format!("{nodes} node{}", if nodes == 1 { "" } else { "s" })
}
