//! The measures of one world, derived once from the configuration and the game's rules.

use std::sync::Arc;

use worldmesh_aoi::CellSize;
use worldmesh_base::geometry::{Rect, grains, units};
use worldmesh_base::id::{KindId, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::TickRate;
use worldmesh_catalog::{Catalog, Standing};
use worldmesh_config::{Config, SettingError};
use worldmesh_map::movement::{Movement, Pose};
use worldmesh_map::{Footing, Map, MapInternals, MapView, Spot, SpotInternals};
use worldmesh_protocol::input::MAX_INPUTS_PER_TICK;
use worldmesh_protocol::{GameSchema, Range};

use crate::assets::{Assets, map_key};
use crate::body_state::BodyState;
use crate::space::{MAX_TEMPLATES, Space, SpaceRules};
use crate::{ClusterFacts, KindRules, RuleData};

/// The ticks for which a body may walk on past the margin, waiting for its next node to be warm.
const HANDOFF_TICKS: i32 = 3;
/// A wider border zone would make every query scan thousands of cells.
const MAX_ZONE_CELLS: i32 = 32;

/// Lengths are in grains.
#[derive(Debug, Clone)]
pub struct World {
    /// In the open world.
    pub movement: Movement,
    pub rules: RuleData,
    pub assets: Assets,
    pub catalog: Arc<Catalog>,
    /// By template, with the open world first.
    pub spaces: Vec<SpaceRules>,
    /// The same.
    pub maps: Vec<Option<Arc<Map>>>,
    pub cell_size: CellSize,
    /// The widest that a client sees.
    pub view: Range,
    /// A body changes hands once it is this far past a border.
    pub margin: i32,
    /// How far outside its claims a node may hold a body that moves by itself.
    pub leash: i32,
    /// How far outside a node's claims subscribers look for its bodies, the attached ones too.
    pub reach: i32,
    /// How far back hooks may look.
    pub rewind_ticks: u64,
    /// The widest radius that game code watches or queries.
    pub game_radius: i32,
}

impl World {
    /// `rules` are those in force.
    pub(crate) fn new(
        config: &Config,
        mut rules: RuleData,
        mut assets: Assets,
        catalog: Catalog,
    ) -> Result<Self, SettingError> {
        assets.numbering.number_kinds(&mut rules);
        assets.keep_maps(&Vec::from_iter(catalog.spaces.values().filter_map(|space| space.map)))?;
        let world = &config.world;
        let movement = Movement {
            bounds: catalog.spaces[&0].bounds,
            rate: TickRate { hz: world.tick_hz },
            top_speed: rules.top_speed,
        };
        let mut spaces = vec![SpaceRules::vacant(movement.bounds); MAX_TEMPLATES];
        let mut maps = vec![None; MAX_TEMPLATES];
        for (&template, entry) in &catalog.spaces {
            let mut names = rules.spaces.iter().map(|space| space.name).chain([Space::WORLD]);
            let name = names.find(|&name| name == entry.name);
            let name = name.unwrap_or_else(|| entry.name.clone().leak());
            spaces[usize::from(template)] = SpaceRules::of_entry(entry, name);
            maps[usize::from(template)] = entry.map.map(|hash| assets.kept_maps[&hash].map.clone());
        }
        let stride = movement.top_stride();
        if !(1..=i16::MAX.into()).contains(&stride) {
            let problem = format!(
                "the game's top speed of {} covers over 127 units in a tick",
                rules.top_speed
            );
            return Err(SettingError::new("world.tick_hz", problem));
        }
        let view_radius = grains(world.view_radius);
        let margin = grains(world.handoff_margin);
        let leash = margin + stride * MAX_INPUTS_PER_TICK as i32 * HANDOFF_TICKS;
        let world = Self {
            movement,
            spaces,
            maps,
            catalog: catalog.into(),
            cell_size: CellSize::for_view_radius(view_radius),
            view: Range { enter: view_radius, leave: view_radius + view_radius / 10 },
            margin,
            leash,
            reach: leash.saturating_add(rules.carry_radius),
            rewind_ticks: rules.rewind.div_duration_f64(movement.rate.period()).ceil() as u64,
            game_radius: rules.widest_radius(),
            rules,
            assets,
        };
        if let Some(name) =
            world.assets.maps.keys().find(|name| world.template_named(name).is_none())
        {
            let known = Vec::from_iter(world.rules.spaces.iter().map(|space| space.name));
            let problem = format!("names no zone or instance of the game, which has {known:?}");
            return Err(SettingError::new(map_key(name), problem));
        }
        if world.border_zone() / world.cell_size.side() > MAX_ZONE_CELLS {
            let is_widest = |kind: &&KindRules| {
                kind.watch.as_ref().is_some_and(|watch| watch.range.leave == world.game_radius)
            };
            let cause = world
                .rules
                .kinds
                .iter()
                .find(is_widest)
                .map(|kind| format!(": the kind `{}` watches the furthest", kind.name));
            let problem = format!(
                "is too small for the game's border zone of {:.0} units, which may span at most \
                 {MAX_ZONE_CELLS} cells of {} units{}",
                units(world.border_zone()),
                units(world.cell_size.side()),
                cause.unwrap_or_default(),
            );
            return Err(SettingError::new("world.view_radius", problem));
        }
        if let Err(error) = GameSchema::decode(&world.game_schema().encode()) {
            let problem = format!("has a schema that is too large for its clients: {error}");
            return Err(SettingError::new("game", problem));
        }
        Ok(world)
    }

    #[inline]
    pub fn map(&self, space: SpaceId) -> Option<&Map> {
        self.maps[usize::from(space.template())].as_deref()
    }

    /// Whether that space has another map or other bounds in `other`.
    pub fn has_other_ground(&self, other: &Self, space: SpaceId) -> bool {
        let ground = |world: &Self| {
            world.catalog.spaces.get(&space.template()).map(|space| (space.map, space.bounds))
        };
        ground(self) != ground(other)
    }

    /// Whether a body could have come to stand there.
    pub fn is_on_floor(&self, pose: &Pose) -> bool {
        let footing = pose.footing();
        let is_floor = |map: &Map| map.view(&[]).floor_at(footing.spot(), 0) == Some(footing);
        self.space(pose.space).bounds.clamp(pose.point) == pose.point
            && self.map(pose.space).is_none_or(is_floor)
    }

    pub fn has_maps(&self) -> bool {
        !self.assets.maps.is_empty()
    }

    /// Its map, with its doors as they are now.
    #[inline]
    pub fn map_view<'a>(
        &'a self,
        space: SpaceId,
        cluster: &'a dyn ClusterFacts,
    ) -> Option<MapView<'a>> {
        let map = self.map(space)?;
        Some(map.view(if map.doors().is_empty() { &[] } else { cluster.doors(space) }))
    }

    /// The nearest place where a body can stand. Whatever puts one down comes by way of this. Outside a level, its
    /// height is the spot's or else `z`.
    pub fn nearest_footing(&self, space: SpaceId, spot: Spot, z: i32) -> Footing {
        let point = self.space(space).bounds.clamp(spot.point());
        match self.map(space) {
            Some(map) => map.view(&[]).nearest(spot.moved_to(point), z),
            None => Footing { point, z: spot.z_or(z) },
        }
    }

    /// Where to send another body, or this one later. Outside a level that has no height, since a body keeps its own.
    pub fn spot_of(&self, pose: &Pose) -> Spot {
        if self.is_level(pose.space) { pose.footing().spot() } else { pose.point.into() }
    }

    /// The height that a body takes along. One that a level's floor has given it means nothing elsewhere.
    pub fn own_height(&self, pose: &Pose) -> i32 {
        if self.is_level(pose.space) { 0 } else { pose.z }
    }

    fn is_level(&self, space: SpaceId) -> bool {
        self.map(space).is_some_and(Map::is_level)
    }

    /// For a body that is new to the world.
    pub fn first_pose(&self, space: SpaceId, spot: Spot) -> Pose {
        Pose::standing(space, self.nearest_footing(space, spot, 0))
    }

    /// Takes one step, within the bounds and the walls.
    #[inline]
    pub fn advance(&self, pose: &mut Pose, cluster: &dyn ClusterFacts) {
        self.movement_in(pose.space).advance(pose, self.map_view(pose.space, cluster).as_ref());
    }

    /// How far around its claims a node must know every body.
    pub fn border_zone(&self) -> i32 {
        self.reach.saturating_add(self.game_radius).saturating_add(self.rewind_reach())
    }

    /// How far a body can have come in the time that hooks may rewind.
    pub fn rewind_reach(&self) -> i32 {
        self.movement.top_stride() * MAX_INPUTS_PER_TICK as i32 * self.rewind_ticks as i32
    }

    /// Every body's kind is one of the game's.
    #[inline]
    pub fn kind(&self, kind: KindId) -> &KindRules {
        &self.rules.kinds[usize::from(kind.0)]
    }

    #[inline]
    pub fn space(&self, space: SpaceId) -> &SpaceRules {
        &self.spaces[usize::from(space.template())]
    }

    pub fn template_named(&self, name: &str) -> Option<u8> {
        let is_it = |space: &SpaceRules| space.name == name && space.standing == Standing::Current;
        self.spaces.iter().position(is_it).map(|template| template as u8)
    }

    #[inline]
    pub fn movement_in(&self, space: SpaceId) -> Movement {
        Movement { bounds: self.space(space).bounds, ..self.movement }
    }

    /// The movement rules for that body where it stands.
    #[inline]
    pub fn movement_of(&self, body: &BodyState) -> Movement {
        let speed = body.settings.speed.or(self.kind(body.kind).speed);
        self.movement_in(body.pose.space).at_speed(speed.unwrap_or(f32::MAX))
    }

    /// Teleports a body to any space, and keeps the way out of an instance.
    pub fn relocate(&self, body: &mut BodyState, space: SpaceId, to: Spot) {
        let came_from = (!self.space(body.pose.space).is_instanced)
            .then(|| (body.pose.space.main(), self.spot_of(&body.pose)));
        body.exit =
            came_from.map(Box::new).or(body.exit.take()).filter(|_| self.space(space).is_instanced);
        let z = self.own_height(&body.pose);
        body.pose.space = space;
        body.route = None;
        body.pose.teleport(self.nearest_footing(space, to, z));
    }

    pub fn rate(&self) -> TickRate {
        self.movement.rate
    }

    pub fn bounds(&self) -> Rect {
        self.movement.bounds
    }
}
