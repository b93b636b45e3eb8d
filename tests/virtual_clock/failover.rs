//! Evidence of a death: how soon the cluster acts on it, and what is no such evidence.

use std::time::Duration;

use worldmesh::client::Event;
use worldmesh_admin_api::EventKind;
use worldmesh_base::id::{ProcessId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_bots::scenario;
use worldmesh_cluster::message::{Message, ToMaster};
use worldmesh_testkit::{Place, Shape};

use crate::lab::*;

fn busy_cluster() -> Cluster {
    let mut cluster = start(fixed().steady(Duration::from_millis(2)));
    cluster.expect_faults();
    cluster.launch(Role::NodeMaster);
    let bounds = cluster.stage(20).bounds;
    cluster.cast(scenario::border(bounds, 20, 1));
    cluster.run_for(seconds(2.0));
    cluster
}

fn deaths(cluster: &mut Cluster) -> usize {
    let events = cluster.with_master(|master, _| master.events());
    events.iter().filter(|event| event.kind == EventKind::Death).count()
}

#[test]
fn a_crash_stalls_no_one_for_long_and_a_lost_machine_waits_for_the_timeout() {
    for (role, limit_ms) in
        [(Role::Node, 250.0), (Role::ObjectServer, 250.0), (Role::Gateway, 500.0)]
    {
        let gaps = [Cluster::kill, Cluster::lose_machine].map(|end| {
            let mut cluster = busy_cluster();
            let victim = cluster.running(role)[0];
            end(&mut cluster, victim);
            cluster.run_for(seconds(6.0));
            let report = cluster.finish();
            assert_eq!(report.violations, [""; 0]);
            report.longest_gap_ms
        });
        assert!(gaps[0] <= limit_ms && gaps[1] > 500.0, "{role}: {gaps:?}");
    }
}

#[test]
fn a_client_soon_leaves_a_gateway_that_has_crashed_between_its_welcome_and_the_body() {
    let mut cluster = start(fixed().steady(Duration::from_millis(2)));
    let ann = cluster.join();
    cluster.interrupt(ann);
    cluster.run_for(Duration::from_millis(5));
    assert!(cluster.session(ann).is_resuming());
    let tried = cluster.gateway_of(ann).unwrap();
    cluster.kill(tried);
    assert!(cluster.run_until(seconds(0.8), |it| !it.session(ann).is_resuming()));
    assert_ne!(cluster.gateway_of(ann), Some(tried));
}

#[test]
fn a_standby_leads_at_once_when_it_sees_the_master_exit() {
    let mut cluster = busy_cluster();
    let first = cluster.running(Role::NodeMaster)[0];
    cluster.kill(first);
    cluster.run_for(seconds(0.1));
    assert!(cluster.ask_master(|master, _| master.id()).is_some_and(|next| next != first));
    cluster.run_for(seconds(5.0));
    assert_eq!(deaths(&mut cluster), 0);
    cluster.assert_clean();
}

fn kill_master(cluster: &mut Cluster) {
    let master = cluster.with_master(|master, _| master.id());
    cluster.kill(master);
    cluster.run_for(seconds(0.2));
}

fn has_ground(cluster: &mut Cluster, node: ProcessId) -> bool {
    cluster.with_master(|master, _| master.regions()).iter().any(|region| region.node == node)
}

#[test]
fn a_new_master_gives_no_ground_to_a_node_that_it_has_never_heard() {
    let mut cluster = busy_cluster();
    let lost = cluster.start(Role::Node);
    cluster.run_for(seconds(1.0));
    cluster.lose_machine(lost);
    kill_master(&mut cluster);
    let crashed = cluster.running(Role::Node)[0];
    cluster.kill(crashed);
    cluster.run_for(seconds(0.5));
    assert_eq!(deaths(&mut cluster), 1);
    assert!(!has_ground(&mut cluster, crashed) && !has_ground(&mut cluster, lost));
}

#[test]
fn a_process_that_is_lost_as_it_joins_gets_neither_ground_nor_shards() {
    for role in [Role::Node, Role::ObjectServer] {
        let mut cluster = start(Shape::default().steady(Duration::from_millis(2)));
        cluster.expect_faults();
        cluster.join();
        cluster.tamper(|_, message| {
            !matches!(message, Message::Master(ToMaster::Heartbeat { directory: 0, .. }))
        });
        let lost = cluster.start(role);
        cluster.lose_machine(lost);
        let has_work = |cluster: &mut Cluster| {
            has_ground(cluster, lost)
                || cluster.with_master(|master, _| master.shard_owners()).contains(&Some(lost))
        };
        assert!(!cluster.run_until(seconds(4.0), has_work), "{role}");
        assert_eq!(deaths(&mut cluster), 1);
    }
}

#[test]
fn a_node_that_replaces_the_only_one_does_not_share_the_world_with_itself() {
    let mut cluster = start(Shape::default().nodes(1));
    cluster.expect_faults();
    cluster.join();
    let only = cluster.running(Role::Node)[0];
    cluster.kill(only);
    cluster.run_for(seconds(1.0));
    let heir = cluster.start(Role::Node);
    let is_divided = |cluster: &mut Cluster| {
        let regions = cluster.with_master(|master, _| master.regions());
        regions.iter().filter(|region| region.space == SpaceId::WORLD).count() > 1
    };
    assert!(!cluster.run_until(seconds(4.0), is_divided));
    assert!(has_ground(&mut cluster, heir));
}

#[test]
fn a_node_that_joins_gets_its_share_once_the_new_master_knows_who_lives() {
    let mut cluster = start(Shape::default().steady(Duration::from_millis(2)));
    cluster.expect_faults();
    cluster.launch(Role::NodeMaster);
    cluster.join();
    cluster.run_for(seconds(1.0));
    let late = cluster.running(Role::Node)[0];
    cluster.freeze(late);
    kill_master(&mut cluster);
    let newcomer = cluster.start(Role::Node);
    cluster.run_for(seconds(0.3));
    assert!(!has_ground(&mut cluster, newcomer));
    cluster.thaw(late);
    cluster.run_for(seconds(2.0));
    assert!(has_ground(&mut cluster, newcomer));
    assert_eq!(deaths(&mut cluster), 0);
}

#[test]
fn links_that_are_reset_cost_no_process_and_no_client() {
    let mut cluster = busy_cluster();
    let roles = [Role::NodeMaster, Role::Node, Role::ObjectServer, Role::Gateway];
    let all = Vec::from_iter(roles.into_iter().flat_map(|role| cluster.running(role)));
    for _ in 0..20 {
        for (place, &one) in all.iter().enumerate() {
            for &other in &all[..place] {
                cluster.reset_links(one, other);
            }
        }
        cluster.run_for(seconds(0.2));
    }
    assert_eq!(deaths(&mut cluster), 0);
    let report = cluster.finish();
    assert!(report.violations.is_empty() && report.resumes == 0, "{report:?}");
}

#[test]
fn a_master_whose_every_dial_a_firewall_refuses_declares_no_one_dead() {
    let mut cluster = busy_cluster();
    let master = cluster.running(Role::NodeMaster)[0];
    let roles = [Role::Node, Role::ObjectServer, Role::Gateway];
    let members = Vec::from_iter(roles.into_iter().flat_map(|role| cluster.running(role)));
    for &member in &members {
        cluster.cut(Place::Process(master), Place::Process(member));
    }
    for _ in 0..30 {
        for &member in &members {
            cluster.refuse_link(master, member);
        }
        cluster.run_for(seconds(0.1));
    }
    for &member in &members {
        cluster.mend(Place::Process(master), Place::Process(member));
    }
    cluster.run_for(seconds(5.0));
    assert_eq!(deaths(&mut cluster), 0);
    cluster.assert_clean();
}

#[test]
fn a_client_stays_with_a_gateway_that_is_only_silent_for_a_second() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let gateway = cluster.gateway_of(ann).unwrap();
    cluster.freeze(gateway);
    cluster.run_for(seconds(1.0));
    cluster.thaw(gateway);
    cluster.run_for(seconds(2.0));
    assert!(!cluster.take_events(ann).contains(&Event::Interrupted));
}
