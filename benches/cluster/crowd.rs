//! How well a crowd is spread over the nodes, against the same crowd on a fixed layout.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Cluster, wait_for};
use crate::print_report;

/// The crowd has gathered by 5 s. It is measured while it mills about, from 10 s after that.
const GATHERED: u64 = 5;
const SETTLED: u64 = GATHERED + 10;
const DISPERSED: u64 = 55;
const END: u64 = 80;

/// The cluster at one second of a run.
struct Sample {
    imbalance: f64,
    layout: u64,
    regions: usize,
    bodies: u64,
    node_cpu: Vec<Duration>,
}

pub fn run() {
    println!("crowd, 600 bots, 4 nodes, balanced");
    let balanced = sample_crowd("", &format!("--disperse-after {DISPERSED} --duration {END}"), END);
    println!("crowd, 600 bots, 4 nodes, balance.enabled=false");
    let fixed = sample_crowd(
        "--set balance.enabled=false",
        &format!("--duration {}", DISPERSED + 1),
        DISPERSED,
    );

    let milling = &balanced[SETTLED as usize..=DISPERSED as usize];
    let mut imbalances: Vec<f64> = milling.iter().map(|sample| sample.imbalance).collect();
    imbalances.sort_by(f64::total_cmp);
    let even_at =
        (GATHERED as usize..balanced.len()).find(|&second| balanced[second].imbalance <= 1.25);
    let changes: Vec<_> =
        (1..balanced.len()).filter(|&s| balanced[s].layout != balanced[s - 1].layout).collect();
    println!("the crowd from {SETTLED} s to {DISPERSED} s, with {} bodies", milling[0].bodies);
    println!(
        "  imbalance first at most 1.25 at second {even_at:?}; at {SETTLED} s {:.2}",
        milling[0].imbalance
    );
    println!(
        "  imbalance: median {:.2}, worst {:.2}",
        imbalances[imbalances.len() / 2],
        imbalances[imbalances.len() - 1]
    );
    println!(
        "  imbalance, each second: {:.2?}",
        Vec::from_iter(balanced.iter().map(|sample| sample.imbalance))
    );
    println!("  the layout changed at seconds {changes:?}");
    println!(
        "  regions: {} with the crowd, {} at the end",
        milling[0].regions, balanced[END as usize].regions
    );

    let [(busiest, total), (fixed_busiest, fixed_total)] = [&balanced, &fixed].map(|samples| {
        let spent =
            samples[DISPERSED as usize].node_cpu.iter().zip(&samples[SETTLED as usize].node_cpu);
        let cores: Vec<f64> = spent
            .map(|(end, start)| (*end - *start).as_secs_f64() / (DISPERSED - SETTLED) as f64)
            .collect();
        (cores.iter().copied().fold(0.0, f64::max), cores.iter().sum::<f64>())
    });
    println!(
        "  busiest node: {busiest:.3} of a core, against {fixed_busiest:.3} unbalanced ({:.2})",
        busiest / fixed_busiest
    );
    println!(
        "  all nodes: {total:.3} of a core, against {fixed_total:.3} unbalanced ({:.2})",
        total / fixed_total
    );
}

/// One sample for each second, from when all bots are in.
fn sample_crowd(up: &str, sim: &str, seconds: u64) -> Vec<Sample> {
    let mut cluster = Cluster::up(up);
    let samples = std::thread::scope(|scope| {
        let run = scope.spawn(|| cluster.sim(&format!("crowd --bots 600 {sim}")).1);
        wait_for("the bots", || (cluster.get("cluster")["players"] == 600).then_some(()));
        let start = Instant::now();
        let samples = (0..=seconds).map(|second| {
            std::thread::sleep(Duration::from_secs(second).saturating_sub(start.elapsed()));
            sample(&cluster)
        });
        let samples = samples.collect();
        print_report(&run.join().expect("the bots finish"));
        samples
    });
    assert!(cluster.up.end_with(Signal::INT).success(), "the cluster saves and stops");
    samples
}

fn sample(cluster: &Cluster) -> Sample {
    let status = cluster.get("cluster");
    Sample {
        imbalance: status["imbalance"].as_f64().unwrap_or(f64::NAN),
        layout: status["layout_version"].as_u64().unwrap_or(0),
        regions: cluster.list("regions").len(),
        bodies: status["bodies"].as_u64().unwrap_or(0),
        node_cpu: cluster.list("nodes").iter().map(|node| process_cpu(&node["pid"])).collect(),
    }
}

/// User and system time of all the process's threads.
pub fn process_cpu(pid: &Value) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task"))
        .expect("this is Linux, and the process lives");
    let stats = threads
        .filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.filter_map(|stat| stat.split(' ').next()?.parse().ok()).map(Duration::from_nanos).sum()
}
