//! Mail, and value whose receiver cannot take it.

use worldmesh::EntityId;
use worldmesh::testing::MessageState;
use worldmesh_social::client::{Change, Event};
use worldmesh_social::mail::{Draft, GameLetter, Mail, Message, Origin, Request::*};
use worldmesh_social::{Goods, Person, address_of, guilds, market};
use worldmesh_store::Database;

use crate::town::*;

type Order = Message<u64, Thing>;

fn gift(money: u64) -> GameLetter<Thing> {
    GameLetter {
        subject: "Sorry".into(),
        text: "for the wait".into(),
        goods: Goods::of_money(money),
    }
}

/// As the login server does: the name goes, and the record stays.
pub fn delete_character(town: &mut Town, player: usize) {
    town.log_out(player);
    let statement = format!("DELETE FROM player_names WHERE id = {}", town.id(player));
    town.cluster.store().run(&statement, Vec::new()).unwrap();
}

#[test]
fn a_letter_waits_for_a_player_who_is_away_and_cash_on_delivery_goes_to_its_sender() {
    let mut town = Town::of(shape().set("game.postage=3"), 2);
    town.grant(ANN, 0, vec![thing(1, "Sword")]);
    town.log_out(BOB);
    let text = "<b>Pay</b> up 🦉\n'; DROP TABLE";
    town.must(
        ANN,
        Send(Draft { text: text.into(), cash_on_delivery: 40, ..draft(BOB, Goods::of_item(1)) }),
    );
    town.log_in(BOB);

    let letter = town.letters(BOB).remove(0);
    assert_eq!(
        (&letter.origin, letter.text.as_str()),
        (&Origin::Player(Person { id: town.id(ANN), name: "Ann".into() }), text)
    );
    town.refused(ANN, Collect(letter.id), "not_found");
    town.refused(BOB, Delete(letter.id), "conflict");
    town.must(BOB, Collect(letter.id));
    assert_eq!(town.bag(BOB), Goods { money: GOLD - 40, items: vec![thing(1, "Sword")] });
    assert!(town.players[BOB].events.iter().any(|event| matches!(event, Event::Letter(Change { after: Some(it), .. }) if it.is_read && it.goods.is_empty())));
    town.refused(BOB, Return(letter.id), "conflict");

    let payment = town.letters(ANN).remove(0);
    assert!(matches!(payment.origin, Origin::Payment(_)));
    town.must(ANN, Collect(payment.id));
    assert_eq!((town.bag(ANN).money, town.letters(ANN).len()), (GOLD + 37, 0));
    town.advance_time(31 * DAY);
    assert_eq!((town.letters(BOB).len(), town.totals()), (0, (2000, vec![1])));
    town.finish();
}

#[test]
fn a_bad_letter_is_refused_with_a_code_and_costs_nothing() {
    let mut town = Town::of(shape().set("game.postage=3"), 2);
    town.grant(ANN, 0, vec![thing(1, "Sword")]);
    let plain = || draft(BOB, Goods::default());
    for (draft, code) in [
        (Draft { to: "Nobody".into(), ..plain() }, "unknown_player"),
        (Draft { to: EntityId(999).into(), ..plain() }, "unknown_player"),
        (Draft { to: address_of::<Mail>().into(), ..plain() }, "unknown_player"),
        (Draft { to: "ANN".into(), ..plain() }, "invalid"),
        (Draft { subject: "x".repeat(101), ..plain() }, "invalid"),
        (Draft { text: "\0".into(), ..plain() }, "invalid"),
        (Draft { cash_on_delivery: 5, ..plain() }, "invalid"),
        (Draft { lifetime_s: Some(u64::MAX), ..plain() }, "invalid"),
        (draft(BOB, Goods::of_money(GOLD - 2)), "poor"),
        (draft(BOB, Goods::of_money(u64::MAX)), "invalid"),
        (draft(BOB, Goods { money: 0, items: vec![1, 1] }), "gone"),
        (draft(BOB, Goods { money: 0, items: vec![1; 9] }), "too_many"),
    ] {
        town.refused(ANN, Send(draft), code);
    }
    assert_eq!(town.bag(ANN), Goods { money: GOLD, items: vec![thing(1, "Sword")] });
}

