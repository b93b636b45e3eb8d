//! Each race in docs/reliability.md, staged step by step. Each test fails without its rule.

use std::time::Duration;

use worldmesh::EntityId;
use worldmesh::testing::{BotId, Shape};
use worldmesh_admin_api::State;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_cluster::message;
use worldmesh_cluster::message::{ToGateway, ToNode, ToObjectServer};
use worldmesh_cluster::process::Ending;
use worldmesh_testkit::Place::{Process, Store};

use crate::lab::*;

/// Long enough for a death to be noticed, and for all that follows from it.
const RECOVERY: Duration = Duration::from_secs(4);

fn steady() -> Shape {
    fixed().steady(Duration::from_millis(5))
}

/// Ann stands in the first node's corner of the world.
fn with_ann(shape: Shape) -> (Cluster, BotId) {
    let mut cluster = start(shape);
    cluster.expect_faults();
    let ann = cluster.join_at(at(500.0, 500.0));
    (cluster, ann)
}

fn node_at(cluster: &mut Cluster, x: f64, y: f64) -> ProcessId {
    let regions = cluster.with_master(|master, _| master.regions());
    let holds = |[left, bottom, right, top]: [f64; 4]| {
        (left..right).contains(&x) && (bottom..top).contains(&y)
    };
    regions.iter().find(|region| holds(region.rect)).expect("the layout covers the world").node
}

fn teleport(cluster: &mut Cluster, bot: BotId, x: f64, y: f64) {
    cluster.bid(bot, move |_, body| {
        body.teleport(at(x, y));
        Ok(())
    });
    cluster.run_for(seconds(0.3));
}

/// A chest that the store knows of.
fn stored_chest(cluster: &mut Cluster, by: BotId) -> EntityId {
    let chest = cluster.conjure(by, Chest::default, at(501.0, 500.0));
    cluster.run_for(seconds(1.0));
    chest
}

/// Has the chest do something in its next tick but one.
fn tell(cluster: &mut Cluster, by: BotId, chest: EntityId, hook_fn: HookFn) {
    cluster.bid(by, move |_, body| Ok(body.send(chest, Message::Do(hook_fn))?));
}

fn despawn() -> HookFn {
    hook_fn(|body| {
        body.despawn();
        Ok(())
    })
}

fn incarnations(cluster: &mut Cluster, id: EntityId) -> Vec<u32> {
    let copies = cluster.states().filter(|(_, state, _)| state.id == id);
    copies.map(|(_, state, _)| state.incarnation.0).collect()
}

fn is_checkpoint(message: &message::Message) -> bool {
    matches!(message, message::Message::ObjectServer(ToObjectServer::Checkpoint { .. }))
}

#[test]
fn loot_is_stored_with_the_state_that_dropped_it_or_not_at_all() {
    let mut outcomes = Vec::new();
    for millis in (100..300).step_by(10) {
        let (mut cluster, ann) = with_ann(steady());
        let payee = cluster.player(ann);
        let chest = stored_chest(&mut cluster, ann);
        let opens = hook_fn(move |body| {
            body.set_timer("opened", seconds(600.0))?;
            Ok(body.send_to_record(payee, mint(1))?)
        });
        let victims = [cluster.node_of(ann), cluster.owner_of(chest)];
        tell(&mut cluster, ann, chest, opens);
        cluster.run_for(Duration::from_millis(millis));
        for victim in victims {
            cluster.kill(victim);
        }
        cluster.run_for(RECOVERY);
        let timers =
            cluster.states().find(|(_, state, _)| state.id == chest).unwrap().1.timers.len();
        outcomes.push((timers, cluster.coins(ann)));
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(0, 0), (1, 1)]);
}

#[test]
fn an_old_owners_grant_that_comes_after_the_takeover_is_refused() {
    let (mut cluster, ann) = with_ann(steady());
    let id = cluster.player(ann);
    let east = node_at(&mut cluster, 1500.0, 500.0);
    let old_owner = cluster.owner_of(id);
    for to in [Process(east), Store] {
        cluster.cut(Process(old_owner), to);
    }
    teleport(&mut cluster, ann, 1500.0, 500.0);
    cluster.freeze(old_owner);
    cluster.run_for(RECOVERY);
    teleport(&mut cluster, ann, 500.0, 1500.0);

    cluster.mend(Process(old_owner), Process(east));
    cluster.thaw(old_owner);
    cluster.run_for(seconds(1.0));
    assert_eq!(incarnations(&mut cluster, id), [0]);
    cluster.assert_clean();
}

