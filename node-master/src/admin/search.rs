//! The routes that find players and records by name, and gather what is known of a player.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use worldmesh_accounts::{MAX_ACCOUNT_NAME_CHARS, check_name};
use worldmesh_admin_api as api;
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_http::documented;
use worldmesh_master_core::{Master, Refused};
use worldmesh_store::{
    Accounts, Character, Database, Sanctions, Search, SharedData, Store, StoreError,
};

use super::accounts::describe;
use super::extract::{Id, Params, check_limit, entity_in};
use super::http::{Answered, Routes, Shared};
use super::inspection::inspect;
use super::sanctions::shown_mute;

const MAX_LISTED: u32 = 1000;
const MAX_NAMED: usize = 100;

pub fn routes() -> Routes {
    documented![find_players, find_records, names, player]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// Any part of it, in any letter case.
    name: Option<String>,
    #[param(value_type = Option<u64>)]
    account: Option<AccountId>,
    limit: Option<u32>,
}

/// Players by a part of their name or by their account, in the world or not.
///
/// Whole names come first, and then those that begin with the part. If more match than `limit`, some are left out.
#[utoipa::path(
    get, path = "/api/v1/players",
    params(Wanted),
    responses((status = OK, body = Vec<api::PlayerSummary>)),
)]
async fn find_players(
    admin: Shared,
    Params(Wanted { name, account, limit }): Params<Wanted>,
) -> Answered<Vec<api::PlayerSummary>> {
    let limit = check_limit(limit.unwrap_or(50), MAX_LISTED)?;
    Ok(Json(match (name, account) {
        (Some(part), None) => {
            let part = check_part(&part)?;
            let found = admin.store.call(move |store| store.find_players(&part, limit)).await?;
            found.into_iter().map(Into::into).collect()
        }
        (None, Some(id)) => {
            let characters = admin.store.call(move |store| store.characters(id)).await?;
            let summary = |Character { id, name }| api::PlayerSummary { id, name, account };
            characters.into_iter().take(limit as usize).map(summary).collect()
        }
        _ => return Err(Refused::Invalid("give `name`, or else `account`".into())),
    }))
}

fn check_part(part: &str) -> Result<String, Refused> {
    check_name(part, MAX_ACCOUNT_NAME_CHARS)
        .map_err(|why| Refused::Invalid(format!("`name` {why}")))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct WantedRecords {
    /// Any part of it, in any letter case.
    name: String,
    limit: Option<u32>,
}

/// Guilds and other records that are no players, by a part of their durable field `name`.
#[utoipa::path(
    get, path = "/api/v1/records",
    params(WantedRecords),
    responses((status = OK, body = Vec<api::Named>)),
)]
async fn find_records(
    admin: Shared,
    Params(WantedRecords { name, limit }): Params<WantedRecords>,
) -> Answered<Vec<api::Named>> {
    let limit = check_limit(limit.unwrap_or(50), MAX_LISTED)?;
    let part = check_part(&name)?;
    let named_kinds = admin.call(|master, _| {
        let kinds = master.world().rules.record_kinds.iter();
        let named = kinds.filter(|kind| {
            kind.fields.declared.iter().any(|it| it.name == "name" && it.is_durable)
        });
        Ok(Vec::from_iter(named.map(|kind| kind.tag)))
    });
    let kinds = named_kinds.await?;
    let found = admin.store.call(move |store| store.find_records(&kinds, &part, limit)).await?;
    with_kinds(&admin, found).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Ids {
    /// Up to 100, with commas between them.
    ids: String,
}

/// The names of those players and records.
///
/// A record of a declared kind is listed even if it has no name, and its `name` is then empty.
#[utoipa::path(
    get, path = "/api/v1/names",
    params(Ids),
    responses((status = OK, body = Vec<api::Named>)),
)]
async fn names(admin: Shared, Params(Ids { ids }): Params<Ids>) -> Answered<Vec<api::Named>> {
    let ids: Option<Vec<_>> = ids.split_terminator(',').map(entity_in).collect();
    let ids = ids.filter(|ids| ids.len() <= MAX_NAMED).ok_or_else(|| {
        Refused::Invalid(format!("`ids` must be up to {MAX_NAMED} ids, with commas between them"))
    })?;
    let with_kind = admin.call(move |master, _| {
        let rules = &master.world().rules;
        Ok(Vec::from_iter(ids.iter().map(|&id| (id, rules.record_kind(id).is_some()))))
    });
    let ids = with_kind.await?;
    let found = admin.store.call(move |store| {
        let mut found = Vec::new();
        for (id, has_kind) in ids {
            let name = store.name_of(id)?.or_else(|| has_kind.then(String::new));
            found.extend(name.map(|name| (id, name)));
        }
        Ok(found)
    });
    with_kinds(&admin, found.await?).await
}

async fn with_kinds(admin: &Shared, found: Vec<(EntityId, String)>) -> Answered<Vec<api::Named>> {
    let describe = move |master: &Master, _| {
        let named = |(id, name): (EntityId, _)| {
            let kind =
                if id.is_player() { "player" } else { master.world().rules.record_kind_name(id) };
            api::Named { id: id.to_string(), kind: kind.into(), name }
        };
        found.into_iter().map(named).collect()
    };
    admin.read(describe).await
}

fn stored(store: &mut dyn Database, id: EntityId) -> Result<api::Player, StoreError> {
    let named = store.players(&[id])?.pop();
    let mut account = None;
    if let Some(id) = named.as_ref().and_then(|player| player.account) {
        account = store.account(id)?.map(|account| describe(store, account)).transpose()?;
    }
    let record = store.load_record(id)?.map(Into::into);
    Ok(api::Player {
        id,
        name: named.map(|player| player.name),
        account,
        former_names: store.former_names(id)?,
        mute: store.load_session_facts(id)?.mute.and_then(shown_mute),
        body: None,
        body_error: None,
        record,
    })
}

/// One player: their account with its ban and its characters, where they are, and their durable fields.
#[utoipa::path(
    get, path = "/api/v1/players/{id}",
    params(("id" = u64, Path)),
    responses((status = OK, body = api::Player)),
)]
async fn player(admin: Shared, Id(id): Id<EntityId>) -> Answered<api::Player> {
    let mut player = admin.store.call(move |store| stored(store, id)).await?;
    if !id.is_player() || player.name.is_none() && player.record.is_none() {
        return Err(Refused::NotFound(format!("there is no player {id}")));
    }
    match inspect(&admin, id).await {
        Ok(Json(body)) => player.body = Some(body),
        Err(Refused::NotFound(_)) => {}
        Err(refusal) => player.body_error = Some(refusal.to_string()),
    }
    Ok(Json(player))
}
