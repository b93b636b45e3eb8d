//! A player's chat and channels, which its record's hooks screen, and whatever else is for its client.

use worldmesh_base::id::{EntityId, Session};
use worldmesh_cluster::message::ToGateway;
use worldmesh_game::HookFailure;
use worldmesh_game::envelope::{Envelope, EnvelopeContent, Outgoing};
use worldmesh_game::{Hook, HookCall, RecordFields};
use worldmesh_protocol::Refusal;
use worldmesh_protocol::chat::{Channel, ChatRequest, Line, LineInternals, MAX_CHANNELS};
use worldmesh_protocol::{Note, Subject};

use super::Transactions;
use crate::clients::note;
use crate::env::{Effect, Env};

fn too_many_channels() -> String {
    format!("you are in {MAX_CHANNELS} channels, which is the limit")
}

impl Transactions {
    /// Does what a client asks, if its record's hooks agree.
    pub fn chat(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        record: &mut RecordFields,
        ask: ChatRequest,
    ) -> Result<(), HookFailure> {
        let tick = env.tick();
        let vm = env.scripts.at(tick).map(|vm| (vm, tick));
        let channels = self.channels(id);
        let monitor = &env.setup.monitor;
        let refuse = |why: String| HookFailure::Aborted(why.into());
        match ask {
            ChatRequest::Say(Channel::Named(name), _) if !channels.contains(&name) => {
                return Err(refuse(format!("you are not in the channel `{name}`")));
            }
            ChatRequest::Say(channel, mut text) => {
                let said = env.guard.run(monitor, HookCall::of_record(id, Hook::Chat), || {
                    vm.map_or(Ok(()), |(vm, tick)| {
                        vm.screen_chat(record, tick, &channel, &mut text)
                    })?;
                    record.chat(&channel, &mut text)
                });
                said?;
                env.emit(Effect::Outgoing(id, Outgoing::Say(Line::new(id, channel, &text))));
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
            return note(env.cx, session, Note::Refused(Subject::Chat, refusal));
        }
        channels.push(channel.clone());
        env.emit(Effect::Listens(session.gateway, channel.clone()));
        note(env.cx, session, Note::Membership { channel, is_member: true });
    }

    fn part(&mut self, env: &mut Env<'_>, id: EntityId, session: Session, channel: String) {
        self.channels(id).retain(|joined| *joined != channel);
        note(env.cx, session, Note::Membership { channel, is_member: false });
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
            EnvelopeContent::Whisper(line) => Note::Line(line),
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
        note(env.cx, session, news);
    }
}
