//! A hook that fails loses nothing: no message, no timer and no roll of the dice.

use std::cell::Cell;
use std::rc::Rc;

use worldmesh_game::envelope::MailState;
use worldmesh_store::{KeptMail, Store};

use crate::lab::*;

fn refused_mail(cluster: &mut Cluster) -> Vec<KeptMail> {
    cluster.store().list_mail(&[MailState::Refused], None, 0, 9).expect("the store can be read")
}

#[test]
fn refused_mail_is_kept_with_its_reason_its_sender_is_told_and_a_retry_applies_it_once() {
    let mut cluster = start(fixed());
    let [ann, bob] = cluster.strangers();
    let has_room = Rc::new(Cell::new(false));
    let to = cluster.player(bob);
    let room = has_room.clone();
    let gift = deal(move |vault, _| {
        vault.coins += 10;
        if room.get() { Ok(()) } else { Err("no room".into()) }
    });
    let send = deal(move |_, transaction| {
        Ok(transaction.send(to, gift).and(transaction.send(to, mint(1)))?)
    });
    cluster.ask(ann, send).unwrap();
    cluster.run_for(seconds(2.0));
    let kept = refused_mail(&mut cluster).remove(0);
    assert_eq!((kept.why.as_str(), cluster.coins(bob)), ("no room", 1));
    let notes: Vec<String> = cluster.stored(cluster.player(ann), "notes").unwrap();
    assert_eq!(notes, ["login".into(), format!("{to} refused: no room")]);

    has_room.set(true);
    let unforced = cluster.store().retry_mail(kept.mail.key, false).unwrap();
    assert_eq!(
        unforced.unwrap().state,
        MailState::Refused,
        "its sender may have taken the coins back"
    );
    cluster.store().retry_mail(kept.mail.key, true).unwrap();
    let mut cluster = cluster.restart(BARE).unwrap();
    cluster.run_for(seconds(7.0));
    assert_eq!((cluster.stored(to, "coins"), refused_mail(&mut cluster)), (Some(11), vec![]));
}

#[test]
fn mail_that_a_body_refuses_is_kept_and_holds_up_no_other() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let to = cluster.player(ann);
    let unwanted = Message::Do(hook_fn(|_| Err("bag is full".into())));
    let send = deal(move |_, it| {
        Ok(it.send_to_body(to, unwanted).and(it.send_to_body(to, Message::Number(2)))?)
    });
    cluster.ask(ann, send).unwrap();
    cluster.run_for(seconds(4.0));
    assert_eq!(refused_mail(&mut cluster)[0].why, "bag is full");
    assert_eq!(cluster.hero(ann).fields.mind.numbers(), [2]);
    let notes: Vec<String> = cluster.stored(to, "notes").unwrap();
    assert_eq!(notes[1], format!("{to} refused: bag is full"));
}

#[test]
fn a_body_hears_that_another_has_refused_its_message() {
    let mut cluster = start(fixed());
    let [ann, bob] = cluster.strangers();
    let to = cluster.player(bob);
    let unwanted = Message::Do(hook_fn(|_| Err("go away".into())));
    cluster.make(ann, move |_, body| Ok(body.send(to, unwanted)?));
    assert!(
        cluster.hero(ann).fields.mind.entries().contains(&Entry::Refused(to, "go away".into()))
    );
}

#[test]
fn a_timer_whose_hook_fails_comes_again_after_its_delay() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let [ticks, noted] = notebook();
    let on_timer = hook_fn(move |body| {
        ticks.borrow_mut().push(body.tick());
        body.set_timer("pulse", seconds(0.5))?;
        if ticks.borrow().len() == 2 { Err("not now".into()) } else { Ok(()) }
    });
    cluster.make(ann, move |hero, body| {
        hero.mind.on_timer = Some(on_timer);
        Ok(body.set_timer("pulse", seconds(0.5))?)
    });
    cluster.run_for(seconds(2.0));
    let ticks = noted.take();
    assert!(
        ticks.len() >= 5 && ticks.array_windows().all(|[one, next]| next - one == 10),
        "{ticks:?}"
    );
}

#[test]
fn transactions_of_one_record_in_one_tick_roll_differently() {
    let mut cluster = start(fixed().steady(seconds(0.0)));
    let ann = cluster.join();
    let [rolls, noted] = notebook();
    let roll = deal(move |_, transaction| {
        rolls.borrow_mut().push((transaction.tick(), transaction.random().bits()));
        Ok(())
    });
    cluster.make(ann, move |_, body| {
        (0..10).try_for_each(|_| Ok(body.send_to_record(body.id(), roll)?))
    });
    let mut rolls = noted.take();
    assert!(rolls.array_windows().any(|[one, next]| one.0 == next.0));
    rolls.sort();
    rolls.dedup_by_key(|roll| roll.1);
    assert_eq!(rolls.len(), 10);
}
