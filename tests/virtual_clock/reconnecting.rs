//! Clients that lose their gateway, or stop listening to it.

use std::cell::Cell;
use std::rc::Rc;

use worldmesh::client::{Channel, Event};
use worldmesh::testing::{Action, Part};
use worldmesh_base::id::ClientId;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario;
use worldmesh_bots::scenario::Crowd;
use worldmesh_gateway::Effect;
use worldmesh_protocol::{Change, CloseReason, Note, Notice};
use worldmesh_testkit::Place::{Client, Process};

use crate::lab::*;

#[test]
fn a_dead_gateways_player_resumes_at_another_in_the_same_body_and_channels() {
    let mut cluster = start(fixed());
    cluster.expect_faults();
    let [ann, bob] = cluster.strangers();
    let id = cluster.player(ann);
    let gateway = cluster.gateway_of(ann).unwrap();
    for bot in [ann, bob] {
        cluster.session_mut(bot).join_channel("guild").unwrap();
    }
    cluster.make(ann, |hero, _| {
        hero.diary = "not durable".into();
        Ok(())
    });
    cluster.kill(gateway);
    assert!(cluster.run_until(seconds(3.0), |it| it.take_events(ann).contains(&Event::Resumed)));
    cluster.run_for(seconds(20.0));

    assert_eq!(cluster.session(ann).field(id, "diary"), Some("not durable".to_owned()));
    assert_eq!(cluster.stored::<Vec<String>>(id, "notes").unwrap(), ["login"]);
    cluster.session_mut(bob).say(Channel::Named("guild".into()), "hello").unwrap();
    assert!(cluster.walk_to(ann, at(1005.0, 500.0)));
    assert!(cluster.take_events(ann).iter().any(|event| matches!(event, Event::Chat(_))));
    cluster.assert_clean();
}

#[test]
fn a_client_that_does_not_move_when_asked_is_closed_after_five_seconds_and_resumes() {
    let mut cluster = start(fixed());
    let [closes, seen] = notebook();
    cluster.expect_faults();
    let ann = cluster.join();
    cluster.tamper_downstream(move |_, effects| match &mut effects[..] {
        [Effect::Close(reason, _)] => closes.borrow_mut().push(*reason),
        [Effect::Stream(bytes)] => {
            if let Ok(Some(Notice::Changes(mut changes))) = Notice::decode(bytes) {
                changes.changes.retain(|change| *change != Change::Note(Note::Move));
                *bytes = changes.encode();
            }
        }
        _ => {}
    });
    let gateway = cluster.gateway_of(ann).unwrap();
    cluster.with_master(|master, now| master.drain(now, Role::Gateway, gateway)).unwrap();
    cluster.run_for(seconds(4.9));
    assert_eq!(*seen.borrow(), []);
    assert!(cluster.run_until(seconds(1.0), |it| it.take_events(ann).contains(&Event::Resumed)));
    assert_eq!(*seen.borrow(), [CloseReason::Failed]);
    assert_ne!(cluster.gateway_of(ann), Some(gateway));
}

#[test]
fn a_body_lingers_for_the_set_time_and_then_its_login_has_lapsed() {
    let mut cluster = start(fixed().gateways(1).set("gateway.linger_seconds=5"));
    let ann = cluster.join();
    let id = cluster.player(ann);
    let gateway = cluster.running(Role::Gateway)[0];
    cluster.kill(gateway);
    cluster.run_for(seconds(4.5));
    assert!(cluster.body::<Hero>(id).is_some());
    cluster.run_for(seconds(1.5));
    assert!(cluster.traces().is_empty());
    assert_eq!(cluster.stored::<Vec<String>>(id, "notes").unwrap(), ["login", "logout"]);
}

