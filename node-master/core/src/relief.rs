//! Whether new layouts are relieving an overloaded node. Each costs migrations just when there is no time
//! for them, so every one that has not helped doubles the rest before the next.

use std::time::Duration;

use worldmesh_base::time::Time;

/// A change has helped if the busiest node's load then fell to this share of what it was.
const HELPED: f32 = 0.85;
const FIRST_REST: Duration = Duration::from_secs(1);
/// The longest rest is about a minute.
const MAX_DOUBLINGS: u32 = 6;
/// An overload is over when no node has been slowed for this long.
const CALM: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct ReliefTracker {
    last_overload: Option<Time>,
    busiest: f32,
    /// When the last change was made, and the busiest node's load then, unless it has helped since.
    last_try: Option<(Time, f32)>,
    failures: u32,
}

impl ReliefTracker {
    /// `busiest` is the highest load that any node reports.
    pub fn look(&mut self, now: Time, busiest: f32, is_any_slowed: bool) {
        self.busiest = busiest;
        if is_any_slowed {
            self.last_overload = Some(now);
        }
        let is_over = self.last_overload.take_if(|last| now - *last >= CALM).is_some();
        // A load that has grown by half is a new case.
        let has_changed =
            |&(_, before): &(Time, f32)| busiest <= before * HELPED || busiest > before * 1.5;
        if is_over || self.last_try.as_ref().is_some_and(has_changed) {
            self.last_try = None;
            self.failures = 0;
        }
    }

    pub fn is_overloaded(&self) -> bool {
        self.last_overload.is_some()
    }

    pub fn is_resting(&self, now: Time) -> bool {
        self.last_try.is_some_and(|(at, _)| now - at < FIRST_REST * (1 << self.failures))
    }

    pub fn note_change(&mut self, now: Time) {
        if self.is_overloaded() && self.last_try.replace((now, self.busiest)).is_some() {
            self.failures = (self.failures + 1).min(MAX_DOUBLINGS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In two minutes of overload, with a planner that always has an idea.
    fn changes(load_after_a_change: f32) -> usize {
        let mut relief = ReliefTracker::default();
        let mut load = 2.0;
        let mut changes = 0;
        for look in 0..240 {
            let now = Time(0) + Duration::from_millis(500) * look;
            relief.look(now, std::mem::replace(&mut load, 2.0), true);
            if look % 2 == 0 && !relief.is_resting(now) {
                relief.note_change(now);
                load = load_after_a_change;
                changes += 1;
            }
        }
        changes
    }

    #[test]
    fn changes_go_on_while_they_help_and_die_down_when_they_do_not() {
        assert_eq!([changes(1.0), changes(1.9)], [120, 7]);
    }
}
