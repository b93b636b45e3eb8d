//! The measures of one world, derived once from the configuration and the game's rules.

use worldmesh_aoi::CellSize;
use worldmesh_base::geometry::{Point, Rect, grains, units};
use worldmesh_base::id::{KindId, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::TickRate;
use worldmesh_config::{Config, SettingError};
use worldmesh_map::movement::{Movement, Pose};
use worldmesh_map::{Map, MapInternals, Terrain};
use worldmesh_protocol::input::MAX_INPUTS_PER_TICK;
use worldmesh_protocol::{GameSchema, Range};

use crate::assets::Assets;
use crate::body_state::BodyState;
use crate::space::{Space, SpaceRules};
use crate::{KindRules, Numbering, RuleData};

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
    /// By template, with the open world first.
    pub spaces: Vec<SpaceRules>,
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
    pub fn new(config: &Config, rules: RuleData, assets: Assets) -> Result<Self, SettingError> {
        let world = &config.world;
        let movement = Movement {
            bounds: Self::bounds_for(config, assets.map.as_deref()),
            rate: TickRate { hz: world.tick_hz },
            top_speed: rules.top_speed,
        };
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
        let mut world = Self {
            movement,
            spaces: Vec::new(),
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
        world.renumber(world.assets.numbering.clone());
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

    /// Gives kinds, fields and spaces the numbers that they have had before, and new numbers to the rest.
    pub fn renumber(&mut self, mut numbering: Numbering) {
        numbering.number_kinds(&mut self.rules);
        let bounds = self.movement.bounds;
        self.spaces = vec![SpaceRules::zone(Space::WORLD, bounds)];
        for (space, template) in self.rules.spaces.iter().zip(numbering.number_spaces(&self.rules))
        {
            self.spaces.resize(self.spaces.len().max(template + 1), SpaceRules::vacant(bounds));
            self.spaces[template] = space.clone();
        }
        self.assets.numbering = numbering;
    }

    /// The open world's. A small map is widened with wall, since regions have a least size.
    pub fn bounds_for(config: &Config, map: Option<&Map>) -> Rect {
        let widened =
            |bounds: Rect| bounds.union(Rect::of(bounds.min.shifted(glam::Vec2::splat(16.0))));
        let is_wide = |it: &Rect| (it.max.x - it.min.x).min(it.max.y - it.min.y) >= grains(16.0);
        match map.map(|map| map.terrain().bounds()) {
            Some(bounds) if is_wide(&bounds) => bounds,
            Some(bounds) => widened(bounds),
            None => Rect::from_units(config.world.bounds),
        }
    }

    /// Only the open world has one.
    #[inline]
    pub fn map(&self, space: SpaceId) -> Option<&Map> {
        self.assets.map.as_deref().filter(|_| space == SpaceId::WORLD)
    }

    #[inline]
    pub fn terrain(&self, space: SpaceId) -> Option<&Terrain> {
        self.map(space).map(|map| map.terrain())
    }

    /// The nearest place where a body can stand. Whatever puts one down comes by way of this.
    pub fn nearest_standing_point(&self, space: SpaceId, point: Point) -> Point {
        let point = self.space(space).bounds.clamp(point);
        self.terrain(space).map_or(point, |terrain| terrain.nearest_floor(point))
    }

    /// Takes one step, within the bounds and the walls.
    #[inline]
    pub fn advance(&self, pose: &mut Pose) {
        self.movement_in(pose.space).advance(pose, self.terrain(pose.space));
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
        let is_it = |space: &SpaceRules| space.name == name && !space.is_vacant();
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
    pub fn relocate(&self, body: &mut BodyState, space: SpaceId, to: Point) {
        let came_from = (!self.space(body.pose.space).is_instanced).then(|| body.lasting_place());
        body.exit =
            came_from.map(Box::new).or(body.exit.take()).filter(|_| self.space(space).is_instanced);
        body.pose.space = space;
        body.route = None;
        body.pose.teleport(self.nearest_standing_point(space, to));
    }

    pub fn rate(&self) -> TickRate {
        self.movement.rate
    }

    pub fn bounds(&self) -> Rect {
        self.movement.bounds
    }
}
