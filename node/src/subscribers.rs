//! Who takes which of this node's cells, and the feeds that follow from that.

use std::ops::Range;

use worldmesh_shared::aoi::{
    Cell, CellDiff, CellRange, Feed, Mirror, Removal, Sighting, Subscription,
};
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::table::{Set, Table};
use worldmesh_shared::time::Tick;

use crate::publisher::{Diffs, Publisher};

#[derive(Default)]
struct Interest {
    ranges: Vec<CellRange>,
    cells: Set<Cell>,
}

impl Interest {
    fn takes(&self, cell: Cell) -> bool {
        self.ranges.iter().any(|range| range.contains(cell)) || self.cells.contains(&cell)
    }
}

#[derive(Default)]
pub struct Subscribers {
    interests: Table<ProcessId, Interest>,
    /// This tick's diffs, each encoded when the first subscriber wants it.
    encoded: Vec<u8>,
    spans: Vec<Option<Range<usize>>>,
}

impl Subscribers {
    /// Changes what `subscriber` takes, and returns the snapshot that makes its mirror match.
    pub fn subscribe(
        &mut self,
        subscriber: ProcessId,
        subscription: Subscription,
        (publisher, mirror): (&Publisher, &Mirror),
        tick: Tick,
    ) -> Feed {
        let Subscription { serial, ranges, add, remove } = subscription;
        let interest = self.interests.entry(subscriber).or_default();
        let mut affected: Set<Cell> = add.iter().chain(&remove).copied().collect();
        if ranges != interest.ranges {
            affected.extend(publisher.occupied_cells());
        }
        let before: Vec<bool> = affected.iter().map(|&cell| interest.takes(cell)).collect();
        interest.ranges = ranges;
        interest.cells.extend(add);
        remove.iter().for_each(|cell| _ = interest.cells.swap_remove(cell));

        let mut feed = Feed { tick, answers: Some(serial), ..Feed::default() };
        for (cell, took) in affected.into_iter().zip(before) {
            let (bodies, mut diff) = (publisher.published_in(cell), CellDiff::new(cell));
            match (took, interest.takes(cell)) {
                (false, true) => diff.added.extend(bodies),
                (true, false) => {
                    diff.removed.extend(bodies.map(|Sighting { id, epoch, pose, .. }| Removal {
                        id,
                        epoch,
                        teleports: pose.teleports,
                        despawned: false,
                        handed_off: false,
                    }))
                }
                _ => {}
            }
            diff.fields.extend(diff.added.iter().filter_map(|body| publisher.fields_of(body.id)));
            if !interest.ranges.is_empty() {
                feed.trails.extend(
                    diff.added.iter().map(|body| (body.id, mirror.trail_of(body.id).into())),
                );
            }
            if !diff.added.is_empty() || !diff.removed.is_empty() {
                diff.encode_to(&mut feed.diffs);
            }
        }
        feed
    }

    pub fn retain(&mut self, is_alive: impl Fn(ProcessId) -> bool) {
        self.interests.retain(|&subscriber, _| is_alive(subscriber));
    }

    /// Sends a feed to each subscriber that takes any of the touched cells.
    pub fn publish(&mut self, diffs: &Diffs, tick: Tick, mut send: impl FnMut(ProcessId, Feed)) {
        self.encoded.clear();
        self.spans.clear();
        self.spans.resize(diffs.len(), None);
        for (&subscriber, interest) in &self.interests {
            let mut feed = Feed { tick, ..Feed::default() };
            let copy = |index: usize| {
                let span = self.spans[index].get_or_insert_with(|| {
                    let start = self.encoded.len();
                    diffs[index].encode_to(&mut self.encoded);
                    start..self.encoded.len()
                });
                feed.diffs.extend_from_slice(&self.encoded[span.clone()]);
            };
            // Walks the watched cells or the touched ones, whichever are fewer.
            if interest.ranges.is_empty() && interest.cells.len() < diffs.len() {
                interest.cells.iter().filter_map(|cell| diffs.get_index_of(cell)).for_each(copy);
            } else {
                (0..diffs.len()).filter(|&index| interest.takes(diffs[index].cell)).for_each(copy);
            }
            if !feed.diffs.is_empty() {
                send(subscriber, feed);
            }
        }
    }
}
