//! A whole cluster and its bots in one process, on a virtual clock. These are the cores that run in
//! production, and a seed replays exactly.

mod clients;
mod network;
mod processes;

use std::sync::Arc;
use std::time::Duration;

use worldmesh_client::{EntityId, Event, Session};
use worldmesh_gateway::Effect;
use worldmesh_node_master::Master;
use worldmesh_shared::body::BodyState;
use worldmesh_shared::config::{ConfigError, Sources};
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::{Game, Setup};
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::message::Message;
use worldmesh_shared::net::decode_frame;
use worldmesh_shared::table::Table;
use worldmesh_shared::ticket::TicketSigner;
use worldmesh_shared::time::Time;
use worldmesh_store::MemoryStore;

use clients::VirtualClient;
pub use network::Links;
use network::{Happening, Network, Upstream};
use processes::{AnyCore, Process};

use crate::director::{Director, Phase};
use crate::report::Report;
use crate::scenario::Part;

/// A body that stalls for longer is a violation.
const MAX_GAP: Duration = Duration::from_secs(1);
const DIRECT_INTERVAL: Duration = Duration::from_millis(50);
/// `run_until` looks at its condition this often.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What a virtual cluster is made of.
#[derive(Debug, Clone)]
pub struct Shape {
    /// How many nodes it starts with.
    pub nodes: usize,
    /// How many gateways.
    pub gateways: usize,
    /// How many object servers.
    pub object_servers: usize,
    /// Decides every delay and loss.
    pub seed: u64,
    /// How its network behaves.
    pub links: Links,
    /// Each `KEY=VALUE`, as for `--set`.
    pub settings: Vec<String>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            nodes: 4,
            gateways: 2,
            object_servers: 2,
            seed: 0,
            links: Links::default(),
            settings: Vec::new(),
        }
    }
}

/// One bot in a virtual cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BotId(usize);

type Tamper = Box<dyn FnMut(ProcessId, &mut Message) -> bool>;
type TamperDownstream = Box<dyn FnMut(BotId, &mut Vec<Effect>)>;

/// A cluster that runs only when it is told to, and as fast as it can be computed.
pub struct VirtualCluster<G: Game> {
    setup: Arc<Setup<G>>,
    network: Network,
    store: MemoryStore,
    tickets: TicketSigner,
    master: ProcessId,
    processes: Table<ProcessId, Process<G>>,
    /// In the order of starting.
    gateways: Vec<ProcessId>,
    clients: Table<BotId, VirtualClient>,
    /// The bots that play another player than their own.
    players: Table<BotId, EntityId>,
    director: Director,
    next_sample: Time,
    tamper: Option<Tamper>,
    tamper_downstream: Option<TamperDownstream>,
}

impl<G: Game> VirtualCluster<G> {
    /// Starts a cluster, and runs it until it takes players.
    pub fn new(game: G, shape: Shape) -> Result<Self, ConfigError> {
        let setup = Sources { overrides: shape.settings, ..Sources::default() }.load(game)?;
        let mut cluster = Self {
            setup: setup.into(),
            network: Network::new(shape.links, shape.seed),
            store: MemoryStore::default(),
            tickets: TicketSigner::from_seed(&[0; 32]),
            master: ProcessId::default(),
            processes: Table::default(),
            gateways: Vec::new(),
            clients: Table::default(),
            players: Table::default(),
            director: Director::new(None, MAX_GAP),
            next_sample: Time(0),
            tamper: None,
            tamper_downstream: None,
        };
        cluster.start_master();
        for (role, count) in [
            (Role::Node, shape.nodes),
            (Role::ObjectServer, shape.object_servers),
            (Role::Gateway, shape.gateways),
        ] {
            for _ in 0..count {
                cluster.run_for(Duration::from_micros(1300));
                cluster.start(role);
            }
        }
        cluster.run_until(Duration::from_secs(10), |cluster| cluster.status().ready);
        Ok(cluster)
    }

