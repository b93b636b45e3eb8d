//! Which web pages may use the cluster.

use std::sync::{Arc, PoisonError, RwLock};

use worldmesh_base::role::Role;
use worldmesh_cluster::directory::Directory;
use worldmesh_config::{address_in, host_of, is_loopback_host, normal_origin};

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
            let logins = directory
                .client_addresses(Role::Login)
                .map(|(_, address)| address.into())
                .collect();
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
            || address_in(&origin).is_some_and(|address| is_own(&address))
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
