//! Real processes that are killed or frozen.

use std::collections::BTreeSet;
use std::fs::File;

use rustix::process::{Flock, FlockOffsetType, FlockType, Pid, Signal, fcntl_getlk, kill_process};
use serde_json::{Value, json};
use worldmesh::Step;
use worldmesh::client::{Client, Event};

use crate::clients::{enter, invitation, until};
use crate::harness::{Cluster, is_running, pid, wait_for};
use crate::operations::{SMALL, text_at};

/// The byte of a `-shm` file that SQLite locks while it writes.
const WAL_WRITE_LOCK: u64 = 120;

async fn take_a_step(client: &mut Client) {
    let number = client.session_mut().step(Step::default()).expect("there is room for a step");
    until(client, |session| session.me().last_input() >= number).await;
}

/// Sends a request, and returns once it is committed.
async fn deal(client: &mut Client, deal: Value) {
    client.session_mut().request(&deal).expect("there is room for a request");
    until(client, |session| session.pending_requests() == 0).await;
    let mut events = std::iter::from_fn(|| client.session_mut().poll_event());
    assert!(events.any(|event| matches!(event, Event::Answered { outcome: Ok(()), .. })));
}

/// Player 1 gives player 2 so many coins, one at a time.
pub async fn give_coins(cluster: &Cluster, coins: usize) -> [Client; 2] {
    let mut ann = enter(&invitation(cluster, 1, false)).await;
    let mut bob = enter(&invitation(cluster, 2, false)).await;
    let terms = json!({"give": {"gold": 1, "items": []}, "want": {"gold": 0, "items": []}});
    for _ in 0..coins {
        deal(&mut ann, json!({"Offer": {"to": 2, "terms": terms}})).await;
        deal(&mut bob, json!({"Accept": {"from": 1, "terms": terms}})).await;
    }
    [ann, bob]
}

pub fn gold(cluster: &Cluster) -> [u64; 2] {
    [1, 2].map(|id| cluster.get(&format!("records/{id}"))["fields"]["gold"].as_u64().unwrap_or(0))
}

#[tokio::test]
async fn every_acknowledged_transaction_outlives_the_death_of_everything() {
    let mut cluster = Cluster::up("--nodes 2");
    let _players = give_coins(&cluster, 10).await;
    cluster.crash_and_restart("--nodes 2");
    assert_eq!(gold(&cluster), [90, 110]);
    give_coins(&cluster, 1).await;
}

#[tokio::test]
async fn a_client_resumes_by_itself_when_its_only_gateway_has_been_restarted() {
    let cluster = Cluster::up("--nodes 1 --gateways 1 --object-servers 1");
    let mut client = enter(&invitation(&cluster, 7, false)).await;
    take_a_step(&mut client).await;
    kill_process(pid(&cluster.processes("gateway", "up")[0]), Signal::KILL).unwrap();
    until(&mut client, |session| session.is_resuming()).await;
    until(&mut client, |session| !session.is_resuming()).await;
    let events = cluster.list("events");
    assert!(
        events.iter().any(|it| it["reason"].as_str().unwrap().contains("its port is closed")),
        "{events:?}"
    );
    take_a_step(&mut client).await;
    assert_eq!(cluster.get("entities/7")["fields"]["steps"], 2);
    assert_eq!(cluster.list("entities/7/transactions").len(), 1, "it has logged in only once");
}

/// Kills the leader under a player, and returns the master that leads next.
async fn kill_the_leader(cluster: &Cluster) -> Pid {
    let mut client = enter(&invitation(cluster, 7, false)).await;
    let victim = cluster.leader();
    kill_process(victim, Signal::KILL).expect("it runs");
    take_a_step(&mut client).await;
    wait_for("a new leader", || Some(cluster.leader()).filter(|&leader| leader != victim))
}

fn layout(cluster: &Cluster) -> Vec<[Value; 2]> {
    cluster.list("regions").iter().map(|it| [it["rect"].clone(), it["node"].clone()]).collect()
}

async fn assert_taken_over(cluster: &Cluster, layout_before: &[[Value; 2]]) {
    wait_for("it to be ready", || (cluster.get("cluster")["ready"] == true).then_some(()));
    assert_eq!(layout(cluster), layout_before);
    assert!(cluster.list("events").iter().any(|it| it["kind"] == "lead"));
    take_a_step(&mut enter(&invitation(cluster, 8, false)).await).await;
}

