//! A blocking client for the master's admin API. It follows the lease from one master to the next.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::Body;
use ureq::http::Response;
use worldmesh_admin_api::{Failure, Queued, TicketRequest};
use worldmesh_protocol::Invitation;
use worldmesh_transport::web_agent;

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("no cluster answers at {url}: {cause}")]
    Unreachable { url: String, cause: ureq::Error },
    #[error("the cluster at {url} refused: {why}")]
    Refused { url: String, status: u16, why: String },
    #[error("the cluster at {url} has no room: {why}")]
    Queued { url: String, why: String, retry_after: Duration },
}

/// Tells where the leader is now, if it can.
type Finder = Arc<dyn Fn() -> Option<String> + Send + Sync>;

#[derive(Clone)]
pub struct Admin {
    url: Arc<Mutex<String>>,
    /// It is tried again when the leader that it led to is gone.
    given_url: String,
    finder: Finder,
    authorization: String,
    agent: ureq::Agent,
}

impl Admin {
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            url: Arc::new(Mutex::new(url.trim_end_matches('/').into())),
            given_url: url.trim_end_matches('/').into(),
            finder: Arc::new(|| None),
            authorization: format!("Bearer {token}"),
            agent: web_agent(url, None),
        }
    }

    /// `finder` is asked before each request.
    pub fn following(self, finder: impl Fn() -> Option<String> + Send + Sync + 'static) -> Self {
        Self { finder: Arc::new(finder), ..self }
    }

    pub fn url(&self) -> String {
        self.move_to((self.finder)())
    }

    /// With the token, in the part of an address that a browser sends to no one.
    pub fn dashboard(&self) -> String {
        format!("{}/#token={}", self.url(), self.authorization.trim_start_matches("Bearer "))
    }

    fn move_to(&self, leader: Option<String>) -> String {
        let mut url = self.url.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(leader) = leader {
            *url = leader;
        }
        url.clone()
    }

    /// `route` is what follows `/api/v1/`.
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, AdminError> {
        self.ask(route, |url| {
            self.agent.get(url).header("Authorization", &self.authorization).call()
        })
    }

    pub fn invite(&self, ticket: TicketRequest) -> Result<Invitation, AdminError> {
        self.post("tickets", &ticket)
    }

    pub fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl serde::Serialize,
    ) -> Result<T, AdminError> {
        self.ask(route, |url| {
            self.agent.post(url).header("Authorization", &self.authorization).send_json(body)
        })
    }

    pub fn delete<T: DeserializeOwned>(&self, route: &str) -> Result<T, AdminError> {
        self.ask(route, |url| {
            self.agent.delete(url).header("Authorization", &self.authorization).call()
        })
    }

    /// The library would follow a standby's redirect without the token.
    fn ask<T: DeserializeOwned>(
        &self,
        route: &str,
        send: impl Fn(String) -> Result<Response<Body>, ureq::Error>,
    ) -> Result<T, AdminError> {
        let path = format!("/api/v1/{route}");
        let mut url = self.url();
        let mut response = send(format!("{url}{path}"));
        if matches!(&response, Err(ureq::Error::Io(_) | ureq::Error::Timeout(_)))
            && (self.finder)().is_none()
        {
            self.move_to(Some(self.given_url.clone()));
        }
        let location =
            response.as_ref().ok().and_then(|it| it.headers().get("location")?.to_str().ok());
        if let Some(leader) = location.and_then(|location| location.strip_suffix(&path)) {
            url = self.move_to(Some(leader.into()));
            response = send(format!("{url}{path}"));
        }
        read(url, response)
    }

    /// Makes a call from async code, on a thread that may block.
    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let admin = self.clone();
        tokio::task::spawn_blocking(move || call(&admin))
            .await
            .expect("an admin call does not panic")
    }
}

fn read<T: DeserializeOwned>(
    url: String,
    response: Result<Response<Body>, ureq::Error>,
) -> Result<T, AdminError> {
    let unreachable = |cause| AdminError::Unreachable { url: url.clone(), cause };
    let mut response = response.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return response.body_mut().read_json().map_err(unreachable);
    }
    let body = response.body_mut().read_to_vec().unwrap_or_default();
    if let Ok(Queued { error, retry_ms, .. }) = serde_json::from_slice(&body) {
        return Err(AdminError::Queued {
            url,
            why: error,
            retry_after: Duration::from_millis(retry_ms.into()),
        });
    }
    let why = serde_json::from_slice(&body).map_or(status.to_string(), |Failure { error }| error);
    Err(AdminError::Refused { url, status: status.as_u16(), why })
}
