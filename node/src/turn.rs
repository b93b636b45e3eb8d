//! One tick of one body: its hooks in their order, each of which takes effect whole or not at all.

use glam::Vec2;
use worldmesh_aoi::{Happening, Mirror, Sound};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, RequestId, Session, SpaceId};
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_game::body_state::{Life, Timer};
use worldmesh_game::letter::{Content, Errand, Letter, Mail, MailState, Reading, Rejection};
use worldmesh_game::{
    Call, Effects, Failure, Guard, HookCall, Interpreter, Neighbour, NeighbourInternals, Setup,
    Turn,
};
use worldmesh_protocol::fields::Payload;
use worldmesh_protocol::input::{Input, MAX_COMMANDS_PER_TICK, MAX_INPUTS_PER_TICK};
use worldmesh_protocol::{Note, Subject};
use worldmesh_script::Runtime;

use crate::held::Held;
use crate::sight::Look;

/// A player whose inputs were held up may make good this many. No client gets further ahead of time.
const MAX_INPUT_CREDIT: u32 = 10;
/// What reading a letter or a command costs, in about nanoseconds.
const READ_WORK: u32 = 200;

/// What all bodies share during a tick.
pub struct Stage<'a> {
    pub setup: &'a Setup,
    pub mirror: &'a Mirror,
    pub look: &'a mut Look,
    pub guard: &'a mut Guard,
    pub scripts: &'a mut Runtime,
    pub effects: Effects,
    /// Where a journey takes the running body. It outranks the body's own teleport.
    pub relocation: Option<(SpaceId, Point)>,
    /// The ticks that the running body has skipped just before this one.
    pub skipped: u64,
    pub notes: Vec<(Session, Note)>,
}

impl Held {
    /// Simulates the tick after its last. Once a hook has despawned the body, no other runs.
    pub fn simulate(&mut self, stage: &mut Stage<'_>) {
        self.state.tick = self.state.tick + 1;
        if !self.rouse(stage) {
            return;
        }
        // Before any hook, so that a timer is as long whichever hook sets it.
        self.state
            .timers
            .iter_mut()
            .for_each(|timer| timer.ticks_left = timer.ticks_left.saturating_sub(1));
        let (point, stance) = (self.state.pose.point, self.state.stance);
        if self.state.life != Life::Alive {
            self.offer_call(stage, Call::Spawn);
            self.state.life = Life::Alive;
        }
        self.read_letters(stage);
        self.look(stage);
        self.run_timers(stage);
        self.apply_inputs(stage);
        self.offer_call(stage, Call::Tick);

        let (world, state) = (&stage.setup.world, &mut self.state);
        if state.stance.sleep.is_some() {
            (state.pose.velocity, state.route, self.has_lain_down) = ([0, 0], None, true);
        } else if state.steering.is_none() && !state.is_carried() {
            world.advance(&mut state.pose);
        }
        if let Some((space, to)) = stage.relocation.take().or(stage.effects.teleport.take()) {
            world.relocate(state, space, to);
            (state.stance.attachment, self.has_teleported) = (None, true);
        }
        self.changed_since_look =
            state.pose.point != point || self.has_teleported || state.stance != stance;
    }

    /// Runs the despawn hook, which cannot keep the body in the world.
    pub fn depart(&mut self, stage: &mut Stage<'_>) {
        if self.state.life == Life::Alive {
            let _ = self.call(stage, Call::Despawn);
            self.state.life = Life::Returning;
        }
        (stage.effects.despawn, stage.effects.teleport) = (false, None);
    }

    /// Calls a hook unless the body has despawned. The guard has logged any failure.
    #[inline]
    fn offer_call(&mut self, stage: &mut Stage<'_>, call: Call<'_>) {
        if !stage.effects.despawn {
            let _ = self.call(stage, call);
        }
    }

