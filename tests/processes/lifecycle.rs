//! Starting, stopping and restarting.

use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use worldmesh::client::{Client, CloseReason};
use worldmesh::{Step, Vec2};

use crate::clients::{closing, enter, invitation, until};
use crate::commands::failure;
use crate::harness::{Cluster, Running, is_running, pid, wait_for, worldmesh};
use crate::operations::SMALL;

#[tokio::test]
async fn a_player_who_returns_after_a_restart_stands_where_they_left() {
    let mut cluster = Cluster::up("--nodes 2");
    let mut old_invitation = invitation(&cluster, 7, false);
    let mut client = enter(&old_invitation).await;
    let start = client.session().me().position;
    let step = Step::towards(Vec2::new(1.0, -1.0)).unwrap();
    let last = (0..10).map(|_| client.session_mut().step(step).unwrap()).last().unwrap();
    until(&mut client, |session| session.me().last_input() == last).await;
    let left = *client.session().me();
    assert_ne!(left.position, start);

    assert!(cluster.up.end_with(Signal::INT).success());
    assert_eq!(closing(&mut client).await, CloseReason::Stopping);
    assert!(!cluster.home.path().join(".worldmesh/cluster.json").exists());

    let cluster = Cluster::up_in(cluster.home, "--nodes 3 --object-servers 1");
    assert_eq!(cluster.get("entities/7")["fields"]["steps"], 10);
    let returned = *enter(&invitation(&cluster, 7, false)).await.session().me();
    assert_eq!((returned.position, returned.yaw), (left.position, left.yaw));
    assert!(returned.tick > left.tick);
    old_invitation.gateways = invitation(&cluster, 8, false).gateways;
    assert!(Client::connect(&old_invitation).await.unwrap_err().to_string().contains("expired"));
}

#[test]
fn a_killed_up_leaves_no_orphan_and_a_file_that_is_known_to_be_stale() {
    let mut cluster = Cluster::up(SMALL);
    let file = cluster.home.path().join(".worldmesh/cluster.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(failure(cluster.command("up")).contains("a cluster is already running in .worldmesh"));

    let pids: Vec<Pid> = cluster.list("processes").iter().map(pid).collect();
    cluster.up.end_with(Signal::KILL);
    wait_for("every child to exit", || (!pids.iter().copied().any(is_running)).then_some(()));
    assert!(failure(cluster.command("status")).contains("cluster.json is stale"));
    std::fs::remove_file(file).unwrap();
    Cluster::up_in(cluster.home, "--nodes 1");
}

#[test]
fn a_node_that_dies_is_declared_dead_and_replaced() {
    let cluster = Cluster::up(SMALL);
    let victim = cluster.get("nodes")[0].clone();
    kill_process(pid(&victim), Signal::KILL).unwrap();
    wait_for("the death and the replacement", || {
        let states: Vec<_> =
            cluster.list("nodes").iter().map(|node| node["state"].clone()).collect();
        (states == ["dead", "up", "up"]
            && cluster.list("regions").iter().all(|region| region["node"] != victim["id"]))
        .then_some(())
    });
    assert!(cluster.list("events").iter().any(|event| event["kind"] == "death"));
}

#[test]
fn roles_started_by_hand_make_a_cluster() {
    let home = tempfile::tempdir().unwrap();
    let start =
        |role| Running::start(worldmesh(home.path(), role).stderr(std::process::Stdio::null()));
    let status = || {
        serde_json::from_slice::<Value>(
            &worldmesh(home.path(), "status --json").output().ok()?.stdout,
        )
        .ok()
    };
    let _master = start("node-master --set world.bounds=[0,0,100,100]");
    wait_for("the master", status);
    let _others = ["gateway", "node", "node", "object-server"].map(start);
    let status = wait_for("the cluster", || {
        status().filter(|status| status["ready"] == true && status["regions"][1].is_object())
    });
    assert_eq!(status["regions"][1]["rect"], serde_json::json!([50.0, 0.0, 100.0, 100.0]));
    assert!(
        worldmesh(home.path(), "sim wander --bots 5 --duration 1 --max-gap 60")
            .output()
            .unwrap()
            .status
            .success()
    );
}
