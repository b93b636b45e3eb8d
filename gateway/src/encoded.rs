//! What views read of each body in the mirror, encoded once a tick for all of them.
//!
//! A crowd's mirror does not fit a core's cache, and these 16 bytes for each body do.

use worldmesh_aoi::{Mirror, MirroredBody, Slot};
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_protocol::{BlockEntry, Placement, Quantum};

use crate::spots::Spot;

#[derive(Default, Clone, Copy)]
pub struct EncodedBody {
    pub spot: Spot,
    pub entry: BlockEntry,
    /// The low bits of the tick at which it had that entry. Absent if an entry cannot describe it.
    pub entry_tick: Option<u8>,
    /// The low bits of the mirror's revisions.
    pub revision: u16,
    pub fields_revision: u16,
    pub teleports: u8,
    /// A node vouches for it, and it hides from no one.
    pub is_plain: bool,
}

impl EncodedBody {
    fn of(body: &MirroredBody, quantum: Quantum) -> Self {
        let pose = &body.sighting.pose;
        let entry = Placement::new(pose, 0, quantum).entry();
        Self {
            spot: Spot::of(pose.point, quantum),
            entry: entry.unwrap_or_default(),
            entry_tick: entry.map(|_| body.posed_at as u8),
            revision: body.revision as u16,
            fields_revision: body.fields_revision as u16,
            teleports: pose.teleports,
            is_plain: body.is_published() && !body.sighting.masks.is_concealed(),
        }
    }
}

#[derive(Default)]
pub struct EncodedBodies {
    by_slot: Vec<EncodedBody>,
    /// By slot too.
    ids: Vec<EntityId>,
    /// Those that any player has had.
    player_kinds: Vec<KindId>,
}

impl EncodedBodies {
    /// Call it before views are filled. It costs least right after a feed, whose bodies are then still in the cache.
    pub fn follow(&mut self, mirror: &mut Mirror, quantum: Quantum) {
        const LEAD: usize = 12;
        let changed = mirror.changed();
        for (place, &slot) in changed.iter().enumerate() {
            if let Some(&later) = changed.get(place + LEAD) {
                prefetch(&mirror.at(later).revision);
            }
            if self.by_slot.len() <= slot.index() {
                self.by_slot.resize(slot.index() + 1, EncodedBody::default());
                self.ids.resize(slot.index() + 1, EntityId::default());
            }
            let body = mirror.at(slot);
            self.by_slot[slot.index()] = EncodedBody::of(body, quantum);
            self.ids[slot.index()] = body.sighting.id;
            if body.sighting.id.is_player() && !self.may_be_player(body.sighting.kind) {
                self.player_kinds.push(body.sighting.kind);
            }
        }
        mirror.forget_changed();
    }

    pub fn may_be_player(&self, kind: KindId) -> bool {
        self.player_kinds.contains(&kind)
    }

    /// One more than the highest slot.
    pub fn slot_bound(&self) -> usize {
        self.by_slot.len()
    }

    #[inline(always)]
    pub fn id_at(&self, slot: Slot) -> EntityId {
        self.ids[slot.index()]
    }

    #[inline(always)]
    pub fn prefetch_id(&self, slot: Slot) {
        prefetch(&self.ids[slot.index()]);
    }

    pub fn by_slot(&self) -> &[EncodedBody] {
        &self.by_slot
    }

    #[inline(always)]
    pub fn at(&self, slot: Slot) -> &EncodedBody {
        &self.by_slot[slot.index()]
    }
}
