//! Keeps the layout: asks the planner when there is cause, and remembers the ground that nodes have
//! lost until they have drained it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldmesh_admin_api::EventKind;
use worldmesh_base::id::{LayoutVersion, ProcessId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::layout::{Region, Remnant, SpaceLayout};
use worldmesh_cluster::report::Bucket;
use worldmesh_config::BalanceConfig;
use worldmesh_game::Setup;
use worldmesh_game::world::World;
use worldmesh_planner::{Land, LoadMap, Partition, Patch, Plan, Terms};

use crate::events::Events;
use crate::members::Members;
use crate::pacing::{RebalanceTiming, SETTLE_IMBALANCE};

/// A remnant outlives the handoffs that were on their way when the layout changed.
const MIN_REMNANT_AGE: Duration = Duration::from_secs(1);
/// With this many undrained, load changes the layout no further.
const MAX_REMNANTS: usize = 4096;

/// What a space is taken to cost when it is placed, before it has any load to go by.
const NEW_SPACE_LOAD: f32 = 0.001;

/// Why the layout may need to change.
pub enum Cause {
    /// The load may have shifted, or a newcomer may be ready for its share.
    Load,
    /// A node has joined a world that no one has entered.
    Start,
    /// A node has died or is being drained, for this reason.
    Leaving(String),
}

pub struct Balancer {
    world: World,
    config: BalanceConfig,
    is_paused: bool,
    /// Absent while there is no node.
    partition: Option<Partition>,
    /// The open spaces, each with its regions.
    spaces: BTreeMap<SpaceId, Vec<Region>>,
    version: LayoutVersion,
    remnants: Vec<(Remnant, Time)>,
    /// How many regions each node has, in all spaces.
    region_counts: Table<ProcessId, usize>,
    /// The spaces that have changed since [`Self::take_changed`].
    changed: BTreeSet<SpaceId>,
    /// Nodes that have joined the open world, and wait for their share.
    newcomers: Vec<ProcessId>,
    pacing: RebalanceTiming,
}

fn has_ground(region_counts: &Table<ProcessId, usize>, node: &ProcessId) -> bool {
    region_counts.get(node).is_some_and(|&count| count > 0)
}

impl Balancer {
    pub fn new(setup: &Setup) -> Self {
        Self {
            world: setup.world.clone(),
            config: setup.config.balance.clone(),
            is_paused: false,
            partition: None,
            spaces: BTreeMap::new(),
            version: LayoutVersion::default(),
            remnants: Vec::new(),
            region_counts: Table::default(),
            changed: BTreeSet::new(),
            newcomers: Vec::new(),
            pacing: RebalanceTiming::default(),
        }
    }

    /// Regions grow with their space. They do not shrink with it, since bodies may still be outside its new bounds.
    pub fn follow_edition(&mut self, now: Time, setup: &Setup, members: &Members) {
        self.world = setup.world.clone();
        self.config = setup.config.balance.clone();
        let bounds = |space| setup.world.space(space).bounds;
        if self.partition.as_mut().is_some_and(|partition| partition.cover(bounds)) {
            self.lay_out(now, members);
        }
    }

    pub fn version(&self) -> LayoutVersion {
        self.version
    }

    pub fn take_changed(&mut self) -> BTreeSet<SpaceId> {
        std::mem::take(&mut self.changed)
    }

    /// `None` for a space that is not open.
    pub fn layout_of(&self, space: SpaceId) -> Option<SpaceLayout> {
        let remnants = self.remnants.iter().map(|&(remnant, _)| remnant);
        Some(SpaceLayout {
            version: self.version,
            regions: self.spaces.get(&space)?.clone(),
            remnants: remnants.filter(|remnant| remnant.claim.space == space).collect(),
            ..SpaceLayout::default()
        })
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    pub fn partition(&self) -> Option<&Partition> {
        self.partition.as_ref()
    }

    /// Goes on from another master's layout.
    pub fn inherit(
        &mut self,
        now: Time,
        version: LayoutVersion,
        partition: Option<Partition>,
        spaces: Vec<(SpaceId, SpaceLayout)>,
    ) {
        self.version = version;
        self.partition = partition;
        for (space, layout) in spaces {
            self.remnants.extend(layout.remnants.into_iter().map(|remnant| (remnant, now)));
            self.spaces.insert(space, layout.regions);
            self.changed.insert(space);
        }
        self.count_regions();
        self.rest(now);
    }

    /// As after a change, the load is looked at for a while before it changes the layout.
    pub fn rest(&mut self, now: Time) {
        self.pacing.note_change(now, None);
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

    /// The heirs, and the other working nodes that have ground, since they keep it until they are found dead.
    fn nodes_to_plan_for(&self, members: &Members) -> Vec<ProcessId> {
        let heirs = members.heirs(Role::Node);
        let is_planned_for =
            |node: &ProcessId| heirs.contains(node) || has_ground(&self.region_counts, node);
        members.working(Role::Node).into_iter().filter(is_planned_for).collect()
    }

    /// What the planner would do with no need to wait, and the imbalance before and after.
    pub fn preview(&self, members: &Members) -> Option<(Plan, [f64; 2])> {
        let nodes = self.nodes_to_plan_for(members);
        let load = self.load_map(members);
        let partition = self.partition.as_ref()?;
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

    /// It gets its share at the first plan after it is known to run, which a pause puts off.
    pub fn note_newcomer(&mut self, node: ProcessId) {
        self.newcomers.push(node);
    }

    pub fn is_newcomer(&self, node: ProcessId) -> bool {
        self.newcomers.contains(&node)
    }

    pub fn reconsider(&mut self, now: Time, cause: Cause, members: &Members, events: &mut Events) {
        let working = members.working(Role::Node);
        self.newcomers
            .retain(|node| working.contains(node) && !has_ground(&self.region_counts, node));
        let nodes = match cause {
            Cause::Start => working,
            Cause::Load | Cause::Leaving(_) => self.nodes_to_plan_for(members),
        };
        let terms = self.terms(&nodes);
        let tick = self.world.rate().tick_at(now);
        let load = self.load_map(members);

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
                self.pacing = RebalanceTiming::default();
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
            // Any plan might give more ground to a node that has died while no master led.
            _ if members.known_to_run(&nodes) != nodes => None,
            (Some(partition), Cause::Load) => {
                match self.newcomers.extract_if(.., |node| nodes.contains(node)).next() {
                    Some(node) => Some(partition.with_newcomer(node, &load, &terms)),
                    None => self.pacing.consider(now, partition, load, &terms),
                }
            }
        };
        if let Some(Plan { partition, changes, reason }) =
            plan.filter(|plan| !plan.changes.is_empty())
        {
            for change in changes.iter() {
                events.record_change(tick, change, &reason);
            }
            self.adopt(now, Some(partition), members);
        }
    }

    fn load_map(&self, members: &Members) -> LoadMap {
        let buckets = members.node_reports().flat_map(|(_, report)| &report.histogram);
        let usable = buckets.filter(|bucket| bucket.load > 0.0 && bucket.load.is_finite());
        let patch = |bucket: &Bucket| {
            let rect = bucket.rect.overlap(self.world.space(bucket.space).bounds)?;
            self.spaces.contains_key(&bucket.space).then_some(Patch {
                space: bucket.space,
                rect,
                load: bucket.load.into(),
            })
        };
        LoadMap(usable.filter_map(patch).collect())
    }

    /// Gives the space, whole, to the node with the least to do. That is no cause for the planner to rest.
    pub fn open_space(&mut self, space: SpaceId, members: &Members) {
        self.spaces.insert(space, Vec::new());
        self.changed.insert(space);
        if self.partition.is_some() {
            self.version.0 += 1;
            self.place_space(space, members);
        }
    }

    pub fn close_space(&mut self, space: SpaceId) {
        for region in self.spaces.remove(&space).unwrap_or_default() {
            self.region_counts[&region.claim.node] -= 1;
        }
        self.remnants.retain(|(remnant, _)| remnant.claim.space != space);
        self.changed.insert(space);
        if let Some(partition) = &mut self.partition {
            partition.remove_space(space);
            self.version.0 += 1;
        }
    }

    pub fn adopt(&mut self, now: Time, partition: Option<Partition>, members: &Members) {
        self.pacing.note_change(now, std::mem::replace(&mut self.partition, partition));
        self.lay_out(now, members);
    }

    /// Makes every space's regions those of the partition.
    fn lay_out(&mut self, now: Time, members: &Members) {
        self.version.0 += 1;
        let mut unplaced = Vec::new();
        for (&space, regions) in &mut self.spaces {
            let land = self.partition.as_ref().and_then(|partition| partition.land(space));
            if land.is_none() {
                unplaced.push(space);
            }
            let before =
                std::mem::replace(regions, land.into_iter().flat_map(Land::regions).collect());
            if before == *regions {
                continue;
            }
            self.changed.insert(space);
            for Region { claim, .. } in before {
                let is_lost_to = |new: &Region| {
                    new.claim.node != claim.node && new.claim.rect.overlap(claim.rect).is_some()
                };
                if regions.iter().any(is_lost_to) {
                    self.remnants.retain(|(remnant, _)| remnant.claim != claim);
                    self.remnants.push((Remnant { claim, since: self.version }, now));
                }
            }
        }
        self.count_regions();
        for space in unplaced {
            self.place_space(space, members);
        }
        self.forget_drained(now, members);
    }

    fn count_regions(&mut self) {
        self.region_counts.clear();
        for region in self.spaces.values().flatten() {
            *self.region_counts.entry(region.claim.node).or_default() += 1;
        }
    }

    /// Gives a space that has no regions to the node with the least to do.
    fn place_space(&mut self, space: SpaceId, members: &Members) {
        let load = |node: &ProcessId| {
            let report = members.node_reports().find(|(id, _)| id == node);
            let regions = self.region_counts.get(node).copied().unwrap_or(0);
            report.map_or(0.0, |(_, report)| report.load) + NEW_SPACE_LOAD * regions as f32
        };
        let emptiest =
            members.heirs(Role::Node).into_iter().min_by(|a, b| load(a).total_cmp(&load(b)));
        let (Some(partition), Some(node)) = (&mut self.partition, emptiest) else { return };
        partition.add_space(space, self.world.space(space).bounds, node);
        self.spaces
            .insert(space, partition.land(space).into_iter().flat_map(Land::regions).collect());
        *self.region_counts.entry(node).or_default() += 1;
        self.changed.insert(space);
    }

    /// Drops the remnants of dead nodes, and of those that report no body outside their regions.
    pub fn forget_drained(&mut self, now: Time, members: &Members) {
        let is_over = |(remnant, since): &mut (Remnant, Time)| {
            let Some(holder) = members.living().find(|member| member.id == remnant.claim.node)
            else {
                return true;
            };
            let has_drained =
                holder.node_report().is_some_and(|it| it.layout >= remnant.since && it.strays == 0);
            has_drained && now - *since >= MIN_REMNANT_AGE
        };
        for (remnant, _) in self.remnants.extract_if(.., is_over) {
            self.changed.insert(remnant.claim.space);
        }
    }
}

fn count(nodes: usize) -> String {
    format!("{nodes} node{}", if nodes == 1 { "" } else { "s" })
}
