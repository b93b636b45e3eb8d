//! The store for many machines: the schema `worldmesh` of a PostgreSQL database.
//!
//! Each store is one connection, which is dropped at any failure and made again by the next call. It
//! blocks, so it must be used outside async code.

mod url;

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use tokio::runtime::Runtime;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;
use worldmesh_transport::random_bytes;

use crate::StoreError;
use crate::migration::finish_step;
use crate::sql::{Access, Database, Queries, Result, Row, Value, steps_from, values};

/// A released step never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
];

/// How long any one answer may take.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Statements that are sent together, without waiting for each other. `try_join_all` promises no order
/// for more than 30.
const MAX_PIPELINE: usize = 30;
/// The first halves of advisory locks' keys: one lock on all terms, and one for each store's writes.
const TERMS_LOCK: i32 = 0x574d_5348;
const WRITER_LOCK: i32 = TERMS_LOCK + 1;
/// The server ends a transaction whose process has frozen, since it holds up a new term. A commit is
/// on disk before it is acknowledged, whatever the server's default. A statement is planned once, perhaps while its table
/// is empty, and each is written for an index.
const SESSION: &str = "SET search_path = worldmesh; SET idle_in_transaction_session_timeout = '2s';
    SET lock_timeout = '8s'; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

pub struct PostgresStore {
    config: Config,
    tls: MakeRustlsConnect,
    /// Tells this store's writes from all others', across its connections.
    writer: i32,
    session: Option<Session>,
    is_in_transaction: bool,
}

struct Session {
    client: Client,
    statements: BTreeMap<String, Statement>,
    unsent: Vec<(Statement, Vec<Value>)>,
    runtime: Waiter,
}

/// A runtime that may be dropped inside another.
struct Waiter(Option<Runtime>);

impl std::ops::Deref for Waiter {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(item) = self.0.take() {
            Runtime::shutdown_background(item);
        }
    }
}

/// The library's own message names only the kind of error.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

fn wait<T>(
    runtime: &Runtime,
    answer: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    match runtime.block_on(async { tokio::time::timeout(TIMEOUT, answer).await }) {
        Ok(outcome) => outcome.map_err(|error| StoreError::Failed(explain(&error))),
        Err(_) => Err(StoreError::Failed(format!("PostgreSQL did not answer in {TIMEOUT:?}"))),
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
        let (config, tls) = url::parse(url)?;
        let writer = i32::from_le_bytes(random_bytes());
        Ok(Self { config, tls, writer, session: None, is_in_transaction: false })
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

    /// Runs statements that take no parameters.
    pub fn batch(&mut self, statements: &str) -> Result<()> {
        self.with_session(|session| {
            session.flush()?;
            wait(&session.runtime, session.client.batch_execute(statements))
        })
    }

    fn connect(&self) -> Result<Session> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Waiter(Some(runtime.map_err(|error| StoreError::Failed(error.to_string()))?));
        let (client, connection) = wait(&runtime, self.config.connect(self.tls.clone()))?;
        runtime.spawn(connection);
        // A commit on the last connection may still be under way, and no read may overtake it.
        let start =
            format!("{SESSION}; SELECT pg_advisory_xact_lock({WRITER_LOCK}, {})", self.writer);
        wait(&runtime, client.batch_execute(&start))?;
        Ok(Session { client, statements: BTreeMap::new(), unsent: Vec::new(), runtime })
    }

    fn with_session<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        // The server may have ended it while it was idle, which shows only when its task runs.
        let is_alive = |session: &Session| {
            self.is_in_transaction || {
                session.runtime.block_on(tokio::task::yield_now());
                session.runtime.block_on(tokio::task::yield_now());
                !session.client.is_closed()
            }
        };
        let mut session = match self.session.take().filter(is_alive) {
            Some(session) => session,
            None if self.is_in_transaction => {
                return Err(StoreError::Failed("the connection was lost".into()));
            }
            None => self.connect()?,
        };
        let outcome = work(&mut session)?;
        self.session = Some(session);
        Ok(outcome)
    }
}

