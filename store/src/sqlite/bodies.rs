//! The tables `bodies` and `spent_posts`.

use rusqlite::{Connection, Row, params};
use worldmesh_shared::body::Radii;
use worldmesh_shared::fields::FieldMap;
use worldmesh_shared::game::Random;
use worldmesh_shared::geometry::Point;
use worldmesh_shared::id::{EntityId, Epoch, Incarnation, Term};
use worldmesh_shared::shard::Shard;

use super::{mail, optional_id, signed, unsigned};
use crate::{BodyChange, BodyWrite, Holdings, SavedBody, StoreError};

fn body_from(row: &Row<'_>) -> Result<SavedBody, StoreError> {
    Ok(SavedBody {
        id: EntityId(unsigned(row, "id")?),
        kind: row.get("kind")?,
        space: row.get("space")?,
        epoch: Epoch {
            term: Term(row.get("epoch_term")?),
            counter: unsigned(row, "epoch_counter")?,
        },
        incarnation: Incarnation(row.get("incarnation")?),
        is_born: row.get("is_born")?,
        post: optional_id(row, "post")?,
        point: Point { x: row.get("x")?, y: row.get("y")? },
        z: row.get("z")?,
        yaw: row.get("yaw")?,
        random: Random(unsigned(row, "random")?),
        timers: serde_json::from_str(&row.get::<_, String>("timers")?)?,
        radii: Radii { watch: row.get("watch_radius")?, view: row.get("view_radius")? },
        version: row.get("version")?,
        fields: FieldMap(row.get("fields")?),
    })
}

pub fn load(connection: &Connection, id: EntityId) -> Result<Option<SavedBody>, StoreError> {
    let mut query = connection.prepare_cached("SELECT * FROM bodies WHERE id = ?")?;
    query.query([signed(id)])?.next()?.map(body_from).transpose()
}

pub fn gather(
    connection: &Connection,
    shard: Shard,
    holdings: &mut Holdings,
) -> Result<(), StoreError> {
    let mut bodies =
        connection.prepare_cached("SELECT * FROM bodies WHERE standing_in = ? ORDER BY id")?;
    for body in bodies.query_and_then([shard.0], body_from)? {
        holdings.bodies.push(body?);
    }
    let mut posts = connection.prepare_cached("SELECT post FROM spent_posts WHERE shard = ?")?;
    for post in posts.query_map([shard.0], |row| unsigned(row, "post"))? {
        holdings.spent_posts.push(EntityId(post?));
    }
    Ok(())
}

pub fn write(connection: &Connection, write: &BodyWrite) -> Result<(), StoreError> {
    match &write.change {
        BodyChange::None => {}
        BodyChange::Put(body) => put(connection, body)?,
        BodyChange::Remove(spent_post) => {
            connection
                .prepare_cached("DELETE FROM bodies WHERE id = ?")?
                .execute([signed(write.id)])?;
            if let Some(post) = *spent_post {
                let mut spend =
                    connection.prepare_cached("REPLACE INTO spent_posts VALUES (?, ?)")?;
                spend.execute(params![Shard::of(post).0, signed(post)])?;
            }
        }
    }
    write.sent.iter().try_for_each(|sent| mail::add(connection, sent))?;
    Ok(write.read.iter().try_for_each(|&key| mail::remove(connection, key).map(drop))?)
}

fn put(connection: &Connection, body: &SavedBody) -> Result<(), StoreError> {
    let mut replace = connection.prepare_cached(
        "REPLACE INTO bodies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    replace.execute(params![
        signed(body.id),
        (!body.id.is_player()).then(|| Shard::of(body.id).0),
        body.kind,
        body.space,
        body.epoch.term.0,
        body.epoch.counter.cast_signed(),
        body.incarnation.0,
        body.is_born,
        body.post.map(signed),
        body.point.x,
        body.point.y,
        body.z,
        body.yaw,
        body.random.0.cast_signed(),
        serde_json::to_string(&body.timers)?,
        body.radii.watch,
        body.radii.view,
        body.version,
        body.fields.0,
    ])?;
    Ok(())
}
