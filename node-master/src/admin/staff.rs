//! The routes for staff: signing in, who they are, and the log of what they have done.

use axum::http::HeaderMap;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use worldmesh_accounts::{MAX_ACCOUNT_NAME_CHARS, Password, check_name};
use worldmesh_admin_api as api;
use worldmesh_admin_api::{StaffMember, StaffRole};
use worldmesh_http::{Peer, documented};
use worldmesh_master_core::Refused;
use worldmesh_store::{Staff, StaffAction};

use super::accounts::hash;
use super::extract::{Body, Id, Params, check_limit};
use super::guard::bearer;
use super::http::{Answered, Routes, Shared};

const MAX_LISTED: u32 = 1000;

pub fn routes() -> Routes {
    documented![
        sign_in,
        whoami,
        sign_out,
        list_staff,
        add_staff,
        change_staff,
        remove_staff,
        actions
    ]
}

fn checked(name: &str) -> Result<String, Refused> {
    check_name(name, MAX_ACCOUNT_NAME_CHARS)
        .map_err(|why| Refused::Invalid(format!("`name` {why}")))
}

fn found(name: &str, member: Option<StaffMember>) -> Answered<StaffMember> {
    member
        .map(Json)
        .ok_or_else(|| Refused::NotFound(format!("no one of the staff is named {name}")))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StaffSignIn {
    name: String,
    password: Password,
}

/// Signs a member of staff in for 12 hours. It needs no token.
#[utoipa::path(
    post, path = "/api/v1/session",
    request_body = StaffSignIn,
    responses((status = OK, body = api::StaffSession)),
)]
async fn sign_in(
    admin: Shared,
    Extension(peer): Extension<Peer>,
    Body(StaffSignIn { name, password }): Body<StaffSignIn>,
) -> Answered<api::StaffSession> {
    admin.sessions.begin(checked(&name)?, password, peer).await.map(Json)
}

/// Whose the token is.
#[utoipa::path(get, path = "/api/v1/session", responses((status = OK, body = api::Author)))]
async fn whoami(Extension(author): Extension<api::Author>) -> Json<api::Author> {
    Json(author)
}

/// Ends the token's session.
#[utoipa::path(delete, path = "/api/v1/session", responses((status = OK, body = api::Author)))]
async fn sign_out(
    admin: Shared,
    Extension(author): Extension<api::Author>,
    headers: HeaderMap,
) -> Answered<api::Author> {
    let token = bearer(&headers).filter(|_| author.name.is_some());
    admin
        .sessions
        .end(
            token
                .ok_or_else(|| Refused::Conflict("the admin token has no session to end".into()))?,
        )
        .await?;
    Ok(Json(author))
}

/// All the staff.
#[utoipa::path(get, path = "/api/v1/staff", responses((status = OK, body = Vec<StaffMember>)))]
async fn list_staff(admin: Shared) -> Answered<Vec<StaffMember>> {
    Ok(Json(admin.store.call(|store| store.staff()).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewStaffMember {
    name: String,
    password: Password,
    role: StaffRole,
}

/// Adds a member of staff.
#[utoipa::path(
    post, path = "/api/v1/staff",
    request_body = NewStaffMember,
    responses((status = OK, body = StaffMember)),
)]
async fn add_staff(admin: Shared, Body(new): Body<NewStaffMember>) -> Answered<StaffMember> {
    let member = StaffMember { name: checked(&new.name)?, role: new.role };
    let hash = hash(Some(new.password)).await?.expect("there is a password");
    let added =
        admin.store.call(move |store| Ok(store.add_staff_member(&member, hash)?.then_some(member)));
    added.await?.map(Json).ok_or_else(|| Refused::Conflict("one of the staff has that name".into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StaffChange {
    password: Option<Password>,
    role: Option<StaffRole>,
}

/// Changes a member's role or password. A new password signs them out.
#[utoipa::path(
    patch, path = "/api/v1/staff/{name}",
    params(("name" = String, Path)),
    request_body = StaffChange,
    responses((status = OK, body = StaffMember)),
)]
async fn change_staff(
    admin: Shared,
    Id(name): Id<String>,
    Body(StaffChange { password, role }): Body<StaffChange>,
) -> Answered<StaffMember> {
    let name = checked(&name)?;
    let hash = hash(password).await?;
    let changed = admin.sessions.change_member(name.clone(), move |store, name| {
        store.change_staff_member(name, role, hash)
    });
    found(&name, changed.await?)
}

/// Removes a member of staff, who is signed out at once.
#[utoipa::path(
    delete, path = "/api/v1/staff/{name}",
    params(("name" = String, Path)),
    responses((status = OK, body = StaffMember)),
)]
async fn remove_staff(admin: Shared, Id(name): Id<String>) -> Answered<StaffMember> {
    let name = checked(&name)?;
    found(
        &name,
        admin
            .sessions
            .change_member(name.clone(), |store, name| store.remove_staff_member(name))
            .await?,
    )
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    before: Option<u64>,
    limit: Option<u32>,
}

/// The changes that have been made through this API, the newest first.
#[utoipa::path(get, path = "/api/v1/actions", params(Page), responses((status = OK, body = Vec<api::Action>)))]
async fn actions(
    admin: Shared,
    Params(Page { before, limit }): Params<Page>,
) -> Answered<Vec<api::Action>> {
    let limit = check_limit(limit.unwrap_or(100), MAX_LISTED)?;
    let all = admin
        .store
        .call(move |store| store.actions_before(before.unwrap_or(u64::MAX), limit))
        .await?;
    let shown =
        |(sequence, StaffAction { at, author, method, path, request, status, .. })| api::Action {
            sequence,
            at_ms: at.0,
            author,
            method,
            path,
            request: serde_json::from_str(&request).unwrap_or_default(),
            status,
        };
    Ok(Json(all.into_iter().map(shown).collect()))
}
