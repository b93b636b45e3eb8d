//! Bodies that sleep. Whether one wakes depends only on its id, the tick and the mirror, so it does on
//! any layout what it does on one node.

use worldmesh_base::id::scramble;
use worldmesh_base::time::Tick;

use crate::body_tick::TickContext;
use crate::local_body::LocalBody;

const LOOK_TICKS: u64 = 10;

impl LocalBody {
    /// Whether it looks for players in `tick`, or would have in the `skipped` before.
    fn looks_at(&self, tick: Tick, skipped: u64) -> bool {
        (tick.0 + scramble(self.state.id.0) % LOOK_TICKS) % LOOK_TICKS <= skipped
    }

    /// Whether the node can pass it over in the `due` ticks up to that one. When it looks for players, the node also looks
    /// whether the layout has moved from under it.
    #[inline]
    pub fn sleeps_through(&self, tick: Tick, due: u64) -> bool {
        self.state.settings.sleep.is_some()
            && self.state.tick + due == tick
            && !(self.is_newcomer || self.is_recalled || self.looks_at(tick, due.saturating_sub(1)))
            && self.state.mailbox.inbox.is_empty()
            && self.state.settings.attachment.is_none()
    }

    /// Wakes it if there is cause, and says whether it is awake.
    #[inline]
    pub fn wake_if_due(&mut self, context: &mut TickContext<'_>) -> bool {
        let Some(radius) = self.state.settings.sleep.map(i32::from) else { return true };
        let TickContext { mirror, effects, skipped, .. } = context;
        let state = &self.state;
        let mut wakes = state.mailbox.inbox.iter().any(|envelope| envelope.due <= state.tick);
        if !wakes && self.looks_at(state.tick, *skipped) {
            let around = (state.pose.space, state.pose.point, radius);
            effects.work += mirror.grid().scan(around, |_| true, &mut effects.found);
            wakes = effects.found.iter().any(|&(_, slot)| mirror.at(slot).sighting.id.is_player());
        }
        if wakes {
            self.state.settings.sleep = None;
            self.changed_since_look = true;
        }
        wakes
    }
}
