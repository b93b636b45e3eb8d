//! One suite for every store, and what is special to a SQLite file.

use std::path::Path;

use worldmesh_shared::body::{Fields, Radii, Timer};
use worldmesh_shared::game::Random;
use worldmesh_shared::geometry::Point;
use worldmesh_shared::id::{EntityId, Epoch, Incarnation, ProcessId, SpaceId, Term};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::shard::{SHARD_COUNT, Shard};
use worldmesh_shared::time::Time;
use worldmesh_store::{MemoryStore, SavedCluster, SavedRecord, SqliteStore, Store, StoreError};

fn cluster(term: u32) -> SavedCluster {
    SavedCluster {
        time: Time(123_456),
        last_id: ProcessId(9),
        terms: vec![Term(term); SHARD_COUNT],
    }
}

fn record(id: u64) -> SavedRecord {
    SavedRecord {
        id: EntityId(id),
        kind: "player".into(),
        epoch: Epoch { term: Term(2), counter: 40 },
        incarnation: Incarnation(3),
        pose: Pose {
            space: SpaceId(1),
            point: Point { x: -5, y: i32::MAX },
            z: 77,
            yaw: 65_535,
            ..Pose::default()
        },
        random: Random(u64::MAX - 1),
        timers: vec![Timer { tag: 4, ticks_left: 19 }],
        radii: Radii { watch: None, view: Some(512) },
        fields: Fields(b"\x81\xa4gold\x07".to_vec()),
    }
}

fn for_each_store(
    check: impl Fn(&mut dyn Store) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let dir = tempfile::tempdir().map_err(|error| StoreError::Failed(error.to_string()))?;
    check(&mut MemoryStore::default())?;
    check(&mut SqliteStore::open(&dir.path().join("store.sqlite"))?)
}

#[test]
fn what_is_saved_loads_whole() -> Result<(), StoreError> {
    for_each_store(|store| {
        assert_eq!(
            (store.load_cluster()?, store.load_record(EntityId(1))?),
            (SavedCluster::default(), None)
        );
        store.save_cluster(&cluster(2))?;
        assert_eq!(store.save_records(&[(Term(2), record(1)), (Term(2), record(u64::MAX))])?, []);
        assert_eq!(store.load_cluster()?, cluster(2));
        assert_eq!(store.load_record(EntityId(u64::MAX))?, Some(record(u64::MAX)));
        Ok(())
    })
}

#[test]
fn a_write_under_an_older_term_is_refused_and_a_term_never_falls() -> Result<(), StoreError> {
    for_each_store(|store| {
        let mut raised = cluster(2);
        raised.terms[usize::from(Shard::of(EntityId(1)).0)] = Term(3);
        store.save_cluster(&raised)?;
        store.save_cluster(&cluster(2))?;
        assert_eq!(
            store.save_records(&[(Term(2), record(1)), (Term(2), record(2))])?,
            [EntityId(1)]
        );
        assert_eq!(
            (store.load_record(EntityId(1))?, store.load_record(EntityId(2))?),
            (None, Some(record(2)))
        );
        Ok(())
    })
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1.sqlite"), &path)
        .unwrap();
    let mut store = SqliteStore::open(&path).unwrap();
    assert_eq!(
        (store.load_cluster(), store.load_record(EntityId(1))),
        (Ok(cluster(2)), Ok(Some(record(1))))
    );
    assert_eq!(Shard::of(EntityId(1)), Shard(229), "stored terms are by shard");
}

#[test]
fn a_newer_a_foreign_and_a_damaged_file_are_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    let [newer, foreign, damaged] =
        ["newer", "foreign", "damaged"].map(|name| dir.path().join(name));
    drop(SqliteStore::open(&newer).unwrap());
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    rusqlite::Connection::open(&foreign)
        .unwrap()
        .execute_batch("CREATE TABLE orders (id)")
        .unwrap();
    std::fs::write(&damaged, "not a database, though long enough to be taken for one").unwrap();

    for (path, expected) in
        [(newer, "has format 99"), (foreign, "not a Worldmesh store"), (damaged, "not a database")]
    {
        let before = std::fs::read(&path).unwrap();
        let error = SqliteStore::open(&path).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
