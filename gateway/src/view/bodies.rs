//! What a view sends about one body: its enter, its updates and changed fields, and its leave.

use worldmesh_aoi::Slot;
use worldmesh_base::geometry::units;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::{Alias, Change, Departure, Placement, Update};

use super::{Outcome, Pass, View};
use crate::known::{Delivery, Known};
use crate::lens::Framing;

impl View {
    pub(super) fn enter(&mut self, pass: &mut Pass<'_>, slot: Slot) -> Outcome {
        let body = pass.mirror.at(slot);
        // One that lingers may have gone for good.
        let may_enter = !pass.is_cold && body.is_published() && pass.draft.takes_changes();
        let Some((alias, framing)) =
            self.known.next_alias().filter(|_| may_enter).zip(pass.lens.admit(&body.sighting))
        else {
            return Outcome::Idle;
        };
        let (id, kind, pose) = (body.sighting.id, body.sighting.kind, &body.sighting.pose);
        let update = Update { alias, placement: pass.lens.placement(pose, framing) };
        let fields = pass.mirror.fields(slot).packed().into();
        if pass.draft.add_change(Change::Enter { id, kind, update, fields }).is_err() {
            return Outcome::NoRoom;
        }
        let (revision, fields_revision, teleports) =
            (body.revision, body.fields_revision, pose.teleports);
        self.known.insert(Known {
            slot,
            revision,
            fields_revision,
            framing,
            teleports,
            delivery: Delivery::Entering,
        });
        pass.pinned.push(slot);
        self.beliefs.make_room(alias);
        self.beliefs.note(alias, pose.point, pass.lens.optics.quantum);
        Outcome::Sent
    }

    /// Nearly every body is in plain sight and has at most moved, which is kept short.
    #[inline(always)]
    pub(super) fn refresh(&mut self, pass: &mut Pass<'_>, alias: Alias) -> Outcome {
        let Some(known) = self.known.get_mut(alias) else { return Outcome::Idle };
        let (body, quantum) = (pass.mirror.at(known.slot), pass.lens.optics.quantum);
        let is_usual = body.is_published()
            & (known.delivery == Delivery::Sent)
            & (known.fields_revision == body.fields_revision)
            & pass.lens.sees_plainly(&body.sighting);
        if !is_usual {
            return self.reconsider(pass, alias);
        } else if known.revision == body.revision {
            return Outcome::Idle;
        }
        let pose = &body.sighting.pose;
        if !pass.draft.add_update(Update { alias, placement: Placement::new(pose, quantum) }) {
            return Outcome::NoRoom;
        }
        (known.revision, known.teleports, known.framing) =
            (body.revision, pose.teleports, Framing::Near);
        self.beliefs.note(alias, pose.point, quantum);
        Outcome::Sent
    }

    #[inline(never)]
    fn reconsider(&mut self, pass: &mut Pass<'_>, alias: Alias) -> Outcome {
        let Some(known) = self.known.get_mut(alias) else { return Outcome::Idle };
        let framing = match pass.frame(known.slot) {
            Ok(framing) => framing,
            Err(_) if pass.is_gathering => {
                self.gathered.push(alias);
                return Outcome::Idle;
            }
            Err(why) => {
                let known = *known;
                return self.leave(pass, alias, known, why);
            }
        };
        let body = pass.mirror.at(known.slot);
        let has_new_fields = known.fields_revision != body.fields_revision;
        if has_new_fields && pass.is_gathering {
            self.gathered.push(alias);
        } else if has_new_fields && pass.draft.takes_changes() {
            let packed = pass.mirror.fields(known.slot).since(known.fields_revision);
            match pass.draft.add_change(Change::Fields(alias, packed)) {
                Ok(()) => known.fields_revision = body.fields_revision,
                // Large fields wait for their phase's turn, and hold up no movement meanwhile.
                Err(_) if !pass.draft.may_overflow => {}
                Err(_) => return Outcome::NoRoom,
            }
        }
        let is_due = match known.delivery {
            Delivery::Entering => false,
            Delivery::Sent => known.revision != body.revision,
            Delivery::Lost => true,
        };
        if !is_due {
            return Outcome::Idle;
        }
        if !pass.draft.add_update(Update {
            alias,
            placement: pass.lens.placement(&body.sighting.pose, framing),
        }) {
            return Outcome::NoRoom;
        }
        let (revision, teleports) = (body.revision, body.sighting.pose.teleports);
        *known = Known { revision, teleports, framing, delivery: Delivery::Sent, ..*known };
        self.beliefs.note(alias, body.sighting.pose.point, pass.lens.optics.quantum);
        Outcome::Sent
    }

    fn leave(
        &mut self,
        pass: &mut Pass<'_>,
        alias: Alias,
        known: Known,
        why: Departure,
    ) -> Outcome {
        let (lens, body) = (&pass.lens, &pass.mirror.at(known.slot).sighting);
        let change = match why {
            Departure::OutOfRange if body.pose.teleports != known.teleports => {
                Change::Leave(alias, Departure::Teleported)
            }
            Departure::OutOfRange if pass.is_cold && lens.frame(body).is_ok() => {
                return Outcome::Idle;
            }
            Departure::OutOfRange if known.framing == Framing::Near => {
                // No further than the edge of the view: the client is not to know what lies beyond.
                let way = lens.own.point.offset_to(body.pose.point);
                let point = lens
                    .own
                    .point
                    .shifted(way.clamp_length_max(units(lens.leave_radius(body)) as f32));
                Change::WalkOut(Update {
                    alias,
                    placement: lens.placement(&Pose { point, ..body.pose }, Framing::Near),
                })
            }
            why => Change::Leave(alias, why),
        };
        if pass.draft.add_change(change).is_err() {
            return if pass.draft.takes_changes() { Outcome::NoRoom } else { Outcome::Idle };
        }
        if known.delivery == Delivery::Entering {
            self.ledger.forget_enter(alias);
        }
        self.known.remove(alias);
        pass.unpinned.push(known.slot);
        Outcome::Sent
    }
}

impl Pass<'_> {
    /// Whether a body that is in view stays. One that is hidden gives away nothing of why it left.
    #[inline(always)]
    pub(super) fn frame(&self, slot: Slot) -> Result<Framing, Departure> {
        let body = self.mirror.at(slot);
        match (self.lens.frame(&body.sighting), body.departure()) {
            (Ok(_) | Err(Departure::OutOfRange), Some(why)) => Err(why),
            (framing, _) => framing,
        }
    }
}
