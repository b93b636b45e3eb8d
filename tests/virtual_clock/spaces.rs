//! Instances, copies of a zone, and journeys.

use std::time::Duration;

use worldmesh::client::SpaceId;
use worldmesh::testing::{Action, Bot, BotId, Moment, Part};
use worldmesh::{EntityId, Journey};
use worldmesh_base::role::Role;
use worldmesh_cluster::message::{Message::Member, ToMember};
use worldmesh_testkit::Simulation;

use crate::lab::*;

fn open_spaces(cluster: &mut Cluster, name: &str) -> Vec<u32> {
    let spaces = cluster.with_master(|master, _| master.spaces());
    spaces.iter().filter(|space| space.name == name).map(|space| space.players).collect()
}

fn lead(cluster: &mut Cluster, leader: BotId, party: &[BotId], journey: Journey) {
    let party: Vec<_> = party.iter().map(|&bot| cluster.player(bot)).collect();
    cluster.make(leader, move |_, body| Ok(body.travel(journey.clone().party(party.clone()))?));
}

fn dungeon() -> Journey {
    Journey::to(DUNGEON, at(50.0, 50.0))
}

fn last_entry(cluster: &mut Cluster, bot: BotId) -> Option<Entry> {
    cluster.hero(bot).fields.mind.entries().pop()
}

fn stranded(why: &str) -> Option<Entry> {
    Some(Entry::Stranded(why.into()))
}

#[test]
fn a_party_from_all_over_arrives_in_one_tick_in_an_instance_of_its_own_which_closes_when_it_has_left()
 {
    let guarded = Lab(|space| {
        _ = (space.name() == DUNGEON)
            .then(|| space.spawner("guards", Imp::default(), at(60.0, 60.0)).scatter(3, 5.0))
    });
    let mut cluster = Simulation::new(guarded, fixed()).unwrap();
    let party =
        [(500.0, 500.0), (1500.0, 500.0), (1500.0, 1500.0)].map(|(x, y)| cluster.join_at(at(x, y)));
    let [loner, outsider] = [(); 2].map(|()| cluster.join_at(at(50.0, 50.0)));
    let [ticks, first_ticks] = notebook();
    let on_tick = Some(hook_fn(move |body| {
        ticks.borrow_mut().extend((body.space() == DUNGEON).then_some((body.id(), body.tick())));
        Ok(())
    }));
    for bot in party {
        cluster.make(bot, move |hero, _| {
            hero.mind.on_tick = on_tick;
            Ok(())
        });
    }
    lead(&mut cluster, party[0], &party, dungeon());
    lead(&mut cluster, loner, &[loner], dungeon());

    let arrivals = party.map(|bot| {
        first_ticks.borrow().iter().find(|(id, _)| *id == cluster.player(bot)).unwrap().1
    });
    assert_eq!(arrivals, [arrivals[0]; 3]);
    assert_eq!(
        [party[1], loner, outsider].map(|bot| cluster.session(bot).entities().count()),
        [5, 3, 0]
    );
    assert_eq!(open_spaces(&mut cluster, DUNGEON), [3, 1]);
    assert_ne!(cluster.hero(party[0]).node, cluster.hero(loner).node, "the master spreads them");
    let me = cluster.session(loner);
    assert_eq!(me.world().space(me.me().space).name, DUNGEON);

    for bot in [party[0], party[1], loner] {
        cluster.make(bot, |_, body| {
            body.leave_instance();
            Ok(())
        });
    }
    assert_eq!(
        (cluster.hero(party[1]).position, open_spaces(&mut cluster, DUNGEON)),
        (at(1500.0, 500.0), vec![1])
    );
    cluster.log_out(party[2]);
    cluster.run_for(seconds(1.5));
    assert!(
        open_spaces(&mut cluster, DUNGEON).is_empty()
            && cluster.traces().iter().all(|id| id.is_player())
    );
    let again = cluster.rejoin(party[2]);
    assert_eq!(
        (cluster.hero(again).space, cluster.hero(again).position),
        (SpaceId(0), at(1500.0, 1500.0))
    );
    cluster.assert_clean();
}

