//! The routes that find a player, and gather what is known of one.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use worldmesh_accounts::{MAX_ACCOUNT_NAME_CHARS, check_name};
use worldmesh_admin_api as api;
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_http::documented;
use worldmesh_store::{Accounts, Character, Database, Search, Store, StoreError};

use super::Refused;
use super::accounts::describe;
use super::extract::{Id, Params, check_limit};
use super::http::{Answered, Routes, Shared};
use super::inspection::inspect;

const MAX_LISTED: u32 = 1000;

pub fn routes() -> Routes {
    documented![find_players, player]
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
            let part = check_name(&part, MAX_ACCOUNT_NAME_CHARS)
                .map_err(|why| Refused::Invalid(format!("`name` {why}")))?;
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
