//! What many instances of one level cost. `LEVEL=FILE` tries another than the example game's tower.

use std::time::Duration;

use worldmesh_base::geometry::Rect;
use worldmesh_base::id::SpaceId;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario::{Action, Bot, Moment, Part};
use worldmesh_config::SettingError;
use worldmesh_game::space::Space;
use worldmesh_game::{Body, BodyHooks, Game, Journey, Kind, NewPlayer, Outcome, Rules, Spawn};
use worldmesh_testkit::{Shape, Simulation};

const TOWER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../example-game/tower.gltf");
const PLAYERS: usize = 500;

struct Dungeons;

impl BodyHooks<Dungeons> for () {
    fn command(&mut self, body: &mut Body<'_, Dungeons>, (): ()) -> Outcome {
        let middle = body.map_of("dungeon").ok_or("it has no map")?.nearest_spot(body.bounds().min);
        Ok(body.travel(Journey::to("dungeon", middle))?)
    }
}

impl Game for Dungeons {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let dungeon = Space::instance("dungeon", Rect::from_units([0.0, 0.0, 16.0, 16.0]));
        Ok(Rules::new(8.0).kind(Kind::of::<()>()).space(dungeon))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new((), player.random().point_in(bounds))
    }
}

/// The heap of all server processes together, with each player in the open world or in an instance of their own.
fn heap_bytes(are_inside: bool) -> i64 {
    let level = std::env::var("LEVEL").unwrap_or(TOWER.into());
    let shape = Shape::default()
        .set("world.bounds=[0,0,20000,20000]")
        .set(&format!("world.maps.dungeon={level}"));
    let shape = shape.set(concat!("world.bake_cache=", env!("CARGO_TARGET_TMPDIR")));
    let mut cluster = Simulation::new(Dungeons, shape).expect("it is valid");
    let parts = (0..PLAYERS).map(|_| Part::of(Idle));
    let bots = cluster.cast(parts.collect());
    for &bot in bots.iter().filter(|_| are_inside) {
        cluster.session_mut(bot).command(&()).expect("there is room");
    }
    let usage = cluster.measure(Duration::from_secs(2));
    let inside =
        bots.iter().filter(|&&bot| cluster.session(bot).me().space != SpaceId::WORLD).count();
    assert_eq!(inside, if are_inside { PLAYERS } else { 0 });
    println!(
        "{inside} instances after 2 s, and {:?} of CPU",
        usage.iter().map(|(_, it)| it.busy).sum::<Duration>()
    );
    cluster.run_for(Duration::from_secs(3));
    let roles = [Role::Node, Role::Gateway, Role::ObjectServer, Role::MapServer, Role::NodeMaster];
    let processes = Vec::from_iter(roles.into_iter().flat_map(|role| cluster.running(role)));
    let kill_all = || {
        for process in processes {
            cluster.kill(process);
        }
    };
    -allocation_counter::measure(kill_all).bytes_current
}

struct Idle;

impl Bot for Idle {
    fn act(&mut self, _: &mut Moment<'_>) -> Action {
        Action::Rest
    }
}

#[test]
fn five_hundred_instances_open_at_once_and_share_their_level() {
    let each = (heap_bytes(true) - heap_bytes(false)) / PLAYERS as i64;
    println!("{each} bytes for each instance");
    assert!((1..100_000).contains(&each));
}
