//! One entity on its object server.

use std::collections::VecDeque;

use worldmesh_shared::body::{BodyState, Checkpoint};
use worldmesh_shared::game::Rules;
use worldmesh_shared::id::{EntityId, Epoch, KindId, ProcessId, Session};
use worldmesh_shared::message::Lease;
use worldmesh_shared::report::PastHandoff;
use worldmesh_shared::time::Tick;
use worldmesh_shared::world::World;
use worldmesh_store::SavedRecord;

/// The admin API shows this many of an entity's handoffs.
const RECENT_HANDOFFS: usize = 8;

/// Where the body is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Custody {
    /// In the store, which has been asked for it.
    Loading,
    /// In the record. It goes to a node as soon as it has a session and a node other than `not`
    /// holds its ground.
    Unplaced { not: Option<ProcessId> },
    /// Leased to a node, which simulates it.
    Leased(ProcessId),
    /// Leased to a node, which has been asked to hand it back.
    Recalled(ProcessId),
    /// Frozen on a node, which keeps it until the store has it.
    Retiring(ProcessId),
}

impl Custody {
    /// The node whose word on the body counts.
    pub fn lessee(self) -> Option<ProcessId> {
        match self {
            Self::Leased(node) | Self::Recalled(node) => Some(node),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Record {
    pub id: EntityId,
    pub kind: KindId,
    pub epoch: Epoch,
    pub custody: Custody,
    pub session: Option<Session>,
    /// A player's newest checkpoint. A transient body has none.
    pub checkpoint: Option<Checkpoint>,
    pub handoffs: VecDeque<PastHandoff>,
}

impl Record {
    pub fn new(id: EntityId, kind: KindId, custody: Custody) -> Self {
        let (epoch, handoffs) = (Epoch::default(), VecDeque::new());
        Self { id, kind, epoch, custody, session: None, checkpoint: None, handoffs }
    }

    pub fn lease(&self) -> Lease {
        Lease { entity: self.id, epoch: self.epoch }
    }

    pub fn note_handoff(&mut self, handoff: PastHandoff) {
        if self.handoffs.len() == RECENT_HANDOFFS {
            self.handoffs.pop_front();
        }
        self.handoffs.push_back(handoff);
    }

    pub fn to_saved(&self, rules: &Rules) -> Option<SavedRecord> {
        let Checkpoint { state, fields } = self.checkpoint.as_ref()?;
        Some(SavedRecord {
            id: self.id,
            kind: rules.get(self.kind)?.name.into(),
            epoch: self.epoch,
            incarnation: state.incarnation,
            pose: state.pose,
            random: state.random.clone(),
            timers: state.timers.clone(),
            radii: state.radii,
            fields: fields.clone(),
        })
    }
}

/// The body that a save describes. One that lies outside today's bounds is moved in.
pub fn checkpoint_from(saved: SavedRecord, world: &World) -> Result<Checkpoint, String> {
    let SavedRecord { id, kind, incarnation, mut pose, random, timers, radii, fields, .. } = saved;
    let Some(known) = world.rules.kinds().iter().find(|known| known.name == kind) else {
        return Err(format!("the save is of kind `{kind}`, which this game does not declare"));
    };
    pose.point = world.bounds().clamp(pose.point);
    let state = BodyState {
        incarnation,
        random,
        timers,
        radii,
        ..BodyState::new(id, known.id, pose, Tick(0))
    };
    Ok(Checkpoint { state, fields })
}
