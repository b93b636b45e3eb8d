//! The virtual clock, and a seeded network on it. Links keep their order and lose nothing, but two
//! links race, and one that is cut holds what is sent on it. Datagrams overtake each other, and some
//! are lost.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use worldmesh_base::id::RequestId;
use worldmesh_base::id::{ClientId, ProcessId};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Time;
use worldmesh_bots::excuses::Span;
use worldmesh_game::JobOutcome;
use worldmesh_gateway::Effect;
use worldmesh_store::{Candidate, Reply, Request};

use crate::BotId;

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

/// How long after the end of a cut or a freeze a link may take to flow again.
const RECOVERY: Duration = Duration::from_millis(100);

pub enum ScheduledEvent {
    Timeout(ProcessId),
    /// The oldest thing on that lane is due.
    Arrival(Lane),
    Datagram(Lane, Box<Packet>),
    /// The process with that pid, which has no id yet, tries for the lease or asks to join.
    Application(u32),
    /// The standby with that pid sees that leader exit.
    LeaderExit(u32, Box<Candidate>),
    /// A bot's probe of the gateway of that connection is refused.
    ProbeRefused(ClientId, String),
    /// A slow tick is over.
    Rested(ProcessId),
    Lifeline(ProcessId),
    /// A bot in the queue asks for its ticket again.
    BotAsks(BotId),
    BotTick(BotId, ClientId),
    /// A bot looks whether its gateway has fallen silent.
    BotLook(BotId, ClientId),
    Direct,
}

pub enum Packet {
    /// A message between processes, encoded as on a real link.
    Frame(Vec<u8>),
    Request(Request),
    Reply(Reply),
    JobOutcome(RequestId, JobOutcome),
    Up(Upstream),
    Down(Effect),
}

pub enum Upstream {
    Connect,
    Stream(Vec<u8>),
    Datagram(Vec<u8>),
    Disconnect { may_resume: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Process(ProcessId),
    Store,
    /// The store's end of the connections for queries, which overtake other requests and are overtaken.
    StoreReader,
    Jobs,
    /// The client's end of one connection.
    Client(ClientId),
}

/// A path on which order is kept: from the one to the other.
pub type Lane = (Place, Place);

#[derive(Default)]
struct Traffic {
    packet: VecDeque<Packet>,
    /// How much of it came due while the lane was blocked.
    overdue: usize,
    last_arrival: Time,
}

pub struct Network {
    pub now: Time,
    pub links: Links,
    pub random: ChaCha8Rng,
    /// Nothing passes on these lanes, nor to or from these places.
    pub cuts: Set<Lane>,
    pub frozen: Set<Place>,
    /// What is sent to these waits.
    pub busy: Set<Place>,
    /// Each cut so far by its ends, and each freeze or outage by its place twice.
    pub silences: Vec<([Place; 2], Span)>,
    /// By time, and then in the order scheduled.
    agenda: BTreeMap<(Time, u64), ScheduledEvent>,
    scheduled: u64,
    lanes: Table<Lane, Traffic>,
}

impl Network {
    pub fn new(links: Links, seed: u64) -> Self {
        let (now, cuts, frozen, busy, silences, agenda, scheduled, lanes) = Default::default();
        let random = ChaCha8Rng::seed_from_u64(seed);
        Self { now, links, random, cuts, frozen, busy, silences, agenda, scheduled, lanes }
    }

    pub fn schedule(&mut self, at: Time, event: ScheduledEvent) {
        self.scheduled += 1;
        self.agenda.insert((at.max(self.now), self.scheduled), event);
    }

