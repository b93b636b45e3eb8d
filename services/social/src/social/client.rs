//! Typed calls and events for a Rust client.
//!
//! ```ignore
//! let mut social = Social::<MyGame>::default();
//! social.ask(client.session_mut(), market::Request::Buy(listing))?;
//! while let Some(event) = client.session_mut().poll_event() {
//!     if let Some(Event::Letter(Change { after: Some(letter), .. })) = social.read(client.session(), &event) {
//!         println!("{}", letter.subject);
//!     }
//! }
//! social.follow_up(client.session_mut());
//! ```

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;
use worldmesh::client::{self, Channel, RequestError, RequestId, SendError, Session, Watched};
use worldmesh::{EntityId, Fields, Payload};

use super::friends::{self, Contact, Friends};
use super::guilds::{self, Application, BankItem, Guild, Guilds, Member};
use super::leaderboards::{self, Leaderboards};
use super::mail::{self, Letter, Mail};
use super::market::{self, Listing, Market};
use super::parties::{self, Parties, Party};
use super::{ChatLine, Choice, Invitation, Item, Request, SocialGame, address_of};

/// A reply from any service.
#[allow(missing_docs)]
pub enum Reply<G: SocialGame> {
    /// The request asked nothing.
    Done,
    Friends(friends::Reply),
    Parties(parties::Reply<G::PartyFields>),
    Guilds(guilds::Reply<Item<G>>),
    Market(market::Reply<Item<G>>),
    Leaderboards(leaderboards::Reply),
}

/// Why a request has not committed, or may not have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// A word that a client can translate.
    pub code: String,
    /// With the text.
    pub error: RequestError,
}

/// A row that has been added, changed or removed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change<R> {
    /// Absent for a new row.
    pub before: Option<R>,
    /// Absent for a row that is gone.
    pub after: Option<R>,
}

/// Something that has happened in a service. The session already shows its effect.
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Event<G: SocialGame> {
    /// A request that [`Social::ask`] has sent has ended. So has a whisper's search for its player, if that has failed.
    Answered(RequestId, Result<Reply<G>, Failure>),
    /// All the player's contacts, invitations, letters and listings have come, as after each login and resume.
    Ready,
    Contact(Change<Contact>),
    Invitation(Change<Invitation>),
    Letter(Change<Letter<Item<G>>>),
    Listing(Change<Listing<Item<G>>>),
    /// The player's party has changed, begun or ended.
    Party,
    PartyLine(ChatLine),
    /// The same for their guild's own fields.
    Guild,
    GuildLine(ChatLine),
    Member(Change<Member>),
    Application(Change<Application>),
    BankItem(Change<BankItem<Item<G>>>),
}

enum Pending<G: SocialGame> {
    Reply(fn(&Payload) -> Option<Reply<G>>),
    Whisper(String),
}

/// One player's side of the services. Give it each of the session's events.
pub struct Social<G: SocialGame> {
    pending: BTreeMap<RequestId, Pending<G>>,
    whispers: Vec<(EntityId, String)>,
    has_new_mail: bool,
    /// A watch's end does not say what was watched.
    party: Option<EntityId>,
    guild: Option<EntityId>,
    game: PhantomData<G>,
}

impl<G: SocialGame> Default for Social<G> {
    fn default() -> Self {
        Self {
            pending: BTreeMap::new(),
            whispers: Vec::new(),
            has_new_mail: false,
            party: None,
            guild: None,
            game: PhantomData,
        }
    }
}

impl<G: SocialGame> Social<G> {
    /// Sends a request. It is always answered, under the id returned.
    pub fn ask(
        &mut self,
        session: &mut Session,
        request: impl Into<Request<Choice<G>>>,
    ) -> Result<RequestId, SendError> {
        self.send(session, None, request.into())
    }

    /// Sends one again whose outcome is unknown. If it has committed, this is answered `Ok` and does nothing.
    pub fn repeat(
        &mut self,
        session: &mut Session,
        id: RequestId,
        request: impl Into<Request<Choice<G>>>,
    ) -> Result<(), SendError> {
        self.send(session, Some(id), request.into()).map(drop)
    }

    /// Whispers to the player of that name, once they have been found.
    pub fn whisper(
        &mut self,
        session: &mut Session,
        name: &str,
        text: &str,
    ) -> Result<RequestId, SendError> {
        let id = send_to::<Friends>(session, None, &friends::Request::Find(name.into()))?;
        self.pending.insert(id, Pending::Whisper(text.into()));
        Ok(id)
    }

    /// Says a line to the player's party.
    pub fn say_to_party(&self, session: &mut Session, text: &str) -> Result<(), SendError> {
        session.say(Channel::Named(parties::CHANNEL.into()), text)
    }

    /// Says a line to the player's guild.
    pub fn say_to_guild(&self, session: &mut Session, text: &str) -> Result<(), SendError> {
        session.say(Channel::Named(guilds::CHANNEL.into()), text)
    }

    /// Sends what the events so far have called for: whispers, and a check for a letter to all. What cannot be sent
    /// yet waits for the next call.
    pub fn follow_up(&mut self, session: &mut Session) {
        self.whispers.retain(|(to, text)| {
            session.say(Channel::Whisper(*to), text) == Err(SendError::Backlog)
        });
        if self.has_new_mail {
            self.has_new_mail =
                send_to::<Mail>(session, None, &mail::Request::<()>::Check).is_err();
        }
    }

