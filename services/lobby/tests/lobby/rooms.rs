//! Making, finding and joining rooms.

use worldmesh::EntityId;
use worldmesh_lobby::*;
use worldmesh_store::Store;

use crate::hall::*;

#[test]
fn a_room_is_joined_by_its_code_and_password_and_passes_to_the_next_member() {
    let mut hall = Hall::new(3);
    hall.log_out(CY);
    hall.log_in_again(CY, false);
    let id = hall.make(
        ANN,
        NewRoom { password: Some("hunter two".into()), is_unlisted: true, ..new_room(PAIRS) },
    );
    let code = hall.room(ANN).unwrap().code;
    let typed = || Target::Code(format!(" {}-{} ", code[..3].to_lowercase(), &code[3..]));
    assert_eq!(hall.list(BOB, Filter::default()), []);
    assert_eq!(hall.join(BOB, typed(), None), refusal("wrong_password"));
    assert_eq!(hall.join(BOB, typed(), Some("hunter")), refusal("wrong_password"));
    assert_eq!(hall.join(BOB, Target::Code("%".into()), None), refusal("not_found"));
    assert_eq!(hall.join(BOB, Target::Id(hall.id(ANN)), None), refusal("not_found"));
    // As a client in another language sends it.
    let request = hall.send::<Door>(BOB, PlainJoin { room: typed(), password: "hunter two" });
    assert_eq!(hall.answer(BOB, request), Ok(Some(Reply::Room(id))));
    let log = hall.cluster.store().entries(id, 0, 99).unwrap();
    let inputs = Vec::from_iter(log.iter().map(|it| it.input.as_ref().unwrap().as_bytes()));
    // In MessagePack, a0 is the empty string.
    let is_blanked = |input: &&[u8]| input.windows(9).any(|bytes| bytes == b"password\xa0");
    assert!(inputs.len() == 2 && inputs.iter().all(is_blanked));
    let hash =
        hall.cluster.books().record(id).unwrap().unwrap().get::<String>("password_hash").unwrap();
    assert_eq!(hall.join(CY, typed(), Some(&hash)), refusal("wrong_password"));

    assert_eq!(hall.ask(BOB, Request::Invite("Cy".into())), refusal("forbidden"));
    hall.must(ANN, Request::Invite("cy".into()));
    assert_eq!(hall.own::<Invitation>(CY)[0].from.name, "Ann");
    hall.join(CY, Target::Id(id), None).unwrap();
    assert!(hall.own::<Invitation>(CY).is_empty());
    assert_eq!(Vec::from_iter(hall.room(CY).unwrap().members.iter().map(|it| it.team)), [0, 1, 0]);

    hall.must(ANN, Request::Leave);
    assert_eq!((hall.room(ANN), hall.room(CY).unwrap().owner), (None, Some(hall.id(BOB))));
    hall.must(BOB, Request::Leave);
    hall.must(CY, Request::Leave);
    assert_eq!(hall.join(ANN, typed(), Some("hunter two")), refusal("not_found"));
    assert_eq!(hall.join(ANN, Target::Id(id), Some("hunter two")), refusal("not_found"));
    hall.finish();
}

#[derive(serde::Serialize)]
struct PlainJoin {
    room: Target,
    password: &'static str,
}

#[test]
fn the_list_is_narrowed_by_each_filter_and_comes_in_pages() {
    let mut hall = Hall::new(1);
    hall.players.extend((0..14).map(|_| Player::new(hall.cluster.join_without_body(None))));
    for player in 1..=12 {
        hall.make(player, new_room(DUEL));
    }
    let locked = hall.make(
        13,
        NewRoom { password: Some("x".into()), region: Some("west".into()), ..new_room(DUEL) },
    );
    let tagged = hall.make(
        14,
        NewRoom {
            name: "<b>Straße 100%</b>".into(),
            tags: vec!["Ice".into(), "Night".into()],
            ..new_room(PAIRS)
        },
    );
    let mut found = |filter| Vec::from_iter(hall.list(ANN, filter).iter().map(|it| it.room));
    let any = Filter::default;
    assert_eq!(found(Filter { mode: Some(PAIRS.into()), ..any() }), [tagged]);
    assert_eq!(found(Filter { name: Some("STRASSE 100%".into()), ..any() }), [tagged]);
    assert_eq!(found(Filter { tags: vec!["night".into(), "ice".into()], ..any() }), [tagged]);
    assert_eq!(found(Filter { tags: vec!["night".into(), "fire".into()], ..any() }), []);
    assert_eq!(found(Filter { free_places: 2, ..any() }), [tagged]);
    assert_eq!(found(Filter { region: Some("west".into()), ..any() }), [locked]);
    assert_eq!(found(Filter { is_playing: true, ..any() }), []);
    assert!(!found(Filter { is_public: true, ..any() }).contains(&locked));

    let Ok(Some(Reply::Rooms { rooms, next })) = hall.ask(ANN, Request::List(any())) else {
        panic!()
    };
    assert_eq!((rooms.len(), rooms[0].room, rooms[1].room), (12, tagged, locked));
    let Ok(Some(Reply::Rooms { rooms, next })) =
        hall.ask(ANN, Request::List(Filter { after: next, ..any() }))
    else {
        panic!()
    };
    assert_eq!((rooms.len(), next), (2, None));
}

