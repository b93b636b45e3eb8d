//! Real time, and the messages that are due at it.

use std::time::Duration;

use worldmesh::testing::Fault;
use worldmesh::*;

use super::hall::*;

const HOUR: Duration = Duration::from_secs(3600);

fn set(stage: &mut Stage, name: &'static str, due: Due) {
    stage.run(move |_, transaction| {
        transaction.set_timer::<Guild>(reds(), name, due.clone(), name.into())
    });
}

#[test]
fn hooks_read_the_time_that_a_test_advances() {
    let mut stage = Stage::new();
    stage.cluster.advance_time(1000 * HOUR);
    let before = stage.cluster.now() - seconds(0.1);
    let times =
        [stage.run(|_, transaction| Ok(transaction.now())), stage.in_body(|body| body.now())];
    assert!(times.iter().all(|time| (before..stage.cluster.now()).contains(time)), "{times:?}");
}

#[test]
fn a_timer_fires_once_when_it_is_due_across_a_takeover_and_a_stop() {
    let mut stage = Stage::new();
    let start = stage.cluster.now();
    for (name, hours) in [("first", 1), ("second", 2), ("third", 9)] {
        set(&mut stage, name, Due::at(start + hours * HOUR));
    }
    stage.cluster.advance_time(HOUR - seconds(60.0));
    stage.cluster.cause(Fault::ObjectServerCrash(reds()));
    assert_eq!(stage.notes(), [""; 0]);
    stage.cluster.run_for(seconds(60.0));
    assert_eq!(stage.notes(), ["first"]);

    let mut stage = stage.restart_after(5 * HOUR);
    stage.cluster.run_for(seconds(2.0));
    assert_eq!(stage.notes(), ["first", "second"]);
}

#[test]
fn a_timer_that_is_replaced_or_cancelled_does_not_fire() {
    let mut stage = Stage::new();
    let start = stage.cluster.now();
    set(&mut stage, "moved", Due::at(start + HOUR));
    set(&mut stage, "dropped", Due::every("0 * * * *", "UTC"));
    set(&mut stage, "moved", Due::at(start + 3 * HOUR));
    stage.run(|_, transaction| transaction.cancel_timer(reds(), "dropped"));
    stage.cluster.advance_time(2 * HOUR);
    assert_eq!(stage.notes(), [""; 0]);
    stage.cluster.advance_time(HOUR);
    assert_eq!(stage.notes(), ["moved"]);
}

#[test]
fn a_daily_timer_fires_once_a_day_across_both_changes_of_summer_time() {
    let mut stage = Stage::new();
    // Two days before each change in 2030, at noon.
    let start = stage.cluster.now();
    for day in [87, 297] {
        stage.cluster.advance_time(
            (start + (day * 24 + 12) * HOUR).duration_since(stage.cluster.now()).unwrap(),
        );
        stage.run(|guild, _| Ok(std::mem::take(&mut guild.notes)));
        set(&mut stage, "reset", Due::every("30 2 * * *", "Europe/Berlin"));
        for days in 1..=3 {
            for _ in 0..48 {
                stage.cluster.advance_time(HOUR / 2);
            }
            assert_eq!(stage.notes().len(), days);
        }
    }
}

#[test]
fn a_schedule_that_has_come_round_often_during_a_stop_fires_once() {
    let mut stage = Stage::new();
    set(&mut stage, "hourly", Due::every("0 * * * *", "UTC"));
    let mut stage = stage.restart_after(10 * HOUR);
    stage.cluster.run_for(seconds(2.0));
    assert_eq!(stage.notes(), ["hourly"]);
    stage.cluster.advance_time(HOUR);
    assert_eq!(stage.notes(), ["hourly"; 2]);
}

#[test]
fn a_record_has_only_so_many_timers() {
    let mut stage = Stage::new();
    let due = Due::at(stage.cluster.now() + HOUR);
    let mut set_many = |batch| {
        let due = due.clone();
        stage.ask(move |_, transaction| {
            (0..1000).try_for_each(|timer| {
                transaction.set_timer::<Guild>(
                    reds(),
                    &format!("{batch} {timer}"),
                    due.clone(),
                    String::new(),
                )
            })
        })
    };
    (0..10).try_for_each(&mut set_many).unwrap();
    assert_refused(set_many(10), "too_many: there can be at most 10000");
}
