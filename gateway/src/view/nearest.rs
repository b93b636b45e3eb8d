//! The bodies that are sent at every tick, budget allowing: all of a few, or the nearest of a crowd.

use worldmesh_aoi::Slot;
use worldmesh_protocol::{Alias, BlockEntry, Update};

use super::surroundings::Surroundings;
use super::{LAP_TICKS, Outcome, View, ViewFill};
use crate::believed_positions::SURVEY_TICKS;
use crate::encoded::Spot;
use crate::known::{KnownBody, SHORT_HISTORY};

pub const FEW_BODIES: usize = 96;
const NEAR_BODIES: usize = 40;
/// In a crowd so large that a lap would be slow, it needs the room more. The nearest then change little in a tick.
const NEAR_BODIES_OF_A_THRONG: usize = 33;

/// What the nearest bodies have covered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Part,
    /// Every body within the view's radius.
    Surroundings,
    /// Those, and all else that is in view.
    Whole,
}

/// One of last tick's nearest, with a copy of what was known of it. A crowd's view does not fit any cache, so while
/// the body stays near and only moves, its updates are made from this copy alone.
///
/// The original then says that it is due, and at worst it is sent twice.
#[derive(Clone, Copy)]
pub struct NearBody {
    pub alias: Alias,
    known: KnownBody,
    /// Where the client believes it to be, if that has yet to be noted with the others.
    unnoted: Option<Spot>,
}

impl NearBody {
    pub fn forget_reach(&mut self) {
        self.known.reach = 0;
    }
}

/// Room for the results of searches, which one job's views use in turn.
#[derive(Default)]
pub struct NearScratch {
    surroundings: Surroundings,
    found: Vec<(i64, Slot)>,
    suspects: Vec<(Alias, u16)>,
    /// By slot: whether a body is among the nearest, and has yet to be sent.
    is_unsent: Vec<bool>,
    /// By alias.
    is_near: Vec<bool>,
    former: Vec<NearBody>,
}

impl View {
    /// `beat` is as for the distant ones.
    pub(super) fn send_nearest(
        &mut self,
        fill: &mut ViewFill<'_>,
        scratch: &mut NearScratch,
        beat: u64,
    ) -> Coverage {
        let crowd_radius = self.find_nearest(fill, scratch);
        let all_have_room = self.known.alias_bound() <= 2 * FEW_BODIES
            && self.known.count() * Update::USUAL_BYTES * 2 <= fill.builder.bytes_left();
        if crowd_radius.is_none() && all_have_room {
            self.forget_nearest();
            return self.send_all(fill, &mut scratch.found);
        }
        self.send_those_who_stay(fill, scratch);
        self.send_departures(fill, &scratch.former);
        let all_fit = self.send_newcomers(fill, &mut scratch.found);
        let Some(radius) = crowd_radius else {
            return if all_fit { Coverage::Surroundings } else { Coverage::Part };
        };
        if self.known.count() * Update::USUAL_BYTES > fill.visibility.rules.bytes_per_tick {
            self.correct_believed_positions(fill, radius, beat, scratch);
        }
        Coverage::Part
    }

    fn send_all(&mut self, fill: &mut ViewFill<'_>, found: &mut Vec<(i64, Slot)>) -> Coverage {
        let outcome = if self.sent_log.datagrams_in_flight() < SHORT_HISTORY.into() {
            self.lap::<true>(fill)
        } else {
            self.lap::<false>(fill)
        };
        // The player's own body is always among the strangers.
        found.retain(|&(_, slot)| !self.known.contains(slot));
        found.sort_unstable();
        let all_fit = found.iter().all(|&(_, slot)| self.enter(fill, slot) != Outcome::NoRoom);
        if all_fit && outcome != Outcome::NoRoom { Coverage::Whole } else { Coverage::Part }
    }

    /// Leaves in `found` the nearest that it has not sent, and in `former` the same of last tick's.
    fn send_those_who_stay(&mut self, fill: &mut ViewFill<'_>, scratch: &mut NearScratch) {
        let NearScratch { found, is_unsent, former, .. } = scratch;
        let ViewFill { routine, encoded, .. } = *fill;
        is_unsent.resize(encoded.slot_bound(), false);
        for (_, slot) in found.iter() {
            is_unsent[slot.index()] = true;
        }
        // If some might not fit, they must go in the order of their distance.
        let all_fit = fill.builder.bytes_left() >= 2 * found.len() * Update::USUAL_BYTES;
        former.clear();
        self.near.retain_mut(|near| {
            let body = encoded.at(near.known.slot);
            let is_unsent = &mut is_unsent[near.known.slot.index()];
            let is_simple =
                all_fit & *is_unsent & routine.covers(&near.known, body) & routine.has_entry(body);
            let is_sent = is_simple && fill.builder.add_entry(near.alias, body.entry, routine.age);
            if is_sent {
                *is_unsent = false;
                near.unnoted = Some(body.spot);
            } else {
                former.push(*near);
            }
            is_sent
        });
        found.retain(|(_, slot)| std::mem::take(&mut is_unsent[slot.index()]));
        for near in former.iter() {
            self.prefetch_alias(near.alias);
        }
        for &(_, slot) in found.iter() {
            self.known.prefetch_slot(slot);
        }
    }

