//! Subscribes to the cells that clients can see, at every node that may hold bodies in them.

use worldmesh_shared::aoi::{Cell, CellRange, Subscription};
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::member::Context;
use worldmesh_shared::message::ToNode;
use worldmesh_shared::table::{Set, Table};
use worldmesh_shared::world::World;

#[derive(Default)]
struct Source {
    /// Where the node may hold bodies.
    ranges: Vec<CellRange>,
    taken: Set<Cell>,
}

#[derive(Default)]
pub struct Subscriptions {
    /// How many clients watch each cell.
    watchers: Table<Cell, u32>,
    sources: Table<ProcessId, Source>,
    /// The cells whose watchers or sources have changed since the last flush.
    unsettled: Set<Cell>,
}

impl Subscriptions {
    /// Moves one client's watch.
    pub fn shift(&mut self, from: Option<CellRange>, to: Option<CellRange>) {
        let only_in = |range: Option<CellRange>, other: Option<CellRange>| {
            let cells = range.into_iter().flat_map(CellRange::cells);
            cells.filter(move |&cell| !other.is_some_and(|other| other.contains(cell)))
        };
        for cell in only_in(to, from) {
            let watchers = self.watchers.entry(cell).or_default();
            *watchers += 1;
            self.unsettled.extend((*watchers == 1).then_some(cell));
        }
        for cell in only_in(from, to) {
            self.watchers[&cell] -= 1;
            if self.watchers[&cell] == 0 {
                self.watchers.swap_remove(&cell);
                self.unsettled.insert(cell);
            }
        }
    }

    /// Takes in a new layout, or new remnants.
    pub fn follow(&mut self, cx: &mut Context, world: &World) {
        self.sources.retain(|&node, _| !cx.directory.is_dead(node));
        self.sources.values_mut().for_each(|source| source.ranges.clear());
        for claim in cx.directory.claims() {
            let range = world.cell_size.cells_in(claim.space, claim.rect.grown(world.reach));
            self.sources.entry(claim.node).or_default().ranges.push(range);
        }
        self.unsettled.extend(self.watchers.keys());
        self.flush(cx);
    }

    pub fn flush(&mut self, cx: &mut Context) {
        for (&node, Source { ranges, taken }) in &mut self.sources {
            let mut change = Subscription::default();
            for &cell in &self.unsettled {
                if ranges.iter().any(|range| range.contains(cell))
                    && self.watchers.contains_key(&cell)
                {
                    change.add.extend(taken.insert(cell).then_some(cell));
                } else {
                    change.remove.extend(taken.swap_take(&cell));
                }
            }
            if !change.add.is_empty() || !change.remove.is_empty() {
                cx.send(node, ToNode::Subscribe(change));
            }
        }
        self.unsettled.clear();
    }
}
