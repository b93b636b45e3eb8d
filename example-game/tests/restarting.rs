//! A rolling restart, while players trade.

use worldmesh::testing::Scenario;
use worldmesh_base::role::Role;
use worldmesh_cluster::process::Ending;

use super::*;
use crate::trade::Trade;

#[test]
fn replacing_every_process_in_turn_loses_no_input_and_leaves_no_request_in_doubt() {
    for seed in 0..4 {
        let mut cluster = start(Shape::default().seed(seed));
        let mut trade = Trade::default();
        let stage = cluster.stage(16);
        let bots = cluster.cast(trade.cast(&stage));
        for &bot in bots.iter() {
            cluster.take_events(bot);
        }
        cluster.run_for(seconds(3.0));
        for role in [Role::Node, Role::ObjectServer, Role::Gateway, Role::NodeMaster] {
            for old in cluster.running(role) {
                let own =
                    Vec::from_iter(bots.iter().map(|&bot| cluster.gateway_of(bot) == Some(old)));
                cluster.launch(role);
                cluster.run_for(seconds(0.7));
                cluster.retire(old);
                assert!(
                    cluster.run_until(seconds(10.0), |it| it.ending(old).is_some()),
                    "seed {seed}: {role}"
                );
                assert_eq!(cluster.ending(old), Some(Ending::Stopped));
                cluster.run_for(seconds(1.5));
                for (&bot, was_its_own) in bots.iter().zip(own) {
                    let events = cluster.take_events(bot);
                    let is_in_doubt = |event: &client::Event| {
                        matches!(
                            event,
                            client::Event::Answered {
                                outcome: Err(client::RequestError::Unknown),
                                ..
                            }
                        )
                    };
                    assert!(!events.iter().any(is_in_doubt), "seed {seed}: {role}");
                    let has_resumed =
                        events.iter().any(|event| matches!(event, client::Event::Resumed));
                    assert_eq!(has_resumed, was_its_own, "seed {seed}: {role}");
                }
            }
        }
        let report = cluster.finish_with(&mut trade);
        assert_eq!(report.violations, [""; 0], "seed {seed}");
        assert!(report.moves >= 16 && report.transactions > 100, "{report:?}");
    }
}

#[test]
fn when_all_are_asked_to_drain_at_once_they_all_stop_and_no_player_is_lost() {
    let mut cluster = start(fixed("game.npcs_per_player=0"));
    let ann = cluster.join_at(at(300.0, 400.0));
    let all = Vec::from_iter(
        [Role::Node, Role::ObjectServer, Role::Gateway]
            .into_iter()
            .flat_map(|role| cluster.running(role)),
    );
    for &id in all.iter() {
        cluster.retire(id);
    }
    assert!(cluster.run_until(seconds(5.0), |it| all.iter().all(|&id| it.ending(id).is_some())));
    assert!(
        cluster
            .run_until(seconds(1.0), |it| !it.is_connected(ann) || it.session(ann).is_resuming())
    );
    let mut cluster = cluster.restart(Example).unwrap();
    let ann = cluster.join();
    assert_eq!(player(&mut cluster, ann).position, at(300.0, 400.0));
}
