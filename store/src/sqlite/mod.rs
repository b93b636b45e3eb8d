//! The embedded store: one SQLite file in WAL mode, shared by the processes of one machine.

mod bodies;
mod mail;
mod transactions;

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior};
use worldmesh_shared::id::{EntityId, RequestId, Term};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::shard::Shard;

use crate::{
    BodyWrite, Cause, Commit, Entry, Holdings, SavedBody, SavedCluster, SavedRecord, Store,
    StoreError, Verdict,
};

/// "WMSH", in the file's header.
const APPLICATION_ID: u32 = 0x574d_5348;
/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Step n brings a store from format n to n + 1. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];
const CACHED_STATEMENTS: usize = 32;

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!("a stored value is damaged: {error}"))
    }
}

pub struct SqliteStore(Connection);

impl SqliteStore {
    /// Opens the store, making or migrating it if need be. One that it refuses is left untouched.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Self::prepare(Connection::open(path)?)
    }

    /// A new store that is lost when it is dropped: that of a cluster on the virtual clock.
    pub fn in_memory() -> Result<Self, StoreError> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(mut connection: Connection) -> Result<Self, StoreError> {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        connection.busy_timeout(BUSY_TIMEOUT)?;
        migrate(&mut connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(Self(connection))
    }

    fn write<T>(
        &mut self,
        write: impl FnOnce(&Transaction<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let outcome = write(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }
}

fn migrate(connection: &mut Connection) -> Result<(), StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |query| transaction.query_row(query, [], |row| row.get::<_, u32>(0));
    let (found, known) = (number("PRAGMA user_version")?, MIGRATIONS.len() as u32);
    let is_blank = found == 0 && number("SELECT count(*) FROM sqlite_schema")? == 0;
    if !is_blank && number("PRAGMA application_id")? != APPLICATION_ID {
        return Err(StoreError::Foreign);
    }
    if found > known {
        return Err(StoreError::Newer { found, known });
    }
    if found < known {
        MIGRATIONS[found as usize..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", known)?;
    }
    Ok(transaction.commit()?)
}

fn terms(connection: &Connection) -> rusqlite::Result<Vec<Term>> {
    let mut query = connection.prepare_cached("SELECT term FROM shards ORDER BY shard")?;
    query.query_map([], |row| row.get(0).map(Term))?.collect()
}

/// Whether `term` is that of the entity's shard.
fn is_current(terms: &[Term], id: EntityId, term: Term) -> bool {
    terms.get(usize::from(Shard::of(id).0)) == Some(&term)
}

fn signed(id: EntityId) -> i64 {
    id.0.cast_signed()
}

fn unsigned(row: &Row<'_>, column: &str) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

fn optional_id(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<EntityId>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(|id| EntityId(id.cast_unsigned())))
}

fn request_id(row: &Row<'_>, column: &str) -> rusqlite::Result<RequestId> {
    row.get(column).map(u128::from_be_bytes).map(RequestId)
}

impl Store for SqliteStore {
    fn load_cluster(&mut self) -> Result<SavedCluster, StoreError> {
        let transaction = self.0.transaction()?;
        let state = transaction.query_row("SELECT state FROM cluster", [], |row| row.get(0));
        let state: Option<String> = state.optional()?;
        let cluster = state.map(|state| serde_json::from_str(&state)).transpose()?;
        Ok(SavedCluster { terms: terms(&transaction)?, ..cluster.unwrap_or_default() })
    }

    fn save_cluster(&mut self, cluster: &SavedCluster) -> Result<(), StoreError> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction
            .execute("REPLACE INTO cluster VALUES (0, ?)", [serde_json::to_string(cluster)?])?;
        for (shard, term) in (0u32..).zip(&cluster.terms) {
            let mut raise = transaction.prepare_cached(
                "INSERT INTO shards VALUES (?1, ?2) ON CONFLICT DO UPDATE SET term = ?2 WHERE term < ?2",
            )?;
            raise.execute([shard, term.0])?;
        }
        Ok(transaction.commit()?)
    }

    fn take_over(&mut self, shards: &[Shard]) -> Result<Holdings, StoreError> {
        self.write(|transaction| {
            let mut holdings =
                Holdings { addressees: mail::revive(transaction, shards)?, ..Holdings::default() };
            shards
                .iter()
                .try_for_each(|&shard| bodies::gather(transaction, shard, &mut holdings))?;
            Ok(holdings)
        })
    }

    fn load_body(&mut self, id: EntityId) -> Result<Option<SavedBody>, StoreError> {
        bodies::load(&self.0, id)
    }

    fn write_bodies(&mut self, writes: &[BodyWrite]) -> Result<Vec<EntityId>, StoreError> {
        self.write(|transaction| {
            let (terms, mut fenced) = (terms(transaction)?, Vec::new());
            for write in writes {
                match is_current(&terms, write.id, write.term) {
                    true => bodies::write(transaction, write)?,
                    false => fenced.push(write.id),
                }
            }
            Ok(fenced)
        })
    }

    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>, StoreError> {
        Ok(transactions::load_record(&self.0, id)?)
    }

    fn commit(&mut self, commits: &[Commit]) -> Result<Vec<Verdict>, StoreError> {
        self.write(|transaction| {
            let terms = terms(transaction)?;
            commits
                .iter()
                .map(|commit| Ok(transactions::commit(transaction, &terms, commit)?))
                .collect()
        })
    }

    fn has_committed(&mut self, cause: &Cause) -> Result<bool, StoreError> {
        Ok(transactions::has_committed(&self.0, cause)?)
    }

    fn entries(&mut self, id: EntityId, after: u64, limit: u32) -> Result<Vec<Entry>, StoreError> {
        Ok(transactions::entries(&self.0, id, after, limit)?)
    }

    fn load_mail(
        &mut self,
        to: EntityId,
        reader: Reader,
        limit: u32,
    ) -> Result<Vec<Mail>, StoreError> {
        Ok(mail::load(&self.0, to, reader, limit)?)
    }

    fn set_aside(&mut self, key: RequestId) -> Result<(), StoreError> {
        Ok(mail::set_aside(&self.0, key)?)
    }
}
