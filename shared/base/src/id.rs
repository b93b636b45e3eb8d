//! The names of things, and the ever-rising numbers that tell a newer owner from an older one.

use std::fmt;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        pub struct $name(pub $inner);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}
pub(crate) use number;

number! {
    /// An entity's id for life.
    EntityId(u64)
}
number! {
    /// One of the kinds that a game declares.
    KindId(u16)
}
number! {
    /// One run of one process. An id never returns.
    ProcessId(u32)
}
number! {
    /// One continuous map: its template in the low 8 bits, and above them which copy it is. The open
    /// world is space 0.
    SpaceId(u32)
}
number! {
    /// A rectangle of a space, for as long as it is neither split nor merged.
    RegionId(u32)
}
number! {
    /// Rises with every change to the regions or their nodes.
    LayoutVersion(u64)
}
number! {
    /// Rises with each change to the shard map. A shard's term is that in which its owner got it.
    Term(u32)
}
number! {
    /// Rises whenever a master takes the lease.
    Reign(u32)
}
number! {
    /// Rises when a body is restored after a crash, and not on a handoff.
    Incarnation(u32)
}
number! {
    /// One connection to one gateway.
    ClientId(u64)
}

number! {
    /// Names one request to a record, so that it commits at most once however often it is sent.
    RequestId(u128)
}

number! {
    /// Pairs an answer with the master's question.
    QueryId(u64)
}

number! {
    /// One attempt at one transaction, among those that one object server leads.
    AttemptId(u64)
}

number! {
    /// One journey, among those that one object server leads.
    JourneyId(u64)
}

number! {
    /// Whoever logs in, and owns characters. Each character is a player.
    AccountId(u64)
}

number! {
    /// Stands for a kind of record in the ids of its records.
    KindTag(u16)
}

impl KindTag {
    /// Stored ids depend on it, so it can never change.
    pub fn of(kind: &str) -> Self {
        Self(digest(kind.as_bytes()) as u16)
    }

    /// Those of all the records of the kind.
    pub fn ids(self) -> std::ops::RangeInclusive<EntityId> {
        record_id(self, false, 0)..=record_id(self, true, u64::MAX)
    }
}

/// From the top, the id of a record of a declared kind has the bits 001, its tag, a bit that is set if it was
/// created and not named, and so many bits of a hash.
const RECORD_HASH_BITS: u32 = 44;

fn record_id(KindTag(tag): KindTag, is_created: bool, hash: u64) -> EntityId {
    let head = 1 << 17 | u64::from(tag) << 1 | u64::from(is_created);
    EntityId(head << RECORD_HASH_BITS | hash >> (64 - RECORD_HASH_BITS))
}

impl EntityId {
    /// Players' ids run from 1 to this, which every JSON reader holds exactly.
    pub const MAX_PLAYER: Self = Self((1 << 53) - 1);

    /// The sender of what an operator sends through the admin API.
    pub const OPERATOR: Self = Self(0);

    /// A record that belongs to no player, such as a guild's bank. It has no body, and starts with
    /// its default fields when it is first used.
    pub fn named(name: &str) -> Self {
        Self(digest(name.as_bytes()) >> 2 | 1 << 62)
    }

    /// The same for a record of another kind than the players', such as `named_in(Market::NAME, "east")`. The id is a
    /// hash, so it suits a few names that the game chooses. For many records, use `Transaction::create`.
    pub fn named_in(kind: &str, name: &str) -> Self {
        record_id(KindTag::of(kind), false, digest(name.as_bytes()))
    }

    /// Whether this is a player's id.
    pub fn is_player(self) -> bool {
        (1..=Self::MAX_PLAYER.0).contains(&self.0)
    }
}

/// The number of a lease. The term comes first, so that a grant which was never stored cannot be
/// issued again by the shard's next owner. A spawned body starts under the default epoch.
#[derive(
    Debug,
    Default,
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
pub struct Epoch {
    pub term: Term,
    pub counter: u64,
}

