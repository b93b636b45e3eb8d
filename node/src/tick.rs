//! One tick of a node: read the neighbours' feeds, simulate every body, publish, and hand over.
//!
//! The mirror changes only before and after the bodies run. So every hook reads the world as of the
//! tick before, whichever node holds what it reads, and in whatever order bodies run.

use worldmesh_base::id::{EntityId, Epoch};
use worldmesh_base::table::Table;
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Destination, ToGateway, ToObjectServer};
use worldmesh_game::Effects;

use crate::aftermath::Aftermath;
use crate::borders::Standing;
use crate::carrying::Ride;
use crate::held::Held;
use crate::load::{BODY_WORK, GHOST_WORK, SLEEPER_WORK, TICK_WORK, Work};
use crate::node::Node;
use crate::publisher::Seat;
use crate::turn::Stage;

/// A login or a teleport can land just after the layout has changed. The body waits this long for
/// the node's ghosts, or for the rest of its convoy, and then catches up.
const MAX_WAIT_TICKS: u64 = 2;
/// Beyond it, spawns are refused. Bodies that are handed over are always taken.
const MAX_BODIES: usize = 500_000;
/// A body with this much mail on its way to the store may send no more.
const MAX_UNSTORED_MAIL: usize = 4096;

impl Node {
    pub(crate) fn run_tick(&mut self, cx: &mut Context) {
        let previous = std::mem::replace(&mut self.tick, self.setup.world.rate().tick_at(cx.now));
        self.work = Work { bodies: 0, overhead: TICK_WORK };
        self.round = self.pace.plan(self.tick - previous);
        self.apply_feeds_before(self.tick);
        self.muster_convoys();

        let mut after =
            Aftermath::new([previous, self.tick], self.pace.percent(), &self.setup.world);
        self.simulate(cx, &mut after);
        let (convoys, chasing) = self.carry_passengers(cx, &mut after);
        self.give_birth(cx, &mut after);

        after.send_errands(cx);
        after.faults.drain(..).for_each(|(id, error)| self.give_up(cx, id, &error));
        after.leaving.drain(..).chain(chasing).for_each(|(id, to)| self.release(cx, id, to));
        self.hand_over(cx, &after.away, &convoys);
        after.checkpoints.drain(..).for_each(|id| self.checkpoint(cx, id));
        self.ask_for_paths(cx, &after.questions);

        self.mirror.settle(self.borders.awaits_snapshot());
        self.mirror.apply_diff(cx.id, self.tick, self.publisher.flush());
        self.subscribers.publish(&self.publisher, self.tick, |to, feed| cx.send(to, feed));
        for (sighting, handed_off, was_shown) in after.leaps.drain(..) {
            if self.bodies.contains_key(&sighting.id)
                || was_shown
                    && self
                        .frozen
                        .get(&sighting.id)
                        .is_some_and(|frozen| frozen.next_node().is_some())
            {
                self.publisher.place(sighting, handed_off, &mut Seat::default());
            }
        }
        after.send_own_bodies(cx);
        self.receipts.send(cx);
    }

    /// A neighbour may run a tick before this node does. Its feed then waits for the next.
    pub(crate) fn apply_feeds_before(&mut self, tick: Tick) {
        for (source, feed) in self.waiting_feeds.extract_if(.., |(_, feed)| feed.tick < tick) {
            self.mirror.apply_feed(source, &feed);
            self.work.overhead += GHOST_WORK * feed.diff.changes() as u64;
        }
    }

    /// Lets the bodies run whose whole convoy has come.
    fn muster_convoys(&mut self) {
        self.in_convoy.retain(|id| {
            let Some(convoy) = self.bodies.get(id).map(|held| &held.state.convoy) else {
                return false;
            };
            let is_whole = convoy.iter().all(|other| self.bodies.contains_key(other));
            if is_whole {
                self.bodies[id].state.convoy.clear();
            }
            !is_whole
        });
    }

