//! Runs bots as real QUIC clients against a running cluster, all on one thread.

mod lines;
mod troupe;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use worldmesh_client::{EntityId, Point, SpaceId};
use worldmesh_node_master::admin::api::{Cluster, Node, Region, TicketRequest};
use worldmesh_shared::net::Clock;
use worldmesh_shared::net::port::READ_INTERVAL;
use worldmesh_shared::time::{TickRate, Time};

use crate::admin::{Admin, AdminError};
use crate::director::{Director, Phase};
use crate::ground::Ground;
use crate::report::Report;
use crate::scenario::Part;
use troupe::Troupe;

const MAX_LOGINS_AT_ONCE: usize = 24;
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
}

impl Swarm {
    pub async fn run(
        self,
        mut on_progress: impl AsyncFnMut(Progress),
    ) -> Result<Report, AdminError> {
        let Self { admin, ground, parts, duration, max_gap, warm_up, expects_faults, first_player } =
            self;
        let mut director = Director::new(ground, Some(duration), max_gap);
        director.tally.expects_faults = expects_faults;
        director.warm_up = Some(warm_up).filter(|span| !span.is_zero());
        director.cast(parts);
        let run = Run { admin, first_player, clock: Clock::start(), director: director.into() };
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
        tokio::select! { () = run.lead(Troupe::new(rate)) => {}, () = watch => {} }
        let _ = run.sample().await;
        Ok(run.director.borrow().report())
    }
}

impl Run {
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

    async fn lead(&self, mut troupe: Troupe) {
        let (mut waiting, mut asking, mut invited) =
            (VecDeque::new(), JoinSet::new(), std::collections::BTreeMap::new());
        let (mut next_advance, mut end) = (Time(0), Time::NEVER);
        while self.clock.now() < end {
            tokio::time::sleep(READ_INTERVAL).await;
            let (director, now) = (&mut *self.director.borrow_mut(), self.clock.now());
            if now >= next_advance {
                next_advance = now + ADVANCE_INTERVAL;
                waiting.extend(director.advance(now));
            }
            while asking.len() + troupe.entering() < MAX_LOGINS_AT_ONCE
                && let Some(bot) = waiting.pop_front()
            {
                let (admin, index) = (self.admin.clone(), bot.index);
                asking.spawn_blocking({
                    let ticket =
                        TicketRequest::for_bot(EntityId(self.first_player.0 + index as u64));
                    move || (index, admin.invite(ticket))
                });
                invited.insert(index, bot);
            }
            while let Some(Ok((index, invitation))) = asking.try_join_next() {
                match invitation.map(|invitation| (invited.remove(&index), invitation)) {
                    Ok((bot, invitation)) => {
                        troupe.enter(bot.expect("each is invited once"), invitation, now, director)
                    }
                    Err(error) => director.note_gone(index, Some(error.to_string())),
                }
            }
            troupe.turn(self.clock, director);
            if director.phase() == Phase::Over && troupe.is_empty() {
                end = end.min(now + WIND_DOWN);
            }
        }
    }
}
