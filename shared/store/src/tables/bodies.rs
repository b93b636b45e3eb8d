//! The tables `bodies` and `spent_posts`.

use std::sync::LazyLock;

use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, Epoch};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::body_state::Radii;
use worldmesh_game::{Random, RandomInternals};

use super::{is_among_shards, mail, shard_marks};
use crate::sql::{Database, Queries, Result, Row, values};
use crate::{BodyChange, BodyWrite, SavedBody};

pub const COLUMNS: &str = "id, kind, space, epoch_term, epoch_counter, incarnation, is_born, post, \
    x, y, z, yaw, random, timers, watch_radius, view_radius, version, fields, standing_in";

static PUT: LazyLock<String> = LazyLock::new(|| {
    let (places, updates): (Vec<_>, Vec<_>) = (1..)
        .zip(COLUMNS.split(", "))
        .map(|(place, column)| (format!("?{place}"), format!("{column} = ?{place}")))
        .unzip();
    let places = places.join(", ");
    let updates = updates[1..].join(", ");
    format!(
        "INSERT INTO bodies ({COLUMNS}) VALUES ({places}) ON CONFLICT (id) DO UPDATE SET {updates}"
    )
});

fn body_from(row: &mut Row) -> Result<SavedBody> {
    Ok(SavedBody {
        id: row.take()?,
        kind: row.take()?,
        space: row.take()?,
        epoch: Epoch { term: row.take()?, counter: row.take()? },
        incarnation: row.take()?,
        is_born: row.take()?,
        spawn_slot: row.take()?,
        point: Point { x: row.take()?, y: row.take()? },
        z: row.take()?,
        yaw: row.take()?,
        random: Random::from_counter(row.take()?),
        timers: serde_json::from_str(&row.take::<String>()?)?,
        radii: Radii { watch: row.take()?, view: row.take()? },
        version: row.take()?,
        fields: row.take()?,
    })
}

pub fn load(db: &mut (impl Database + ?Sized), id: EntityId) -> Result<Option<SavedBody>> {
    db.one(&format!("SELECT {COLUMNS} FROM bodies WHERE id = ?1"), values![id], body_from)
}

pub fn standing(db: &mut (impl Database + ?Sized), shards: &[Shard]) -> Result<Vec<SavedBody>> {
    let query = format!(
        "SELECT {COLUMNS} FROM bodies WHERE standing_in IS NOT NULL AND {} ORDER BY standing_in, id",
        is_among_shards("standing_in")
    );
    db.all(&query, values![shard_marks(shards)], body_from)
}

pub fn spent_slots(db: &mut (impl Database + ?Sized), shards: &[Shard]) -> Result<Vec<EntityId>> {
    let query = format!("SELECT post FROM spent_posts WHERE {}", is_among_shards("shard"));
    db.all(&query, values![shard_marks(shards)], Row::take)
}

pub fn write(db: &mut (impl Database + ?Sized), write: &BodyWrite) -> Result<()> {
    match &write.change {
        BodyChange::None => {}
        BodyChange::Put(body) => put(db, body)?,
        BodyChange::Remove(spent_slot) => {
            db.run("DELETE FROM bodies WHERE id = ?1", values![write.id])?;
            if let Some(spawn_slot) = *spent_slot {
                db.run(
                    "INSERT INTO spent_posts VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                    values![Shard::of(spawn_slot).0, spawn_slot],
                )?;
            }
        }
    }
    write.sent.iter().try_for_each(|sent| mail::add(db, sent))?;
    write.read.iter().try_for_each(|reading| match &reading.rejection {
        Some(rejection) => mail::reject(db, reading.key, rejection),
        None => mail::remove(db, reading.key),
    })
}

fn put(db: &mut (impl Database + ?Sized), body: &SavedBody) -> Result<()> {
    let row = values![
        body.id,
        body.kind,
        body.space,
        body.epoch.term,
        body.epoch.counter,
        body.incarnation,
        body.is_born,
        body.spawn_slot,
        body.point.x,
        body.point.y,
        body.z,
        body.yaw,
        body.random.counter(),
        serde_json::to_string(&body.timers)?,
        body.radii.watch,
        body.radii.view,
        body.version,
        body.fields,
        (!body.id.is_player()).then(|| Shard::of(body.id).0),
    ];
    db.run(&PUT, row)
}
