//! The suite on PostgreSQL, and what is special to it.

use worldmesh_base::id::EntityId;
use worldmesh_game::envelope::Reader;
use worldmesh_store::*;

use crate::frames::assert_frames_filled;
use crate::samples::*;
use crate::scratch::Scratch;
use crate::shared_data::{self, assert_all_filled};
use crate::sqlite::format_1;
use crate::suite::suite;

fn open() -> (Scratch, PostgresStore) {
    let scratch = Scratch::create();
    let store = PostgresStore::open(&scratch.url).expect("a store can be made");
    (scratch, store)
}

suite!(open(), #[ignore = "needs PostgreSQL"]);

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_format_1_opens_whole() -> Checked {
    let (scratch, mut loader) = open();
    loader.batch("DROP SCHEMA worldmesh CASCADE")?;
    loader.batch(include_str!("format-1.postgres.sql"))?;
    assert_filled(&mut PostgresStore::open(&scratch.url)?)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_format_2_opens_whole() -> Checked {
    let (scratch, mut loader) = open();
    loader.batch("DROP SCHEMA worldmesh CASCADE")?;
    loader.batch(include_str!("format-2.postgres.sql"))?;
    let mut store = PostgresStore::open(&scratch.url)?;
    assert_filled(&mut store)?;
    assert_filled_further(&mut store)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_format_3_opens_whole() -> Checked {
    let (scratch, mut loader) = open();
    loader.batch("DROP SCHEMA worldmesh CASCADE")?;
    loader.batch(include_str!("format-3.postgres.sql"))?;
    assert_all_filled(&mut PostgresStore::open(&scratch.url)?)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_format_4_opens_whole() -> Checked {
    let (scratch, mut loader) = open();
    loader.batch("DROP SCHEMA worldmesh CASCADE")?;
    loader.batch(include_str!("format-4.postgres.sql"))?;
    let mut store = PostgresStore::open(&scratch.url)?;
    assert_frames_filled(&mut store)?;
    assert_all_filled(&mut store)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_format_5_opens_whole() -> Checked {
    let (scratch, mut loader) = open();
    loader.batch("DROP SCHEMA worldmesh CASCADE")?;
    loader.batch(include_str!("format-5.postgres.sql"))?;
    let mut store = PostgresStore::open(&scratch.url)?;
    crate::people::assert_staff_filled(&mut store)?;
    crate::moderation::assert_moderation_filled(&mut store)?;
    assert_frames_filled(&mut store)?;
    assert_all_filled(&mut store)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_with_shared_data_moves_in_whole() -> Checked {
    let (_scratch, mut store) = open();
    copy(
        &mut SqliteStore::open_backup(&format_1().with_file_name("format-4.sqlite"))?,
        &mut store,
    )?;
    assert_frames_filled(&mut store)?;
    assert_all_filled(&mut store)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn of_rival_commits_of_one_unique_value_exactly_one_stands() -> Checked {
    let (scratch, mut store) = open();
    found(&mut store)?;
    let setup = shared_data::start(&mut store)?;
    let mut rivals: Vec<_> = (0..4).map(|_| PostgresStore::open(&scratch.url).unwrap()).collect();
    for round in 0..10 {
        let verdicts: Vec<_> = std::thread::scope(|scope| {
            let tries = (round * 4 + 1..).zip(&mut rivals).map(|(owner, rival)| {
                let claim = shared_data::putting(&setup, owner, &[(&format!("name {round}"), 0)]);
                scope.spawn(move || rival.commit(&[claim]).unwrap().remove(0))
            });
            Vec::from_iter(tries).into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let losers = verdicts.iter().filter(|verdict| matches!(verdict, CommitOutcome::Refused(_)));
        assert_eq!(losers.count(), 3, "{verdicts:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_group_takes_two_round_trips_or_four_however_large_it_is() -> Checked {
    let (_scratch, mut store) = open();
    found(&mut store)?;
    let setup = shared_data::start(&mut store)?;
    let payment = |id| commit(u128::from(id), &[(EntityId(id), 0), (EntityId(id + 1000), 0)], 1);
    let scoring = |id| shared_data::putting(&setup, id, &[(&format!("name {id}"), 0)]);
    for (group, round_trips) in [
        (vec![payment(1)], 2),
        ((2..500).map(payment).collect(), 2),
        (vec![scoring(2000)], 2),
        ((2001..2500).map(scoring).collect(), 4),
    ] {
        let before = store.round_trips();
        assert_eq!(store.commit(&group)?, vec![CommitOutcome::Committed; group.len()]);
        assert_eq!(store.round_trips() - before, round_trips);
    }
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sqlite_store_moves_in_whole_and_its_sequences_go_on() -> Checked {
    let (_scratch, mut store) = open();
    copy(&mut SqliteStore::open_backup(&format_1())?, &mut store)?;
    assert_filled(&mut store)?;
    store.commit(&[Commit { sent: vec![mail(0, Reader::Body)], ..commit(1, &[(BOB, 1)], 1) }])?;
    assert_eq!(store.entries(BOB, 1, 9)?[0].sequence, 2);
    assert_eq!(store.load_mail(ANN, Reader::Body, 9)?, [2, 0].map(|key| mail(key, Reader::Body)));
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_and_a_foreign_schema_are_refused_untouched() -> Checked {
    let (scratch, mut store) = open();
    store.batch("UPDATE worldmesh.format SET version = 99")?;
    for _ in 0..2 {
        let refusal = PostgresStore::open(&scratch.url).err();
        assert_eq!(refusal, Some(StoreError::Newer { found: 99, known: 5 }));
    }
    store.batch("DROP TABLE worldmesh.format")?;
    assert_eq!(PostgresStore::open(&scratch.url).err(), Some(StoreError::Foreign));
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn of_rival_commits_on_one_revision_exactly_one_stands() -> Checked {
    let (scratch, mut store) = open();
    found(&mut store)?;
    let mut rivals: Vec<_> = (0..4).map(|_| PostgresStore::open(&scratch.url).unwrap()).collect();
    for revision in 0..10 {
        let verdicts: Vec<_> = std::thread::scope(|scope| {
            let tries = (0..).zip(&mut rivals).map(|(index, rival)| {
                let request = u128::from(revision * 4 + index);
                let trade = commit(request, &[(ANN, revision), (BOB, revision)], 1);
                scope.spawn(move || rival.commit(&[trade]))
            });
            Vec::from_iter(tries).into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let winners =
            verdicts.iter().filter(|&verdict| *verdict == Ok(vec![CommitOutcome::Committed]));
        assert_eq!(winners.count(), 1, "{verdicts:?}");
    }
    assert_eq!(store.entries(ANN, 0, 99)?.len(), 10);
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_process_that_freezes_in_a_write_cannot_hold_up_a_new_term_and_its_write_is_void() -> Checked {
    let (scratch, mut frozen) = open();
    found(&mut frozen)?;
    frozen.begin(Access::Write)?;
    frozen.batch("DELETE FROM spent_posts")?;

    let mut master = PostgresStore::open(&scratch.url)?;
    let reign = win(&mut master, 2)?.reign;
    assert!(master.renew(reign, &renewal(cluster(3)))?.is_some());
    assert!(frozen.finish().is_err());
    frozen.abandon();
    assert_eq!(frozen.write_bodies(&[write(ANN, Vec::new())])?, [ANN]);
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_that_the_server_has_ended_is_made_again() -> Checked {
    let (scratch, mut store) = open();
    found(&mut store)?;
    PostgresStore::open(&scratch.url)?.batch(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE datname = current_database() AND pid <> pg_backend_pid()",
    )?;
    fill(&mut store)?;
    assert_filled(&mut store)
}
