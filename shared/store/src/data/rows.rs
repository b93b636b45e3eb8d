//! The tables `table_rows` and `index_entries`. A row lists its own entries, so it can be removed whatever the game declares.

use worldmesh_base::table::Table;
use worldmesh_game::tables::{IndexEntry, RowKey, RowWrite, StoredRow};
use worldmesh_protocol::fields::FieldMap;
use worldmesh_protocol::wire::{get_bytes, put_bytes};

use super::ranks;
use crate::StoreError;
use crate::sql::ColumnType::{Bytes, Integer};
use crate::sql::{Batch, Column, Database, Queries, Questions, Result, Row, values};

const KEYS_IN_A_QUERY: usize = 64;

/// A row that is in the store.
#[derive(Clone)]
pub struct OldRow {
    pub fields: FieldMap,
    /// Each index with the row's key in it.
    pub entries: Vec<(u64, Vec<u8>)>,
}

impl OldRow {
    fn read(row: &mut Row) -> Result<Self> {
        let fields = row.take()?;
        let entries = unpack(&row.take::<Vec<u8>>()?);
        Ok(Self { fields, entries: entries.ok_or_else(damaged)? })
    }

    /// What the store has once `row` is written over `old`.
    pub fn written(row: &StoredRow, old: Option<&Self>) -> Result<Self> {
        Ok(Self {
            fields: with_leftovers(&row.fields, old).ok_or_else(damaged)?,
            entries: row.entries.iter().map(|entry| (entry.index, entry.key.clone())).collect(),
        })
    }

    pub fn key_in(&self, index: u64) -> Option<&[u8]> {
        self.entries.iter().find(|(own, _)| *own == index).map(|(_, key)| &key[..])
    }
}

pub fn load(db: &mut (impl Database + ?Sized), table: u64, key: &RowKey) -> Result<Option<OldRow>> {
    let query = "SELECT fields, entries FROM table_rows WHERE table_id = ?1 AND key = ?2";
    db.one(query, values![table, *key], OldRow::read)
}

/// Asks for the rows that the writes replace.
pub fn ask<'a, 'b>(
    questions: &mut Questions<'a>,
    writes: impl Iterator<Item = &'b RowWrite>,
    found: &'a mut Table<(u64, RowKey), OldRow>,
) {
    let query = Batch::new(
        "SELECT r.table_id, r.key, fields, entries FROM given CROSS JOIN table_rows r
         WHERE r.table_id = given.table_id AND r.key = given.key",
        &[("table_id", Integer), ("key", Bytes)],
        writes.map(|write| values![write.table, write.key]),
    );
    questions.add(query, |row| {
        found.insert((row.take()?, row.take()?), OldRow::read(row)?);
        Ok(())
    });
}

/// Asks which rows have the writes' entries in unique indexes.
pub fn ask_for_holders<'a, 'b>(
    questions: &mut Questions<'a>,
    writes: impl Iterator<Item = &'b RowWrite>,
    found: &'a mut Table<(u64, Vec<u8>), RowKey>,
) {
    let entries = writes.flat_map(RowWrite::entries).filter(|entry| entry.is_unique);
    let query = Batch::new(
        "SELECT e.index_id, e.key, row_key FROM given CROSS JOIN index_entries e
         WHERE e.index_id = given.index_id AND e.key = given.key",
        &[("index_id", Integer), ("key", Bytes)],
        entries.map(|entry| values![entry.index, entry.key]),
    );
    questions.add(query, |row| {
        found.insert((row.take()?, row.take()?), row.take()?);
        Ok(())
    });
}

