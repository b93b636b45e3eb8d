//! Who may ask. Every change needs the token, and so does every read off loopback. A page of another origin gets
//! nothing, even if it has pointed a name of its own at this endpoint.

use std::net::IpAddr;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::Request;
use axum::http::{HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use worldmesh_shared::net::host_of;

use super::http::{Shared, failure};

fn header_of(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn check_origin(admin: Shared, request: Request, next: Next) -> Response {
    let authority = header_of(&request, header::HOST).unwrap_or_default();
    let host = host_of(authority).trim_matches(['[', ']']);
    let is_known = host.parse::<IpAddr>().is_ok()
        || admin.hosts.iter().any(|known| known.eq_ignore_ascii_case(host));
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, it)| it.eq_ignore_ascii_case(authority))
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

pub async fn check_token(admin: Shared, request: Request, next: Next) -> Response {
    let offered = header_of(&request, header::AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let token = admin.secrets.admin_token.as_bytes();
    let has_token = offered.is_some_and(|(_, offered)| {
        verify_slices_are_equal(offered.trim().as_bytes(), token).is_ok()
    });
    if has_token || (admin.is_on_loopback && request.method().is_safe()) {
        return next.run(request).await;
    }
    let error = "this needs the admin token, as `Authorization: Bearer TOKEN`".into();
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure(StatusCode::UNAUTHORIZED, error))
        .into_response()
}