impl Epoch {
    pub fn next(self, term: Term) -> Self {
        Self { term, counter: self.counter + 1 }
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.term, self.counter)
    }
}

/// The connection that steers a player.
#[derive(Debug, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Session {
    pub gateway: ProcessId,
    pub client: ClientId,
}

impl Session {
    /// The first of 2³² request ids that no other session has.
    pub fn first_request(self) -> RequestId {
        RequestId(u128::from(self.gateway.0) << 96 | u128::from(self.client.0) << 32)
    }
}

/// One login of a player, which outlasts its connections.
#[derive(Debug, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Login {
    /// The connection that showed the ticket.
    pub first: Session,
    /// The client counts its tries to resume, so that a late one cannot displace a newer.
    pub resumes: u32,
    /// Without one, the player has only their record.
    pub has_body: bool,
}

/// A hash of `parts`. Stored ids depend on it, so it can never change.
pub fn mix(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, |hash, part| scramble(hash ^ part).wrapping_add(1))
}

pub fn digest(bytes: &[u8]) -> u64 {
    mix(bytes.iter().map(|&byte| byte.into()))
}

/// Spreads the bits of `x` (the SplitMix64 finalizer). Shards and input hashes depend on it, so it
/// can never change.
pub fn scramble(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// What the engine does with an [`EntityId`], and games cannot.
pub trait EntityIdInternals: Sized {
    /// Whether the game's record hooks run for it: it is a player, or a record without a body.
    fn has_record_hooks(self) -> bool;
    /// Absent for a record of the players' kind, and for a body.
    fn kind_tag(self) -> Option<KindTag>;
    /// Whether it is a record that is there, with its defaults, before anything has written it.
    fn is_named(&self) -> bool;
    /// The id of a record that a transaction creates.
    fn created(tag: KindTag, history: impl IntoIterator<Item = u64>) -> Self;
    /// The id of a body that the game makes. The top bit keeps it apart from all others.
    fn derived(history: impl IntoIterator<Item = u64>) -> Self;
}

impl EntityIdInternals for EntityId {
    fn has_record_hooks(self) -> bool {
        self.is_player() || self.is_named() || self.kind_tag().is_some()
    }

    #[inline]
    fn kind_tag(self) -> Option<KindTag> {
        (self.0 >> 61 == 1).then_some(KindTag((self.0 >> (RECORD_HASH_BITS + 1)) as u16))
    }

    fn is_named(&self) -> bool {
        self.0 >> 62 == 1 || self.kind_tag().is_some() && self.0 >> RECORD_HASH_BITS & 1 == 0
    }

    fn created(tag: KindTag, history: impl IntoIterator<Item = u64>) -> Self {
        record_id(tag, true, mix(history))
    }

    fn derived(history: impl IntoIterator<Item = u64>) -> Self {
        Self(mix(history) | 1 << 63)
    }
}

/// What the engine does with a [`RequestId`], and games cannot.
pub trait RequestIdInternals: Sized {
    /// As the admin API and the logs show it.
    fn to_hex(self) -> String;
    /// The `index`th of those that stem from `origin`.
    fn derived(origin: &[u64], index: usize) -> Self;
}

impl RequestIdInternals for RequestId {
    fn to_hex(self) -> String {
        format!("{:032x}", self.0)
    }

    fn derived(origin: &[u64], index: usize) -> Self {
        let half = |salt| mix([salt, index as u64].into_iter().chain(origin.iter().copied()));
        Self(u128::from(half(1)) << 64 | u128::from(half(2)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_records_id_tells_its_kind_and_whether_it_was_created() {
        let tag = KindTag::of("guild");
        let [named, created] = [EntityId::named_in("guild", "north"), EntityId::created(tag, [1])];
        assert_eq!([named, created].map(EntityId::kind_tag), [Some(tag); 2]);
        assert_eq!([named, created].map(|id| id.is_named()), [true, false]);
        for other in [EntityId::MAX_PLAYER, EntityId::named("guild"), EntityId::derived([1])] {
            assert_eq!(other.kind_tag(), None);
        }
    }
}
