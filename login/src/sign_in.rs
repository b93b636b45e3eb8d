//! The three ways to sign in, and the check of a session.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use worldmesh_accounts::{
    MAX_ACCOUNT_NAME_CHARS, MAX_NAME_CHARS, Password, check_name, fold, fresh_id,
};
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_http::unix_time;
use worldmesh_store::{Account, Accounts, Character, Creation, Origin};
use worldmesh_transport::random_bytes;

use crate::guard::{Body, Source};
use crate::realms::visitors;
use crate::refusal::Refusal;
use crate::server::{Server, Shared};
use crate::token::Token;

/// Of the accounts that share a key, those whose names are most like the one given have their passwords tried.
const MAX_NAMESAKES: usize = 3;
const NO_GUESTS: Refusal = Refusal::Forbidden("guests cannot play here");

pub fn name_in(field: &str, name: &str, max_chars: usize) -> Result<String, Refusal> {
    check_name(name, max_chars).map_err(|why| Refusal::Invalid(format!("`{field}` {why}")))
}

pub fn check_standing(account: &Account) -> Result<(), Refusal> {
    let span = match account.banned_until.map_or(0, |until| until.saturating_sub(unix_time())) {
        0 => return Ok(()),
        _ if account.banned_until == Some(Account::FOR_GOOD) => String::new(),
        seconds @ ..7200 => format!(" for {} more min", seconds.div_ceil(60)),
        seconds => format!(" for {} more hours", seconds.div_ceil(3600)),
    };
    let colon = if account.ban_reason.is_empty() { "" } else { ": " };
    Err(Refusal::Banned(format!("the account is banned{span}{colon}{}", account.ban_reason)))
}

pub fn bearer_in(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn token_in(headers: &HeaderMap, server: &Server) -> Result<Token, Refusal> {
    let token = bearer_in(headers).and_then(|token| server.tokens.verify(token, unix_time()));
    token.ok_or(Refusal::SignedOut)
}

fn check_holds_accounts(server: &Server) -> Result<(), Refusal> {
    match server.config.login.home.as_str() {
        "" => Ok(()),
        home => Err(Refusal::SignInElsewhere(home.into())),
    }
}

/// The account whose token a request bears, as the store has it now.
pub struct SignedIn(pub Account);

impl FromRequestParts<Arc<Server>> for SignedIn {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        if !server.config.login.home.is_empty() {
            let account = visitors::account_of(server, &parts.headers).await?;
            return check_standing(&account).map(|()| Self(account));
        }
        let Token { account, generation, session, .. } = token_in(&parts.headers, server)?;
        server.requests_by_account.charge(&account)?;
        let account =
            server.store.call(move |store| store.account_in_session(account, session)).await?;
        let account = account.filter(|it| it.generation == generation).ok_or(Refusal::SignedOut)?;
        let source = Source::from_request_parts(parts, server).await?;
        if account.origin == Origin::Guest
            && !server.config.login.guests.holds(source.is_on_loopback)
        {
            return Err(NO_GUESTS);
        }
        check_standing(&account).map(|()| Self(account))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Options {
    guests: bool,
    registration: bool,
    jwt: bool,
    /// Where to sign in, if that is not here.
    #[serde(skip_serializing_if = "Option::is_none")]
    home: Option<String>,
    min_client_version: String,
}

/// The ways to sign in.
#[utoipa::path(get, path = "/api/v1/options", responses((status = OK, body = Options)))]
pub async fn options(server: Shared, source: Source) -> Json<Options> {
    let login = &server.config.login;
    let home = Some(login.home.clone()).filter(|home| !home.is_empty());
    Json(Options {
        guests: home.is_none() && login.guests.holds(source.is_on_loopback),
        registration: home.is_none() && login.registration,
        jwt: home.is_none() && server.issuer.is_some(),
        home,
        min_client_version: login.min_client_version.clone(),
    })
}

#[derive(Deserialize, ToSchema)]
pub struct Registration {
    name: String,
    password: Password,
}

/// Makes an account.
///
/// It answers the same, in the same time, if the name is taken.
#[utoipa::path(
    post, path = "/api/v1/accounts",
    request_body = Registration,
    responses((status = ACCEPTED, body = Object)),
)]
pub async fn register(
    server: Shared,
    source: Source,
    Body(Registration { name, password }): Body<Registration>,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    check_holds_accounts(&server)?;
    if !server.config.login.registration {
        return Err(Refusal::Forbidden("accounts cannot be made here"));
    }
    server.attempts_by_address.charge(&source.network)?;
    let name = name_in("name", &name, MAX_ACCOUNT_NAME_CHARS)?;
    password.check().map_err(|why| Refusal::Invalid(format!("`password` {why}")))?;
    let password_hash = Some(server.hash(move || password.hash()).await?);
    let account =
        Account { password_hash, ..Account::new(AccountId(fresh_id()), Origin::Password, &name) };
    server.store.call(move |store| store.enrol(&account)).await?;
    Ok((StatusCode::ACCEPTED, Json(json!({}))))
}

