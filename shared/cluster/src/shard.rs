//! Which object server owns which entities.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{EntityId, ProcessId, Term, scramble};
use worldmesh_base::table::Table;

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

#[derive(
    Debug,
    Default,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct ShardOwnership {
    pub owner: Option<ProcessId>,
    pub term: Term,
    /// The term in which its owner was asked to give it up. No new work is sent until it has.
    pub ceding: Option<Term>,
}

impl ShardOwnership {
    /// The owner, if it takes new work.
    pub fn server(self) -> Option<ProcessId> {
        self.owner.filter(|_| self.ceding.is_none())
    }
}

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct ShardMap {
    /// That of the last change.
    pub term: Term,
    /// By shard.
    pub ownerships: Vec<ShardOwnership>,
}

impl ShardMap {
    #[inline]
    pub fn ownership_of(&self, entity: EntityId) -> ShardOwnership {
        self.ownership(Shard::of(entity))
    }

    #[inline]
    pub fn ownership(&self, shard: Shard) -> ShardOwnership {
        self.ownerships.get(usize::from(shard.0)).copied().unwrap_or_default()
    }

    pub fn owner_of(&self, entity: EntityId) -> Option<ProcessId> {
        self.ownership_of(entity).owner
    }

    pub fn shards_where(&self, test: impl Fn(ShardOwnership) -> bool) -> Vec<Shard> {
        (0..=u8::MAX).map(Shard).filter(|&shard| test(self.ownership(shard))).collect()
    }

    /// Whether the entity's shard has changed hands since `before`.
    pub fn has_moved(&self, before: &Self, entity: EntityId) -> bool {
        self.ownership_of(entity).term != before.ownership_of(entity).term
    }

    /// Each owner that has got shards since `before`, with the term in which it did.
    pub fn successions<T: Default>(&self, before: &Self) -> Table<(ProcessId, Term), T> {
        let pairs = self.ownerships.iter().zip(&before.ownerships);
        let changed = pairs.filter(|(now, before)| now.term != before.term);
        changed.filter_map(|(now, _)| Some(((now.owner?, now.term), T::default()))).collect()
    }

    /// The entry of [`Self::successions`] that concerns `entity`, if one does.
    pub fn succession_of<'a, T>(
        &self,
        successions: &'a mut Table<(ProcessId, Term), T>,
        entity: EntityId,
    ) -> Option<&'a mut T> {
        let ShardOwnership { owner, term, .. } = self.ownership_of(entity);
        successions.get_mut(&(owner?, term))
    }
}

impl Default for ShardMap {
    fn default() -> Self {
        Self { term: Term(0), ownerships: vec![ShardOwnership::default(); SHARD_COUNT] }
    }
}