#[test]
fn a_new_owner_grants_nothing_until_every_node_has_answered() {
    let (mut cluster, ann) = with_ann(steady());
    let node = cluster.node_of(ann);
    let chest = stored_chest(&mut cluster, ann);
    let old_owner = cluster.owner_of(chest);
    let heir = cluster.running(Role::ObjectServer).into_iter().find(|&id| id != old_owner).unwrap();
    cluster.cut(Process(old_owner), Store);
    let leaves = hook_fn(|body| {
        body.teleport(at(1500.0, 500.0));
        Ok(())
    });
    tell(&mut cluster, ann, chest, leaves);
    cluster.run_for(seconds(0.5));
    let holder = ProcessId(cluster.body::<Chest>(chest).unwrap().node);
    assert_ne!(holder, node);

    cluster.cut(Process(holder), Process(heir));
    cluster.kill(old_owner);
    cluster.run_for(RECOVERY);
    assert_eq!(incarnations(&mut cluster, chest), [0]);
    cluster.mend(Process(holder), Process(heir));
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.body::<Chest>(chest).unwrap().position, at(1500.0, 500.0));
    cluster.assert_clean();
}

#[test]
fn a_grant_that_was_never_stored_is_not_issued_again_with_the_same_number() {
    let (mut cluster, ann) = with_ann(steady());
    let old_owner = cluster.owner_of(cluster.player(ann));
    let [epochs, granted] = notebook();
    cluster.tamper(move |_, message| {
        let message::Message::Node(ToNode::Grant { epoch, .. }) = message else { return true };
        epochs.borrow_mut().push(*epoch);
        epochs.borrow().len() > 1
    });
    cluster.cut(Process(old_owner), Store);
    teleport(&mut cluster, ann, 1500.0, 500.0);
    cluster.kill(old_owner);
    cluster.run_for(RECOVERY);
    assert!(matches!(granted.take()[..], [lost, next] if lost < next));
}

#[test]
fn a_frozen_copy_outlives_its_object_server_and_goes_on_under_a_new_epoch() {
    let (mut cluster, ann) = with_ann(steady());
    let id = cluster.player(ann);
    let node = cluster.node_of(ann);
    let old_owner = cluster.owner_of(id);
    cluster.cut(Process(node), Process(old_owner));
    cluster.bid(ann, |hero, body| {
        hero.title = "traveller".into();
        body.teleport(at(1500.0, 500.0));
        Ok(())
    });
    cluster.run_for(seconds(0.3));
    assert_eq!(incarnations(&mut cluster, id), [0; 0]);

    cluster.kill(old_owner);
    cluster.run_for(RECOVERY);
    let hero = cluster.hero(ann);
    assert_eq!((hero.fields.title.as_str(), hero.position), ("traveller", at(1500.0, 500.0)));
    assert_eq!(incarnations(&mut cluster, id), [0]);
    cluster.assert_clean();
}

#[test]
fn a_body_whose_despawn_the_store_has_missed_is_not_restored() {
    let (mut cluster, ann) = with_ann(steady());
    let chest = stored_chest(&mut cluster, ann);
    let old_owner = cluster.owner_of(chest);
    cluster.cut(Process(old_owner), Store);
    tell(&mut cluster, ann, chest, despawn());
    cluster.run_for(seconds(0.5));
    cluster.kill(old_owner);
    cluster.run_for(RECOVERY);
    assert!(!cluster.traces().contains(&chest));
}

#[test]
fn a_stored_despawn_beats_a_frozen_copy_that_a_node_still_reports() {
    let (mut cluster, ann) = with_ann(steady());
    let west = cluster.node_of(ann);
    let east = node_at(&mut cluster, 1500.0, 500.0);
    let chest = stored_chest(&mut cluster, ann);
    cluster.cut(Process(east), Process(west));
    let leaves = hook_fn(|body| {
        body.teleport(at(1500.0, 500.0));
        Ok(())
    });
    for hook_fn in [leaves, despawn()] {
        tell(&mut cluster, ann, chest, hook_fn);
        cluster.run_for(seconds(0.5));
    }
    assert!(cluster.traces().contains(&chest), "the first node has not heard that it was taken");

    let old_owner = cluster.owner_of(chest);
    for victim in [east, old_owner] {
        cluster.kill(victim);
    }
    cluster.run_for(RECOVERY);
    assert!(!cluster.traces().contains(&chest));
}

