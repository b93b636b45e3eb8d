//! The entities that are in the world, or on their way in or out.
//!
//! Each report tells of the players and of the kinds in use. Those are listed apart, so that a report costs nothing for
//! each of the other bodies.

use std::ops::{Index, IndexMut};

use worldmesh_base::id::{EntityId, KindId};
use worldmesh_base::table::{Set, Table};

use crate::record::{BodyLocation, Record};

/// A record's id and its kind must stay as they were when it was inserted.
#[derive(Default)]
pub struct Records {
    by_id: Table<EntityId, Record>,
    players: Set<EntityId>,
    /// How many of the others have each kind.
    other_kinds: Table<KindId, usize>,
}

impl Records {
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    pub fn contains(&self, id: &EntityId) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn get(&self, id: &EntityId) -> Option<&Record> {
        self.by_id.get(id)
    }

    pub fn get_mut(&mut self, id: &EntityId) -> Option<&mut Record> {
        self.by_id.get_mut(id)
    }

    pub fn values(&self) -> impl Iterator<Item = &Record> + Clone {
        self.by_id.values()
    }

    pub fn players(&self) -> impl Iterator<Item = &Record> {
        self.players.iter().map(|id| &self.by_id[id])
    }

    /// Each with whether a player has it.
    pub fn kinds_in_use(&self) -> Vec<(KindId, bool)> {
        let mut kinds = Table::from_iter(self.other_kinds.keys().map(|&kind| (kind, false)));
        let loaded = self.players().filter(|record| record.location != BodyLocation::Loading);
        kinds.extend(loaded.map(|record| (record.kind, true)));
        kinds.into_iter().collect()
    }

    /// It takes the place of any record with its id.
    pub fn insert(&mut self, record: Record) {
        let Record { id, kind, .. } = record;
        if let Some(replaced) = self.by_id.insert(id, record) {
            self.unlist(&replaced);
        }
        if id.is_player() {
            self.players.insert(id);
        } else {
            *self.other_kinds.entry(kind).or_default() += 1;
        }
    }

    pub fn insert_if_absent(&mut self, record: Record) {
        if !self.contains(&record.id) {
            self.insert(record);
        }
    }

    pub fn remove(&mut self, id: &EntityId) -> Option<Record> {
        self.by_id.swap_remove(id).inspect(|record| self.unlist(record))
    }

    pub fn remove_where(&mut self, test: impl Fn(EntityId) -> bool) -> Vec<Record> {
        let removed = self.by_id.extract_if(.., |&id, _| test(id)).map(|(_, record)| record);
        let removed = Vec::from_iter(removed);
        for record in &removed {
            self.unlist(record);
        }
        removed
    }

    fn unlist(&mut self, Record { id, kind, .. }: &Record) {
        if id.is_player() {
            self.players.swap_remove(id);
            return;
        }
        self.other_kinds[kind] -= 1;
        if self.other_kinds[kind] == 0 {
            self.other_kinds.swap_remove(kind);
        }
    }

    pub fn check_invariants(&self) {
        let mut players = 0;
        let mut other_kinds = Table::<KindId, usize>::default();
        for (&id, record) in &self.by_id {
            assert_eq!(id, record.id, "a record is kept under its own id");
            if id.is_player() {
                players += 1;
            } else {
                *other_kinds.entry(record.kind).or_default() += 1;
            }
        }
        assert_eq!(self.players.len(), players, "the list has as many as there are players");
        assert_eq!(self.other_kinds, other_kinds, "each other record is counted under its kind");
    }
}

impl Index<&EntityId> for Records {
    type Output = Record;

    fn index(&self, id: &EntityId) -> &Record {
        &self.by_id[id]
    }
}

impl IndexMut<&EntityId> for Records {
    fn index_mut(&mut self, id: &EntityId) -> &mut Record {
        &mut self.by_id[id]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{BodyRole, LoginStage};

    const MONSTER: EntityId = EntityId(1 << 63);
    const PLAYER: EntityId = EntityId(1);

    fn record(id: EntityId, kind: u16, location: BodyLocation) -> Record {
        let role =
            if id.is_player() { BodyRole::Player(LoginStage::Away) } else { BodyRole::Transient };
        Record::new(id, KindId(kind), role, location)
    }

    #[test]
    fn a_kind_is_in_use_while_a_record_has_it_that_is_not_being_loaded() {
        let placed = BodyLocation::Leased(<_>::default());
        let mut records = Records::default();
        records.insert(record(PLAYER, 0, BodyLocation::Loading));
        records.insert(record(MONSTER, 1, placed));
        records.insert_if_absent(record(MONSTER, 2, placed));
        assert_eq!(records.kinds_in_use(), [(KindId(1), false)]);

        records.insert(record(MONSTER, 2, placed));
        records.insert(record(PLAYER, 2, placed));
        assert_eq!(records.kinds_in_use(), [(KindId(2), true)]);

        records.remove(&PLAYER);
        assert_eq!(records.kinds_in_use(), [(KindId(2), false)]);
        records.remove_where(|_| true);
        assert_eq!(records.kinds_in_use(), []);
        records.check_invariants();
    }
}
