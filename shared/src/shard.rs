//! Which object server owns which entities.

use rkyv::{Archive, Deserialize, Serialize};

use crate::id::{EntityId, ProcessId, Term, scramble};

/// Stores hold a term for each shard, so this can never change.
pub const SHARD_COUNT: usize = 256;

/// A fixed slice of entity ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shard(pub u8);

impl Shard {
    pub fn of(entity: EntityId) -> Self {
        Self(scramble(entity.0) as u8)
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Tenure {
    pub owner: Option<ProcessId>,
    pub term: Term,
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct ShardMap(pub Box<[Tenure; SHARD_COUNT]>);

impl ShardMap {
    pub fn tenure_of(&self, entity: EntityId) -> Tenure {
        self.0[usize::from(Shard::of(entity).0)]
    }

    pub fn owner_of(&self, entity: EntityId) -> Option<ProcessId> {
        self.tenure_of(entity).owner
    }

    /// Whether the owner that `before` names for `entity` has lost it, and its leases with it.
    pub fn deposed(&self, before: &Self, entity: EntityId) -> bool {
        let was = before.tenure_of(entity);
        was.owner.is_some() && was != self.tenure_of(entity)
    }
}

impl Default for ShardMap {
    fn default() -> Self {
        Self(Box::new([Tenure::default(); SHARD_COUNT]))
    }
}
