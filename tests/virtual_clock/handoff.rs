//! Bodies changing nodes.

use worldmesh_base::role::Role;
use worldmesh_bots::scenario;
use worldmesh_bots::scenario::{Action, Part};
use worldmesh_client::{Rect, Step, Vec2};
use worldmesh_cluster::message::{Message, ToNode};
use worldmesh_game::Random;

use crate::probe::Order::WalkTo;
use crate::probe::*;

#[test]
fn numbered_commands_sent_while_crossing_apply_once_and_in_order() {
    for seed in 0..5 {
        let mut cluster = fixed_layout(seed);
        cluster.links().datagram_loss = 0.2;
        let walker = cluster.puppet(at(994.0, 500.0));
        let to_and_fro = |number: u16| {
            press(number, if ((number - 1) / 30).is_multiple_of(2) { Vec2::X } else { -Vec2::X })
        };
        cluster.perform(walker, (1..=300).map(to_and_fro));
        assert_eq!(cluster.player_body(walker).2.buttons, Vec::from_iter(1..=300), "seed {seed}");
        assert!(cluster.finish_clean().handoffs >= 10);
    }
}

#[test]
fn crossing_once_and_then_jittering_on_the_line_is_one_handoff() {
    let mut cluster = fixed_layout(0);
    let walker = cluster.puppet(at(990.0, 500.0));
    cluster.run_for(seconds(1.0));
    let before = cluster.status().handoffs;
    let first_node = cluster.player_body(walker).0;
    let jitter = [at(998.5, 500.0), at(1001.5, 500.0)].map(WalkTo).into_iter().cycle().take(40);
    cluster.perform(walker, [WalkTo(at(1005.0, 500.0))].into_iter().chain(jitter));
    assert_eq!(cluster.status().handoffs - before, 1);
    assert_ne!(cluster.player_body(walker).0, first_node);
}

#[test]
fn disconnecting_at_each_step_of_a_handoff_leaves_no_orphan_and_no_copy() {
    let mut resting_places = Vec::new();
    for millis in (0..600).step_by(7) {
        let mut cluster = fixed_layout(millis);
        cluster.links().cluster_delay = seconds(0.005)..=seconds(0.03);
        let viewer = cluster.puppet(at(1010.0, 510.0));
        let walker = cluster.puppet(at(1000.0 - 3.0, 500.0));
        cluster.perform(walker, [WalkTo(at(999.9, 500.0))]);
        cluster.order(walker, [WalkTo(at(1020.0, 500.0))]);
        cluster.run_for(seconds(millis as f64 / 1000.0));
        cluster.disconnect(walker);
        cluster.run_for(seconds(2.0));
        assert!(!cluster.traces().contains(&cluster.player(walker)), "after {millis} ms");
        assert_eq!(cluster.comings_and_goings(viewer, walker), [true, false], "after {millis} ms");

        cluster.cast_again(walker, Part::new(at(0.0, 0.0), |_| Action::Rest));
        resting_places.push(cluster.player_body(walker).1.pose.point.to_units()[0]);
    }
    // The sweep began before the handoff, and ended after it.
    assert!(
        resting_places[0] < 1001.0 && resting_places[resting_places.len() - 1] > 1003.0,
        "{resting_places:?}"
    );
}

#[test]
fn fields_timers_and_sight_survive_handoffs_and_far_teleports() {
    let mut cluster = fixed_layout(0);
    let walker = cluster.puppet(at(990.0, 990.0));
    let companion = cluster.puppet(at(993.0, 990.0));
    let circuit = [(1010.0, 990.0), (1010.0, 1010.0), (990.0, 1010.0), (990.0, 990.0)];
    cluster.order(companion, circuit.map(|(x, y)| WalkTo(at(x + 3.0, y))));
    cluster.perform(walker, circuit.map(|(x, y)| WalkTo(at(x, y))));
    assert_eq!(cluster.player_body(walker).2.sightings, [(true, cluster.player(companion))]);

    cluster.perform(
        walker,
        [press(7, Vec2::ZERO), teleport(at(1900.0, 1900.0)), press(8, Vec2::ZERO)],
    );
    let (_, state, fields) = cluster.player_body(walker);
    assert_eq!((state.pose.point, state.incarnation.0), (at(1900.0, 1900.0), 0));
    assert_eq!(
        (fields.buttons, fields.timers_fired),
        (vec![7, 8], (fields.beat.ticks - 1) / TIMER_TICKS)
    );
    assert!(cluster.finish_clean().handoffs >= 9);
}

#[test]
fn a_body_that_crosses_a_border_is_never_seen_to_step_back_or_wait() {
    // Lateness is promised for links of up to a quarter of a tick, and order for any.
    for (seed, delay) in (0..60).zip([0.0125, 0.08].into_iter().cycle()) {
        let mut cluster = fixed_layout(seed);
        let links = cluster.links();
        links.cluster_delay = seconds(0.0)..=seconds(delay);
        links.client_delay = seconds(0.01)..=seconds(0.01);
        links.datagram_loss = 0.0;
        let walker = cluster.puppet(at(985.0, 500.0));
        let viewer = cluster.puppet(at(1000.0, 530.0));
        cluster.order(walker, [WalkTo(at(1100.0, 500.0))]);
        cluster.run_for(seconds(0.5));
        let track: Vec<i32> = (0..70)
            .map(|_| {
                cluster.run_for(seconds(0.05));
                cluster.session(viewer).entity(cluster.player(walker)).unwrap().position.x
            })
            .collect();
        assert!(track.is_sorted() && track[69] > at(1005.0, 0.0).x, "seed {seed}: {track:?}");
        assert!(
            delay > 0.0125 || track.windows(5).all(|ticks| ticks[0] < ticks[4]),
            "seed {seed}: over 3 ticks late in {track:?}"
        );
    }
}

