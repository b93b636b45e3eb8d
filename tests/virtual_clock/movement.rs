//! How a player moves over a real network: aim, pushes, jumps, and steps that neither lag nor outrun time.

use std::time::Duration;

use worldmesh::client::{Event, Interpolator};
use worldmesh::testing::{Action, BotId, Fault, Part, Shape};
use worldmesh::{Aim, Body, Point, Step, Vec2};

use crate::lab::*;

/// A hero's, in units a second.
const SPEED: f32 = 8.0;

fn east() -> Step {
    Step::towards(Vec2::X).expect("it is finite")
}

/// A round trip of 150 ms, 30 ms of jitter each way, and 5% loss each way.
fn rough() -> Shape {
    let mut shape = fixed().steady(Duration::from_millis(1));
    shape.links.client_delay = Duration::from_millis(60)..=Duration::from_millis(90);
    shape.links.datagram_loss = 0.05;
    shape
}

fn clean() -> Shape {
    fixed().steady(Duration::from_millis(1))
}

/// A bot that takes that step in every tick.
fn walker(cluster: &mut Cluster, from: Point, step: Step) -> BotId {
    let bot = cluster.cast(vec![Part::new(from, move |_| Action::Step(step))])[0];
    cluster.run_for(seconds(1.0));
    cluster.take_events(bot);
    bot
}

fn corrections(cluster: &mut Cluster, bot: BotId) -> usize {
    cluster.take_events(bot).iter().filter(|it| matches!(it, Event::Corrected { .. })).count()
}

