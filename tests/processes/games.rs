//! Games other than the example, and what the example's own scenario shows of records.

use std::path::Path;

use tempfile::TempDir;
use worldmesh::client::{Client, Event};

use crate::clients::{enter, invitation, until};
use crate::harness::{Cluster, game, wait_for};

/// `cargo test` builds the examples, unless it is told which tests to build.
pub fn program_of(name: &str) -> std::path::PathBuf {
    let program = Path::new(env!("CARGO_BIN_EXE_worldmesh")).with_file_name("examples").join(name);
    assert!(program.exists(), "run `cargo build --workspace --examples` first");
    program
}

fn example(name: &str, arguments: &str) -> Cluster {
    let program = program_of(name);
    let home = TempDir::new().expect("there is room for a directory");
    Cluster::run(
        game(&program, home.path(), &format!("up --gateways 1 --object-servers 1 {arguments}")),
        home,
    )
}

/// Sends a command, and returns why it was refused.
async fn refusal(client: &mut Client, command: &str) -> String {
    client.session_mut().command(&command).expect("there is room for a command");
    loop {
        client.exchange().await.expect("the client stays connected");
        while let Some(event) = client.session_mut().poll_event() {
            if let Event::Refused { why, .. } = event {
                return why;
            }
        }
    }
}

#[tokio::test]
async fn the_minimal_game_runs_and_its_spell_lands() {
    let cluster = example("minimal", "--nodes 2");
    let (mut caster, mut victim) = (
        enter(&invitation(&cluster, 1, false)).await,
        enter(&invitation(&cluster, 2, false)).await,
    );
    let target = victim.session().me().id;
    until(&mut caster, |session| session.entity(target).is_some()).await;
    caster.session_mut().command(&()).unwrap();
    for client in [&mut caster, &mut victim] {
        until(client, |session| session.field(target, "burns") == Some(1)).await;
    }
}

#[tokio::test]
async fn a_hook_that_panics_or_hangs_is_named_in_the_log_and_costs_only_its_call() {
    let cluster = example("unruly", "--nodes 1 --set network.death_timeout_ms=60000");
    let (mut client, node) =
        (enter(&invitation(&cluster, 7, false)).await, cluster.list("nodes")[0]["pid"].clone());
    for command in ["panic", "wait"] {
        assert!(refusal(&mut client, command).await.contains("the game has failed"));
    }
    client.session_mut().command(&"behave").unwrap();
    until(&mut client, |session| session.field(session.me().id, "obeyed") == Some(1)).await;
    wait_for("the count", || (cluster.get("cluster")["hook_failures"] == 2).then_some(()));
    assert_eq!(Vec::from_iter(cluster.list("nodes").iter().map(|node| &node["pid"])), [&node]);

    let logs = cluster.logs();
    for expected in [
        "panicked at tests/processes/unruly.rs",
        "has been running for 1s",
        "the watchdog has stopped it",
    ] {
        let line =
            logs.lines().find(|line| line.contains(expected)).unwrap_or_else(|| panic!("{logs}"));
        assert!(
            line.contains("entity=7") && line.contains("hook=command") && line.contains(" tick="),
            "{line}"
        );
    }
}

#[tokio::test]
async fn a_hook_that_cannot_be_stopped_costs_its_node_and_is_not_run_again_on_the_next() {
    let cluster = example("unruly", "--nodes 2");
    let mut client = enter(&invitation(&cluster, 7, false)).await;
    assert!(refusal(&mut client, "sleep").await.contains("may or may not have been applied"));
    client.session_mut().command(&"behave").unwrap();
    until(&mut client, |session| session.field(session.me().id, "obeyed") == Some(1)).await;
    wait_for("the node to give up", || {
        cluster.logs().contains("the `command` hook of entity 7 is stuck").then_some(())
    });
    wait_for("its replacement", || {
        (cluster.list("nodes").iter().filter(|node| node["state"] == "up").count() == 2)
            .then_some(())
    });
}

#[test]
fn the_trade_scenario_adds_up_and_its_transactions_can_be_read_by_entity() {
    let cluster = Cluster::up("--set world.bounds=[0,0,400,400]");
    let (output, report) = cluster.sim("trade --bots 12 --duration 5 --first-player 100");
    assert!(
        output.status.success()
            && report["audit_errors"] == 0
            && report["transactions"].as_u64() > Some(0),
        "{report}"
    );

    let log = cluster.list("entities/100/transactions");
    assert_eq!(
        (&log[0]["hook"], &log[0]["parties"][0]["after"]["gold"]),
        (&"login".into(), &100.into())
    );
    assert_eq!(
        cluster.list(&format!("entities/100/transactions?after={}", log[0]["sequence"])),
        log[1..]
    );
    assert!(cluster.get("records/100")["fields"]["gold"].is_u64());
    assert_eq!(cluster.list("spaces")[0]["name"], "world");
    for (route, status) in [
        ("records/99", 404),
        ("records/@bank", 404),
        ("records/x", 400),
        ("entities/100/transactions?limit=1001", 400),
    ] {
        assert_eq!(cluster.request(route, None, None).0, status, "{route}");
    }
}
