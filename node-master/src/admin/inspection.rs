//! The routes that look at the cluster and its world.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use worldmesh_admin_api as api;
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, ProcessId, SpaceId};
use worldmesh_base::time::Tick;
use worldmesh_cluster::report::BodySample;
use worldmesh_http::documented;
use worldmesh_master_core::{Answer, Master, Refused};

use super::extract::{Id, Params, check_limit};
use super::http::{Answered, Routes, Shared};

const MAX_LISTED: u32 = 10_000;

pub fn routes() -> Routes {
    documented![
        cluster, processes, nodes, regions, shards, spaces, events, history, heat, bodies,
        entities, entity
    ]
}

/// The cluster at a glance.
#[utoipa::path(get, path = "/api/v1/cluster", responses((status = OK, body = api::Cluster)))]
async fn cluster(admin: Shared) -> Answered<api::Cluster> {
    admin.read(Master::cluster).await
}

/// Every process, and the latest to have died.
#[utoipa::path(get, path = "/api/v1/processes", responses((status = OK, body = Vec<api::Process>)))]
async fn processes(admin: Shared) -> Answered<Vec<api::Process>> {
    admin.read(|master, now| master.processes(now)).await
}

/// What each node carries.
#[utoipa::path(get, path = "/api/v1/nodes", responses((status = OK, body = Vec<api::Node>)))]
async fn nodes(admin: Shared) -> Answered<Vec<api::Node>> {
    admin.read(|master, _| master.nodes()).await
}

/// The layout.
#[utoipa::path(get, path = "/api/v1/regions", responses((status = OK, body = Vec<api::Region>)))]
async fn regions(admin: Shared) -> Answered<Vec<api::Region>> {
    admin.read(|master, _| master.regions()).await
}

/// The open spaces.
#[utoipa::path(get, path = "/api/v1/spaces", responses((status = OK, body = Vec<api::Space>)))]
async fn spaces(admin: Shared) -> Answered<Vec<api::Space>> {
    admin.read(|master, _| master.spaces()).await
}

/// The latest changes, each with its reason.
#[utoipa::path(get, path = "/api/v1/events", responses((status = OK, body = Vec<api::Event>)))]
async fn events(admin: Shared) -> Answered<Vec<api::Event>> {
    admin.read(|master, _| master.events()).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Since {
    after: Option<Tick>,
}

/// One sample for each second of the last ten minutes, the oldest first.
#[utoipa::path(
    get, path = "/api/v1/history",
    params(Since),
    responses((status = OK, body = Vec<api::Sample>)),
)]
async fn history(
    admin: Shared,
    Params(Since { after }): Params<Since>,
) -> Answered<Vec<api::Sample>> {
    admin.read(move |master, _| master.history().after(after)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Within {
    /// By default the open world.
    space: Option<SpaceId>,
}

/// Where a space's load lies.
#[utoipa::path(
    get, path = "/api/v1/heat",
    params(Within),
    responses((status = OK, body = Vec<api::Heat>)),
)]
async fn heat(admin: Shared, Params(Within { space }): Params<Within>) -> Answered<Vec<api::Heat>> {
    admin.call(move |master, _| master.heat(space.unwrap_or_default()).map(Json)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Window {
    /// By default the open world.
    space: Option<SpaceId>,
    /// Min x, min y, max x and max y, with commas between. By default all of the space.
    rect: Option<String>,
    limit: Option<u32>,
}

fn read_rect(text: &str) -> Option<Rect> {
    let numbers =
        text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<f64>>>()?;
    let [min_x, min_y, max_x, max_y] = numbers.try_into().ok()?;
    Some(Rect { min: Point::from_units(min_x, min_y)?, max: Point::from_units(max_x, max_y)? })
}

/// An even sample of the bodies in a rectangle.
#[utoipa::path(
    get, path = "/api/v1/bodies",
    params(Window),
    responses((status = OK, body = api::Bodies)),
)]
async fn bodies(
    admin: Shared,
    Params(Window { space, rect, limit }): Params<Window>,
) -> Answered<api::Bodies> {
    let unfit = || Refused::Invalid("`rect` must be four numbers, as in 0,0,100,100".into());
    let rect = rect.map(|text| read_rect(&text).ok_or_else(unfit)).transpose()?;
    let limit = check_limit(limit.unwrap_or(2000), MAX_LISTED)?;
    let mut census = BodySample::default();
    for answer in admin
        .query(move |master| master.ask_for_bodies(space.unwrap_or_default(), rect, limit))
        .await?
    {
        if let Answer::Counted(BodySample { total, sample }) = answer {
            census.total += total;
            census.sample.extend(sample);
            census.thin_to(limit as usize);
        }
    }
    admin.read(|master, _| master.name_kinds(census)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    limit: Option<u32>,
}

/// The entities with the lowest ids.
#[utoipa::path(
    get, path = "/api/v1/entities",
    params(Page),
    responses((status = OK, body = Vec<api::EntitySummary>)),
)]
async fn entities(
    admin: Shared,
    Params(Page { limit }): Params<Page>,
) -> Answered<Vec<api::EntitySummary>> {
    let limit = check_limit(limit.unwrap_or(100), MAX_LISTED)?;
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

/// One entity, with its fields and its latest handoffs.
#[utoipa::path(
    get, path = "/api/v1/entities/{id}",
    params(("id" = u64, Path)),
    responses((status = OK, body = api::Entity)),
)]
async fn entity(admin: Shared, Id(id): Id<EntityId>) -> Answered<api::Entity> {
    inspect(&admin, id).await
}

pub async fn inspect(admin: &Shared, id: EntityId) -> Answered<api::Entity> {
    match admin.query(move |master| master.ask_about(id)).await?.pop() {
        Some(Answer::Inspected(Ok(Some(found)))) => {
            admin.read(|master, _| master.describe(*found)).await
        }
        Some(Answer::Inspected(Err(problem))) => Err(Refused::Unavailable(problem)),
        _ => Err(Refused::NotFound(format!("there is no entity {id}"))),
    }
}

/// The object server that owns each of the 256 shards.
#[utoipa::path(get, path = "/api/v1/shards", responses((status = OK, body = Vec<Option<u32>>)))]
async fn shards(admin: Shared) -> Answered<Vec<Option<ProcessId>>> {
    admin.read(|master, _| master.shard_owners()).await
}
