//! The harness: its state, how it starts, and the loop that moves virtual time on.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::id::{ClientId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{Tick, Time};
use worldmesh_bots::director::{Director, Phase};
use worldmesh_bots::runner::Runner;
use worldmesh_bots::scenario::{Part, Scenario, Stage, StageInternals, StandIn};
use worldmesh_bots::{Ground, Report, audited};
use worldmesh_client::{EntityId, SpaceId};
use worldmesh_cluster::member::STOP_TIMEOUT;
use worldmesh_cluster::message::Message;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_cluster::ticket::TicketSigner;
use worldmesh_config::ConfigError;
use worldmesh_game::{AnyGame, Setup};
use worldmesh_gateway::Effect;
use worldmesh_map::MapInternals;
use worldmesh_master_core::TicketOffer;
use worldmesh_store::{Reply, Request, SqliteStore};

use crate::clients::{VirtualClient, VirtualConnection};
use crate::joining::Applicant;
use crate::network::{Lane, Network, Packet, Place, ScheduledEvent};
use crate::patches::Builds;
use crate::processes::{Process, StoreTrouble};
use crate::referee::Referee;
use crate::shape::Shape;
use crate::slowness::HangingHook;
use crate::steered_bots::Orders;
use crate::usage::Usage;

/// A body that stalls for longer is a violation.
const MAX_GAP: Duration = Duration::from_secs(1);
const DIRECT_INTERVAL: Duration = Duration::from_millis(50);
/// The first of January 2030, in UTC.
const FIRST_START: Duration = Duration::from_secs(1_893_456_000);
/// `run_until` looks at its condition this often.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// One bot in a virtual cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BotId(pub(crate) usize);

type Tamper = Box<dyn FnMut(ProcessId, &mut Message) -> bool>;
type TamperDownstream = Box<dyn FnMut(BotId, &mut Vec<Effect>)>;
type TamperStore = Box<dyn FnMut(Request, &mut SqliteStore) -> Reply>;

/// A cluster that runs only when it is told to, and as fast as it can be computed.
pub struct Simulation {
    /// That of the last master, under its latest edition.
    pub(crate) setup: Arc<Setup>,
    pub(crate) builds: Builds,
    pub(crate) network: Network,
    pub(crate) shape: Shape,
    pub(crate) store: SqliteStore,
    pub(crate) store_trouble: StoreTrouble,
    /// What the store's clock read as the virtual one began, since 1970, and how far a fault has set it ahead.
    pub(crate) start_time: Duration,
    pub(crate) store_clock_lead: Duration,
    /// A later one for a job replaces an earlier.
    pub(crate) stand_ins: Vec<StandIn>,
    pub(crate) tickets: TicketSigner,
    /// The last to have won the lease.
    pub(crate) master: ProcessId,
    pub(crate) processes: Table<ProcessId, Process>,
    /// By pid.
    pub(crate) applicants: Table<u32, Applicant>,
    pub(crate) last_pid: u32,
    pub(crate) endings: Vec<(ProcessId, Role, Ending)>,
    /// The processes that have ended on a machine that still answers for them.
    pub(crate) exited: Set<ProcessId>,
    /// The hook failures of processes that run no more.
    pub(crate) past_failures: (u64, Option<String>),
    pub(crate) links: Table<ClientId, VirtualConnection>,
    pub(crate) clients: Table<BotId, VirtualClient>,
    /// The bots that stand in the queue.
    pub(crate) queued: Table<BotId, Runner>,
    pub(crate) turned_away: Vec<Runner>,
    /// The bots that play another player than their own.
    pub(crate) players: Table<BotId, EntityId>,
    pub(crate) names: Table<EntityId, String>,
    /// For the bots that are not to ask the master.
    pub(crate) offers: Table<BotId, TicketOffer>,
    /// What each bot that a test steers has yet to do.
    pub(crate) orders: Table<BotId, Orders>,
    pub(crate) director: Director,
    pub(crate) next_sample: Time,
    pub(crate) next_staffing: Time,
    pub(crate) referee: Option<Referee>,
    pub(crate) hanging_hook: Option<HangingHook>,
    pub(crate) tamper: Option<Tamper>,
    pub(crate) tamper_downstream: Option<TamperDownstream>,
    pub(crate) tamper_store: Option<TamperStore>,
    pub(crate) usage: Option<Table<ProcessId, Usage>>,
}

