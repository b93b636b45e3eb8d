//! The store for many machines: the schema `worldmesh` of a PostgreSQL database.
//!
//! Each store is one connection, which is dropped at any failure and made again by the next call. It
//! blocks, so it must be used outside async code.
//!
//! Nothing on the server outlasts a transaction: no setting, no lock and no prepared statement. So a pooler may give
//! each transaction to another of its connections.

mod servers;
mod session;
mod tls;
mod url;

use std::error::Error;

use worldmesh_transport::random_bytes;

use crate::StoreError;
use crate::migration::finish_step;
use crate::sql::{Access, Batch, Database, Queries, Result, Row, Value, steps_from, values};
use servers::Servers;
use session::{Session, Statement, has_repeats};

/// A released step never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
    include_str!("format-5.sql"),
];

/// Statements are sent together, without waiting for each other, until they are about this large.
const MAX_UNSENT_BYTES: usize = 16 << 20;
/// The first halves of advisory locks' keys: one lock on all terms, and one for each store's writes.
const TERMS_LOCK: i32 = 0x574d_5348;
const WRITER_LOCK: i32 = TERMS_LOCK + 1;
/// The server ends a transaction whose process has frozen, since it holds up a new term. A commit is on disk before it is
/// acknowledged, whatever the server's default. Each statement is written for an index, also while its table is nearly empty.
const SETTINGS: &str = "SET LOCAL search_path = worldmesh; SET LOCAL idle_in_transaction_session_timeout = '2s';
    SET LOCAL lock_timeout = '8s'; SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

pub struct PostgresStore {
    servers: Servers,
    /// Tells this store's writes from all others', across its connections.
    writer: i32,
    session: Option<Session>,
    transaction: Transaction,
    unsent: Vec<Statement>,
    unsent_bytes: usize,
    round_trips: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transaction {
    None,
    /// Its `BEGIN` has yet to be sent.
    Unsent,
    Open,
}

type Visit<'a> = &'a mut dyn FnMut(usize, Row) -> Result<()>;

/// The library's own message names only the kind of error.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl PostgresStore {
    /// Opens the store, making or migrating it if need be. One that it refuses is left untouched.
    pub fn open(url: &str) -> Result<Self> {
        let mut store = Self::at(url)?;
        if !store.missing_steps()?.is_empty() {
            store.within(Access::Raise, |store| {
                let steps = store.missing_steps()?;
                if store.count("pg_namespace WHERE nspname = 'worldmesh'")? == 0 {
                    store.batch("CREATE SCHEMA worldmesh")?;
                }
                // Rekeying a large store thinks for a while between its statements.
                store.batch("SET LOCAL idle_in_transaction_session_timeout = '10min'")?;
                for (step, format) in steps.iter().zip(MIGRATIONS.len() - steps.len() + 1..) {
                    store.batch(step)?;
                    finish_step(store, format)?;
                }
                store.run("UPDATE format SET version = ?1", values![MIGRATIONS.len() as u32])
            })?;
        }
        Ok(store)
    }

    /// Opens it without making or migrating anything.
    pub fn open_as_it_is(url: &str) -> Result<Self> {
        let mut store = Self::at(url)?;
        match store.missing_steps()?.len() {
            0 => Ok(store),
            steps if steps == MIGRATIONS.len() => Err(StoreError::Foreign),
            _ => Err(StoreError::Failed(
                "it has an older format: make a backup with the release that runs, and check that"
                    .into(),
            )),
        }
    }

    fn at(url: &str) -> Result<Self> {
        Ok(Self {
            servers: url::parse(url)?,
            writer: i32::from_le_bytes(random_bytes()),
            session: None,
            transaction: Transaction::None,
            unsent: Vec::new(),
            unsent_bytes: 0,
            round_trips: 0,
        })
    }

    fn count(&mut self, rows: &str) -> Result<u32> {
        Ok(self.one(&format!("SELECT count(*) FROM {rows}"), values![], Row::take)?.unwrap_or(0))
    }

