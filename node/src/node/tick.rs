//! One tick of a node: read the neighbours' feeds, simulate every body, publish, and hand over.
//!
//! The mirror changes only before and after the bodies run. So every hook reads the world as of the
//! tick before, whichever node holds what it reads, and in whatever order bodies run.

use worldmesh_cluster::member::Context;

use super::Node;
use crate::borders::BorderPosition;
use crate::carrying::carry_passengers;
use crate::envelopes::send_outgoing;
use crate::load::{TICK_WORK, Work};
use crate::paths::ask_for_paths;
use crate::publisher::EntryIndex;
use crate::tick_output::TickOutput;

impl Node {
    pub(super) fn run_tick(&mut self, cx: &mut Context) {
        let Self { setup, bodies, ghosts, borders, simulator, handoffs, subscribers, pace, .. } =
            self;
        let world = &setup.world;
        let previous = bodies.tick();
        let tick = world.rate().tick_at(cx.now);
        self.round = pace.plan(tick - previous);
        let overhead = TICK_WORK + ghosts.apply_feeds_before(tick);
        bodies.begin_tick(tick);

        for (gateway, windows) in self.inputs.drain(..) {
            bodies.offer_inputs(gateway, windows);
        }
        self.checkpoint_turn =
            self.checkpoint_turn.next(tick, world.rate(), bodies.running().len());
        let mut after = TickOutput::new(pace.percent(), self.checkpoint_turn);
        let work = simulator.simulate(cx, bodies, ghosts.mirror(), borders, self.round, &mut after);
        self.work = Work { bodies: work, overhead };
        let (convoys, chasing) =
            carry_passengers(cx, world, bodies, ghosts.mirror(), borders, &mut after);
        for (state, behaviour) in after.spawns.drain(..) {
            let standing = borders.standing(&state.pose, world);
            if standing != BorderPosition::Home {
                after.away.push((state.id, standing));
            }
            if world.kind(state.kind).is_durable {
                after.checkpoints.push(state.id);
            }
            bodies.add_spawned(cx, state, behaviour);
        }

        // Before any release, so that these come before what a body asks for on its next node.
        send_outgoing(cx, std::mem::take(&mut after.outgoing));
        bodies.add_messages(cx, std::mem::take(&mut after.messages));
        bodies.send_messages(cx, ghosts.mirror());
        for (id, error) in after.faults.drain(..) {
            bodies.give_up(cx, id, &error);
        }
        for (id, to) in after.leaving.drain(..).chain(chasing) {
            bodies.release(cx, id, to);
        }
        handoffs.earn_credit(setup, self.round.due);
        handoffs.hand_over(cx, world, bodies, borders, &after.away, &convoys);
        for id in after.checkpoints.drain(..) {
            bodies.checkpoint(cx, id);
        }
        ask_for_paths(world, bodies, cx, &after.questions);

        bodies.publisher().flush();
        ghosts.apply_own(cx.id, tick, bodies.publisher(), borders.awaits_snapshot());
        subscribers.publish(bodies.publisher(), tick, |to, feed| cx.send(to, feed));
        for (sighting, handed_off, was_shown) in after.leaps.drain(..) {
            let is_handed_on =
                || bodies.frozen().get(&sighting.id).is_some_and(|it| it.next_node().is_some());
            if bodies.running().contains_key(&sighting.id) || was_shown && is_handed_on() {
                bodies.publisher().place(sighting, handed_off, &mut EntryIndex::default());
            }
        }
        after.send_own_bodies(cx);
        bodies.receipts().send(cx);
    }
}
