//! The keys that a process holds. `authority.rs` makes them.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::CertifiedKey;
use worldmesh_cluster::ticket::TicketSigner;
use worldmesh_transport::{client_tls, provider, server_tls, trust};

pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("cannot use the cluster's keys in {path}: {cause}")]
pub struct KeysError {
    path: PathBuf,
    cause: Cause,
}

pub(super) fn at<T>(
    path: &Path,
    attempt: impl FnOnce(&Path) -> Result<T, Cause>,
) -> Result<T, KeysError> {
    attempt(path).map_err(|cause| KeysError { path: path.into(), cause })
}

/// What every process holds: TLS in which each side proves that the cluster's CA signed it.
#[derive(Clone)]
pub struct Keys {
    pub authority_pem: String,
    pub(super) accepting: Arc<rustls::ServerConfig>,
    pub(super) dialling: Arc<rustls::ClientConfig>,
    /// What a gateway shows to a QUIC client.
    pub(super) identity: Arc<CertifiedKey>,
}

impl Keys {
    pub fn load(dir: &Path) -> Result<Self, KeysError> {
        let authority_pem = at(&dir.join("ca.pem"), |path| Ok(fs::read_to_string(path)?))?;
        let chain =
            vec![at(&dir.join("member.pem"), |path| Ok(CertificateDer::from_pem_file(path)?))?];
        let key = at(&dir.join("member.key"), |path| Ok(PrivateKeyDer::from_pem_file(path)?))?;
        at(dir, |_| {
            let roots = trust(&authority_pem)?;
            let members_only =
                WebPkiClientVerifier::builder_with_provider(roots.clone(), provider()).build()?;
            let mut accepting = server_tls(provider())?
                .with_client_cert_verifier(members_only)
                .with_single_cert(chain.clone(), key.clone_key())?;
            // Closing a socket with unread data resets it, and no link resumes a TLS session.
            accepting.send_tls13_tickets = 0;
            let dialling =
                client_tls(roots)?.with_client_auth_cert(chain.clone(), key.clone_key())?;
            let identity = CertifiedKey::from_der(chain, key, &provider())?.into();
            Ok(Self {
                authority_pem,
                accepting: accepting.into(),
                dialling: dialling.into(),
                identity,
            })
        })
    }
}

/// What only the master holds.
pub struct Secrets {
    pub ticket_seed: [u8; 32],
    pub tickets: TicketSigner,
    pub admin_token: String,
}

impl Secrets {
    pub fn load(dir: &Path) -> Result<Self, KeysError> {
        let read = |path: &Path| match fs::read_to_string(path)?.trim() {
            "" => Err(Cause::from("the file is empty")),
            text => Ok(text.to_owned()),
        };
        let ticket_seed: [u8; 32] = at(&dir.join("ticket.key"), |path| {
            Ok(URL_SAFE_NO_PAD.decode(read(path)?)?.as_slice().try_into()?)
        })?;
        let admin_token = at(&dir.join("admin.token"), read)?;
        Ok(Self { ticket_seed, tickets: TicketSigner::from_seed(&ticket_seed), admin_token })
    }
}

/// Replaces a file in one step with one that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)
}