    fn simulate(&mut self, cx: &mut Context, after: &mut Aftermath) {
        let (setup, world, publisher) = (&*self.setup, &self.setup.world, &mut self.publisher);
        let mut stage = Stage {
            setup,
            mirror: &self.mirror,
            look: &mut self.look,
            guard: &mut self.guard,
            scripts: &mut self.scripts,
            effects: Effects::new(MAX_BODIES.saturating_sub(self.bodies.len() + self.frozen.len())),
            relocation: None,
            skipped: 0,
            notes: Vec::new(),
        };
        for (&id, held) in &mut self.bodies {
            if held.sleeps_through(self.tick, self.round.due) {
                (held.state.tick, held.work) = (self.tick, SLEEPER_WORK);
                self.work.bodies += u64::from(SLEEPER_WORK);
                continue;
            }
            // It has had this tick elsewhere, and what it sends or spawns must not be numbered in it again.
            if held.state.tick >= self.tick && held.is_recalled {
                continue;
            }
            if held.is_newcomer {
                let is_ready = self.borders.is_warm_at(&held.state.pose, world)
                    && held.state.convoy.is_empty();
                if !is_ready && self.tick - held.state.tick <= MAX_WAIT_TICKS {
                    continue;
                }
                (held.is_newcomer, held.state.convoy) = (false, <_>::default());
            }
            let skipped = (self.tick - held.state.tick).saturating_sub(self.round.max_ticks());
            stage.skipped = skipped;
            self.skipped_ticks += skipped;
            (held.state.tick, held.has_teleported) = (held.state.tick + skipped, false);
            stage.effects.is_congested = held.state.mailbox.unstored.sent.len()
                >= MAX_UNSTORED_MAIL
                || !self.congested.is_empty()
                    && cx
                        .directory
                        .shards
                        .owner_of(id)
                        .is_some_and(|owner| self.congested.contains(&owner));

            let (before, pose) = (held.is_shown(world).then(|| held.sighting()), held.state.pose);
            // Ticks that remain after a teleport are for the node that can see where it went.
            while held.state.tick < self.tick && !stage.effects.despawn && !held.has_teleported {
                stage.effects.work = BODY_WORK;
                held.simulate(&mut stage);
                stage.skipped = 0;
                held.work = stage.effects.work;
                self.work.bodies += u64::from(held.work);
                // Spawns are numbered within their tick, of which the despawn hook is a part.
                let is_last = held.state.tick == self.tick || held.has_teleported;
                if !(stage.effects.despawn || held.is_recalled && is_last) {
                    after.collect(held, pose, &mut stage.effects, publisher, world);
                }
            }

            if stage.effects.despawn || held.is_recalled {
                let to =
                    if stage.effects.despawn { Destination::Nowhere } else { Destination::Record };
                // A durable body that is recalled is only being put away.
                if to == Destination::Nowhere || held.state.steering.is_some() {
                    held.depart(&mut stage);
                }
                after.collect(held, pose, &mut stage.effects, publisher, world);
                after.leaving.insert(id, to);
            } else if held.state.stance.attachment.is_some() {
                after.passengers.insert(id, before);
            } else {
                let standing = self.borders.standing(&held.state.pose, world);
                after.away.extend((standing != Standing::Home).then_some((id, standing)));
                after.report(held, before, standing, publisher, world);
            }
        }
        for (session, note) in stage.notes {
            cx.send(session.gateway, ToGateway::Note(session.client, note));
        }
    }

    /// Returns each carrier's passengers, and those that must go after theirs.
    fn carry_passengers(
        &mut self,
        cx: &Context,
        after: &mut Aftermath,
    ) -> (Convoys, Vec<(EntityId, Destination)>) {
        let (mut convoys, mut chasing) = (Convoys::default(), Vec::new());
        let passengers = std::mem::take(&mut after.passengers);
        for (&id, &before) in &passengers {
            let cannot_carry =
                |carrier| after.leaving.contains_key(&carrier) || passengers.contains_key(&carrier);
            let ride = self.carry(cx, id, cannot_carry);
            let leader = if let Ride::With(carrier) = ride { carrier } else { id };
            let standing =
                self.borders.standing(&self.bodies[&leader].state.pose, &self.setup.world);
            match ride {
                Ride::With(carrier) => convoys.entry(carrier).or_default().push(id),
                Ride::Chase(node) => chasing.push((id, Destination::Node(node))),
                Ride::Loose if standing != Standing::Home => after.away.push((id, standing)),
                Ride::Loose | Ride::Lost => {}
            }
            after.report(
                &mut self.bodies[&id],
                before,
                standing,
                &mut self.publisher,
                &self.setup.world,
            );
        }
        (convoys, chasing)
    }

    fn give_birth(&mut self, cx: &mut Context, after: &mut Aftermath) {
        for (state, behaviour) in after.spawns.drain(..) {
            let (entity, kind) = (state.id, state.kind);
            cx.send_to_owner(entity, ToObjectServer::Spawned { entity, kind });
            let standing = self.borders.standing(&state.pose, &self.setup.world);
            after.away.extend((standing != Standing::Home).then_some((entity, standing)));
            after.checkpoints.extend(self.setup.world.kind(kind).is_durable.then_some(entity));
            self.bodies.insert(
                entity,
                Held::new(state, behaviour, Epoch::default(), self.setup.random_key),
            );
        }
    }

    fn checkpoint(&mut self, cx: &mut Context, id: EntityId) {
        let Some(held) = self.bodies.get_mut(&id) else { return };
        match held.checkpoint() {
            Ok(body) => {
                cx.send_to_owner(id, ToObjectServer::Checkpoint { epoch: held.epoch, body })
            }
            Err(error) => self.give_up(cx, id, &error),
        }
    }
}

/// By carrier.
pub type Convoys = Table<EntityId, Vec<EntityId>>;
