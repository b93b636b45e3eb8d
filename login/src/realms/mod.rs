//! Realms: several clusters with one sign-in.
//!
//! One cluster, the home, holds the accounts and the list. Clients speak only to its login servers, which check the
//! session and then ask the realm with a token of their own. So whatever ends a session at home ends it everywhere.

mod remote;
pub mod visitors;

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::signature::KeyPair;
use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::join_all;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use worldmesh_base::id::AccountId;
use worldmesh_cluster::ticket::TicketSigner;
use worldmesh_config::LoginConfig;
use worldmesh_http::unix_time;
use worldmesh_store::{Account, Accounts, Character};

use crate::guard::Body;
use crate::refusal::Refusal;
use crate::server::{Server, Shared};
use crate::sign_in::{SignedIn, check_standing};
use remote::RemoteRealm;

pub const ISSUER: &str = "worldmesh";
const TOKEN_SECONDS: u64 = 60;
/// A realm is told of a ban at pauses that double from a second up to this.
const LONGEST_BAN_PAUSE: Duration = Duration::from_secs(60);
/// A process that dies just as the realm answers may lose the news, so the realm must take it this often.
const BAN_TELLINGS: u32 = 5;

/// What a home says of an account.
#[derive(Serialize, Deserialize)]
pub struct Claims {
    iss: String,
    aud: String,
    exp: u64,
    sub: String,
    name: String,
    game_master: bool,
    allowed: bool,
}

/// The realms of which this cluster is the home.
pub struct Realms {
    others: Vec<RemoteRealm>,
    key: EncodingKey,
    key_set: Value,
}

impl Realms {
    pub fn new(config: &LoginConfig, tickets: &TicketSigner) -> Self {
        let pair = tickets.realm_key();
        let document = pair.to_pkcs8v1().expect("an Ed25519 key has that form");
        let public = URL_SAFE_NO_PAD.encode(pair.public_key());
        Self {
            others: config.realms.iter().map(|(name, url)| RemoteRealm::new(name, url)).collect(),
            key: EncodingKey::from_ed_der(document.as_ref()),
            key_set: json!({ "keys": [{ "kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "x": public }] }),
        }
    }

    fn token_for(&self, realm: &RemoteRealm, account: &Account) -> String {
        let claims = Claims {
            iss: ISSUER.into(),
            aud: realm.name.clone(),
            exp: unix_time() + TOKEN_SECONDS,
            sub: account.id.to_string(),
            name: account.name.clone(),
            game_master: account.is_game_master,
            allowed: account.is_allowed,
        };
        let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &self.key);
        token.expect("the key is of that algorithm")
    }
}

/// The key set by which realms check this cluster's tokens.
#[utoipa::path(get, path = "/api/v1/keys", responses((status = OK, body = Object)))]
pub async fn keys(server: Shared) -> Json<Value> {
    Json(server.realms.key_set.clone())
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Realm {
    name: String,
    /// Whether it takes players just now.
    is_up: bool,
    players: u32,
    /// The accounts that wait to enter.
    queued: u32,
    /// The account's own. They are not known while the realm does not answer.
    characters: Vec<Character>,
}

/// Every realm, with this cluster first.
#[utoipa::path(get, path = "/api/v1/realms", responses((status = OK, body = Vec<Realm>)))]
pub async fn list(server: Shared, request: Request) -> Result<Json<Vec<Realm>>, Refusal> {
    let (mut parts, _) = request.into_parts();
    // Looking at the list must not make an account in every realm.
    let account = if server.config.login.home.is_empty() {
        Some(SignedIn::from_request_parts(&mut parts, &server).await?.0)
    } else {
        visitors::known_account(&server, &visitors::claims_in(&server, &parts.headers).await?)
            .await?
    };
    let mut own = Realm { name: server.config.login.realm.clone(), ..Realm::default() };
    if let Some(census) = server.census().await {
        own.is_up = census.takes_players;
        own.players = census.players;
        own.queued = census.queued;
    }
    let Some(account) = account else { return Ok(Json(vec![own])) };
    let id = account.id;
    own.characters = server.store.call(move |store| store.characters(id)).await?;
    let others = server.realms.others.iter().map(async |realm| {
        let described = realm.describe(|| server.realms.token_for(realm, &account)).await;
        Realm { name: realm.name.clone(), ..described.unwrap_or_default() }
    });
    Ok(Json([own].into_iter().chain(join_all(others).await).collect()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InRealm {
    /// A name from the list of realms. Without it, this cluster is meant.
    realm: Option<String>,
}

fn is_about_characters(path: &str) -> bool {
    match Vec::from_iter(path.split('/'))[..] {
        ["", "api", "v1", "characters"] => true,
        ["", "api", "v1", "characters", id] | ["", "api", "v1", "characters", id, "enter"] => {
            id.parse::<u64>().is_ok()
        }
        _ => false,
    }
}

/// Passes a request about characters on to the realm that it names.
pub async fn forward(server: Shared, request: Request, next: Next) -> Result<Response, Refusal> {
    if !is_about_characters(request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let Query(InRealm { realm }) =
        Query::try_from_uri(request.uri()).map_err(|error| Refusal::Invalid(error.body_text()))?;
    let Some(name) = realm.filter(|name| *name != server.config.login.realm) else {
        return Ok(next.run(request).await);
    };
    let (mut parts, body) = request.into_parts();
    let SignedIn(account) = SignedIn::from_request_parts(&mut parts, &server).await?;
    let realm = server.realms.others.iter().find(|realm| realm.name == name);
    let realm = realm.ok_or_else(|| Refusal::NotFound("such realm".into()))?;
    let (method, path) = (parts.method.clone(), parts.uri.path().to_owned());
    let Body(body) = Body::from_request(Request::from_parts(parts, body), &()).await?;
    let token = server.realms.token_for(realm, &account);
    let (status, answer) = realm.call(method, &path, token, body).await?;
    // A ban voids only the tickets before it, and may have come while this one was being given.
    let account = server.store.call(move |store| store.account(account.id)).await?;
    check_standing(&account.ok_or(Refusal::SignedOut)?)?;
    Ok(match status {
        StatusCode::NO_CONTENT => status.into_response(),
        _ => (status, Json(answer)).into_response(),
    })
}

/// Has each realm put the account's player out, for as long as the ban stands.
pub async fn pass_on_ban(server: Arc<Server>, id: AccountId, reason: String) {
    let tell = async |realm: &RemoteRealm| {
        let mut pause = Duration::from_secs(1);
        let mut tellings = 0;
        while tellings < BAN_TELLINGS {
            if let Ok(account) = server.store.call(move |store| store.account(id)).await {
                let Some(account) = account.filter(|it| check_standing(it).is_err()) else {
                    return;
                };
                let token = server.realms.token_for(realm, &account);
                let body = json!({ "reason": reason });
                let answer = realm.call(Method::POST, "/api/v1/expulsions", token, body).await;
                tellings += u32::from(answer.is_ok_and(|(status, _)| status.is_success()));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_BAN_PAUSE);
        }
    };
    join_all(server.realms.others.iter().map(tell)).await;
}
