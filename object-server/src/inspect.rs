//! Answers the admin API's questions about entities.

use worldmesh_base::id::{EntityId, QueryId};
use worldmesh_cluster::message::{ToMaster, ToNode};
use worldmesh_cluster::report::{Inspection, Listing};
use worldmesh_store::{SavedBody, StoreError};

use crate::env::Env;
use crate::logins::Logins;
use crate::record::{BodyLocation, BodyRole, Record};
use crate::records::Records;
use crate::saves::record_from;

/// A body in the world is looked up on its node, and a player who is away in the store.
pub fn inspect(env: &mut Env<'_>, logins: &mut Logins<'_>, query: QueryId, id: EntityId) {
    let Some(record) =
        logins.leases.records().get(&id).filter(|record| record.location != BodyLocation::Loading)
    else {
        if !logins.load_for_query(env, id, query) {
            answer(env, query, Err("the store is behind".into()));
        }
        return;
    };
    let inspection = inspection(env, record);
    match record.location.lease_holder() {
        Some(node) => env.cx.send(node, ToNode::Inspect { query, inspection }),
        None => answer(env, query, Ok(Some(inspection))),
    }
}

pub fn inspect_saved(
    env: &mut Env<'_>,
    query: QueryId,
    loaded: Result<Option<SavedBody>, StoreError>,
) {
    let inspect =
        |saved| record_from(env, saved, BodyRole::Durable).map(|record| inspection(env, &record));
    let found =
        loaded.map_err(|error| error.to_string()).and_then(|saved| saved.map(inspect).transpose());
    answer(env, query, found);
}

/// The lowest ids, which puts players first.
pub fn list(env: &mut Env<'_>, records: &Records, query: QueryId, limit: u32) {
    let records = records.values().filter(|record| record.location != BodyLocation::Loading);
    let mut entities: Vec<_> = records.map(|record| listing(env, record)).collect();
    entities.sort_unstable_by_key(|entity| entity.id);
    entities.truncate(limit as usize);
    env.cx.send(env.cx.master, ToMaster::Listed { query, entities });
}

fn inspection(env: &Env<'_>, record: &Record) -> Inspection {
    Inspection {
        entity: listing(env, record),
        epoch: record.epoch,
        body: record.checkpoint.clone(),
        handoffs: record.handoffs.iter().copied().collect(),
    }
}

fn listing(env: &Env<'_>, record: &Record) -> Listing {
    Listing {
        id: record.id,
        kind: record.kind,
        object_server: env.cx.id,
        node: record.location.lease_holder(),
    }
}

fn answer(env: &mut Env<'_>, query: QueryId, found: Result<Option<Inspection>, String>) {
    env.cx.send(env.cx.master, ToMaster::Inspected { query, found });
}
