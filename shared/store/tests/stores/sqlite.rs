//! The suite on a SQLite file, and what is special to one.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use worldmesh_accounts::fold;
use worldmesh_base::id::{EntityId, EntityIdInternals};
use worldmesh_cluster::shard::Shard;
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_store::*;

use crate::samples::*;
use crate::suite::suite;

fn open() -> (TempDir, SqliteStore) {
    let dir = tempfile::tempdir().expect("there is room for a directory");
    let store = SqliteStore::open(&dir.path().join("store.sqlite")).expect("a store can be made");
    (dir, store)
}

suite!(open());

pub fn format_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/format-1.sqlite")
}

#[test]
fn a_full_store_refuses_a_whole_commit_and_takes_it_when_there_is_room() -> Checked {
    let (_home, mut store) = open();
    found(&mut store)?;
    let mut large = commit(1, &[(ANN, 0), (BOB, 0)], 1);
    large.input = Some(Payload::from_bytes(vec![0; 1 << 20]));
    store.each("PRAGMA max_page_count = 1", Vec::new(), &mut |_| Ok(()))?;
    assert!(store.commit(&[large.clone()]).unwrap_err().to_string().contains("full"));
    assert_eq!(amounts(&mut store)?, [None, None]);
    store.each("PRAGMA max_page_count = 100000", Vec::new(), &mut |_| Ok(()))?;
    assert_eq!(store.commit(&[large])?, [CommitOutcome::Committed]);
    Ok(())
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(format_1(), &path).unwrap();
    assert_filled(&mut SqliteStore::open(&path).unwrap()).unwrap();
}

#[test]
fn a_store_of_format_2_opens_whole() -> Checked {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(format_1().with_file_name("format-2.sqlite"), &path).unwrap();
    let mut store = SqliteStore::open(&path)?;
    assert_filled(&mut store)?;
    assert_filled_further(&mut store)
}

#[test]
fn a_store_of_format_3_opens_whole() -> Checked {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(format_1().with_file_name("format-3.sqlite"), &path).unwrap();
    crate::shared_data::assert_all_filled(&mut SqliteStore::open(&path)?)
}

#[test]
fn a_store_of_format_5_opens_whole() -> Checked {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(format_1().with_file_name("format-5.sqlite"), &path).unwrap();
    let mut store = SqliteStore::open(&path)?;
    crate::people::assert_staff_filled(&mut store)?;
    crate::moderation::assert_moderation_filled(&mut store)?;
    crate::frames::assert_frames_filled(&mut store)?;
    crate::shared_data::assert_all_filled(&mut store)
}

#[test]
fn a_store_of_format_4_opens_whole() -> Checked {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(format_1().with_file_name("format-4.sqlite"), &path).unwrap();
    let mut store = SqliteStore::open(&path)?;
    crate::frames::assert_frames_filled(&mut store)?;
    crate::shared_data::assert_all_filled(&mut store)
}

#[test]
fn accounts_of_format_1_whose_names_are_now_one_are_both_found() -> Checked {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::copy(format_1(), &path).unwrap();
    let old = rusqlite::Connection::open(&path).unwrap();
    let copy = "INSERT INTO accounts SELECT ?1, origin, ?2, ?2, password, 0, 0, NULL, '', 0 FROM accounts WHERE id = 5";
    for namesake in [(6, "straße"), (7, "strasse")] {
        old.execute(copy, namesake).unwrap();
    }
    drop(old);

    let mut store = SqliteStore::open(&path)?;
    for (id, name) in [(6, "straße"), (7, "strasse")] {
        let found = store.accounts_by_key(Origin::Password, &fold(name), name)?;
        assert_eq!((found.len(), found[0].id.0), (2, id));
    }
    Ok(())
}

#[test]
fn only_its_owner_can_read_a_new_store() {
    let (home, _store) = open();
    for file in std::fs::read_dir(home.path()).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn the_hashes_that_stored_ids_come_from_never_change() {
    assert_eq!(Shard::of(ANN), Shard(229));
    assert_eq!(EntityId::named("bank"), EntityId(5_038_493_130_073_350_087));
    assert_eq!(EntityId::named_in("guild", "reds"), EntityId(3_962_191_718_466_086_997));
    assert_eq!(Shard::of(EntityId::named_in("guild", "reds")), Shard(753_485));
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