#[test]
fn the_timeout_of_an_old_connection_does_not_end_the_new_one() {
    for resumes in [true, false] {
        let mut cluster = start(fixed());
        let first = cluster.join();
        let id = cluster.player(first);
        let gateway = cluster.gateway_of(first).unwrap();
        // The old gateway hears neither that the connection has ended, nor that it is replaced.
        let lanes = [Client(ClientId(0)), Process(cluster.owner_of(id))];
        for from in lanes {
            cluster.cut(from, Process(gateway));
        }
        if resumes {
            cluster.interrupt(first)
        } else {
            cluster.disconnect(first)
        }
        let second = if resumes { first } else { cluster.rejoin(first) };
        for from in lanes {
            cluster.run_for(seconds(10.0));
            cluster.mend(from, Process(gateway));
        }
        cluster.run_for(seconds(20.0));
        assert!(cluster.is_connected(second) && cluster.walk_to(second, at(110.0, 100.0)));
        assert_eq!(cluster.bodies::<Hero>().len(), 1);
    }
}

#[test]
fn a_client_that_stops_reading_costs_a_bounded_amount_and_then_gets_the_present() {
    let run = |is_deaf: bool| {
        let mut cluster = start(fixed().gateways(1).steady(seconds(0.005)));
        let bounds = cluster.stage(0).bounds;
        let place = at(500.0, 500.0);
        let crowd = Crowd { at: place, radius: 100.0, disperse_after: None };
        let bots = cluster.cast(scenario::crowd(bounds, 30, 1, crowd));
        let ann = cluster.join_at(place);
        cluster.run_for(seconds(5.0));
        let queued = Rc::new(Cell::new(0));
        let count = queued.clone();
        cluster.tamper_downstream(move |bot, effects| {
            let is_queued = bot == ann && matches!(effects[..], [Effect::Stream(_)]);
            count.update(|count| count + usize::from(is_queued));
        });
        is_deaf.then(|| cluster.pause(ann));
        cluster.run_for(seconds(40.0));
        assert_eq!(queued.get() <= 40, is_deaf, "{queued:?}");

        is_deaf.then(|| cluster.resume(ann));
        cluster.run_for(seconds(0.5));
        let heroes = bots.into_iter().map(|bot| (cluster.hero(bot), cluster.player(bot)));
        for (hero, id) in Vec::from_iter(heroes) {
            let seen =
                cluster.session(ann).entity(id).map(|it| it.position.distance_to(hero.position));
            assert!(seen.map_or(hero.position.distance_to(place) > 70.0, |error| error < 2.0));
        }
        cluster.finish().input_latency_ms.p99
    };
    assert!(run(true) <= run(false) + 1.0);
}

#[test]
fn a_thousand_clients_resume_at_once() {
    let mut cluster = start(fixed().gateways(1));
    cluster.expect_faults();
    let idle = |index| {
        let place = at(f64::from(index % 32) * 62.0, f64::from(index / 32) * 62.0);
        Part::new(place, |_| Action::Rest)
    };
    let bots = cluster.cast((0..1000).map(idle).collect());
    let gateway = cluster.running(Role::Gateway)[0];
    let others = [(); 2].map(|()| cluster.start(Role::Gateway));
    cluster.run_for(seconds(0.5));
    cluster.kill(gateway);
    let is_back = |cluster: &Cluster, bot| {
        cluster.gateway_of(bot) != Some(gateway) && !cluster.session(bot).is_resuming()
    };
    assert!(cluster.run_until(seconds(5.0), |it| bots.iter().all(|&bot| is_back(it, bot))));
    let at_one = bots.iter().filter(|&&bot| cluster.gateway_of(bot) == Some(others[0])).count();
    assert!((400..600).contains(&at_one), "{at_one}");
    let report = cluster.finish();
    assert_eq!((report.resumes, report.violations), (1000, Vec::new()));
}

#[test]
fn a_login_outlasts_its_connection_and_its_object_server_in_the_middle_of_a_handoff() {
    let mut cluster = start(fixed());
    let [ann, bob] = cluster.strangers();
    let owner = cluster.owner_of(cluster.player(ann));
    let east = cluster.node_of(bob);
    cluster.cut(Process(owner), Process(east));
    cluster.head_for(ann, at(1010.0, 500.0));
    cluster.run_for(seconds(3.5));
    cluster.kill(owner);
    cluster.interrupt(ann);
    cluster.run_for(seconds(5.0));
    assert!(cluster.is_connected(ann) && cluster.walk_to(ann, at(1010.0, 500.0)));
}

