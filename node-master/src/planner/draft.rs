//! A layout being reworked, and the four things that can be done to it: split, slide, move, merge.

use std::collections::VecDeque;

use worldmesh_shared::geometry::Rect;
use worldmesh_shared::id::{ProcessId, RegionId};
use worldmesh_shared::table::{Set, Table};

use super::load_map::LoadMap;
use super::tree::{Axis, Leaf, Line, Tree};
use super::{Change, Partition, Plan, Terms};

/// Amounts below this share of a node's fair load are not worth a border or a slide.
const CRUMB: f64 = 0.02;
/// A node gives load away only if it has this much of its fair share.
const SHED_ABOVE: f64 = 1.06;
/// A slide corrects drift, so a line crosses at most this share of the side that shrinks. Reaching
/// for a distant crowd would hand over all the ground between, where a split hands over none.
const MAX_SLIDE: f64 = 0.2;

/// A node, and the load that it is to get.
type Share = (ProcessId, f64);

#[derive(Clone)]
pub struct Draft<'a> {
    pub partition: Partition,
    pub changes: Vec<Change>,
    load: &'a LoadMap,
    terms: &'a Terms<'a>,
}

struct Weighed {
    leaf: Leaf,
    rect: Rect,
    load: f64,
}

impl<'a> Draft<'a> {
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
    fn weighed(&self) -> Vec<Weighed> {
        let mut loads = Table::<RegionId, f64>::default();
        for patch in &self.load.0 {
            let mut add =
                |leaf: Leaf, part| *loads.entry(leaf.id).or_default() += patch.load_in(part);
            self.partition.tree.visit(patch.rect, &mut add);
        }
        let weigh = |(leaf, rect): (Leaf, Rect)| Weighed {
            leaf,
            rect,
            load: loads.get(&leaf.id).map_or(0.0, |&l| l),
        };
        let mut regions: Vec<_> = self.partition.leaves().into_iter().map(weigh).collect();
        regions.sort_by(|a, b| b.load.total_cmp(&a.load));
        regions
    }

    /// Every node that is to hold ground, and any other that still does.
    fn node_loads(&self, regions: &[Weighed]) -> Table<ProcessId, f64> {
        let mut loads: Table<_, _> = self.terms.nodes.iter().map(|&node| (node, 0.0)).collect();
        regions
            .iter()
            .for_each(|region| *loads.entry(region.leaf.node).or_default() += region.load);
        loads
    }

    /// Each node's largest region. It is never merged away, so a node has ground to go back to
    /// when the crowd that it helped with has gone.
    fn homes(regions: &[Weighed]) -> Set<RegionId> {
        let mut largest = Table::<ProcessId, &Weighed>::default();
        for region in regions {
            let home = largest.entry(region.leaf.node).or_insert(region);
            if region.rect.area() > home.rect.area() {
                *home = region;
            }
        }
        largest.values().map(|region| region.leaf.id).collect()
    }

    /// Merges into its neighbours each region, homes aside, that has at most `shares` fair shares.
    pub fn merge(mut self, shares: f64) -> Self {
        let (regions, limit) = (self.weighed(), shares * self.fair_share());
        let homes = Self::homes(&regions);
        let cold = regions
            .iter()
            .filter(|region| region.load <= limit && !homes.contains(&region.leaf.id));
        let cold: Set<_> = cold.map(|region| region.leaf.id).collect();
        let tree = self.partition.tree.retained(&mut |leaf| !cold.contains(&leaf.id));
        self.partition.tree = tree.unwrap_or(self.partition.tree);
        self.changes.extend((!cold.is_empty()).then(|| Change::Merge(cold.into_iter().collect())));
        self
    }

    /// Moves every line, from the root down, to where each node would get its fair share.
    pub fn slide(self) -> Self {
        self.slide_up_to(MAX_SLIDE)
    }

