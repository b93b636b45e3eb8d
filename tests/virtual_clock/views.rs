//! What clients and watchers see.

use std::sync::atomic::{AtomicUsize, Ordering};

use worldmesh_bots::scenario;
use worldmesh_bots::scenario::Crowd;
use worldmesh_client::{Event, Rect, Vec2};
use worldmesh_gateway::VIEWS_FOR_A_JOB;
use worldmesh_gateway::{Effect, JobRunner};

use crate::probe::Order::WalkTo;
use crate::probe::*;

#[test]
fn walking_out_of_view_in_each_of_eight_directions_gives_exactly_one_leave() {
    let mut cluster = fixed_layout(0);
    let centre = at(990.0, 1005.0);
    let viewer = cluster.puppet(centre);
    let walker = cluster.puppet(centre);
    assert_eq!(cluster.comings_and_goings(viewer, walker), [true]);
    for eighth in 0..8 {
        let direction = Vec2::from_angle(eighth as f32 * std::f32::consts::FRAC_PI_4);
        cluster.perform(walker, [WalkTo(centre.shifted(direction * 120.0))]);
        assert_eq!(cluster.comings_and_goings(viewer, walker), [false], "towards {direction}");
        cluster.perform(walker, [WalkTo(centre)]);
        assert_eq!(cluster.comings_and_goings(viewer, walker), [true], "from {direction}");
    }
    let expected: Vec<_> = (0..17).map(|event| (event % 2 == 0, cluster.player(walker))).collect();
    assert_eq!(cluster.player_body(viewer).2.sightings, expected);
    cluster.finish_clean();
}

#[test]
fn views_equal_brute_force_at_the_edges_of_an_odd_world() {
    let corners = [-333.3, -90.0, 101.7, 47.0];
    let mut cluster = start(shape(&[&format!("world.bounds={corners:?}")]).nodes(3));
    let bounds = Rect::from_units(corners);
    for (x, y) in [(-333.3, -90.0), (-333.3, 47.0), (101.7, -90.0), (101.7, 47.0)] {
        let first = cluster.puppet(at(x, y));
        let second = cluster.puppet(at(x * 2.0, y * 2.0));
        cluster.run_for(seconds(0.5));
        assert_eq!(cluster.session(first).me().position, bounds.clamp(at(x, y)));
        assert!(cluster.session(first).entity(cluster.player(second)).is_some(), "at {x}, {y}");
    }
    cluster.cast(scenario::wander(bounds, 40, 1));
    cluster.run_for(seconds(10.0));
    assert!(cluster.finish_clean().visible_mean > 5.0);
}

#[test]
fn a_shrunk_radius_and_a_teleport_take_effect_without_another_move() {
    let mut cluster = fixed_layout(0);
    let [near, middle, far] = [3.0, 8.0, 50.0].map(|x| cluster.puppet(at(998.0 + x, 500.0)));
    let elsewhere = cluster.puppet(at(1500.0, 1504.0));
    let viewer = cluster.puppet(at(998.0, 500.0));
    let seen = |cluster: &mut Cluster| {
        let mut in_view: Vec<_> =
            cluster.session(viewer).entities().map(|entity| entity.id).collect();
        in_view.sort();
        (in_view, cluster.player_body(viewer).1.sight.to_vec())
    };
    assert_eq!(
        seen(&mut cluster),
        (
            vec![cluster.player(near), cluster.player(middle), cluster.player(far)],
            vec![cluster.player(near), cluster.player(middle)]
        )
    );

    cluster.perform(viewer, [press(button::SHRINK_RADII, Vec2::ZERO)]);
    assert_eq!(
        seen(&mut cluster),
        (vec![cluster.player(near), cluster.player(middle)], vec![cluster.player(near)])
    );
    assert_eq!(cluster.session(viewer).world().view_radius, 30.0);

    cluster.perform(viewer, [teleport(at(1500.0, 1500.0))]);
    assert_eq!(
        seen(&mut cluster),
        (vec![cluster.player(elsewhere)], vec![cluster.player(elsewhere)])
    );
    cluster.finish_clean();
}

#[test]
fn a_neighbour_that_leaves_and_returns_while_the_client_is_paused_ends_up_visible() {
    let mut cluster = fixed_layout(0);
    let viewer = cluster.puppet(at(960.0, 500.0));
    let neighbour = cluster.puppet(at(980.0, 500.0));
    cluster.pause(viewer);
    cluster.perform(neighbour, [WalkTo(at(1100.0, 500.0)), WalkTo(at(990.0, 510.0))]);
    cluster.resume(viewer);
    cluster.run_for(seconds(1.0));
    let seen = cluster
        .session(viewer)
        .entity(cluster.player(neighbour))
        .expect("it is back in view")
        .position;
    assert!(seen.offset_to(cluster.session(neighbour).me().position).length() < 0.1);
    cluster.finish_clean();
}

