//! The routes that read the store: records, and the audit log. They use a connection of their own,
//! so no query can hold up the master.

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::routing::get;
use axum::{Json, Router};
use worldmesh_shared::id::EntityId;
use worldmesh_store::Store;

use super::http::{Admin, Shared};
use super::{Refused, api};

const MAX_ENTRIES: u32 = 1000;

pub type Id = Result<Path<String>, PathRejection>;

pub fn routes() -> Router<Arc<Admin>> {
    Router::new()
        .route("/api/v1/records/{id}", get(record))
        .route("/api/v1/entities/{id}/transactions", get(transactions))
}

/// A number, or `@` and the name of a named record.
pub fn entity_id(id: Id) -> Result<EntityId, Refused> {
    let parse = |Path(id): Path<String>| {
        id.strip_prefix('@').map(EntityId::named).or(id.parse().ok().map(EntityId))
    };
    id.ok().and_then(parse).ok_or_else(|| {
        Refused::Invalid("an entity's id is a whole number, or @ and a record's name".into())
    })
}

async fn record(admin: Shared, id: Id) -> Result<Json<api::Record>, Refused> {
    let id = entity_id(id)?;
    let saved = admin.store.call(move |store| store.load_record(id)).await?;
    Ok(Json(
        saved.ok_or_else(|| Refused::NotFound(format!("the store has no record {id}")))?.into(),
    ))
}

#[derive(serde::Deserialize)]
struct Page {
    #[serde(default)]
    after: u64,
    limit: Option<u32>,
}

async fn transactions(
    admin: Shared,
    id: Id,
    page: Result<Query<Page>, QueryRejection>,
) -> Result<Json<Vec<api::Transaction>>, Refused> {
    let page = page
        .ok()
        .map(|page| (page.after, page.limit.unwrap_or(100)))
        .filter(|&(_, limit)| limit <= MAX_ENTRIES);
    let problem = || {
        Refused::Invalid(format!(
            "`after` must be a sequence number, and `limit` a number up to {MAX_ENTRIES}"
        ))
    };
    let (id, (after, limit)) = (entity_id(id)?, page.ok_or_else(problem)?);
    let entries = admin.store.call(move |store| store.entries(id, after, limit)).await?;
    Ok(Json(entries.into_iter().map(Into::into).collect()))
}
