//! Measures whole clusters of real processes: the figures in docs/performance.md and docs/reliability.md.
//!
//! `cargo bench --workspace --bench cluster -- [crowd] [border] [trade] [replay=TRACE] [faults] [memory]
//! [peers] [transport] [commits] [hosted] [crashes] [desk] [tables] [market] [market-faults] [lobby-faults]`.
//! It reads /proc, so it needs Linux.

mod commits;
mod crowd;
mod desk;
#[cfg(feature = "postgres")]
mod distance;
mod faults;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/processes/harness.rs"]
mod harness;
mod market;
mod memory;
mod own_game;
mod peers;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../shared/store/tests/stores/samples.rs"]
mod samples;
#[cfg(feature = "postgres")]
#[path = "../../shared/store/tests/stores/scratch.rs"]
mod scratch;
mod tables;
mod transport;

use harness::Cluster;
use serde_json::Value;

fn main() {
    own_game::serve_if_asked();
    let mut chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if chosen.is_empty() {
        chosen.extend(["crowd", "border", "trade"].map(Into::into));
    }
    for word in chosen {
        match word.split_once('=').unwrap_or((&word, "")) {
            ("crowd", _) => crowd::run(),
            ("border", _) => {
                println!("border, 300 bots, 4 nodes");
                print_report(&Cluster::up("").sim("border --bots 300 --duration 30").1);
            }
            ("trade", _) => {
                println!("trade, 200 bots, 4 nodes, 2 object servers");
                print_report(&Cluster::up("").sim("trade --bots 200 --duration 30").1);
            }
            ("replay", trace) => replay(trace),
            ("faults", role) => faults::run(role),
            ("peers", workload) => peers::run(workload),
            ("transport", _) => transport::run(),
            ("commits", _) => commits::run(),
            #[cfg(feature = "postgres")]
            ("hosted", _) => commits::run_hosted(),
            ("crashes", role) => faults::run_crashes(role),
            ("desk", _) => desk::run(),
            ("tables", _) => tables::run(),
            ("market", _) => market::run(),
            ("market-faults", _) => faults::run_service("market", "social"),
            ("lobby-faults", _) => faults::run_service("lobby", "lobby"),
            ("memory", _) => memory::run(),
            _ => panic!("there is no benchmark `{word}`"),
        }
    }
}

fn replay(trace: &str) {
    println!("replay of {trace}, 8 nodes");
    let cluster =
        Cluster::up("--nodes 8 --set world.bounds=[0,0,1500,1500] --set balance.min_load=0");
    std::fs::copy(trace, cluster.home.path().join("trace.csv")).expect("the trace can be read");
    print_report(&cluster.sim("replay trace.csv --speed 2 --duration 40").1);
}

fn print_report(report: &Value) {
    for (key, value) in report.as_object().into_iter().flatten() {
        println!("  {key}: {value}");
    }
}
