//! Finds the bodies that should enter a view, and those that are nearest.

use worldmesh_aoi::{Cell, Slot};
use worldmesh_base::cache::prefetch;
use worldmesh_base::geometry::squared;
use worldmesh_protocol::{Alias, Update};

use super::{LAP_TICKS, Outcome, View, ViewFill};
use crate::believed_positions::SURVEY_TICKS;

/// The bodies that are sent at every tick, budget allowing: the nearest of a crowd, or all of a few.
const NEAR_BODIES: usize = 40;
pub const FEW_BODIES: usize = 96;
/// In a crowd so large that a lap would be slow, it needs the room more. The nearest then change little in a tick.
const NEAR_BODIES_OF_A_THRONG: usize = 33;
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
    /// Returns whether that covered every body within the view radius. `beat` is as for the distant ones.
    pub(super) fn send_nearest(
        &mut self,
        fill: &mut ViewFill<'_>,
        found: &mut Vec<(i64, Slot)>,
        beat: u64,
    ) -> bool {
        for &(slot, alias) in &self.near {
            self.known.prefetch_slot(slot);
            self.prefetch_alias(alias);
            prefetch(&fill.mirror.at(slot).revision);
        }
        let crowd_radius = self.find_nearest(fill, found);
        // Those who were nearest are the ones whose going would be noticed at once.
        while let Some((slot, _)) = self.near.pop() {
            let has_gone = fill.frame(slot).is_err();
            if let Some(alias) = has_gone.then(|| self.known.alias_of(slot)).flatten() {
                self.refresh(fill, alias);
            }
        }
        let mut aliases = [None; FEW_BODIES];
        let look_up = |aliases: &mut [Option<Alias>], found: &[(i64, Slot)]| {
            for (alias, &(_, slot)) in aliases.iter_mut().zip(found) {
                *alias = self.known.alias_of(slot);
            }
        };
        look_up(&mut aliases, found);
        // The order matters only if some might not fit. The player's own body is always a stranger.
        let strangers = aliases[..found.len()].iter().filter(|alias| alias.is_none()).count();
        if strangers > 1 || fill.builder.bytes_left() < 2 * found.len() * Update::USUAL_BYTES {
            found.sort_unstable_by_key(|&(distance, _)| distance);
            look_up(&mut aliases, found);
        }
        self.near.extend(
            found.iter().zip(aliases).map(|(&(_, slot), alias)| (slot, alias.unwrap_or(Alias(0)))),
        );
        let all_fit = found.iter().zip(aliases).all(|(&(_, slot), alias)| {
            let outcome = match alias {
                Some(alias) => self.refresh(fill, alias),
                None => self.enter(fill, slot),
            };
            outcome != Outcome::NoRoom
        });
        let is_behind =
            self.known.count() * Update::USUAL_BYTES > fill.visibility.rules.bytes_per_tick;
        if let Some(radius) = crowd_radius.filter(|_| is_behind) {
            self.correct_believed_positions(fill, radius, beat);
        }
        crowd_radius.is_none() && all_fit
    }

    #[inline]
    fn prefetch_alias(&self, alias: Alias) {
        self.known.prefetch_alias(alias);
        self.believed.prefetch(alias.0.into()..usize::from(alias.0) + 1);
    }

    fn correct_believed_positions(&mut self, fill: &mut ViewFill<'_>, radius: i32, beat: u64) {
        let visibility_rules = fill.visibility.rules;
        let centre = fill.visibility.own.point;
        let mut place = 0;
        if beat.is_multiple_of(SURVEY_TICKS) {
            let [x, y] = fill.visibility.own.velocity.map(i64::from);
            let reach = radius + (x * x + y * y).isqrt() as i32 * (SURVEY_TICKS as i32 - 1);
            self.believed.survey(centre, reach, visibility_rules.quantum);
        }
        for alias in self.believed.suspects((centre, radius), visibility_rules.quantum) {
            self.prefetch_alias(alias);
        }
        while let Some(alias) =
            self.believed.take_near(&mut place, (centre, radius), visibility_rules.quantum)
            && self.refresh(fill, alias) != Outcome::NoRoom
        {}
    }

    /// Returns the radius that holds them, unless they are all that there are. It starts from the radius that
    /// held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(&mut self, fill: &ViewFill<'_>, found: &mut Vec<(i64, Slot)>) -> Option<i32> {
        let own = &fill.visibility.own;
        let widest = fill.visibility.range.enter;
        let updates = fill.visibility.rules.bytes_per_tick / Update::USUAL_BYTES;
        let is_throng =
            self.known.count() > LAP_TICKS * updates.saturating_sub(NEAR_BODIES).max(NEAR_BODIES);
        let count = if is_throng { NEAR_BODIES_OF_A_THRONG } else { NEAR_BODIES };
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        loop {
            fill.mirror.grid().scan((own.space, own.point, radius), |_| true, found);
            if found.len() > count || radius == widest {
                break;
            }
            radius = (radius + radius / 2 + 1).min(widest);
        }
        let few = (updates / 2).clamp(NEAR_BODIES, FEW_BODIES);
        if radius == widest && found.len() <= few {
            self.near_radius = widest;
            return None;
        }
        let (_, &mut (beyond, _), _) =
            found.select_nth_unstable_by_key(count, |&(distance, _)| distance);
        found.truncate(count);
        let radius = beyond.isqrt() as i32;
        self.near_radius = if radius > widest / 4 * 3 { widest } else { radius + radius / 6 };
        Some(radius)
    }

    /// Outwards from the client's own cell unless it `has_seen_all` there, and then its rectangles.
    pub(super) fn search(&mut self, fill: &mut ViewFill<'_>, has_seen_all: bool) -> Outcome {
        let rectangles = fill.visibility.rectangles;
        if fill.is_cold {
            return Outcome::Idle;
        }
        if !has_seen_all {
            self.known.prefetch_pages();
            // Where more is in sight than a view can take in, other players go before the rest.
            if self.has_more_to_enter && self.spiral(fill, SweepFilter::Players) == Outcome::NoRoom
                || self.spiral(fill, SweepFilter::All) == Outcome::NoRoom
            {
                return Outcome::NoRoom;
            }
        }
        let mut cursor = self.rectangle_cursor;
        let cells = rectangles.iter().flat_map(|(_, cells)| cells.cells()).skip(cursor.cell);
        let outcome = self.sweep(fill, cells, (i64::MAX, SweepFilter::All), &mut cursor);
        self.rectangle_cursor = cursor;
        outcome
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
        let centre = fill.visibility.own.point;
        let mut steps = 0;
        for (count, cell) in cells.enumerate() {
            loop {
                let takes_all = sought == SweepFilter::All
                    && self.known.count() < Alias::COUNT - RESERVED_PLACES;
                let mut markers = fill
                    .mirror
                    .grid()
                    .markers_in(cell)
                    .skip(cursor.marker)
                    .take(SEARCH_STEPS - steps);
                let stranger = markers.find(|marker| {
                    steps += 1;
                    cursor.marker += 1;
                    self.known.alias_of(marker.slot).is_none()
                        && marker.point.distance_squared(centre) <= limit
                        && (takes_all || fill.mirror.at(marker.slot).sighting.id.is_player())
                });
                let Some(slot) = stranger.map(|marker| marker.slot) else { break };
                drop(markers);
                match self.enter(fill, slot) {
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