#[test]
fn going_away_and_coming_back_within_a_tick_is_no_event() {
    let mut cluster = fixed_layout(0);
    let other = cluster.puppet(at(800.0, 800.0));
    let viewer = cluster.puppet(at(805.0, 800.0));
    let handoffs = cluster.status().handoffs;
    cluster.perform(other, [press(button::THERE_AND_BACK, Vec2::ZERO)]);
    assert_eq!(cluster.comings_and_goings(viewer, other), [false; 0]);
    assert_eq!(cluster.player_body(viewer).2.sightings, [(true, cluster.player(other))]);
    assert_eq!(cluster.status().handoffs, handoffs);
}

#[test]
fn a_body_that_stops_as_its_last_update_is_lost_is_still_seen_where_it_rests() {
    let mut cluster = fixed_layout(0);
    let walker = cluster.puppet(at(500.0, 500.0));
    let viewer = cluster.puppet(at(510.0, 500.0));
    let deaf = viewer;
    cluster.tamper_downstream(move |bot, effects| {
        effects.retain(|effect| bot != deaf || !matches!(effect, Effect::Datagram(_)))
    });
    cluster.perform(walker, [WalkTo(at(500.0, 504.0))]);
    let error = |cluster: &Cluster| {
        let seen =
            cluster.session(viewer).entity(cluster.player(walker)).expect("it is in view").position;
        seen.offset_to(cluster.session(walker).me().position).length()
    };
    assert!(error(&cluster) > 3.0);

    cluster.tamper_downstream(|_, _| {});
    cluster.run_for(seconds(0.5));
    assert!(error(&cluster) < 0.05);
}

#[test]
fn logging_in_beside_2000_bodies_brings_the_nearest_first_and_then_all() {
    let mut cluster = fixed_layout(0);
    let centre = at(980.0, 990.0);
    let shepherd = cluster.puppet(centre);
    cluster.perform(shepherd, [press(button::FLOCK, Vec2::ZERO); 20]);
    cluster.disconnect(shepherd);
    cluster.run_for(seconds(2.0));

    let newcomer =
        cluster.cast_again(shepherd, scenario::Part::new(centre, |_| scenario::Action::Rest));
    cluster.take_events(newcomer);
    cluster.run_for(seconds(4.0));
    let distance = |event| match event {
        Event::Entered(entity) => Some(centre.distance_to(entity.position)),
        Event::Changed { .. } => None,
        _ => Some(f32::NAN),
    };
    let distances: Vec<f32> =
        cluster.take_events(newcomer).into_iter().filter_map(distance).collect();
    assert_eq!((distances.len(), cluster.session(newcomer).entities().count()), (2000, 2000));
    assert!(
        distances[..30].is_sorted_by(|a, b| *a <= b + 0.1) && distances[29] < 12.0,
        "{:?}",
        &distances[..30]
    );
    let means: Vec<f32> =
        distances.chunks(400).map(|chunk| chunk.iter().sum::<f32>() / 400.0).collect();
    assert!(means.is_sorted(), "{means:?}");
    assert_eq!(cluster.finish().violations, [""; 0]);
}

#[test]
fn among_thousands_of_bodies_or_more_than_a_view_holds_a_distant_player_is_seen_at_once() {
    for (hundreds, waits, settled) in [(90, [0.0, 20.0], 9000), (170, [0.0, 50.0], 15_360)] {
        let mut cluster = fixed_layout(0);
        let shepherd = cluster.puppet(at(500.0, 500.0));
        cluster.perform(shepherd, vec![press(button::FLOCK, Vec2::ZERO); hundreds]);
        for wait in waits {
            cluster.run_for(seconds(wait));
            let visitor = cluster.puppet(at(575.0, 500.0));
            cluster.run_for(seconds(2.0));
            assert!(
                cluster.session(shepherd).entity(cluster.player(visitor)).is_some(),
                "{hundreds}, {wait}"
            );
        }
        let seen = cluster.session(shepherd).entities().count();
        assert!((settled..settled + 10).contains(&seen), "{seen}");
    }
}

