//! One body on its node, and one tick of its life.

use std::collections::VecDeque;

use worldmesh_shared::aoi::{Mirror, Sighting};
use worldmesh_shared::body::{BodyState, Checkpoint, Fields, FieldsError};
use worldmesh_shared::game::{Body, Effects, Game, Setup, Turn};
use worldmesh_shared::id::Epoch;
use worldmesh_shared::input::{Input, MAX_INPUTS_PER_TICK, MAX_PENDING_INPUTS};
use worldmesh_shared::message::{InputWindow, Lease};

use crate::sight::Look;

/// A player whose inputs were held up may make good this many. No client gets further ahead of time.
const MAX_INPUT_CREDIT: u32 = 10;

pub struct Held<F> {
    pub state: BodyState,
    pub fields: F,
    pub epoch: Epoch,
    /// What its last tick cost, in about nanoseconds.
    pub work: u32,
    /// It has yet to run on this node.
    pub is_newcomer: bool,
    /// The inputs that follow the last one applied.
    inputs: VecDeque<Input>,
    changed_since_look: bool,
}

/// What all bodies share during a tick.
pub struct Stage<'a, G: Game> {
    pub setup: &'a Setup<G>,
    pub mirror: &'a Mirror,
    pub look: &'a mut Look,
    pub effects: Effects<G::Fields>,
}

impl<F: serde::Serialize> Held<F> {
    pub fn new(state: BodyState, fields: F, epoch: Epoch) -> Self {
        Self {
            state,
            fields,
            epoch,
            work: 0,
            is_newcomer: true,
            inputs: VecDeque::new(),
            changed_since_look: true,
        }
    }

    pub fn lease(&self) -> Lease {
        Lease { entity: self.state.id, epoch: self.epoch }
    }

    pub fn sighting(&self) -> Sighting {
        Sighting {
            id: self.state.id,
            kind: self.state.kind,
            epoch: self.epoch,
            pose: self.state.pose,
        }
    }

    pub fn checkpoint(&self) -> Result<Checkpoint, FieldsError> {
        Ok(Checkpoint { state: self.state.clone(), fields: Fields::encode(&self.fields)? })
    }

    /// Queues the inputs that come next. The gateway repeats each until it sees it applied.
    pub fn offer(&mut self, window: InputWindow) {
        let Some(steering) = &mut self.state.steering else { return };
        // A restored body has lost what it applied after its checkpoint, and goes on from here.
        if self.inputs.is_empty() {
            steering.inputs.last = steering.inputs.last.max(window.first.saturating_sub(1));
        }
        let next = steering.inputs.last.wrapping_add(self.inputs.len() as u32 + 1);
        if let Some(known) = next.checked_sub(window.first) {
            let room = MAX_PENDING_INPUTS - self.inputs.len();
            self.inputs.extend(window.inputs.into_iter().skip(known as usize).take(room));
        }
    }

    pub fn forget_inputs(&mut self) {
        self.inputs.clear();
    }

    /// Simulates the tick after its last. It stops short if a hook despawns the body.
    pub fn simulate<G: Game<Fields = F>>(&mut self, stage: &mut Stage<'_, G>) {
        self.state.tick = self.state.tick + 1;
        let before = (self.state.pose.point, self.state.radii);
        self.look(stage);
        self.run_timers(stage);
        self.apply_inputs(stage);
        self.call(stage, G::tick);
        if self.state.steering.is_none() {
            stage.setup.world.movement.advance(&mut self.state.pose);
        }
        if let Some(to) = stage.effects.teleport.take() {
            stage.setup.world.movement.teleport(&mut self.state.pose, to);
        }
        self.changed_since_look = (self.state.pose.point, self.state.radii) != before;
    }

    fn call<G: Game<Fields = F>, T>(
        &mut self,
        stage: &mut Stage<'_, G>,
        hook: impl FnOnce(&G, &mut Body<'_, G>) -> T,
    ) -> Option<T> {
        let Stage { setup, mirror, effects, .. } = stage;
        let turn =
            Turn { setup, mirror, state: &mut self.state, fields: &mut self.fields, effects };
        (!turn.effects.despawn).then(|| hook(&setup.game, &mut turn.into()))
    }

    fn look<G: Game<Fields = F>>(&mut self, stage: &mut Stage<'_, G>) {
        let kind = stage.setup.world.rules.get(self.state.kind);
        let Some(watch) = kind.and_then(|kind| kind.watch.as_ref()) else { return };
        let work = stage.look.take(&mut self.state, self.changed_since_look, watch, stage.mirror);
        stage.effects.work = stage.effects.work.saturating_add(work);
        for index in 0..stage.look.left.len() {
            let other = stage.look.left[index];
            self.call(stage, |game, body| game.leave(body, other));
        }
        for index in 0..stage.look.entered.len() {
            let other = (&stage.look.entered[index]).into();
            self.call(stage, |game, body| game.enter(body, other));
        }
    }

    fn run_timers<G: Game<Fields = F>>(&mut self, stage: &mut Stage<'_, G>) {
        let timers = &mut self.state.timers;
        timers.iter_mut().for_each(|timer| timer.ticks_left = timer.ticks_left.saturating_sub(1));
        while let Some(due) = self.state.timers.iter().position(|timer| timer.ticks_left == 0) {
            let tag = self.state.timers.remove(due).tag;
            self.call(stage, |game, body| game.timer(body, tag));
        }
    }

    fn apply_inputs<G: Game<Fields = F>>(&mut self, stage: &mut Stage<'_, G>) {
        let Some(mut steering) = self.state.steering else { return };
        let movement = &stage.setup.world.movement;
        steering.credit = (steering.credit + 1).min(MAX_INPUT_CREDIT);
        self.state.pose.velocity = [0, 0];
        for _ in 0..steering.credit.min(MAX_INPUTS_PER_TICK) {
            let Some(input) = self.inputs.pop_front_if(|_| stage.effects.teleport.is_none()) else {
                break;
            };
            steering.credit -= 1;
            steering.inputs.record(steering.inputs.last.wrapping_add(1), input);
            match input {
                Input::Teleport(to) => stage.effects.teleport = Some(to),
                Input::Step(step) => {
                    let velocity = self.call(stage, |game, body| game.step(body, step));
                    movement.steer(&mut self.state.pose, velocity.unwrap_or_default());
                    movement.advance(&mut self.state.pose);
                }
            }
        }
        self.state.steering = Some(steering);
    }
}
