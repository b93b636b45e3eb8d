//! A cluster of that game, with players who use the typed client.

use std::time::Duration;

use serde::Serialize;
use worldmesh::client::RequestId;
use worldmesh::testing::{BotId, MessageState, Shape, Values};
use worldmesh::{EntityId, Fields, Payload};
use worldmesh_protocol::fields::PayloadInternals;
use worldmesh_social::client::{Event, Reply, Social};
use worldmesh_social::guilds::{self, BankItem, Guild};
use worldmesh_social::mail::{self, Draft, Letter};
use worldmesh_social::market::{self, Listing, Lot, Sale};
use worldmesh_social::{Fees, Goods, Request, address_of};
use worldmesh_testkit::Simulation;

pub use crate::game::*;

pub const ANN: usize = 0;
pub const BOB: usize = 1;
pub const CY: usize = 2;
pub const DI: usize = 3;
pub const NAMES: [&str; 7] = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus"];
pub const DAY: Duration = Duration::from_secs(24 * 3600);

/// With the code of a refusal.
pub type Answer = Result<Reply<Realm>, String>;

pub struct Player {
    pub bot: BotId,
    pub social: Social<Realm>,
    pub events: Vec<Event<Realm>>,
    pub others: Vec<worldmesh::client::Event>,
}

pub struct Town {
    pub cluster: Simulation,
    pub players: Vec<Player>,
    pub guilds: Vec<EntityId>,
    keys: u64,
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn shape() -> Shape {
    Shape::default().nodes(2).pool("social")
}

pub fn draft(to: usize, goods: Goods<u64>) -> Draft<u64> {
    Draft {
        to: NAMES[to].into(),
        subject: "Hi".into(),
        text: String::new(),
        goods,
        cash_on_delivery: 0,
        lifetime_s: None,
    }
}

pub fn letter_to(to: usize, goods: Goods<u64>) -> Request<u64> {
    mail::Request::Send(draft(to, goods)).into()
}

pub fn sale(item: u64, price: Option<u64>, starting_bid: Option<u64>) -> market::Request<u64> {
    market::Request::Sell(Sale { item, price, starting_bid, lifetime_s: Some(3600) })
}

impl Town {
    pub fn new(players: usize) -> Self {
        Self::of(shape(), players)
    }

    pub fn of(shape: Shape, players: usize) -> Self {
        Self::on(Simulation::new(Realm, shape).unwrap(), players)
    }

    fn on(mut cluster: Simulation, players: usize) -> Self {
        let join = |name: &&str| Player {
            bot: cluster.join_named(name),
            social: Social::default(),
            events: Vec::new(),
            others: Vec::new(),
        };
        let players = NAMES[..players].iter().map(join).collect();
        let mut town = Self { cluster, players, guilds: Vec::new(), keys: 0 };
        town.run(0.5);
        town
    }

    /// Stops the whole cluster for so long.
    pub fn restart_after(self, pause: Duration) -> Self {
        let cluster = self.cluster.restart_after(Realm, pause).unwrap();
        Self { guilds: self.guilds, keys: self.keys, ..Self::on(cluster, self.players.len()) }
    }

    pub fn id(&self, player: usize) -> EntityId {
        self.cluster.player(self.players[player].bot)
    }

    pub fn run(&mut self, span_s: f64) {
        for _ in 0..(span_s / 0.05).ceil() as u32 {
            self.cluster.run_for(seconds(0.05));
            self.listen();
        }
    }

    pub fn listen(&mut self) {
        for Player { bot, social, events, others } in &mut self.players {
            for event in self.cluster.take_events(*bot) {
                match social.read(self.cluster.session(*bot), &event) {
                    Some(event) => events.push(event),
                    None => others.push(event),
                }
            }
            social.follow_up(self.cluster.session_mut(*bot));
        }
    }

    pub fn advance_time(&mut self, leap: Duration) {
        self.cluster.advance_time(leap);
        self.run(2.0);
    }

    pub fn log_out(&mut self, player: usize) {
        self.cluster.disconnect(self.players[player].bot);
        self.run(1.0);
    }

