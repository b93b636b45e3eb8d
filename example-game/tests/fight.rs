//! Fights, on borders and off them.

use worldmesh::{EntityId, Step};

use super::*;
use crate::horse::Horse;
use crate::loot::Loot;
use crate::missile::Missile;
use crate::monster::{Monster, State};
use crate::purse::Item;

/// All that came of a fight.
#[derive(Debug, Default, PartialEq)]
struct Chronicle {
    /// For each tick: every body, with its position and all its fields.
    ticks: Vec<String>,
    /// For each player: the hits, deaths and loot that it heard of, and its stored gold and items.
    events: Vec<Vec<String>>,
    purses: Vec<(u64, Vec<Item>)>,
}

/// Ten players march from one starting region into another, and fight whatever they meet on the way.
/// The script reads the servers, and not the clients, so that it is the same on any cluster.
fn march(cluster: &mut Cluster) -> Chronicle {
    let bots: Vec<_> = (1..=10)
        .map(|turn| {
            cluster.run_to_tick(turn * 20);
            cluster.join()
        })
        .collect();
    cluster.run_to_tick(240);
    for (row, &bot) in (0..).zip(&bots) {
        cluster.session_mut(bot).teleport(at(940.0, 975.0 + f64::from(row) * 4.0)).unwrap();
    }
    let mut chronicle = Chronicle::default();
    for tick in 241..900 {
        cluster.run_to_tick(tick);
        let monsters = cluster.bodies::<Monster>();
        let drops = cluster.bodies::<Loot>();
        for (turn, &bot) in (tick..).zip(&bots) {
            let here = player(cluster, bot).position;
            let prey = monsters.iter().min_by(|a, b| {
                here.distance_to(a.position).total_cmp(&here.distance_to(b.position))
            });
            let drop = drops.iter().find(|drop| here.distance_to(drop.position) < 5.0);
            let command = match (turn % 60, prey) {
                (0, _) => Some(Command::Nova),
                (15, Some(prey)) => {
                    Some(Command::Shoot { direction: here.offset_to(prey.position) })
                }
                (30 | 45, Some(prey)) => Some(Command::Strike { target: prey.id, seen: tick - 2 }),
                (7, _) => Some(if turn % 120 == 7 { Command::Mount } else { Command::Dismount }),
                _ => drop.filter(|_| tick % 4 == 0).map(|drop| Command::Grab(drop.id)),
            };
            let session = cluster.session_mut(bot);
            let way = here.offset_to(at(1100.0, 1030.0)).normalize() * 0.4;
            if let Some(command) = command {
                session.command(&command).unwrap();
            }
            session.step(Step::towards(way).unwrap()).unwrap();
        }
        let kinds = [
            list::<Player>(cluster),
            list::<Monster>(cluster),
            list::<Loot>(cluster),
            list::<Missile>(cluster),
            list::<Horse>(cluster),
        ];
        chronicle.ticks.push(kinds.concat());
    }
    cluster.run_to_tick(940);
    for bot in bots {
        // Two nodes' events of one tick may reach a gateway in either order.
        let mut events: Vec<_> =
            heard(cluster, bot).iter().map(|event| format!("{event:?}")).collect();
        events.sort();
        let id = cluster.player(bot);
        let purse = cluster.books().record(id).unwrap().unwrap();
        chronicle.events.push(events);
        chronicle.purses.push((purse.get("gold").unwrap(), purse.get("items").unwrap()));
    }
    chronicle
}

fn list<K: worldmesh::Fields + std::fmt::Debug>(cluster: &mut Cluster) -> String {
    cluster
        .bodies::<K>()
        .iter()
        .map(|body| format!("{} {:?} {:?}\n", body.id, body.position, body.fields))
        .collect()
}

#[test]
fn a_fight_gives_the_same_hits_deaths_and_loot_on_one_node_as_on_four_with_borders_moving_through_it()
 {
    let shape = || Shape::default().steady(Duration::from_millis(5)).set("balance.min_load=0");
    let mut one = start(shape().nodes(1));
    let mut four = start(shape().nodes(4));
    let alone = march(&mut one);
    let split = march(&mut four);
    for (tick, (alone, split)) in alone.ticks.iter().zip(&split.ticks).enumerate() {
        assert_eq!(
            alone.lines().zip(split.lines()).find(|(a, b)| a != b),
            None,
            "in tick {tick} of the fight"
        );
    }
    assert!(alone == split);

    let count = |word| alone.events[0].iter().filter(|event| event.contains(word)).count();
    let loot = alone.purses.iter().map(|(_, items)| items.len()).sum::<usize>();
    let report = four.finish();
    println!(
        "{} hits, {} deaths, {loot} items; {} layouts, {} handoffs",
        count("Hit"),
        count("Fell"),
        report.layout_changes,
        report.handoffs
    );
    assert!(count("Hit") > 200 && count("Fell") > 50 && loot > 30);
    assert!(
        report.layout_changes >= 10 && report.handoffs > 300 && report.violations.is_empty(),
        "{report:?}"
    );
}

