//! What a body knows of its map, and does to it.

use worldmesh_base::geometry::{grains, units};
use worldmesh_base::id::SpaceId;
use worldmesh_map::{DoorSetting, Map, MapInternals, MapView, Spot, SpotInternals};

use super::{Body, BodyContext, BodyInternals};
use crate::envelope::Outgoing;
use crate::{Game, Refused};

/// What following a line, and looking at one tile or polygon, cost in about nanoseconds.
pub(super) const LINE_WORK: u32 = 100;
const RAY_WORK: u32 = 1000;
const FLOOD_WORK: u32 = 50;
const MAX_DRAWS: usize = 64;

/// Its map. In a level, a [`crate::Spot`] says which floor is meant.
impl<'a, G: Game> Body<'a, G> {
    /// The map of its space, if that has one.
    pub fn map(&self) -> Option<&'a Map> {
        self.context().setup.world.map(self.0.state.pose.space)
    }

    /// The same for the open world, or for any zone or template by its name.
    pub fn map_of(&self, space: &str) -> Option<&'a Map> {
        let world = &self.context().setup.world;
        world.map(SpaceId(world.template_named(space)?.into()))
    }

    pub(super) fn map_view(&self) -> Option<MapView<'a>> {
        let BodyContext { setup, state, cluster, .. } = self.context();
        setup.world.map_view(state.pose.space, *cluster)
    }

    /// Whether no wall and no closed door lies on the straight line to that spot. In a level, the line runs between the
    /// eyes of two who stand at its ends, and any triangle that was baked blocks it.
    pub fn can_see(&mut self, spot: impl Into<Spot>) -> bool {
        let Some(view) = self.map_view() else { return true };
        self.charge(if view.map.is_level() { RAY_WORK } else { LINE_WORK });
        let own = self.0.state.pose.footing();
        view.can_see(own, spot.into().seen_from(own.z))
    }

    /// A random spot within `radius` that it could walk to without going much further away, or else where it stands. On a map,
    /// the radius is cut to 64 tiles or units.
    pub fn random_reachable(&mut self, radius: f32) -> Spot {
        let view = self.map_view();
        let bounds = self.bounds();
        let state = &mut *self.0.state;
        let own = state.pose.footing();
        let mut draw =
            |radius: i32| own.point.shifted(state.random.in_disc() * units(radius) as f32);
        let radius = grains(radius.into()).max(0);
        let Some(view) = view else { return own.spot().moved_to(bounds.clamp(draw(radius))) };
        let (found, work) =
            view.first_reachable(own, radius, |radius| (0..MAX_DRAWS).map(move |_| draw(radius)));
        self.charge(FLOOD_WORK * (work + MAX_DRAWS) as u32);
        found.unwrap_or(own).spot()
    }

    /// If a link begins within 2 units, teleports it along the nearest. [`Self::walk_to`] takes links by itself, and a player's
    /// steps never do.
    pub fn take_link(&mut self) -> bool {
        let link = self.map_view().and_then(|view| view.link_near(self.0.state.pose.footing()));
        link.inspect(|link| self.teleport(link.to.spot())).is_some()
    }

    /// Whether the door of that name is open in its space. `None` if its map has no such door.
    pub fn is_door_open(&self, name: &str) -> Option<bool> {
        let view = self.map_view()?;
        Some(!view.is_closed(view.map.door_named(name)?))
    }

    /// Opens or closes the door of that name in its own space. That takes effect a few ticks later, once it is in the store.
    pub fn set_door(&mut self, name: &str, is_open: bool) -> Result<(), Refused> {
        if self.is_door_open(name).is_none() {
            return Err(Refused::UnknownDoor(name.into()));
        }
        let door = worldmesh_map::Door::key_of(name);
        let BodyContext { state, effects, .. } = self.context();
        let order = state.tick.0 << 16 | effects.outgoing.len() as u64;
        self.add_outgoing(Outgoing::SetDoor(state.pose.space, DoorSetting { door, order, is_open }))
    }
}
