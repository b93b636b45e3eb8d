//! A world with a map: walls, paths, the map server, and monsters from the map's objects.

use tempfile::TempDir;
use worldmesh::{Random, Step, Vec2};
use worldmesh_base::role::Role;

use super::*;
use crate::monster::{Monster, State};

/// A field of 200 tiles a side, whose borders are at 100. A wall runs along x = 96 from y = 40 to 60, and the
/// cell at (20, 20) has no door.
fn is_wall(x: i32, y: i32) -> bool {
    x == 96 && (40..60).contains(&y) || (x - 20).abs().max((y - 20).abs()) == 3
}

fn draw(folder: &TempDir, is_wall: impl Fn(i32, i32) -> bool, objects: &str) -> Shape {
    let tiles =
        Vec::from_iter((0..200 * 200).map(|i| if is_wall(i % 200, i / 200) { "1" } else { "0" }));
    let text = format!(
        r#"<map width="200" height="200" tilewidth="1" tileheight="1">
        <layer name="Collision" width="200" height="200"><data encoding="csv">{}</data></layer>
        <objectgroup>{objects}</objectgroup></map>"#,
        tiles.join(",")
    );
    let file = folder.path().join("field.tmx");
    std::fs::write(&file, text).expect("it can be written");
    fixed("game.npcs_per_player=0").set(&format!("world.map={}", file.display()))
}

fn field(objects: &str) -> Cluster {
    start(draw(&TempDir::new().expect("there is room for a directory"), is_wall, objects))
}

fn rats(count: u32, [x, y, side]: [u32; 3]) -> String {
    format!(
        r#"<object name="rat" type="spawn" x="{x}" y="{y}" width="{side}" height="{side}">
        <properties><property name="count" value="{count}"/></properties></object>"#
    )
}

fn stands_in_wall(point: Point) -> bool {
    let [x, y] = point.to_units();
    is_wall(x.floor() as i32, y.floor() as i32)
}

fn rat(cluster: &mut Cluster) -> Seen<Monster> {
    let rat = cluster.bodies::<Monster>().pop().expect("the map has a rat");
    assert!(!stands_in_wall(rat.position), "{rat:?}");
    rat
}

/// A rat west of the wall, which has seen a player who is now east of it and over the border.
fn provoke(cluster: &mut Cluster) -> BotId {
    let ann = cluster.join_at(at(92.0, 48.0));
    assert!(cluster.run_until(seconds(5.0), |it| matches!(rat(it).fields.state, State::Attack(_))));
    cluster.session_mut(ann).teleport(at(104.0, 48.0)).expect("there is room");
    ann
}

#[test]
fn with_150_ms_of_round_trip_jitter_and_loss_a_walk_along_walls_and_across_borders_needs_no_correction()
 {
    // It runs across the border at y = 100, with the one at x = 100 close behind the walker.
    let is_wall = |x, y| x == 104 && (80..120).contains(&y);
    let folder = TempDir::new().unwrap();
    for seed in 0..5 {
        let mut shape = draw(&folder, is_wall, "").seed(seed);
        shape.links.client_delay = seconds(0.06)..=seconds(0.09);
        shape.links.datagram_loss = 0.05;
        let mut cluster = start(shape);
        let ann = cluster.join_at(at(94.0, 94.0));
        cluster.take_events(ann);
        let (mut nodes, mut ticks_at_the_wall) = (Vec::new(), 0);
        for tick in 0..1200 {
            let [x, y] = [[0.9, 0.0], [0.6, 0.8], [-0.7, 0.0], [0.0, -0.8]][tick / 40 % 4];
            cluster.session_mut(ann).step(Step::towards(Vec2::new(x, y)).unwrap()).unwrap();
            cluster.run_for(seconds(0.05));
            let [x, _] = cluster.session(ann).me().position.to_units();
            ticks_at_the_wall += u32::from(x > 103.99);
            nodes.extend(cluster.session(ann).borders().map(|borders| borders.node));
            if tick == 0 {
                cluster.session_mut(ann).show_borders(true).unwrap();
            }
        }
        nodes.dedup();
        assert!(nodes.len() > 20 && ticks_at_the_wall > 200, "{nodes:?}, {ticks_at_the_wall}");
        let events = cluster.take_events(ann);
        assert!(!events.iter().any(|event| matches!(event, client::Event::Corrected { .. })));
    }
}

