//! What the store holds, and the writes that change it.
//!
//! A body and a record's fields are apart, so that no checkpoint can overwrite a transaction.

use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, Epoch, Incarnation, ProcessId, RequestId, Term};
use worldmesh_base::time::{RealTime, Tick};
use worldmesh_game::body_state::{Radii, Timer};
use worldmesh_game::envelope::{Mail, MailState, Reader, ReceivedMail, Rejection, Sender};
use worldmesh_game::{Random, Violation, Writes};
use worldmesh_protocol::fields::{FieldMap, Payload};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedBody {
    pub id: EntityId,
    /// The kind and the space are saved by name, since a game may reorder its kinds and spaces.
    pub kind: String,
    pub space: String,
    pub epoch: Epoch,
    pub incarnation: Incarnation,
    /// Whether its spawn hook has ever run.
    pub is_born: bool,
    /// The spawner's slot that it fills.
    pub spawn_slot: Option<EntityId>,
    pub point: Point,
    pub z: i32,
    pub yaw: u16,
    pub random: Random,
    pub timers: Vec<Timer>,
    pub radii: Radii,
    /// The game's `SAVE_VERSION`.
    pub version: u32,
    pub fields: FieldMap,
}

/// A checkpoint, with the durable effects that left inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BodyWrite {
    pub id: EntityId,
    pub term: Term,
    pub change: BodyChange,
    pub sent: Vec<Mail>,
    pub read: Vec<ReceivedMail>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BodyChange {
    None,
    Put(Box<SavedBody>),
    /// With the slot that is never to be filled again, if there is one.
    Remove(Option<EntityId>),
}

/// What some shards have in the store that does not wait for a login.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct ShardContents {
    /// The durable bodies that are no players, and then the players that were asked for.
    pub bodies: Vec<SavedBody>,
    pub spent_slots: Vec<EntityId>,
    pub addressees: Vec<(EntityId, Reader)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedRecord {
    pub revision: u64,
    /// The game's `SAVE_VERSION`.
    pub version: u32,
    pub fields: FieldMap,
}

/// What a transaction was run for. Each commits at most once.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cause {
    pub entity: EntityId,
    pub hook: String,
    pub request: RequestId,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub cause: Cause,
    pub tick: Tick,
    /// The command or the message, and who sent that.
    pub input: Option<Payload>,
    pub sender: Option<EntityId>,
    /// What the hook has answered a request with.
    pub reply: Option<Payload>,
    /// Whether the cause is mail, which this uses up.
    pub consumes_mail: bool,
    /// If the hook has refused that mail. The mail then stays, and nothing is written but `sent`.
    pub rejection: Option<Rejection>,
    /// Every record that the hook read.
    pub parties: Vec<Party>,
    pub sent: Vec<Mail>,
    pub writes: Writes,
    /// The places of the earlier commits in its group whose changes its hook has seen.
    pub follows: Vec<usize>,
}

impl Commit {
    /// One that only uses up its mail leaves no entry in the audit log.
    pub fn has_effects(&self) -> bool {
        self.rejection.is_none()
            && (!self.sent.is_empty()
                || self.writes.count() > 0
                || self.parties.iter().any(|party| party.write.is_some()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Party {
    pub term: Term,
    /// The revision that the hook read, which is 0 for a record that is not stored yet.
    pub revision: u64,
    pub write: Option<SavedRecord>,
    pub logged: EntryParty,
}

/// What the store remembers of a cause that has committed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Committed {
    /// It goes when its transaction is pruned.
    pub reply: Option<Payload>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CommitOutcome {
    Committed,
    /// Its cause has committed before, with this reply, or is mail that waits no more. Nothing was written.
    Duplicate(Option<Payload>),
    /// A record has changed since it was read, or its shard has a newer owner. Nothing was written.
    Conflict,
    /// One of its writes breaks a unique index or a limit. Nothing was written.
    Refused(Violation),
    /// A commit that it follows has failed. Nothing was written.
    Void,
}

/// One committed transaction in the audit log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub sequence: u64,
    pub cause: Cause,
    pub tick: Tick,
    pub input: Option<Payload>,
    pub sender: Option<EntityId>,
    /// Absent for one from a store of format 1.
    pub committed_at: Option<RealTime>,
    /// In order of id.
    pub parties: Vec<EntryParty>,
    pub rows: Vec<EntryRow>,
}

/// A row as it was and as it became, as far as it was there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EntryRow {
    pub owner: EntityId,
    pub table: String,
    pub before: Option<FieldMap>,
    pub after: Option<FieldMap>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EntryParty {
    pub id: EntityId,
    pub object_server: ProcessId,
    /// The durable fields that changed. A record's first entry has all of them after, and none before.
    pub before: FieldMap,
    pub after: FieldMap,
}

/// Mail that is in the store, with what has become of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeptMail {
    pub sequence: u64,
    pub state: MailState,
    pub why: String,
    pub mail: Mail,
}

impl KeptMail {
    /// Whether a `refused` hook has been called for it, or will be.
    pub fn has_told_its_sender(&self) -> bool {
        self.state == MailState::Refused
            && self.mail.from != EntityId::OPERATOR
            && !matches!(self.mail.sender, Sender::Refusal(_))
    }
}

/// What an operator is shown of the store as a whole.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct StoreSummary {
    pub bytes: u64,
    pub set_aside_mail: u64,
    pub refused_mail: u64,
}
