//! The example game's lobby, under bots.

use std::net::UdpSocket;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Cluster, wait_for};

fn play(flags: &str) -> Cluster {
    let cluster = Cluster::up(&format!("--nodes 1 --gateways 2 --pool lobby {flags}"));
    let (_, report) = cluster.sim("lobby --bots 20 --duration 20");
    assert_eq!(report["violations"], json!([]), "{report}");
    assert!(
        report["matches"].as_u64() > Some(0) && report["counts"]["frames"].is_u64(),
        "{report}"
    );
    cluster
}

#[test]
fn bots_play_matches_and_a_gateway_tells_a_client_its_address() {
    let cluster = play("");
    let file = std::fs::read(cluster.home.path().join(".worldmesh/cluster.json")).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(file["stun"].as_str().unwrap()).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    let mut answer = [0; 64];
    wait_for("an answer", || {
        socket.send(&[&[0, 1, 0, 0, 0x21, 0x12, 0xa4, 0x42][..], &[7; 12]].concat()).ok()?;
        socket.recv(&mut answer).ok()
    });
    assert_eq!(
        u16::from_be_bytes([answer[26], answer[27]]) ^ 0x2112,
        socket.local_addr().unwrap().port()
    );
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn the_lobby_runs_on_postgres() {
    let database = crate::scratch::Scratch::create();
    play(&format!("--set store.url={}", database.url));
}
