//! Backups, and clusters on PostgreSQL.

use tempfile::TempDir;

use crate::commands::failure;
use crate::faults::{give_coins, gold};
use crate::harness::{Cluster, worldmesh};

const SMALL: &str = "--nodes 1 --gateways 1";

/// Backs a running cluster up, and starts another from that with these flags.
async fn move_house(cluster: &Cluster, flags: &str) -> Cluster {
    let _players = give_coins(cluster, 3).await;
    let home = TempDir::new().expect("there is room");
    let backup = format!("backup {}", home.path().join("saved").display());
    assert!(cluster.command(&backup).output().is_ok_and(|it| it.status.success()));
    assert!(failure(cluster.command(&backup)).contains("overwrites nothing"));

    let restore = || worldmesh(home.path(), &format!("restore saved {flags}"));
    assert!(restore().output().is_ok_and(|it| it.status.success()));
    assert!(failure(restore()).contains("only an empty store"));
    let moved = Cluster::up_in(home, &format!("{SMALL} {flags}"));
    let log = |cluster: &Cluster| cluster.list("entities/1/transactions");
    assert_eq!((gold(&moved), log(&moved)), (gold(cluster), log(cluster)));
    moved
}

#[tokio::test]
async fn a_backup_of_a_running_cluster_starts_another() {
    let moved = move_house(&Cluster::up(SMALL), "").await;
    give_coins(&moved, 1).await;
    assert_eq!(gold(&moved), [96, 104]);
}

#[test]
fn what_is_no_backup_is_refused_and_leaves_no_store() {
    let home = TempDir::new().unwrap();
    std::fs::write(home.path().join("notes"), "not a database, though as long as its header")
        .unwrap();
    std::fs::write(home.path().join("empty"), "").unwrap();
    for (command, expected) in [
        ("restore missing", "there is no backup at missing"),
        ("restore notes", "cannot read the backup notes"),
        ("restore empty", "cannot read the backup empty"),
        ("backup saved", "there is no store at"),
    ] {
        let error = failure(worldmesh(home.path(), command));
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 2);
}

#[cfg(feature = "postgres")]
mod postgres {
    use rustix::process::{Signal, kill_process};

    use super::*;
    use crate::harness::{is_running, pid, wait_for};
    use crate::scratch::Scratch;

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn a_world_moves_from_sqlite_to_postgres_and_back() {
        // Making and dropping the database blocks, which async code may not.
        let database = Scratch::create();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let flags = format!("--set store.url={}", database.url);
        let moved = runtime.block_on(move_house(&Cluster::up(SMALL), &flags));
        assert_eq!(gold(&runtime.block_on(move_house(&moved, ""))), [94, 106]);
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn an_object_server_that_wakes_is_fenced_and_the_trades_add_up() {
        let database = Scratch::create();
        let cluster = Cluster::up(&format!(
            "--set world.bounds=[0,0,400,400] --set store.url={}",
            database.url
        ));
        let sim = cluster.start_sim("trade --bots 20 --duration 10 --expect-faults");
        wait_for("trades", || {
            (cluster.get("cluster")["transactions"].as_u64()? > 30).then_some(())
        });
        let victim = pid(&cluster.processes("object-server", "up")[0]);
        kill_process(victim, Signal::STOP).unwrap();
        wait_for("its death", || cluster.processes("object-server", "dead").pop());
        kill_process(victim, Signal::CONT).unwrap();
        wait_for("its end", || (!is_running(victim)).then_some(()));
        assert!(cluster.logs().contains("the master has declared this process dead"));
        let (output, report) = cluster.report_of(sim);
        assert!(output.status.success() && report["transactions"].as_u64() > Some(0), "{report}");
    }
}
