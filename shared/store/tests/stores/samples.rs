//! Things to store, and one filling that has some of everything.

use std::time::Duration;

use worldmesh_base::geometry::Point;
use worldmesh_base::id::{
    AccountId, EntityId, Epoch, Incarnation, ProcessId, Reign, RequestId, Term,
};
use worldmesh_base::serial::Serial;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::shard::{COMMON_SHARDS, Shard};
use worldmesh_game::body_state::{Radii, Timer};
use worldmesh_game::envelope::{Mail, MailState, Reader, Rejection, Sender};
use worldmesh_game::{Random, RandomInternals};
use worldmesh_protocol::fields::{FieldMap, Payload, PayloadInternals};
use worldmesh_store::*;

pub type Checked = Result<(), StoreError>;

pub const ANN: EntityId = EntityId(1);
pub const BOB: EntityId = EntityId(2);
pub const CHEST: EntityId = EntityId(u64::MAX);
pub const POST: EntityId = EntityId(u64::MAX - 1);

/// No test outlasts it.
pub const LONG: Duration = Duration::from_secs(3600);

pub fn cluster(term: u32) -> SavedCluster {
    SavedCluster {
        last_id: ProcessId(9),
        last_space: Serial::default().next(),
        founding: Some(Term(1)),
        numbering: <_>::default(),
        terms: (0..COMMON_SHARDS as u32).map(|shard| (Shard(shard), Term(term))).collect(),
        running: None,
        assets: <_>::default(),
        dropped_assets: Vec::new(),
    }
}

pub fn candidate(pid: u32) -> Candidate {
    Candidate {
        pid,
        address: ([127, 0, 0, 1], 1).into(),
        admin: "http://127.0.0.1:2".into(),
        metrics_address: None,
    }
}

pub fn win(store: &mut dyn Database, pid: u32) -> Result<LeaseWon, StoreError> {
    match store.claim(&candidate(pid), None)? {
        Claim::Won(lease_won) => Ok(lease_won),
        held => panic!("{held:?}"),
    }
}

pub fn renewal(change: SavedCluster) -> Renewal {
    Renewal { time: Time(123_456), change: Some(change), revives_mail: false, abdicates: true }
}

/// A master raises every term to 2, and gives up its lease.
pub fn found(store: &mut dyn Database) -> Checked {
    let LeaseWon { reign, saved, .. } = win(store, 1)?;
    assert_eq!((reign, saved), (Reign(1), SavedCluster::default()));
    store.renew(reign, &renewal(cluster(2))).map(drop)
}

pub fn gold(amount: u8) -> FieldMap {
    FieldMap::from_iter([("gold", [amount].as_slice())])
}

pub fn body(id: EntityId) -> SavedBody {
    SavedBody {
        id,
        kind: "player".into(),
        space: "harbour".into(),
        epoch: Epoch { term: Term(2), counter: 40 },
        incarnation: Incarnation(3),
        is_born: true,
        spawn_slot: (id == CHEST).then_some(POST),
        point: Point { x: -5, y: i32::MAX },
        z: 77,
        yaw: 65_535,
        random: Random::from_counter(u64::MAX - 1),
        timers: vec![Timer { name: "rot".into(), ticks_left: 19, delay_ticks: 0 }],
        radii: Radii { watch: None, view: Some(512) },
        version: 4,
        fields: gold(7),
    }
}

pub fn mail(key: u128, reader: Reader) -> Mail {
    Mail {
        key: RequestId(key),
        from: CHEST,
        to: ANN,
        reader,
        sender: Sender::Body,
        message: Payload::from_bytes(vec![key as u8]),
    }
}

pub fn write(id: EntityId, sent: Vec<Mail>) -> BodyWrite {
    BodyWrite {
        id,
        term: Term(2),
        change: BodyChange::Put(body(id).into()),
        sent,
        read: Vec::new(),
    }
}

/// Gives each party `amount`, having read it at that revision.
pub fn commit(request: u128, parties: &[(EntityId, u64)], amount: u8) -> Commit {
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
        input: Some(Payload::from_bytes(vec![1])),
        sender: Some(CHEST),
        reply: Some(Payload::from_bytes(vec![amount])),
        consumes_mail: false,
        rejection: None,
        parties: parties.iter().map(party).collect(),
        sent: Vec::new(),
        writes: <_>::default(),
        follows: Vec::new(),
    }
}

pub fn amounts(store: &mut dyn Database) -> Result<Vec<Option<FieldMap>>, StoreError> {
    [ANN, BOB]
        .into_iter()
        .map(|id| Ok(store.load_record(id)?.map(|record| record.fields)))
        .collect()
}

