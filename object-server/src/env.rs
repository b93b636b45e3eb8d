//! What every part of an object server is lent for one call, and the effects that a part leaves for another.
//!
//! A part calls only the parts below it, which it is handed as arguments. Whatever goes the other way is an
//! [`Effect`], which the server carries out as soon as the call has returned.

use std::collections::VecDeque;
use std::sync::Arc;

use worldmesh_base::id::{EntityId, JourneyId, ProcessId, Session, SpaceId, Term};
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_cluster::shard::{Shard, ShardOwnership};
use worldmesh_game::envelope::{Envelope, Outgoing, Reader, ReceivedMail};
use worldmesh_game::world::World;
use worldmesh_game::{HookGuard, Setup};
use worldmesh_map::Spot;
use worldmesh_protocol::CloseReason;
use worldmesh_protocol::fields::FieldMap;
use worldmesh_script::Interpreters;
use worldmesh_store::{Request, TableCheck};

/// Work for another part.
pub enum Effect {
    /// A hook of this entity has asked for it.
    Outgoing(EntityId, Outgoing),
    Send(Envelope),
    /// For an entity of this server's, even if its shard is being ceded.
    Receive(Envelope),
    /// Its addressee's shard is being taken over.
    HoldForTakeover(Envelope),
    ForClient(Envelope),
    /// A journey has found where this entity stands, or that it is not in the world.
    Located(JourneyId, EntityId, Option<(SpaceId, Spot)>),
    /// The entity's body has a node, to which what waits for it can go.
    Leased(EntityId),
    /// The store has these as read by the entity's body, or as rejected.
    MailSettled(EntityId, Vec<ReceivedMail>),
    /// The entity's mail could not be read just now.
    RetryMail(EntityId, Reader),
    /// A player's record has these fields now.
    RecordChanged(EntityId, FieldMap),
    /// A client of that gateway has joined the channel.
    Listens(ProcessId, String),
    /// The login hook has had its say.
    LoginAnswered(EntityId, Session, Result<(), (CloseReason, String)>),
    /// The player's body is gone, so its login ends.
    EndLogin(EntityId, CloseReason, String),
}

/// What an [`Env`] is lent from. It belongs to no one part.
pub struct EnvState {
    pub setup: Arc<Setup>,
    pub guard: HookGuard,
    pub scripts: Interpreters,
    pub is_stopping: bool,
    /// The terms whose shards are still being taken over.
    pub taking_over: Vec<Term>,
    pub table_check: TableCheck,
    pub requests: Vec<Request>,
    /// What this server has sent to itself. This and the effects are empty between calls.
    pub to_self: VecDeque<ToObjectServer>,
    pub effects: Vec<Effect>,
}

impl EnvState {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self {
            scripts: Interpreters::new(&setup),
            table_check: TableCheck::new(setup.clone()),
            setup,
            guard: HookGuard::default(),
            is_stopping: false,
            taking_over: Vec::new(),
            requests: Vec::new(),
            to_self: VecDeque::new(),
            effects: Vec::new(),
        }
    }

    pub fn lend<'a>(&'a mut self, cx: &'a mut Context) -> Env<'a> {
        Env {
            cx,
            setup: &self.setup,
            guard: &mut self.guard,
            scripts: &mut self.scripts,
            is_stopping: self.is_stopping,
            unusable: self.table_check.unusable(),
            taking_over: &self.taking_over,
            requests: &mut self.requests,
            to_self: &mut self.to_self,
            effects: &mut self.effects,
        }
    }
}

/// The cluster, the game and the store, as a part of the server has them during one call.
pub struct Env<'a> {
    pub cx: &'a mut Context,
    pub setup: &'a Setup,
    pub guard: &'a mut HookGuard,
    pub scripts: &'a mut Interpreters,
    pub is_stopping: bool,
    /// The tables and the indexes that hooks are refused. It is absent until the store's tables have been checked.
    pub unusable: Option<&'a [u64]>,
    taking_over: &'a [Term],
    requests: &'a mut Vec<Request>,
    to_self: &'a mut VecDeque<ToObjectServer>,
    effects: &'a mut Vec<Effect>,
}

impl Env<'_> {
    pub fn tick(&self) -> Tick {
        self.setup.world.rate().tick_at(self.cx.now)
    }

    pub fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn ask_store(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn send_to_server(&mut self, server: ProcessId, message: ToObjectServer) {
        if server == self.cx.id {
            self.to_self.push_back(message);
        } else {
            self.cx.send(server, message);
        }
    }

    /// While the entity's shard is between owners, the message waits.
    pub fn send_to_owner(&mut self, id: EntityId, message: ToObjectServer) {
        match self.cx.directory.shards.ownership_of(id).server() {
            Some(owner) => self.send_to_server(owner, message),
            None => self.cx.send_to_owner(id, message),
        }
    }

    /// Whether the entity is this server's, and has been taken over.
    pub fn serves(&self, id: EntityId) -> bool {
        self.is_served(self.cx.directory.shards.ownership_of(id))
    }

    /// The same, unless its shard is being ceded.
    pub fn takes_work(&self, id: EntityId) -> bool {
        self.serves(id) && self.cx.directory.shards.ownership_of(id).ceding.is_none()
    }

    pub fn is_taking_over(&self, id: EntityId) -> bool {
        let ownership = self.cx.directory.shards.ownership_of(id);
        ownership.owner == Some(self.cx.id) && self.taking_over.contains(&ownership.term)
    }

    pub fn has_takeovers(&self) -> bool {
        !self.taking_over.is_empty()
    }

    pub fn served_shards(&self) -> Vec<Shard> {
        self.cx.directory.shards.shards_where(|ownership| self.is_served(ownership))
    }

    fn is_served(&self, ownership: ShardOwnership) -> bool {
        ownership.owner == Some(self.cx.id) && !self.taking_over.contains(&ownership.term)
    }
}

impl worldmesh_relays::Host for Env<'_> {
    fn cx(&mut self) -> &mut Context {
        self.cx
    }

    fn world(&self) -> &World {
        &self.setup.world
    }

    fn ask_store(&mut self, request: Request) {
        self.requests.push(request);
    }

    fn keeps(&self, record: EntityId) -> bool {
        self.takes_work(record) && !self.is_stopping
    }
}
