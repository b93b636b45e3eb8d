//! A bot that plays one match after another. Now and then it declines one, or walks out of one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use worldmesh::client::{self, Frame, Session};
use worldmesh::testing::{Action, Bot, Moment};
use worldmesh::{EntityId, Random};

use super::Observations;
use super::tug::{CHECKSUM_FRAMES, PULL, Tug};
use crate::arena::{ARENA, BRAWL, DUEL, TUG};
use crate::game::Example;
use crate::lobby::client::{Event, LobbyClient};
use crate::lobby::{
    Filter, Invitation, Join, Match, MatchKind, MatchResult, NewRoom, Phase, Reply, Request, Room,
    Target, Wish,
};
use crate::player::{MELEE_REACH, Player};
use crate::social::client::Social;
use crate::social::parties::{self, Party};
use crate::social::{self, Who};
use crate::talk::Command;

const PASSWORD: &str = "open sesame";
/// These are in ticks. After a request, a bot gives its effect this long to show.
const PAUSE: u64 = 6;
const QUEUE_PATIENCE: u64 = 200;
const STRIKE_INTERVAL: u64 = 9;
/// One who has been in the wrong place for this long is stranded.
const STRANDED: u64 = 240;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    /// Alone, for that mode.
    Queues(&'static str),
    /// Forms a party with that player, and queues it for brawls.
    Leads(EntityId),
    Follows,
    /// Makes rooms for that player.
    Hosts(EntityId),
    /// Joins that player's rooms.
    Visits(EntityId),
}

pub struct Contender {
    habit: Habit,
    random: Random,
    lobby: LobbyClient,
    social: Social<Example>,
    rests_until: u64,
    /// The tick in which it, or its party, took its ticket.
    queued: Option<u64>,
    /// What it has last found in the list.
    listed: Option<EntityId>,
    /// The relayed matches that it plays or replays.
    tugs: BTreeMap<EntityId, Tug>,
    strength: f32,
    misplaced_since: Option<u64>,
    observations: Rc<RefCell<Observations>>,
}

impl Contender {
    pub(super) fn new(
        habit: Habit,
        random: Random,
        observations: Rc<RefCell<Observations>>,
    ) -> Self {
        Self {
            habit,
            random,
            lobby: LobbyClient::default(),
            social: Social::default(),
            rests_until: 0,
            queued: None,
            listed: None,
            tugs: BTreeMap::new(),
            strength: 0.0,
            misplaced_since: None,
            observations,
        }
    }

    /// A request that cannot be sent is a turn lost, and no more.
    fn take_turn(&mut self, session: &mut Session) {
        let request = match (self.lobby.room(session), self.lobby.queue(session)) {
            (Some((_, room)), _) => self.in_room(session, &room),
            (None, Some(_)) => {
                let since = *self.queued.get_or_insert(session.tick());
                (session.tick() > since + QUEUE_PATIENCE).then_some(Request::Leave)
            }
            (None, None) => self.between_matches(session),
        };
        if let Some(request) = request {
            if let Request::Queue(_) = request {
                self.queued = Some(session.tick());
            }
            let _ = self.lobby.ask(session, &request);
        }
    }

