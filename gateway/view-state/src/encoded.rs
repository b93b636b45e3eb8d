//! What views read of each body in the mirror, encoded once a tick for all of them.
//!
//! A crowd's mirror does not fit a core's cache, and these 16 bytes for each body do.

use wide::bytemuck::cast;
use wide::{u32x4, u32x16};
use worldmesh_aoi::{Mirror, MirroredBody, Slot};
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_protocol::{BlockEntry, Placement, Quantum};

use crate::movers::Mover;
use crate::prefetch_list::PrefetchList;
use crate::spots::{Run, Spot};

#[derive(Default, Clone, Copy)]
#[repr(C, align(16))]
pub struct EncodedBody {
    pub spot: Spot,
    pub entry: BlockEntry,
    pub stamp: Stamp,
    pub revision: ShortRevision,
    /// The tick at which it had that entry. Absent if an entry cannot describe it.
    pub entry_tick: ShortTick,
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

/// The low bits of a pose's revision, and a bit that is always set. So no body has the default.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub struct ShortRevision(u16);

impl ShortRevision {
    fn of(revision: u32) -> Self {
        Self((revision as u16) << 1 | 1)
    }
}

/// A tick's low bits, and a bit that is always set. The default stands for an absent one.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub struct ShortTick(u16);

impl ShortTick {
    pub fn of(low_bits: u8) -> Self {
        Self(u16::from(low_bits) << 1 | 1)
    }
}

impl EncodedBody {
    fn is_plain(self) -> bool {
        self.stamp != Stamp::default()
    }

    fn is_plain_with_entry(self) -> bool {
        self.is_plain() & (self.entry_tick != ShortTick::default())
    }

    #[inline(always)]
    fn to_vector(self) -> u32x4 {
        let Self { spot, entry, stamp, revision, entry_tick } = self;
        u32x4::from_array([
            spot.to_bits(),
            entry.to_bits(),
            stamp.0,
            cast([revision.0, entry_tick.0]),
        ])
    }

    fn of(body: &MirroredBody, quantum: Quantum) -> Self {
        let pose = &body.sighting.pose;
        let entry = Placement::new(pose, 0, quantum).entry();
        let is_plain = body.is_published() && !body.sighting.masks.is_concealed();
        Self {
            spot: Spot::of(pose.point, quantum),
            entry: entry.unwrap_or_default(),
            entry_tick: entry.map(|_| ShortTick::of(body.posed_at as u8)).unwrap_or_default(),
            revision: ShortRevision::of(body.revision),
            stamp: Stamp::of_body(is_plain, pose.teleports, body.fields_revision),
        }
    }
}

/// The movement of 16 bodies.
#[derive(Default, Clone, Copy)]
pub struct EncodedGroup {
    pub spots: Run,
    pub entries: [BlockEntry; 16],
    /// A bit for each body whose entry is all that there is to say of it.
    pub have_only_moved: u16,
}

#[derive(Default)]
pub struct EncodedBodies {
    by_slot: Vec<EncodedBody>,
    /// By slot too.
    ids: Vec<EntityId>,
    /// Those that any player has had.
    player_kinds: Vec<KindId>,
    /// How many bodies are plain, and how many of those have an entry.
    plain: usize,
    with_entry: usize,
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
            let encoded = EncodedBody::of(body, quantum);
            let before = std::mem::replace(&mut self.by_slot[slot.index()], encoded);
            self.plain += usize::from(encoded.is_plain());
            self.plain -= usize::from(before.is_plain());
            self.with_entry += usize::from(encoded.is_plain_with_entry());
            self.with_entry -= usize::from(before.is_plain_with_entry());
            self.ids[slot.index()] = body.sighting.id;
            if body.sighting.id.is_player() && !self.may_be_player(body.sighting.kind) {
                self.player_kinds.push(body.sighting.kind);
            }
        }
        mirror.forget_changed();
    }

    /// Whether more than two in three of the plain bodies have an entry.
    pub fn have_mostly_entries(&self) -> bool {
        self.with_entry * 3 > self.plain * 2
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
    pub fn prefetch_id(&self, slot: Slot, list: &mut PrefetchList) {
        list.add_line(&self.ids[slot.index()]);
    }

    /// Loads each body as one vector, and turns four of them at a time into a vector for each field.
    #[inline(always)]
    pub fn group(
        &self,
        movers: &[Mover; 16],
        entry_tick: ShortTick,
        centre: Spot,
        reach: u16,
    ) -> EncodedGroup {
        let mut fields = [[u32x4::ZERO; 4]; 3];
        for (quarter, movers) in movers.as_chunks::<4>().0.iter().enumerate() {
            let bodies = std::array::from_fn(|lane| self.at(movers[lane].slot).to_vector());
            let [spots, entries, stamps, ticks] = u32x4::transpose(bodies);
            let has_stamp = stamps.simd_eq(u32x4::from_array(movers.map(|it| it.stamp.0)));
            let has_tick = (ticks >> 16_u32).simd_eq(u32x4::splat(entry_tick.0.into()));
            fields[0][quarter] = spots;
            fields[1][quarter] = entries;
            fields[2][quarter] = has_stamp & has_tick;
        }
        let [spots, entries, as_expected]: [u32x16; 3] = cast(fields);
        let spots = Run::from_bits(spots);
        EncodedGroup {
            spots,
            entries: entries.to_array().map(BlockEntry::from_bits),
            have_only_moved: as_expected.to_bitmask() as u16 & spots.lanes_within(centre, reach),
        }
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
    fn no_body_has_the_default_revision_or_tick() {
        assert!((0..1 << 17).all(|it| ShortRevision::of(it) != ShortRevision::default()));
        assert!((0..=u8::MAX).all(|it| ShortTick::of(it) != ShortTick::default()));
    }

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
