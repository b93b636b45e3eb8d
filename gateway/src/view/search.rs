//! Finds the bodies that should enter a view.

use worldmesh_aoi::{Cell, Slot};
use worldmesh_base::geometry::squared;
use worldmesh_protocol::Alias;
use worldmesh_view_state::encoded::EncodedBodies;

use super::{Outcome, View, ViewFill};

/// How many bodies a cursor may pass over in a tick, and how many cells.
const SEARCH_STEPS: usize = 512;
const SEARCH_CELLS: usize = 1024;

/// The last places in a view are kept for players and for the nearest bodies.
const RESERVED_PLACES: usize = 1024;

/// The bodies that a sweep lets in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SweepFilter {
    Players,
    All,
}

/// A place in some sequence of cells, and in that cell's markers.
#[derive(Default, Clone, Copy)]
pub struct Cursor {
    cell: usize,
    marker: usize,
}

impl View {
    /// Outwards from the client's own cell unless it `has_seen_all` there, and then its rectangles.
    pub(super) fn search(&mut self, fill: &mut ViewFill<'_>, has_seen_all: bool) -> Outcome {
        let rectangles = fill.visibility.rectangles;
        if fill.is_cold {
            return Outcome::Idle;
        }
        if !has_seen_all && self.search_around(fill) == Outcome::NoRoom {
            return Outcome::NoRoom;
        }
        let mut cursor = self.rectangle_cursor;
        let cells = rectangles.iter().flat_map(|(_, cells)| cells.cells()).skip(cursor.cell);
        let outcome = self.sweep(fill, cells, (i64::MAX, SweepFilter::All), &mut cursor);
        self.rectangle_cursor = cursor;
        outcome
    }

    fn search_around(&mut self, fill: &mut ViewFill<'_>) -> Outcome {
        let unknown = self.unknown_count(fill.encoded);
        if unknown == 0 {
            return Outcome::Idle;
        } else if unknown < self.known.count().min(SEARCH_STEPS) && !self.has_more_to_enter {
            return self.look_at_each_unknown(fill);
        }
        // Where more is in sight than a view can take in or sweep at once, other players go before the rest.
        if (self.has_more_to_enter || self.known.count() > SEARCH_STEPS)
            && self.spiral(fill, SweepFilter::Players) == Outcome::NoRoom
        {
            return Outcome::NoRoom;
        }
        self.spiral(fill, SweepFilter::All)
    }

    /// How many of the mirror's slots might hold a body that could enter.
    pub(super) fn unknown_count(&self, encoded: &EncodedBodies) -> usize {
        encoded.slot_bound() - self.known.count() - usize::from(self.own_slot.is_some())
    }

    /// A view that has most of the mirror finds the rest sooner than a walk through its cells would.
    fn look_at_each_unknown(&mut self, fill: &mut ViewFill<'_>) -> Outcome {
        let ViewFill { mirror, encoded, routine, ref visibility, .. } = *fill;
        let quanta = visibility.rules.quanta_around(visibility.range.enter);
        let mut found = Vec::new();
        for slot in self.known.unknown_slots(encoded.slot_bound()) {
            if !routine.centre.is_within(quanta, encoded.at(slot).spot) || fill.is_own(slot) {
                continue;
            }
            let body = &mirror.at(slot).sighting;
            if visibility.admit(body).is_some() {
                let distance = body.pose.point.distance_squared(visibility.own.point);
                found.push((!body.id.is_player(), distance, slot));
            }
        }
        found.sort_unstable();
        for (.., slot) in found {
            if self.has_place_for(fill, slot) && self.enter(fill, slot) == Outcome::NoRoom {
                return Outcome::NoRoom;
            }
        }
        Outcome::Idle
    }

    fn spiral(&mut self, fill: &mut ViewFill<'_>, sought: SweepFilter) -> Outcome {
        let visibility_rules = fill.visibility.rules;
        let mut cursor = self.spiral_cursors[sought as usize];
        let home = visibility_rules.world.cell_size.cell_of(&fill.visibility.own);
        let cells = visibility_rules.spiral.iter().skip(cursor.cell).map(|&[x, y]| Cell {
            x: home.x + x,
            y: home.y + y,
            ..home
        });
        let outcome =
            self.sweep(fill, cells, (squared(fill.visibility.range.enter), sought), &mut cursor);
        self.spiral_cursors[sought as usize] = cursor;
        outcome
    }

    /// `cells` start at the cursor's. Markers beyond `limit`, a squared distance, are passed over.
    fn sweep(
        &mut self,
        fill: &mut ViewFill<'_>,
        cells: impl Iterator<Item = Cell>,
        (limit, sought): (i64, SweepFilter),
        cursor: &mut Cursor,
    ) -> Outcome {
        let ViewFill { mirror, encoded, .. } = *fill;
        let centre = fill.visibility.own.point;
        let mut steps_left = SEARCH_STEPS;
        for (count, cell) in cells.enumerate() {
            let mut passed = 0;
            for (kind, markers) in mirror.grid().markers_in(cell) {
                if sought == SweepFilter::Players && !encoded.may_be_player(kind) {
                    continue;
                }
                for marker in markers.get(cursor.marker - passed..).unwrap_or_default() {
                    if steps_left == 0 {
                        return Outcome::Idle;
                    }
                    let is_candidate = !self.known.contains(marker.slot)
                        && marker.point.distance_squared(centre) <= limit
                        && (sought == SweepFilter::All || encoded.id_at(marker.slot).is_player())
                        && self.has_place_for(fill, marker.slot);
                    match if is_candidate { self.enter(fill, marker.slot) } else { Outcome::Idle } {
                        Outcome::Sent => {}
                        Outcome::Idle => steps_left -= 1,
                        Outcome::NoRoom => return Outcome::NoRoom,
                    }
                    cursor.marker += 1;
                }
                passed += markers.len();
            }
            *cursor = Cursor { cell: cursor.cell + 1, marker: 0 };
            if count == SEARCH_CELLS {
                return Outcome::Idle;
            }
        }
        *cursor = Cursor::default();
        Outcome::Idle
    }

    fn has_place_for(&self, fill: &ViewFill<'_>, slot: Slot) -> bool {
        self.known.count() < Alias::COUNT - RESERVED_PLACES || fill.encoded.id_at(slot).is_player()
    }
}
