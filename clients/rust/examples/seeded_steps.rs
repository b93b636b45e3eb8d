//! Prints 100,000 seeded steps on tiles and as many in a level, for clients in other languages to agree with.
//!
//! The JSON has `tiles` and `level`, each with:
//!
//! - `stream`: in hexadecimal, a Welcome whose open world has that ground, and then Changes with all of the map.
//! - `steps`: lists of eleven numbers. They are x, y and the height before the step, the stick's x and y, the body's
//!   speed, the stride's x and y, and x, y and the height after the step. Lengths are in grains.

use std::error::Error;

use serde_json::{Value, json};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, RequestId, SpaceId};
use worldmesh_base::random::Random;
use worldmesh_base::time::{Tick, TickRate};
use worldmesh_map::movement::{Movement, Pose, Surface};
use worldmesh_map::{Chunk, Floor, Footing, Geometry, KnownFloor, MapInternals, MapOptions};
use worldmesh_map::{Mesh, MeshChunk, Walker, read_map};
use worldmesh_protocol::input::{Input, Step};
use worldmesh_protocol::{Change, Changes, Controls, GameSchema, Ground, Note, Quantum, Range};
use worldmesh_protocol::{TypeInfo, VERSIONS, Welcome};

const LEVEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../example-game/tower.gltf");
const WALKS: usize = 2500;
const STEPS_IN_WALK: usize = 40;
const RATE: TickRate = TickRate { hz: 30 };
const TOP_SPEED: f32 = 90.0;
const TILE_SIDE: i32 = 200;

type Checked<T> = Result<T, Box<dyn Error>>;

fn main() -> Checked<()> {
    let random = &mut Random::seeded(1);
    println!("{}", json!({ "tiles": on_tiles(random)?, "level": in_level(random)? }));
    Ok(())
}

/// Four chunks around the origin, in which one tile in four is a wall.
fn on_tiles(random: &mut Random) -> Checked<Value> {
    let mut floor = KnownFloor::new(TILE_SIDE);
    let mut notes = Vec::new();
    for place in [[-1, -1], [0, -1], [-1, 0], [0, 0]] {
        let rows = std::array::from_fn(|_| (random.bits() | random.bits()) as u32);
        floor.add(Chunk { place, rows }.into());
        notes.push(Note::Terrain(SpaceId::WORLD, Chunk { place, rows }.into()));
    }
    let bounds = Rect::of(Point::default()).grown(Chunk::SIDE * TILE_SIDE - 50);
    let start = |random: &mut Random| {
        let point = random.point_in(bounds);
        floor.is_floor_at(point).then_some(Footing { point, z: 0 })
    };
    let steps = walks(random, bounds, &floor, start)?;
    Ok(json!({ "stream": stream(bounds, Ground::Tiles(TILE_SIDE), notes), "steps": steps }))
}

/// The example game's tower, with some of its polygons closed.
fn in_level(random: &mut Random) -> Checked<Value> {
    let walker = Walker { radius: 0.6, height: 2.0, climb: 0.8, slope: 45.0 };
    let options = MapOptions { collision_layer: "", tile_size: 1.0, walker, bake_cache: None };
    let map = read_map(LEVEL.as_ref(), options)?;
    let Geometry::Mesh(baked) = map.geometry() else { return Err("that is no level".into()) };
    let mut mesh = Mesh::default();
    let mut notes = Vec::new();
    for (first, polygon) in baked.polygons() {
        let mut chunk = MeshChunk { first, polygons: vec![polygon.clone()] };
        chunk.polygons[0].is_closed = random.chance(0.1);
        mesh.add(chunk.clone());
        notes.push(Note::Polygons(SpaceId::WORLD, chunk));
    }
    let start = |random: &mut Random| {
        let floors = Vec::from_iter(mesh.floors_at(random.point_in(mesh.bounds())));
        floors.get(random.bits() as usize % floors.len().max(1)).map(|&(_, footing)| footing)
    };
    let steps = walks(random, map.space_bounds(), &mesh, start)?;
    Ok(json!({ "stream": stream(map.space_bounds(), Ground::Mesh, notes), "steps": steps }))
}

/// A walk keeps its stick for a while, so that it slides along walls and gets into corners.
fn walks(
    random: &mut Random,
    bounds: Rect,
    surface: &impl Surface,
    start: impl Fn(&mut Random) -> Option<Footing>,
) -> Checked<Vec<Value>> {
    let mut steps = Vec::new();
    while steps.len() < WALKS * STEPS_IN_WALK {
        let Some(footing) = start(random) else { continue };
        let mut pose = Pose::standing(SpaceId::WORLD, footing);
        let fastest = if random.chance(0.2) { TOP_SPEED } else { 15.0 };
        let speed = random.between(0.0, fastest);
        let movement = Movement { bounds, rate: RATE, top_speed: speed };
        let mut stick = [0; 2];
        for place in 0..STEPS_IN_WALK {
            if place == 0 || random.chance(0.2) {
                stick = stick.map(|_| random.bits() as i8);
            }
            let from = pose;
            let stride = movement.stride(step_with(stick)?.direction() * speed);
            pose.velocity = stride;
            movement.advance(&mut pose, Some(surface));
            steps.push(json!([
                from.point.x,
                from.point.y,
                from.z,
                stick[0],
                stick[1],
                f64::from(speed),
                stride[0],
                stride[1],
                pose.point.x,
                pose.point.y,
                pose.z
            ]));
        }
    }
    Ok(steps)
}

/// As a gateway reads it, since only then may a stick be longer than 127.
fn step_with([x, y]: [i8; 2]) -> Checked<Step> {
    let mut datagram = Controls::default().encode();
    datagram.extend([2, 9, 1, 1, 6, 0, 0, x as u8, y as u8, 0, 0]);
    match Controls::decode(&datagram)?.inputs[0].input {
        Input::Step(step) => Ok(step),
        _ => Err("that is no step".into()),
    }
}

fn stream(bounds: Rect, ground: Ground, notes: Vec<Note>) -> String {
    let mut schema = GameSchema { types: vec![TypeInfo::default()], ..GameSchema::default() };
    schema.add_kind(0, "player", None, Vec::new());
    schema.add_space(0, "world", bounds, ground);
    let welcome = Welcome {
        version: *VERSIONS.end(),
        player: EntityId(1),
        has_body: true,
        first_request: RequestId(1),
        pass: Vec::new(),
        gateways: Vec::new(),
        rate: RATE,
        top_speed: TOP_SPEED,
        view: Range { enter: 10_000, leave: 11_000 },
        quantum: Quantum { shift: 3 },
        bytes_per_second: 0,
        schema: schema.encode(),
    };
    let changes = notes.into_iter().map(Change::Note).collect();
    let changes = Changes { tick: Tick(1), anchor: Point::default(), radius: None, changes };
    [welcome.encode(), changes.encode()].concat().iter().map(|byte| format!("{byte:02x}")).collect()
}
