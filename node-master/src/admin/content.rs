//! The routes for the maps and the scripts.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use worldmesh_admin_api as api;
use worldmesh_game::Scripts;
use worldmesh_game::space::Space;
use worldmesh_http::documented;
use worldmesh_map::{Geometry, Map, MapInternals};
use worldmesh_script::check_reload;

use super::Refused;
use super::extract::{Body, Params};
use super::http::{Answered, Routes, Shared};

/// JSON may take two bytes for one.
const MAX_BODY_BYTES: usize = 2 * Scripts::MAX_BYTES;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const LOOKS: usize = 50;

/// Checking takes a thread, and up to 32 MB.
static CHECKING: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(1);

pub fn routes() -> Routes {
    documented![terrain, navmesh, scripts, reload]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfSpace {
    /// The name of a zone or a template. Without it, the open world is meant.
    space: Option<String>,
}

async fn map_of(admin: &Shared, OfSpace { space }: OfSpace) -> Result<Arc<Map>, Refused> {
    let name = space.unwrap_or_else(|| Space::WORLD.into());
    let missing = || Refused::NotFound("that space has no map".into());
    admin
        .call(move |master, _| master.world().assets.maps.get(&name).cloned().ok_or_else(missing))
        .await
}

/// The walls of a map of tiles, with every door open.
#[utoipa::path(get, path = "/api/v1/terrain", params(OfSpace), responses((status = OK, body = api::Terrain)))]
async fn terrain(admin: Shared, Params(space): Params<OfSpace>) -> Answered<api::Terrain> {
    let map = map_of(&admin, space).await?;
    Ok(Json(
        map.terrain()
            .ok_or_else(|| Refused::NotFound("that space has a level, and no tiles".into()))?
            .into(),
    ))
}

/// The navmesh of a level.
#[utoipa::path(get, path = "/api/v1/navmesh", params(OfSpace), responses((status = OK, body = api::Navmesh)))]
async fn navmesh(admin: Shared, Params(space): Params<OfSpace>) -> Answered<api::Navmesh> {
    match map_of(&admin, space).await?.geometry() {
        Geometry::Mesh(mesh) => Ok(Json(api::Navmesh { polygons: mesh.clone() })),
        Geometry::Tiles(_) => Err(Refused::NotFound("that space has tiles, and no level".into())),
    }
}

/// The latest edition of the scripts.
#[utoipa::path(get, path = "/api/v1/scripts", responses((status = OK, body = api::Scripts)))]
async fn scripts(admin: Shared) -> Answered<api::Scripts> {
    admin.read(|master, now| master.scripts(now)).await
}

/// Checks the scripts, and switches every process to them at one tick.
#[utoipa::path(
    post, path = "/api/v1/reload",
    request_body = api::Reload,
    responses((status = OK, body = api::Scripts)),
)]
async fn reload(
    admin: Shared,
    Body(api::Reload { files }): Body<api::Reload, MAX_BODY_BYTES>,
) -> Answered<api::Scripts> {
    let _turn = CHECKING.acquire().await;
    let (world, config) =
        admin.call(|master, _| Ok((master.world().clone(), master.config().clone()))).await?;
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
