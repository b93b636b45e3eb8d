//! The admin endpoint: what its routes share, and which there are.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::get;
use axum::{Json, Router, middleware};
use tokio::sync::oneshot;
use utoipa_axum::router::OpenApiRouter;
use worldmesh_admin_api::Failure;
use worldmesh_base::id::QueryId;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::process::Core;
use worldmesh_config::{Config, Sources};
use worldmesh_http::{Probes, describe};
use worldmesh_master_core::{Answer, Master, Refused, failure};
use worldmesh_net::{Caller, Secrets};
use worldmesh_store::{Database, SharedStore};

use super::actions::ActionLog;
use super::sessions::Sessions;
use super::{
    accounts, broadcasts, content, controls, dashboard, guard, inspection, mail, patches, players,
    records, reports, sanctions, search, staff, tables,
};

/// Questions that wait for other processes. More are refused.
const MAX_QUERIES: usize = 256;
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Admin {
    pub store: SharedStore,
    pub(super) sessions: Sessions,
    pub(super) actions: ActionLog,
    pub(super) sources: Sources,
    caller: Caller<Master>,
    pub(super) secrets: Secrets,
    pub(super) authority: String,
    pub(super) is_on_loopback: bool,
    /// The names that it answers to.
    pub(super) hosts: Vec<String>,
    queries: Mutex<Table<QueryId, oneshot::Sender<Answer>>>,
}

pub(super) type Shared = State<Arc<Admin>>;
pub(super) type Answered<T> = Result<Json<T>, Refused>;
pub(super) type Routes = OpenApiRouter<Arc<Admin>>;

impl Admin {
    pub fn new(
        caller: Caller<Master>,
        secrets: Secrets,
        authority: String,
        Config { network, login, .. }: &Config,
        (store, sources): (Box<dyn Database + Send>, Sources),
    ) -> Self {
        let store = SharedStore::new(store);
        Self {
            sessions: Sessions::new(store.clone(), login),
            actions: ActionLog::start(store.clone()),
            store,
            sources,
            caller,
            secrets,
            authority,
            is_on_loopback: network.admin_bind.is_loopback(),
            hosts: ["localhost", &network.advertise]
                .into_iter()
                .filter(|host| !host.is_empty())
                .map(String::from)
                .chain(network.admin_hosts.clone())
                .collect(),
            queries: Mutex::default(),
        }
    }

    pub fn router(self: Arc<Self>, probes: Probes) -> Router {
        let all = [
            inspection::routes(),
            controls::routes(),
            content::routes(),
            patches::routes(),
            records::routes(),
            tables::routes(),
            players::routes(),
            sanctions::routes(),
            reports::routes(),
            broadcasts::routes(),
            mail::routes(),
            accounts::routes(),
            search::routes(),
            staff::routes(),
        ];
        let (router, routes) = all.into_iter().fold(Routes::new(), Routes::merge).split_for_parts();
        let about = "Every route needs the admin token or a staff session, but for reads of the cluster's own state on loopback.";
        let document = describe::<Failure>(&routes, "Worldmesh admin API", about);
        router
            .route("/metrics", get(async || probes.metrics().await))
            .method_not_allowed_fallback(async |method: Method| {
                failure(
                    StatusCode::METHOD_NOT_ALLOWED,
                    format!("this route does not take {method}"),
                )
            })
            .fallback(async |uri: Uri| {
                Refused::NotFound(format!("there is no route {}; try /api/v1/cluster", uri.path()))
            })
            .layer(middleware::from_fn_with_state(self.clone(), guard::check_rights))
            .merge(dashboard::routes())
            .route("/openapi.json", get(async || Json(document)))
            .layer(middleware::from_fn_with_state(self.clone(), guard::check_origin))
            .route("/healthz", get(async |admin: Shared| admin.call(|_, _| Ok("ok\n")).await))
            .route("/readyz", get(async |admin: Shared| admin.call(readiness).await))
            .with_state(self)
    }

    pub fn deliver(&self, query: QueryId, answer: Answer) {
        if let Some(waiting) = self.queries().swap_remove(&query) {
            let _ = waiting.send(answer);
        }
    }

    fn queries(&self) -> MutexGuard<'_, Table<QueryId, oneshot::Sender<Answer>>> {
        self.queries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Master, Time) -> Result<T, Refused> + Send + 'static,
    ) -> Result<T, Refused> {
        self.caller
            .ask(call)
            .await
            .unwrap_or_else(|| Err(Refused::Unavailable("the master is stopping".into())))
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Master, Time) -> T + Send + 'static,
    ) -> Answered<T> {
        self.call(|master, now| Ok(Json(read(master, now)))).await
    }

    /// Has the master put questions to other processes, and waits for all the answers.
    pub(super) async fn query(
        self: &Arc<Self>,
        ask: impl FnOnce(&mut Master) -> Result<Vec<QueryId>, Refused> + Send + 'static,
    ) -> Result<Vec<Answer>, Refused> {
        let answers = self.ask(|master, _| ask(master)).await?.answers().await;
        answers.ok_or_else(|| Refused::Unavailable("a process did not answer in time".into()))
    }

    /// The same without waiting.
    pub(super) async fn ask(
        self: &Arc<Self>,
        ask: impl FnOnce(&mut Master, Time) -> Result<Vec<QueryId>, Refused> + Send + 'static,
    ) -> Result<Asked, Refused> {
        let admin = self.clone();
        let register = move |master: &mut Master, now| {
            let mut queries = admin.queries();
            queries.retain(|_, waiting| !waiting.is_closed());
            if queries.len() >= MAX_QUERIES {
                return Err(Refused::Unavailable("too many queries are waiting".into()));
            }
            let channels = ask(master, now)?.into_iter().map(|query| (query, oneshot::channel()));
            let (senders, receivers): (Vec<_>, Vec<_>) =
                channels.map(|(query, (tx, rx))| ((query, tx), rx)).unzip();
            queries.extend(senders);
            Ok(receivers)
        };
        self.call(register).await.map(Asked)
    }
}

/// Questions that other processes have been sent.
pub(super) struct Asked(Vec<oneshot::Receiver<Answer>>);

impl Asked {
    /// `None` if any has not come in time.
    pub async fn answers(self) -> Option<Vec<Answer>> {
        let mut answers = Vec::new();
        for receiver in self.0 {
            answers.push(tokio::time::timeout(QUERY_TIMEOUT, receiver).await.ok()?.ok()?);
        }
        Some(answers)
    }
}

fn readiness(master: &mut Master, now: Time) -> Result<&'static str, Refused> {
    master.readiness()?;
    match master.store_trouble(master.cluster_time(now)) {
        Some(_) => Err(Refused::Unavailable("the store is away".into())),
        None => Ok("ok\n"),
    }
}
