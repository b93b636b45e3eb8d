//! Leaderboards and their seasons.

use std::cmp::Reverse;

use worldmesh::testing::{Fault, MessageState};
use worldmesh::{EntityId, Fields, Random};
use worldmesh_base::role::Role;
use worldmesh_social::client::Reply;
use worldmesh_social::leaderboards::{
    self, Leaderboards, Message, Request, Scope, Score, Standing,
};
use worldmesh_social::mail::{Letter, Origin};
use worldmesh_social::{Goods, address_of};

use crate::town::*;

fn submit(town: &mut Town, board: &str, player: EntityId, score: i64) {
    town.tell::<Leaderboards>(&Message::Submit { board: board.into(), player, score });
}

/// Every page.
fn standings(
    town: &mut Town,
    player: usize,
    board: &str,
    scope: Scope,
    last_season: bool,
) -> Vec<Standing> {
    let mut all = Vec::new();
    let mut after = None;
    loop {
        let reply = town
            .must(player, Request::Standings { board: board.into(), scope, last_season, after });
        let Reply::Leaderboards(leaderboards::Reply::Standings { standings, next, .. }) = reply
        else {
            panic!()
        };
        all.extend(standings);
        after = next;
        if after.is_none() {
            return all;
        }
    }
}

fn lines(town: &mut Town, player: usize, board: &str, scope: Scope) -> Vec<String> {
    let all = standings(town, player, board, scope, false).into_iter();
    all.map(|it| format!("{} {} {}", it.rank, it.entrant.name, it.score)).collect()
}

fn rewards(town: &mut Town, player: EntityId) -> Vec<(Origin, u64)> {
    let letters = town.stored(Letter::<Thing>::NAME, player).into_iter();
    letters
        .map(|row| (row.get("origin").unwrap(), row.get::<Goods<Thing>>("goods").unwrap().money))
        .collect()
}

#[test]
fn a_board_keeps_the_best_the_latest_or_the_sum() {
    let mut town = Town::new(2);
    let [ann, bob] = [ANN, BOB].map(|it| town.id(it));
    for board in ["best", "latest", "sum", "race"] {
        for (player, score) in [(ann, 5), (ann, -7), (ann, 3), (bob, i64::MIN)] {
            submit(&mut town, board, player, score);
        }
    }
    town.cluster.session_mut(town.players[ANN].bot).command(&10).unwrap();
    town.run(2.0);
    assert_eq!(
        ["best", "latest", "sum"].map(|board| lines(&mut town, ANN, board, Scope::Top).remove(0)),
        ["1 Ann 5", "1 Ann 3", "1 Ann 11"]
    );
    assert_eq!(lines(&mut town, ANN, "race", Scope::Top)[1], "2 Ann -7");

    let overflow = town.message(
        address_of::<Leaderboards>(),
        &Message::Submit { board: "sum".into(), player: bob, score: -1 },
    );
    assert!(matches!(overflow, MessageState::Refused(why) if why.contains("too large")));
    town.refused(
        ANN,
        Request::Standings {
            board: "nothing".into(),
            scope: Scope::Top,
            last_season: false,
            after: None,
        },
        "not_found",
    );
}

#[test]
fn scores_are_ranked_among_friends_within_a_guild_and_by_guild() {
    let mut town = Town::new(5);
    crate::friends::befriend(&mut town, ANN, CY);
    town.found(ANN, "Owls", &[BOB]);
    town.found(DI, "Bats", &[CY]);
    for (player, score) in [10, 20, 30, 5, 99].into_iter().enumerate() {
        let id = town.id(player);
        submit(&mut town, "sum", id, score);
        submit(&mut town, "guilds", id, score);
    }
    assert_eq!(lines(&mut town, ANN, "sum", Scope::Friends), ["1 Cy 30", "2 Ann 10"]);
    assert_eq!(lines(&mut town, ANN, "sum", Scope::Guild), ["1 Bob 20", "2 Ann 10"]);
    assert_eq!(lines(&mut town, ANN, "guilds", Scope::AroundMe), ["1 Bats 35", "2 Owls 30"]);

    town.advance_time(7 * DAY);
    assert_eq!([ANN, CY, DI].map(|it| town.letters(it).len()), [0, 0, 1]);
    assert_eq!(lines(&mut town, ANN, "guilds", Scope::Top), [""; 0]);
    town.finish();
}

