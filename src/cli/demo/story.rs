//! What has happened so far in the demo, and the figures that it ends with.

use std::time::Duration;

use worldmesh_admin_api::{Event, EventKind};
use worldmesh_bots::{Phase, Progress, Report};

use crate::cli::say;

/// The time that the crowd takes to gather, or to leave.
const TRAVEL: Duration = Duration::from_secs(5);

/// The cluster at one moment.
#[derive(Clone, Copy)]
struct Figures {
    at: Duration,
    imbalance: f64,
    /// The busiest node's share of all load.
    busiest_share: f32,
    most_bodies: u32,
    regions: usize,
}

pub struct Story {
    pub duration: Duration,
    disperse_after: Duration,
    /// The layout's changes, each with when it was seen.
    pub changes: Vec<(Duration, Event)>,
    /// The worst moment as the crowd gathers, the last moment of the crowd, and the latest.
    figures: [Option<Figures>; 3],
}

impl Story {
    pub fn new(duration: Duration, disperse_after: Duration) -> Self {
        Self { duration, disperse_after, changes: Vec::new(), figures: [None; 3] }
    }

    pub fn note(&mut self, progress: &Progress, events: Vec<Event>) {
        let last = self.changes.last().map_or(0, |(_, event)| event.id);
        let is_news = |event: &Event| {
            event.id > last && !matches!(event.kind, EventKind::Start | EventKind::Join)
        };
        self.changes
            .extend(events.into_iter().filter(is_news).map(|event| (progress.elapsed, event)));
        if progress.phase != Phase::Running {
            return;
        }
        let loads = progress.nodes.iter().map(|node| node.load);
        let now = Figures {
            at: progress.elapsed,
            imbalance: progress.cluster.imbalance,
            busiest_share: loads.clone().fold(0.0, f32::max)
                / loads.sum::<f32>().max(f32::MIN_POSITIVE),
            most_bodies: progress.nodes.iter().map(|node| node.bodies).max().unwrap_or(0),
            regions: progress.regions.len(),
        };
        let [before, after, latest] = &mut self.figures;
        if progress.elapsed <= self.disperse_after {
            let stands = |worst: &Figures| {
                progress.elapsed > TRAVEL && !self.changes.is_empty()
                    || worst.imbalance >= now.imbalance
            };
            *before = Some(before.filter(stands).unwrap_or(now));
            *after = Some(now);
        }
        *latest = Some(now);
    }

    pub fn caption(&self, progress: &Progress) -> &'static str {
        match progress.phase {
            Phase::Joining => "bots are logging in",
            Phase::Running if progress.elapsed > self.disperse_after + TRAVEL => {
                "the crowd has gone home"
            }
            Phase::Running if progress.elapsed > self.disperse_after => "the crowd is leaving",
            Phase::Running if progress.elapsed > TRAVEL => "the crowd mills about",
            Phase::Running => "a crowd is gathering",
            _ => "bots compare what they see",
        }
    }

    pub fn print_figures(&self, report: &Report) {
        let row = |name: &str, cell: fn(Figures) -> String| {
            let [before, after, latest] =
                self.figures.map(|figures| figures.map_or("-".into(), cell));
            say(format!("{name:<35}{before:>12}{after:>12}{latest:>12}"));
        };
        say(format!("\n{:<35}{:>12}{:>12}{:>12}", "", "before", "after", "crowd gone"));
        row("At", |figures| format!("{} s", figures.at.as_secs()));
        row("Busiest node's load over the mean", |figures| format!("{:.2}", figures.imbalance));
        row("Its share of all load", |figures| format!("{:.0}%", figures.busiest_share * 100.0));
        row("Most bodies on one node", |figures| figures.most_bodies.to_string());
        row("Regions", |figures| figures.regions.to_string());
        let Report {
            connected,
            handoffs,
            disconnects,
            flickers,
            view_errors,
            inputs_lost,
            longest_gap_ms,
            ..
        } = report;
        say(format!(
            "\n{connected} bots played through {handoffs} handoffs. The longest gap was {longest_gap_ms:.0} ms."
        ));
        say(format!(
            "Disconnects {disconnects}, flickers {flickers}, view errors {view_errors}, lost inputs {inputs_lost}."
        ));
    }
}
