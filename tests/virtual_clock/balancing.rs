//! The layout following the load.

use worldmesh_admin_api::{EventKind, Node};
use worldmesh_base::role::Role;
use worldmesh_bots::scenario;
use worldmesh_bots::scenario::Crowd;
use worldmesh_client::{Point, Rect, Vec2};
use worldmesh_master_core::Refused;
use worldmesh_testkit::BotId;

use crate::probe::*;

fn nodes(cluster: &mut Cluster) -> Vec<Node> {
    cluster.with_master(|master, _| master.nodes())
}

fn count_events(cluster: &mut Cluster, kind: EventKind) -> usize {
    cluster
        .with_master(|master, _| master.events())
        .iter()
        .filter(|event| event.kind == kind)
        .count()
}

/// A player in the midst of so many hundred drifters.
fn flock(cluster: &mut Cluster, centre: Point, hundreds: usize, drift: Vec2) -> BotId {
    let shepherd = cluster.puppet(centre);
    cluster.order(shepherd, vec![press(button::FLOCK, drift); hundreds]);
    shepherd
}

#[test]
fn a_crowd_is_split_left_alone_and_merged_when_it_has_gone() {
    let mut cluster = start(shape(&["balance.min_load=0.0005"]));
    let crowd = Crowd { at: at(500.0, 500.0), radius: 40.0, disperse_after: Some(seconds(26.0)) };
    cluster.cast(scenario::crowd(Rect::from_units([0.0, 0.0, 2000.0, 2000.0]), 200, 1, crowd));
    cluster.run_for(seconds(15.0));
    let settled = cluster.status();
    assert!(settled.imbalance <= 1.25, "{settled:?}");
    assert!(cluster.with_master(|master, _| master.regions()).len() > 4);

    cluster.run_for(seconds(10.0));
    assert!(cluster.status().layout_version.0 <= settled.layout_version.0 + 1);
    cluster.run_for(seconds(22.0));
    assert_eq!(cluster.with_master(|master, _| master.regions()).len(), 4);
    assert!(
        count_events(&mut cluster, EventKind::Split) > 0
            && count_events(&mut cluster, EventKind::Merge) > 0
    );
    cluster.finish_clean();
}

#[test]
fn with_balancing_off_or_too_little_load_the_layout_stays() {
    for setting in ["balance.enabled=false", "balance.min_load=0.5"] {
        let mut cluster = start(shape(&[setting, "game.flock_radius=60"]));
        let before = cluster.status().layout_version;
        flock(&mut cluster, at(500.0, 500.0), 10, Vec2::ZERO);
        cluster.run_for(seconds(14.0));
        let after = cluster.status();
        assert!(after.layout_version == before && after.imbalance > 3.9, "{setting}: {after:?}");
    }
}

#[test]
fn a_node_that_joins_later_takes_its_share() {
    let mut cluster = start(shape(&["game.flock_radius=80"]).nodes(2));
    flock(&mut cluster, at(500.0, 500.0), 15, Vec2::ZERO);
    cluster.run_for(seconds(8.0));
    let newcomer = cluster.start(Role::Node);
    cluster.run_for(seconds(5.0));
    assert!(nodes(&mut cluster).iter().any(|node| node.id == newcomer && node.bodies > 400));
    assert!(cluster.status().imbalance <= 1.25);
    cluster.finish_clean();
}

#[test]
fn a_node_that_joins_a_quiet_world_takes_its_share_of_the_ground() {
    let mut cluster = start(shape(&[]));
    cluster.puppet(at(500.0, 500.0));
    let newcomer = cluster.start(Role::Node);
    cluster.run_for(seconds(1.0));
    let regions = cluster.with_master(|master, _| master.regions());
    let area: f64 = regions
        .iter()
        .filter(|region| region.node == newcomer)
        .map(|region| Rect::from_units(region.rect).area())
        .sum();
    assert!((area / 4e6 - 0.2).abs() < 0.01, "{regions:?}");
}

