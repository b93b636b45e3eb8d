//! The admin endpoint. Every change needs the token, and so does every read off loopback.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use worldmesh_shared::directory::Role;
use worldmesh_shared::fields::Payload;
use worldmesh_shared::id::{EntityId, ProcessId};
use worldmesh_shared::message::QueryId;
use worldmesh_shared::net::{Caller, Secrets, pins};
use worldmesh_shared::table::Table;
use worldmesh_shared::ticket::Invitation;
use worldmesh_shared::time::Time;
use worldmesh_store::{Database, SharedStore, StoreError};

use super::api::{self, Failure};
use super::{Offer, Refused, accounts, books, content, players};
use crate::master::{Answer, Master};

const MAX_BODY_BYTES: usize = 16 << 10;
/// Questions that wait for an object server. More are refused.
const MAX_QUERIES: usize = 256;
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_LISTED: u32 = 10_000;

/// Turns JSON into a message for the game's records.
pub type MessageReader = fn(Value) -> Result<Payload, String>;

pub struct Admin {
    pub(super) store: SharedStore,
    pub(super) read_message: MessageReader,
    caller: Caller<Master>,
    secrets: Secrets,
    authority: String,
    is_on_loopback: bool,
    queries: Mutex<Table<QueryId, oneshot::Sender<Answer>>>,
}

pub(super) type Shared = State<Arc<Admin>>;
pub(super) type Answered<T> = Result<Json<T>, Refused>;
pub(super) type Body = Result<Bytes, BytesRejection>;

/// An empty body counts as `{}`. `example` is for the error.
pub(super) fn parse<T: DeserializeOwned>(body: Body, example: &str) -> Result<T, Refused> {
    let body =
        body.map_err(|_| Refused::Invalid("the body is too long, or was cut short".into()))?;
    serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
        .map_err(|error| Refused::Invalid(format!("expected a body such as {example}: {error}")))
}

impl From<StoreError> for Refused {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(format!("the store failed: {error}"))
    }
}

impl Admin {
    pub fn new(
        caller: Caller<Master>,
        secrets: Secrets,
        authority: String,
        address: SocketAddr,
        (store, read_message): (Box<dyn Database + Send>, MessageReader),
    ) -> Self {
        Self {
            store: SharedStore::new(store),
            read_message,
            caller,
            secrets,
            authority,
            is_on_loopback: address.ip().is_loopback(),
            queries: Mutex::default(),
        }
    }

    pub async fn serve(self: Arc<Self>, socket: TcpListener) {
        let router = Router::new()
            .route("/api/v1/cluster", get(async |admin: Shared| admin.read(Master::cluster).await))
            .route(
                "/api/v1/processes",
                get(async |admin: Shared| admin.read(|m, _| m.processes()).await),
            )
            .route("/api/v1/nodes", get(async |admin: Shared| admin.read(|m, _| m.nodes()).await))
            .route(
                "/api/v1/regions",
                get(async |admin: Shared| admin.read(|m, _| m.regions()).await),
            )
            .route("/api/v1/events", get(async |admin: Shared| admin.read(|m, _| m.events()).await))
            .route("/api/v1/spaces", get(async |admin: Shared| admin.read(|m, _| m.spaces()).await))
            .route("/api/v1/entities", get(entities))
            .route("/api/v1/entities/{id}", get(entity))
            .route("/api/v1/nodes/{id}/drain", post(|admin, id| drain(admin, Role::Node, id)))
            .route(
                "/api/v1/object-servers/{id}/drain",
                post(|admin, id| drain(admin, Role::ObjectServer, id)),
            )
            .route("/api/v1/tickets", post(ticket))
            .merge(books::routes())
            .merge(content::routes())
            .merge(accounts::routes())
            .merge(players::routes())
            .method_not_allowed_fallback(async |method: Method| {
                failure(
                    StatusCode::METHOD_NOT_ALLOWED,
                    format!("this route does not take {method}"),
                )
            })
            .fallback(async |uri: Uri| {
                Refused::NotFound(format!("there is no route {}; try /api/v1/cluster", uri.path()))
            })
            .layer(middleware::from_fn_with_state(self.clone(), check_token))
            .route("/healthz", get(async |admin: Shared| admin.call(|_, _| Ok("ok\n")).await))
            .route(
                "/readyz",
                get(async |admin: Shared| admin.call(|m, _| m.readiness().map(|()| "ok\n")).await),
            )
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(self);
        if let Err(error) = axum::serve(socket, router).await {
            tracing::error!(%error, "the admin endpoint has failed");
        }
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

    /// Has the master put questions to object servers, and waits for all the answers.
    async fn query(
        self: &Arc<Self>,
        ask: impl FnOnce(&mut Master) -> Result<Vec<QueryId>, Refused> + Send + 'static,
    ) -> Result<Vec<Answer>, Refused> {
        let admin = self.clone();
        let register = move |master: &mut Master, _| {
            let mut queries = admin.queries();
            queries.retain(|_, waiting| !waiting.is_closed());
            if queries.len() >= MAX_QUERIES {
                return Err(Refused::Unavailable("too many entity queries are waiting".into()));
            }
            let channels = ask(master)?.into_iter().map(|query| (query, oneshot::channel()));
            let (senders, receivers): (Vec<_>, Vec<_>) =
                channels.map(|(query, (tx, rx))| ((query, tx), rx)).unzip();
            queries.extend(senders);
            Ok(receivers)
        };
        let mut answers = Vec::new();
        for receiver in self.call(register).await? {
            let answer =
                tokio::time::timeout(QUERY_TIMEOUT, receiver).await.ok().and_then(Result::ok);
            answers.push(answer.ok_or_else(|| {
                Refused::Unavailable("an object server did not answer in time".into())
            })?);
        }
        Ok(answers)
    }
}

async fn check_token(admin: Shared, request: Request, next: Next) -> Response {
    let header = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let offered = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let token = admin.secrets.admin_token.as_bytes();
    let has_token = offered.is_some_and(|(_, offered)| {
        verify_slices_are_equal(offered.trim().as_bytes(), token).is_ok()
    });
    if has_token || (admin.is_on_loopback && request.method().is_safe()) {
        return next.run(request).await;
    }
    let error = "this needs the admin token, as `Authorization: Bearer TOKEN`".into();
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure(StatusCode::UNAUTHORIZED, error))
        .into_response()
}

