//! Value under crashes and repeats.

use std::time::Duration;

use worldmesh::testing::Fault;
use worldmesh::{EntityId, Fields};
use worldmesh_base::role::Role;
use worldmesh_social::guilds::{self, BankEntry, Movement};
use worldmesh_social::mail::Origin;
use worldmesh_social::{Goods, Request, market};

use crate::town::*;

/// Every message takes this long, so each step of a request falls on a multiple of it.
const STEP: Duration = Duration::from_millis(2);
const VICTIMS: [(Role, usize); 6] = [
    (Role::NodeMaster, 0),
    (Role::Node, 0),
    (Role::Gateway, 0),
    (Role::ObjectServer, 0),
    (Role::ObjectServer, 1),
    (Role::ObjectServer, 2),
];

/// Bob makes a request again and again. Each time one process is killed, a step later than the time before, until the
/// answer comes first. He repeats a request of unknown outcome, as a client should. `effects` counts how often it has
/// taken effect.
fn kill_at_each_step(
    mut prepare: impl FnMut(&mut Town, u64) -> Request<u64>,
    effects: impl Fn(&mut Town) -> u64,
) {
    let mut doubts = 0;
    for (role, place) in VICTIMS {
        let shape = shape().nodes(1).gateways(1).steady(STEP).set("game.mailbox_size=1000");
        let mut town = Town::of(shape, 3);
        town.cluster.expect_faults();
        town.found(ANN, "Owls", &[BOB]);
        for player in [BOB, CY] {
            town.grant(player, 1_000_000, Vec::new());
        }
        for steps in 0.. {
            let request = prepare(&mut town, steps);
            let before = town.totals();
            let mut id = town.send(BOB, request.clone());
            town.cluster.run_for(STEP * steps as u32 + STEP / 2);
            if town.take_answer(BOB, id).is_some() {
                assert!(steps > 5, "a request has more steps than {steps}");
                break;
            }
            let mut running = town.cluster.running(role);
            running.sort_by_key(|&id| (town.cluster.pool_of(id).is_some(), id));
            // Each replacement has the highest id, so the two outside the pool take turns.
            town.cluster.kill(running[place]);
            town.cluster.launch(role);
            while let Err(code) = town.answer(BOB, id) {
                town.run(3.0);
                match code.as_str() {
                    "unknown" => town.repeat(BOB, id, request.clone()),
                    "unavailable" => id = town.send(BOB, request.clone()),
                    _ => panic!("refused as {code}, with {role:?} killed at step {steps}"),
                }
                doubts += u32::from(code == "unknown");
            }
            town.cluster.recover();
            town.run(3.0);
            assert_eq!(town.totals(), before, "{role:?} at step {steps}");
            assert_eq!(
                (town.times_logged(BOB, id), effects(&mut town)),
                (1, steps + 1),
                "{role:?} at step {steps}"
            );
        }
        town.finish();
    }
    assert!(doubts > 5);
}

fn letters_of(town: &mut Town, player: usize, origin: Origin) -> u64 {
    town.letters(player).iter().filter(|letter| letter.origin == origin).count() as u64
}

#[test]
fn a_deposit_counts_once_whichever_process_dies_at_whichever_step() {
    let logged = |town: &mut Town| {
        let log = town.stored(BankEntry::<Thing>::NAME, town.guilds[0]);
        let money: u64 =
            log.iter().map(|row| row.get::<Movement<Thing>>("movement").unwrap().goods.money).sum();
        assert_eq!(town.guild(ANN).unwrap().money, money);
        money / 7
    };
    kill_at_each_step(|_, _| guilds::Request::Deposit(Goods::of_money(7)).into(), logged);
}

#[test]
fn a_letter_with_gold_comes_once_whichever_process_dies_at_whichever_step() {
    kill_at_each_step(
        |_, _| letter_to(ANN, Goods::of_money(7)),
        |town| town.letters(ANN).len() as u64,
    );
}

fn list_one(town: &mut Town, serial: u64) -> u64 {
    town.grant(ANN, 0, vec![thing(serial, "Sword")]);
    town.list(ANN, serial, Some(100), Some(10))
}

#[test]
fn a_bid_refunds_the_last_once_whichever_process_dies_at_whichever_step() {
    let outbid = |town: &mut Town, serial| {
        let listing = list_one(town, serial);
        town.must(CY, market::Request::Bid { listing, amount: 10 });
        market::Request::Bid { listing, amount: 20 }.into()
    };
    kill_at_each_step(outbid, |town| letters_of(town, CY, Origin::Refund));
}

#[test]
fn a_sale_pays_and_delivers_once_whichever_process_dies_at_whichever_step() {
    let sales = |town: &mut Town| {
        assert_eq!(letters_of(town, ANN, Origin::Sold), letters_of(town, BOB, Origin::Bought));
        letters_of(town, ANN, Origin::Sold)
    };
    kill_at_each_step(|town, serial| market::Request::Buy(list_one(town, serial)).into(), sales);
}

