//! The tables `table_rows` and `index_entries`. A row lists its own entries, so it can be removed whatever the game declares.

use worldmesh_base::table::Table;
use worldmesh_game::tables::{IndexEntry, RowKey, RowWrite, StoredRow};
use worldmesh_protocol::fields::FieldMap;
use worldmesh_protocol::wire::{get_bytes, put_bytes};

use super::ranks;
use crate::StoreError;
use crate::sql::{Column, Database, Queries, Result, Row, values};

const KEYS_IN_A_QUERY: usize = 64;

/// A row that is in the store.
pub struct OldRow {
    pub fields: FieldMap,
    /// Each index with the row's key in it.
    pub entries: Vec<(u64, Vec<u8>)>,
}

impl OldRow {
    pub fn key_in(&self, index: u64) -> Option<&[u8]> {
        self.entries.iter().find(|(own, _)| *own == index).map(|(_, key)| &key[..])
    }
}

pub fn load(db: &mut (impl Database + ?Sized), table: u64, key: &RowKey) -> Result<Option<OldRow>> {
    let query = "SELECT fields, entries FROM table_rows WHERE table_id = ?1 AND key = ?2";
    db.one(query, values![table, *key], |row| {
        let fields = row.take()?;
        let entries = unpack(&row.take::<Vec<u8>>()?);
        Ok(OldRow { fields, entries: entries.ok_or_else(damaged)? })
    })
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
