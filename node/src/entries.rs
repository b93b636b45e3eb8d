//! What a publisher keeps of each body: how it is, and what subscribers have been told of it.

use worldmesh_aoi::{Masks, Sighting};
use worldmesh_base::id::{EntityId, Epoch, KindId};
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Departure;

/// What has happened to a body since the last flush.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Pending {
    /// No body has this entry.
    #[default]
    Vacant,
    Nothing,
    Move,
    AnyChange,
}

/// The part of an entry that a move within a cell reads and writes. It is one cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct Motion {
    pub id: EntityId,
    pub pose: Pose,
    pub told_pose: Pose,
    /// The square that lists it, if `is_listed`.
    pub square: u32,
    pub is_listed: bool,
    pub pending: Pending,
}

/// Who has told subscribers of a body. Until someone has, the entry's `told_` values mean nothing.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Teller {
    #[default]
    NoOne,
    LastNode,
    ThisNode,
}

/// The rest of an entry.
#[derive(Default)]
pub struct Details {
    pub kind: KindId,
    pub masks: Masks,
    pub epoch: Epoch,
    pub teller: Teller,
    pub told_masks: Masks,
    pub told_epoch: Epoch,
    /// The revision of the fields.
    pub told_fields: u32,
    pub has_new_fields: bool,
    pub removal: Option<Departure>,
    pub handed_off: bool,
}

/// Both parts of one entry.
pub struct Entry<'a> {
    pub motion: &'a mut Motion,
    pub details: &'a mut Details,
}

impl Entry<'_> {
    pub fn now(&self) -> Sighting {
        let Details { kind, masks, epoch, .. } = *self.details;
        Sighting { id: self.motion.id, pose: self.motion.pose, kind, masks, epoch }
    }

    pub fn set(&mut self, Sighting { id, pose, kind, masks, epoch }: Sighting, handed_off: bool) {
        (self.motion.id, self.motion.pose) = (id, pose);
        *self.details = Details { kind, masks, epoch, removal: None, handed_off, ..*self.details };
    }

    /// Subscribers know the body as it is now.
    pub fn note_told(&mut self, teller: Teller) {
        self.motion.told_pose = self.motion.pose;
        self.details.told_masks = self.details.masks;
        self.details.told_epoch = self.details.epoch;
        self.details.teller = teller;
    }
}

/// The body as subscribers know it, if they do.
pub fn told(motion: &Motion, details: &Details) -> Option<Sighting> {
    (details.teller != Teller::NoOne).then_some(Sighting {
        id: motion.id,
        pose: motion.told_pose,
        kind: details.kind,
        masks: details.told_masks,
        epoch: details.told_epoch,
    })
}