/// Has the hero do this on a command. A walker's leaves with its next step.
fn does(cluster: &mut Cluster, bot: BotId, act: fn(&mut Body<'_, Lab>)) {
    cluster.make(bot, move |_, body| {
        act(body);
        Ok(())
    });
}

#[test]
fn a_player_strafes_and_hooks_and_others_see_the_aim() {
    let mut cluster = start(fixed());
    let aim = Aim::new(2.0, -0.5).unwrap();
    let ann = walker(&mut cluster, at(990.0, 500.0), east().with_aim(aim));
    let bob = cluster.join_at(at(1010.0, 510.0));
    let [found, notes] = notebook();
    cluster.make(ann, move |_, body| {
        found.borrow_mut().push((body.aim(), body.facing(), body.velocity()));
        Ok(())
    });
    let (read, facing, _) = notes.take()[0];
    assert_eq!(read, Some(aim));
    assert!(facing.distance(Vec2::from_angle(2.0)) < 0.001);

    let seen = cluster.session(bob).entity(cluster.player(ann)).unwrap();
    assert!((seen.yaw - 2.0).abs() < 0.03 && (seen.pitch + 0.5).abs() < 0.03, "{seen:?}");
    assert!(seen.position.to_units()[0] > 1010.0, "it has walked east, and over a border");
    cluster.assert_clean();
}

#[test]
fn a_hook_rewinds_to_where_the_player_saw_the_target() {
    let mut cluster = start(fixed().steady(Duration::from_millis(40)));
    let ann = cluster.join_at(at(500.0, 500.0));
    let bob = walker(&mut cluster, at(485.0, 502.0), east());
    let target = cluster.player(bob);
    let saw = cluster.session(ann).entity(target).unwrap();
    cluster.session_mut(ann).set_drawn_tick(saw.tick as f64);
    let [found, notes] = notebook();
    cluster.make(ann, move |_, body| {
        let now = body.find(target).map(|it| it.position);
        found.borrow_mut().push((body.position_at(body.seen_tick(), target), now));
        Ok(())
    });
    let (then, now) = notes.take()[0];
    assert!(then.unwrap().distance_to(saw.position) < 0.1, "{then:?} and {saw:?}");
    assert!(now.unwrap().distance_to(saw.position) > 0.5);
}

#[test]
fn each_push_costs_one_correction_on_any_link_and_across_a_border() {
    let pushes: [fn(&mut Body<'_, Lab>); 4] = [
        |body| body.push(Vec2::new(-7.0, 5.0), seconds(0.6)),
        |body| body.push(Vec2::new(100.0, 0.0), seconds(1.0)),
        |body| body.root(seconds(1.0)),
        |body| body.set_speed(3.0),
    ];
    for seed in 0..4 {
        for shape in [clean(), rough()] {
            let mut cluster = start(shape.seed(seed));
            let ann = walker(&mut cluster, at(978.0, 500.0), east());
            for (number, push) in pushes.into_iter().enumerate() {
                does(&mut cluster, ann, push);
                let count = corrections(&mut cluster, ann);
                assert!(count <= 1, "push {number} of seed {seed} has cost {count}");
            }
            assert!(cluster.hero(ann).position.to_units()[0] > 1002.0);
            cluster.assert_clean();
        }
    }
}

#[test]
fn a_player_who_sends_no_steps_is_pushed_all_the_way_and_then_walks_at_once() {
    for seed in 0..4 {
        let mut cluster = start(rough().seed(seed));
        let ann = cluster.join_at(at(995.0, 500.0));
        cluster.take_events(ann);
        does(&mut cluster, ann, |body| body.push(Vec2::new(10.0, 0.0), seconds(1.0)));
        assert_eq!(cluster.hero(ann).position, at(1005.0, 500.0));
        assert_eq!(cluster.session(ann).predicted_position(), at(1005.0, 500.0));
        assert!(corrections(&mut cluster, ann) <= 1);

        cluster.act(ann, Action::Step(east()));
        cluster.run_for(seconds(1.0));
        assert_eq!(cluster.hero(ann).position.x - at(1005.0, 500.0).x, 102);
        cluster.assert_clean();
    }
}

#[test]
fn a_root_holds_a_walker_for_its_time_and_a_velocity_until_it_is_zero() {
    let mut cluster = start(clean());
    let ann = walker(&mut cluster, at(500.0, 500.0), east());
    let mut covered_after = |act: fn(&mut Body<'_, Lab>)| {
        let from = cluster.hero(ann).position;
        does(&mut cluster, ann, act);
        from.offset_to(cluster.hero(ann).position) / SPEED
    };
    let is_about = |way: Vec2, x, y| way.distance(Vec2::new(x, y)) < 0.25;
    assert!(is_about(covered_after(|body| body.root(seconds(1.0))), 0.5, 0.0));
    assert!(is_about(covered_after(|body| body.set_velocity(Vec2::Y * SPEED)), 0.0, 1.5));
    assert!(is_about(covered_after(|_| {}), 0.0, 1.5));
    assert!(is_about(covered_after(|body| body.set_velocity(Vec2::ZERO)), 1.5, 0.0));
    cluster.assert_clean();
}

#[test]
fn no_client_hurries_through_a_root_or_slips_out_of_one_that_is_renewed_in_every_tick() {
    let mut cluster = start(rough());
    let ann = cluster.join_at(at(500.0, 500.0));
    let [rooted, ticks] = notebook();
    let count = hook_fn(move |body| {
        rooted.borrow_mut().extend(body.is_pushed().then_some(()));
        Ok(())
    });
    cluster.bid(ann, move |hero, body| {
        hero.mind.on_tick = Some(count);
        body.root(seconds(1.0));
        Ok(())
    });
    for _ in 0..20 {
        cluster.session_mut(ann).step(east()).unwrap();
    }
    cluster.run_for(seconds(3.0));
    assert_eq!(ticks.borrow().len(), 19, "its last tick is over before the hook looks");

    let renew = hook_fn(|body| {
        body.root(body.tick_length());
        Ok(())
    });
    cluster.make(ann, move |hero, _| {
        hero.mind.on_tick = Some(renew);
        Ok(())
    });
    let from = cluster.hero(ann).position;
    for _ in 0..20 {
        for _ in 0..5 {
            cluster.session_mut(ann).step(east()).unwrap();
        }
        cluster.run_for(seconds(0.25));
    }
    assert_eq!(cluster.hero(ann).position, from);
}

#[test]
fn a_root_that_has_passed_while_the_client_was_away_does_not_hold_it_again() {
    let mut cluster = start(clean());
    let ann = cluster.join_at(at(500.0, 500.0));
    cluster.bid(ann, |_, body| {
        body.root(seconds(3.0));
        Ok(())
    });
    cluster.run_for(seconds(0.2));
    cluster.pause(ann);
    cluster.run_for(seconds(3.0));
    cluster.resume(ann);
    cluster.run_for(seconds(0.1));
    cluster.session_mut(ann).step(east()).unwrap();
    cluster.run_for(seconds(0.8));
    assert_eq!(cluster.hero(ann).position.x - at(500.0, 500.0).x, 102);
}

#[test]
fn a_body_that_is_no_player_is_pushed_across_a_border_and_then_stands_still() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(990.0, 500.0));
    let on_spawn = Some(hook_fn(|body| {
        body.set_velocity(Vec2::Y);
        body.push(Vec2::new(10.0, 0.0), seconds(1.0));
        Ok(())
    }));
    let id =
        cluster.conjure(ann, move || imp(Mind { on_spawn, ..Mind::default() }), at(995.0, 500.0));
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.body::<Imp>(id).unwrap().position, at(1005.0, 500.0));

    let orders = [(Vec2::Y, 60.0), (Vec2::ZERO, 0.0)].map(|(velocity, span)| {
        Message::Do(hook_fn(move |body| {
            body.push(velocity, seconds(span));
            Ok(())
        }))
    });
    for order in orders {
        cluster.make(ann, move |_, body| Ok(body.send(id, order)?));
    }
    let stopped = cluster.body::<Imp>(id).unwrap().position;
    cluster.run_for(seconds(1.0));
    assert!(stopped.y > at(0.0, 501.0).y && cluster.body::<Imp>(id).unwrap().position == stopped);
}

