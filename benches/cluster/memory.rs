//! Each role's memory over ten minutes, in which new players log in, crowd, trade and log out.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::Cluster;

const SPAN: Duration = Duration::from_secs(600);
const ROLES: [&str; 4] = ["node-master", "node", "object-server", "gateway"];

pub fn run() {
    let cluster = Cluster::up("");
    let start = Instant::now();
    println!("resident MiB after each round, summed over each role\nsecond  logins{}", row(ROLES));
    let mut logins = 0;
    for seed in (0..).take_while(|_| start.elapsed() < SPAN) {
        let place = 200 + seed * 370 % 1600;
        let crowd =
            format!("crowd --at {place},{} --disperse-after 12 --duration 18", 2000 - place);
        for scenario in [&crowd, "trade --duration 8"] {
            let report = cluster.sim(&format!("{scenario} --bots 200 --seed {seed}")).1;
            assert_eq!(report["violations"], Value::Array(Vec::new()));
            logins += report["connected"].as_u64().unwrap_or(0);
        }
        let sizes =
            ROLES.map(|role| cluster.processes(role, "up").iter().map(resident).sum::<f64>());
        println!(
            "{:6}{logins:8}{}",
            start.elapsed().as_secs(),
            row(sizes.map(|it| format!("{it:.1}")))
        );
    }
    assert!(cluster.list("processes").iter().all(|process| process["state"] == "up"));
}

fn row(cells: [impl std::fmt::Display; 4]) -> String {
    cells.map(|cell| format!("{cell:>15}")).concat()
}

/// In MiB.
pub fn resident(process: &Value) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process["pid"]));
    let kib =
        |line: &str| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok();
    status.ok().and_then(|status| status.lines().find_map(kib)).expect("the process lives") / 1024.0
}
