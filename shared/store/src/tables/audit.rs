//! The audit log's tables `parties` and `row_changes`: what each transaction did to each record and each row.
//!
//! A party holds what changed, as deltas from the record that the transaction left. That record is found
//! by undoing later transactions, from today's record or from a snapshot. So the oldest rows can be pruned
//! without harm to any other.

use std::collections::BTreeMap;
use std::time::Duration;

use worldmesh_base::id::EntityId;
use worldmesh_game::tables::RowWrite;
use worldmesh_protocol::fields::FieldMap;
use zstd::zstd_safe;
use zstd::zstd_safe::{CCtx, DCtx};

use super::transactions::load_record;
use crate::sql::ColumnType::{Bytes, Integer, Text};
use crate::sql::{Batch, Database, Queries, Result, Row, Value, values};
use crate::{Cause, Entry, EntryParty, EntryRow, Party, StoreError};

/// No row is further than this many revisions from a snapshot, or from today's record.
const SNAPSHOT_REVISIONS: u64 = 128;
/// Up to this size, fields are stored whole. A delta would save next to nothing.
const SMALL_BYTES: usize = 128;
/// In place of a zstd frame's first byte: what follows is whole.
const WHOLE: u8 = 0;
/// Keeps one round of pruning from holding the store's write lock for long.
const MAX_PRUNED: u32 = 1000;

fn damaged() -> StoreError {
    StoreError::Failed("an entry of the audit log is damaged".into())
}

fn delta(target: &[u8], base: &[u8]) -> Result<Vec<u8>> {
    let mut context = CCtx::create();
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(target.len()));
    let written = context.ref_prefix(base).and_then(|_| context.compress2(&mut frame, target));
    written
        .map(|_| frame)
        .map_err(|code| StoreError::Failed(zstd_safe::get_error_name(code).into()))
}

fn apply(frame: &[u8], base: &[u8]) -> Result<Vec<u8>> {
    if let [WHOLE, whole @ ..] = frame {
        return Ok(whole.into());
    }
    let size =
        zstd_safe::get_frame_content_size(frame).ok().flatten().filter(|&size| size <= 1 << 30);
    let mut context = DCtx::create();
    let mut target = Vec::with_capacity(size.ok_or_else(damaged)? as usize);
    context
        .ref_prefix(base)
        .and_then(|_| context.decompress(&mut target, frame))
        .map_err(|_| damaged())?;
    Ok(target)
}

/// Each party comes with its record as it was. The transactions' own rows must be there.
pub fn add(db: &mut (impl Database + ?Sized), parties: &[(&Cause, &Party, &[u8])]) -> Result<()> {
    let rows = parties.iter().map(|&(cause, party, stored)| row_of(cause, party, stored));
    db.run_batch(Batch::new(
        "INSERT INTO parties SELECT
             (SELECT sequence FROM transactions t
              WHERE t.entity = given.entity AND t.hook = given.hook AND t.request = given.request),
             party, object_server, was, became, is_delta, undo, snapshot
         FROM given",
        &[
            ("entity", Integer),
            ("hook", Text),
            ("request", Bytes),
            ("party", Integer),
            ("object_server", Integer),
            ("was", Bytes),
            ("became", Bytes),
            ("is_delta", Integer),
            ("undo", Bytes),
            ("snapshot", Bytes),
        ],
        rows.collect::<Result<Vec<_>>>()?,
    ))
}

fn row_of(cause: &Cause, party: &Party, stored: &[u8]) -> Result<Vec<Value>> {
    let EntryParty { id, object_server, before, after } = &party.logged;
    let mut fields = [before.0.clone(), after.0.clone()];
    let mut undo = None;
    let mut snapshot = None;
    let is_delta = party.write.is_some() && before.0.len() + after.0.len() > SMALL_BYTES;
    if let Some(record) = &party.write {
        let base = &record.fields.0;
        if is_delta {
            fields = [delta(&before.0, base)?, delta(&after.0, base)?];
        }
        let is_small = stored.len() <= SMALL_BYTES;
        undo = Some(if is_small { [&[WHOLE], stored].concat() } else { delta(stored, base)? });
        snapshot = record.revision.is_multiple_of(SNAPSHOT_REVISIONS).then(|| base.clone());
    }
    let [before, after] = fields;
    Ok(values![
        cause.entity,
        cause.hook,
        cause.request,
        *id,
        *object_server,
        before,
        after,
        is_delta,
        undo,
        snapshot
    ])
}

/// The two ways in which a page lies from a sequence number.
pub const AFTER: &str = "sequence > ?2 ORDER BY sequence";
pub const BEFORE: &str = "sequence < ?2 ORDER BY sequence DESC";

