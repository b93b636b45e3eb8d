//! What every process tells a shard's new owner, unasked, as soon as it learns of the change.
//!
//! From then on it heeds no earlier owner. So once all have reported or are dead, the new owner knows
//! of every body and every session, and nothing can change behind its back.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{ClientId, EntityId, Epoch, Incarnation, KindId, Login, Session};
use worldmesh_base::time::{Tick, Time};
use worldmesh_game::body_state::Checkpoint;
use worldmesh_game::envelope::Envelope;

use crate::message::{Destination, Lease, RecordSnapshot};
use crate::ticket::Ticket;

/// Keeps one message well under the limit, however large the bodies.
pub const MAX_STATEMENTS: usize = 256;

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct TakeoverReport {
    pub statements: Vec<TakeoverFact>,
    pub is_last: bool,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum TakeoverFact {
    /// From a node.
    Holds(HeldBody),
    /// From a node: it has run the body that another may still keep frozen under this lease.
    Took(Lease),
    /// From a gateway.
    Steers(PlayingClient),
    /// From a gateway: that client has shown the ticket that expires then.
    Spent(EntityId, Time, ClientId),
    /// From a gateway: it has lost that connection, and has not heard that its login is over.
    /// From the last owner: that login was going on. It never expires, so it outranks what a gateway remembers.
    Lost(EntityId, LostConnection),
    /// The rest come from the last owner, if it lives: what only its memory had.
    Envelope(Envelope),
    Snapshot(EntityId, RecordSnapshot),
    Lingers(EntityId, LostConnection),
    /// Its logout hook has run.
    Left(EntityId),
    /// A spawner's slot without a body, and when it is to get one, if ever.
    Vacancy(EntityId, Option<Tick>),
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct HeldBody {
    pub lease: Lease,
    pub kind: KindId,
    pub spawn_slot: Option<EntityId>,
    pub next_delivery: u64,
    /// Absent for a transient body that runs, and has nothing for the store.
    pub body: Option<Checkpoint>,
    /// Where it was bound, if it is a frozen copy.
    pub released_to: Option<Destination>,
}

/// A client that plays an entity, or has asked to.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PlayingClient {
    pub entity: EntityId,
    pub client: ClientId,
    pub login: Login,
    pub ticket: Option<Ticket>,
    pub is_admitted: bool,
    /// The newest that the gateway has been told.
    pub route: Option<(Epoch, Incarnation)>,
    pub channels: Vec<String>,
}

/// A player whose connection is lost, and who may yet resume.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct LostConnection {
    pub session: Session,
    pub login: Login,
    pub until: Time,
    pub channels: Vec<String>,
}

impl TakeoverFact {
    pub fn entity(&self) -> EntityId {
        match self {
            Self::Holds(HeldBody { lease, .. }) | Self::Took(lease) => lease.entity,
            Self::Steers(driver) => driver.entity,
            Self::Envelope(envelope) => envelope.to,
            Self::Left(entity)
            | Self::Spent(entity, ..)
            | Self::Snapshot(entity, _)
            | Self::Lost(entity, _)
            | Self::Lingers(entity, _)
            | Self::Vacancy(entity, _) => *entity,
        }
    }
}
