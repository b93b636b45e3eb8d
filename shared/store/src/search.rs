//! The table `name_buckets`, by which players are found from any part of their names.
//!
//! A search scans it. With a million players it has 16 names in a row, and takes a small part of the time that one row for
//! each would.

use std::collections::BTreeMap;

use worldmesh_accounts::fold;
use worldmesh_base::id::{AccountId, EntityId, KindTag, scramble};
use worldmesh_protocol::fields::FieldMap;

use crate::Store;
use crate::data::names;
use crate::sql::{Access, Batch, ColumnType, Database, Queries, Questions, Result, Row, values};

/// Stored buckets depend on it.
const BUCKETS: u64 = 1 << 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundPlayer {
    pub id: EntityId,
    pub name: String,
    /// Absent for one who enters by a studio's own tickets.
    pub account: Option<AccountId>,
}

/// Each player's folded name.
#[derive(Default)]
struct Bucket(BTreeMap<EntityId, String>);

fn bucket_of(player: EntityId) -> u64 {
    scramble(player.0) % BUCKETS
}

impl Bucket {
    fn read(row: &mut Row) -> Result<Self> {
        let names: String = row.take()?;
        let players: Vec<u8> = row.take()?;
        let players =
            players.as_chunks().0.iter().map(|&bytes| EntityId(u64::from_be_bytes(bytes)));
        Ok(Self(players.zip(names.split('\n').map(Into::into)).collect()))
    }

    fn write(&self, db: &mut (impl Database + ?Sized), bucket: u64) -> Result<()> {
        let names = String::from_iter(self.0.values().map(|name| format!("{name}\n")));
        let players = Vec::from_iter(self.0.keys().flat_map(|player| player.0.to_be_bytes()));
        db.run(
            "INSERT INTO name_buckets VALUES (?1, ?2, ?3) ON CONFLICT (bucket) DO UPDATE SET names = ?2, players = ?3",
            values![bucket, names, players],
        )
    }
}

/// Call it in the transaction that has given a player a name, or has taken it away.
pub fn index(db: &mut (impl Database + ?Sized), player: EntityId) -> Result<()> {
    let number = bucket_of(player);
    // A row that is not there could not be locked.
    db.run(
        "INSERT INTO name_buckets VALUES (?1, '', ?2) ON CONFLICT DO NOTHING",
        values![number, Vec::<u8>::new()],
    )?;
    let query =
        format!("SELECT names, players FROM name_buckets WHERE bucket = ?1{}", db.for_update());
    let mut bucket = db.one(&query, values![number], Bucket::read)?.unwrap_or_default();
    match names::of(db, player)? {
        Some(name) => bucket.0.insert(player, fold(&name)),
        None => bucket.0.remove(&player),
    };
    bucket.write(db, number)
}

/// Up to `limit` buckets for which that SQL expression gives a text that has `part`.
fn buckets_with(
    db: &mut (impl Database + ?Sized),
    expression: &str,
    part: &str,
    limit: u32,
) -> Result<Vec<Bucket>> {
    let position = db.position();
    let query = format!(
        "SELECT names, players FROM name_buckets WHERE {position}({expression}, ?1) > 0 LIMIT ?2"
    );
    db.all(&query, values![part.to_owned(), limit], Bucket::read)
}

/// Sorts whole names first, and then those that begin with the part. Both are folded.
fn closeness(name: &str, part: &str) -> (bool, bool, String) {
    (name != part, !name.starts_with(part), name.into())
}

fn name_in(fields: &FieldMap) -> Option<String> {
    Some(fields.to_json().get("name")?.as_str()?.into())
}

pub trait Search: Database {
    /// Fills the table, inside a transaction. A character's name outranks the one that its player has last logged in with.
    fn index_all_names(&mut self) -> Result<()> {
        let mut buckets = BTreeMap::<u64, Bucket>::new();
        for table in ["player_names", "characters"] {
            self.each(&format!("SELECT id, name FROM {table}"), values![], &mut |mut row| {
                let player = row.take()?;
                buckets
                    .entry(bucket_of(player))
                    .or_default()
                    .0
                    .insert(player, fold(&row.take::<String>()?));
                Ok(())
            })?;
        }
        buckets.into_iter().try_for_each(|(number, bucket)| bucket.write(self, number))
    }