#[test]
fn nothing_vanishes_into_a_full_bag_or_a_full_mailbox() {
    let mut town = Town::of(shape().set("game.mailbox_size=2"), 3);
    town.found(BOB, "Owls", &[]);
    town.grant(ANN, 0, vec![thing(100, "Sword")]);
    town.grant(
        BOB,
        0,
        Vec::from_iter((0..BAG_SIZE as u64 + 2).map(|serial| thing(serial, "Rock"))),
    );
    let listing = town.list(BOB, 0, Some(100), None);
    town.must(BOB, guilds::Request::Deposit(Goods::of_item(1)));
    let before = town.totals();

    town.must(ANN, letter_to(BOB, Goods { money: 5, items: vec![100] }));
    town.refused(BOB, Collect(town.letters(BOB)[0].id), "bag_full");
    let banked = town.guild_rows::<guilds::BankItem<Thing>>(BOB)[0].id;
    town.refused(BOB, guilds::Request::Withdraw(Goods::of_item(banked)), "bag_full");

    town.must(ANN, letter_to(BOB, Goods::default()));
    town.refused(CY, letter_to(BOB, Goods::of_money(5)), "mailbox_full");
    town.must(CY, market::Request::Buy(listing));
    assert_eq!(town.letters(BOB).last().unwrap().origin, Origin::Sold);

    let second = town.list(BOB, 2, Some(100), None);
    town.must(BOB, market::Request::Cancel(second));
    town.refused(BOB, sale(3, Some(1), None), "mailbox_full");

    town.advance_time(400 * DAY);
    assert_eq!(
        Vec::from_iter(town.letters(BOB).into_iter().map(|it| it.origin)),
        [Origin::Sold, Origin::Unsold]
    );
    assert_eq!(town.letters(ANN)[0].goods, Goods { money: 5, items: vec![thing(100, "Sword")] });
    assert_eq!(town.totals(), before);
    town.finish();
}

#[test]
fn nothing_vanishes_with_a_deleted_character() {
    let mut town = Town::new(3);
    town.grant(BOB, 0, vec![thing(1, "Sword")]);
    let listing = town.list(BOB, 1, Some(100), None);
    town.must(ANN, letter_to(BOB, Goods::of_money(5)));
    delete_character(&mut town, BOB);

    town.refused(ANN, letter_to(BOB, Goods::of_money(6)), "unknown_player");
    town.must(ANN, Send(Draft { to: town.id(BOB).into(), ..draft(BOB, Goods::of_money(7)) }));
    town.must(CY, market::Request::Buy(listing));
    town.advance_time(31 * DAY);
    assert_eq!(town.letters(ANN).iter().map(|letter| letter.goods.money).sum::<u64>(), 12);
    assert_eq!(town.letters(CY)[0].goods.items.len(), 1);
    assert_eq!(town.totals(), (3000, vec![1]));
    town.finish();
}

#[test]
fn a_letter_that_is_collected_as_it_expires_is_either_collected_or_returned() {
    let mut town = Town::new(2);
    let mut outcomes = Vec::new();
    for twentieths in 0..24 {
        town.must(
            ANN,
            Send(Draft {
                text: "Quick".into(),
                lifetime_s: Some(1),
                ..draft(BOB, Goods::of_money(1))
            }),
        );
        let letter = town.letters(BOB).pop().unwrap().id;
        town.run(f64::from(twentieths) * 0.05);
        outcomes.push(town.ask(BOB, Collect(letter)).is_ok());
        town.run(1.0);
    }
    let collected = outcomes.iter().filter(|&&it| it).count();
    assert!((1..24).contains(&collected));
    assert_eq!(
        (town.bag(BOB).money, town.letters(ANN).len()),
        (GOLD + collected as u64, 24 - collected)
    );
    town.finish();
}

#[test]
fn the_games_letters_reach_one_player_or_each_once() {
    let mut town = Town::new(3);
    town.log_out(BOB);
    town.log_out(CY);
    town.tell::<Mail>(&Order::Send { to: "bob".into(), letter: gift(1) });
    town.tell::<Mail>(&Order::SendToAll(gift(2)));
    town.run(1.0);
    town.must(ANN, Check);
    town.log_in(BOB);
    town.log_out(BOB);
    town.log_in(BOB);
    town.advance_time(31 * DAY);
    town.tell::<Mail>(&Order::SendToAll(gift(3)));
    town.log_in(CY);
    let money =
        |player| Vec::from_iter(town.letters(player).iter().map(|letter| letter.goods.money));
    assert_eq!([ANN, BOB, CY].map(money), [vec![2, 3], vec![1, 2, 3], vec![3]]);

    let lost =
        town.message(address_of::<Mail>(), &Order::Send { to: "Nobody".into(), letter: gift(1) });
    assert_eq!(lost, MessageState::Refused("there is no such player".into()));
}
