//! Who takes which of this node's cells, and the feeds that follow from that.

use worldmesh_aoi::{Cell, CellRange, Feed, FieldChange, Mirror, Removal, Sighting, Subscription};
use worldmesh_base::id::ProcessId;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;

use crate::publisher::Publisher;
use crate::squares::TouchedSquare;

/// Looking a cell up costs about as much as passing over so many touched squares.
const SQUARES_FOR_A_LOOKUP: usize = 8;

#[derive(Default)]
struct Interest {
    ranges: Vec<CellRange>,
    cells: Set<Cell>,
    /// By a square's number: the `reuses` of the square that last had it, and whether that is taken.
    answers: Vec<Option<(u32, bool)>>,
}

impl Interest {
    fn takes(&self, cell: Cell) -> bool {
        self.ranges.iter().any(|range| range.contains(cell)) || self.cells.contains(&cell)
    }

    /// The same. Most squares are touched at tick after tick, and this spares looking them up.
    #[inline]
    fn takes_square(&mut self, TouchedSquare { cell, number, reuses }: TouchedSquare) -> bool {
        let number = number as usize;
        if let Some(&Some((known, is_taken))) = self.answers.get(number)
            && known == reuses
        {
            return is_taken;
        }
        let is_taken = self.takes(cell);
        self.answers.resize(self.answers.len().max(number + 1), None);
        self.answers[number] = Some((reuses, is_taken));
        is_taken
    }
}

#[derive(Default)]
pub struct Subscribers {
    interests: Table<ProcessId, Interest>,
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
        for cell in remove.iter() {
            interest.cells.swap_remove(cell);
        }
        for number in affected.iter().filter_map(|&cell| publisher.square_of(cell)) {
            if let Some(answer) = interest.answers.get_mut(number as usize) {
                *answer = None;
            }
        }

        let mut feed = Feed { tick, answers: Some(serial), ..Feed::default() };
        for (cell, took) in
            affected.into_iter().zip(before).filter(|&(cell, took)| took != interest.takes(cell))
        {
            for (body @ Sighting { id, epoch, pose, .. }, fields) in publisher.published_in(cell) {
                if took {
                    let teleports = pose.teleports;
                    let despawned = false;
                    let handed_off = false;
                    feed.diff.removed.push(Removal {
                        id,
                        cell,
                        epoch,
                        teleports,
                        despawned,
                        handed_off,
                    });
                } else {
                    feed.diff.added.push(body);
                    feed.diff.fields.extend(
                        (!fields.is_empty()).then(|| FieldChange { id, packed: fields.into() }),
                    );
                    feed.trails.extend(
                        (!interest.ranges.is_empty()).then(|| (id, mirror.trail_of(id).into())),
                    );
                }
            }
        }
        feed
    }

    pub fn retain(&mut self, is_alive: impl Fn(ProcessId) -> bool) {
        self.interests.retain(|&subscriber, _| is_alive(subscriber));
    }

    /// Sends a feed to each subscriber that takes any of the touched cells.
    pub fn publish(
        &mut self,
        publisher: &Publisher,
        tick: Tick,
        mut send: impl FnMut(ProcessId, Feed),
    ) {
        for (&subscriber, interest) in &mut self.interests {
            let takes_few = interest.ranges.is_empty()
                && interest.cells.len() * SQUARES_FOR_A_LOOKUP < publisher.touched_cells();
            let diff = if takes_few {
                publisher.diff_in(interest.cells.iter().copied())
            } else {
                publisher.diff_where(|square| interest.takes_square(square))
            };
            if !diff.is_empty() {
                send(subscriber, Feed { tick, diff, ..Feed::default() });
            }
        }
    }
}
