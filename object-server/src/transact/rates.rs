//! How often each player has asked each kind of record that has a rate. A new login does not start the count again.

use worldmesh_base::id::{EntityId, KindTag};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_game::RecordKindRules;

/// For each player and kind: the time at which the player has their whole burst again.
#[derive(Default)]
pub struct RequestRates(Table<(EntityId, KindTag), Time>);

impl RequestRates {
    /// Counts a request, unless it is one too many.
    pub fn admit(&mut self, player: EntityId, kind: &RecordKindRules, now: Time) -> bool {
        let Some(rate) = kind.rate else { return true };
        let rested = self.0.entry((player, kind.tag)).or_insert(now);
        let next = now.max(*rested) + rate.interval;
        let has_room = next - now <= rate.interval.saturating_mul(rate.burst);
        if has_room {
            *rested = next;
        }
        has_room
    }

    pub fn forget_the_rested(&mut self, now: Time) {
        self.0.retain(|_, rested| *rested > now);
    }
}
