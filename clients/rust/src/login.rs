//! A client of a login server.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{Method, Request};
use worldmesh_transport::web_agent;

use crate::{EntityId, Invitation};

/// A place in the queue outlasts a failure this long.
const MAX_FAILURES_IN_QUEUE: u32 = 15;
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// Why a login server did not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// It has refused.
    #[error("{message}")]
    #[non_exhaustive]
    Refused {
        /// For a program, such as `banned` or `outdated`. docs/protocol.md lists them.
        code: String,
        /// For the player.
        message: String,
    },
    /// It could not be reached, or its answer could not be read.
    #[error("no answer from the login server: {0}")]
    Network(String),
}

/// One of an account's characters.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Character {
    /// The player that it is in the world.
    pub id: EntityId,
    /// Any Unicode. Show it as text, and never as markup.
    pub name: String,
}

/// A cluster that an account can enter.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Realm {
    /// For [`Account::in_realm`].
    pub name: String,
    /// Whether it takes players just now.
    pub is_up: bool,
    /// How many play there.
    pub players: u32,
    /// How many wait to enter.
    pub queued: u32,
    /// The account's own. They are not known while the realm does not answer.
    pub characters: Vec<Character>,
}

/// Where an account stands while the world is full.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct QueuePlace {
    /// 1 is next.
    pub position: u32,
    /// An estimate, once the queue has moved.
    pub wait_seconds: Option<u32>,
    retry_ms: u32,
}

/// A login server. Its calls need a tokio runtime.
#[derive(Debug, Clone)]
pub struct Login {
    url: String,
    agent: ureq::Agent,
    client_version: String,
}

/// An account that has signed in.
#[derive(Clone)]
pub struct Account {
    login: Login,
    token: String,
    /// The query that names a realm, or nothing.
    realm: String,
    has_body: bool,
}

/// It leaves out the token.
impl std::fmt::Debug for Account {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Account").field("url", &self.login.url).finish_non_exhaustive()
    }
}

fn read<T: DeserializeOwned>(answer: Value) -> Result<T, LoginError> {
    serde_json::from_value(answer)
        .map_err(|_| LoginError::Network("it is no Worldmesh login server".into()))
}

impl Login {
    /// The one at that URL, such as `https://login.example.com`.
    pub fn new(url: &str) -> Self {
        Self {
            url: url.trim_end_matches('/').into(),
            agent: web_agent(url, None),
            client_version: String::new(),
        }
    }

    /// Trusts only these certificate authorities, in place of the system's.
    pub fn trusting(self, authority_pem: &str) -> Self {
        Self { agent: web_agent(&self.url, Some(authority_pem)), ..self }
    }

    /// The game's version, which the server holds against `login.min_client_version`.
    pub fn client_version(self, version: &str) -> Self {
        Self { client_version: version.into(), ..self }
    }

    /// Makes an account and signs in. A name that is taken fails as a wrong password does.
    pub async fn register(&self, name: &str, password: &str) -> Result<Account, LoginError> {
        self.call(Method::POST, "accounts", "", json!({ "name": name, "password": password }))
            .await?;
        self.password(name, password).await
    }

    /// Signs in with a name and a password.
    pub async fn password(&self, name: &str, password: &str) -> Result<Account, LoginError> {
        self.sign_in(json!({ "name": name, "password": password })).await
    }

    /// Signs in as a guest, who has one character of that name. Whoever gives the same name and secret is
    /// the same guest.
    pub async fn guest(&self, name: &str, secret: &str) -> Result<Account, LoginError> {
        self.sign_in(json!({ "guest": name, "secret": secret })).await
    }

    /// Signs in with a token from the studio's own accounts.
    pub async fn jwt(&self, token: &str) -> Result<Account, LoginError> {
        self.sign_in(json!({ "jwt": token })).await
    }

    async fn sign_in(&self, credentials: Value) -> Result<Account, LoginError> {
        let mut answer = self.call(Method::POST, "sessions", "", credentials).await?;
        Ok(Account {
            login: self.clone(),
            realm: String::new(),
            has_body: true,
            token: read(answer.get_mut("token").map(Value::take).into())?,
        })
    }