    #[inline]
    fn call(&mut self, stage: &mut Stage<'_>, call: Call<'_>) -> Result<Vec2, Failure> {
        self.call_with_mail(stage, call, None)
    }

    fn call_with_mail(
        &mut self,
        stage: &mut Stage<'_>,
        call: Call<'_>,
        mail: Option<RequestId>,
    ) -> Result<Vec2, Failure> {
        let (Stage { setup, mirror, guard, scripts, effects, .. }, state) =
            (stage, &mut self.state);
        // Its rolls are not undone, or a hook that fails on one would roll the same for ever.
        let own = (state.pose, state.stance, state.mailbox.outbox.len());
        let asked = (effects.despawn, effects.teleport);
        let sent = [effects.spawns.len(), effects.errands.len(), effects.happenings.len()];
        let hook_call = HookCall { mail, ..HookCall::of_body(state, call.hook()) };
        let outcome = guard.run(&setup.pulse, hook_call, || {
            let vm = scripts.at(state.tick).map(|vm| vm as &mut dyn Interpreter);
            let turn = Turn { setup, mirror, state, epoch: self.epoch, effects };
            self.behaviour.call(turn, call, vm)
        });
        let timers = effects.timers_before.take();
        let Ok((changed, velocity)) = outcome else {
            self.behaviour.revert();
            state.mailbox.outbox.truncate(own.2);
            (state.pose, state.stance, _) = own;
            timers.into_iter().for_each(|timers| state.timers = timers.into());
            (effects.despawn, effects.teleport) = asked;
            effects.spawns.truncate(sent[0]);
            effects.errands.truncate(sent[1]);
            effects.happenings.truncate(sent[2]);
            return outcome.map(|(_, velocity)| velocity);
        };
        self.unpublished |= changed;
        self.untold |= changed;
        Ok(velocity)
    }

    fn read_letters(&mut self, stage: &mut Stage<'_>) {
        if self.state.mailbox.inbox.is_empty() {
            return;
        }
        for letter in self.state.mailbox.take_due(self.state.tick) {
            stage.effects.work = stage.effects.work.saturating_add(READ_WORK);
            if stage.effects.despawn {
                // It goes back to its sender with the rest.
                self.state.mailbox.inbox.push(letter);
            } else {
                self.read(stage, letter);
            }
        }
    }

    fn read(&mut self, stage: &mut Stage<'_>, Letter { from, to, due, content }: Letter) {
        match content {
            Content::Message(message) => {
                if let Err(failure) = self.call(stage, Call::Message(from, &message)) {
                    let content = Content::Refused(message, failure.to_string());
                    let due = self.state.tick + DELIVERY_TICKS;
                    stage.effects.errands.push(Errand::Send(Letter {
                        from: to,
                        to: from,
                        due,
                        content,
                    }));
                }
            }
            Content::Stored(key, message) => self.read_mail(stage, key, from, message),
            Content::Refused(message, why) => {
                self.offer_call(stage, Call::Refused(from, &message, &why))
            }
            Content::Returned(message) => self.offer_call(stage, Call::Undelivered(from, &message)),
            Content::JourneyFailed(why) => self.offer_call(stage, Call::JourneyFailed(why)),
            Content::Relocate(space, point) => stage.relocation = Some((space, point)),
            Content::Speak(text) => stage
                .effects
                .happenings
                .push(Happening { source: self.sighting(), sound: Sound::Speech(text) }),
            Content::Locate(journey) => {
                let content =
                    Content::Located(journey, Some((self.state.pose.space, self.state.pose.point)));
                stage.effects.errands.push(Errand::Send(Letter {
                    from: to,
                    to: from,
                    due,
                    content,
                }));
            }
            content => tracing::error!(?content, "a letter was not meant for a body"),
        }
    }

