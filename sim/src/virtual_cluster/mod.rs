//! A whole cluster and its bots in one process, on a virtual clock. These are the cores that run in
//! production, and a seed replays exactly.

mod chaos;
mod clients;
mod faults;
mod inquest;
mod joining;
mod network;
mod processes;
mod puppets;
mod reading;
mod referee;
mod shape;
mod slowness;
mod staff;
mod tampering;
mod usage;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use worldmesh_client::{EntityId, Point, SpaceId};
use worldmesh_gateway::Effect;
use worldmesh_node_master::admin::Offer;
use worldmesh_shared::config::ConfigError;
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::{Game, Setup};
use worldmesh_shared::id::{ClientId, ProcessId};
use worldmesh_shared::member::STOP_TIMEOUT;
use worldmesh_shared::message::Message;

use worldmesh_shared::process::{Core, Ending};
use worldmesh_shared::script::{Scripts, check_reload};
use worldmesh_shared::table::Table;
use worldmesh_shared::ticket::TicketSigner;
use worldmesh_shared::time::{Tick, Time};
use worldmesh_store::{Reply, Request, SqliteStore};

pub use chaos::{Chaos, Exercise, Trial};
use clients::{Line, VirtualClient};
use joining::Applicant;
use network::{Cargo, Happening, Lane, Network};
pub use network::{Links, Place};
use processes::{Process, StoreTrouble};
pub use reading::Seen;
use referee::Referee;
pub use shape::Shape;
use slowness::Curse;
pub use usage::Usage;

use crate::books::{Books, audited};
use crate::director::{Director, Phase};
use crate::ground::Ground;
use crate::report::Report;
use crate::runner::Runner;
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
    store_trouble: StoreTrouble,
    store_clock_lead: Duration,
    tickets: TicketSigner,
    /// The last to have won the lease.
    master: ProcessId,
    processes: Table<ProcessId, Process<G>>,
    /// By pid.
    applicants: Table<u32, Applicant>,
    last_pid: u32,
    endings: Vec<(ProcessId, Role, Ending)>,
    /// The hook failures of processes that run no more.
    past_failures: (u64, Option<String>),
    lines: Table<ClientId, Line>,
    clients: Table<BotId, VirtualClient>,
    /// The bots that stand in the queue.
    queued: Table<BotId, Runner>,
    turned_away: Vec<Runner>,
    /// The bots that play another player than their own.
    players: Table<BotId, EntityId>,
    /// For the bots that are not to ask the master.
    offers: Table<BotId, Offer>,
    /// Where each bot that a test steers is walking to.
    goals: Table<BotId, Rc<Cell<Option<Point>>>>,
    director: Director,
    next_sample: Time,
    next_staffing: Time,
    referee: Option<Referee>,
    curse: Option<Curse>,
    tamper: Option<Tamper>,
    tamper_downstream: Option<TamperDownstream>,
    tamper_store: Option<TamperStore>,
    usage: Option<Table<ProcessId, Usage>>,
}

impl<G: Game> VirtualCluster<G> {
    /// Starts a cluster, and runs it until it takes players.
    pub fn new(game: G, shape: Shape) -> Result<Self, ConfigError> {
        Ok(Self::of(shape.load(game)?, shape))
    }

    fn of(setup: Arc<Setup<G>>, shape: Shape) -> Self {
        Self::on_store(setup, shape, SqliteStore::in_memory().expect("there is memory for a store"))
    }

    /// Stops the cluster cleanly, and starts it again on the same store, with this version of the game
    /// or another. Bots join as the same players as before, in the same order.
    pub fn restart<H: Game>(mut self, game: H) -> Result<VirtualCluster<H>, ConfigError> {
        for role in
            [Role::Gateway, Role::ObjectServer, Role::Node, Role::MapServer, Role::NodeMaster]
        {
            self.running(role).into_iter().for_each(|id| self.stop(id));
            self.run_until(STOP_TIMEOUT, |cluster| cluster.running(role).is_empty());
        }
        Ok(VirtualCluster::on_store(self.shape.load(game)?, self.shape, self.store))
    }

