//! A cluster of that game, with players who use the typed client.

use std::collections::BTreeMap;
use std::time::Duration;

use worldmesh::client::{self, Frame, RequestId, Session};
use worldmesh::testing::{BotId, Shape};
use worldmesh::{EntityId, Fields};
use worldmesh_lobby::client::{Event, LobbyClient};
use worldmesh_lobby::*;
use worldmesh_social::{address_of, friends, parties};
use worldmesh_testkit::Simulation;

pub use crate::game::*;

pub const ANN: usize = 0;
pub const BOB: usize = 1;
pub const CY: usize = 2;
pub const DI: usize = 3;
pub const NAMES: [&str; 6] = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"];

/// With the code of a refusal.
pub type Answer = Result<Option<Reply>, String>;

pub struct Player {
    pub bot: BotId,
    pub lobby: LobbyClient,
    answers: BTreeMap<RequestId, Answer>,
    pub notices: Vec<Notice>,
    pub frames: Vec<Frame>,
    pub relay_end: Option<Option<u32>>,
    /// The codes of what has been refused without an answer.
    pub refusals: Vec<String>,
}

impl Player {
    pub fn new(bot: BotId) -> Self {
        let lobby = LobbyClient::default();
        Self {
            bot,
            lobby,
            answers: BTreeMap::new(),
            notices: Vec::new(),
            frames: Vec::new(),
            relay_end: None,
            refusals: Vec::new(),
        }
    }
}

pub struct Hall {
    pub cluster: Simulation,
    pub players: Vec<Player>,
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn wish(mode: &str) -> Wish {
    Wish { mode: mode.into(), ..Wish::default() }
}

pub fn new_room(mode: &str) -> NewRoom {
    NewRoom { mode: mode.into(), name: "The Den".into(), ..NewRoom::default() }
}

pub fn removed(why: &str) -> [Notice; 1] {
    [Notice::Removed(why.into())]
}

pub fn refusal(code: &str) -> Answer {
    Err(code.into())
}

impl Hall {
    pub fn new(players: usize) -> Self {
        Self::on(Simulation::new(Games, Shape::default().nodes(2).pool("lobby")).unwrap(), players)
    }

    pub fn on(mut cluster: Simulation, players: usize) -> Self {
        cluster.expect_faults();
        let players =
            NAMES[..players].iter().map(|name| Player::new(cluster.join_named(name))).collect();
        let mut hall = Self { cluster, players };
        hall.run(0.2);
        hall
    }

    pub fn id(&self, player: usize) -> EntityId {
        self.cluster.player(self.players[player].bot)
    }

    pub fn session(&mut self, player: usize) -> &mut Session {
        self.cluster.session_mut(self.players[player].bot)
    }

    pub fn log_out(&mut self, player: usize) {
        self.cluster.disconnect(self.players[player].bot);
    }

    pub fn log_in_again(&mut self, player: usize, has_body: bool) {
        let earlier = self.players[player].bot;
        let bot = if has_body {
            self.cluster.rejoin(earlier)
        } else {
            self.cluster.join_without_body(Some(earlier))
        };
        self.players[player] = Player::new(bot);
        self.run(0.2);
    }

    pub fn run(&mut self, span_s: f64) {
        self.cluster.run_for(seconds(span_s));
        for player in &mut self.players {
            for event in self.cluster.take_events(player.bot) {
                if let Some(Event::Notice(notice)) =
                    player.lobby.read(self.cluster.session(player.bot), &event)
                {
                    player.notices.push(notice);
                }
                match event {
                    client::Event::Answered { request, reply, code, .. } => {
                        player.answers.insert(
                            request,
                            code.map_or(Ok(reply.and_then(|it| it.decode().ok())), Err),
                        );
                    }
                    client::Event::Frame { frame, .. } => player.frames.push(frame),
                    client::Event::RelayEnded { frames, .. } => player.relay_end = Some(frames),
                    client::Event::Refused { code, .. } => player.refusals.push(code),
                    _ => {}
                }
            }
        }
    }

    #[track_caller]
    pub fn run_until(&mut self, patience_s: f64, mut condition: impl FnMut(&mut Self) -> bool) {
        for _ in 0..(patience_s * 10.0) as u32 {
            if condition(self) {
                return;
            }
            self.run(0.1);
        }
        panic!("it has not come true in {patience_s} s");
    }

    pub fn send<K: Fields>(&mut self, player: usize, request: impl serde::Serialize) -> RequestId {
        self.session(player).request_to(address_of::<K>(), &request).unwrap()
    }