/// The oldest first. It must run in a snapshot.
pub fn entries(
    db: &mut (impl Database + ?Sized),
    id: EntityId,
    way: &str,
    start: u64,
    limit: u32,
) -> Result<Vec<Entry>> {
    let read = |row: &mut Row| {
        let entry = Entry {
            sequence: row.take()?,
            cause: Cause { entity: row.take()?, hook: row.take()?, request: row.take()? },
            tick: row.take()?,
            input: row.take()?,
            sender: row.take()?,
            committed_at: row.take()?,
            parties: Vec::new(),
            rows: Vec::new(),
        };
        let party = EntryParty {
            id: row.take()?,
            object_server: row.take()?,
            before: row.take()?,
            after: row.take()?,
        };
        Ok((entry, party, row.take::<bool>()?))
    };
    let mut rows = db.all(
        &format!(
            "SELECT t.sequence, t.entity, hook, request, tick, input, sender, committed_at,
                p.entity, object_server, before, after, is_delta
         FROM transactions t JOIN parties p ON p.sequence = t.sequence
         WHERE t.sequence IN (
             SELECT sequence FROM parties WHERE entity = ?1 AND {way} LIMIT ?3)
         ORDER BY t.sequence, p.entity"
        ),
        values![id, start.min(i64::MAX.cast_unsigned()), limit],
        read,
    )?;
    let deltas = rows.iter_mut().filter(|(.., is_delta)| *is_delta);
    let mut deltas =
        BTreeMap::from_iter(deltas.map(|(entry, party, _)| ((party.id, entry.sequence), party)));
    while let Some(&first) = deltas.keys().next() {
        expand_from(db, first, &mut deltas)?;
    }

    let mut entries = Vec::<Entry>::new();
    for (entry, party, _) in rows {
        match entries.last_mut().filter(|last| last.sequence == entry.sequence) {
            Some(last) => last.parties.push(party),
            None => entries.push(Entry { parties: vec![party], ..entry }),
        }
    }
    for entry in &mut entries {
        entry.rows = db.all(
            "SELECT owner, name, before, after FROM row_changes JOIN table_shapes ON id = table_id
             WHERE sequence = ?1 ORDER BY place",
            values![entry.sequence],
            |row| {
                Ok(EntryRow {
                    owner: row.take()?,
                    table: row.take()?,
                    before: row.take()?,
                    after: row.take()?,
                })
            },
        )?;
    }
    Ok(entries)
}

/// `place` tells the rows of one transaction apart, whose own row must be there.
pub fn add_row(
    db: &mut (impl Database + ?Sized),
    cause: &Cause,
    place: usize,
    write: &RowWrite,
    before: Option<FieldMap>,
) -> Result<()> {
    let after = write.row.as_ref().map(|row| row.fields.clone());
    db.run(
        "INSERT INTO row_changes VALUES (
             (SELECT sequence FROM transactions WHERE entity = ?1 AND hook = ?2 AND request = ?3), ?4, ?5, ?6, ?7, ?8)",
        values![cause.entity, cause.hook, cause.request, place as u64, write.key.owner(), write.table, before, after],
    )
}

/// Undoes a record's writes back to that one, and expands each of `deltas` that it passes.
fn expand_from(
    db: &mut (impl Database + ?Sized),
    (id, first): (EntityId, u64),
    deltas: &mut BTreeMap<(EntityId, u64), &mut EntryParty>,
) -> Result<()> {
    let mut writes: Vec<(u64, Vec<u8>, Option<FieldMap>)> = db.all(
        "SELECT sequence, undo, snapshot FROM parties
         WHERE entity = ?1 AND sequence >= ?2 AND undo IS NOT NULL ORDER BY sequence LIMIT ?3",
        values![id, first, SNAPSHOT_REVISIONS],
        |row| Ok((row.take()?, row.take()?, row.take()?)),
    )?;
    if let Some(place) = writes.iter().position(|(.., snapshot)| snapshot.is_some()) {
        writes.truncate(place + 1);
    }
    let mut record = match writes.last_mut().and_then(|(.., snapshot)| snapshot.take()) {
        Some(snapshot) => snapshot.0,
        None => load_record(db, id)?.ok_or_else(damaged)?.fields.0,
    };
    for (sequence, undo, _) in writes.into_iter().rev() {
        if let Some(party) = deltas.remove(&(id, sequence)) {
            party.before.0 = apply(&party.before.0, &record)?;
            party.after.0 = apply(&party.after.0, &record)?;
        }
        record = apply(&undo, &record)?;
    }
    if deltas.contains_key(&(id, first)) { Err(damaged()) } else { Ok(()) }
}

/// Each transaction keeps its cause, so that no request and no purchase can apply again.
pub fn prune(db: &mut (impl Database + ?Sized), age: Duration) -> Result<u32> {
    let cutoff = db.now()?.saturating_sub(age.as_millis() as u64);
    let read = |row: &mut Row| Ok((row.take::<u64>()?, row.take::<u64>()?));
    let (pruned, undated_at) = db
        .one("SELECT sequence, undated_at FROM pruning", values![], read)?
        .ok_or(StoreError::Foreign)?;
    let oldest = db.all(
        "SELECT sequence, coalesce(committed_at, ?2) FROM transactions
         WHERE sequence > ?1 ORDER BY sequence LIMIT ?3",
        values![pruned, undated_at, MAX_PRUNED],
        read,
    )?;
    let old =
        Vec::from_iter(oldest.into_iter().take_while(|&(_, committed_at)| committed_at < cutoff));
    if let Some(&(last, _)) = old.last() {
        for table in ["parties", "row_changes"] {
            let statement = format!("DELETE FROM {table} WHERE sequence > ?1 AND sequence <= ?2");
            db.run(&statement, values![pruned, last])?;
        }
        db.run(
            "UPDATE transactions SET input = NULL, sender = NULL, reply = NULL
             WHERE sequence > ?1 AND sequence <= ?2",
            values![pruned, last],
        )?;
        db.run("UPDATE pruning SET sequence = ?1", values![last])?;
    }
    Ok(old.len() as u32)
}
