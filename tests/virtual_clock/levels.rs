//! 3D levels, a map for each space, and doors.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::client::Event;
use worldmesh::testing::{Action, BotId, Fault, Shape};
use worldmesh::*;
use worldmesh_bots::scenario::{StageInternals, wander};
use worldmesh_cluster::message::{Message, ToMember, ToNode};
use worldmesh_testkit::Simulation;

const TOWER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/example-game/tower.gltf");
const PORTCULLIS: &str = "portcullis";

struct Keep;

type Place = [f32; 3];

#[derive(Serialize, Deserialize)]
enum Order {
    Teleport(Place),
    Travel(String, Place),
    Leave,
    Door(String, bool),
    SendScout(Place),
    /// Notes what it senses within that height, and the spots that it draws as reachable.
    Look(f32),
}

#[derive(Default, Fields)]
struct Hero {
    #[field(owner)]
    sensed: usize,
    #[field(owner)]
    drawn: Vec<Place>,
}

#[derive(Default, Fields)]
struct Scout {
    goal: Place,
    way: String,
    z: f32,
    ticks: u32,
}

fn spot([x, y, z]: Place) -> Spot {
    Spot::new(Point::at(x.into(), y.into()), z)
}

impl Game for Keep {
    type Config = ();
    type Command = Order;
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let bounds = Rect::from_units([0.0, 0.0, 16.0, 16.0]);
        let vault = Space::instance("vault", bounds)
            .map("vault.tmx", include_bytes!("../../example-game/vault.tmx"));
        let rules =
            Rules::new(8.0).query_radius(10.0).kind(Kind::of::<Hero>()).kind(Kind::of::<Scout>());
        Ok(rules
            .space(vault)
            .space(Space::instance("annex", bounds))
            .space(Space::zone("field", bounds)))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Hero::default(), spot([30.0, 13.0, 4.0]))
    }
}

impl BodyHooks<Keep> for Hero {
    fn command(&mut self, body: &mut Body<'_, Keep>, order: Order) -> Outcome {
        match order {
            Order::Teleport(to) => body.teleport(spot(to)),
            Order::Travel(space, to) if to[2] == 0.0 => {
                body.travel(Journey::to(&space, spot(to).point()))?
            }
            Order::Travel(space, to) => body.travel(Journey::to(&space, spot(to)))?,
            Order::Leave => body.leave_instance(),
            Order::Door(name, is_open) => body.set_door(&name, is_open)?,
            Order::SendScout(goal) => {
                _ = body.spawn(Scout { goal, ..Scout::default() }, body.position())?
            }
            Order::Look(height) => {
                body.sense_within_height(height);
                self.sensed = body.count_nearby::<Hero>(10.0);
                let draws = (0..40).map(|_| body.random_reachable(9.0));
                self.drawn =
                    draws.map(|it| [it.point().to_units()[0] as f32, 0.0, it.z()]).collect();
            }
        }
        Ok(())
    }
}

impl BodyHooks<Keep> for Scout {
    fn tick(&mut self, body: &mut Body<'_, Keep>) -> Outcome {
        let way = body.walk_to(spot(self.goal), 8.0);
        self.way = format!("{way:?}");
        self.ticks += u32::from(way == Way::Walking);
        self.z = body.z();
        Ok(())
    }
}

/// The open world is the tower, on four nodes, and so is each annex.
fn shape() -> Shape {
    let shape = Shape::default()
        .set("balance.enabled=false")
        .set(concat!("world.bake_cache=", env!("CARGO_TARGET_TMPDIR")));
    shape.set(&format!("world.map={TOWER}")).set(&format!("world.maps.annex={TOWER}"))
}

fn start() -> Simulation {
    let mut cluster = Simulation::new(Keep, shape()).expect("it is valid");
    // That brings in the referee.
    cluster.expect_faults();
    cluster
}

fn order(cluster: &mut Simulation, bot: BotId, order: Order) {
    cluster.session_mut(bot).command(&order).expect("there is room");
    cluster.run_for(Duration::from_secs(1));
}

/// Walks along x for two seconds. Returns the whole units of where that ends, which the client must have foreseen.
#[track_caller]
fn push_east(cluster: &mut Simulation, bot: BotId) -> i32 {
    cluster.take_events(bot);
    for _ in 0..40 {
        cluster.act(bot, Action::Step(Step::towards(Vec2::X).expect("it is finite")));
    }
    cluster.run_for(Duration::from_secs(3));
    assert!(!cluster.take_events(bot).iter().any(|event| matches!(event, Event::Corrected { .. })));
    cluster.session(bot).me().position.to_units()[0] as i32
}

