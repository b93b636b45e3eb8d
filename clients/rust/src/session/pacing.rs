//! Keeps steps from piling up at the body, where they would be a lag that lasts for as long as the player walks.
//!
//! A body takes one step a tick, and may catch up on only a few. After a stall, or with a clock that runs fast, it
//! says how many more it has than it can make good. The session then skips so many.

use worldmesh_protocol::input::Backlog;

#[derive(Debug, Default)]
pub(super) struct Pacing {
    to_skip: u8,
    /// The body's figures do not show the last skip until it has applied this input.
    shows_after: u32,
}

impl Pacing {
    pub fn note_backlog(&mut self, backlog: Backlog, applied: u32) {
        self.to_skip = if self.to_skip == 0 && applied >= self.shows_after {
            backlog.surplus
        } else {
            self.to_skip.min(backlog.surplus)
        };
    }

    /// Whether to skip a step that would have had that number.
    pub fn skips(&mut self, number: u32) -> bool {
        let skips = self.to_skip > 0;
        if skips {
            self.to_skip -= 1;
            self.shows_after = number;
        }
        skips
    }
}
