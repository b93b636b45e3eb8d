//! The routes for patches.

use std::time::Duration;

use axum::{Extension, Json};
use worldmesh_admin_api as api;
use worldmesh_edition::Source;
use worldmesh_game::Scripts;
use worldmesh_http::documented;
use worldmesh_master_core::Refused;

use super::extract::Body;
use super::http::{Answered, Routes, Shared};

/// JSON may take two bytes for one.
const MAX_BODY_BYTES: usize = 2 * Scripts::MAX_BYTES;
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
const LOOKS: usize = 100;

/// A draft takes a thread, and may bake a level.
static DRAFTING: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(1);

pub fn routes() -> Routes {
    documented![scripts, editions, reload]
}

/// The latest edition, and its scripts.
#[utoipa::path(get, path = "/api/v1/scripts", responses((status = OK, body = api::Scripts)))]
async fn scripts(admin: Shared) -> Answered<api::Scripts> {
    admin.read(|master, _| master.scripts()).await
}

/// Each edition, when it began and what it changed.
#[utoipa::path(get, path = "/api/v1/editions", responses((status = OK, body = api::Editions)))]
async fn editions(
    admin: Shared,
    author: Option<Extension<api::Author>>,
) -> Answered<api::Editions> {
    let mut editions = admin.read(|master, _| master.editions()).await?;
    // The reason may quote a setting's value.
    let is_operator = author.is_some_and(|author| author.role == api::StaffRole::Operator);
    if let Some(why) = editions.refusal.as_mut().filter(|_| !is_operator) {
        *why = "the reason is shown only with the admin token, or to an operator".into();
    }
    Ok(editions)
}

/// Checks a patch, and switches every process to it at one tick. It answers when that is done, or after 5 s.
#[utoipa::path(
    post, path = "/api/v1/reload",
    request_body = api::Reload,
    responses((status = OK, body = api::Reloaded)),
)]
async fn reload(
    admin: Shared,
    Body(api::Reload { files, dry_run }): Body<api::Reload, MAX_BODY_BYTES>,
) -> Answered<api::Reloaded> {
    let source = match files.map(Scripts) {
        Some(scripts) if scripts.is_empty() => {
            return Err(Refused::Invalid("`files` has no script".into()));
        }
        Some(scripts) => Source::Scripts(scripts),
        None => Source::Files(admin.sources.clone()),
    };
    let _turn = DRAFTING.acquire().await;
    wait_for_quiet(&admin).await?;
    let draft = admin.call(|master, _| Ok(master.draft(source))).await?;
    let patch = tokio::task::spawn_blocking(move || draft.make()).await;
    let patch = patch.map_err(|error| Refused::Unavailable(error.to_string()))?;
    let refusal = patch.as_ref().err().cloned();
    admin
        .call(|master, _| {
            master.note_check(refusal);
            Ok(())
        })
        .await?;
    let patch = patch.map_err(Refused::Invalid)?;
    let changes = patch.changes.clone();
    let left_for_restart = patch.left_for_restart.clone();
    if !dry_run {
        admin.call(|master, now| master.reload(now, patch)).await?;
        wait_for_quiet(&admin).await?;
        if let Some(why) = admin.call(|master, _| Ok(master.editions().refusal)).await? {
            return Err(Refused::Invalid(why));
        }
    }
    Ok(Json(api::Reloaded { latest: scripts(admin).await?.0, changes, left_for_restart }))
}

async fn wait_for_quiet(admin: &Shared) -> Result<(), Refused> {
    for _ in 0..LOOKS {
        if admin.call(|master, _| Ok(master.is_between_patches())).await? {
            break;
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
    Ok(())
}
