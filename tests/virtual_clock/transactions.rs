//! Record hooks, and the mail between bodies and records.

use std::cell::Cell;
use std::rc::Rc;

use worldmesh::client::{RequestError, RequestId};
use worldmesh::{EntityId, Random};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_store::{CommitOutcome, Reply, Request, StoreError};

use crate::lab::*;

fn note(text: String) -> Deal {
    deal(move |vault, _| {
        vault.notes.push(text.clone());
        Ok(())
    })
}

fn refused(why: &str) -> Result<(), RequestError> {
    Err(RequestError::Refused(why.into()))
}

#[test]
fn a_transaction_over_several_object_servers_is_whole_or_nothing_and_is_logged() {
    let mut cluster = start(fixed());
    let bots = [(); 5].map(|()| cluster.join());
    let payer = bots[4];
    let away = bots[0];
    let payees = [0, 1, 2, 3].map(|index| cluster.player(bots[index])).to_vec();
    cluster.log_out(away);
    cluster.ask(payer, mint(6)).unwrap();
    assert_eq!(cluster.ask(payer, pay(payees.clone())), Ok(()));
    assert_eq!(
        bots.map(|bot| cluster.coins(bot)),
        [1, 1, 1, 1, 2],
        "it is stored before it is answered"
    );
    assert_eq!(cluster.session(payer).record::<Vault>().unwrap().coins, 2);
    assert_eq!(cluster.ask(payer, pay(payees.clone())), refused("too poor"));
    assert_eq!(cluster.ask(payer, pay(vec![EntityId(99)])), refused("entity 99 has no record"));
    cluster.run_for(seconds(1.0));
    assert_eq!(bots.map(|bot| cluster.coins(bot)), [1, 1, 1, 1, 2]);
    assert_eq!(
        (heard(cluster.take_events(bots[1])), cluster.session(bots[1]).record_field("coins")),
        (vec!["paid".into()], Some(1))
    );

    let log = cluster.books().transactions(payees[0]).unwrap();
    assert_eq!(
        Vec::from_iter(log.iter().map(|entry| entry.hook.as_str())),
        ["login", "logout", "command"]
    );
    let changes =
        log[2].parties.iter().map(|party| (party.before.get("coins"), party.after.get("coins")));
    assert_eq!(
        Vec::from_iter(changes),
        [(0, 1), (0, 1), (0, 1), (0, 1), (6, 2)].map(|(before, after)| (Some(before), Some(after)))
    );
    assert!(
        log[2].parties.iter().any(|party| party.object_server != log[2].parties[0].object_server)
    );
    assert!(
        !cluster.traces().contains(&payees[0]),
        "a record that was only borrowed is forgotten again"
    );
}

#[test]
fn transactions_that_all_want_the_same_records_neither_deadlock_nor_lose_a_coin() {
    for seed in 0..3 {
        let mut cluster = start(fixed().seed(seed));
        let mut random = Random::seeded(seed);
        let bots = [(); 6].map(|()| cluster.join());
        let bank = EntityId::named("bank");
        for &bot in bots.iter() {
            cluster.ask(bot, mint(100)).unwrap();
        }
        for bot in bots.into_iter().cycle().take(6 * 15) {
            let others =
                bots.into_iter().filter(|&other| other != bot).map(|other| cluster.player(other));
            let mut payees: Vec<_> = others.chain([bank]).filter(|_| random.chance(0.5)).collect();
            payees.sort_by_cached_key(|_| random.bits());
            cluster.session_mut(bot).request(&pay(payees)).unwrap();
        }
        assert!(cluster.run_until(seconds(30.0), |cluster| {
            bots.iter().all(|&bot| cluster.session(bot).pending_requests() == 0)
        }));
        assert!(bots.iter().all(|&bot| answers(cluster.take_events(bot)) == vec![Ok(()); 15]));
        let banked: u32 = cluster.stored(bank, "coins").unwrap();
        assert!(
            banked > 20 && banked + bots.map(|bot| cluster.coins(bot)).iter().sum::<u32>() == 600
        );
    }
}

