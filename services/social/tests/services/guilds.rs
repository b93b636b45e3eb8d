//! Guilds.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use worldmesh::{EntityId, Fields};
use worldmesh_social::client::Reply;
use worldmesh_social::guilds::{
    self, Application, BankItem, Guilds, Member, Rank, Request::*, Right,
};
use worldmesh_social::{ChatLine, Goods};
use worldmesh_store::{Commit, Database, Request as StoreRequest};

use crate::town::*;

fn ranks(town: &Town, player: usize) -> Vec<(String, u8)> {
    town.guild_rows::<Member>(player).into_iter().map(|member| (member.name, member.rank)).collect()
}

fn treasurers(daily_money: u64, daily_items: u64) -> guilds::Request<u64> {
    EditRank {
        place: 1,
        rank: Rank {
            name: "Treasurer".into(),
            rights: vec![Right::Kick, Right::Promote],
            daily_money,
            daily_items,
        },
    }
}

fn found_by(town: &mut Town, name: &str) -> Vec<(String, u64)> {
    let Reply::Guilds(guilds::Reply::Guilds { guilds, .. }) =
        town.must(BOB, Search { name: name.into(), after: None })
    else {
        panic!()
    };
    guilds.into_iter().map(|guild| (guild.name, guild.members)).collect()
}

#[test]
fn a_guilds_name_follows_the_rules_for_characters_names() {
    let mut town = Town::new(3);
    town.found(ANN, " Tom's <Owls> ", &[CY]);
    for name in [
        "TOM'S <OWLS>",
        "Tom's  <Ow\u{200b}ls>",
        "Ｔom's <Owls>",
        "\u{422}om's <Owls>",
        "Tom's <OwIs>",
    ] {
        town.refused(BOB, Found(name.into()), "name_taken");
    }
    for name in ["", "\u{200b}", "a\nb", "\u{202e}a", &"x".repeat(33)] {
        town.refused(BOB, Found(name.into()), "invalid");
    }
    town.refused(CY, Found("Bats".into()), "conflict");
    assert_eq!(found_by(&mut town, "tOM"), [("Tom's <Owls>".into(), 2)]);
    assert_eq!(found_by(&mut town, "%"), []);
}

#[test]
fn each_action_needs_its_right_and_a_higher_rank() {
    let mut town = Town::new(4);
    let id = town.found(ANN, "Owls", &[BOB, CY]);
    let [ann, bob, cy, di] = [ANN, BOB, CY, DI].map(|it| town.id(it));
    town.must(DI, Apply { guild: id, text: "Please".into() });
    assert_eq!(town.guild_rows::<Application>(BOB)[0].text, "Please");
    let review = Review { player: di, accept: true };
    for request in [
        Invite("Di".into()),
        review.clone(),
        Kick(cy),
        SetRank { player: cy, rank: 2 },
        SetNotice("x".into()),
        treasurers(1, 1),
        RemoveRank,
        HandOver(cy),
        Disband,
    ] {
        town.refused(BOB, request, "forbidden");
    }
    for request in [
        Leave,
        Roster { after: None },
        Log { after: None },
        Withdraw(Goods::of_money(1)),
        Accept(id),
        Apply { guild: ann, text: String::new() },
    ] {
        town.refused(DI, request, "not_found");
    }

    town.must(ANN, SetRank { player: bob, rank: 1 });
    town.must(BOB, review);
    for request in
        [Kick(ann), Kick(bob), SetRank { player: cy, rank: 1 }, SetRank { player: ann, rank: 2 }]
    {
        town.refused(BOB, request, "forbidden");
    }
    town.refused(ANN, SetRank { player: cy, rank: 3 }, "not_found");
    town.refused(ANN, RemoveRank, "conflict");
    town.refused(ANN, Leave, "conflict");
    town.must(BOB, Kick(cy));
    town.must(ANN, HandOver(di));
    assert_eq!(ranks(&town, DI), [("Ann".into(), 1), ("Bob".into(), 1), ("Di".into(), 0)]);
    assert_eq!((town.guild(CY), town.guild(BOB).unwrap().leader), (None, di));

    town.refused(BOB, TakeOver, "conflict");
    town.must(DI, SetRank { player: bob, rank: 2 });
    crate::mail::delete_character(&mut town, DI);
    town.refused(BOB, TakeOver, "conflict");
    crate::mail::delete_character(&mut town, ANN);
    town.must(BOB, TakeOver);
    assert_eq!(ranks(&town, BOB), [("Bob".into(), 0)]);
    town.finish();
}

