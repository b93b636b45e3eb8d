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

/// A cursor goes round the interval, and takes each body as it passes that body's phase. This is its way in one tick.
#[derive(Default, Clone, Copy)]
pub struct CheckpointTurn {
    from: u64,
    to: u64,
    interval: u64,
    /// The last tick whose checkpoints have been taken.
    taken_until: u64,
    is_batching: bool,
}

impl CheckpointTurn {
    /// The turn that follows this one, on a node with that many bodies.
    pub fn next(self, Tick(tick): Tick, rate: TickRate, bodies: usize) -> Self {
        let batch = rate.ticks_in(BATCH_INTERVAL);
        let is_batching = bodies <= FEW_BODIES;
        let taken_until = if is_batching { tick.next_multiple_of(batch) } else { tick };
        // Bodies that were taken early must be taken as early the next time.
        let lead = if self.is_batching && !is_batching { batch - 1 } else { 0 };
        Self {
            from: self.to,
            to: self.to + (taken_until + lead).saturating_sub(self.taken_until),
            interval: rate.ticks_in(CHECKPOINT_INTERVAL) / batch * batch,
            taken_until,
            is_batching,
        }
    }

    /// Each body has a phase of its own, so that checkpoints do not come in waves.
    #[inline]
    pub fn includes(self, body: EntityId) -> bool {
        let round = |cursor: u64| (cursor + scramble(body.0) % self.interval) / self.interval;
        self.from != self.to && round(self.from) != round(self.to)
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
    fn no_body_waits_longer_than_the_interval_however_the_number_of_bodies_swings() {
        for (hz, swing) in [1, 15, 20, 20, 20, 64, 128].into_iter().zip([3, 7, 1, 22, 40, 37, 333])
        {
            for body in 0..100 {
                let ticks = ticks_of(body, hz, |tick| (tick / swing % 2) as usize * 100_000);
                let longest = ticks.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
                assert!(
                    longest <= TickRate { hz }.ticks_in(CHECKPOINT_INTERVAL),
                    "{longest} ticks at {hz} Hz"
                );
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