#[test]
fn a_login_outlasts_its_connection_its_object_server_and_its_node_at_once() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    cluster.run_for(seconds(1.0));
    for victim in [cluster.owner_of(cluster.player(ann)), cluster.node_of(ann)] {
        cluster.kill(victim);
    }
    cluster.interrupt(ann);
    cluster.run_for(seconds(8.0));
    assert!(cluster.is_connected(ann) && cluster.walk_to(ann, at(110.0, 100.0)));
    assert_eq!(cluster.bodies::<Hero>().len(), 1);
}

#[test]
fn a_login_that_has_resumed_while_no_node_is_up_outlasts_its_object_server() {
    for end in [Cluster::retire, Cluster::kill] {
        let mut cluster = start(fixed().nodes(1));
        let ann = cluster.join();
        cluster.run_for(seconds(1.0));
        let node = cluster.node_of(ann);
        cluster.kill(node);
        cluster.run_for(seconds(0.5));
        cluster.interrupt(ann);
        cluster.run_for(seconds(0.5));
        let owner = cluster.owner_of(cluster.player(ann));
        end(&mut cluster, owner);
        cluster.run_for(seconds(1.5));
        cluster.start(Role::Node);
        let has_resumed = |it: &mut Cluster| it.take_events(ann).contains(&Event::Resumed);
        assert!(cluster.run_until(seconds(10.0), has_resumed), "{:?}", cluster.farewell(ann));
    }
}

#[test]
fn a_draining_object_server_whose_heir_dies_keeps_its_players_for_the_next() {
    let mut cluster = start(fixed());
    cluster.expect_faults();
    let players = cluster.strangers();
    let [leaving, heir] = players.map(|bot| cluster.owner_of(cluster.player(bot)));
    cluster.freeze(heir);
    cluster.retire(leaving);
    cluster.run_for(seconds(0.6));
    cluster.kill(heir);
    cluster.run_for(seconds(5.0));
    assert_eq!(cluster.running(Role::ObjectServer), [leaving]);

    let next = cluster.start(Role::ObjectServer);
    assert!(cluster.run_until(seconds(10.0), |it| it.running(Role::ObjectServer) == [next]));
    assert_eq!(players.map(|bot| cluster.is_connected(bot)), [true; 2]);
}

#[test]
fn the_world_takes_players_all_the_while_that_its_only_gateway_is_replaced() {
    let mut cluster = start(fixed().gateways(1));
    cluster.join();
    cluster.links().cluster_delay = seconds(0.04)..=seconds(0.04);
    for _ in 0..4 {
        let leaving = cluster.running(Role::Gateway)[0];
        cluster.start(Role::Gateway);
        cluster.retire(leaving);
        while cluster.ending(leaving).is_none() {
            assert!(cluster.status().ready);
            cluster.run_for(seconds(0.005));
        }
    }
}

#[test]
fn a_login_outlasts_its_gateway_and_its_node_dying_as_its_shard_is_ceded() {
    for wait in [0.0, 0.3, 0.6, 0.9] {
        let mut cluster = start(fixed().gateways(1));
        cluster.expect_faults();
        let ann = cluster.join();
        let gateway = cluster.gateway_of(ann).unwrap();
        let node = cluster.node_of(ann);
        let owner = cluster.owner_of(cluster.player(ann));
        cluster.retire(owner);
        cluster.run_for(seconds(wait / 2.0));
        cluster.kill(gateway);
        cluster.kill(node);
        cluster.start(Role::Gateway);
        let has_resumed = |it: &mut Cluster| it.take_events(ann).contains(&Event::Resumed);
        assert!(cluster.run_until(seconds(10.0), has_resumed), "{:?}", cluster.farewell(ann));
    }
}
