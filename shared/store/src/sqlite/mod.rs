//! The embedded store: one SQLite file in WAL mode, shared by the processes of one machine.

use std::fs::{File, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, OpenFlags, params_from_iter};

use crate::StoreError;
use crate::migration::finish_step;
use crate::sql::{
    Access, Batch, ColumnType, Database, Queries, Result, Row, Value, steps_from, values,
};

/// "WMSH", in the file's header.
const APPLICATION_ID: u32 = 0x574d_5348;
/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A released step never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
    include_str!("format-5.sql"),
];
const CACHED_STATEMENTS: usize = 160;

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

pub struct SqliteStore {
    connection: Connection,
    /// On the virtual clock: the time that stands in for the system's.
    virtual_time: Option<Duration>,
}

impl SqliteStore {
    /// Opens the store, making or migrating it if need be. One that it refuses is left untouched.
    pub fn open(path: &Path) -> Result<Self> {
        keep_private(path).map_err(|error| StoreError::Failed(error.to_string()))?;
        let store = Self::prepare(Connection::open(path)?)?;
        store.connection.pragma_update(None, "journal_mode", "WAL")?;
        store.connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(store)
    }

    /// Makes a store that is whole in its one file, for a backup.
    pub fn create_portable(path: &Path) -> Result<Self> {
        Self::prepare(Connection::open(path)?)
    }

    /// Opens a backup without writing to it. One of an older format is migrated in a private copy.
    pub fn open_backup(path: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let backup = Self { connection, virtual_time: None };
        match backup.missing_steps()?.len() {
            0 => Ok(backup),
            steps if steps == MIGRATIONS.len() => Err(StoreError::Foreign),
            _ => {
                let mut copy = Connection::open("")?;
                rusqlite::backup::Backup::new(&backup.connection, &mut copy)?.step(-1)?;
                Self::prepare(copy)
            }
        }
    }

    /// A new store that is lost when it is dropped: that of a cluster on the virtual clock.
    pub fn in_memory() -> Result<Self> {
        let mut store = Self::prepare(Connection::open_in_memory()?)?;
        // So that a seed gives the same cursors each time.
        store.run("UPDATE secrets SET cursor_key = zeroblob(length(cursor_key))", Vec::new())?;
        Ok(store)
    }

    /// Moves all that is in the write-ahead log into the store's own file, so that a copy of that is whole.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.each("PRAGMA wal_checkpoint(TRUNCATE)", Vec::new(), &mut |_| Ok(()))
    }

    pub fn set_virtual_time(&mut self, time: Duration) {
        self.virtual_time = Some(time);
    }

    fn prepare(connection: Connection) -> Result<Self> {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // Otherwise a statement with a range or a limit among its parameters is compiled anew at each call.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let mut store = Self { connection, virtual_time: None };
        // Asked twice, so that a store which is up to date opens while another process writes.
        if !store.within(Access::Snapshot, |store| store.missing_steps())?.is_empty() {
            store.within(Access::Raise, |store| {
                let steps = store.missing_steps()?;
                for (step, format) in steps.iter().zip(MIGRATIONS.len() - steps.len() + 1..) {
                    store.connection.execute_batch(step)?;
                    finish_step(store, format)?;
                }
                let connection = &store.connection;
                connection.pragma_update(None, "application_id", APPLICATION_ID)?;
                Ok(connection.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?)
            })?;
        }
        Ok(store)
    }

    fn missing_steps(&self) -> Result<&'static [&'static str]> {
        let number = |query| self.connection.query_row(query, [], |row| row.get::<_, u32>(0));
        let found = number("PRAGMA user_version")?;
        let is_blank = found == 0 && number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_blank && number("PRAGMA application_id")? != APPLICATION_ID {
            return Err(StoreError::Foreign);
        }
        steps_from(found, MIGRATIONS)
    }
}

/// It holds password hashes. SQLite gives its other two files the mode of this one.
fn keep_private(path: &Path) -> std::io::Result<()> {
    // To close a file would drop the locks that this process's other connections have on it.
    if !path.exists() {
        File::options().append(true).create(true).mode(0o600).open(path)?;
    }
    for ending in ["", "-wal", "-shm"] {
        let mut file = path.as_os_str().to_owned();
        file.push(ending);
        // Only its owner can change the mode, and another who may open it was meant to.
        if std::fs::metadata(&file).is_ok_and(|it| it.permissions().mode() & 0o007 != 0) {
            let _ = std::fs::set_permissions(file, Permissions::from_mode(0o600));
        }
    }
    Ok(())
}

impl ToSql for Value {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(place)
    }
}

fn value_from(stored: ValueRef<'_>) -> Value {
    match stored {
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
    }
}

fn text_of(batch: &Batch) -> String {
    let places = Vec::from_iter((1..=batch.columns.len()).map(|place| format!("?{place}")));
    batch.text_with(&format!("SELECT {}", places.join(", ")))
}

impl Database for SqliteStore {
    /// There is one writer at a time, which keeps every kind of access apart.
    fn begin(&mut self, access: Access) -> Result<()> {
        self.run(if access == Access::Snapshot { "BEGIN" } else { "BEGIN IMMEDIATE" }, Vec::new())
    }

    fn finish(&mut self) -> Result<()> {
        self.run("COMMIT", Vec::new())
    }

    fn abandon(&mut self) {
        // Some failures have rolled back already.
        let _ = self.run("ROLLBACK", Vec::new());
    }

    fn run(&mut self, statement: &str, values: Vec<Value>) -> Result<()> {
        self.connection.prepare_cached(statement)?.execute(params_from_iter(values))?;
        Ok(())
    }

    fn run_batch(&mut self, batch: Batch) -> Result<()> {
        let mut statement = self.connection.prepare_cached(&text_of(&batch))?;
        for values in batch.rows {
            statement.execute(params_from_iter(values))?;
        }
        Ok(())
    }

    fn each(
        &mut self,
        query: &str,
        values: Vec<Value>,
        visit: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let mut query = self.connection.prepare_cached(query)?;
        let columns = query.column_count();
        let mut rows = query.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            let values = (0..columns).map(|column| row.get_ref(column).map(value_from));
            visit(Row(values.collect::<rusqlite::Result<Vec<_>>>()?.into_iter()))?;
        }
        Ok(())
    }

    fn each_of_all(
        &mut self,
        queries: Vec<Batch>,
        visit: &mut dyn FnMut(usize, Row) -> Result<()>,
    ) -> Result<()> {
        for (place, query) in queries.into_iter().enumerate() {
            let text = text_of(&query);
            for values in query.rows {
                self.each(&text, values, &mut |row| visit(place, row))?;
            }
        }
        Ok(())
    }

    fn for_update(&self) -> &'static str {
        ""
    }

    fn position(&self) -> &'static str {
        "instr"
    }

    fn clock(&self) -> Batch {
        let system_time = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let now = self.virtual_time.unwrap_or_else(system_time).as_millis() as u64;
        Batch::new("SELECT now FROM given", &[("now", ColumnType::Integer)], [values![now]])
    }

    fn size(&mut self) -> Result<u64> {
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.one(query, Vec::new(), Row::take)?.unwrap_or(0))
    }

    fn resume_sequence(&mut self, _: &str) -> Result<()> {
        Ok(())
    }
}