impl Simulation {
    /// Starts a cluster, and runs it until it takes players.
    pub fn new(game: impl Into<AnyGame>, shape: Shape) -> Result<Self, ConfigError> {
        Ok(Self::of(shape.load(&game.into())?, shape))
    }

    pub(crate) fn of(setup: Arc<Setup>, shape: Shape) -> Self {
        let store = SqliteStore::in_memory().expect("there is memory for a store");
        Self::on_store(setup, shape, (store, FIRST_START), Vec::new())
    }

    /// Stops the cluster cleanly, and starts it again on the same store, with this version of the game
    /// or another. Bots join as the same players as before, in the same order.
    pub fn restart(self, game: impl Into<AnyGame>) -> Result<Self, ConfigError> {
        self.restart_after(game, Duration::ZERO)
    }

    /// The same, with so much real time between the stop and the start.
    pub fn restart_after(
        mut self,
        game: impl Into<AnyGame>,
        pause: Duration,
    ) -> Result<Self, ConfigError> {
        for role in
            [Role::Gateway, Role::ObjectServer, Role::Node, Role::MapServer, Role::NodeMaster]
        {
            for id in self.running(role) {
                self.stop(id);
            }
            self.run_until(STOP_TIMEOUT, |cluster| cluster.running(role).is_empty());
        }
        let start_time = self.store_time() + pause;
        Ok(Simulation::on_store(
            self.shape.load(&game.into())?,
            self.shape,
            (self.store, start_time),
            self.stand_ins,
        ))
    }