    /// What its hook does not take stays in the store, with the reason.
    fn read_mail(
        &mut self,
        stage: &mut Stage<'_>,
        key: RequestId,
        from: EntityId,
        message: Payload,
    ) {
        let outcome = self.call_with_mail(stage, Call::Message(from, &message), Some(key));
        let rejection = outcome.as_ref().err().map(Rejection::from);
        let mailbox = &mut self.state.mailbox;
        if let Some(Rejection { state: MailState::Refused, why }) = &rejection {
            mailbox.outbox.push(Mail::refusal(key, [self.state.id, from], message, why.clone()));
        }
        mailbox.read.push(Reading { key, rejection });
    }

    fn look(&mut self, stage: &mut Stage<'_>) {
        let world = &stage.setup.world;
        let Some(watch) = &world.kind(self.state.kind).watch else { return };
        let work = stage.look.take(&mut self.state, self.changed_since_look, watch, stage.mirror);
        stage.effects.work = stage.effects.work.saturating_add(work);
        for index in 0..stage.look.left.len() {
            self.offer_call(stage, Call::Leave(stage.look.left[index]));
        }
        for index in 0..stage.look.entered.len() {
            let other = Neighbour::new(&stage.look.entered[index], &self.state, world);
            self.offer_call(stage, Call::Enter(other));
        }
    }

    fn run_timers(&mut self, stage: &mut Stage<'_>) {
        while !stage.effects.despawn
            && let Some(due) = self.state.timers.iter().position(|timer| timer.ticks_left == 0)
        {
            let timer = self.state.timers.remove(due);
            // The call is undone, and with it the `set_timer` by which a timer repeats.
            if self.call(stage, Call::Timer(&timer.name)).is_err() {
                let ticks_left = match timer.delay_ticks {
                    0 => stage.setup.world.rate().hz.into(),
                    delay_ticks => delay_ticks,
                };
                self.state.timers.push(Timer { ticks_left, ..timer });
            }
        }
    }

    fn apply_inputs(&mut self, stage: &mut Stage<'_>) {
        let Some(&(mut steering)) = self.state.steering.as_deref() else { return };
        steering.credit = (steering.credit + 1).min(MAX_INPUT_CREDIT);
        self.state.pose.velocity = [0, 0];
        let (mut steps, mut commands) =
            (steering.credit.min(MAX_INPUTS_PER_TICK), MAX_COMMANDS_PER_TICK);
        while stage.effects.teleport.or(stage.relocation).is_none() && !stage.effects.despawn {
            let is_move = |input: &Input| matches!(input, Input::Step(_) | Input::Teleport(_));
            let has_turn =
                |input: &mut Input| if is_move(input) { steps > 0 } else { commands > 0 };
            let Some(input) = self.inputs.pop_front_if(has_turn) else { break };
            match is_move(&input) {
                true => (steps, steering.credit) = (steps - 1, steering.credit - 1),
                false => commands -= 1,
            }
            steering.inputs.record(steering.inputs.last.wrapping_add(1), &input);
            if let Err(failure) = self.apply(stage, input) {
                let refusal =
                    Note::Refused(Subject::Command(steering.inputs.last), failure.to_string());
                stage.notes.push((steering.session, refusal));
            }
        }
        self.state.steering.iter_mut().for_each(|kept| **kept = steering);
    }

    /// Only a command can fail.
    fn apply(&mut self, stage: &mut Stage<'_>, input: Input) -> Result<(), Failure> {
        match input {
            Input::Teleport(to) => stage.effects.teleport = Some((SpaceId::WORLD, to)),
            Input::Step(step) => {
                let velocity = self.call(stage, Call::Step(step)).unwrap_or_default();
                if !self.state.is_carried() {
                    let world = &stage.setup.world;
                    world.movement_of(&self.state).steer(&mut self.state.pose, velocity);
                    world.advance(&mut self.state.pose);
                }
            }
            Input::Command(command) => {
                stage.effects.work = stage.effects.work.saturating_add(READ_WORK);
                self.call(stage, Call::Command(&command))?;
            }
            Input::Withdrawn => {}
        }
        Ok(())
    }
}