    /// It arrives after its delay. A datagram may be lost instead.
    pub fn send(&mut self, lane: Lane, packet: Packet) {
        let Links { cluster_delay, client_delay, store_delay, datagram_loss } = self.links.clone();
        let at = self.now
            + match packet {
                Packet::Frame(_) => self.draw(cluster_delay),
                Packet::Request(_) | Packet::Reply(_) | Packet::JobOutcome(..) => {
                    self.draw(store_delay) / 2
                }
                Packet::Up(_) | Packet::Down(_) => self.draw(client_delay),
            };
        if let Packet::Up(Upstream::Datagram(_)) | Packet::Down(Effect::Datagram(_)) = packet {
            if !self.random.random_bool(datagram_loss) && !self.is_blocked(lane) {
                self.schedule(at, ScheduledEvent::Datagram(lane, packet.into()));
            }
            return;
        }
        let traffic = self.lanes.entry(lane).or_default();
        traffic.packet.push_back(packet);
        traffic.last_arrival = traffic.last_arrival.max(at);
        let at = traffic.last_arrival;
        self.schedule(at, ScheduledEvent::Arrival(lane));
    }

    /// Nothing that is sent on the lane from now on arrives before that much time has passed.
    pub fn stall(&mut self, lane: Lane, span: Duration) {
        let traffic = self.lanes.entry(lane).or_default();
        traffic.last_arrival = traffic.last_arrival.max(self.now + span);
    }

    /// What a broken link's next dial takes, with its handshakes.
    pub fn draw_redial(&mut self) -> Duration {
        (0..6).map(|_| self.draw(self.links.cluster_delay.clone())).sum()
    }

    pub fn begin_silence(&mut self, places: [Place; 2]) {
        self.silences.push((places, Span::since(self.now)));
    }

    pub fn end_silence(&mut self, places: [Place; 2]) {
        for (_, span) in self.silences.iter_mut().filter(|it| it.0 == places) {
            span.until = span.until.min(self.now);
        }
    }

    pub fn is_blocked(&self, lane: Lane) -> bool {
        self.is_cut(lane) || self.busy.contains(&lane.1)
    }

    pub fn is_cut(&self, (from, to): Lane) -> bool {
        self.frozen.contains(&from) || self.frozen.contains(&to) || self.cuts.contains(&(from, to))
    }

    /// What has arrived, unless the lane is blocked.
    pub fn receive(&mut self, lane: Lane) -> Option<Packet> {
        let is_blocked = self.is_blocked(lane);
        let traffic = self.lanes.get_mut(&lane)?;
        traffic.overdue += usize::from(is_blocked);
        traffic.packet.pop_front_if(|_| !is_blocked)
    }

    /// Call it when a cut or a freeze has ended.
    pub fn release(&mut self) {
        self.release_within(RECOVERY);
    }

    pub fn release_within(&mut self, span: Duration) {
        for index in 0..self.lanes.len() {
            let lane = *self.lanes.get_index(index).expect("it is in range").0;
            if self.lanes[index].overdue > 0 && !self.is_blocked(lane) {
                let at = self.now + self.draw(Duration::ZERO..=span);
                for _ in 0..std::mem::take(&mut self.lanes[index].overdue) {
                    self.schedule(at, ScheduledEvent::Arrival(lane));
                }
            }
        }
    }

    /// The process has crashed. On each of its lanes, the last of what it sent may never have left.
    pub fn lose_unsent(&mut self, place: Place) {
        for (_, traffic) in self.lanes.iter_mut().filter(|(lane, _)| lane.0 == place) {
            traffic.packet.truncate(self.random.random_range(0..=traffic.packet.len()));
        }
    }

    pub fn forget(&mut self, place: Place) {
        self.lanes.retain(|&(from, to), _| from != place && to != place);
    }

    pub fn draw(&mut self, range: RangeInclusive<Duration>) -> Duration {
        self.random.random_range(range)
    }

    /// Moves the clock on to the next happening, or to `limit` if that comes first.
    pub fn next_by(&mut self, limit: Time) -> Option<ScheduledEvent> {
        let next = self.agenda.first_entry().filter(|entry| entry.key().0 <= limit);
        self.now = next.as_ref().map_or(limit, |entry| entry.key().0);
        next.map(|entry| entry.remove())
    }
}
