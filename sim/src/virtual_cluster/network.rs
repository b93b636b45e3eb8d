//! The virtual clock, and a seeded network on it. Links keep their order and lose nothing, but two
//! links race. Datagrams overtake each other, and some are lost.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use worldmesh_gateway::Effect;
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::table::Table;
use worldmesh_shared::time::Time;
use worldmesh_store::Request;

use super::BotId;

/// How the virtual network behaves. Each message's delay is drawn from its range.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Links {
    /// Between two processes.
    pub cluster_delay: RangeInclusive<Duration>,
    /// Between a client and its gateway.
    pub client_delay: RangeInclusive<Duration>,
    /// For one request to the store.
    pub store_delay: RangeInclusive<Duration>,
    /// The share of datagrams that are lost, each way.
    pub datagram_loss: f64,
}

impl Default for Links {
    fn default() -> Self {
        let millis = |low, high| Duration::from_millis(low)..=Duration::from_millis(high);
        Self {
            cluster_delay: millis(0, 10),
            client_delay: millis(5, 60),
            store_delay: millis(1, 20),
            datagram_loss: 0.02,
        }
    }
}

pub enum Happening {
    Timeout(ProcessId),
    /// Encoded, as on a real link.
    Message {
        from: ProcessId,
        to: ProcessId,
        frame: Vec<u8>,
    },
    Store(ProcessId, Request),
    ToGateway(BotId, Upstream),
    ToBot(BotId, Effect),
    BotTick(BotId),
    Direct,
}

pub enum Upstream {
    Connect,
    Stream(Vec<u8>),
    Datagram(Vec<u8>),
    Disconnect,
}

/// A path on which order is kept.
#[derive(PartialEq, Eq, Hash)]
enum Lane {
    Link(ProcessId, ProcessId),
    Store(ProcessId),
    Up(BotId),
    Down(BotId),
}

pub struct Network {
    pub now: Time,
    pub links: Links,
    random: ChaCha8Rng,
    /// By time, and then in the order scheduled.
    agenda: BTreeMap<(Time, u64), Happening>,
    scheduled: u64,
    last_arrivals: Table<Lane, Time>,
}

impl Network {
    pub fn new(links: Links, seed: u64) -> Self {
        let random = ChaCha8Rng::seed_from_u64(seed);
        Self {
            now: Time(0),
            links,
            random,
            agenda: BTreeMap::new(),
            scheduled: 0,
            last_arrivals: Table::default(),
        }
    }

    pub fn schedule(&mut self, at: Time, happening: Happening) {
        self.scheduled += 1;
        self.agenda.insert((at.max(self.now), self.scheduled), happening);
    }

    /// Schedules something that travels, after its delay. A datagram may be lost instead.
    pub fn send(&mut self, happening: Happening) {
        let Links { cluster_delay, client_delay, store_delay, datagram_loss } = self.links.clone();
        let (delay, lane) = match &happening {
            Happening::Message { from, to, .. } => (cluster_delay, Some(Lane::Link(*from, *to))),
            Happening::Store(process, _) => (store_delay, Some(Lane::Store(*process))),
            Happening::ToGateway(_, Upstream::Datagram(_))
            | Happening::ToBot(_, Effect::Datagram(_)) => (client_delay, None),
            Happening::ToGateway(bot, _) => (client_delay, Some(Lane::Up(*bot))),
            Happening::ToBot(bot, _) => (client_delay, Some(Lane::Down(*bot))),
            Happening::Timeout(_) | Happening::BotTick(_) | Happening::Direct => {
                unreachable!("timers do not travel")
            }
        };
        let mut at = self.now + self.draw(delay);
        match lane {
            Some(lane) => {
                let last = self.last_arrivals.entry(lane).or_default();
                at = at.max(*last);
                *last = at;
            }
            None if self.random.random_bool(datagram_loss) => return,
            None => {}
        }
        self.schedule(at, happening);
    }

    pub fn draw(&mut self, range: RangeInclusive<Duration>) -> Duration {
        self.random.random_range(range)
    }

    /// Moves the clock on to the next happening, or to `limit` if that comes first.
    pub fn next_by(&mut self, limit: Time) -> Option<Happening> {
        let next = self.agenda.first_entry().filter(|entry| entry.key().0 <= limit);
        self.now = next.as_ref().map_or(limit, |entry| entry.key().0);
        next.map(|entry| entry.remove())
    }
}
