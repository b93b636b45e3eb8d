//! Players and processes coming and going.

use worldmesh_admin_api::{Process, State, TicketRequest};
use worldmesh_base::id::EntityId;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario::{Action, Part};
use worldmesh_client::Vec2;

use crate::probe::Order::WalkTo;
use crate::probe::*;

fn processes(cluster: &mut Cluster, role: Role) -> Vec<Process> {
    let all = cluster.with_master(|master, now| master.processes(now));
    all.into_iter().filter(|process| process.role == role && process.state == State::Up).collect()
}

fn idle() -> Part {
    Part::new(at(0.0, 0.0), |_| Action::Rest)
}

#[test]
fn a_player_who_returns_stands_where_they_left_with_their_fields() {
    let mut cluster = fixed_layout(0);
    let player = cluster.puppet(at(1234.5, 678.0));
    cluster.perform(player, [press(42, Vec2::Y), press(button::SHRINK_RADII, Vec2::ZERO)]);
    let (_, left, _) = cluster.player_body(player);
    cluster.disconnect(player);
    assert!(cluster.run_until(seconds(2.0), |cluster| cluster.traces().is_empty()));

    cluster.cast_again(player, idle());
    let (_, state, fields) = cluster.player_body(player);
    assert_eq!(
        (state.pose.point, state.pose.yaw, state.settings.radii, fields.buttons),
        (left.pose.point, left.pose.yaw, left.settings.radii, vec![42])
    );
}

#[test]
fn of_two_logins_the_newer_stays_and_there_is_one_body() {
    let mut cluster = fixed_layout(0);
    let first = cluster.puppet(at(995.0, 500.0));
    cluster.order(first, [WalkTo(at(1100.0, 500.0))]);
    cluster.run_for(seconds(0.9));
    let second = cluster.cast_again(first, Part::new(at(1200.0, 600.0), |_| Action::Rest));
    cluster.run_for(seconds(2.0));
    assert!(!cluster.is_connected(first) && cluster.is_connected(second));
    assert_eq!(cluster.player_body(first).1.pose.point, at(1200.0, 600.0));
    assert!(cluster.finish().violations[0].contains("logged in elsewhere"));
}

#[test]
fn the_least_loaded_gateway_is_offered_first_even_in_a_rush() {
    let mut cluster = start(shape(&[]).gateways(3));
    cluster.cast((0..30).map(|_| idle()).collect());
    cluster.run_for(seconds(1.0));
    assert_eq!(
        Vec::from_iter(
            processes(&mut cluster, Role::Gateway).iter().map(|gateway| gateway.clients)
        ),
        [Some(10); 3]
    );

    cluster.start(Role::Gateway);
    cluster.run_for(seconds(1.0));
    let request = TicketRequest::for_bot(EntityId(99));
    let offer = cluster.with_master(|master, now| master.offer(now, request)).unwrap();
    assert_eq!(
        (offer.gateways.len(), Some(offer.gateways[0].clone())),
        (4, processes(&mut cluster, Role::Gateway)[3].client_address.clone())
    );
}

#[test]
fn records_are_spread_over_the_object_servers() {
    let mut cluster = start(shape(&[]).object_servers(3));
    cluster.cast((0..90).map(|_| idle()).collect());
    cluster.run_for(seconds(1.0));
    let records: Vec<u32> = processes(&mut cluster, Role::ObjectServer)
        .iter()
        .filter_map(|server| server.records)
        .collect();
    assert!(
        records.iter().sum::<u32>() == 90 && records.iter().all(|&count| count > 15),
        "{records:?}"
    );
}

#[test]
fn a_node_that_is_stopped_loses_nothing_of_its_players() {
    let mut cluster = fixed_layout(0);
    let player = cluster.puppet(at(500.0, 500.0));
    cluster.order(player, (1..=60).map(|number| press(number, Vec2::X)));
    cluster.run_for(seconds(1.0));
    let node = cluster.player_body(player).0;
    cluster.stop(node);
    cluster.perform(player, []);
    let (holder, state, fields) = cluster.player_body(player);
    assert_ne!(holder, node);
    assert_eq!((state.incarnation.0, fields.buttons), (0, Vec::from_iter(1..=60)));
    assert_eq!(cluster.finish().violations, [""; 0]);
}

#[test]
fn a_killed_nodes_players_go_on_from_their_checkpoints() {
    let mut cluster = fixed_layout(0);
    let player = cluster.puppet(at(500.0, 500.0));
    cluster.perform(player, [press(1, Vec2::ZERO)]);
    let node = cluster.player_body(player).0;
    cluster.kill(node);
    cluster.perform(player, [press(2, Vec2::ZERO)]);
    let (_, state, fields) = cluster.player_body(player);
    assert_eq!(
        (state.incarnation.0, state.pose.point, fields.buttons),
        (1, at(500.0, 500.0), vec![1, 2])
    );
    assert!(cluster.is_connected(player));
}

#[test]
fn a_player_plays_on_after_a_restore_that_lost_inputs() {
    let mut cluster = fixed_layout(0);
    let player = cluster.puppet(at(500.0, 500.0));
    cluster.order(player, (1..=100).map(|number| press(number, Vec2::X)));
    cluster.run_for(seconds(2.3));
    let node = cluster.player_body(player).0;
    cluster.kill(node);
    cluster.perform(player, []);
    let buttons = cluster.player_body(player).2.buttons;
    assert!(buttons.is_sorted_by(|a, b| a < b), "none applies twice: {buttons:?}");
    assert!(
        (80..100).contains(&buttons.len()) && buttons.last() == Some(&100),
        "under a second is lost: {buttons:?}"
    );
}

#[test]
fn a_player_that_the_game_despawns_or_bloats_is_closed_with_a_reason_and_keeps_its_save() {
    for (button, reason) in
        [(button::DESPAWN, "the game has removed the player"), (button::BLOAT, "over the limit")]
    {
        let mut cluster = fixed_layout(0);
        let player = cluster.puppet(at(500.0, 500.0));
        cluster.perform(player, [press(1, Vec2::ZERO)]);
        cluster.order(player, [press(button, Vec2::ZERO)]);
        assert!(cluster.run_until(seconds(3.0), |cluster| cluster.traces().is_empty()
            && !cluster.is_connected(player)));
        cluster.cast_again(player, idle());
        assert_eq!(cluster.player_body(player).2.buttons, [1]);
        assert!(cluster.finish().violations[0].contains(reason));
    }
}
