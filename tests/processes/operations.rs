//! What an operator does with a running cluster.

use std::process::Stdio;

use serde_json::Value;

use crate::games::program_of;
use crate::harness::{Cluster, game, http, wait_for};

pub const SMALL: &str = "--nodes 2 --gateways 1 --object-servers 1";

/// What a command that must succeed prints.
pub fn printed(cluster: &Cluster, arguments: &str) -> String {
    let output = cluster.command(arguments).output().expect("the command starts");
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

pub fn text_at(url: &str) -> (u16, String) {
    let mut response =
        worldmesh_transport::web_agent(url, None).get(url).call().expect("it answers");
    (response.status().as_u16(), response.body_mut().read_to_string().expect("it is text"))
}

fn living(cluster: &Cluster) -> Vec<Value> {
    cluster.list("processes").into_iter().filter(|it| it["state"] != "dead").collect()
}

#[test]
fn a_rolling_restart_replaces_every_process_and_the_crowd_loses_nothing() {
    let cluster = Cluster::up(&format!("{SMALL} --map-servers 1"));
    let before = living(&cluster);
    let admin = cluster.admin();
    let login = cluster.login();
    let mut sim = cluster.start_sim("trade --bots 20 --duration 25");
    wait_for("the bots", || (cluster.get("cluster")["players"] == 20).then_some(()));
    assert!(printed(&cluster, "restart").ends_with("Every process has been replaced.\n"));
    assert!(sim.try_wait().unwrap().is_none(), "the bots played to the end of it");

    let after = living(&cluster);
    assert!(
        after.len() == before.len()
            && after.iter().all(|new| before.iter().all(|old| old["pid"] != new["pid"]))
    );
    assert_eq!((cluster.admin(), text_at(&format!("{login}/healthz")).0), (admin, 200));
    let (output, report) = cluster.report_of(sim);
    assert!(output.status.success() && report["moves"] == 40, "{report}");
    assert!(!cluster.logs().contains("has not been heard"));

    let log = printed(&cluster, "logs");
    let player = log.split("has connected entity=").nth(1).unwrap().split(' ').next().unwrap();
    let story = printed(&cluster, &format!("logs --entity {player}"));
    assert_eq!(story.matches("has connected").count(), 3, "it has moved twice: {story}");
}

#[test]
fn a_build_with_another_schema_is_refused_before_it_is_given_anything() {
    let cluster = Cluster::up(SMALL);
    let events = cluster.list("events").len();
    let refuses = |role| {
        let output = game(&program_of("minimal"), cluster.home.path(), role).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains("schema is incompatible"), "{error}");
    };
    refuses("node");
    assert_eq!(cluster.list("events").len(), events);
    refuses("node-master");
}

#[test]
fn every_role_answers_probes_and_a_drained_one_is_not_ready() {
    let cluster = Cluster::up(&format!("{SMALL} --map-servers 1"));
    let url = |process: &Value, route: &str| {
        format!("http://{}/{route}", process["metrics_address"].as_str().unwrap())
    };
    for process in living(&cluster) {
        let role = process["role"].as_str().unwrap();
        let own =
            format!("worldmesh_{}_", role.replace("node-master", "cluster").replace('-', "_"));
        let metrics = text_at(&url(&process, "metrics")).1;
        assert!(
            metrics.contains(&own) && metrics.contains(&format!("role=\"{role}\"")),
            "{metrics}"
        );
        assert_eq!(["healthz", "readyz"].map(|route| text_at(&url(&process, route)).0), [200; 2]);
    }
    assert!(
        text_at(&format!("{}/metrics", cluster.admin()))
            .1
            .contains("worldmesh_cluster_nodes_wanted 1")
    );
    let node = &cluster.processes("node", "up")[0];
    assert!(printed(&cluster, &format!("drain {}", node["id"])).contains("holds nothing"));
    wait_for("it to know", || (text_at(&url(node, "readyz")).0 == 503).then_some(()));
    assert_eq!(text_at(&url(node, "healthz")).0, 200);
}

