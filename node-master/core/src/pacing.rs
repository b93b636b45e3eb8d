//! When the layout should change. A crowd that gathers is waited for, one that moves is tracked each
//! second, and one that only mills about is left alone.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::time::Time;
use worldmesh_planner::{LoadMap, Partition, Plan, Terms};

use crate::relief::ReliefTracker;

/// While the imbalance has grown by this factor over this many looks, a crowd is still gathering,
/// and any layout drawn for it would be wrong a second later.
const SURGE_GROWTH: f64 = 1.1;
const SURGE_LOOKS: usize = 2;
/// A surge is waited out for no longer than this, and not at all once a node has this load.
const MAX_SURGE_WAIT: Duration = Duration::from_secs(4);
const URGENT_LOAD: f64 = 0.5;

/// The load has moved, and not merely wobbled, if the layout of this long ago would now be this
/// uneven. Chasing a wobble gains nothing, since it is gone by the time the bodies have migrated.
const DRIFT_WINDOW: Duration = Duration::from_secs(5);
const DRIFT_IMBALANCE: f64 = 1.35;
/// A load that moves is followed this often, whenever the imbalance is above this.
const TRACK_REST: Duration = Duration::from_secs(1);
const TRACK_IMBALANCE: f64 = 1.1;
/// Just after a surge, every earlier layout is uneven. That does not show that the crowd moves, so
/// only this much imbalance is corrected then.
const AFTER_SURGE_IMBALANCE: f64 = 1.22;

/// Any other change waits for this much rest, and goes by the mean of this many looks at the load.
const SETTLE_REST: Duration = Duration::from_secs(11);
pub const SETTLE_IMBALANCE: f64 = 1.08;
const SETTLE_LOOKS: usize = 10;

/// Overloaded nodes that are this close to even gain less from a change than its migrations cost.
const OVERLOAD_IMBALANCE: f64 = 1.2;

#[derive(Default)]
pub struct RebalanceTiming {
    pub relief: ReliefTracker,
    changed_at: Time,
    /// The layouts that were replaced within the drift window, each with when.
    replaced: VecDeque<(Time, Partition)>,
    looks: VecDeque<LoadMap>,
    /// When the latest surge was first and last seen.
    surge: Option<(Time, Time)>,
}

impl RebalanceTiming {
    pub fn note_change(&mut self, now: Time, replaced: Option<Partition>) {
        self.changed_at = now;
        self.relief.note_change(now);
        self.forget_old_layouts(now);
        self.replaced.extend(replaced.map(|partition| (now, partition)));
    }

    fn forget_old_layouts(&mut self, now: Time) {
        self.replaced.retain(|&(until, _)| now - until < DRIFT_WINDOW);
    }

    /// Takes one more look at the load, and asks the planner if it is time to.
    pub fn consider(
        &mut self,
        now: Time,
        partition: &Partition,
        load: LoadMap,
        terms: &Terms<'_>,
    ) -> Option<Plan> {
        self.forget_old_layouts(now);
        let (peak, imbalance) = partition.strain(&load, terms);
        let rested = now - self.changed_at;
        let earlier_imbalance =
            self.replaced.front().map_or(imbalance, |(_, earlier)| earlier.strain(&load, terms).1);
        let is_surging = self.is_surging(now, partition, imbalance, terms) && peak < URGENT_LOAD;
        if self.looks.len() == SETTLE_LOOKS {
            self.looks.pop_front();
        }
        self.looks.push_back(load);

        if is_surging || rested < TRACK_REST || self.relief.is_resting(now) {
            return None;
        }
        let has_drifted = imbalance.max(earlier_imbalance) > DRIFT_IMBALANCE;
        let is_after_surge =
            self.surge.is_some_and(|(_, last)| now - last < DRIFT_WINDOW + TRACK_REST);
        let tolerated = if is_after_surge { AFTER_SURGE_IMBALANCE } else { TRACK_IMBALANCE };
        let tracked = has_drifted
            .then(|| partition.rebalanced(self.looks.back()?, terms, tolerated))
            .flatten();
        if tracked.is_some() || rested < DRIFT_WINDOW {
            return tracked;
        }
        let load = LoadMap::mean(&self.looks);
        if self.relief.is_overloaded() {
            return partition.rebalanced(&load, terms, OVERLOAD_IMBALANCE);
        }
        let tidied = partition.tidied(&load, terms);
        if rested < SETTLE_REST {
            // One region for each node will do only once the crowd has gone, which is no wobble.
            return tidied.filter(|plan| plan.partition.chosen_regions() <= terms.nodes.len());
        }
        tidied.or_else(|| partition.rebalanced(&load, terms, SETTLE_IMBALANCE))
    }

    /// A crowd that is already being followed is never waited for, however fast it moves.
    fn is_surging(
        &mut self,
        now: Time,
        partition: &Partition,
        imbalance: f64,
        terms: &Terms<'_>,
    ) -> bool {
        let before =
            self.looks.iter().nth_back(SURGE_LOOKS - 1).filter(|_| self.replaced.is_empty());
        if before.is_none_or(|before| imbalance <= partition.strain(before, terms).1 * SURGE_GROWTH)
        {
            return false;
        }
        let ongoing = self.surge.filter(|&(_, last)| now - last <= TRACK_REST);
        let (first, _) = *self.surge.insert((ongoing.map_or(now, |(first, _)| first), now));
        now - first < MAX_SURGE_WAIT
    }
}
