//! A process that cannot keep up slows down, and nothing else gives way.

use worldmesh::client::Event;
use worldmesh::testing::{Action, Part};
use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario;

use crate::lab::*;

fn pace_of(cluster: &mut Cluster, id: ProcessId) -> f32 {
    let nodes = cluster.with_master(|master, _| master.nodes());
    nodes.iter().find(|node| node.id == id && node.state == State::Up).expect("it is up").pace
}

fn border_walkers() -> Cluster {
    let mut cluster = start(fixed().set("world.bounds=[0,0,200,200]"));
    cluster.expect_faults();
    let bounds = cluster.stage(20).bounds;
    cluster.cast(scenario::border(bounds, 20, 1));
    cluster.run_for(seconds(2.0));
    cluster
}

#[test]
fn an_overloaded_node_slows_its_own_time_says_so_and_recovers() {
    let mut cluster = start(fixed());
    cluster.expect_faults();
    let [near, far] = [100.0, 1900.0].map(|x| cluster.join_at(at(x, 100.0)));
    let [slow, other] = [near, far].map(|bot| cluster.node_of(bot));
    cluster.slow_down(slow, seconds(0.2));
    cluster.run_for(seconds(5.0));
    assert!(
        (0.1..0.3).contains(&pace_of(&mut cluster, slow)) && pace_of(&mut cluster, other) == 1.0
    );
    assert!(cluster.session(near).pace() < 0.3 && cluster.session(far).pace() == 1.0);
    assert!(cluster.take_events(near).iter().any(|event| matches!(event, Event::Pace(_))));

    cluster.slow_down(slow, seconds(0.0));
    cluster.run_for(seconds(6.0));
    assert_eq!([pace_of(&mut cluster, slow), cluster.session(near).pace()], [1.0; 2]);
    let events = cluster.with_master(|master, _| master.events());
    for kind in [EventKind::Slow, EventKind::Recover] {
        assert_eq!(events.iter().filter(|event| event.kind == kind).count(), 1);
    }
    cluster.assert_clean();
}

#[test]
fn ticks_that_outlast_the_death_timeout_kill_no_role_and_make_nothing_flicker() {
    for role in [Role::Node, Role::ObjectServer, Role::Gateway] {
        let mut cluster = border_walkers();
        let id = cluster.running(role)[0];
        cluster.slow_down(id, seconds(1.8));
        cluster.run_for(seconds(10.0));
        cluster.slow_down(id, seconds(0.0));
        cluster.run_for(seconds(5.0));
        assert!(cluster.running(role).contains(&id));
        let report = cluster.finish();
        assert!(
            report.violations.is_empty() && report.flickers + report.inputs_lost == 0,
            "{role}: {report:?}"
        );
    }
}

#[test]
fn while_any_role_is_late_newcomers_wait_and_then_get_in() {
    for role in [Role::Node, Role::ObjectServer, Role::Gateway] {
        let mut cluster = border_walkers();
        let id = cluster.running(role)[0];
        cluster.slow_down(id, seconds(0.4));
        cluster.run_for(seconds(2.0));
        let late = cluster.cast(vec![Part::new(at(50.0, 50.0), |_| Action::Rest)])[0];
        let status = cluster.status();
        assert_eq!((status.queued, status.players), (1, 20));
        assert_eq!(status.closed, Some(format!("{role} {id} is behind")));

        cluster.slow_down(id, seconds(0.0));
        assert!(cluster.run_until(seconds(10.0), |cluster| cluster.is_connected(late)));
        cluster.run_for(seconds(2.0));
        let report = cluster.finish();
        assert!(
            report.violations.is_empty() && (report.queued, report.connected) == (1, 21),
            "{report:?}"
        );
    }
}

#[test]
fn a_full_disk_closes_admission_and_kills_nothing() {
    let mut cluster = border_walkers();
    cluster.fill_disk();
    cluster.run_for(seconds(8.0));
    let status = cluster.status();
    assert_eq!(
        (status.store_available, status.closed.as_deref()),
        (false, Some("the store is away"))
    );
    cluster.trouble_store(0.0, 0.0);
    cluster.run_for(seconds(8.0));
    assert_eq!(cluster.status().closed, None);
    cluster.assert_clean();
}

#[test]
fn setting_the_stores_clock_moves_neither_the_lease_nor_the_worlds_time() {
    let mut cluster = border_walkers();
    cluster.launch(Role::NodeMaster);
    let master = cluster.running(Role::NodeMaster);
    let tick = cluster.tick();
    cluster.skew_store(seconds(3600.0));
    cluster.run_for(seconds(5.0));
    assert_eq!(cluster.running(Role::NodeMaster), master);
    cluster.kill(master[0]);
    cluster.run_for(seconds(10.0));
    assert!((290..310).contains(&(cluster.tick() - tick)));
    cluster.assert_clean();
}

#[test]
fn no_player_is_counted_twice_while_shards_change_hands() {
    let mut cluster = border_walkers();
    for _ in 0..3 {
        let leaving = cluster.running(Role::ObjectServer)[0];
        cluster.start(Role::ObjectServer);
        cluster.retire(leaving);
        while cluster.ending(leaving).is_none() {
            assert!(cluster.status().players <= 20);
            cluster.run_for(seconds(0.02));
        }
    }
    assert!(cluster.run_until(seconds(3.0), |cluster| cluster.status().players == 20));
}