    fn missing_steps(&mut self) -> Result<&'static [&'static str]> {
        let tables = "pg_tables WHERE schemaname = 'worldmesh'";
        if self.count(tables)? == 0 {
            return Ok(MIGRATIONS);
        }
        if self.count(&format!("{tables} AND tablename = 'format'"))? == 0 {
            return Err(StoreError::Foreign);
        }
        let found = self.one("SELECT version FROM format", values![], Row::take)?;
        steps_from(found.ok_or(StoreError::Foreign)?, MIGRATIONS)
    }

    /// Runs statements that take no parameters. Outside a transaction, they must name the schema.
    pub fn batch(&mut self, statements: &str) -> Result<()> {
        self.unsent.push(Statement::Script(statements.into()));
        self.flush()
    }

    /// How often it has waited for the server, apart from connecting.
    pub fn round_trips(&self) -> u64 {
        self.round_trips
    }

    fn queue(&mut self, statement: Statement) -> Result<()> {
        self.unsent_bytes += statement.bytes();
        self.unsent.push(statement);
        if self.unsent_bytes < MAX_UNSENT_BYTES { Ok(()) } else { self.flush() }
    }

    /// Outside a transaction, the queries get one of their own.
    fn ask(&mut self, queries: Vec<Statement>, visit: Visit<'_>) -> Result<()> {
        let is_alone = self.transaction == Transaction::None;
        self.unsent
            .extend(is_alone.then(|| Statement::Script(format!("BEGIN READ ONLY; {SETTINGS}"))));
        let first = self.unsent.len();
        self.unsent.extend(queries);
        self.unsent.extend(is_alone.then(|| Statement::Script("COMMIT".into())));
        self.send(&mut |place, row| {
            place.checked_sub(first).map_or(Ok(()), |place| visit(place, row))
        })
    }

    fn flush(&mut self) -> Result<()> {
        self.send(&mut |_, _| Ok(()))
    }

    /// A connection may have been lost while it was idle. What has begun no transaction yet then goes on a new one.
    fn send(&mut self, visit: Visit<'_>) -> Result<()> {
        let statements = std::mem::take(&mut self.unsent);
        self.unsent_bytes = 0;
        let is_open = self.transaction == Transaction::Open;
        let mut may_repeat = !is_open && self.session.is_some();
        loop {
            let session = match self.session.take() {
                Some(session) => session,
                None if is_open => {
                    return Err(StoreError::Failed("the connection was lost".into()));
                }
                // A commit on the last connection may still be under way, and no read may overtake it.
                // The wait has a timeout, or each try would leave a connection on the server.
                None => {
                    let first = format!("BEGIN; {SETTINGS}; {}; COMMIT", self.own_lock());
                    Session::open(&first, &mut self.servers)?
                }
            };
            let prepares = is_open && has_repeats(&statements);
            self.round_trips += 1 + u64::from(prepares);
            let outcome = session.send(&statements, prepares, &mut |place, row| {
                may_repeat = false;
                visit(place, row)
            });
            match outcome {
                Ok(()) => self.session = Some(session),
                Err(failure) if failure.has_lost_connection && std::mem::take(&mut may_repeat) => {
                    continue;
                }
                Err(failure) => return Err(failure.error),
            }
            if self.transaction == Transaction::Unsent {
                self.transaction = Transaction::Open;
            }
            return Ok(());
        }
    }

    fn own_lock(&self) -> String {
        format!("SELECT pg_advisory_xact_lock({WRITER_LOCK}, {})", self.writer)
    }
}

impl Database for PostgresStore {
    fn begin(&mut self, access: Access) -> Result<()> {
        let write =
            format!("BEGIN ISOLATION LEVEL READ COMMITTED; {SETTINGS}; {}", self.own_lock());
        self.transaction = Transaction::Unsent;
        self.queue(Statement::Script(match access {
            Access::Snapshot => format!(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {SETTINGS};
                 SET LOCAL idle_in_transaction_session_timeout = '60s'"
            ),
            Access::Plain => write,
            Access::Write => format!("{write}, pg_advisory_xact_lock_shared({TERMS_LOCK}, 0)"),
            Access::Raise => format!("{write}, pg_advisory_xact_lock({TERMS_LOCK}, 0)"),
        }))
    }

    fn finish(&mut self) -> Result<()> {
        // No `COMMIT` leaves before this store holds its lock, or before what it has prepared is closed again.
        if self.transaction == Transaction::Unsent || has_repeats(&self.unsent) {
            self.flush()?;
        }
        self.batch("COMMIT")?;
        self.transaction = Transaction::None;
        Ok(())
    }

    fn abandon(&mut self) {
        self.session = None;
        self.transaction = Transaction::None;
        self.unsent.clear();
        self.unsent_bytes = 0;
    }

    fn run(&mut self, statement: &str, values: Vec<Value>) -> Result<()> {
        self.queue(Statement::single(statement, values))
    }

    fn run_batch(&mut self, batch: Batch) -> Result<()> {
        if batch.rows.is_empty() { Ok(()) } else { self.queue(batch.into()) }
    }

    fn each(
        &mut self,
        query: &str,
        values: Vec<Value>,
        visit: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        self.ask(vec![Statement::single(query, values)], &mut |_, row| visit(row))
    }

    fn each_of_all(&mut self, queries: Vec<Batch>, visit: Visit<'_>) -> Result<()> {
        self.ask(queries.into_iter().map(Into::into).collect(), visit)
    }

    fn for_update(&self) -> &'static str {
        " FOR UPDATE"
    }

    fn position(&self) -> &'static str {
        "strpos"
    }

    fn clock(&self) -> Batch {
        Batch::plain("SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)")
    }

    fn size(&mut self) -> Result<u64> {
        let query =
            "SELECT CAST(coalesce(sum(pg_total_relation_size(oid)), 0) AS BIGINT) FROM pg_class
            WHERE relkind = 'r' AND relnamespace = CAST('worldmesh' AS regnamespace)";
        Ok(self.one(query, values![], Row::take)?.unwrap_or(0))
    }

    fn resume_sequence(&mut self, table: &str) -> Result<()> {
        self.batch(&format!(
            "SELECT setval(pg_get_serial_sequence('{table}', 'sequence'), max(sequence)) FROM {table}"
        ))
    }
}
