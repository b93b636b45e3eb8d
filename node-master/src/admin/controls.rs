//! The routes by which an operator steers the cluster.

use axum::Json;
use worldmesh_admin_api as api;
use worldmesh_base::id::{ProcessId, RegionId};
use worldmesh_base::role::Role;
use worldmesh_http::documented;
use worldmesh_master_core::RegionOrder;

use super::extract::{Body, Id};
use super::http::{Answered, Routes, Shared};

pub fn routes() -> Routes {
    documented![drain, drain_node, drain_object_server, pause, plan, split, merge, hand_over, pin]
}

async fn drain_as(admin: Shared, role: Option<Role>, id: ProcessId) -> Answered<api::Draining> {
    admin.call(move |master, now| master.drain(now, role, id)).await?;
    Ok(Json(api::Draining { id, state: api::State::Draining }))
}

/// Takes all work from a process of any role. A leading master gives up the lease, and ends.
#[utoipa::path(
    post, path = "/api/v1/processes/{id}/drain",
    params(("id" = u32, Path)),
    responses((status = OK, body = api::Draining)),
)]
async fn drain(admin: Shared, Id(id): Id<ProcessId>) -> Answered<api::Draining> {
    drain_as(admin, None, id).await
}

/// Empties a node.
#[utoipa::path(
    post, path = "/api/v1/nodes/{id}/drain",
    params(("id" = u32, Path)),
    responses((status = OK, body = api::Draining)),
)]
async fn drain_node(admin: Shared, Id(id): Id<ProcessId>) -> Answered<api::Draining> {
    drain_as(admin, Some(Role::Node), id).await
}

/// Takes all shards from an object server.
#[utoipa::path(
    post, path = "/api/v1/object-servers/{id}/drain",
    params(("id" = u32, Path)),
    responses((status = OK, body = api::Draining)),
)]
async fn drain_object_server(admin: Shared, Id(id): Id<ProcessId>) -> Answered<api::Draining> {
    drain_as(admin, Some(Role::ObjectServer), id).await
}

/// Pauses the balancer, or lets it go on.
#[utoipa::path(
    post, path = "/api/v1/balancer",
    request_body = api::Pause,
    responses((status = OK, body = api::Pause)),
)]
async fn pause(admin: Shared, Body(pause): Body<api::Pause>) -> Answered<api::Pause> {
    admin
        .call(move |master, now| master.pause_balancer(now, pause.paused).map(|()| Json(pause)))
        .await
}

/// What the planner would do now, and why.
#[utoipa::path(get, path = "/api/v1/plan", responses((status = OK, body = api::Plan)))]
async fn plan(admin: Shared) -> Answered<api::Plan> {
    admin.call(|master, _| master.preview().map(Json)).await
}

async fn order(admin: Shared, region: RegionId, order: RegionOrder) -> Answered<api::Changed> {
    admin.call(move |master, now| master.reshape(now, region, order).map(Json)).await
}

/// Cuts a region in two.
#[utoipa::path(
    post, path = "/api/v1/regions/{id}/split",
    params(("id" = u32, Path)),
    request_body = api::Split,
    responses((status = OK, body = api::Changed)),
)]
async fn split(
    admin: Shared,
    Id(id): Id<RegionId>,
    Body(split): Body<api::Split>,
) -> Answered<api::Changed> {
    order(admin, id, RegionOrder::Split(split)).await
}

/// Gives a region's ground to what lies beside it.
#[utoipa::path(
    post, path = "/api/v1/regions/{id}/merge",
    params(("id" = u32, Path)),
    responses((status = OK, body = api::Changed)),
)]
async fn merge(admin: Shared, Id(id): Id<RegionId>) -> Answered<api::Changed> {
    order(admin, id, RegionOrder::Merge).await
}

/// Gives a region to another node.
#[utoipa::path(
    post, path = "/api/v1/regions/{id}/move",
    params(("id" = u32, Path)),
    request_body = api::Move,
    responses((status = OK, body = api::Changed)),
)]
async fn hand_over(
    admin: Shared,
    Id(id): Id<RegionId>,
    Body(api::Move { node }): Body<api::Move>,
) -> Answered<api::Changed> {
    order(admin, id, RegionOrder::Move(node)).await
}

/// Keeps the balancer from changing a region, or lets it again.
#[utoipa::path(
    post, path = "/api/v1/regions/{id}/pin",
    params(("id" = u32, Path)),
    request_body = api::Pin,
    responses((status = OK, body = api::Changed)),
)]
async fn pin(
    admin: Shared,
    Id(id): Id<RegionId>,
    Body(api::Pin { pinned }): Body<api::Pin>,
) -> Answered<api::Changed> {
    order(admin, id, RegionOrder::Pin(pinned)).await
}