    /// Adds bots, and runs until the scenario's clock has started and they stand at their starts.
    pub fn cast(&mut self, parts: Vec<Part>) -> Vec<BotId> {
        let bots = self.cast_without_waiting(parts);
        let has_started = |client: &VirtualClient| {
            client.session.as_ref().is_some_and(|s| s.me().last_input() > 0)
        };
        self.run_until(Duration::from_secs(30), |cluster| {
            let mut clients = bots.iter().filter_map(|bot| cluster.clients.get(bot));
            cluster.director.phase() != Phase::Joining
                && clients.all(|client| !client.is_connected || has_started(client))
        });
        bots
    }

    fn cast_without_waiting(&mut self, parts: Vec<Part>) -> Vec<BotId> {
        let bots: Vec<_> = self.director.cast(parts).map(BotId).collect();
        if bots.first() == Some(&BotId(0)) {
            self.network.schedule(self.network.now + DIRECT_INTERVAL, Happening::Direct);
        }
        self.direct();
        bots
    }

    /// Runs for `span` of virtual time.
    pub fn run_for(&mut self, span: Duration) {
        let limit = self.network.now + span;
        while let Some(happening) = self.network.next_by(limit) {
            self.dispatch(happening);
        }
    }

    /// Runs until `condition` holds. False if it still does not after `patience`.
    pub fn run_until(
        &mut self,
        patience: Duration,
        mut condition: impl FnMut(&mut Self) -> bool,
    ) -> bool {
        let limit = self.network.now + patience;
        while !condition(self) {
            if self.network.now >= limit {
                return false;
            }
            self.run_for(POLL_INTERVAL);
        }
        true
    }

    /// Stops the bots, has them compare their views, logs them out, and reports.
    pub fn finish(&mut self) -> Report {
        self.director.cut();
        self.network.schedule(self.network.now, Happening::Direct);
        while self.director.phase() != Phase::Over {
            self.run_for(DIRECT_INTERVAL);
        }
        self.run_for(Duration::from_secs(1));
        self.director.report()
    }

    /// What the bot's client knows. It panics for a bot that never got in.
    pub fn session(&self, bot: BotId) -> &Session {
        self.clients[&bot].session.as_ref().expect("the bot has been welcomed")
    }

    /// Logs a bot out.
    pub fn disconnect(&mut self, bot: BotId) {
        self.hang_up(bot, None);
    }

    /// Every body that a node is simulating, with that node and the game's fields.
    pub fn bodies(&mut self) -> impl Iterator<Item = (ProcessId, &BodyState, &G::Fields)> {
        let nodes =
            self.processes.iter_mut().filter_map(|(&id, process)| match &mut process.core {
                AnyCore::Node(node) => Some((id, &*node.duty())),
                _ => None,
            });
        nodes.flat_map(|(id, node)| node.bodies().map(move |(state, fields)| (id, state, fields)))
    }

    fn dispatch(&mut self, happening: Happening) {
        match happening {
            Happening::Timeout(id) => {
                if self
                    .processes
                    .get_mut(&id)
                    .is_some_and(|process| process.silence_alarm(self.network.now))
                {
                    self.with_process(id, AnyCore::handle_timeout);
                }
            }
            Happening::Message { from, to, frame } => {
                let message = decode_frame(&frame[4..]).expect("what was encoded decodes");
                self.with_process(to, |core, now| core.core().handle_message(now, from, message));
            }
            Happening::Store(id, request) => {
                let reply = request.perform(&mut self.store);
                self.with_process(id, |core, now| core.handle_store(now, reply));
            }
            Happening::ToGateway(bot, upstream) => self.reach_gateway(bot, upstream),
            Happening::ToBot(bot, effect) => self.reach_bot(bot, effect),
            Happening::BotTick(bot) => self.tick_bot(bot),
            Happening::Direct => {
                self.direct();
                self.network.schedule(self.network.now + DIRECT_INTERVAL, Happening::Direct);
            }
        }
    }

