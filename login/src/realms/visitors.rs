//! The home's accounts, as a realm takes them. Each gets an account here as well, which holds its characters.

use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::ToSchema;
use worldmesh_accounts::fresh_id;
use worldmesh_base::id::AccountId;
use worldmesh_protocol::CloseReason;
use worldmesh_store::{Account, Accounts, Origin};

use super::Claims;
use crate::guard::Body;
use crate::refusal::Refusal;
use crate::server::{Server, Shared};
use crate::sign_in::bearer_in;

/// Fails unless this cluster has a home, and the request bears a token of that.
pub async fn claims_in(server: &Server, headers: &HeaderMap) -> Result<Claims, Refusal> {
    let home = server.issuer.as_ref().filter(|_| !server.config.login.home.is_empty());
    let (home, token) = home.zip(bearer_in(headers)).ok_or(Refusal::SignedOut)?;
    home.verify(token).await
}

/// No subject of a studio's token has a control character, so no account from before the cluster had a home has this key.
fn key_of(claims: &Claims) -> String {
    format!("home\t{}", claims.sub)
}

pub async fn known_account(server: &Server, claims: &Claims) -> Result<Option<Account>, Refusal> {
    let key = key_of(claims);
    let found =
        server.store.call(move |store| store.accounts_by_key(Origin::Jwt, &key, "")).await?;
    Ok(found.into_iter().next())
}

/// A game master at home is one here too.
pub async fn account_of(server: &Server, headers: &HeaderMap) -> Result<Account, Refusal> {
    let claims = claims_in(server, headers).await?;
    let mut account = match known_account(server, &claims).await? {
        Some(account) => account,
        None => {
            let new = Account::new(AccountId(fresh_id()), Origin::Jwt, &claims.name);
            let new = Account { key: key_of(&claims), ..new };
            server.store.call(move |store| store.enrol(&new)).await?
        }
    };
    account.is_game_master |= claims.game_master;
    account.is_allowed |= claims.allowed;
    Ok(account)
}

#[derive(Deserialize, ToSchema)]
pub struct Expulsion {
    reason: String,
}

/// Puts an account's player out of the world. Only the realms' home can ask, when it has banned the account.
#[utoipa::path(
    post, path = "/api/v1/expulsions",
    request_body = Expulsion,
    responses((status = NO_CONTENT)),
)]
pub async fn expel(
    server: Shared,
    headers: HeaderMap,
    Body(Expulsion { reason }): Body<Expulsion>,
) -> Result<StatusCode, Refusal> {
    let Some(account) = known_account(&server, &claims_in(&server, &headers).await?).await? else {
        return Ok(StatusCode::NO_CONTENT);
    };
    if !server.census().await.is_some_and(|census| census.takes_players) {
        return Err(Refusal::Unavailable("the cluster is recovering".into()));
    }
    for character in server.store.call(move |store| store.characters(account.id)).await? {
        server.expel(character.id, CloseReason::Banned, &reason).await;
    }
    Ok(StatusCode::NO_CONTENT)
}
