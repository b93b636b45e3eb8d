//! Bots follow a recorded trace.

use std::time::Duration;

use worldmesh_client::Rect;

use super::{Action, Part};
use crate::trace::Trace;

/// A bot that has fallen this many seconds' walk behind its trace teleports.
const MAX_LAG_SECONDS: f32 = 1.0;

/// Each of the trace's ids joins at its first row and leaves at its last.
pub fn replay(trace: Trace, bounds: Rect, speed: f64) -> Vec<Part> {
    let parts = trace.into_tracks().map(|track| {
        let [joins, leaves] =
            track.span().map(|t| Duration::try_from_secs_f64(t / speed).unwrap_or(Duration::MAX));
        let start = bounds.clamp(track.at(0.0));
        let part = Part::new(start, move |moment| {
            let goal = bounds.clamp(track.at(moment.elapsed.as_secs_f64() * speed));
            if moment.distance_to(goal) > moment.speed() * MAX_LAG_SECONDS {
                Action::Teleport(goal)
            } else {
                moment.walk_to(goal).unwrap_or(Action::Rest)
            }
        });
        Part { joins, leaves: Some(leaves), ..part }
    });
    parts.collect()
}
