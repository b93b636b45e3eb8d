//! What the open ports do with those who have no business there. Each pays for it alone.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};
use worldmesh::client::{Client, CloseReason, Invitation, Login};
use worldmesh_protocol::Hello;
use worldmesh_transport::{SERVER_NAME, client_config, quic_endpoint};

use crate::accounts::{SMALL, play};
use crate::clients::{enter, invitation, until};
use crate::harness::{Cluster, http};

fn dial(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address.trim_start_matches("http://")).expect("it listens");
    stream.set_read_timeout(Some(Duration::from_secs(60))).expect("that is a valid timeout");
    stream
}

fn websocket(gateway: &str, origin: Option<&str>) -> Result<WebSocket<TcpStream>, String> {
    let mut request =
        format!("ws://{gateway}/").into_client_request().map_err(|it| it.to_string())?;
    request.headers_mut().extend(origin.and_then(|it| {
        Some(("origin".parse::<tungstenite::http::HeaderName>().ok()?, it.parse().ok()?))
    }));
    tungstenite::client(request, dial(gateway))
        .map(|(socket, _)| socket)
        .map_err(|it| it.to_string())
}

fn hello(invitation: &Invitation) -> Message {
    Message::binary([vec![0], Hello::with_ticket(invitation.ticket.clone()).encode()].concat())
}

fn close_reason(mut socket: WebSocket<TcpStream>) -> Option<CloseReason> {
    loop {
        if let Message::Close(frame) = socket.read().ok()? {
            return CloseReason::from_code(u64::from(u16::from(frame?.code)) - 4000);
        }
    }
}

#[tokio::test]
async fn a_ticket_is_good_once_at_any_gateway_and_by_any_transport() {
    let cluster = Cluster::up(SMALL);
    let mut invitation = invitation(&cluster, 1, false);
    let mut player = enter(&invitation).await;
    for _ in 0..2 {
        invitation.gateways.reverse();
        let mut socket = websocket(&invitation.gateways[0], None).unwrap();
        socket.send(hello(&invitation)).unwrap();
        assert_eq!(close_reason(socket), Some(CloseReason::BadTicket));
        assert!(
            Client::connect(&invitation).await.unwrap_err().to_string().contains("has been used")
        );
    }
    let tick = player.session().tick();
    until(&mut player, |session| session.tick() > tick + 10).await;
}

#[test]
fn a_page_of_another_origin_is_refused_unless_it_is_listed() {
    let cluster = Cluster::up(&format!(r#"{SMALL} --set login.origins=["https://game.example"]"#));
    let gateway = invitation(&cluster, 1, false).gateways.remove(0);
    for (origin, is_allowed) in
        [("https://game.example", true), (&cluster.login(), true), ("https://evil.example", false)]
    {
        assert_eq!(
            websocket(&gateway, Some(origin)).err().map(|why| why.contains("403")),
            (!is_allowed).then_some(true)
        );
        let (status, _) =
            http("GET", &format!("{}/api/v1/options", cluster.login()), &[("origin", origin)], "");
        assert_eq!(status, if is_allowed { 200 } else { 403 });

        // A browser sends a token only if the answer to its preflight names its origin.
        let url = format!("{}/api/v1/characters", cluster.login());
        let preflight = worldmesh_transport::web_agent(&url, None)
            .options(&url)
            .header("origin", origin)
            .header("access-control-request-method", "POST")
            .call()
            .unwrap();
        let allowed = preflight.headers().get("access-control-allow-origin");
        assert_eq!(allowed.map(|it| it.to_str().unwrap()), is_allowed.then_some(origin));
    }
    let guest = |header| {
        http(
            "POST",
            &format!("{}/api/v1/sessions", cluster.login()),
            &[header],
            r#"{"guest": "a"}"#,
        )
        .0
    };
    assert_eq!(
        [("host", "localhost"), ("host", "evil.example"), ("x-forwarded-for", "192.0.2.1")]
            .map(guest),
        [200, 403, 403]
    );
}

#[test]
fn rubbish_on_a_websocket_is_closed_with_a_code() {
    let cluster = Cluster::up(SMALL);
    let invitation = invitation(&cluster, 1, false);
    let ping = Message::binary([1, 3, 8, 0, 0, 0, 0, 0, 0, 0, 0].to_vec());
    for (messages, expected) in [
        (vec![Message::text("hello")], CloseReason::Malformed),
        (vec![Message::binary(vec![7])], CloseReason::Malformed),
        (vec![Message::binary(vec![0; 20_000])], CloseReason::Oversized),
        ([vec![hello(&invitation)], vec![ping; 5000]].concat(), CloseReason::TooFrequent),
    ] {
        let mut socket = websocket(&invitation.gateways[0], None).unwrap();
        for message in messages {
            let _ = socket.write(message);
        }
        let _ = socket.flush();
        assert_eq!(close_reason(socket), Some(expected));
    }
}

#[tokio::test]
async fn slow_large_and_frequent_requests_are_refused_while_others_get_in() {
    let cluster = Cluster::up(&format!(
        "{SMALL} --set login.attempts_per_address=5 --set login.proxies=1 --set login.guests=anywhere"
    ));
    let login = cluster.login();
    let invitation = invitation(&cluster, 1, false);
    let head = "POST /api/v1/sessions HTTP/1.1\r\nhost: localhost\r\n";
    let stalled = [
        (&login, head.to_owned(), ""),
        (&login, format!("{head}content-length: 100\r\n\r\n{{"), "too_slow"),
        (&login, format!("{head}content-length: 99999999999\r\n\r\n"), "too_large"),
        (&invitation.gateways[0], "GET / HTTP/1.1\r\n".to_owned(), ""),
    ];
    let stalled = stalled.map(|(address, request, expected)| {
        let mut stream = dial(address);
        stream.write_all(request.as_bytes()).unwrap();
        (stream, expected)
    });

    let flood = |address| {
        let body = json!({ "guest": "flood" }).to_string();
        http("POST", &format!("{login}/api/v1/sessions"), &[("x-forwarded-for", address)], &body).0
    };
    assert!((0..20).filter(|_| flood("192.0.2.1") == 429).count() >= 12);
    assert_eq!(flood("192.0.2.2"), 200);

    // Enough silent connections that the gateway asks each newcomer to prove its address.
    let endpoint = quic_endpoint(([127, 0, 0, 1], 0).into()).unwrap();
    let config = client_config(&invitation.authority).unwrap();
    let mut silent = Vec::new();
    for gateway in invitation.gateways.iter().cycle().take(80) {
        silent.push(
            endpoint
                .connect_with(config.clone(), gateway.parse().unwrap(), SERVER_NAME)
                .unwrap()
                .await
                .unwrap(),
        );
    }
    let account = Login::new(&login).guest("Ann", "").await.unwrap();
    play(&account, account.characters().await.unwrap()[0].id).await;

    for (mut stream, expected) in stalled {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(expected), "{answer}");
    }
}
