//! Tickets, rounds and ready checks.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use worldmesh::testing::{Action, Bot, Moment, Part};
use worldmesh::{EntityId, Fields, Point};
use worldmesh_base::id::SpaceId;
use worldmesh_lobby::*;
use worldmesh_social::{address_of, parties};

use crate::hall::*;

fn waited_ms(hall: &mut Hall, player: usize) -> u64 {
    let Ok(Some(Reply::Ticket { waited_ms, .. })) = hall.ask(player, Request::Ticket) else {
        panic!("no ticket")
    };
    waited_ms
}

fn report(hall: &mut Hall, winner: usize, loser: usize) {
    let team = hall.room(winner).unwrap().member(hall.id(winner)).unwrap().team;
    for player in [winner, loser] {
        hall.must(player, Request::Report(vec![team, 1 - team]));
    }
}

#[test]
fn a_ticket_that_fits_no_one_is_matched_as_its_range_widens_and_goes_before_newer_ones() {
    let mut hall = Hall::new(4);
    for _ in 0..3 {
        hall.play(&[ANN, BOB], BLITZ);
        report(&mut hall, ANN, BOB);
    }
    let lead = hall.own::<Rating>(ANN)[0].rating - 1500.0;
    assert!(lead > 150.0 && hall.own::<Rating>(BOB)[0].rating < 1350.0, "{lead}");

    // The others keep finding each other, and never wait long enough to widen their own ranges.
    hall.queue([ANN], BLITZ);
    let mut newer_matches = 0;
    while hall.room(ANN).is_none() {
        assert!((waited_ms(&mut hall, ANN) as f64) < (lead - 100.0) * 40.0 + 3000.0);
        let sent = [CY, DI]
            .map(|player| (player, hall.send::<Lobby>(player, Request::Queue(wish(BLITZ)))));
        assert!(sent.into_iter().all(|(player, request)| hall.answer(player, request).is_ok()));
        if hall.company(CY) == [CY, DI] {
            newer_matches += 1;
            for player in [CY, DI] {
                hall.must(player, Request::Report(vec![0, 0]));
            }
        }
    }
    assert!(newer_matches > 0);
    hall.finish();
}

#[test]
fn a_full_party_is_matched_as_one_team_and_a_change_of_its_members_ends_its_ticket() {
    let mut hall = Hall::new(5);
    hall.add_to_party(ANN, BOB);
    assert_eq!(hall.ask(BOB, Request::Queue(wish(PAIRS))), refusal("forbidden"));
    assert_eq!(hall.ask(ANN, Request::Queue(wish(DUEL))), refusal("conflict"));
    hall.queue([ANN], PAIRS);
    assert_eq!(hall.waits_in(BOB).unwrap().waiting, 2);
    hall.add_to_party(ANN, 4);
    assert_eq!([ANN, BOB].map(|player| hall.waits_in(player)), [None, None]);
    assert_eq!(hall.players[BOB].notices, removed("party_changed"));

    hall.ask_parties(4, parties::Request::Leave);
    hall.queue([CY, ANN, DI], PAIRS);
    hall.run(0.5);
    let room = hall.room(BOB).unwrap();
    let team = |player| room.member(hall.id(player)).unwrap().team;
    assert!(team(ANN) == team(BOB) && team(CY) == team(DI) && team(ANN) != team(CY));
    // Also at the ready check, where the others keep their tickets.
    hall.ask_parties(BOB, parties::Request::Leave);
    hall.run(0.5);
    assert_eq!(
        [ANN, BOB, CY, DI].map(|player| hall.waits_in(player).is_some()),
        [false, false, true, true]
    );
    hall.finish();
}

#[test]
fn a_player_has_one_ticket_from_any_number_of_connections() {
    let mut hall = Hall::new(3);
    let sent = [DUEL, DUEL, PAIRS].map(|mode| hall.send::<Lobby>(ANN, Request::Queue(wish(mode))));
    assert_eq!(
        sent.map(|request| hall.answer(ANN, request)),
        [Ok(None), refusal("conflict"), refusal("conflict")]
    );
    hall.log_in_again(ANN, true);
    hall.run(3.0);
    assert_eq!(hall.ask(ANN, Request::Queue(wish(DUEL))), refusal("conflict"));
    assert_eq!(hall.waits_in(ANN).unwrap().waiting, 1);

    // Nor does a party give one of its members a second.
    hall.must(ANN, Request::Leave);
    hall.queue([ANN], PAIRS);
    hall.add_to_party(BOB, ANN);
    for mode in [PAIRS, DUNGEON] {
        assert_eq!(hall.ask(BOB, Request::Queue(wish(mode))), refusal("conflict"));
    }
    hall.queue([CY], PAIRS);
    hall.log_out(ANN);
    hall.run(3.0);
    assert_eq!(hall.waits_in(CY).unwrap().waiting, 1);
}

