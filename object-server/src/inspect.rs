//! Answers the admin API's questions about entities.

use worldmesh_base::id::{EntityId, QueryId};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{ToMaster, ToNode};
use worldmesh_cluster::report::{Inspection, Listing};
use worldmesh_store::{SavedBody, StoreError};

use crate::record::{Custody, Nature, Record};
use crate::server::ObjectServer;

impl ObjectServer {
    /// A body in the world is looked up on its node, and a player who is away in the store.
    pub(crate) fn inspect(&mut self, cx: &mut Context, query: QueryId, id: EntityId) {
        let Some(record) =
            self.records.get(&id).filter(|record| record.custody != Custody::Loading)
        else {
            return match self.load(id) {
                true => self.loading[&id].push(query),
                false => answer(cx, query, Err("the store is behind".into())),
            };
        };
        let inspection = inspection(cx, record);
        match record.custody.lessee() {
            Some(node) => cx.send(node, ToNode::Inspect { query, inspection }),
            None => answer(cx, query, Ok(Some(inspection))),
        }
    }

    pub(crate) fn inspect_saved(
        &mut self,
        cx: &mut Context,
        query: QueryId,
        loaded: Result<Option<SavedBody>, StoreError>,
    ) {
        let inspect = |saved| Ok(inspection(cx, &self.record_from(saved, Nature::Durable)?));
        let found = loaded
            .map_err(|error| error.to_string())
            .and_then(|saved| saved.map(inspect).transpose());
        answer(cx, query, found);
    }

    /// The lowest ids, which puts players first.
    pub(crate) fn list(&self, cx: &mut Context, query: QueryId, limit: u32) {
        let records = self.records.values().filter(|record| record.custody != Custody::Loading);
        let mut entities: Vec<_> = records.map(|record| listing(cx, record)).collect();
        entities.sort_unstable_by_key(|entity| entity.id);
        entities.truncate(limit as usize);
        cx.send(cx.master, ToMaster::Listed { query, entities });
    }
}

fn inspection(cx: &Context, record: &Record) -> Inspection {
    Inspection {
        entity: listing(cx, record),
        epoch: record.epoch,
        body: record.checkpoint.clone(),
        handoffs: record.handoffs.iter().copied().collect(),
    }
}

fn listing(cx: &Context, record: &Record) -> Listing {
    Listing {
        id: record.id,
        kind: record.kind,
        object_server: cx.id,
        node: record.custody.lessee(),
    }
}

fn answer(cx: &mut Context, query: QueryId, found: Result<Option<Inspection>, String>) {
    cx.send(cx.master, ToMaster::Inspected { query, found });
}
