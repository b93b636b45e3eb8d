//! How a body affects others: by spawning them, and by what it sends.

use worldmesh_aoi::{AudibleEvent, Sound};
use worldmesh_base::id::{EntityId, EntityIdInternals, KindId, RequestId, RequestIdInternals};
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_map::{Spot, SpotInternals};
use worldmesh_protocol::chat::{Channel, Line, LineInternals};
use worldmesh_protocol::fields::Payload;

use super::{Body, BodyContext};
use crate::behaviour::boxed;
use crate::body::BodyInternals;
use crate::envelope::{Envelope, EnvelopeContent, Mail, Outgoing, Reader, Sender};
use crate::outcome::{MAX_SENDS, MAX_SPAWNS_PER_TICK, encode};
use crate::{Behaviour, BodyHooks, Game, RecordHooks, RecordMessage, Refused};

/// What sending one thing costs, in about nanoseconds.
const SEND_WORK: u32 = 200;

/// How it affects others.
impl<G: Game> Body<'_, G> {
    /// Makes a body in this space, whose first tick is the next. It can be sent messages at once.
    pub fn spawn<K: BodyHooks<G>>(
        &mut self,
        fields: K,
        position: impl Into<Spot>,
    ) -> Result<EntityId, Refused> {
        let setup = self.setup();
        let kind = setup.world.rules.kind_for_hook(K::NAME)?;
        self.add_spawn(kind, setup.extend(kind, Some(boxed(fields))), position.into())
    }

    /// Sends a message to any body anywhere, this one too. It arrives in two ticks, once and in order,
    /// or else comes back to the `undelivered` hook.
    pub fn send(&mut self, to: EntityId, message: G::Message) -> Result<(), Refused> {
        self.write(to, EnvelopeContent::Message(self.setup().message(None, &message)?))
    }

    /// Sends a message to a player's record or a named one. It is stored together with this body's
    /// state, so no crash can keep the one and undo the other, and it arrives exactly once.
    pub fn send_to_record(
        &mut self,
        to: EntityId,
        message: RecordMessage<G>,
    ) -> Result<(), Refused> {
        self.send_to::<G::Record>(to, message)
    }

    /// The same for a record of the kind `K`.
    pub fn send_to<K: RecordHooks<G>>(
        &mut self,
        to: EntityId,
        message: K::Message,
    ) -> Result<(), Refused> {
        self.setup().check_kind::<G, K>(to)?;
        self.send_payload_as_mail(to, self.setup().message(Some(to), &message)?)
    }

    /// Sends an event to every client that is near enough to see this body, and may.
    pub fn emit(&mut self, event: G::Event) -> Result<(), Refused> {
        self.sound(encode(&event)?)
    }

    /// Sends an event to one player's client, if it is connected.
    pub fn tell(&mut self, player: EntityId, event: G::Event) -> Result<(), Refused> {
        self.write(player, EnvelopeContent::Event(encode(&event)?))
    }

    /// Says a line of chat as this entity, past the rate limit and the `chat` hook.
    pub fn say(&mut self, channel: Channel, text: &str) -> Result<(), Refused> {
        self.add_outgoing(Outgoing::Say(Line::new(self.id(), channel, text)))
    }

    pub(super) fn add_outgoing(&mut self, item: Outgoing) -> Result<(), Refused> {
        self.make_room().map(|()| self.0.effects.outgoing.push(item))
    }

    fn make_room(&mut self) -> Result<(), Refused> {
        let BodyContext { state, effects, .. } = self.context_mut();
        effects.work = effects.work.saturating_add(SEND_WORK);
        let sent = effects.outgoing.len() + effects.events.len() + state.mailbox.outbox.len();
        if sent < MAX_SENDS { Ok(()) } else { Err(Refused::OutboxFull) }
    }
}

/// Spawning and sending with values of no known type, as scripts do.
pub trait SendingInternals {
    fn add_spawn(
        &mut self,
        kind: KindId,
        fields: Box<dyn Behaviour>,
        position: Spot,
    ) -> Result<EntityId, Refused>;
    fn send_payload_as_mail(&mut self, to: EntityId, message: Payload) -> Result<(), Refused>;
    fn sound(&mut self, event: Payload) -> Result<(), Refused>;
    fn write(&mut self, to: EntityId, content: EnvelopeContent) -> Result<(), Refused>;
}

impl<G: Game> SendingInternals for Body<'_, G> {
    fn add_spawn(
        &mut self,
        kind: KindId,
        fields: Box<dyn Behaviour>,
        position: Spot,
    ) -> Result<EntityId, Refused> {
        let BodyContext { state, effects, .. } = self.context_mut();
        if effects.spawns.len() >= effects.room.min(MAX_SPAWNS_PER_TICK) {
            return Err(Refused::TooManySpawns);
        }
        // Made from the parent's own history, so that it is the same on any node.
        let id = EntityId::derived(state.origin().into_iter().chain([effects.spawns.len() as u64]));
        effects.spawns.push((id, kind, fields, position.seen_from(state.pose.z)));
        Ok(id)
    }

    fn send_payload_as_mail(&mut self, to: EntityId, message: Payload) -> Result<(), Refused> {
        self.make_room()?;
        let BodyContext { setup, state, effects, .. } = &mut self.0;
        if !setup.world.rules.is_record(to) {
            return Err(Refused::NoRecord(to));
        }
        if effects.is_congested {
            return Err(Refused::OutboxFull);
        }
        let key = RequestId::derived(&state.origin(), state.mailbox.outbox.len());
        state.mailbox.outbox.push(Mail {
            key,
            from: state.id,
            to,
            reader: Reader::Record,
            sender: Sender::Body,
            message,
        });
        Ok(())
    }

    fn sound(&mut self, event: Payload) -> Result<(), Refused> {
        let sound = Sound::Event(event);
        self.make_room()?;
        self.0
            .effects
            .events
            .push(AudibleEvent { source: self.0.state.sighting(self.0.epoch), sound });
        Ok(())
    }

    fn write(&mut self, to: EntityId, content: EnvelopeContent) -> Result<(), Refused> {
        let from = self.0.state.id;
        let due = self.0.state.tick + DELIVERY_TICKS;
        self.add_outgoing(Outgoing::Send(Envelope { from, to, due, content }))
    }
}
