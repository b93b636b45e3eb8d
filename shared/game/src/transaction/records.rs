//! The other records that a transaction locks or creates, and who watches them.

use std::any::Any;

use worldmesh_base::id::{EntityId, EntityIdInternals};

use super::{Holding, Transaction};
use crate::outcome::MAX_PARTIES;
use crate::{Game, RecordFields, RecordHooks, Refused, Setup, TransactionState};

/// A record that is locked, besides the one whose hook runs.
pub struct OpenRecord {
    pub id: EntityId,
    pub fields: RecordFields,
    /// False for a player who has never logged in, and for an id that no transaction has created.
    pub exists: bool,
}

impl TransactionState {
    /// The place among `others` of a record that is locked, whether or not it exists.
    fn lock(&mut self, setup: &Setup, id: EntityId) -> Result<usize, Refused> {
        let parties = 1 + self.others.len() + self.wanted.len();
        match self.others.iter().position(|other| other.id == id) {
            Some(place) => Ok(place),
            None if id == self.entity => Err(Refused::OwnRecord),
            None if !setup.world.rules.is_record(id) => Err(Refused::NoRecord(id)),
            None if self.wanted.contains(&id) => Err(Refused::NotLocked(id)),
            None if parties >= MAX_PARTIES => Err(Refused::PartySize),
            None => {
                self.wanted.push(id);
                Err(Refused::NotLocked(id))
            }
        }
    }

    /// Asks for those of the records that it lacks. What `open` would refuse is left for `open` to refuse.
    pub fn want(&mut self, setup: &Setup, records: Vec<EntityId>) {
        for id in records.into_iter().take(MAX_PARTIES) {
            let _ = self.lock(setup, id);
        }
    }

    pub fn open(&mut self, setup: &Setup, id: EntityId) -> Result<&mut RecordFields, Refused> {
        setup.monitor.check();
        let place = self.lock(setup, id)?;
        let other = &mut self.others[place];
        if other.exists { Ok(&mut other.fields) } else { Err(Refused::NoRecord(id)) }
    }

    /// Sees to it that the transaction has that record, which may be the hook's own.
    pub(super) fn hold(&mut self, setup: &Setup, id: EntityId) -> Result<(), Refused> {
        if id != self.entity {
            return self.open(setup, id).map(drop);
        } else if self.has_own_lock {
            return Ok(());
        } else if !self.wanted.contains(&id) {
            self.wanted.push(id);
        }
        Err(Refused::NotLocked(id))
    }

    /// The ids are the same each time that the hook runs. One that is taken is passed over.
    pub fn create(&mut self, setup: &Setup, kind: &str) -> Result<EntityId, Refused> {
        let tag = setup.world.rules.record_kind_named(kind)?.tag;
        loop {
            self.ids_drawn += 1;
            let id = EntityId::created(tag, self.origin.into_iter().chain([self.ids_drawn]));
            let place = self.lock(setup, id)?;
            if !std::mem::replace(&mut self.others[place].exists, true) {
                return Ok(id);
            }
        }
    }

    fn set_watching(
        &mut self,
        setup: &Setup,
        record: EntityId,
        player: EntityId,
        watches: bool,
    ) -> Result<(), Refused> {
        if !player.is_player() {
            return Err(Refused::NotAPlayer(player));
        }
        self.hold(setup, record)?;
        self.check_room_to_write()?;
        if watches {
            self.check_holding(setup, player, Holding::Watches, &record.0.to_be_bytes())?;
        }
        self.writes.watches.insert((record, player), watches);
        Ok(())
    }
}

/// Other records.
impl<G: Game> Transaction<'_, G> {
    /// Another record of the players' kind, on whichever object server and whether or not its player is in the world.
    /// Pass an error on with `?`: at first it only means that the engine must lock the record, and
    /// call the hook again.
    pub fn open(&mut self, other: EntityId) -> Result<&mut G::Record, Refused> {
        self.open_as(other)
    }

    /// The same for a record of the kind `K`.
    pub fn open_as<K: RecordHooks<G>>(&mut self, other: EntityId) -> Result<&mut K, Refused> {
        self.setup.check_kind::<G, K>(other)?;
        let fields: &mut dyn Any = self.state.open(self.setup, other)?.own.fields_mut();
        fields.downcast_mut().ok_or(Refused::WrongKind { id: other, kind: K::NAME })
    }

    /// Makes a record of the kind `K` with a new id and its default fields, and opens it.
    pub fn create<K: RecordHooks<G>>(&mut self) -> Result<(EntityId, &mut K), Refused> {
        let id = self.state.create(self.setup, K::NAME)?;
        Ok((id, self.open_as(id)?))
    }

    /// Has a player's client sent the record's visible fields and rows, and then their changes. That lasts, over any
    /// number of logins, until [`Self::remove_watcher`]. Both calls open the record.
    pub fn add_watcher(&mut self, record: EntityId, player: EntityId) -> Result<(), Refused> {
        self.state.set_watching(self.setup, record, player, true)
    }

    /// Ends that. The player sees nothing more of the record, not even what this transaction changes.
    pub fn remove_watcher(&mut self, record: EntityId, player: EntityId) -> Result<(), Refused> {
        self.state.set_watching(self.setup, record, player, false)
    }
}
