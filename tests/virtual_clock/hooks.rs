//! A body's hooks: their order, what they can see, and what a failure costs.

use std::time::Duration;

use worldmesh::client::{Event, Subject};
use worldmesh::testing::Shape;
use worldmesh::{Any, Vec2};
use worldmesh_base::id::ProcessId;
use worldmesh_cluster::message::{Message as Wire, ToGateway};

use crate::lab::*;

#[test]
fn a_call_that_panics_or_gives_up_is_undone_whole_and_the_body_lives_on() {
    let mut cluster = start(fixed());
    let [ann, bob] = [500.0, 505.0].map(|x| cluster.join_at(at(x, 500.0)));
    let other = cluster.player(bob);
    for panics in [true, false] {
        cluster.make(ann, move |hero, body| {
            hero.level = 9;
            body.set_timer("bell", Duration::ZERO)?;
            body.set_stealth(1);
            body.teleport(at(1.0, 1.0));
            body.spawn(Imp::default(), body.position())?;
            body.send(other, Message::Number(1))?;
            body.send_to_record(other, deal(|_, _| panic!("it was sent")))?;
            body.emit("boo".into())?;
            body.despawn();
            if panics { panic!("a secret") } else { Err("on second thoughts".into()) }
        });
    }
    assert_eq!(
        refusals(cluster.take_events(ann)),
        ["the game has failed; the server's log says how", "on second thoughts"]
    );
    let hero = cluster.hero(ann);
    assert_eq!(
        (hero.fields.level, hero.position, hero.fields.mind.journal.len()),
        (0, at(500.0, 500.0), 1)
    );
    assert!(
        cluster.bodies::<Imp>().is_empty() && cluster.hero(bob).fields.mind.numbers().is_empty()
    );
    assert!(
        heard(cluster.take_events(bob)).is_empty() && cluster.session(bob).entities().count() == 1
    );

    assert!(cluster.walk_to(ann, at(510.0, 500.0)));
    let id = cluster.player(ann);
    assert_eq!(
        cluster.finish().violations,
        [format!(
            "failed hooks: 1 (the first: the `command` hook of entity {id} panicked: a secret)"
        )]
    );
}

#[test]
fn a_command_that_the_game_cannot_read_is_refused_by_its_number() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let number = cluster.session_mut(ann).command(&"no such command").unwrap();
    cluster.run_for(seconds(1.0));
    let is_refusal = |event: &Event| matches!(event, Event::Refused { subject, why, .. } if *subject == Subject::Command(number) && why.contains("cannot read"));
    assert!(cluster.take_events(ann).iter().any(is_refusal));
    cluster.assert_clean();
}

#[test]
fn commands_sent_while_crossing_apply_once_and_in_their_place_among_the_steps() {
    for seed in 0..4 {
        let mut cluster = start(fixed().seed(seed));
        let ann = cluster.join_at(at(990.0, 500.0));
        let [notes, noted] = notebook();
        cluster.links().datagram_loss = 0.2;
        let mut expected = Vec::new();
        for number in 0..120 {
            let notes = notes.clone();
            let session = cluster.session_mut(ann);
            session
                .step(
                    worldmesh::Step::towards(if number < 60 { Vec2::X } else { Vec2::NEG_X })
                        .unwrap(),
                )
                .unwrap();
            expected.push((number, session.predicted_position()));
            cluster.bid(ann, move |_, body| {
                notes.borrow_mut().push((number, body.position()));
                Ok(())
            });
            cluster.run_for(seconds(0.05));
        }
        cluster.run_for(seconds(2.0));
        assert_eq!(noted.take(), expected);
        assert!(cluster.status().handoffs >= 2);
        cluster.assert_clean();
    }
}

#[test]
fn a_command_that_a_dead_node_may_have_applied_is_not_sent_again() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    let [runs, counted] = notebook();
    let node = ProcessId(cluster.hero(ann).node);
    cluster.tamper(|_, message| !matches!(message, Wire::Gateway(ToGateway::OwnBodies(_))));
    cluster.bid(ann, move |_, _| {
        runs.borrow_mut().push(());
        Ok(())
    });
    assert!(cluster.run_until(seconds(1.0), |_| !counted.borrow().is_empty()));
    cluster.kill(node);
    cluster.tamper(|_, _| true);
    cluster.run_for(seconds(5.0));
    assert_eq!((counted.borrow().len(), cluster.session(ann).pending_inputs()), (1, 0));
    assert!(refusals(cluster.take_events(ann))[0].contains("may or may not"));
}

