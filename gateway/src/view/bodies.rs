//! What a view sends about one body: its enter, its updates and changed fields, and its leave.

use worldmesh_aoi::Slot;
use worldmesh_base::geometry::units;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::{Alias, Change, Departure, Update};
use worldmesh_view_state::known::{KnownBody, ViewReason};

use super::{Outcome, View, ViewFill};

impl View {
    pub(super) fn enter(&mut self, fill: &mut ViewFill<'_>, slot: Slot) -> Outcome {
        if fill.is_own(slot) {
            self.own_slot = Some(slot);
            return Outcome::Idle;
        }
        let body = fill.mirror.at(slot);
        // One that lingers may have gone for good.
        let may_enter = !fill.is_cold && body.is_published() && fill.builder.takes_changes();
        let Some((alias, framing)) = self
            .known
            .next_alias()
            .filter(|_| may_enter)
            .zip(fill.visibility.admit(&body.sighting))
        else {
            return Outcome::Idle;
        };
        let id = body.sighting.id;
        let kind = fill.visibility.rules.world.kind(body.sighting.kind).number;
        let pose = &body.sighting.pose;
        let update = Update {
            alias,
            placement: fill.visibility.placement(pose, body.age_at(fill.tick), framing),
        };
        let fields = fill.mirror.fields(slot).packed().into();
        if fill.builder.add_change(Change::Enter { id, kind, update, fields }).is_err() {
            return Outcome::NoRoom;
        }
        let reach = fill.reach_of(slot, framing);
        self.known.insert(KnownBody {
            slot,
            fields_revision: body.fields_revision,
            revision: fill.encoded.at(slot).revision,
            reach,
            framing,
            teleports: pose.teleports,
            has_entered: false,
            short_steps: 0,
        });
        fill.pinned.push(slot);
        self.believed.by_alias.make_room(alias.0.into());
        self.believed.by_alias.set(alias.0.into(), fill.encoded.at(slot).spot);
        Outcome::Sent
    }

    /// Nearly every body is in plain sight and has at most moved, which is kept short.
    pub(super) fn refresh(&mut self, fill: &mut ViewFill<'_>, alias: Alias) -> Outcome {
        if let Some(mover) = self.movers.get(alias) {
            let body = fill.encoded.at(mover.slot);
            if !fill.routine.has_only_moved(mover, body) {
                self.movers.remove(alias);
            } else if fill.builder.add_entry(alias, body.entry, fill.routine.age) {
                self.believed.by_alias.set(alias.0.into(), body.spot);
                return Outcome::Sent;
            } else {
                return Outcome::NoRoom;
            }
        }
        let Some(known) = self.known.get_mut(alias) else { return Outcome::Idle };
        let body = fill.encoded.at(known.slot);
        if !fill.routine.covers(known.summary(), body) {
            return self.reconsider(fill, alias);
        } else if !known.is_due(body) {
            return Outcome::Idle;
        }
        let has_room = if fill.routine.has_entry(body) {
            fill.builder.add_entry(alias, body.entry, fill.routine.age)
        } else {
            let whole = fill.mirror.at(known.slot);
            let placement = fill.visibility.placement(
                &whole.sighting.pose,
                whole.age_at(fill.tick),
                known.framing,
            );
            fill.builder.add_update(Update { alias, placement })
        };
        if !has_room {
            return Outcome::NoRoom;
        }
        known.note_sent(body, self.believed.by_alias.get(alias.0.into()).step_to(body.spot));
        self.believed.by_alias.set(alias.0.into(), body.spot);
        Outcome::Sent
    }