#[test]
fn those_who_accept_keep_their_places_when_one_declines_or_drops_out() {
    let failures: [fn(&mut Hall); 4] = [
        |hall| hall.must(DI, Request::Ready(false)),
        |hall| hall.must(DI, Request::Leave),
        |hall| hall.log_out(DI),
        |hall| {
            hall.must(DI, Request::Ready(true));
            hall.log_out(DI);
            hall.run(0.5);
        },
    ];
    for fail in failures {
        let mut hall = Hall::new(6);
        hall.queue([ANN, BOB, CY], PAIRS);
        hall.run(5.0);
        hall.queue([DI], PAIRS);
        hall.run_until(1.0, |hall| hall.phase(DI) == Some(Phase::ReadyCheck));
        for player in [ANN, BOB] {
            hall.must(player, Request::Ready(true));
        }
        fail(&mut hall);
        let _ = hall.ask(CY, Request::Ready(true));
        hall.run_until(17.0, |hall| hall.waits_in(ANN).is_some());
        assert!(
            waited_ms(&mut hall, CY) > 5000 && hall.waits_in(ANN).unwrap().wait_ms > Some(3000)
        );
        let sent = [4, 5].map(|player| hall.send::<Lobby>(player, Request::Queue(wish(PAIRS))));
        hall.answer(5, sent[1]).unwrap();
        hall.run(0.5);
        assert_eq!(hall.company(ANN)[..3], [ANN, BOB, CY]);
        assert!(hall.players[..3].iter().all(|player| player.notices.is_empty()));
        hall.finish();
    }
}

#[test]
fn blocked_players_are_never_matched_even_if_the_block_is_newer_than_the_ticket() {
    let mut hall = Hall::new(3);
    hall.queue([ANN], DUEL);
    hall.block(BOB, ANN);
    hall.queue([BOB], DUEL);
    hall.run(5.0);
    assert!(hall.room(ANN).is_none() && hall.players[ANN].notices.is_empty());
    hall.queue([CY], DUEL);
    hall.run(0.5);
    assert_eq!(hall.company(ANN), [ANN, CY]);
    hall.finish();
}

#[test]
fn roles_and_regions_are_kept_and_a_place_that_is_left_is_filled_in_its_role() {
    let mut hall = Hall::new(6);
    let queue = |hall: &mut Hall, player, role: &str, region: &str| {
        let roles = vec![(hall.id(player), vec![role.into()])];
        hall.ask(
            player,
            Request::Queue(Wish { roles, regions: vec![region.into()], ..wish(DUNGEON) }),
        )
    };
    assert_eq!(queue(&mut hall, ANN, "bard", "west"), refusal("not_found"));
    for (player, role, region) in [
        (ANN, "other", "west"),
        (BOB, "other", "west"),
        (CY, "other", "west"),
        (DI, "tank", "east"),
    ] {
        queue(&mut hall, player, role, region).unwrap();
    }
    hall.run(3.0);
    assert_eq!(hall.waits_in(ANN).unwrap().waiting, 4);
    queue(&mut hall, 4, "tank", "west").unwrap();
    hall.run(2.0);
    let room = hall.room(ANN).unwrap();
    assert_eq!((hall.company(ANN), room.region.as_deref()), (vec![ANN, BOB, 4], Some("west")));
    let waits = hall.waits_in(CY).unwrap().role_wait_ms;
    assert!(waits["tank"] < 500 && waits["other"] > 3000, "{waits:?}");

    hall.must(4, Request::Leave);
    hall.run(2.0);
    // One who has left does not get their own place back.
    queue(&mut hall, 4, "tank", "west").unwrap();
    hall.must(4, Request::Leave);
    assert_eq!(hall.company(ANN), [ANN, BOB]);
    queue(&mut hall, 5, "tank", "west").unwrap();
    hall.run(2.0);
    assert_eq!(hall.company(ANN), [ANN, BOB, 5]);
    let [ann, newcomer] = [ANN, 5].map(|player| hall.session(player).me().space);
    assert!(ann == newcomer && hall.is_in_arena(5) && !hall.is_in_arena(4));
    hall.finish();
}

