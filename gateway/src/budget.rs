//! What one client has been sent of its budget for the present second.
//!
//! Each tick has an equal share. A reply that goes between two ticks takes what the second's earlier ticks have left,
//! and then up to half of what its later ones have.

use worldmesh_base::time::Tick;

use crate::visibility::VisibilityRules;

#[derive(Default)]
pub struct Budget {
    /// The last in which the client was sent its view.
    tick: Option<Tick>,
    /// How many ticks of its second follow that.
    ticks_left: usize,
    bytes_left: usize,
}

impl Budget {
    /// Returns what may be sent in that tick.
    pub fn begin_tick(&mut self, tick: Tick, rules: &VisibilityRules) -> usize {
        let passed = self.tick.replace(tick).map_or(usize::MAX, |last| (tick - last) as usize);
        if let Some(ticks_left) = self.ticks_left.checked_sub(passed) {
            self.ticks_left = ticks_left;
        } else {
            let hz = usize::from(rules.world.rate().hz);
            self.ticks_left = hz - 1 - (tick.0 % hz as u64) as usize;
            self.bytes_left = hz * rules.bytes_per_tick;
        }
        let ticks = self.ticks_left + 1;
        if self.bytes_left >= ticks * rules.bytes_per_tick {
            rules.bytes_per_tick
        } else {
            self.bytes_left / ticks
        }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
    }

    /// The tick with which so many bytes may be sent now, if they may.
    pub fn tick_for_extra(&self, bytes: usize, rules: &VisibilityRules) -> Option<Tick> {
        self.tick.filter(|_| self.bytes_left >= bytes + self.ticks_left * rules.bytes_per_tick / 2)
    }
}