    fn direct(&mut self) {
        let now = self.network.now;
        if now >= self.next_sample {
            self.next_sample = now + Duration::from_secs(1);
            let (cluster, regions) =
                self.with_master(|master, now| (master.cluster(now), master.regions()));
            self.director.note_sample(now, &cluster, regions);
        }
        self.director.advance(now).into_iter().for_each(|bot| self.log_in(bot));
    }
}

/// For testing the engine itself.
#[doc(hidden)]
impl<G: Game> VirtualCluster<G> {
    pub fn with_master<T>(&mut self, call: impl FnOnce(&mut Master, Time) -> T) -> T {
        let call = |core: &mut AnyCore<G>, now| match core {
            AnyCore::Master(master) => call(master, now),
            _ => unreachable!("the master's id is the master's"),
        };
        self.with_process(self.master, call).expect("the master runs")
    }

    pub fn status(&mut self) -> worldmesh_node_master::admin::api::Cluster {
        self.with_master(|master, now| master.cluster(now))
    }

    pub fn links(&mut self) -> &mut Links {
        &mut self.network.links
    }

    /// Asks a process to stop, as SIGTERM does.
    pub fn stop(&mut self, id: ProcessId) {
        self.with_process(id, |core, now| core.core().handle_stop(now));
    }

    /// Ends a process at once, as SIGKILL does.
    pub fn kill(&mut self, id: ProcessId) {
        self.processes.shift_remove(&id);
    }

    /// Adds a bot that logs in as the same player as `earlier`.
    pub fn cast_again(&mut self, earlier: BotId, part: Part) -> BotId {
        let bot = BotId(self.director.cast(vec![part]).start);
        self.players.insert(bot, self.player(earlier));
        self.direct();
        bot
    }

    pub fn is_connected(&self, bot: BotId) -> bool {
        self.clients[&bot].is_connected
    }

    /// The bot reads and sends nothing. Its datagrams are lost, and its stream waits.
    pub fn pause(&mut self, bot: BotId) {
        self.clients[&bot].paused.get_or_insert_default();
    }

    pub fn resume(&mut self, bot: BotId) {
        let waiting = self.clients[&bot].paused.take().unwrap_or_default();
        self.clients[&bot].bot.excuse_absence();
        self.reach_bot(bot, Effect::Stream(waiting));
    }

    /// Who has entered and left the bot's view since the last call. The first call starts the record.
    pub fn take_history(&mut self, bot: BotId) -> Vec<Event> {
        self.clients[&bot].history.replace(Vec::new()).unwrap_or_default()
    }

    /// Sends bytes as the bot, past its client library.
    pub fn send_raw(&mut self, bot: BotId, bytes: Vec<u8>, as_datagram: bool) {
        self.reach_gateway(
            bot,
            if as_datagram { Upstream::Datagram(bytes) } else { Upstream::Stream(bytes) },
        );
    }

    /// Shows each message between processes to `tamper`, with its addressee. False drops it.
    pub fn tamper(&mut self, tamper: impl FnMut(ProcessId, &mut Message) -> bool + 'static) {
        self.tamper = Some(Box::new(tamper));
    }

    /// Lets `tamper` replace each thing that a gateway sends to a bot with any number of others.
    pub fn tamper_downstream(&mut self, tamper: impl FnMut(BotId, &mut Vec<Effect>) + 'static) {
        self.tamper_downstream = Some(Box::new(tamper));
    }

    /// Every trace of an entity in any process: a body, a frozen copy or a record.
    pub fn traces(&mut self) -> Vec<EntityId> {
        let mut traces: Vec<_> = self.bodies().map(|(_, state, _)| state.id).collect();
        for process in self.processes.values_mut() {
            match &mut process.core {
                AnyCore::Node(node) => traces.extend(node.duty().frozen()),
                AnyCore::ObjectServer(server) => traces.extend(server.duty().entities()),
                AnyCore::Master(_) | AnyCore::Gateway(_) => {}
            }
        }
        traces
    }
}
