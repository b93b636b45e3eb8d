//! What a record's hook can see and do. None of it takes effect before the commit.

use super::outcome::{MAX_PARTIES, MAX_SENDS, encode};
use super::{Game, Random, RecordMessage, Refused, Setup};
use crate::chat::{Channel, Line};
use crate::fields::Payload;
use crate::id::{EntityId, RequestId};
use crate::letter::{Content, DELIVERY_TICKS, Errand, Letter, Mail, Reader, Sender};
use crate::script::RecordFields;
use crate::time::Tick;

/// All that an object server lends to a hook, and what the hook leaves in it. Games see it only as a
/// [`Transaction`].
pub struct Dealings<G: Game> {
    pub entity: EntityId,
    /// The keys of its mail stem from this.
    pub origin: [u64; 4],
    pub tick: Tick,
    pub random: Random,
    /// The other records that are locked, with `None` for one that does not exist.
    pub others: Vec<(EntityId, Option<RecordFields<G>>)>,
    /// Those that the hook asked for and that are not.
    pub wanted: Vec<EntityId>,
    pub mail: Vec<Mail>,
    pub errands: Vec<Errand>,
}

/// One call of a record's hook.
pub struct Transaction<'a, G: Game> {
    setup: &'a Setup<G>,
    dealings: &'a mut Dealings<G>,
}

impl<'a, G: Game> Transaction<'a, G> {
    #[doc(hidden)]
    pub fn new(setup: &'a Setup<G>, dealings: &'a mut Dealings<G>) -> Self {
        Self { setup, dealings }
    }

    /// The entity whose record this is.
    pub fn id(&self) -> EntityId {
        self.setup.pulse.check();
        self.dealings.entity
    }

    /// The cluster's tick.
    pub fn tick(&self) -> u64 {
        self.setup.pulse.check();
        self.dealings.tick.0
    }

    /// The game.
    pub fn game(&self) -> &'a G {
        &self.setup.game
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        &self.setup.game_config
    }

    /// Random numbers for this call.
    pub fn random(&mut self) -> &mut Random {
        self.setup.pulse.check();
        &mut self.dealings.random
    }

    /// Another record, on whichever object server and whether or not its player is in the world.
    /// Pass an error on with `?`: at first it only means that the engine must lock the record, and
    /// call the hook again.
    pub fn open(&mut self, other: EntityId) -> Result<&mut G::Record, Refused> {
        self.open_all(other).map(|record| &mut record.own)
    }

    pub(crate) fn open_all(&mut self, other: EntityId) -> Result<&mut RecordFields<G>, Refused> {
        self.setup.pulse.check();
        let Dealings { entity, others, wanted, .. } = &mut *self.dealings;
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

    /// Sends a message to a record, without locking it. It is committed with this transaction.
    pub fn send(&mut self, to: EntityId, message: RecordMessage<G>) -> Result<(), Refused> {
        self.post_to_record(to, encode(&message)?)
    }

    pub(crate) fn post_to_record(&mut self, to: EntityId, message: Payload) -> Result<(), Refused> {
        match to.has_record_hooks() {
            true => self.post(to, Reader::Record, message),
            false => Err(Refused::NoRecord(to)),
        }
    }

    /// Sends a message to a player's body. It is committed with this transaction, and waits for a
    /// player who is away. If the body's hook fails, the store keeps it.
    pub fn send_to_body(&mut self, player: EntityId, message: G::Message) -> Result<(), Refused> {
        self.post_to_body(player, encode(&message)?)
    }

    pub(crate) fn post_to_body(
        &mut self,
        player: EntityId,
        message: Payload,
    ) -> Result<(), Refused> {
        match player.is_player() {
            true => self.post(player, Reader::Body, message),
            false => Err(Refused::NotAPlayer(player)),
        }
    }

    /// Sends an event to one player's client, if it is connected.
    pub fn tell(&mut self, player: EntityId, event: G::Event) -> Result<(), Refused> {
        self.write(player, Content::Event(encode(&event)?))
    }

    /// Says a line of chat as this entity, past the rate limit and the `chat` hook.
    pub fn say(&mut self, channel: Channel, text: &str) -> Result<(), Refused> {
        self.check_room()?;
        self.dealings.errands.push(Errand::Say(Line::new(self.dealings.entity, channel, text)));
        Ok(())
    }

    /// Takes a player out of a named channel.
    pub fn remove_from_channel(&mut self, player: EntityId, name: &str) -> Result<(), Refused> {
        self.write(player, Content::RemoveFromChannel(name.into()))
    }

    fn check_room(&self) -> Result<(), Refused> {
        self.setup.pulse.check();
        let sent = self.dealings.mail.len() + self.dealings.errands.len();
        if sent < MAX_SENDS { Ok(()) } else { Err(Refused::OutboxFull) }
    }

    fn post(&mut self, to: EntityId, reader: Reader, message: Payload) -> Result<(), Refused> {
        self.check_room()?;
        let Dealings { entity, origin, mail, .. } = &mut *self.dealings;
        let key = RequestId::derived(origin, mail.len());
        mail.push(Mail { key, from: *entity, to, reader, sender: Sender::Record, message });
        Ok(())
    }

    pub(crate) fn write(&mut self, to: EntityId, content: Content) -> Result<(), Refused> {
        self.check_room()?;
        let Dealings { entity, tick, errands, .. } = &mut *self.dealings;
        errands.push(Errand::Send(Letter {
            from: *entity,
            to,
            due: *tick + DELIVERY_TICKS,
            content,
        }));
        Ok(())
    }
}
