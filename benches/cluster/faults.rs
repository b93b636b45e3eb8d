//! What the death of each role costs 200 bots that trade, or use the services or the lobby. Under `scripts/with-postgres` it runs on that.

use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use crate::harness::{Cluster, is_running, pid, wait_for};

const HEADING: &str = "fault                  gap ms  dropped  resumed  transactions  audit errors";
/// A cluster without a map has no map server.
const MAP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/example-game/demo.tmx");
const ROLES: [&str; 4] = ["node", "object-server", "gateway", "node-master"];
const BOTS: u64 = 200;
const CALM: Duration = Duration::from_secs(4);
const FREEZE: Duration = Duration::from_secs(10);

/// `only` names a role or `all`, which is all at once. If it is empty, each is tried in turn.
pub fn run(only: &str) {
    println!("{HEADING}");
    let is_chosen = |role: &str| only.is_empty() || only == role;
    for role in ROLES.into_iter().filter(|it| is_chosen(it)) {
        on_a_new_store(|flags| kill(role, flags));
        on_a_new_store(|flags| freeze(role, flags));
    }
    if is_chosen("all") {
        on_a_new_store(kill_all);
    }
}

/// Only the kills, five times each.
pub fn run_crashes(only: &str) {
    println!("{HEADING}");
    for role in ROLES.into_iter().filter(|&role| only.is_empty() || only == role) {
        for _ in 0..5 {
            on_a_new_store(|flags| kill(role, flags));
        }
    }
}

/// One run of that scenario, in which a process of each role is killed in turn. Its service has that pool.
pub fn run_service(scenario: &str, pool: &str) {
    on_a_new_store(|flags| {
        let cluster = Cluster::up(&format!("{flags} --pool {pool} --set world.map={MAP}"));
        let sim =
            cluster.start_sim(&format!("{scenario} --bots {BOTS} --duration 75 --expect-faults"));
        wait_for("the bots", || (cluster.get("cluster")["players"] == BOTS).then_some(()));
        for (role, pool) in [
            ("node", None),
            ("object-server", None),
            ("object-server", Some(pool)),
            ("gateway", None),
            ("login", None),
            ("map-server", None),
        ] {
            sleep(2 * CALM);
            let victim =
                cluster.processes(role, "up").into_iter().find(|it| it["pool"].as_str() == pool);
            kill_process(pid(&victim.expect("there is one")), Signal::KILL).expect("it runs");
        }
        sleep(2 * CALM);
        kill_process(cluster.leader(), Signal::KILL).expect("it runs");
        let report = cluster.report_of(sim).1;
        println!("{HEADING}");
        print("SIGKILL of each role", &report, "");
        println!("  {}", report["counts"]);
        if report["matches"] != 0 {
            println!("  matches {}, match_wait_ms {}", report["matches"], report["match_wait_ms"]);
        }
    });
}

fn on_a_new_store(trial: impl FnOnce(&str)) {
    #[cfg(feature = "postgres")]
    if std::env::var_os("WORLDMESH_TEST_POSTGRES").is_some() {
        let database = crate::scratch::Scratch::create();
        return trial(&format!("--masters 2 --set store.url={}", database.url));
    }
    trial("--masters 2")
}

fn start_trading(flags: &str, span: Duration) -> (Cluster, Child) {
    let cluster = Cluster::up(flags);
    let seconds = (CALM + span).as_secs();
    let sim =
        cluster.start_sim(&format!("trade --bots {BOTS} --duration {seconds} --expect-faults"));
    wait_for("the bots", || (cluster.get("cluster")["players"] == BOTS).then_some(()));
    sleep(CALM);
    (cluster, sim)
}

fn kill(role: &str, flags: &str) {
    let (cluster, sim) = start_trading(flags, CALM);
    kill_process(pid(&cluster.processes(role, "up")[0]), Signal::KILL).expect("it runs");
    print(&format!("SIGKILL {role}"), &cluster.report_of(sim).1, "");
}

fn freeze(role: &str, flags: &str) {
    let (cluster, sim) = start_trading(flags, FREEZE + CALM);
    let victim = pid(&cluster.processes(role, "up")[0]);
    kill_process(victim, Signal::STOP).expect("it runs");
    sleep(FREEZE);
    let has_woken = is_running(victim) && kill_process(victim, Signal::CONT).is_ok();
    let report = cluster.report_of(sim).1;
    let logs = cluster.logs();
    let is_fenced =
        ["declared this process dead", "has taken the lease"].iter().any(|it| logs.contains(it));
    let fate = if !has_woken {
        "killed by `up`"
    } else if is_fenced && !is_running(victim) {
        "woke, and was fenced"
    } else {
        "woke, and was NOT fenced"
    };
    print(&format!("SIGSTOP {role}"), &report, fate);
}

/// Every login ends, so no bot plays on. The audit then looks for each trade that one of them saw acknowledged.
fn kill_all(flags: &str) {
    let (mut cluster, sim) = start_trading(flags, 2 * CALM);
    sleep(CALM);
    cluster.crash_and_restart(flags);
    print("SIGKILL of all", &cluster.report_of(sim).1, "");
}

fn print(fault: &str, report: &Value, remark: &str) {
    let [gap, dropped, resumed, transactions, errors] =
        ["longest_gap_ms", "disconnects", "resumes", "transactions", "audit_errors"]
            .map(|key| report[key].as_f64().unwrap_or(f64::NAN));
    println!("{fault:22}{gap:7.0}{dropped:9}{resumed:9}{transactions:14}{errors:14}  {remark}");
    for violation in report["violations"].as_array().into_iter().flatten() {
        println!("  violation: {violation}");
    }
}
