//! Matches in lockstep, and the relay that carries them.

use worldmesh::EntityId;
use worldmesh::client::{Frame, Mismatch};
use worldmesh::testing::Fault;
use worldmesh_base::role::Role;
use worldmesh_cluster::message::{Message, ToGateway};
use worldmesh_cluster::relay::RelayNews;
use worldmesh_lobby::*;
use worldmesh_store::{Reply as StoreReply, Request as StoreRequest};

use crate::hall::*;

/// Ann, who has no body, and Bob play and follow. Cy and Di stand by.
fn race() -> (Hall, EntityId) {
    let mut hall = Hall::new(4);
    hall.log_out(ANN);
    hall.log_in_again(ANN, false);
    let id = hall.start(new_room(RACE), 2);
    for player in [ANN, BOB] {
        hall.session(player).follow(id, 0).unwrap();
    }
    (hall, id)
}

/// Each sends those numbers, one in a tick.
fn count(hall: &mut Hall, id: EntityId, players: &[usize], numbers: std::ops::Range<u8>) {
    for number in numbers {
        for &player in players {
            while hall.session(player).send_input(id, &[number]).is_err() {
                hall.run(0.05);
            }
        }
        hall.run(0.05);
    }
}

fn inputs_of(frames: &[Frame], seat: u8) -> Vec<u8> {
    let inputs = frames.iter().flat_map(|frame| &frame.inputs);
    inputs.filter(|input| input.0 == seat).map(|input| input.1[0]).collect()
}

/// Returns the frames, which both must have whole.
#[track_caller]
fn end(hall: &mut Hall) -> Vec<Frame> {
    for player in [ANN, BOB] {
        hall.must(player, Request::Report(vec![0, 1, 2]));
    }
    hall.run_until(10.0, |hall| hall.players[..2].iter().all(|player| player.relay_end.is_some()));
    let frames = hall.players[ANN].frames.clone();
    assert!(
        frames
            .iter()
            .map(|frame| frame.number)
            .eq(0..hall.players[BOB].relay_end.flatten().unwrap())
    );
    assert!(frames == hall.players[BOB].frames);
    frames
}

#[test]
fn all_get_each_input_once_and_in_order_also_across_drains_and_a_store_outage() {
    let (mut hall, id) = race();
    hall.run(0.5);
    let before = hall.players[ANN].frames.len();
    count(&mut hall, id, &[ANN, BOB], 0..20);
    assert!((19..=21).contains(&(hall.players[ANN].frames.len() - before)));
    hall.cluster.launch(Role::ObjectServer);
    let owner = hall.cluster.owner_of(id);
    hall.cluster.retire(owner);
    count(&mut hall, id, &[ANN, BOB], 20..60);
    assert_ne!(hall.cluster.owner_of(id), owner);
    let gateway = hall.cluster.gateway_of(hall.players[ANN].bot).unwrap();
    hall.cluster.retire(gateway);
    count(&mut hall, id, &[ANN, BOB], 60..100);
    hall.cluster.trouble_store(0.5, 0.5);
    count(&mut hall, id, &[ANN, BOB], 100..150);
    hall.cluster.trouble_store(0.0, 0.0);
    hall.run(1.0);
    let frames = end(&mut hall);
    assert_eq!(
        [0, 1].map(|seat| inputs_of(&frames, seat)),
        [(); 2].map(|()| Vec::from_iter(0..150))
    );
    hall.finish();
}