/// Strikes the nearest monster until it falls, and returns what it dropped.
fn slay_one(cluster: &mut Cluster, bot: BotId) -> EntityId {
    for _ in 0..20 {
        let here = player(cluster, bot).position;
        let prey = cluster.bodies::<Monster>().into_iter().min_by_key(|monster| {
            (here.distance_to(monster.position) > 4.0, monster.fields.health)
        });
        let seen = cluster.tick();
        if let Some(prey) = prey {
            order(cluster, bot, Command::Strike { target: prey.id, seen });
        }
        if let Some(drop) = cluster.bodies::<Loot>().first() {
            return drop.id;
        }
    }
    panic!("no monster has fallen")
}

#[test]
fn of_two_players_on_two_nodes_who_grab_one_drop_in_one_tick_exactly_one_gets_it() {
    let mut cluster = start(fixed("game.avoidance=false").steady(Duration::from_millis(5)));
    let ann = cluster.join_at(at(1000.0, 500.0));
    cluster.run_for(seconds(4.0));
    let drop = slay_one(&mut cluster, ann);
    let [_, y] = cluster.body::<Loot>(drop).unwrap().position.to_units();
    let bob = cluster.join_at(at(1500.0, 500.0));
    // Each comes from its own side, and so stays on its own node within the handoff margin.
    cluster.session_mut(ann).teleport(at(500.0, 500.0)).unwrap();
    cluster.run_for(seconds(0.5));
    for (bot, x) in [(ann, 999.0), (bob, 1001.0)] {
        cluster.session_mut(bot).teleport(at(x, y)).unwrap();
    }
    cluster.run_for(seconds(0.5));
    assert_ne!(player(&mut cluster, ann).node, player(&mut cluster, bob).node);

    for bot in [ann, bob] {
        cluster.take_events(bot);
    }
    for bot in [ann, bob] {
        cluster.session_mut(bot).command(&Command::Grab(drop)).unwrap();
    }
    cluster.run_for(seconds(1.0));
    let is_refusal = |event: &client::Event| matches!(event, client::Event::Refused { .. });
    assert!(
        [ann, bob].into_iter().all(|bot| !cluster.take_events(bot).iter().any(is_refusal)),
        "both were in reach"
    );
    let items = [ann, bob]
        .map(|bot| cluster.session(bot).record_field::<Vec<Item>>("items").unwrap().len());
    assert_eq!((items, cluster.bodies::<Loot>().len()), ([1, 0], 0));
}

#[test]
fn a_monster_notices_chases_and_hits_a_player_across_a_border_and_goes_home_when_it_loses_them() {
    let mut cluster = start(fixed("game.npcs_per_player=1"));
    let ann = cluster.join_at(at(985.0, 500.0));
    cluster.run_for(seconds(5.0));
    let monster = cluster.bodies::<Monster>().remove(0);
    let id = cluster.player(ann);
    let seen = cluster.tick();
    assert_eq!(monster.fields.state, State::Chase(id));
    order(&mut cluster, ann, Command::Strike { target: monster.id, seen });

    // The player is past the margin, and the monster stops at its heel, short of it.
    cluster.walk_to(ann, at(1003.0, 500.0));
    cluster.run_for(seconds(2.0));
    heard(&mut cluster, ann);
    cluster.run_for(seconds(2.0));
    let attacker = cluster.body::<Monster>(monster.id).unwrap();
    assert!(
        attacker.fields.state == State::Attack(id)
            && attacker.node != player(&mut cluster, ann).node
    );
    let is_hit = |(victim, event): &(_, Event)| {
        *victim == id && matches!(event, Event::Hit { by, .. } if *by == monster.id)
    };
    assert_eq!(heard(&mut cluster, ann).iter().filter(|event| is_hit(event)).count(), 2);

    cluster.session_mut(ann).command(&Command::Sneak(true)).unwrap();
    let is_in = |state| {
        move |cluster: &mut Cluster| {
            cluster.body::<Monster>(monster.id).unwrap().fields.state == state
        }
    };
    assert!(
        cluster.run_until(seconds(1.0), is_in(State::Return))
            && cluster.run_until(seconds(5.0), is_in(State::Idle))
    );
}