    fn between_matches(&mut self, session: &mut Session) -> Option<Request> {
        self.queued = None;
        let queue =
            |mode: &str| Some(Request::Queue(Wish { mode: mode.into(), ..Wish::default() }));
        let party = self.social.party(session).and_then(|party| party.fields::<Party>());
        match self.habit {
            Habit::Queues(TUG) if self.random.chance(0.2) => self.replay(session),
            Habit::Queues(mode) => queue(mode),
            Habit::Leads(_) if party.as_ref().is_some_and(|party| party.members.len() == 2) => {
                queue(BRAWL)
            }
            Habit::Leads(mate) => {
                let _ = self.social.ask(session, parties::Request::Invite(Who::Id(mate)));
                None
            }
            Habit::Follows => {
                let request = match self.social.own::<social::Invitation>(session).pop() {
                    Some(invitation) if party.is_none() => {
                        parties::Request::Accept(invitation.group)
                    }
                    _ if party?.leader == session.me().id => parties::Request::Leave,
                    _ => return None,
                };
                let _ = self.social.ask(session, request);
                None
            }
            Habit::Hosts(_) => Some(Request::Make(NewRoom {
                mode: if self.random.chance(0.5) { DUEL } else { TUG }.into(),
                name: format!("Room of {}", session.me().id),
                password: Some(PASSWORD.into()),
                tags: vec![session.me().id.to_string()],
                ..NewRoom::default()
            })),
            Habit::Visits(host) => {
                let invited = self.lobby.own::<Invitation>(session).pop().map(|it| it.room);
                let Some(room) = self.listed.take().or(invited) else {
                    return Some(Request::List(Filter {
                        tags: vec![host.to_string()],
                        ..Filter::default()
                    }));
                };
                let join = Join { room: Target::Id(room), password: Some(PASSWORD.into()) };
                let _ = self.lobby.join(session, &join);
                invited.map(Request::Decline)
            }
        }
    }

    fn replay(&mut self, session: &mut Session) -> Option<Request> {
        let last = self.lobby.own::<MatchResult>(session).pop()?.id;
        if self.tugs.is_empty()
            && let Some(played) = self.lobby.watched_match(session, last)
            && session.follow(last, 0).is_ok()
        {
            self.tugs.insert(last, Tug::new(&played));
            self.observations.borrow_mut().count("replays");
        }
        Some(Request::Watch(last))
    }

    fn in_room(&mut self, session: &Session, room: &Room) -> Option<Request> {
        let me = session.me().id;
        let is_ready = room.member(me)?.is_ready;
        match room.phase {
            Phase::ReadyCheck if !is_ready => Some(Request::Ready(self.random.chance(0.97))),
            Phase::Playing if self.random.chance(0.004) => Some(Request::Leave),
            Phase::Playing => {
                let ranks = self.tugs.get(&room.last_match?)?.ranks()?;
                Some(Request::Report(ranks))
            }
            Phase::Open if room.last_match.is_some() && self.random.chance(0.2) => {
                Some(Request::Leave)
            }
            Phase::Open if room.owner != Some(me) => (!is_ready).then_some(Request::Ready(true)),
            Phase::Open if room.members.len() == 2 => Some(Request::Start),
            Phase::Open => match self.habit {
                Habit::Hosts(guest) => {
                    self.random.chance(0.2).then_some(Request::Invite(Who::Id(guest)))
                }
                _ => Some(Request::Leave),
            },
            Phase::ReadyCheck | Phase::Closed => None,
        }
    }

    fn pull(&mut self, session: &mut Session, id: EntityId, played: &Match) {
        if session.next_frame(id).is_none() && session.follow(id, 0).is_ok() {
            self.tugs.insert(id, Tug::new(played));
        }
        if self.random.chance(0.05) {
            self.strength = self.random.between(0.0, 1.0);
        }
        if let Some((next, tug)) = session.next_frame(id).zip(self.tugs.get(&id))
            && next > 0
            && next.is_multiple_of(CHECKSUM_FRAMES)
        {
            let _ = session.send_checksum(id, next - 1, tug.checksum);
        }
        if self.random.chance(self.strength) {
            let _ = session.send_input(id, &PULL);
        }
    }

    fn fight(&mut self, moment: &mut Moment<'_>) -> Option<Action> {
        let session = &mut *moment.session;
        let side_of = |id| session.fields::<Player>(id)?.side;
        let own = side_of(session.me().id)?;
        let mut others = session.entities_of::<Player>();
        let foe = others.find(|other| side_of(other.id).is_some_and(|side| side.opposes(own)))?;
        drop(others);
        if moment.position.distance_to(foe.position) > MELEE_REACH / 2.0 {
            return moment.walk_to(foe.position);
        } else if (session.tick() + session.me().id.0).is_multiple_of(STRIKE_INTERVAL) {
            let _ = session.command(&Command::Strike { target: foe.id, seen: foe.updated });
        }
        None
    }

