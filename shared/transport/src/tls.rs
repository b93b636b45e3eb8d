//! TLS 1.3 and randomness, both from aws-lc.

use std::sync::Arc;

use rustls::client::WantsClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::version::TLS13;
use rustls::{CipherSuite, ConfigBuilder, RootCertStore, WantsVerifier};

/// Named outright, so that a game which also links another provider does not make rustls panic.
pub fn provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::aws_lc_rs::default_provider();
    // It comes first, as in browsers, for its shorter key schedule.
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    provider.into()
}

pub fn server_tls(
    provider: Arc<CryptoProvider>,
) -> Result<ConfigBuilder<rustls::ServerConfig, WantsVerifier>, rustls::Error> {
    rustls::ServerConfig::builder_with_provider(provider).with_protocol_versions(&[&TLS13])
}

pub fn client_tls(
    roots: Arc<RootCertStore>,
) -> Result<ConfigBuilder<rustls::ClientConfig, WantsClientCert>, rustls::Error> {
    let builder = rustls::ClientConfig::builder_with_provider(provider());
    Ok(builder.with_protocol_versions(&[&TLS13])?.with_root_certificates(roots))
}

pub fn trust(
    authority_pem: &str,
) -> Result<Arc<RootCertStore>, Box<dyn std::error::Error + Send + Sync>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(authority_pem.as_bytes())?)?;
    Ok(roots.into())
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
