//! The tug of war, which only clients run. `web/page/lobby/tug.ts` has the same rules.

use worldmesh::client::Frame;

use crate::lobby::Match;

/// The one input.
pub const PULL: [u8; 1] = [1];
/// A team that is so many pulls ahead has won.
const WINNING_LEAD: i32 = 12;
pub const CHECKSUM_FRAMES: u32 = 10;

pub struct Tug {
    /// By seat. Frames may come while the match is not watched, as just after a resume.
    teams: Vec<u8>,
    /// Of the first team.
    lead: i32,
    pub checksum: u32,
}

impl Tug {
    pub fn new(played: &Match) -> Self {
        Self { teams: played.players.iter().map(|it| it.team).collect(), lead: 0, checksum: 0 }
    }

    /// A player's first pull in a frame is the only one that counts.
    pub fn apply(&mut self, frame: &Frame) {
        for (seat, &team) in (0..).zip(&self.teams) {
            if self.ranks().is_none() && frame.inputs.contains(&(seat, PULL.into())) {
                self.lead += if team == 0 { 1 } else { -1 };
            }
        }
        self.checksum = self.checksum.wrapping_mul(31).wrapping_add_signed(self.lead);
    }

    /// Present once it is decided.
    pub fn ranks(&self) -> Option<Vec<u8>> {
        (self.lead.abs() >= WINNING_LEAD)
            .then(|| vec![(self.lead < 0).into(), (self.lead > 0).into()])
    }
}
