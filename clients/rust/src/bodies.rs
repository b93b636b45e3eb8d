//! The bodies in view, by alias.
//!
//! What an update writes is kept apart and small: in a crowd, a client's time goes into reaching it.

use rustc_hash::FxHashMap;
use worldmesh_base::geometry::{Point, units};
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_map::movement::Pose;
use worldmesh_protocol::fields::FieldSet;
use worldmesh_protocol::{Alias, Placement, Quantum, Update};

use crate::Entity;

const PRESENT: u8 = 1;
const MOVING: u8 = 2;
const ODD_TELEPORTS: u8 = 4;
const HAS_TELEPORTED: u8 = 8;
const HAS_Z: u8 = 16;

/// What is needed to read the placements in one message.
pub struct PlacementContext {
    pub tick: u64,
    pub anchor: Point,
    pub quantum: Quantum,
}

#[derive(Debug, Default, Clone, Copy)]
struct Motion {
    position: Point,
    /// Ticks since the first that the session saw.
    updated: u32,
    yaw: u16,
    flags: u8,
}

#[derive(Debug, Default, Clone, Copy)]
struct BodyIdentity {
    id: EntityId,
    kind: KindId,
    z: i32,
}

#[derive(Debug, Default)]
pub struct Bodies {
    motions: Vec<Motion>,
    identities: Vec<BodyIdentity>,
    fields: Vec<FieldSet>,
    /// Never walked, so its order cannot matter.
    aliases: FxHashMap<EntityId, Alias>,
    first_tick: Option<u64>,
}

impl Bodies {
    /// Returns whether that entity was in view already.
    pub fn enter(
        &mut self,
        (id, kind): (EntityId, KindId),
        update: Update,
        fields: FieldSet,
        frame: &PlacementContext,
    ) -> bool {
        let index = usize::from(update.alias.0);
        if self.motions.len() <= index {
            self.motions.resize(index + 1, Motion::default());
            self.identities.resize(index + 1, BodyIdentity::default());
            self.fields.resize(index + 1, FieldSet::default());
        }
        self.first_tick.get_or_insert(frame.tick);
        self.identities[index] = BodyIdentity { id, kind, z: 0 };
        self.fields[index] = fields;
        self.place(index, update.placement, frame);
        self.motions[index].flags &= !HAS_TELEPORTED;
        self.aliases.insert(id, update.alias).is_some()
    }

    /// A datagram that is older than its alias's enter was meant for the body before.
    #[inline]
    pub fn update(&mut self, update: Update, frame: &PlacementContext) {
        if self
            .motion(update.alias)
            .is_some_and(|motion| motion.updated < self.since_first(frame.tick))
        {
            self.place(update.alias.0.into(), update.placement, frame);
        }
    }

    /// With where it was last, if the gateway says.
    pub fn remove(
        &mut self,
        alias: Alias,
        last: Option<Placement>,
        frame: &PlacementContext,
    ) -> Option<Entity> {
        self.motion(alias)?;
        if let Some(last) = last {
            self.place(alias.0.into(), last, frame);
        }
        let entity = self.at(alias)?;
        self.motions[usize::from(alias.0)].flags = 0;
        self.aliases.remove(&entity.id);
        Some(entity)
    }

    pub fn alias_of(&self, id: EntityId) -> Option<Alias> {
        self.aliases.get(&id).copied()
    }

    pub fn at(&self, alias: Alias) -> Option<Entity> {
        Some(self.entity(self.motion(alias)?, &self.identities[usize::from(alias.0)]))
    }

    #[inline]
    pub fn all(&self) -> impl Iterator<Item = Entity> {
        let present = self
            .motions
            .iter()
            .zip(&self.identities)
            .filter(|(motion, _)| motion.flags & PRESENT != 0);
        present.map(|(motion, identity)| self.entity(motion, identity))
    }

    /// Of a body that is in view.
    pub fn fields(&self, alias: Alias) -> &FieldSet {
        &self.fields[usize::from(alias.0)]
    }

    pub fn fields_mut(&mut self, alias: Alias) -> &mut FieldSet {
        &mut self.fields[usize::from(alias.0)]
    }

    #[inline]
    fn motion(&self, alias: Alias) -> Option<&Motion> {
        self.motions.get(usize::from(alias.0)).filter(|motion| motion.flags & PRESENT != 0)
    }

    #[inline]
    fn since_first(&self, tick: u64) -> u32 {
        u32::try_from(tick.saturating_sub(self.first_tick.unwrap_or(tick))).unwrap_or(u32::MAX)
    }

    #[inline]
    fn place(&mut self, index: usize, placement: Placement, frame: &PlacementContext) {
        let flag = |bit, is_set| if is_set { bit } else { 0 };
        let was_odd = self.motions[index].flags & ODD_TELEPORTS != 0;
        let flags = PRESENT
            | flag(MOVING, placement.is_moving())
            | flag(ODD_TELEPORTS, placement.odd_teleports())
            | flag(HAS_TELEPORTED, placement.odd_teleports() != was_odd)
            | flag(HAS_Z, placement.z() != 0);
        if placement.z() != 0 {
            self.identities[index].z = placement.z();
        }
        let position = placement.point_near(frame.anchor, frame.quantum);
        let updated = self.since_first(frame.tick);
        self.motions[index] = Motion { position, updated, yaw: placement.yaw(), flags };
    }

    #[inline]
    fn entity(&self, motion: &Motion, identity: &BodyIdentity) -> Entity {
        Entity {
            id: identity.id,
            kind: identity.kind,
            position: motion.position,
            z: if motion.flags & HAS_Z == 0 { 0.0 } else { units(identity.z) as f32 },
            yaw: Pose { yaw: motion.yaw, ..Pose::default() }.yaw_radians(),
            is_moving: motion.flags & MOVING != 0,
            has_teleported: motion.flags & HAS_TELEPORTED != 0,
            updated: self.first_tick.unwrap_or(0) + u64::from(motion.updated),
        }
    }
}
