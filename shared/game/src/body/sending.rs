//! How a body affects others: by spawning them, and by what it sends.

use worldmesh_aoi::{Happening, Sound};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, EntityIdInternals, KindId, RequestId, RequestIdInternals};
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_protocol::chat::{Channel, Line, LineInternals};
use worldmesh_protocol::fields::Payload;

use super::{Body, Turn};
use crate::behaviour::boxed;
use crate::body::BodyInternals;
use crate::letter::{Content, Errand, Letter, Mail, Reader, Sender};
use crate::outcome::{MAX_SENDS, MAX_SPAWNS_PER_TICK, encode};
use crate::{Behaviour, BodyHooks, Game, RecordMessage, Refused};

/// What sending one thing costs, in about nanoseconds.
const SEND_WORK: u32 = 200;

/// How it affects others.
impl<G: Game> Body<'_, G> {
    /// Makes a body in this space, whose first tick is the next. It can be sent messages at once.
    pub fn spawn<K: BodyHooks<G>>(
        &mut self,
        fields: K,
        position: Point,
    ) -> Result<EntityId, Refused> {
        let setup = self.setup();
        let kind = setup.world.rules.kind_named(K::NAME).ok_or(Refused::UnknownKind(K::NAME))?;
        self.bear(kind, setup.extend(kind, Some(boxed(fields))), position)
    }

    /// Sends a message to any body anywhere, this one too. It arrives in two ticks, once and in order,
    /// or else comes back to the `undelivered` hook.
    pub fn send(&mut self, to: EntityId, message: G::Message) -> Result<(), Refused> {
        self.write(to, Content::Message(encode(&message)?))
    }

    /// Sends a message to a player's record or a named one. It is stored together with this body's
    /// state, so no crash can keep the one and undo the other, and it arrives exactly once.
    pub fn send_to_record(
        &mut self,
        to: EntityId,
        message: RecordMessage<G>,
    ) -> Result<(), Refused> {
        self.post(to, encode(&message)?)
    }

    /// Sends an event to every client that is near enough to see this body, and may.
    pub fn emit(&mut self, event: G::Event) -> Result<(), Refused> {
        self.sound(encode(&event)?)
    }

    /// Sends an event to one player's client, if it is connected.
    pub fn tell(&mut self, player: EntityId, event: G::Event) -> Result<(), Refused> {
        self.write(player, Content::Event(encode(&event)?))
    }

    /// Says a line of chat as this entity, past the rate limit and the `chat` hook.
    pub fn say(&mut self, channel: Channel, text: &str) -> Result<(), Refused> {
        self.run_errand(Errand::Say(Line::new(self.id(), channel, text)))
    }

    pub(super) fn run_errand(&mut self, errand: Errand) -> Result<(), Refused> {
        self.make_room().map(|()| self.0.effects.errands.push(errand))
    }

    fn make_room(&mut self) -> Result<(), Refused> {
        let Turn { state, effects, .. } = self.turn_mut();
        effects.work = effects.work.saturating_add(SEND_WORK);
        let sent = effects.errands.len() + effects.happenings.len() + state.mailbox.outbox.len();
        if sent < MAX_SENDS { Ok(()) } else { Err(Refused::OutboxFull) }
    }
}

/// Spawning and sending with values of no known type, as scripts do.
pub trait SendingInternals {
    fn bear(
        &mut self,
        kind: KindId,
        fields: Box<dyn Behaviour>,
        position: Point,
    ) -> Result<EntityId, Refused>;
    fn post(&mut self, to: EntityId, message: Payload) -> Result<(), Refused>;
    fn sound(&mut self, event: Payload) -> Result<(), Refused>;
    fn write(&mut self, to: EntityId, content: Content) -> Result<(), Refused>;
}

impl<G: Game> SendingInternals for Body<'_, G> {
    fn bear(
        &mut self,
        kind: KindId,
        fields: Box<dyn Behaviour>,
        position: Point,
    ) -> Result<EntityId, Refused> {
        let Turn { state, effects, .. } = self.turn_mut();
        if effects.spawns.len() >= effects.room.min(MAX_SPAWNS_PER_TICK) {
            return Err(Refused::TooManySpawns);
        }
        // Made from the parent's own history, so that it is the same on any node.
        let id = EntityId::derived(state.origin().into_iter().chain([effects.spawns.len() as u64]));
        effects.spawns.push((id, kind, fields, position));
        Ok(id)
    }

    fn post(&mut self, to: EntityId, message: Payload) -> Result<(), Refused> {
        self.make_room()?;
        let Turn { state, effects, .. } = &mut self.0;
        if !to.has_record_hooks() {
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
            .happenings
            .push(Happening { source: self.0.state.sighting(self.0.epoch), sound });
        Ok(())
    }

    fn write(&mut self, to: EntityId, content: Content) -> Result<(), Refused> {
        let (from, due) = (self.0.state.id, self.0.state.tick + DELIVERY_TICKS);
        self.run_errand(Errand::Send(Letter { from, to, due, content }))
    }
}