#[test]
fn all_end_with_the_same_frames_when_a_member_rejoins_or_a_process_dies() {
    let (mut hall, id) = race();
    let (ann, bob) = (hall.players[ANN].bot, hall.players[BOB].bot);
    let mut next = 0;
    for fault in [
        Fault::ObjectServerCrash(id),
        Fault::GatewayCrash(ann),
        Fault::LostConnection(bob),
        Fault::MasterCrash,
    ] {
        count(&mut hall, id, &[ANN, BOB], next..next + 10);
        hall.cluster.cause(fault);
        next += 10;
    }
    // The process dies with frames on their way to the store, and to one gateway but not the other.
    for delay_ms in [1, 3, 6, 10, 20, 35] {
        count(&mut hall, id, &[ANN, BOB], next..next + 5);
        hall.run(f64::from(delay_ms) / 1000.0);
        let owner = hall.cluster.owner_of(id);
        hall.cluster.kill(owner);
        hall.cluster.launch(Role::ObjectServer);
        count(&mut hall, id, &[ANN, BOB], next + 5..next + 10);
        hall.run(4.0);
        next += 10;
    }
    hall.log_out(BOB);
    count(&mut hall, id, &[ANN], next..next + 40);
    hall.log_in_again(BOB, true);
    hall.session(BOB).follow(id, 0).unwrap();
    count(&mut hall, id, &[ANN, BOB], 200..220);
    let frames = end(&mut hall);
    for inputs in [0, 1].map(|seat| inputs_of(&frames, seat)) {
        assert!(
            inputs.is_sorted_by(|a, b| a < b) && inputs.ends_with(&Vec::from_iter(200..220)),
            "{inputs:?}"
        );
    }
    hall.finish();
}

#[test]
fn a_slow_member_holds_up_no_one_and_catches_up_from_the_store() {
    let (mut hall, id) = race();
    hall.run(0.5);
    let bob = hall.players[BOB].bot;
    hall.cluster.pause(bob);
    let before = hall.players[ANN].frames.len();
    for _ in 0..400 {
        hall.session(ANN).send_input(id, &[0; 100]).unwrap();
        hall.run(0.05);
    }
    assert!((399..=401).contains(&(hall.players[ANN].frames.len() - before)));
    hall.cluster.resume(bob);
    assert_eq!(inputs_of(&end(&mut hall), 0).len(), 400);
}

#[test]
fn others_watch_a_match_and_replay_it_after_a_restart_until_it_expires() {
    let (mut hall, id) = race();
    hall.block(BOB, DI);
    for player in [CY, DI] {
        hall.session(player).follow(id, 0).unwrap();
    }
    count(&mut hall, id, &[ANN, BOB], 0..200);
    assert_eq!(
        hall.list(CY, Filter { is_playing: true, ..Filter::default() })[0].playing,
        Some(id)
    );
    assert!(hall.players[CY].frames.is_empty());
    hall.must(CY, Request::Watch(id));
    assert_eq!(hall.ask(DI, Request::Watch(id)), refusal("not_found"));
    count(&mut hall, id, &[CY, DI], 0..1);
    hall.run(0.5);
    assert_eq!(hall.players[CY].refusals, ["forbidden"]);
    let frames = end(&mut hall);
    assert!(hall.players[CY].frames == frames && hall.players[DI].frames.is_empty());

    let mut hall = Hall::on(hall.cluster.restart_after(Games, seconds(86_400.0)).unwrap(), 2);
    hall.run(3.0);
    hall.must(ANN, Request::Watch(id));
    hall.session(ANN).follow(id, 0).unwrap();
    hall.run_until(5.0, |hall| hall.players[ANN].relay_end.is_some());
    assert!(hall.players[ANN].frames == frames);
    hall.cluster.advance_time(seconds(7.0 * 86_400.0));
    hall.session(ANN).follow(id, 0).unwrap();
    hall.run(1.0);
    assert_eq!(hall.players[ANN].relay_end, Some(None));
    assert_eq!(hall.ask(BOB, Request::Watch(id)), refusal("not_found"));
}

#[test]
fn no_stranger_watches_the_match_of_an_unlisted_room() {
    let mut hall = Hall::new(3);
    let id = hall.start(NewRoom { is_unlisted: true, ..new_room(RACE) }, 2);
    assert_eq!(hall.ask(CY, Request::Watch(id)), refusal("not_found"));
}

