//! What the failure of each process, and of the store, costs.

use std::time::Duration;

use worldmesh::client::RequestError;
use worldmesh::testing::{BotId, Shape};
use worldmesh_admin_api::{EventKind, Region, State};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario;
use worldmesh_cluster::message::ToMaster;
use worldmesh_cluster::process::Ending;
use worldmesh_testkit::Place;

use crate::lab::*;

fn regions(cluster: &mut Cluster) -> Vec<Region> {
    cluster.with_master(|master, _| master.regions())
}

fn wanderers(cluster: &mut Cluster, count: usize) -> Vec<BotId> {
    let bounds = cluster.stage(count).bounds;
    let bots = cluster.cast(scenario::border(bounds, count, 1));
    cluster.run_for(seconds(2.0));
    bots
}

#[test]
fn a_dead_nodes_ground_is_spread_and_its_players_are_back_within_two_seconds() {
    for is_killed in [true, false] {
        let mut cluster = start(fixed());
        cluster.expect_faults();
        let ann = wanderers(&mut cluster, 20)[0];
        let node = cluster.node_of(ann);
        if is_killed {
            cluster.kill(node)
        } else {
            cluster.freeze(node)
        }
        cluster.run_for(seconds(10.0));
        cluster.thaw(node);
        cluster.run_for(seconds(1.0));
        assert_eq!(cluster.ending(node), (!is_killed).then_some(Ending::Fenced));

        let regions = regions(&mut cluster);
        for survivor in cluster.running(Role::Node) {
            let own = regions.iter().filter(|region| region.node == survivor);
            let area: f64 = own.map(|Region { rect: [x, y, r, t], .. }| (r - x) * (t - y)).sum();
            assert!((0.3..0.37).contains(&(area / 4e6)), "{regions:?}");
        }
        let report = cluster.finish();
        assert!(
            report.violations.is_empty() && report.resumes == 0 && report.longest_gap_ms <= 2000.0,
            "{report:?}"
        );
    }
}

#[test]
fn a_dead_object_servers_players_keep_their_bodies_and_their_records() {
    let mut cluster = start(fixed().object_servers(1));
    let ann = cluster.join_at(at(500.0, 500.0));
    let imp = cluster.conjure(ann, Imp::default, at(501.0, 500.0));
    cluster.ask(ann, mint(3)).unwrap();
    cluster.kill(cluster.running(Role::ObjectServer)[0]);
    assert!(cluster.walk_to(ann, at(530.0, 500.0)));
    cluster.start(Role::ObjectServer);
    cluster.ask(ann, mint(1)).unwrap();
    assert!(cluster.coins(ann) == 4 && cluster.body::<Imp>(imp).is_some());
    assert_eq!(cluster.stored::<Vec<String>>(cluster.player(ann), "notes").unwrap(), ["login"]);
    cluster.assert_clean();
}

#[test]
fn shards_move_without_loss_when_an_object_server_joins_or_is_drained() {
    for seed in 0..4 {
        let mut cluster = start(fixed().seed(seed));
        let bots = wanderers(&mut cluster, 8);
        let players = Vec::from_iter(bots.iter().map(|&bot| cluster.player(bot)));
        let drained = cluster.running(Role::ObjectServer)[0];
        for &bot in &bots {
            cluster.take_events(bot);
            cluster.ask(bot, mint(100)).unwrap();
        }
        for number in 0..60 {
            for (&bot, &next) in bots.iter().zip(players.iter().cycle().skip(1)) {
                cluster.bid(bot, move |_, body| Ok(body.send(next, Message::Number(number))?));
                cluster.session_mut(bot).request(&pay(vec![next])).unwrap();
            }
            match number {
                10 => _ = cluster.launch(Role::ObjectServer),
                35 => cluster
                    .with_master(|master, now| master.drain(now, Role::ObjectServer, drained))
                    .map(drop)
                    .unwrap(),
                _ => {}
            }
            cluster.run_for(seconds(0.15));
        }
        cluster.run_for(seconds(3.0));
        let processes = cluster.with_master(|master, now| master.processes(now));
        assert_eq!(Vec::from_iter(processes.iter().filter_map(|it| it.shards)), [0, 128, 128]);
        for bot in bots {
            assert_eq!(answers(cluster.take_events(bot)), vec![Ok(()); 60], "seed {seed}");
            assert_eq!(cluster.hero(bot).fields.mind.numbers(), Vec::from_iter(0..60));
            assert_eq!(cluster.coins(bot), 100);
        }
        cluster.assert_clean();
    }
}

