//! Subscribes to the cells that clients can see, at every node that may hold bodies in them.

use std::collections::VecDeque;

use worldmesh_aoi::{Cell, CellRange, Subscription};
use worldmesh_base::id::{ProcessId, SpaceId};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::directory::Directory;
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
    /// How many cells of each space are watched.
    watched_spaces: Table<SpaceId, u32>,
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
            if *watchers == 1 {
                self.unsettled.insert(cell);
                *self.watched_spaces.entry(cell.space).or_default() += 1;
            }
        }
        for cell in only_in(from, to) {
            self.watchers[&cell] -= 1;
            if self.watchers[&cell] == 0 {
                self.watchers.swap_remove(&cell);
                self.unsettled.insert(cell);
                self.watched_spaces[&cell.space] -= 1;
                if self.watched_spaces[&cell.space] == 0 {
                    self.watched_spaces.swap_remove(&cell.space);
                }
            }
        }
    }

    pub fn is_watched(&self, cell: Cell) -> bool {
        self.watchers.contains_key(&cell)
    }

    pub fn forget_the_dead(&mut self, directory: &Directory) {
        self.sources.retain(|&node, _| !directory.is_dead(node));
    }

    /// Takes in the new regions and remnants of those spaces.
    pub fn follow(&mut self, cx: &mut Context, world: &World, spaces: &[SpaceId]) {
        for &space in spaces {
            for source in self.sources.values_mut() {
                source.ranges.swap_remove(&space);
            }
            for claim in cx.layout.claims_in(space) {
                let range = world.cell_size.cells_in(space, claim.rect.grown(world.reach));
                self.sources
                    .entry(claim.node)
                    .or_default()
                    .ranges
                    .entry(space)
                    .or_default()
                    .push(range);
            }
        }
        if spaces.iter().any(|space| self.watched_spaces.contains_key(space)) {
            self.unsettled.extend(self.watchers.keys());
            self.flush(cx);
        }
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
