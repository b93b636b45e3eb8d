//! Makes a cluster's keys, readable by their owner alone.
//!
//! | file | who needs it |
//! |---|---|
//! | `ca.pem` | every process, and clients to check a gateway |
//! | `member.pem`, `member.key` | every process. The certificate names the roles that it may join as |
//! | `ticket.key`, `admin.token` | masters |
//! | `ca.key` | whoever issues more |

use std::fs;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use worldmesh_base::role::Role;
use worldmesh_transport::{SERVER_NAME, random_bytes};

use crate::keys::{Cause, KeysError, at, write_private};

type Files = Vec<(&'static str, String)>;

/// The name that a certificate has for each role that it is good for.
pub(super) fn name_of(role: Role) -> String {
    format!("{role}.{SERVER_NAME}")
}

/// One folder for all roles, unless `dir` exists.
pub fn create_keys(dir: &Path) -> Result<(), KeysError> {
    fill(dir, || {
        let mut files = found()?;
        files.extend(certify(&files[0].1, &Role::ALL)?);
        Ok(files)
    })
}

/// Within `dir`, a folder for the authority and one for each role. It makes only those that are missing.
pub fn issue_keys(dir: &Path) -> Result<(), KeysError> {
    let authority = dir.join("authority");
    if !authority.exists() && Role::ALL.iter().any(|role| dir.join(role.to_string()).exists()) {
        return at(&authority, |_| {
            Err("it is missing, and new keys would not fit those beside it".into())
        });
    }
    fill(&authority, found)?;
    let copy = |name| Ok::<_, Cause>((name, fs::read_to_string(authority.join(name))?));
    Role::ALL.into_iter().try_for_each(|role| {
        fill(&dir.join(role.to_string()), || {
            let mut files = certify(&copy("ca.key")?.1, &[role])?;
            files.push(copy("ca.pem")?);
            if role == Role::NodeMaster {
                files.extend([copy("ticket.key")?, copy("admin.token")?]);
            }
            Ok(files)
        })
    })
}

fn authority() -> CertificateParams {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    authority.distinguished_name.push(DnType::CommonName, "Worldmesh cluster CA");
    authority
}

/// The authority's key comes first.
fn found() -> Result<Files, Cause> {
    let key = KeyPair::generate()?;
    Ok(vec![
        ("ca.key", key.serialize_pem()),
        ("ca.pem", authority().self_signed(&key)?.pem()),
        ("ticket.key", URL_SAFE_NO_PAD.encode(random_bytes::<32>())),
        ("admin.token", random_bytes::<24>().map(|byte| format!("{byte:02x}")).concat()),
    ])
}

fn certify(authority_key: &str, roles: &[Role]) -> Result<Files, Cause> {
    let issuer = Issuer::new(authority(), KeyPair::from_pem(authority_key)?);
    let key = KeyPair::generate()?;
    let names = [SERVER_NAME.into()].into_iter().chain(roles.iter().copied().map(name_of));
    let mut member = CertificateParams::new(Vec::from_iter(names))?;
    // RFC 5280 requires this and the authority's key usage, and strict clients check both.
    member.use_authority_key_identifier_extension = true;
    let member = member.signed_by(&key, &issuer)?;
    Ok(vec![("member.pem", member.pem()), ("member.key", key.serialize_pem())])
}

/// The folder is made aside and renamed, so that no one finds half of it.
fn fill(dir: &Path, make: impl FnOnce() -> Result<Files, Cause>) -> Result<(), KeysError> {
    if dir.exists() {
        return Ok(());
    }
    at(dir, |dir| {
        let files = make()?;
        let draft = dir.with_extension(std::process::id().to_string());
        DirBuilder::new().recursive(true).mode(0o700).create(&draft)?;
        files.iter().try_for_each(|(name, text)| write_private(&draft.join(name), text))?;
        match fs::rename(&draft, dir) {
            // Another master has made them meanwhile.
            Err(_) if dir.exists() => Ok(fs::remove_dir_all(draft)?),
            outcome => Ok(outcome?),
        }
    })
}
