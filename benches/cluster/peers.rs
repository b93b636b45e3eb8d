//! The whole cluster beside a Colyseus room with the same players, and beside the floor that plain UDP sets.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::crowd::process_cpu;
use crate::harness::{Cluster, wait_for};
use crate::transport;

const ROOM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/colyseus");
const SETTINGS: &str = "--set game.npcs_per_player=0 --set game.avoidance=false";
const WARM_UP: u64 = 8;
const SPAN: u64 = 12;
const ROUNDS: usize = 3;
/// What `up` starts unless told otherwise, and the fewest processes that do a room's job.
const SHAPES: [(&str, &str); 2] =
    [("default", ""), ("smallest", "--nodes 1 --gateways 1 --object-servers 1")];
/// Each with its players, and what `up` and `sim` are given.
const WORKLOADS: [(&str, u64, &str, &str); 2] = [
    ("spread", 400, "--set world.bounds=[0,0,480,480]", "wander"),
    ("crowd", 1000, "", "crowd --radius 35"),
];

pub fn run(only: &str) {
    let installed = Command::new("npm").args(["ci", "--loglevel=error"]).current_dir(ROOM).status();
    assert!(installed.is_ok_and(|status| status.success()), "this needs npm, and Node 22 or later");
    for (name, players, up, sim) in
        WORKLOADS.into_iter().filter(|it| only.is_empty() || it.0 == only)
    {
        println!(
            "{name}, {players} players; plain UDP would take {:.3} of a core",
            transport::floor() * 20.0 * players as f64
        );
        let rounds = [(); ROUNDS].map(|()| {
            let own = SHAPES
                .map(|(shape, flags)| worldmesh(shape, players, &format!("{flags} {up}"), sim));
            let theirs = colyseus(name);
            own.map(|cores| cores / theirs)
        });
        for (place, (shape, _)) in SHAPES.iter().enumerate() {
            let mut ratios = rounds.map(|round| round[place]);
            ratios.sort_by(f64::total_cmp);
            println!("  the {shape} cluster's CPU over Colyseus's: {ratios:.2?}");
        }
    }
}

/// Returns the number of CPU cores used, as `colyseus` does.
fn worldmesh(shape: &str, players: u64, up: &str, sim: &str) -> f64 {
    let cluster = Cluster::up(&format!("{SETTINGS} {up}"));
    let sim = cluster.start_sim(&format!(
        "{sim} --bots {players} --warm-up {WARM_UP} --duration {}",
        WARM_UP + SPAN
    ));
    wait_for("the bots", || (cluster.get("cluster")["players"] == players).then_some(()));
    let processes = cluster.list("processes");
    let read = || {
        (
            Instant::now(),
            Vec::from_iter(processes.iter().map(|process| process_cpu(&process["pid"]))),
        )
    };
    std::thread::sleep(Duration::from_secs(WARM_UP));
    let (start, before) = read();
    std::thread::sleep(Duration::from_secs(SPAN - 1));
    let (end, after) = read();
    let report = cluster.report_of(sim).1;
    let cores = |role: &str| {
        let own = (0..processes.len())
            .filter(|&place| role.is_empty() || processes[place]["role"] == role);
        own.map(|place| after[place] - before[place])
            .sum::<Duration>()
            .div_duration_f64(end - start)
    };
    let figures = [
        "snapshot_hz",
        "near_hz",
        "oldest_update_ms",
        "visible_mean",
        "bytes_per_client_second",
        "input_latency_ms",
        "violations",
    ];
    println!(
        "  {shape:<9} {:.3} of a core (gateways {:.3}, nodes {:.3}){}",
        cores(""),
        cores("gateway"),
        cores("node"),
        listed(&report, &figures)
    );
    cores("")
}

fn colyseus(workload: &str) -> f64 {
    let output = Command::new("node")
        .args(["run.js", workload, &SPAN.to_string()])
        .current_dir(ROOM)
        .output()
        .expect("node starts");
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let cores = report["cpu_cores"].as_f64().expect("it reports its CPU");
    println!(
        "  Colyseus  {cores:.3} of a core{}",
        listed(&report, &["snapshot_hz", "visible_mean", "bytes_per_client_second"])
    );
    cores
}

fn listed(report: &Value, keys: &[&str]) -> String {
    keys.iter().map(|key| format!(", {key} {}", report[key])).collect()
}
