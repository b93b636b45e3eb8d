//! The whole cluster beside a Colyseus room and a bevy_replicon server with the same players.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::crowd::process_cpu;
use crate::harness::{Cluster, wait_for};

const SETTINGS: &str = "--nodes 2 --gateways 1 --object-servers 1 --set game.npcs_per_player=0 --set game.avoidance=false";
const SPAN: u64 = 8;
const ROUNDS: usize = 3;

struct Workload {
    name: &'static str,
    players: u64,
    warm_up: u64,
    /// What `up` and `sim` are given.
    up: &'static str,
    sim: &'static str,
}

const SPREAD: Workload = Workload {
    name: "spread",
    players: 400,
    warm_up: 4,
    up: "--set world.bounds=[0,0,450,450]",
    sim: "wander",
};
const CROWD: Workload =
    Workload { name: "crowd", players: 1000, warm_up: 9, up: "", sim: "crowd --radius 35" };

pub fn run(only: &str) {
    if matches!(only, "" | "spread") {
        run_in("benches/colyseus", "npm ci --loglevel=error");
        run_in("web", "npm ci --loglevel=error");
        run_in("web", "npm run build -w client");
        run_in("benches/replicon", "cargo build --release --locked");
        let names = ["QUIC over Colyseus", "TypeScript over Colyseus", "QUIC over bevy_replicon"];
        compare(&SPREAD, names, || {
            let [quic, colyseus] = [bots(&SPREAD, false), colyseus(&SPREAD)];
            [quic / colyseus, typescript(&SPREAD) / colyseus, quic / replicon()]
        });
    }
    if matches!(only, "" | "crowd") {
        run_in("benches/colyseus", "npm ci --loglevel=error");
        compare(&CROWD, ["QUIC over Colyseus"], || [bots(&CROWD, false) / colyseus(&CROWD)]);
    }
    if matches!(only, "" | "browser") {
        compare(&SPREAD, ["with one browser over without"], || {
            [bots(&SPREAD, true) / bots(&SPREAD, false)]
        });
    }
}

/// `round` gives the ratios that have those names.
fn compare<const N: usize>(workload: &Workload, names: [&str; N], round: impl Fn() -> [f64; N]) {
    println!("{}, {} players", workload.name, workload.players);
    let rounds = [(); ROUNDS].map(|()| round());
    for (place, name) in names.iter().enumerate() {
        let mut ratios = rounds.map(|round| round[place]);
        ratios.sort_by(f64::total_cmp);
        println!("  CPU, {name}: {ratios:.2?}");
    }
}

/// Returns the number of CPU cores used, as the other contenders do.
fn bots(&Workload { players, warm_up, up, sim, .. }: &Workload, has_browser: bool) -> f64 {
    let cluster = Cluster::up(&format!("{SETTINGS} {up}"));
    let duration = warm_up + SPAN + 1;
    let browser = has_browser.then(|| {
        let mut command = cluster.command(&format!(
            "sim wander --bots 1 --transport webtransport --duration {}",
            duration + 3
        ));
        command.stdout(Stdio::null()).spawn().expect("the command starts")
    });
    let sim = cluster
        .start_sim(&format!("{sim} --bots {players} --warm-up {warm_up} --duration {duration}"));
    let (cores, split) = cores_of(&cluster, players + u64::from(has_browser), warm_up);
    show("Worldmesh", cores, &split, &cluster.report_of(sim).1);
    assert!(browser.is_none_or(|mut it| it.wait().is_ok_and(|status| status.success())));
    cores
}

fn typescript(&Workload { players, warm_up, up, .. }: &Workload) -> f64 {
    let cluster = Cluster::up(&format!("{SETTINGS} {up}"));
    let file = cluster.home.path().join(".worldmesh/cluster.json");
    let walkers = start_in(
        "web/client",
        &format!("node walkers.js {} {players} {warm_up} {}", file.display(), SPAN + 1),
    );
    let (cores, split) = cores_of(&cluster, players, warm_up);
    show("TypeScript", cores, &split, &report_of(walkers));
    cores
}

fn colyseus(workload: &Workload) -> f64 {
    peer("Colyseus", start_in("benches/colyseus", &format!("node run.js {} {SPAN}", workload.name)))
}

fn replicon() -> f64 {
    peer(
        "replicon",
        start_in("benches/replicon", &format!("cargo run --quiet --release -- {SPAN}")),
    )
}

fn peer(name: &str, child: Child) -> f64 {
    let report = report_of(child);
    let cores = report["cpu_cores"].as_f64().expect("it reports its CPU");
    show(name, cores, "", &report);
    cores
}

/// What all roles use together, and a few words on where it goes.
fn cores_of(cluster: &Cluster, players: u64, warm_up: u64) -> (f64, String) {
    wait_for("the players", || (cluster.get("cluster")["players"] == players).then_some(()));
    let processes = cluster.list("processes");
    let read = || {
        let cpu = Vec::from_iter(processes.iter().map(|process| process_cpu(&process["pid"])));
        (Instant::now(), cpu, udp_packets())
    };
    std::thread::sleep(Duration::from_secs(warm_up));
    let (start, before, packets_before) = read();
    std::thread::sleep(Duration::from_secs(SPAN));
    let (end, after, packets_after) = read();
    let cores = |role: &str| {
        let own = (0..processes.len())
            .filter(|&place| role.is_empty() || processes[place]["role"] == role);
        own.map(|place| after[place] - before[place])
            .sum::<Duration>()
            .div_duration_f64(end - start)
    };
    let client_ticks = players as f64 * 20.0;
    let split = format!(
        " (for each client and tick: gateway {:.1} µs, nodes {:.1} µs, {:.2} UDP packets)",
        cores("gateway") * 1e6 / client_ticks,
        cores("node") * 1e6 / client_ticks,
        (packets_after - packets_before) as f64 / (end - start).as_secs_f64() / client_ticks,
    );
    (cores(""), split)
}

/// All that this machine has sent.
fn udp_packets() -> u64 {
    let counters = std::fs::read_to_string("/proc/net/snmp").expect("this is Linux");
    let mut rows =
        counters.lines().filter(|line| line.starts_with("Udp:")).map(|line| line.split(' '));
    let columns = rows.next().zip(rows.next()).map(|(names, values)| names.zip(values));
    let sent = columns.into_iter().flatten().find(|&(name, _)| name == "OutDatagrams");
    sent.and_then(|(_, count)| count.parse().ok()).expect("Linux counts them")
}

fn show(name: &str, cores: f64, split: &str, report: &Value) {
    let keys = [
        "snapshot_hz",
        "near_hz",
        "oldest_update_ms",
        "visible_mean",
        "bytes_per_client_second",
        "input_latency_ms",
        "violations",
    ];
    let known = keys.iter().filter(|&key| !report[key].is_null());
    let figures: String = known.map(|key| format!(", {key} {}", report[key])).collect();
    println!("  {name:<10} {cores:.3} of a core{split}{figures}");
}

fn start_in(folder: &str, command: &str) -> Child {
    let (program, arguments) = command.split_once(' ').expect("each has arguments");
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .current_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR")));
    command.stdout(Stdio::piped()).spawn().expect("this needs cargo, npm, and Node 22 or later")
}

fn run_in(folder: &str, command: &str) {
    let output = start_in(folder, command).wait_with_output().expect("it is our child");
    assert!(output.status.success(), "`{command}` has failed in {folder}");
}

fn report_of(child: Child) -> Value {
    let output = child.wait_with_output().expect("it is our child");
    serde_json::from_slice(&output.stdout).expect("it prints its report, or else says why not")
}
