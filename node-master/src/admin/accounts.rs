//! The routes for accounts and bans.

use axum::Json;
use serde::Deserialize;
use tokio::sync::Semaphore;
use utoipa::{IntoParams, ToSchema};
use worldmesh_accounts::{MAX_ACCOUNT_NAME_CHARS, Password, check_name, fresh_id};
use worldmesh_admin_api as api;
use worldmesh_base::id::AccountId;
use worldmesh_cluster::process::Core;
use worldmesh_http::{documented, unix_time};
use worldmesh_master_core::{Master, Refused};
use worldmesh_protocol::CloseReason;
use worldmesh_store::{Account, Accounts, Database, Origin, StoreError};

use super::extract::{Body, Id, Params, check_limit};
use super::http::{Answered, Routes, Shared};
use super::players::check_text;

const MAX_LISTED: u32 = 1000;
/// Each hash takes 19 MiB.
static HASHING: Semaphore = Semaphore::const_new(1);

pub fn routes() -> Routes {
    documented![list, create, show, change, ban, lift_ban]
}

pub fn describe(store: &mut dyn Database, account: Account) -> Result<api::Account, StoreError> {
    let Account { id, name, origin, is_game_master, is_allowed, banned_until, ban_reason, .. } =
        account;
    let ban = banned_until.filter(|&until| until > unix_time());
    let ban = ban.map(|until| api::ShownBan {
        reason: ban_reason,
        until: (until != Account::FOR_GOOD).then_some(until),
    });
    let characters = store.characters(id)?;
    Ok(api::Account {
        id,
        name,
        origin,
        game_master: is_game_master,
        allowed: is_allowed,
        ban,
        characters,
    })
}

/// Whether the password has that hash. Without a hash it takes as long.
pub async fn is_right(password: Password, hash: Option<String>) -> Result<bool, Refused> {
    let _turn = HASHING.acquire().await;
    let is_right = tokio::task::spawn_blocking(move || password.matches(hash.as_deref())).await;
    is_right.map_err(|error| Refused::Unavailable(error.to_string()))
}

pub async fn hash(password: Option<Password>) -> Result<Option<String>, Refused> {
    let Some(password) = password else { return Ok(None) };
    password.check().map_err(|why| Refused::Invalid(format!("`password` {why}")))?;
    let _turn = HASHING.acquire().await;
    let hash = tokio::task::spawn_blocking(move || password.hash()).await;
    hash.map(Some).map_err(|error| Refused::Unavailable(error.to_string()))
}

async fn with_account(
    admin: &Shared,
    id: AccountId,
    find: impl FnOnce(&mut dyn Database, AccountId) -> Result<Option<Account>, StoreError>
    + Send
    + 'static,
) -> Answered<api::Account> {
    let shown =
        admin.store.call(move |store| find(store, id)?.map(|it| describe(store, it)).transpose());
    shown.await?.map(Json).ok_or_else(|| Refused::NotFound(format!("there is no account {id}")))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Search {
    name: Option<String>,
    #[serde(default)]
    after: AccountId,
    limit: Option<u32>,
}

/// Accounts, in order of id.
#[utoipa::path(
    get, path = "/api/v1/accounts",
    params(Search),
    responses((status = OK, body = Vec<api::Account>)),
)]
async fn list(
    admin: Shared,
    Params(Search { name, after, limit }): Params<Search>,
) -> Answered<Vec<api::Account>> {
    let limit = check_limit(limit.unwrap_or(100), MAX_LISTED)?;
    let name = name.map(|name| check_name(&name, MAX_ACCOUNT_NAME_CHARS)).transpose();
    let name = name.map_err(|why| Refused::Invalid(format!("`name` {why}")))?;
    let found = admin.store.call(move |store| {
        let accounts = store.accounts(name.as_deref(), after, limit)?;
        accounts.into_iter().map(|account| describe(store, account)).collect()
    });
    Ok(Json(found.await?))
}