    fn slide_up_to(mut self, reach: f64) -> Self {
        let (regions, fair) = (self.weighed(), self.fair_share());
        let (loads, homes) = (self.node_loads(&regions), Self::homes(&regions));
        let target = |region: &Weighed| match loads[&region.leaf.node] {
            load if load > 0.0 => fair * region.load / load,
            _ if homes.contains(&region.leaf.id) => fair,
            _ => 0.0,
        };
        let targets = regions.iter().map(|region| (region.leaf.id, target(region))).collect();
        let mut slide =
            Slide { targets, reach, tolerance: fair * CRUMB, terms: self.terms, moved: 0 };
        slide.apply(&mut self.partition.tree, self.partition.bounds, self.load);
        self.changes.extend((slide.moved > 0).then_some(Change::Slide { lines: slide.moved }));
        self
    }

    /// Has each overloaded node give its excess to the emptiest: whole regions where they fit, and
    /// otherwise parts of its hottest.
    pub fn shed(self) -> Self {
        let fair = self.fair_share();
        self.give_away(|_, load| (load > fair * SHED_ABOVE).then_some(load - fair))
    }

    /// Gives away all the ground of the nodes that are not to hold any.
    pub fn evacuate(self) -> Self {
        let nodes = self.terms.nodes;
        let mut draft = self.give_away(|node, load| (!nodes.contains(&node)).then_some(load));
        let regions = draft.weighed();
        let mut loads = draft.node_loads(&regions);
        for Weighed { leaf, load, .. } in
            regions.iter().filter(|region| !nodes.contains(&region.leaf.node))
        {
            let Some(&to) = nodes.iter().min_by(|a, b| loads[*a].total_cmp(&loads[*b])) else {
                break;
            };
            loads[&to] += load;
            draft.partition.tree.replace(leaf.id, &Tree::Leaf(Leaf { node: to, ..*leaf }));
            draft.changes.push(Change::Move { region: leaf.id, from: leaf.node, to });
        }
        draft
    }

    /// Gives a node that holds nothing half of the heaviest region, and then evens all out.
    pub fn seat(mut self, node: ProcessId) -> Self {
        let heaviest = self.weighed().swap_remove(0);
        self.divide(&heaviest, &[(heaviest.leaf.node, 1.0), (node, 1.0)]);
        self.slide_up_to(1.0)
    }