/// The fields of each of those rows that is there.
pub fn fields_of(
    db: &mut (impl Database + ?Sized),
    table: u64,
    keys: &[RowKey],
) -> Result<Vec<Option<FieldMap>>> {
    let mut found = Table::<RowKey, FieldMap>::default();
    for batch in keys.chunks(KEYS_IN_A_QUERY) {
        // A batch is filled up with repeats, so that few statements have to be prepared.
        let width = batch.len().next_power_of_two();
        let mut values = values![table];
        values.extend(batch.iter().cycle().take(width).map(Column::value));
        let places = Vec::from_iter((2..width + 2).map(|place| format!("?{place}"))).join(", ");
        let query =
            format!("SELECT key, fields FROM table_rows WHERE table_id = ?1 AND key IN ({places})");
        found.extend(db.all(&query, values, |row| Ok((row.take::<RowKey>()?, row.take()?)))?);
    }
    Ok(keys.iter().map(|key| found.get(key).cloned()).collect())
}

fn damaged() -> StoreError {
    StoreError::Failed("a stored row is damaged".into())
}

fn pack(entries: &[IndexEntry]) -> Vec<u8> {
    let mut packed = Vec::new();
    for entry in entries {
        packed.extend(entry.index.to_be_bytes());
        put_bytes(&mut packed, &entry.key);
    }
    packed
}

fn unpack(mut packed: &[u8]) -> Option<Vec<(u64, Vec<u8>)>> {
    let mut entries = Vec::new();
    while let Some((&index, rest)) = packed.split_first_chunk() {
        packed = rest;
        entries.push((u64::from_be_bytes(index), get_bytes(&mut packed).ok()?.into()));
    }
    Some(entries)
}

/// The row that has that entry, if one has.
pub fn holder_of(db: &mut (impl Database + ?Sized), entry: &IndexEntry) -> Result<Option<RowKey>> {
    let query = "SELECT row_key FROM index_entries WHERE index_id = ?1 AND key = ?2";
    db.one(query, values![entry.index, entry.key], Row::take)
}

/// Removes the entries of `old` that are not among `kept`.
pub fn remove_entries(
    db: &mut (impl Database + ?Sized),
    old: &OldRow,
    kept: &[IndexEntry],
) -> Result<()> {
    for (index, key) in &old.entries {
        if !kept.iter().any(|entry| entry.index == *index && entry.key == *key) {
            db.run(
                "DELETE FROM index_entries WHERE index_id = ?1 AND key = ?2",
                values![*index, *key],
            )?;
            ranks::note_removed(db, *index, key)?;
        }
    }
    Ok(())
}

/// The entries that `old` does not share with it must have been removed.
pub fn write(
    db: &mut (impl Database + ?Sized),
    write: &RowWrite,
    old: Option<&OldRow>,
) -> Result<()> {
    let RowWrite { table, key, row } = write;
    let Some(StoredRow { shape, version, fields, entries }) = row else {
        return db
            .run("DELETE FROM table_rows WHERE table_id = ?1 AND key = ?2", values![*table, *key]);
    };
    let fields = with_leftovers(fields, old).ok_or_else(damaged)?;
    db.run(
        "INSERT INTO table_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT (table_id, key) DO UPDATE SET shape = ?3, version = ?4, fields = ?5, entries = ?6",
        values![*table, *key, *shape, *version, fields, pack(entries)],
    )?;
    for entry in entries {
        if old.and_then(|old| old.key_in(entry.index)) != Some(&entry.key) {
            db.run(
                "INSERT INTO index_entries VALUES (?1, ?2, ?3)",
                values![entry.index, entry.key, *key],
            )?;
            ranks::note_added(db, entry.index, &entry.key)?;
        }
    }
    Ok(())
}

/// A field that the game no longer declares stays with its row.
fn with_leftovers(fields: &FieldMap, old: Option<&OldRow>) -> Option<FieldMap> {
    let Some(old) = old else { return Some(fields.clone()) };
    let declared = fields.entries().ok()?;
    let mut leftovers = old.fields.entries().ok()?;
    leftovers.retain(|(name, _)| declared.iter().all(|(other, _)| other != name));
    Some(declared.into_iter().chain(leftovers).collect())
}
