//! The embedded store: one SQLite file in WAL mode, shared by the processes of one machine.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use worldmesh_shared::body::{Fields, Radii};
use worldmesh_shared::game::Random;
use worldmesh_shared::geometry::Point;
use worldmesh_shared::id::{EntityId, Epoch, Incarnation, SpaceId, Term};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::shard::Shard;

use crate::{SavedCluster, SavedRecord, Store, StoreError};

/// "WMSH", in the file's header.
const APPLICATION_ID: u32 = 0x574d_5348;
/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Step n brings a store from format n to n + 1. A released step never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE cluster (id INTEGER PRIMARY KEY CHECK (id = 0), state TEXT NOT NULL) STRICT;
    CREATE TABLE shards (shard INTEGER PRIMARY KEY, term INTEGER NOT NULL) STRICT;
    CREATE TABLE records (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        epoch_term INTEGER NOT NULL,
        epoch_counter INTEGER NOT NULL,
        incarnation INTEGER NOT NULL,
        space INTEGER NOT NULL,
        x INTEGER NOT NULL, -- x, y, z and the radii are in 256ths of a unit
        y INTEGER NOT NULL,
        z INTEGER NOT NULL,
        yaw INTEGER NOT NULL, -- 65536 to a turn
        random INTEGER NOT NULL,
        timers TEXT NOT NULL, -- JSON
        watch_radius INTEGER,
        view_radius INTEGER,
        fields BLOB NOT NULL -- MessagePack, by field name
    ) STRICT;
"];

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
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        migrate(&mut connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(Self(connection))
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

fn record_from(row: &Row<'_>) -> Result<SavedRecord, StoreError> {
    let unsigned = |column| row.get(column).map(i64::cast_unsigned);
    Ok(SavedRecord {
        id: EntityId(unsigned("id")?),
        kind: row.get("kind")?,
        epoch: Epoch { term: Term(row.get("epoch_term")?), counter: unsigned("epoch_counter")? },
        incarnation: Incarnation(row.get("incarnation")?),
        pose: Pose {
            space: SpaceId(row.get("space")?),
            point: Point { x: row.get("x")?, y: row.get("y")? },
            z: row.get("z")?,
            yaw: row.get("yaw")?,
            ..Pose::default()
        },
        random: Random(unsigned("random")?),
        timers: serde_json::from_str(&row.get::<_, String>("timers")?)?,
        radii: Radii { watch: row.get("watch_radius")?, view: row.get("view_radius")? },
        fields: Fields(row.get("fields")?),
    })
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

    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>, StoreError> {
        let mut query = self.0.prepare_cached("SELECT * FROM records WHERE id = ?")?;
        query.query([id.0.cast_signed()])?.next()?.map(record_from).transpose()
    }

    fn save_records(
        &mut self,
        records: &[(Term, SavedRecord)],
    ) -> Result<Vec<EntityId>, StoreError> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (terms, mut fenced) = (terms(&transaction)?, Vec::new());
        for (term, record) in records {
            if terms.get(usize::from(Shard::of(record.id).0)) != Some(term) {
                fenced.push(record.id);
                continue;
            }
            let SavedRecord { id, kind, epoch, incarnation, pose, random, timers, radii, fields } =
                record;
            let mut replace = transaction.prepare_cached(
                "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            replace.execute(params![
                id.0.cast_signed(),
                kind,
                epoch.term.0,
                epoch.counter.cast_signed(),
                incarnation.0,
                pose.space.0,
                pose.point.x,
                pose.point.y,
                pose.z,
                pose.yaw,
                random.0.cast_signed(),
                serde_json::to_string(timers)?,
                radii.watch,
                radii.view,
                fields.0,
            ])?;
        }
        transaction.commit()?;
        Ok(fenced)
    }
}
