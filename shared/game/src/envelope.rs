//! What one entity sends to another.
//!
//! A message to a body that is near goes straight to that body's node. Any other envelope goes from its sender's node to
//! the sender's object server, on to the addressee's, and from there to the addressee's node. The first leg of that way
//! shares a link with the sender's handoffs, which keeps the sender's order. The last leg is numbered, so an envelope that
//! has to chase a body is still read in its turn.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{
    EntityId, Epoch, JourneyId, ProcessId, RequestId, RequestIdInternals, SpaceId,
};
use worldmesh_base::sparse::Blank;
use worldmesh_base::table::Set;
use worldmesh_base::time::Tick;
use worldmesh_map::{DoorSetting, Spot};
use worldmesh_protocol::chat::Line;
use worldmesh_protocol::fields::Payload;

use crate::outcome::AbortInternals;
use crate::space::SpaceRequest;
use crate::{HookFailure, JourneyError};

/// An envelope that finds no one is back this long after it was due.
const RETURN_TICKS: u64 = 4;

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Envelope {
    pub from: EntityId,
    pub to: EntityId,
    pub due: Tick,
    pub content: EnvelopeContent,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum EnvelopeContent {
    Message(Payload),
    /// From a record. The store keeps it until a checkpoint shows that it was read.
    Stored(RequestId, Payload),
    /// The addressee's own message, which found no one.
    Returned(Payload),
    /// The addressee's own message, which a hook has refused for this reason.
    Refused(Payload, String),
    /// The body is to say this to those nearby.
    Speak(String),
    /// The sender's journey ends wherever the addressee stands.
    Locate(JourneyId),
    Relocate(SpaceId, Spot),
    JourneyFailed(JourneyError),
    /// The staff have given the player this name.
    Renamed(String),
    /// If the body is in an instance with that key.
    LeaveInstance(u64),
    /// No one reads it. It follows messages by the object servers, and tells that node when they have arrived.
    Marker {
        node: ProcessId,
        /// Of the sender's lease.
        epoch: Epoch,
        number: u64,
    },

    /// These stop at the addressee's object server, which passes them to its client.
    Event(Payload),
    Notification(Payload),
    Whisper(Line),
    /// No one hears it, but it comes back as a whisper does.
    WhisperTaken,
    WhisperReturned,
    AddToChannel(String),
    RemoveFromChannel(String),
    /// The addressee has been made a watcher of the sender, at that revision.
    Watchable(u64),
    /// And this is for the object server itself.
    Located(JourneyId, Option<(SpaceId, Spot)>),
}

impl Envelope {
    /// What its sender is to get if the addressee is not in the world.
    pub fn returned(self) -> Option<Self> {
        let content = match self.content {
            EnvelopeContent::Message(message) => EnvelopeContent::Returned(message),
            EnvelopeContent::Locate(journey) => EnvelopeContent::Located(journey, None),
            EnvelopeContent::Whisper(_) | EnvelopeContent::WhisperTaken => {
                EnvelopeContent::WhisperReturned
            }
            _ => return None,
        };
        Some(Self { from: self.to, to: self.from, due: self.due + RETURN_TICKS, content })
    }
}

/// An envelope on its last leg.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Delivery {
    /// The lease that it was sent to.
    pub epoch: Epoch,
    pub number: u64,
    pub envelope: Envelope,
}

/// What a hook leaves for its entity's object server to do.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum Outgoing {
    Send(Envelope),
    Say(Line),
    Travel(Tick, Vec<EntityId>, JourneyGoal),
    SetDoor(SpaceId, DoorSetting),
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum JourneyGoal {
    Place(SpaceRequest, Spot),
    Entity(EntityId),
}

/// A message that waits in the store until it has been read.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Mail {
    pub key: RequestId,
    pub from: EntityId,
    pub to: EntityId,
    pub reader: Reader,
    pub sender: Sender,
    pub message: Payload,
}

/// What has written a piece of mail, and so who is told if it is refused.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Sender {
    /// A transaction, or an operator.
    Record,
    Body,
    /// The engine, to tell a record that its own message was refused for this reason.
    Refusal(String),
}

impl Mail {
    /// Tells the record `sender` that `refuser` has refused its message with that key.
    pub fn refusal(
        key: RequestId,
        [refuser, sender]: [EntityId; 2],
        message: Payload,
        why: String,
    ) -> Self {
        Self {
            key: RequestId::derived(&[(key.0 >> 64) as u64, key.0 as u64], 0),
            from: refuser,
            to: sender,
            reader: Reader::Record,
            sender: Sender::Refusal(why),
            message,
        }
    }
}

/// What has become of mail that is in the store. Mail that has been read is not there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum MailState {
    Waiting,
    /// Its hook has failed. A reload or a restart takes it up again.
    SetAside,
    /// Its hook has returned an error. Only an operator takes it up again.
    Refused,
    /// Its hook has ended a process. A reload takes it up again, and a restart does not.
    Fatal,
    /// An operator has dropped it. It stays, so that its key cannot come again.
    Dropped,
}

/// Why mail stays in the store, although its hook has been called.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Rejection {
    pub state: MailState,
    pub why: String,
}

impl Rejection {
    const MAX_CHARS: usize = 1000;

    pub fn new(state: MailState, why: &str) -> Self {
        // PostgreSQL's text cannot hold a NUL.
        Self { state, why: why.chars().filter(|&it| it != '\0').take(Self::MAX_CHARS).collect() }
    }
}

