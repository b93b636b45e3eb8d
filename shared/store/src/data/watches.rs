//! The table `watches`: who may watch which record.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Set;
use worldmesh_cluster::watch::WatchedRow;
use worldmesh_game::tables::{RowKey, beyond};

use crate::sql::ColumnType::Integer;
use crate::sql::{Batch, Database, Queries, Questions, Result, Row, values};

/// What a record had at one revision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WatchedRecord {
    pub revision: u64,
    pub watchers: Vec<EntityId>,
    pub rows: Vec<WatchedRow>,
}

/// Asks which of these are there. Each is a record and a player.
pub fn ask<'a, 'b>(
    questions: &mut Questions<'a>,
    watches: impl Iterator<Item = &'b (EntityId, EntityId)>,
    found: &'a mut Set<(EntityId, EntityId)>,
) {
    let query = Batch::new(
        "SELECT w.record, w.player FROM given CROSS JOIN watches w WHERE w.record = given.record AND w.player = given.player",
        &[("record", Integer), ("player", Integer)],
        watches.map(|&(record, player)| values![record, player]),
    );
    questions.add(query, |row| {
        found.insert((row.take()?, row.take()?));
        Ok(())
    });
}

pub fn set(
    db: &mut (impl Database + ?Sized),
    record: EntityId,
    player: EntityId,
    watches: bool,
) -> Result<()> {
    let statement = if watches {
        "INSERT INTO watches VALUES (?1, ?2) ON CONFLICT DO NOTHING"
    } else {
        "DELETE FROM watches WHERE record = ?1 AND player = ?2"
    };
    db.run(statement, values![record, player])
}

/// It must run in a snapshot.
pub fn load(
    db: &mut (impl Database + ?Sized),
    id: EntityId,
    tables: &[u64],
) -> Result<WatchedRecord> {
    let revision =
        db.one("SELECT revision FROM records WHERE id = ?1", values![id], Row::take)?.unwrap_or(0);
    let watchers = db.all(
        "SELECT player FROM watches WHERE record = ?1 ORDER BY player",
        values![id],
        Row::take,
    )?;
    let first = RowKey::of_owner(id).0;
    let mut rows = Vec::new();
    for &table in tables {
        rows.extend(db.all(
            "SELECT key, fields FROM table_rows WHERE table_id = ?1 AND key >= ?2 AND key < ?3 ORDER BY key",
            values![table, first, beyond(&first)],
            |row| Ok(WatchedRow { table, key: row.take::<RowKey>()?.without_owner().into(), fields: row.take()? }),
        )?);
    }
    Ok(WatchedRecord { revision, watchers, rows })
}
