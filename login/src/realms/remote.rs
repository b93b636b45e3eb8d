//! Another realm's login server, as its home calls it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::{Method, Request, StatusCode, header};
use serde_json::Value;
use tokio::sync::Semaphore;
use worldmesh_transport::web_agent;

use super::Realm;
use crate::refusal::Refusal;

/// Each call takes a thread while it lasts. Further ones wait.
const CALLS_AT_ONCE: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(4);
/// The list waits no longer for one realm.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);
/// A realm that has not answered is listed as down for this long, without being asked.
const REST: Duration = Duration::from_secs(3);

pub struct RemoteRealm {
    pub name: String,
    url: String,
    agent: ureq::Agent,
    calls: Arc<Semaphore>,
    failed_at: Mutex<Option<Instant>>,
}

impl RemoteRealm {
    pub fn new(name: &str, url: &str) -> Self {
        Self {
            name: name.into(),
            url: url.trim_end_matches('/').into(),
            agent: web_agent(url, None),
            calls: Semaphore::new(CALLS_AT_ONCE).into(),
            failed_at: Mutex::default(),
        }
    }

    /// `None` if it does not answer.
    pub async fn describe(&self, token: impl FnOnce() -> String) -> Option<Realm> {
        if self.failed_at().is_some_and(|at| at.elapsed() < REST) {
            return None;
        }
        let call = self.call(Method::GET, "/api/v1/realms", token(), Value::Null);
        let answer = tokio::time::timeout(LIST_TIMEOUT, call).await.ok().and_then(Result::ok);
        let realms =
            answer.and_then(|(_, answer)| serde_json::from_value::<[Realm; 1]>(answer).ok());
        *self.failed_at() = realms.is_none().then(Instant::now);
        realms.map(|[realm]| realm)
    }

    /// The log says why it has failed, and the player is told only that the realm is down.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        token: String,
        body: Value,
    ) -> Result<(StatusCode, Value), Refusal> {
        let outcome = tokio::time::timeout(TIMEOUT, self.exchange(method, path, token, body)).await;
        let why = match outcome {
            Ok(Ok((StatusCode::UNAUTHORIZED, answer))) => format!(
                "its `login.home` must be this cluster, and its `login.realm` this name: {}",
                answer["error"]
            ),
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(why)) => why,
            Err(_) => "it does not answer in time".into(),
        };
        tracing::warn!(realm = self.name, why, "cannot ask a realm");
        Err(Refusal::Unavailable(format!("the realm {} is down", self.name)))
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        token: String,
        body: Value,
    ) -> Result<(StatusCode, Value), String> {
        let text = if method == Method::POST { body.to_string() } else { String::new() };
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request.header(header::AUTHORIZATION, format!("Bearer {token}")).body(text);
        let request = request.map_err(|error| error.to_string())?;
        let agent = self.agent.clone();
        // It goes with the call, which runs on even if its client hangs up.
        let turn = self.calls.clone().acquire_owned().await;
        let exchange = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let request = agent.configure_request(request).timeout_global(Some(TIMEOUT)).build();
            let mut response = agent.run(request)?;
            let answer = match response.status() {
                StatusCode::NO_CONTENT => Value::Null,
                _ => response.body_mut().read_json()?,
            };
            Ok::<_, ureq::Error>((response.status(), answer))
        });
        exchange.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }

    fn failed_at(&self) -> MutexGuard<'_, Option<Instant>> {
        self.failed_at.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
