//! Which object server owns which entities.

use std::collections::BTreeMap;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{EntityId, EntityIdInternals, KindTag, ProcessId, Term, scramble};
use worldmesh_base::table::Table;

/// Those of bodies and of records of the players' kind, and those of each other kind of record. Stores hold a term for
/// each shard, so these can never change.
pub const COMMON_SHARDS: usize = 256;
const SHARDS_OF_A_KIND: usize = 16;

/// A fixed slice of entity ids.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Shard(pub u32);

impl Shard {
    #[inline]
    pub fn of(entity: EntityId) -> Self {
        let hash = scramble(entity.0) as usize;
        match entity.kind_tag() {
            Some(tag) => Self::of_kind(tag, hash % SHARDS_OF_A_KIND),
            None => Self((hash % COMMON_SHARDS) as u32),
        }
    }

    fn of_kind(KindTag(tag): KindTag, place: usize) -> Self {
        Self((COMMON_SHARDS + usize::from(tag) * SHARDS_OF_A_KIND + place) as u32)
    }

    /// The kind of record that it is for, unless it is a common one.
    #[inline]
    pub fn kind_tag(self) -> Option<KindTag> {
        Some(KindTag(((self.0 as usize).checked_sub(COMMON_SHARDS)? / SHARDS_OF_A_KIND) as u16))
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
    /// The game's kinds of record.
    pub kinds: Vec<KindTag>,
    /// The common shards, and then those of each kind.
    pub ownerships: Vec<ShardOwnership>,
}

impl ShardMap {
    /// One in which no shard has an owner.
    pub fn vacant(term: Term, kinds: Vec<KindTag>) -> Self {
        let count = COMMON_SHARDS + kinds.len() * SHARDS_OF_A_KIND;
        Self {
            term,
            kinds,
            ownerships: vec![ShardOwnership { owner: None, term, ceding: None }; count],
        }
    }

    /// Gives those of `tags` that it lacks their shards, without an owner.
    pub fn add_kinds(&mut self, tags: &[KindTag], term: Term) {
        for &tag in tags {
            if !self.kinds.contains(&tag) {
                self.kinds.push(tag);
                self.ownerships
                    .extend([ShardOwnership { owner: None, term, ceding: None }; SHARDS_OF_A_KIND]);
            }
        }
    }

    /// Drops each kind that is not among `kept`, once none of its shards has an owner.
    pub fn drop_vacant_kinds(&mut self, kept: &[KindTag]) {
        for place in (0..self.kinds.len()).rev() {
            let first = COMMON_SHARDS + place * SHARDS_OF_A_KIND;
            let range = first..first + SHARDS_OF_A_KIND;
            if !kept.contains(&self.kinds[place])
                && self.ownerships[range.clone()].iter().all(|it| it.owner.is_none())
            {
                self.kinds.remove(place);
                self.ownerships.drain(range);
            }
        }
    }

    /// In the order of `ownerships`.
    pub fn shards(&self) -> impl Iterator<Item = Shard> {
        let of_kind = |&tag| (0..SHARDS_OF_A_KIND).map(move |place| Shard::of_kind(tag, place));
        (0..COMMON_SHARDS as u32).map(Shard).chain(self.kinds.iter().flat_map(of_kind))
    }

    pub fn terms(&self) -> BTreeMap<Shard, Term> {
        self.shards().zip(self.ownerships.iter().map(|ownership| ownership.term)).collect()
    }

    #[inline]
    pub fn ownership_of(&self, entity: EntityId) -> ShardOwnership {
        self.ownership(Shard::of(entity))
    }

    #[inline]
    pub fn ownership(&self, shard: Shard) -> ShardOwnership {
        let place = match shard.kind_tag() {
            None => Some(shard.0 as usize),
            Some(tag) => self.kinds.iter().position(|&kind| kind == tag).map(|kind| {
                COMMON_SHARDS + kind * SHARDS_OF_A_KIND + shard.0 as usize % SHARDS_OF_A_KIND
            }),
        };
        place.and_then(|place| self.ownerships.get(place)).copied().unwrap_or_default()
    }

    pub fn owner_of(&self, entity: EntityId) -> Option<ProcessId> {
        self.ownership_of(entity).owner
    }

    pub fn shards_where(&self, test: impl Fn(ShardOwnership) -> bool) -> Vec<Shard> {
        self.shards().filter(|&shard| test(self.ownership(shard))).collect()
    }

    /// Whether the entity's shard has changed hands since `before`.
    pub fn has_moved(&self, before: &Self, entity: EntityId) -> bool {
        self.ownership_of(entity).term != before.ownership_of(entity).term
    }

    /// Each owner that has got shards since `before`, with the term in which it did.
    pub fn successions<T: Default>(&self, before: &Self) -> Table<(ProcessId, Term), T> {
        let pairs = self.ownerships.iter().zip(self.shards());
        let changed = pairs.filter(|&(now, shard)| now.term != before.ownership(shard).term);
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
        Self::vacant(Term(0), Vec::new())
    }
}
