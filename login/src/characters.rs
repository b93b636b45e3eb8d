//! An account's characters, and entering the world as one.

use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_accounts::{MAX_NAME_CHARS, fresh_id};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Time;
use worldmesh_cluster::admission::{EntryAnswer, EntryRequest, retry_ms};
use worldmesh_cluster::ticket::Ticket;
use worldmesh_config::Version;
use worldmesh_net::for_browsers;
use worldmesh_protocol::{CloseReason, Invitation};
use worldmesh_store::{Account, Accounts, Character, Creation};

use crate::guard::Body;
use crate::realms::InRealm;
use crate::refusal::Refusal;
use crate::server::{Server, Shared};
use crate::sign_in::{SignedIn, check_standing, name_in};

type Id = Result<Path<EntityId>, PathRejection>;

/// The account's characters.
#[utoipa::path(
    get, path = "/api/v1/characters",
    params(InRealm),
    responses((status = OK, body = Vec<Character>)),
)]
pub async fn list(
    server: Shared,
    SignedIn(account): SignedIn,
) -> Result<Json<Vec<Character>>, Refusal> {
    Ok(Json(server.store.call(move |store| store.characters(account.id)).await?))
}

#[derive(Deserialize, ToSchema)]
pub struct New {
    name: String,
}

/// Makes a character.
#[utoipa::path(
    post, path = "/api/v1/characters",
    params(InRealm),
    request_body = New,
    responses((status = CREATED, body = Character)),
)]
pub async fn create(
    server: Shared,
    SignedIn(account): SignedIn,
    Body(New { name }): Body<New>,
) -> Result<(StatusCode, Json<Character>), Refusal> {
    let character =
        Character { id: EntityId(fresh_id()), name: name_in("name", &name, MAX_NAME_CHARS)? };
    let new = character.clone();
    let max = server.config.login.max_characters;
    match server.store.call(move |store| store.add_character(&account, &new, max)).await? {
        Creation::Made => Ok((StatusCode::CREATED, Json(character))),
        Creation::NameTaken => Err(Refusal::NameTaken),
        Creation::TooMany => Err(Refusal::TooManyCharacters(max)),
    }
}

/// That character, and the ids of the account's others.
async fn choose(
    server: &Server,
    account: &Account,
    id: &Id,
) -> Result<(Character, Vec<EntityId>), Refusal> {
    let owner = account.id;
    let mut all = server.store.call(move |store| store.characters(owner)).await?;
    let place = all.iter().position(|character| id.as_ref().is_ok_and(|id| character.id == id.0));
    let chosen = all.remove(place.ok_or_else(|| Refusal::NotFound("such character".into()))?);
    Ok((chosen, all.into_iter().map(|other| other.id).collect()))
}

/// Deletes a character.
#[utoipa::path(
    delete, path = "/api/v1/characters/{id}",
    params(("id" = u64, Path), InRealm),
    responses((status = NO_CONTENT)),
)]
pub async fn delete(
    server: Shared,
    SignedIn(account): SignedIn,
    id: Id,
) -> Result<StatusCode, Refusal> {
    let player = choose(&server, &account, &id).await?.0.id;
    server.deletions_by_account.charge(&account.id)?;
    server.store.call(move |store| store.delete_character(account.id, player)).await?;
    server.expel(player, CloseReason::Despawned, "the character has been deleted").await;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
pub struct Entry {
    client_version: Option<String>,
    /// For a lobby or a companion app: the player has only their record.
    #[serde(default)]
    without_body: bool,
}

/// In the queue.
#[derive(Serialize, ToSchema)]
struct Place {
    position: u32,
    wait_seconds: Option<u32>,
    retry_ms: u32,
}

/// Gives a ticket for a character, or its place in the queue.
#[utoipa::path(
    post, path = "/api/v1/characters/{id}/enter",
    params(("id" = u64, Path), InRealm),
    request_body = Entry,
    responses((status = OK, body = Invitation), (status = ACCEPTED, body = Place)),
)]
pub async fn enter(
    server: Shared,
    SignedIn(account): SignedIn,
    id: Id,
    Body(Entry { client_version, without_body }): Body<Entry>,
) -> Result<Response, Refusal> {
    let login = &server.config.login;
    let client_version = client_version.unwrap_or_default();
    let version = Version::parse(&client_version);
    if version < Version::parse(&login.min_client_version) {
        return Err(match version {
            None if !client_version.is_empty() => {
                Refusal::Invalid("`client_version` must be numbers with dots, as in 1.4.0".into())
            }
            _ => Refusal::Outdated(login.min_client_version.clone()),
        });
    }
    if login.allow_list_only && !account.is_allowed && !account.is_game_master {
        return Err(Refusal::NotOnAllowList);
    }
    let (Character { id: player, name }, others) = choose(&server, &account, &id).await?;
    let entry_request = EntryRequest {
        account: account.id,
        player,
        others,
        skips_queue: account.is_game_master,
        since: Time(0),
    };
    match server.request_entry(entry_request).await? {
        EntryAnswer::Refused(why) => Err(Refusal::Unavailable(why)),
        EntryAnswer::Queued { position, wait_seconds } => {
            let place = Place { position, wait_seconds, retry_ms: retry_ms(position) };
            Ok((StatusCode::ACCEPTED, Json(place)).into_response())
        }
        EntryAnswer::Seated { expires, gateways } => {
            // A ban or a deletion voids only the tickets before it, and may have come while this one waited.
            choose(&server, &account, &id).await?;
            let account = server.store.call(move |store| store.account(account.id)).await?;
            check_standing(&account.ok_or(Refusal::SignedOut)?)?;
            let ticket =
                Ticket { player, expires, may_teleport: false, has_body: !without_body, name };
            let ticket = server.tickets.sign(ticket);
            let invitation = Invitation::new(ticket, gateways, server.authority.clone());
            let invitation = for_browsers(invitation, &server.config, &server.tickets.pass_key());
            Ok(Json(invitation).into_response())
        }
    }
}
