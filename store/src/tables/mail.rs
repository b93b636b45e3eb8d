//! The table `mail`: messages that have been committed, and not yet read.

use worldmesh_shared::id::{EntityId, RequestId};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::shard::Shard;

use super::{is_among_shards, shard_marks};
use crate::sql::{Database, Queries, Result, Row, values};

/// A write of unknown outcome is repeated, so the mail may be there already.
pub fn add(db: &mut (impl Database + ?Sized), mail: &Mail) -> Result<()> {
    let Mail { key, from, to, reader, message } = mail;
    db.run(
        "INSERT INTO mail (key, sender, addressee, shard, is_for_body, message)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING",
        values![*key, *from, *to, Shard::of(*to).0, *reader == Reader::Body, *message],
    )
}

pub fn remove(db: &mut (impl Database + ?Sized), key: RequestId) -> Result<()> {
    db.run("DELETE FROM mail WHERE key = ?1", values![key])
}

pub fn load(
    db: &mut (impl Database + ?Sized),
    to: EntityId,
    reader: Reader,
    limit: u32,
) -> Result<Vec<Mail>> {
    db.all(
        "SELECT key, sender, message FROM mail
         WHERE addressee = ?1 AND is_for_body = ?2 AND is_set_aside = 0 ORDER BY sequence LIMIT ?3",
        values![to, reader == Reader::Body, limit],
        |row| Ok(Mail { key: row.take()?, from: row.take()?, to, reader, message: row.take()? }),
    )
}

pub fn find(
    db: &mut (impl Database + ?Sized),
    shards: &[Shard],
) -> Result<Vec<(EntityId, Reader)>> {
    let query = format!(
        "SELECT DISTINCT addressee, is_for_body FROM mail WHERE is_set_aside = 0 AND {} ORDER BY 1, 2",
        is_among_shards("shard")
    );
    let read =
        |row: &mut Row| Ok((row.take()?, if row.take()? { Reader::Body } else { Reader::Record }));
    db.all(&query, values![shard_marks(shards)], read)
}

pub fn set_aside(db: &mut (impl Database + ?Sized), key: RequestId) -> Result<()> {
    db.run("UPDATE mail SET is_set_aside = 1 WHERE key = ?1", values![key])
}

/// Brings back what was set aside in these shards.
pub fn revive(db: &mut (impl Database + ?Sized), shards: &[Shard]) -> Result<()> {
    let among = is_among_shards("shard");
    let statement = format!("UPDATE mail SET is_set_aside = 0 WHERE is_set_aside = 1 AND {among}");
    db.run(&statement, values![shard_marks(shards)])
}
