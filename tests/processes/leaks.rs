//! What a cluster with default settings keeps to itself.

use std::os::unix::fs::PermissionsExt;

use worldmesh::client::Login;

use crate::accounts::{SMALL, code};
use crate::commands::failure;
use crate::harness::{Cluster, worldmesh};

#[test]
fn tokens_and_passwords_do_not_leave_loopback_in_plain_http() {
    let home = tempfile::tempdir().unwrap();
    for key in ["admin_bind", "bind"] {
        let error = failure(worldmesh(
            home.path(),
            &format!("up --set network.{key}=0.0.0.0 --set network.advertise=127.0.0.1"),
        ));
        assert!(error.contains("network.plain_http"), "{error}");
    }
}

#[test]
fn players_data_needs_the_token_on_loopback_too() {
    let cluster = Cluster::up(SMALL);
    for route in ["accounts", "records/1", "entities/1", "entities/1/transactions", "mail"] {
        assert_eq!(cluster.request(route, None, None).0, 401, "{route}");
    }
}

#[test]
fn no_setting_is_in_a_childs_arguments_and_only_the_owner_reads_the_store() {
    let cluster = Cluster::up(&format!("{SMALL} --set store.url=sqlite:hunter2.sqlite"));
    for process in cluster.list("processes") {
        let arguments =
            std::fs::read_to_string(format!("/proc/{}/cmdline", process["pid"])).unwrap();
        assert!(!arguments.contains("hunter2"), "{arguments}");
    }
    let store = std::fs::metadata(cluster.home.path().join("hunter2.sqlite")).unwrap();
    assert_eq!(store.permissions().mode() & 0o077, 0);
}

#[tokio::test]
async fn signing_out_ends_that_session_and_no_other() {
    let cluster = Cluster::up(SMALL);
    let login = Login::new(&cluster.login());
    let first = login.register("Ann", "correct horse battery").await.unwrap();
    let second = login.password("Ann", "correct horse battery").await.unwrap();
    first.clone().sign_out().await.unwrap();
    assert_eq!(code(first.characters().await), "signed_out");
    assert!(second.characters().await.is_ok());
}

#[test]
fn a_gateway_behind_a_proxy_gives_out_its_public_address() {
    let flags =
        "--set network.gateway_address=play.example:30443 --set gateway.behind_tls_proxy=true";
    let port = crate::harness::free_port();
    let cluster = Cluster::up(&format!(
        "--nodes 1 --gateways 1 --object-servers 1 --set network.gateway_port={port} {flags}"
    ));
    let invitation = cluster.change("POST", "tickets", serde_json::json!({ "player": 1 }));
    assert_eq!(
        [&invitation["gateways"][0], &invitation["websocket_scheme"]],
        ["play.example:30443", "wss"]
    );
}
