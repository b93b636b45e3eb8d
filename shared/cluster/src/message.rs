//! Everything that one process says to another, sorted by who listens.
//!
//! Links keep the order of one sender's messages. Nothing orders the messages of two senders.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_aoi::{Feed, Masks, Sighting, Subscription};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{
    AccountId, AttemptId, ClientId, EntityId, Epoch, Incarnation, JourneyId, KindId, LayoutVersion,
    Login, ProcessId, QueryId, RequestId, Session, SpaceId, Term,
};
use worldmesh_base::time::{RealTime, Tick, Time};
use worldmesh_game::body_state::{Checkpoint, RectangleLimit};
use worldmesh_game::envelope::{Delivery, Envelope, Outgoing, Reader};
use worldmesh_game::space::SpaceRequest;
use worldmesh_game::{FittedSave, JourneyError, SetAsideHook, Whereabouts};
use worldmesh_map::movement::Pose;
use worldmesh_map::{DoorSetting, NoPath, Path, PathRequest, Spot};
use worldmesh_protocol::chat::{ChatRequest, Line};
use worldmesh_protocol::fields::{FieldMap, Payload};
use worldmesh_protocol::input::{Backlog, InputList, InputLog};
use worldmesh_protocol::{CloseReason, Gait, Note};

use crate::admission::{Census, EntryAnswer, EntryRequest};
use crate::directory::{Directory, DirectoryChange};
use crate::edition::{EditionReport, PackedEdition, PatchId, SwitchPlan};
use crate::layout::Layout;
use crate::relay::{RelayNews, ToRelay};
use crate::report::{BodySample, Inspection, Listing, Report};
use crate::takeover_report::TakeoverReport;
use crate::ticket::Ticket;
use crate::watch::{WatchNews, WatchedChanges};

/// One grant of one body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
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
    Login(ToLogin),
    MapServer(ToMapServer),
    /// From a node to a subscriber, which is a node or a gateway.
    Feed(Feed),
}

/// To any role, mostly from the master.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToMember {
    /// The whole of both, for a process that may lack any of it.
    Directory(Directory, Layout),
    /// From the master, to a process that has had every version before.
    DirectoryChange(DirectoryChange),
    /// Answers the heartbeat that left at `sent` on the member's own clock.
    Clock {
        sent: Time,
        cluster: Time,
    },
    /// From any process: its directory says that the addressee is dead.
    Dismissal,
    /// Not from that process, but from the link to it, which has broken and is refused since.
    Unreachable,
    /// The master has found that process unreachable, and asks whether it is cut off itself.
    RollCall {
        about: ProcessId,
        asked: Time,
    },
    /// From an object server that is ceding shards. The answer follows all that was sent to it before.
    Probe(u64),
    /// Answers one that is leaving: it holds nothing that another could take.
    Drained,
    /// The next edition, to be made ready in place of any other.
    Prepare(PatchId, PackedEdition),
    Plan(SwitchPlan),
    /// From any process: all that it says from now on is under that edition.
    Switched(u32),
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToMaster {
    /// `cpu` is the share of a core that the process has used lately.
    Heartbeat {
        sent: Time,
        /// The cluster's clock as the sender has it, and as it was in the master's last answer.
        cluster: Time,
        answered: Time,
        directory: u64,
        cpu: f32,
        /// It has been asked to stop, and wants to be drained first.
        is_leaving: bool,
        /// How late its timers have lately fired.
        lateness_us: u32,
        edition: EditionReport,
    },
    /// `Alive` and `Dying` come by the lifeline. `Alive` says that the core is making progress.
    Alive,
    /// That hook is ending the sender.
    Dying(SetAsideHook),
    /// Answers a roll call.
    Present {
        about: ProcessId,
        asked: Time,
    },
    Report(Report),
    /// The sender has missed a change to the directory, and needs all of it.
    WantsDirectory,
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
    Counted(QueryId, BodySample),
    /// How an operator's kick, move or sanction has ended.
    Acted(QueryId, Result<(), ActionFailure>),
    /// An object server repeats them until the layout shows them.
    SetDoors(Vec<(SpaceId, DoorSetting)>),
    /// Asks for a space with room for some players, who are in those spaces now.
    Seat {
        party: SeatHolder,
        wish: SpaceRequest,
        players_in: Vec<SpaceId>,
    },
    /// A client of the sender has settled there, and another gateway may follow that ground.
    Arrived {
        client: ClientId,
        space: SpaceId,
        point: Point,
    },
    /// `EntryRequest` and `Expel` come from a login server.
    EntryRequest(QueryId, EntryRequest),
    /// The character has been deleted, or the realms' home has banned its account.
    Expel {
        player: EntityId,
        reason: CloseReason,
        detail: String,
    },
}

