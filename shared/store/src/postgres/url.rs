//! What a `postgres://` URL asks for. TLS always checks the server's certificate and its name.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::StoreError;
use crate::sql::Result;

fn invalid(problem: impl std::fmt::Display) -> StoreError {
    StoreError::Failed(format!("its URL is invalid: {problem}"))
}

pub fn parse(url: &str) -> Result<(Config, MakeRustlsConnect)> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut mode = None;
    let mut authority = None;
    let mut others = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", path)) => {
                authority = Some(percent_decode_str(path).decode_utf8_lossy())
            }
            _ => others.push(pair),
        }
    }
    let mut config: Config =
        format!("{base}?{}", others.join("&")).parse().map_err(|e| invalid(super::explain(&e)))?;
    let is_local_host = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    // An address in `hostaddr` is dialled in place of the host, whatever that is.
    let is_local = config.get_hosts().iter().all(is_local_host)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    // Without a host, the certificate must be for the address.
    if config.get_hosts().is_empty() {
        for address in config.get_hostaddrs().to_vec() {
            config.host(address.to_string());
        }
    }
    let mode = match mode {
        None if is_local && authority.is_none() => SslMode::Disable,
        Some("disable") => SslMode::Disable,
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(other) => {
            return Err(invalid(format!(
                "`sslmode` must be `verify-full` or `disable`, not `{other}`"
            )));
        }
    };
    config.ssl_mode(mode);

    let mut roots = RootCertStore::empty();
    match authority.filter(|path| path != "system") {
        _ if mode == SslMode::Disable => {}
        Some(path) => {
            let unreadable = |error| invalid(format!("cannot read `sslrootcert` {path}: {error}"));
            let certificates = CertificateDer::pem_file_iter(&*path).map_err(unreadable)?;
            if roots.add_parsable_certificates(certificates.flatten()).0 == 0 {
                return Err(invalid(format!("`sslrootcert` {path} holds no certificate")));
            }
        }
        None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    }
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.map_err(invalid)?.with_root_certificates(roots).with_no_client_auth();
    Ok((config, MakeRustlsConnect::new(tls)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_off_only_if_every_address_that_may_be_dialled_is_loopback() {
        for (rest, mode) in [
            ("localhost/world", SslMode::Disable),
            ("/world?hostaddr=127.0.0.1", SslMode::Disable),
            ("/world?hostaddr=192.0.2.1", SslMode::Require),
            ("localhost/world?hostaddr=192.0.2.1", SslMode::Require),
            ("localhost/world?host=db.example", SslMode::Require),
        ] {
            assert_eq!(
                parse(&format!("postgres://game@{rest}")).unwrap().0.get_ssl_mode(),
                mode,
                "{rest}"
            );
        }
    }
}