#[test]
fn members_are_told_when_their_checksums_differ_and_when_one_leaves() {
    let mut hall = Hall::new(3);
    let id = hall.start(new_room(RACE), 3);
    for player in [ANN, BOB, CY] {
        hall.session(player).follow(id, 0).unwrap();
    }
    hall.run(1.0);
    for (player, frame, checksum) in
        [(ANN, 3, 7), (BOB, 3, 7), (ANN, 5, 8), (BOB, 5, 9), (ANN, 9999, 1), (BOB, 9999, 2)]
    {
        hall.session(player).send_checksum(id, frame, checksum).unwrap();
        hall.run(0.1);
    }
    hall.must(CY, Request::Leave);
    let frames = end(&mut hall);
    let mismatches = Vec::from_iter(frames.iter().filter_map(|frame| frame.mismatch.clone()));
    assert_eq!(mismatches, [Mismatch { frame: 5, checksums: vec![(0, 8), (1, 9)] }]);
    assert_eq!([frames[0].taken_seats, frames[frames.len() - 1].taken_seats], [0b111, 0b011]);
}

#[test]
fn the_size_and_the_rate_of_inputs_are_limited_for_each_member() {
    let (mut hall, id) = race();
    hall.run(0.5);
    assert!(hall.session(ANN).send_input(id, &[0; 1001]).is_err());
    for _ in 0..40 {
        hall.session(ANN).send_input(id, &[0; 1000]).unwrap();
        count(&mut hall, id, &[BOB], 0..1);
    }
    let frames = end(&mut hall);
    let taken = inputs_of(&frames, 0).len();
    assert!(
        (10..=12).contains(&taken)
            && hall.players[ANN].refusals == vec!["too_frequent"; 40 - taken],
        "{taken}"
    );
    assert_eq!(inputs_of(&frames, 1).len(), 40);
    hall.finish();
}

#[test]
fn a_result_takes_a_majority_and_a_winner_who_has_reported_may_leave() {
    let verdict = |steps: &[(usize, Request)]| {
        let mut hall = Hall::new(3);
        let id = hall.start(new_room(RACE), 2);
        hall.must(CY, Request::Watch(id));
        for (player, request) in steps {
            hall.must(*player, request.clone());
        }
        hall.seen_match(CY, id).unwrap().verdict
    };
    let [ann_wins, bob_wins] = [vec![0, 1, 1], vec![1, 0, 1]];
    let claim = (ANN, Request::Report(ann_wins.clone()));
    assert_eq!(verdict(&[claim.clone(), (ANN, Request::Leave)]), None);
    assert_eq!(
        verdict(&[claim.clone(), (ANN, Request::Leave), (BOB, Request::Leave)]),
        Some(Verdict::Abandoned)
    );
    assert_eq!(
        verdict(&[claim.clone(), (ANN, Request::Leave), (BOB, claim.1.clone())]),
        Some(Verdict::Ranks(ann_wins.clone()))
    );
    assert_eq!(verdict(&[claim.clone(), (BOB, Request::Leave)]), Some(Verdict::Ranks(ann_wins)));
    assert_eq!(
        verdict(&[claim, (BOB, Request::Report(bob_wins.clone()))]),
        Some(Verdict::Disputed)
    );
    assert_eq!(verdict(&[(ANN, Request::Leave)]), Some(Verdict::Ranks(bob_wins)));
}

#[test]
fn the_referee_catches_a_frame_that_was_never_stored_and_one_that_is_changed_on_its_way() {
    let plants: [fn(&mut Hall); 2] = [
        |hall| {
            hall.cluster.tamper_store(|request, store| match request {
                StoreRequest::CountFrames(record, term) => {
                    StoreReply::CountedFrames(record, term, Ok(3))
                }
                request => request.perform(store),
            })
        },
        |hall| {
            hall.cluster.tamper(|_, message| {
                if let Message::Gateway(ToGateway::Relay(_, RelayNews::Frames { frames, .. })) =
                    message
                {
                    for frame in frames {
                        frame.0[0] = 1;
                    }
                }
                true
            })
        },
    ];
    for plant in plants {
        let (mut hall, _) = race();
        plant(&mut hall);
        hall.run(1.0);
        assert!(hall.cluster.finish().violations.iter().any(|it| it.contains("the relay of")));
    }
}
