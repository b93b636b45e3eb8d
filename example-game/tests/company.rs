//! Walking, and the monsters that keep players company.

use worldmesh::testing::{Action, Part};
use worldmesh::{Random, Step};

use super::*;
use crate::monster::{Monster, State};

#[test]
fn monsters_appear_around_a_player_and_vanish_when_it_has_gone() {
    let mut cluster = start(fixed("game.npcs_per_player=6"));
    let ann = cluster.join_at(at(1000.0, 1000.0));
    cluster.run_for(seconds(5.0));
    assert_eq!(
        (cluster.bodies::<Monster>().len(), cluster.session(ann).entities().count()),
        (6, 6)
    );
    cluster.disconnect(ann);
    assert!(cluster.run_until(seconds(3.0), |cluster| cluster.traces().is_empty()));
}

#[test]
fn monsters_notice_a_player_and_follow_it_across_a_border() {
    let mut cluster = start(fixed("game.npcs_per_player=4"));
    let ann = cluster.join_at(at(970.0, 500.0));
    cluster.run_for(seconds(4.0));
    let followers = cluster.bodies::<Monster>();
    assert_eq!(followers.len(), 4);

    for x in (975..=1040).step_by(5) {
        cluster.walk_to(ann, at(x.into(), 500.0));
    }
    cluster.run_for(seconds(3.0));
    for before in followers {
        let now = cluster.body::<Monster>(before.id).unwrap();
        assert_eq!(now.fields.state, State::Chase(cluster.player(ann)));
        assert!(now.node != before.node && now.position.distance_to(at(1040.0, 500.0)) < 6.0);
    }
    assert!(cluster.finish().violations.is_empty());
}

#[test]
fn a_crowd_brings_about_its_share_of_monsters_and_no_more() {
    let mut cluster = start(fixed("game.npcs_per_player=4"));
    let spot =
        |index: u32| at(980.0 + f64::from(index % 10) * 4.0, 980.0 + f64::from(index / 10) * 4.0);
    cluster.cast((0..100).map(|index| Part::new(spot(index), |_| Action::Rest)).collect());
    cluster.run_for(seconds(15.0));
    let monsters = cluster.bodies::<Monster>().len();
    assert!((320..=480).contains(&monsters), "{monsters}");
}

#[test]
fn a_player_makes_way_for_a_neighbour_over_a_border_only_with_avoidance() {
    let gap = |avoidance: bool| {
        let mut cluster =
            start(fixed("game.npcs_per_player=0").set(&format!("game.avoidance={avoidance}")));
        let stander = Part::new(at(1000.1, 500.0), |_| Action::Rest);
        let nudger = Part::new(at(999.9, 500.0), |_| Action::Step(Step::default()));
        let bots = cluster.cast(vec![stander, nudger]);
        cluster.run_for(seconds(3.0));
        player(&mut cluster, bots[0]).position.distance_to(player(&mut cluster, bots[1]).position)
    };
    assert!(gap(true) > 1.3 && gap(false) < 0.3, "{} and {}", gap(true), gap(false));
}

#[test]
fn a_player_walks_at_the_configured_speed() {
    let mut cluster = start(fixed("game.max_speed=5").set("game.npcs_per_player=0"));
    let ann = cluster.join_at(at(100.0, 100.0));
    cluster.head_for(ann, at(900.0, 100.0));
    cluster.run_for(seconds(10.0));
    assert!(
        (48.0..=50.0).contains(&player(&mut cluster, ann).position.distance_to(at(100.0, 100.0)))
    );
}

/// A gateway may give up some cells and want them back before their node has answered.
#[test]
fn players_who_leap_about_see_no_monster_flicker_even_on_slow_links() {
    for seed in 0..25 {
        let mut cluster = start(fixed("world.bounds=[0,0,400,400]").seed(seed));
        cluster.links().cluster_delay = Duration::ZERO..=Duration::from_millis(40);
        let leaper = |index| {
            let mut random = Random::seeded(seed * 10 + index);
            Part::new(at(200.0, 200.0), move |moment| {
                if moment.elapsed.as_millis() % 1000 > 700 || index == 0 && random.chance(0.1) {
                    Action::Teleport(at(200.0, 200.0).shifted(random.in_disc() * 180.0))
                } else {
                    Action::Rest
                }
            })
        };
        cluster.cast((0..8).map(leaper).collect());
        cluster.run_for(seconds(4.0));
        assert_eq!(cluster.finish().violations, [""; 0], "seed {seed}");
    }
}
