//! How much a player may still say.

use worldmesh_base::time::Time;
use worldmesh_protocol::Refusal;
use worldmesh_protocol::chat::{Channel, ChatRequest};

/// The lines that a player may save up.
const BURST_LINES: f32 = 10.0;
pub const REPORT_LINES: f32 = 2.0;

/// As how many lines it counts.
pub fn lines_for(ask: &ChatRequest) -> f32 {
    match ask {
        ChatRequest::Say(Channel::World, _) => 5.0,
        ChatRequest::Say(..) => 1.0,
        ChatRequest::Join(_) | ChatRequest::Leave(_) => 0.25,
    }
}

pub struct ChatCredit {
    lines: f32,
    since: Time,
}

impl Default for ChatCredit {
    fn default() -> Self {
        Self { lines: BURST_LINES, since: Time(0) }
    }
}

impl ChatCredit {
    pub fn pay(&mut self, lines: f32, now: Time, per_minute: u32) -> Result<(), Refusal> {
        let earned = (now - self.since).as_secs_f32() * per_minute as f32 / 60.0;
        let credit = (self.lines + earned).min(BURST_LINES);
        if credit < lines {
            let why = format!("slow down: the limit is {per_minute} lines a minute");
            return Err(Refusal::new(Refusal::TOO_FREQUENT, why));
        }
        *self = Self { lines: credit - lines, since: now };
        Ok(())
    }
}
