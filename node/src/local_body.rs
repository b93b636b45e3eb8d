//! One body on its node.

use std::collections::VecDeque;

use worldmesh_aoi::Sighting;
use worldmesh_base::cache::{prefetch, prefetch_behind};
use worldmesh_base::id::Epoch;
use worldmesh_base::sparse::{Blank, Sparse};
use worldmesh_cluster::message::Lease;
use worldmesh_game::body_state::{BodyState, Checkpoint, LifeStage};
use worldmesh_game::world::World;
use worldmesh_game::{Behaviour, FittedSave, Leftovers, RandomInternals, RandomKey, Setup};
use worldmesh_protocol::fields::{FieldMap, FieldsError, pack};
use worldmesh_protocol::input::TimedInput;

use crate::paths::OpenPathRequest;
use crate::publisher::{EntryIndex, Publisher};

pub struct LocalBody {
    pub state: BodyState,
    pub behaviour: Box<dyn Behaviour>,
    pub epoch: Epoch,
    pub entry_index: EntryIndex,
    /// What its last tick cost, in about nanoseconds.
    pub work: u32,
    /// It has yet to run on this node.
    pub is_newcomer: bool,
    /// It may have stood on another map, and has yet to run on this one.
    pub has_new_ground: bool,
    /// It leaves the world at the end of its next tick.
    pub is_recalled: bool,
    /// It has teleported in the node's last tick.
    pub has_teleported: bool,
    pub changed_since_look: bool,
    /// It has just fallen asleep, and is not checkpointed again until it wakes.
    pub has_lain_down: bool,
    pub request: Option<Box<OpenPathRequest>>,
    /// A bit for each field whose change subscribers have yet to be told, and the same for its
    /// own client.
    pub unpublished: u64,
    pub untold: u64,
    pub rare: Sparse<RareParts>,
}

/// What few bodies but players have.
#[derive(Default)]
pub struct RareParts {
    /// The inputs that follow the last one applied.
    pub inputs: VecDeque<TimedInput>,
    /// The player's record, as its object server last sent it.
    pub record: Option<FieldMap>,
    /// What it has of fields that this process does not know.
    pub leftovers: Option<Box<Leftovers>>,
}

impl Blank for RareParts {
    const BLANK: &'static Self = &Self { inputs: VecDeque::new(), record: None, leftovers: None };
}

impl LocalBody {
    pub fn new(
        mut state: BodyState,
        behaviour: Box<dyn Behaviour>,
        epoch: Epoch,
        key: RandomKey,
    ) -> Self {
        state.random = state.random.with_key(key);
        if let Some(steering) = &mut state.steering {
            steering.buffer.note_new_route();
        }
        Self {
            state,
            behaviour,
            epoch,
            entry_index: EntryIndex::default(),
            work: 0,
            is_newcomer: true,
            has_new_ground: false,
            is_recalled: false,
            has_teleported: false,
            changed_since_look: true,
            has_lain_down: false,
            request: None,
            unpublished: u64::MAX,
            untold: u64::MAX,
            rare: Sparse::default(),
        }
    }

    /// Starts to load what a player's body keeps apart from itself.
    #[inline]
    pub fn prefetch_parts(&self) {
        if let Some(steering) = &self.state.steering {
            prefetch(&**steering);
            prefetch(&*self.rare);
            prefetch(&*self.behaviour);
        }
    }

    /// Starts to load what can only be found through those.
    #[inline]
    pub fn prefetch_inputs(&self) {
        if self.state.steering.is_some() {
            let (older, newer) = self.rare.inputs.as_slices();
            prefetch(older);
            prefetch(newer);
            // A `ThinVec` keeps its length on the heap, so reading that would stall.
            prefetch_behind(&self.state.timers[..0], 1);
        }
    }

    pub fn lease(&self) -> Lease {
        Lease { entity: self.state.id, epoch: self.epoch }
    }

    #[inline]
    pub fn sighting(&self) -> Sighting {
        self.state.sighting(self.epoch)
    }

    /// Whether others can know of it.
    #[inline]
    pub fn is_shown(&self, world: &World) -> bool {
        self.state.life == LifeStage::Alive && world.kind(self.state.kind).is_marker
    }

    /// Whether the store keeps it.
    #[inline]
    pub fn is_durable(&self, world: &World) -> bool {
        self.state.steering.is_some() || world.kind(self.state.kind).is_durable
    }

    pub fn peek(&self, setup: &Setup) -> Result<Checkpoint, FieldsError> {
        // No setup has the stamp 0, so the next node looks at its footing too.
        let stamp = if self.has_new_ground { 0 } else { setup.stamp };
        let mut content = FittedSave::encode(self.behaviour.fields(), stamp)?;
        content.leftovers.clone_from(&self.rare.leftovers);
        Ok(Checkpoint { state: self.state.clone().into(), content })
    }

    /// A checkpoint for its object server, which takes the outbox with it.
    pub fn checkpoint(&mut self, setup: &Setup) -> Result<Checkpoint, FieldsError> {
        let checkpoint = self.peek(setup)?;
        if self.state.mailbox.needs_checkpoint() {
            let mail_changes = self.state.mailbox.take_mail_changes();
            self.state.mailbox.unstored.append(mail_changes);
        }
        Ok(checkpoint)
    }

    /// Gives the public fields that have changed to a publisher in which it has just been placed.
    #[inline]
    pub fn publish_fields(
        &mut self,
        publisher: &mut Publisher,
        world: &World,
    ) -> Result<(), FieldsError> {
        let kind = world.kind(self.state.kind);
        let changed = std::mem::take(&mut self.unpublished) & kind.public_fields;
        if changed != 0 {
            publisher.show_fields(
                self.entry_index,
                &pack(self.behaviour.fields(), &kind.field_numbers, changed)?,
            );
        }
        Ok(())
    }
}
