//! Who gets which fields, bodies and events.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use worldmesh::client::{Departure, Event};
use worldmesh::testing::BotId;
use worldmesh::{EntityId, Outcome, Rect};
use worldmesh_gateway::Effect;
use worldmesh_protocol::wire::get_part;

use crate::lab::*;

/// Every byte that the gateways send to `bot` from now on.
fn wiretap(cluster: &mut Cluster, bot: impl Fn(BotId) -> bool + 'static) -> Rc<RefCell<Vec<u8>>> {
    let [tap, tape] = notebook();
    cluster.tamper_downstream(move |to, effects| match &effects[..] {
        [Effect::Stream(bytes)] if bot(to) => tap.borrow_mut().extend(bytes),
        [Effect::Datagram(bytes)] if bot(to) => tap.borrow_mut().extend(bytes),
        _ => {}
    });
    tape
}

fn holds(tape: &RefCell<Vec<u8>>, bytes: impl AsRef<[u8]>) -> bool {
    tape.borrow().windows(bytes.as_ref().len()).any(|window| window == bytes.as_ref())
}

fn sees(cluster: &Cluster, viewer: BotId, other: BotId) -> bool {
    cluster.session(viewer).entity(cluster.player(other)).is_some()
}

#[test]
fn a_clients_raw_bytes_hold_no_one_elses_owner_field_no_server_field_and_no_stealthed_body() {
    let mut cluster = start(fixed());
    let [ann, sneak] = [995.0, 1005.0].map(|x| cluster.join_at(at(x, 500.0)));
    let write = |name: &'static str| {
        move |hero: &mut Hero, _: &mut worldmesh::Body<'_, Lab>| -> Outcome {
            [hero.title, hero.diary, hero.dossier] =
                ["title", "diary", "dossier"].map(|field| format!("{name}'s {field}"));
            Ok(())
        }
    };
    cluster.make(sneak, |_, body| {
        body.set_stealth(1);
        Ok(())
    });
    // From before the spy's welcome, so that the schema is on the tape too.
    let tape = wiretap(&mut cluster, move |bot| bot != ann && bot != sneak);
    let spy = cluster.join_at(at(1000.0, 505.0));
    cluster.make(spy, |_, body| {
        body.allow_rectangles(1, 500.0);
        Ok(())
    });
    cluster
        .session_mut(spy)
        .watch(0, Some(Rect::from_units([900.0, 400.0, 1100.0, 600.0])))
        .unwrap();
    for (bot, name) in [(ann, "ann"), (sneak, "sneak"), (spy, "spy")] {
        cluster.make(bot, write(name));
        cluster.make(bot, move |_, body| Ok(body.emit(format!("{name}'s shout"))?));
        cluster
            .session_mut(bot)
            .say(worldmesh::Channel::Nearby, &format!("{name}'s speech"))
            .unwrap();
        let note = deal(move |vault, _| {
            vault.mood = format!("{name}'s mood");
            vault.notes.push(format!("{name}'s note"));
            Ok(())
        });
        cluster.ask(bot, note).unwrap();
    }
    let hides = hook_fn(|body| {
        body.set_stealth(1);
        Ok(())
    });
    let trap = cluster.conjure(
        ann,
        move || Imp {
            title: "trap's title".into(),
            mind: Mind { on_spawn: Some(hides), ..Mind::default() },
        },
        at(1001.0, 500.0),
    );
    let imp = cluster.conjure(ann, Imp::default, at(1001.0, 500.0));
    cluster.head_for(sneak, at(985.0, 500.0));
    cluster.walk_to(ann, at(1015.0, 500.0));

    let id = |entity: EntityId| entity.0.to_le_bytes();
    for shown in
        ["ann's title", "ann's shout", "ann's speech", "spy's title", "spy's diary", "spy's mood"]
    {
        assert!(holds(&tape, shown), "{shown} is missing, so the tape proves nothing");
    }
    for secret in ["ann's diary", "ann's mood", "dossier", "'s note", "notes", "sneak's", "trap's"]
    {
        assert!(!holds(&tape, secret), "{secret} has leaked");
    }
    assert!(holds(&tape, id(imp)) && !holds(&tape, id(trap)));
    // A player's id is a small number that other bytes could match, but every enter has the title.
    assert!(!sees(&cluster, spy, sneak));
    assert_eq!(cluster.session(spy).entities().count(), 2);
    cluster.assert_clean();
}