    /// Those who were nearest are the ones whose going would be noticed at once.
    fn send_departures(&mut self, fill: &mut ViewFill<'_>, former: &[NearBody]) {
        for &near in former {
            self.note_belief(near);
            let NearBody { alias, known, .. } = near;
            if !fill.routine.covers(&known, fill.encoded.at(known.slot))
                && fill.frame(known.slot).is_err()
            {
                self.refresh(fill, alias);
            }
        }
    }

    fn forget_nearest(&mut self) {
        while let Some(near) = self.near.pop() {
            self.note_belief(near);
        }
    }

    /// Brings the original up to date with what was sent from the copy, whose steps no one has measured.
    fn note_belief(&mut self, NearBody { alias, unnoted, .. }: NearBody) {
        if let (Some(spot), Some(known)) = (unnoted, self.known.get_mut(alias)) {
            known.short_steps = 0;
            self.believed.set(alias.0.into(), spot);
        }
    }

    /// False if some did not fit.
    fn send_newcomers(&mut self, fill: &mut ViewFill<'_>, found: &mut [(i64, Slot)]) -> bool {
        found.sort_unstable();
        for alias in found.iter().filter_map(|&(_, slot)| self.known.alias_of(slot)) {
            self.prefetch_alias(alias);
        }
        for &(_, slot) in found.iter() {
            let outcome = match self.known.alias_of(slot) {
                Some(alias) => self.refresh(fill, alias),
                None => self.enter(fill, slot),
            };
            if let Some(alias) = self.known.alias_of(slot)
                && let Some(known) = self.known.get_mut(alias)
            {
                self.near.push(NearBody { alias, known: *known, unnoted: None });
            }
            if outcome == Outcome::NoRoom {
                return false;
            }
        }
        true
    }

    #[inline]
    fn prefetch_alias(&self, alias: Alias) {
        self.known.prefetch_alias(alias);
        self.believed.prefetch(alias.0.into()..usize::from(alias.0) + 1);
    }

    fn correct_believed_positions(
        &mut self,
        fill: &mut ViewFill<'_>,
        radius: i32,
        beat: u64,
        NearScratch { suspects, is_near, .. }: &mut NearScratch,
    ) {
        let shift = fill.visibility.rules.quantum.shift;
        let quanta = |grains: i32| ((grains >> shift) + 2).min(i16::MAX.into()) as u16;
        let centre = fill.routine.centre;
        if beat.is_multiple_of(SURVEY_TICKS) {
            let [x, y] = fill.visibility.own.velocity.map(i64::from);
            let walk = (x * x + y * y).isqrt() as i32 * (SURVEY_TICKS as i32 - 1);
            self.believed.survey(centre, quanta(radius + walk));
        }
        self.believed.find_suspects(centre, quanta(radius), suspects);
        is_near.resize(Alias::COUNT, false);
        for near in &self.near {
            is_near[usize::from(near.alias.0)] = true;
        }
        suspects.retain(|(alias, _)| !is_near[usize::from(alias.0)]);
        for near in &self.near {
            is_near[usize::from(near.alias.0)] = false;
        }
        for &(alias, _) in suspects.iter() {
            self.prefetch_alias(alias);
        }
        for &(alias, place) in suspects.iter() {
            if centre.is_within(quanta(radius), self.believed.look_again(place))
                && self.refresh(fill, alias) == Outcome::NoRoom
            {
                return;
            }
        }
    }

    /// Returns the radius that holds them, unless they are all that there are. It starts from the radius that
    /// held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(&mut self, fill: &ViewFill<'_>, scratch: &mut NearScratch) -> Option<i32> {
        let NearScratch { surroundings, found, .. } = scratch;
        let widest = fill.visibility.range.enter;
        let budget = fill.visibility.rules.bytes_per_tick;
        let lap_entries =
            budget.saturating_sub(NEAR_BODIES * Update::USUAL_BYTES) / BlockEntry::LONG_BYTES;
        let is_throng = self.known.count() > LAP_TICKS * lap_entries.max(NEAR_BODIES);
        let count = if is_throng { NEAR_BODIES_OF_A_THRONG } else { NEAR_BODIES };
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        loop {
            surroundings.scan(fill.mirror.grid(), &fill.visibility.own, radius, found);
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
        let (_, &mut (beyond, _), _) =
            found.select_nth_unstable_by_key(count, |&(distance, _)| distance);
        found.truncate(count);
        let radius = beyond.isqrt() as i32;
        self.near_radius = if radius > widest / 4 * 3 { widest } else { radius + radius / 6 };
        Some(radius)
    }
}