    /// Up to `limit` of the players whose names have that part, in any letter case. Whole names come first,
    /// and then those that begin with it, however many others match.
    fn find_players(&mut self, part: &str, limit: u32) -> Result<Vec<FoundPlayer>> {
        let folded = fold(part);
        if folded.is_empty() || folded.contains(char::is_control) {
            return Ok(Vec::new());
        }
        self.within(Access::Snapshot, |db| {
            let mut buckets = buckets_with(db, "names", &folded, limit)?;
            if buckets.len() == limit as usize {
                let beginning = format!("\n{folded}");
                buckets.extend(buckets_with(db, "'\n' || names", &beginning, limit)?);
            }
            let mut found = BTreeMap::from_iter(buckets.into_iter().flat_map(|bucket| bucket.0));
            let namesakes = "SELECT id FROM player_names WHERE key = ?1 LIMIT ?2";
            let mut exact = db.all(namesakes, values![folded, limit], Row::take)?;
            exact.extend(names::find(db, part)?);
            found.extend(exact.into_iter().map(|player| (player, folded.clone())));
            let mut found =
                Vec::from_iter(found.into_iter().filter(|(_, name)| name.contains(&folded)));
            found.sort_by_cached_key(|(_, name)| closeness(name, &folded));
            db.players(&Vec::from_iter(
                found.into_iter().take(limit as usize).map(|(player, _)| player),
            ))
        })
    }

    /// The same for the records of those kinds, by their durable field `name`. It reads every one of them.
    fn find_records(
        &mut self,
        kinds: &[KindTag],
        part: &str,
        limit: u32,
    ) -> Result<Vec<(EntityId, String)>> {
        let part = fold(part);
        let mut best = BTreeMap::new();
        for kind in kinds {
            let (first, last) = kind.ids().into_inner();
            let query = "SELECT id, fields FROM records WHERE id BETWEEN ?1 AND ?2";
            self.each(query, values![first, last], &mut |mut row| {
                let id: EntityId = row.take()?;
                let name = name_in(&row.take()?).unwrap_or_default();
                let folded = fold(&name);
                if folded.contains(&part) {
                    best.insert((closeness(&folded, &part), id), name);
                }
                if best.len() > limit as usize {
                    best.pop_last();
                }
                Ok(())
            })?;
        }
        Ok(best.into_iter().map(|((_, id), name)| (id, name)).collect())
    }

    /// A player's name, or the durable field `name` of another record.
    fn name_of(&mut self, id: EntityId) -> Result<Option<String>> {
        if id.is_player() {
            Ok(self.players(&[id])?.pop().map(|player| player.name))
        } else {
            Ok(self.load_record(id)?.and_then(|record| name_in(&record.fields)))
        }
    }

    /// Those of them that have a name, or had one when they were deleted, in the same order.
    fn players(&mut self, ids: &[EntityId]) -> Result<Vec<FoundPlayer>> {
        let query = Batch::new(
            "SELECT given.id, coalesce(c.name, d.name, p.name), coalesce(c.account, d.account) FROM given
             LEFT JOIN characters c ON c.id = given.id LEFT JOIN deleted_characters d ON d.id = given.id
             LEFT JOIN player_names p ON p.id = given.id",
            &[("id", ColumnType::Integer)],
            ids.iter().map(|&id| values![id]),
        );
        let mut found = BTreeMap::new();
        let mut questions = Questions::default();
        questions.add(query, |row| {
            if let (id, Some(name)) = (row.take()?, row.take()?) {
                found.insert(id, FoundPlayer { id, name, account: row.take()? });
            }
            Ok(())
        });
        questions.ask(self)?;
        Ok(ids.iter().filter_map(|id| found.remove(id)).collect())
    }
}

impl<D: Database + ?Sized> Search for D {}
