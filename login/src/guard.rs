//! What every request passes first: its page's origin, its address's rate, and the limits on its body.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use worldmesh_config::is_loopback_host;
use worldmesh_http::{BodyError, Peer, read_json};
use worldmesh_net::network_of;

use crate::refusal::Refusal;
use crate::server::{Server, Shared};

const MAX_BODY_BYTES: usize = 16 << 10;
const FORWARDED_FOR: &str = "x-forwarded-for";

/// Where a request comes from.
#[derive(Clone, Copy)]
pub struct Source {
    pub network: IpAddr,
    pub is_on_loopback: bool,
}

fn hops_in(headers: &HeaderMap) -> Vec<&str> {
    let lines = headers.get_all(FORWARDED_FOR).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).collect()
}

/// If `login.proxies` is wrong, all players may share the limits of one proxy's address.
fn check_proxies(server: &Server, source: Source, headers: &HeaderMap) {
    let entries = hops_in(headers).len();
    let proxies = server.config.login.proxies;
    if entries > 0 && entries != usize::from(proxies) && server.proxy_warnings.charge(&()).is_ok() {
        tracing::warn!(
            "a request has {entries} entries in X-Forwarded-For and `login.proxies` is {proxies}, so it is limited as {}. \
             If that is a proxy's address, all players share one limit: set `login.proxies` to the number of entries \
             that your proxies add. Google's load balancer adds two",
            source.network
        );
    }
}

impl Source {
    fn of(peer: SocketAddr, headers: &HeaderMap, proxies: u8) -> Self {
        let hops = hops_in(headers);
        // Each proxy adds whom it heard from. What stands before those, the client wrote itself.
        let vouched =
            usize::from(proxies).checked_sub(1).and_then(|skip| hops.iter().rev().nth(skip));
        let parse =
            |hop: &&str| hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()));
        // A proxy on this machine makes everyone seem local, and so does a name that an attacker points here.
        let is_relayed = proxies > 0 || !hops.is_empty() || headers.contains_key(header::FORWARDED);
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        Self {
            network: network_of(vouched.and_then(parse).unwrap_or(peer.ip())),
            is_on_loopback: peer.ip().to_canonical().is_loopback()
                && !is_relayed
                && host.is_some_and(is_loopback_host),
        }
    }
}

impl FromRequestParts<Arc<Server>> for Source {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let Peer(peer) = *parts.extensions.get().expect("every connection names its peer");
        Ok(Self::of(peer, &parts.headers, server.config.login.proxies))
    }
}

pub async fn guard(server: Shared, source: Source, request: Request, next: Next) -> Response {
    check_proxies(&server, source, request.headers());
    let origin = request.headers().get(header::ORIGIN).cloned();
    let is_allowed = server.origins.allow(origin.as_ref().map(HeaderValue::as_bytes));
    let mut response = match server.requests_by_address.charge(&source.network) {
        Err(refusal) => refusal.into_response(),
        Ok(()) if !is_allowed => {
            Refusal::Forbidden("that page is not among `login.origins`").into_response()
        }
        Ok(()) if request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        Ok(()) => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers
        .extend(origin.filter(|_| is_allowed).map(|it| (header::ACCESS_CONTROL_ALLOW_ORIGIN, it)));
    for (name, value) in [
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE"),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "retry-after"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A JSON body. An empty one counts as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        read_json(request, MAX_BODY_BYTES).await.map(Self).map_err(|error| match error {
            BodyError::TooLarge(max) => Refusal::TooLarge(max),
            BodyError::TooSlow => Refusal::TooSlow,
            BodyError::Invalid(_) => Refusal::Invalid(error.to_string()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(headers: &[(&'static str, &'static str)], proxies: u8) -> (String, bool) {
        let pair = |&(name, value): &(&'static str, _)| {
            (name.try_into().unwrap(), HeaderValue::from_static(value))
        };
        let source =
            Source::of(([127, 0, 0, 1], 9).into(), &headers.iter().map(pair).collect(), proxies);
        (source.network.to_string(), source.is_on_loopback)
    }

    #[test]
    fn only_what_ones_own_proxies_have_written_is_believed() {
        let host = ("host", "localhost:80");
        let hops = (FORWARDED_FOR, "1.1.1.1, 2.2.2.2:5,3.3.3.3");
        assert_eq!(source(&[host], 0), ("127.0.0.1".into(), true));
        assert_eq!(source(&[("host", "evil.example")], 0), ("127.0.0.1".into(), false));
        for (proxies, address) in
            [(0, "127.0.0.1"), (1, "3.3.3.3"), (2, "2.2.2.2"), (4, "127.0.0.1")]
        {
            assert_eq!(source(&[host, hops], proxies), (address.into(), false));
        }
    }
}
