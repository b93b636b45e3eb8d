//! A blocking client for the master's admin API.

use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::Body;
use ureq::http::Response;
use worldmesh_node_master::admin::api::{Failure, TicketRequest};
use worldmesh_shared::ticket::Invitation;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("no cluster answers at {url}: {cause}")]
    Unreachable { url: String, cause: ureq::Error },
    #[error("the cluster at {url} refused: {why}")]
    Refused { url: String, status: u16, why: String },
}

#[derive(Clone)]
pub struct Admin {
    url: String,
    authorization: String,
    agent: ureq::Agent,
}

impl Admin {
    pub fn new(url: &str, token: &str) -> Self {
        let config =
            ureq::Agent::config_builder().timeout_global(Some(TIMEOUT)).http_status_as_error(false);
        let agent = config.proxy(None).build().into();
        Self {
            url: url.trim_end_matches('/').into(),
            authorization: format!("Bearer {token}"),
            agent,
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// `route` is what follows `/api/v1/`.
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, AdminError> {
        let request = self.agent.get(format!("{}/api/v1/{route}", self.url));
        self.read(request.header("Authorization", &self.authorization).call())
    }

    pub fn invite(&self, ticket: TicketRequest) -> Result<Invitation, AdminError> {
        let request = self.agent.post(format!("{}/api/v1/tickets", self.url));
        self.read(request.header("Authorization", &self.authorization).send_json(ticket))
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

    fn read<T: DeserializeOwned>(
        &self,
        response: Result<Response<Body>, ureq::Error>,
    ) -> Result<T, AdminError> {
        let unreachable = |cause| AdminError::Unreachable { url: self.url.clone(), cause };
        let mut response = response.map_err(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return response.body_mut().read_json().map_err(unreachable);
        }
        let why =
            response.body_mut().read_json().map_or(status.to_string(), |Failure { error }| error);
        Err(AdminError::Refused { url: self.url.clone(), status: status.as_u16(), why })
    }
}
