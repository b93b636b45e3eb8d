//! What a cluster on many machines needs: keys for each role, names, and addresses other than the one bound.

use std::net::TcpListener;
use tempfile::TempDir;

use crate::harness::{Cluster, Running, wait_for, worldmesh};
use crate::operations::{SMALL, printed};

#[test]
fn a_process_joins_by_name_with_the_keys_of_its_role_and_with_no_others() {
    let home = TempDir::new().unwrap();
    assert!(worldmesh(home.path(), "certs keys").output().unwrap().status.success());
    assert!(
        !home.path().join("keys/node/ca.key").exists()
            && !home.path().join("keys/gateway/admin.token").exists()
    );
    let port = crate::harness::free_port();
    let start = |role: &str, keys: &str, more: &str| {
        let place = format!(
            "--dir {role} --set network.keys=keys/{keys} --set network.advertise=localhost"
        );
        worldmesh(
            home.path(),
            &format!("{role} {place} --set network.master=localhost:{port} {more}"),
        )
    };
    let _master = Running::start(&mut start(
        "node-master",
        "node-master",
        &format!("--set network.master_port={port}"),
    ));
    let _gateway = Running::start(&mut start("gateway", "gateway", ""));
    wait_for("the gateway", || {
        let status = worldmesh(home.path(), "status --dir node-master").output().ok()?;
        String::from_utf8_lossy(&status.stdout).contains("0 clients at localhost:").then_some(())
    });
    let refusal = start("login", "gateway", "").output().unwrap();
    assert!(
        String::from_utf8_lossy(&refusal.stderr).contains("not issued for the role login"),
        "{refusal:?}"
    );
    assert!(worldmesh(home.path(), "certs keys/other").output().unwrap().status.success());
    let refusal = start("node", "other/node", "").output().unwrap();
    assert!(
        String::from_utf8_lossy(&refusal.stderr).contains("different authorities"),
        "{refusal:?}"
    );
}

#[test]
fn a_cluster_runs_on_ipv6() {
    if TcpListener::bind("[::1]:0").is_err() {
        return eprintln!("this machine has no IPv6 on loopback");
    }
    let cluster =
        Cluster::up(&format!("{SMALL} --set network.bind=::1 --set network.admin_bind=::1"));
    assert!(printed(&cluster, "dashboard").starts_with("http://[::1]:"));
    let (output, report) = cluster.sim("border --bots 5 --duration 2");
    assert!(output.status.success(), "{report}");
}
