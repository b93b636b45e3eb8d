//! Rust hooks that panic, hang, abort or refuse, in the game of `unruly.rs`.

use serde_json::{Value, json};
use worldmesh::client::{Client, Event};

use crate::clients::{enter, invitation, until};
use crate::games::{example, program_of};
use crate::harness::{Cluster, game, wait_for};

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
async fn a_hook_that_panics_or_hangs_is_named_in_the_log_and_costs_only_its_call() {
    let cluster = example("unruly", "--nodes 1 --set network.death_timeout_ms=60000");
    let mut client = enter(&invitation(&cluster, 7, false)).await;
    let node = cluster.list("nodes")[0]["pid"].clone();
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
    assert!(refusal(&mut client, "sleep").await.contains("the game has failed"));
    cluster.change("POST", "hooks/retry", json!({}));
    wait_for("the retry", || cluster.list("hooks").is_empty().then_some(()));
    let retried = cluster.get("cluster")["tick"].as_u64().unwrap();
    until(&mut client, |session| session.me().tick > retried + 20).await;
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

fn send(cluster: &Cluster, message: &str) -> Value {
    cluster.change("POST", "records/@till/messages", json!({ "key": message, "message": message }))
}

fn await_state(cluster: &Cluster, message: &str, state: &str) -> Value {
    wait_for(state, || Some(send(cluster, message)).filter(|receipt| receipt["state"] == state))
}

#[test]
fn a_message_that_hangs_or_aborts_its_process_ends_only_one_even_after_a_restart() {
    for order in ["sleep", "abort"] {
        let cluster = example("unruly", "--nodes 1");
        send(&cluster, order);
        await_state(&cluster, "behave", "read");
        await_state(&cluster, order, "set_aside");
        assert_eq!(cluster.list("hooks")[0]["hook"], "message");
        assert_eq!(cluster.processes("object-server", "dead").len(), 1);

        let Cluster { up, home, .. } = cluster;
        drop(up);
        let cluster = Cluster::run(game(&program_of("unruly"), home.path(), "up --nodes 1"), home);
        await_state(&cluster, "behave again", "read");
        assert_eq!(cluster.processes("object-server", "dead").len(), 0);
        assert_eq!(cluster.get("records/@till")["fields"]["obeyed"], 2);
    }
}

#[test]
fn an_operator_sees_a_refused_message_and_can_retry_or_drop_it() {
    let cluster = example("unruly", "--nodes 1");
    let receipt = await_state(&cluster, "refuse", "refused");
    assert_eq!([&receipt["why"], &cluster.list("mail?state=refused")[0]["why"]], ["not today"; 2]);

    let route = format!("mail/{}", receipt["request"].as_str().unwrap());
    assert_eq!(cluster.change("POST", &format!("{route}/retry"), json!({}))["state"], "stored");
    await_state(&cluster, "refuse", "refused");
    cluster.change("DELETE", &route, Value::Null);
    assert_eq!(
        (send(&cluster, "refuse")["state"].as_str(), cluster.list("mail").len()),
        (Some("dropped"), 0)
    );
}