    fn give_away(mut self, excess: impl Fn(ProcessId, f64) -> Option<f64>) -> Self {
        let (regions, fair) = (self.weighed(), self.fair_share());
        let (mut loads, crumb) = (self.node_loads(&regions), fair * CRUMB);
        loads.sort_by(|_, a, _, b| b.total_cmp(a));
        let takers = loads.iter().rev().filter(|(node, _)| self.terms.nodes.contains(node));
        let mut wants: VecDeque<Share> = takers.map(|(&node, load)| (node, fair - load)).collect();

        for (donor, mut owed) in
            loads.iter().filter_map(|(&node, &load)| Some((node, excess(node, load)?)))
        {
            for region in regions.iter().filter(|region| region.leaf.node == donor) {
                let (mut left, mut shares) = (region.load, Vec::new());
                while let Some((taker, want)) = wants.front().copied()
                    && want.min(owed).min(left) > crumb
                {
                    let gift = want.min(owed).min(left);
                    shares.push((taker, gift));
                    (left, owed, wants[0].1) = (left - gift, owed - gift, want - gift);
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

    fn divide(&mut self, region: &Weighed, shares: &[Share]) {
        let Leaf { id, node: from } = region.leaf;
        let load = self.load.within(region.rect);
        let tree =
            match carve(region.rect, &load, shares, self.terms, &mut self.partition.last_region) {
                Tree::Leaf(Leaf { node, .. }) if node == from => return,
                Tree::Leaf(Leaf { node, .. }) => {
                    self.changes.push(Change::Move { region: id, from, to: node });
                    Tree::Leaf(Leaf { id, node })
                }
                tree => {
                    let nodes =
                        tree.leaves(region.rect).iter().map(|(leaf, _)| leaf.node).collect();
                    self.changes.push(Change::Split { region: id, nodes });
                    tree
                }
            };
        self.partition.tree.replace(id, &tree);
    }
}

/// Cuts `rect` so that each node gets its share of the load, with as little load as can be along
/// the cuts. Ground that cannot be cut goes whole to the first node.
pub fn carve(
    rect: Rect,
    load: &LoadMap,
    shares: &[Share],
    terms: &Terms<'_>,
    last: &mut RegionId,
) -> Tree {
    let (low, high) = shares.split_at(shares.len() / 2);
    let sum = |shares: &[Share]| shares.iter().map(|(_, share)| share).sum::<f64>();
    let target = load.total() * sum(low) / sum(shares);
    let cut = |axis: Axis| {
        let (min, max) = axis.span(rect);
        let room = (min + terms.min_side(), max - terms.min_side());
        let (first, last) =
            (!low.is_empty() && room.0 <= room.1).then(|| load.lines_for(axis, room, target))?;
        Some(Line { axis, at: first.midpoint(last) }).filter(|&line| terms.would_divide(load, line))
    };
    // The hair's breadth settles a tie the same way everywhere.
    let border = |line: &Line| {
        load.along(*line, terms.border_zone) * (1.0 + f64::from(line.axis as u8) * 1e-6)
    };
    match [Axis::X, Axis::Y]
        .into_iter()
        .filter_map(cut)
        .min_by(|a, b| border(a).total_cmp(&border(b)))
    {
        Some(line) => {
            let [below, above] = line.divide(rect);
            let sides = [(below, low), (above, high)];
            Tree::Cut(
                line,
                Box::new(
                    sides
                        .map(|(rect, shares)| carve(rect, &load.within(rect), shares, terms, last)),
                ),
            )
        }
        None => {
            last.0 += 1;
            Tree::Leaf(Leaf { id: *last, node: shares[0].0 })
        }
    }
}

struct Slide<'a> {
    targets: Table<RegionId, f64>,
    reach: f64,
    tolerance: f64,
    terms: &'a Terms<'a>,
    moved: usize,
}

impl Slide<'_> {
    fn apply(&mut self, tree: &mut Tree, rect: Rect, load: &LoadMap) {
        let Tree::Cut(line, sides) = tree else { return };
        let (axis, (min, max)) = (line.axis, line.axis.span(rect));
        let [low_room, high_room] =
            [0, 1].map(|side| sides[side].breadth(axis) * self.terms.min_side());
        // Every region keeps some ground, even where a line above has just squeezed this one.
        let room = match (min + low_room, max - high_room) {
            (lowest, highest) if lowest <= highest => (lowest, highest),
            _ => {
                let at = min
                    + (i64::from(max - min) * i64::from(low_room) / i64::from(low_room + high_room))
                        as i32;
                (at, at)
            }
        };
        let from = Line { axis, at: line.at.clamp(room.0, room.1) };
        let [low, high] = [0, 1].map(|side| sides[side].sum(&|leaf| self.targets[&leaf.id]));
        let wanted = (low + high > 0.0).then(|| load.total() * low / (low + high));
        let to =
            wanted.and_then(|wanted| self.better(from, rect, room, load, wanted)).unwrap_or(from);
        self.moved += usize::from(std::mem::replace(line, to) != to);
        for (side, rect) in sides.iter_mut().zip(to.divide(rect)) {
            self.apply(side, rect, &load.within(rect));
        }
    }

    fn better(
        &self,
        from: Line,
        rect: Rect,
        room: (i32, i32),
        load: &LoadMap,
        wanted: f64,
    ) -> Option<Line> {
        let error = |line| (load.below(line) - wanted).abs();
        let (min, max) = from.axis.span(rect);
        let step = |side: i32| (f64::from(side) * self.reach) as i32;
        let room =
            (room.0.max(from.at - step(from.at - min)), room.1.min(from.at + step(max - from.at)));
        let (first, last) =
            (error(from) > self.tolerance).then(|| load.lines_for(from.axis, room, wanted))?;
        let to = Line { at: from.at.clamp(first, last), ..from };
        (error(to) + self.tolerance / 2.0 < error(from) && self.terms.would_divide(load, to))
            .then_some(to)
    }
}