#[test]
fn a_wall_stops_a_dash_and_the_client_is_corrected_once() {
    let mut cluster = field("");
    let ann = cluster.join_at(at(94.0, 50.0));
    let aim = worldmesh::Aim::new(0.5, 0.0).unwrap();
    cluster.session_mut(ann).step(Step::default().with_aim(aim)).unwrap();
    cluster.take_events(ann);
    order(&mut cluster, ann, Command::Dash);
    let end = player(&mut cluster, ann).position;
    assert!(end.distance_to(at(96.0, 52.3)) < 0.1, "{end:?}");
    assert_eq!(cluster.session(ann).predicted_position(), end);
    let events = cluster.take_events(ann);
    assert!(events.iter().filter(|it| matches!(it, client::Event::Corrected { .. })).count() <= 1);
}

#[test]
fn a_wall_stops_a_player_and_the_client_predicts_it() {
    let mut cluster = field("");
    let ann = cluster.join_at(at(94.0, 50.0));
    let mut random = Random::seeded(1);
    assert_eq!(cluster.session(ann).is_floor(at(96.5, 50.0)), Some(false));
    cluster.take_events(ann);
    for _ in 0..60 {
        let step = Step::towards(Vec2::new(1.0, random.between(-0.8, 0.8)).normalize()).unwrap();
        cluster.session_mut(ann).step(step).unwrap();
        cluster.run_for(seconds(0.05));
    }
    cluster.run_for(seconds(0.5));
    assert!((95.5..96.0).contains(&player(&mut cluster, ann).position.to_units()[0]));
    let events = cluster.take_events(ann);
    assert!(!events.iter().any(|event| matches!(event, client::Event::Corrected { .. })));
}

#[test]
fn a_bot_walks_around_a_wall_and_gives_up_on_a_cell_with_no_door() {
    let mut cluster = field("");
    let ann = cluster.join_at(at(90.0, 50.0));
    assert!(cluster.walk_to(ann, at(110.0, 50.0)) && !cluster.walk_to(ann, at(20.5, 20.5)));
    assert_eq!(cluster.finish().violations, [""; 0]);
}

#[test]
fn a_monster_chases_around_a_wall_and_over_a_border_and_goes_home() {
    let mut cluster = field(&rats(1, [93, 44, 1]));
    let ann = provoke(&mut cluster);
    let before = rat(&mut cluster);
    let has_caught_up = |cluster: &mut Cluster| {
        let rat = rat(cluster);
        rat.position.distance_to(at(104.0, 48.0)) < 4.0
            && matches!(rat.fields.state, State::Attack(_))
    };
    assert!(cluster.run_until(seconds(10.0), has_caught_up), "{:?}", rat(&mut cluster));
    cluster.session_mut(ann).teleport(at(112.0, 48.0)).unwrap();
    assert!(cluster.run_until(seconds(5.0), |it| rat(it).node != before.node));

    cluster.disconnect(ann);
    let is_home =
        |cluster: &mut Cluster| rat(cluster).position.distance_to(before.fields.home) < 3.5;
    assert!(
        cluster.run_until(seconds(15.0), |it| is_home(it) && rat(it).position.x < at(96.0, 0.0).x)
    );
    assert_eq!(cluster.hook_failures(), (0, None));
}

