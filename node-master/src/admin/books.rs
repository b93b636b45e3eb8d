//! The routes that read the store: records, and the audit log. They use a connection of their own,
//! so no query can hold up the master.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::routing::get;
use axum::{Json, Router};
use tokio::sync::Semaphore;
use worldmesh_shared::id::EntityId;
use worldmesh_store::{Database, Store, StoreError};

use super::{Refused, api};

const MAX_ENTRIES: u32 = 1000;
/// Reads that wait for the connection. More are refused.
const MAX_READS: usize = 64;

struct Books {
    store: Mutex<Box<dyn Database + Send>>,
    reads: Arc<Semaphore>,
}

type Id = Result<Path<String>, PathRejection>;

pub fn routes<S>(store: Box<dyn Database + Send>) -> Router<S> {
    Router::new()
        .route("/api/v1/records/{id}", get(record))
        .route("/api/v1/entities/{id}/transactions", get(transactions))
        .with_state(Arc::new(Books {
            store: store.into(),
            reads: Semaphore::new(MAX_READS).into(),
        }))
}

impl Books {
    async fn read<T: Send + 'static>(
        self: Arc<Self>,
        read: impl FnOnce(&mut dyn Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refused> {
        let turn = self
            .reads
            .clone()
            .try_acquire_owned()
            .map_err(|_| Refused::Unavailable("too many reads are waiting".into()))?;
        let outcome = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            read(&mut **self.store.lock().unwrap_or_else(PoisonError::into_inner))
                .map_err(|error| error.to_string())
        });
        let outcome = outcome.await.unwrap_or_else(|error| Err(error.to_string()));
        outcome.map_err(|why| Refused::Unavailable(format!("the store failed: {why}")))
    }
}

/// A number, or `@` and the name of a named record.
fn entity_id(id: Id) -> Result<EntityId, Refused> {
    let parse = |Path(id): Path<String>| {
        id.strip_prefix('@').map(EntityId::named).or(id.parse().ok().map(EntityId))
    };
    id.ok().and_then(parse).ok_or_else(|| {
        Refused::Invalid("an entity's id is a whole number, or @ and a record's name".into())
    })
}

async fn record(State(books): State<Arc<Books>>, id: Id) -> Result<Json<api::Record>, Refused> {
    let id = entity_id(id)?;
    let saved = books.read(move |store| store.load_record(id)).await?;
    Ok(Json(
        saved.ok_or_else(|| Refused::NotFound(format!("the store has no record {id}")))?.into(),
    ))
}

#[derive(serde::Deserialize)]
struct Page {
    #[serde(default)]
    after: u64,
    limit: Option<u32>,
}

async fn transactions(
    State(books): State<Arc<Books>>,
    id: Id,
    page: Result<Query<Page>, QueryRejection>,
) -> Result<Json<Vec<api::Transaction>>, Refused> {
    let page = page
        .ok()
        .map(|page| (page.after, page.limit.unwrap_or(100)))
        .filter(|&(_, limit)| limit <= MAX_ENTRIES);
    let problem = || {
        Refused::Invalid(format!(
            "`after` must be a sequence number, and `limit` a number up to {MAX_ENTRIES}"
        ))
    };
    let (id, (after, limit)) = (entity_id(id)?, page.ok_or_else(problem)?);
    let entries = books.read(move |store| store.entries(id, after, limit)).await?;
    Ok(Json(entries.into_iter().map(Into::into).collect()))
}
