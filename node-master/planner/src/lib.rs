//! The planner: a pure function from a layout and its load to a better layout, or to none.
//!
//! It judges a layout by the load that lies in each region, and not by what nodes carry just now. So
//! it can solve for the balance in one step, and is not misled while bodies still migrate. It drafts
//! a few ways to get there, and takes the cheapest if that pays for itself.

mod by_hand;
mod candidate;
mod lines;
mod load_map;
#[cfg(test)]
mod tests;
mod tree;

use std::hash::Hash;

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{ProcessId, RegionId, SpaceId};
use worldmesh_base::table::Table;
use worldmesh_cluster::layout::{Claim, Region};

use candidate::CandidateLayout;
use lines::carve;
pub use load_map::{LoadMap, Patch};
pub use tree::{Axis, SplitLine};
use tree::{Leaf, Tree};

/// The imbalance that a merge may leave, and the share of the load that it may move.
const TIDY_IMBALANCE: f64 = 1.12;
const TIDY_MOVED: f64 = 0.4;
/// A merge may leave any imbalance if the busiest node stays under this share of `min_load`.
const TIDY_QUIET: f64 = 0.8;
const MAX_REGIONS_PER_NODE: usize = 8;

/// What things cost, in imbalance: moving all the load; every body being a ghost once; one more
/// region for every node; one more kind of change.
const MOVE_PRICE: f64 = 0.1;
const GHOST_PRICE: f64 = 0.05;
const REGION_PRICE: f64 = 0.08;
const CHANGE_PRICE: f64 = 1e-5;
/// The planner rests unless it gains this much, all prices paid.
const MIN_GAIN: f64 = 0.04;

/// Every open space, cut into regions.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Partition {
    /// In order of space, so the open world is first. Each is stored by itself.
    #[serde(skip)]
    lands: Vec<Land>,
    last_region: RegionId,
    pins: Vec<RegionId>,
}

/// One space, cut into regions.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Land {
    space: SpaceId,
    bounds: Rect,
    tree: Tree,
}

impl Land {
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        let region = |(Leaf { id, node }, rect)| Region {
            id,
            claim: Claim { space: self.space, rect, node },
        };
        self.tree.leaves(self.bounds).into_iter().map(region)
    }
}

/// What the planner must respect. Lengths are in grains.
#[derive(Debug)]
pub struct Terms<'a> {
    /// The nodes that are to hold ground. There is at least one.
    pub nodes: &'a [ProcessId],
    pub min_load: f64,
    pub margin: i32,
    pub border_zone: i32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Split { region: RegionId, nodes: Vec<ProcessId> },
    Slide { lines: usize },
    Move { region: RegionId, from: ProcessId, to: ProcessId },
    Merge(Vec<RegionId>),
    Pin(RegionId, bool),
}

#[derive(Debug)]
pub struct Plan {
    pub partition: Partition,
    pub changes: Vec<Change>,
    pub reason: String,
}

impl Terms<'_> {
    /// The busiest node's load over the mean.
    fn imbalance(&self, peak: f64, total: f64) -> f64 {
        peak / total.max(f64::MIN_POSITIVE) * self.nodes.len() as f64
    }

    fn min_side(&self) -> i32 {
        (2 * self.margin).max(256)
    }

    /// Bodies within the margin of a line do not change hands, so a line through the midst of a
    /// tight knot of them would divide nothing.
    fn would_divide(&self, load: &LoadMap, line: SplitLine) -> bool {
        load.along(line, self.margin.max(2)) <= load.total() * 0.6
    }
}

impl Partition {
    /// The open world in equal areas, one for each node. Their ids go on from those of `before`.
    pub fn starting(bounds: Rect, terms: &Terms<'_>, before: Option<&Self>) -> Self {
        let mut last_region = before.map_or(RegionId(0), |before| before.last_region);
        let shares: Vec<_> = terms.nodes.iter().map(|&node| (node, 1.0)).collect();
        let tree = carve(bounds, &LoadMap::even(bounds), &shares, terms, &mut last_region);
        Self {
            lands: vec![Land { space: SpaceId::WORLD, bounds, tree }],
            last_region,
            pins: Vec::new(),
        }
    }

    /// Gives a space that has opened to one node, whole.
    pub fn add_space(&mut self, space: SpaceId, bounds: Rect, node: ProcessId) {
        self.last_region.0 += 1;
        let land = Land { space, bounds, tree: Tree::Leaf(Leaf { id: self.last_region, node }) };
        self.lands.insert(self.lands.partition_point(|land| land.space < space), land);
    }

