//! The cluster's recent history: each change of membership or layout, with its reason.

use std::collections::VecDeque;
use std::fmt::Display;

use worldmesh_admin_api as api;
use worldmesh_admin_api::{Event, EventKind};
use worldmesh_base::time::Tick;
use worldmesh_planner::Change;

/// Older events are dropped. The master's log has them all.
const MAX_EVENTS: usize = 2000;

#[derive(Default)]
pub struct Events {
    latest: VecDeque<Event>,
    pub deaths: u64,
}

impl Events {
    pub fn record(&mut self, tick: Tick, kind: EventKind, reason: String) {
        tracing::info!(%kind, "{reason}");
        self.deaths += u64::from(kind == EventKind::Death);
        let id = self.latest.back().map_or(1, |last| last.id + 1);
        if self.latest.len() == MAX_EVENTS {
            self.latest.pop_front();
        }
        self.latest.push_back(Event { id, tick, kind, reason });
    }

    pub fn record_change(&mut self, tick: Tick, change: &Change, reason: &str) {
        let api::DescribedChange { kind, what } = describe(change);
        self.record(tick, kind, format!("{what}: {reason}"));
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<Event> {
        self.latest.iter().cloned().collect()
    }
}

pub fn describe(change: &Change) -> api::DescribedChange {
    let (kind, what) = match change {
        Change::Split { region, nodes } => {
            (EventKind::Split, format!("region {region} among {}", listed("node", nodes)))
        }
        Change::Slide { lines: 1 } => (EventKind::Slide, "1 border".into()),
        Change::Slide { lines } => (EventKind::Slide, format!("{lines} borders")),
        Change::Move { region, from, to } => {
            (EventKind::Move, format!("region {region} from node {from} to node {to}"))
        }
        Change::Merge(regions) => (EventKind::Merge, listed("region", regions)),
        Change::Pin(region, true) => (EventKind::Pin, format!("region {region}")),
        Change::Pin(region, false) => (EventKind::Unpin, format!("region {region}")),
    };
    api::DescribedChange { kind, what }
}

fn listed(noun: &str, items: &[impl Display]) -> String {
    let names: Vec<_> = items.iter().map(ToString::to_string).collect();
    format!("{noun}{} {}", if items.len() == 1 { "" } else { "s" }, names.join(", "))
}