#[test]
fn ranks_equal_a_sort_of_all_scores_and_each_reward_is_paid_once_across_takeovers() {
    let mut town = Town::new(1);
    town.cluster.expect_faults();
    let mut random = Random::seeded(7);
    let mut players = Vec::from_iter((1000..1045).map(EntityId));
    for &player in &players {
        town.message(player, &Order::Grant(Goods::of_money(1)));
    }
    players.insert(20, town.id(ANN));

    let mut paid = vec![Vec::new(); players.len()];
    for season in 1..=4 {
        // Many are equal, and of those the first to come is ahead.
        let mut scores =
            Vec::from_iter(players.iter().map(|&player| (player, (random.bits() % 6) as i64)));
        for (place, &(player, score)) in scores.iter().enumerate() {
            submit(&mut town, "best", player, score);
            if place == 10 * season {
                town.cluster.cause(Fault::ObjectServerCrash(if season % 2 == 0 {
                    player
                } else {
                    address_of::<Leaderboards>()
                }));
            }
        }
        scores.sort_by_key(|&(_, score)| Reverse(score));
        let expected = Vec::from_iter((1..).zip(scores));
        let plain = |all: Vec<Standing>| {
            Vec::from_iter(all.into_iter().map(|it| (it.rank, (it.entrant.id, it.score))))
        };
        assert_eq!(plain(standings(&mut town, ANN, "best", Scope::Top, false)), expected);
        let own = expected.iter().position(|(_, (player, _))| *player == town.id(ANN)).unwrap();
        assert_eq!(
            plain(standings(&mut town, ANN, "best", Scope::AroundMe, false)),
            expected[own.saturating_sub(5)..expected.len().min(own + 6)]
        );

        if season == 4 {
            town = town.restart_after(7 * DAY);
        } else {
            town.cluster.links().store_delay = seconds(0.08)..=seconds(0.1);
            town.cluster.advance_time(7 * DAY);
            town.run(0.4 * season as f64);
            assert_eq!(
                rewards(&mut town, expected[24].1.0).len(),
                paid[players.iter().position(|&it| it == expected[24].1.0).unwrap()].len(),
                "the rewards are still being paid"
            );
            let victim = town.cluster.owner_of(address_of::<Leaderboards>());
            town.cluster.kill(victim);
            town.cluster.launch(Role::ObjectServer);
            town.cluster.links().store_delay = shape().links.store_delay;
        }
        town.run(20.0);
        assert_eq!(plain(standings(&mut town, ANN, "best", Scope::Top, true)), expected);
        assert_eq!(standings(&mut town, ANN, "best", Scope::Top, false), []);
        for (place, &player) in players.iter().enumerate() {
            let rank =
                expected[..25].iter().find(|(_, (id, _))| *id == player).map(|&(rank, _)| rank);
            paid[place].extend(rank.map(|rank| (Origin::Reward(rank), 100 * season as u64 + rank)));
            let mut got = rewards(&mut town, player);
            got.sort_by_key(|&(_, money)| money);
            assert_eq!(got, paid[place]);
            assert!(town.stored(Score::NAME, player).len() <= 2);
        }
    }
    town.finish();
}

#[test]
fn a_reward_that_fails_holds_up_no_other_and_is_paid_once_it_can_be() {
    let mut town = Town::new(2);
    let [ann, bob] = [ANN, BOB].map(|it| town.id(it));
    town.must(ANN, letter_to(BOB, Goods::of_money(GOLD)));
    for _ in 0..2 {
        submit(&mut town, "best", ann, 2);
        submit(&mut town, "best", bob, 1);
        town.advance_time(7 * DAY);
    }
    assert_eq!([ann, bob].map(|it| rewards(&mut town, it).len()), [0, 3]);
    town.grant(ANN, 1, Vec::new());
    for _ in 0..2 {
        town.advance_time(DAY);
        assert_eq!(rewards(&mut town, ann).len(), 2);
    }
}
