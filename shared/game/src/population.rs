//! The bodies that no other body spawns: new players, and what a space is stocked with.

use std::marker::PhantomData;
use std::time::Duration;

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{EntityId, SpaceId};
use worldmesh_base::table::Set;
use worldmesh_map::movement::Pose;
use worldmesh_map::{Map, Spot, SpotInternals};

use crate::any_game::OfGame;
use crate::behaviour::boxed;
use crate::space::{Space, SpaceRules};
use crate::world::World;
use crate::{Behaviour, BodyHooks, Data, Game, Random, Setup};

const MAX_DRAWS: usize = 64;

/// A player who logs in for the first time.
pub struct NewPlayer<'a, G: Game> {
    id: EntityId,
    name: &'a str,
    config: &'a G::Config,
    data: &'a Data,
    world: &'a World,
    random: &'a mut Random,
}

impl<'a, G: Game> NewPlayer<'a, G> {
    pub(crate) fn new(
        setup: &'a Setup,
        id: EntityId,
        name: &'a str,
        random: &'a mut Random,
    ) -> Self {
        Self {
            id,
            name,
            config: setup.typed_config::<G>(),
            data: &setup.data,
            world: &setup.world,
            random,
        }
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

    /// The game's data files.
    pub fn data(&self) -> &'a Data {
        self.data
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
pub struct Spawn<G: Game>(pub(crate) NewBody, OfGame<G>);

/// What a [`Spawn`] has declared.
pub struct NewBody {
    pub fields: Box<dyn Behaviour>,
    pub position: Spot,
    pub space: &'static str,
}

impl<G: Game> Spawn<G> {
    /// A body with these fields, at the nearest floor to `position` in the open world.
    pub fn new(fields: impl BodyHooks<G>, position: impl Into<Spot>) -> Self {
        Self(
            NewBody { fields: boxed(fields), position: position.into(), space: Space::WORLD },
            PhantomData,
        )
    }

    /// In that zone instead: in the first of its copies that has room.
    pub fn in_zone(self, space: &'static str) -> Self {
        Self(NewBody { space, ..self.0 }, PhantomData)
    }
}

/// A space, to be stocked each time that it opens.
pub struct Population<'a, G: Game> {
    space: &'a SpaceRules,
    map: Option<&'a Map>,
    config: &'a G::Config,
    data: &'a Data,
    spawners: Vec<Spawner<G>>,
}

impl<'a, G: Game> Population<'a, G> {
    pub(crate) fn new(setup: &'a Setup, space: SpaceId) -> Self {
        let world = &setup.world;
        Self {
            space: world.space(space),
            map: world.map(space),
            config: setup.typed_config::<G>(),
            data: &setup.data,
            spawners: Vec::new(),
        }
    }

    pub(crate) fn finish(self) -> Vec<SpawnerRules> {
        self.spawners.into_iter().map(|spawner| spawner.0).collect()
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

    /// The game's data files.
    pub fn data(&self) -> &'a Data {
        self.data
    }

    /// Keeps one body with these fields at `position`. Saves go by `name`, which must be the only one
    /// in this space.
    pub fn spawner(
        &mut self,
        name: &str,
        fields: impl BodyHooks<G>,
        position: impl Into<Spot>,
    ) -> &mut Spawner<G> {
        let name = name.into();
        let fields = boxed(fields);
        let rules = SpawnerRules {
            name,
            fields,
            position: position.into(),
            radius: 0.0,
            area: None,
            count: 1,
            respawn: None,
        };
        self.spawners.push_mut(Spawner(rules, PhantomData))
    }
}

/// Keeps a number of bodies in the world. It belongs to no node, so no border can double it.
pub struct Spawner<G: Game>(SpawnerRules, OfGame<G>);

impl<G: Game> Spawner<G> {
    /// Keeps this many bodies, each born somewhere within `radius` of the position.
    pub fn scatter(&mut self, count: u16, radius: f32) -> &mut Self {
        self.0.count = count;
        self.0.radius = radius;
        self.0.area = None;
        self
    }

    /// Keeps this many bodies, each born somewhere in `area`. In a level, that is at about the position's height.
    pub fn fill(&mut self, count: u16, area: Rect) -> &mut Self {
        self.0.count = count;
        self.0.area = Some(area);
        self
    }

    /// Replaces each body this long after it despawns. Without this, one that despawns is gone: for
    /// good if its kind is durable, and otherwise until the space opens again.
    pub fn respawn_after(&mut self, delay: Duration) -> &mut Self {
        self.0.respawn = Some(delay);
        self
    }
}

/// What a [`Spawner`] has declared.
pub struct SpawnerRules {
    pub name: String,
    pub fields: Box<dyn Behaviour>,
    pub position: Spot,
    pub radius: f32,
    pub area: Option<Rect>,
    pub count: u16,
    pub respawn: Option<Duration>,
}

impl SpawnerRules {
    pub(crate) fn check_all(
        spawners: &[Self],
        world: &World,
        space: SpaceId,
    ) -> Result<(), String> {
        let mut names = Set::default();
        for Self { name, fields, .. } in spawners {
            let problem = match world.rules.kind_named(fields.name()) {
                None => format!("for the kind `{}`, which is not in its rules", fields.name()),
                Some(_) if !names.insert(name) => "twice".into(),
                Some(_) => continue,
            };
            return Err(format!(
                "declares the spawner `{name}` in `{}` {problem}",
                world.space(space).name
            ));
        }
        Ok(())
    }

    /// Where a body is born. A place in a wall is drawn again, up to a point.
    pub fn first_pose(&self, world: &World, space: SpaceId, random: &mut Random) -> Pose {
        let mut draw = || {
            self.position.moved_to(match self.area {
                Some(area) => random.point_in(area),
                None => self.position.point().shifted(random.in_disc() * self.radius),
            })
        };
        let is_floor = |&spot: &Spot| world.map(space).is_none_or(|map| map.is_floor(spot));
        let spot = std::iter::repeat_with(&mut draw).take(MAX_DRAWS).find(is_floor);
        world.first_pose(space, spot.unwrap_or_else(draw))
    }
}
