//! What every store must do, and what is special to a SQLite file.

use std::path::Path;

use worldmesh_shared::body::{Radii, Timer};
use worldmesh_shared::fields::{FieldMap, Payload};
use worldmesh_shared::game::Random;
use worldmesh_shared::geometry::Point;
use worldmesh_shared::id::{EntityId, Epoch, Incarnation, ProcessId, RequestId, Term};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::shard::{SHARD_COUNT, Shard};
use worldmesh_shared::time::{Tick, Time};
use worldmesh_store::*;

type Checked = Result<(), StoreError>;

const ANN: EntityId = EntityId(1);
const BOB: EntityId = EntityId(2);
const CHEST: EntityId = EntityId(u64::MAX);
const POST: EntityId = EntityId(u64::MAX - 1);

fn cluster(term: u32) -> SavedCluster {
    SavedCluster {
        time: Time(123_456),
        last_id: ProcessId(9),
        terms: vec![Term(term); SHARD_COUNT],
    }
}

fn gold(amount: u8) -> FieldMap {
    FieldMap::from_iter([("gold", [amount].as_slice())])
}

fn body(id: EntityId) -> SavedBody {
    SavedBody {
        id,
        kind: "player".into(),
        space: "harbour".into(),
        epoch: Epoch { term: Term(2), counter: 40 },
        incarnation: Incarnation(3),
        is_born: true,
        post: (id == CHEST).then_some(POST),
        point: Point { x: -5, y: i32::MAX },
        z: 77,
        yaw: 65_535,
        random: Random(u64::MAX - 1),
        timers: vec![Timer { name: "rot".into(), ticks_left: 19 }],
        radii: Radii { watch: None, view: Some(512) },
        version: 4,
        fields: gold(7),
    }
}

fn mail(key: u128, reader: Reader) -> Mail {
    Mail { key: RequestId(key), from: CHEST, to: ANN, reader, message: Payload(vec![key as u8]) }
}

fn write(id: EntityId, sent: Vec<Mail>) -> BodyWrite {
    BodyWrite {
        id,
        term: Term(2),
        change: BodyChange::Put(body(id).into()),
        sent,
        read: Vec::new(),
    }
}

/// Gives each party `amount`, having read it at that revision.
fn commit(request: u128, parties: &[(EntityId, u64)], amount: u8) -> Commit {
    let party = |&(id, revision): &(EntityId, u64)| Party {
        term: Term(2),
        revision,
        write: Some(SavedRecord { revision: revision + 1, version: 4, fields: gold(amount) }),
        logged: EntryParty {
            id,
            object_server: ProcessId(3),
            before: FieldMap::default(),
            after: gold(amount),
        },
    };
    Commit {
        cause: Cause { entity: ANN, hook: "command".into(), request: RequestId(request) },
        tick: Tick(5),
        input: Some(Payload(vec![1])),
        sender: Some(CHEST),
        consumes_mail: false,
        parties: parties.iter().map(party).collect(),
        sent: Vec::new(),
    }
}

fn amounts(store: &mut dyn Store) -> Result<Vec<Option<FieldMap>>, StoreError> {
    [ANN, BOB]
        .into_iter()
        .map(|id| Ok(store.load_record(id)?.map(|record| record.fields)))
        .collect()
}

fn for_each_store(check: impl Fn(&mut dyn Store) -> Checked) -> Checked {
    let dir = tempfile::tempdir().map_err(|error| StoreError::Failed(error.to_string()))?;
    for mut store in
        [SqliteStore::in_memory()?, SqliteStore::open(&dir.path().join("store.sqlite"))?]
    {
        assert_eq!(store.load_cluster()?, SavedCluster::default());
        store.save_cluster(&cluster(2))?;
        check(&mut store)?;
    }
    Ok(())
}

/// One of everything. The saved store of each format holds this.
fn fill(store: &mut dyn Store) -> Checked {
    let spend = BodyWrite { change: BodyChange::Remove(Some(POST)), ..write(POST, Vec::new()) };
    store.write_bodies(&[
        write(ANN, Vec::new()),
        write(CHEST, vec![mail(1, Reader::Record)]),
        spend,
    ])?;
    let trade =
        Commit { sent: vec![mail(2, Reader::Body)], ..commit(u128::MAX, &[(ANN, 0), (BOB, 0)], 9) };
    store.commit(&[trade]).map(drop)
}

