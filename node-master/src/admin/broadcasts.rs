//! Lines for every player, now or at a time.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use worldmesh_base::id::{EntityId, digest, mix};
use worldmesh_http::{documented, unix_time};
use worldmesh_master_core::{Master, Refused};
use worldmesh_store::{Broadcasts, MAX_TIMED_BROADCASTS, TimedBroadcast};

use super::extract::{Body, Id};
use super::http::{Admin, Answered, Routes, Shared};
use super::players::check_text;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// "We stop in ten minutes" would mislead much later than this.
const MAX_LATE_SECONDS: u64 = 60;
const MAX_AHEAD_SECONDS: u64 = 366 * 24 * 3600;

pub fn routes() -> Routes {
    documented![broadcast, timed_broadcasts, cancel_broadcast]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Broadcast {
    text: String,
    /// In seconds since 1970.
    at: Option<u64>,
}

/// Says a line to every player, now or at a time.
///
/// One for now is answered with the number of `players`, and a timed one as it is listed. The same text for the same time is kept once.
#[utoipa::path(
    post, path = "/api/v1/broadcasts",
    request_body = Broadcast,
    responses((status = OK, body = Object)),
)]
async fn broadcast(
    admin: Shared,
    Body(Broadcast { text, at }): Body<Broadcast>,
) -> Answered<Value> {
    check_text("text", &text, 1)?;
    let Some(at) = at else { return Ok(Json(json!({ "players": say(&admin, text).await? }))) };
    if !(unix_time()..=unix_time() + MAX_AHEAD_SECONDS).contains(&at) {
        return Err(Refused::Invalid(
            "`at` must be within the coming year, in seconds since 1970".into(),
        ));
    }
    let id = mix([at, digest(text.as_bytes())]) & EntityId::MAX_PLAYER.0;
    let timed = TimedBroadcast { id, at, text };
    let shown = json!(timed);
    if admin.store.call(move |store| store.add_broadcast(&timed)).await? {
        Ok(Json(shown))
    } else {
        Err(Refused::Conflict(format!(
            "{MAX_TIMED_BROADCASTS} broadcasts wait, which is the limit"
        )))
    }
}

/// The broadcasts that wait for their time, the earliest first.
#[utoipa::path(get, path = "/api/v1/broadcasts", responses((status = OK, body = Vec<TimedBroadcast>)))]
async fn timed_broadcasts(admin: Shared) -> Answered<Vec<TimedBroadcast>> {
    Ok(Json(admin.store.call(|store| store.timed_broadcasts()).await?))
}

/// Takes back a broadcast that waits.
#[utoipa::path(
    delete, path = "/api/v1/broadcasts/{id}",
    params(("id" = u64, Path)),
    responses((status = OK, body = TimedBroadcast)),
)]
async fn cancel_broadcast(admin: Shared, Id(id): Id<u64>) -> Answered<TimedBroadcast> {
    let removed = admin.store.call(move |store| store.remove_broadcast(id)).await?;
    removed.map(Json).ok_or_else(|| {
        Refused::NotFound(format!("no broadcast {id} waits: it has been said or taken back"))
    })
}

/// Returns how many players there are.
async fn say(admin: &Admin, text: String) -> Result<u64, Refused> {
    let announce = move |master: &mut Master, _| {
        master.broadcast(&text);
        Ok(master.players_in_world())
    };
    admin.call(announce).await
}

/// Each leaves the store before it is said, so none is said twice.
pub async fn keep_saying_timed(admin: Arc<Admin>) {
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        while admin.call(|master, _| master.readiness()).await.is_ok()
            && let Ok(Some(TimedBroadcast { at, text, .. })) =
                admin.store.call(|store| store.take_due_broadcast(unix_time())).await
        {
            if unix_time() > at + MAX_LATE_SECONDS {
                tracing::warn!(at, ?text, "dropped a timed broadcast, since it is too late");
            } else if let Err(why) = say(&admin, text).await {
                tracing::warn!(at, %why, "cannot say a timed broadcast");
            }
        }
    }
}
