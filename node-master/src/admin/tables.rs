//! The routes that query the game's tables.

use axum::Json;
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;
use worldmesh_admin_api as api;
use worldmesh_base::id::EntityId;
use worldmesh_game::tables::{
    IndexRules, QuerySpec, RowPage, RowRead, TableRules, Wanted, value_of,
};
use worldmesh_game::{Found, Lookup};
use worldmesh_http::documented;
use worldmesh_master_core::Refused;
use worldmesh_store::{Database, SharedData};

use super::extract::{Body, Entity, Id, Params, entity_in};
use super::http::{Answered, Routes, Shared};

pub fn routes() -> Routes {
    documented![query, owned_rows]
}

/// A page of a table's rows, with how many there are, and one row's rank.
#[utoipa::path(
    post, path = "/api/v1/tables/{name}/query",
    params(("name" = String, Path)),
    request_body = api::RowQuery,
    responses((status = OK, body = api::Rows)),
)]
async fn query(
    admin: Shared,
    Id(name): Id<String>,
    Body(query): Body<api::RowQuery>,
) -> Answered<api::Rows> {
    let table = admin.call(move |master, _| {
        let world = master.world();
        let table =
            world.rules.table_named(&name).map_err(|why| Refused::NotFound(why.to_string()))?;
        Ok((table.clone(), table.late_indexes(&world.catalog)))
    });
    let (table, late) = table.await?;
    Ok(Json(admin.store.call(move |store| Ok(query_table(store, &table, &late, query))).await??))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct PerTable {
    limit: Option<u32>,
}

/// The rows that a record owns, in each table where it has any.
#[utoipa::path(
    get, path = "/api/v1/records/{id}/rows",
    params(("id" = String, Path), PerTable),
    responses((status = OK, body = Vec<api::OwnedRows>)),
)]
async fn owned_rows(
    admin: Shared,
    Entity(id): Entity,
    Params(PerTable { limit }): Params<PerTable>,
) -> Answered<Vec<api::OwnedRows>> {
    let tables = admin.call(|master, _| Ok(master.world().rules.tables.clone())).await?;
    let mut owned = Vec::new();
    for table in tables {
        let name = table.name.into();
        let query = api::RowQuery { owner: Some(id.to_string()), limit, ..<_>::default() };
        let page = admin.store.call(move |store| Ok(query_table(store, &table, &[], query)));
        let api::Rows { rows, next, .. } = page.await??;
        if !rows.is_empty() {
            owned.push(api::OwnedRows { table: name, rows, more: next.is_some() });
        }
    }
    Ok(Json(owned))
}

fn query_table(
    store: &mut dyn Database,
    table: &TableRules,
    late_indexes: &[u64],
    query: api::RowQuery,
) -> Result<api::Rows, Refused> {
    let has_conformed = store.has_conformed(table)?;
    let is_late = |index: &IndexRules| {
        query.index.as_ref() == Some(&index.name) && late_indexes.contains(&table.index_id(index))
    };
    if !has_conformed && !table.is_patched() {
        return Err(Refused::Conflict(worldmesh_game::Refused::UnfitTable(table.name).to_string()));
    } else if !has_conformed && table.indexes.iter().any(is_late) {
        return Err(Refused::Conflict(
            "a patch has added that index, and it is still being built".into(),
        ));
    }
    let value = |json: Value| value_of(&json).map_err(Refused::Invalid);
    let spec = QuerySpec {
        index: query.index,
        owner: query.owner.as_deref().map(owner_in).transpose()?,
        equal: query.equal.into_iter().map(value).collect::<Result<_, _>>()?,
        at_least: query.at_least.map(value).transpose()?,
        at_most: query.at_most.map(value).transpose()?,
        prefix: query.prefix,
        reversed: query.reversed,
        after: query.after,
        after_row: None,
        limit: query.limit,
    };
    let RowPage { rows, next, .. } = read(store, table, &spec, spec.page().map_err(invalid)?)?;
    let count = read(store, table, &spec.all_pages(), Wanted::Count)?.count;
    let mut rank = None;
    if let Some(api::RowName { owner, key }) = query.rank_of {
        rank = read(store, table, &spec.before_row(owner_in(&owner)?, value(key)?), Wanted::Count)?
            .count;
    }
    let rows = rows
        .into_iter()
        .map(|(owner, fields)| api::Row { owner: owner.to_string(), fields: fields.to_json() });
    Ok(api::Rows { rows: rows.collect(), next, count: count.unwrap_or(0), rank })
}

fn read(
    store: &mut dyn Database,
    table: &TableRules,
    spec: &QuerySpec,
    wanted: Wanted,
) -> Result<RowPage, Refused> {
    let selection = spec.select(table).map_err(invalid)?;
    match store.look_up(&Lookup::Rows(RowRead { selection, wanted, unstored: Vec::new() }))? {
        Found::Rows(page) => Ok(page),
        Found::Refusal(refusal) => Err(invalid(refusal)),
        _ => unreachable!("each lookup has its kind of answer"),
    }
}

fn owner_in(text: &str) -> Result<EntityId, Refused> {
    entity_in(text).ok_or_else(|| Refused::Invalid("`owner` must be a record's id".into()))
}

fn invalid(refusal: worldmesh_game::Refused) -> Refused {
    Refused::Invalid(refusal.to_string())
}
