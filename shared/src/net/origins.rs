//! Which web pages may use the cluster.

use std::net::IpAddr;
use std::sync::{Arc, PoisonError, RwLock};

use crate::directory::{Directory, Role};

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

/// An origin as a browser sends it: in lower case and ASCII, without its scheme's own port or a last slash.
pub fn normal_origin(text: &str) -> Option<String> {
    let url = url::Url::parse(text).ok()?;
    let host = url.host_str().filter(|host| !host.contains('*'))?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let is_bare = matches!(url.path(), "" | "/")
        && url.query().or(url.fragment()).is_none()
        && url.username().is_empty();
    is_bare.then(|| format!("{}://{host}{port}", url.scheme()))
}

/// Those that are listed, and any page on the host of a login server.
#[derive(Clone)]
pub struct Origins {
    listed: Arc<[String]>,
    /// With the version of the directory that named them.
    logins: Arc<RwLock<(u64, Vec<String>)>>,
}

impl Origins {
    pub fn new(listed: &[String]) -> Self {
        let listed = listed.iter().map(|it| normal_origin(it).unwrap_or(it.clone()));
        Self { listed: listed.collect(), logins: Arc::default() }
    }

    pub fn follow(&self, directory: &Directory) {
        if self.logins.read().unwrap_or_else(PoisonError::into_inner).0 != directory.version {
            let logins = directory.doors(Role::Login).map(|(_, address)| address.into()).collect();
            *self.logins.write().unwrap_or_else(PoisonError::into_inner) =
                (directory.version, logins);
        }
    }

    /// A client that is no browser sends no origin.
    pub fn allow(&self, origin: Option<&[u8]>) -> bool {
        let Some(origin) = origin.map(String::from_utf8_lossy) else { return true };
        let logins = self.logins.read().unwrap_or_else(PoisonError::into_inner);
        let is_own = |address: &str| {
            logins.1.iter().any(|login| {
                host_of(login).eq_ignore_ascii_case(host_of(address))
                    || is_loopback_host(login) && is_loopback_host(address)
            })
        };
        self.listed.iter().any(|listed| listed == "*" || listed.eq_ignore_ascii_case(&origin))
            || origin.split_once("://").is_some_and(|(_, address)| is_own(address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listed_page_or_one_beside_a_login_server_is_allowed() {
        let origins = Origins::new(
            &["https://Game.example:443/", "http://bücher.example:81", "tauri://localhost2"]
                .map(String::from),
        );
        origins.logins.write().unwrap().1 = vec!["127.0.0.1:80".into(), "login.example:443".into()];
        let allow = |origin: &str| origins.allow(Some(origin.as_bytes()));
        let good = [
            "https://game.example",
            "http://xn--bcher-kva.example:81",
            "tauri://localhost2",
            "http://localhost:5173",
            "http://[::1]",
            "https://login.example",
        ];
        let bad = [
            "http://game.example",
            "https://game.example.evil",
            "http://localhost.evil:80",
            "null",
            "",
        ];
        assert!(origins.allow(None) && good.into_iter().all(allow) && !bad.into_iter().any(allow));
    }
}