fn scout(cluster: &mut Simulation) -> Scout {
    cluster.run_for(Duration::from_secs(15));
    cluster
        .bodies::<Scout>()
        .into_iter()
        .map(|seen| seen.fields)
        .min_by_key(|it| it.ticks)
        .expect("one was sent")
}

#[test]
fn bots_wander_on_every_floor_across_borders_and_are_never_corrected() {
    let mut cluster = start();
    let opener = cluster.join();
    order(&mut cluster, opener, Order::Door(PORTCULLIS.into(), true));
    let stage = cluster.stage(40);
    let bots = cluster.cast(wander(stage.ground().clone(), 40, 1));
    let mut heights = std::collections::BTreeSet::new();
    for _ in 0..300 {
        cluster.run_for(Duration::from_millis(100));
        heights.extend(bots.iter().map(|&bot| cluster.session(bot).me().z.round() as i32));
    }
    let report = cluster.finish();
    assert_eq!((report.violations, report.corrections), (vec![], 0));
    assert!(report.handoffs > 50 && heights.len() >= 4, "{} {heights:?}", report.handoffs);
}

#[test]
fn a_player_keeps_to_their_floor_through_an_instance_a_logout_and_a_crash() {
    let mut cluster = start();
    let mut ann = cluster.join();
    let stood = cluster.session(ann).me().position;
    order(&mut cluster, ann, Order::Travel("vault".into(), [5.0, 12.0, 0.0]));
    assert_eq!(cluster.session(ann).me().z, 0.0);
    order(&mut cluster, ann, Order::Leave);
    order(&mut cluster, ann, Order::Travel("annex".into(), [47.0, 9.0, 8.0]));
    assert_eq!(cluster.session(ann).me().z, 8.0);
    cluster.disconnect(ann);
    cluster.run_for(Duration::from_secs(1));
    ann = cluster.rejoin(ann);
    cluster.cause(Fault::NodeCrash(cluster.player(ann)));
    let me = cluster.session(ann).me();
    assert_eq!((me.position, me.z), (stood, 4.0));
    assert_eq!(cluster.finish().violations, [""; 0]);
}

#[test]
fn a_door_opens_in_one_instance_for_steps_and_clients_and_outlasts_any_crash() {
    for (space, door, place, shut_at) in
        [("vault", "gate", [10.0, 12.0, 0.0], 13), ("annex", PORTCULLIS, [30.0, 13.0, 4.0], 33)]
    {
        let mut cluster = start();
        let [ann, bob] = [(); 2].map(|()| cluster.join());
        for bot in [ann, bob] {
            order(&mut cluster, bot, Order::Travel(space.into(), place));
        }
        assert_eq!(push_east(&mut cluster, ann), shut_at);
        // The master dies before it can hear of this.
        let master = cluster.running(worldmesh_base::role::Role::NodeMaster)[0];
        cluster.kill(master);
        order(&mut cluster, ann, Order::Door(door.into(), true));
        cluster.launch(worldmesh_base::role::Role::NodeMaster);
        cluster.run_for(Duration::from_secs(8));
        let id = cluster.player(ann);
        for fault in [
            Fault::NodeCrash(id),
            Fault::MasterCrash,
            Fault::GatewayCrash(ann),
            Fault::ObjectServerCrash(id),
        ] {
            cluster.cause(fault);
        }
        assert!(push_east(&mut cluster, ann) > shut_at + 8, "{space}");
        assert_eq!(push_east(&mut cluster, bob), shut_at);

        order(&mut cluster, ann, Order::Door(door.into(), false));
        order(&mut cluster, ann, Order::Teleport(place));
        assert_eq!(push_east(&mut cluster, ann), shut_at);
        assert_eq!((cluster.check_doors_settle(), cluster.finish().violations), (None, vec![]));
    }
}