#[test]
fn the_world_ticks_on_without_a_master_and_the_next_has_the_same_layout() {
    for has_standby in [true, false] {
        let mut cluster = start(Shape::default().set("balance.min_load=0"));
        cluster.links().datagram_loss = 0.0;
        has_standby.then(|| cluster.launch(Role::NodeMaster));
        wanderers(&mut cluster, 20);
        cluster.start(Role::Node);
        cluster.run_for(seconds(3.0));
        let shape = |region: Region| (region.id, region.rect, region.node);
        let before = Vec::from_iter(regions(&mut cluster).into_iter().map(shape));

        cluster.kill(cluster.running(Role::NodeMaster)[0]);
        if !has_standby {
            cluster.run_for(seconds(10.0));
            cluster.launch(Role::NodeMaster);
        }
        assert!(cluster.run_until(seconds(4.0), |it| it.ask_master(|_, _| ()).is_some()));
        cluster.run_for(seconds(1.0));
        assert_eq!(Vec::from_iter(regions(&mut cluster).into_iter().map(shape)), before);
        cluster.join();
        let report = cluster.finish();
        assert!(report.violations.is_empty() && report.longest_gap_ms <= 250.0, "{report:?}");
    }
}

#[test]
fn a_process_that_says_goodbye_while_the_masters_change_has_not_died() {
    for role in [Role::Node, Role::ObjectServer, Role::Gateway] {
        let mut cluster = start(fixed());
        cluster.launch(Role::NodeMaster);
        let leaver = cluster.running(role)[0];
        cluster.tamper(|_, message| *message != ToMaster::Goodbye.into());
        cluster.retire(leaver);
        assert!(cluster.run_until(seconds(20.0), |it| it.ending(leaver).is_some()));
        cluster.retire(cluster.running(Role::NodeMaster)[0]);
        cluster.run_for(seconds(8.0));

        let events = cluster.with_master(|master, _| master.events());
        let ends = events.iter().filter(|it| matches!(it.kind, EventKind::Stop | EventKind::Death));
        let reason = format!("{role} {leaver} has left while no master led");
        assert_eq!(
            Vec::from_iter(ends.map(|it| (it.kind, &it.reason))),
            [(EventKind::Stop, &reason)]
        );
    }
}

#[test]
fn a_master_that_wakes_after_a_standby_has_taken_over_is_fenced() {
    let mut cluster = start(fixed());
    cluster.launch(Role::NodeMaster);
    wanderers(&mut cluster, 5);
    let first = cluster.running(Role::NodeMaster)[0];
    cluster.freeze(first);
    cluster.run_for(seconds(10.0));
    cluster.thaw(first);
    cluster.run_for(seconds(2.0));
    assert_eq!(cluster.ending(first), Some(Ending::Fenced));
    let processes = cluster.with_master(|master, now| master.processes(now));
    assert!(processes.iter().all(|it| (it.state == State::Up) == (it.id != first)));
    cluster.assert_clean();
}

#[test]
fn without_the_store_players_move_and_requests_end_within_a_bound_and_then_all_catches_up() {
    let outages: [fn(&mut Cluster); 2] = [
        |cluster| cluster.trouble_store(1.0, 0.0),
        |cluster| cluster.links().store_delay = seconds(30.0)..=seconds(30.0),
    ];
    for outage in outages {
        let mut cluster = start(fixed());
        let [ann, bob] = cluster.strangers();
        let links = cluster.links().clone();
        cluster.ask(ann, mint(5)).unwrap();
        outage(&mut cluster);
        let payee = cluster.player(bob);
        let payment = pay(vec![cluster.player(bob)]);
        let request = cluster.session_mut(ann).request(&payment).unwrap();
        cluster.make(ann, move |_, body| Ok(body.send_to_record(payee, mint(10))?));
        assert!(cluster.walk_to(ann, at(1070.0, 500.0)));
        assert!(matches!(
            answers(cluster.take_events(ann))[..],
            [Err(RequestError::Unknown | RequestError::Unavailable(_))]
        ));

        cluster.trouble_store(0.0, 0.0);
        *cluster.links() = links;
        cluster.run_for(seconds(35.0));
        cluster.session_mut(ann).repeat_request(request, &payment).unwrap();
        cluster.run_for(seconds(1.0));
        assert_eq!(answers(cluster.take_events(ann)), [Ok(())]);
        assert_eq!([ann, bob].map(|bot| cluster.coins(bot)), [4, 11]);
        cluster.assert_clean();
    }
}