#[test]
fn a_body_that_is_restored_out_of_sight_leaves_no_phantom() {
    let (mut cluster, ann) = with_ann(steady());
    let id = cluster.player(ann);
    let bob = cluster.join_at(at(1010.0, 500.0));
    assert_ne!(cluster.gateway_of(ann), cluster.gateway_of(bob));
    cluster.run_for(seconds(1.0));
    cluster.tamper(|_, message| !is_checkpoint(message));
    teleport(&mut cluster, ann, 990.0, 500.0);
    assert!(cluster.session(bob).entity(id).is_some());

    let node = cluster.node_of(ann);
    cluster.kill(node);
    cluster.run_for(RECOVERY);
    assert_eq!(cluster.hero(ann).position, at(500.0, 500.0));
    assert_eq!(cluster.session(bob).entity(id), None);
}

#[test]
fn a_region_that_has_moved_is_heard_at_its_old_node_until_the_new_one_is_warm() {
    let (mut cluster, ann) = with_ann(steady().nodes(2));
    let id = cluster.player(ann);
    let west = cluster.node_of(ann);
    let east = node_at(&mut cluster, 1500.0, 500.0);
    cluster.cut(Process(west), Process(east));
    cluster.with_master(|master, now| master.drain(now, Role::Node, west)).unwrap();
    cluster.run_for(seconds(2.0));
    let bob = cluster.join_at(at(505.0, 500.0));
    assert_eq!([ann, bob].map(|bot| cluster.node_of(bot)), [west, east]);
    assert!(cluster.session(bob).entity(id).is_some());

    cluster.mend(Process(west), Process(east));
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.node_of(ann), east);
}

/// Has Ann note each tick that she runs, and walks her east over the border.
fn ticks_of_a_crossing(cluster: &mut Cluster, ann: BotId, meanwhile: fn(&mut Cluster)) -> Vec<u64> {
    let [ticks, noted] = notebook();
    let notes = hook_fn(move |body| {
        ticks.borrow_mut().push(body.tick());
        Ok(())
    });
    cluster.make(ann, move |hero, body| {
        hero.mind.on_tick = Some(notes);
        body.teleport(at(998.0, 500.0));
        Ok(())
    });
    meanwhile(cluster);
    let first = cluster.tick();
    let from = noted.borrow().len();
    cluster.head_for(ann, at(1003.0, 500.0));
    cluster.run_to_tick(first + 60);
    noted.take()[from..].iter().map(|tick| tick - first).collect()
}

#[test]
fn the_next_node_runs_the_ticks_that_a_slow_handoff_has_missed() {
    let (mut cluster, ann) = with_ann(fixed().steady(Duration::from_millis(70)));
    let node = cluster.node_of(ann);
    let ticks = ticks_of_a_crossing(&mut cluster, ann, |_| {});
    assert!(ticks.len() >= 59 && ticks.array_windows().all(|[a, b]| a + 1 == *b), "{ticks:?}");
    assert_ne!(cluster.node_of(ann), node);
}

#[test]
fn no_handoff_starts_while_the_shard_has_no_owner() {
    let (mut cluster, ann) = with_ann(steady().object_servers(1));
    let ticks = ticks_of_a_crossing(&mut cluster, ann, |cluster| {
        cluster.kill(cluster.running(Role::ObjectServer)[0]);
        cluster.run_for(RECOVERY);
    });
    assert!(ticks.len() >= 59, "{ticks:?}");
}

#[test]
fn a_restored_body_is_not_given_a_command_again_and_its_client_is_told() {
    let (mut cluster, ann) = with_ann(steady());
    let bob = cluster.join_at(at(1500.0, 500.0));
    let node = cluster.node_of(ann);
    let target = cluster.player(bob);
    cluster.tamper(|_, message| {
        !is_checkpoint(message)
            && !matches!(message, message::Message::Gateway(ToGateway::OwnBodies(_)))
    });
    cluster.bid(ann, move |_, body| Ok(body.send(target, Message::Number(1))?));
    cluster.run_for(seconds(0.3));
    cluster.kill(node);
    cluster.tamper(|_, _| true);
    cluster.run_for(RECOVERY);
    assert_eq!(cluster.hero(bob).fields.mind.numbers(), [1]);
    assert!(refusals(cluster.take_events(ann))[0].contains("may or may not have been applied"));
}

