//! The cluster's recent history: each change of membership or layout, with its reason.

use std::collections::VecDeque;
use std::fmt::Display;

use worldmesh_shared::time::Tick;

use crate::admin::api::{Event, EventKind};
use crate::planner::Change;

/// Older events are dropped. The master's log has them all.
const MAX_EVENTS: usize = 2000;

#[derive(Default)]
pub struct Events(VecDeque<Event>);

impl Events {
    pub fn record(&mut self, tick: Tick, kind: EventKind, reason: String) {
        tracing::info!(%tick, %kind, "{reason}");
        let id = self.0.back().map_or(1, |last| last.id + 1);
        if self.0.len() == MAX_EVENTS {
            self.0.pop_front();
        }
        self.0.push_back(Event { id, tick, kind, reason });
    }

    pub fn record_change(&mut self, tick: Tick, change: &Change, reason: &str) {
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
        };
        self.record(tick, kind, format!("{what}: {reason}"));
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<Event> {
        self.0.iter().cloned().collect()
    }
}

fn listed(noun: &str, items: &[impl Display]) -> String {
    let names: Vec<_> = items.iter().map(ToString::to_string).collect();
    format!("{noun}{} {}", if items.len() == 1 { "" } else { "s" }, names.join(", "))
}
