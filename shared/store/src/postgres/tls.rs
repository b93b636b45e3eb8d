//! How a server's certificate is checked, and what this client shows in turn.

use std::error::Error as _;
use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Nothing,
    Chain,
    ChainAndName,
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: RootCertStore,
    /// Those of `sslrootcert`. A server that has signed its own certificate is trusted by that very certificate.
    given: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn certificates(option: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match all {
        Ok(all) if all.is_empty() => Err(format!("`{option}` {path} holds no certificate")),
        all => all.map_err(|error| format!("cannot read `{option}` {path}: {error}")),
    }
}

/// Without an `authority`, the system's are trusted. `identity` names the files of a certificate and of its key.
pub fn connector(
    check: Check,
    authority: Option<&str>,
    identity: Option<[&str; 2]>,
) -> Result<MakeRustlsConnect, String> {
    let mut roots = RootCertStore::empty();
    let mut given = Vec::new();
    match authority {
        _ if check == Check::Nothing => {}
        Some(path) => {
            given = certificates("sslrootcert", path)?;
            roots.add_parsable_certificates(given.iter().cloned());
        }
        None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.map_err(|error| error.to_string())?.dangerous();
    let tls = tls.with_custom_certificate_verifier(Arc::new(Verifier {
        check,
        roots,
        given,
        algorithms,
    }));
    let mut tls = match identity {
        Some([certificate, key]) => {
            let chain = certificates("sslcert", certificate)?;
            let key = PrivateKeyDer::from_pem_file(key).map_err(|error| {
                format!("cannot read `sslkey` {key}, which must be PEM without a password: {error}")
            })?;
            tls.with_client_auth_cert(chain, key)
                .map_err(|error| format!("cannot use `sslcert` with `sslkey`: {error}"))?
        }
        None => tls.with_no_client_auth(),
    };
    tls.alpn_protocols = vec![b"postgresql".into()];
    Ok(MakeRustlsConnect::new(tls))
}

/// The setting that would get past that failure.
pub fn advice(error: &tokio_postgres::Error) -> Option<&'static str> {
    let cause = error.source()?;
    if cause.to_string() == "server does not support TLS" {
        return Some("If the network protects the connection, add `sslmode=disable` to the URL");
    }
    let Error::InvalidCertificate(fault) =
        cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()?
    else {
        return None;
    };
    match fault {
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            Some(
                "To check only who has signed it, give that authority with `sslmode=verify-ca&sslrootcert=FILE`",
            )
        }
        CertificateError::UnknownIssuer
        | CertificateError::BadSignature
        | CertificateError::Other(_) => {
            Some("Give the authority that has signed it with `sslrootcert=FILE`")
        }
        _ => None,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check != Check::Nothing && !self.given.contains(certificate) {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        if self.check == Check::ChainAndName {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
