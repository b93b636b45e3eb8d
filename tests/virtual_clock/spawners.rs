//! Spawners, and durable bodies that are no players.

use std::collections::BTreeSet;

use worldmesh::EntityId;
use worldmesh::testing::{BotId, Shape};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_testkit::Simulation;

use crate::lab::*;

const CAMP: Lab = Lab(|space| {
    if space.name() == worldmesh::Space::WORLD {
        space
            .spawner("camp", Imp::default(), at(500.0, 500.0))
            .scatter(200, 80.0)
            .respawn_after(seconds(3.0));
        space.spawner("treasure", Chest::default(), at(1500.0, 1500.0)).scatter(3, 5.0);
    }
});

fn slay(cluster: &mut Cluster, bot: BotId, victims: Vec<EntityId>) {
    let dies = Message::Do(hook_fn(|body| {
        body.despawn();
        Ok(())
    }));
    cluster.make(bot, move |_, body| {
        victims.iter().try_for_each(|&victim| Ok(body.send(victim, dies)?))
    });
}

fn ids<K: worldmesh::Fields>(cluster: &mut Cluster) -> Vec<EntityId> {
    cluster.bodies::<K>().iter().map(|body| body.id).collect()
}

#[test]
fn a_spawner_whose_area_is_split_does_not_double() {
    let mut cluster = Simulation::new(CAMP, Shape::default().set("balance.min_load=0")).unwrap();
    let ann = cluster.join();
    let mut ever = BTreeSet::new();
    for _ in 0..4 {
        let before = ids::<Imp>(&mut cluster);
        ever.extend(before.iter().copied());
        slay(&mut cluster, ann, before[..50].to_vec());
        assert_eq!((before.len(), ids::<Imp>(&mut cluster).len()), (200, 150));
        cluster.start(Role::Node);
        for _ in 0..25 {
            cluster.run_for(seconds(0.1));
            assert!(ids::<Imp>(&mut cluster).len() <= 200);
        }
    }
    assert!(BTreeSet::from_iter(cluster.bodies::<Imp>().iter().map(|imp| imp.node)).len() >= 6);
    assert_eq!(ever.len(), 350, "each life has an id of its own");
    cluster.assert_clean();
}

#[test]
fn a_spawner_makes_good_what_a_dead_node_or_object_server_took_with_it() {
    for role in [Role::Node, Role::ObjectServer] {
        let mut cluster = Simulation::new(CAMP, fixed()).unwrap();
        cluster.run_for(seconds(8.0));
        let chests = ids::<Chest>(&mut cluster);
        let node = ProcessId(cluster.bodies::<Imp>()[0].node);
        let server = cluster
            .with_master(|master, now| master.processes(now))
            .iter()
            .find(|process| process.role == Role::ObjectServer)
            .unwrap()
            .id;
        cluster.kill(if role == Role::Node { node } else { server });
        cluster.run_for(seconds(5.0));
        assert_eq!((ids::<Imp>(&mut cluster).len(), ids::<Chest>(&mut cluster)), (200, chests));
    }
}

#[test]
fn durable_bodies_outlast_a_restart_with_their_fields_and_one_that_despawned_stays_gone() {
    let mut cluster = Simulation::new(CAMP, fixed()).unwrap();
    let ann = cluster.join();
    let mut chests = ids::<Chest>(&mut cluster);
    let [built, razed] = [(); 2].map(|()| cluster.conjure(ann, Chest::default, at(1200.0, 300.0)));
    slay(&mut cluster, ann, vec![chests.remove(0), razed]);
    cluster.make(ann, move |_, body| Ok(body.send(built, Message::Number(5))?));
    chests.push(built);
    chests.sort();

    for _ in 0..2 {
        cluster = cluster.restart(CAMP).unwrap();
        cluster.join();
        assert_eq!(
            (ids::<Chest>(&mut cluster), ids::<Imp>(&mut cluster).len()),
            (chests.clone(), 200)
        );
    }
    let chest = cluster.body::<Chest>(built).unwrap();
    let spawned = |is_new| Entry::Spawned { is_new };
    assert_eq!(chest.position, at(1200.0, 300.0));
    assert_eq!(
        chest.fields.mind.entries(),
        [spawned(true), Entry::Got(EntityId(1), 5), spawned(false), spawned(false)]
    );
}
