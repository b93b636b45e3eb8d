//! Keeps steps from piling up at the body, where they would be a lag that lasts for as long as the player walks.
//!
//! A body takes one step a tick, and may catch up on only a few. After a stall, or with a clock that runs fast, it
//! says how many more it has than it can make good. The session then skips steps until the body has taken so many.

use worldmesh_protocol::input::Backlog;

#[derive(Debug, Default)]
pub(super) struct Pacing {
    /// Steps are skipped until the body has applied this input.
    skips_until: u32,
    /// The body's figures do not show the last skip until it has applied this one.
    shows_after: u32,
}

impl Pacing {
    pub fn note_backlog(&mut self, backlog: Backlog, applied: u32) {
        if applied >= self.skips_until.max(self.shows_after) {
            self.skips_until = applied.saturating_add(backlog.surplus.into());
        }
    }

    /// Whether to skip a step that would follow the `pending` inputs.
    pub fn skips(&mut self, applied: u32, pending: u32) -> bool {
        let skips = applied < self.skips_until && pending > 0;
        if skips {
            self.shows_after = applied.saturating_add(pending + 1);
        }
        skips
    }
}
