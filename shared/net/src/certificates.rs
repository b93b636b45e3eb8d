//! The certificate that browsers are shown: a real one from files, or else a pinned one for development.
//!
//! A browser takes a pinned certificate only if it is P-256 and good for under 14 days. So there is one for
//! each week, worked out from a secret. Every gateway then has the same, and whoever invites a client knows
//! its hash without asking.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair};
use rcgen::{CertificateParams, Issuer, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;
use worldmesh_cluster::pass::PassKey;
use worldmesh_config::{Config, TlsConfig};
use worldmesh_protocol::Invitation;
use worldmesh_transport::provider;

use crate::NetError;
use crate::keys::Cause;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const WEEK: Duration = DAY.saturating_mul(7);
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);
/// The DER of a P-256 private key (SEC 1), before and after its 32 bytes.
const KEY_HEAD: &[u8] = b"\x30\x31\x02\x01\x01\x04\x20";
const KEY_TAIL: &[u8] = b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";

#[derive(Debug)]
pub struct BrowserCertificate(RwLock<Arc<CertifiedKey>>);

impl BrowserCertificate {
    /// Keeps itself up to date on a thread, for as long as it is in use.
    pub fn watch(config: &TlsConfig, secret: &PassKey) -> Result<Arc<Self>, NetError> {
        let is_from_files = config.is_set();
        let mut week = this_week();
        let config = config.clone();
        let secret = secret.clone();
        let load = move || {
            if is_from_files {
                from_files(&config).map_err(|cause| cause.to_string())
            } else {
                of_week(&secret, this_week()).map_err(|cause| cause.to_string())
            }
        };
        let certificates = Arc::new(Self(Arc::new(load().map_err(NetError::Certificate)?).into()));
        let watched = Arc::downgrade(&certificates);
        let mut trouble = None;
        std::thread::spawn(move || {
            while let Some(certificates) = watched.upgrade() {
                let earlier_week = std::mem::replace(&mut week, this_week());
                if is_from_files || week != earlier_week || trouble.is_some() {
                    let now = load().map(|loaded| certificates.replace(loaded)).err();
                    if let Some(error) = now.as_ref().filter(|_| now != trouble) {
                        tracing::warn!(error, "cannot reload the certificate; the last one stays");
                    }
                    trouble = now;
                }
                std::thread::sleep(RELOAD_INTERVAL);
            }
        });
        Ok(certificates)
    }

    fn replace(&self, loaded: CertifiedKey) {
        let mut current = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if current.cert != loaded.cert {
            tracing::info!("has a new certificate");
            *current = loaded.into();
        }
    }

    /// For HTTPS and for WebSocket.
    pub fn acceptor(self: Arc<Self>) -> TlsAcceptor {
        self.server_tls().into()
    }

    pub fn server_tls(self: Arc<Self>) -> Arc<rustls::ServerConfig> {
        let tls = rustls::ServerConfig::builder_with_provider(provider());
        let tls = tls.with_safe_default_protocol_versions().expect("the provider has them");
        Arc::new(tls.with_no_client_auth().with_cert_resolver(self))
    }
}

impl ResolvesServerCert for BrowserCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.read().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

fn from_files(TlsConfig { certificate, key }: &TlsConfig) -> Result<CertifiedKey, Cause> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain: Vec<_> = chain.map_err(|error| format!("{certificate}: {error}"))?;
    if chain.is_empty() {
        return Err(format!("{certificate} holds no certificate").into());
    }
    let private = PrivateKeyDer::from_pem_file(key).map_err(|error| format!("{key}: {error}"))?;
    CertifiedKey::from_der(chain, private, &provider())
        .map_err(|error| format!("{key} does not go with {certificate}: {error}").into())
}

fn this_week() -> u32 {
    (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / WEEK.as_secs()) as u32
}

fn of_week(secret: &PassKey, week: u32) -> Result<CertifiedKey, Cause> {
    let mut scalar = secret.secret_for(&format!("the certificate of week {week}"));
    // This keeps it below the order of the curve.
    scalar[0] >>= 1;
    let der = [KEY_HEAD, &scalar, KEY_TAIL].concat();
    let key = EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_ASN1_SIGNING, &der)?;
    let key = KeyPair::try_from(key.to_pkcs8v1()?.as_ref())?;
    // An ECDSA signature would differ each time, and the hash with it.
    let signer = Ed25519KeyPair::from_seed_unchecked(&secret.secret_for("signing certificates"))?;
    let signer = KeyPair::try_from(signer.to_pkcs8v1()?.as_ref())?;

    let mut params = CertificateParams::new(["localhost".into()])?;
    params.not_before = rcgen::date_time_ymd(1970, 1, 1) + WEEK * week - DAY;
    params.not_after = params.not_before + WEEK + 2 * DAY;
    let certificate = params.signed_by(&key, &Issuer::new(CertificateParams::default(), signer))?;
    let key = PrivateKeyDer::try_from(key.serialize_der())?;
    Ok(CertifiedKey::from_der(vec![certificate.into()], key, &provider())?)
}

/// The hashes for last week, this week and the next, so that clocks may differ and a login may outlast its
/// week. There are none for a real certificate.
pub fn pins(config: &TlsConfig, secret: &PassKey) -> Vec<String> {
    let weeks = (this_week().saturating_sub(1)..=this_week() + 1).filter(|_| !config.is_set());
    weeks
        .filter_map(|week| Some(worldmesh_transport::pin_of(&of_week(secret, week).ok()?.cert[0])))
        .collect()
}

/// Adds what a browser needs to reach the gateways of a cluster with that configuration.
pub fn for_browsers(mut invitation: Invitation, config: &Config, secret: &PassKey) -> Invitation {
    let is_secure = config.tls.is_set() || config.gateway.behind_tls_proxy;
    invitation.websocket_scheme = Some(if is_secure { "wss" } else { "ws" }.into());
    invitation.pins = pins(&config.tls, secret);
    invitation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pinned_certificate_is_the_same_in_every_process_and_new_in_every_week() {
        let of = |seed, week| of_week(&PassKey::derived(&[seed]), week).unwrap().cert;
        assert!(
            of(1, 2900) == of(1, 2900) && of(1, 2900) != of(1, 2901) && of(1, 2900) != of(2, 2900)
        );
        let text = String::from_utf8_lossy(&of(1, 2900)[0]).into_owned();
        assert!(text.contains("250730000000Z") && text.contains("250808000000Z"), "{text}");
    }
}