/// One of everything. The saved store of each format holds this, and later ones hold more.
pub fn fill(store: &mut dyn Database) -> Checked {
    let spend = BodyWrite { change: BodyChange::Remove(Some(POST)), ..write(POST, Vec::new()) };
    store.write_bodies(&[
        write(ANN, Vec::new()),
        write(CHEST, vec![mail(1, Reader::Record)]),
        spend,
    ])?;
    let trade =
        Commit { sent: vec![mail(2, Reader::Body)], ..commit(u128::MAX, &[(ANN, 0), (BOB, 0)], 9) };
    store.commit(&[trade])?;
    store.enrol(&account())?;
    store.add_character(&account(), &character(ANN, "Zoë"), 1).map(drop)
}

pub fn account() -> Account {
    Account {
        password_hash: Some("$argon2id$...".into()),
        is_game_master: true,
        banned_until: Some(Account::FOR_GOOD),
        ban_reason: "'; --".into(),
        generation: 3,
        ..Account::new(AccountId(5), Origin::Password, "Ann")
    }
}

pub fn character(id: EntityId, name: &str) -> Character {
    Character { id, name: name.into() }
}

pub fn assert_filled(store: &mut dyn Database) -> Checked {
    let LeaseWon { reign, time, saved, .. } = win(store, 2)?;
    assert_eq!((reign, time, saved), (Reign(2), Time(123_456), cluster(2)));
    assert_eq!(store.accounts(Some("ZOË"), AccountId(0), 9)?, [account()]);
    assert_eq!(store.characters(account().id)?, [character(ANN, "Zoë")]);
    let mut holdings = store.take_over(&Vec::from_iter((0..=255).map(Shard)), &[ANN, BOB])?;
    holdings.addressees.sort_by_key(|&(_, reader)| reader == Reader::Body);
    let bodies = vec![body(CHEST), body(ANN)];
    let spent_slots = vec![POST];
    let addressees = vec![(ANN, Reader::Record), (ANN, Reader::Body)];
    assert_eq!(holdings, ShardContents { bodies, spent_slots, addressees });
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
    let entries = store.entries(BOB, 0, 9)?;
    let committed_at = entries.first().and_then(|entry| entry.committed_at);
    assert_eq!(
        entries,
        [Entry {
            sequence: 1,
            cause,
            tick,
            input,
            sender,
            committed_at,
            parties,
            rows: Vec::new()
        }]
    );
    Ok(())
}

pub const BANK: EntityId = EntityId(3);

/// Too large to be logged whole, and only the last byte differs between revisions.
pub fn vault(revision: u64) -> FieldMap {
    let mut random = Random::seeded(1);
    let mut items = Vec::from_iter((0..4000).map(|_| random.bits() as u8));
    items.push(revision as u8);
    FieldMap::from_iter([("items", items.as_slice())])
}

/// Takes the bank from that revision to the next.
pub fn deposit(revision: u64) -> Commit {
    let mut commit = commit(1000 + u128::from(revision), &[(BANK, revision)], 0);
    let party = &mut commit.parties[0];
    party.write =
        Some(SavedRecord { revision: revision + 1, version: 4, fields: vault(revision + 1) });
    party.logged.before = vault(revision);
    party.logged.after = vault(revision + 1);
    commit
}

fn refusal() -> Mail {
    Mail { to: BOB, sender: Sender::Refusal("too dear".into()), ..mail(3, Reader::Record) }
}

/// What format 2 has added.
pub fn fill_further(store: &mut dyn Database) -> Checked {
    store.commit(&[deposit(0), Commit { sent: vec![refusal()], ..deposit(1) }])?;
    store.set_aside(refusal().key, &Rejection::new(MailState::Refused, "no room"))?;
    store.end_session(77, u64::from(u32::MAX))
}

pub fn assert_filled_further(store: &mut dyn Database) -> Checked {
    let logged =
        Vec::from_iter(store.entries(BANK, 0, 9)?.into_iter().map(|mut it| it.parties.remove(0)));
    assert_eq!(logged, [0, 1].map(|revision| deposit(revision).parties.remove(0).logged));
    assert_eq!(store.find_commit(&deposit(1).cause)?.and_then(|it| it.reply), deposit(1).reply);
    let kept = store.list_mail(&[MailState::Refused], None, 0, 9)?.remove(0);
    assert_eq!((kept.mail, kept.why.as_str()), (refusal(), "no room"));
    assert_eq!(store.account_in_session(account().id, 77)?, None);
    assert_eq!(store.account_in_session(account().id, 78)?, Some(account()));
    Ok(())
}
