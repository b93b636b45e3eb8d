//! A player's inputs on their body's node: how they queue, and what each does in its tick.

use worldmesh_base::id::SpaceId;
use worldmesh_base::time::Tick;
use worldmesh_cluster::message::InputWindow;
use worldmesh_game::{BodyCall, HookFailure};
use worldmesh_map::movement::StepUse;
use worldmesh_protocol::input::{
    Input, MAX_COMMANDS_PER_TICK, MAX_PENDING_INPUTS, Step, TimedInput, turn_to,
};
use worldmesh_protocol::input_state::InputState;
use worldmesh_protocol::{Note, Subject};

use crate::body_tick::{READ_WORK, TickContext};
use crate::local_body::LocalBody;

/// A push has already had the ticks of the steps that it is owed, so they pass quickly.
const MAX_OWED_STEPS_PER_TICK: u32 = 8;

impl LocalBody {
    /// Queues the inputs that come next. The gateway repeats each until it sees it applied.
    pub fn offer(&mut self, window: InputWindow) {
        let is_current = window.incarnation >= self.state.incarnation;
        let Some(steering) = self.state.steering.as_mut().filter(|_| is_current) else { return };
        // A restored body has lost what it applied after its checkpoint, and goes on from here.
        if self.rare.inputs.is_empty() {
            steering.inputs.last = steering.inputs.last.max(window.first.saturating_sub(1));
        }
        let next = steering.inputs.last.wrapping_add(self.rare.inputs.len() as u32 + 1);
        if let Some(known) = next.checked_sub(window.first) {
            let room = MAX_PENDING_INPUTS - self.rare.inputs.len();
            self.rare.inputs.extend(window.inputs.into_iter().skip(known as usize).take(room));
        }
    }

    /// Those that will each take a tick.
    pub fn waiting_steps(&self) -> usize {
        let moves = self.rare.inputs.iter().filter(|timed| timed.input.is_move()).count();
        moves.saturating_sub(self.state.settings.push.steps_owed.into())
    }

    /// Moves a player for this tick: by their steps, or else by a push.
    pub(crate) fn apply_inputs(&mut self, context: &mut TickContext<'_>) {
        if self.state.steering.is_none() {
            return;
        }
        let has_stepped = self.take_inputs(context);
        if !has_stepped && self.state.settings.push.take_tick(true) {
            self.steering().buffer.take_step();
            if !self.state.is_carried() {
                self.state.pose.velocity = self.state.settings.push.stride;
                context.setup.world.advance(&mut self.state.pose, context.cluster);
            }
        }
    }

    fn steering(&mut self) -> &mut InputState {
        self.state.steering.as_mut().expect("only a player has inputs")
    }

    /// Returns whether a step has had this tick's movement.
    fn take_inputs(&mut self, context: &mut TickContext<'_>) -> bool {
        let waiting = self.waiting_steps();
        let mut steps = self.steering().buffer.begin_tick(waiting);
        let mut owed_steps = MAX_OWED_STEPS_PER_TICK;
        let mut commands = MAX_COMMANDS_PER_TICK;
        let mut has_stepped = false;
        self.state.pose.velocity = [0, 0];
        while context.effects.teleport.or(context.relocation).is_none() && !context.effects.despawn
        {
            let Some(next) = self.rare.inputs.front() else { break };
            let push = self.state.settings.push;
            let is_owed = matches!(next.input, Input::Step(_)) && push.steps_owed > 0;
            let takes_tick = next.input.is_move() && !is_owed;
            // No client may hurry through a push or a root.
            if takes_tick && push.ticks_left > 0 {
                steps = steps.min(u32::from(!has_stepped));
            }
            let turns = match (is_owed, takes_tick) {
                (true, _) => &mut owed_steps,
                (_, true) => &mut steps,
                _ => &mut commands,
            };
            let Some(TimedInput { input, seen }) = self.rare.inputs.pop_front_if(|_| *turns > 0)
            else {
                break;
            };
            *turns -= 1;

            let tick = self.state.tick;
            let steering = self.steering();
            if takes_tick {
                steering.buffer.take_step();
            }
            if input != Input::Withdrawn {
                steering.seen = Some(Tick(tick.0.saturating_sub(seen.age_at(tick).into())));
            }
            let (session, number) = (steering.session, steering.inputs.last.wrapping_add(1));
            steering.inputs.record(number, &input);
            match self.apply(context, input) {
                Ok(has_moved) => has_stepped |= has_moved,
                Err(failure) => {
                    let refusal = Note::Refused(Subject::Command(number), failure.refusal());
                    context.notes.push((session, refusal));
                }
            }
        }
        has_stepped
    }

    /// Returns whether it has had this tick's movement. Only a command can fail.
    fn apply(&mut self, context: &mut TickContext<'_>, input: Input) -> Result<bool, HookFailure> {
        match input {
            Input::Step(step) => return Ok(self.take_step(context, step)),
            Input::Teleport(to) => context.effects.teleport = Some((SpaceId::WORLD, to.into())),
            Input::Command(command) => {
                context.effects.work = context.effects.work.saturating_add(READ_WORK);
                self.call(context, BodyCall::Command(&command))?;
            }
            Input::Withdrawn => {}
        }
        Ok(false)
    }

    /// The hook runs during a push too, so that buttons and aim still work.
    fn take_step(&mut self, context: &mut TickContext<'_>, step: Step) -> bool {
        let state = &mut self.state;
        if let Some(steering) = &mut state.steering {
            steering.aim = step.aim();
        }
        match step.aim() {
            Some(aim) => turn_to(&mut state.pose, aim),
            None => state.pose.pitch = 0,
        }
        let stride = state.settings.push.stride;
        let step_use = state.settings.push.take_step();
        let velocity = self.call(context, BodyCall::Step(step)).unwrap_or_default();

        let world = &context.setup.world;
        let state = &mut self.state;
        match step_use {
            StepUse::IsOwed => return false,
            _ if state.is_carried() => return true,
            StepUse::IsPushed => state.pose.velocity = stride,
            StepUse::Walks if step.aim().is_some() => {
                state.pose.velocity = world.movement_of(state).stride(velocity)
            }
            StepUse::Walks => world.movement_of(state).steer(&mut state.pose, velocity),
        }
        world.advance(&mut state.pose, context.cluster);
        true
    }
}