    /// Widens each space's outer regions until they cover those bounds. Returns whether any had to be.
    pub fn cover(&mut self, bounds: impl Fn(SpaceId) -> Rect) -> bool {
        let mut has_grown = false;
        for land in &mut self.lands {
            let covered = land.bounds.union(bounds(land.space));
            has_grown |= std::mem::replace(&mut land.bounds, covered) != covered;
        }
        has_grown
    }

    pub fn remove_space(&mut self, space: SpaceId) {
        if let Some(index) = self.index_of(space) {
            self.lands.remove(index);
        }
    }

    pub fn has_space(&self, space: SpaceId) -> bool {
        self.index_of(space).is_some()
    }

    fn index_of(&self, space: SpaceId) -> Option<usize> {
        self.lands.binary_search_by_key(&space, |land| land.space).ok()
    }

    /// Visits each leaf that `area` of that space touches, with the part of `area` that lies in it.
    fn visit(&self, space: SpaceId, area: Rect, visit: &mut impl FnMut(Leaf, Rect)) {
        if let Some(index) = self.index_of(space) {
            self.lands[index].tree.visit(area, visit);
        }
    }

    fn replace(&mut self, region: &Region, with: &Tree) {
        if let Some(index) = self.index_of(region.claim.space) {
            self.lands[index].tree.replace(region.id, with);
        }
    }

    /// In order of space.
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        self.lands.iter().flat_map(Land::regions)
    }

    pub fn land(&self, space: SpaceId) -> Option<&Land> {
        Some(&self.lands[self.index_of(space)?])
    }

    /// All that is not of one space.
    pub fn without_lands(&self) -> Self {
        Self { lands: Vec::new(), last_region: self.last_region, pins: self.pins.clone() }
    }

    pub fn with_lands(self, mut lands: Vec<Land>) -> Self {
        lands.sort_by_key(|land| land.space);
        Self { lands, ..self }
    }

    /// The regions, but for the one that each further space needs anyway.
    pub fn chosen_regions(&self) -> usize {
        self.regions().count() + 1 - self.lands.len()
    }

    pub fn holds_ground(&self, node: ProcessId) -> bool {
        self.regions().any(|region| region.claim.node == node)
    }

    /// Adds up the load of the leaves that have the same `key`.
    fn loads_by<K: Hash + Eq>(&self, load: &LoadMap, key: impl Fn(Leaf) -> K) -> Table<K, f64> {
        let mut loads = Table::<K, f64>::default();
        for patch in &load.0 {
            self.visit(patch.space, patch.rect, &mut |leaf, part| {
                *loads.entry(key(leaf)).or_default() += patch.load_in(part);
            });
        }
        loads
    }

    /// The busiest node's load under this layout, and that over the mean.
    pub fn strain(&self, load: &LoadMap, terms: &Terms<'_>) -> (f64, f64) {
        let peak = self.loads_by(load, |leaf| leaf.node).into_values().fold(0.0, f64::max);
        (peak, terms.imbalance(peak, load.total()))
    }

    /// Splits, slides, moves or merges, if the imbalance is above `tolerated` and that pays.
    pub fn rebalanced(&self, load: &LoadMap, terms: &Terms<'_>, tolerated: f64) -> Option<Plan> {
        let now = Score::of(self, self, load, terms);
        if now.imbalance <= tolerated || now.peak < terms.min_load {
            return None;
        }
        let start = CandidateLayout::new(self, load, terms);
        let bases: Vec<_> = start.merges().into_iter().chain([start]).collect();
        let slid: Vec<_> = bases.iter().cloned().map(CandidateLayout::slide).collect();
        // A slid candidate that has nothing to shed would be scored twice.
        let shed_more = slid.iter().filter_map(|candidate| {
            Some(candidate.clone().shed()).filter(|shed| shed.changes != candidate.changes)
        });
        let drafts = bases
            .into_iter()
            .map(CandidateLayout::shed)
            .chain(Vec::from_iter(shed_more))
            .chain(slid);
        let scored =
            drafts.map(|candidate| (Score::of_draft(&candidate, self, load, terms), candidate));
        let allowed =
            scored.filter(|(then, _)| then.regions <= MAX_REGIONS_PER_NODE * terms.nodes.len());
        let (then, best) = allowed.min_by(|a, b| a.0.cost.total_cmp(&b.0.cost))?;
        let Score { busiest, imbalance, .. } = now;
        let reason = format!("node {busiest} has {imbalance:.2}× the mean load");
        (then.cost + MIN_GAIN < now.cost).then(|| best.into_plan(reason))
    }

    /// Merges as many regions as the balance can do without.
    pub fn tidied(&self, load: &LoadMap, terms: &Terms<'_>) -> Option<Plan> {
        let drafts = CandidateLayout::new(self, load, terms).merges().into_iter();
        drafts.flat_map(|candidate| [candidate.clone(), candidate.slide()]).find_map(|candidate| {
            let Score { peak, imbalance, moved, .. } =
                Score::of(&candidate.partition, self, load, terms);
            if peak <= terms.min_load * TIDY_QUIET {
                return Some(candidate.into_plan("the world is quiet".into()));
            }
            (imbalance <= TIDY_IMBALANCE && moved <= TIDY_MOVED)
                .then(|| candidate.into_plan("fewer regions carry the load as evenly".into()))
        })
    }

    /// Takes all ground from the nodes that are not in `terms`.
    pub fn evacuated(&self, load: &LoadMap, terms: &Terms<'_>, reason: String) -> Plan {
        let load = self.measurable(load, terms);
        CandidateLayout::new(self, &load, terms).evacuate().into_plan(reason)
    }

    /// Gives a node that has just joined its share.
    pub fn with_newcomer(&self, node: ProcessId, load: &LoadMap, terms: &Terms<'_>) -> Plan {
        let load = self.measurable(load, terms);
        let start = CandidateLayout::new(self, &load, terms);
        let cost = |candidate: &CandidateLayout<'_>| {
            Score::of(&candidate.partition, self, &load, terms).cost
        };
        let seated = start.clone().seat(node);
        let shed = start.shed();
        let is_shed_better = shed.partition.holds_ground(node) && cost(&shed) < cost(&seated);
        let best = if is_shed_better { shed } else { seated };
        best.into_plan(format!("node {node} has joined"))
    }

    /// The load, or area in its place where the load is too slight to go by.
    fn measurable(&self, load: &LoadMap, terms: &Terms<'_>) -> LoadMap {
        let (peak, _) = self.strain(load, terms);
        if peak > 0.0 && peak >= terms.min_load {
            load.clone()
        } else {
            LoadMap::even(self.lands[0].bounds)
        }
    }
}

