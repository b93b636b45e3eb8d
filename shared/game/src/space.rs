//! Spaces and the templates that they are made from.

use std::time::Duration;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::SpaceId;
use worldmesh_catalog::{SpaceEntry, Standing};
use worldmesh_map::MapInternals;

use crate::assets::HashedMap;

/// The open world's template is the first.
pub const MAX_TEMPLATES: usize = 256;
/// Instances and copies that are open at once. Opening another fails.
pub const MAX_OPEN_SPACES: usize = 4096;

/// A space besides the open world, or the template for many.
#[derive(Debug, Clone, PartialEq)]
pub struct Space(pub(crate) SpaceRules);

/// What a [`Space`] has declared.
#[derive(Debug, Clone, PartialEq)]
pub struct SpaceRules {
    pub name: &'static str,
    pub bounds: Rect,
    pub is_instanced: bool,
    pub capacity: Option<u32>,
    pub closes_after: Duration,
    /// Its name and its content.
    pub map_file: Option<(&'static str, &'static [u8])>,
    pub standing: Standing,
}

impl SpaceRules {
    /// Fills the place of a template that is not in use.
    pub fn vacant(bounds: Rect) -> Self {
        Self { is_instanced: true, standing: Standing::Removed, ..Self::zone("", bounds) }
    }

    pub(crate) fn of_entry(entry: &SpaceEntry, name: &'static str) -> Self {
        let SpaceEntry { bounds, is_instanced, capacity, closes_after, standing, .. } = *entry;
        Self { name, bounds, is_instanced, capacity, closes_after, map_file: None, standing }
    }

    /// A map brings its own bounds.
    pub(crate) fn to_entry(&self, map: Option<&HashedMap>) -> SpaceEntry {
        let Self { name, bounds, is_instanced, capacity, closes_after, standing, .. } = *self;
        SpaceEntry {
            name: name.into(),
            bounds: map.map_or(bounds, |map| map.map.space_bounds()),
            map: map.map(|map| map.hash),
            is_instanced,
            capacity,
            closes_after,
            standing,
        }
    }

    pub fn zone(name: &'static str, bounds: Rect) -> Self {
        Self {
            name,
            bounds,
            is_instanced: false,
            capacity: None,
            closes_after: Duration::ZERO,
            map_file: None,
            standing: Standing::Current,
        }
    }
}

impl Space {
    /// The open world's name.
    pub const WORLD: &'static str = "world";

    /// A space that is always open, beside the open world.
    pub fn zone(name: &'static str, bounds: Rect) -> Self {
        Self(SpaceRules::zone(name, bounds))
    }

    /// A template. Each journey to it opens an instance, which closes when no player is left. A
    /// player who logs out there returns to where they entered it from.
    pub fn instance(name: &'static str, bounds: Rect) -> Self {
        Self(SpaceRules { is_instanced: true, ..SpaceRules::zone(name, bounds) })
    }

    /// Gives it a map that is compiled into the game, as in `.map("crypt.glb", include_bytes!("crypt.glb"))`. The name tells
    /// the format, and the file must need no other. Its bounds replace the space's. `world.maps` overrides it.
    pub fn map(self, name: &'static str, content: &'static [u8]) -> Self {
        Self(SpaceRules { map_file: Some((name, content)), ..self.0 })
    }

    /// How many players it takes. A zone that is full opens a parallel copy for new players and
    /// for journeys, while returning players always go to the main one. A journey to an instance
    /// that is full fails. Players who are only carried in are not asked for room.
    pub fn capacity(self, players: u32) -> Self {
        Self(SpaceRules { capacity: Some(players), ..self.0 })
    }

    /// Keeps an instance or a copy open for this long after its last player has gone.
    pub fn closes_after(self, closes_after: Duration) -> Self {
        Self(SpaceRules { closes_after, ..self.0 })
    }
}

/// Where some players would like to be let in.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum SpaceRequest {
    /// A copy with room, or an instance: the open one with that key, or else a new one.
    Template {
        template: u8,
        key: Option<u64>,
        /// For an instance that this opens, as MessagePack. They are empty if there are none.
        parameters: Vec<u8>,
    },
    Exactly(SpaceId),
}
