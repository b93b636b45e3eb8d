//! Rows, watches, timers, jobs and names: what format 3 has added.

use std::collections::BTreeMap;

use worldmesh::{
    BodyHooks, Fields, Game, Index, Kind, NewPlayer, Point, Random, Rules, SettingError, Spawn,
    Table,
};
use worldmesh_base::id::{EntityId, RequestId, Term};
use worldmesh_base::time::RealTime;
use worldmesh_cluster::shard::Shard;
use worldmesh_config::Sources;
use worldmesh_game::envelope::Reader;
use worldmesh_game::tables::{QuerySpec, RowPage, RowRead, RowWrite, Wanted};
use worldmesh_game::{Found, Lookup, NewJob, NewTimer, Schedule, Setup};
use worldmesh_protocol::fields::{FieldMap, Payload, PayloadInternals};
use worldmesh_store::*;

use crate::samples::*;

const CLUB: EntityId = EntityId(4);
const NOON: RealTime = RealTime(12 * 3_600_000);

struct Ladder;

#[derive(Default, Fields)]
struct Score {
    name: String,
    points: i64,
}

#[derive(Default, Fields)]
struct Climber {}

impl BodyHooks<Ladder> for Climber {}

impl Game for Ladder {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let scores = Table::of::<Score>()
            .key("name")
            .index(Index::new("best").descending("points").ascending("name"))
            .index(Index::new("name").folded("name").unique());
        Ok(Rules::new(1.0).kind(Kind::of::<Climber>()).table(scores))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Climber {}, Point::default())
    }
}

fn ladder() -> Setup {
    worldmesh_script::load(&Ladder.into(), &Sources::default()).expect("it is valid")
}

pub fn start(store: &mut dyn Database) -> Result<Setup, StoreError> {
    let setup = ladder();
    assert_eq!(store.conform_tables(&setup)?, []);
    Ok(setup)
}

pub fn row(setup: &Setup, owner: EntityId, name: &str, points: i64) -> RowWrite {
    let fields = FieldMap::encode(&Score { name: name.into(), points }).expect("it has values");
    setup.world.rules.tables[0].write_of(owner, fields, 1).expect("it is a row")
}

/// The first commit of that record.
pub fn putting(setup: &Setup, owner: u64, rows: &[(&str, i64)]) -> Commit {
    let mut commit = commit(5000 + u128::from(owner), &[(EntityId(owner), 0)], 1);
    let writes = rows.iter().map(|&(name, points)| row(setup, EntityId(owner), name, points));
    commit.writes.rows.extend(writes.map(|write| ((write.table, write.key.clone()), write)));
    commit
}

fn best() -> QuerySpec {
    QuerySpec { index: Some("best".into()), ..QuerySpec::default() }
}

fn read(
    store: &mut dyn Database,
    setup: &Setup,
    query: &QuerySpec,
    wanted: Wanted,
) -> Result<RowPage, StoreError> {
    let selection = query.select(&setup.world.rules.tables[0]).expect("it is a query");
    match store.look_up(&Lookup::Rows(RowRead { selection, wanted, unstored: Vec::new() }))? {
        Found::Rows(page) => Ok(page),
        other => panic!("{other:?}"),
    }
}

/// All of them, a page at a time, the best first.
pub fn names(store: &mut dyn Database, setup: &Setup) -> Result<Vec<String>, StoreError> {
    let mut names = Vec::new();
    let mut query = best();
    loop {
        let page = read(store, setup, &query, Wanted::Rows(50))?;
        names.extend(
            page.rows.iter().map(|(_, row)| row.decode::<Score>().expect("it is a score").name),
        );
        query.after = page.next;
        if query.after.is_none() {
            return Ok(names);
        }
    }
}

fn rank(store: &mut dyn Database, setup: &Setup, name: &str) -> Result<Option<u64>, StoreError> {
    Ok(read(store, setup, &best().before_row(CLUB, name.into()), Wanted::Count)?.count)
}

pub fn pages_and_ranks_follow_rows_that_come_and_go(store: &mut dyn Database) -> Checked {
    let setup = start(store)?;
    let mut random = Random::seeded(3);
    let mut model = BTreeMap::new();
    for revision in 0..6 {
        let mut commit = commit(revision.into(), &[(CLUB, revision)], 1);
        for _ in 0..300 {
            let name = format!("p{}%", random.bits() % 700);
            let points = (random.bits() % 200).cast_signed() - 100;
            let mut write = row(&setup, CLUB, &name, points);
            write.row.take_if(|_| random.chance(0.3));
            model.insert(name, write.row.is_some().then_some(points));
            commit.writes.rows.insert((write.table, write.key.clone()), write);
        }
        assert_eq!(store.commit(&[commit])?, [CommitOutcome::Committed]);
        let mut expected =
            Vec::from_iter(model.keys().filter(|&name| model[name].is_some()).cloned());
        expected.sort_by_key(|name| std::cmp::Reverse(model[name]));
        assert_eq!(names(store, &setup)?, expected);
        for (place, name) in (0..).zip(&expected).step_by(13) {
            assert_eq!(rank(store, &setup, name)?, Some(place));
        }
    }
    Ok(())
}

