//! Bots on each of the three transports.

use serde_json::json;

use crate::harness::{Cluster, wait_for};

const SMALL: &str = "--nodes 2 --gateways 1 --object-servers 1 --set game.npcs_per_player=0";
const TRANSPORTS: [&str; 3] = ["quic", "webtransport", "websocket"];

#[test]
fn a_crowd_shows_no_seam_on_any_transport_and_logs_out() {
    let cluster = Cluster::up(SMALL);
    for transport in TRANSPORTS {
        let (_, report) =
            cluster.sim(&format!("crowd --bots 40 --duration 4 --transport {transport}"));
        assert!(
            report["connected"] == 40 && report["violations"] == json!([]),
            "{transport}: {report}"
        );
        assert!(report["updates_received"].as_u64() > Some(0), "{transport}: {report}");
    }
    wait_for("all to be gone", || (cluster.get("cluster")["players"] == 0).then_some(()));
    let logs = cluster.logs();
    assert!(logs.contains("may_resume=false") && !logs.contains("may_resume=true"), "{logs}");
}

#[test]
fn a_close_brings_its_code_on_every_transport() {
    let cluster = Cluster::up(SMALL);
    for (player, transport) in (1..).zip(TRANSPORTS) {
        let sim = cluster.start_sim(&format!(
            "wander --bots 1 --first-player {player} --duration 30 --transport {transport}"
        ));
        wait_for("its body", || {
            let (status, body) =
                cluster.request(&format!("entities/{player}"), Some(&cluster.token), None);
            (status == 200 && !body["node"].is_null()).then_some(())
        });
        cluster.change("POST", &format!("players/{player}/kick"), json!({}));
        let violations = cluster.report_of(sim).1["violations"].to_string();
        assert!(violations.contains("operator"), "{transport}: {violations}");
    }
}
