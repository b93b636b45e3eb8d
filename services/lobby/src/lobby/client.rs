//! Typed calls and events for a Rust client.
//!
//! ```ignore
//! let mut lobby = LobbyClient::default();
//! lobby.ask(client.session_mut(), &Request::Queue(Wish { mode: "duel".into(), ..Wish::default() }))?;
//! while let Some(event) = client.session_mut().poll_event() {
//!     if let Some(Event::Room(Some(room))) = lobby.read(client.session(), &event)
//!         && room.phase == Phase::ReadyCheck
//!     {
//!         println!("a match has been found");
//!     }
//! }
//! ```
//!
//! A relayed match's frames come from the session itself, after [`Session::follow`] with the match's id.

use std::collections::BTreeSet;

use serde::Serialize;
use worldmesh::client::{self, Channel, RequestId, SendError, Session};
use worldmesh::{EntityId, Fields};

use super::{
    Door, Invitation, Join, Lobby, Match, MatchResult, Notice, Queue, Rating, Reply, Request, Room,
};
use crate::social::address_of;
pub use crate::social::client::Failure;

/// Something that has happened in the lobby. The session already shows its effect.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A request has ended. One that asks nothing has no reply.
    Answered(RequestId, Result<Option<Reply>, Failure>),
    /// The queue in which the player waits has changed, or they wait there no longer.
    Queue(Option<Queue>),
    /// The same for their room.
    Room(Option<Room>),
    /// The same for a match that they play or watch, with its id.
    Match(EntityId, Option<Match>),
    /// Their invitations, ratings or results have changed. [`LobbyClient::own`] gives them.
    Own,
    /// They have been removed, or have been sent a line or a signal.
    Notice(Notice),
}

/// One player's side of the lobby. Give it each of the session's events.
#[derive(Debug, Default)]
pub struct LobbyClient {
    pending: BTreeSet<RequestId>,
    /// A watch's end does not say what was watched.
    queue: Option<EntityId>,
    room: Option<EntityId>,
    matches: BTreeSet<EntityId>,
}

impl LobbyClient {
    /// Sends a request. It is always answered, under the id returned.
    pub fn ask(
        &mut self,
        session: &mut Session,
        request: &Request,
    ) -> Result<RequestId, SendError> {
        self.send::<Lobby>(session, request)
    }

    /// The same, to join a room. Joining one's own room again does nothing.
    pub fn join(&mut self, session: &mut Session, join: &Join) -> Result<RequestId, SendError> {
        self.send::<Door>(session, join)
    }

    /// Sends a request again whose outcome is unknown. If it has committed, this is answered `Ok` and does nothing.
    pub fn repeat(
        &mut self,
        session: &mut Session,
        id: RequestId,
        request: &Request,
    ) -> Result<(), SendError> {
        session.repeat_request_to(address_of::<Lobby>(), id, request)?;
        self.pending.insert(id);
        Ok(())
    }

    fn send<K: Fields>(
        &mut self,
        session: &mut Session,
        request: &impl Serialize,
    ) -> Result<RequestId, SendError> {
        let id = session.request_to(address_of::<K>(), request)?;
        self.pending.insert(id);
        Ok(id)
    }

    /// Says a line to the player's room.
    pub fn say(&self, session: &mut Session, text: &str) -> Result<(), SendError> {
        session.say(Channel::Named(Room::CHANNEL.into()), text)
    }

    /// The queue in which the player waits.
    pub fn queue(&self, session: &Session) -> Option<Queue> {
        whole(session, self.queue?)
    }

    /// The player's room, with its id.
    pub fn room(&self, session: &Session) -> Option<(EntityId, Room)> {
        Some((self.room?, whole(session, self.room?)?))
    }

    /// The match that the player plays now, with its id.
    pub fn playing(&self, session: &Session) -> Option<(EntityId, Match)> {
        let id = self.room(session)?.1.last_match?;
        self.watched_match(session, id)
            .filter(|played| played.verdict.is_none())
            .map(|played| (id, played))
    }

    /// That match, if the player plays it, has just played it, or watches it.
    pub fn watched_match(&self, session: &Session, id: EntityId) -> Option<Match> {
        whole(session, id).filter(|_| self.matches.contains(&id))
    }

    /// The player's own rows: their [`Invitation`]s, [`Rating`]s or [`MatchResult`]s.
    pub fn own<R: Fields>(&self, session: &Session) -> Vec<R> {
        session.watched(session.me().id).map_or_else(Vec::new, |own| own.rows().collect())
    }

    /// What one of the session's events means for the lobby, if anything.
    pub fn read(&mut self, session: &Session, event: &client::Event) -> Option<Event> {
        match event {
            client::Event::Answered { request, outcome, reply, code, .. }
                if self.pending.remove(request) =>
            {
                let outcome = match outcome {
                    Ok(()) => Ok(reply.as_ref().and_then(|reply| reply.decode().ok())),
                    Err(error) => Err(Failure {
                        code: code.clone().unwrap_or_default(),
                        error: error.clone(),
                    }),
                };
                Some(Event::Answered(*request, outcome))
            }
            client::Event::Notification { value, .. } => value.decode().ok().map(Event::Notice),
            &client::Event::WatchReady(record) => {
                match session.watched(record)?.kind() {
                    Queue::NAME => self.queue = Some(record),
                    Room::NAME => self.room = Some(record),
                    Match::NAME => _ = self.matches.insert(record),
                    _ => return (record == session.me().id).then_some(Event::Own),
                }
                self.changed(session, record)
            }
            &client::Event::WatchedField { record, .. } => self.changed(session, record),
            &client::Event::WatchEnded(record) => {
                let event = self.changed(session, record);
                self.matches.remove(&record);
                event
            }
            client::Event::WatchedRow { table, .. } => {
                [Invitation::NAME, Rating::NAME, MatchResult::NAME]
                    .contains(&table.as_str())
                    .then_some(Event::Own)
            }
            _ => None,
        }
    }

    fn changed(&self, session: &Session, record: EntityId) -> Option<Event> {
        if Some(record) == self.queue {
            Some(Event::Queue(self.queue(session)))
        } else if Some(record) == self.room {
            Some(Event::Room(self.room(session).map(|(_, room)| room)))
        } else {
            self.matches
                .contains(&record)
                .then(|| Event::Match(record, self.watched_match(session, record)))
        }
    }
}

/// A watch begins again after a takeover, and its fields then come one by one.
fn whole<K: Fields>(session: &Session, record: EntityId) -> Option<K> {
    session.watched(record).filter(|watched| watched.is_ready())?.fields()
}
