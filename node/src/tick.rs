//! One tick of a node: read the neighbours' feeds, simulate every body, publish, and hand over.
//!
//! The mirror changes only before and after the bodies run. So every hook reads the world as of the
//! tick before, whichever node holds what it reads, and in whatever order bodies run.

use std::time::Duration;

use worldmesh_shared::aoi::Departure;
use worldmesh_shared::body::BodyState;
use worldmesh_shared::game::{Effects, Game, Spawn};
use worldmesh_shared::id::{EntityId, Epoch, ProcessId, scramble};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{Destination, OwnBody, ToGateway, ToNode, ToObjectServer};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::table::Table;
use worldmesh_shared::time::Tick;

use crate::borders::Standing;
use crate::held::{Held, Stage};
use crate::load::{BODY_WORK, GHOST_WORK, TICK_WORK, Work};
use crate::node::Node;

/// A body that is behind, after a handoff or a stall, runs at most this many ticks at once. The
/// rest are skipped and counted, so that an overloaded node does not fall ever further behind.
const MAX_CATCH_UP_TICKS: u64 = 10;
/// A login or a teleport can land just after the layout has changed. The body waits this long for
/// the node's ghosts, and then catches up.
const MAX_COLD_TICKS: u64 = 2;
/// Beyond it, spawns are refused. Bodies that are handed over are always taken.
const MAX_BODIES: usize = 500_000;
/// Keeps what a node's crash loses under a second.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(800);

/// What the bodies' ticks have left for the node to do.
struct Aftermath<F> {
    spawns: Vec<(EntityId, Spawn<F>, Pose)>,
    despawns: Vec<EntityId>,
    away: Vec<(EntityId, Standing)>,
    own_bodies: Table<ProcessId, Vec<OwnBody>>,
    checkpoints: Vec<EntityId>,
}

impl<G: Game> Node<G> {
    pub(crate) fn run_tick(&mut self, cx: &mut Context) {
        let previous = std::mem::replace(&mut self.tick, self.setup.world.rate().tick_at(cx.now));
        self.work = Work { bodies: 0, overhead: TICK_WORK };
        self.apply_feeds_before(self.tick);
        let is_warm = self.borders.has_warmed_to(cx.directory.layout.version);
        let Aftermath { spawns, despawns, mut away, own_bodies, checkpoints } =
            self.simulate(previous, is_warm);

        for (id, spawn, parent) in spawns {
            away.extend(self.spawn(cx, id, spawn, parent).map(|standing| (id, standing)));
        }
        despawns.into_iter().for_each(|id| self.release(cx, id, Destination::Nowhere));
        self.hand_over(cx, away);
        checkpoints.into_iter().for_each(|id| self.checkpoint(cx, id));

        self.mirror.settle(self.tick);
        let diffs = self.publisher.flush();
        diffs.values().for_each(|diff| self.mirror.apply_diff(cx.id, diff));
        self.subscribers.publish(diffs, self.tick, |to, feed| cx.send(to, feed));
        own_bodies
            .into_iter()
            .for_each(|(gateway, bodies)| cx.send(gateway, ToGateway::OwnBodies(bodies)));
        self.taken.drain(..).for_each(|(node, lease)| cx.send(node, ToNode::Taken(lease)));
    }

    /// A neighbour may run a tick before this node does. Its feed then waits for the next.
    pub(crate) fn apply_feeds_before(&mut self, tick: Tick) {
        for (source, feed) in self.waiting_feeds.extract_if(.., |(_, feed)| feed.tick < tick) {
            match self.mirror.apply_feed(source, &feed) {
                Ok(changes) => self.work.overhead += GHOST_WORK * changes as u64,
                Err(error) => tracing::error!(%source, %error, "a feed is damaged"),
            }
        }
    }