    /// The player's own rows: their [`Contact`]s, [`Invitation`]s, [`Letter`]s or [`Listing`]s.
    pub fn own<R: Fields>(&self, session: &Session) -> Vec<R> {
        session.watched(session.me().id).map_or_else(Vec::new, |own| own.rows().collect())
    }

    /// The player's party. Its fields are a [`Party`], and its rows are [`ChatLine`]s.
    pub fn party<'a>(&self, session: &'a Session) -> Option<&'a Watched> {
        session.watched(self.party?)
    }

    /// The player's guild. Its fields are a [`Guild`], and its rows are [`Member`]s, [`Application`]s, [`BankItem`]s and [`ChatLine`]s.
    pub fn guild<'a>(&self, session: &'a Session) -> Option<&'a Watched> {
        session.watched(self.guild?)
    }

    /// What one of the session's events means for the services, if anything.
    pub fn read(&mut self, session: &Session, event: &client::Event) -> Option<Event<G>> {
        match event {
            client::Event::Answered { request, outcome, reply, code, .. } => {
                let pending = self.pending.remove(request)?;
                let outcome = match outcome {
                    Ok(()) => Ok(self.read_reply(pending, reply.as_ref())?),
                    Err(error) => Err(Failure {
                        code: code.clone().unwrap_or_default(),
                        error: error.clone(),
                    }),
                };
                Some(Event::Answered(*request, outcome))
            }
            client::Event::Chat(line) => {
                self.has_new_mail |= line.from == address_of::<Mail>();
                None
            }
            &client::Event::WatchReady(record) => {
                match session.watched(record)?.kind() {
                    Party::NAME => self.party = Some(record),
                    Guild::NAME => self.guild = Some(record),
                    _ => return (record == session.me().id).then_some(Event::Ready),
                }
                self.group_changed(record)
            }
            &client::Event::WatchedField { record, .. } | &client::Event::WatchEnded(record) => {
                self.group_changed(record)
            }
            client::Event::WatchedRow { record, table, before, after, .. } => {
                self.read_row(*record, table, [before, after])
            }
            _ => None,
        }
    }

    fn send(
        &mut self,
        session: &mut Session,
        repeats: Option<RequestId>,
        request: Request<Choice<G>>,
    ) -> Result<RequestId, SendError> {
        let (id, decode): (_, fn(&Payload) -> _) = match &request {
            Request::Friends(it) => (send_to::<Friends>(session, repeats, it)?, |reply| {
                reply.decode().ok().map(Reply::Friends)
            }),
            Request::Parties(it) => (send_to::<Parties>(session, repeats, it)?, |reply| {
                reply.decode().ok().map(Reply::Parties)
            }),
            Request::Guilds(it) => (send_to::<Guilds>(session, repeats, it)?, |reply| {
                reply.decode().ok().map(Reply::Guilds)
            }),
            Request::Mail(it) => (send_to::<Mail>(session, repeats, it)?, |_| None),
            Request::Market(it) => (send_to::<Market>(session, repeats, it)?, |reply| {
                reply.decode().ok().map(Reply::Market)
            }),
            Request::Leaderboards(it) => {
                (send_to::<Leaderboards>(session, repeats, it)?, |reply| {
                    reply.decode().ok().map(Reply::Leaderboards)
                })
            }
        };
        self.pending.insert(id, Pending::Reply(decode));
        Ok(id)
    }

    fn read_reply(&mut self, pending: Pending<G>, reply: Option<&Payload>) -> Option<Reply<G>> {
        match pending {
            Pending::Reply(decode) => Some(reply.and_then(decode).unwrap_or(Reply::Done)),
            Pending::Whisper(text) => {
                if let Ok(friends::Reply::Found(person)) = reply?.decode() {
                    self.whispers.push((person.id, text));
                }
                None
            }
        }
    }

    fn group_changed(&self, record: EntityId) -> Option<Event<G>> {
        match Some(record) {
            record if record == self.party => Some(Event::Party),
            record if record == self.guild => Some(Event::Guild),
            _ => None,
        }
    }

    fn read_row(
        &self,
        record: EntityId,
        table: &str,
        rows: [&Option<Payload>; 2],
    ) -> Option<Event<G>> {
        Some(match table {
            Contact::NAME => Event::Contact(Change::of(rows)),
            Invitation::NAME => Event::Invitation(Change::of(rows)),
            Member::NAME => Event::Member(Change::of(rows)),
            Application::NAME => Event::Application(Change::of(rows)),
            ChatLine::NAME if Some(record) == self.party => {
                Event::PartyLine(Change::of(rows).after?)
            }
            ChatLine::NAME => Event::GuildLine(Change::of(rows).after?),
            _ if table == Letter::<Item<G>>::NAME => Event::Letter(Change::of(rows)),
            _ if table == Listing::<Item<G>>::NAME => Event::Listing(Change::of(rows)),
            _ if table == BankItem::<Item<G>>::NAME => Event::BankItem(Change::of(rows)),
            _ => return None,
        })
    }
}

impl<R: Fields> Change<R> {
    fn of(rows: [&Option<Payload>; 2]) -> Self {
        let [before, after] = rows.map(|row| row.as_ref()?.fields());
        Self { before, after }
    }
}

fn send_to<K: Fields>(
    session: &mut Session,
    repeats: Option<RequestId>,
    request: &impl Serialize,
) -> Result<RequestId, SendError> {
    match repeats {
        Some(id) => session.repeat_request_to(address_of::<K>(), id, request).map(|()| id),
        None => session.request_to(address_of::<K>(), request),
    }
}