#[test]
fn no_one_pesters_a_guild_or_walks_back_in_and_nothing_is_left_behind() {
    let mut town = Town::new(3);
    let guild = town.found(ANN, "Owls", &[]);
    let application = Apply { guild, text: String::new() };
    town.must(BOB, application.clone());
    town.refused(BOB, application.clone(), "conflict");
    assert!(
        matches!(town.must(BOB, Applications), Reply::Guilds(guilds::Reply::Applications(ids)) if ids == [guild])
    );
    town.must(ANN, Invite("Bob".into()));
    town.must(ANN, Review { player: town.id(BOB), accept: true });
    town.must(ANN, Kick(town.id(BOB)));
    town.refused(BOB, Accept(guild), "not_found");

    for _ in 0..10 {
        town.must(CY, application.clone());
        town.must(ANN, Invite("Cy".into()));
        town.must(CY, Decline(guild));
    }
    town.refused(CY, application, "too_frequent");
    for _ in 0..5 {
        town.must(CY, Found("Bats".into()));
        town.must(CY, Disband);
    }
    town.refused(CY, Found("Bats".into()), "too_frequent");
    town.cluster
        .store()
        .each("SELECT owner FROM timers", Vec::new(), &mut |_| panic!("a timer is left"))
        .unwrap();
}

#[test]
fn the_bank_keeps_daily_limits_and_a_log() {
    let mut town = Town::new(2);
    let id = town.found(ANN, "Owls", &[BOB]);
    town.grant(BOB, 0, vec![thing(1, "Sword"), thing(2, "Hat")]);
    town.must(BOB, Deposit(Goods { money: 100, items: vec![1, 2] }));
    let items = Vec::from_iter(town.guild_rows::<BankItem<Thing>>(ANN).iter().map(|row| row.id));
    town.refused(BOB, Deposit(Goods::default()), "invalid");
    town.refused(BOB, Withdraw(Goods::of_money(1)), "daily_limit");
    town.refused(ANN, Withdraw(Goods::of_money(u64::MAX)), "not_enough_money");
    town.refused(ANN, Withdraw(Goods { money: 0, items: vec![items[0]; 2] }), "invalid");

    town.must(ANN, treasurers(30, 1));
    let promotion = SetRank { player: town.id(BOB), rank: 1 };
    town.must(ANN, promotion.clone());
    town.must(BOB, Withdraw(Goods { money: 20, items: vec![items[0]] }));
    town.must(BOB, Leave);
    town.must(ANN, Invite("Bob".into()));
    town.must(BOB, Accept(id));
    town.must(ANN, promotion);
    town.refused(BOB, Withdraw(Goods::of_money(11)), "daily_limit");
    town.refused(BOB, Withdraw(Goods::of_item(items[1])), "daily_limit");
    town.advance_time(DAY);
    town.must(BOB, Withdraw(Goods::of_money(30)));

    town.refused(BOB, Log { after: None }, "forbidden");
    let Reply::Guilds(guilds::Reply::Log { entries, .. }) = town.must(ANN, Log { after: None })
    else {
        panic!()
    };
    let log = Vec::from_iter(
        entries
            .iter()
            .map(|it| (it.by.name.as_str(), it.is_deposit, it.goods.money, it.goods.items.len())),
    );
    assert_eq!(log, [("Bob", false, 30, 0), ("Bob", false, 20, 1), ("Bob", true, 100, 2)]);
    assert_eq!((town.guild(BOB).unwrap().money, town.totals()), (50, (2000, vec![1, 2])));
}

#[test]
fn a_guilds_chat_keeps_its_last_lines_for_those_who_come_later() {
    let mut town = Town::new(2);
    town.found(ANN, "Owls", &[BOB]);
    town.log_out(BOB);
    for number in 0..55 {
        let Player { bot, social, .. } = &town.players[ANN];
        social.say_to_guild(town.cluster.session_mut(*bot), &number.to_string()).unwrap();
        town.run(1.0);
    }
    let mut town = town.restart_after(DAY);
    town.run(1.0);
    let lines =
        town.guild_rows::<ChatLine>(BOB).into_iter().map(|line| line.text.parse::<u32>().unwrap());
    assert!(lines.eq(5..55));
}

#[test]
fn of_two_who_accept_the_last_seat_one_joins() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape.set("game.guild_size=2"), 3);
        let id = town.found(ANN, "Owls", &[]);
        town.at_once([BOB, CY].map(|guest| (ANN, Invite(NAMES[guest].into()).into())));
        let mut codes = town.at_once([BOB, CY].map(|guest| (guest, Accept(id).into())));
        codes.sort();
        assert_eq!((codes, ranks(&town, ANN).len()), (vec!["ok".into(), "too_many".into()], 2));
    }
}

#[test]
fn a_player_whom_two_guilds_take_at_once_joins_one() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape, 4);
        let ids =
            [(ANN, "Owls"), (BOB, "Bats")].map(|(leader, name)| town.found(leader, name, &[]));
        for (leader, guild) in [ANN, BOB].into_iter().zip(ids) {
            town.must(leader, Invite("Cy".into()));
            town.must(DI, Apply { guild, text: String::new() });
        }
        assert_eq!(oks(&town.at_once(ids.map(|id| (CY, Accept(id).into())))), 1);
        let player = town.id(DI);
        assert_eq!(
            oks(&town.at_once(
                [ANN, BOB].map(|leader| (leader, Review { player, accept: true }.into()))
            )),
            1
        );
        assert_eq!(ranks(&town, ANN).len() + ranks(&town, BOB).len(), 4);
    }
}

