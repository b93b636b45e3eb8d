//! Everything that one process says to another, sorted by who listens.
//!
//! Links keep the order of one sender's messages. Nothing orders the messages of two senders.

use rkyv::{Archive, Deserialize, Serialize};

use crate::aoi::{Feed, Subscription};
use crate::body::Checkpoint;
use crate::directory::Directory;
use crate::id::{ClientId, EntityId, Epoch, KindId, LayoutVersion, ProcessId, Session, number};
use crate::input::{Input, InputLog};
use crate::movement::Pose;
use crate::protocol::CloseReason;
use crate::report::{Inspection, Listing, Report};
use crate::time::{Tick, Time};

number! {
    /// Pairs an answer with the master's question.
    QueryId(u64)
}

/// One grant of one body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Lease {
    pub entity: EntityId,
    pub epoch: Epoch,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum Message {
    Member(ToMember),
    Master(ToMaster),
    Node(ToNode),
    ObjectServer(ToObjectServer),
    Gateway(ToGateway),
    /// From a node to a subscriber, which is a node or a gateway.
    Feed(Feed),
}

/// From the master to any role.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToMember {
    Directory(Directory),
    /// Answers the heartbeat that left at `sent` on the member's own clock.
    Clock {
        sent: Time,
        cluster: Time,
    },
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToMaster {
    /// `cpu` is the share of a core that the process has used lately.
    Heartbeat {
        sent: Time,
        directory: u64,
        cpu: f32,
    },
    Report(Report),
    /// The sender has saved what it held, and is about to exit.
    Goodbye,
    Inspected {
        query: QueryId,
        found: Result<Option<Inspection>, String>,
    },
    Listed {
        query: QueryId,
        entities: Vec<Listing>,
    },
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToNode {
    Subscribe(Subscription),
    /// The sender has ghosts for all its border zones in this layout, and takes bodies.
    Warm(LayoutVersion),
    /// Each player's oldest inputs that its body has not yet been seen to apply.
    Inputs(Vec<InputWindow>),
    /// `from` keeps a frozen copy under the lease that is given with it.
    Grant {
        epoch: Epoch,
        body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
    },
    /// The body that was frozen under this lease lives on elsewhere.
    Taken(Lease),
    /// The body that was frozen under this lease has left the world.
    Retired(Lease),
    /// Hand the body back.
    Recall(Lease),
    /// A newer login steers the body.
    Resteer {
        lease: Lease,
        session: Session,
    },
    /// Add the live body, and pass it on to the master.
    Inspect {
        query: QueryId,
        inspection: Inspection,
    },
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct InputWindow {
    pub entity: EntityId,
    pub client: ClientId,
    pub first: u32,
    pub inputs: Vec<Input>,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToObjectServer {
    Login {
        entity: EntityId,
        client: ClientId,
    },
    Logout {
        entity: EntityId,
        client: ClientId,
    },
    /// The sender holds a new transient body, under the default epoch.
    Spawned {
        entity: EntityId,
        kind: KindId,
    },
    /// The sender has dropped a body that it need not, or cannot, hand back.
    Dropped {
        lease: Lease,
        fault: Option<String>,
    },
    Checkpoint {
        epoch: Epoch,
        body: Checkpoint,
    },
    /// The sender has frozen the body, and keeps it until `Taken`, `Retired` or a new grant.
    Release {
        epoch: Epoch,
        body: Checkpoint,
        to: Destination,
    },
    Inspect {
        query: QueryId,
        entity: EntityId,
    },
    List {
        query: QueryId,
        limit: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Destination {
    Node(ProcessId),
    /// The answer to a recall.
    Record,
    /// The game has despawned a player.
    Nowhere,
    /// The sender is stopping.
    AnyOtherNode,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToGateway {
    /// The bodies that this gateway's clients steer, after a tick.
    OwnBodies(Vec<OwnBody>),
    Route {
        client: ClientId,
        epoch: Epoch,
        node: ProcessId,
    },
    Close {
        client: ClientId,
        reason: CloseReason,
        detail: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct OwnBody {
    pub client: ClientId,
    pub epoch: Epoch,
    pub tick: Tick,
    pub pose: Pose,
    pub inputs: InputLog,
    pub view_radius: Option<i32>,
}

macro_rules! addressed {
    ($($variant:ident($kind:ty)),*) => {$(
        impl From<$kind> for Message {
            fn from(message: $kind) -> Self {
                Self::$variant(message)
            }
        }

        impl TryFrom<Message> for $kind {
            type Error = Misaddressed;

            fn try_from(message: Message) -> Result<Self, Misaddressed> {
                match message {
                    Message::$variant(message) => Ok(message),
                    _ => Err(Misaddressed),
                }
            }
        }
    )*};
}
addressed!(
    Member(ToMember),
    Master(ToMaster),
    Node(ToNode),
    ObjectServer(ToObjectServer),
    Gateway(ToGateway),
    Feed(Feed)
);

/// A message that was meant for another role.
#[derive(Debug)]
pub struct Misaddressed;
