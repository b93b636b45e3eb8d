//! What a record's hook can see and do. None of it takes effect before the commit.
//!
//! This file has the call itself and what it sends. `records.rs` has other records, `rows.rs` tables, `lookups.rs`
//! players, and `later.rs` timers and jobs.

mod later;
mod lookups;
mod records;
mod rows;
mod writes;

use std::any::TypeId;
use std::marker::PhantomData;
use std::time::SystemTime;

use serde::Serialize;
use worldmesh_base::id::{EntityId, RequestId, RequestIdInternals};
use worldmesh_base::time::{DELIVERY_TICKS, RealTime, Tick};
use worldmesh_protocol::chat::{Channel, ChatRequest, Line, LineInternals};
use worldmesh_protocol::fields::Payload;

use crate::any_game::OfGame;
use crate::envelope::{Envelope, EnvelopeContent, Mail, Outgoing, Reader, Sender};
use crate::outcome::{MAX_SENDS, encode};
use crate::{Game, Journey, Random, RecordHooks, RecordMessage, Refused, Setup};

pub use lookups::{Found, Lookup, PlayerInfo, Whereabouts};
pub use records::OpenRecord;
pub use writes::{Holding, NewJob, NewTimer, Violation, Writes};

/// Rows, timers, jobs and watchers together, for one transaction.
const MAX_WRITES: usize = 1024;

/// All that an object server lends to a hook, and what the hook leaves in it. Games see it only as a
/// [`Transaction`]. Its methods are those of that type, for values of no known type.
pub struct TransactionState {
    pub entity: EntityId,
    pub caller: Option<EntityId>,
    /// The keys of its mail, timers and jobs stem from this, and so do the ids of the records that it creates.
    pub origin: [u64; 4],
    pub tick: Tick,
    pub now: RealTime,
    pub random: Random,
    pub others: Vec<OpenRecord>,
    /// False while a service's record has had no need of its lock.
    pub has_own_lock: bool,
    /// What earlier runs of the hook have asked for, and what the store has refused them.
    pub found: Vec<(Lookup, Found)>,
    pub violations: Vec<Violation>,
    /// The ids of the tables and indexes that cannot be used.
    pub unusable: Vec<u64>,

    /// The records and the answers that the hook has asked for, and has not got.
    pub wanted: Vec<EntityId>,
    pub wanted_lookups: Vec<Lookup>,
    pub writes: Writes,
    pub mail: Vec<Mail>,
    pub outgoing: Vec<Outgoing>,
    pub reply: Option<Payload>,
    pub ids_drawn: u64,
}

impl TransactionState {
    pub fn new(
        entity: EntityId,
        origin: [u64; 4],
        (tick, now): (Tick, RealTime),
        random: Random,
    ) -> Self {
        Self {
            entity,
            caller: None,
            origin,
            tick,
            now,
            random,
            others: Vec::new(),
            has_own_lock: true,
            found: Vec::new(),
            violations: Vec::new(),
            unusable: Vec::new(),
            wanted: Vec::new(),
            wanted_lookups: Vec::new(),
            writes: Writes::default(),
            mail: Vec::new(),
            outgoing: Vec::new(),
            reply: None,
            ids_drawn: 0,
        }
    }

    /// Whether the hook must run again, whatever it has returned.
    pub fn wants_more(&self) -> bool {
        !self.wanted.is_empty() || !self.wanted_lookups.is_empty()
    }

    pub fn send_to_record(
        &mut self,
        setup: &Setup,
        to: EntityId,
        message: Payload,
    ) -> Result<(), Refused> {
        if !setup.world.rules.is_record(to) {
            return Err(Refused::NoRecord(to));
        }
        self.add_mail(to, Reader::Record, message)
    }

    pub fn send_to_body(&mut self, player: EntityId, message: Payload) -> Result<(), Refused> {
        if !player.is_player() {
            return Err(Refused::NotAPlayer(player));
        }
        self.add_mail(player, Reader::Body, message)
    }

