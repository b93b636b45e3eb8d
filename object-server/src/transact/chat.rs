//! A player's chat and channels, which its record's hooks screen, and whatever else is for its client.

use worldmesh_base::id::{EntityId, RequestId, RequestIdInternals, Session};
use worldmesh_cluster::message::ToGateway;
use worldmesh_game::envelope::{Envelope, EnvelopeContent, Outgoing};
use worldmesh_game::{
    Abort, Hook, HookCall, HookFailure, LineFate, PlayerCall, RecordFields, TransactionState,
};
use worldmesh_protocol::Refusal;
use worldmesh_protocol::chat::{
    Channel, ChatRequest, Line, LineInternals, MAX_CHANNELS, MAX_TEXT_BYTES,
};
use worldmesh_protocol::{Note, Subject};

use super::{Task, Transactions};
use crate::env::{Effect, Env};

fn too_many_channels() -> String {
    format!("you are in {MAX_CHANNELS} channels, which is the limit")
}

impl Transactions {
    pub fn submit_chat(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        ask: ChatRequest,
    ) {
        self.last_attempt.0 += 1;
        let request = RequestId::derived(&[env.cx.id.0.into(), self.last_attempt.0], 0);
        self.submit(env, id, Task::Chat(session, request, ask));
    }

    /// Does what a client asks, if its record's hooks agree. A line is left in `state`, to be said after the commit.
    pub(super) fn chat(
        &mut self,
        env: &mut Env<'_>,
        session: Session,
        record: &mut RecordFields,
        state: &mut TransactionState,
        ask: ChatRequest,
    ) -> Result<(), HookFailure> {
        let id = state.entity;
        let tick = state.tick;
        let vm = env.scripts.running().map(|vm| (vm, tick));
        if matches!(ask, ChatRequest::Say(..))
            && let Err(Refusal { code, why }) = self.queues[&id].voice.check(env.cx.real_time())
        {
            return Err(HookFailure::Aborted(Abort::with_code(&code, why)));
        }
        let channels = self.channels(id);
        let setup = env.setup;
        let monitor = &setup.monitor;
        let refuse = |why: String| HookFailure::Aborted(why.into());
        match ask {
            ChatRequest::Say(channel, mut text) => {
                let fate = env.guard.run(monitor, HookCall::of_record(id, Hook::Chat), || {
                    vm.map_or(Ok(()), |(vm, tick)| {
                        vm.screen_chat(record, tick, &channel, &mut text)
                    })?;
                    record.chat(&channel, &mut text)?;
                    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
                    state.call_services(setup, PlayerCall::Says(&channel, &text))
                })?;
                match (fate, channel) {
                    (LineFate::Taken, Channel::Whisper(to)) => {
                        let sent = state.send_envelope(to, EnvelopeContent::WhisperTaken);
                        sent.map_err(|refusal| refuse(refusal.to_string()))?;
                    }
                    (LineFate::Taken, _) => {}
                    (LineFate::Passed, Channel::Named(name)) if !channels.contains(&name) => {
                        return Err(refuse(format!("you are not in the channel `{name}`")));
                    }
                    (LineFate::Passed, channel) => {
                        state.outgoing.push(Outgoing::Say(Line::new(id, channel, &text)))
                    }
                }
            }
            ChatRequest::Join(channel) => {
                channels.retain(|joined| *joined != channel);
                let joined = match channels.len() {
                    MAX_CHANNELS => Err(refuse(too_many_channels())),
                    _ => env.guard.run(monitor, HookCall::of_record(id, Hook::JoinChannel), || {
                        vm.map_or(Ok(()), |(vm, tick)| vm.screen_channel(record, tick, &channel))?;
                        record.join_channel(&channel)
                    }),
                };
                match joined {
                    Ok(()) => self.join(env, id, session, channel),
                    Err(_) => self.part(env, id, session, channel),
                }
                joined?;
            }
            ChatRequest::Leave(channel) => self.part(env, id, session, channel),
        }
        Ok(())
    }

    fn join(&mut self, env: &mut Env<'_>, id: EntityId, session: Session, channel: String) {
        let channels = self.channels(id);
        channels.retain(|joined| *joined != channel);
        if channels.len() == MAX_CHANNELS {
            let refusal = Refusal::new(Refusal::REFUSED, too_many_channels());
            return env.cx.send_note(session, Note::Refused(Subject::Chat, refusal));
        }
        channels.push(channel.clone());
        env.emit(Effect::Listens(session.gateway, channel.clone()));
        env.cx.send_note(session, Note::Membership { channel, is_member: true });
    }

    fn part(&mut self, env: &mut Env<'_>, id: EntityId, session: Session, channel: String) {
        self.channels(id).retain(|joined| *joined != channel);
        env.cx.send_note(session, Note::Membership { channel, is_member: false });
    }

    pub fn pass_to_client(&mut self, env: &mut Env<'_>, envelope: Envelope) {
        let Some(session) = self.session(envelope.to) else {
            if let Some(returned) = envelope.returned() {
                env.emit(Effect::Send(returned));
            }
            return;
        };
        let news = match envelope.content {
            EnvelopeContent::Event(event) => {
                Note::Event { source: envelope.from, position: None, event }
            }
            EnvelopeContent::Notification(value) => Note::Notification(envelope.from, value),
            EnvelopeContent::Whisper(line) => Note::Line(line),
            EnvelopeContent::WhisperTaken => return,
            EnvelopeContent::AddToChannel(channel) => {
                return self.join(env, envelope.to, session, channel);
            }
            EnvelopeContent::Watchable(revision) => {
                let records = vec![(envelope.from, revision)];
                return env.cx.send(session.gateway, ToGateway::Watchable(session.client, records));
            }
            EnvelopeContent::RemoveFromChannel(channel) => {
                return self.part(env, envelope.to, session, channel);
            }
            _ => Note::Refused(
                Subject::Chat,
                Refusal::new(
                    Refusal::UNAVAILABLE,
                    format!("player {} is not in the world", envelope.from),
                ),
            ),
        };
        env.cx.send_note(session, news);
    }
}