#[test]
fn a_body_can_despawn_itself_or_another_inside_an_enter_hook() {
    let mut cluster = start(fixed());
    let [ann, bob] = [1030.0, 1031.0].map(|x| cluster.join_at(at(x, 500.0)));
    let vanish = hook_fn(|body| {
        body.despawn();
        Ok(())
    });
    let [farewells, said] = notebook();
    let on_despawn = Some(hook_fn(move |body| {
        farewells.borrow_mut().push(body.id());
        Ok(())
    }));
    let shy = cluster.conjure(
        ann,
        move || imp(Mind { on_enter: Some(vanish), on_despawn, ..Mind::default() }),
        at(995.0, 500.0),
    );
    let victim = cluster.conjure(
        ann,
        move || imp(Mind { on_despawn, ..Mind::default() }),
        at(1003.0, 505.0),
    );
    let kills = hook_fn(move |body| Ok(body.send(victim, Message::Do(vanish))?));
    let killer = cluster.conjure(
        ann,
        move || imp(Mind { on_enter: Some(kills), ..Mind::default() }),
        at(995.0, 501.0),
    );

    // Both enter in one tick, and the second enter finds the shy one gone.
    let second = cluster.player(bob);
    cluster.make(ann, move |_, body| {
        let jump = Message::Do(hook_fn(|body| {
            body.teleport(at(1003.0, 500.0));
            Ok(())
        }));
        [body.id(), second].into_iter().try_for_each(|hero| Ok(body.send(hero, jump)?))
    });
    assert_eq!(said.take(), [shy, victim]);
    let survivors = cluster.bodies::<Imp>();
    assert_eq!(Vec::from_iter(survivors.iter().map(|imp| imp.id)), [killer]);
    assert_eq!(
        survivors[0].fields.mind.entries().pop(),
        Some(Entry::Undelivered(victim, Message::Do(vanish)))
    );
    assert!(!cluster.traces().iter().any(|id| [shy, victim].contains(id)));
    assert_eq!(cluster.session(ann).entities().count(), 2);
    cluster.assert_clean();
}

#[test]
fn a_player_gets_spawn_at_each_login_and_despawn_at_each_logout_even_in_mid_handoff() {
    for delay in 0..12 {
        let mut cluster = start(fixed().seed(delay));
        let [ann, bob] = [1001.0, 100.0].map(|x| cluster.join_at(at(x, 500.0)));
        let witness = cluster.player(bob);
        let before = cluster.hero(ann).node;
        cluster.make(ann, move |hero, _| {
            hero.mind.on_despawn =
                Some(hook_fn(move |body| Ok(body.send(witness, Message::Number(7))?)));
            Ok(())
        });
        cluster.head_for(ann, at(990.0, 500.0));
        cluster.run_until(seconds(2.0), |cluster| {
            cluster
                .states()
                .any(|(node, body, _)| node.0 == before && body.pose.point.x < at(999.0, 0.0).x)
        });
        cluster.run_for(Duration::from_millis(delay * 12));
        cluster.log_out(ann);
        let again = cluster.rejoin(ann);
        assert_eq!(cluster.hero(bob).fields.mind.numbers(), [7]);
        assert_eq!(
            cluster.hero(again).fields.mind.entries(),
            [true, false].map(|is_new| Entry::Spawned { is_new })
        );
    }
}

#[test]
fn queries_reach_over_a_border_and_rank_by_distance() {
    let mut cluster = start(fixed());
    let [ann, bob] = [997.0, 1006.0].map(|x| cluster.join_at(at(x, 500.0)));
    let [near, far, _beyond] = [1004.0, 1015.0, 1019.0].map(|x| {
        cluster.conjure(bob, move || Imp { title: x.to_string(), ..Imp::default() }, at(x, 500.0))
    });
    let other = cluster.player(bob);
    cluster.make(bob, |hero, body| {
        hero.level = 3;
        hero.diary = "private".into();
        body.set_stealth(1);
        Ok(())
    });
    cluster.make(ann, move |_, body| {
        let all = body.nearby::<Any>(500.0);
        assert_eq!(
            Vec::from_iter(all.iter().map(|it| (it.id, it.is::<Imp>(), it.is_visible))),
            [(near, true, true), (other, false, false), (far, true, true)]
        );
        assert_eq!(
            (body.nearest::<Hero>(20.0).map(|it| it.id), body.count_nearby::<(Imp, Chest)>(10.0)),
            (Some(other), 1)
        );
        assert_eq!(body.fields_of::<Imp>(near).unwrap().title, "1004");
        assert_eq!(
            body.fields_of::<Hero>(other).map(|hero| (hero.level, hero.diary)),
            Some((3, String::new()))
        );
        assert!(body.fields_of::<Hero>(near).is_none());
        Err("all held".into())
    });
    assert_eq!(refusals(cluster.take_events(ann)), ["all held"]);
}