    #[inline(never)]
    fn reconsider(&mut self, fill: &mut ViewFill<'_>, alias: Alias) -> Outcome {
        let Some(known) = self.known.get_mut(alias) else { return Outcome::Idle };
        let framing = match fill.frame(known.slot) {
            Ok(framing) => framing,
            Err(_) if fill.is_gathering => {
                self.gathered.push(alias);
                return Outcome::Idle;
            }
            Err(why) => {
                let known = *known;
                return self.leave(fill, alias, known, why);
            }
        };
        let body = fill.mirror.at(known.slot);
        let has_new_fields = known.fields_revision != body.fields_revision;
        if has_new_fields && fill.is_gathering {
            self.gathered.push(alias);
        } else if has_new_fields && fill.builder.takes_changes() {
            let packed = fill.mirror.fields(known.slot).since(known.fields_revision);
            match fill.builder.add_change(Change::Fields(alias, packed)) {
                Ok(()) => known.fields_revision = body.fields_revision,
                // Large fields wait for their phase's turn, and hold up no movement meanwhile.
                Err(_) if !fill.builder.may_overflow => {}
                Err(_) => return Outcome::NoRoom,
            }
        }
        let pose = &body.sighting.pose;
        let placement = fill.visibility.placement(pose, body.age_at(fill.tick), framing);
        let update = Update { alias, placement };
        let encoded = fill.encoded.at(known.slot);
        known.reach = if known.framing == framing { fill.reach_of(known.slot, framing) } else { 0 };
        // A jump goes on the stream, where it cannot be lost, and no update may overtake it.
        if known.teleports != pose.teleports {
            if fill.builder.add_change(Change::Jump(update)).is_err() {
                return if fill.builder.takes_changes() { Outcome::NoRoom } else { Outcome::Idle };
            }
            self.sent_log.forget_enter(alias);
            known.teleports = pose.teleports;
            known.revision = encoded.revision;
            known.has_entered = false;
        } else if !known.has_entered || !known.is_due(encoded) {
            return Outcome::Idle;
        } else if fill.builder.add_update(update) {
            // Beyond the player's surroundings, spots may be too far apart to compare.
            let is_near = framing == ViewReason::Near && known.framing == framing;
            let step = self.believed.by_alias.get(alias.0.into()).step_to(encoded.spot);
            known.note_sent(encoded, if is_near { step } else { u16::MAX });
        } else {
            return Outcome::NoRoom;
        }
        known.framing = framing;
        self.believed.by_alias.set(alias.0.into(), encoded.spot);
        Outcome::Sent
    }

    fn leave(
        &mut self,
        fill: &mut ViewFill<'_>,
        alias: Alias,
        known: KnownBody,
        why: Departure,
    ) -> Outcome {
        let visibility = &fill.visibility;
        let body = &fill.mirror.at(known.slot).sighting;
        let change = match why {
            Departure::OutOfRange if body.pose.teleports != known.teleports => {
                Change::Leave(alias, Departure::Teleported)
            }
            Departure::OutOfRange if fill.is_cold && visibility.frame(body).is_ok() => {
                return Outcome::Idle;
            }
            // The player has jumped away and back before this could be sent, and meanwhile no one has followed the body.
            Departure::OutOfRange
                if self.unswept.contains(&alias.0.into()) && visibility.frame(body).is_ok() =>
            {
                Change::Leave(alias, Departure::Teleported)
            }
            Departure::OutOfRange if known.framing == ViewReason::Near => {
                // No further than the edge of the view: the client is not to know what lies beyond.
                let way = visibility.own.point.offset_to(body.pose.point);
                let point = visibility
                    .own
                    .point
                    .shifted(way.clamp_length_max(units(visibility.leave_radius(body)) as f32));
                Change::WalkOut(Update {
                    alias,
                    placement: visibility.placement(
                        &Pose { point, ..body.pose },
                        0,
                        ViewReason::Near,
                    ),
                })
            }
            why => Change::Leave(alias, why),
        };
        if fill.builder.add_change(change).is_err() {
            return if fill.builder.takes_changes() { Outcome::NoRoom } else { Outcome::Idle };
        }
        if !known.has_entered {
            self.sent_log.forget_enter(alias);
        }
        self.known.remove(alias);
        self.near.retain(|near| near.alias != alias);
        fill.unpinned.push(known.slot);
        Outcome::Sent
    }
}

impl ViewFill<'_> {
    /// The player's own body is never in its view.
    pub(super) fn is_own(&self, slot: Slot) -> bool {
        self.encoded.id_at(slot) == self.visibility.player
    }

    fn reach_of(&self, slot: Slot, framing: ViewReason) -> u16 {
        match framing {
            ViewReason::Near => self.visibility.rules.reach_of_kind(&self.mirror.at(slot).sighting),
            ViewReason::InRectangle => 0,
        }
    }

    /// Whether a body that is in view stays. One that is hidden gives away nothing of why it left.
    #[inline(always)]
    pub(super) fn frame(&self, slot: Slot) -> Result<ViewReason, Departure> {
        let body = self.mirror.at(slot);
        match (self.visibility.frame(&body.sighting), body.departure()) {
            (Ok(_) | Err(Departure::OutOfRange), Some(why)) => Err(why),
            (framing, _) => framing,
        }
    }
}