#[derive(Deserialize, ToSchema)]
pub struct Credentials {
    name: Option<String>,
    password: Option<Password>,
    guest: Option<String>,
    #[serde(default)]
    secret: String,
    jwt: Option<String>,
}

/// Signs in with `name` and `password`, as a `guest`, or with a `jwt`.
#[utoipa::path(
    post, path = "/api/v1/sessions",
    request_body = Credentials,
    responses((status = OK, body = Session)),
)]
pub async fn sign_in(
    server: Shared,
    source: Source,
    Body(given): Body<Credentials>,
) -> Result<Json<Session>, Refusal> {
    check_holds_accounts(&server)?;
    server.attempts_by_address.charge(&source.network)?;
    let account = match (given.name.zip(given.password), given.guest, given.jwt) {
        (Some((name, password)), None, None) => {
            by_password(&server, source, &name, password).await?
        }
        (None, Some(name), None) if server.config.login.guests.holds(source.is_on_loopback) => {
            as_guest(&server, &name, &given.secret).await?
        }
        (None, Some(_), None) => return Err(NO_GUESTS),
        (None, None, Some(token)) => by_jwt(&server, &token).await?,
        _ => {
            return Err(Refusal::Invalid(
                "give `name` and `password`, or `guest`, or `jwt`".into(),
            ));
        }
    };
    check_standing(&account)?;
    open_session(&server, &account).await
}

#[derive(Serialize, ToSchema)]
pub struct Session {
    token: String,
    /// In seconds.
    expires_in: u64,
    account: AccountId,
    characters: Vec<Character>,
}

async fn open_session(server: &Server, account: &Account) -> Result<Json<Session>, Refusal> {
    let id = account.id;
    let life = u64::from(server.config.login.session_hours) * 3600;
    let token = server.tokens.sign(Token {
        account: id,
        generation: account.generation,
        expires: unix_time() + life,
        session: u64::from_le_bytes(random_bytes()),
    });
    let characters = server.store.call(move |store| store.characters(id)).await?;
    Ok(Json(Session { token, expires_in: life, account: id, characters }))
}

/// Ends this session. The account's others go on.
#[utoipa::path(delete, path = "/api/v1/sessions", responses((status = NO_CONTENT)))]
pub async fn sign_out(server: Shared, headers: HeaderMap) -> Result<StatusCode, Refusal> {
    let Token { account, generation, expires, session } = token_in(&headers, &server)?;
    server.requests_by_account.charge(&account)?;
    let end = server.store.call(move |store| {
        let open =
            store.account_in_session(account, session)?.filter(|it| it.generation == generation);
        open.map(|_| store.end_session(session, expires)).transpose()
    });
    end.await?.map(|()| StatusCode::NO_CONTENT).ok_or(Refusal::SignedOut)
}

