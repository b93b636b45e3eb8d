//! Works out who is nearest to a player, before the view is filled. What is known of those bodies is then loaded while
//! another view is filled.

use worldmesh_protocol::{Alias, BlockEntry, Update};

use super::lap::Routine;
use super::nearest::NearBody;
use super::ranking::keep_nearest;
use super::surroundings::{Neighbour, Surroundings};
use super::{LAP_TICKS, View, ViewSources};
use crate::believed_positions::{SURVEY_TICKS, Suspect};
use crate::encoded::EncodedBodies;
use crate::visibility::VisibilityFilter;

pub const FEW_BODIES: usize = 96;
const NEAR_BODIES: usize = 40;
/// In a crowd so large that a lap would be slow, it needs the room more. The nearest then change little in a tick.
const NEAR_BODIES_OF_A_THRONG: usize = 33;

/// Who is nearest to one player in this tick.
#[derive(Default)]
pub struct Nearest {
    pub routine: Routine,
    /// The radius that holds them, unless they are all that there are.
    pub crowd_radius: Option<i32>,
    /// Whether the view is too large for a lap to reach every body in each tick. Only then do beliefs need correcting.
    pub is_large: bool,
    pub all: Vec<Neighbour>,
    /// Those of them that cannot be sent from last tick's copies.
    pub newcomers: Vec<Neighbour>,
    /// The copies of those who have only moved and are no longer among them, but are still believed to be as near.
    pub receding: Vec<NearBody>,
    /// The copies that are of no more use.
    pub former: Vec<NearBody>,
    /// The client believes these others to be as near.
    pub suspects: Vec<Suspect>,
}

/// What one job's views use in turn.
#[derive(Default)]
pub struct LookScratch {
    surroundings: Surroundings,
    /// By slot.
    is_newcomer: Vec<bool>,
    /// By alias.
    is_near: Vec<bool>,
}

impl View {
    pub(super) fn look_around(
        &mut self,
        sources: &ViewSources<'_>,
        visibility: &VisibilityFilter<'_>,
        scratch: &mut LookScratch,
        nearest: &mut Nearest,
    ) {
        let routine = nearest.routine;
        nearest.newcomers.clear();
        nearest.receding.clear();
        nearest.former.clear();
        nearest.suspects.clear();
        nearest.crowd_radius =
            self.find_nearest(sources, visibility, &mut scratch.surroundings, &mut nearest.all);
        nearest.is_large = nearest.crowd_radius.is_some()
            && self.known.count() * Update::USUAL_BYTES > visibility.rules.bytes_per_tick;
        let Some(radius) = nearest.crowd_radius else { return };
        let quanta = if nearest.is_large { visibility.rules.quanta_around(radius) } else { 0 };
        self.find_newcomers(sources, quanta, &mut scratch.is_newcomer, nearest);
        if !nearest.is_large {
            return;
        }
        let beat = sources.beat(visibility.player);
        if self.believed.is_survey_due(beat) {
            let [x, y] = visibility.own.velocity.map(i64::from);
            let walk = (x * x + y * y).isqrt() as i32 * (SURVEY_TICKS as i32 - 1);
            self.believed.survey(
                beat,
                routine.centre,
                visibility.rules.quanta_around(radius + walk),
            );
        }
        for near in &nearest.former {
            // One that has stood still all along is where the client believes it to be.
            if near.is_unnoted || routine.has_entry(sources.encoded.at(near.known.slot)) {
                self.believed.add_close(near.alias, near.believed);
            }
        }
        self.believed.find_suspects(routine.centre, quanta, &mut nearest.suspects);
        self.drop_suspects_with_copies(nearest, &mut scratch.is_near);
    }

