//! What a body knows of others: the mirror, which holds its node's bodies and its ghosts alike.

use worldmesh_aoi::{Sighting, Slot};
use worldmesh_base::geometry::{Point, grains, squared, units};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;
use worldmesh_map::Spot;
use worldmesh_protocol::fields::{FieldMap, Fields};

use super::{Body, BodyContext};
use crate::body_state::BodyState;
use crate::world::World;
use crate::{Game, Select};

/// What handing a neighbour to the game costs, in about nanoseconds.
const NEIGHBOUR_WORK: u32 = 25;

/// Another body, as it was a tick ago.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its entity.
    pub id: EntityId,
    /// The name of its kind.
    pub kind: &'static str,
    /// Where it stood.
    pub position: Point,
    /// Its height, in units.
    pub z: f32,
    /// The teams that it belongs to.
    pub teams: u32,
    /// Whether the masks let this body see it. Queries also find those that they do not.
    pub is_visible: bool,
}

impl Neighbour {
    /// Its position with its height.
    pub fn spot(&self) -> Spot {
        Spot::new(self.position, self.z)
    }

    /// Whether it is of that kind, or one of those.
    pub fn is<S: Select>(&self) -> bool {
        S::includes(self.kind)
    }
}

/// What it knows of other markers in its space, on whichever node they are. No radius reaches
/// further than the widest that the rules declare.
impl<G: Game> Body<'_, G> {
    /// Those that `S` selects within `radius`, the nearest first, and in order of id at one distance.
    pub fn nearby<S: Select>(&mut self, radius: f32) -> Vec<Neighbour> {
        self.nearby_of(S::includes, radius)
    }

    /// The first of those.
    pub fn nearest<S: Select>(&mut self, radius: f32) -> Option<Neighbour> {
        self.nearest_of(S::includes, radius)
    }

    /// Their number.
    pub fn count_nearby<S: Select>(&mut self, radius: f32) -> usize {
        self.count_of(S::includes, radius)
    }

    /// From now on its queries and its watching leave out bodies that are `height` or more above or below it, such as those
    /// on other floors. With 0 they take in all again. It is not saved, and a client's view is not narrowed.
    pub fn sense_within_height(&mut self, height: f32) {
        self.context_mut().state.settings.sensed_height =
            grains(height.into()).clamp(0, u16::MAX.into()) as u16;
    }

    /// That marker, if it is near enough.
    pub fn find(&self, id: EntityId) -> Option<Neighbour> {
        Some(Neighbour::new(self.sighting(self.locate(id)?), self.0.state, &self.0.setup.world))
    }

    /// Its fields that everyone sees, if it is of kind `K` and near enough. The rest have their
    /// defaults.
    pub fn fields_of<K: Fields>(&self, id: EntityId) -> Option<K> {
        self.find(id).filter(Neighbour::is::<K>)?;
        self.public_fields(id)?.decode().ok()
    }

    /// As [`Self::nearby`], with the others where they stood at the end of an earlier tick: the one
    /// that a client was looking at, say. It goes back no further than the rules' `rewind`, and not
    /// across a teleport.
    pub fn nearby_at<S: Select>(&mut self, tick: u64, radius: f32) -> Vec<Neighbour> {
        self.nearby_of_at(S::includes, tick, radius)
    }

    /// Where a marker that is near enough now stood at the end of an earlier tick, within the same
    /// limits.
    pub fn position_at(&self, tick: u64, id: EntityId) -> Option<Point> {
        self.locate(id).and_then(|_| self.point_at(self.rewound(tick), id))
    }

    /// The tick that this player was looking at when they gave their last input, for [`Self::nearby_at`] and
    /// [`Self::position_at`]. It is the client's word, which those two hold within the rules' `rewind`. For a body
    /// that has had no input, it is the tick before this one.
    pub fn seen_tick(&self) -> u64 {
        let seen = self.context().state.steering.as_ref().and_then(|steering| steering.seen);
        seen.map_or(self.tick().saturating_sub(1), |seen| seen.0)
    }

    fn point_at(&self, tick: Tick, id: EntityId) -> Option<Point> {
        Some(self.0.mirror.point_at(self.0.mirror.slot_of(id)?, tick))
    }

    fn rewound(&self, tick: u64) -> Tick {
        Tick(tick.max(self.tick().saturating_sub(1 + self.0.setup.world.rewind_ticks)))
    }

    #[inline]
    fn cut(&self, radius: f32) -> i32 {
        grains(radius.into()).clamp(0, self.0.setup.world.game_radius)
    }

    #[inline]
    fn sighting(&self, slot: Slot) -> &Sighting {
        &self.0.mirror.at(slot).sighting
    }

    fn locate(&self, id: EntityId) -> Option<Slot> {
        let BodyContext { setup, mirror, state, .. } = self.context();
        mirror.slot_of(id).filter(|&slot| {
            let own = &state.pose;
            let other = &self.sighting(slot).pose;
            own.space == other.space
                && state.senses_height(other.z)
                && own.point.distance_squared(other.point) <= squared(setup.world.game_radius)
        })
    }

    /// Leaves what it finds in the effects, with this body itself among them.
    #[inline]
    fn scan(&mut self, kinds: impl Fn(&str) -> bool, radius: i32) {
        let BodyContext { setup, mirror, state, effects, .. } = self.context_mut();
        let work = mirror.grid().scan(
            (state.pose.space, state.pose.point, radius),
            |kind| kinds(setup.world.kind(kind).name),
            &mut effects.found,
        );
        if state.settings.sensed_height > 0 {
            effects.found.retain(|&(_, slot)| state.senses_height(mirror.at(slot).sighting.pose.z));
        }
        effects.work = effects.work.saturating_add(work);
    }

    fn rank(&mut self) {
        let BodyContext { mirror, effects, .. } = &mut self.0;
        let id = |slot| mirror.at(slot).sighting.id;
        effects.found.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| id(a.1).cmp(&id(b.1))));
        effects.work = effects.work.saturating_add(NEIGHBOUR_WORK * effects.found.len() as u32);
    }

    fn list(&self) -> Vec<Neighbour> {
        let found = self.0.effects.found.iter().map(|&(_, slot)| self.sighting(slot));
        let others = found.filter(|other| other.id != self.0.state.id);
        others.map(|other| Neighbour::new(other, self.0.state, &self.0.setup.world)).collect()
    }
}

