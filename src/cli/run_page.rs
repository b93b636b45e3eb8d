//! What `sim --html` gathers during a run, for the page that charts it.

use serde_json::{Value, json};
use worldmesh_admin_api::{Node, Region, State};
use worldmesh_bots::{Phase, Progress, Report};

/// A longer run keeps every second sample, and then every fourth.
const MAX_SECONDS: usize = 2000;
const MAX_LAYOUTS: usize = 48;
const MAX_DOTS: usize = 500;

#[derive(Default)]
pub struct RunPage {
    bounds: [f64; 4],
    seconds: Series,
    layouts: Series,
    /// That of the last layout kept, and the latest layout.
    version: Option<u64>,
    latest: Option<Value>,
}

#[derive(Default)]
struct Series {
    kept: Vec<Value>,
    offered: usize,
    halvings: u32,
}

impl Series {
    fn add(&mut self, sample: Value, limit: usize) {
        self.kept.extend(self.offered.is_multiple_of(1 << self.halvings).then_some(sample));
        self.offered += 1;
        if self.kept.len() > limit {
            self.kept = self.kept.drain(..).step_by(2).collect();
            self.halvings += 1;
        }
    }
}

impl RunPage {
    pub fn note(&mut self, Progress { phase, elapsed, bots, cluster, nodes, regions }: &Progress) {
        if *phase != Phase::Running {
            return;
        }
        let at = (elapsed.as_secs_f64() * 10.0).round() / 10.0;
        let version = cluster.layout_version.0;
        let nodes = nodes.iter().filter(|node| node.state != State::Dead);
        let nodes = Vec::from_iter(nodes.map(
            |Node { id, load, bodies, .. }| json!({ "id": id, "load": load, "bodies": bodies }),
        ));
        self.bounds = cluster.bounds;
        self.seconds.add(
            json!({ "at": at, "bots": bots.len(), "imbalance": cluster.imbalance, "nodes": nodes }),
            MAX_SECONDS,
        );
        let regions = regions.iter().map(|Region { rect, node, bodies, load, .. }| json!({ "rect": rect, "node": node, "bodies": bodies, "load": load }));
        let dots =
            bots.iter().step_by(bots.len().div_ceil(MAX_DOTS).max(1)).map(|bot| bot.to_units());
        self.latest = Some(
            json!({ "at": at, "version": version, "regions": Vec::from_iter(regions), "bots": Vec::from_iter(dots) }),
        );
        if self.version.replace(version) != Some(version)
            && let Some(layout) = self.latest.take()
        {
            self.layouts.add(layout, MAX_LAYOUTS);
        }
    }

    pub fn render(mut self, scenario: &str, report: &Report) -> String {
        self.layouts.kept.extend(self.latest);
        let latency = report
            .input_latency_by_percentile
            .iter()
            .map(|(percentile, ms)| json!({ "percentile": percentile, "ms": ms }));
        worldmesh_bots::report_page(&json!({
            "scenario": scenario,
            "bounds": self.bounds,
            "report": report,
            "latency": Vec::from_iter(latency),
            "seconds": self.seconds.kept,
            "layouts": self.layouts.kept,
        }))
    }
}
