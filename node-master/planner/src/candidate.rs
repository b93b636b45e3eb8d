//! A layout being reworked, and the four things that can be done to it: split, slide, move, merge.

use std::collections::VecDeque;

use worldmesh_base::id::{ProcessId, RegionId, SpaceId};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::layout::Region;

use super::lines::{Share, Slide, carve};
use super::load_map::LoadMap;
use super::tree::{Leaf, Tree};
use super::{Change, Land, Partition, Plan, Terms};

/// Amounts below this share of a node's fair load are not worth a border or a slide.
const CRUMB: f64 = 0.02;
/// A node gives load away only if it has this much of its fair share.
const SHED_ABOVE: f64 = 1.06;
/// A slide corrects drift, so a line crosses at most this share of the side that shrinks. Reaching
/// for a distant crowd would hand over all the ground between, where a split hands over none.
const MAX_SLIDE: f64 = 0.2;
/// The sizes of region that drafts try merging, in fair shares.
const MERGE_SIZES: [f64; 4] = [f64::MAX, 0.6, 0.25, 0.05];

#[derive(Clone)]
pub struct CandidateLayout<'a> {
    pub partition: Partition,
    pub changes: Vec<Change>,
    load: &'a LoadMap,
    terms: &'a Terms<'a>,
}

struct RegionLoad {
    region: Region,
    load: f64,
}

impl RegionLoad {
    fn id(&self) -> RegionId {
        self.region.id
    }

    fn node(&self) -> ProcessId {
        self.region.claim.node
    }
}

impl<'a> CandidateLayout<'a> {
    pub fn new(partition: &Partition, load: &'a LoadMap, terms: &'a Terms<'a>) -> Self {
        Self { partition: partition.clone(), changes: Vec::new(), load, terms }
    }

    pub fn into_plan(self, reason: String) -> Plan {
        Plan { partition: self.partition, changes: self.changes, reason }
    }

    fn fair_share(&self) -> f64 {
        self.load.total() / self.terms.nodes.len() as f64
    }

    /// The heaviest first.
    fn weighed(&self) -> Vec<RegionLoad> {
        let loads = self.partition.loads_by(self.load, |leaf| leaf.id);
        let weigh = |region: Region| RegionLoad {
            region,
            load: loads.get(&region.id).map_or(0.0, |&load| load),
        };
        let mut regions: Vec<_> = self.partition.regions().map(weigh).collect();
        regions.sort_by(|a, b| b.load.total_cmp(&a.load));
        regions
    }

    /// Every node that is to hold ground, and any other that still does.
    fn node_loads(&self, regions: &[RegionLoad]) -> Table<ProcessId, f64> {
        let mut loads: Table<_, _> = self.terms.nodes.iter().map(|&node| (node, 0.0)).collect();
        for region in regions.iter() {
            *loads.entry(region.node()).or_default() += region.load;
        }
        loads
    }

    /// Each node's largest region of the open world. It is never merged away, so a node has ground to
    /// go back to when the crowd that it helped with has gone.
    fn homes(regions: &[RegionLoad]) -> Set<RegionId> {
        let mut largest = Table::<ProcessId, Region>::default();
        for RegionLoad { region, .. } in
            regions.iter().filter(|weighed| weighed.region.claim.space == SpaceId::WORLD)
        {
            let home = largest.entry(region.claim.node).or_insert(*region);
            if region.claim.rect.area() > home.claim.rect.area() {
                *home = *region;
            }
        }
        largest.values().map(|region| region.id).collect()
    }

    /// Each different way to merge, the boldest first.
    pub fn merges(&self) -> Vec<Self> {
        let regions = self.weighed();
        let mut drafts = Vec::from(MERGE_SIZES.map(|size| self.clone().merge(&regions, size)));
        drafts.dedup_by(|a, b| a.changes == b.changes);
        drafts.retain(|candidate| !candidate.changes.is_empty());
        drafts
    }

    /// Merges into its neighbours each region that has at most `shares` fair shares, aside from homes
    /// and the heaviest of each further space.
    fn merge(mut self, regions: &[RegionLoad], shares: f64) -> Self {
        let limit = shares * self.fair_share();
        let homes = Self::homes(regions);
        let mut spaces = Set::from_iter([SpaceId::WORLD]);
        let cold = regions.iter().filter(|weighed| {
            !spaces.insert(weighed.region.claim.space)
                && weighed.load <= limit
                && !homes.contains(&weighed.id())
        });
        let mut cold: Table<_, _> = cold.map(|weighed| (weighed.id(), weighed.region)).collect();
        if self.partition.pins.is_empty() {
            for Land { tree, .. } in &mut self.partition.lands {
                if let Some(merged) = tree.retained(&mut |leaf| !cold.contains_key(&leaf.id)) {
                    *tree = merged;
                }
            }
        } else {
            cold.retain(|_, region| self.partition.merge(region).is_ok());
        }
        self.changes.extend((!cold.is_empty()).then(|| Change::Merge(cold.into_keys().collect())));
        self
    }

    /// Moves every line, from the root down, to where each node would get its fair share.
    pub fn slide(self) -> Self {
        self.slide_up_to(MAX_SLIDE)
    }

    fn slide_up_to(mut self, reach: f64) -> Self {
        let regions = self.weighed();
        let fair = self.fair_share();
        let loads = self.node_loads(&regions);
        let homes = Self::homes(&regions);
        let target = |region: &RegionLoad| match loads[&region.node()] {
            load if load > 0.0 => fair * region.load / load,
            _ if homes.contains(&region.id()) => fair,
            _ => 0.0,
        };
        let targets = regions.iter().map(|region| (region.id(), target(region))).collect();
        let mut slide = Slide {
            targets,
            pins: self.partition.pins.clone(),
            reach,
            tolerance: fair * CRUMB,
            terms: self.terms,
            moved: 0,
        };
        for Land { space, bounds, tree } in
            self.partition.lands.iter_mut().filter(|land| matches!(land.tree, Tree::Cut(..)))
        {
            slide.apply(tree, *bounds, &self.load.in_space(*space));
        }
        self.changes.extend((slide.moved > 0).then_some(Change::Slide { lines: slide.moved }));
        self
    }