    /// `Null` for an answer without a body.
    async fn call(
        &self,
        method: Method,
        route: &str,
        token: &str,
        body: Value,
    ) -> Result<Value, LoginError> {
        let network = |error: &dyn std::fmt::Display| LoginError::Network(error.to_string());
        let request = Request::builder().method(method).uri(format!("{}/api/v1/{route}", self.url));
        let request = request
            .header("authorization", format!("Bearer {token}"))
            .header("connection", "close");
        let request = request.body(if body.is_null() { String::new() } else { body.to_string() });
        let agent = self.agent.clone();
        let request = request.map_err(|error| network(&error))?;
        let exchange = tokio::task::spawn_blocking(move || {
            let mut response = agent.run(request)?;
            Ok::<_, ureq::Error>((
                response.status(),
                response.body_mut().read_json().unwrap_or(Value::Null),
            ))
        });
        let (status, answer) =
            exchange.await.map_err(|it| network(&it))?.map_err(|it| network(&it))?;
        match answer["code"].as_str().zip(answer["error"].as_str()) {
            _ if status.is_success() => Ok(answer),
            Some((code, message)) => {
                Err(LoginError::Refused { code: code.into(), message: message.into() })
            }
            None => Err(network(&status)),
        }
    }
}

impl Account {
    /// Every realm, with the login server's own first. A game with one cluster has one.
    pub async fn realms(&self) -> Result<Vec<Realm>, LoginError> {
        read(self.call(Method::GET, "realms", Value::Null).await?)
    }

    /// The same sign-in, for the characters of that realm.
    pub fn in_realm(&self, name: &str) -> Self {
        let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
        Self { realm: format!("?realm={name}"), ..self.clone() }
    }

    /// The same, but it enters without a body, as for a lobby or a companion app.
    pub fn without_body(&self) -> Self {
        Self { has_body: false, ..self.clone() }
    }

    /// The oldest first.
    pub async fn characters(&self) -> Result<Vec<Character>, LoginError> {
        read(self.call(Method::GET, "characters", Value::Null).await?)
    }

    /// Makes one, with a name of up to 32 characters that no other has.
    pub async fn create_character(&self, name: &str) -> Result<Character, LoginError> {
        read(self.call(Method::POST, "characters", json!({ "name": name })).await?)
    }

    /// It cannot be undone.
    pub async fn delete_character(&self, id: EntityId) -> Result<(), LoginError> {
        self.call(Method::DELETE, &format!("characters/{id}"), Value::Null).await.map(drop)
    }

    /// Ends this session, unless it has ended already. A player who is in the world stays there.
    pub async fn sign_out(self) -> Result<(), LoginError> {
        match self.call(Method::DELETE, "sessions", Value::Null).await {
            Err(LoginError::Refused { code, .. }) if code == "signed_out" => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// It signs the account out everywhere else.
    pub async fn change_password(&mut self, old: &str, new: &str) -> Result<(), LoginError> {
        let mut answer = self
            .call(Method::PUT, "password", json!({ "password": old, "new_password": new }))
            .await?;
        read(answer.get_mut("token").map(Value::take).into()).map(|token| self.token = token)
    }

    /// Asks for a ticket for that character. While the world is full it waits, and tells `on_queue` each
    /// time that it has asked. Drop the future to leave the queue.
    pub async fn enter(
        &self,
        id: EntityId,
        mut on_queue: impl FnMut(QueuePlace),
    ) -> Result<Invitation, LoginError> {
        let route = format!("characters/{id}/enter");
        let mut failures_left = 0;
        loop {
            let body = json!({ "client_version": self.login.client_version, "without_body": !self.has_body });
            let delay = match self.call(Method::POST, &route, body).await {
                Ok(answer) if answer.get("ticket").is_some() => return read(answer),
                Ok(answer) => {
                    let place: QueuePlace = read(answer)?;
                    on_queue(place);
                    failures_left = MAX_FAILURES_IN_QUEUE;
                    Duration::from_millis(place.retry_ms.into())
                }
                Err(error) if failures_left > 0 && error.may_pass() => {
                    failures_left -= 1;
                    RETRY_DELAY
                }
                Err(error) => return Err(error),
            };
            tokio::time::sleep(delay).await;
        }
    }

    async fn call(&self, method: Method, route: &str, body: Value) -> Result<Value, LoginError> {
        self.login.call(method, &format!("{route}{}", self.realm), &self.token, body).await
    }
}

impl LoginError {
    fn may_pass(&self) -> bool {
        !matches!(self, Self::Refused { code, .. } if code != "unavailable" && code != "too_frequent")
    }
}
