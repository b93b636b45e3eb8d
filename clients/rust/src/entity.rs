//! What a client knows of the world.

use std::time::Duration;

use glam::Vec2;
use worldmesh_base::geometry::{Point, Rect, units};
use worldmesh_base::id::{EntityId, KindId, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_protocol::input::InputLog;
use worldmesh_protocol::{FieldInfo, KindInfo, SpaceInfo, Welcome};

/// The measures of the world that a client has entered. Lengths are in units.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct WorldInfo {
    /// The open world's.
    pub bounds: Rect,
    /// The side of a tile, if the open world has a map. Tiles lie on a grid from the origin.
    pub tile_size: Option<f32>,
    /// The length of a tick. Send one step in each.
    pub tick: Duration,
    /// No body is faster, in units a second.
    pub top_speed: f32,
    /// A body enters the view within this distance. The game may narrow it at any time.
    pub view_radius: f32,
    /// A body leaves the view beyond this distance.
    pub leave_radius: f32,
    /// Others' positions are rounded to this.
    pub precision: f32,
    /// The most that this client is sent, if there is a limit.
    pub bytes_per_second: Option<u32>,
    /// The game's kinds, by their numbers.
    pub kinds: Vec<KindInfo>,
    /// What a player sees of their record.
    pub record: Vec<FieldInfo>,
    /// The open world, and then the game's zones and templates.
    pub spaces: Vec<SpaceInfo>,
}

impl WorldInfo {
    /// That kind. It panics for a number that no body in this world has.
    pub fn kind(&self, kind: KindId) -> &KindInfo {
        &self.kinds[usize::from(kind.0)]
    }

    /// What that space is a copy or an instance of. It panics for an id from another world.
    pub fn space(&self, space: SpaceId) -> &SpaceInfo {
        &self.spaces[usize::from(space.template())]
    }

    pub(crate) fn new(welcome: &Welcome) -> Self {
        Self {
            bounds: welcome.spaces[0].bounds,
            tile_size: welcome.tile_side.map(|side| units(side) as f32),
            tick: welcome.rate.period(),
            top_speed: welcome.top_speed,
            view_radius: units(welcome.view.enter) as f32,
            leave_radius: units(welcome.view.leave) as f32,
            precision: units(welcome.quantum.grains()) as f32,
            bytes_per_second: Some(welcome.bytes_per_second).filter(|&bytes| bytes > 0),
            kinds: welcome.kinds.clone(),
            record: welcome.record.clone(),
            spaces: welcome.spaces.clone(),
        }
    }
}

/// The player's own body, exactly as its node last had it.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Me {
    /// The player.
    pub id: EntityId,
    /// Its kind.
    pub kind: KindId,
    /// Its space. Two instances of one template have different ids.
    pub space: SpaceId,
    /// The tick that the node had just run.
    pub tick: u64,
    /// Where it stands.
    pub position: Point,
    /// Its height, in units.
    pub z: f32,
    /// In units a second.
    pub velocity: Vec2,
    /// In radians, from the x axis towards the y axis.
    pub yaw: f32,
    /// How fast a full step takes it, in units a second.
    pub speed: f32,
    /// Whether it is attached to another body, so that its steps move nothing.
    pub is_carried: bool,
    /// Whether the game's masks hide it from anyone.
    pub is_concealed: bool,
    /// Changes with each teleport.
    pub teleports: u8,
    /// The body's account of the inputs that it has applied.
    pub inputs: InputLog,
}

impl Me {
    /// The number of the last input that the body has applied.
    pub fn last_input(&self) -> u32 {
        self.inputs.last
    }
}

/// Another body in view.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Entity {
    /// Who it is.
    pub id: EntityId,
    /// What it is.
    pub kind: KindId,
    /// Where it stood at `updated`.
    pub position: Point,
    /// Its height, in units.
    pub z: f32,
    /// In radians, from the x axis towards the y axis.
    pub yaw: f32,
    /// Whether it was on the move. One that is not will not be updated until it is.
    pub is_moving: bool,
    /// Whether its last update was a teleport, which should not be drawn as a walk.
    pub has_teleported: bool,
    /// The tick of its last update. In a crowd, distant bodies are updated less often.
    pub updated: u64,
}
