//! Records of the game's own kinds, their pools, and players by name.

use worldmesh::testing::{Fault, MessageState};
use worldmesh::*;
use worldmesh_protocol::fields::PayloadInternals;

use super::hall::*;

#[test]
fn a_created_record_commits_with_its_creator_and_outlasts_a_stop() {
    let mut stage = Stage::new();
    let found = |_: &mut Guild, transaction: &mut Txn<'_>| {
        let (id, guild) = transaction.create::<Guild>()?;
        guild.gold = 7;
        Ok(id)
    };
    let [first, second] = [stage.run(found), stage.run(found)];
    assert_ne!(first, second);

    let mut stage = stage.restart_after(seconds(1.0));
    assert_eq!(stage.ask_of(first, |guild, _| Ok(guild.gold)), Ok(7));
    assert_eq!(stage.run(move |_, transaction| Ok(transaction.open_as::<Guild>(second)?.gold)), 7);
}

#[test]
fn a_client_cannot_bring_a_record_into_being_or_ask_another_players() {
    let mut stage = Stage::new();
    let bob = stage.cluster.join();
    let greens = EntityId::named_in(Guild::NAME, "greens");
    for record in [greens, stage.cluster.player(bob), EntityId::named("bank"), EntityId(u64::MAX)] {
        assert!(stage.ask_of(record, |_, _| Ok(())).is_err(), "{record}");
    }
    assert!(stage.cluster.books().record(greens).unwrap().is_none());

    let hello = Payload::encode(&"hello").unwrap();
    assert_eq!(stage.cluster.send_to_record(greens, "1", hello), MessageState::Read);
    assert_eq!(stage.ask_of(greens, |guild, _| Ok(guild.notes.clone())).unwrap(), ["hello"]);
}

#[test]
fn a_record_is_opened_only_as_its_own_kind() {
    let mut stage = Stage::new();
    let ann = stage.cluster.player(stage.ann);
    assert_refused(
        stage.ask(|_, transaction| transaction.open(blues()).map(drop)),
        "is not of the kind",
    );
    assert_refused(
        stage.ask(move |_, transaction| transaction.open_as::<Guild>(ann).map(drop)),
        "is not of the kind",
    );
    assert_eq!(stage.run(|_, transaction| Ok(transaction.caller())), Some(ann));
}

#[test]
fn a_pool_has_its_kinds_and_no_others_and_without_it_they_are_still_served() {
    let mut stage = Stage::of(fixed().pool(POOL));
    stage.cluster.run_for(seconds(5.0));
    let processes = stage.cluster.with_master(|master, now| master.processes(now));
    let pool = processes.iter().find(|it| it.pool.as_deref() == Some(POOL)).unwrap().id;
    for number in 1..200 {
        assert_eq!(
            stage.cluster.owner_of(EntityId::named_in(Guild::NAME, &number.to_string())),
            pool
        );
        assert_ne!(stage.cluster.owner_of(EntityId(number)), pool);
    }
    stage.run(|guild, _| Ok(std::mem::replace(&mut guild.gold, 3)));

    stage.cluster.expect_faults();
    stage.cluster.kill(pool);
    stage.cluster.run_for(seconds(5.0));
    assert_eq!(stage.run(|guild, _| Ok(guild.gold)), 3);
}

#[test]
fn a_player_is_found_by_name_with_whether_and_where_they_play() {
    let mut stage = Stage::new();
    let zoe = stage.cluster.join_named("Zoë");
    let id = stage.cluster.player(zoe);
    stage.cluster.cause(Fault::ObjectServerCrash(id));
    assert_eq!(stage.run(|_, transaction| transaction.find_player("ZOË")), Some(id));
    assert_eq!(stage.run(|_, transaction| transaction.find_player("Z%")), None);

    let look =
        move |_: &mut Guild, transaction: &mut Txn<'_>| Ok(transaction.players(&[id])?.remove(0));
    let playing = stage.run(look);
    assert_eq!(
        (playing.name.as_deref(), playing.place.map(|it| it.1)),
        (Some("Zoë"), Some(at(50.0, 50.0)))
    );
    stage.cluster.disconnect(zoe);
    stage.cluster.run_for(seconds(3.0));
    let away = stage.run(look);
    assert_eq!((away.name.as_deref(), away.place), (Some("Zoë"), None));
}