#[test]
fn only_the_fields_that_changed_travel_and_they_arrive_though_most_datagrams_are_lost() {
    let mut cluster = start(fixed());
    let [ann, bob] = [995.0, 1005.0].map(|x| cluster.join_at(at(x, 500.0)));
    cluster.make(ann, |hero, _| {
        hero.title = "the Unchanging".into();
        Ok(())
    });
    let tape = wiretap(&mut cluster, |_| true);
    let id = cluster.player(ann);
    cluster.take_events(bob);
    cluster.links().datagram_loss = 0.6;
    cluster.head_for(ann, at(1040.0, 500.0));
    for level in 1..=8 {
        cluster.make(ann, move |hero, _| {
            hero.level = level;
            Ok(())
        });
    }
    assert!(cluster.status().handoffs > 0 && !holds(&tape, "Unchanging"));
    for viewer in [ann, bob] {
        let seen = cluster.session(viewer).fields::<Hero>(id).unwrap();
        assert_eq!((seen.title.as_str(), seen.level), ("the Unchanging", 8));
    }
    assert_eq!(cluster.session(bob).field(id, "level"), Some(8));
    let is_level =
        |event: &Event| matches!(event, Event::Changed { fields, .. } if fields == &["level"]);
    let events = cluster.take_events(bob);
    assert!(events.iter().all(is_level) && events.len() >= 6, "{events:?}");
}

#[test]
fn a_field_that_is_larger_than_many_ticks_budgets_arrives_whole_and_within_the_budget() {
    let mut cluster = start(fixed());
    let [ann, bob] = [500.0, 505.0].map(|x| cluster.join_at(at(x, 500.0)));
    cluster.make(ann, |hero, _| {
        hero.title = "t".repeat(70_000);
        hero.diary = "d".repeat(20_000);
        Ok(())
    });
    let late = cluster.join_at(at(510.0, 500.0));
    let id = cluster.player(ann);
    cluster.walk_to(bob, at(505.0, 560.0));
    cluster.run_for(seconds(2.0));
    let lengths = [ann, bob, late].map(|bot| {
        cluster.session(bot).fields::<Hero>(id).map(|hero| (hero.title.len(), hero.diary.len()))
    });
    assert_eq!(lengths, [Some((70_000, 20_000)), Some((70_000, 0)), Some((70_000, 0))]);
    cluster.assert_clean();
}

#[test]
fn masks_hide_a_body_from_clients_and_watchers_alike() {
    let mut cluster = start(fixed());
    let [target, mate, seer, stranger] =
        [998.0, 1003.0, 1004.0, 1005.0].map(|x| cluster.join_at(at(x, 500.0)));
    let watcher = cluster.conjure(stranger, Imp::default, at(1004.0, 502.0));
    let mut set = |bot, [teams, only_for, stealth, detection]: [u32; 4]| {
        cluster.make(bot, move |_, body| {
            body.set_teams(teams);
            body.show_only_to(only_for);
            body.set_stealth(stealth);
            body.set_detection(detection);
            Ok(())
        });
        let id = cluster.player(target);
        let entries = cluster.body::<Imp>(watcher).unwrap().fields.mind.entries();
        let last = entries
            .into_iter()
            .rfind(|entry| [Entry::Entered(id), Entry::Left(id)].contains(entry));
        (
            [mate, seer, stranger].map(|viewer| sees(&cluster, viewer, target)),
            last == Some(Entry::Entered(id)),
        )
    };
    set(mate, [0b01, 0, 0, 0]);
    set(seer, [0b10, 0, 0, 0b100]);
    assert_eq!(set(target, [0b01, 0, 0b100, 0]), ([true, true, false], false));
    assert_eq!(set(target, [0b01, 0, 0b110, 0]), ([true, false, false], false));
    assert_eq!(set(target, [0b01, 0b10, 0, 0]), ([false, true, false], false));
    assert_eq!(set(target, [0b01, 0, 0, 0]), ([true, true, true], true));
    let is_hiding = |event: &Event| matches!(event, Event::Left { why: Departure::Hidden, .. });
    assert_eq!(cluster.take_events(stranger).iter().filter(|event| is_hiding(event)).count(), 1);
    cluster.assert_clean();
}

#[test]
fn a_kind_with_a_short_range_is_seen_and_heard_only_from_close_by() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    let creaks = hook_fn(|body| Ok(body.emit("creak".into())?));
    let chest = cluster.conjure(
        ann,
        move || Chest { mind: Mind { on_tick: Some(creaks), ..Mind::default() } },
        at(530.0, 500.0),
    );
    let mut is_seen_from = |x| {
        cluster.walk_to(ann, at(x, 500.0));
        cluster.take_events(ann);
        cluster.run_for(seconds(0.5));
        (cluster.session(ann).entity(chest).is_some(), !heard(cluster.take_events(ann)).is_empty())
    };
    assert_eq!(
        [500.0, 511.0, 509.0, 507.0].map(&mut is_seen_from),
        [(false, false), (true, true), (true, true), (false, false)]
    );
    cluster.assert_clean();
}

