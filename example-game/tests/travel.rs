//! Horses, the crypt and the harbour.

use super::*;
use crate::horse::Horse;
use crate::monster::Monster;
use crate::player::HEALTH;

fn space_name(cluster: &Cluster, bot: BotId) -> &str {
    let session = cluster.session(bot);
    &session.world().space(session.me().space).name
}

#[test]
fn a_rider_is_faster_and_takes_the_horse_over_a_border() {
    let mut cluster = start(fixed("game.npcs_per_player=0"));
    let ann = cluster.join_at(at(970.0, 500.0));
    order(&mut cluster, ann, Command::Mount);
    let before = player(&mut cluster, ann).node;
    let tick = cluster.tick();
    cluster.walk_to(ann, at(1090.0, 500.0));
    assert!(cluster.tick() - tick < 230, "on foot it takes 300 ticks");
    let rider = player(&mut cluster, ann);
    let horse = cluster.bodies::<Horse>().remove(0);
    assert!(rider.node != before && (horse.node, horse.position) == (rider.node, rider.position));

    cluster.disconnect(ann);
    assert!(cluster.run_until(seconds(2.0), |cluster| cluster.traces().is_empty()));
}

#[test]
fn a_party_enters_the_crypt_where_the_guards_strike_first() {
    let mut cluster = start(fixed("game.npcs_per_player=0"));
    let [ann, bob, stranger] = [995.0, 1005.0, 1000.0].map(|x| cluster.join_at(at(x, 500.0)));
    for bot in [ann, bob] {
        order(&mut cluster, bot, Command::JoinParty(3));
    }
    order(&mut cluster, ann, Command::EnterCrypt);
    assert_eq!(
        [ann, bob, stranger].map(|bot| space_name(&cluster, bot)),
        ["crypt", "crypt", "world"]
    );
    assert_eq!(cluster.bodies::<Monster>().len(), 7);

    cluster.walk_to(ann, at(45.0, 50.0));
    assert!(cluster.run_until(seconds(20.0), |cluster| player(cluster, ann).fields.health == 0));
    for bot in [ann, bob] {
        order(&mut cluster, bot, Command::Leave);
    }
    cluster.run_for(seconds(3.0));
    let ann = player(&mut cluster, ann);
    assert_eq!(
        (ann.position, ann.fields.health, cluster.bodies::<Monster>().len()),
        (at(995.0, 500.0), HEALTH, 0)
    );
    assert!(cluster.finish().violations.is_empty());
}

#[test]
fn new_players_start_in_copies_of_the_harbour_and_can_visit_each_other() {
    let mut cluster = start(fixed("game.harbour_capacity=2"));
    let [ann, _, cat] = [(); 3].map(|()| cluster.join());
    assert_eq!(
        [ann, cat].map(|bot| (space_name(&cluster, bot), cluster.session(bot).entities().count())),
        [("harbour", 1), ("harbour", 0)]
    );
    let friend = cluster.player(ann);
    order(&mut cluster, cat, Command::Visit(friend));
    assert_eq!(cluster.session(cat).entities().count(), 2);
    order(&mut cluster, cat, Command::Leave);
    assert_eq!(space_name(&cluster, cat), "world");
    assert!(cluster.finish().violations.is_empty());
}
