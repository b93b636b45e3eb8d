//! Runs bots as real QUIC clients against a running cluster, all on one thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{Instant, MissedTickBehavior, interval, interval_at};
use worldmesh_client::{Client, Connector, EntityId, Point, SpaceId};
use worldmesh_node_master::admin::api::{Cluster, Node, Region, TicketRequest};
use worldmesh_shared::net::Clock;
use worldmesh_shared::time::Time;

use crate::admin::{Admin, AdminError};
use crate::director::{Director, Phase};
use crate::ground::Ground;
use crate::report::Report;
use crate::runner::Runner;
use crate::scenario::Part;

const MAX_LOGINS_AT_ONCE: usize = 24;
/// Bots share sockets, which spares system calls. Each still has its own connection.
const BOTS_PER_SOCKET: usize = 64;
/// Bots tick at this many phases, spread over the tick as real clients are. A phase for each bot
/// would cost both sides a wake-up for every packet.
const PHASES: u32 = 7;
const ADVANCE_INTERVAL: Duration = Duration::from_millis(50);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// Time for the last goodbyes to leave, and for the master to hear of the last handoffs.
const WIND_DOWN: Duration = Duration::from_millis(200);

pub struct Swarm {
    pub admin: Admin,
    pub ground: Ground,
    pub parts: Vec<Part>,
    pub duration: Duration,
    /// A body that stalls for longer is a violation.
    pub max_gap: Duration,
    pub expects_faults: bool,
    /// The bots are this player and those after it.
    pub first_player: EntityId,
}

/// The state of a run, given out once a second.
pub struct Progress {
    pub phase: Phase,
    pub elapsed: Duration,
    /// Where the bots that are in the world stand.
    pub bots: Vec<Point>,
    pub cluster: Cluster,
    pub nodes: Vec<Node>,
    /// Those of the open world.
    pub regions: Vec<Region>,
}

/// What all the bots' tasks share.
struct Troupe {
    admin: Admin,
    first_player: EntityId,
    clock: Clock,
    director: RefCell<Director>,
    logins: Semaphore,
    sockets: RefCell<Vec<Option<Connector>>>,
}

impl Swarm {
    pub async fn run(
        self,
        mut on_progress: impl AsyncFnMut(Progress),
    ) -> Result<Report, AdminError> {
        let Self { admin, ground, parts, duration, max_gap, expects_faults, first_player } = self;
        let sockets = RefCell::new(vec![None; parts.len().div_ceil(BOTS_PER_SOCKET)]);
        let mut director = Director::new(ground, Some(duration), max_gap);
        director.tally.expects_faults = expects_faults;
        director.cast(parts);
        let (clock, logins) = (Clock::start(), Semaphore::new(MAX_LOGINS_AT_ONCE));
        let troupe = Rc::new(Troupe {
            admin,
            first_player,
            clock,
            director: director.into(),
            logins,
            sockets,
        });
        on_progress(troupe.sample().await?).await;

        let watch = async {
            let mut seconds = interval_at(Instant::now() + SAMPLE_INTERVAL, SAMPLE_INTERVAL);
            seconds.set_missed_tick_behavior(MissedTickBehavior::Skip);
            loop {
                seconds.tick().await;
                // Play goes on without a master, and the bots will tell if it does not.
                if let Ok(progress) = troupe.sample().await {
                    on_progress(progress).await;
                }
            }
        };
        LocalSet::new()
            .run_until(async {
                tokio::select! { () = troupe.clone().lead() => {}, () = watch => {} }
            })
            .await;
        let _ = troupe.sample().await;
        Ok(troupe.director.borrow().report())
    }
}

impl Troupe {
    async fn sample(&self) -> Result<Progress, AdminError> {
        let read =
            |admin: &Admin| Ok((admin.get("cluster")?, admin.get("nodes")?, admin.get("regions")?));
        let (cluster, nodes, mut regions): (_, _, Vec<Region>) = self.admin.call(read).await?;
        regions.retain(|region| region.space == SpaceId::WORLD);
        let (mut director, now) = (self.director.borrow_mut(), self.clock.now());
        director.note_sample(now, &cluster, regions.clone());
        let (phase, elapsed, bots) =
            (director.phase(), director.elapsed(now), director.positions());
        Ok(Progress { phase, elapsed, bots, cluster, nodes, regions })
    }

    async fn lead(self: Rc<Self>) {
        let (mut bots, mut beat) = (JoinSet::new(), interval(ADVANCE_INTERVAL));
        while self.director.borrow().phase() != Phase::Over {
            beat.tick().await;
            for bot in self.director.borrow_mut().advance(self.clock.now()) {
                bots.spawn_local(self.clone().live(bot));
            }
        }
        bots.join_all().await;
        tokio::time::sleep(WIND_DOWN).await;
    }

    async fn live(self: Rc<Self>, mut bot: Runner) {
        let outcome = match self.log_in(bot.index).await {
            Ok(client) => self.play(&mut bot, client).await.map_err(|error| error.to_string()),
            Err(why) => Err(why.to_string()),
        };
        self.director.borrow_mut().note_gone(bot.index, outcome.err());
    }

    async fn log_in(&self, index: usize) -> Result<Client, Box<dyn std::error::Error>> {
        let _turn = self.logins.acquire().await?;
        let ticket = TicketRequest::for_bot(EntityId(self.first_player.0 + index as u64));
        let invitation = self.admin.call(move |admin| admin.invite(ticket)).await?;
        let socket = match &mut self.sockets.borrow_mut()[index / BOTS_PER_SOCKET] {
            Some(socket) => socket.clone(),
            vacant => vacant.insert(Connector::new(&invitation)?).clone(),
        };
        Ok(socket.connect(&invitation).await?)
    }

    async fn play(
        &self,
        bot: &mut Runner,
        mut client: Client,
    ) -> Result<(), worldmesh_client::Error> {
        self.director.borrow_mut().note_connected(
            self.clock.now(),
            bot.index,
            client.session().me().id,
        );
        let period = client.session().world().tick;
        let phase = period * (bot.index as u32 % PHASES) / PHASES;
        let mut ticks = interval_at(self.clock.instant_of(Time(0) + phase), period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let is_tick = tokio::select! {
                biased;
                outcome = client.exchange() => outcome.map(|()| false)?,
                _ = ticks.tick() => true,
            };
            let (session, director, now) =
                (client.session_mut(), &mut self.director.borrow_mut(), self.clock.now());
            while let Some(event) = session.poll_event() {
                bot.observe(now, &event, session, director);
            }
            if is_tick && !bot.tick(now, session, director) {
                return Ok(());
            }
        }
    }
}