fn assert_filled(store: &mut dyn Store) -> Checked {
    assert_eq!((store.load_cluster()?, store.load_body(ANN)?), (cluster(2), Some(body(ANN))));
    let holdings =
        Holdings { bodies: vec![body(CHEST)], spent_posts: vec![POST], addressees: vec![ANN] };
    assert_eq!(store.take_over(&Vec::from_iter((0..=255).map(Shard)))?, holdings);
    assert_eq!(
        store.load_record(BOB)?,
        Some(SavedRecord { revision: 1, version: 4, fields: gold(9) })
    );
    for (key, reader) in [(1, Reader::Record), (2, Reader::Body)] {
        assert_eq!(store.load_mail(ANN, reader, 9)?, [mail(key, reader)]);
    }
    let Commit { cause, tick, input, sender, parties, .. } =
        commit(u128::MAX, &[(ANN, 0), (BOB, 0)], 9);
    let parties = parties.into_iter().map(|party| party.logged).collect();
    assert_eq!(
        store.entries(BOB, 0, 9)?,
        [Entry { sequence: 1, cause, tick, input, sender, parties }]
    );
    Ok(())
}

#[test]
fn what_is_saved_loads_whole() -> Checked {
    for_each_store(|store| fill(store).and_then(|()| assert_filled(store)))
}

#[test]
fn a_write_under_an_older_term_is_refused_with_its_mail_and_a_term_never_falls() -> Checked {
    for_each_store(|store| {
        let mut raised = cluster(2);
        raised.terms[usize::from(Shard::of(ANN).0)] = Term(3);
        store.save_cluster(&raised)?;
        store.save_cluster(&cluster(2))?;
        assert_eq!(
            store.write_bodies(&[
                write(ANN, vec![mail(1, Reader::Record)]),
                write(BOB, Vec::new())
            ])?,
            [ANN]
        );
        assert_eq!((store.load_body(ANN)?, store.load_body(BOB)?), (None, Some(body(BOB))));
        assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, []);
        assert_eq!(store.commit(&[commit(1, &[(BOB, 0), (ANN, 0)], 1)])?, [Verdict::Conflict]);
        assert_eq!(amounts(store)?, [None, None]);
        Ok(())
    })
}

#[test]
fn a_commit_from_a_stale_read_or_for_a_request_that_has_committed_writes_nothing() -> Checked {
    for_each_store(|store| {
        let group = [
            commit(1, &[(BOB, 0)], 1),
            commit(2, &[(ANN, 0), (BOB, 0)], 2),
            commit(1, &[(BOB, 1)], 3),
        ];
        assert_eq!(
            store.commit(&group)?,
            [Verdict::Committed, Verdict::Conflict, Verdict::Duplicate]
        );
        assert_eq!(amounts(store)?, [None, Some(gold(1))]);
        assert_eq!(
            (store.has_committed(&group[0].cause)?, store.has_committed(&group[1].cause)?),
            (true, false)
        );
        Ok(())
    })
}

#[test]
fn mail_takes_effect_once_even_if_it_is_stored_twice() -> Checked {
    for_each_store(|store| {
        let read = |revision| Commit { consumes_mail: true, ..commit(1, &[(ANN, revision)], 1) };
        for (revision, verdict) in [(0, Verdict::Committed), (1, Verdict::Duplicate)] {
            store.write_bodies(&[write(CHEST, vec![mail(1, Reader::Record); 2])])?;
            assert_eq!(store.commit(&[read(revision)])?, [verdict]);
            assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, []);
        }
        Ok(())
    })
}

#[test]
fn mail_comes_in_order_and_what_was_set_aside_returns_with_a_new_owner() -> Checked {
    for_each_store(|store| {
        let [first, second, third] = [9, 3, 5].map(|key| mail(key, Reader::Record));
        store.write_bodies(&[write(CHEST, vec![first.clone(), second.clone(), third.clone()])])?;
        store.set_aside(first.key)?;
        assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, [second.clone(), third]);
        store.take_over(&[Shard::of(ANN)])?;
        assert_eq!(store.load_mail(ANN, Reader::Record, 2)?, [first, second]);
        Ok(())
    })
}

#[test]
fn the_audit_log_is_read_by_entity_a_page_at_a_time() -> Checked {
    for_each_store(|store| {
        store.commit(&[
            commit(1, &[(ANN, 0)], 1),
            commit(2, &[(BOB, 0)], 1),
            commit(3, &[(ANN, 1), (BOB, 1)], 2),
        ])?;
        let mut page = |after, limit| {
            Ok::<_, StoreError>(Vec::from_iter(
                store.entries(ANN, after, limit)?.iter().map(|entry| entry.sequence),
            ))
        };
        assert_eq!(
            [page(0, 9)?, page(0, 1)?, page(1, 9)?, page(u64::MAX, 9)?],
            [vec![1, 3], vec![1], vec![3], vec![]]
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
    assert_filled(&mut SqliteStore::open(&path).unwrap()).unwrap();
}

#[test]
fn the_hashes_that_stored_ids_come_from_never_change() {
    assert_eq!(Shard::of(ANN), Shard(229));
    assert_eq!(EntityId::named("bank"), EntityId(5_038_493_130_073_350_087));
    assert_eq!(EntityId::derived([1, 2, 3]), EntityId(13_184_518_089_951_682_873));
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