    fn simulate(&mut self, previous: Tick, is_warm: bool) -> Aftermath<G::Fields> {
        let (setup, world) = (&*self.setup, &self.setup.world);
        let room = MAX_BODIES.saturating_sub(self.bodies.len());
        let effects = Effects {
            spawns: Vec::new(),
            despawn: false,
            teleport: None,
            work: 0,
            room,
            found: Vec::new(),
        };
        let mut stage = Stage { setup, mirror: &self.mirror, look: &mut self.look, effects };
        let mut after = Aftermath {
            spawns: Vec::new(),
            despawns: Vec::new(),
            away: Vec::new(),
            own_bodies: Table::default(),
            checkpoints: Vec::new(),
        };
        let interval = world.rate().ticks_in(CHECKPOINT_INTERVAL);

        for (&id, held) in &mut self.bodies {
            held.is_newcomer &= !is_warm && self.tick - held.state.tick <= MAX_COLD_TICKS;
            if held.is_newcomer {
                continue;
            }
            let skipped = (self.tick - held.state.tick).saturating_sub(MAX_CATCH_UP_TICKS);
            self.skipped_ticks += skipped;
            held.state.tick = held.state.tick + skipped;
            let before = held.state.pose;
            // Ticks that remain after a teleport are for the node that can see where it went.
            while held.state.tick < self.tick
                && !stage.effects.despawn
                && held.state.pose.teleports == before.teleports
            {
                stage.effects.work = BODY_WORK;
                held.simulate(&mut stage);
                held.work = stage.effects.work;
                self.work.bodies += u64::from(held.work);
                stage.effects.room -= stage.effects.spawns.len();
                let spawns = stage.effects.spawns.drain(..);
                after.spawns.extend(spawns.map(|(id, spawn)| (id, spawn, held.state.pose)));
            }
            if std::mem::take(&mut stage.effects.despawn) {
                after.despawns.push(id);
                continue;
            }

            let BodyState { tick, pose, kind, steering, radii, .. } = held.state;
            let standing = self.borders.standing(&pose, world);
            if standing != Standing::Home {
                after.away.push((id, standing));
            }
            if pose != before && world.is_marker(kind) {
                self.publisher.place(held.sighting(), standing == Standing::OutOfReach);
            }
            if let Some(steering) = steering {
                let (client, epoch, inputs) =
                    (steering.session.client, held.epoch, steering.inputs);
                let own_bodies = after.own_bodies.entry(steering.session.gateway).or_default();
                own_bodies.push(OwnBody {
                    client,
                    epoch,
                    tick,
                    pose,
                    inputs,
                    view_radius: radii.view,
                });
                // Each player has a phase of its own, so that checkpoints do not come in waves.
                let round = |tick: Tick| (tick.0 + scramble(id.0) % interval) / interval;
                if round(previous) != round(self.tick) {
                    after.checkpoints.push(id);
                }
            }
        }
        after
    }

    /// Makes a body, and returns its standing unless it is at home.
    fn spawn(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        spawn: Spawn<G::Fields>,
        parent: Pose,
    ) -> Option<Standing> {
        let (world, Spawn { kind, position, fields, .. }) = (&self.setup.world, spawn);
        if !cx.send_to_owner(id, ToObjectServer::Spawned { entity: id, kind }) {
            tracing::warn!(entity = %id, "dropped a spawn, since no object server owns its shard");
            return None;
        }
        let pose = Pose { space: parent.space, ..Pose::at(world.bounds().clamp(position)) };
        let held = Held::new(BodyState::new(id, kind, pose, self.tick), fields, Epoch::default());
        if world.is_marker(kind) {
            self.publisher.place(held.sighting(), false);
        }
        self.bodies.insert(id, held);
        Some(self.borders.standing(&pose, world)).filter(|&standing| standing != Standing::Home)
    }

    fn checkpoint(&mut self, cx: &mut Context, id: EntityId) {
        let Some(held) = self.bodies.get(&id) else { return };
        match held.checkpoint() {
            Ok(body) => {
                _ = cx.send_to_owner(id, ToObjectServer::Checkpoint { epoch: held.epoch, body })
            }
            Err(error) => {
                let lease = held.lease();
                self.bodies.swap_remove(&id);
                self.publisher.remove(id, Departure::Despawned, false);
                crate::handoff::report_fault(cx, lease, &error);
            }
        }
    }
}