async fn by_password(
    server: &Server,
    source: Source,
    name: &str,
    password: Password,
) -> Result<Account, Refusal> {
    // Not by `check_name`, which may refuse what an earlier release took.
    if name.chars().count() > 2 * MAX_ACCOUNT_NAME_CHARS || name.trim().contains(char::is_control) {
        return Err(Refusal::WrongCredentials);
    }
    let key = fold(name);
    server.guesses.charge(&key, source.network)?;
    let sought = key.clone();
    let name = name.trim().to_owned();
    let namesakes = server
        .store
        .call(move |store| store.accounts_by_key(Origin::Password, &sought, &name))
        .await?;
    let check = move || {
        if namesakes.is_empty() {
            password.matches(None);
        }
        namesakes
            .into_iter()
            .take(MAX_NAMESAKES)
            .find(|it| password.matches(it.password_hash.as_deref()))
    };
    let account = server.hash(check).await?.ok_or(Refusal::WrongCredentials)?;
    server.guesses.note_right(key, source.network);
    Ok(account)
}

/// Whoever gives the same name and secret is the same guest. A guest starts with a character of that name.
async fn as_guest(server: &Server, name: &str, secret: &str) -> Result<Account, Refusal> {
    let name = name_in("guest", name, MAX_NAME_CHARS)?;
    let mut account = Account::new(AccountId(fresh_id()), Origin::Guest, &name);
    account.key += &format!(" {}", URL_SAFE_NO_PAD.encode(digest(&SHA256, secret.as_bytes())));
    let enrol = server.store.call(move |store| {
        let account = store.enrol(&account)?;
        Ok((
            store.add_character(&account, &Character { id: EntityId(fresh_id()), name }, 1)?,
            account,
        ))
    });
    match enrol.await? {
        (Creation::NameTaken, _) => Err(Refusal::NameTaken),
        (_, account) => Ok(account),
    }
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
}

async fn by_jwt(server: &Server, token: &str) -> Result<Account, Refusal> {
    let issuer =
        server.issuer.as_ref().ok_or(Refusal::Forbidden("no such tokens are taken here"))?;
    let Claims { sub: subject } = issuer.verify(token).await?;
    if check_name(&subject, MAX_ACCOUNT_NAME_CHARS).as_ref() != Ok(&subject) {
        return Err(Refusal::BadJwt(format!(
            "`sub` must be plain text of up to {MAX_ACCOUNT_NAME_CHARS} characters"
        )));
    }
    let account = Account::new(AccountId(fresh_id()), Origin::Jwt, &subject);
    Ok(server.store.call(move |store| store.enrol(&account)).await?)
}

#[derive(Deserialize, ToSchema)]
pub struct PasswordChange {
    password: Password,
    new_password: Password,
}

/// Changes the password.
///
/// It ends every session of the account, and opens a new one.
#[utoipa::path(
    put, path = "/api/v1/password",
    request_body = PasswordChange,
    responses((status = OK, body = Session)),
)]
pub async fn change_password(
    server: Shared,
    source: Source,
    SignedIn(account): SignedIn,
    Body(PasswordChange { password, new_password }): Body<PasswordChange>,
) -> Result<Json<Session>, Refusal> {
    if account.origin != Origin::Password {
        return Err(Refusal::Forbidden("this account has no password"));
    }
    new_password.check().map_err(|why| Refusal::Invalid(format!("`new_password` {why}")))?;
    if by_password(&server, source, &account.name, password).await?.id != account.id {
        return Err(Refusal::WrongCredentials);
    }
    let hash = Some(server.hash(move || new_password.hash()).await?);
    let change = |it: &mut Account| (it.password_hash, it.generation) = (hash, it.generation + 1);
    let account = server.store.call(move |store| store.amend(account.id, change)).await?;
    open_session(&server, &account.ok_or(Refusal::SignedOut)?).await
}