#[test]
fn a_request_commits_once_however_often_and_in_whichever_session_it_is_repeated() {
    let mut cluster = start(fixed());
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    cluster.ask(ann, mint(1)).unwrap();
    let payment = pay(vec![cluster.player(bob)]);
    let request = cluster.session_mut(ann).request(&payment).unwrap();
    cluster.run_for(seconds(1.0));
    let again = cluster.rejoin(ann);
    cluster.session_mut(again).repeat_request(request, &payment).unwrap();
    cluster.session_mut(again).repeat_request(RequestId(5), &payment).unwrap();
    cluster.run_for(seconds(1.0));
    assert_eq!(answers(cluster.take_events(again)), [Ok(()), refused("too poor")]);
    assert_eq!([ann, bob].map(|bot| cluster.coins(bot)), [0, 1]);
}

#[test]
fn after_a_commit_of_unknown_outcome_no_cache_is_trusted_and_a_repeat_settles_it() {
    for has_committed in [true, false] {
        let mut cluster = start(fixed());
        let [ann, bob] = [(); 2].map(|()| cluster.join());
        cluster.ask(ann, mint(5)).unwrap();
        let fails = Rc::new(Cell::new(true));
        let payment = pay(vec![cluster.player(bob)]);
        cluster.tamper_store(move |request, store| match request {
            Request::Commit(commits) if fails.take() => {
                has_committed.then(|| Request::Commit(commits.clone()).perform(store));
                Reply::Committed(commits, Err(StoreError::Failed("the line went dead".into())))
            }
            request => request.perform(store),
        });
        let request = cluster.session_mut(ann).request(&payment).unwrap();
        cluster.run_for(seconds(1.0));
        assert_eq!(answers(cluster.take_events(ann)), [Err(RequestError::Unknown)]);
        assert_eq!(cluster.session(bob).record_field("coins"), Some(u32::from(has_committed)));
        cluster.ask(bob, mint(10)).unwrap();
        cluster.session_mut(ann).repeat_request(request, &payment).unwrap();
        cluster.run_for(seconds(1.0));
        assert_eq!(
            (answers(cluster.take_events(ann)), [ann, bob].map(|bot| cluster.coins(bot))),
            (vec![Ok(())], [4, 11])
        );
    }
}

#[test]
fn a_record_hook_that_panics_costs_that_call_and_frees_its_locks() {
    let mut cluster = start(fixed());
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    let other = cluster.player(bob);
    let fault = deal(move |_, transaction| {
        transaction.open(other)?.coins = 1000;
        panic!("oops")
    });
    assert_eq!(cluster.ask(ann, fault), refused("the game has failed; the server's log says how"));
    cluster.ask(bob, mint(1)).unwrap();
    assert_eq!((cluster.coins(bob), cluster.hook_failures().0), (1, 1));
}

#[test]
fn the_login_hook_can_keep_a_player_out_and_each_login_is_followed_by_its_logout() {
    let mut cluster = start(fixed());
    let first = cluster.join();
    let second = cluster.rejoin(first);
    let id = cluster.player(first);
    let ban = deal(|vault, _| {
        vault.is_banned = true;
        Ok(())
    });
    cluster.ask(second, ban).unwrap();
    cluster.log_out(second);
    let third = cluster.rejoin(first);
    assert_eq!(cluster.farewell(third), Some("the game has refused the login: you are banned"));
    assert_eq!(
        cluster.stored::<Vec<String>>(id, "notes").unwrap(),
        ["login", "logout", "login", "logout"]
    );
    assert!(cluster.traces().is_empty());
}

