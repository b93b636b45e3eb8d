//! What views read of each body in the mirror, encoded once a tick for all of them.
//!
//! A crowd's mirror does not fit a core's cache, and these 16 bytes for each body do.

use std::num::NonZeroU16;

use worldmesh_aoi::{Mirror, MirroredBody, Slot};
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_protocol::{BlockEntry, Placement, Quantum};

use crate::spots::Spot;

#[derive(Default, Clone, Copy)]
#[repr(align(16))]
pub struct EncodedBody {
    pub spot: Spot,
    pub entry: BlockEntry,
    pub stamp: Stamp,
    /// The low bits of the mirror's.
    pub revision: u16,
    /// The tick at which it had that entry. Absent if an entry cannot describe it.
    pub entry_tick: Option<ShortTick>,
}

/// All but movement that a view must know of a body, in one word. So one comparison shows that the body has at most moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(u32);

/// One that no view has.
impl Default for Stamp {
    fn default() -> Self {
        Self(u32::MAX)
    }
}

impl Stamp {
    /// A body `is_plain` if a node vouches for it, and it hides from no one.
    fn of_body(is_plain: bool, teleports: u8, fields_revision: u32) -> Self {
        if is_plain { Self::of_known(true, teleports, fields_revision) } else { Self::default() }
    }

    /// What a view has sent. No body has the stamp of one that has yet to enter.
    #[inline(always)]
    pub fn of_known(has_entered: bool, teleports: u8, fields_revision: u32) -> Self {
        Self(u32::from(has_entered) | u32::from(teleports) << 8 | fields_revision << 16)
    }
}

/// A tick's low bits. With a bit that is always set, an absent one takes no more room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ShortTick(NonZeroU16);

impl ShortTick {
    pub fn of(low_bits: u8) -> Self {
        Self(NonZeroU16::MIN | u16::from(low_bits) << 8)
    }
}

impl EncodedBody {
    fn of(body: &MirroredBody, quantum: Quantum) -> Self {
        let pose = &body.sighting.pose;
        let entry = Placement::new(pose, 0, quantum).entry();
        let is_plain = body.is_published() && !body.sighting.masks.is_concealed();
        Self {
            spot: Spot::of(pose.point, quantum),
            entry: entry.unwrap_or_default(),
            entry_tick: entry.map(|_| ShortTick::of(body.posed_at as u8)),
            revision: body.revision as u16,
            stamp: Stamp::of_body(is_plain, pose.teleports, body.fields_revision),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_match_only_for_a_plain_body_that_has_entered_with_no_new_jump_or_field() {
        let flags = [false, true];
        for (is_plain, has_entered) in
            flags.into_iter().flat_map(|it| flags.map(|other| (it, other)))
        {
            for (teleports, revision) in [(0, 0), (2, 3), (u8::MAX, u32::MAX)] {
                let body = Stamp::of_body(is_plain, teleports, revision);
                assert_eq!(
                    body == Stamp::of_known(has_entered, teleports, revision),
                    is_plain && has_entered
                );
                assert_ne!(body, Stamp::of_known(has_entered, teleports ^ 1, revision));
                assert_ne!(body, Stamp::of_known(has_entered, teleports, revision ^ 1));
            }
        }
    }
}