#[derive(Debug)]
struct Score {
    busiest: ProcessId,
    peak: f64,
    imbalance: f64,
    /// The share of the load that changes nodes.
    moved: f64,
    regions: usize,
    cost: f64,
}

impl Score {
    fn of_draft(
        candidate: &CandidateLayout<'_>,
        before: &Partition,
        load: &LoadMap,
        terms: &Terms<'_>,
    ) -> Self {
        let score = Self::of(&candidate.partition, before, load, terms);
        Self { cost: score.cost + CHANGE_PRICE * candidate.changes.len() as f64, ..score }
    }

    fn of(partition: &Partition, before: &Partition, load: &LoadMap, terms: &Terms<'_>) -> Self {
        let mut loads = Table::<ProcessId, f64>::default();
        let mut moved = 0.0;
        let mut ghosts = 0.0;
        let mut watching = Vec::new();
        for patch in &load.0 {
            partition.visit(patch.space, patch.rect, &mut |leaf, part| {
                *loads.entry(leaf.node).or_default() += patch.load_in(part);
                before.visit(patch.space, part, &mut |was, part| {
                    moved += if was.node == leaf.node { 0.0 } else { patch.load_in(part) };
                });
            });
            watching.clear();
            let zone = Rect::of(patch.rect.centre()).grown(terms.border_zone);
            partition.visit(patch.space, zone, &mut |leaf, _| {
                watching.extend((!watching.contains(&leaf.node)).then_some(leaf.node))
            });
            ghosts += patch.load * watching.len().saturating_sub(1) as f64;
        }
        let (busiest, peak) =
            loads.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let total = load.total().max(f64::MIN_POSITIVE);
        let nodes = terms.nodes.len() as f64;
        let imbalance = terms.imbalance(peak, total);
        let moved = moved / total;
        let regions = partition.chosen_regions();
        let cost = imbalance
            + MOVE_PRICE * moved
            + GHOST_PRICE * ghosts / total
            + REGION_PRICE * regions as f64 / nodes;
        Self { busiest, peak, imbalance, moved, regions, cost }
    }
}