#[test]
fn killing_or_freezing_any_process_at_any_step_of_a_trade_keeps_the_totals() {
    type Victim = fn(&mut Cluster, [BotId; 2]) -> ProcessId;
    let victims: [Victim; 5] = [
        |cluster, [ann, _]| cluster.gateway_of(ann).unwrap(),
        |cluster, [ann, _]| cluster.owner_of(cluster.player(ann)),
        |cluster, [_, bob]| cluster.owner_of(cluster.player(bob)),
        |cluster, [ann, _]| cluster.node_of(ann),
        |cluster, _| cluster.running(Role::NodeMaster)[0],
    ];
    let mut endings = Vec::new();
    // Each step takes 5 ms, or half of that to or from the store.
    let moments = (1..45_000).step_by(2500).map(Duration::from_micros);
    let trials = victims.into_iter().flat_map(|it| moments.clone().map(move |at| (it, at)));
    for ((choose, moment), is_killed) in trials.flat_map(|it| [(it, true), (it, false)]) {
        let mut cluster = start(fixed().nodes(2).steady(Duration::from_millis(5)));
        cluster.expect_faults();
        let bots @ [ann, bob] = cluster.strangers();
        cluster.ask(ann, mint(5)).unwrap();
        let victim = choose(&mut cluster, bots);
        let payment = pay(vec![cluster.player(bob)]);
        let request = cluster.session_mut(ann).request(&payment).unwrap();
        cluster.run_for(moment);
        if is_killed {
            cluster.kill(victim)
        } else {
            cluster.freeze(victim)
        }
        cluster.run_for(seconds(10.0));
        cluster.thaw(victim);
        cluster.run_for(seconds(1.0));

        let ending = (answers(cluster.take_events(ann)), bots.map(|bot| cluster.coins(bot)));
        endings.extend((!endings.contains(&ending)).then_some(ending));
        cluster.session_mut(ann).repeat_request(request, &payment).unwrap();
        cluster.run_for(seconds(0.5));
        let shown = bots.map(|bot| cluster.session(bot).record_field("coins").unwrap_or(0));
        assert_eq!([bots.map(|bot| cluster.coins(bot)), shown], [[4, 1]; 2], "{victim} {moment:?}");
        cluster.assert_clean();
    }
    endings.sort_by_key(|(answers, coins)| (answers[0].is_ok(), coins[1]));
    let unknown = || vec![Err(RequestError::Unknown)];
    assert_eq!(endings, [(unknown(), [5, 0]), (unknown(), [4, 1]), (vec![Ok(())], [4, 1])]);
}

#[test]
fn a_stop_while_the_store_is_slow_saves_everything_first() {
    let mut cluster = start(fixed());
    let [ann, bob] = cluster.strangers();
    let id = cluster.player(ann);
    let payee = cluster.player(bob);
    cluster.links().store_delay = seconds(2.0)..=seconds(2.0);
    cluster.bid(ann, move |hero, body| {
        hero.level = 7;
        body.spawn(Chest::default(), body.position())?;
        Ok(body.send_to_record(payee, mint(1))?)
    });
    assert!(cluster.run_until(seconds(1.0), |cluster| cluster.hero(ann).fields.level == 7));
    for role in [Role::Gateway, Role::Node, Role::ObjectServer] {
        let processes = cluster.running(role);
        for &process in processes.iter() {
            cluster.stop(process);
        }
        assert!(cluster.run_until(seconds(30.0), |cluster| cluster.running(role).is_empty()));
        assert!(processes.iter().all(|&it| cluster.ending(it) == Some(Ending::Stopped)), "{role}");
    }

    let mut cluster = cluster.restart(BARE).unwrap();
    assert_eq!(cluster.stored::<Vec<String>>(id, "notes").unwrap(), ["login", "logout"]);
    let ann = cluster.join();
    cluster.run_for(seconds(2.0));
    assert_eq!((cluster.hero(ann).fields.level, cluster.bodies::<Chest>().len()), (7, 1));
    assert_eq!(cluster.stored(payee, "coins"), Some(1));
}

#[test]
fn an_idle_process_learns_of_its_death_even_if_the_master_died_before_telling_it() {
    let mut cluster = start(fixed());
    let [master, gateway] = [Role::NodeMaster, Role::Gateway].map(|role| cluster.running(role)[0]);
    cluster.cut(Place::Process(master), Place::Process(gateway));
    cluster.run_for(seconds(3.0));
    cluster.kill(master);
    cluster.start(Role::NodeMaster);
    assert!(
        cluster.run_until(seconds(15.0), |cluster| cluster.ending(gateway) == Some(Ending::Fenced))
    );
}
