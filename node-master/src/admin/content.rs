//! The routes for the maps.

use std::sync::Arc;

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use worldmesh_admin_api as api;
use worldmesh_base::id::SpaceId;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_game::space::Space;
use worldmesh_http::documented;
use worldmesh_map::{Geometry, Map, MapInternals};
use worldmesh_master_core::{Master, Refused};

use super::extract::Params;
use super::http::{Answered, Routes, Shared};

pub fn routes() -> Routes {
    documented![terrain, navmesh]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfSpace {
    /// The name of a zone or a template, or the id of a space. Without it, the open world is meant.
    space: Option<String>,
}

async fn map_of(admin: &Shared, OfSpace { space }: OfSpace) -> Result<Arc<Map>, Refused> {
    let name = space.unwrap_or_else(|| Space::WORLD.into());
    let missing = || Refused::NotFound("that space has no map".into());
    let find = move |master: &mut Master, _| {
        let world = master.world();
        let template =
            world.template_named(&name).or_else(|| Some(SpaceId(name.parse().ok()?).template()));
        template.and_then(|it| world.maps[usize::from(it)].clone()).ok_or_else(missing)
    };
    admin.call(find).await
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
