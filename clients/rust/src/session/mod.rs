//! The client's side of the protocol, without I/O: bytes go in through `handle_*`, and come out
//! through `poll_*`. This file has what a session knows.

mod pacing;
mod prediction;
mod receiving;
mod relays;
mod resuming;
mod sending;

use std::collections::{BTreeMap, VecDeque};

use serde::de::DeserializeOwned;
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, KindId, RequestId};
use worldmesh_base::time::Tick;
use worldmesh_map::Floor;
use worldmesh_map::movement::Movement;
use worldmesh_protocol::fields::{FieldSet, Fields, Payload, PayloadInternals};
use worldmesh_protocol::input::{Step, TimedInput};
use worldmesh_protocol::{
    Borders, Deframer, FieldInfo, GameSchema, Ground, MAX_RECTANGLES, Pong, Quantum, Range,
    Receipts, Welcome, WireError,
};

use pacing::Pacing;
use prediction::Prediction;
pub use receiving::ProtocolError;
use resuming::{ConnectionState, Pass};
pub use sending::SendError;

use crate::bodies::Bodies;
use crate::floors::{FloorPolygon, Floors, KnownMap};
use crate::interpolation::DELAY_TICKS;
use crate::watched::WatchedRecords;
use crate::{Entity, Event, Me, Watched, WorldInfo};

/// One player's time in the world.
#[derive(Debug)]
pub struct Session {
    world: WorldInfo,
    /// In the open world, at the top speed.
    movement: Movement,
    floors: Floors,
    /// The player's height in grains, which `me` has only rounded.
    own_z: i32,
    quantum: Quantum,
    widest_view: Range,
    me: Me,
    has_body: bool,
    /// Absent until the gateway has told the player's kind.
    own_fields: Option<FieldSet>,
    record: FieldSet,
    watched: WatchedRecords,
    /// The relays, each with the number of its next frame.
    followed: BTreeMap<EntityId, u32>,
    unanswered_follows: u32,
    bodies: Bodies,
    events: VecDeque<Event>,

    stream: Deframer,
    fragments: Vec<u8>,
    receipts: Receipts,
    snapshot_tick: Tick,
    pong: Option<Pong>,

    /// The inputs after the last one applied.
    pending: VecDeque<TimedInput>,
    last_step: Step,
    pacing: Pacing,
    /// By how many ticks the player's screen is behind the newest snapshot.
    drawn_lag: u64,
    predicted: Prediction,
    has_new_input: bool,
    /// The ticks for which a snapshot has come since anything was last sent.
    silent_ticks: u32,
    unwritten: Vec<u8>,
    next_request: RequestId,
    open_requests: Vec<RequestId>,
    /// Those that have been asked for, by number.
    rectangles: [Option<Rect>; MAX_RECTANGLES as usize],
    shows_borders: bool,
    borders: Option<Borders>,
    pace: f32,

    pass: Pass,
    /// Where to resume.
    gateways: Vec<String>,
    connection: ConnectionState,
    /// Whether it left its last gateway because it was asked to.
    has_moved: bool,
}

impl Session {
    fn new(welcome: Welcome, stream: Deframer) -> Result<Self, WireError> {
        let world = WorldInfo::new(&welcome, GameSchema::decode(&welcome.schema)?);
        Ok(Self {
            movement: Movement {
                bounds: world.bounds,
                rate: welcome.rate,
                top_speed: welcome.top_speed,
            },
            world,
            floors: Floors::default(),
            own_z: 0,
            quantum: welcome.quantum,
            widest_view: welcome.view,
            me: Me { id: welcome.player, ..Me::default() },
            has_body: welcome.has_body,
            own_fields: None,
            record: FieldSet::default(),
            watched: WatchedRecords::default(),
            followed: BTreeMap::new(),
            unanswered_follows: 0,
            bodies: Bodies::default(),
            events: VecDeque::new(),
            stream,
            fragments: Vec::new(),
            receipts: Receipts::default(),
            snapshot_tick: Tick(0),
            pong: None,
            pending: VecDeque::new(),
            last_step: Step::default(),
            pacing: Pacing::default(),
            drawn_lag: DELAY_TICKS,
            predicted: Prediction::default(),
            has_new_input: false,
            silent_ticks: 0,
            unwritten: Vec::new(),
            next_request: welcome.first_request,
            open_requests: Vec::new(),
            rectangles: Default::default(),
            shows_borders: false,
            borders: None,
            pace: 1.0,
            pass: Pass(welcome.pass),
            gateways: welcome.gateways,
            connection: ConnectionState::Connected,
            has_moved: false,
        })
    }

    /// The world's measures, and the game's schema.
    pub fn world(&self) -> &WorldInfo {
        &self.world
    }

    /// The player's own body.
    pub fn me(&self) -> &Me {
        &self.me
    }

