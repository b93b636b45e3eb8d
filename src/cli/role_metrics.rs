//! What each role but the master tells its probes and Prometheus. The figures are those of its latest report.

use worldmesh_base::time::Time;
use worldmesh_cluster::member::{Member, RoleLogic};
use worldmesh_cluster::report::{NodeReport, Report};
use worldmesh_http::Metrics;

const HOOK_FAILURES: &str = "Calls of the game's hooks that panicked, hung or gave up.";

pub fn examine<D: RoleLogic>(
    member: &mut Member<D>,
    now: Time,
    metrics: &mut Metrics,
) -> Result<(), String> {
    let silence = member.master_silence(now).as_secs_f64();
    metrics.gauge("master_silence_seconds", "Time since the master last answered.", silence);
    metrics.gauge(
        "lateness_seconds",
        "How late its timers have lately fired.",
        member.lateness().as_secs_f64(),
    );
    match member.report() {
        Some(Report::Node(node)) => of_node(node, metrics),
        Some(Report::ObjectServer(server)) => {
            metrics.gauge("object_server_records", "Records in memory.", server.records);
            metrics.counter(
                "object_server_handoffs",
                "Bodies granted to another node.",
                server.handoffs as f64,
            );
            metrics.counter(
                "object_server_transactions",
                "Transactions committed.",
                server.transactions as f64,
            );
            metrics.counter("hook_failures", HOOK_FAILURES, server.hook_failures as f64);
        }
        Some(Report::Gateway(gateway)) => {
            metrics.gauge("gateway_clients", "Players connected.", gateway.clients)
        }
        Some(Report::Login(login)) => {
            metrics.counter("login_tickets", "Tickets given out.", login.tickets as f64)
        }
        Some(Report::MapServer(server)) => {
            metrics.gauge("map_server_waiting", "Searches that wait.", server.waiting);
            metrics.counter("map_server_searches", "Searches made.", server.searches as f64);
            metrics.counter(
                "map_server_over_budget",
                "Searches that ran out of budget.",
                server.over_budget as f64,
            );
            metrics.counter(
                "map_server_dropped",
                "Searches that found the queue full.",
                server.dropped as f64,
            );
        }
        None => {}
    }
    Ok(member.readiness()?)
}

fn of_node(node: &NodeReport, metrics: &mut Metrics) {
    let seconds = |micros| f64::from(micros) / 1e6;
    metrics.gauge("node_load", "The share of a tick that its bodies cost.", node.load);
    metrics.gauge("node_pace", "The share of ticks that it runs.", node.pace());
    metrics.gauge("node_bodies", "Bodies that it simulates.", node.bodies);
    metrics.gauge("node_players", "Those of them that are players.", node.players);
    metrics.gauge("node_sleepers", "Those of them that are asleep.", node.sleepers);
    metrics.gauge("node_ghosts", "Other nodes' bodies that it mirrors.", node.ghosts);
    metrics.gauge(
        "node_tick_cpu_median_seconds",
        "CPU time of a recent tick.",
        seconds(node.tick_cpu_p50_us),
    );
    metrics.gauge(
        "node_tick_cpu_worst_seconds",
        "The 99th percentile of that.",
        seconds(node.tick_cpu_p99_us),
    );
    metrics.counter(
        "node_late_feeds",
        "Feeds that came after the tick which needed them.",
        node.late_feeds as f64,
    );
    metrics.counter(
        "node_skipped_ticks",
        "Ticks of single bodies that were not run.",
        node.skipped_ticks as f64,
    );
    metrics.counter("hook_failures", HOOK_FAILURES, node.hook_failures as f64);
}