pub fn a_refused_commit_writes_nothing_and_voids_those_that_follow_it(
    store: &mut dyn Database,
) -> Checked {
    let setup = start(store)?;
    let duplicate = putting(&setup, BOB.0, &[("Bob", 2), ("ANN", 3)]);
    let follower = Commit { follows: vec![1], ..commit(1, &[(BOB, 1)], 1) };
    let outcomes = store.commit(&[putting(&setup, ANN.0, &[("Ann", 1)]), duplicate, follower])?;
    assert!(
        matches!(
            outcomes[..],
            [CommitOutcome::Committed, CommitOutcome::Refused(_), CommitOutcome::Void]
        ),
        "{outcomes:?}"
    );
    assert_eq!((names(store, &setup)?, store.load_record(BOB)?), (vec!["Ann".into()], None));
    Ok(())
}

fn job() -> NewJob {
    NewJob {
        key: RequestId(8),
        owner: CLUB,
        name: "herald".into(),
        input: Payload::from_bytes(vec![8]),
    }
}

/// The saved store of format 3 holds this. It has more rows than a copy writes at once.
pub fn fill_all(store: &mut dyn Database) -> Checked {
    fill(store)?;
    fill_further(store)?;
    let names = Vec::from_iter((0..70).map(|place| format!("é{place}")));
    let rows = Vec::from_iter(names.iter().map(String::as_str).zip((0..70).rev()));
    let mut commit = putting(&start(store)?, CLUB.0, &rows);
    let schedule = Some(Schedule { pattern: "0 12 * * *".into(), zone: "UTC".into() });
    let timer =
        NewTimer { key: RequestId(7), due: NOON, schedule, message: Payload::from_bytes(vec![7]) };
    commit.writes.timers.insert((CLUB, "noon".into()), Some(timer));
    commit.writes.jobs.push(job());
    commit.writes.watches.insert((CLUB, ANN), true);
    assert_eq!(store.commit(&[commit])?, [CommitOutcome::Committed]);
    store.name_player(BOB, "Bob")
}

pub fn assert_all_filled(store: &mut dyn Database) -> Checked {
    assert_filled(store)?;
    assert_filled_further(store)?;
    let setup = ladder();
    assert_eq!(names(store, &setup)?, Vec::from_iter((0..70).map(|place| format!("é{place}"))));
    assert_eq!(rank(store, &setup, "é66")?, Some(66));
    assert_eq!(store.entries(CLUB, 0, 9)?[0].rows.len(), 70);
    assert_eq!(store.load_session_facts(ANN)?.watches, [(CLUB, 1)]);
    assert_eq!(store.look_up(&Lookup::PlayerNamed("BOB".into()))?, Found::Player(Some(BOB)));
    assert_eq!(store.find_players("OB", 9)?[0].id, BOB);

    let sweep = Sweep {
        shards: vec![(Shard::of(CLUB), Term(2))],
        now: NOON,
        room_for_jobs: 9,
        timeouts: Vec::new(),
    };
    let swept = store.sweep(&sweep)?;
    assert_eq!(swept.claimed, [ClaimedJob { job: job(), failures: 0 }]);
    assert_eq!(store.sweep(&sweep)?.fired, []);
    assert_eq!((swept.fired.len(), store.load_mail(CLUB, Reader::Record, 9)?), (1, swept.fired));

    let result = worldmesh_game::envelope::Mail { to: CLUB, ..mail(8, Reader::Record) };
    for outcome in [Err(NOON), Ok(result.clone()), Ok(result)] {
        store.end_job(&JobEnd { key: job().key, owner: CLUB, term: Term(2), outcome })?;
    }
    assert_eq!(store.load_mail(CLUB, Reader::Record, 9)?.len(), 2);
    let next_noon = RealTime(3 * NOON.0);
    let later = store.sweep(&Sweep { now: RealTime(next_noon.0 - 1000), ..sweep })?;
    assert_eq!((later.next_timer, later.claimed), (next_noon, Vec::new()));
    Ok(())
}