#[test]
fn an_event_reaches_those_nearby_once_across_nodes_and_gateways_even_as_its_body_despawns() {
    let mut cluster = start(fixed());
    let near =
        [(990.0, 990.0), (1010.0, 990.0), (1040.0, 1040.0)].map(|(x, y)| cluster.join_at(at(x, y)));
    let far = cluster.join_at(at(1100.0, 1000.0));
    let bursts = hook_fn(|body| {
        body.despawn();
        Ok(body.emit("bang".into())?)
    });
    let told = cluster.player(far);
    cluster.conjure(
        near[0],
        move || imp(Mind { on_tick: Some(bursts), ..Mind::default() }),
        at(999.0, 999.0),
    );
    cluster.make(near[0], move |_, body| Ok(body.tell(told, "psst".into())?));
    assert_eq!(near.map(|bot| heard(cluster.take_events(bot))), [["bang"]; 3]);
    assert_eq!(heard(cluster.take_events(far)), ["psst"]);
}

#[test]
fn more_events_than_the_budget_holds_are_counted_and_the_nearest_are_kept() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    cluster.make(ann, |_, body| {
        for distance in (1..=50).rev() {
            let roars = hook_fn(move |body| {
                body.despawn();
                (0..10).try_for_each(|_| Ok(body.emit(distance.to_string())?))
            });
            body.spawn(
                imp(Mind { on_tick: Some(roars), ..Mind::default() }),
                at(500.0 + f64::from(distance), 500.0),
            )?;
        }
        Ok(())
    });
    let heard = heard(cluster.take_events(ann));
    assert!(heard.iter().all(|distance| distance.parse::<u32>().unwrap() <= 7), "{heard:?}");
    let report = cluster.finish();
    assert_eq!((heard.len() as u64 + report.events_missed, report.violations.len()), (500, 0));
}

#[test]
fn a_body_that_leaves_stealth_as_it_teleports_does_not_give_its_hiding_place_away() {
    let mut cluster = start(fixed());
    let [sneak, guard] = [500.0, 505.0].map(|x| cluster.join_at(at(x, 500.0)));
    for (stealth, to) in [(1, at(500.0, 500.0)), (0, at(700.0, 700.0))] {
        cluster.take_events(guard);
        cluster.make(sneak, move |_, body| {
            body.set_stealth(stealth);
            body.teleport(to);
            Ok(())
        });
    }
    assert_eq!(cluster.take_events(guard), []);
}

#[test]
fn endless_long_lines_and_large_fields_keep_no_body_from_entering_or_leaving() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    cluster.make(ann, |hero, _| {
        hero.mind.on_tick = Some(hook_fn(|body| {
            (0..3).try_for_each(|_| Ok(body.say(worldmesh::Channel::World, &"x".repeat(500))?))
        }));
        Ok(())
    });
    let vanishes = Some(hook_fn(|body| {
        if body.tick() % 200 == 0 {
            body.despawn();
        }
        Ok(())
    }));
    cluster.make(ann, move |_, body| {
        (0..150).try_for_each(|_| {
            let place = body.position().shifted(body.random().in_disc() * 70.0);
            Ok(body.spawn(imp(Mind { on_tick: vanishes, ..Mind::default() }), place).map(drop)?)
        })
    });
    for (until, expected) in [(195, 150), (300, 0)] {
        while cluster.tick() < until {
            cluster.bid(ann, |hero, body| {
                hero.diary = body.tick().to_string().repeat(400);
                Ok(())
            });
            cluster.run_for(seconds(0.05));
        }
        assert_eq!(cluster.session(ann).entities().count(), expected);
    }
    assert!(
        cluster.take_events(ann).iter().filter(|event| matches!(event, Event::Chat(_))).count()
            > 30
    );
    cluster.assert_clean();
}

#[test]
fn a_client_that_confirms_nothing_still_sees_no_further_than_its_narrowed_radius() {
    let mut cluster = start(fixed());
    let [cheat, ann] = [500.0, 560.0].map(|x| cluster.join_at(at(x, 500.0)));
    let blinded = cluster.player(cheat);
    cluster.pause(cheat);
    for level in 0..50 {
        cluster.bid(ann, move |hero, _| {
            hero.level = level;
            Ok(())
        });
        cluster.run_for(seconds(0.1));
    }
    let blinds = Message::Do(hook_fn(|body| {
        body.set_view_radius(10.0);
        Ok(())
    }));
    cluster.make(ann, move |_, body| Ok(body.send(blinded, blinds)?));
    let tape = wiretap(&mut cluster, move |bot| bot == cheat);
    cluster.walk_to(ann, at(550.0, 500.0));
    let tape = tape.take();
    let mut parts = tape.as_slice();
    let mut tags = BTreeSet::new();
    while let Some((tag, _)) = get_part(&mut parts).unwrap() {
        tags.insert(tag);
    }
    let pong = 7;
    tags.remove(&pong);
    assert_eq!(tags, [1, 2, 4].into(), "only snapshots of its own body");
}
