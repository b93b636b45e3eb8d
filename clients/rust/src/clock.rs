//! The cluster's clock, as a client can know it. It follows the quickest of its recent pings, whose two legs
//! differ least.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_protocol::{Ping, Pong};

const SAMPLES: usize = 8;
/// The first few come quickly, so that the clock is soon right.
const FIRST_PINGS: usize = 3;
const FIRST_INTERVAL: Duration = Duration::from_millis(250);
const INTERVAL: Duration = Duration::from_secs(4);

/// `now` is on the client's own clock.
#[derive(Debug, Default)]
pub struct Clock {
    /// Round trips, each with how far it put the cluster's clock ahead, in microseconds.
    samples: VecDeque<(Duration, i64)>,
    next_ping: Duration,
}

impl Clock {
    pub fn poll_ping(&mut self, now: Duration) -> Option<Ping> {
        (now >= self.next_ping).then(|| {
            self.next_ping =
                now + if self.samples.len() < FIRST_PINGS { FIRST_INTERVAL } else { INTERVAL };
            Ping(now.as_micros() as u64)
        })
    }

    pub fn handle_pong(&mut self, now: Duration, Pong(Ping(sent), cluster): Pong) {
        let round_trip = now.saturating_sub(Duration::from_micros(sent));
        let lead = cluster.0.wrapping_sub(sent.midpoint(now.as_micros() as u64));
        self.samples.push_back((round_trip, lead.cast_signed()));
        self.samples.drain(..self.samples.len().saturating_sub(SAMPLES));
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.samples.iter().min().map(|&(round_trip, _)| round_trip)
    }

    pub fn cluster_time(&self, now: Duration) -> Option<Duration> {
        let &(_, offset) = self.samples.iter().min()?;
        Some(Duration::from_micros((now.as_micros() as u64).saturating_add_signed(offset)))
    }
}

#[cfg(test)]
mod tests {
    use worldmesh_base::time::Time;

    use super::*;

    #[test]
    fn a_ping_that_was_held_up_one_way_does_not_move_the_clock() {
        let at = Duration::from_micros;
        let mut clock = Clock::default();
        let ahead = 7_000_000;
        for (sent, up, down) in
            [(0, 90_000, 20_000), (250_000, 20_000, 20_000), (500_000, 20_000, 200_000)]
        {
            assert_eq!(clock.poll_ping(at(sent)), Some(Ping(sent)));
            assert_eq!(clock.poll_ping(at(sent + 1)), None);
            clock.handle_pong(at(sent + up + down), Pong(Ping(sent), Time(ahead + sent + up)));
        }
        assert_eq!(clock.round_trip(), Some(Duration::from_millis(40)));
        assert_eq!(clock.cluster_time(at(1_000_000)), Some(Duration::from_secs(8)));
    }
}
