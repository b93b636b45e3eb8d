//! How many rows, timers, jobs and watches each record has, and the locks under which those change.

use worldmesh_base::id::EntityId;
use worldmesh_game::Holding;

use crate::sql::{Column, Database, Queries, Result, Row, Value, values};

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
    let query = format!("SELECT id FROM table_shapes WHERE id = ?1{}", db.for_update());
    db.one(&query, values![holding], Row::take::<u64>).map(drop)
}

pub fn count(db: &mut (impl Database + ?Sized), owner: EntityId, holding: Holding) -> Result<i64> {
    let query = "SELECT count FROM holdings WHERE owner = ?1 AND table_id = ?2";
    Ok(db.one(query, values![owner, holding], Row::take)?.unwrap_or(0))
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
