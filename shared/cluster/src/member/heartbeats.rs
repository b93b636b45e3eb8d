//! When a process sends its heartbeats.
//!
//! Waking up costs a process more than a heartbeat does. So processes beat in groups, for which the master wakes once, and
//! at moments when a tick of the default rate begins anyway.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Time;

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);
/// So many processes with neighbouring ids beat together.
const GROUP: u64 = 16;
/// Each group beats this much earlier than the group before it.
const GROUP_LEAD: Duration = Duration::from_millis(50);
/// A clock that has just been set back by less than this does not repeat a beat.
const LEAST_PAUSE: Duration = Duration::from_millis(25);

/// Both times are on the cluster's clock.
pub fn heartbeat_after(last: Time, process: ProcessId) -> Time {
    let lead = u64::from(process.0) / GROUP * GROUP_LEAD.as_micros() as u64;
    let earliest = last + LEAST_PAUSE;
    Time((earliest.0 + lead).next_multiple_of(HEARTBEAT_INTERVAL.as_micros() as u64) - lead)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_beats_together_at_a_steady_pace_and_apart_from_the_next() {
        let after = |millis: u64, id| heartbeat_after(Time(millis * 1000), ProcessId(id)).0 / 1000;
        assert_eq!([after(1003, 1), after(1170, 15), after(999, 2)], [1250; 3]);
        assert_eq!([after(1003, 16), after(1200, 16), after(1003, 80)], [1200, 1450, 1250]);
    }
}
