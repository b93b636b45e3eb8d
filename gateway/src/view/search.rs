//! Finds the bodies that should enter a view, and those that are nearest.

use worldmesh_shared::aoi::{Cell, Slot};
use worldmesh_shared::geometry::squared;

use super::{Outcome, Pass, View};

/// The bodies that are sent at every tick, budget allowing.
pub const NEAR_BODIES: usize = 48;
/// How many bodies a cursor may pass over in a tick, and how many cells.
const SEARCH_STEPS: usize = 512;
const SEARCH_CELLS: usize = 1024;

/// A place in some sequence of cells, and in that cell's markers.
#[derive(Default, Clone, Copy)]
pub struct Cursor {
    cell: usize,
    marker: usize,
}

impl View {
    /// Returns whether that covered every body within the view radius.
    pub(super) fn send_nearest(
        &mut self,
        pass: &mut Pass<'_>,
        found: &mut Vec<(i64, Slot)>,
    ) -> bool {
        // Those who were nearest are the ones whose going would be noticed at once.
        while let Some(slot) = self.near.pop() {
            if let Some(alias) = pass.frame(slot).err().and_then(|_| self.known.alias_of(slot)) {
                self.refresh(pass, alias);
            }
        }
        let is_everyone = self.find_nearest(pass, found);
        self.near.extend(found.iter().map(|&(_, slot)| slot));
        let mut aliases = [None; NEAR_BODIES];
        aliases
            .iter_mut()
            .zip(&self.near)
            .for_each(|(alias, &slot)| *alias = self.known.alias_of(slot));
        self.known.preload(aliases.iter().flatten().map(|alias| alias.0.into()), pass.mirror);
        let all_fit = found.iter().zip(aliases).all(|(&(_, slot), alias)| {
            let outcome = match alias {
                Some(alias) => self.refresh(pass, alias),
                None => self.enter(pass, slot),
            };
            outcome != Outcome::NoRoom
        });
        is_everyone && all_fit
    }

    /// Starts from the radius that held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(&mut self, pass: &Pass<'_>, found: &mut Vec<(i64, Slot)>) -> bool {
        let (own, widest) = (&pass.lens.own, pass.lens.range.enter);
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        loop {
            pass.mirror.grid().scan((own.space, own.point, radius), |_| true, found);
            if found.len() > NEAR_BODIES || radius == widest {
                break;
            }
            radius = (radius + radius / 2 + 1).min(widest);
        }
        let is_everyone = found.len() <= NEAR_BODIES;
        if !is_everyone {
            let (_, &mut (beyond, _), _) =
                found.select_nth_unstable_by_key(NEAR_BODIES, |&(distance, _)| distance);
            radius = (beyond.isqrt() * 9 / 8) as i32;
            found.truncate(NEAR_BODIES);
        }
        found.sort_unstable_by_key(|&(distance, _)| distance);
        self.near_radius = radius;
        is_everyone
    }

    /// Outwards from the client's own cell unless it `has_seen_all` there, and then its rectangles.
    pub(super) fn search(&mut self, pass: &mut Pass<'_>, has_seen_all: bool) -> Outcome {
        let (optics, rectangles) = (pass.lens.optics, pass.lens.rectangles);
        if pass.is_cold {
            return Outcome::Idle;
        }
        if !has_seen_all {
            let (home, mut cursor) =
                (optics.world.cell_size.cell_of(&pass.lens.own), self.spiral_cursor);
            let cells = optics.spiral.iter().skip(cursor.cell).map(|&[x, y]| Cell {
                x: home.x + x,
                y: home.y + y,
                ..home
            });
            let outcome = self.sweep(pass, cells, squared(pass.lens.range.enter), &mut cursor);
            self.spiral_cursor = cursor;
            if outcome == Outcome::NoRoom {
                return outcome;
            }
        }
        let mut cursor = self.rectangle_cursor;
        let cells = rectangles.iter().flat_map(|(_, cells)| cells.cells()).skip(cursor.cell);
        let outcome = self.sweep(pass, cells, i64::MAX, &mut cursor);
        self.rectangle_cursor = cursor;
        outcome
    }

    /// `cells` start at the cursor's. Markers beyond `limit`, a squared distance, are passed over.
    fn sweep(
        &mut self,
        pass: &mut Pass<'_>,
        cells: impl Iterator<Item = Cell>,
        limit: i64,
        cursor: &mut Cursor,
    ) -> Outcome {
        let (centre, mut steps) = (pass.lens.own.point, 0);
        for (count, cell) in cells.enumerate() {
            loop {
                let mut markers = pass
                    .mirror
                    .grid()
                    .markers_in(cell)
                    .skip(cursor.marker)
                    .take(SEARCH_STEPS - steps);
                let stranger = markers.find(|marker| {
                    (steps, cursor.marker) = (steps + 1, cursor.marker + 1);
                    self.known.alias_of(marker.slot).is_none()
                        && marker.point.distance_squared(centre) <= limit
                });
                let Some(slot) = stranger.map(|marker| marker.slot) else { break };
                drop(markers);
                match self.enter(pass, slot) {
                    Outcome::Sent => steps -= 1,
                    Outcome::Idle => {}
                    Outcome::NoRoom => {
                        cursor.marker -= 1;
                        return Outcome::NoRoom;
                    }
                }
            }
            if steps == SEARCH_STEPS || count == SEARCH_CELLS {
                return Outcome::Idle;
            }
            *cursor = Cursor { cell: cursor.cell + 1, marker: 0 };
        }
        *cursor = Cursor::default();
        Outcome::Idle
    }
}
