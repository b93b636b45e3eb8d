//! A whole cluster and its bots in one process, on a virtual clock. These are the cores that run in
//! production, and a seed replays exactly.

mod clients;
mod network;
mod processes;
mod puppets;
mod reading;
mod shape;
mod tampering;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use worldmesh_client::{EntityId, Point};
use worldmesh_gateway::Effect;
use worldmesh_shared::config::{ConfigError, Sources};
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::{Game, Setup};
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::member::STOP_TIMEOUT;
use worldmesh_shared::message::Message;
use worldmesh_shared::net::decode_frame;
use worldmesh_shared::table::Table;
use worldmesh_shared::ticket::TicketSigner;
use worldmesh_shared::time::{Tick, Time};
use worldmesh_store::{Reply, Request, SqliteStore};

use clients::VirtualClient;
pub use network::Links;
use network::{Happening, Network};
use processes::{AnyCore, Process};
pub use reading::Seen;
pub use shape::Shape;

use crate::books::{Books, audited};
use crate::director::{Director, Phase};
use crate::report::Report;
use crate::scenario::{Part, Scenario, Stage};

/// A body that stalls for longer is a violation.
const MAX_GAP: Duration = Duration::from_secs(1);
const DIRECT_INTERVAL: Duration = Duration::from_millis(50);
/// `run_until` looks at its condition this often.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// One bot in a virtual cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BotId(usize);

type Tamper = Box<dyn FnMut(ProcessId, &mut Message) -> bool>;
type TamperDownstream = Box<dyn FnMut(BotId, &mut Vec<Effect>)>;
type TamperStore = Box<dyn FnMut(Request, &mut SqliteStore) -> Reply>;

/// A cluster that runs only when it is told to, and as fast as it can be computed.
pub struct VirtualCluster<G: Game> {
    setup: Arc<Setup<G>>,
    network: Network,
    shape: Shape,
    store: SqliteStore,
    tickets: TicketSigner,
    master: ProcessId,
    processes: Table<ProcessId, Process<G>>,
    /// In the order of starting.
    gateways: Vec<ProcessId>,
    clients: Table<BotId, VirtualClient>,
    /// The bots that play another player than their own.
    players: Table<BotId, EntityId>,
    /// Where each bot that a test steers is walking to.
    goals: Table<BotId, Rc<Cell<Option<Point>>>>,
    director: Director,
    next_sample: Time,
    tamper: Option<Tamper>,
    tamper_downstream: Option<TamperDownstream>,
    tamper_store: Option<TamperStore>,
}

impl<G: Game> VirtualCluster<G> {
    /// Starts a cluster, and runs it until it takes players.
    pub fn new(game: G, shape: Shape) -> Result<Self, ConfigError> {
        Self::on_store(game, shape, SqliteStore::in_memory().expect("there is memory for a store"))
    }

    /// Stops the cluster cleanly, and starts it again on the same store, with this version of the game
    /// or another. Bots join as the same players as before, in the same order.
    pub fn restart<H: Game>(mut self, game: H) -> Result<VirtualCluster<H>, ConfigError> {
        for role in [Role::Gateway, Role::ObjectServer, Role::Node] {
            let peers = self.with_master(|master, _| master.processes());
            let ids: Vec<_> =
                peers.iter().filter(|peer| peer.role == role).map(|peer| peer.id).collect();
            ids.iter().for_each(|&id| self.stop(id));
            self.run_until(STOP_TIMEOUT, |cluster| {
                ids.iter().all(|id| !cluster.processes.contains_key(id))
            });
        }
        VirtualCluster::on_store(game, self.shape, self.store)
    }

    fn on_store(game: G, shape: Shape, store: SqliteStore) -> Result<Self, ConfigError> {
        let setup =
            Sources { overrides: shape.settings.clone(), ..Sources::default() }.load(game)?;
        let mut cluster = Self {
            setup: setup.into(),
            network: Network::new(shape.links.clone(), shape.seed),
            shape: shape.clone(),
            store,
            tickets: TicketSigner::from_seed(&[0; 32]),
            master: ProcessId::default(),
            processes: Table::default(),
            gateways: Vec::new(),
            clients: Table::default(),
            players: Table::default(),
            goals: Table::default(),
            director: Director::new(None, MAX_GAP),
            next_sample: Time(0),
            tamper: None,
            tamper_downstream: None,
            tamper_store: None,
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
        let bots: Vec<_> = self.director.cast(parts).map(BotId).collect();
        self.let_in(&bots);
        bots
    }

    fn let_in(&mut self, bots: &[BotId]) {
        if bots.first() == Some(&BotId(0)) {
            self.network.schedule(self.network.now + DIRECT_INTERVAL, Happening::Direct);
        }
        self.direct();
        let has_started = |client: &VirtualClient| {
            client.session.as_ref().is_some_and(|s| s.me().last_input() > 0)
        };
        self.run_until(Duration::from_secs(30), |cluster| {
            let mut clients = bots.iter().filter_map(|bot| cluster.clients.get(bot));
            cluster.director.phase() != Phase::Joining
                && clients.all(|client| !client.is_connected || has_started(client))
        });
    }

    /// Plays a scenario with so many bots for `duration`, and reports with its audit.
    pub fn play(&mut self, scenario: &mut dyn Scenario, bots: usize, duration: Duration) -> Report {
        let (next, regions) = (
            BotId(self.director.cast(Vec::new()).start),
            self.with_master(|master, _| master.regions()),
        );
        let first = self.player(next);
        self.cast(scenario.cast(&Stage::new(
            first,
            bots,
            self.shape.seed,
            self.setup.world.bounds(),
            &regions,
        )));
        self.run_for(duration);
        let report = audited(self.finish(), scenario, |scenario, waits| {
            self.run_for(Duration::from_secs(waits.into()));
            scenario.audit(&mut Books::of_store(&mut self.store))
        });
        report.expect("a store in memory can be read")
    }

    /// Runs for `span` of virtual time.
    pub fn run_for(&mut self, span: Duration) {
        Vec::from_iter(self.goals.keys().copied()).into_iter().for_each(|bot| self.flush(bot));
        let limit = self.network.now + span;
        while let Some(happening) = self.network.next_by(limit) {
            self.dispatch(happening);
        }
    }

    /// Runs until the middle of that tick, by when the nodes have run it.
    pub fn run_to_tick(&mut self, tick: u64) {
        let rate = self.setup.world.rate();
        let now = self.with_master(|master, now| master.cluster_time(now));
        self.run_for(rate.start_of(Tick(tick)) + rate.period() / 2 - now);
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

    /// Stops the bots, has them compare their views, logs them out, and reports. A hook that has failed
    /// is among the violations.
    pub fn finish(&mut self) -> Report {
        self.director.cut();
        self.network.schedule(self.network.now, Happening::Direct);
        while self.director.phase() != Phase::Over {
            self.run_for(DIRECT_INTERVAL);
        }
        self.run_for(Duration::from_secs(1));
        (self.director.tally.report.hook_failures, self.director.tally.first_hook_failure) =
            self.hook_failures();
        self.director.report()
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
                let reply = match &mut self.tamper_store {
                    Some(serve) => serve(request, &mut self.store),
                    None => request.perform(&mut self.store),
                };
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