#[test]
fn of_two_who_take_the_last_seat_at_once_one_gets_it_and_a_free_seat_is_never_refused() {
    for (mode, expected) in [(DUEL, 1), (RACE, 2)] {
        let mut hall = Hall::new(3);
        let id = hall.make(ANN, new_room(mode));
        let sent = [BOB, CY].map(|player| {
            (player, hall.send::<Door>(player, Join { room: Target::Id(id), password: None }))
        });
        let answers = sent.map(|(player, request)| hall.answer(player, request));
        assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), expected);
        assert_eq!(
            answers.iter().filter(|&answer| *answer == refusal("full")).count(),
            2 - expected
        );
        assert_eq!(hall.company(ANN).len(), 1 + expected);
        hall.finish();
    }
}

#[test]
fn one_player_who_joins_two_rooms_at_once_is_in_one() {
    let mut hall = Hall::new(3);
    let rooms = [ANN, BOB].map(|owner| hall.make(owner, new_room(DUEL)));
    let sent = rooms.map(|id| hall.send::<Door>(CY, Join { room: Target::Id(id), password: None }));
    assert_eq!(
        sent.map(|request| hall.answer(CY, request)),
        [Ok(Some(Reply::Room(rooms[0]))), refusal("conflict")]
    );
    assert_eq!(hall.ask(CY, Request::Make(new_room(DUEL))), refusal("conflict"));
    assert_eq!(hall.ask(CY, Request::Queue(wish(DUEL))), refusal("conflict"));
    hall.finish();
}

#[test]
fn a_blocked_player_reaches_no_one_and_is_answered_as_anyone_is() {
    let mut hall = Hall::new(3);
    hall.block(ANN, BOB);
    hall.make(BOB, new_room(DUEL));
    assert_eq!(
        hall.ask(BOB, Request::Invite("Ann".into())),
        hall.ask(BOB, Request::Invite("Cy".into()))
    );
    assert_eq!([ANN, CY].map(|player| hall.own::<Invitation>(player).len()), [0, 1]);
    assert_eq!(hall.list(ANN, Filter::default()), []);
    hall.must(BOB, Request::Leave);

    // Ann need not own the room.
    let id = hall.make(CY, new_room(RACE));
    hall.join(ANN, Target::Id(id), None).unwrap();
    assert_eq!(hall.list(BOB, Filter::default()), []);
    assert_eq!(
        hall.join(BOB, Target::Id(id), None),
        hall.join(BOB, Target::Id(EntityId(u64::MAX)), None)
    );

    hall.block(ANN, CY);
    let Player { bot, lobby, .. } = &hall.players[CY];
    lobby.say(hall.cluster.session_mut(*bot), "<i>hi</i>").unwrap();
    hall.run(1.0);
    assert!(
        matches!(&hall.players[CY].notices[..], [Notice::Line { text, .. }] if text == "<i>hi</i>")
    );
    assert!(hall.players[ANN].notices.is_empty() && hall.players[CY].refusals.is_empty());
    let (ann, cy) = (hall.id(ANN), hall.id(CY));
    let reported = hall.cluster.report_player(hall.players[CY].bot, ann);
    assert_eq!(reported, [(cy, "#notification".into(), "<i>hi</i>".into())]);
    hall.run(125.0);
    assert!(hall.own::<Invitation>(CY).is_empty());
    hall.finish();
}