    fn note_frame(&mut self, id: EntityId, frame: &Frame) {
        let Some(tug) = self.tugs.get_mut(&id) else { return };
        tug.apply(frame);
        let seen = &mut *self.observations.borrow_mut();
        seen.count("frames");
        let states = seen.states.entry(id).or_default();
        if states.len() == frame.number as usize {
            states.push(tug.checksum);
        }
        if states.get(frame.number as usize) != Some(&tug.checksum) || frame.mismatch.is_some() {
            seen.errors.push(format!("the players of {id} differ at frame {}", frame.number));
        }
    }

    fn note_match(&mut self, session: &Session, id: EntityId, played: &Match) {
        let seen = &mut *self.observations.borrow_mut();
        seen.matches.insert(id);
        if played.verdict.is_none()
            && played.remaining().any(|it| it.player == session.me().id)
            && let Some(queued) = self.queued.take()
        {
            seen.waits.push(session.world().tick * session.tick().saturating_sub(queued) as u32);
        }
    }

    fn check_place(&mut self, session: &Session) {
        let room = self.lobby.room(session).map(|(_, room)| room);
        let belongs_in_arena = room
            .as_ref()
            .is_some_and(|it| it.phase == Phase::Playing && it.kind == MatchKind::Authoritative);
        let is_in_arena =
            session.has_body() && session.world().space(session.me().space).name == ARENA;
        let problem = match room {
            _ if is_in_arena && !belongs_in_arena => Some("is in an arena without a match"),
            _ if belongs_in_arena && !is_in_arena => Some("is outside the arena of their match"),
            Some(room)
                if room.phase == Phase::ReadyCheck && room.members.iter().all(|it| it.is_ready) =>
            {
                Some("has accepted a match that does not start")
            }
            _ => None,
        };
        self.misplaced_since = problem.and(self.misplaced_since.or(Some(session.tick())));
        let stranded = &mut self.observations.borrow_mut().stranded;
        match problem
            .filter(|_| self.misplaced_since.is_some_and(|since| session.tick() > since + STRANDED))
        {
            Some(problem) => stranded.insert(session.me().id, problem),
            None => stranded.remove(&session.me().id),
        };
    }
}

impl Bot for Contender {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        let session = &mut *moment.session;
        if session.pending_requests() > 0 {
            self.rests_until = session.tick() + 1;
        } else if session.tick() >= self.rests_until {
            self.take_turn(session);
            self.rests_until = session.tick() + PAUSE;
        }
        let playing = self.lobby.playing(session);
        // One that it has walked out of never ends for it.
        for id in Vec::from_iter(self.tugs.keys().copied()) {
            let is_playing = playing.as_ref().is_some_and(|(own, _)| *own == id);
            if !is_playing && (session.watched(id).is_none() || session.next_frame(id).is_none()) {
                session.unfollow(id);
                self.tugs.remove(&id);
            }
        }
        match playing {
            Some((id, played)) if played.kind == MatchKind::Relayed => {
                self.pull(session, id, &played)
            }
            Some(_) => return self.fight(moment).unwrap_or(Action::Rest),
            None => {}
        }
        Action::Rest
    }

    fn observe(&mut self, event: &client::Event, session: &Session) {
        self.social.read(session, event);
        match (event, self.lobby.read(session, event)) {
            (client::Event::Frame { record, frame, .. }, _) => self.note_frame(*record, frame),
            (&client::Event::Received { tick, updates: Some(_), .. }, _)
                if tick.is_multiple_of(10) =>
            {
                self.check_place(session)
            }
            (_, Some(Event::Answered(_, Ok(Some(Reply::Rooms { rooms, .. }))))) => {
                self.listed = rooms.first().map(|listing| listing.room)
            }
            (_, Some(Event::Room(Some(room)))) => {
                self.observations
                    .borrow_mut()
                    .rooms
                    .extend(self.lobby.room(session).map(|(id, _)| id));
                if room.phase == Phase::ReadyCheck && room.members.iter().all(|it| !it.is_ready) {
                    self.rests_until = 0;
                }
            }
            (_, Some(Event::Match(id, Some(played)))) => self.note_match(session, id, &played),
            _ => {}
        }
    }
}