impl From<&HookFailure> for Rejection {
    fn from(failure: &HookFailure) -> Self {
        match failure {
            HookFailure::Aborted(why) if why.is_unreadable() => {
                Self::new(MailState::SetAside, &why.to_string())
            }
            HookFailure::Aborted(why) => Self::new(MailState::Refused, &why.to_string()),
            HookFailure::Panicked(why) => Self::new(MailState::SetAside, why),
            HookFailure::SetAside(hook) if hook.is_fatal_mail() => {
                Self::new(MailState::Fatal, &hook.why)
            }
            HookFailure::SetAside(hook) => Self::new(MailState::SetAside, &hook.why),
        }
    }
}

/// A piece of stored mail that a body has been given.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct ReceivedMail {
    pub key: RequestId,
    pub rejection: Option<Rejection>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Reader {
    Record,
    Body,
}

/// A body's envelopes. They travel with it.
#[derive(Debug, Default, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Mailbox {
    /// The number of the delivery that comes next.
    pub next: u64,
    /// Deliveries that have overtaken an earlier one.
    pub early: Vec<Delivery>,
    pub inbox: Vec<Envelope>,
    /// While it is between nodes: its last node and its epoch there, if messages of its own were still under way.
    pub earlier_stay: Option<(ProcessId, Epoch)>,
    /// `outbox` and `read` leave inside the next checkpoint, and are committed with it.
    pub outbox: Vec<Mail>,
    pub read: Vec<ReceivedMail>,
    /// What has left in a checkpoint, until the store is known to have it. If its object server dies,
    /// the next one gets it again.
    pub unstored: MailChanges,
}

/// The durable effects of a body: the mail that it has sent, and the mail that it has read.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct MailChanges {
    pub sent: Vec<Mail>,
    pub read: Vec<ReceivedMail>,
}

impl MailChanges {
    pub fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.read.is_empty()
    }

    pub fn append(&mut self, Self { sent, read }: Self) {
        self.sent.extend(sent);
        self.read.extend(read);
    }

    pub fn keys(&self) -> Vec<RequestId> {
        self.sent.iter().map(|mail| mail.key).chain(self.read.iter().map(|it| it.key)).collect()
    }

    pub fn forget(&mut self, keys: &[RequestId]) {
        let keys = Set::from_iter(keys);
        self.sent.retain(|mail| !keys.contains(&mail.key));
        self.read.retain(|reading| !keys.contains(&reading.key));
    }
}

impl Blank for Mailbox {
    const BLANK: &'static Self = &Self {
        next: 0,
        early: Vec::new(),
        inbox: Vec::new(),
        earlier_stay: None,
        outbox: Vec::new(),
        read: Vec::new(),
        unstored: MailChanges { sent: Vec::new(), read: Vec::new() },
    };
}

impl Mailbox {
    /// Envelopes that wait for their tick. Further messages are returned to their senders.
    const MAX_INBOX: usize = 16_384;

    /// Gives back an envelope that does not stay: a marker, or a message for which there is no room.
    pub fn add(&mut self, envelope: Envelope) -> Option<Envelope> {
        match envelope.content {
            EnvelopeContent::Marker { .. } => return Some(envelope),
            EnvelopeContent::Message(_) if self.inbox.len() >= Self::MAX_INBOX => {
                return Some(envelope);
            }
            _ => self.inbox.push(envelope),
        }
        None
    }

    /// The same for a numbered one, which may have to wait for others, or bring others in.
    pub fn accept(&mut self, delivery: Delivery) -> Vec<Envelope> {
        let mut refused = Vec::new();
        self.early.extend((delivery.number >= self.next).then_some(delivery));
        while let Some(index) = self.early.iter().position(|early| early.number == self.next) {
            let envelope = self.early.swap_remove(index).envelope;
            self.next += 1;
            refused.extend(self.add(envelope));
        }
        refused
    }

    /// By due tick, then by sender, and then in the order sent.
    pub fn take_due(&mut self, tick: Tick) -> Vec<Envelope> {
        let mut due: Vec<_> = self.inbox.extract_if(.., |envelope| envelope.due <= tick).collect();
        due.sort_by_key(|envelope| (envelope.due, envelope.from));
        due
    }

    /// Every envelope that has yet to be read.
    pub fn take_all(&mut self) -> Vec<Envelope> {
        self.early.sort_by_key(|early| early.number);
        self.inbox.drain(..).chain(self.early.drain(..).map(|early| early.envelope)).collect()
    }

    pub fn needs_checkpoint(&self) -> bool {
        !self.outbox.is_empty() || !self.read.is_empty()
    }

    /// Whether it has sent or read mail that the store may not know of.
    pub fn has_unstored(&self) -> bool {
        self.needs_checkpoint() || !self.unstored.is_empty()
    }

    /// What it has sent and read since its last checkpoint.
    pub fn take_mail_changes(&mut self) -> MailChanges {
        MailChanges { sent: std::mem::take(&mut self.outbox), read: std::mem::take(&mut self.read) }
    }

    /// For a new object server, which knows nothing of it. That numbers its deliveries on from `next`,
    /// sends the stored mail again, and must store all that the last one may not have.
    pub fn start_over(&mut self) {
        self.inbox = self.take_all();
        self.inbox.retain(|envelope| {
            !matches!(
                envelope.content,
                EnvelopeContent::Stored(..) | EnvelopeContent::Marker { .. }
            )
        });
        let MailChanges { sent, read } = std::mem::take(&mut self.unstored);
        self.outbox.splice(..0, sent);
        self.read.splice(..0, read);
    }
}