    pub fn log_in(&mut self, player: usize) {
        self.players[player].bot = self.cluster.rejoin(self.players[player].bot);
        self.run(1.0);
    }

    /// It leaves when the cluster next runs.
    pub fn send(&mut self, player: usize, request: impl Into<Request<u64>>) -> RequestId {
        let Player { bot, social, .. } = &mut self.players[player];
        social.ask(self.cluster.session_mut(*bot), request).unwrap()
    }

    pub fn repeat(&mut self, player: usize, id: RequestId, request: Request<u64>) {
        let Player { bot, social, .. } = &mut self.players[player];
        social.repeat(self.cluster.session_mut(*bot), id, request).unwrap();
    }

    pub fn take_answer(&mut self, player: usize, id: RequestId) -> Option<Answer> {
        self.listen();
        let events = &mut self.players[player].events;
        let place = events
            .iter()
            .position(|event| matches!(event, Event::Answered(answered, _) if *answered == id))?;
        let Event::Answered(_, outcome) = events.remove(place) else { unreachable!() };
        Some(outcome.map_err(|failure| failure.code))
    }

    pub fn answer(&mut self, player: usize, id: RequestId) -> Answer {
        for _ in 0..3000 {
            if let Some(answer) = self.take_answer(player, id) {
                return answer;
            }
            self.cluster.run_for(seconds(0.01));
        }
        panic!("no answer has come");
    }

    /// It returns once watchers have been told too.
    pub fn ask(&mut self, player: usize, request: impl Into<Request<u64>>) -> Answer {
        let id = self.send(player, request);
        let answer = self.answer(player, id);
        self.run(0.35);
        answer
    }

    #[track_caller]
    pub fn must(&mut self, player: usize, request: impl Into<Request<u64>>) -> Reply<Realm> {
        self.ask(player, request).unwrap()
    }

    /// The request must be refused with that code, and leave nothing in the player's log.
    #[track_caller]
    pub fn refused(&mut self, player: usize, request: impl Into<Request<u64>>, code: &str) {
        let id = self.send(player, request);
        assert_eq!(self.answer(player, id).err().as_deref(), Some(code));
        assert_eq!(self.times_logged(player, id), 0);
    }

    pub fn times_logged(&mut self, player: usize, request: RequestId) -> usize {
        let id = self.id(player);
        self.cluster
            .books()
            .transactions(id)
            .unwrap()
            .iter()
            .filter(|entry| entry.request == request && entry.hook == "command")
            .count()
    }

    /// Sends them all in one moment. Gives `ok` or the code for each.
    pub fn at_once(
        &mut self,
        requests: impl IntoIterator<Item = (usize, Request<u64>)>,
    ) -> Vec<String> {
        let sent = Vec::from_iter(
            requests.into_iter().map(|(player, request)| (player, self.send(player, request))),
        );
        let codes = sent
            .into_iter()
            .map(|(player, id)| self.answer(player, id).err().unwrap_or("ok".into()))
            .collect();
        self.run(0.5);
        codes
    }

    /// As an operator does.
    pub fn message(&mut self, to: EntityId, message: &impl Serialize) -> MessageState {
        self.keys += 1;
        let state = self.cluster.send_to_record(
            to,
            &self.keys.to_string(),
            Payload::encode(message).unwrap(),
        );
        self.listen();
        state
    }

    #[track_caller]
    pub fn tell<K: Fields>(&mut self, message: &impl Serialize) {
        assert_eq!(self.message(address_of::<K>(), message), MessageState::Read);
    }

    pub fn grant(&mut self, player: usize, money: u64, items: Vec<Thing>) {
        assert_eq!(
            self.message(self.id(player), &Order::Grant(Goods { money, items })),
            MessageState::Read
        );
    }

    pub fn bag(&mut self, player: usize) -> Goods<Thing> {
        let id = self.id(player);
        let record = self.cluster.books().record(id).unwrap().unwrap();
        Goods { money: record.get("gold").unwrap(), items: record.get("things").unwrap() }
    }