    /// Whether the player has a body in this session. Without one, [`Self::me`] holds only the id.
    pub fn has_body(&self) -> bool {
        self.has_body
    }

    /// The share of ticks that the player's node is running. It is under 1 while that node is overloaded. The
    /// body then takes only that share of steps, so step that much less often.
    pub fn pace(&self) -> f32 {
        self.pace
    }

    /// Every other body in view.
    #[inline]
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.bodies.all()
    }

    /// Those of kind `K`.
    pub fn entities_of<K: Fields>(&self) -> impl Iterator<Item = Entity> {
        let kind = self.world.kinds.iter().position(|kind| kind.name == K::NAME);
        self.entities().filter(move |entity| Some(usize::from(entity.kind.0)) == kind)
    }

    /// That body, if it is in view.
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        self.bodies.at(self.bodies.alias_of(id)?)
    }

    /// The fields of a body in view, or of the player's own, if it is of kind `K`. Those that this
    /// client may not see have their defaults.
    pub fn fields<K: Fields>(&self, id: EntityId) -> Option<K> {
        let (kind, set) =
            self.field_set(id).filter(|&(kind, _)| self.world.kind(kind).name == K::NAME)?;
        typed(set, &self.world.kind(kind).fields)
    }

    /// One of its fields by name, for a client that does not share the game's types.
    pub fn field<T: DeserializeOwned>(&self, id: EntityId, name: &str) -> Option<T> {
        let (kind, set) = self.field_set(id)?;
        named(set, &self.world.kind(kind).fields, name)
    }

    /// The player's record, if it is an `R`. Fields that the client may not see have their defaults.
    pub fn record<R: Fields>(&self) -> Option<R> {
        typed(&self.record, &self.world.record)
    }

    /// One of the record's fields by name.
    pub fn record_field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        named(&self.record, &self.world.record, name)
    }

    /// That record, if the game lets this client watch it.
    pub fn watched(&self, record: EntityId) -> Option<&Watched> {
        self.watched.0.get(&record)
    }

    /// All such records, in order of id.
    pub fn all_watched(&self) -> impl Iterator<Item = (EntityId, &Watched)> {
        self.watched.0.iter().map(|(&id, watched)| (id, watched))
    }

    fn field_set(&self, id: EntityId) -> Option<(KindId, &FieldSet)> {
        if id == self.me.id {
            Some((self.me.kind, self.own_fields.as_ref()?))
        } else {
            Some((self.entity(id)?.kind, self.bodies.fields(self.bodies.alias_of(id)?)))
        }
    }

    /// The borders around the player, once they have been [asked for](Self::show_borders).
    pub fn borders(&self) -> Option<&Borders> {
        self.borders.as_ref().filter(|_| self.shows_borders)
    }

    /// Whether a body can stand at that point of the player's space. `None` where the map has not come:
    /// it is sent for as far as the player sees, the nearest first. In a level it is true for a floor at any height,
    /// false if that lies in a closed door, and `None` where no floor is known.
    pub fn is_floor(&self, point: Point) -> Option<bool> {
        let space = self.world.space(self.me.space);
        match space.ground {
            _ if !space.bounds.contains(point) => Some(false),
            Ground::Open => Some(true),
            _ => match self.floors.of(self.me.space)? {
                KnownMap::Tiles(floor) => floor.get(floor.tile_at(point)),
                KnownMap::Level(mesh) => {
                    mesh.floors_at(point).map(|(number, _)| !mesh[number].is_closed).max()
                }
            },
        }
    }

    /// If the player is in a level: as much of its floor as has come.
    pub fn floor_polygons(&self) -> Vec<FloorPolygon> {
        let Some(KnownMap::Level(mesh)) = self.floors.of(self.me.space) else { return Vec::new() };
        mesh.polygons().map(|(_, polygon)| FloorPolygon::of(polygon)).collect()
    }

    /// The tick of the newest snapshot.
    pub fn tick(&self) -> u64 {
        self.snapshot_tick.0
    }

    /// The oldest event not yet taken.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Whether the first snapshot and the player's fields have come. Until then [`Self::me`] holds
    /// only the id.
    pub fn is_in_world(&self) -> bool {
        self.receipts.newest > 0 && (self.own_fields.is_some() || !self.has_body)
    }
}

fn typed<F: Fields>(set: &FieldSet, schema: &[FieldInfo]) -> Option<F> {
    let name_of =
        |index| schema.iter().find(|field| field.index == index).map(|field| field.name.as_str());
    set.named(name_of).decode().ok()
}

fn named<T: DeserializeOwned>(set: &FieldSet, schema: &[FieldInfo], name: &str) -> Option<T> {
    let field = schema.iter().find(|field| field.name == name)?;
    Payload::from_bytes(set.get(field.index)?.into()).decode().ok()
}