    pub fn send_envelope(&mut self, to: EntityId, content: EnvelopeContent) -> Result<(), Refused> {
        let due = self.tick + DELIVERY_TICKS;
        self.add_outgoing(Outgoing::Send(Envelope { from: self.entity, to, due, content }))
    }

    fn add_outgoing(&mut self, item: Outgoing) -> Result<(), Refused> {
        self.check_room_to_send().map(|()| self.outgoing.push(item))
    }

    fn add_mail(&mut self, to: EntityId, reader: Reader, message: Payload) -> Result<(), Refused> {
        self.check_room_to_send()?;
        let key = RequestId::derived(&self.origin, self.mail.len());
        self.mail.push(Mail {
            key,
            from: self.entity,
            to,
            reader,
            sender: Sender::Record,
            message,
        });
        Ok(())
    }

    fn check_room_to_send(&self) -> Result<(), Refused> {
        if self.mail.len() + self.outgoing.len() < MAX_SENDS {
            Ok(())
        } else {
            Err(Refused::OutboxFull)
        }
    }

    fn check_room_to_write(&self) -> Result<(), Refused> {
        if self.writes.count() < MAX_WRITES {
            return Ok(());
        }
        let what = "rows, timers, jobs and watchers in one transaction".into();
        Err(Refused::TooMany { what, limit: MAX_WRITES as u64 })
    }

    /// Fails if the store has found that this one would be too many.
    fn check_holding(
        &self,
        setup: &Setup,
        owner: EntityId,
        holding: Holding,
        which: &[u8],
    ) -> Result<(), Refused> {
        let violation = Violation::TooMany(owner, holding, which.into());
        if self.violations.contains(&violation) {
            Err(setup.world.rules.refusal_for(&violation))
        } else {
            Ok(())
        }
    }
}

/// One call of a record's hook.
pub struct Transaction<'a, G: Game> {
    setup: &'a Setup,
    state: &'a mut TransactionState,
    game: OfGame<G>,
}

impl<'a, G: Game> Transaction<'a, G> {
    /// Methods come by way of these two, so the watchdog can stop a hook that loops on any.
    fn state(&self) -> &TransactionState {
        self.setup.monitor.check();
        self.state
    }

    fn state_mut(&mut self) -> &mut TransactionState {
        self.setup.monitor.check();
        self.state
    }

    /// The entity whose record this is.
    pub fn id(&self) -> EntityId {
        self.state().entity
    }

    /// In the `command` hook: the player whose client has sent the request.
    pub fn caller(&self) -> Option<EntityId> {
        self.state().caller
    }

    /// The cluster's tick.
    pub fn tick(&self) -> u64 {
        self.state().tick.0
    }

    /// The real time, which all processes take from the store's clock. It stands still during the call.
    pub fn now(&self) -> SystemTime {
        self.state().now.into()
    }