#[tokio::test]
async fn a_standby_takes_over_with_the_same_layout_when_the_leader_dies() {
    let cluster = Cluster::up(&format!("{SMALL} --masters 2"));
    let admin = cluster.admin();
    let before = layout(&cluster);
    let standby = pid(&cluster.processes("node-master", "standby")[0]);
    // Or `up` would start the dead master again, and either of the two could win the lease.
    cluster.up.signal(Signal::STOP);
    let urls = || {
        let masters = ["up", "standby"].map(|state| cluster.processes("node-master", state));
        BTreeSet::from_iter(masters.concat().iter().map(|it| it["client_address"].to_string()))
    };
    let first_urls = urls();
    assert_eq!(first_urls.len(), 2);
    assert_eq!(kill_the_leader(&cluster).await, standby);
    cluster.up.signal(Signal::CONT);

    wait_for("the new admin address", || (cluster.admin() != admin).then_some(()));
    wait_for("a new standby", || cluster.processes("node-master", "standby").pop());
    assert_eq!(urls(), first_urls);
    assert_taken_over(&cluster, &before).await;
    assert!(is_running(standby) && cluster.leader() == standby);
}

#[test]
fn a_standby_that_is_asked_to_stop_is_not_taken_for_dead_as_one_that_is_killed_is() {
    let cluster = Cluster::up(&format!("{SMALL} --masters 3"));
    let standbys = wait_for("two standbys", || {
        <[Value; 2]>::try_from(cluster.processes("node-master", "standby")).ok()
    });
    for (standby, (signal, kind)) in
        standbys.iter().zip([(Signal::TERM, "stop"), (Signal::KILL, "death")])
    {
        let metrics = standby["metrics_address"].as_str().unwrap();
        assert_eq!(text_at(&format!("http://{metrics}/healthz")).0, 200);
        kill_process(pid(standby), signal).unwrap();
        let subject = format!("node-master {} ", standby["id"]);
        let is_its_end = |event: &Value| {
            event["kind"] != "join" && event["reason"].as_str().unwrap().starts_with(&subject)
        };
        let end = wait_for("its end", || cluster.list("events").into_iter().find(is_its_end));
        assert_eq!(end["kind"], kind);
    }
}

#[tokio::test]
async fn a_master_without_a_standby_is_started_again_and_takes_over_with_the_same_layout() {
    let cluster = Cluster::up(SMALL);
    let before = layout(&cluster);
    kill_the_leader(&cluster).await;
    assert_taken_over(&cluster, &before).await;
}

#[tokio::test]
async fn a_process_that_freezes_with_the_write_lock_is_killed_by_up() {
    let cluster = Cluster::up("--nodes 1 --gateways 1 --object-servers 1");
    let _players = give_coins(&cluster, 1).await;
    let victim = pid(&cluster.processes("object-server", "up")[0]);
    let shm = File::open(cluster.home.path().join(".worldmesh/store.sqlite-shm")).unwrap();
    let writer = || -> Option<Pid> {
        let typ = FlockType::WriteLock;
        let offset_type = FlockOffsetType::Set;
        let lock = Flock { start: WAL_WRITE_LOCK, length: 1, pid: None, typ, offset_type };
        fcntl_getlk(&shm, &lock).ok()??.pid
    };
    let mut sim = cluster.start_sim("trade --bots 8 --duration 60 --expect-faults");
    wait_for("a write", || {
        (0..100_000).find(|_| writer() == Some(victim))?;
        kill_process(victim, Signal::STOP).ok()?;
        // A thread finishes its system call before it stops.
        std::thread::sleep(std::time::Duration::from_millis(100));
        (writer() == Some(victim))
            .then_some(())
            .or_else(|| kill_process(victim, Signal::CONT).ok().and(None))
    });
    sim.kill().and_then(|()| sim.wait()).unwrap();

    wait_for("its end", || (!is_running(victim)).then_some(()));
    wait_for("its successor", || {
        cluster.processes("object-server", "up").pop().filter(|server| pid(server) != victim)
    });
    give_coins(&cluster, 1).await;
}