#[test]
fn paths_follow_doors_and_take_links() {
    let mut cluster = start();
    let ann = cluster.join();
    order(&mut cluster, ann, Order::SendScout([50.0, 8.0, 8.0]));
    let roundabout = scout(&mut cluster);
    order(&mut cluster, ann, Order::Door(PORTCULLIS.into(), true));
    order(&mut cluster, ann, Order::SendScout([50.0, 8.0, 8.0]));
    let direct = scout(&mut cluster);
    assert_eq!([&roundabout, &direct].map(|it| (it.way.as_str(), it.z)), [("Arrived", 8.0); 2]);
    assert!(direct.ticks < 60 && roundabout.ticks > 150, "{} {}", direct.ticks, roundabout.ticks);

    let mut cluster = start();
    let ann = cluster.join();
    order(&mut cluster, ann, Order::Travel("vault".into(), [5.0, 12.0, 0.0]));
    order(&mut cluster, ann, Order::SendScout([38.0, 12.0, 0.0]));
    assert_eq!(scout(&mut cluster).way, "Unreachable");
    order(&mut cluster, ann, Order::Door("gate".into(), true));
    assert_eq!(scout(&mut cluster).way, "Arrived");
}

#[test]
fn a_hook_tells_floors_apart_and_draws_only_what_it_could_walk_to() {
    let mut cluster = start();
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    order(&mut cluster, bob, Order::Teleport([30.0, 13.0, 0.0]));
    for (height, sensed) in [(0.0, 1), (3.0, 0), (5.0, 1)] {
        order(&mut cluster, ann, Order::Look(height));
        let hero = cluster.body::<Hero>(cluster.player(ann)).unwrap().fields;
        assert_eq!(hero.sensed, sensed);
        assert!(
            hero.drawn.iter().all(|&[x, _, z]| (21.0..33.5).contains(&x) && z == 4.0),
            "{:?}",
            hero.drawn
        );
        assert!(hero.drawn.iter().any(|&[x, ..]| x < 27.0));
    }
    order(&mut cluster, ann, Order::Door("hatch".into(), true));
    let is_refusal = |event: &Event| matches!(event, Event::Refused { why, .. } if why.contains("no door `hatch`"));
    assert!(cluster.take_events(ann).iter().any(is_refusal));
}

#[test]
fn a_map_brings_its_bounds_overrides_the_rules_and_must_name_a_space() {
    let mut cluster =
        Simulation::new(Keep, shape().set(&format!("world.maps.vault={TOWER}"))).unwrap();
    let ann = cluster.join();
    let spaces = &cluster.session(ann).world().spaces;
    let grounds =
        Vec::from_iter(spaces.iter().map(|it| (it.ground, it.bounds.to_units()[2].round())));
    assert_eq!(
        grounds,
        [[(client::Ground::Mesh, 55.0); 3].as_slice(), &[(client::Ground::Open, 16.0)]].concat()
    );

    let error = Simulation::new(Keep, shape().set(&format!("world.maps.anex={TOWER}")))
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("`world.maps.anex` names no zone or instance") && error.contains("annex"),
        "{error}"
    );
}

#[test]
fn the_referee_catches_a_body_off_the_floor_and_a_door_that_has_not_reached_a_client() {
    let mut cluster = start();
    cluster.tamper(|_, message| {
        match message {
            Message::Node(ToNode::Grant { body, .. }) => body.state.pose.z += 9,
            Message::Member(ToMember::DirectoryChange(change)) => {
                for layout in
                    change.layout.spaces.iter_mut().filter_map(|(_, layout)| layout.as_mut())
                {
                    layout.doors.clear();
                }
            }
            _ => {}
        }
        true
    });
    let ann = cluster.join();
    order(&mut cluster, ann, Order::Door(PORTCULLIS.into(), true));
    assert!(cluster.check_doors_settle().is_some_and(|it| it.contains("wrong about a door")));
    assert!(cluster.finish().violations.iter().any(|it| it.contains("off the floor")));
}

#[test]
fn an_open_instance_keeps_its_map_and_the_next_has_the_new_one() {
    let mut cluster = start();
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    order(&mut cluster, ann, Order::Travel("annex".into(), [30.0, 13.0, 4.0]));
    let vault = concat!(env!("CARGO_MANIFEST_DIR"), "/example-game/vault.tmx");
    cluster.reload_with(&format!("world.maps.annex={vault}")).unwrap();
    order(&mut cluster, bob, Order::Travel("annex".into(), [5.0, 12.0, 0.0]));
    assert_eq!(cluster.session(bob).is_floor(Point::at(5.0, 12.0)), Some(true));
    assert!(
        cluster.session(bob).floor_polygons().len() < cluster.session(ann).floor_polygons().len()
    );
    assert_eq!((push_east(&mut cluster, ann), cluster.session(ann).me().z), (33, 4.0));
    assert_eq!(cluster.finish().violations, [""; 0]);
}