#[test]
fn after_a_teleport_no_hook_runs_on_a_node_that_cannot_see_the_place() {
    for destination in [at(700.0, 700.0), at(1700.0, 1700.0)] {
        let mut cluster = fixed_layout(0);
        let traveller = cluster.puppet(at(100.0, 100.0));
        let _host = cluster.puppet(destination);
        cluster.perform(
            traveller,
            [teleport(destination), press(1, Vec2::ZERO), press(2, Vec2::ZERO)],
        );
        assert_eq!(cluster.player_body(traveller).2.alone_at, Some(at(100.0, 100.0).to_units()));
    }
}

#[test]
fn a_short_teleport_over_a_border_stays_in_view() {
    for seed in 0..5 {
        let mut cluster = fixed_layout(seed);
        let jumper = cluster.puppet(at(980.0, 500.0));
        let viewer = cluster.puppet(at(995.0, 510.0));
        cluster.perform(jumper, [teleport(at(1040.0, 500.0))]);
        assert_eq!(cluster.comings_and_goings(viewer, jumper), [false; 0]);
        assert!(
            cluster
                .session(viewer)
                .entity(cluster.player(jumper))
                .is_some_and(|seen| seen.has_teleported)
        );
    }
}

#[test]
fn a_migration_waits_until_the_next_node_has_its_ghosts() {
    let mut cluster = start(shape(&["balance.enabled=false"]).nodes(2));
    let stayer = cluster.puppet(at(100.0, 100.0));
    let first_node = cluster.player_body(stayer).0;
    cluster.tamper(|_, message| !matches!(message, Message::Node(ToNode::Warm(_))));
    cluster.with_master(|master, now| master.drain(now, Role::Node, first_node)).unwrap();
    cluster.run_for(seconds(5.0));
    assert_eq!(cluster.player_body(stayer).0, first_node);
    // Meanwhile the node is still heard where it no longer holds ground.
    let visitor = cluster.puppet(at(105.0, 100.0));
    assert_eq!(cluster.player_body(visitor).1.sight, [cluster.player(stayer)]);
    cluster.finish_clean();
}

#[test]
fn bots_on_the_borders_see_no_seam_for_any_seed() {
    for seed in 0..6 {
        let mut cluster = start(
            shape(&["world.bounds=[0,0,400,400]", "balance.min_load=0"])
                .seed(seed)
                .nodes(3 + seed as usize),
        );
        cluster.links().datagram_loss = 0.0;
        cluster.cast(scenario::border(Rect::from_units([0.0, 0.0, 400.0, 400.0]), 40, seed));
        cluster.run_for(seconds(15.0));
        let report = cluster.finish_clean();
        assert!(report.handoffs > 100 && report.longest_gap_ms <= 200.0, "seed {seed}: {report:?}");
    }
}

#[test]
fn bots_that_teleport_about_while_the_layout_changes_see_no_seam() {
    let seeds = std::env::var("SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let settings = shape(&["world.bounds=[0,0,600,600]", "balance.min_load=0"]);
        let mut cluster = start(settings.seed(seed).nodes(2 + seed as usize % 7));
        let restless = |bot| {
            let mut random = Random::seeded(seed * 100 + bot);
            let mut way = Vec2::X;
            Part::new(at(300.0, 300.0), move |moment| {
                let meeting = Random::seeded(seed + moment.elapsed.as_secs() / 4).in_disc() * 250.0;
                match random.bits() % 60 {
                    0 => {
                        return Action::Teleport(
                            at(300.0, 300.0).shifted(meeting + random.in_disc() * 30.0),
                        );
                    }
                    1 => {
                        return Action::Teleport(moment.position.shifted(random.in_disc() * 120.0));
                    }
                    2..6 => way = random.direction(),
                    _ => {}
                }
                Action::Step(Step::towards(way).unwrap())
            })
        };
        cluster.cast((0..40).map(restless).collect());
        cluster.run_for(seconds(16.0));
        println!("seed {seed}");
        assert!(cluster.finish_clean().layout_changes > 0);
    }
}

#[test]
fn a_seed_replays_exactly() {
    let run = |seed| {
        let mut cluster =
            start(shape(&["world.bounds=[0,0,400,400]", "balance.min_load=0"]).seed(seed));
        cluster.cast(scenario::border(Rect::from_units([0.0, 0.0, 400.0, 400.0]), 20, 1));
        cluster.run_for(seconds(5.0));
        let bodies: Vec<_> =
            cluster.states().map(|(node, state, _)| (node, state.clone())).collect();
        (bodies, cluster.finish())
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