impl Session {
    fn prepared(&mut self, text: &str) -> Result<Statement> {
        if !self.statements.contains_key(text) {
            let statement = wait(&self.runtime, self.client.prepare(&text.replace('?', "$")))?;
            self.statements.insert(text.into(), statement);
        }
        Ok(self.statements[text].clone())
    }

    fn flush(&mut self) -> Result<()> {
        // A request is sent when its future is first polled, and these are polled in order.
        let client = &self.client;
        let requests = self.unsent.drain(..).map(|(statement, values)| async move {
            client.execute_raw(&statement, parameters(&statement, values)).await
        });
        wait(&self.runtime, try_join_all(requests)).map(drop)
    }
}

fn parameters(statement: &Statement, values: Vec<Value>) -> Vec<Box<dyn ToSql + Sync>> {
    let parameter = |(value, kind): (Value, &Type)| -> Box<dyn ToSql + Sync> {
        match value {
            Value::Integer(number) => Box::new(number),
            Value::Text(text) => Box::new(text),
            Value::Bytes(bytes) => Box::new(bytes),
            Value::Null if *kind == Type::INT8 => Box::new(None::<i64>),
            Value::Null if *kind == Type::BYTEA => Box::new(None::<Vec<u8>>),
            Value::Null => Box::new(None::<String>),
        }
    };
    values.into_iter().zip(statement.params()).map(parameter).collect()
}

fn row_from(row: &tokio_postgres::Row) -> Result<Row> {
    let values = row.columns().iter().enumerate().map(|(index, column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<_>>(index)?.map(Value::Integer),
            Type::BYTEA => row.try_get::<_, Option<_>>(index)?.map(Value::Bytes),
            _ => row.try_get::<_, Option<_>>(index)?.map(Value::Text),
        };
        Ok(value.unwrap_or(Value::Null))
    });
    let values: std::result::Result<Vec<_>, _> = values.collect();
    Ok(Row(values.map_err(|error| StoreError::Failed(explain(&error)))?.into_iter()))
}

impl Database for PostgresStore {
    fn begin(&mut self, access: Access) -> Result<()> {
        let own = format!("SELECT pg_advisory_xact_lock({WRITER_LOCK}, {})", self.writer);
        let patient = "SET LOCAL idle_in_transaction_session_timeout = '60s'";
        self.batch(&match access {
            Access::Snapshot => format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {patient}"),
            Access::Plain => format!("BEGIN ISOLATION LEVEL READ COMMITTED; {own}"),
            Access::Write => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; {own}, pg_advisory_xact_lock_shared({TERMS_LOCK}, 0)"
            ),
            Access::Raise => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; {own}, pg_advisory_xact_lock({TERMS_LOCK}, 0)"
            ),
        })?;
        self.is_in_transaction = true;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.batch("COMMIT")?;
        self.is_in_transaction = false;
        Ok(())
    }

    fn abandon(&mut self) {
        self.session = None;
        self.is_in_transaction = false;
    }

    fn run(&mut self, statement: &str, values: Vec<Value>) -> Result<()> {
        self.with_session(|session| {
            let statement = session.prepared(statement)?;
            session.unsent.push((statement, values));
            if session.unsent.len() < MAX_PIPELINE { Ok(()) } else { session.flush() }
        })
    }

    fn each(
        &mut self,
        query: &str,
        values: Vec<Value>,
        visit: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        self.with_session(|session| {
            session.flush()?;
            let query = session.prepared(query)?;
            let rows = session.client.query_raw(&query, parameters(&query, values));
            let mut rows = std::pin::pin!(wait(&session.runtime, rows)?);
            while let Some(row) = wait(&session.runtime, rows.try_next())? {
                visit(row_from(&row)?)?;
            }
            Ok(())
        })
    }

    fn for_update(&self) -> &'static str {
        " FOR UPDATE"
    }

    fn now(&mut self) -> Result<u64> {
        let query = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
        Ok(self.one(query, values![], Row::take)?.unwrap_or(0))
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
