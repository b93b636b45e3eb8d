//! What views read of each body in the mirror, encoded once a tick for all of them.
//!
//! A crowd's mirror does not fit a core's cache, and these 16 bytes for each body do.

use worldmesh_aoi::{Mirror, MirroredBody, Slot};
use worldmesh_base::cache::prefetch;
use worldmesh_base::geometry::Point;
use worldmesh_base::id::KindId;
use worldmesh_protocol::{BlockEntry, Placement, Quantum};

/// The low bits of a point in quanta, which span far more than a view.
#[derive(Debug, Default, Clone, Copy)]
pub struct Spot {
    pub x: i16,
    pub y: i16,
}

impl Spot {
    #[inline(always)]
    pub fn of(point: Point, Quantum { shift }: Quantum) -> Self {
        Self { x: (point.x >> shift) as i16, y: (point.y >> shift) as i16 }
    }

    /// Whether `other` is less than `radius` quanta away.
    #[inline(always)]
    pub fn is_within(self, radius: u16, other: Self) -> bool {
        let square = |offset: i16| i32::from(offset).pow(2).cast_unsigned();
        square(other.x.wrapping_sub(self.x)) + square(other.y.wrapping_sub(self.y))
            < u32::from(radius).pow(2)
    }

    /// The longer of the ways to `other` along each axis.
    #[inline(always)]
    pub fn step_to(self, other: Self) -> u16 {
        other.x.wrapping_sub(self.x).unsigned_abs().max(other.y.wrapping_sub(self.y).unsigned_abs())
    }
}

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
            }
            let body = mirror.at(slot);
            self.by_slot[slot.index()] = EncodedBody::of(body, quantum);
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
    pub fn at(&self, slot: Slot) -> &EncodedBody {
        &self.by_slot[slot.index()]
    }
}
