//! Subscribes to the cells that clients can see, at every node that may hold bodies in them.

use std::collections::VecDeque;

use worldmesh_aoi::{Cell, CellRange, Subscription};
use worldmesh_base::id::{ProcessId, SpaceId};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;
use worldmesh_game::world::World;

#[derive(Default)]
struct Source {
    /// Where the node may hold bodies.
    ranges: Table<SpaceId, Vec<CellRange>>,
    taken: Set<Cell>,
    /// The serials of the changes that it has yet to answer.
    unanswered: VecDeque<u64>,
}

impl Source {
    fn ranges_in(&self, space: SpaceId) -> &[CellRange] {
        self.ranges.get(&space).map_or(&[], Vec::as_slice)
    }
}

#[derive(Default)]
pub struct Subscriptions {
    /// How many clients watch each cell.
    watchers: Table<Cell, u32>,
    sources: Table<ProcessId, Source>,
    /// The cells whose watchers or sources have changed since the last flush.
    unsettled: Set<Cell>,
    serial: u64,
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

    pub fn is_watched(&self, cell: Cell) -> bool {
        self.watchers.contains_key(&cell)
    }

    /// Takes in a new layout, or new remnants.
    pub fn follow(&mut self, cx: &mut Context, world: &World) {
        self.sources.retain(|&node, _| !cx.directory.is_dead(node));
        self.sources.values_mut().for_each(|source| source.ranges.clear());
        for claim in cx.directory.claims() {
            let range = world.cell_size.cells_in(claim.space, claim.rect.grown(world.reach));
            self.sources
                .entry(claim.node)
                .or_default()
                .ranges
                .entry(claim.space)
                .or_default()
                .push(range);
        }
        self.unsettled.extend(self.watchers.keys());
        self.flush(cx);
    }

    /// The serial of the next flush.
    pub fn next_serial(&self) -> u64 {
        self.serial + 1
    }

    pub fn flush(&mut self, cx: &mut Context) {
        self.serial += 1;
        for (&node, source) in &mut self.sources {
            let mut change = Subscription { serial: self.serial, ..Subscription::default() };
            for &cell in &self.unsettled {
                if source.ranges_in(cell.space).iter().any(|range| range.contains(cell))
                    && self.watchers.contains_key(&cell)
                {
                    change.add.extend(source.taken.insert(cell).then_some(cell));
                } else {
                    change.remove.extend(source.taken.swap_take(&cell));
                }
            }
            if !change.add.is_empty() || !change.remove.is_empty() {
                source.unanswered.push_back(self.serial);
                cx.send(node, ToNode::Subscribe(change));
            }
        }
        self.unsettled.clear();
    }

    pub fn note_answer(&mut self, node: ProcessId, serial: u64) {
        if let Some(source) = self.sources.get_mut(&node) {
            source.unanswered.retain(|&unanswered| unanswered > serial);
        }
    }

    /// Whether every node that may hold bodies in `cells` has answered up to that serial.
    pub fn has_answered(
        &self,
        serial: u64,
        cells: impl Iterator<Item = CellRange> + Clone,
    ) -> bool {
        let mut behind = self
            .sources
            .values()
            .filter(|source| source.unanswered.front().is_some_and(|&oldest| oldest <= serial));
        let touches = |source: &Source, cells: CellRange| {
            source.ranges_in(cells.space).iter().any(|range| range.overlap(&cells).is_some())
        };
        !behind.any(|source| cells.clone().any(|cells| touches(source, cells)))
    }
}
