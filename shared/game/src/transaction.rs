//! What a record's hook can see and do. None of it takes effect before the commit.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use serde::Serialize;
use worldmesh_base::id::{EntityId, EntityIdInternals, RequestId, RequestIdInternals};
use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_protocol::chat::{Channel, Line, LineInternals};
use worldmesh_protocol::fields::Payload;

use crate::any_game::OfGame;
use crate::envelope::{Envelope, EnvelopeContent, Mail, Outgoing, Reader, Sender};
use crate::outcome::{MAX_PARTIES, MAX_SENDS, encode};
use crate::{Game, Random, RecordFields, RecordMessage, Refused, Setup};

/// All that an object server lends to a hook, and what the hook leaves in it. Games see it only as a
/// [`Transaction`].
pub struct TransactionState {
    pub entity: EntityId,
    /// The keys of its mail stem from this.
    pub origin: [u64; 4],
    pub tick: Tick,
    pub random: Random,
    /// The other records that are locked, with `None` for one that does not exist.
    pub others: Vec<(EntityId, Option<RecordFields>)>,
    /// Those that the hook asked for and that are not.
    pub wanted: Vec<EntityId>,
    pub mail: Vec<Mail>,
    pub outgoing: Vec<Outgoing>,
    pub reply: Option<Payload>,
}

/// One call of a record's hook.
pub struct Transaction<'a, G: Game> {
    setup: &'a Setup,
    call_state: &'a mut TransactionState,
    game: OfGame<G>,
}

impl<'a, G: Game> Transaction<'a, G> {
    /// The entity whose record this is.
    pub fn id(&self) -> EntityId {
        self.setup.monitor.check();
        self.call_state.entity
    }

    /// The cluster's tick.
    pub fn tick(&self) -> u64 {
        self.setup.monitor.check();
        self.call_state.tick.0
    }

    /// The game.
    pub fn game(&self) -> &'a G {
        self.setup.typed_game()
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        self.setup.typed_config::<G>()
    }

    /// Random numbers for this call.
    pub fn random(&mut self) -> &mut Random {
        self.setup.monitor.check();
        &mut self.call_state.random
    }

    /// Another record, on whichever object server and whether or not its player is in the world.
    /// Pass an error on with `?`: at first it only means that the engine must lock the record, and
    /// call the hook again.
    pub fn open(&mut self, other: EntityId) -> Result<&mut G::Record, Refused> {
        let fields: &mut dyn Any = self.open_all(other)?.own.fields_mut();
        Ok(fields.downcast_mut().expect("every record is of the game's one type"))
    }

    /// Sends a message to a record, without locking it. It is committed with this transaction.
    pub fn send(&mut self, to: EntityId, message: RecordMessage<G>) -> Result<(), Refused> {
        self.send_payload_to_record(to, encode(&message)?)
    }

    /// Sends a message to a player's body. It is committed with this transaction, and waits for a
    /// player who is away. If the body's hook fails, the store keeps it.
    pub fn send_to_body(&mut self, player: EntityId, message: G::Message) -> Result<(), Refused> {
        self.send_payload_to_body(player, encode(&message)?)
    }

    /// In the `command` hook: gives the client this value with its answer, in place of any given before. It is stored
    /// with the commit, so a repeated request gets it too. Declare its type with [`crate::Rules::replies`].
    pub fn reply<R: Serialize + 'static>(&mut self, reply: R) -> Result<(), Refused> {
        if let Some((declared, name)) = self.setup.world.rules.messages.reply_type
            && declared != TypeId::of::<R>()
        {
            return Err(Refused::Unsendable(format!("the rules declare replies of type `{name}`")));
        }
        self.set_reply(encode(&reply)?);
        Ok(())
    }

    /// Sends an event to one player's client, if it is connected.
    pub fn tell(&mut self, player: EntityId, event: G::Event) -> Result<(), Refused> {
        self.write(player, EnvelopeContent::Event(encode(&event)?))
    }

    /// Says a line of chat as this entity, past the rate limit and the `chat` hook.
    pub fn say(&mut self, channel: Channel, text: &str) -> Result<(), Refused> {
        self.check_room()?;
        self.call_state.outgoing.push(Outgoing::Say(Line::new(
            self.call_state.entity,
            channel,
            text,
        )));
        Ok(())
    }

    /// Takes a player out of a named channel.
    pub fn remove_from_channel(&mut self, player: EntityId, name: &str) -> Result<(), Refused> {
        self.write(player, EnvelopeContent::RemoveFromChannel(name.into()))
    }

    fn check_room(&self) -> Result<(), Refused> {
        self.setup.monitor.check();
        let sent = self.call_state.mail.len() + self.call_state.outgoing.len();
        if sent < MAX_SENDS { Ok(()) } else { Err(Refused::OutboxFull) }
    }

    fn add_mail(&mut self, to: EntityId, reader: Reader, message: Payload) -> Result<(), Refused> {
        self.check_room()?;
        let TransactionState { entity, origin, mail, .. } = &mut *self.call_state;
        let key = RequestId::derived(origin, mail.len());
        mail.push(Mail { key, from: *entity, to, reader, sender: Sender::Record, message });
        Ok(())
    }
}

