//! The routes that read the store: records, and the audit log. They use a connection of their own,
//! so no query can hold up the master.

use axum::Json;
use worldmesh_admin_api as api;
use worldmesh_http::documented;
use worldmesh_master_core::Refused;
use worldmesh_store::Store;

use super::extract::{Entity, Params, check_limit};
use super::http::{Answered, Routes, Shared};

const MAX_ENTRIES: u32 = 1000;

pub fn routes() -> Routes {
    documented![record, transactions, history_of]
}

/// A record's durable fields.
#[utoipa::path(
    get, path = "/api/v1/records/{id}",
    params(("id" = String, Path)),
    responses((status = OK, body = api::Record)),
)]
async fn record(admin: Shared, Entity(id): Entity) -> Answered<api::Record> {
    let saved = admin.store.call(move |store| store.load_record(id)).await?;
    Ok(Json(
        saved.ok_or_else(|| Refused::NotFound(format!("the store has no record {id}")))?.into(),
    ))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    #[serde(default)]
    after: u64,
    limit: Option<u32>,
}

/// An entity's audit log, from after that sequence number.
#[utoipa::path(
    get, path = "/api/v1/entities/{id}/transactions",
    params(("id" = String, Path), Page),
    responses((status = OK, body = Vec<api::Transaction>)),
)]
async fn transactions(
    admin: Shared,
    Entity(id): Entity,
    Params(Page { after, limit }): Params<Page>,
) -> Answered<Vec<api::Transaction>> {
    let limit = check_limit(limit.unwrap_or(100), MAX_ENTRIES)?;
    let entries = admin.store.call(move |store| store.entries(id, after, limit)).await?;
    Ok(Json(entries.into_iter().map(Into::into).collect()))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct EarlierPage {
    before: Option<u64>,
    limit: Option<u32>,
}

/// The same log from its newest entry back, or from before that sequence number.
#[utoipa::path(
    get, path = "/api/v1/entities/{id}/history",
    params(("id" = String, Path), EarlierPage),
    responses((status = OK, body = Vec<api::Transaction>)),
)]
async fn history_of(
    admin: Shared,
    Entity(id): Entity,
    Params(EarlierPage { before, limit }): Params<EarlierPage>,
) -> Answered<Vec<api::Transaction>> {
    let limit = check_limit(limit.unwrap_or(50), MAX_ENTRIES)?;
    let entries = admin
        .store
        .call(move |store| store.entries_before(id, before.unwrap_or(u64::MAX), limit))
        .await?;
    Ok(Json(entries.into_iter().map(Into::into).collect()))
}