    pub fn answer(&mut self, player: usize, request: RequestId) -> Answer {
        self.run_until(15.0, |hall| hall.players[player].answers.contains_key(&request));
        self.run(0.2);
        self.players[player].answers.remove(&request).unwrap()
    }

    pub fn ask(&mut self, player: usize, request: Request) -> Answer {
        let request = self.send::<Lobby>(player, request);
        self.answer(player, request)
    }

    #[track_caller]
    pub fn must(&mut self, player: usize, request: Request) {
        self.ask(player, request).unwrap();
    }

    pub fn join(&mut self, player: usize, room: Target, password: Option<&str>) -> Answer {
        let request = self.send::<Door>(player, Join { room, password: password.map(Into::into) });
        self.answer(player, request)
    }

    pub fn make(&mut self, player: usize, room: NewRoom) -> EntityId {
        let Ok(Some(Reply::Room(id))) = self.ask(player, Request::Make(room)) else {
            panic!("no room was made")
        };
        id
    }

    pub fn list(&mut self, player: usize, filter: Filter) -> Vec<Listing> {
        let Ok(Some(Reply::Rooms { rooms, .. })) = self.ask(player, Request::List(filter)) else {
            panic!("no list")
        };
        rooms
    }

    /// Ann makes the room, and starts it with so many players. Returns the match.
    pub fn start(&mut self, room: NewRoom, players: usize) -> EntityId {
        let id = self.make(ANN, room);
        for player in 1..players {
            self.join(player, Target::Id(id), None).unwrap();
            self.must(player, Request::Ready(true));
        }
        self.must(ANN, Request::Start);
        self.room(ANN).unwrap().last_match.unwrap()
    }

    pub fn queue(&mut self, players: impl IntoIterator<Item = usize>, mode: &str) {
        for player in players {
            self.must(player, Request::Queue(wish(mode)));
        }
    }

    /// They queue, accept, and are in their match. Returns that.
    pub fn play(&mut self, players: &[usize], mode: &str) -> EntityId {
        self.queue(players.iter().copied(), mode);
        self.run_until(60.0, |hall| hall.room(players[0]).is_some());
        for &player in players {
            let _ = self.ask(player, Request::Ready(true));
        }
        self.run(1.5);
        self.room(players[0]).unwrap().last_match.unwrap()
    }

    pub fn block(&mut self, player: usize, other: usize) {
        let request =
            self.send::<friends::Friends>(player, friends::Request::Block(NAMES[other].into()));
        self.answer(player, request).unwrap();
    }

    pub fn ask_parties(&mut self, player: usize, request: parties::Request) {
        let request = self.send::<parties::Parties>(player, request);
        self.answer(player, request).unwrap();
    }

    pub fn add_to_party(&mut self, leader: usize, member: usize) {
        self.ask_parties(leader, parties::Request::Invite(NAMES[member].into()));
        let party = self.own::<worldmesh_social::Invitation>(member)[0].group;
        self.ask_parties(member, parties::Request::Accept(party));
    }

    pub fn room(&self, player: usize) -> Option<Room> {
        let Player { bot, lobby, .. } = &self.players[player];
        lobby.room(self.cluster.session(*bot)).map(|(_, room)| room)
    }

    pub fn phase(&self, player: usize) -> Option<Phase> {
        self.room(player).map(|room| room.phase)
    }

    pub fn waits_in(&self, player: usize) -> Option<Queue> {
        let Player { bot, lobby, .. } = &self.players[player];
        lobby.queue(self.cluster.session(*bot))
    }

    pub fn seen_match(&self, player: usize, id: EntityId) -> Option<Match> {
        let Player { bot, lobby, .. } = &self.players[player];
        lobby.watched_match(self.cluster.session(*bot), id)
    }

    pub fn own<R: Fields>(&self, player: usize) -> Vec<R> {
        let Player { bot, lobby, .. } = &self.players[player];
        lobby.own(self.cluster.session(*bot))
    }

    pub fn is_in_arena(&mut self, player: usize) -> bool {
        let session = self.session(player);
        session.world().space(session.me().space).name == ARENA
    }

    /// Who shares the player's room, in order.
    pub fn company(&self, player: usize) -> Vec<usize> {
        let room = self.room(player).unwrap_or_default();
        (0..self.players.len()).filter(|&other| room.member(self.id(other)).is_some()).collect()
    }

    /// No promise has been broken, no hook has failed, and the indexes agree with the rows.
    #[track_caller]
    pub fn finish(mut self) {
        assert_eq!([self.cluster.check_watchers(), self.cluster.check_indexes()], [None, None]);
        assert_eq!(self.cluster.finish().violations, [""; 0]);
    }
}
