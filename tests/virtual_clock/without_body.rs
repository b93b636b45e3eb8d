//! Sessions without a body.

use worldmesh::Channel;
use worldmesh::client::Event;
use worldmesh::testing::Fault;

use crate::shared_data::hall::*;

/// Whether Ann is logged in, and whether she is in the world.
fn presence(stage: &mut Stage) -> (bool, bool) {
    let ann = stage.cluster.player(stage.ann);
    let found = stage.run(move |_, transaction| transaction.players(&[ann])).remove(0);
    assert_eq!(found.place.is_some(), stage.cluster.body::<Visitor>(ann).is_some());
    (found.is_online, found.place.is_some())
}

#[test]
fn a_new_player_asks_watches_and_chats_without_ever_having_a_body() {
    let mut stage = Stage::new();
    let bob = std::mem::replace(&mut stage.ann, stage.cluster.join_without_body(None));
    let ann = stage.cluster.player(stage.ann);
    // Longer than a gateway waits for a body.
    stage.cluster.run_for(seconds(25.0));
    stage.run(move |guild, transaction| {
        guild.gold = 7;
        transaction.add_watcher(reds(), ann)
    });
    stage.cluster.session_mut(bob).say(Channel::Whisper(ann), "hello").unwrap();
    stage.cluster.run_for(seconds(1.0));
    let session = stage.cluster.session(stage.ann);
    assert!(!session.has_body() && session.entities().count() == 0);
    assert_eq!(session.watched(reds()).unwrap().field("gold"), Some(7));
    assert!(stage.cluster.take_events(stage.ann).iter().any(|it| matches!(it, Event::Chat(_))));
    assert_eq!(presence(&mut stage), (true, false));
    assert_eq!(stage.cluster.finish().violations, [""; 0]);
    stage.cluster.run_for(seconds(2.0));
    assert!(!stage.cluster.traces().contains(&ann));
}

#[test]
fn such_a_login_puts_the_body_away_and_the_next_finds_it_where_it_stood() {
    let mut stage = Stage::new();
    assert!(stage.cluster.walk_to(stage.ann, at(60.0, 50.0)));
    let stood = stage.cluster.session(stage.ann).me().position;
    stage.ann = stage.cluster.join_without_body(Some(stage.ann));
    stage.cluster.run_for(seconds(2.0));
    assert_eq!(presence(&mut stage), (true, false));
    stage.ann = stage.cluster.rejoin(stage.ann);
    assert_eq!(presence(&mut stage), (true, true));
    assert_eq!(stage.cluster.session(stage.ann).me().position, stood);
}

#[test]
fn it_outlasts_the_death_of_its_gateway_and_of_its_object_server() {
    for has_had_body in [false, true] {
        let mut stage = Stage::new();
        stage.ann = stage.cluster.join_without_body(has_had_body.then_some(stage.ann));
        let ann = stage.cluster.player(stage.ann);
        for fault in [
            Fault::ObjectServerCrash(ann),
            Fault::GatewayCrash(stage.ann),
            Fault::ObjectServerCrash(ann),
        ] {
            stage.cluster.cause(fault);
            assert_eq!(presence(&mut stage), (true, false), "{fault:?}");
        }
        let owner = stage.cluster.owner_of(ann);
        stage.cluster.retire(owner);
        stage.cluster.run_for(seconds(3.0));
        assert_eq!(presence(&mut stage), (true, false));
    }
}

#[test]
fn a_draining_gateway_asks_it_to_move() {
    let mut stage = Stage::new();
    stage.ann = stage.cluster.join_without_body(None);
    let gateway = stage.cluster.gateway_of(stage.ann).unwrap();
    stage.cluster.launch(worldmesh_base::role::Role::Gateway);
    stage.cluster.run_for(seconds(1.0));
    stage.cluster.retire(gateway);
    stage.cluster.run_for(seconds(3.0));
    assert!(stage.cluster.session(stage.ann).has_moved());
    assert_eq!(presence(&mut stage), (true, false));
}
