//! What the engine's own tests do to a cluster. None of it is for games.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Time;
use worldmesh_bots::scenario::Part;
use worldmesh_client::EntityId;
use worldmesh_cluster::admission::{EntryAnswer, EntryRequest};
use worldmesh_cluster::message::Message;
use worldmesh_cluster::ticket::Ticket;
use worldmesh_game::body_state::BodyState;
use worldmesh_gateway::{Effect, JobRunner};
use worldmesh_master_core::{Master, TicketOffer};
use worldmesh_protocol::fields::AnyFields;
use worldmesh_store::{Reply, Request, SqliteStore};

use crate::network::{Place, Upstream};
use crate::processes::AnyCore;
use crate::referee::{FrameModel, Referee, TimerModel};
use crate::steered_bots::{Orders, SteeredBot};
use crate::{BotId, Links, Simulation};

impl Simulation {
    pub fn with_master<T>(&mut self, call: impl FnOnce(&mut Master, Time) -> T) -> T {
        self.ask_master(call).expect("a master leads")
    }

    /// `None` if the last master to have won the lease has ended, or is frozen.
    pub fn ask_master<T>(&mut self, call: impl FnOnce(&mut Master, Time) -> T) -> Option<T> {
        let call = |core: &mut AnyCore, now| match core {
            AnyCore::Master(master) => call(master, now),
            _ => unreachable!("the master's id is the master's"),
        };
        let is_frozen = self.network.frozen.contains(&Place::Process(self.master));
        (!is_frozen).then(|| self.with_process(self.master, call))?
    }

    pub fn status(&mut self) -> worldmesh_admin_api::Cluster {
        self.with_master(|master, now| master.cluster(now))
    }

    pub fn links(&mut self) -> &mut Links {
        &mut self.network.links
    }

    /// Adds a bot that logs in as the same player as `earlier`.
    pub fn cast_again(&mut self, earlier: BotId, part: Part) -> BotId {
        let bot = BotId(self.director.cast(vec![part]).start);
        self.players.insert(bot, self.player(earlier));
        self.direct();
        bot
    }

    /// Asks to enter at that login server, and runs until the master has answered or a second has passed.
    pub fn request_entry(
        &mut self,
        login: ProcessId,
        entry_request: EntryRequest,
    ) -> Option<EntryAnswer> {
        let with_login_core = |cluster: &mut Self, entry_request: Option<EntryRequest>| {
            cluster.with_process(login, |core, now| {
                let AnyCore::Login(member) = core else { panic!("{login} is no login server") };
                if let Some(entry_request) = entry_request {
                    member.with(now, |login_core, cx| login_core.request_entry(cx, entry_request));
                }
                member.role_logic().poll_entry_answers().pop()
            })?
        };
        let mut verdict = with_login_core(self, Some(entry_request));
        self.run_until(Duration::from_secs(1), |cluster| {
            verdict = verdict.take().or_else(|| with_login_core(cluster, None));
            verdict.is_some()
        });
        verdict.map(|(_, verdict)| verdict)
    }

    /// Adds a bot that shows this ticket at that gateway, and returns at once.
    pub fn present(&mut self, ticket: Ticket, gateway: &str) -> BotId {
        let bot = BotId(self.director.cast(vec![Part::of(SteeredBot(Orders::default()))]).start);
        self.players.insert(bot, ticket.player);
        self.offers.insert(bot, TicketOffer { ticket, gateways: vec![gateway.into()] });
        self.direct();
        bot
    }

    /// The bot's clock runs so many times as fast as it should, and it acts that much more often.
    pub fn set_bot_clock_rate(&mut self, bot: BotId, rate: f64) {
        self.clients[&bot].clock_rate = rate;
    }

    /// The bot reads and sends nothing. Its datagrams are lost, and its stream waits.
    pub fn pause(&mut self, bot: BotId) {
        self.clients[&bot].paused.get_or_insert_default();
    }

    pub fn resume(&mut self, bot: BotId) {
        let waiting = self.clients[&bot].paused.take().unwrap_or_default();
        self.clients[&bot].bot.excuse_absence();
        if let Some(line) = self.clients[&bot].link {
            self.reach_bot(line, Effect::Stream(waiting));
        }
    }

    /// Has `serve` answer each request to the store, which it may do wrongly.
    pub fn tamper_store(
        &mut self,
        serve: impl FnMut(Request, &mut SqliteStore) -> Reply + 'static,
    ) {
        self.tamper_store = Some(Box::new(serve));
    }

    /// From now on each fault excuses the bots that it touches, and a referee watches every step.
    pub fn expect_faults(&mut self) {
        self.director.tally.excuses.get_or_insert_default();
        if self.referee.is_none() {
            const READABLE: &str = "a store in memory can be read";
            let referee = self.referee.insert(Referee::default());
            referee.timers = TimerModel::of_store(&mut self.store).expect(READABLE);
            referee.frames = FrameModel::of_store(&mut self.store).expect(READABLE);
        }
    }

    pub fn store(&mut self) -> &mut SqliteStore {
        &mut self.store
    }

    /// Every body that a node is simulating, with that node and the game's fields.
    pub fn states(&mut self) -> impl Iterator<Item = (ProcessId, &BodyState, &dyn AnyFields)> {
        let nodes =
            self.processes.iter_mut().filter_map(|(&id, process)| match &mut process.core {
                AnyCore::Node(node) => Some((id, &*node.role_logic())),
                _ => None,
            });
        nodes.flat_map(|(id, node)| node.bodies().map(move |(state, fields)| (id, state, fields)))
    }

    /// Sends bytes as the bot, past its client library.
    pub fn send_raw(&mut self, bot: BotId, bytes: Vec<u8>, as_datagram: bool) {
        let upstream =
            if as_datagram { Upstream::Datagram(bytes) } else { Upstream::Stream(bytes) };
        if let Some(link) = self.clients[&bot].link {
            self.reach_gateway(link, upstream);
        }
    }

    /// Shows each message between processes to `tamper`, with its addressee. False drops it.
    pub fn tamper(&mut self, tamper: impl FnMut(ProcessId, &mut Message) -> bool + 'static) {
        self.tamper = Some(Box::new(tamper));
    }

    /// Lets `tamper` replace each thing that a gateway sends to a bot with any number of others.
    pub fn tamper_downstream(&mut self, tamper: impl FnMut(BotId, &mut Vec<Effect>) + 'static) {
        self.tamper_downstream = Some(Box::new(tamper));
    }

    /// For the gateways that run now.
    pub fn set_job_runner(&mut self, job_runner: JobRunner) {
        for process in self.processes.values_mut() {
            if let AnyCore::Gateway(gateway) = &mut process.core {
                gateway.role_logic().job_runner = job_runner;
            }
        }
    }

    /// Every trace of an entity in any process: a body, a frozen copy or a record.
    pub fn traces(&mut self) -> Vec<EntityId> {
        let mut traces: Vec<_> = self.states().map(|(_, state, _)| state.id).collect();
        for process in self.processes.values_mut() {
            match &mut process.core {
                AnyCore::Node(node) => traces.extend(node.role_logic().frozen()),
                AnyCore::ObjectServer(server) => traces.extend(server.role_logic().entities()),
                _ => {}
            }
        }
        traces
    }
}