    pub(crate) fn on_store(
        setup: Arc<Setup>,
        shape: Shape,
        (store, start_time): (SqliteStore, Duration),
        stand_ins: Vec<StandIn>,
    ) -> Self {
        let has_map = setup.world.has_maps();
        let geometry = setup.world.map(SpaceId::WORLD).map(|map| map.geometry().clone());
        let ground = Ground::new(setup.world.bounds(), geometry);
        let mut cluster = Self {
            builds: Builds::new(setup.clone()),
            setup,
            network: Network::new(shape.links.clone(), shape.seed),
            shape: shape.clone(),
            store,
            store_trouble: StoreTrouble::default(),
            start_time,
            store_clock_lead: Duration::ZERO,
            stand_ins,
            tickets: TicketSigner::from_seed(&[0; 32]),
            master: ProcessId::default(),
            processes: Table::default(),
            applicants: Table::default(),
            last_pid: 0,
            endings: Vec::new(),
            exited: Set::default(),
            past_failures: (0, None),
            links: Table::default(),
            clients: Table::default(),
            queued: Table::default(),
            turned_away: Vec::new(),
            players: Table::default(),
            names: Table::default(),
            offers: Table::default(),
            orders: Table::default(),
            director: Director::new(ground, None, MAX_GAP),
            next_sample: Time(0),
            next_staffing: Time(0),
            referee: None,
            hanging_hook: None,
            tamper: None,
            tamper_downstream: None,
            tamper_store: None,
            usage: None,
        };
        for (role, count) in [
            (Role::NodeMaster, 1),
            (Role::Node, shape.nodes),
            (Role::ObjectServer, shape.object_servers + shape.pools.len()),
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

    pub(crate) fn let_in(&mut self, bots: &[BotId]) {
        if bots.first() == Some(&BotId(0)) {
            self.network.schedule(self.network.now + DIRECT_INTERVAL, ScheduledEvent::Direct);
        }
        self.direct();
        let has_started = |client: &VirtualClient| {
            client.connection.session().is_some_and(|it| !it.has_body() || it.me().last_input() > 0)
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
        self.stand_ins.extend(scenario.stand_ins());
        self.cast(scenario.cast(&stage));
        self.run_for(duration);
        self.finish_with(scenario)
    }

    /// For the next so many bots.
    pub fn stage(&mut self, bots: usize) -> Stage {
        let next = BotId(self.director.cast(Vec::new()).start);
        let regions = self.with_master(|master, _| master.regions());
        Stage::new(self.player(next), bots, self.shape.seed, self.director.ground.clone(), &regions)
    }

    /// As [`Self::finish`], with the scenario's audit.
    pub fn finish_with(&mut self, scenario: &mut dyn Scenario) -> Report {
        let report = audited(self.finish(), scenario, |scenario, waits| {
            self.run_for(Duration::from_secs(waits.into()));
            scenario.audit(&mut self.books())
        });
        report.expect("a store in memory can be read")
    }

    /// Runs for `span` of virtual time.
    pub fn run_for(&mut self, span: Duration) {
        for bot in Vec::from_iter(self.orders.keys().copied()) {
            self.flush(bot);
        }
        let limit = self.network.now + span;
        while let Some(event) = self.network.next_by(limit) {
            self.dispatch(event);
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
        self.network.schedule(self.network.now, ScheduledEvent::Direct);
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

    pub(crate) fn dispatch(&mut self, event: ScheduledEvent) {
        match event {
            ScheduledEvent::Timeout(id) => self.wake_at_alarm(id),
            ScheduledEvent::Arrival(lane) => {
                if let Some(packet) = self.network.receive(lane) {
                    self.deliver(lane, packet);
                }
            }
            ScheduledEvent::Datagram(lane, _) if self.network.is_blocked(lane) => {}
            ScheduledEvent::Datagram(lane, packet) => self.deliver(lane, *packet),
            ScheduledEvent::Application(pid) => self.apply(pid),
            ScheduledEvent::LeaderExit(pid, leader) => self.note_leader_exit(pid, *leader),
            ScheduledEvent::ProbeRefused(link, gateway) => self.refuse_probe(link, &gateway),
            ScheduledEvent::Rested(id) => self.finish_slow_tick(id),
            ScheduledEvent::Lifeline(id) => self.vouch_for(id),
            ScheduledEvent::BotAsks(bot) => self.ask_again(bot),
            ScheduledEvent::BotTick(bot, login) => self.tick_bot(bot, login),
            ScheduledEvent::BotLook(bot, login) => self.look_for_silence(bot, login),
            ScheduledEvent::Direct => {
                self.direct();
                self.network.schedule(self.network.now + DIRECT_INTERVAL, ScheduledEvent::Direct);
            }
        }
    }

    pub(crate) fn deliver(&mut self, lane: Lane, packet: Packet) {
        use Place::{Client, Process};
        match (lane, packet) {
            ((Process(from), Process(to)), Packet::Frame(frame)) => {
                self.reach_process(from, to, &frame)
            }
            ((Process(from), _), Packet::Request(request)) => self.reach_store(from, request),
            ((_, Process(to)), Packet::Reply(reply)) => {
                self.with_process(to, |core, now| core.handle_store(now, reply));
            }
            ((_, Process(to)), Packet::JobOutcome(key, outcome)) => {
                self.with_process(to, |core, now| core.handle_job(now, key, outcome));
            }
            ((Client(line), _), Packet::Up(upstream)) => self.reach_gateway(line, upstream),
            ((_, Client(line)), Packet::Down(effect)) => self.reach_bot(line, effect),
            _ => unreachable!("each cargo has its kind of lane"),
        }
    }

    pub(crate) fn direct(&mut self) {
        let now = self.network.now;
        if now >= self.next_sample
            && let Some((cluster, regions)) =
                self.ask_master(|master, now| (master.cluster(now), master.regions()))
        {
            self.next_sample = now + Duration::from_secs(1);
            self.director.note_sample(now, &cluster, regions);
        }
        self.note_serving_processes();
        for bot in self.director.advance(now) {
            self.log_in(bot);
        }
    }
}
