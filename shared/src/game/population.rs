//! The bodies that no other body spawns: new players, and what a space is stocked with.

use std::time::Duration;

use super::behaviour::boxed;
use super::{Behaviour, BodyHooks, Game, Laws, Random};
use crate::geometry::{Point, Rect};
use crate::id::EntityId;
use crate::space::Space;
use crate::table::Set;

/// A player who logs in for the first time.
pub struct NewPlayer<'a, G: Game> {
    id: EntityId,
    name: &'a str,
    config: &'a G::Config,
    bounds: Rect,
    random: &'a mut Random,
}

impl<'a, G: Game> NewPlayer<'a, G> {
    #[doc(hidden)]
    pub fn new(
        (id, name): (EntityId, &'a str),
        config: &'a G::Config,
        bounds: Rect,
        random: &'a mut Random,
    ) -> Self {
        Self { id, name, config, bounds, random }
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
        self.bounds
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
    /// A body with these fields, at the nearest point to `position` in the open world.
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
    config: &'a G::Config,
    spawners: Vec<Spawner<G>>,
}

impl<'a, G: Game> Population<'a, G> {
    pub(super) fn of(
        space: &'a Space,
        game: &G,
        config: &'a G::Config,
        laws: &Laws,
    ) -> Result<Vec<Spawner<G>>, String> {
        let mut population = Self { space, config, spawners: Vec::new() };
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
    pub count: u16,
    #[doc(hidden)]
    pub respawn: Option<Duration>,
}

impl<G: Game> Spawner<G> {
    /// Keeps this many bodies, each born somewhere within `radius` of the position.
    pub fn scatter(&mut self, count: u16, radius: f32) -> &mut Self {
        (self.count, self.radius) = (count, radius);
        self
    }

    /// Replaces each body this long after it despawns. Without this, one that despawns is gone: for
    /// good if its kind is durable, and otherwise until the space opens again.
    pub fn respawn_after(&mut self, delay: Duration) -> &mut Self {
        self.respawn = Some(delay);
        self
    }
}
