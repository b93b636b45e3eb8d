//! One entity on its object server: who holds its body, and what was last heard of it. The fields
//! that transactions write are in `transact`.

use std::collections::VecDeque;

use worldmesh_base::id::{EntityId, Epoch, Incarnation, KindId, Login, ProcessId, Session};
use worldmesh_cluster::layout::Layout;
use worldmesh_cluster::message::Lease;
use worldmesh_cluster::report::PastHandoff;
use worldmesh_game::Whereabouts;
use worldmesh_game::body_state::Checkpoint;
use worldmesh_game::world::World;
use worldmesh_protocol::fields::FieldMap;

use crate::delivery::DeliveryState;

/// The admin API shows this many of an entity's handoffs.
const RECENT_HANDOFFS: usize = 8;

/// Where the body is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyLocation {
    /// In the store, which has been asked for it.
    Loading,
    /// In the record. It goes to a node as soon as it is wanted in the world and a node other than
    /// `not` holds its ground.
    Unplaced { not: Option<ProcessId> },
    /// Leased to a node, which simulates it.
    Leased(ProcessId),
    /// Leased to a node, which has been asked to hand it back.
    Recalled(ProcessId),
    /// Frozen on a node, which keeps it until the store has it.
    Retiring(ProcessId),
}

impl BodyLocation {
    /// The node whose word on the body counts.
    pub fn lease_holder(self) -> Option<ProcessId> {
        match self {
            Self::Leased(node) | Self::Recalled(node) => Some(node),
            _ => None,
        }
    }
}

/// What keeps a body in the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyRole {
    Player(LoginStage),
    Durable,
    /// A body that has despawned, until the store knows that, and has its mail.
    Gone {
        spends_slot: bool,
    },
    Transient,
}

impl BodyRole {
    /// For a body that is no player.
    pub fn of(kind: KindId, world: &World) -> Self {
        if world.kind(kind).is_durable { Self::Durable } else { Self::Transient }
    }
}

/// A login goes through these in order, from `Away`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoginStage {
    Away,
    /// The game's login hook has yet to agree.
    AwaitingHook(Session),
    /// The master has been asked which copy of its zone has room.
    Seating(Session),
    Playing(Session),
}

#[derive(Debug)]
pub struct Record {
    pub id: EntityId,
    pub kind: KindId,
    pub body_role: BodyRole,
    pub epoch: Epoch,
    pub location: BodyLocation,
    /// The newest. A transient body has one only until it is first placed.
    pub checkpoint: Option<Checkpoint>,
    /// A patch has taken away its kind, or the spawner of a transient body.
    pub is_dropped: bool,
    /// For a player's body to read: the fields of its record, once those have been loaded.
    pub record_fields: Option<FieldMap>,
    pub spawn_slot: Option<EntityId>,
    /// That of its session, while it has one.
    pub login: Option<Login>,
    pub delivery: DeliveryState,
    pub handoffs: VecDeque<PastHandoff>,
}

impl Record {
    pub fn new(id: EntityId, kind: KindId, body_role: BodyRole, location: BodyLocation) -> Self {
        Self {
            id,
            kind,
            body_role,
            epoch: Epoch::default(),
            location,
            checkpoint: None,
            is_dropped: false,
            record_fields: None,
            spawn_slot: None,
            login: None,
            delivery: DeliveryState::default(),
            handoffs: VecDeque::new(),
        }
    }

    /// Whether the body belongs in the world.
    pub fn is_wanted(&self, is_stopping: bool) -> bool {
        match self.body_role {
            BodyRole::Player(presence) => presence != LoginStage::Away && self.has_body(),
            BodyRole::Durable => !is_stopping && !self.is_dropped,
            BodyRole::Gone { .. } => false,
            BodyRole::Transient => !self.is_dropped,
        }
    }

    pub fn lease(&self) -> Lease {
        Lease { entity: self.id, epoch: self.epoch }
    }

    pub fn incarnation(&self) -> Incarnation {
        self.checkpoint.as_ref().map(|body| body.state.incarnation).unwrap_or_default()
    }

    /// The newest login, however far it has come.
    pub fn session(&self) -> Option<Session> {
        use LoginStage::*;
        match self.body_role {
            BodyRole::Player(AwaitingHook(session) | Seating(session) | Playing(session)) => {
                Some(session)
            }
            _ => None,
        }
    }

    /// The session that has been let in.
    pub fn player(&self) -> Option<Session> {
        if let BodyRole::Player(LoginStage::Playing(session)) = self.body_role {
            Some(session)
        } else {
            None
        }
    }

    /// False during a login without one.
    pub fn has_body(&self) -> bool {
        self.login.is_none_or(|login| login.has_body)
    }

    /// The session that steers the body.
    pub fn steerer(&self) -> Option<Session> {
        self.player().filter(|_| self.has_body())
    }

    /// Where its player last stood, if they are logged in.
    pub fn whereabouts(&self, layout: &Layout, wanted: &[String]) -> Option<Whereabouts> {
        self.player()?;
        let body = self.checkpoint.as_ref().filter(|_| self.has_body());
        let place = body.map(|body| (body.state.pose.space, body.state.pose.point));
        let mut fields =
            body.and_then(|body| body.content.fields.entries().ok()).unwrap_or_default();
        fields.retain(|(name, _)| wanted.iter().any(|wanted| wanted == name));
        Some(Whereabouts {
            place,
            instance_key: place.and_then(|(space, _)| layout.space(space)?.key),
            fields: fields.into_iter().collect(),
        })
    }

    pub fn note_handoff(&mut self, handoff: PastHandoff) {
        if self.handoffs.len() == RECENT_HANDOFFS {
            self.handoffs.pop_front();
        }
        self.handoffs.push_back(handoff);
    }
}
