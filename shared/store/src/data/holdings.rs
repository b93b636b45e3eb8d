//! How many rows, timers, jobs and watches each record has, and the locks under which those change.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::{Set, Table};
use worldmesh_game::Holding;

use crate::sql::ColumnType::Integer;
use crate::sql::{Batch, Column, Database, Questions, Result, Value, values};

impl Column for Holding {
    fn value(&self) -> Value {
        match *self {
            Self::Timers => Value::Integer(1),
            Self::Jobs => Value::Integer(2),
            Self::Watches => Value::Integer(3),
            Self::Rows(table) => table.value(),
        }
    }

    fn read(value: Value) -> Option<Self> {
        let own =
            [Self::Timers, Self::Jobs, Self::Watches].into_iter().find(|it| it.value() == value);
        own.or(u64::read(value).map(Self::Rows))
    }
}

/// No one else may change any of that kind until the transaction ends. Several must be locked in their order.
pub fn lock(db: &mut (impl Database + ?Sized), holding: Holding) -> Result<()> {
    db.each_of_all(vec![locking(holding, db.for_update())], &mut |_, _| Ok(()))
}

/// The query for [`lock`].
pub fn locking(holding: Holding, for_update: &str) -> Batch {
    Batch::new(
        format!(
            "SELECT s.id FROM given CROSS JOIN table_shapes s WHERE s.id = given.id{for_update}"
        ),
        &[("id", Integer)],
        [values![holding]],
    )
}

pub fn ask<'a>(
    questions: &mut Questions<'a>,
    wanted: Set<(EntityId, Holding)>,
    counts: &'a mut Table<(EntityId, Holding), i64>,
) {
    let query = Batch::new(
        "SELECT h.owner, h.table_id, count FROM given CROSS JOIN holdings h
         WHERE h.owner = given.owner AND h.table_id = given.table_id",
        &[("owner", Integer), ("table_id", Integer)],
        wanted.into_iter().map(|(owner, holding)| values![owner, holding]),
    );
    questions.add(query, |row| {
        counts.insert((row.take()?, row.take()?), row.take()?);
        Ok(())
    });
}

pub fn add(
    db: &mut (impl Database + ?Sized),
    owner: EntityId,
    holding: Holding,
    more: i64,
) -> Result<()> {
    db.run(
        "INSERT INTO holdings VALUES (?1, ?2, ?3)
         ON CONFLICT (owner, table_id) DO UPDATE SET count = holdings.count + ?3",
        values![owner, holding, more],
    )
}