#[test]
fn a_clock_that_is_two_percent_off_gathers_no_lag_in_ten_minutes() {
    for rate in [0.98, 1.02] {
        let mut cluster = start(clean().nodes(1));
        let ann = walker(&mut cluster, at(500.0, 500.0), east());
        cluster.set_bot_clock_rate(ann, rate);
        for _ in 0..2400 {
            cluster.run_for(seconds(0.25));
            assert!(cluster.session(ann).pending_inputs() <= 4, "at {rate}");
        }
        assert_eq!(corrections(&mut cluster, ann), 0);
    }
}

#[test]
fn a_client_that_steps_twice_as_often_gains_no_ground_and_no_lag() {
    let mut cluster = start(clean());
    let bots = [(); 2].map(|()| walker(&mut cluster, at(100.0, 500.0), east()));
    cluster.set_bot_clock_rate(bots[1], 2.0);
    // By then it has used up the half second that any player may make good.
    cluster.run_for(seconds(2.0));
    let from = bots.map(|bot| cluster.hero(bot).position);
    cluster.run_for(seconds(120.0));
    let [honest, hasty] = [0, 1].map(|it| from[it].distance_to(cluster.hero(bots[it]).position));
    assert!(hasty <= honest + 1.0 && hasty > honest * 0.95, "{hasty} and {honest}");
    assert!(cluster.session(bots[1]).pending_inputs() <= 12);
}

#[test]
fn a_stalled_node_leaves_no_lasting_lag_and_no_correction() {
    let mut cluster = start(clean().set("network.death_timeout_ms=5000"));
    let ann = walker(&mut cluster, at(500.0, 500.0), east());
    let node = cluster.node_of(ann);
    cluster.freeze(node);
    cluster.run_for(seconds(1.5));
    assert!(cluster.session(ann).pending_inputs() > 25);
    cluster.thaw(node);
    cluster.run_for(seconds(3.0));
    for _ in 0..40 {
        assert!(cluster.session(ann).pending_inputs() <= 4);
        cluster.run_for(seconds(0.05));
    }
    assert_eq!(corrections(&mut cluster, ann), 0);
}

#[test]
fn the_steps_that_a_crashed_gateway_never_passed_on_are_sent_again() {
    let mut cluster = start(fixed());
    let ann = walker(&mut cluster, at(500.0, 500.0), east());
    cluster.cause(Fault::GatewayCrash(ann));
    cluster.run_for(seconds(3.0));
    assert_eq!(corrections(&mut cluster, ann), 0);
    assert!(cluster.session(ann).pending_inputs() <= 8);
    let report = cluster.finish();
    assert_eq!((report.resumes, report.inputs_lost, report.violations.len()), (1, 0, 0));
}

/// The mean number of steps that wait at the body, and the share of ticks in which it has not taken exactly one.
fn buffer_on(shape: Shape) -> (f64, f64) {
    const TICKS: u64 = 2000;
    let mut cluster = start(shape.nodes(1));
    let ann = walker(&mut cluster, at(100.0, 500.0), east());
    let (mut waiting, mut uneven) = (0, 0);
    let first = cluster.tick() + 1;
    cluster.run_to_tick(first);
    for tick in 1..=TICKS {
        let from = cluster.hero(ann).position.x;
        cluster.run_to_tick(first + tick);
        uneven += u32::from(cluster.hero(ann).position.x - from != 102);
        waiting += u32::from(cluster.session(ann).me().waiting_steps);
    }
    (f64::from(waiting) / TICKS as f64, f64::from(uneven) / TICKS as f64)
}

