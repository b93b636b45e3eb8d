//! A blocking HTTP and HTTPS client.

use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use ureq::tls::{Certificate, TlsConfig};

const TIMEOUT: Duration = Duration::from_secs(15);

/// It trusts the system's authorities, or else only those in `authority_pem`. It follows no redirect, and
/// an answer of any status is an answer.
pub fn web_agent(url: &str, authority_pem: Option<&str>) -> ureq::Agent {
    let roots = match authority_pem {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None if url.starts_with("http://") => Vec::new(),
        None => rustls_native_certs::load_native_certs().certs,
    };
    let tls = TlsConfig::builder()
        .root_certs(roots.iter().map(|der| Certificate::from_der(der).to_owned()).into())
        .unversioned_rustls_crypto_provider(crate::provider());
    let config = ureq::Agent::config_builder().tls_config(tls.build()).proxy(None).max_redirects(0);
    config.timeout_global(Some(TIMEOUT)).http_status_as_error(false).build().into()
}