    /// Returns the radius that holds them, unless they are all that there are. It starts from the radius that
    /// held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(
        &mut self,
        sources: &ViewSources<'_>,
        visibility: &VisibilityFilter<'_>,
        surroundings: &mut Surroundings,
        found: &mut Vec<Neighbour>,
    ) -> Option<i32> {
        let widest = visibility.range.enter;
        let budget = visibility.rules.bytes_per_tick;
        let quantum = visibility.rules.quantum;
        let lap_entries =
            budget.saturating_sub(NEAR_BODIES * Update::USUAL_BYTES) / BlockEntry::LONG_BYTES;
        let is_throng = self.known.count() > LAP_TICKS * lap_entries.max(NEAR_BODIES);
        let count = if is_throng { NEAR_BODIES_OF_A_THRONG } else { NEAR_BODIES };
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        loop {
            surroundings.scan(sources.mirror.grid(), &visibility.own, (radius, quantum), found);
            if found.len() > count || radius == widest {
                break;
            }
            radius = (radius + radius / 2 + 1).min(widest);
        }
        let few = (budget / Update::USUAL_BYTES / 2).clamp(NEAR_BODIES, FEW_BODIES);
        if radius == widest && found.len() <= few {
            self.near_radius = widest;
            return None;
        }
        let radius = (keep_nearest(found, count).isqrt() as i32) << quantum.shift;
        self.near_radius = if radius > widest / 4 * 3 { widest } else { radius + radius / 6 };
        Some(radius)
    }

    /// Keeps the copies of those who are still among the nearest, and have only moved. A belief within `quanta` is near.
    fn find_newcomers(
        &mut self,
        ViewSources { encoded, .. }: &ViewSources<'_>,
        quanta: u16,
        is_newcomer: &mut Vec<bool>,
        Nearest { routine, all, newcomers, receding, former, .. }: &mut Nearest,
    ) {
        is_newcomer.resize(encoded.slot_bound(), false);
        let is_newcomer = &mut is_newcomer[..];
        for neighbour in all.iter() {
            is_newcomer[neighbour.slot.index()] = true;
        }
        self.near.retain(|near| {
            let body = encoded.at(near.known.slot);
            let is_newcomer = &mut is_newcomer[near.known.slot.index()];
            let has_only_moved = routine.has_only_moved(&near.known, body);
            if has_only_moved && std::mem::take(is_newcomer) {
                return true;
            } else if has_only_moved && routine.centre.is_within(quanta, near.believed) {
                receding.push(*near);
            } else {
                former.push(*near);
            }
            false
        });
        // As in a scan, each is written and only some are kept.
        newcomers.clone_from(all);
        let mut count = 0;
        for &neighbour in all.iter() {
            newcomers[count] = neighbour;
            count += usize::from(std::mem::take(&mut is_newcomer[neighbour.slot.index()]));
        }
        newcomers.truncate(count);
    }

    /// They are about to be sent anyway.
    fn drop_suspects_with_copies(
        &mut self,
        Nearest { routine, receding, suspects, .. }: &mut Nearest,
        is_near: &mut Vec<bool>,
    ) {
        is_near.resize(Alias::COUNT, false);
        let is_near = &mut is_near[..];
        for near in self.near.iter().chain(&*receding) {
            is_near[usize::from(near.alias.0)] = true;
        }
        for suspect in suspects.extract_if(.., |it| is_near[usize::from(it.alias.0)]) {
            self.believed.clear_suspect(suspect, routine.centre);
        }
        for near in self.near.iter().chain(&*receding) {
            is_near[usize::from(near.alias.0)] = false;
        }
    }

    pub(super) fn prefetch_nearest(&self, nearest: &Nearest) {
        let Nearest { newcomers, receding, former, suspects, .. } = nearest;
        for newcomer in newcomers {
            self.known.prefetch_slot(newcomer.slot);
        }
        for near in former.iter().chain(receding) {
            self.believed.by_alias.prefetch_place(near.alias.0.into());
        }
        for suspect in suspects {
            self.known.prefetch_alias(suspect.alias);
            self.believed.by_alias.prefetch_place(suspect.alias.0.into());
        }
    }

    /// What can only be found through the memory that [`Self::prefetch_nearest`] has loaded.
    pub(super) fn prefetch_newcomers(&self, nearest: &Nearest, encoded: &EncodedBodies) {
        for &Neighbour { slot, .. } in &nearest.newcomers {
            match self.known.alias_of(slot) {
                Some(alias) => self.known.prefetch_alias(alias),
                None => encoded.prefetch_id(slot),
            }
        }
    }
}
