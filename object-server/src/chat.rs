//! Sends lines of chat, and whatever else is for one client, on their way.

use worldmesh_base::id::{EntityId, Session};
use worldmesh_base::role::Role;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToGateway;
use worldmesh_game::letter::{Content, Letter};
use worldmesh_game::{Hook, HookCall, RecordFields};
use worldmesh_protocol::chat::{Channel, ChatAsk, Line, LineInternals, MAX_CHANNELS};
use worldmesh_protocol::{Note, Subject};

use crate::server::ObjectServer;

pub fn note(cx: &mut Context, session: Session, note: Note) {
    cx.send(session.gateway, ToGateway::Note(session.client, note));
}

impl ObjectServer {
    /// Does what a client asks, if its record's hooks agree.
    pub(crate) fn chat(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        session: Session,
        record: &mut RecordFields,
        ask: ChatAsk,
    ) -> Result<(), String> {
        let tick = self.tick_at(cx);
        let vm = self.scripts.at(tick).map(|vm| (vm, tick));
        let (channels, pulse) = (self.transactions.channels(id), &self.setup.pulse);
        match ask {
            ChatAsk::Say(Channel::Named(name), _) if !channels.contains(&name) => {
                return Err(format!("you are not in the channel `{name}`"));
            }
            ChatAsk::Say(channel, mut text) => {
                let said = self.guard.run(pulse, HookCall::of_record(id, Hook::Chat), || {
                    vm.map_or(Ok(()), |(vm, tick)| {
                        vm.screen_chat(record, tick, &channel, &mut text)
                    })?;
                    record.chat(&channel, &mut text)
                });
                said.map_err(|failure| failure.to_string())?;
                self.say(cx, Line::new(id, channel, &text));
            }
            ChatAsk::Join(channel) => {
                channels.retain(|joined| *joined != channel);
                let joined = match channels.len() {
                    MAX_CHANNELS => {
                        Err(format!("you are in {MAX_CHANNELS} channels, which is the limit"))
                    }
                    _ => self
                        .guard
                        .run(pulse, HookCall::of_record(id, Hook::JoinChannel), || {
                            vm.map_or(Ok(()), |(vm, tick)| {
                                vm.screen_channel(record, tick, &channel)
                            })?;
                            record.join_channel(&channel)
                        })
                        .map_err(|failure| failure.to_string()),
                };
                channels.extend(joined.is_ok().then(|| channel.clone()));
                note(cx, session, Note::Membership { channel, is_member: joined.is_ok() });
                joined?;
            }
            ChatAsk::Leave(channel) => self.part(cx, id, session, channel),
        }
        Ok(())
    }

    fn part(&mut self, cx: &mut Context, id: EntityId, session: Session, channel: String) {
        self.transactions.channels(id).retain(|joined| *joined != channel);
        note(cx, session, Note::Membership { channel, is_member: false });
    }

    pub(crate) fn say(&mut self, cx: &mut Context, line: Line) {
        match line.channel {
            // By way of the speaker's node, whose feed reaches just the gateways that watch there.
            Channel::Nearby => {
                self.write_letter(cx, line.from, line.from, Content::Speak(line.text))
            }
            Channel::Whisper(to) => self.write_letter(cx, line.from, to, Content::Whisper(line)),
            _ => cx.send_to_all(Role::Gateway, ToGateway::Broadcast(line)),
        }
    }

    pub(crate) fn pass_to_client(&mut self, cx: &mut Context, letter: Letter) {
        let Some(session) = self.transactions.session(letter.to) else {
            return letter
                .returned()
                .into_iter()
                .for_each(|returned| self.send_letter(cx, returned));
        };
        let news = match letter.content {
            Content::Event(event) => Note::Event { source: letter.from, position: None, event },
            Content::Whisper(line) => Note::Line(line),
            Content::RemoveFromChannel(channel) => {
                return self.part(cx, letter.to, session, channel);
            }
            _ => {
                Note::Refused(Subject::Chat, format!("player {} is not in the world", letter.from))
            }
        };
        note(cx, session, news);
    }
}
