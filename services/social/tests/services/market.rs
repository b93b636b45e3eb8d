//! The market.

use worldmesh::Random;
use worldmesh_social::Goods;
use worldmesh_social::client::Reply;
use worldmesh_social::mail::{self, Origin};
use worldmesh_social::market::{self, Lot, Request::*, Sale};

use crate::town::*;

const MAX_MONEY: u64 = (1 << 53) - 1;

/// Every page.
fn search(town: &mut Town, player: usize, mut search: market::Search) -> Vec<Lot<Thing>> {
    let mut all = Vec::new();
    loop {
        let id = town.send(player, Search(search.clone()));
        let Ok(Reply::Market(market::Reply::Lots { lots, next })) = town.answer(player, id) else {
            panic!("{search:?}")
        };
        all.extend(lots);
        search.after = next;
        if search.after.is_none() {
            return all;
        }
    }
}

fn mailbox(town: &Town, player: usize) -> Vec<(Origin, u64, usize)> {
    town.letters(player)
        .into_iter()
        .map(|it| (it.origin, it.goods.money, it.goods.items.len()))
        .collect()
}

#[test]
fn of_two_buyers_at_once_one_pays_and_gets_the_item() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape, 3);
        town.grant(ANN, 0, vec![thing(1, "Sword")]);
        let listing = town.list(ANN, 1, Some(200), None);
        let codes = town.at_once([BOB, CY].map(|buyer| (buyer, Buy(listing).into())));
        let (winner, loser) = if codes == ["ok", "not_found"] { (BOB, CY) } else { (CY, BOB) };
        assert_eq!(oks(&codes), 1);
        assert_eq!(
            [ANN, winner, loser].map(|player| town.bag(player).money),
            [GOLD - 2, GOLD - 200, GOLD]
        );
        assert_eq!(
            [ANN, winner, loser].map(|player| mailbox(&town, player)),
            [vec![(Origin::Sold, 192, 0)], vec![(Origin::Bought, 0, 1)], vec![]]
        );
        assert_eq!(town.totals(), (3000, vec![1]));
    }
}

#[test]
fn a_price_of_nothing_or_too_much_is_refused_and_the_largest_is_exact() {
    let mut town = Town::of(shape().set("game.fee_per_mille=999"), 2);
    town.grant(ANN, MAX_MONEY, vec![thing(1, "Sword")]);
    town.grant(BOB, u64::MAX - GOLD, Vec::new());
    let before = town.totals();
    for (price, bid) in [
        (Some(0), None),
        (None, Some(0)),
        (None, None),
        (Some(5), Some(5)),
        (Some(MAX_MONEY + 1), None),
        (Some(u64::MAX), None),
        (None, Some(u64::MAX)),
    ] {
        town.refused(ANN, sale(1, price, bid), "invalid");
    }
    for lifetime_s in [Some(0), Some(u64::MAX)] {
        town.refused(
            ANN,
            Sell(Sale { item: 1, price: Some(1), starting_bid: None, lifetime_s }),
            "invalid",
        );
    }
    let listing = town.list(ANN, 1, Some(MAX_MONEY), Some(1));
    for (amount, code) in [(0, "invalid"), (u64::MAX, "invalid"), (MAX_MONEY, "conflict")] {
        town.refused(BOB, Bid { listing, amount }, code);
    }
    town.must(BOB, Bid { listing, amount: MAX_MONEY - 1 });
    town.must(BOB, Buy(listing));

    let fee = 8_998_192_055_486_250;
    let deposit = 90_071_992_547_409;
    assert_eq!(mailbox(&town, ANN), [(Origin::Sold, MAX_MONEY - fee + deposit, 0)]);
    assert_eq!(town.bag(BOB).money, u64::MAX - MAX_MONEY);
    assert_eq!(town.totals(), before);
}

#[test]
fn a_listing_is_in_its_sellers_next_search_and_gone_from_its_buyers() {
    let mut town = Town::new(2);
    town.grant(ANN, 0, Vec::from_iter((0..10).map(|serial| thing(serial, "Sword"))));
    for serial in 0..10 {
        let name = (serial % 2 == 0).then(|| "sword".to_owned());
        let wanted = market::Search { name, ..Default::default() };
        // Neither search waits for the answer before it.
        town.send(ANN, sale(serial, Some(10), None));
        let found = search(&mut town, ANN, wanted.clone());
        assert_eq!(Vec::from_iter(found.iter().map(|lot| lot.item.serial)), [serial]);
        town.send(BOB, Buy(found[0].id));
        assert_eq!(search(&mut town, BOB, wanted), []);
    }
}