/// Queries by the names of kinds, as scripts make them.
pub trait SensesInternals {
    fn nearby_of(&mut self, kinds: impl Fn(&str) -> bool, radius: f32) -> Vec<Neighbour>;
    fn nearest_of(&mut self, kinds: impl Fn(&str) -> bool, radius: f32) -> Option<Neighbour>;
    fn count_of(&mut self, kinds: impl Fn(&str) -> bool, radius: f32) -> usize;
    fn public_fields(&self, id: EntityId) -> Option<FieldMap>;
    fn nearby_of_at(
        &mut self,
        kinds: impl Fn(&str) -> bool,
        tick: u64,
        radius: f32,
    ) -> Vec<Neighbour>;
}

impl<G: Game> SensesInternals for Body<'_, G> {
    fn nearby_of(&mut self, kinds: impl Fn(&str) -> bool, radius: f32) -> Vec<Neighbour> {
        self.scan(kinds, self.cut(radius));
        self.rank();
        self.list()
    }

    fn nearest_of(&mut self, kinds: impl Fn(&str) -> bool, radius: f32) -> Option<Neighbour> {
        self.scan(kinds, self.cut(radius));
        let found =
            self.0.effects.found.iter().map(|&(distance, slot)| (distance, self.sighting(slot)));
        let others = found.filter(|(_, other)| other.id != self.0.state.id);
        let (_, nearest) = others.min_by_key(|(distance, other)| (*distance, other.id))?;
        Some(Neighbour::new(nearest, self.0.state, &self.0.setup.world))
    }

    fn count_of(&mut self, kinds: impl Fn(&str) -> bool, radius: f32) -> usize {
        self.scan(kinds, self.cut(radius));
        let found = &self.0.effects.found;
        let own = self.0.mirror.slot_of(self.0.state.id);
        found.iter().filter(|&&(_, slot)| Some(slot) != own).count()
    }

    fn public_fields(&self, id: EntityId) -> Option<FieldMap> {
        let slot = self.locate(id)?;
        let kind = self.0.setup.world.kind(self.sighting(slot).kind);
        Some(self.0.mirror.fields(slot).named(|number| kind.public_field(number)))
    }

    fn nearby_of_at(
        &mut self,
        kinds: impl Fn(&str) -> bool,
        tick: u64,
        radius: f32,
    ) -> Vec<Neighbour> {
        let tick = self.rewound(tick);
        let radius = self.cut(radius);
        self.scan(kinds, radius + self.0.setup.world.rewind_reach());
        let BodyContext { mirror, state, effects, .. } = &mut self.0;
        effects.found.retain_mut(|(distance, slot)| {
            *distance = mirror.point_at(*slot, tick).distance_squared(state.pose.point);
            *distance <= squared(radius)
        });
        self.rank();
        let then = |other: Neighbour| Neighbour {
            position: self.point_at(tick, other.id).unwrap_or(other.position),
            ..other
        };
        self.list().into_iter().map(then).collect()
    }
}

/// What the engine does with a [`Neighbour`], and games cannot.
pub trait NeighbourInternals {
    fn new(other: &Sighting, viewer: &BodyState, world: &World) -> Self;
}

impl NeighbourInternals for Neighbour {
    #[inline]
    fn new(other: &Sighting, viewer: &BodyState, world: &World) -> Self {
        Self {
            id: other.id,
            kind: world.kind(other.kind).name,
            position: other.pose.point,
            z: units(other.pose.z) as f32,
            teams: other.masks.teams,
            is_visible: viewer.settings.masks.sees(&other.masks),
        }
    }
}
