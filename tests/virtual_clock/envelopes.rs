//! Messages between bodies: when they arrive, in what order, and what if no one is there.

use std::time::Duration;

use worldmesh::{EntityId, Random, Refused, Vec2};
use worldmesh_base::role::Role;
use worldmesh_cluster::message::{self, ToObjectServer};
use worldmesh_testkit::Place;

use crate::lab::*;

/// Imps that run to and fro over the corner of four regions. Each sends the next number to each of the
/// others in every tick, until `ticks` have passed.
fn chatter(cluster: &mut Cluster, ticks: u64) -> Vec<EntityId> {
    chatter_amid(cluster, ticks, 15.0, |_| {})
}

/// They leap up to `leap` units from the corner, and `trouble` is called in each tick.
fn chatter_amid(
    cluster: &mut Cluster,
    ticks: u64,
    leap: f32,
    mut trouble: impl FnMut(&mut Cluster),
) -> Vec<EntityId> {
    let ann = cluster.join_at(at(1000.0, 1000.0));
    let [ids, spawned] = notebook::<EntityId>();
    let others = spawned.clone();
    let first = cluster.tick() + 20;
    let runs = hook_fn(move |body| {
        let phase = (body.id().0 % 97 + body.tick()) as f32 / 6.0;
        body.set_velocity(
            Vec2::from_angle(phase) * 12.0 + body.position().offset_to(at(1000.0, 1000.0)),
        );
        if body.random().chance(0.02) {
            let far = at(1000.0, 1000.0).shifted(body.random().in_disc() * leap);
            body.teleport(far);
        }
        let number = body.tick().checked_sub(first).filter(|&number| number < ticks);
        number.into_iter().try_for_each(|number| {
            others
                .borrow()
                .iter()
                .try_for_each(|&to| Ok(body.send(to, Message::Number(number as u32))?))
        })
    });
    cluster.make(ann, move |_, body| {
        (0..6).try_for_each(|_| {
            Ok(body
                .spawn(imp(Mind { on_tick: Some(runs), ..Mind::default() }), body.position())
                .map(|id| ids.borrow_mut().push(id))?)
        })
    });
    while cluster.tick() < first + ticks {
        trouble(cluster);
        cluster.run_for(seconds(0.05));
    }
    cluster.run_to_tick(first + ticks + 60);
    assert!(cluster.status().handoffs > 30);
    let mut ids = spawned.borrow().clone();
    ids.sort();
    ids
}

#[test]
fn a_message_is_read_two_ticks_later_in_order_of_sender_wherever_the_two_are() {
    let mut cluster = start(fixed().steady(Duration::from_millis(12)));
    let senders = chatter(&mut cluster, 150);
    for imp in cluster.bodies::<Imp>() {
        let got = imp
            .fields
            .mind
            .journal
            .into_iter()
            .filter(|(_, entry)| matches!(entry, Entry::Got(..)));
        let got: Vec<_> = got.collect();
        let expected = (0..150).flat_map(|number| senders.iter().map(move |&from| (number, from)));
        let first = got[0].0;
        assert_eq!(
            got,
            Vec::from_iter(
                expected
                    .map(|(number, from)| (first + u64::from(number), Entry::Got(from, number)))
            )
        );
    }

    let [sent, sent_at] = notebook();
    let ann = cluster.join_at(at(5.0, 5.0));
    cluster.make(ann, move |_, body| {
        sent.borrow_mut().push(body.tick());
        Ok(body.send(body.id(), Message::Number(0))?)
    });
    assert_eq!(cluster.hero(ann).fields.mind.journal[1].0, sent_at.take()[0] + 2);
}

#[test]
fn on_links_that_are_far_too_slow_messages_still_come_once_and_in_order() {
    for seed in 0..6 {
        let mut cluster = start(fixed().seed(seed));
        cluster.links().cluster_delay = Duration::ZERO..=Duration::from_millis(90);
        let senders = chatter(&mut cluster, 150);
        cluster.links().cluster_delay = Duration::ZERO..=Duration::ZERO;
        cluster.run_for(seconds(1.0));
        let imps = cluster.bodies::<Imp>();
        assert_eq!(imps.len(), 6);
        for (imp, &sender) in
            imps.iter().flat_map(|imp| senders.iter().map(move |sender| (imp, sender)))
        {
            let from_sender = imp
                .fields
                .mind
                .entries()
                .into_iter()
                .filter(|entry| matches!(entry, Entry::Got(from, _) if *from == sender));
            assert_eq!(
                Vec::from_iter(from_sender),
                Vec::from_iter((0..150).map(|number| Entry::Got(sender, number)))
            );
        }
    }
}

/// The numbers that each imp has had from each.
fn numbers_heard(cluster: &mut Cluster, senders: &[EntityId]) -> Vec<Vec<u32>> {
    let mut all = Vec::new();
    for imp in cluster.bodies::<Imp>() {
        for sender in senders {
            let number = |entry| match entry {
                Entry::Got(from, number) if from == *sender => Some(number),
                _ => None,
            };
            all.push(imp.fields.mind.entries().into_iter().filter_map(number).collect());
        }
    }
    all
}

