//! The routes for the map and the scripts.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router};
use worldmesh_shared::script::{Scripts, check_reload};

use super::http::{Admin, Answered, Body, Shared, parse};
use super::{Refused, api};

/// JSON may take two bytes for one.
const MAX_BODY_BYTES: usize = 2 * Scripts::MAX_BYTES;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const LOOKS: usize = 50;

/// Checking takes a thread, and up to 32 MB.
static CHECKING: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(1);

pub fn routes() -> Router<Arc<Admin>> {
    Router::new()
        .route("/api/v1/terrain", get(terrain))
        .route("/api/v1/scripts", get(scripts))
        .route("/api/v1/reload", post(reload).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
}

async fn terrain(admin: Shared) -> Answered<api::Terrain> {
    let map = admin.call(|master, _| Ok(master.world.assets.map.clone())).await?;
    let map = map.ok_or_else(|| Refused::NotFound("the world has no map".into()))?;
    Ok(Json((&map.terrain).into()))
}

async fn scripts(admin: Shared) -> Answered<api::Scripts> {
    admin.read(|master, now| master.scripts(now)).await
}

async fn reload(admin: Shared, body: Body) -> Answered<api::Scripts> {
    let api::Reload { files } = parse(body, r#"{"files": {"wolf.luau": "..."}}"#)?;
    let _turn = CHECKING.acquire().await;
    let (world, config) =
        admin.call(|master, _| Ok((master.world.clone(), master.config.clone()))).await?;
    let check = move || {
        let without = "the cluster was started without scripts: set `game.scripts`, and restart it";
        let folder = config.scripts().ok_or_else(|| Refused::Conflict(without.into()))?;
        let scripts = match files {
            Some(files) if files.is_empty() => Err("`files` has no script".into()),
            Some(files) => Ok(Scripts(files)),
            None => Scripts::read(folder),
        };
        let scripts = Arc::new(scripts.map_err(Refused::Invalid)?);
        check_reload(&world, &config, &scripts).map(|()| scripts).map_err(Refused::Invalid)
    };
    let checked = tokio::task::spawn_blocking(check).await;
    let checked = checked.map_err(|error| Refused::Unavailable(error.to_string()))??;
    admin.call(|master, now| master.reload(now, checked)).await?;

    for _ in 0..LOOKS {
        if scripts(admin.clone()).await?.running {
            break;
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
    scripts(admin).await
}