/// One account.
#[utoipa::path(
    get, path = "/api/v1/accounts/{id}",
    params(("id" = u64, Path)),
    responses((status = OK, body = api::Account)),
)]
async fn show(admin: Shared, Id(id): Id<AccountId>) -> Answered<api::Account> {
    with_account(&admin, id, |store, id| store.account(id)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAccount {
    name: Option<String>,
    password: Option<Password>,
    /// For one of a studio's own accounts, before it has first signed in.
    jwt_subject: Option<String>,
    #[serde(default)]
    game_master: bool,
    #[serde(default)]
    allowed: bool,
}

/// Makes an account.
#[utoipa::path(
    post, path = "/api/v1/accounts",
    request_body = NewAccount,
    responses((status = OK, body = api::Account)),
)]
async fn create(admin: Shared, Body(new): Body<NewAccount>) -> Answered<api::Account> {
    let (origin, field, name) = match (new.name, &new.password, new.jwt_subject) {
        (Some(name), Some(_), None) => (Origin::Password, "name", name),
        (None, None, Some(subject)) => (Origin::Jwt, "jwt_subject", subject),
        _ => {
            return Err(Refused::Invalid(
                "give `name` and `password`, or else `jwt_subject`".into(),
            ));
        }
    };
    let name = check_name(&name, MAX_ACCOUNT_NAME_CHARS)
        .map_err(|why| Refused::Invalid(format!("`{field}` {why}")))?;
    let account = Account {
        password_hash: hash(new.password).await?,
        is_game_master: new.game_master,
        is_allowed: new.allowed,
        ..Account::new(AccountId(fresh_id()), origin, &name)
    };
    let id = account.id;
    let stored =
        admin.store.call(move |store| store.enrol(&account).and_then(|it| describe(store, it)));
    match stored.await? {
        shown if shown.id == id => Ok(Json(shown)),
        other => Err(Refused::Conflict(format!("account {} has that name", other.id))),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Amendment {
    password: Option<Password>,
    game_master: Option<bool>,
    allowed: Option<bool>,
}

/// Changes an account.
#[utoipa::path(
    patch, path = "/api/v1/accounts/{id}",
    params(("id" = u64, Path)),
    request_body = Amendment,
    responses((status = OK, body = api::Account)),
)]
async fn change(
    admin: Shared,
    Id(id): Id<AccountId>,
    Body(Amendment { password, game_master, allowed }): Body<Amendment>,
) -> Answered<api::Account> {
    let found = with_account(&admin, id, |store, id| store.account(id)).await?;
    if password.is_some() && found.origin != Origin::Password {
        return Err(Refused::Conflict("that account does not sign in with a password".into()));
    }
    let hash = hash(password).await?;
    let amend = move |account: &mut Account| {
        account.is_game_master = game_master.unwrap_or(account.is_game_master);
        account.is_allowed = allowed.unwrap_or(account.is_allowed);
        account.generation += u32::from(hash.is_some());
        account.password_hash = hash.or(account.password_hash.take());
    };
    with_account(&admin, found.id, |store, id| store.amend(id, amend)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Ban {
    #[serde(default)]
    reason: String,
    seconds: Option<u32>,
}

/// Bans an account, and removes its players.
///
/// The ban is stored before the kicks, which void any ticket that was given without seeing it.
#[utoipa::path(
    post, path = "/api/v1/accounts/{id}/ban",
    params(("id" = u64, Path)),
    request_body = Ban,
    responses((status = OK, body = api::Account)),
)]
async fn ban(
    admin: Shared,
    Id(id): Id<AccountId>,
    Body(Ban { reason, seconds }): Body<Ban>,
) -> Answered<api::Account> {
    check_text("reason", &reason, 0)?;
    let ban =
        (Some(seconds.map_or(Account::FOR_GOOD, |it| unix_time() + u64::from(it))), reason.clone());
    let amend = move |account: &mut Account| (account.banned_until, account.ban_reason) = ban;
    let shown = with_account(&admin, id, |store, id| store.amend(id, amend)).await?;
    let players = Vec::from_iter(shown.characters.iter().map(|character| character.id));
    let expel = move |master: &mut Master, now| {
        let now = master.cluster_time(now);
        master.announce_ban(id, &reason);
        players
            .into_iter()
            .try_for_each(|player| master.expel(now, player, CloseReason::Banned, &reason))
    };
    admin.call(expel).await.map(|()| shown)
}

/// Lifts a ban.
#[utoipa::path(
    delete, path = "/api/v1/accounts/{id}/ban",
    params(("id" = u64, Path)),
    responses((status = OK, body = api::Account)),
)]
async fn lift_ban(admin: Shared, Id(id): Id<AccountId>) -> Answered<api::Account> {
    with_account(&admin, id, |store, id| store.amend(id, |account| account.banned_until = None))
        .await
}