#[test]
fn only_the_owner_kicks_moves_and_starts_and_only_when_all_are_ready() {
    let mut hall = Hall::new(3);
    let [ann, bob] = [ANN, BOB].map(|player| hall.id(player));
    let id = hall.make(ANN, new_room(RACE));
    assert_eq!(hall.ask(ANN, Request::Start), refusal("conflict"));
    hall.join(BOB, Target::Id(id), None).unwrap();
    for request in [
        Request::Kick(ann),
        Request::Start,
        Request::HandOver(bob),
        Request::SetTeam { player: ann, team: 2 },
    ] {
        assert_eq!(hall.ask(BOB, request), refusal("forbidden"));
    }
    assert_eq!(hall.ask(BOB, Request::SetTeam { player: bob, team: 0 }), refusal("too_many"));
    assert_eq!(hall.ask(BOB, Request::SetTeam { player: bob, team: 3 }), refusal("invalid"));
    hall.must(BOB, Request::Ready(true));
    hall.must(ANN, Request::SetTeam { player: bob, team: 2 });
    assert_eq!(hall.ask(ANN, Request::Start), refusal("not_ready"));

    hall.must(ANN, Request::Kick(bob));
    assert_eq!(hall.players[BOB].notices, removed("kicked"));
    assert_eq!(hall.join(BOB, Target::Id(id), None), refusal("forbidden"));
    hall.must(ANN, Request::Invite("Bob".into()));
    hall.join(BOB, Target::Id(id), None).unwrap();
    hall.must(BOB, Request::Ready(true));
    hall.must(ANN, Request::Start);
    assert_eq!(hall.join(CY, Target::Id(id), None), refusal("conflict"));
    assert_eq!(hall.ask(ANN, Request::Kick(bob)), refusal("conflict"));
    hall.finish();
}

#[test]
fn an_owner_who_leaves_the_game_is_replaced_at_once_and_keeps_a_seat_for_a_while() {
    let mut hall = Hall::new(2);
    let id = hall.make(ANN, new_room(DUEL));
    hall.join(BOB, Target::Id(id), None).unwrap();
    hall.log_out(ANN);
    hall.run(3.0);
    assert_eq!(hall.room(BOB).unwrap().owner, Some(hall.id(BOB)));
    hall.log_in_again(ANN, true);
    hall.run(25.0);
    assert_eq!(hall.company(ANN), [ANN, BOB]);
    hall.log_out(ANN);
    hall.run(25.0);
    assert_eq!(hall.company(BOB), [BOB]);
}

#[test]
fn guesses_are_limited_also_across_logins_and_bad_rooms_are_refused() {
    let mut hall = Hall::new(1);
    let guess = |hall: &mut Hall| {
        let sent = [(); 12].map(|()| {
            hall.send::<Door>(ANN, Join { room: Target::Code("AAAAAA".into()), password: None })
        });
        hall.run(0.5);
        hall.log_out(ANN);
        let tried = sent
            .into_iter()
            .filter(|&request| hall.answer(ANN, request) == refusal("not_found"))
            .count();
        hall.log_in_again(ANN, true);
        tried
    };
    assert_eq!(guess(&mut hall), 10);
    assert!(guess(&mut hall) <= 2);

    for (room, code) in [
        (new_room("chess"), "not_found"),
        (NewRoom { region: Some("moon".into()), ..new_room(DUEL) }, "not_found"),
        (NewRoom { name: " ".into(), ..new_room(DUEL) }, "invalid"),
        (NewRoom { name: "é".repeat(49), ..new_room(DUEL) }, "invalid"),
        (NewRoom { tags: vec!["a\0".into()], ..new_room(DUEL) }, "invalid"),
        (NewRoom { tags: vec!["a".into(); 9], ..new_room(DUEL) }, "invalid"),
    ] {
        assert_eq!(hall.ask(ANN, Request::Make(room)), refusal(code));
    }
}

#[test]
fn an_inviter_has_one_invitation_with_a_player() {
    let mut hall = Hall::new(2);
    for _ in 0..3 {
        let id = hall.make(ANN, new_room(DUEL));
        hall.must(ANN, Request::Invite("Bob".into()));
        hall.must(ANN, Request::Leave);
        assert_eq!(Vec::from_iter(hall.own::<Invitation>(BOB).iter().map(|it| it.room)), [id]);
    }
}
