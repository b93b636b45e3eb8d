//! The table `mail`: messages that have been committed, and not yet read.

use rusqlite::{Connection, Result, Row, params};
use worldmesh_shared::fields::Payload;
use worldmesh_shared::id::{EntityId, RequestId};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::shard::Shard;

use super::{request_id, signed, unsigned};

/// A write of unknown outcome is repeated, so the mail may be there already.
pub fn add(connection: &Connection, mail: &Mail) -> Result<()> {
    let Mail { key, from, to, reader, message } = mail;
    let mut insert = connection.prepare_cached(
        "INSERT OR IGNORE INTO mail (key, sender, addressee, shard, is_for_body, message)
         VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    let (shard, is_for_body) = (Shard::of(*to).0, *reader == Reader::Body);
    insert
        .execute(params![
            key.0.to_be_bytes(),
            signed(*from),
            signed(*to),
            shard,
            is_for_body,
            message.0
        ])
        .map(drop)
}

/// Returns whether it was there.
pub fn remove(connection: &Connection, key: RequestId) -> Result<bool> {
    Ok(connection
        .prepare_cached("DELETE FROM mail WHERE key = ?")?
        .execute([key.0.to_be_bytes()])?
        > 0)
}

pub fn load(
    connection: &Connection,
    to: EntityId,
    reader: Reader,
    limit: u32,
) -> Result<Vec<Mail>> {
    let mut query = connection.prepare_cached(
        "SELECT key, sender, message FROM mail
         WHERE addressee = ? AND is_for_body = ? AND NOT is_set_aside ORDER BY sequence LIMIT ?",
    )?;
    let read = |row: &Row<'_>| {
        let (key, from) = (request_id(row, "key")?, EntityId(unsigned(row, "sender")?));
        Ok(Mail { key, from, to, reader, message: Payload(row.get("message")?) })
    };
    query.query_map(params![signed(to), reader == Reader::Body, limit], read)?.collect()
}

pub fn set_aside(connection: &Connection, key: RequestId) -> Result<()> {
    connection
        .execute("UPDATE mail SET is_set_aside = 1 WHERE key = ?", [key.0.to_be_bytes()])
        .map(drop)
}

/// Brings back what was set aside in these shards, and returns their records that have mail.
pub fn revive(connection: &Connection, shards: &[Shard]) -> Result<Vec<EntityId>> {
    let shards = format!("{:?}", Vec::from_iter(shards.iter().map(|shard| shard.0)));
    let in_shards = "NOT is_for_body AND shard IN (SELECT value FROM json_each(?))";
    connection.execute(
        &format!("UPDATE mail SET is_set_aside = 0 WHERE is_set_aside AND {in_shards}"),
        [&shards],
    )?;
    let mut query = connection
        .prepare(&format!("SELECT DISTINCT addressee FROM mail WHERE {in_shards} ORDER BY 1"))?;
    query.query_map([&shards], |row| unsigned(row, "addressee").map(EntityId))?.collect()
}