#[test]
fn a_journey_that_cannot_take_everyone_takes_no_one_and_says_why() {
    let mut cluster = start(fixed());
    let bots = [(); 6].map(|()| cluster.join());
    cluster.log_out(bots[5]);
    lead(&mut cluster, bots[0], &[bots[0], bots[1], bots[5]], dungeon());
    assert_eq!(last_entry(&mut cluster, bots[0]), stranded("entity 6 is not in the world"));
    lead(&mut cluster, bots[0], &bots[..5], dungeon());
    assert_eq!(last_entry(&mut cluster, bots[0]), stranded("there is no room"));
    assert!(open_spaces(&mut cluster, DUNGEON).is_empty());
    assert!(cluster.bodies::<Hero>().iter().all(|hero| hero.space == SpaceId(0)));

    lead(&mut cluster, bots[0], &bots[..2], dungeon().instance_key(7));
    lead(&mut cluster, bots[2], &bots[2..5], dungeon().instance_key(7));
    assert_eq!(last_entry(&mut cluster, bots[2]), stranded("there is no room"));
    lead(&mut cluster, bots[2], &bots[2..4], dungeon().instance_key(7));
    assert_eq!(open_spaces(&mut cluster, DUNGEON), [4]);
    cluster.assert_clean();
}

#[test]
fn two_journeys_that_share_a_member_never_tear_a_party_apart() {
    for seed in 0..6 {
        let mut cluster = start(fixed().seed(seed).object_servers(1 + seed as usize % 2));
        let bots = [500.0, 600.0, 1500.0].map(|x| cluster.join_at(at(x, 500.0)));
        let ids = bots.map(|bot| cluster.player(bot));
        cluster.make(bots[1], move |_, body| {
            [ids[0], ids[2]].into_iter().try_for_each(|leader| {
                let leads =
                    hook_fn(move |body| Ok(body.travel(dungeon().party([leader, ids[1]]))?));
                Ok(body.send(leader, Message::Do(leads))?)
            })
        });
        let spaces = bots.map(|bot| cluster.hero(bot).space);
        for (leader, space) in [(bots[0], spaces[0]), (bots[2], spaces[2])] {
            if space == SpaceId(0) {
                assert_eq!(
                    last_entry(&mut cluster, leader),
                    stranded("entity 2 is on another journey")
                )
            } else {
                assert_eq!(space, spaces[1])
            }
        }
    }
}

#[test]
fn a_journey_to_a_player_ends_beside_them_or_fails_cleanly_if_they_log_out_in_that_tick() {
    let mut cluster = start(fixed().steady(Duration::from_millis(5)));
    let [ann, bob, eve] = [100.0, 1900.0, 1500.0].map(|x| cluster.join_at(at(x, x)));
    let friend = cluster.player(bob);
    let leaver = cluster.player(eve);
    cluster.bid(ann, move |_, body| Ok(body.travel(Journey::to_entity(leaver))?));
    cluster.disconnect(eve);
    cluster.run_for(seconds(1.0));
    assert_eq!(last_entry(&mut cluster, ann), stranded("entity 3 is not in the world"));
    assert_eq!(cluster.hero(ann).position, at(100.0, 100.0));

    lead(&mut cluster, bob, &[bob], dungeon());
    cluster.make(ann, move |_, body| Ok(body.travel(Journey::to_entity(friend))?));
    assert_eq!(cluster.hero(ann).space, cluster.hero(bob).space);
    assert!(cluster.session(ann).entity(friend).is_some());
    cluster.assert_clean();
}

struct Idler;

impl Bot for Idler {
    fn act(&mut self, _: &mut Moment<'_>) -> Action {
        Action::Rest
    }
}

#[test]
fn a_rush_of_new_players_fills_one_copy_after_another_and_returning_players_go_to_the_main_one() {
    let mut cluster = start(fixed().set("game.nursery=10"));
    let bots = cluster.cast((0..25).map(|_| Part::of(Idler)).collect());
    cluster.run_for(seconds(1.5));
    assert_eq!(open_spaces(&mut cluster, NURSERY), [10, 10, 5]);
    let space = |cluster: &Cluster, bot| cluster.session(bot).me().space;
    let main = bots.iter().map(|&bot| space(&cluster, bot)).min().unwrap();
    let last = bots.iter().map(|&bot| space(&cluster, bot)).max().unwrap();
    let in_last: Vec<_> =
        bots.iter().copied().filter(|&bot| space(&cluster, bot) == last).collect();
    assert_eq!(cluster.session(in_last[0]).entities().count(), 4);

    for &bot in in_last.iter() {
        cluster.log_out(bot);
    }
    let again = cluster.rejoin(in_last[0]);
    cluster.run_for(seconds(1.5));
    assert_eq!((space(&cluster, again), open_spaces(&mut cluster, NURSERY)), (main, vec![11, 10]));
    cluster.assert_clean();
}

