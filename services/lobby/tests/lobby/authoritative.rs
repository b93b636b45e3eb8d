//! Matches in an instance.

use worldmesh::testing::Fault;
use worldmesh::{EntityId, Point};
use worldmesh_base::id::SpaceId;
use worldmesh_lobby::*;

use crate::hall::*;

fn positions(hall: &mut Hall) -> [Point; 2] {
    [ANN, BOB].map(|player| hall.session(player).me().position)
}

fn share_an_arena(hall: &mut Hall) -> bool {
    let [ann, bob] = [ANN, BOB].map(|player| hall.session(player).me().space);
    ann == bob && hall.is_in_arena(ANN)
}

fn results(hall: &mut Hall) -> [u32; 2] {
    [ANN, BOB].map(|player| hall.session(player).record::<Career>().unwrap().results)
}

fn let_ann_win(hall: &mut Hall, id: EntityId) {
    let team = hall.seen_match(ANN, id).unwrap().participant(hall.id(ANN)).unwrap().team;
    hall.session(ANN).command(&[team, 1 - team]).unwrap();
}

#[test]
fn all_enter_together_and_leave_for_where_they_were_and_the_result_counts_once() {
    let mut hall = Hall::new(2);
    let before = positions(&mut hall);
    hall.queue([ANN, BOB], DUEL);
    hall.run(0.5);
    for player in [ANN, BOB] {
        hall.send::<Lobby>(player, Request::Ready(true));
    }
    assert!(hall.cluster.run_until(seconds(3.0), |it| {
        it.bodies::<Hero>().iter().any(|body| body.space != SpaceId::WORLD)
    }));
    hall.run(0.1);
    assert_eq!(
        hall.cluster.bodies::<Hero>().iter().filter(|body| body.space != SpaceId::WORLD).count(),
        2
    );
    hall.run(0.5);
    let id = hall.room(ANN).unwrap().last_match.unwrap();
    assert_eq!(hall.ask(ANN, Request::Report(vec![0, 1])), refusal("forbidden"));
    let_ann_win(&mut hall, id);
    let_ann_win(&mut hall, id);
    hall.run(0.2);
    hall.session(BOB).command(&[0, 0]).unwrap();
    hall.run(3.0);

    assert_eq!((positions(&mut hall), results(&mut hall), hall.room(ANN)), (before, [1, 1], None));
    let [ann, bob] = [ANN, BOB].map(|player| hall.own::<MatchResult>(player).remove(0));
    assert_eq!([ann.rank, bob.rank], [Some(0), Some(1)]);
    assert!(
        ann.has_won
            && !bob.has_won
            && ann.rating_change > Some(0.0)
            && bob.rating_change < Some(0.0)
    );
    assert!(hall.own::<Rating>(ANN)[0].uncertainty < 350.0);
    hall.run(61.0);
    assert_eq!(hall.seen_match(ANN, id), None);
    hall.finish();
}

#[test]
fn no_crash_around_the_start_or_the_end_strands_anyone_or_doubles_the_result() {
    for step in 0..24 {
        let mut hall = Hall::new(2);
        let before = positions(&mut hall);
        let crash_soon = |hall: &mut Hall, id| {
            hall.run(f64::from(step / 3) * 0.06);
            let ann = hall.id(ANN);
            let victim = match step % 3 {
                0 => hall.cluster.owner_of(id),
                1 => hall.cluster.owner_of(ann),
                _ => hall.cluster.node_holding(ann),
            };
            hall.cluster.kill(victim);
            hall.cluster.launch(if step % 3 == 2 {
                worldmesh_base::role::Role::Node
            } else {
                worldmesh_base::role::Role::ObjectServer
            });
        };
        let room = hall.make(ANN, new_room(DUEL));
        hall.join(BOB, Target::Id(room), None).unwrap();
        hall.must(BOB, Request::Ready(true));
        let request = hall.send::<Lobby>(ANN, Request::Start);
        crash_soon(&mut hall, room);
        if hall.answer(ANN, request).is_err() {
            hall.run(3.0);
            let _ = hall.ask(ANN, Request::Start);
        }
        hall.run(8.0);
        assert!(share_an_arena(&mut hall), "{step}");

        let id = hall.room(ANN).unwrap().last_match.unwrap();
        let_ann_win(&mut hall, id);
        crash_soon(&mut hall, id);
        hall.run(8.0);
        // A node's crash may lose the command.
        if hall.phase(ANN) == Some(Phase::Playing) {
            let_ann_win(&mut hall, id);
            hall.run(3.0);
        }
        assert_eq!((positions(&mut hall), results(&mut hall)), (before, [1, 1]), "{step}");
        assert!(hall.phase(BOB) == Some(Phase::Open) && hall.own::<Rating>(ANN).is_empty());
        hall.finish();
    }
}

#[test]
fn one_who_logs_in_again_is_sent_back_in_and_one_who_stays_away_forfeits() {
    let mut hall = Hall::new(2);
    let id = hall.play(&[ANN, BOB], DUEL);
    hall.cluster.cause(Fault::MasterCrash);
    hall.log_out(BOB);
    hall.run(5.0);
    hall.log_in_again(BOB, true);
    hall.run(3.0);
    assert!(share_an_arena(&mut hall));
    hall.log_out(BOB);
    hall.run(25.0);
    assert!(hall.own::<MatchResult>(ANN)[0].has_won && !hall.is_in_arena(ANN));
    hall.log_in_again(BOB, true);
    let result = hall.own::<MatchResult>(BOB).remove(0);
    assert!(
        result.id == id
            && result.has_deserted
            && result.rating_change < Some(0.0)
            && !hall.is_in_arena(BOB)
    );
}

#[test]
fn one_who_deserts_a_team_that_wins_is_rated_as_a_loser() {
    let mut hall = Hall::new(4);
    let id = hall.play(&[ANN, BOB, CY, DI], PAIRS);
    let played = hall.seen_match(ANN, id).unwrap();
    let team = |player| played.participant(hall.id(player)).unwrap().team;
    let mate = (BOB..=DI).find(|&player| team(player) == team(ANN)).unwrap();
    hall.must(mate, Request::Leave);
    hall.run(0.5);
    assert!(!hall.is_in_arena(mate));
    let_ann_win(&mut hall, id);
    hall.run(2.0);
    assert!(
        hall.own::<Rating>(ANN)[0].rating > 1500.0 && hall.own::<Rating>(mate)[0].rating < 1500.0
    );
    hall.finish();
}

#[test]
fn a_match_takes_bodies_and_one_that_cannot_start_or_outlasts_its_limit_frees_its_players() {
    let mut hall = Hall::new(3);
    hall.log_in_again(CY, false);
    assert_eq!(hall.ask(CY, Request::Queue(wish(DUEL))), refusal("no_body"));
    hall.queue([ANN, BOB], BROKEN);
    hall.run(2.0);
    assert_eq!((&hall.players[ANN].notices[..], hall.room(ANN)), (&removed("closed")[..], None));

    let id = hall.play(&[ANN, BOB], DUEL);
    hall.cluster.advance_time(seconds(7200.0));
    hall.run(1.0);
    assert_eq!(hall.seen_match(ANN, id).unwrap().verdict, Some(Verdict::TimedOut));
    assert!(!hall.is_in_arena(BOB) && hall.own::<Rating>(ANN).is_empty());
}
