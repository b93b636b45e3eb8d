//! Where a line goes: a new one through a region, and an old one that has drifted.

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{ProcessId, RegionId};
use worldmesh_base::table::Table;

use super::Terms;
use super::load_map::LoadMap;
use super::tree::{Axis, Leaf, SplitLine, Tree};

/// A node, and the load that it is to get.
pub type Share = (ProcessId, f64);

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
        Some(SplitLine { axis, at: first.midpoint(last) })
            .filter(|&line| terms.would_divide(load, line))
    };
    // The hair's breadth settles a tie the same way everywhere.
    let border = |line: &SplitLine| {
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

pub struct Slide<'a> {
    pub targets: Table<RegionId, f64>,
    pub pins: Vec<RegionId>,
    pub reach: f64,
    pub tolerance: f64,
    pub terms: &'a Terms<'a>,
    pub moved: usize,
}

impl Slide<'_> {
    pub fn apply(&mut self, tree: &mut Tree, rect: Rect, load: &LoadMap) {
        let Tree::Cut(line, sides) = tree else { return };
        let axis = line.axis;
        let (min, max) = line.axis.span(rect);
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
        let from = SplitLine { axis, at: line.at.clamp(room.0, room.1) };
        let [low, high] = [0, 1].map(|side| sides[side].sum(&|leaf| self.targets[&leaf.id]));
        let wanted = (low + high > 0.0).then(|| load.total() * low / (low + high));
        // Moving a line may squeeze any region beneath it, so none moves above a pinned one.
        let is_fixed =
            sides.iter().any(|side| side.sum(&|leaf| self.pins.contains(&leaf.id).into()) > 0.0);
        let better = || {
            wanted.and_then(|wanted| self.better(from, rect, room, load, wanted)).unwrap_or(from)
        };
        let to = if is_fixed { *line } else { better() };
        self.moved += usize::from(std::mem::replace(line, to) != to);
        for (side, rect) in sides.iter_mut().zip(to.divide(rect)) {
            self.apply(side, rect, &load.within(rect));
        }
    }

    fn better(
        &self,
        from: SplitLine,
        rect: Rect,
        room: (i32, i32),
        load: &LoadMap,
        wanted: f64,
    ) -> Option<SplitLine> {
        let error = |line| (load.below(line) - wanted).abs();
        let (min, max) = from.axis.span(rect);
        let step = |side: i32| (f64::from(side) * self.reach) as i32;
        let room =
            (room.0.max(from.at - step(from.at - min)), room.1.min(from.at + step(max - from.at)));
        let (first, last) =
            (error(from) > self.tolerance).then(|| load.lines_for(from.axis, room, wanted))?;
        let to = SplitLine { at: from.at.clamp(first, last), ..from };
        (error(to) + self.tolerance / 2.0 < error(from) && self.terms.would_divide(load, to))
            .then_some(to)
    }
}
