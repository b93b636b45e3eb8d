//! The bodies that are sent at every tick, budget allowing: all of a few, or the nearest of a crowd.

use worldmesh_aoi::Slot;
use worldmesh_protocol::{Alias, Update};
use worldmesh_view_state::believed_positions::Suspect;
use worldmesh_view_state::encoded::EncodedBody;
use worldmesh_view_state::known::{KnownSummary, SHORT_HISTORY};
use worldmesh_view_state::spots::Spot;

use super::looking::{FEW_BODIES, Nearest};
use super::surroundings::Neighbour;
use super::{Outcome, View, ViewFill};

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
    pub known: KnownSummary,
    /// Where the client believes it to be, and whether that has yet to be noted with the others.
    pub believed: Spot,
    pub is_unnoted: bool,
}

impl NearBody {
    pub fn forget_reach(&mut self) {
        self.known.reach = 0;
    }

    /// For a body that has only moved. False if it does not fit.
    #[inline(always)]
    fn send(&mut self, fill: &mut ViewFill<'_>) -> bool {
        let body = fill.encoded.at(self.known.slot);
        let has_room = fill.builder.add_entry(self.alias, body.entry, fill.routine.age);
        if has_room {
            self.note_sent(body);
        }
        has_room
    }

    #[inline(always)]
    fn note_sent(&mut self, body: &EncodedBody) {
        self.believed = body.spot;
        self.is_unnoted = true;
    }
}

impl View {
    pub(super) fn send_nearest(
        &mut self,
        fill: &mut ViewFill<'_>,
        nearest: &mut Nearest,
    ) -> Coverage {
        let Nearest {
            crowd_radius, is_large, found, newcomers, receding, former, suspects, ..
        } = nearest;
        let has_room_for = |bodies| 2 * bodies * Update::USUAL_BYTES <= fill.builder.bytes_left();
        let is_few = crowd_radius.is_none() && self.may_send_all();
        if is_few && has_room_for(self.known.count()) {
            self.forget_nearest();
            return self.send_all(fill, found.chosen_mut());
        }
        // If some might not fit, they must go in the order of their distance.
        let has_room = crowd_radius.is_some() && has_room_for(found.count());
        if !has_room {
            former.append(&mut self.near);
            newcomers.clone_from(found.chosen_mut());
        }
        self.send_copies(fill);
        self.send_departures(fill, former);
        if has_room {
            newcomers.retain(|it| !self.send_routine_newcomer(fill, it.slot, *is_large));
        }
        let all_fit = self.send_newcomers(fill, newcomers);
        let Some(radius) = *crowd_radius else {
            return if all_fit { Coverage::Surroundings } else { Coverage::Part };
        };
        let quanta = fill.visibility.rules.quanta_around(radius);
        self.send_receding(fill, quanta, receding);
        self.correct_believed_positions(fill, quanta, suspects);
        Coverage::Part
    }

    fn send_copies(&mut self, fill: &mut ViewFill<'_>) {
        let bodies = fill.encoded.by_slot();
        let entries = self.near.iter_mut().map(|near| {
            let body = &bodies[near.known.slot.index()];
            near.note_sent(body);
            (near.alias, body.entry)
        });
        if !fill.builder.add_entries(entries, fill.routine.age) {
            for near in &mut self.near {
                near.send(fill);
            }
        }
    }

    /// Once it is false, it stays so until the view is empty.
    pub(super) fn may_send_all(&self) -> bool {
        self.known.alias_bound() <= 2 * FEW_BODIES
    }

    fn send_all(&mut self, fill: &mut ViewFill<'_>, found: &mut Vec<Neighbour>) -> Coverage {
        let outcome = if self.sent_log.datagrams_in_flight() < SHORT_HISTORY.into() {
            self.lap_each::<true>(fill)
        } else {
            self.lap_each::<false>(fill)
        };
        // The player's own body is always among the unknown.
        found.retain(|it| !self.known.contains(it.slot));
        found.sort_unstable();
        let all_fit = found.iter().all(|it| self.enter(fill, it.slot) != Outcome::NoRoom);
        if all_fit && outcome != Outcome::NoRoom { Coverage::Whole } else { Coverage::Part }
    }