#[test]
fn a_crowd_over_the_budget_keeps_the_nearest_fresh_and_starves_no_one() {
    let mut cluster = start(shape(&["gateway.bytes_per_second=10000"]));
    cluster.links().datagram_loss = 0.0;
    cluster.links().client_delay = seconds(0.02)..=seconds(0.02);
    let crowd = Crowd { at: at(500.0, 500.0), radius: 30.0, disperse_after: None };
    cluster.cast(scenario::crowd(Rect::from_units([490.0, 490.0, 510.0, 510.0]), 200, 1, crowd));
    cluster.run_for(seconds(12.0));
    let report = cluster.finish_clean();
    assert!(
        report.bytes_per_client_second > 9000.0 && report.bytes_per_client_second_max <= 10_000,
        "{report:?}"
    );
    assert!(report.near_hz > 17.0 && report.oldest_update_ms <= 1500.0, "{report:?}");
}

#[test]
fn a_large_view_follows_bodies_that_have_long_only_moved_and_then_stop_or_leave() {
    let mut cluster = start(shape(&[
        "world.bounds=[0,0,400,400]",
        "game.flock_radius=20",
        "balance.enabled=false",
    ]));
    cluster.links().datagram_loss = 0.2;
    let viewer = cluster.puppet(at(350.0, 200.0));
    // Most keep drifting in view, so that it keeps its movers. One flock stops at the world's edge, and one drifts away.
    for (way, flocks) in [(Vec2::Y / 20.0, 5), (Vec2::X, 1), (Vec2::NEG_X, 1)] {
        cluster.perform(viewer, vec![press(button::FLOCK, way); flocks]);
    }
    cluster.run_for(seconds(2.0));
    assert_eq!(cluster.session(viewer).entities().count(), 700);
    cluster.run_for(seconds(20.0));
    let seen = Vec::from_iter(cluster.session(viewer).entities().map(|it| it.position));
    let at_the_edge = seen.iter().filter(|it| it.x.abs_diff(at(400.0, 0.0).x) < 25);
    assert_eq!((seen.len(), at_the_edge.count()), (600, 100));
    cluster.finish_clean();
}

#[test]
fn a_view_that_slowly_empties_of_moving_bodies_ends_up_empty() {
    let mut cluster = start(shape(&["game.flock_radius=60", "gateway.bytes_per_second=6000"]));
    let viewer = cluster.puppet(at(500.0, 500.0));
    cluster.perform(viewer, [press(button::FLOCK, Vec2::X / 2.0); 4]);
    let seen = |cluster: &Cluster| cluster.session(viewer).entities().count();
    assert!(cluster.run_until(seconds(10.0), |cluster| seen(cluster) > 300));
    assert!(cluster.run_until(seconds(45.0), |cluster| seen(cluster) == 0));
    cluster.finish_clean();
}

#[test]
fn large_views_converge_when_their_crowd_teleports_away_amid_losses() {
    let mut cluster =
        start(shape(&["world.bounds=[0,0,500,500]", "gateway.bytes_per_second=12000"]));
    cluster.links().datagram_loss = 0.1;
    let crowd = Crowd { at: at(250.0, 250.0), radius: 40.0, disperse_after: Some(seconds(6.0)) };
    let bots =
        cluster.cast(scenario::crowd(Rect::from_units([0.0, 0.0, 500.0, 500.0]), 260, 1, crowd));
    let sees_crowd =
        |cluster: &Cluster| bots.iter().any(|&bot| cluster.session(bot).entities().count() > 240);
    assert!(cluster.run_until(seconds(10.0), |cluster| sees_crowd(cluster)));
    assert!(cluster.run_until(seconds(15.0), |cluster| !sees_crowd(cluster)));
    cluster.finish_clean();
}

#[test]
fn a_gateway_sends_the_same_bytes_on_many_threads_as_on_one() {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let crews: [JobRunner; 2] = [
        |jobs| jobs.iter_mut().for_each(|job| job()),
        |jobs| {
            THREADS.fetch_max(jobs.len(), Ordering::Relaxed);
            std::thread::scope(|scope| jobs.iter_mut().rev().for_each(|job| _ = scope.spawn(job)))
        },
    ];
    let [one, many] = crews.map(|job_runner| {
        let mut cluster = start(shape(&[]).gateways(1));
        let [tap, tape] = crate::lab::notebook();
        cluster.set_job_runner(job_runner);
        cluster.tamper_downstream(move |bot, sent| tap.borrow_mut().push((bot, sent.clone())));
        let ground = Rect::from_units([0.0, 0.0, 2000.0, 2000.0]);
        cluster.cast(scenario::wander(ground, 2 * VIEWS_FOR_A_JOB + 50, 1));
        cluster.run_for(seconds(2.0));
        cluster.finish_clean();
        tape.take()
    });
    assert!(THREADS.load(Ordering::Relaxed) > 1);
    assert!(one == many);
}

