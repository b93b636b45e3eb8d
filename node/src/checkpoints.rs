//! When each durable body is checkpointed.

use std::time::Duration;

use worldmesh_base::id::{EntityId, scramble};
use worldmesh_base::time::{Tick, TickRate};

/// Keeps what a node's crash loses under a second.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(800);
/// A few checkpoints cost less than the message that carries them. So a node with so few bodies takes those of the coming
/// ticks early, for this long ahead.
const FEW_BODIES: usize = 2000;
const BATCH_INTERVAL: Duration = Duration::from_millis(200);

/// The ticks whose checkpoints a node takes in its present one.
#[derive(Default, Clone, Copy)]
pub struct CheckpointTurn {
    after: Tick,
    until: Tick,
    interval: u64,
}

impl CheckpointTurn {
    /// The turn that follows this one, on a node with that many bodies.
    pub fn next(self, tick: Tick, rate: TickRate, bodies: usize) -> Self {
        let batch = if bodies <= FEW_BODIES { rate.ticks_in(BATCH_INTERVAL) } else { 1 };
        let until = self.until.max(Tick(tick.0.next_multiple_of(batch)));
        Self { after: self.until, until, interval: rate.ticks_in(CHECKPOINT_INTERVAL) }
    }

    /// Each body has a phase of its own, so that checkpoints do not come in waves.
    #[inline]
    pub fn includes(self, body: EntityId) -> bool {
        let round = |tick: Tick| (tick.0 + scramble(body.0) % self.interval) / self.interval;
        self.after != self.until && round(self.after) != round(self.until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ticks in which that body is checkpointed.
    fn ticks_of(body: u64, hz: u16, bodies_at: impl Fn(u64) -> usize) -> Vec<u64> {
        let mut turn = CheckpointTurn::default();
        let is_taken = |&tick: &u64| {
            turn = turn.next(Tick(tick), TickRate { hz }, bodies_at(tick));
            turn.includes(EntityId(body))
        };
        (1..1000).filter(is_taken).collect()
    }

    #[test]
    fn no_body_goes_a_second_without_one_however_the_number_of_bodies_swings() {
        for (hz, swing) in [10, 15, 20, 30, 64].into_iter().zip([3, 7, 11, 23, 37]) {
            for body in 0..100 {
                let ticks = ticks_of(body, hz, |tick| (tick / swing % 2) as usize * 100_000);
                let longest = ticks.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
                assert!(longest < hz.into(), "{longest} ticks at {hz} Hz");
            }
        }
    }

    #[test]
    fn few_bodies_share_every_fourth_tick_and_many_use_them_all() {
        let ticks_in_use = |bodies| {
            let ticks = (0..500).flat_map(|body| ticks_of(body, 20, |_| bodies));
            std::collections::BTreeSet::from_iter(ticks.filter(|tick| (100..116).contains(tick)))
        };
        assert_eq!([ticks_in_use(500).len(), ticks_in_use(100_000).len()], [4, 16]);
    }
}