#[test]
fn a_drained_node_empties_and_the_last_one_cannot_be_drained() {
    let mut cluster = start(shape(&["game.flock_radius=60"]).nodes(3));
    flock(&mut cluster, at(500.0, 500.0), 10, Vec2::X / 4.0);
    cluster.run_for(seconds(8.0));
    let [first, second, last] =
        nodes(&mut cluster).iter().map(|node| node.id).collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    for node in [first, second] {
        cluster.with_master(|master, now| master.drain(now, Role::Node, node)).unwrap();
        cluster.run_for(seconds(3.0));
        assert!(cluster.states().all(|(holder, ..)| holder != node));
    }
    assert_eq!(cluster.states().count(), 1001);
    assert!(matches!(
        cluster.with_master(|master, now| master.drain(now, Role::Node, last)),
        Err(Refused::Conflict(_))
    ));
    cluster.finish_clean();
}

#[test]
fn a_split_survives_its_target_draining_and_further_splits_while_it_migrates() {
    for seed in 0..4 {
        let mut cluster = start(
            shape(&[
                "game.flock_radius=60",
                "balance.migrations_per_second=40",
                "balance.min_load=0",
            ])
            .seed(seed),
        );
        let shepherd = flock(&mut cluster, at(500.0, 500.0), 10, Vec2::new(0.2, 0.1));
        let source = cluster.player_body(shepherd).0;
        cluster.cast(scenario::wander(Rect::from_units([450.0, 450.0, 550.0, 550.0]), 10, seed));
        assert!(
            cluster.run_until(seconds(10.0), |cluster| count_events(cluster, EventKind::Split) > 0)
        );

        cluster.run_for(seconds(0.02 + 0.4 * seed as f64));
        let target =
            nodes(&mut cluster).iter().map(|node| node.id).find(|&node| node != source).unwrap();
        cluster.with_master(|master, now| master.drain(now, Role::Node, target)).unwrap();
        cluster.run_for(seconds(1.0));
        cluster.start(Role::Node);
        assert!(
            cluster.states().filter(|&(node, ..)| node == source).count() > 600,
            "the first split is still migrating"
        );

        cluster.run_for(seconds(25.0));
        assert!(cluster.states().all(|(node, ..)| node != target));
        assert_eq!(cluster.status().bodies / 20, 1011 / 20, "all but those in flight");
        assert!(cluster.status().imbalance <= 1.3, "seed {seed}: {:?}", cluster.status());
        cluster.finish_clean();
    }
}

#[test]
fn everyone_on_one_point_causes_no_splitting() {
    let mut cluster = start(shape(&[]));
    let before = cluster.status().layout_version;
    let shepherd = cluster.puppet(at(500.0, 500.0));
    cluster.order(shepherd, [press(button::PILE, Vec2::ZERO); 5]);
    cluster.run_for(seconds(25.0));
    assert!(
        nodes(&mut cluster).iter().any(|node| node.load > 0.005),
        "the load is worth splitting"
    );
    assert_eq!(cluster.status().layout_version, before);
}

#[test]
fn sixty_four_nodes_settle_under_three_moving_crowds() {
    let mut cluster = start(
        shape(&["world.bounds=[0,0,4000,4000]", "game.flock_radius=200", "balance.min_load=0"])
            .nodes(64),
    );
    let crowds = [
        (at(750.0, 750.0), 100, Vec2::X),
        (at(3000.0, 1100.0), 60, Vec2::NEG_ONE),
        (at(1900.0, 3250.0), 40, Vec2::NEG_Y),
    ];
    let shepherds = crowds.map(|(centre, hundreds, way)| {
        flock(&mut cluster, centre, hundreds, way.normalize() * 0.4)
    });
    assert!(cluster.run_until(seconds(10.0), |cluster| {
        shepherds.iter().all(|&s| cluster.session(s).me().last_input() > 40)
            && cluster.status().bodies > 19_500
    }));
    cluster.run_for(seconds(10.0));

    let imbalances: Vec<f64> = (0..12)
        .map(|_| {
            cluster.run_for(seconds(1.0));
            cluster.status().imbalance
        })
        .collect();
    println!("imbalance, each second: {imbalances:.2?}");
    assert!(imbalances.iter().all(|&imbalance| imbalance <= 1.25));
    let mut entities = cluster.traces();
    entities.sort();
    entities.dedup();
    assert_eq!(entities.len(), 20_003);
    assert!(cluster.states().all(|(_, _, fields)| beat(fields).breaks == 0));
}
