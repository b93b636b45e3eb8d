//! Bodies that sleep. Whether one wakes depends only on its id, the tick and the mirror, so it does on
//! any layout what it does on one node.

use worldmesh_base::id::scramble;
use worldmesh_base::time::Tick;

use crate::held::Held;
use crate::turn::Stage;

const LOOK_TICKS: u64 = 10;

impl Held {
    /// Whether it looks for players in `tick`, or would have in the `skipped` before.
    fn looks_at(&self, tick: Tick, skipped: u64) -> bool {
        (tick.0 + scramble(self.state.id.0) % LOOK_TICKS) % LOOK_TICKS <= skipped
    }

    /// Whether the node can pass it over in the `due` ticks up to that one. When it looks for players, the node also looks
    /// whether the layout has moved from under it.
    #[inline]
    pub fn sleeps_through(&self, tick: Tick, due: u64) -> bool {
        self.state.stance.sleep.is_some()
            && self.state.tick + due == tick
            && !(self.is_newcomer || self.is_recalled || self.looks_at(tick, due.saturating_sub(1)))
            && self.state.mailbox.inbox.is_empty()
            && self.state.stance.attachment.is_none()
    }

    /// Wakes it if there is cause, and says whether it is awake.
    #[inline]
    pub fn rouse(&mut self, stage: &mut Stage<'_>) -> bool {
        let Some(radius) = self.state.stance.sleep else { return true };
        let (Stage { mirror, effects, skipped, .. }, state) = (stage, &self.state);
        let mut wakes = state.mailbox.inbox.iter().any(|letter| letter.due <= state.tick);
        if !wakes && self.looks_at(state.tick, *skipped) {
            let around = (state.pose.space, state.pose.point, radius);
            effects.work += mirror.grid().scan(around, |_| true, &mut effects.found);
            wakes = effects.found.iter().any(|&(_, slot)| mirror.at(slot).sighting.id.is_player());
        }
        if wakes {
            (self.state.stance.sleep, self.changed_since_look) = (None, true);
        }
        wakes
    }
}