#[test]
fn mail_for_a_record_comes_once_and_in_order_while_its_player_is_away_and_the_store_fails() {
    let mut cluster = start(fixed());
    let [ann, bob] = [990.0, 500.0].map(|x| cluster.join_at(at(x, 500.0)));
    let away = cluster.player(bob);
    let mut random = Random::seeded(1);
    cluster.log_out(bob);
    cluster.tamper_store(move |request, store| {
        let failure = StoreError::Failed("the line went dead".into());
        match request.perform(store) {
            Reply::WroteBodies(writes, _) if random.chance(0.2) => {
                Reply::WroteBodies(writes, Err(failure))
            }
            Reply::Committed(commits, _) if random.chance(0.05) => {
                Reply::Committed(commits, Err(failure))
            }
            reply => reply,
        }
    });
    cluster.head_for(ann, at(1020.0, 500.0));
    for batch in 0..30 {
        cluster.bid(ann, move |_, body| {
            (0..5).try_for_each(|index| {
                Ok(body.send_to_record(away, note((batch * 5 + index).to_string()))?)
            })
        });
        cluster.run_for(seconds(0.1));
    }
    cluster.run_for(seconds(20.0));
    assert_eq!(
        cluster.stored::<Vec<String>>(away, "notes").unwrap()[2..],
        Vec::from_iter((0..150).map(|number| number.to_string()))
    );
}

#[test]
fn a_bodys_durable_effect_and_its_state_survive_a_crash_together_or_not_at_all() {
    let mut outcomes = Vec::new();
    for millis in (0..200).step_by(15) {
        let mut cluster = start(fixed().set("network.death_timeout_ms=750"));
        let ann = cluster.join_at(at(500.0, 500.0));
        let node = cluster.hero(ann).node;
        let chest = cluster.conjure(ann, Chest::default, at(501.0, 500.0));
        let payee = cluster.player(ann);
        let opens = Message::Do(hook_fn(move |body| {
            body.despawn();
            Ok(body.send_to_record(payee, mint(1))?)
        }));
        cluster.bid(ann, move |_, body| Ok(body.send(chest, opens)?));
        cluster.run_for(seconds(0.1 + f64::from(millis) / 1000.0));
        cluster.kill(ProcessId(node));
        cluster.run_for(seconds(2.5));
        outcomes.push((cluster.bodies::<Chest>().len(), cluster.coins(ann)));
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(1, 0), (0, 1)]);
}

#[test]
fn mail_for_a_body_waits_for_its_player_and_outlasts_a_crash_that_undoes_its_reading() {
    let mut cluster = start(fixed());
    let [ann, bob] = [500.0, 1500.0].map(|x| cluster.join_at(at(x, 500.0)));
    let away = cluster.player(bob);
    let send = |numbers: std::ops::Range<u32>| {
        deal(move |_, transaction| {
            numbers
                .clone()
                .try_for_each(|number| Ok(transaction.send_to_body(away, Message::Number(number))?))
        })
    };
    cluster.log_out(bob);
    cluster.ask(ann, send(0..150)).unwrap();
    let mut cluster = cluster.restart(BARE).unwrap();
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    cluster.run_for(seconds(2.0));
    assert_eq!(cluster.hero(bob).fields.mind.numbers(), Vec::from_iter(0..150));

    cluster.tamper(|_, message| !format!("{message:?}").starts_with("ObjectServer(Checkpoint"));
    cluster.ask(ann, send(150..151)).unwrap();
    cluster.run_for(seconds(0.5));
    let hero = cluster.hero(bob);
    assert_eq!(hero.fields.mind.numbers().len(), 151);
    cluster.kill(ProcessId(hero.node));
    cluster.tamper(|_, _| true);
    cluster.run_for(seconds(5.0));
    assert_eq!(cluster.hero(bob).fields.mind.numbers(), Vec::from_iter(0..151));
}

