//! What every request passes first: its page's origin, its address's rate, and the limits on its body.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use tower_http::cors::{AllowOrigin, CorsLayer};
use worldmesh_config::is_loopback_host;
use worldmesh_http::{BodyError, Peer, read_json};
use worldmesh_net::{Origins, network_of};

use crate::realms::visitors;
use crate::refusal::Refusal;
use crate::server::{Server, Shared};

const MAX_BODY_BYTES: usize = 16 << 10;
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);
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

/// Answers browsers' preflight requests, and lets the allowed pages read every answer, refusals too.
pub fn cors(origins: Origins) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            origins.allow(Some(origin.as_bytes()))
        }))
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE])
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .expose_headers([header::RETRY_AFTER])
        .max_age(PREFLIGHT_LIFETIME)
}

pub async fn guard(server: Shared, source: Source, request: Request, next: Next) -> Response {
    check_proxies(&server, source, request.headers());
    let origin = request.headers().get(header::ORIGIN).map(HeaderValue::as_bytes);
    let mut charged = server.requests_by_address.charge(&source.network);
    // A home asks for all its players, and has limited each of them itself.
    if charged.is_err() && visitors::claims_in(&server, request.headers()).await.is_ok() {
        charged = Ok(());
    }
    let mut response = match charged {
        Err(limited) => Refusal::from(limited).into_response(),
        Ok(()) if !server.origins.allow(origin) => {
            Refusal::Forbidden("that page is not among `login.origins`").into_response()
        }
        Ok(()) => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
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
