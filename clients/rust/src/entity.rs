//! What a client knows of the world.

use std::time::Duration;

use glam::Vec2;
use worldmesh_base::geometry::{Point, Rect, units};
use worldmesh_base::id::{EntityId, KindId, SpaceId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_map::movement::Push;
use worldmesh_protocol::input::InputLog;
use worldmesh_protocol::{
    FieldInfo, GameSchema, Ground, KindInfo, MessageTypes, RecordKindInfo, SpaceInfo, TableInfo,
    TypeInfo, Welcome,
};

static UNKNOWN_KIND: KindInfo = GameSchema::BLANK_KIND;
static UNKNOWN_SPACE: SpaceInfo = GameSchema::BLANK_SPACE;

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
    /// The open world, and then the game's zones and templates, by their numbers.
    pub spaces: Vec<SpaceInfo>,
    /// The structure of every field and message. A `type_index` is a place in this.
    pub types: Vec<TypeInfo>,
    /// The types of commands, requests, replies and events.
    pub messages: MessageTypes,
    /// The kinds of record besides the players'.
    pub record_kinds: Vec<RecordKindInfo>,
    /// The tables whose rows a watcher sees.
    pub tables: Vec<TableInfo>,
}

impl WorldInfo {
    /// That kind. One that the schema lacks has no name and no fields.
    pub fn kind(&self, kind: KindId) -> &KindInfo {
        self.kinds.get(usize::from(kind.0)).unwrap_or(&UNKNOWN_KIND)
    }

    /// What that space is a copy or an instance of. One that the schema lacks has no name and no bounds.
    pub fn space(&self, space: SpaceId) -> &SpaceInfo {
        self.spaces.get(usize::from(space.template())).unwrap_or(&UNKNOWN_SPACE)
    }

    pub(crate) fn new(welcome: &Welcome, schema: GameSchema) -> Self {
        let mut world = Self {
            bounds: UNKNOWN_SPACE.bounds,
            tile_size: None,
            tick: welcome.rate.period(),
            top_speed: welcome.top_speed,
            view_radius: units(welcome.view.enter) as f32,
            leave_radius: units(welcome.view.leave) as f32,
            precision: units(welcome.quantum.grains()) as f32,
            bytes_per_second: Some(welcome.bytes_per_second).filter(|&bytes| bytes > 0),
            kinds: Vec::new(),
            record: Vec::new(),
            spaces: Vec::new(),
            types: Vec::new(),
            messages: MessageTypes::default(),
            record_kinds: Vec::new(),
            tables: Vec::new(),
        };
        world.set_schema(schema);
        world
    }

    pub(crate) fn set_schema(&mut self, schema: GameSchema) {
        GameSchema {
            types: self.types,
            kinds: self.kinds,
            record: self.record,
            spaces: self.spaces,
            messages: self.messages,
            record_kinds: self.record_kinds,
            tables: self.tables,
        } = schema;
        let SpaceInfo { bounds, ground, .. } = *self.space(SpaceId::WORLD);
        self.bounds = bounds;
        self.tile_size =
            if let Ground::Tiles(side) = ground { Some(units(side) as f32) } else { None };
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
    /// The knockback, dash or root that the game has imposed on it, if any.
    pub push: Push,
    /// Changes with each jump: a teleport, a journey, or a restore after a crash.
    pub teleports: u8,
    /// Changes with each restore.
    pub restores: u8,
    /// The steps that have reached it, and that it has yet to take.
    pub waiting_steps: u8,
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
    /// Where it stood at `tick`.
    pub position: Point,
    /// Its height, in units.
    pub z: f32,
    /// In radians, from the x axis towards the y axis.
    pub yaw: f32,
    /// In radians, upwards. It is 0 unless it is a player who aims.
    pub pitch: f32,
    /// Whether it was on the move. One that is not will not be updated until it is.
    pub is_moving: bool,
    /// Whether its last update was a jump, which should not be drawn as a walk.
    pub has_teleported: bool,
    /// Changes with each jump: a teleport, a journey, or a restore after a crash, and when it enters anew. Unlike
    /// `has_teleported`, it cannot be missed between two frames.
    pub jumps: u8,
    /// The tick of its last update. In a crowd, distant bodies are updated less often.
    pub updated: u64,
    /// The tick at which it stood there. That is before `updated` if its node was late.
    pub tick: u64,
}