    fn on_store(setup: Arc<Setup<G>>, shape: Shape, store: SqliteStore) -> Self {
        let terrain = setup.world.terrain(SpaceId::WORLD).cloned();
        let (has_map, ground) = (terrain.is_some(), Ground::new(setup.world.bounds(), terrain));
        let mut cluster = Self {
            setup,
            network: Network::new(shape.links.clone(), shape.seed),
            shape: shape.clone(),
            store,
            store_trouble: StoreTrouble::default(),
            store_clock_lead: Duration::ZERO,
            tickets: TicketSigner::from_seed(&[0; 32]),
            master: ProcessId::default(),
            processes: Table::default(),
            applicants: Table::default(),
            last_pid: 0,
            endings: Vec::new(),
            past_failures: (0, None),
            lines: Table::default(),
            clients: Table::default(),
            queued: Table::default(),
            turned_away: Vec::new(),
            players: Table::default(),
            offers: Table::default(),
            goals: Table::default(),
            director: Director::new(ground, None, MAX_GAP),
            next_sample: Time(0),
            next_staffing: Time(0),
            referee: None,
            curse: None,
            tamper: None,
            tamper_downstream: None,
            tamper_store: None,
            usage: None,
        };
        for (role, count) in [
            (Role::NodeMaster, 1),
            (Role::Node, shape.nodes),
            (Role::ObjectServer, shape.object_servers),
            (Role::Gateway, shape.gateways),
            (Role::MapServer, has_map.into()),
        ] {
            for _ in 0..count {
                cluster.launch(role);
                cluster.run_for(Duration::from_micros(1300));
            }
        }
        let is_ready = |cluster: &mut Self| cluster.applicants.is_empty() && cluster.status().ready;
        cluster.run_until(Duration::from_secs(20), is_ready);
        cluster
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
            client.presence.session.as_ref().is_some_and(|s| s.me().last_input() > 0)
        };
        self.run_until(Duration::from_secs(30), |cluster| {
            let mut clients = bots.iter().filter_map(|bot| cluster.clients.get(bot));
            cluster.director.phase() != Phase::Joining
                && bots.iter().all(|bot| !cluster.queued.contains_key(bot))
                && clients.all(|client| !client.is_connected || has_started(client))
        });
    }

    /// Plays a scenario with so many bots for `duration`, and reports with its audit.
    pub fn play(&mut self, scenario: &mut dyn Scenario, bots: usize, duration: Duration) -> Report {
        let stage = self.stage(bots);
        self.cast(scenario.cast(&stage));
        self.run_for(duration);
        self.finish_with(scenario)
    }

    /// For the next so many bots.
    #[doc(hidden)]
    pub fn stage(&mut self, bots: usize) -> Stage {
        let next = BotId(self.director.cast(Vec::new()).start);
        let regions = self.with_master(|master, _| master.regions());
        Stage::new(self.player(next), bots, self.shape.seed, self.director.ground.clone(), &regions)
    }

    /// As [`Self::finish`], with the scenario's audit.
    #[doc(hidden)]
    pub fn finish_with(&mut self, scenario: &mut dyn Scenario) -> Report {
        let report = audited(self.finish(), scenario, |scenario, waits| {
            self.run_for(Duration::from_secs(waits.into()));
            scenario.audit(&mut Books::of_store(&mut self.store))
        });
        report.expect("a store in memory can be read")
    }

    /// Reads `game.scripts` again as `reload` does, and runs until every process has switched. Returns
    /// the first tick of the new scripts, or why they are refused.
    pub fn reload(&mut self) -> Result<u64, String> {
        let Setup { world, config, .. } = &*self.setup;
        let scripts =
            Arc::new(Scripts::read(config.scripts().ok_or("`game.scripts` is not set")?)?);
        check_reload(world, config, &scripts)?;
        self.with_master(|master, now| master.reload(now, scripts))
            .map_err(|why| why.to_string())?;
        let look = |cluster: &mut Self| cluster.with_master(|master, now| master.scripts(now));
        self.run_until(STOP_TIMEOUT, |cluster| look(cluster).running);
        Ok(look(self).from_tick.0)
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
        let mut report = self.director.report();
        report.violations.extend(self.referee.iter().flat_map(Referee::violations));
        report
    }

    fn dispatch(&mut self, happening: Happening) {
        match happening {
            Happening::Timeout(id) => self.wake_at_alarm(id),
            Happening::Arrival(lane) => {
                self.network.receive(lane).into_iter().for_each(|cargo| self.deliver(lane, cargo))
            }
            Happening::Datagram(lane, _) if self.network.is_blocked(lane) => {}
            Happening::Datagram(lane, cargo) => self.deliver(lane, *cargo),
            Happening::Application(pid) => self.apply(pid),
            Happening::Rested(id) => self.finish_slow_tick(id),
            Happening::Lifeline(id) => self.vouch_for(id),
            Happening::BotAsks(bot) => self.ask_again(bot),
            Happening::BotTick(bot, login) => self.tick_bot(bot, login),
            Happening::BotLook(bot, login) => self.look_for_silence(bot, login),
            Happening::Direct => {
                self.direct();
                self.network.schedule(self.network.now + DIRECT_INTERVAL, Happening::Direct);
            }
        }
    }

    fn deliver(&mut self, lane: Lane, cargo: Cargo) {
        use Place::{Client, Process};
        match (lane, cargo) {
            ((Process(from), Process(to)), Cargo::Frame(frame)) => {
                self.reach_process(from, to, &frame)
            }
            ((Process(from), _), Cargo::Request(request)) => self.reach_store(from, request),
            ((_, Process(to)), Cargo::Reply(reply)) => {
                self.with_process(to, |core, now| core.handle_store(now, reply));
            }
            ((Client(line), _), Cargo::Up(upstream)) => self.reach_gateway(line, upstream),
            ((_, Client(line)), Cargo::Down(effect)) => self.reach_bot(line, effect),
            _ => unreachable!("each cargo has its kind of lane"),
        }
    }

    fn direct(&mut self) {
        let now = self.network.now;
        if now >= self.next_sample
            && let Some((cluster, regions)) =
                self.ask_master(|master, now| (master.cluster(now), master.regions()))
        {
            self.next_sample = now + Duration::from_secs(1);
            self.director.note_sample(now, &cluster, regions);
        }
        self.note_staffing();
        self.director.advance(now).into_iter().for_each(|bot| self.log_in(bot));
    }
}