#[test]
fn a_search_gives_each_listing_that_fits_once() {
    let names = [
        "Iron Sword",
        "IRON SWORD",
        "Sword of Swords",
        "Swift Boots",
        "100% Silk_",
        "Ｓword",
        "Épée",
        "Old Iron Pot",
    ];
    let mut random = Random::seeded(1);
    let mut town = Town::new(2);
    let things = Vec::from_iter(
        (0..90).map(|serial| thing(serial, names[random.bits() as usize % names.len()])),
    );
    town.grant(ANN, 0, things.clone());
    let mut listed = Vec::new();
    for thing in things {
        let price = 1 + random.bits() % 40;
        let id = town.send(ANN, sale(thing.serial, Some(price), None));
        assert!(town.answer(ANN, id).is_ok());
        listed.push((thing, price));
    }

    for name in [
        None,
        Some("sw"),
        Some("SWORD"),
        Some("iron s"),
        Some("s"),
        Some("100%"),
        Some("%"),
        Some("éP"),
        Some("ron"),
    ] {
        for category in [None, Some("weapons"), Some("nothing")] {
            for (min_price, max_price) in
                [(None, None), (Some(2), None), (Some(10), Some(14)), (Some(9), Some(8))]
            {
                let fits = |(thing, price): &&(Thing, u64)| {
                    let words = format!(" {}", thing.name.replace('Ｓ', "S").to_lowercase());
                    name.is_none_or(|name| words.contains(&format!(" {}", name.to_lowercase())))
                        && category.is_none_or(|category| {
                            category == "weapons" && thing.name.contains("Sword")
                        })
                        && (min_price.unwrap_or(0)..=max_price.unwrap_or(99)).contains(price)
                };
                let wanted = market::Search {
                    name: name.map(Into::into),
                    category: category.map(Into::into),
                    min_price,
                    max_price,
                    after: None,
                };
                let found = search(&mut town, BOB, wanted.clone());
                assert!(name.is_some() || found.is_sorted_by_key(Lot::asking_price));
                let mut serials = Vec::from_iter(found.iter().map(|lot| lot.item.serial));
                serials.sort_unstable();
                assert_eq!(
                    serials,
                    Vec::from_iter(listed.iter().filter(fits).map(|(thing, _)| thing.serial)),
                    "{wanted:?}"
                );
            }
        }
    }
    let after = Some("nonsense".to_owned());
    town.refused(
        BOB,
        Search(market::Search { after: after.clone(), ..Default::default() }),
        "bad_query",
    );
    town.refused(
        BOB,
        Search(market::Search {
            after,
            name: Some("s".into()),
            max_price: Some(5),
            ..Default::default()
        }),
        "invalid",
    );
}

#[test]
fn large_items_make_shorter_pages() {
    let mut town = Town::new(1);
    for serial in 0..8 {
        town.grant(ANN, 0, vec![Thing { lore: "x".repeat(5000), ..thing(serial, "Sword") }]);
        town.must(ANN, sale(serial, Some(10), None));
    }
    assert_eq!(search(&mut town, ANN, Default::default()).len(), 8);
}

#[test]
fn bids_must_rise_and_a_cancelled_auction_gives_all_back_but_the_deposit() {
    let mut town = Town::new(3);
    town.grant(ANN, 0, vec![thing(1, "Sword"), thing(2, "Hat")]);
    let listing = town.list(ANN, 1, None, Some(100));
    let fixed = town.list(ANN, 2, Some(2000), None);
    town.refused(ANN, Bid { listing, amount: 100 }, "forbidden");
    town.refused(BOB, Bid { listing, amount: 99 }, "bid_too_low");
    town.refused(BOB, Bid { listing, amount: GOLD + 1 }, "poor");
    town.refused(BOB, Bid { listing: fixed, amount: 100 }, "conflict");
    town.refused(BOB, Buy(fixed), "poor");
    town.refused(BOB, Buy(listing), "conflict");
    town.refused(BOB, Cancel(listing), "forbidden");
    town.must(BOB, Bid { listing, amount: 100 });
    town.refused(CY, Bid { listing, amount: 104 }, "bid_too_low");
    town.must(CY, Bid { listing, amount: 105 });
    town.must(CY, Bid { listing, amount: 150 });
    assert_eq!(town.bag(CY).money, GOLD - 150);
    let Reply::Market(market::Reply::Lots { lots, .. }) = town.must(CY, Bids { after: None })
    else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(lots.iter().map(|lot| (lot.bid, lot.next_bid))),
        [(Some(150), Some(157))]
    );

    town.must(ANN, Cancel(listing));
    assert_eq!(
        [ANN, BOB, CY].map(|player| mailbox(&town, player)),
        [[(Origin::Unsold, 0, 1)], [(Origin::Refund, 100, 0)], [(Origin::Refund, 150, 0)]]
    );
    let letter = town.letters(ANN)[0].id;
    town.must(ANN, mail::Request::Collect(letter));
    assert_eq!(town.bag(ANN), Goods { money: GOLD - 21, items: vec![thing(1, "Sword")] });
    assert_eq!(town.totals(), (3000, vec![1, 2]));
    town.finish();
}