#[test]
fn the_death_of_the_map_server_only_delays_a_chase() {
    let mut cluster = field(&rats(1, [93, 44, 1]));
    let server = cluster.running(Role::MapServer)[0];
    cluster.kill(server);
    provoke(&mut cluster);
    let is_past_the_wall = |cluster: &mut Cluster| rat(cluster).position.x > at(97.0, 0.0).x;
    assert!(!cluster.run_until(seconds(8.0), is_past_the_wall));
    cluster.launch(Role::MapServer);
    assert!(cluster.run_until(seconds(8.0), is_past_the_wall));
}

#[test]
fn monsters_sleep_at_next_to_no_cost_until_a_player_comes_near() {
    let mut cluster = field(&rats(500, [130, 130, 20]));
    let census = |cluster: &mut Cluster| {
        cluster.run_for(seconds(6.0));
        let nodes = cluster.with_master(|master, _| master.nodes());
        nodes
            .iter()
            .fold((0, 0.0), |(sleepers, load), node| (sleepers + node.sleepers, load + node.load))
    };
    cluster.join_at(at(10.0, 190.0));
    cluster.run_for(seconds(6.0));
    let (sleepers, load_asleep) = census(&mut cluster);
    assert_eq!(sleepers, 500);
    assert!(cluster.bodies::<Monster>().iter().all(|rat| rat.fields.name == "rat"));

    cluster.join_at(at(140.0, 140.0));
    let (sleepers, load_awake) = census(&mut cluster);
    assert!(
        sleepers == 0 && load_awake > 10.0 * load_asleep,
        "{sleepers}, {load_awake}, {load_asleep}"
    );
}

#[test]
fn a_player_who_was_saved_where_a_wall_now_stands_is_moved_to_the_nearest_floor() {
    let folder = TempDir::new().unwrap();
    let mut cluster = start(draw(&folder, |_, _| false, ""));
    cluster.join_at(at(50.5, 31.5));
    draw(&folder, |x, y| (40..60).contains(&x) && (30..60).contains(&y), "");
    let mut cluster = cluster.restart(Example).unwrap();
    let ann = cluster.join();
    assert_eq!(player(&mut cluster, ann).position.to_units().map(f64::floor), [50.0, 29.0]);
}

#[test]
fn a_warp_takes_a_player_to_its_destination() {
    let mut cluster = field(
        r#"<object type="warp" x="60" y="60" width="2" height="2"><properties>
        <property name="dest_x" value="150"/><property name="dest_y" value="170"/></properties></object>"#,
    );
    let ann = cluster.join_at(at(57.0, 61.0));
    cluster.head_for(ann, at(61.0, 61.0));
    assert!(
        cluster
            .run_until(seconds(3.0), |it| player(it, ann).position.distance_to(at(150.5, 170.5))
                < 2.0)
    );
}

#[test]
fn a_new_map_moves_those_in_its_walls_and_reaches_the_clients() {
    let folder = TempDir::new().unwrap();
    let mut cluster = start(draw(&folder, is_wall, &rats(1, [150, 150, 1])));
    cluster.expect_faults();
    let ann = cluster.join_at(at(120.5, 120.5));
    let is_new_wall = |x: i32, y: i32| {
        (118..122).contains(&x) && y > 100 || (x - 150).abs().max((y - 150).abs()) < 6
    };
    draw(&folder, is_new_wall, &rats(1, [150, 150, 1]));
    cluster.reload().unwrap();
    cluster.run_for(seconds(0.5));
    let position = player(&mut cluster, ann).position;
    assert_eq!(position, at(122.5, 120.5));
    let [x, y] = cluster.bodies::<Monster>()[0].position.to_units();
    assert!(!is_new_wall(x as i32, y as i32));
    let session = cluster.session(ann);
    assert_eq!(
        [at(120.5, 120.5), at(96.5, 100.5)].map(|it| session.is_floor(it)),
        [Some(false), Some(true)]
    );
    assert_eq!(session.predicted_position(), position);
}