#[test]
fn an_instance_moves_off_a_node_that_is_drained_and_is_split_when_it_is_hot() {
    let mut cluster = start(worldmesh::testing::Shape::default());
    let ann = cluster.join();
    lead(&mut cluster, ann, &[ann], dungeon());
    let first = cluster.hero(ann).node;
    cluster
        .with_master(|master, now| {
            master.drain(now, Role::Node, worldmesh_base::id::ProcessId(first))
        })
        .unwrap();
    for _ in 0..5 {
        cluster.make(ann, |_, body| {
            (0..250).try_for_each(|_| {
                let bounds = body.bounds();
                let place = body.random().point_in(bounds);
                Ok(body.spawn(Imp::default(), place).map(drop)?)
            })
        });
    }
    cluster.run_for(seconds(12.0));
    let imps = cluster.bodies::<Imp>();
    let nodes = std::collections::BTreeSet::from_iter(imps.iter().map(|imp| imp.node));
    assert!(imps.len() == 1250 && nodes.len() == 3 && !nodes.contains(&first), "{nodes:?}");
    assert!(cluster.status().imbalance <= 1.25);
    cluster.assert_clean();
    cluster.run_for(seconds(2.0));
    assert_eq!(cluster.traces(), [EntityId(0); 0]);
}

#[test]
fn a_members_own_teleport_does_not_leave_it_behind_and_a_full_instance_has_room_for_those_in_it() {
    let mut cluster = start(fixed());
    let bots = [(); 4].map(|()| cluster.join());
    cluster.make(bots[1], |hero, _| {
        hero.mind.on_tick = Some(hook_fn(|body| {
            if body.space() != DUNGEON {
                body.teleport(at(100.0, 100.0));
            }
            Ok(())
        }));
        Ok(())
    });
    lead(&mut cluster, bots[0], &bots, dungeon());
    assert_eq!(open_spaces(&mut cluster, DUNGEON), [4]);

    let friend = cluster.player(bots[0]);
    cluster.walk_to(bots[0], at(60.0, 50.0));
    lead(&mut cluster, bots[2], &[bots[2]], Journey::to_entity(friend));
    assert_eq!(cluster.hero(bots[2]).position, cluster.hero(bots[0]).position);
}

#[test]
fn a_body_that_was_born_in_an_instance_has_no_way_out_and_ends_with_it() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    lead(&mut cluster, ann, &[ann], dungeon());
    let on_tick = Some(hook_fn(|body| {
        if body.tick() % 2 == 0 {
            body.teleport(at(9.0, 9.0))
        } else {
            body.leave_instance()
        }
        Ok(())
    }));
    let native =
        cluster.conjure(ann, move || imp(Mind { on_tick, ..Mind::default() }), at(5.0, 5.0));
    assert_eq!(cluster.body::<Imp>(native).unwrap().space, cluster.hero(ann).space);
    cluster.log_out(ann);
    assert!(cluster.run_until(seconds(3.0), |cluster| cluster.traces().is_empty()));
}

#[test]
fn an_instance_stays_open_for_a_player_who_is_only_carried_in() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    let ship = cluster.conjure(ann, Imp::default, at(101.0, 100.0));
    cluster.make(ann, move |_, body| {
        body.attach(ship, worldmesh::Vec2::ZERO)?;
        Ok(body.send(ship, Message::Do(hook_fn(|body| Ok(body.travel(dungeon())?))))?)
    });
    cluster.run_for(seconds(12.0));
    assert_eq!(
        (open_spaces(&mut cluster, DUNGEON), cluster.hero(ann).position),
        (vec![1], at(50.0, 50.0))
    );
}

#[test]
fn opening_an_instance_tells_the_cluster_of_that_space_alone() {
    let mut cluster = start(fixed());
    let bots = [(); 6].map(|()| cluster.join());
    for &bot in &bots[1..] {
        lead(&mut cluster, bot, &[bot], dungeon());
    }
    let [sizes, noted] = notebook();
    cluster.tamper(move |_, message| {
        match message {
            Member(ToMember::Directory(..)) => panic!("a whole directory was sent"),
            Member(ToMember::DirectoryChange(change)) => {
                sizes.borrow_mut().push((change.directory.is_some(), change.layout.spaces.len()));
            }
            _ => {}
        }
        true
    });
    lead(&mut cluster, bots[0], &bots[..1], dungeon());

    assert_eq!(open_spaces(&mut cluster, DUNGEON), [1; 6]);
    let mut sizes = noted.take();
    sizes.dedup();
    assert_eq!(sizes, [(false, 1)]);
}