    /// Has each overloaded node give its excess to the emptiest: whole regions where they fit, and
    /// otherwise parts of its hottest.
    pub fn shed(self) -> Self {
        let fair = self.fair_share();
        self.deal_spaces().give_away(|_, load| (load > fair * SHED_ABOVE).then_some(load - fair))
    }

    /// Gives away all the ground of the nodes that are not to hold any.
    pub fn evacuate(self) -> Self {
        let nodes = self.terms.nodes;
        let mut candidate = self.give_away(|node, load| (!nodes.contains(&node)).then_some(load));
        let regions = candidate.weighed();
        let mut loads = candidate.node_loads(&regions);
        for weighed in regions.iter().filter(|region| !nodes.contains(&region.node())) {
            let Some(&to) = nodes.iter().min_by(|a, b| loads[*a].total_cmp(&loads[*b])) else {
                break;
            };
            // Even an idle region counts for something, or all of them would go to one node.
            loads[&to] += weighed.load.max(candidate.fair_share() * 1e-3);
            candidate.hand(weighed, to);
        }
        candidate
    }

    fn hand(&mut self, weighed: &RegionLoad, to: ProcessId) {
        self.partition.replace(&weighed.region, &Tree::Leaf(Leaf { id: weighed.id(), node: to }));
        self.changes.push(Change::Move { region: weighed.id(), from: weighed.node(), to });
    }

    /// Moves whole instances and zones from the busiest nodes to the emptiest, while that overloads
    /// none. That draws no border, and it evens out a load that comes in many crumbs.
    fn deal_spaces(mut self) -> Self {
        let regions = self.weighed();
        let fair = self.fair_share();
        let mut loads = self.node_loads(&regions);
        let is_whole = |weighed: &&RegionLoad| {
            let land =
                self.partition.index_of(weighed.region.claim.space).filter(|&index| index > 0);
            weighed.load > 0.0
                && !self.partition.is_pinned(weighed.id())
                && land
                    .is_some_and(|index| matches!(self.partition.lands[index].tree, Tree::Leaf(_)))
        };
        for weighed in Vec::from_iter(regions.iter().filter(is_whole)) {
            let Some(&to) = self.terms.nodes.iter().min_by(|a, b| loads[*a].total_cmp(&loads[*b]))
            else {
                break;
            };
            let left = loads[&weighed.node()] - weighed.load;
            let taken = loads[&to] + weighed.load;
            if left > fair / SHED_ABOVE && taken < fair * SHED_ABOVE {
                loads[&weighed.node()] = left;
                loads[&to] = taken;
                self.hand(weighed, to);
            }
        }
        self
    }

    /// Gives a node that holds nothing half of the heaviest region, and then evens all out.
    pub fn seat(mut self, node: ProcessId) -> Self {
        let Some(heaviest) =
            self.weighed().into_iter().find(|it| !self.partition.is_pinned(it.id()))
        else {
            return self;
        };
        self.divide(&heaviest, &[(heaviest.node(), 1.0), (node, 1.0)]);
        self.slide_up_to(1.0)
    }

    fn give_away(mut self, excess: impl Fn(ProcessId, f64) -> Option<f64>) -> Self {
        let regions = self.weighed();
        let fair = self.fair_share();
        let mut loads = self.node_loads(&regions);
        let crumb = fair * CRUMB;
        loads.sort_by(|_, a, _, b| b.total_cmp(a));
        let takers = loads.iter().rev().filter(|(node, _)| self.terms.nodes.contains(node));
        let mut wants: VecDeque<Share> = takers.map(|(&node, load)| (node, fair - load)).collect();

        let pins = self.partition.pins.clone();
        for (donor, mut owed) in
            loads.iter().filter_map(|(&node, &load)| Some((node, excess(node, load)?)))
        {
            for region in regions
                .iter()
                .filter(|region| region.node() == donor && !pins.contains(&region.id()))
            {
                let mut left = region.load;
                let mut shares = Vec::new();
                while let Some((taker, want)) = wants.front().copied()
                    && want.min(owed).min(left) > crumb
                {
                    let gift = want.min(owed).min(left);
                    shares.push((taker, gift));
                    left -= gift;
                    owed -= gift;
                    wants[0].1 = want - gift;
                    let place =
                        wants.iter().skip(1).take_while(|other| other.1 > want - gift).count();
                    wants.make_contiguous()[..=place].rotate_left(1);
                }
                if !shares.is_empty() {
                    shares.splice(..0, (left > crumb).then_some((donor, left)));
                    self.divide(region, &shares);
                }
            }
        }
        self
    }

    fn divide(&mut self, weighed: &RegionLoad, shares: &[Share]) {
        let Region { id, claim } = weighed.region;
        let load = self.load.within_claim(claim);
        match carve(claim.rect, &load, shares, self.terms, &mut self.partition.last_region) {
            Tree::Leaf(Leaf { node, .. }) if node == claim.node => {}
            Tree::Leaf(Leaf { node, .. }) => self.hand(weighed, node),
            tree => {
                let nodes = tree.leaves(claim.rect).iter().map(|(leaf, _)| leaf.node).collect();
                self.changes.push(Change::Split { region: id, nodes });
                self.partition.replace(&weighed.region, &tree);
            }
        }
    }
}
