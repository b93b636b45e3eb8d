//! Tickets, seats and the queue, also while processes die.

use worldmesh::EntityId;
use worldmesh::testing::BotId;
use worldmesh_base::id::{AccountId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{EntryAnswer, EntryRequest};
use worldmesh_cluster::ticket::Ticket;

use crate::lab::*;

fn with_logins(shape: worldmesh::testing::Shape) -> (Cluster, [ProcessId; 2]) {
    let mut cluster = start(shape);
    let logins = [(); 2].map(|()| cluster.start(Role::Login));
    cluster.run_for(seconds(1.0));
    (cluster, logins)
}

/// Account n has the characters 10n and 10n + 1.
fn request_entry(cluster: &mut Cluster, login: ProcessId, player: u64) -> EntryAnswer {
    let account = AccountId(player / 10);
    let others = vec![EntityId(player ^ 1)];
    let entry_request = EntryRequest {
        account,
        player: EntityId(player),
        others,
        skips_queue: false,
        since: Time(0),
    };
    cluster.request_entry(login, entry_request).expect("the master answers")
}

fn position(cluster: &mut Cluster, login: ProcessId, player: u64) -> Option<u32> {
    if let EntryAnswer::Queued { position, .. } = request_entry(cluster, login, player) {
        Some(position)
    } else {
        None
    }
}

fn ticket(cluster: &mut Cluster, login: ProcessId, player: u64) -> (Ticket, Vec<String>) {
    let EntryAnswer::Seated { expires, mut gateways } = request_entry(cluster, login, player)
    else {
        panic!("no seat")
    };
    gateways.sort();
    (
        Ticket {
            player: EntityId(player),
            expires,
            may_teleport: false,
            has_body: true,
            name: String::new(),
        },
        gateways,
    )
}

fn connected<const N: usize>(cluster: &mut Cluster, bots: [BotId; N]) -> [bool; N] {
    cluster.run_for(seconds(3.0));
    bots.map(|bot| cluster.is_connected(bot))
}

#[test]
fn one_account_at_two_gateways_at_once_has_one_body_and_the_newer_login_stays() {
    for (seed, second) in (0..40).zip([10, 11].into_iter().cycle()) {
        let (mut cluster, logins) = with_logins(fixed().seed(seed));
        let (older, gateways) = ticket(&mut cluster, logins[0], 10);
        let (newer, _) = ticket(&mut cluster, logins[1], second);
        let first = cluster.present(older, &gateways[0]);
        // Nearer together than their links' delays, either of one character's logins may be the newer.
        let is_close = seed % 4 < 2;
        cluster.run_for(seconds(if is_close { 0.0 } else { 0.1 }));
        let bots = [first, cluster.present(newer, &gateways[1])];
        let stays = connected(&mut cluster, bots);
        assert!(
            stays == [false, true] || stays == [true, false] && is_close && second == 10,
            "seed {seed}"
        );
        assert_eq!(cluster.bodies::<Hero>().len(), 1, "seed {seed}");
    }
}

#[test]
fn a_ticket_lets_one_connection_in_even_as_its_object_server_dies() {
    for (seed, wait) in (0..24).zip([0.0, 0.5, 3.0].into_iter().cycle()) {
        let (mut cluster, [login, _]) = with_logins(fixed().seed(seed));
        let (ticket, gateways) = ticket(&mut cluster, login, 10);
        let owner = cluster.owner_of(ticket.player);
        let first = cluster.present(ticket.clone(), &gateways[0]);
        cluster.run_for(seconds(if wait == 0.0 { 0.0 } else { 1.0 }));
        if seed % 2 == 0 {
            cluster.kill(owner);
        }
        cluster.run_for(seconds(wait));
        let bots = [first, cluster.present(ticket, &gateways[1])];
        let stays = connected(&mut cluster, bots);
        assert!(
            if wait == 0.0 { stays != [true; 2] } else { stays == [true, false] },
            "seed {seed}: {stays:?}"
        );
    }
}

#[test]
fn a_ticket_holds_its_seat_until_it_expires_and_the_silent_lose_their_place() {
    let (mut cluster, [login, _]) =
        with_logins(fixed().set("login.max_players=1").set("gateway.ticket_seconds=30"));
    assert_eq!(
        [10, 11, 20, 30].map(|it| position(&mut cluster, login, it)),
        [None, None, Some(1), Some(2)]
    );
    for (wait, expected) in [(15.0, Some(2)), (10.0, Some(1)), (6.0, None)] {
        cluster.run_for(seconds(wait));
        assert_eq!(position(&mut cluster, login, 30), expected);
    }
}

#[test]
fn the_queue_keeps_its_order_when_the_master_or_a_login_server_dies() {
    let (mut cluster, logins) = with_logins(fixed().set("login.max_players=1"));
    cluster.join();
    let ask = |cluster: &mut Cluster, login, order: [u64; 3]| {
        order.map(|it| position(cluster, login, it))
    };
    assert_eq!(ask(&mut cluster, logins[0], [20, 30, 40]), [1, 2, 3].map(Some));
    cluster.kill(cluster.running(Role::NodeMaster)[0]);
    cluster.start(Role::NodeMaster);
    cluster.run_for(seconds(1.0));
    ask(&mut cluster, logins[0], [40, 30, 20]);
    cluster.kill(logins[0]);
    assert_eq!(ask(&mut cluster, logins[1], [40, 30, 20]), [3, 2, 1].map(Some));
}

#[test]
fn arrivals_queue_while_a_node_is_overloaded() {
    let (mut cluster, [login, _]) = with_logins(fixed().set("login.max_load=0.0005"));
    let ann = cluster.join();
    assert_eq!(position(&mut cluster, login, 20), None);
    cluster.make(ann, |_, body| {
        (0..250).try_for_each(|_| Ok(body.spawn(Imp::default(), body.position()).map(drop)?))
    });
    cluster.run_for(seconds(2.0));
    assert_eq!(position(&mut cluster, login, 30), Some(1));
}

#[test]
fn a_spare_ticket_keeps_its_seat_taken() {
    let (mut cluster, [login, _]) = with_logins(fixed().set("login.max_players=2"));
    let [_spare, (used, gateways)] = [10, 10].map(|it| ticket(&mut cluster, login, it));
    let bot = cluster.present(used, &gateways[0]);
    assert_eq!(connected(&mut cluster, [bot]), [true]);
    assert_eq!(position(&mut cluster, login, 20), Some(1));
}

#[test]
fn asking_again_and_again_does_not_hold_a_seat_for_good() {
    for characters in [[10, 10], [10, 11]] {
        let (mut cluster, [login, _]) =
            with_logins(fixed().set("login.max_players=1").set("gateway.ticket_seconds=6"));
        let mut turns = characters.into_iter().cycle().take(8);
        assert!(turns.any(|hog| {
            position(&mut cluster, login, hog);
            cluster.run_for(seconds(2.0));
            position(&mut cluster, login, 20).is_none()
        }));
    }
}