#[test]
fn the_past_that_a_hook_sees_is_exact_through_handoffs_and_new_layouts() {
    let mut cluster =
        start(Shape::default().steady(Duration::from_millis(5)).set("balance.min_load=0"));
    let ann = cluster.join_at(at(1000.0, 1000.0));
    let [walked, truth] = notebook();
    let [asked, answers] = notebook();
    let runs = hook_fn(move |body| {
        walked.borrow_mut().push((body.id(), body.tick() - 1, body.position()));
        let home = body.position().offset_to(at(1000.0, 1000.0));
        let velocity = body.velocity() + body.random().in_disc() * 6.0 + home * 0.03;
        body.set_velocity(velocity);
        for back in [1, 4, 7, 30] {
            let tick = body.tick().saturating_sub(back);
            let seen = body
                .nearby_at::<Imp>(tick, 20.0)
                .into_iter()
                .map(|it| (it.id, it.position))
                .collect();
            asked.borrow_mut().push((body.id(), tick.max(body.tick() - 7), body.position(), seen));
        }
        Ok(())
    });
    cluster.make(ann, move |_, body| {
        (0..24).try_for_each(|_| {
            Ok(body
                .spawn(imp(Mind { on_tick: Some(runs), ..Mind::default() }), body.position())
                .map(drop)?)
        })
    });
    let from = cluster.tick();
    for _ in 0..4 {
        cluster.run_for(seconds(3.0));
        cluster.start(worldmesh_base::role::Role::Node);
    }
    assert!(cluster.status().handoffs > 100 && cluster.status().layout_version.0 > 7);

    let mut by_tick = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (id, tick, point) in truth.take() {
        by_tick.entry(tick).or_default().push((id, point));
    }
    let until = cluster.tick() - 3;
    for (id, tick, here, mut seen) in answers
        .take()
        .into_iter()
        .filter(|answer: &(_, _, _, Vec<_>)| (from..until).contains(&answer.1))
    {
        let mut expected = by_tick[&tick].clone();
        expected.retain(|&(other, point)| {
            other != id && here.distance_squared(point) <= (20 * 256) * (20 * 256)
        });
        for list in [&mut seen, &mut expected] {
            list.sort_by_key(|&(id, _)| id);
        }
        let wrong = seen.iter().zip(&expected).find(|(seen, expected)| seen != expected);
        assert_eq!((wrong, seen.len()), (None, expected.len()), "at tick {tick}");
    }
}

#[test]
fn named_timers_fire_on_time_after_a_teleport_three_regions_away_and_can_be_cancelled() {
    let mut cluster = start(fixed().nodes(16));
    let ann = cluster.join_at(at(100.0, 100.0));
    let [set, set_at] = notebook();
    let before = cluster.hero(ann).node;
    cluster.make(ann, move |hero, body| {
        hero.title = "a".into();
        hero.diary = "b".into();
        hero.dossier = "c".into();
        set.borrow_mut().push(body.tick());
        [("soon", 1), ("later", 20), ("never", 5)]
            .into_iter()
            .try_for_each(|(name, ticks)| body.set_timer(name, body.tick_length() * ticks))?;
        body.cancel_timer("never");
        body.teleport(at(1900.0, 1900.0));
        Ok(())
    });
    let hero = cluster.hero(ann);
    let tick = set_at.take()[0];
    assert!(hero.node != before && hero.position == at(1900.0, 1900.0));
    assert_eq!([hero.fields.title, hero.fields.diary, hero.fields.dossier], ["a", "b", "c"]);
    assert_eq!(
        hero.fields.mind.journal[1..],
        [(tick + 1, Entry::Timer("soon".into())), (tick + 20, Entry::Timer("later".into()))]
    );
}
