//! What a client learns from a request or a command: a value, or a refusal with a code.

use worldmesh::Abort;
use worldmesh::client::{Event, RequestId};
use worldmesh::testing::{BotId, Fault};

use crate::lab::*;

/// The reply, or the code.
fn answer(cluster: &mut Cluster, bot: BotId) -> Result<Option<u64>, String> {
    assert!(cluster.run_until(seconds(10.0), |it| it.session(bot).pending_requests() == 0));
    let found = cluster.take_events(bot).into_iter().find_map(|event| match event {
        Event::Answered { code: Some(code), .. } => Some(Err(code)),
        Event::Answered { reply, .. } => Some(Ok(reply.and_then(|reply| reply.decode().ok()))),
        _ => None,
    });
    found.expect("it was answered")
}

fn send(cluster: &mut Cluster, bot: BotId, request: &impl serde::Serialize) -> RequestId {
    cluster.session_mut(bot).request(request).expect("there is room for a request")
}

#[test]
fn a_repeated_request_gets_the_reply_that_was_committed_also_after_a_crash() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let lottery = deal(|vault, transaction| {
        vault.coins += 1;
        let prize = transaction.random().bits();
        Ok(transaction.reply(prize)?)
    });
    let request = send(&mut cluster, ann, &lottery);
    let first = answer(&mut cluster, ann);
    assert!(matches!(first, Ok(Some(_))));

    cluster.cause(Fault::ObjectServerCrash(cluster.player(ann)));
    cluster.session_mut(ann).repeat_request(request, &lottery).unwrap();
    assert_eq!((answer(&mut cluster, ann), cluster.coins(ann)), (first, 1));
}

#[test]
fn a_request_that_writes_nothing_has_a_reply_too() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    send(&mut cluster, ann, &mint(7));
    assert_eq!(answer(&mut cluster, ann), Ok(None));
    send(&mut cluster, ann, &deal(|vault, transaction| Ok(transaction.reply(vault.coins)?)));
    assert_eq!(answer(&mut cluster, ann), Ok(Some(7)));
}

#[test]
fn every_refusal_has_a_code() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let hooks: [(fn() -> _, _); 3] = [
        (|| Err(Abort::with_code("too_poor", "you have no coins")), "too_poor"),
        (|| Err("no".into()), "refused"),
        (|| panic!("a secret"), "failed"),
    ];
    for (hook, expected) in hooks {
        let request = deal(move |_, transaction| {
            transaction.reply(1)?;
            hook()
        });
        send(&mut cluster, ann, &request);
        assert_eq!(answer(&mut cluster, ann), Err(expected.into()));

        cluster.make(ann, move |_, _| hook());
        let events = cluster.take_events(ann);
        assert!(
            events.iter().any(|it| matches!(it, Event::Refused { code, .. } if code == expected))
        );
    }
    send(&mut cluster, ann, &"nonsense");
    assert_eq!(answer(&mut cluster, ann), Err("unreadable".into()));
}

fn page_of(bytes: usize) -> Deal {
    deal(move |_, transaction| Ok(transaction.reply("x".repeat(bytes))?))
}

#[test]
fn a_reply_does_not_wait_for_the_next_tick() {
    let mut cluster = start(fixed().steady(seconds(0.001)));
    let ann = cluster.join();
    for _ in 0..40 {
        cluster.run_for(seconds(0.507));
        send(&mut cluster, ann, &page_of(4000));
        cluster.run_for(seconds(0.01));
        assert_eq!(cluster.session(ann).pending_requests(), 0);
    }
}

#[test]
fn more_replies_than_the_budget_holds_all_come_and_stay_within_it() {
    for bytes in [200, 3000, 16_000] {
        let mut cluster = start(fixed());
        let ann = cluster.join();
        for _ in 0..30 {
            send(&mut cluster, ann, &page_of(bytes));
            cluster.run_for(seconds(0.03));
        }
        assert!(cluster.run_until(seconds(60.0), |it| it.session(ann).pending_requests() == 0));
        assert_eq!(answers(cluster.take_events(ann)), vec![Ok(()); 30]);
        assert_eq!(cluster.finish().violations, [""; 0]);
    }
}
