//! Who may ask. Without the token, one on this machine may see how the cluster is doing, and nothing that a
//! player owns. A page of another origin gets nothing, even if it has pointed a name of its own at this endpoint.

use std::net::IpAddr;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use worldmesh_config::address_in;
use worldmesh_config::{host_of, is_loopback_host};

use super::http::{Admin, Shared, failure};

/// Under `/api/v1/`.
const OPEN_ROUTES: &[&str] = &[
    "bodies",
    "cluster",
    "editions",
    "entities",
    "events",
    "heat",
    "history",
    "hooks",
    "navmesh",
    "nodes",
    "plan",
    "processes",
    "regions",
    "scripts",
    "shards",
    "spaces",
    "terrain",
];
/// A proxy on this machine makes everyone seem local.
const PROXY_HEADERS: [&str; 5] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

fn is_open(request: &Request) -> bool {
    let path = request.uri().path();
    let is_listed = path == "/metrics"
        || path.strip_prefix("/api/v1/").is_some_and(|it| OPEN_ROUTES.contains(&it));
    is_listed
        && request.method().is_safe()
        && header_of(request, header::HOST).is_some_and(is_loopback_host)
        && !PROXY_HEADERS.iter().any(|&name| request.headers().contains_key(name))
}

fn header_of(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn check_origin(admin: Shared, request: Request, next: Next) -> Response {
    let authority = header_of(&request, header::HOST).unwrap_or_default();
    let host = host_of(authority).trim_matches(['[', ']']);
    let is_known = host.parse::<IpAddr>().is_ok()
        || admin.hosts.iter().any(|known| known.eq_ignore_ascii_case(host));
    let is_own = |origin: &str| {
        address_in(origin).is_some_and(|address| address.eq_ignore_ascii_case(authority))
    };
    if !is_known {
        failure(
            StatusCode::FORBIDDEN,
            format!("`Host` is `{host:.100}`, which is not among `network.admin_hosts`"),
        )
    } else if !header_of(&request, header::ORIGIN).is_none_or(is_own) {
        failure(StatusCode::FORBIDDEN, "`Origin` is another site's".into())
    } else {
        next.run(request).await
    }
}

pub fn has_token(admin: &Admin, headers: &HeaderMap) -> bool {
    let offered =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    offered.is_some_and(|(scheme, offered)| {
        let token = admin.secrets.admin_token.as_bytes();
        scheme.eq_ignore_ascii_case("bearer")
            && verify_slices_are_equal(offered.trim().as_bytes(), token).is_ok()
    })
}

pub async fn check_token(admin: Shared, request: Request, next: Next) -> Response {
    if has_token(&admin, request.headers()) || (admin.is_on_loopback && is_open(&request)) {
        return next.run(request).await;
    }
    let error = "this needs the admin token, as `Authorization: Bearer TOKEN`".into();
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure(StatusCode::UNAUTHORIZED, error))
        .into_response()
}