#[test]
fn mail_whose_hook_panics_is_kept_for_the_next_start_and_holds_up_no_other() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let is_mended = Rc::new(Cell::new(false));
    let mended = is_mended.clone();
    let fault = deal(move |vault, _| {
        assert!(mended.get());
        vault.coins += 10;
        Ok(())
    });
    let unwanted = deal(|_, _| Err("no thanks".into()));
    cluster.make(ann, move |_, body| {
        [fault, unwanted, mint(1)]
            .into_iter()
            .try_for_each(|deal| Ok(body.send_to_record(body.id(), deal)?))
    });
    assert_eq!((cluster.coins(ann), cluster.hook_failures().0), (1, 2));
    is_mended.set(true);
    let mut cluster = cluster.restart(BARE).unwrap();
    cluster.run_for(seconds(7.0));
    assert_eq!((cluster.coins(ann), cluster.hook_failures().0), (11, 0));
}

#[test]
fn a_lock_that_a_dead_object_server_held_is_freed() {
    let mut cluster = start(fixed());
    let bots = [(); 4].map(|()| cluster.join());
    let owner = |cluster: &mut Cluster, bot| {
        cluster.books().transactions(EntityId(bot)).unwrap()[0].parties[0].object_server
    };
    let last = owner(&mut cluster, 4);
    let index = (0..3).find(|&index| owner(&mut cluster, index + 1) != last).unwrap() as usize;
    cluster.tamper(|_, message| !format!("{message:?}").starts_with("ObjectServer(Locking(Unlock"));
    cluster.ask(bots[3], mint(1)).unwrap();
    cluster.ask(bots[3], pay(vec![cluster.player(bots[index])])).unwrap();
    cluster.kill(ProcessId(last));
    cluster.start(Role::ObjectServer);
    assert_eq!(cluster.ask(bots[index], mint(1)), Ok(()));
    assert_eq!(cluster.coins(bots[index]), 2);
}

#[test]
fn mail_whose_reading_panics_a_body_comes_again_at_the_next_start() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let [reads, counted] = notebook();
    let fails_once = Message::Do(hook_fn(move |_| {
        reads.borrow_mut().push(());
        assert!(reads.borrow().len() > 1);
        Ok(())
    }));
    cluster
        .ask(
            ann,
            deal(move |_, transaction| Ok(transaction.send_to_body(transaction.id(), fails_once)?)),
        )
        .unwrap();
    for expected in [1, 2, 2] {
        cluster.run_for(seconds(3.0));
        assert_eq!(counted.borrow().len(), expected);
        cluster = cluster.restart(BARE).unwrap();
        cluster.join();
    }
}

#[test]
fn a_record_without_a_player_keeps_no_transient_field_however_busy_it_is() {
    let mut cluster = start(fixed());
    let bots = [(); 3].map(|()| cluster.join());
    let visit = deal(|_, transaction| {
        let bank = transaction.open(EntityId::named("bank"))?;
        bank.notes.push(std::mem::replace(&mut bank.mood, "visited".into()));
        Ok(())
    });
    for bot in bots {
        cluster.session_mut(bot).request(&visit).unwrap();
    }
    cluster.run_for(seconds(2.0));
    assert_eq!(cluster.stored::<Vec<String>>(EntityId::named("bank"), "notes").unwrap(), [""; 3]);
}

#[test]
fn a_login_whose_commit_meets_a_conflict_is_tried_again() {
    let mut cluster = start(fixed());
    let conflicts_left = Rc::new(Cell::new(2));
    cluster.tamper_store({
        let conflicts_left = conflicts_left.clone();
        move |request, store| match request {
            Request::Commit(commits) if conflicts_left.get() > 0 => {
                conflicts_left.set(conflicts_left.get() - 1);
                let outcomes = vec![CommitOutcome::Conflict; commits.len()];
                Reply::Committed(commits, Ok(outcomes))
            }
            request => request.perform(store),
        }
    });
    let ann = cluster.join();
    assert_eq!((cluster.farewell(ann), conflicts_left.get()), (None, 0));
    let id = cluster.player(ann);
    assert_eq!(cluster.stored::<Vec<String>>(id, "notes").unwrap(), ["login"]);
}