/// Ann has one auction that Cy has won over Bob, and one without a bid. `trouble` must take over an hour.
fn end_auctions_during(trouble: impl Fn(Town) -> Town, seed: u64) {
    let mut town = Town::of(shape().seed(seed), 3);
    town.grant(ANN, 0, vec![thing(1, "Sword"), thing(2, "Shield")]);
    let listing = town.list(ANN, 1, None, Some(100));
    town.list(ANN, 2, None, Some(100));
    town.must(BOB, market::Request::Bid { listing, amount: 100 });
    town.must(CY, market::Request::Bid { listing, amount: 200 });
    let before = town.totals();

    let mut town = trouble(town);
    town.run(10.0);
    let got = |player| {
        let mut all =
            Vec::from_iter(town.letters(player).into_iter().map(|it| (it.origin, it.goods)));
        all.sort_by_key(|(_, goods)| goods.money);
        all
    };
    assert_eq!(
        got(ANN),
        [
            (Origin::Unsold, Goods::of_item(thing(2, "Shield"))),
            (Origin::Sold, Goods::of_money(191))
        ]
    );
    assert_eq!(got(BOB), [(Origin::Refund, Goods::of_money(100))]);
    assert_eq!(got(CY), [(Origin::Bought, Goods::of_item(thing(1, "Sword")))]);
    assert_eq!(town.totals(), before);
    town.finish();
}

#[test]
fn an_auction_that_ends_during_a_crash_a_takeover_or_a_stop_is_settled_once() {
    end_auctions_during(|town| town.restart_after(DAY), 0);
    // The crash comes from just before the first end to just after the second.
    for tenths in 0..24 {
        let crash = |mut town: Town| {
            town.cluster.expect_faults();
            let lots = town.own::<market::Listing<Thing>>(ANN).into_iter().filter_map(|it| it.lot);
            let first_end = std::time::UNIX_EPOCH
                + Duration::from_millis(lots.map(|lot| lot.expires_ms).min().unwrap());
            town.cluster
                .advance_time(first_end.duration_since(town.cluster.now()).unwrap() - seconds(3.0));
            town.cluster.run_for(seconds(1.3) + Duration::from_millis(50 * tenths));
            let clerk = EntityId::named_in("market", "clerk 0");
            let victim = town.cluster.owner_of(if tenths % 3 == 0 { town.id(ANN) } else { clerk });
            town.cluster.kill(victim);
            town.cluster.launch(Role::ObjectServer);
            if tenths % 8 == 0 {
                town.cluster.cause(Fault::MasterCrash);
            }
            town
        };
        end_auctions_during(crash, tenths);
    }
}

#[test]
fn the_same_request_twenty_times_in_one_tick_takes_effect_once() {
    let mut town = Town::new(3);
    town.found(ANN, "Owls", &[]);
    town.grant(
        ANN,
        0,
        vec![thing(1, "Sword"), thing(2, "Shield"), thing(3, "Hat"), thing(4, "Boot")],
    );
    let [sold, auctioned] = [1, 2].map(|item| town.list(ANN, item, Some(100), Some(10)));
    town.must(BOB, letter_to(CY, Goods::of_money(50)));
    let letter = town.letters(CY)[0].id;
    let before = town.totals();

    let requests: [(usize, Request<u64>); 6] = [
        (BOB, market::Request::Buy(sold).into()),
        (BOB, market::Request::Bid { listing: auctioned, amount: 10 }.into()),
        (ANN, market::Request::Cancel(auctioned).into()),
        (ANN, sale(3, Some(5), None).into()),
        (ANN, guilds::Request::Deposit(Goods::of_item(4)).into()),
        (CY, worldmesh_social::mail::Request::Collect(letter).into()),
    ];
    for request in requests {
        assert_eq!(oks(&town.at_once(vec![request.clone(); 20])), 1, "{request:?}");
    }

    // Nothing but its id tells this one from twenty honest letters.
    let request = letter_to(ANN, Goods::of_money(1));
    let gold = town.bag(CY).money;
    let id = town.send(CY, request.clone());
    for _ in 1..20 {
        town.repeat(CY, id, request.clone());
    }
    town.run(5.0);
    assert_eq!((town.bag(CY).money, town.times_logged(CY, id)), (gold - 1, 1));
    assert_eq!(town.totals(), before);
    town.finish();
}

#[test]
fn a_backlog_does_not_hold_up_a_drain_and_each_request_in_it_commits_or_is_refused() {
    let mut town = Town::new(2);
    town.cluster.expect_faults();
    let server = town.cluster.owner_of(town.id(BOB));
    let sent = [(); 30].map(|()| town.send(BOB, letter_to(ANN, Goods::of_money(1))));
    town.run(0.5);
    town.cluster.retire(server);
    assert!(town.cluster.run_until(seconds(1.5), |cluster| cluster.ending(server).is_some()));

    let answers = sent.map(|id| town.answer(BOB, id).map(drop));
    let committed = answers.iter().filter(|answer| answer.is_ok()).count();
    assert!(
        answers.iter().all(|answer| answer.is_ok() || *answer == Err("unavailable".into())),
        "{answers:?}"
    );
    town.run(2.0);
    assert_eq!(
        (town.letters(ANN).len(), town.bag(BOB).money),
        (committed, GOLD - committed as u64)
    );
    town.finish();
}
