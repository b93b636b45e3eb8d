//! Rows and records of a kind, as the game that wrote them changes.

use worldmesh::testing::MessageState;
use worldmesh::*;
use worldmesh_protocol::fields::PayloadInternals;
use worldmesh_testkit::Simulation;

use super::hall::{self, Stage, reds, score};

/// The next release of the hall. It has renamed a field of the guilds and one of the scores.
struct Next {
    index: Index,
}

#[derive(Default, Fields)]
struct Visitor {}

impl BodyHooks<Next> for Visitor {}

#[derive(Default, Fields)]
struct Guild {
    #[field(durable)]
    coins: u32,
}

#[derive(Default, Fields)]
struct Score {
    name: String,
    level: i64,
}

impl Game for Next {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();
    const SAVE_VERSION: u32 = 2;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let scores = Table::of::<Score>().key("name").index(self.index.clone());
        Ok(Rules::new(8.0)
            .kind(Kind::of::<Visitor>())
            .record_kind(RecordKind::of::<Guild>())
            .table(scores))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Visitor {}, Point::at(5.0, 5.0))
    }

    fn migrate(&self, save: &mut Save) -> Outcome {
        match save.kind() {
            Guild::NAME => save.rename("gold", "coins"),
            Score::NAME => save.rename("points", "level"),
            _ => {}
        }
        Ok(())
    }
}

impl RecordHooks<Next> for Guild {
    type Command = ();
    type Message = ();

    /// It tells what it has read by refusing.
    fn message(&mut self, transaction: &mut Transaction<'_, Next>, _: EntityId, (): ()) -> Outcome {
        let rows = transaction.query::<Score>(&Query::index("level"))?.rows;
        Err(format!(
            "{} {:?}",
            self.coins,
            Vec::from_iter(rows.iter().map(|(_, row)| (&row.name, row.level)))
        )
        .into())
    }
}

fn ask(cluster: &mut Simulation) -> MessageState {
    cluster.send_to_record(reds(), "1", Payload::encode(&()).expect("it is a value"))
}

fn upgrade(index: Index) -> Simulation {
    let mut stage = Stage::new();
    stage.run(|guild, transaction| {
        guild.gold = 7;
        [score("a", 3), score("b", 1), score("c", 3)]
            .into_iter()
            .try_for_each(|row| transaction.put(reds(), row))
    });
    stage.cluster.restart(Next { index }).expect("it starts")
}

fn migrated() -> MessageState {
    MessageState::Refused(r#"7 [("b", 1), ("a", 3), ("c", 3)]"#.into())
}

#[test]
fn records_and_rows_are_migrated_and_a_new_index_has_the_old_rows() {
    let mut cluster = upgrade(Index::new("level").ascending("level"));
    assert_eq!((ask(&mut cluster), cluster.check_indexes()), (migrated(), None));
}

#[test]
fn a_table_whose_rows_do_not_fit_loses_neither_a_row_nor_a_message() {
    let index = Index::new("level").ascending("level");
    let mut cluster = upgrade(index.clone().unique());
    let state = ask(&mut cluster);
    assert!(
        matches!(&state, MessageState::SetAside(why) if why.contains("do not fit this version")),
        "{state:?}"
    );

    let mut cluster = cluster.restart(Next { index }).unwrap();
    cluster.run_for(hall::seconds(15.0));
    assert_eq!(ask(&mut cluster), migrated());
}