/// What the test and its crowd tell each other.
#[derive(Default)]
struct Crowd {
    /// Those with a lower number may ask.
    called: Cell<usize>,
    matched: Cell<usize>,
}

/// Asks for a ticket until it has one, and counts itself once it has a match.
struct Applicant {
    number: usize,
    mode: &'static str,
    role: Option<&'static str>,
    crowd: Rc<Crowd>,
    next_try: Duration,
    is_matched: bool,
}

impl Bot for Applicant {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        let session = &mut *moment.session;
        let is_called = self.number < self.crowd.called.get();
        if is_called && session.all_watched().next().is_none() && moment.elapsed >= self.next_try {
            let roles = Vec::from_iter(self.role.map(|it| (session.me().id, vec![it.into()])));
            let request = Request::Queue(Wish { roles, ..wish(self.mode) });
            session.request_to(address_of::<Lobby>(), &request).unwrap();
            self.next_try = moment.elapsed + seconds(6.0);
        }
        if !self.is_matched && session.all_watched().any(|(_, it)| it.kind() == Match::NAME) {
            self.is_matched = true;
            self.crowd.matched.set(self.crowd.matched.get() + 1);
        }
        Action::Rest
    }
}

fn crowd(
    mode: &'static str,
    roles: &[Option<&'static str>],
    adapt: fn(Part) -> Part,
) -> (Hall, Rc<Crowd>) {
    let mut hall = Hall::new(0);
    let crowd = Rc::new(Crowd::default());
    let part = |(number, &role)| {
        let crowd = crowd.clone();
        let next_try = Duration::ZERO;
        adapt(Part::of(Applicant { number, mode, role, crowd, next_try, is_matched: false }))
    };
    let bots = hall.cluster.cast(roles.iter().enumerate().map(part).collect());
    hall.players.push(Player::new(bots[0]));
    (hall, crowd)
}

#[test]
fn when_tickets_come_faster_than_matches_each_round_is_bounded_and_the_queue_recovers() {
    let roles = [[Some("rider"); 300], [Some("horse"); 300]].concat();
    let (mut hall, crowd) = crowd(RIDE, &roles, Part::without_body);
    let queue = EntityId::named_in(Queue::NAME, RIDE);
    let waiting = |hall: &mut Hall| {
        hall.cluster.books().record(queue).unwrap().and_then(|it| it.get::<u32>("waiting"))
    };
    crowd.called.set(300);
    hall.run_until(30.0, |hall| waiting(hall) == Some(300));
    crowd.called.set(600);
    let mut longest = 0;
    hall.run_until(60.0, |hall| {
        longest = longest.max(waiting(hall).unwrap());
        crowd.matched.get() == 600
    });
    let rounds = hall.cluster.books().transactions(queue).unwrap();
    assert!(longest > 400, "{longest}");
    assert_eq!(rounds.iter().map(|entry| entry.parties.len()).max(), Some(2 + 8));
    assert_eq!(hall.cluster.books().record(queue).unwrap().unwrap().get("waiting"), Some(0));
    assert_eq!(hall.cluster.hook_failures().0, 0);
}

#[test]
fn the_largest_match_starts_and_ends() {
    let (mut hall, crowd) =
        crowd(WAR, &[None; 128], |part| part.starting_at(Point::at(50.0, 50.0)));
    crowd.called.set(128);
    hall.run_until(20.0, |_| crowd.matched.get() == 128);
    hall.run(2.0);
    let bodies = hall.cluster.bodies::<Hero>();
    assert!(bodies.iter().all(|body| body.space != SpaceId::WORLD));
    hall.session(0).command(&[0, 1]).unwrap();
    hall.run(4.0);
    assert!(hall.cluster.bodies::<Hero>().iter().all(|body| body.space == SpaceId::WORLD));
    for body in bodies {
        assert_eq!(hall.cluster.books().rows(Rating::NAME, body.id).unwrap().len(), 1);
    }
}
