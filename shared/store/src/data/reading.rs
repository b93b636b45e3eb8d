//! Answers a query with a page or a count, as if the asker's own writes were stored.

use std::ops::Range;

use worldmesh_game::tables::{RowKey, RowPage, RowRead, RowSelection, RowWrite, Start, Wanted};
use worldmesh_game::{Found, Refused};
use worldmesh_protocol::fields::FieldMap;

use super::cursors::CursorSeal;
use super::{ranks, rows};
use crate::sql::{Database, Queries, Result, Row, values};

type Keys = Range<Vec<u8>>;

/// It must run in a snapshot.
pub fn read(db: &mut (impl Database + ?Sized), read: &RowRead) -> Result<Found> {
    let RowSelection { range: [low, high], is_reversed, start, .. } = &read.selection;
    let mut keys = low.clone()..high.clone();
    let last = match start {
        Start::Nothing => None,
        Start::Cursor(cursor) => match seal(db, &read.selection)?.open(cursor) {
            Some(key) => Some(key),
            None => {
                let why = "its cursor is not one that a page of this index has given";
                return Ok(Found::Refusal(Refused::BadQuery(why.into())));
            }
        },
        Start::Row(row) => match key_of(db, read, row)?.filter(|key| keys.contains(key)) {
            Some(key) => Some(key),
            None => return Ok(Found::Rows(RowPage::default())),
        },
    };
    match last {
        Some(last) if *is_reversed => keys.end = keys.end.min(last),
        Some(last) => keys.start = keys.start.max([&last[..], &[0]].concat()),
        None => {}
    }
    Ok(Found::Rows(match read.wanted {
        Wanted::Rows(limit) => page(db, read, keys, limit as usize)?,
        Wanted::Count => RowPage { count: Some(count(db, read, keys)?), ..RowPage::default() },
    }))
}

fn seal(db: &mut (impl Database + ?Sized), selection: &RowSelection) -> Result<CursorSeal> {
    CursorSeal::load(db, selection.index.unwrap_or(selection.table))
}

/// Where a row that is being written comes in the selection's order.
fn unstored_key<'a>(selection: &RowSelection, write: &'a RowWrite) -> Option<&'a Vec<u8>> {
    match selection.index {
        Some(index) => {
            write.entries().iter().find(|entry| entry.index == index).map(|entry| &entry.key)
        }
        None => write.row.as_ref().map(|_| &write.key.0),
    }
}

/// The same for a row in the store.
fn stored_key(
    db: &mut (impl Database + ?Sized),
    selection: &RowSelection,
    row: &RowKey,
) -> Result<Option<Vec<u8>>> {
    let Some(old) = rows::load(db, selection.table, row)? else { return Ok(None) };
    Ok(selection.index.map_or(Some(&row.0[..]), |index| old.key_in(index)).map(Into::into))
}

fn key_of(
    db: &mut (impl Database + ?Sized),
    read: &RowRead,
    row: &RowKey,
) -> Result<Option<Vec<u8>>> {
    match read.unstored.iter().find(|write| write.key == *row) {
        Some(write) => Ok(unstored_key(&read.selection, write).cloned()),
        None => stored_key(db, &read.selection, row),
    }
}

fn page(
    db: &mut (impl Database + ?Sized),
    read: &RowRead,
    keys: Keys,
    limit: usize,
) -> Result<RowPage> {
    let RowRead { selection, unstored, .. } = read;
    // One more tells whether any follow.
    let wanted = (limit + 1 + unstored.len()) as u64;
    let mut values = values![selection.table, keys.start, keys.end, wanted];
    let source = if let Some(index) = selection.index {
        values.extend(values![index]);
        "SELECT key, row_key, (SELECT fields FROM table_rows r WHERE table_id = ?1 AND r.key = row_key)
         FROM index_entries WHERE index_id = ?5"
    } else {
        "SELECT key, key AS row_key, fields FROM table_rows WHERE table_id = ?1"
    };
    let direction = if selection.is_reversed { "DESC" } else { "ASC" };
    let query = format!("{source} AND key >= ?2 AND key < ?3 ORDER BY key {direction} LIMIT ?4");
    let mut found: Vec<(Vec<u8>, RowKey, FieldMap)> =
        db.all(&query, values, |row| Ok((row.take()?, row.take()?, row.take()?)))?;

    found.retain(|(_, row, _)| unstored.iter().all(|write| write.key != *row));
    for write in unstored {
        if let (Some(key), Some(row)) = (unstored_key(selection, write), &write.row)
            && keys.contains(key)
        {
            found.push((key.clone(), write.key.clone(), row.fields.clone()));
        }
    }
    found.sort_by(|a, b| if selection.is_reversed { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });

    let mut next = None;
    if found.len() > limit {
        found.truncate(limit);
        next = Some(seal(db, selection)?.seal(found[limit - 1].0.clone()));
    }
    let rows = found.into_iter().map(|(_, row, fields)| (row.owner(), fields)).collect();
    Ok(RowPage { rows, next, count: None })
}

fn count(db: &mut (impl Database + ?Sized), read: &RowRead, keys: Keys) -> Result<u64> {
    let selection = &read.selection;
    let mut count = match selection.index {
        _ if keys.is_empty() => return Ok(0),
        Some(index) => ranks::rank(db, index, &keys.end)? - ranks::rank(db, index, &keys.start)?,
        None => {
            let query =
                "SELECT count(*) FROM table_rows WHERE table_id = ?1 AND key >= ?2 AND key < ?3";
            db.one(query, values![selection.table, keys.start, keys.end], Row::take)?.unwrap_or(0)
        }
    };
    for write in &read.unstored {
        count += u64::from(unstored_key(selection, write).is_some_and(|key| keys.contains(key)));
        count -= u64::from(
            stored_key(db, selection, &write.key)?.is_some_and(|key| keys.contains(&key)),
        );
    }
    Ok(count)
}
