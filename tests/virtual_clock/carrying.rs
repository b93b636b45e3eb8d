//! Bodies that are attached to others.

use std::time::Duration;

use worldmesh::testing::BotId;
use worldmesh::{EntityId, Journey, Refused, Vec2};

use crate::lab::*;

const BESIDE: Vec2 = Vec2::new(2.0, 0.0);

/// An imp that attaches to the hero, having been spawned at `x`.
fn follower(cluster: &mut Cluster, bot: BotId, x: f64) -> EntityId {
    let hero = cluster.player(bot);
    let on_spawn = Some(hook_fn(move |body| Ok(body.attach(hero, BESIDE)?)));
    cluster.conjure(bot, move || imp(Mind { on_spawn, ..Mind::default() }), at(x, 500.0))
}

#[test]
fn a_rider_and_its_mount_cross_together() {
    for seed in 0..4 {
        let mut cluster = start(fixed().seed(seed));
        // The two begin on different nodes.
        let [ann, viewer] = [1005.0, 990.0].map(|x| cluster.join_at(at(x, 500.0)));
        cluster.walk_to(ann, at(999.0, 500.0));
        let rider = cluster.player(ann);
        let mount = follower(&mut cluster, ann, 997.0);
        let before = cluster.status().handoffs;
        for goal in [985.0, 1015.0, 985.0] {
            cluster.head_for(ann, at(goal, 500.0));
            for _ in 0..90 {
                let tick = cluster.tick() + 1;
                cluster.run_to_tick(tick);
                let hero = cluster.body::<Hero>(rider).unwrap();
                let imp = cluster.body::<Imp>(mount).unwrap();
                assert_eq!((imp.node, imp.position), (hero.node, hero.position.shifted(BESIDE)));
            }
        }
        assert_eq!(cluster.status().handoffs - before, 6);
        assert!(cluster.session(viewer).entity(mount).is_some());
        cluster.assert_clean();
    }
}

#[test]
fn a_passenger_goes_along_in_a_teleport_and_into_an_instance_and_comes_loose_when_its_carrier_leaves()
 {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    let mount = follower(&mut cluster, ann, 501.0);
    let assert_together = |cluster: &mut Cluster, point: worldmesh::Point| {
        let hero = cluster.hero(ann);
        let imp = cluster.body::<Imp>(mount).unwrap();
        assert_eq!(
            (hero.position, imp.position, imp.space, imp.node),
            (point, point.shifted(BESIDE), hero.space, hero.node)
        );
    };
    cluster.make(ann, |_, body| Ok(body.travel(Journey::to(DUNGEON, at(50.0, 50.0)))?));
    assert_together(&mut cluster, at(50.0, 50.0));
    cluster.session_mut(ann).teleport(at(1500.0, 1500.0)).unwrap();
    cluster.run_for(seconds(2.0));
    assert_together(&mut cluster, at(1500.0, 1500.0));

    cluster.log_out(ann);
    assert!(cluster.states().all(|(_, body, _)| body.settings.attachment.is_none()));
    assert!(cluster.body::<Imp>(mount).is_some());
}

#[test]
fn a_player_who_boards_a_ship_is_carried_over_a_border_and_cannot_walk_off() {
    let mut cluster = start(fixed().steady(Duration::from_millis(5)));
    let ann = cluster.join_at(at(985.0, 500.0));
    let ship = cluster.conjure(ann, Imp::default, at(986.0, 500.0));
    cluster.make(ann, move |_, body| {
        assert_eq!(body.attach(body.id(), Vec2::ZERO), Err(Refused::OutOfReach(body.id())));
        body.attach(ship, Vec2::new(0.0, 50.0))?;
        let sails = hook_fn(|body| {
            body.set_velocity(Vec2::X * 10.0);
            Ok(())
        });
        Ok(body.send(ship, Message::Do(sails))?)
    });
    cluster.head_for(ann, at(0.0, 0.0));
    cluster.run_for(seconds(3.0));
    let hero = cluster.hero(ann);
    let ship = cluster.body::<Imp>(ship).unwrap();
    assert_eq!(
        hero.position,
        ship.position.shifted(Vec2::new(0.0, 3.0)),
        "the offset is cut to the carry radius"
    );
    assert!(hero.position.to_units()[0] > 1020.0 && cluster.session(ann).me().is_carried);
    cluster.assert_clean();
}

#[test]
fn two_bodies_that_attach_to_each_other_do_not_both_stay_attached() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    let pair = [501.0, 502.0].map(|x| cluster.conjure(ann, Imp::default, at(x, 500.0)));
    cluster.make(ann, move |_, body| {
        (0..2).try_for_each(|index| {
            Ok(body.send(
                pair[index],
                Message::Do(hook_fn(move |body| Ok(body.attach(pair[1 - index], BESIDE)?))),
            )?)
        })
    });
    assert!(cluster.states().all(|(_, body, _)| body.settings.attachment.is_none()));
}