    /// As the player's client has them.
    pub fn own<R: Fields>(&self, player: usize) -> Vec<R> {
        let Player { bot, social, .. } = &self.players[player];
        social.own(self.cluster.session(*bot))
    }

    pub fn letters(&self, player: usize) -> Vec<Letter<Thing>> {
        let mut letters = self.own::<Letter<Thing>>(player);
        letters.sort_by_key(|letter| letter.sent_ms);
        letters
    }

    pub fn stored(&mut self, table: &str, owner: EntityId) -> Vec<Values> {
        self.cluster.books().rows(table, owner).unwrap()
    }

    /// Lists an item that the player has.
    pub fn list(
        &mut self,
        player: usize,
        item: u64,
        price: Option<u64>,
        starting_bid: Option<u64>,
    ) -> u64 {
        self.must(player, sale(item, price, starting_bid));
        let mut lots =
            self.own::<Listing<Thing>>(player).into_iter().filter_map(|listing| listing.lot);
        lots.find(|lot| lot.item.serial == item).unwrap().id
    }

    pub fn guild(&self, player: usize) -> Option<Guild> {
        let Player { bot, social, .. } = &self.players[player];
        social.guild(self.cluster.session(*bot))?.fields()
    }

    pub fn guild_rows<R: Fields>(&self, player: usize) -> Vec<R> {
        let Player { bot, social, .. } = &self.players[player];
        social.guild(self.cluster.session(*bot)).unwrap().rows().collect()
    }

    pub fn found(&mut self, leader: usize, name: &str, members: &[usize]) -> EntityId {
        self.must(leader, guilds::Request::Found(name.into()));
        let mut watched = self.cluster.session(self.players[leader].bot).all_watched();
        let (id, _) = watched.find(|(_, record)| record.kind() == Guild::NAME).unwrap();
        drop(watched);
        for &member in members {
            self.must(leader, guilds::Request::Invite(NAMES[member].into()));
            self.must(member, guilds::Request::Accept(id));
        }
        self.guilds.push(id);
        id
    }

    /// All the money, with the fees, and every item's serial, wherever the store has them.
    pub fn totals(&mut self) -> (u128, Vec<u64>) {
        let mut all = Vec::new();
        for player in 0..self.players.len() {
            let id = self.id(player);
            all.push(self.bag(player));
            all.extend(
                self.stored(Letter::<Thing>::NAME, id).iter().map(|row| row.get("goods").unwrap()),
            );
            all.extend(
                self.stored(Letter::<Thing>::NAME, mail::holder_for(id))
                    .iter()
                    .map(|row| row.get("goods").unwrap()),
            );
            all.extend(
                self.stored(Fees::NAME, id)
                    .iter()
                    .map(|row| Goods::of_money(row.get("paid").unwrap())),
            );
            for row in self.stored(Listing::<Thing>::NAME, id) {
                let lot: Lot<Thing> = row.get("lot").unwrap();
                all.push(Goods {
                    money: row.get::<u64>("deposit").unwrap() + lot.bid.unwrap_or(0),
                    items: vec![lot.item],
                });
            }
        }
        for guild in self.guilds.clone() {
            let money = self.cluster.books().record(guild).unwrap().unwrap().get("money").unwrap();
            let items = self
                .stored(BankItem::<Thing>::NAME, guild)
                .iter()
                .map(|row| row.get("item").unwrap())
                .collect();
            all.push(Goods { money, items });
        }
        let mut serials =
            Vec::from_iter(all.iter().flat_map(|goods| &goods.items).map(|item| item.serial));
        serials.sort_unstable();
        (all.iter().map(|goods| u128::from(goods.money)).sum(), serials)
    }

    #[track_caller]
    pub fn finish(mut self) {
        assert_eq!(self.cluster.finish().violations, [""; 0]);
        assert_eq!(self.cluster.check_indexes(), None);
    }
}

pub fn oks(codes: &[String]) -> usize {
    codes.iter().filter(|code| *code == "ok").count()
}

/// A test of a race runs with each of these, so that each request comes first in some.
pub fn seeded_shapes() -> impl Iterator<Item = Shape> {
    (0..6).map(|seed| shape().seed(seed))
}
