//! The example game, on a virtual cluster.

use std::time::Duration;

use worldmesh::testing::{Action, BotId, Part, Shape, VirtualCluster};
use worldmesh::{EntityId, Point};

use crate::game::{Example, NPC};

fn at(x: f64, y: f64) -> Point {
    Point::from_units(x, y).unwrap()
}

/// Four nodes whose borders stay at x = 1000 and y = 1000.
fn start(setting: &str) -> VirtualCluster<Example> {
    let settings = vec!["balance.enabled=false".into(), setting.into()];
    VirtualCluster::new(Example, Shape { settings, ..Shape::default() }).unwrap()
}

fn npcs(cluster: &mut VirtualCluster<Example>) -> Vec<EntityId> {
    cluster
        .bodies()
        .filter(|(_, state, _)| state.kind == NPC)
        .map(|(_, state, _)| state.id)
        .collect()
}

fn position(cluster: &VirtualCluster<Example>, bot: BotId) -> Point {
    cluster.session(bot).me().position
}

#[test]
fn npcs_appear_around_a_player_and_vanish_when_it_has_gone() {
    let mut cluster = start("game.npcs_per_player=6");
    let player = cluster.cast(vec![Part::new(at(1000.0, 1000.0), |_| Action::Rest)])[0];
    cluster.run_for(Duration::from_secs(5));
    assert_eq!((npcs(&mut cluster).len(), cluster.session(player).entities().count()), (6, 6));
    cluster.disconnect(player);
    assert!(cluster.run_until(Duration::from_secs(3), |cluster| cluster.traces().is_empty()));
}

#[test]
fn npcs_notice_a_player_and_follow_it_across_a_border() {
    let mut cluster = start("game.npcs_per_player=4");
    let mut ticks = 0;
    let player = cluster.cast(vec![Part::new(at(970.0, 500.0), move |moment| {
        ticks += 1;
        moment
            .walk_to(at(1040.0, 500.0))
            .filter(|_| ticks > 100 && ticks % 2 == 0)
            .unwrap_or(Action::Rest)
    })])[0];
    cluster.run_for(Duration::from_secs(4));
    let (followers, leader) = (npcs(&mut cluster), cluster.player(player));
    assert_eq!(followers.len(), 4);

    cluster.run_for(Duration::from_secs(25));
    for follower in followers {
        let (_, state, fields) =
            cluster.bodies().find(|(_, state, _)| state.id == follower).unwrap();
        assert!(
            fields.following == Some(leader)
                && state.pose.point.offset_to(at(1040.0, 500.0)).length() < 6.0
        );
    }
    assert!(cluster.finish().violations.is_empty());
}

#[test]
fn a_crowd_brings_about_its_share_of_npcs_and_no_more() {
    let mut cluster = start("game.npcs_per_player=4");
    let spot =
        |index: u32| at(980.0 + f64::from(index % 10) * 4.0, 980.0 + f64::from(index / 10) * 4.0);
    cluster.cast((0..100).map(|index| Part::new(spot(index), |_| Action::Rest)).collect());
    cluster.run_for(Duration::from_secs(15));
    assert!((320..=480).contains(&npcs(&mut cluster).len()), "{}", npcs(&mut cluster).len());
}

#[test]
fn a_player_makes_way_for_a_neighbour_over_a_border_only_with_avoidance() {
    let gap = |avoidance: bool| {
        let settings = vec!["game.npcs_per_player=0".into(), format!("game.avoidance={avoidance}")];
        let mut cluster =
            VirtualCluster::new(Example, Shape { settings, ..Shape::default() }).unwrap();
        let stander = Part::new(at(1000.1, 500.0), |_| Action::Rest);
        let nudger = Part::new(at(999.9, 500.0), |_| Action::Step(worldmesh::Step::default()));
        let bots = cluster.cast(vec![stander, nudger]);
        cluster.run_for(Duration::from_secs(3));
        position(&cluster, bots[0]).offset_to(position(&cluster, bots[1])).length()
    };
    assert!(gap(true) > 1.3 && gap(false) < 0.3, "{} and {}", gap(true), gap(false));
}

#[test]
fn a_player_walks_at_the_configured_speed() {
    let mut cluster = start("game.max_speed=5");
    let player = cluster.cast(vec![Part::new(at(100.0, 100.0), |moment| {
        moment.walk_to(at(900.0, 100.0)).unwrap()
    })])[0];
    let from = position(&cluster, player);
    cluster.run_for(Duration::from_secs(10));
    assert!((45.0..=51.0).contains(&from.offset_to(position(&cluster, player)).length()));
}