#[derive(serde::Deserialize)]
struct Page {
    limit: Option<u32>,
}

async fn entities(
    admin: Shared,
    page: Result<Query<Page>, QueryRejection>,
) -> Answered<Vec<api::EntitySummary>> {
    let limit =
        page.ok().map(|page| page.limit.unwrap_or(100)).filter(|&limit| limit <= MAX_LISTED);
    let limit = limit
        .ok_or_else(|| Refused::Invalid(format!("`limit` must be a number up to {MAX_LISTED}")))?;
    let mut entities = Vec::new();
    for answer in admin.query(move |master| Ok(master.ask_for_entities(limit))).await? {
        if let Answer::Listed(more) = answer {
            entities.extend(more);
        }
    }
    entities.sort_unstable_by_key(|entity| entity.id);
    entities.truncate(limit as usize);
    admin
        .read(|master, _| entities.into_iter().map(|entity| master.summarize(entity)).collect())
        .await
}

async fn entity(admin: Shared, id: Result<Path<EntityId>, PathRejection>) -> Answered<api::Entity> {
    let Path(id) = id.map_err(|_| Refused::Invalid("an entity's id is a whole number".into()))?;
    match admin.query(move |master| master.ask_about(id)).await?.pop() {
        Some(Answer::Inspected(Ok(Some(found)))) => {
            admin.read(|master, _| master.describe(*found)).await
        }
        Some(Answer::Inspected(Err(problem))) => Err(Refused::Unavailable(problem)),
        _ => Err(Refused::NotFound(format!("there is no entity {id}"))),
    }
}

async fn drain(
    admin: Shared,
    role: Role,
    id: Result<Path<ProcessId>, PathRejection>,
) -> Answered<Value> {
    let Path(id) = id.map_err(|_| Refused::Invalid("a process's id is a whole number".into()))?;
    admin.call(move |master, now| master.drain(now, role, id)).await?;
    Ok(Json(json!({ "id": id, "state": api::State::Draining })))
}

async fn ticket(admin: Shared, body: Body) -> Answered<Invitation> {
    let request = parse(body, r#"{"player": 1}"#)?;
    let offer = move |master: &mut Master, now| {
        Ok((master.offer(now, request)?, master.config().tls.clone()))
    };
    let ((Offer { ticket, gateways }, tls), signer) =
        (admin.call(offer).await?, &admin.secrets.tickets);
    let mut invitation = Invitation::new(signer.sign(ticket), gateways, admin.authority.clone());
    invitation.pins = pins(&tls, &signer.pass_key());
    Ok(Json(invitation))
}

pub(crate) fn failure(status: StatusCode, error: String) -> Response {
    (status, Json(Failure { error })).into_response()
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        failure(status, self.to_string())
    }
}
