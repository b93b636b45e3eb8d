//! The routes for players' reports about each other.

use std::collections::BTreeMap;
use std::time::SystemTime;

use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use worldmesh_admin_api as api;
use worldmesh_base::id::EntityId;
use worldmesh_base::time::RealTime;
use worldmesh_http::documented;
use worldmesh_master_core::Refused;
use worldmesh_store::{
    Database, FiledReport, ReportFilter, ReportedLine, Reports, Search, StoreError, Verdict,
};

use super::extract::{Body, Id, Params, check_limit};
use super::http::{Answered, Routes, Shared};
use super::players::check_text;

const MAX_LISTED: u32 = 200;

pub fn routes() -> Routes {
    documented![reports, close_report]
}

#[derive(PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ReportState {
    Open,
    Closed,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Wanted {
    #[param(inline)]
    state: Option<ReportState>,
    /// Who has been reported.
    #[param(value_type = Option<u64>)]
    player: Option<EntityId>,
    /// A report's id.
    before: Option<u64>,
    limit: Option<u32>,
}

/// Players' reports, the newest first.
#[utoipa::path(
    get, path = "/api/v1/reports",
    params(Wanted),
    responses((status = OK, body = Vec<api::Report>)),
)]
async fn reports(
    admin: Shared,
    Params(Wanted { state, player, before, limit }): Params<Wanted>,
) -> Answered<Vec<api::Report>> {
    let limit = check_limit(limit.unwrap_or(50), MAX_LISTED)?;
    let filter = ReportFilter {
        is_open: state.map(|state| state == ReportState::Open),
        reported: player,
        before: before.unwrap_or(u64::MAX),
    };
    let shown = admin.store.call(move |store| {
        let reports = store.reports(filter, limit)?;
        with_names(store, reports)
    });
    Ok(Json(shown.await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Closing {
    #[serde(default)]
    note: String,
}

/// Takes a report off the queue. It answers 409 if someone has already.
#[utoipa::path(
    post, path = "/api/v1/reports/{id}/close",
    params(("id" = u64, Path)),
    request_body = Closing,
    responses((status = OK, body = api::Report)),
)]
async fn close_report(
    admin: Shared,
    Extension(author): Extension<api::Author>,
    Id(id): Id<u64>,
    Body(Closing { note }): Body<Closing>,
) -> Answered<api::Report> {
    check_text("note", &note, 0)?;
    let RealTime(at_ms) = SystemTime::now().into();
    let verdict = Verdict { at_ms, author: author.name, note };
    let own = Some(verdict.clone());
    let shown = admin.store.call(move |store| {
        let closed = store.close_report(id, &verdict)?;
        with_names(store, Vec::from_iter(closed))
    });
    match shown.await?.pop() {
        Some(report) if report.closed == own => Ok(Json(report)),
        Some(_) => Err(Refused::Conflict(format!("report {id} has been closed already"))),
        None => Err(Refused::NotFound(format!("there is no report {id}"))),
    }
}

fn with_names(
    store: &mut dyn Database,
    reports: Vec<FiledReport>,
) -> Result<Vec<api::Report>, StoreError> {
    let mut ids = Vec::new();
    for FiledReport { report, .. } in &reports {
        ids.extend([report.reporter, report.reported]);
        ids.extend(report.chat.iter().map(|line| line.from));
    }
    ids.sort_unstable();
    ids.dedup();
    let names = BTreeMap::from_iter(store.players(&ids)?.into_iter().map(|it| (it.id, it.name)));
    let person = |id| api::Person { id, name: names.get(&id).cloned() };
    let line = |ReportedLine { at_ms, from, channel, text }| api::ChatLine {
        at_ms,
        from: person(from),
        channel,
        text,
    };
    let show = |FiledReport { id, report, verdict }| api::Report {
        id,
        at_ms: report.at.0,
        reporter: person(report.reporter),
        reported: person(report.reported),
        reason: report.reason,
        chat: report.chat.into_iter().map(line).collect(),
        closed: verdict,
    };
    Ok(reports.into_iter().map(show).collect())
}
