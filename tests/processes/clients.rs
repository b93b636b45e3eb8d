//! Clients over QUIC, through the library that a game would use.

use std::time::Duration;

use worldmesh::Point;
use worldmesh::client::{Client, CloseReason, Error, Event, Invitation, Session};
use worldmesh_transport::{SERVER_NAME, client_config, quic_endpoint};

use crate::harness::{Cluster, wait_for};

const PATIENCE: Duration = Duration::from_secs(60);

/// It waits its turn, as any caller must.
pub fn invitation(cluster: &Cluster, player: u64, may_teleport: bool) -> Invitation {
    let request = format!(r#"{{"player": {player}, "may_teleport": {may_teleport}}}"#);
    let (status, answer) = wait_for("a ticket", || {
        Some(cluster.request("tickets", Some(&cluster.token), Some(&request)))
            .filter(|(status, _)| *status != 503)
    });
    assert_eq!(status, 200, "{answer}");
    serde_json::from_value(answer).expect("the answer is an invitation")
}

pub async fn enter(invitation: &Invitation) -> Client {
    Client::connect(invitation).await.expect("the player gets in")
}

pub async fn until(client: &mut Client, condition: impl Fn(&Session) -> bool) {
    let exchange = async {
        while !condition(client.session()) {
            client.exchange().await.expect("the connection holds");
        }
    };
    tokio::time::timeout(PATIENCE, exchange).await.expect("the condition comes true");
}

/// Exchanges until `pick` finds something in an event.
pub async fn await_event<T>(client: &mut Client, pick: impl Fn(Event) -> Option<T>) -> T {
    let exchange = async {
        loop {
            if let Some(found) =
                std::iter::from_fn(|| client.session_mut().poll_event()).find_map(&pick)
            {
                return found;
            }
            client.exchange().await.expect("the connection holds");
        }
    };
    tokio::time::timeout(PATIENCE, exchange).await.expect("the event comes")
}

pub async fn closing(client: &mut Client) -> CloseReason {
    let exchange = async {
        loop {
            match client.exchange().await {
                Ok(()) => {}
                Err(Error::Closed { reason, .. }) => return reason,
                Err(other) => panic!("{other}"),
            }
        }
    };
    tokio::time::timeout(PATIENCE, exchange).await.expect("the gateway closes the connection")
}

#[tokio::test]
async fn only_a_genuine_ticket_in_its_time_gets_in_and_only_for_what_it_allows() {
    let cluster =
        Cluster::up("--nodes 1 --gateways 1 --object-servers 1 --set gateway.ticket_seconds=3");
    let genuine = invitation(&cluster, 1, false);
    let issued = cluster.get("cluster")["tick"].as_u64().unwrap();
    let mut player = enter(&genuine).await;
    player.session_mut().teleport(Point::default()).unwrap();
    assert_eq!(closing(&mut player).await, CloseReason::Forbidden);

    let mut forged = genuine.clone();
    forged.ticket.replace_range(2..3, if &genuine.ticket[2..3] == "A" { "B" } else { "A" });
    let refusal = Client::connect(&forged).await.unwrap_err().to_string();
    assert_eq!(refusal, "the ticket was refused: the ticket is not one that this cluster signed");

    let refusal = Client::connect(&genuine).await.unwrap_err().to_string();
    assert!(refusal.ends_with("has been used") || refusal.ends_with("has expired"), "{refusal}");

    wait_for("the ticket to expire", || {
        (cluster.get("cluster")["tick"].as_u64()? > issued + 70).then_some(())
    });
    assert_eq!(
        Client::connect(&genuine).await.unwrap_err().to_string(),
        "the ticket was refused: the ticket has expired"
    );
}

#[tokio::test]
async fn rubbish_closes_its_own_connection_with_a_code_and_others_play_on() {
    let cluster = Cluster::up("--nodes 1 --gateways 1 --object-servers 1");
    let invitation = invitation(&cluster, 1, false);
    let mut bystander = enter(&invitation).await;
    let endpoint = quic_endpoint("127.0.0.1:0".parse().unwrap()).unwrap();
    for (bytes, expected) in [
        (&b"\x02\x00\x07\x07"[..], CloseReason::Malformed),
        (b"\xff\xff", CloseReason::Oversized),
        (b"\x07\x00\x01\x01\x00\x03abc", CloseReason::WrongVersion),
        (b"\x05\x00\x01\x63\x00\x63\x00", CloseReason::WrongVersion),
        (b"\x05", CloseReason::TooSlow),
    ] {
        let config = client_config(&invitation.authority).unwrap();
        let connection = endpoint
            .connect_with(config, invitation.gateways[0].parse().unwrap(), SERVER_NAME)
            .unwrap()
            .await
            .unwrap();
        let (mut writer, _reader) = connection.open_bi().await.unwrap();
        writer.write_all(bytes).await.unwrap();
        let quinn::ConnectionError::ApplicationClosed(close) = connection.closed().await else {
            panic!("no reason was given")
        };
        assert_eq!(CloseReason::from_code(close.error_code.into()), Some(expected));
        if bytes.ends_with(b"abc") {
            assert!(
                close.reason.starts_with(b"this game is too old for the server: please update")
            );
        }
    }
    let number = bystander.session_mut().step(worldmesh::Step::default()).unwrap();
    until(&mut bystander, |session| session.me().last_input() == number).await;
}

#[tokio::test]
async fn a_client_learns_the_clusters_clock() {
    let cluster = Cluster::up("--nodes 1 --gateways 1 --object-servers 1");
    let mut client = enter(&invitation(&cluster, 1, false)).await;
    let first = client.session().tick();
    until(&mut client, |session| session.tick() > first + 20).await;
    let tick = || cluster.get("cluster")["tick"].as_f64().unwrap();
    let before = tick();
    let estimate = client.cluster_tick().unwrap();
    let after = tick();
    let slack = 2.0 + client.round_trip().unwrap().as_secs_f64() * 20.0;
    assert!((before - slack..after + slack).contains(&estimate), "{before} {estimate} {after}");
}

#[test]
fn bots_cross_borders_and_replay_a_trace_without_a_violation() {
    let cluster = Cluster::up("--set world.bounds=[0,0,400,400]");
    let (output, report) = cluster.sim("border --bots 24 --duration 4");
    assert!(
        output.status.success()
            && report["connected"] == 24
            && report["handoffs"].as_u64() > Some(10),
        "{report}"
    );

    let trace =
        "id,t,x,y\na,0,190,100\na,4,215,100\nb,1,200,110\nb,2,390,390\nc,0,195,105\nc,9,196,105\n";
    std::fs::write(cluster.home.path().join("trace.csv"), trace).unwrap();
    let (output, report) = cluster.sim("replay trace.csv --speed 2 --duration 3");
    assert!(
        output.status.success() && report["connected"] == 3 && report["disconnects"] == 0,
        "{report}"
    );
}

#[test]
fn bots_that_do_not_fit_wait_and_a_run_with_a_violation_exits_with_1() {
    let cluster =
        Cluster::up("--nodes 1 --gateways 1 --object-servers 1 --set gateway.max_clients=2");
    let (output, report) = cluster.sim("wander --bots 3 --duration 0.5");
    assert!(
        output.status.success() && report["connected"] == 2 && report["waiting"] == 1,
        "{report}"
    );

    let strict =
        cluster.command("sim wander --bots 1 --duration 1 --max-gap 0.001").output().unwrap();
    assert_eq!(strict.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&strict.stderr).contains("a body stalled"));
}
