//! The bodies that no other body spawns: new players, and what a space is stocked with.

use std::time::Duration;

use super::behaviour::boxed;
use super::{Behaviour, BodyHooks, Game, Random};
use crate::geometry::{Point, Rect};
use crate::id::{EntityId, SpaceId};
use crate::map::Map;
use crate::space::Space;
use crate::table::Set;
use crate::world::World;

const MAX_DRAWS: usize = 64;

/// A player who logs in for the first time.
pub struct NewPlayer<'a, G: Game> {
    id: EntityId,
    name: &'a str,
    config: &'a G::Config,
    world: &'a World,
    random: &'a mut Random,
}

impl<'a, G: Game> NewPlayer<'a, G> {
    #[doc(hidden)]
    pub fn new(
        (id, name): (EntityId, &'a str),
        config: &'a G::Config,
        world: &'a World,
        random: &'a mut Random,
    ) -> Self {
        Self { id, name, config, world, random }
    }

    /// The player.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The character's name: any Unicode, up to 32 characters. It is empty if their ticket had none.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        self.config
    }

    /// The open world's bounds.
    pub fn bounds(&self) -> Rect {
        self.world.bounds()
    }

    /// Its map, if it has one.
    pub fn map(&self) -> Option<&'a Map> {
        self.world.map(SpaceId::WORLD)
    }

    /// The player's own random numbers.
    pub fn random(&mut self) -> &mut Random {
        self.random
    }
}

/// A new player's body, and where it starts.
pub struct Spawn<G: Game> {
    #[doc(hidden)]
    pub fields: Box<dyn Behaviour<G>>,
    #[doc(hidden)]
    pub position: Point,
    #[doc(hidden)]
    pub space: &'static str,
}

impl<G: Game> Spawn<G> {
    /// A body with these fields, at the nearest floor to `position` in the open world.
    pub fn new(fields: impl BodyHooks<G>, position: Point) -> Self {
        Self { fields: boxed(fields), position, space: Space::WORLD }
    }

    /// In that zone instead: in the first of its copies that has room.
    pub fn in_zone(self, space: &'static str) -> Self {
        Self { space, ..self }
    }
}

/// A space, to be stocked each time that it opens.
pub struct Population<'a, G: Game> {
    space: &'a Space,
    map: Option<&'a Map>,
    config: &'a G::Config,
    spawners: Vec<Spawner<G>>,
}

impl<'a, G: Game> Population<'a, G> {
    pub(super) fn of(
        template: usize,
        game: &G,
        config: &'a G::Config,
        world: &'a World,
    ) -> Result<Vec<Spawner<G>>, String> {
        let id = SpaceId(template as u32);
        let (space, map, laws) = (world.space(id), world.map(id), &world.rules);
        let mut population = Self { space, map, config, spawners: Vec::new() };
        game.populate(&mut population);
        let mut names = Set::default();
        for Spawner { name, fields, .. } in &population.spawners {
            let problem = match laws.kind_named(fields.name()) {
                None => format!("for the kind `{}`, which is not in its rules", fields.name()),
                Some(_) if !names.insert(name) => "twice".into(),
                Some(_) => continue,
            };
            return Err(format!("declares the spawner `{name}` in `{}` {problem}", space.name));
        }
        Ok(population.spawners)
    }

    /// The name of its zone or template, or [`Space::WORLD`].
    pub fn name(&self) -> &'static str {
        self.space.name
    }

    /// Its bounds.
    pub fn bounds(&self) -> Rect {
        self.space.bounds
    }

    /// Its map, if it has one.
    pub fn map(&self) -> Option<&'a Map> {
        self.map
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        self.config
    }

    /// Keeps one body with these fields at `position`. Saves go by `name`, which must be the only one
    /// in this space.
    pub fn spawner(
        &mut self,
        name: &str,
        fields: impl BodyHooks<G>,
        position: Point,
    ) -> &mut Spawner<G> {
        let (name, fields) = (name.into(), boxed(fields));
        self.spawners.push_mut(Spawner {
            name,
            fields,
            position,
            radius: 0.0,
            area: None,
            count: 1,
            respawn: None,
        })
    }
}

/// Keeps a number of bodies in the world. It belongs to no node, so no border can double it.
pub struct Spawner<G: Game> {
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub fields: Box<dyn Behaviour<G>>,
    #[doc(hidden)]
    pub position: Point,
    #[doc(hidden)]
    pub radius: f32,
    #[doc(hidden)]
    pub area: Option<Rect>,
    #[doc(hidden)]
    pub count: u16,
    #[doc(hidden)]
    pub respawn: Option<Duration>,
}

impl<G: Game> Spawner<G> {
    /// Keeps this many bodies, each born somewhere within `radius` of the position.
    pub fn scatter(&mut self, count: u16, radius: f32) -> &mut Self {
        (self.count, self.radius, self.area) = (count, radius, None);
        self
    }

    /// Keeps this many bodies, each born somewhere in `area`.
    pub fn fill(&mut self, count: u16, area: Rect) -> &mut Self {
        (self.count, self.area) = (count, Some(area));
        self
    }

    /// Where a body is born. A place in a wall is drawn again, up to a point.
    #[doc(hidden)]
    pub fn birthplace(&self, world: &World, space: SpaceId, random: &mut Random) -> Point {
        let mut draw = || match self.area {
            Some(area) => random.point_in(area),
            None => self.position.shifted(random.in_disc() * self.radius),
        };
        let is_floor = |&point: &Point| world.map(space).is_none_or(|map| map.is_floor(point));
        let point = std::iter::repeat_with(&mut draw).take(MAX_DRAWS).find(is_floor);
        world.footing(space, point.unwrap_or_else(draw))
    }

    /// Replaces each body this long after it despawns. Without this, one that despawns is gone: for
    /// good if its kind is durable, and otherwise until the space opens again.
    pub fn respawn_after(&mut self, delay: Duration) -> &mut Self {
        self.respawn = Some(delay);
        self
    }
}
