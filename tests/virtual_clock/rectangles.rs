//! Rectangles that a client watches besides its surroundings.

use worldmesh::Rect;
use worldmesh::client::Event;
use worldmesh::testing::BotId;

use crate::lab::*;

fn allow(cluster: &mut Cluster, bot: BotId, count: u8, side: f32) {
    cluster.make(bot, move |_, body| {
        body.allow_rectangles(count, side);
        Ok(())
    });
}

fn watch(cluster: &mut Cluster, bot: BotId, number: u8, corners: Option<[f64; 4]>) {
    cluster
        .session_mut(bot)
        .watch(number, corners.map(Rect::from_units))
        .expect("the number is below 8");
    cluster.run_for(seconds(2.0));
}

/// The enters (true) and leaves since the last call.
fn comings_and_goings(cluster: &mut Cluster, bot: BotId) -> Vec<bool> {
    let is_enter = |event| match event {
        Event::Entered(_) => Some(true),
        Event::Left { .. } => Some(false),
        _ => None,
    };
    cluster.take_events(bot).into_iter().filter_map(is_enter).collect()
}

#[test]
fn a_far_rectangle_over_four_nodes_shows_what_brute_force_does_with_fields_and_events() {
    let mut cluster = start(fixed());
    let [spectator, ann] = [50.0, 1000.0].map(|x| cluster.join_at(at(x, x)));
    cluster.make(ann, |_, body| {
        (0..200).try_for_each(|number| {
            let place = body.position().shifted(body.random().in_disc() * 300.0);
            Ok(body.spawn(Imp { title: number.to_string(), ..Imp::default() }, place).map(drop)?)
        })
    });
    allow(&mut cluster, spectator, 1, 400.0);
    let corners = [850.0, 900.0, 1200.0, 1100.0];
    watch(&mut cluster, spectator, 0, Some(corners));
    let mut inside = cluster.bodies::<Imp>();
    inside.retain(|imp| Rect::from_units(corners).contains(imp.position));
    let session = cluster.session(spectator);
    assert!(inside.len() > 30 && session.entities_of::<Imp>().count() == inside.len());
    for imp in inside {
        assert_eq!(
            (session.entity(imp.id).unwrap().position, session.field(imp.id, "title")),
            (imp.position, Some(imp.fields.title))
        );
    }
    cluster.make(ann, |_, body| Ok(body.emit("over here".into())?));
    assert_eq!(heard(cluster.take_events(spectator)), ["over here"]);
    watch(&mut cluster, spectator, 0, None);
    assert_eq!(cluster.session(spectator).entities().count(), 0);
    cluster.assert_clean();
}

#[test]
fn leaving_the_overlap_of_two_subscriptions_while_still_inside_one_is_no_flicker() {
    let mut cluster = start(fixed());
    let [spectator, ann] = [900.0, 950.0].map(|x| cluster.join_at(at(x, 500.0)));
    allow(&mut cluster, spectator, 2, 200.0);
    watch(&mut cluster, spectator, 0, Some([940.0, 450.0, 1020.0, 550.0]));
    watch(&mut cluster, spectator, 1, Some([1000.0, 450.0, 1080.0, 550.0]));
    assert_eq!(comings_and_goings(&mut cluster, spectator), [true]);

    // Out of the view's circle, then out of the first rectangle, and then that is given up around it.
    cluster.walk_to(ann, at(1060.0, 500.0));
    cluster.walk_to(ann, at(1010.0, 500.0));
    watch(&mut cluster, spectator, 0, None);
    assert_eq!(comings_and_goings(&mut cluster, spectator), [true; 0]);
    assert_eq!(
        cluster.session(spectator).entity(cluster.player(ann)).unwrap().position,
        cluster.session(ann).me().position
    );
    cluster.walk_to(ann, at(1100.0, 500.0));
    assert_eq!(comings_and_goings(&mut cluster, spectator), [false]);
    cluster.assert_clean();
}

#[test]
fn the_games_limit_holds_also_when_it_is_lowered() {
    let mut cluster = start(fixed());
    let [spectator, _] = [50.0, 1500.0].map(|x| cluster.join_at(at(x, x)));
    let around = Some([1450.0, 1450.0, 1550.0, 1550.0]);
    watch(&mut cluster, spectator, 0, around);
    allow(&mut cluster, spectator, 1, 100.0);
    watch(&mut cluster, spectator, 1, Some([1450.0, 1450.0, 1551.0, 1550.0]));
    watch(&mut cluster, spectator, 2, Some([10.0, 10.0, 5.0, 5.0]));
    assert_eq!(cluster.session(spectator).entities().count(), 0);
    watch(&mut cluster, spectator, 3, around);
    watch(&mut cluster, spectator, 4, around);
    assert_eq!(cluster.session(spectator).entities().count(), 1);
    allow(&mut cluster, spectator, 1, 50.0);
    assert_eq!(cluster.session(spectator).entities().count(), 0);
    let reasons = [
        "the game allows this player 0 rectangles",
        "the game allows sides of up to 100 units",
        "it is empty, or outside the player's space",
        "the game allows this player 1 rectangles",
        "the game allows sides of up to 50 units",
    ];
    assert_eq!(refusals(cluster.take_events(spectator)), reasons);
}