#[test]
fn without_a_budget_every_moving_body_is_sent_at_every_tick() {
    let mut cluster = start(shape(&[
        "gateway.bytes_per_second=0",
        "game.flock_radius=40",
        "balance.enabled=false",
    ]));
    cluster.links().datagram_loss = 0.0;
    cluster.links().client_delay = seconds(0.01)..=seconds(0.01);
    let shepherd = cluster.puppet(at(500.0, 500.0));
    cluster.perform(shepherd, [press(button::FLOCK, Vec2::X / 4.0); 10]);
    let ticks: Vec<u64> =
        cluster.session(shepherd).entities().map(|entity| entity.updated).collect();
    assert_eq!(ticks, [cluster.session(shepherd).me().tick; 1000]);
}

#[test]
fn views_converge_when_a_third_of_all_datagrams_are_lost() {
    let mut cluster = start(shape(&["world.bounds=[0,0,300,300]"]));
    cluster.links().datagram_loss = 0.33;
    cluster.cast(scenario::wander(Rect::from_units([0.0, 0.0, 300.0, 300.0]), 50, 1));
    cluster.run_for(seconds(15.0));
    assert!(cluster.finish_clean().handoffs > 20);
}

#[test]
fn a_spread_player_is_sent_under_3200_bytes_a_second() {
    // At 20 ms, each feed would arrive in the very instant at which views are filled.
    let mut cluster = start(shape(&["world.bounds=[0,0,210,210]"]).steady(seconds(0.025)));
    cluster.cast(scenario::wander(Rect::from_units([0.0, 0.0, 210.0, 210.0]), 100, 1));
    cluster.run_for(seconds(2.0));
    cluster.forget_rates();
    cluster.run_for(seconds(4.0));
    let report = cluster.finish_clean();
    assert!(report.visible_mean > 27.0 && report.near_hz > 19.0, "{report:?}");
    assert!(report.bytes_per_client_second < 3200.0, "{report:?}");
}

#[test]
fn no_outage_of_datagrams_makes_a_short_entry_misplace_a_body() {
    let mut cluster = start(shape(&["world.bounds=[0,0,60,60]"]));
    let bots = cluster.cast(scenario::wander(Rect::from_units([0.0, 0.0, 60.0, 60.0]), 12, 1));
    // Only snapshots are lost, so the bodies walk on. The longest outages take them beyond a short entry's reach.
    let [is_out, outage] = crate::lab::notebook::<()>();
    let watcher = bots[0];
    cluster.tamper_downstream(move |bot, effects| {
        effects.retain(|it| {
            bot != watcher || is_out.borrow().is_empty() || !matches!(it, Effect::Datagram(_))
        })
    });
    let mut checked = 0;
    for lost_ticks in [1, 3, 7, 8, 9, 15, 25, 35] {
        cluster.run_for(seconds(1.0));
        outage.borrow_mut().push(());
        cluster.run_for(seconds(0.05) * lost_ticks);
        outage.borrow_mut().clear();
        for _ in 0..30 {
            cluster.run_for(seconds(0.01));
            let session = cluster.session(watcher);
            for &other in &bots[1..] {
                let own = cluster.session(other).me();
                if let Some(seen) =
                    session.entity(own.id).filter(|it| it.tick.abs_diff(own.tick) <= 1)
                {
                    assert!(
                        seen.position.distance_to(own.position) < 4.0,
                        "after {lost_ticks} ticks"
                    );
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 1000, "{checked}");
}

#[test]
fn what_a_player_has_teleported_away_from_leaves_their_view_soon_however_crowded_the_new_place() {
    let mut cluster = start(shape(&["balance.enabled=false", "game.flock_radius=30"]));
    let [home, square] = [at(300.0, 300.0), at(1500.0, 1500.0)];
    let viewer = cluster.puppet(home);
    let herder = cluster.puppet(square);
    for (bot, flocks) in [(viewer, 4), (herder, 25)] {
        cluster.perform(bot, vec![press(button::FLOCK, Vec2::X * 0.05); flocks]);
    }
    for _ in 0..3 {
        cluster.run_for(seconds(4.03));
        cluster.perform(viewer, [teleport(square)]);
        cluster.run_for(seconds(1.0));
        let left_behind =
            cluster.session(viewer).entities().filter(|it| it.position.distance_to(square) > 200.0);
        assert_eq!(left_behind.count(), 0);
        cluster.perform(viewer, [teleport(home)]);
    }
    cluster.finish_clean();
}
