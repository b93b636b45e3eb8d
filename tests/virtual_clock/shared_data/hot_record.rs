//! Transactions that run while the last one on their record is being committed.

use std::cell::Cell;
use std::rc::Rc;

use worldmesh::client::Event;
use worldmesh::testing::BotId;
use worldmesh_store::{Request, StoreError};

use super::hall::*;

/// Each of twenty players pays into the reds five times.
fn pay_all(stage: &mut Stage) -> Vec<BotId> {
    let bots = Vec::from_iter((0..20).map(|_| stage.cluster.join()));
    let pay = task(|guild, transaction| {
        transaction.open(transaction.caller().ok_or("nobody")?)?.gold += 1;
        guild.gold += 1;
        Ok(transaction.reply(guild.gold)?)
    });
    for &bot in bots.iter().cycle().take(100) {
        stage
            .cluster
            .session_mut(bot)
            .request_to(reds(), &pay)
            .expect("there is room for a request");
    }
    bots
}

/// The balances that were answered, in order.
fn balances(stage: &mut Stage, bots: &[BotId]) -> Vec<u32> {
    let mut balances = Vec::new();
    for event in bots.iter().flat_map(|&bot| stage.cluster.take_events(bot)) {
        if let Event::Answered { reply: Some(reply), .. } = event {
            balances.extend(reply.decode::<u32>());
        }
    }
    balances.sort_unstable();
    balances
}

#[test]
fn payments_into_one_record_share_commits() {
    let mut stage = Stage::of(fixed().object_servers(1));
    stage.cluster.links().store_delay = seconds(0.1)..=seconds(0.1);
    let bots = pay_all(&mut stage);
    stage.cluster.run_for(seconds(2.0));
    assert_eq!(balances(&mut stage, &bots), Vec::from_iter(1..=100));
}

#[test]
fn none_is_answered_before_it_is_durable_and_none_builds_on_one_that_was_lost() {
    let mut stage = Stage::new();
    let is_down = Rc::new(Cell::new(true));
    let is_still_down = is_down.clone();
    let mut commits = 0;
    let bots = pay_all(&mut stage);
    stage.cluster.tamper_store(move |request, store| {
        commits += u32::from(matches!(request, Request::Commit(_)));
        match request {
            Request::Commit(_) if is_still_down.get() || commits % 3 == 0 => {
                request.fail(StoreError::Failed("down".into()))
            }
            _ => request.perform(store),
        }
    });
    stage.cluster.run_for(seconds(1.0));
    assert_eq!(balances(&mut stage, &bots), [0; 0]);

    is_down.set(false);
    stage.cluster.run_for(seconds(30.0));
    let answered = balances(&mut stage, &bots);
    let gold = stage.run(|guild, _| Ok(guild.gold));
    assert!(gold > 0);
    assert_eq!(answered, Vec::from_iter(1..=gold));
}
