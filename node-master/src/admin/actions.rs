//! Logs each change that is made through the admin API, with its author.
//!
//! A kick or a drain must work while the store is away. So an action is done first, goes to the process's own log at once,
//! and waits here until the store takes it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use worldmesh_admin_api::Author;
use worldmesh_base::time::RealTime;
use worldmesh_master_core::Refused;
use worldmesh_store::{SharedStore, Staff, StaffAction};
use worldmesh_transport::random_bytes;

/// Actions that wait for the store. With so many, further ones are refused.
const MAX_WAITING: usize = 4096;
/// How long an answer waits for its action to be stored.
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_secs(1);
const UNLOGGED_KEYS: [&str; 2] = ["password", "files"];

/// Among a request's extensions: where its JSON is to be left for the log.
#[derive(Clone, Default)]
pub struct LoggedJson(Arc<OnceLock<Value>>);

impl LoggedJson {
    pub fn note(&self, json: &Value) {
        let members = json.as_object().into_iter().flatten();
        let shown = members.map(|(key, value)| {
            (
                key.clone(),
                if UNLOGGED_KEYS.contains(&&**key) { json!("(left out)") } else { value.clone() },
            )
        });
        self.0.get_or_init(|| Value::Object(shown.collect()));
    }
}

#[derive(Clone)]
pub struct ActionLog(mpsc::Sender<(StaffAction, oneshot::Sender<()>)>);

impl ActionLog {
    pub fn start(store: SharedStore) -> Self {
        let (sender, waiting) = mpsc::channel(MAX_WAITING);
        tokio::spawn(keep_storing(store, waiting));
        Self(sender)
    }

    /// It runs on to its entry in the log, even if the caller hangs up. What is refused as the caller's fault has changed nothing.
    pub async fn perform(
        self,
        author: Author,
        mut request: Request,
        next: Next,
    ) -> Result<Response, Refused> {
        let full =
            |_| Refused::Unavailable("too many actions wait for the store to log them".into());
        let room = self.0.try_reserve_owned().map_err(full)?;
        let json = LoggedJson::default();
        request.extensions_mut().insert(json.clone());
        let method = request.method().to_string();
        let path = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
        let is_kick = request.uri().path().ends_with("/kick");
        let work = tokio::spawn(async move {
            let response = next.run(request).await;
            let status = response.status().as_u16();
            // A kick is made before the store is asked whether there is such a player.
            if !response.status().is_client_error() || status == 404 && is_kick {
                let request = json.0.get().unwrap_or(&json!({})).to_string();
                tracing::info!(author = ?author.name, method, ?path, ?request, status, "an action by the admin API");
                let action = StaffAction {
                    key: u128::from_le_bytes(random_bytes()),
                    at: RealTime::from(SystemTime::now()),
                    author: author.name,
                    method,
                    path,
                    request,
                    status,
                };
                let (stored, is_stored) = oneshot::channel();
                room.send((action, stored));
                let _ = tokio::time::timeout(PATIENCE, is_stored).await;
            }
            response
        });
        work.await.map_err(|error| Refused::Unavailable(error.to_string()))
    }
}

async fn keep_storing(
    store: SharedStore,
    mut waiting: mpsc::Receiver<(StaffAction, oneshot::Sender<()>)>,
) {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, MAX_WAITING).await > 0 {
        // Their callers are woken as these senders are dropped.
        let (actions, _callers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        let actions = Arc::new(actions);
        loop {
            let actions = actions.clone();
            match store.call(move |store| store.log_actions(&actions)).await {
                Ok(()) => break,
                Err(error) => {
                    tracing::warn!(%error, "cannot log the admin API's actions; will retry")
                }
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}
