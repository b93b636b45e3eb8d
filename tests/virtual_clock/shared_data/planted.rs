//! The referee catches each fault that is planted in rows, watches, timers and jobs.

use worldmesh::testing::StandIn;
use worldmesh::*;
use worldmesh_cluster::message::{Message, ToGateway};
use worldmesh_cluster::watch::WatchNews;
use worldmesh_store::{Database, Reply, Request};

use super::hall::*;

/// What chaos would report of a guild that has a watcher, changing rows, a timer and a job.
fn violations(plant: impl FnOnce(&mut Stage)) -> Vec<String> {
    let mut stage = Stage::new();
    stage.cluster.expect_faults();
    stage.cluster.stand_in(StandIn::new(ORACLE, |question: String, _| Ok(question)));
    let ann = stage.cluster.player(stage.ann);
    stage.run(move |_, transaction| transaction.add_watcher(reds(), ann));
    stage.cluster.run_for(seconds(1.0));
    plant(&mut stage);
    for points in 0..2 {
        stage.run(move |_, transaction| transaction.put(reds(), score("a", points)));
    }
    stage.run(|_, transaction| {
        transaction.start_job(ORACLE, "rain?")?;
        transaction.set_timer::<Guild>(
            reds(),
            "soon",
            Due::at(transaction.now() + seconds(1.0)),
            "ring".into(),
        )
    });
    stage.cluster.run_for(seconds(3.0));
    let cluster = &mut stage.cluster;
    let found =
        [cluster.check_watchers(), cluster.check_timers_and_jobs(), cluster.check_indexes()];
    found.into_iter().flatten().chain(cluster.finish().violations).collect()
}

#[track_caller]
fn assert_caught(expected: &str, plant: impl FnOnce(&mut Stage)) {
    let violations = violations(plant);
    assert!(violations.iter().any(|it| it.contains(expected)), "{violations:?}");
}

/// Makes the store itself go wrong.
fn trigger(definition: &str) -> impl FnOnce(&mut Stage) {
    move |stage| {
        stage
            .cluster
            .store()
            .each(&format!("CREATE TRIGGER planted {definition}"), Vec::new(), &mut |_| Ok(()))
            .expect("it is SQL")
    }
}

#[test]
fn nothing_is_reported_when_nothing_is_planted() {
    assert_eq!(violations(|_| {}), [""; 0]);
}

#[test]
fn an_index_entry_that_outlives_its_value_is_caught() {
    assert_caught(
        "an index is wrong",
        trigger("BEFORE DELETE ON index_entries BEGIN SELECT RAISE(IGNORE); END"),
    );
}

#[test]
fn a_change_that_a_watcher_misses_is_caught() {
    assert_caught("lacks the `score`", |stage| {
        stage.cluster.tamper(|_, message| {
            if let Message::Gateway(ToGateway::Watched(_, WatchNews::Changed { changes, .. })) =
                message
            {
                changes.rows.clear();
            }
            true
        })
    });
}

#[test]
fn a_timer_that_fires_twice_is_caught() {
    assert_caught("has fired twice", |stage| {
        stage.cluster.tamper_store(|request, store| {
            let mut reply = request.perform(store);
            if let Reply::Swept(Ok(swept)) = &mut reply {
                swept.fired.extend_from_within(..);
            }
            reply
        })
    });
}

#[test]
fn a_timer_that_fires_early_is_caught() {
    assert_caught("has fired early", |stage| {
        stage.cluster.tamper_store(|mut request, store| {
            if let Request::Sweep(sweep) = &mut request {
                sweep.now = sweep.now + seconds(60.0);
            }
            request.perform(store)
        })
    });
}

#[test]
fn a_timer_or_a_job_that_is_lost_is_caught() {
    for table in ["timers", "jobs"] {
        assert_caught(
            "was never read",
            trigger(&format!("BEFORE INSERT ON {table} BEGIN SELECT RAISE(IGNORE); END")),
        );
    }
}
