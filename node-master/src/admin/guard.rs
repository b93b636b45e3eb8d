//! Who may ask. Without the token, one on this machine may see how the cluster is doing, and nothing that a
//! player owns. A page of another origin gets nothing, even if it has pointed a name of its own at this endpoint.

use std::net::IpAddr;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::Extension;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use worldmesh_admin_api::{Author, StaffRole};
use worldmesh_config::{address_in, host_of, is_loopback_host};
use worldmesh_http::Peer;
use worldmesh_master_core::{Refused, failure};

use super::http::{Admin, Shared};
use super::rights::{is_logged, needed_role};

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

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn author_of(
    admin: &Admin,
    headers: &HeaderMap,
    peer: Peer,
) -> Result<Option<Author>, Refused> {
    let Some(token) = bearer(headers) else { return Ok(None) };
    if verify_slices_are_equal(token.as_bytes(), admin.secrets.admin_token.as_bytes()).is_ok() {
        return Ok(Some(Author { name: None, role: StaffRole::Operator }));
    }
    let member = admin.sessions.member(token, peer).await?;
    Ok(member.map(|member| Author { name: Some(member.name), role: member.role }))
}

/// Among the extensions of a request that changes something. A slow body may outlast its sender's rights, so they are
/// checked again when it has come.
#[derive(Clone)]
pub struct RightsCheck {
    admin: Shared,
    headers: HeaderMap,
    peer: Peer,
    needed: StaffRole,
}

impl RightsCheck {
    pub async fn run(&self) -> Result<Author, Refused> {
        self.allow(self.author().await?)
    }

    async fn author(&self) -> Result<Author, Refused> {
        let why = "this needs the admin token or a staff session, as `Authorization: Bearer TOKEN`. \
            If your session has ended, sign in again";
        let author = author_of(&self.admin, &self.headers, self.peer).await?;
        author.ok_or_else(|| Refused::Unauthorized(why.into()))
    }

    fn allow(&self, author: Author) -> Result<Author, Refused> {
        if author.role < self.needed {
            let (needed, yours) = (self.needed.name(), author.role.name());
            let why = format!("this needs the role `{needed}`, and yours is `{yours}`");
            return Err(Refused::Forbidden(why));
        }
        Ok(author)
    }
}

/// A request that gets past it has its [`Author`] among its extensions, if it has one.
pub async fn check_rights(
    admin: Shared,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refused> {
    let Some(needed) = needed_role(request.method(), request.uri().path()) else {
        return Ok(next.run(request).await);
    };
    let check =
        RightsCheck { admin: admin.clone(), headers: request.headers().clone(), peer, needed };
    let author = match check.author().await {
        Err(_) if admin.is_on_loopback && is_open(&request) => return Ok(next.run(request).await),
        author => check.allow(author?)?,
    };
    request.extensions_mut().insert(author.clone());
    if is_logged(request.method(), request.uri().path(), &author) {
        request.extensions_mut().insert(check);
        admin.actions.clone().perform(author, request, next).await
    } else {
        Ok(next.run(request).await)
    }
}
