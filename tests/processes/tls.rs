//! A real certificate, from files.

use std::path::Path;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use worldmesh::client::Login;

use crate::accounts::{SMALL, play};
use crate::commands::failure;
use crate::harness::{Cluster, wait_for, worldmesh};

const FLAGS: &str =
    "--set tls.certificate=chain.pem --set tls.key=key.pem --set network.public_host=localhost";

/// Writes a certificate from a new authority, and returns that and the key.
fn issue(home: &Path) -> Result<(String, String), Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["localhost".into()])?.signed_by(&key, &authority)?;
    std::fs::write(home.join("chain.pem"), certificate.pem())?;
    Ok((authority.pem(), key.serialize_pem()))
}

#[tokio::test]
async fn a_new_certificate_is_served_without_a_restart_and_half_of_one_is_not() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().to_owned();
    let (old, key) = issue(home.path()).unwrap();
    assert!(failure(worldmesh(&path, &format!("up {SMALL} {FLAGS}"))).contains("key.pem"));
    std::fs::write(path.join("key.pem"), key).unwrap();
    let cluster = Cluster::up_in(home, &format!("{SMALL} {FLAGS}"));
    let sign_in =
        async |authority| Login::new(&cluster.login()).trusting(authority).guest("Ann", "").await;
    let account = sign_in(&old).await.unwrap();
    play(&account, account.characters().await.unwrap()[0].id).await;

    let (new, key) = issue(&path).unwrap();
    wait_for("the complaint", || cluster.logs().contains("key.pem does not go with").then_some(()));
    assert!(sign_in(&old).await.is_ok() && sign_in(&new).await.is_err());
    std::fs::write(path.join("key.pem"), key).unwrap();
    let rotation = async {
        while sign_in(&new).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), rotation).await.unwrap();
    assert!(sign_in(&old).await.is_err());
}

#[test]
fn bots_trust_a_real_certificate_on_a_browsers_transports_only_if_the_system_does() {
    let home = tempfile::tempdir().unwrap();
    let (authority, key) = issue(home.path()).unwrap();
    std::fs::write(home.path().join("key.pem"), key).unwrap();
    std::fs::write(home.path().join("authority.pem"), authority).unwrap();
    let cluster = Cluster::up_in(home, &format!("{SMALL} {FLAGS}"));
    for transport in ["websocket", "webtransport"] {
        let sim = || {
            cluster.command(&format!(
                "sim wander --bots 5 --duration 1 --max-gap 60 --transport {transport}"
            ))
        };
        let output = sim().env("SSL_CERT_FILE", "authority.pem").output().unwrap();
        assert!(output.status.success(), "{transport}: {output:?}");
        assert!(failure(sim()).contains("certificate"), "{transport}");
    }
}
