//! The names of things, and the ever-rising numbers that tell a newer owner from an older one.

use std::fmt;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[derive(serde::Serialize, serde::Deserialize)]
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
    /// One continuous map. The open world is space 0.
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
    /// Rises whenever a shard gets a new owner.
    Term(u32)
}
number! {
    /// Rises when a body is restored after a crash, and not on a handoff.
    Incarnation(u32)
}
number! {
    /// One connection to one gateway.
    ClientId(u64)
}

impl EntityId {
    /// Players' ids run from 1 to this, which every JSON reader holds exactly.
    pub const MAX_PLAYER: Self = Self((1 << 53) - 1);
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

/// Spreads the bits of `x` (the SplitMix64 finalizer). Shards and input hashes depend on it, so it
/// can never change.
pub fn scramble(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