#[test]
fn the_buffer_evens_out_a_rough_link_and_costs_a_clean_one_nothing() {
    let mut total = (0.0, 0.0);
    for seed in 0..5 {
        assert_eq!(buffer_on(clean().seed(seed)), (0.0, 0.0));
        let (waiting, uneven) = buffer_on(rough().seed(seed));
        total = (total.0 + waiting / 5.0, total.1 + uneven / 5.0);
    }
    println!("it adds {:.0} ms, and {:.1}% of ticks are uneven", total.0 * 50.0, total.1 * 100.0);
    assert!(total.0 < 2.0 && total.1 < 0.02, "{total:?}");
}

/// The longest way that `subject` is drawn to cover in one of `viewer`'s frames without a jump, and the jumps.
fn watch(
    cluster: &mut Cluster,
    viewer: BotId,
    subject: BotId,
    frames: u32,
    frame: Duration,
) -> (f32, u32) {
    let mut interpolator = Interpolator::default();
    let (mut longest, mut jumps) = (0.0f32, 0);
    let mut last = None;
    for _ in 0..frames {
        cluster.run_for(frame);
        interpolator.advance(cluster.session(viewer), frame);
        let now = interpolator.entity(cluster.player(subject));
        match (std::mem::replace(&mut last, now), now) {
            (Some(before), Some(now)) if before.jumps != now.jumps => jumps += 1,
            (Some(before), Some(now)) => {
                longest = longest.max(before.position.distance_to(now.position))
            }
            _ => {}
        }
    }
    (longest, jumps)
}

#[test]
fn no_teleport_is_drawn_as_a_walk_however_many_come_between_two_frames_or_are_lost() {
    for (teleports, frame) in [(1, 0.016), (2, 0.016), (2, 0.3)] {
        let mut shape = rough();
        shape.links.datagram_loss = 0.3;
        let mut cluster = start(shape);
        let [ann, bob] = [500.0, 505.0].map(|x| cluster.join_at(at(x, 500.0)));
        cluster.act(bob, Action::Rest);
        for _ in 0..20 {
            cluster.act(bob, Action::Rest);
        }
        for number in 1..=teleports {
            cluster.act(bob, Action::Teleport(at(505.0, 500.0 + 20.0 * f64::from(number))));
        }
        let (longest, jumps) = watch(&mut cluster, ann, bob, (3.0 / frame) as u32, seconds(frame));
        assert!(longest < 0.01 && jumps >= 1, "{longest} and {jumps}");
    }
}

#[test]
fn a_restore_is_marked_as_a_jump() {
    let mut cluster = start(fixed());
    let ann = walker(&mut cluster, at(500.0, 500.0), east());
    let before = *cluster.session(ann).me();
    cluster.cause(Fault::NodeCrash(cluster.player(ann)));
    cluster.run_for(seconds(1.0));
    let now = *cluster.session(ann).me();
    assert!(now.teleports != before.teleports && now.restores != before.restores);
    let events = cluster.take_events(ann);
    assert!(!events.iter().any(|it| matches!(it, Event::Corrected { is_teleport: false, .. })));
}

#[test]
fn an_update_from_a_late_node_names_the_tick_at_which_the_body_stood_there() {
    let mut shape = clean();
    shape.links.cluster_delay = Duration::from_millis(80)..=Duration::from_millis(80);
    let mut cluster = start(shape);
    let ann = cluster.join_at(at(500.0, 500.0));
    let bob = walker(&mut cluster, at(480.0, 502.0), east());
    let mut stood = std::collections::BTreeMap::new();
    for _ in 0..20 {
        let tick = cluster.tick() + 1;
        cluster.run_to_tick(tick);
        stood.insert(tick, cluster.hero(bob).position);
    }
    let seen = cluster.session(ann).entity(cluster.player(bob)).unwrap();
    assert!(seen.tick < seen.updated && stood[&seen.tick].distance_to(seen.position) < 0.1);
}
