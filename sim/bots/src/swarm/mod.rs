//! Runs bots as real clients against a running cluster, all on one thread.

mod active_bots;
mod connections;
mod fault_observer;
mod queued_bots;

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::{Instant, MissedTickBehavior, interval_at};
use worldmesh_admin_api::{Cluster, Node, Region};
use worldmesh_base::time::{TickRate, Time};
use worldmesh_client::{EntityId, Point, SpaceId};
use worldmesh_net::{Clock, READ_INTERVAL};

use crate::admin::{Admin, AdminError};
use crate::director::{Director, Phase};
use crate::excuses::Excuses;
use crate::ground::Ground;
use crate::report::Report;
use crate::scenario::Part;
use crate::serving::ProcessAssignments;
use active_bots::ActiveBots;
pub use connections::Transport;
use fault_observer::FaultObserver;
use queued_bots::QueuedBots;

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
    /// Rates are measured only after this.
    pub warm_up: Duration,
    pub expects_faults: bool,
    pub transport: Transport,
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

struct Run {
    admin: Admin,
    first_player: EntityId,
    clock: Clock,
    director: RefCell<Director>,
    sightings: RefCell<FaultObserver>,
}

impl Swarm {
    pub async fn run(
        self,
        mut on_progress: impl AsyncFnMut(Progress),
    ) -> Result<Report, AdminError> {
        let Self {
            admin,
            ground,
            parts,
            duration,
            max_gap,
            warm_up,
            expects_faults,
            transport,
            first_player,
        } = self;
        let mut director = Director::new(ground, Some(duration), max_gap);
        director.tally.excuses = expects_faults.then(Excuses::default);
        director.warm_up = Some(warm_up).filter(|span| !span.is_zero());
        director.cast(parts);
        let run = Run {
            admin,
            first_player,
            clock: Clock::start(),
            director: director.into(),
            sightings: RefCell::default(),
        };
        let first = run.sample().await?;
        let rate = TickRate { hz: first.cluster.tick_hz };
        on_progress(first).await;
        let watch = async {
            let mut seconds = interval_at(Instant::now() + SAMPLE_INTERVAL, SAMPLE_INTERVAL);
            seconds.set_missed_tick_behavior(MissedTickBehavior::Skip);
            loop {
                seconds.tick().await;
                // Play goes on without a master, and the bots will tell if it does not.
                if let Ok(progress) = run.sample().await {
                    on_progress(progress).await;
                }
            }
        };
        tokio::select! { () = run.lead(ActiveBots::new(rate, transport)) => {}, () = watch => {} }
        let _ = run.sample().await;
        Ok(run.director.borrow().report())
    }
}

impl Run {
    async fn sample(&self) -> Result<Progress, AdminError> {
        let read = |admin: &Admin| {
            let world = (admin.get("cluster")?, admin.get("nodes")?, admin.get("regions")?);
            Ok((world, admin.get("processes")?, admin.get("shards")?, admin.get("events")?))
        };
        let (world, processes, owners, events): (_, Vec<_>, _, _) = self.admin.call(read).await?;
        let (cluster, nodes, mut regions): (Cluster, _, Vec<Region>) = world;
        let mut director = self.director.borrow_mut();
        let now = self.clock.now();
        self.sightings.borrow_mut().count_deaths(events, &mut director);
        self.sightings.borrow_mut().note_faults(now, &cluster, &processes, &mut director);
        director.note_serving_processes(
            now,
            ProcessAssignments {
                processes,
                regions: regions.clone(),
                owners,
                border_zone: cluster.border_zone,
            },
        );
        regions.retain(|region| region.space == SpaceId::WORLD);
        director.note_sample(now, &cluster, regions.clone());
        let phase = director.phase();
        let elapsed = director.elapsed(now);
        let bots = director.positions();
        Ok(Progress { phase, elapsed, bots, cluster, nodes, regions })
    }

    async fn lead(&self, mut active_bots: ActiveBots) {
        let mut lobby = QueuedBots::new(self.admin.clone(), self.first_player);
        let mut next_advance = Time(0);
        let mut end = Time::NEVER;
        while self.clock.now() < end {
            let next_turn = active_bots.next_tick().min(self.clock.now() + READ_INTERVAL);
            tokio::time::sleep_until(self.clock.instant_of(next_turn)).await;
            // Bots that are behind must not keep the run's other tasks waiting.
            tokio::task::yield_now().await;
            let director = &mut *self.director.borrow_mut();
            let now = self.clock.now();
            if now >= next_advance {
                next_advance = now + ADVANCE_INTERVAL;
                for bot in director.advance(now) {
                    lobby.add(now, bot);
                }
            }
            lobby.turn(now, &mut active_bots, director);
            active_bots.turn(self.clock, director);
            if director.phase() == Phase::Over && active_bots.is_empty() {
                end = end.min(now + WIND_DOWN);
            }
        }
    }
}
