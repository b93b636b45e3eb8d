//! How often a player has asked each kind of record that has a rate.

use worldmesh_base::id::KindTag;
use worldmesh_base::time::Time;
use worldmesh_game::RecordKindRules;

/// For each kind: the time at which the player has their whole burst again.
#[derive(Default)]
pub struct RequestRates(Vec<(KindTag, Time)>);

impl RequestRates {
    /// Counts a request, unless it is one too many.
    pub fn admit(&mut self, kind: &RecordKindRules, now: Time) -> bool {
        let Some(rate) = kind.rate else { return true };
        self.0.retain(|&(_, rested)| rested > now);
        let (_, rested) = match self.0.iter().position(|&(tag, _)| tag == kind.tag) {
            Some(place) => &mut self.0[place],
            None => self.0.push_mut((kind.tag, now)),
        };
        let next = *rested + rate.interval;
        let has_room = next - now <= rate.interval.saturating_mul(rate.burst);
        if has_room {
            *rested = next;
        }
        has_room
    }
}
