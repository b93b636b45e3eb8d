//! Slow limits, for requests that leave something behind or that a whole guild sees. They outlast a logout.

use std::time::Duration;

use worldmesh::{Abort, EntityId, Fields, Outcome, Rules, Table, Transaction};

use super::SocialGame;
use super::requests::now_ms;

/// A player may do something `burst` times at once, and then once in each `interval`.
pub struct Pace {
    what: &'static str,
    burst: u32,
    interval: Duration,
}

pub const NEW_PARTIES: Pace =
    Pace { what: "new parties", burst: 20, interval: Duration::from_secs(60) };
pub const NEW_GUILDS: Pace =
    Pace { what: "new guilds", burst: 5, interval: Duration::from_secs(3600) };
pub const APPLICATIONS: Pace =
    Pace { what: "applications", burst: 10, interval: Duration::from_secs(300) };

/// A row of a player.
#[derive(Default, Fields)]
#[fields(name = "social_pace")]
struct Rest {
    what: String,
    /// When the player has the whole burst again.
    rested_ms: u64,
}

pub fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    rules.table(Table::of::<Rest>().key("what"))
}

impl Pace {
    /// Counts one more, or fails.
    pub fn keep<G: SocialGame>(
        &self,
        transaction: &mut Transaction<'_, G>,
        player: EntityId,
    ) -> Outcome {
        let now = now_ms(transaction);
        let interval_ms = self.interval.as_millis() as u64;
        let before = transaction.row::<Rest>(player, self.what)?.unwrap_or_default();
        let rested_ms = before.rested_ms.max(now) + interval_ms;
        if rested_ms > now + interval_ms * u64::from(self.burst) {
            return Err(Abort::with_code(
                "too_frequent",
                format!("slow down: that is too many {}", self.what),
            ));
        }
        Ok(transaction.put(player, Rest { what: self.what.into(), rested_ms })?)
    }
}
