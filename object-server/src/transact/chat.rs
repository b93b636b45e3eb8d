//! A player's chat and channels, which its record's hooks screen, and whatever else is for its client.

use worldmesh_base::id::{EntityId, Session};
use worldmesh_game::letter::{Content, Errand, Letter};
use worldmesh_game::{Hook, HookCall, RecordFields};
use worldmesh_protocol::chat::{Channel, ChatAsk, Line, LineInternals, MAX_CHANNELS};
use worldmesh_protocol::{Note, Subject};

use super::Transactions;
use crate::clients::note;
use crate::env::{Effect, Env};

impl Transactions {
    /// Does what a client asks, if its record's hooks agree.
    pub fn chat(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        record: &mut RecordFields,
        ask: ChatAsk,
    ) -> Result<(), String> {
        let tick = env.tick();
        let vm = env.scripts.at(tick).map(|vm| (vm, tick));
        let (channels, pulse) = (self.channels(id), &env.setup.pulse);
        match ask {
            ChatAsk::Say(Channel::Named(name), _) if !channels.contains(&name) => {
                return Err(format!("you are not in the channel `{name}`"));
            }
            ChatAsk::Say(channel, mut text) => {
                let said = env.guard.run(pulse, HookCall::of_record(id, Hook::Chat), || {
                    vm.map_or(Ok(()), |(vm, tick)| {
                        vm.screen_chat(record, tick, &channel, &mut text)
                    })?;
                    record.chat(&channel, &mut text)
                });
                said.map_err(|failure| failure.to_string())?;
                env.emit(Effect::Errand(id, Errand::Say(Line::new(id, channel, &text))));
            }
            ChatAsk::Join(channel) => {
                channels.retain(|joined| *joined != channel);
                let joined = match channels.len() {
                    MAX_CHANNELS => {
                        Err(format!("you are in {MAX_CHANNELS} channels, which is the limit"))
                    }
                    _ => env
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
                note(env.cx, session, Note::Membership { channel, is_member: joined.is_ok() });
                joined?;
            }
            ChatAsk::Leave(channel) => self.part(env, id, session, channel),
        }
        Ok(())
    }

    fn part(&mut self, env: &mut Env<'_>, id: EntityId, session: Session, channel: String) {
        self.channels(id).retain(|joined| *joined != channel);
        note(env.cx, session, Note::Membership { channel, is_member: false });
    }

    pub fn pass_to_client(&mut self, env: &mut Env<'_>, letter: Letter) {
        let Some(session) = self.session(letter.to) else {
            return letter
                .returned()
                .into_iter()
                .for_each(|returned| env.emit(Effect::Send(returned)));
        };
        let news = match letter.content {
            Content::Event(event) => Note::Event { source: letter.from, position: None, event },
            Content::Whisper(line) => Note::Line(line),
            Content::RemoveFromChannel(channel) => {
                return self.part(env, letter.to, session, channel);
            }
            _ => {
                Note::Refused(Subject::Chat, format!("player {} is not in the world", letter.from))
            }
        };
        note(env.cx, session, news);
    }
}