#[test]
fn a_withdrawal_counts_only_if_it_commits_before_the_rank_is_taken_away() {
    let mut town = Town::new(2);
    let guild = town.found(ANN, "Owls", &[BOB]);
    town.must(ANN, Deposit(Goods::of_money(100)));
    town.must(ANN, treasurers(100, 0));
    let player = town.id(BOB);
    let mut withdrawn = 0;
    for lead_ms in (0..200).step_by(10) {
        town.must(ANN, SetRank { player, rank: 1 });
        let mut requests =
            [(ANN, SetRank { player, rank: 2 }), (BOB, Withdraw(Goods::of_money(1)))];
        requests.rotate_left(usize::from(lead_ms % 20 == 0));
        let mut ids = [None; 2];
        for (asker, request) in requests {
            ids[asker] = Some(town.send(asker, request));
            town.cluster.run_for(Duration::from_millis(lead_ms));
        }
        let [_, answer] = [ANN, BOB].map(|asker| town.answer(asker, ids[asker].unwrap()).map(drop));
        let log = town.cluster.books().transactions(guild).unwrap();
        assert_eq!(log.last().map(|entry| entry.request), ids[ANN]);
        assert!(answer.is_ok() || answer == Err("daily_limit".into()));
        withdrawn += u64::from(answer.is_ok());
    }
    assert!((1..20).contains(&withdrawn));
    assert_eq!(town.bag(BOB).money, GOLD + withdrawn);
}

#[test]
fn nothing_vanishes_into_a_guild_that_is_disbanded() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape, 3);
        let id = town.found(ANN, "Owls", &[BOB]);
        town.must(ANN, Invite("Cy".into()));
        let codes =
            town.at_once([(ANN, Disband.into()), (BOB, Deposit(Goods::of_money(5)).into())]);
        if codes != ["ok", "not_found"] {
            assert_eq!(codes, ["conflict", "ok"]);
            town.must(ANN, Withdraw(Goods::of_money(5)));
            town.must(ANN, Disband);
        }
        town.refused(CY, Accept(id), "not_found");
        assert_eq!((town.guild(BOB), town.bag(ANN).money + town.bag(BOB).money), (None, 2000));
        town.found(BOB, "Owls", &[ANN]);
    }
}

/// The records, the log's entry, and the rows with their index entries.
fn bytes_in(commit: &Commit) -> usize {
    let mut bytes = commit.input.as_ref().map_or(0, |input| input.as_bytes().len());
    for party in &commit.parties {
        bytes += party.write.as_ref().map_or(0, |record| record.fields.0.len());
        bytes += party.logged.before.0.len() + party.logged.after.0.len();
    }
    for write in commit.writes.rows.values() {
        bytes += write.key.0.len() + write.row.as_ref().map_or(0, |row| row.fields.0.len());
        bytes += write.entries().iter().map(|entry| entry.key.len()).sum::<usize>();
    }
    bytes
}

#[test]
fn a_members_change_stores_no_more_in_a_guild_of_1000_than_of_10_and_such_a_guild_disbands() {
    let mut town = Town::of(shape().nodes(1).steady(Duration::from_micros(200)), 2);
    let guild = town.found(ANN, "Owls", &[]);
    let bob = town.id(BOB);
    let bytes = Rc::new(Cell::new(0));
    let counted = bytes.clone();
    town.cluster.tamper_store(move |request, store| {
        if let StoreRequest::Commit(commits) = &request {
            counted.set(counted.get() + commits.iter().map(bytes_in).sum::<usize>());
        }
        request.perform(store)
    });

    let costs = [(1000, 8, 10), (2000, 990, 1000)].map(|(first, count, size)| {
        town.message(town.id(ANN), &Order::Recruit { first, count, guild });
        while town.stored(Member::NAME, guild).len() < size - 1 {
            town.run(1.0);
        }
        town.must(ANN, Invite("Bob".into()));
        [
            (BOB, Accept(guild)),
            (ANN, SetRank { player: bob, rank: 1 }),
            (BOB, Deposit(Goods::of_money(1))),
            (BOB, Leave),
        ]
        .map(|(player, request)| {
            bytes.set(0);
            town.must(player, request);
            bytes.get()
        })
    });
    println!("bytes to join, be promoted, deposit and leave: {costs:?}");
    assert!(costs[0] == costs[1] && !costs[0].contains(&0));

    town.must(ANN, Withdraw(Goods::of_money(2)));
    town.must(ANN, Disband);
    town.run(2.0);
    assert_eq!(town.stored(Member::NAME, guild).len(), 0);
    town.tell::<Guilds>(&guilds::Message::<u64>::Act {
        player: EntityId(2989),
        request: Found("Owls".into()),
    });
    town.finish();
}
