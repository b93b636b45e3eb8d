//! The measures of one world, derived once from the configuration and the game's rules.

use crate::aoi::{CellSize, Range};
use crate::config::{Config, SettingError};
use crate::game::Rules;
use crate::geometry::{Rect, grains, units};
use crate::id::KindId;
use crate::input::MAX_INPUTS_PER_TICK;
use crate::movement::Movement;
use crate::time::TickRate;

/// The ticks for which a body may walk on past the margin, waiting for its next node to be warm.
const HANDOFF_TICKS: i32 = 3;
/// A wider border zone would make every query scan thousands of cells.
const MAX_ZONE_CELLS: i32 = 32;

/// Lengths are in grains.
#[derive(Debug, Clone)]
pub struct World {
    pub movement: Movement,
    pub rules: Rules,
    pub cell_size: CellSize,
    /// The widest that a client sees.
    pub view: Range,
    /// A body changes hands once it is this far past a border.
    pub margin: i32,
    /// How far outside its claims a node may hold a body, and subscribers look for it.
    pub reach: i32,
    /// The widest radius that game code watches or queries.
    pub game_radius: i32,
}

impl World {
    pub fn new(config: &Config, rules: Rules) -> Result<Self, SettingError> {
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
        let world = Self {
            movement,
            cell_size: CellSize::for_view_radius(view_radius),
            view: Range { enter: view_radius, leave: view_radius + view_radius / 10 },
            margin,
            reach: margin + stride * MAX_INPUTS_PER_TICK as i32 * HANDOFF_TICKS,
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
        Ok(world)
    }

    /// How far around its claims a node must know every body.
    pub fn border_zone(&self) -> i32 {
        self.reach.saturating_add(self.game_radius)
    }

    /// Whether others see bodies of this kind.
    #[inline]
    pub fn is_marker(&self, kind: KindId) -> bool {
        self.rules.get(kind).is_some_and(|kind| kind.is_marker)
    }

    pub fn rate(&self) -> TickRate {
        self.movement.rate
    }

    pub fn bounds(&self) -> Rect {
        self.movement.bounds
    }
}
