//! The measures of one world, derived once from the configuration and the game's rules.

use crate::aoi::{CellSize, Range};
use crate::body::BodyState;
use crate::config::{Config, SettingError};
use crate::game::{KindRules, Laws};
use crate::geometry::{Point, Rect, grains, units};
use crate::id::{KindId, SpaceId};
use crate::input::MAX_INPUTS_PER_TICK;
use crate::movement::Movement;
use crate::protocol::Welcome;
use crate::space::Space;
use crate::time::TickRate;

/// The ticks for which a body may walk on past the margin, waiting for its next node to be warm.
const HANDOFF_TICKS: i32 = 3;
/// A wider border zone would make every query scan thousands of cells.
const MAX_ZONE_CELLS: i32 = 32;

/// Lengths are in grains.
#[derive(Debug, Clone)]
pub struct World {
    /// In the open world.
    pub movement: Movement,
    pub rules: Laws,
    /// By template, with the open world first.
    pub spaces: Vec<Space>,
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
    pub fn new(config: &Config, rules: Laws) -> Result<Self, SettingError> {
        rules.check().map_err(|problem| SettingError::new("game", problem))?;
        let world = &config.world;
        let movement = Movement {
            bounds: Rect::from_units(world.bounds),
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
        let (view_radius, margin) = (grains(world.view_radius), grains(world.handoff_margin));
        let leash = margin + stride * MAX_INPUTS_PER_TICK as i32 * HANDOFF_TICKS;
        let open_world = Space::zone(Space::WORLD, movement.bounds);
        let world = Self {
            movement,
            spaces: [open_world].into_iter().chain(rules.spaces.iter().cloned()).collect(),
            cell_size: CellSize::for_view_radius(view_radius),
            view: Range { enter: view_radius, leave: view_radius + view_radius / 10 },
            margin,
            leash,
            reach: leash.saturating_add(rules.carry_radius),
            rewind_ticks: rules.rewind.div_duration_f64(movement.rate.period()).ceil() as u64,
            game_radius: rules.widest_radius(),
            rules,
        };
        if world.border_zone() / world.cell_size.side() > MAX_ZONE_CELLS {
            let problem = format!(
                "is too small for the game's border zone of {:.0} units, which may span at most \
                 {MAX_ZONE_CELLS} cells of {} units",
                units(world.border_zone()),
                units(world.cell_size.side()),
            );
            return Err(SettingError::new("world.view_radius", problem));
        }
        if !Welcome::fits(&world) {
            let problem = "declares more kinds, fields and spaces than fit a client's welcome";
            return Err(SettingError::new("game", problem));
        }
        Ok(world)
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
    pub fn space(&self, space: SpaceId) -> &Space {
        &self.spaces[usize::from(space.template())]
    }

    pub fn template_named(&self, name: &str) -> Option<u8> {
        self.spaces.iter().position(|space| space.name == name).map(|template| template as u8)
    }

    #[inline]
    pub fn movement_in(&self, space: SpaceId) -> Movement {
        Movement { bounds: self.space(space).bounds, ..self.movement }
    }

    /// The laws for that body where it stands.
    #[inline]
    pub fn movement_of(&self, body: &BodyState) -> Movement {
        let speed = body.stance.speed.or(self.kind(body.kind).speed);
        self.movement_in(body.pose.space).at_speed(speed.unwrap_or(f32::MAX))
    }

    /// Teleports a body to any space, and keeps the way out of an instance.
    pub fn relocate(&self, body: &mut BodyState, space: SpaceId, to: Point) {
        let came_from = (!self.space(body.pose.space).is_instanced).then(|| body.lasting_place());
        body.exit = came_from.or(body.exit).filter(|_| self.space(space).is_instanced);
        body.pose.space = space;
        self.movement_in(space).teleport(&mut body.pose, to);
    }

    pub fn rate(&self) -> TickRate {
        self.movement.rate
    }

    pub fn bounds(&self) -> Rect {
        self.movement.bounds
    }
}
