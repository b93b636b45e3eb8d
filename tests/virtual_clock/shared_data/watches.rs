//! What clients see of the records that they watch.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use worldmesh::client::{Event, Watched};
use worldmesh::testing::{BotId, Fault};
use worldmesh::*;
use worldmesh_cluster::message::{Message, ToGateway};

use super::hall::*;

/// Bob watches the reds, who have 5 gold and one score.
fn watched() -> (Stage, BotId) {
    let mut stage = Stage::new();
    let bob = stage.cluster.join();
    let player = stage.cluster.player(bob);
    stage.run(move |guild, transaction| {
        *guild = Guild { gold: 5, secret: 9, ..Guild::default() };
        transaction.put(reds(), Score { badge: Some("hidden".into()), ..score("a", 1) })?;
        transaction.add_watcher(reds(), player)
    });
    (stage, bob)
}

fn seen(stage: &mut Stage, bot: BotId) -> Option<(u32, Vec<Score>)> {
    stage.cluster.run_for(seconds(1.0));
    let watched = stage.cluster.session(bot).watched(reds())?;
    let guild: Guild = watched.fields()?;
    assert!(watched.is_ready() && guild.secret == 0);
    Some((guild.gold, watched.rows().collect()))
}

fn change(stage: &mut Stage, gold: u32) {
    stage.run(move |guild, transaction| {
        guild.gold = gold;
        transaction.remove::<Score>(reds(), "a")?;
        transaction.put(reds(), score("b", gold.into()))
    });
}

#[test]
fn a_watcher_gets_what_is_visible_and_then_each_change() {
    let (mut stage, bob) = watched();
    assert_eq!(seen(&mut stage, bob), Some((5, vec![score("a", 1)])));
    assert!(stage.cluster.take_events(bob).contains(&Event::WatchReady(reds())));

    change(&mut stage, 6);
    assert_eq!(seen(&mut stage, bob), Some((6, vec![score("b", 6)])));
    let events = stage.cluster.take_events(bob);
    assert_eq!(events.iter().filter(|it| matches!(it, Event::WatchedRow { .. })).count(), 2);
    assert_eq!(events.iter().filter(|it| matches!(it, Event::WatchedField { .. })).count(), 1);
    let ann = stage.ann;
    assert_eq!(seen(&mut stage, ann), None);
}

#[test]
fn a_watch_outlasts_every_fault_and_a_new_login() {
    let (mut stage, bob) = watched();
    let player = stage.cluster.player(bob);
    let faults = [
        Fault::LostConnection(bob),
        Fault::GatewayCrash(bob),
        Fault::ObjectServerCrash(reds()),
        Fault::ObjectServerCrash(player),
        Fault::MasterCrash,
    ];
    for (gold, fault) in (10..).zip(faults) {
        stage.cluster.cause(fault);
        change(&mut stage, gold);
        assert_eq!(seen(&mut stage, bob), Some((gold, vec![score("b", gold.into())])), "{fault:?}");
    }
    stage.cluster.disconnect(bob);
    change(&mut stage, 99);
    let again = stage.cluster.rejoin(bob);
    assert_eq!(seen(&mut stage, again), Some((99, vec![score("b", 99)])));
}

#[test]
fn a_watcher_who_loses_the_right_sees_nothing_of_that_transaction() {
    let (mut stage, bob) = watched();
    assert!(seen(&mut stage, bob).is_some());
    stage.cluster.take_events(bob);
    let player = stage.cluster.player(bob);
    stage.run(move |guild, transaction| {
        guild.gold = 1;
        transaction.put(reds(), score("good riddance", 0))?;
        transaction.remove_watcher(reds(), player)
    });
    assert_eq!(seen(&mut stage, bob), None);
    assert_eq!(stage.cluster.take_events(bob), [Event::WatchEnded(reds())]);
    stage.cluster.cause(Fault::LostConnection(bob));
    assert_eq!(seen(&mut stage, bob), None);
}

#[test]
fn a_record_with_many_rows_comes_whole() {
    let (mut stage, _) = watched();
    for batch in 0..9 {
        stage.run(move |_, transaction| {
            (0..1000).try_for_each(|row| {
                transaction.put(reds(), score(&format!("{batch} {row:020}"), row))
            })
        });
    }
    let late = stage.cluster.join();
    let player = stage.cluster.player(late);
    stage.run(move |_, transaction| transaction.add_watcher(reds(), player));
    stage.cluster.run_until(seconds(90.0), |it| {
        it.session(late).watched(reds()).is_some_and(Watched::is_ready)
    });
    assert_eq!(seen(&mut stage, late).unwrap().1.len(), 9001);
    assert_eq!(stage.cluster.check_watchers(), None);
}

#[test]
fn changes_and_named_chat_go_only_to_gateways_that_have_a_listener() {
    let (mut stage, bob) = watched();
    let player = stage.cluster.player(bob);
    stage.run(move |_, transaction| transaction.add_to_channel(player, "reds"));
    stage.cluster.run_for(seconds(1.0));
    let told = Rc::new(RefCell::new(BTreeSet::new()));
    let noted = told.clone();
    stage.cluster.tamper(move |to, message| {
        if let Message::Gateway(ToGateway::Watched(..) | ToGateway::Broadcast(_)) = message {
            noted.borrow_mut().insert(to);
        }
        true
    });
    change(&mut stage, 6);
    stage.run(|_, transaction| transaction.say(Channel::Named("reds".into()), "to arms"));
    assert_eq!(seen(&mut stage, bob).unwrap().0, 6);
    assert!(
        stage
            .cluster
            .take_events(bob)
            .iter()
            .any(|it| matches!(it, Event::Chat(line) if line.text == "to arms"))
    );
    assert_ne!(stage.cluster.gateway_of(bob), stage.cluster.gateway_of(stage.ann));
    assert_eq!(told.take(), BTreeSet::from_iter(stage.cluster.gateway_of(bob)));
}

#[test]
fn a_player_watches_only_so_many_records() {
    let mut stage = Stage::new();
    let ann = stage.cluster.player(stage.ann);
    let found_four = move |_: &mut Guild, transaction: &mut Txn<'_>| {
        for _ in 0..4 {
            let (guild, _) = transaction.create::<Guild>()?;
            transaction.add_watcher(guild, ann)?;
        }
        Ok(())
    };
    for _ in 0..64 {
        stage.run(found_four);
    }
    assert_refused(stage.ask(found_four), "too_many: there can be at most 256");
    assert_eq!(stage.cluster.check_watchers(), None);
    assert_eq!(stage.cluster.session(stage.ann).all_watched().count(), 256);
}
