//! What passes between records and bodies.

use worldmesh::testing::Fault;
use worldmesh::*;

use super::hall::*;

#[test]
fn a_body_reads_its_record_on_whichever_node_it_is() {
    let mut stage = Stage::new();
    let ann = stage.cluster.player(stage.ann);
    let gold = |stage: &mut Stage| stage.in_body(|body| body.record().map(|purse| purse.gold));
    assert_eq!(gold(&mut stage), Some(0));
    stage.run(move |_, transaction| Ok(std::mem::replace(&mut transaction.open(ann)?.gold, 8)));
    assert_eq!(gold(&mut stage), Some(8));
    stage.in_body(|body| body.teleport(at(1900.0, 1900.0)));
    stage.cluster.run_for(seconds(1.0));
    assert_eq!(gold(&mut stage), Some(8));
    for fault in [Fault::NodeCrash(ann), Fault::ObjectServerCrash(ann)] {
        stage.cluster.cause(fault);
        assert_eq!(gold(&mut stage), Some(8));
    }
}

#[test]
fn a_body_asks_how_long_a_timer_has_left() {
    let mut stage = Stage::new();
    stage.in_body(|body| body.set_timer("spell", seconds(10.0))).unwrap();
    let [spell, other] = stage.in_body(|body| ["spell", "other"].map(|name| body.time_left(name)));
    assert!((seconds(9.3)..seconds(9.7)).contains(&spell.unwrap()), "{spell:?}");
    assert_eq!(other, None);
}

#[test]
fn a_body_sends_to_a_guild() {
    let mut stage = Stage::new();
    stage.in_body(|body| body.send_to::<Guild>(reds(), "slain".into())).unwrap();
    stage.cluster.run_for(seconds(1.0));
    assert_eq!(stage.notes(), ["slain"]);
}

#[test]
fn a_record_sends_its_player_into_an_instance_with_parameters() {
    let mut stage = Stage::new();
    let parameters =
        |stage: &mut Stage| stage.in_body(|body| (body.space(), body.space_parameters::<String>()));
    assert_eq!(parameters(&mut stage).1, None);
    let journey = |text: String| Journey::to(CAVE, at(5.0, 5.0)).parameters(text);
    assert_refused(
        stage.ask(move |_, transaction| transaction.travel(journey("x".repeat(2000)))),
        "at most 1024",
    );

    stage.run(move |_, transaction| transaction.travel(journey("hard".into())));
    stage.cluster.run_for(seconds(2.0));
    assert_eq!(parameters(&mut stage), (CAVE, Some("hard".into())));
    stage.cluster.cause(Fault::MasterCrash);
    assert_eq!(parameters(&mut stage), (CAVE, Some("hard".into())));
}