/// What the engine does with a [`Transaction`], and games cannot.
pub trait TransactionInternals<'a> {
    fn new(setup: &'a Setup, call_state: &'a mut TransactionState) -> Self;
    fn set_reply(&mut self, reply: Payload);
    fn open_all(&mut self, other: EntityId) -> Result<&mut RecordFields, Refused>;
    fn send_payload_to_record(&mut self, to: EntityId, message: Payload) -> Result<(), Refused>;
    fn send_payload_to_body(&mut self, player: EntityId, message: Payload) -> Result<(), Refused>;
    fn write(&mut self, to: EntityId, content: EnvelopeContent) -> Result<(), Refused>;
}

impl<'a, G: Game> TransactionInternals<'a> for Transaction<'a, G> {
    fn new(setup: &'a Setup, call_state: &'a mut TransactionState) -> Self {
        Self { setup, call_state, game: PhantomData }
    }

    fn set_reply(&mut self, reply: Payload) {
        self.setup.monitor.check();
        self.call_state.reply = Some(reply);
    }

    fn open_all(&mut self, other: EntityId) -> Result<&mut RecordFields, Refused> {
        self.setup.monitor.check();
        let TransactionState { entity, others, wanted, .. } = &mut *self.call_state;
        let parties = 1 + others.len() + wanted.len();
        match others.iter_mut().find(|(id, _)| *id == other) {
            Some((_, record)) => record.as_mut().ok_or(Refused::NoRecord(other)),
            None if other == *entity => Err(Refused::OwnRecord),
            None if !other.has_record_hooks() => Err(Refused::NoRecord(other)),
            None if wanted.contains(&other) => Err(Refused::NotLocked(other)),
            None if parties == MAX_PARTIES => Err(Refused::PartySize),
            None => {
                wanted.push(other);
                Err(Refused::NotLocked(other))
            }
        }
    }

    fn send_payload_to_record(&mut self, to: EntityId, message: Payload) -> Result<(), Refused> {
        if to.has_record_hooks() {
            self.add_mail(to, Reader::Record, message)
        } else {
            Err(Refused::NoRecord(to))
        }
    }

    fn send_payload_to_body(&mut self, player: EntityId, message: Payload) -> Result<(), Refused> {
        if player.is_player() {
            self.add_mail(player, Reader::Body, message)
        } else {
            Err(Refused::NotAPlayer(player))
        }
    }

    fn write(&mut self, to: EntityId, content: EnvelopeContent) -> Result<(), Refused> {
        self.check_room()?;
        let TransactionState { entity, tick, outgoing, .. } = &mut *self.call_state;
        outgoing.push(Outgoing::Send(Envelope {
            from: *entity,
            to,
            due: *tick + DELIVERY_TICKS,
            content,
        }));
        Ok(())
    }
}