    /// The game.
    pub fn game(&self) -> &'a G {
        self.setup.typed_game()
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        self.setup.typed_config::<G>()
    }

    /// The game's data files.
    pub fn data(&self) -> &'a crate::Data {
        &self.setup.data
    }

    /// Random numbers for this call.
    pub fn random(&mut self) -> &mut Random {
        &mut self.state_mut().random
    }

    /// Sends a message to a record of the players' kind, without locking it. It is committed with this transaction.
    pub fn send(&mut self, to: EntityId, message: RecordMessage<G>) -> Result<(), Refused> {
        self.send_to::<G::Record>(to, message)
    }

    /// The same for a record of the kind `K`.
    pub fn send_to<K: RecordHooks<G>>(
        &mut self,
        to: EntityId,
        message: K::Message,
    ) -> Result<(), Refused> {
        self.setup.check_kind::<G, K>(to)?;
        self.state.send_to_record(self.setup, to, self.setup.message(Some(to), &message)?)
    }

    /// The same for a record whose type is not known here. It sets the message aside if that is not of its own type.
    pub fn send_to_any(&mut self, to: EntityId, message: impl Serialize) -> Result<(), Refused> {
        self.state.send_to_record(self.setup, to, self.setup.message(Some(to), &message)?)
    }

    /// Sends a message to a player's body. It is committed with this transaction, and waits for a
    /// player who is away. If the body's hook fails, the store keeps it.
    pub fn send_to_body(&mut self, player: EntityId, message: G::Message) -> Result<(), Refused> {
        let message = self.setup.message(None, &message)?;
        self.state_mut().send_to_body(player, message)
    }

    /// In the `command` hook: gives the client this value with its answer, in place of any given before. It is stored
    /// with the commit, so a repeated request gets it too. Declare its type with [`crate::Rules::replies`].
    pub fn reply<R: Serialize + 'static>(&mut self, reply: R) -> Result<(), Refused> {
        let rules = &self.setup.world.rules;
        let reply_type =
            rules.record_kind(self.id()).map_or(rules.messages.reply_type, |kind| kind.reply_type);
        if let Some((declared, name)) = reply_type
            && declared != TypeId::of::<R>()
        {
            return Err(Refused::Unsendable(format!("the rules declare replies of type `{name}`")));
        }
        self.state.reply = Some(encode(&reply)?);
        Ok(())
    }

    /// Sends an event to one player's client, if it is connected.
    pub fn tell(&mut self, player: EntityId, event: G::Event) -> Result<(), Refused> {
        self.state_mut().send_envelope(player, EnvelopeContent::Event(encode(&event)?))
    }

    /// The same with a value of any type. The client gets it apart from the game's events, with this record's id.
    pub fn notify(&mut self, player: EntityId, value: impl Serialize) -> Result<(), Refused> {
        self.state_mut().send_envelope(player, EnvelopeContent::Notification(encode(&value)?))
    }

    /// Says a line of chat as this entity, past the rate limit and the `chat` hook.
    pub fn say(&mut self, channel: Channel, text: &str) -> Result<(), Refused> {
        let line = Line::new(self.id(), channel, text);
        self.state.add_outgoing(Outgoing::Say(line))
    }

    /// Puts a player who is logged in into a named channel, past the `join_channel` hook.
    pub fn add_to_channel(&mut self, player: EntityId, name: &str) -> Result<(), Refused> {
        ChatRequest::Join(name.into())
            .check()
            .map_err(|why| Refused::Unsendable(why.to_string()))?;
        self.state_mut().send_envelope(player, EnvelopeContent::AddToChannel(name.into()))
    }

    /// Takes a player out of a named channel.
    pub fn remove_from_channel(&mut self, player: EntityId, name: &str) -> Result<(), Refused> {
        self.state_mut().send_envelope(player, EnvelopeContent::RemoveFromChannel(name.into()))
    }

    /// Starts a journey after the commit, for its party, or else for the caller or this record's player. If it fails,
    /// that player's body has its `journey_failed` hook called. Without such a player, one of the party has.
    pub fn travel(&mut self, journey: Journey) -> Result<(), Refused> {
        let traveller = self.caller().unwrap_or(self.id());
        let (party, goal) = journey.plan(traveller, &self.setup.world)?;
        if !traveller.is_player() && party.contains(&traveller) {
            return Err(Refused::NotAPlayer(traveller));
        }
        self.state.add_outgoing(Outgoing::Travel(self.state.tick, party, goal))
    }

    /// After the commit, a player who is in an instance with that key goes back to where they entered it from.
    pub fn leave_instance(&mut self, player: EntityId, key: u64) -> Result<(), Refused> {
        self.state_mut().send_envelope(player, EnvelopeContent::LeaveInstance(key))
    }
}

/// What the engine does with a [`Transaction`], and games cannot.
pub trait TransactionInternals<'a> {
    fn new(setup: &'a Setup, state: &'a mut TransactionState) -> Self;
    fn untyped(&mut self) -> (&'a Setup, &mut TransactionState);
}

impl<'a, G: Game> TransactionInternals<'a> for Transaction<'a, G> {
    fn new(setup: &'a Setup, state: &'a mut TransactionState) -> Self {
        Self { setup, state, game: PhantomData }
    }

    fn untyped(&mut self) -> (&'a Setup, &mut TransactionState) {
        (self.setup, self.state_mut())
    }
}
