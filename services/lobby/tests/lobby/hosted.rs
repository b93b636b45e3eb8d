//! Matches that a player hosts.

use worldmesh_lobby::*;

use crate::hall::*;

#[test]
fn players_signal_each_other_and_the_successor_takes_over_from_the_host() {
    let mut hall = Hall::new(4);
    let [ann, bob, cy, di] = [ANN, BOB, CY, DI].map(|player| hall.id(player));
    let id = hall.start(new_room(HOSTED), 3);
    let hosts = |hall: &Hall| {
        hall.seen_match(BOB, id).map(|it| [it.host.unwrap(), it.successor.unwrap()]).unwrap()
    };
    assert_eq!(hosts(&hall), [ann, bob]);

    let logged = hall.cluster.books().transactions(id).unwrap().len();
    let signal = |to, text: &str| Request::Signal { to, text: text.into() };
    hall.must(BOB, signal(ann, "v=0\r\n"));
    assert_eq!(hall.players[ANN].notices, [Notice::Signal { from: bob, text: "v=0\r\n".into() }]);
    assert_eq!(hall.cluster.books().transactions(id).unwrap().len(), logged);
    assert_eq!(hall.ask(BOB, signal(di, "hi")), refusal("not_found"));
    assert_eq!(hall.ask(DI, signal(bob, "hi")), refusal("not_found"));
    assert_eq!(hall.ask(BOB, signal(ann, &"x".repeat(951))), refusal("invalid"));

    assert_eq!(hall.ask(BOB, Request::PassHost(bob)), refusal("forbidden"));
    hall.must(ANN, Request::PassHost(cy));
    assert_eq!(hosts(&hall), [cy, bob]);
    hall.log_out(CY);
    hall.run(2.5);
    assert_eq!(hosts(&hall), [bob, ann]);
    hall.finish();
}

#[test]
fn only_its_players_get_turn_credentials_and_any_of_them_can_open_the_relay() {
    let mut hall = Hall::new(3);
    let id = hall.start(new_room(HOSTED), 2);
    assert_eq!(hall.ask(CY, Request::IceServers), refusal("not_found"));
    let Ok(Some(Reply::IceServers(servers))) = hall.ask(BOB, Request::IceServers) else { panic!() };
    let played = hall.seen_match(ANN, id).unwrap();
    assert_eq!(servers[0].username, format!("{}:2", played.ends_ms.div_ceil(1000)));
    // From `printf 1893463205:2 | openssl sha1 -hmac north -binary | base64`.
    assert_eq!(
        (&servers[0].username[..], &servers[0].credential[..]),
        ("1893463205:2", "CzN907Z15U1ryeAQfrV1VkO9K7E=")
    );

    assert!(!played.relay.is_open);
    hall.must(BOB, Request::FallBack);
    for player in [ANN, BOB] {
        hall.session(player).follow(id, 0).unwrap();
    }
    hall.session(BOB).send_input(id, b"state").unwrap();
    hall.run(0.5);
    assert!(hall.players[ANN].frames.iter().any(|frame| frame.inputs == [(1, b"state".into())]));
    hall.finish();
}
