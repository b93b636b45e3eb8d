//! Hosts and web origins, as operators write them and as browsers send them.

use std::net::IpAddr;

use url::{Position, Url};

/// The host of `HOST` or `HOST:PORT`.
pub fn host_of(address: &str) -> &str {
    match address.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => address,
    }
}

/// For `HOST` or `HOST:PORT`.
pub fn is_loopback_host(address: &str) -> bool {
    let host = host_of(address).trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The `HOST` or `HOST:PORT` of a URL or an origin.
pub fn address_in(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    url.has_host().then(|| url[Position::BeforeHost..Position::AfterPort].into())
}

/// An origin as a browser sends it: in lower case and ASCII, without its scheme's own port or a last slash.
pub fn normal_origin(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    let host = url.host_str().filter(|host| !host.contains('*'))?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let is_bare = matches!(url.path(), "" | "/")
        && url.query().or(url.fragment()).is_none()
        && url.username().is_empty();
    is_bare.then(|| format!("{}://{host}{port}", url.scheme()))
}
