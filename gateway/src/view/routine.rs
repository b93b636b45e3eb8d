//! Tells from its encoding alone that a body stays in view and has at most moved, as nearly all have.

use worldmesh_base::time::Tick;
use worldmesh_cluster::message::OwnBody;
use worldmesh_view_state::encoded::{EncodedBody, ShortTick};
use worldmesh_view_state::known::KnownSummary;
use worldmesh_view_state::spots::Spot;

use crate::visibility::VisibilityFilter;

/// For one view in one tick.
#[derive(Default, Clone, Copy)]
pub struct Routine {
    pub centre: Spot,
    pub reach: u16,
    /// The tick that the player's node has run, as its neighbours mostly have, and how long ago that is.
    pub entry_tick: ShortTick,
    pub age: u8,
}

impl Routine {
    pub fn new(visibility: &VisibilityFilter<'_>, own: &OwnBody, tick: Tick) -> Self {
        Self {
            centre: Spot::of(own.pose.point, visibility.rules.quantum),
            reach: visibility.rules.reach_of(visibility.range.leave),
            entry_tick: ShortTick::of(own.tick.0 as u8),
            age: tick.0.saturating_sub(own.tick.0).min(u8::MAX.into()) as u8,
        }
    }

    /// Whether the body is plain, has entered, stays in view, and has at most moved since it was last sent.
    #[inline(always)]
    pub fn covers(self, known: KnownSummary, body: &EncodedBody) -> bool {
        (known.stamp == body.stamp) & self.centre.is_within(known.reach.min(self.reach), body.spot)
    }

    /// Whether the body's entry, with this age, is all that there is to say of its movement.
    #[inline(always)]
    pub fn has_entry(self, body: &EncodedBody) -> bool {
        body.entry_tick == self.entry_tick
    }

    /// Whether the body stays in view, and its entry is all that there is to say of it.
    #[inline(always)]
    pub fn has_only_moved(self, known: KnownSummary, body: &EncodedBody) -> bool {
        self.covers(known, body) & self.has_entry(body)
    }

    /// The same in fewer steps, for a body that is known to be within `quanta`. It may also be false if that is beyond
    /// the body's reach.
    #[inline(always)]
    pub fn has_only_moved_within(
        self,
        quanta: u16,
        known: KnownSummary,
        body: &EncodedBody,
    ) -> bool {
        (known.stamp == body.stamp)
            & self.has_entry(body)
            & (known.reach >= quanta)
            & (self.reach >= quanta)
    }
}