#[test]
fn a_message_that_chases_a_body_is_read_before_the_one_that_went_straight() {
    let (mut cluster, ann) = with_ann(steady().object_servers(1));
    let bob = cluster.join_at(at(500.0, 1500.0));
    let id = cluster.player(ann);
    let node = cluster.node_of(ann);
    let owner = cluster.owner_of(id);
    cluster.cut(Process(owner), Process(node));
    cluster.make(bob, move |_, body| Ok(body.send(id, Message::Number(1))?));
    teleport(&mut cluster, ann, 1500.0, 500.0);
    cluster.make(bob, move |_, body| Ok(body.send(id, Message::Number(2))?));
    cluster.mend(Process(owner), Process(node));
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.hero(ann).fields.mind.numbers(), [1, 2]);
}

#[test]
fn a_trade_that_reaches_the_store_late_cannot_overwrite_what_came_after() {
    let mut cluster = start(steady());
    let [ann, bob] = cluster.strangers();
    cluster.ask(ann, mint(5)).unwrap();
    let leader = cluster.owner_of(cluster.player(ann));
    let payment = pay(vec![cluster.player(bob)]);
    cluster.cut(Process(leader), Store);
    cluster.session_mut(ann).request(&payment).unwrap();
    cluster.run_for(seconds(0.3));
    cluster.freeze(leader);
    cluster.run_for(RECOVERY);
    cluster.ask(bob, mint(10)).unwrap();

    cluster.mend(Process(leader), Store);
    cluster.thaw(leader);
    cluster.run_for(seconds(1.0));
    assert_eq!([ann, bob].map(|bot| cluster.coins(bot)), [5, 10]);
}

fn state_of(cluster: &mut Cluster, id: ProcessId) -> Option<State> {
    let processes = cluster.with_master(|master, now| master.processes(now));
    processes.iter().find(|process| process.id == id).map(|process| process.state)
}

#[test]
fn a_death_that_the_store_has_not_got_is_not_announced() {
    let (mut cluster, ann) = with_ann(steady());
    let id = cluster.player(ann);
    let node = cluster.node_of(ann);
    let master = cluster.running(Role::NodeMaster)[0];
    cluster.cut(Process(master), Store);
    cluster.freeze(node);
    cluster.run_for(RECOVERY);
    cluster.kill(master);
    cluster.thaw(node);
    cluster.start(Role::NodeMaster);
    cluster.run_for(RECOVERY);
    assert_eq!((state_of(&mut cluster, node), cluster.node_of(ann)), (Some(State::Up), node));
    assert_eq!(incarnations(&mut cluster, id), [0]);
}

#[test]
fn a_new_master_does_not_readmit_a_node_that_wakes_and_goes_on_with_the_clock() {
    let (mut cluster, ann) = with_ann(steady());
    let id = cluster.player(ann);
    let node = cluster.node_of(ann);
    cluster.freeze(node);
    cluster.run_for(RECOVERY);
    cluster.kill(cluster.running(Role::NodeMaster)[0]);
    let master = cluster.start(Role::NodeMaster);
    cluster.thaw(node);
    cluster.run_for(RECOVERY);
    assert_eq!((cluster.ending(node), state_of(&mut cluster, node)), (Some(Ending::Fenced), None));
    assert_eq!(incarnations(&mut cluster, id), [1]);
    assert!(cluster.start(Role::Node) > master);
    assert!(cluster.tick() - cluster.session(ann).me().tick <= 2);
    cluster.assert_clean();
}

#[test]
fn a_master_that_wakes_declares_no_one_dead_for_its_own_silence() {
    for seed in 0..5 {
        let (mut cluster, _) = with_ann(fixed().seed(seed));
        let master = cluster.running(Role::NodeMaster)[0];
        cluster.freeze(master);
        cluster.run_for(seconds(20.0));
        cluster.thaw(master);
        cluster.run_for(RECOVERY);
        let processes = cluster.with_master(|master, now| master.processes(now));
        assert!(processes.iter().all(|process| process.state == State::Up), "{processes:?}");
    }
}
