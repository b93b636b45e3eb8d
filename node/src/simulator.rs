//! Runs the ticks of all of a node's bodies, and with them the game's hooks.

use std::sync::Arc;

use worldmesh_aoi::Mirror;
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::ProcessId;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Destination;
use worldmesh_game::{HookEffects, HookGuard, Setup};
use worldmesh_script::Interpreters;

use crate::bodies::Bodies;
use crate::body_tick::TickContext;
use crate::borders::{BorderPosition, Borders};
use crate::load::{BODY_WORK, SLEEPER_WORK};
use crate::pace::TickBatch;
use crate::sight::WatchResult;
use crate::tick_output::TickOutput;

/// A login or a teleport can land just after the layout has changed. The body waits this long for
/// the node's ghosts, or for the rest of its convoy, and then catches up.
const MAX_WAIT_TICKS: u64 = 2;
/// Beyond it, spawns are refused. Bodies that are handed over are always taken.
const MAX_BODIES: usize = 500_000;
/// A body with this much mail on its way to the store may send no more.
const MAX_UNSTORED_MAIL: usize = 4096;

pub struct Simulator {
    setup: Arc<Setup>,
    guard: HookGuard,
    scripts: Interpreters,
    look: WatchResult,
    /// The object servers that take no mail for now.
    congested: Vec<ProcessId>,
    skipped_ticks: u64,
}

impl Simulator {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self {
            scripts: Interpreters::new(&setup),
            setup,
            guard: HookGuard::default(),
            look: WatchResult::default(),
            congested: Vec::new(),
            skipped_ticks: 0,
        }
    }

    pub fn guard(&mut self) -> &mut HookGuard {
        &mut self.guard
    }

    pub fn prepare(&mut self, next: &Setup) -> Result<(), String> {
        self.scripts.prepare(next)
    }

    pub fn begin_edition(&mut self, next: Arc<Setup>) {
        self.scripts.switch();
        self.setup = next;
    }

    pub fn skipped_ticks(&self) -> u64 {
        self.skipped_ticks
    }

    pub fn note_congestion(
        &mut self,
        directory: &Directory,
        server: ProcessId,
        is_congested: bool,
    ) {
        self.congested.retain(|&other| other != server && !directory.is_dead(other));
        if is_congested {
            self.congested.push(server);
        }
    }

    /// Returns the work counted, in about nanoseconds.
    pub fn simulate(
        &mut self,
        cx: &mut Context,
        bodies: &mut Bodies,
        mirror: &Mirror,
        borders: &Borders,
        round: TickBatch,
        after: &mut TickOutput,
    ) -> u64 {
        let setup = &*self.setup;
        let world = &self.setup.world;
        let tick = bodies.tick();
        let room = MAX_BODIES.saturating_sub(bodies.running().len() + bodies.frozen().len());
        let (running, publisher) = bodies.running_and_publisher();
        let mut work = 0;
        let mut context = TickContext {
            setup,
            cluster: cx,
            mirror,
            look: &mut self.look,
            guard: &mut self.guard,
            scripts: &mut self.scripts,
            effects: HookEffects::new(room),
            relocation: None,
            skipped: 0,
            notes: Vec::new(),
        };
        for place in 0..running.len() {
            if let Some((_, far)) = running.get_index(place + 8) {
                prefetch(far);
            }
            if let Some((_, later)) = running.get_index(place + 4) {
                later.prefetch_parts();
                publisher.prefetch(later.entry_index);
            }
            if let Some((_, next)) = running.get_index(place + 1) {
                next.prefetch_inputs();
            }
            let held = &mut running[place];
            let id = held.state.id;
            if held.sleeps_through(tick, round.due) {
                held.state.tick = tick;
                held.work = SLEEPER_WORK;
                work += u64::from(SLEEPER_WORK);
                continue;
            }
            // It has had this tick elsewhere, and what it sends or spawns must not be numbered in it again.
            if held.state.tick >= tick && held.is_recalled {
                continue;
            }
            if held.is_newcomer {
                // Its hooks could not read the parameters of an instance that this node has yet to hear of.
                let space = held.state.pose.space;
                if !space.is_lasting()
                    && cx.layout.space(space).is_none()
                    && !cx.layout.is_closed(space)
                {
                    continue;
                }
                let is_ready =
                    borders.is_warm_at(&held.state.pose, world) && held.state.convoy.is_empty();
                if !is_ready && tick - held.state.tick <= MAX_WAIT_TICKS {
                    continue;
                }
                held.is_newcomer = false;
                held.state.convoy = <_>::default();
            }
            // A body that was between nodes at a switch does not run the ticks of the edition before.
            let max_ticks = round.max_ticks().min(tick + 1 - cx.edition_from);
            let skipped = (tick - held.state.tick).saturating_sub(max_ticks);
            context.skipped = skipped;
            self.skipped_ticks += skipped;
            held.state.tick = held.state.tick + skipped;
            held.has_teleported = false;
            context.effects.is_congested = held.state.mailbox.unstored.sent.len()
                >= MAX_UNSTORED_MAIL
                || !self.congested.is_empty()
                    && cx
                        .directory
                        .shards
                        .owner_of(id)
                        .is_some_and(|owner| self.congested.contains(&owner));

            // These two are not one `Option`, since copying one that was just put together stalls the processor.
            let was_shown = held.is_shown(world);
            let before = held.sighting();
            // Ticks that remain after a teleport are for the node that can see where it went.
            while held.state.tick < tick && !context.effects.despawn && !held.has_teleported {
                context.effects.work = BODY_WORK;
                held.simulate(&mut context);
                context.skipped = 0;
                held.work = context.effects.work;
                work += u64::from(held.work);
                // Spawns are numbered within their tick, of which the despawn hook is a part.
                let is_last = held.state.tick == tick || held.has_teleported;
                if !(context.effects.despawn || held.is_recalled && is_last) {
                    after.collect(held, before.pose, &mut context.effects, publisher, world);
                }
            }

            if context.effects.despawn || held.is_recalled {
                let to = if context.effects.despawn {
                    Destination::Nowhere
                } else {
                    Destination::Record
                };
                // A durable body that is recalled is only being put away.
                if to == Destination::Nowhere || held.state.steering.is_some() {
                    held.depart(&mut context);
                }
                after.collect(held, before.pose, &mut context.effects, publisher, world);
                after.leaving.insert(id, to);
            } else if held.state.settings.attachment.is_some() {
                after.passengers.insert(id, was_shown.then_some(before));
            } else {
                let standing = borders.standing(&held.state.pose, world);
                if standing != BorderPosition::Home {
                    after.away.push((id, standing));
                }
                after.report(held, was_shown.then_some(&before), standing, publisher, world);
            }
        }
        for (session, note) in context.notes {
            cx.send_note(session, note);
        }
        work
    }
}