    /// Those who were nearest are the ones whose going would be noticed at once.
    fn send_departures(&mut self, fill: &mut ViewFill<'_>, former: &[NearBody]) {
        for &near in former {
            self.note_belief(near);
            let NearBody { alias, known, .. } = near;
            if !fill.routine.covers(known, fill.encoded.at(known.slot))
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
    fn note_belief(&mut self, NearBody { alias, believed, is_unnoted, .. }: NearBody) {
        if !is_unnoted {
            return;
        }
        self.believed.by_alias.set(alias.0.into(), believed);
        // Only a view that may send all gets short entries. A larger view is spared the wait for `known`.
        if self.may_send_all()
            && let Some(known) = self.known.get_mut(alias)
        {
            known.short_steps = 0;
        }
    }

    /// False if some did not fit.
    fn send_newcomers(&mut self, fill: &mut ViewFill<'_>, newcomers: &mut [Neighbour]) -> bool {
        newcomers.sort_unstable();
        for &Neighbour { slot, .. } in newcomers.iter() {
            let outcome = match self.known.alias_of(slot) {
                Some(alias) => self.refresh(fill, alias),
                None => self.enter(fill, slot),
            };
            if let Some(alias) = self.known.alias_of(slot)
                && let Some(known) = self.known.get_mut(alias)
            {
                let believed = self.believed.by_alias.get(alias.0.into());
                self.near.push(NearBody {
                    alias,
                    known: known.summary(),
                    believed,
                    is_unnoted: false,
                });
            }
            if outcome == Outcome::NoRoom {
                return false;
            }
        }
        true
    }

    /// For a body that needs an update at most, so that its turn does not matter. False if it needs more, or does not fit.
    #[inline(always)]
    fn send_routine_newcomer(
        &mut self,
        fill: &mut ViewFill<'_>,
        slot: Slot,
        is_large: bool,
    ) -> bool {
        let Some(alias) = self.known.alias_of(slot) else { return false };
        let known = self.movers.get(alias).or_else(|| Some(self.known.get(alias)?.summary()));
        let body = fill.encoded.at(slot);
        let Some(known) = known.filter(|&it| fill.routine.covers(it, body)) else { return false };
        let mut near = NearBody { alias, known, believed: body.spot, is_unnoted: false };
        let has_room = if is_large && fill.routine.has_entry(body) {
            near.send(fill)
        } else {
            self.refresh(fill, alias) != Outcome::NoRoom
        };
        if has_room {
            self.near.push(near);
        }
        has_room
    }

    /// Each keeps its copy until the client knows it to be more than `quanta` away.
    fn send_receding(&mut self, fill: &mut ViewFill<'_>, quanta: u16, receding: &mut [NearBody]) {
        for near in receding {
            if near.send(fill) && fill.routine.centre.is_within(quanta, near.believed) {
                self.near.push(*near);
            } else {
                self.note_belief(*near);
                self.believed.add_close(near.alias, near.believed);
            }
        }
    }

    fn correct_believed_positions(
        &mut self,
        fill: &mut ViewFill<'_>,
        quanta: u16,
        suspects: &[Suspect],
    ) {
        for &suspect in suspects {
            let believed = self.believed.by_alias.get(suspect.alias.0.into());
            // A mover is always due, and may be suspected more than once.
            let mover = self.movers.get(suspect.alias);
            let is_told = mover.is_some_and(|it| fill.encoded.at(it.slot).spot == believed);
            if fill.routine.centre.is_within(quanta, believed)
                && !is_told
                && self.refresh(fill, suspect.alias) == Outcome::NoRoom
            {
                return;
            }
            self.believed.look_again(suspect);
        }
    }
}
