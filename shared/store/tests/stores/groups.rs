//! Many commits in one write.

use worldmesh::Random;
use worldmesh_base::id::{EntityId, RequestId, Term};
use worldmesh_base::time::RealTime;
use worldmesh_cluster::shard::{COMMON_SHARDS, Shard};
use worldmesh_game::envelope::{MailState, Reader, Rejection};
use worldmesh_game::{NewTimer, Schedule, Setup};
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_store::*;

use crate::samples::*;
use crate::shared_data::{names, row, start};

const RECORDS: [EntityId; 3] = [ANN, BOB, EntityId(3)];

/// They draw on so few requests, names and timers that they meet each other all the time.
fn draw_commit(
    random: &mut Random,
    setup: &Setup,
    store: &mut dyn Database,
) -> Result<Commit, StoreError> {
    let mut below = |limit: u64| random.bits() % limit;
    let id = RECORDS[below(3) as usize];
    let revision =
        store.load_record(id)?.map_or(0, |record| record.revision) + u64::from(below(10) == 0);
    let mut commit = commit(below(400).into(), &[(id, revision)], below(200) as u8);
    let waiting = store.list_mail(&[MailState::Waiting, MailState::Dropped], None, 0, 99)?;
    if !waiting.is_empty() && below(3) == 0 {
        commit.cause.request = waiting[below(waiting.len() as u64) as usize].mail.key;
        commit.consumes_mail = true;
        if below(4) == 0 {
            commit.rejection = Some(Rejection::new(MailState::Refused, "no"));
            return Ok(commit);
        }
    }
    let mut write = row(setup, id, &format!("name {}", below(12)), below(50).cast_signed());
    write.row.take_if(|_| below(3) == 0);
    commit.writes.rows.insert((write.table, write.key.clone()), write);
    commit.writes.watches.insert((id, RECORDS[below(3) as usize]), below(2) == 0);
    if below(3) == 0 {
        let timer = NewTimer {
            key: RequestId(below(u64::MAX).into()),
            due: RealTime(below(1000)),
            schedule: (below(2) == 0)
                .then(|| Schedule { pattern: "0 12 * * *".into(), zone: "UTC".into() }),
            message: Payload::from_bytes(vec![below(200) as u8]),
        };
        commit
            .writes
            .timers
            .insert((id, format!("timer {}", below(3))), Some(timer).filter(|_| below(4) > 0));
    }
    Ok(commit)
}

fn contents(store: &mut dyn Database, setup: &Setup) -> Result<String, StoreError> {
    let states = [MailState::Waiting, MailState::Refused, MailState::Dropped];
    let mail = store.list_mail(&states, None, 0, 999)?;
    let mut mail = Vec::from_iter(
        mail.into_iter().map(|kept| (kept.mail.key.0, kept.state, kept.mail.message)),
    );
    mail.sort_by_key(|&(key, ..)| key);
    let mut text = format!("{mail:?} {:?}", names(store, setup)?);
    for id in RECORDS {
        let entries = store.entries(id, 0, 999)?;
        let entries =
            Vec::from_iter(entries.into_iter().map(|entry| Entry { committed_at: None, ..entry }));
        text += &format!(
            "{:?} {:?} {:?}",
            store.load_record(id)?,
            store.load_session_facts(id)?.watches,
            entries
        );
    }
    let counts = "SELECT owner, table_id, count FROM holdings ORDER BY 1, 2";
    store.each(counts, Vec::new(), &mut |row| {
        text += &format!("{:?}", row.0.as_slice());
        Ok(())
    })?;
    Ok(text)
}

pub fn a_group_ends_as_its_commits_would_one_by_one(store: &mut dyn Database) -> Checked {
    let setup = start(store)?;
    let model: &mut dyn Database = &mut SqliteStore::in_memory()?;
    found(model)?;
    start(model)?;
    let mut random = Random::seeded(5);
    for round in 0..12 {
        let mut group = Vec::new();
        let mut outcomes = Vec::new();
        for _ in 0..25 {
            let commit = group.push_mut(draw_commit(&mut random, &setup, model)?);
            outcomes.extend(model.commit(std::slice::from_ref(commit))?);
        }
        assert_eq!(store.commit(&group)?, outcomes);
        assert_eq!(contents(store, &setup)?, contents(model, &setup)?);

        let sweep = Sweep {
            shards: (0..COMMON_SHARDS as u32).map(|shard| (Shard(shard), Term(2))).collect(),
            now: RealTime((round + 1) * 86_400_000),
            room_for_jobs: 0,
            timeouts: Vec::new(),
        };
        assert_eq!(store.sweep(&sweep)?.fired.len(), model.sweep(&sweep)?.fired.len());
    }
    assert!(!store.load_mail(ANN, Reader::Record, 9)?.is_empty());
    Ok(())
}