#[test]
fn a_page_of_another_origin_can_neither_read_nor_change_anything() {
    let cluster = Cluster::up(&format!("{SMALL} --set network.admin_hosts=[\"ops.example\"]"));
    let admin = cluster.admin();
    let bearer = format!("Bearer {}", cluster.token);
    for (header, status) in [
        (("Host", "evil.example"), 403),
        (("Host", "localhost.evil.example:80"), 403),
        (("Origin", "http://evil.example"), 403),
        (("Origin", "http://127.0.0.1:1"), 403),
        (("Origin", "null"), 403),
        (("Origin", &admin), 200),
        (("Host", "ops.example:8080"), 200),
    ] {
        for (method, route, body) in
            [("GET", "cluster", ""), ("POST", "balancer", r#"{"paused": false}"#)]
        {
            let (actual, answer) = http(
                method,
                &format!("{admin}/api/v1/{route}"),
                &[header, ("Authorization", &bearer)],
                body,
            );
            assert_eq!(actual, status, "{header:?}: {answer}");
        }
    }
}

#[test]
fn every_change_in_the_document_needs_the_token_and_a_wrong_request_names_its_field() {
    let cluster = Cluster::up(SMALL);
    let document = http("GET", &format!("{}/openapi.json", cluster.admin()), &[], "").1;
    let paths = document["paths"].as_object().unwrap();
    assert!(
        paths.len() > 30
            && document["components"]["schemas"]["Cluster"]["properties"]["imbalance"].is_object()
    );
    // A sign-in reads its body before it refuses.
    let stranger = r#"{"name": "nobody", "password": "long enough"}"#;
    for (path, operations) in paths {
        for method in operations.as_object().unwrap().keys().filter(|method| *method != "get") {
            let url = format!("{}{}", cluster.admin(), path.replace("{id}", "1"));
            assert_eq!(http(&method.to_uppercase(), &url, &[], stranger).0, 401, "{path}");
        }
    }
    for (route, body, field) in [
        ("balancer", Some(r#"{"paused": "yes"}"#), "`paused`"),
        ("balancer", Some("{}"), "`paused`"),
        ("regions/1/split", Some(r#"{"axis": "z"}"#), "`axis`"),
        ("regions/x/merge", Some(""), "`id`"),
        ("bodies?rect=1,2,3", None, "`rect`"),
        ("bodies?limit=-1", None, "limit"),
    ] {
        let (status, answer) = cluster.request(route, Some(&cluster.token), body);
        assert!(
            status == 400 && answer["error"].as_str().unwrap().contains(field),
            "{route}: {answer}"
        );
    }
}

#[test]
fn the_commands_steer_the_layout_and_the_merged_log_tells_of_it() {
    let cluster = Cluster::up(&format!("{SMALL} --set log.format=json"));
    let region = cluster.get("regions")[0]["id"].clone();
    assert!(printed(&cluster, "balancer pause").contains("paused"));
    assert!(printed(&cluster, "balancer plan").contains("too slight"));
    assert!(
        printed(&cluster, &format!("region split {region} --axis y --at 300")).contains("split")
    );
    wait_for("the layout", || printed(&cluster, "region list").contains("300.0").then_some(()));

    let lines = Vec::from_iter(
        printed(&cluster, "logs").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    assert!(
        lines.is_sorted_by_key(|line| line["time"].to_string())
            && lines.iter().any(|line| line["role"] == "gateway")
    );
    let split = lines.iter().find(|line| line["kind"] == "split").unwrap();
    assert!(split["process"] == 1 && split["tick"].as_u64() > Some(0), "{split}");
    assert!(printed(&cluster, "logs --process 1").lines().all(|line| line.contains("node-master")));
    assert_eq!(printed(&cluster, "logs --level error"), "");
    assert!(printed(&cluster, "completions bash").contains("trade"));
}

#[test]
fn up_adds_nodes_for_a_load_and_removes_them_after_it() {
    let cluster = Cluster::up(
        "--nodes 1 --max-nodes 2 --gateways 1 --object-servers 1 --set balance.target_load=0.001",
    );
    let sim = cluster.start_sim("crowd --bots 40 --duration 6 --html run.html");
    let bodies = wait_for("the bots' bodies", || {
        Some(cluster.get("bodies?limit=10")).filter(|it| it["total"].as_u64() >= Some(40))
    });
    assert_eq!(bodies["bodies"].as_array().unwrap().len(), 10);
    wait_for("a second node", || (cluster.processes("node", "up").len() == 2).then_some(()));
    let (output, report) = cluster.report_of(sim);
    assert!(output.status.success(), "{report}");
    assert!(
        std::fs::read_to_string(cluster.home.path().join("run.html"))
            .unwrap()
            .contains(r#""scenario":"crowd""#)
    );
    wait_for("its end", || (cluster.processes("node", "dead").len() == 1).then_some(()));
    assert!(cluster.list("history").iter().any(|second| second["players"] == 40));
}

#[test]
fn a_second_program_is_rolled_in_back_and_in_again_while_100_pay_each_other() {
    let home = tempfile::TempDir::new().unwrap();
    let program = home.path().join("bazaar");
    let install = |build: &str| {
        let draft = program.with_extension("new");
        std::fs::copy(program_of(build), &draft).unwrap();
        std::fs::rename(draft, &program).unwrap();
    };
    install("first_build");
    let folder = home.path().to_owned();
    let cluster = Cluster::run(game(&program, &folder, &format!("up {SMALL}")), home);
    let report = folder.join("report.json");
    let arguments = format!("sim payments --bots 100 --duration 70 --report {}", report.display());
    let mut sim = game(&program, &folder, &arguments).stdout(Stdio::null()).spawn().unwrap();
    wait_for("the bots", || (cluster.get("cluster")["players"] == 100).then_some(()));
    let player = cluster.list("entities")[0]["id"].as_str().unwrap().to_owned();
    let roll = |build: &str, edition: u32| {
        install(build);
        printed(&cluster, "restart");
        wait_for("the edition", || {
            let latest = cluster.get("scripts");
            (latest["edition"] == edition && latest["running"] == true).then_some(())
        });
        let stamps = cluster.get(&format!("records/{player}"))["fields"]["stamps"].as_u64();
        (cluster.get(&format!("entities/{player}"))["fields"]["badge"].as_u64(), stamps)
    };
    let (badge, first_stamps) = roll("second_build", 1);
    let (hidden_badge, kept_stamps) = roll("first_build", 2);
    let (last_badge, last_stamps) = roll("second_build", 3);
    assert!(sim.try_wait().unwrap().is_none(), "the bots played to the end of it");
    assert!(badge > Some(0) && hidden_badge.is_none() && last_badge == badge);
    assert!(Some(0) < first_stamps && first_stamps <= kept_stamps && kept_stamps < last_stamps);

    assert!(sim.wait().unwrap().success());
    let report: Value = serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
    assert_eq!([&report["inputs_lost"], &report["disconnects"]], [0, 0], "{report}");
    let check = |build| game(&program_of(build), &folder, "saves check").output().unwrap();
    assert!(check("second_build").status.success());
    let fit = |program: &std::path::Path| game(program, &folder, "build check").output().unwrap();
    assert!(fit(&program_of("second_build")).status.success());
    let stranger = fit(&program_of("minimal"));
    assert_eq!(stranger.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&stranger.stderr).contains("incompatible with the running cluster")
    );
    let older = check("first_build");
    assert_eq!(older.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&older.stdout).contains("the game has no kind `stall`"));
}
