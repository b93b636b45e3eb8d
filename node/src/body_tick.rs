//! One tick of one body: its hooks in their order, each of which takes effect whole or not at all.

use glam::Vec2;
use worldmesh_aoi::{AudibleEvent, Mirror, Sound};
use worldmesh_base::id::{EntityId, RequestId, Session, SpaceId};
use worldmesh_base::time::DELIVERY_TICKS;
use worldmesh_cluster::member::Context;
use worldmesh_game::body_state::{LifeStage, Timer};
use worldmesh_game::envelope::{
    Envelope, EnvelopeContent, Mail, MailState, Outgoing, ReceivedMail, Rejection,
};
use worldmesh_game::{
    BodyCall, BodyContext, ClusterFacts, HookCall, HookEffects, HookFailure, HookGuard,
    Interpreter, Neighbour, NeighbourInternals, Setup,
};
use worldmesh_map::Spot;
use worldmesh_protocol::Note;
use worldmesh_protocol::fields::Payload;
use worldmesh_script::Interpreters;

use crate::local_body::LocalBody;
use crate::sight::WatchResult;

/// What reading an envelope or a command costs, in about nanoseconds.
pub const READ_WORK: u32 = 200;

/// What all bodies share during a tick.
pub struct TickContext<'a> {
    pub setup: &'a Setup,
    pub cluster: &'a Context,
    pub mirror: &'a Mirror,
    pub look: &'a mut WatchResult,
    pub guard: &'a mut HookGuard,
    pub scripts: &'a mut Interpreters,
    pub effects: HookEffects,
    /// Where a journey takes the running body. It outranks the body's own teleport.
    pub relocation: Option<(SpaceId, Spot)>,
    /// The ticks that the running body has skipped just before this one.
    pub skipped: u64,
    pub notes: Vec<(Session, Note)>,
}

impl LocalBody {
    /// Simulates the tick after its last. Once a hook has despawned the body, no other runs.
    pub fn simulate(&mut self, context: &mut TickContext<'_>) {
        self.state.tick = self.state.tick + 1;
        if self.has_new_ground {
            self.find_floor(&context.setup.world);
        }
        if !self.wake_if_due(context) {
            return;
        }
        // Before any hook, so that a timer is as long whichever hook sets it.
        for timer in &mut self.state.timers {
            timer.ticks_left = timer.ticks_left.saturating_sub(1);
        }
        let footing = self.state.pose.footing();
        let settings = self.state.settings;
        if self.state.life != LifeStage::Alive {
            self.offer_call(context, BodyCall::Spawn);
            self.state.life = LifeStage::Alive;
        }
        // What is left of a push is no velocity of the body's own.
        if self.state.settings.push.finish() {
            self.state.pose.velocity = [0, 0];
        }
        self.read_envelopes(context);
        self.look(context);
        self.run_timers(context);
        self.apply_inputs(context);
        self.offer_call(context, BodyCall::Tick);

        let world = &context.setup.world;
        let state = &mut self.state;
        if state.settings.sleep.is_some() {
            state.pose.velocity = [0, 0];
            state.route = None;
            self.has_lain_down = true;
        } else if state.steering.is_none() {
            if state.settings.push.take_tick(false) {
                state.pose.velocity = state.settings.push.stride;
            }
            if !state.is_carried() {
                world.advance(&mut state.pose, context.cluster);
            }
        }
        if let Some((space, to)) = context.relocation.take().or(context.effects.teleport.take()) {
            world.relocate(state, space, to);
            state.settings.attachment = None;
            self.has_teleported = true;
        }
        self.changed_since_look =
            state.pose.footing() != footing || self.has_teleported || state.settings != settings;
    }

    /// Runs the despawn hook, which cannot keep the body in the world.
    pub fn depart(&mut self, context: &mut TickContext<'_>) {
        if self.state.life == LifeStage::Alive {
            let _ = self.call(context, BodyCall::Despawn);
            self.state.life = LifeStage::Returning;
        }
        context.effects.despawn = false;
        context.effects.teleport = None;
    }

    /// Calls a hook unless the body has despawned. The guard has logged any failure.
    #[inline]
    fn offer_call(&mut self, context: &mut TickContext<'_>, call: BodyCall<'_>) {
        if !context.effects.despawn {
            let _ = self.call(context, call);
        }
    }

    #[inline]
    pub(crate) fn call(
        &mut self,
        context: &mut TickContext<'_>,
        call: BodyCall<'_>,
    ) -> Result<Vec2, HookFailure> {
        self.call_with_mail(context, call, None)
    }