/// Why an operator's action on a player has done nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Archive, Serialize, Deserialize)]
pub enum ActionFailure {
    #[error("the player is not in the world")]
    Absent,
    #[error("{0}")]
    Failed(String),
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToLogin {
    Verdict(QueryId, EntryAnswer),
    /// Answers each report.
    Census(Census),
    /// The account has been banned, and must leave the other realms too.
    Banned(AccountId, String),
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToMapServer {
    /// Each with its walker.
    Find(Vec<(EntityId, PathRequest)>),
}

/// Whom a seat is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum SeatHolder {
    NewPlayer(EntityId),
    Journey(JourneyId),
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToNode {
    Subscribe(Subscription),
    /// From a gateway, for bodies that it has lost track of. The number pairs it with its answer.
    Seek(u64, Vec<EntityId>),
    /// The sender has ghosts for all its border zones in this layout, and takes bodies.
    Warm(LayoutVersion),
    /// Each player's oldest inputs that its body has not yet been seen to apply.
    Inputs(Vec<InputWindow>),
    /// `from` keeps a frozen copy under the lease that is given with it.
    Grant {
        epoch: Epoch,
        body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
        /// A player's record.
        record: Option<FieldMap>,
    },
    /// The player's record has changed.
    RecordFields(Lease, FieldMap),
    /// From a node: it runs the body that was frozen under this lease.
    Taken(Lease),
    /// Answers `Taken`: the sender has no frozen copy under these leases.
    LetGo(Vec<Lease>),
    /// The body that was frozen under this lease goes on from another copy.
    Superseded(Lease),
    /// The body that was frozen under this lease has left the world.
    Retired(Lease),
    /// Hand the body back.
    Recall(Lease),
    /// A newer login steers the body.
    Resteer {
        lease: Lease,
        session: Session,
        login: Login,
    },
    /// The store has the body's mail with these keys.
    Stored(Lease, Vec<RequestId>),
    /// The sender has taken over the shards that it got in this term.
    Serving(Term),
    Deliver(Vec<Delivery>),
    /// From a neighbouring node, for bodies that it believes to be here.
    Bundles(Vec<Bundle>),
    /// Answers `Bundles`. One whose addressee was not there has its envelopes again, and any other is empty.
    Received(Vec<Bundle>),
    /// That marker has come to the end of its way, and so has all that went before it.
    Passed {
        sender: Lease,
        to: EntityId,
        number: u64,
    },
    /// The body now runs on the asking node under `later`, and sends nothing until what it sent under `earlier` has arrived.
    AwaitsMessages {
        earlier: Lease,
        later: Epoch,
    },
    /// Answers `AwaitsMessages`, with the later lease.
    MessagesArrived(Lease),
    Paths(Vec<(EntityId, PathRequest, Result<Path, NoPath>)>),
    /// Whether the sender has too much waiting for the store to take more mail from its bodies.
    Congested(bool),
    Count {
        query: QueryId,
        space: SpaceId,
        rect: Rect,
        limit: u32,
    },
    /// Add the live body, and pass it on to the master.
    Inspect {
        query: QueryId,
        inspection: Inspection,
    },
}

/// Envelopes from one body to another, in their order.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Bundle {
    pub sender: Lease,
    pub to: EntityId,
    pub envelopes: Vec<Envelope>,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct InputWindow {
    pub entity: EntityId,
    pub client: ClientId,
    /// No later one may apply these, since it cannot know whether an earlier one has.
    pub incarnation: Incarnation,
    pub first: u32,
    pub inputs: InputList,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToObjectServer {
    /// Without a ticket, it resumes an earlier one.
    Login {
        entity: EntityId,
        client: ClientId,
        login: Login,
        ticket: Option<Ticket>,
    },
    /// Ends the login of any ticket that expires before `before`, and voids those that are unused.
    Kick {
        entity: EntityId,
        before: Time,
        reason: CloseReason,
        detail: String,
        /// If an operator waits for the outcome.
        query: Option<QueryId>,
    },
    /// An operator moves the player to that spot of a zone, or else to where the game starts a new player of that name.
    Move {
        query: QueryId,
        entity: EntityId,
        name: String,
        to: Option<(SpaceId, Spot)>,
    },
    /// The staff have changed the player's mute or name in the store.
    Sanctioned(QueryId, EntityId),
    Report {
        entity: EntityId,
        client: ClientId,
        request: RequestId,
        reported: EntityId,
        reason: String,
        /// The lines that the client was last sent, each with when.
        chat: Vec<(Tick, Line)>,
    },
    Logout {
        entity: EntityId,
        client: ClientId,
        /// The connection was lost, or the client has left it for another.
        may_resume: bool,
    },
    Request {
        entity: EntityId,
        client: ClientId,
        /// The record whose hook is to run, if that is not the player's.
        to: Option<EntityId>,
        request: RequestId,
        is_repeat: bool,
        command: Payload,
    },
    Chat {
        entity: EntityId,
        client: ClientId,
        ask: ChatRequest,
    },
    /// The sender holds a new body, under the default epoch.
    Spawned {
        entity: EntityId,
        kind: KindId,
    },
    /// The sender has dropped a body that it need not, or cannot, hand back.
    Dropped {
        lease: Lease,
        tick: Tick,
        why: BodyLoss,
    },
    /// What the sender's bodies have asked for in one tick.
    Outgoing(Vec<(EntityId, Outgoing)>),
    /// The sender no longer holds the addressees.
    Return(Vec<Delivery>),
    /// From the senders' object server to the addressees'.
    Forward(Vec<Envelope>),
    /// The store has new mail for these.
    MailFor(Vec<(EntityId, Reader)>),
    /// The store has a timer or a job of the addressee's that is due then.
    DueAt(RealTime),
    Locking(LockMessage),
    /// A hook of that attempt asks where the player is, and for these fields of their body.
    Locate {
        attempt: AttemptId,
        player: EntityId,
        fields: Vec<String>,
    },
    Whereabouts {
        attempt: AttemptId,
        player: EntityId,
        place: Option<Whereabouts>,
    },
    /// From a gateway. With a number it subscribes to the record, in place of any earlier subscription. Without, it ends that.
    Watch {
        record: EntityId,
        subscription: Option<u64>,
    },
    /// From a gateway to every object server: the named channels that have gained their first listener there, or lost
    /// their last.
    Listen(Vec<(String, bool)>),
    /// From a gateway, for the relay of that record.
    Relay(EntityId, ToRelay),
    Travel(JourneyMessage),
    /// What the sender knows of the shards that the addressee has got in this term.
    TakeoverReport(Term, TakeoverReport),
    Probed(u64),
    /// The master's answer, which is `None` if there is no room.
    Seated {
        party: SeatHolder,
        space: Option<SpaceId>,
    },
    Checkpoint {
        epoch: Epoch,
        body: Checkpoint,
    },
    /// The sender has frozen the body, and keeps it until it is told what has become of it.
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

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum BodyLoss {
    /// The game has despawned it, or its space has closed.
    Despawned,
    /// Its node is stopping.
    Abandoned,
    /// Its fields cannot travel.
    Fault(String),
}

impl ToObjectServer {
    /// The entity whose owner it is for, unless it is for one process or for many entities.
    pub fn subject(&self) -> Option<EntityId> {
        match self {
            Self::Login { entity, .. }
            | Self::Kick { entity, .. }
            | Self::Move { entity, .. }
            | Self::Sanctioned(_, entity)
            | Self::Report { entity, .. }
            | Self::Logout { entity, .. }
            | Self::Request { entity, .. }
            | Self::Chat { entity, .. }
            | Self::Spawned { entity, .. }
            | Self::Inspect { entity, .. }
            | Self::Locate { player: entity, .. }
            | Self::Watch { record: entity, .. }
            | Self::Relay(entity, _)
            | Self::Dropped { lease: Lease { entity, .. }, .. }
            | Self::Seated { party: SeatHolder::NewPlayer(entity), .. }
            | Self::Travel(
                JourneyMessage::Reserve { member: entity, .. }
                | JourneyMessage::Go { member: entity, .. }
                | JourneyMessage::Stay { member: entity, .. },
            ) => Some(*entity),
            Self::Checkpoint { body, .. } | Self::Release { body, .. } => Some(body.state.id),
            _ => None,
        }
    }

    /// Whether it tells who holds or steers a body, which a shard's next owner learns from takeover reports.
    pub fn is_about_location(&self) -> bool {
        matches!(
            self,
            Self::Login { .. }
                | Self::Spawned { .. }
                | Self::Dropped { .. }
                | Self::Checkpoint { .. }
                | Self::Release { .. }
        )
    }
}

/// Between the object server that leads a transaction and the owner of one of its records.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum LockMessage {
    Lock {
        attempt: AttemptId,
        entity: EntityId,
        /// It is the last work of a shard that is being ceded, which no other such shard keeps waiting.
        is_last_work: bool,
    },
    Locked {
        attempt: AttemptId,
        entity: EntityId,
        grant: Result<LockGrant, LockError>,
    },
    /// The hook has run, and its commit is on its way. So the record can be lent to the leader's next attempt.
    Prepared {
        attempt: AttemptId,
        entity: EntityId,
        change: Option<RecordChange>,
    },
    /// Also takes back a `Lock` that has not been answered.
    Unlock {
        attempt: AttemptId,
        entity: EntityId,
        after: RecordOutcome,
    },
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct LockGrant {
    pub term: Term,
    pub snapshot: RecordSnapshot,
    /// The leader's attempt that holds the record too, and without whose commit the snapshot is void.
    pub follows: Option<AttemptId>,
}

/// What a transaction makes of a record, if it commits.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct RecordChange {
    pub snapshot: RecordSnapshot,
    pub watched: WatchedChanges,
}

/// Why a transaction cannot run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Archive, Serialize, Deserialize)]
pub enum LockError {
    /// A save does not fit the game, so trying again will not help.
    #[error("{0}")]
    Incompatible(String),
    #[error("{0}")]
    Unavailable(String),
    /// It is tried again in a moment.
    #[error("a record is moving to another object server")]
    Moving,
}

/// A record's fields.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct RecordSnapshot {
    /// Rises with each commit that writes the record. It is 0 until the first.
    pub revision: u64,
    pub content: FittedSave,
}

/// What a transaction has left of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum RecordOutcome {
    Unchanged,
    AsPrepared,
    /// Only the store can tell.
    Unknown,
}

/// Between the object server that leads a journey and the owner of one of the party.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum JourneyMessage {
    Reserve {
        journey: JourneyId,
        member: EntityId,
    },
    /// With the space that the member is in, if it is a player.
    Reserved {
        journey: JourneyId,
        outcome: Result<Option<SpaceId>, JourneyError>,
    },
    Go {
        journey: JourneyId,
        member: EntityId,
        due: Tick,
        to: (SpaceId, Spot),
    },
    Stay {
        journey: JourneyId,
        member: EntityId,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Destination {
    Node(ProcessId),
    /// The answer to a recall.
    Record,
    /// The game has despawned it.
    Nowhere,
    /// The sender is stopping.
    AnyOtherNode,
}

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum ToGateway {
    /// The bodies that this gateway's clients steer, after a tick.
    OwnBodies(Vec<OwnBody>),
    /// What a client may see of its own body: all of it under a new epoch, and then the changes.
    OwnFields(Vec<OwnFields>),
    /// All that a client may see of its record.
    RecordFields {
        client: ClientId,
        packed: Vec<u8>,
    },
    Note(ClientId, Note),
    /// The client's player may be a watcher of these records, as of these revisions. Their owners have the last word.
    Watchable(ClientId, Vec<(EntityId, u64)>),
    Watched(EntityId, WatchNews),
    Relay(EntityId, RelayNews),
    /// A login has been let in without a route: it has no body, or no node holds that yet.
    Admitted(ClientId),
    /// Those of the bodies sought that the sender holds.
    Found(u64, Vec<Sighting>),
    /// For a named channel, or the whole world.
    Broadcast(Line),
    Route {
        client: ClientId,
        epoch: Epoch,
        incarnation: Incarnation,
        node: ProcessId,
    },
    /// The gateway at that address follows the ground where the client is, and has room.
    MoveTo {
        client: ClientId,
        address: String,
    },
    Close {
        client: ClientId,
        reason: CloseReason,
        detail: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct OwnFields {
    pub client: ClientId,
    pub epoch: Epoch,
    pub kind: KindId,
    pub packed: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Archive, Serialize, Deserialize)]
pub struct OwnBody {
    pub client: ClientId,
    pub epoch: Epoch,
    pub incarnation: Incarnation,
    pub tick: Tick,
    pub pose: Pose,
    pub gait: Gait,
    pub inputs: InputLog,
    pub backlog: Backlog,
    pub view_radius: Option<i32>,
    pub masks: Masks,
    pub rectangles: RectangleLimit,
    /// The percentage of ticks that its node is running.
    pub pace: u8,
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
    Login(ToLogin),
    MapServer(ToMapServer),
    Feed(Feed)
);

/// A message that was meant for another role.
#[derive(Debug)]
pub struct Misaddressed;