#[test]
fn messages_come_once_and_in_order_while_their_ways_change_links_are_cut_and_processes_drain() {
    for seed in 0..12 {
        let mut cluster = start(fixed().seed(seed));
        let mut random = Random::seeded(seed);
        let mut cut = None;
        let senders = chatter_amid(&mut cluster, 200, 300.0, |cluster| {
            let mut all = cluster.running(Role::Node);
            all.extend(cluster.running(Role::ObjectServer));
            let [one, other] = [(); 2].map(|()| all[random.bits() as usize % all.len()]);
            if cluster.tick().is_multiple_of(8) {
                match cut.take() {
                    Some((from, to)) => cluster.mend(from, to),
                    None => {
                        let (from, to) = *cut.insert((Place::Process(one), Place::Process(other)));
                        cluster.cut(from, to);
                    }
                }
            }
            if cluster.tick().is_multiple_of(150) {
                cluster.retire(one);
            }
        });
        if let Some((from, to)) = cut {
            cluster.mend(from, to);
        }
        cluster.run_for(seconds(5.0));
        assert_eq!(
            numbers_heard(&mut cluster, &senders),
            vec![Vec::from_iter(0..200); 36],
            "seed {seed}"
        );
    }
}

#[test]
fn messages_between_neighbours_pass_no_object_server_and_outlast_the_death_of_all() {
    let mut cluster = start(fixed().steady(Duration::from_millis(5)));
    let [ann, bob] = cluster.strangers();
    let [routed, seen] = notebook();
    cluster.tamper(move |_, message| {
        if let message::Message::ObjectServer(ToObjectServer::Outgoing(outgoing)) = message {
            routed.borrow_mut().push(outgoing.len());
        }
        true
    });
    let everyone = [ann, bob].map(|bot| cluster.player(bot));
    for number in 0..20 {
        cluster.bid(ann, move |_, body| {
            everyone.into_iter().try_for_each(|to| Ok(body.send(to, Message::Number(number))?))
        });
        cluster.run_for(seconds(0.1));
        if number == 10 {
            for server in cluster.running(Role::ObjectServer) {
                cluster.kill(server);
            }
        }
    }
    cluster.run_for(seconds(0.5));
    for bot in [ann, bob] {
        assert_eq!(cluster.hero(bot).fields.mind.numbers(), Vec::from_iter(0..20));
    }
    assert_eq!(seen.take(), [0; 0]);
}

#[test]
fn no_message_is_lost_as_its_addressees_node_stops_at_once() {
    for phase in 0..5 {
        let mut cluster = start(fixed().steady(Duration::from_millis(5)));
        cluster.expect_faults();
        let [ann, bob] = cluster.strangers();
        let to = cluster.player(bob);
        for number in 0..30 {
            cluster.bid(ann, move |_, body| Ok(body.send(to, Message::Number(number))?));
            cluster.run_for(seconds(0.01) * phase);
            if number == 10 {
                let node = cluster.node_of(bob);
                cluster.stop(node);
            }
            cluster.run_for(seconds(0.01) * (5 - phase));
        }
        cluster.run_for(seconds(3.0));
        assert_eq!(cluster.hero(bob).fields.mind.numbers(), Vec::from_iter(0..30), "phase {phase}");
    }
}

#[test]
fn a_message_for_no_one_comes_back_after_six_ticks() {
    let mut cluster = start(fixed().steady(Duration::from_millis(5)));
    let [ann, bob] = [500.0, 1500.0].map(|x| cluster.join_at(at(x, 500.0)));
    let away = cluster.player(bob);
    let [sent, sent_at] = notebook();
    cluster.log_out(bob);
    let nobodies = [away, EntityId::named("bank"), EntityId(u64::MAX)];
    cluster.make(ann, move |_, body| {
        sent.borrow_mut().push(body.tick());
        nobodies.into_iter().try_for_each(|to| Ok(body.send(to, Message::Number(1))?))
    });
    let due = sent_at.take()[0] + 6;
    assert_eq!(
        cluster.hero(ann).fields.mind.journal[1..],
        nobodies.map(|to| (due, Entry::Undelivered(to, Message::Number(1))))
    );
}

#[test]
fn a_body_can_be_sent_a_message_as_it_is_spawned_far_away_and_can_send_one_as_it_despawns() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    cluster.make(ann, |_, body| {
        let parent = body.id();
        let child = body.spawn(Imp::default(), at(1500.0, 1500.0))?;
        let answers = hook_fn(move |body| {
            body.despawn();
            Ok(body.send(parent, Message::Number(42))?)
        });
        Ok(body.send(child, Message::Do(answers))?)
    });
    assert_eq!(cluster.hero(ann).fields.mind.numbers(), [42]);
}

#[test]
fn a_full_outbox_and_a_huge_event_fail_the_send() {
    let mut cluster = start(fixed());
    let ann = cluster.join();
    cluster.make(ann, |_, body| {
        assert!(matches!(body.emit("x".repeat(20_000)), Err(Refused::Unsendable(_))));
        let sent = (0..)
            .take_while(|&number| body.send(body.id(), Message::Number(number)).is_ok())
            .count();
        assert_eq!((sent, body.emit(String::new())), (1024, Err(Refused::OutboxFull)));
        Ok(())
    });
    assert_eq!(cluster.hero(ann).fields.mind.numbers(), Vec::from_iter(0..1024));
}