    fn call_with_mail(
        &mut self,
        context: &mut TickContext<'_>,
        call: BodyCall<'_>,
        mail: Option<RequestId>,
    ) -> Result<Vec2, HookFailure> {
        let TickContext { setup, cluster, mirror, guard, scripts, effects, .. } = context;
        let state = &mut self.state;
        // Its rolls are not undone, or a hook that fails on one would roll the same for ever.
        let own = (state.pose, state.settings, state.mailbox.outbox.len());
        let asked = (effects.despawn, effects.teleport);
        let sent = [effects.spawns.len(), effects.outgoing.len(), effects.events.len()];
        let hook_call = HookCall { mail, ..state.call_of(call.hook()) };
        // Taken out of the hook's result at once, since each copy of that stalls the processor.
        let mut changed = 0;
        let mut velocity = Vec2::ZERO;
        let outcome = guard.run(&setup.monitor, hook_call, || {
            let vm = scripts.running().map(|vm| vm as &mut dyn Interpreter);
            let record = self.rare.record.as_ref();
            let turn = BodyContext {
                setup,
                mirror,
                state,
                epoch: self.epoch,
                effects,
                record,
                cluster: *cluster,
            };
            (changed, velocity) = self.behaviour.call(turn, call, vm)?;
            Ok(())
        });
        let timers = effects.timers_before.take();
        if let Err(failure) = outcome {
            self.behaviour.revert();
            state.mailbox.outbox.truncate(own.2);
            (state.pose, state.settings, _) = own;
            if let Some(timers) = timers {
                state.timers = timers.into();
            }
            (effects.despawn, effects.teleport) = asked;
            effects.spawns.truncate(sent[0]);
            effects.outgoing.truncate(sent[1]);
            effects.events.truncate(sent[2]);
            return Err(failure);
        }
        self.unpublished |= changed;
        self.untold |= changed;
        Ok(velocity)
    }

    fn read_envelopes(&mut self, context: &mut TickContext<'_>) {
        if self.state.mailbox.inbox.is_empty() {
            return;
        }
        for envelope in self.state.mailbox.take_due(self.state.tick) {
            context.effects.work = context.effects.work.saturating_add(READ_WORK);
            if context.effects.despawn {
                // It goes back to its sender with the rest.
                self.state.mailbox.inbox.push(envelope);
            } else {
                self.read(context, envelope);
            }
        }
    }

    fn read(
        &mut self,
        context: &mut TickContext<'_>,
        Envelope { from, to, due, content }: Envelope,
    ) {
        match content {
            EnvelopeContent::Message(message) => {
                if let Err(failure) = self.call(context, BodyCall::Message(from, &message)) {
                    let content = EnvelopeContent::Refused(message, failure.to_string());
                    let due = self.state.tick + DELIVERY_TICKS;
                    context.effects.outgoing.push(Outgoing::Send(Envelope {
                        from: to,
                        to: from,
                        due,
                        content,
                    }));
                }
            }
            EnvelopeContent::Stored(key, message) => self.read_mail(context, key, from, message),
            EnvelopeContent::Refused(message, why) => {
                self.offer_call(context, BodyCall::Refused(from, &message, &why))
            }
            EnvelopeContent::Returned(message) => {
                self.offer_call(context, BodyCall::Undelivered(from, &message))
            }
            EnvelopeContent::JourneyFailed(why) => {
                self.offer_call(context, BodyCall::JourneyFailed(why))
            }
            EnvelopeContent::Renamed(name) => self.offer_call(context, BodyCall::Renamed(&name)),
            EnvelopeContent::Relocate(space, point) => context.relocation = Some((space, point)),
            EnvelopeContent::LeaveInstance(key) => {
                if context.cluster.instance_key(self.state.pose.space) == Some(key) {
                    context.relocation = self.state.exit.as_deref().copied();
                }
            }
            EnvelopeContent::Speak(text) => context
                .effects
                .events
                .push(AudibleEvent { source: self.sighting(), sound: Sound::Speech(text) }),
            EnvelopeContent::Locate(journey) => {
                let content = EnvelopeContent::Located(
                    journey,
                    Some((self.state.pose.space, context.setup.world.spot_of(&self.state.pose))),
                );
                context.effects.outgoing.push(Outgoing::Send(Envelope {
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
        context: &mut TickContext<'_>,
        key: RequestId,
        from: EntityId,
        message: Payload,
    ) {
        let outcome = self.call_with_mail(context, BodyCall::Message(from, &message), Some(key));
        let rejection = outcome.as_ref().err().map(Rejection::from);
        let mailbox = &mut self.state.mailbox;
        if let Some(Rejection { state: MailState::Refused, why }) = &rejection {
            mailbox.outbox.push(Mail::refusal(key, [self.state.id, from], message, why.clone()));
        }
        mailbox.read.push(ReceivedMail { key, rejection });
    }

    fn look(&mut self, context: &mut TickContext<'_>) {
        let world = &context.setup.world;
        let Some(watch) = &world.kind(self.state.kind).watch else { return };
        let work =
            context.look.take(&mut self.state, self.changed_since_look, watch, context.mirror);
        context.effects.work = context.effects.work.saturating_add(work);
        for index in 0..context.look.left.len() {
            self.offer_call(context, BodyCall::Leave(context.look.left[index]));
        }
        for index in 0..context.look.entered.len() {
            let other = Neighbour::new(&context.look.entered[index], &self.state, world);
            self.offer_call(context, BodyCall::Enter(other));
        }
    }

    fn run_timers(&mut self, context: &mut TickContext<'_>) {
        while !context.effects.despawn
            && let Some(due) = self.state.timers.iter().position(|timer| timer.ticks_left == 0)
        {
            let timer = self.state.timers.remove(due);
            // The call is undone, and with it the `set_timer` by which a timer repeats.
            if self.call(context, BodyCall::Timer(&timer.name)).is_err() {
                let ticks_left = match timer.delay_ticks {
                    0 => context.setup.world.rate().hz.into(),
                    delay_ticks => delay_ticks,
                };
                self.state.timers.push(Timer { ticks_left, ..timer });
            }
        }
    }
}
