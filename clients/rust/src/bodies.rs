//! The bodies in view, by alias.
//!
//! What an update writes is kept apart and small: in a crowd, a client's time goes into reaching it.

use std::f32::consts::TAU;

use rustc_hash::FxHashMap;
use worldmesh_base::geometry::{Point, units};
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_protocol::fields::FieldSet;
use worldmesh_protocol::{Alias, Block, Placement, Quantum, Update};

use crate::Entity;

const PRESENT: u8 = 1;
const MOVING: u8 = 2;
const HAS_JUMPED: u8 = 4;
const HAS_Z: u8 = 8;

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
    age: u8,
    yaw: u8,
    pitch: i8,
    flags: u8,
}

#[derive(Debug, Default, Clone, Copy)]
struct BodyIdentity {
    id: EntityId,
    kind: KindId,
    z: i32,
    jumps: u8,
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
        let was_in_view = self.aliases.contains_key(&id);
        // A gateway frees an alias before it gives it out again, but the view must hold even if one does not.
        self.remove(update.alias, None, frame);
        let index = self.make_room(update.alias);
        self.first_tick.get_or_insert(frame.tick);
        self.identities[index] = BodyIdentity { id, kind, z: 0, jumps: frame.tick as u8 };
        self.fields[index] = fields;
        self.place(index, update.placement, frame);
        self.aliases.insert(id, update.alias);
        was_in_view
    }

    pub fn jump(&mut self, update: Update, frame: &PlacementContext) {
        if self.motion(update.alias).is_some() {
            let index = usize::from(update.alias.0);
            self.place(index, update.placement, frame);
            self.motions[index].flags |= HAS_JUMPED;
            self.identities[index].jumps = self.identities[index].jumps.wrapping_add(1);
        }
    }

    fn make_room(&mut self, alias: Alias) -> usize {
        let index = usize::from(alias.0);
        if self.motions.len() <= index {
            self.motions.resize(index + 1, Motion::default());
            self.identities.resize(index + 1, BodyIdentity::default());
            self.fields.resize(index + 1, FieldSet::default());
        }
        index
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

    /// Returns how many entries it has.
    pub fn apply_block(&mut self, block: &Block<'_>, frame: &PlacementContext) -> usize {
        let mut count = 0;
        for mut update in block.updates() {
            if block.is_short()
                && let Some(before) = self.motion(update.alias)
            {
                update.placement = update.placement.continuing_from(before.position, frame.quantum);
            }
            self.update(update, frame);
            count += 1;
        }
        count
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
        let flags = PRESENT | flag(MOVING, placement.is_moving()) | flag(HAS_Z, placement.z() != 0);
        if placement.z() != 0 {
            self.identities[index].z = placement.z();
        }
        let position = placement.point_near(frame.anchor, frame.quantum);
        let updated = self.since_first(frame.tick);
        self.motions[index] = Motion {
            position,
            updated,
            age: placement.age(),
            yaw: placement.yaw(),
            pitch: placement.pitch(),
            flags,
        };
    }

    #[inline]
    fn entity(&self, motion: &Motion, identity: &BodyIdentity) -> Entity {
        let updated = self.first_tick.unwrap_or(0) + u64::from(motion.updated);
        Entity {
            id: identity.id,
            kind: identity.kind,
            position: motion.position,
            z: if motion.flags & HAS_Z == 0 { 0.0 } else { units(identity.z) as f32 },
            yaw: f32::from(motion.yaw) / 256.0 * TAU,
            pitch: f32::from(motion.pitch) / 256.0 * TAU,
            is_moving: motion.flags & MOVING != 0,
            has_teleported: motion.flags & HAS_JUMPED != 0,
            jumps: identity.jumps,
            updated,
            tick: updated.saturating_sub(motion.age.into()),
        }
    }
}
