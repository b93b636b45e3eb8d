//! Trades, and the audit that `sim trade` ends with.

use worldmesh::client::{RequestError, RequestId};
use worldmesh::testing::Scenario;
use worldmesh_protocol::fields::FieldMap;
use worldmesh_store::{Commit, Request};

use super::*;
use crate::purse::{Goods, Item, Purse, PurseCommand, Terms, Ware};
use crate::trade::{Observations, Trade};

fn ask(cluster: &mut Cluster, bot: BotId, deal: PurseCommand) -> Result<(), RequestError> {
    cluster.session_mut(bot).request(&deal).unwrap();
    cluster.run_for(seconds(1.0));
    let answer = |event| {
        if let client::Event::Answered { outcome, .. } = event { Some(outcome) } else { None }
    };
    cluster.take_events(bot).into_iter().find_map(answer).unwrap()
}

#[test]
fn a_trade_needs_both_sides_to_agree_on_the_terms_and_to_have_the_goods() {
    let mut cluster = start(fixed("game.npcs_per_player=0"));
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    let from = cluster.player(ann);
    let to = cluster.player(bob);
    let terms = |give, want| Terms {
        give: Goods { gold: give, items: vec![] },
        want: Goods { gold: want, items: vec![] },
    };
    let mut trade = |offered, accepted| {
        ask(&mut cluster, ann, PurseCommand::Offer { to, terms: offered }).unwrap();
        ask(&mut cluster, bob, PurseCommand::Accept { from, terms: accepted })
            .map_err(|why| why.to_string())
    };
    assert_eq!(trade(terms(10, 30), terms(10, 3)), Err("there is no such offer".into()));
    assert_eq!(trade(terms(10, 101), terms(10, 101)), Err("not enough gold".into()));
    assert_eq!(trade(terms(0, u64::MAX), terms(0, u64::MAX)), Err("that is too much gold".into()));
    assert_eq!(trade(terms(10, 30), terms(10, 30)), Ok(()));
    assert!(
        ask(&mut cluster, bob, PurseCommand::Accept { from, terms: terms(10, 30) }).is_err(),
        "an offer is good once"
    );
    assert_eq!(
        [ann, bob].map(|bot| cluster.session(bot).record::<Purse>().unwrap().gold),
        [120, 80]
    );
}

#[test]
fn traders_on_the_borders_add_up_and_the_audit_holds_the_store_to_what_they_saw() {
    let mut cluster = start(Shape::default());
    let mut trade = Trade::default();
    let report = cluster.play(&mut trade, 24, seconds(20.0));
    assert_eq!(report.violations, [""; 0]);
    let counts = ["trades_across_object_servers", "pickups", "potions"]
        .map(|name| report.counts.get(name).copied().unwrap_or(0));
    assert!(counts[0] > 100 && counts[1] > 50 && report.handoffs > 200, "{report:?}");

    type Lie = fn(&mut Observations);
    let lies: [(Lie, &str); 4] = [
        (|seen| _ = seen.acknowledged.insert(RequestId(1)), "is not in the log"),
        (|seen| seen.looted.push(Item { serial: 1, ware: Ware::Pelt }), "reached no purse"),
        (
            |seen| seen.drops.values_mut().for_each(|gold| *gold += 1),
            "(pickups) has made or lost goods",
        ),
        (
            |seen| seen.starts.values_mut().for_each(|(_, start)| start.gold += 1),
            "did not start from the purse",
        ),
    ];
    for (lie, expected) in lies {
        let is_caught = |trade: &mut Trade, cluster: &mut Cluster| {
            trade
                .audit(&mut cluster.books())
                .unwrap()
                .errors
                .iter()
                .any(|error| error.contains(expected))
        };
        assert!(!is_caught(&mut trade, &mut cluster));
        lie(&mut trade.0.borrow_mut());
        assert!(is_caught(&mut trade, &mut cluster), "{expected}");
    }
}

#[test]
fn the_audit_catches_a_store_that_commits_half_of_each_trade() {
    let faults: [fn(&mut Commit); 2] = [
        |trade| trade.parties.truncate(1),
        |trade| {
            if let Some(record) = trade.parties.last_mut().and_then(|it| it.write.as_mut()) {
                record.fields = FieldMap::default();
            }
        },
    ];
    for fault in faults {
        let mut cluster = start(Shape::default());
        let mut has_traded = false;
        cluster.tamper_store(move |mut request, store| {
            if let Request::Commit(commits) = &mut request {
                for commit in commits {
                    // A pickup would write the whole purse again, and so mend it.
                    has_traded |= commit.parties.len() == 2;
                    if has_traded {
                        fault(commit);
                    }
                }
            }
            request.perform(store)
        });
        let report = cluster.play(&mut Trade::default(), 8, seconds(4.0));
        assert!(
            report.audit_errors > 0 && report.violations[0].starts_with("audit errors"),
            "{report:?}"
        );
    }
}
