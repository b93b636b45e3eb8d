//! Which gateway a player ends up on.

use std::collections::BTreeMap;

use worldmesh::testing::{BotId, Shape};
use worldmesh_bots::scenario;
use worldmesh_bots::scenario::Crowd;

use crate::lab::*;

fn wandering(shape: Shape) -> (Cluster, Vec<BotId>) {
    let mut cluster = start(shape.steady(seconds(0.005)));
    let bounds = cluster.stage(80).bounds;
    let bots = cluster.cast(scenario::wander(bounds, 80, 1));
    cluster.run_for(seconds(2.0));
    (cluster, bots)
}

fn largest_group(cluster: &Cluster, bots: &[BotId]) -> usize {
    let mut counts = BTreeMap::<_, usize>::new();
    for &bot in bots {
        *counts.entry(cluster.gateway_of(bot)).or_default() += 1;
    }
    counts.into_values().max().unwrap_or(0)
}

#[test]
fn the_players_on_one_nodes_ground_come_to_share_a_gateway_and_lose_nothing() {
    let (mut cluster, bots) = wandering(fixed().gateways(4));
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for bot in bots {
        let (player, states) = (cluster.player(bot), cluster.states());
        let node = states.into_iter().find(|(_, state, _)| state.id == player).map(|it| it.0);
        by_node.entry(node).or_default().push(bot);
    }
    let together: usize = by_node.values().map(|bots| largest_group(&cluster, bots)).sum();
    assert!(by_node.len() == 4 && together >= 64, "{together} of 80");
    let report = cluster.finish();
    assert!(report.violations.is_empty() && report.moves > 30, "{report:?}");
}

#[test]
fn a_crowd_in_one_place_does_not_pile_onto_one_gateway() {
    let mut cluster = start(fixed().gateways(4).steady(seconds(0.005)));
    let bounds = cluster.stage(100).bounds;
    let crowd = Crowd { at: at(300.0, 300.0), radius: 30.0, disperse_after: None };
    let bots = cluster.cast(scenario::crowd(bounds, 100, 1, crowd));
    cluster.run_for(seconds(6.0));
    assert!(largest_group(&cluster, &bots) <= 25 * 120 / 100 + 4);
    cluster.assert_clean();
}

#[test]
fn no_one_moves_among_three_gateways_or_if_that_is_turned_off() {
    for shape in [fixed().gateways(3), fixed().gateways(4).set("gateway.follow_ground=false")] {
        assert_eq!(wandering(shape).0.finish().resumes, 0);
    }
}
