//! The admin API.

use serde_json::Value;

use crate::clients::{enter, invitation, until};
use crate::harness::{Cluster, wait_for};
use crate::operations::SMALL;

#[track_caller]
fn assert_keys(value: &Value, keys: &str) {
    assert!(keys.split(' ').all(|key| value.get(key).is_some()), "{value} lacks one of {keys}");
}

#[tokio::test]
async fn every_route_has_the_keys_that_scripts_rely_on() {
    let cluster =
        Cluster::up("--nodes 2 --gateways 1 --object-servers 2 --set game.npcs_per_player=0");
    let mut client = enter(&invitation(&cluster, 7, true)).await;
    for x in [100.0, 1900.0] {
        let number =
            client.session_mut().teleport(worldmesh::Point::from_units(x, 100.0).unwrap()).unwrap();
        until(&mut client, |session| {
            session.me().last_input() == number && session.me().tick % 8 == 0
        })
        .await;
    }

    assert_keys(&cluster.get("cluster"), "tick layout_version players bodies handoffs imbalance");
    assert_keys(&cluster.get("processes")[0], "id role pid state");
    assert_keys(&cluster.get("nodes")[0], "id pid state load bodies players ghosts tick_cpu_us");
    assert_keys(&cluster.get("nodes")[0]["tick_cpu_us"], "p50 p99");
    assert_keys(&cluster.get("regions")[0], "id space rect node bodies load");
    assert_keys(&cluster.get("events")[0], "tick kind reason");
    let mut roles: Vec<_> =
        cluster.list("processes").iter().map(|process| process["role"].to_string()).collect();
    roles.sort();
    assert_eq!(
        roles.concat(),
        r#""gateway""login""map-server""node""node""node-master""object-server""object-server""#
    );

    let holder = cluster.get("regions")[1]["node"].clone();
    let entity = wait_for("the handoff", || {
        Some(cluster.get("entities/7")).filter(|entity| entity["node"] == holder)
    });
    assert_keys(&entity, "object_server node epoch position fields handoffs");
    assert_eq!((&entity["position"]["x"], &entity["fields"]["steps"]), (&1900.0.into(), &0.into()));
    assert_eq!(entity["handoffs"].as_array().unwrap().last().unwrap()["to"], holder);
    assert_eq!(cluster.get("entities")[0]["id"], "7");
}

#[test]
fn changes_need_the_token_and_wrong_requests_get_a_reason() {
    let cluster = Cluster::up(SMALL);
    let [first, second] =
        [0, 1].map(|index| format!("nodes/{}/drain", cluster.get("nodes")[index]["id"]));
    let token = Some(cluster.token.as_str());
    for (route, token, body, status, error) in [
        ("cluster", None, None, 200, ""),
        (&first, None, Some(""), 401, "admin token"),
        (&first, Some("wrong"), Some(""), 401, "admin token"),
        ("tickets", None, Some(r#"{"player": 1}"#), 401, "admin token"),
        ("tickets", token, Some(r#"{"player": 0}"#), 400, "`player` must be from 1"),
        ("tickets", token, Some(r#"{"playr": 1}"#), 400, "unknown field `playr`"),
        ("nodes/999/drain", token, Some(""), 404, "no living node 999"),
        ("entities/999", token, None, 404, "no entity 999"),
        ("entities/abc", token, None, 400, "whole number"),
        ("nothing", token, None, 404, "no route"),
        (&first, token, Some(""), 200, ""),
        (&second, token, Some(""), 409, "the last one up"),
    ] {
        let (actual, answer) = cluster.request(route, token, body);
        assert!(
            actual == status && answer["error"].as_str().unwrap_or_default().contains(error),
            "{route}: {actual} {answer}"
        );
    }
    assert_eq!(cluster.get("nodes")[0]["state"], "draining");
    let other = cluster.get("nodes")[1]["id"].clone();
    wait_for("the new layout to be stored", || {
        cluster.list("regions").iter().all(|region| region["node"] == other).then_some(())
    });
}

#[test]
fn off_loopback_reads_need_the_token_too() {
    let cluster = Cluster::up(
        "--nodes 1 --gateways 1 --object-servers 1 --set network.admin_bind=0.0.0.0 --set network.plain_http=true",
    );
    assert_eq!(cluster.request("cluster", None, None).0, 401);
    assert_eq!(cluster.request("cluster", Some(&cluster.token), None).0, 200);
}
