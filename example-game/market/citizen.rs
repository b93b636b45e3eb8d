//! A bot that uses the services as a hasty player would. Many of its requests are refused.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use worldmesh::client::{self, RequestId, Session};
use worldmesh::testing::{Action, Bot, Moment};
use worldmesh::{EntityId, Fields, Point, Random};

use super::Observations;
use crate::game::Example;
use crate::purse::{Item, Purse, PurseCommand};
use crate::services::SHOPPERS;
use crate::social::client::{Event, Reply, Social};
use crate::social::friends::{Contact, Relation};
use crate::social::guilds::{Application, BankItem, Member, Rank, Right};
use crate::social::leaderboards::Scope;
use crate::social::mail::{Draft, Letter};
use crate::social::market::{Listing, Lot, Sale, Search};
use crate::social::{
    Goods, Group, Invitation, Request, friends, guilds, leaderboards, mail, market, parties,
};

/// A bot acts in one of this many ticks.
const TURN_TICKS: f32 = 10.0;
/// Auctions and letters run out while the bots play.
const SHORT_LIFETIME_S: u64 = 5;

pub struct Citizen {
    home: Point,
    goal: Point,
    neighbours: Vec<EntityId>,
    random: Random,
    social: Social<Example>,
    /// What its last searches have found.
    lots: Vec<Lot<Item>>,
    guilds: Vec<EntityId>,
    unanswered: BTreeMap<RequestId, &'static str>,
    observations: Rc<RefCell<Observations>>,
}

/// The audit's count for a request that moves value.
fn count_for(request: &Request<u64>) -> Option<&'static str> {
    Some(match request {
        Request::Guilds(guilds::Request::Deposit(_)) => "deposits",
        Request::Guilds(guilds::Request::Withdraw(_)) => "withdrawals",
        Request::Mail(mail::Request::Send(_)) => "letters_sent",
        Request::Mail(mail::Request::Collect(_)) => "letters_collected",
        Request::Mail(mail::Request::Return(_)) => "letters_returned",
        Request::Market(market::Request::Sell(_)) => "listings",
        Request::Market(market::Request::Bid { .. }) => "bids",
        Request::Market(market::Request::Buy(_)) => "sales",
        Request::Market(market::Request::Cancel(_)) => "listings_cancelled",
        _ => return None,
    })
}

impl Citizen {
    pub(super) fn new(
        home: Point,
        neighbours: Vec<EntityId>,
        random: Random,
        observations: Rc<RefCell<Observations>>,
    ) -> Self {
        Self {
            home,
            goal: home,
            neighbours,
            random,
            social: Social::default(),
            lots: Vec::new(),
            guilds: Vec::new(),
            unanswered: BTreeMap::new(),
            observations,
        }
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.random.bits() % limit
    }

    fn one_of<T>(&mut self, all: impl IntoIterator<Item = T>) -> Option<T> {
        let mut all = Vec::from_iter(all);
        let place = (self.random.bits() as usize).checked_rem(all.len())?;
        Some(all.swap_remove(place))
    }

    fn neighbour(&mut self) -> EntityId {
        let place = self.below(self.neighbours.len() as u64);
        self.neighbours[place as usize]
    }

    fn own_row<R: Fields>(&mut self, session: &Session) -> Option<R> {
        self.one_of(self.social.own(session))
    }

    fn guild_row<R: Fields>(&mut self, session: &Session) -> Option<R> {
        self.one_of(self.social.guild(session)?.rows())
    }

    fn own_item(&mut self, session: &Session) -> Option<u64> {
        Some(self.one_of(session.record::<Purse>()?.items)?.serial)
    }

    fn some_goods(&mut self, item: Option<u64>) -> Goods<u64> {
        match item.filter(|_| self.random.chance(0.5)) {
            Some(item) => Goods::of_item(item),
            None => Goods::of_money(1 + self.below(4)),
        }
    }

    fn lifetime_s(&mut self) -> Option<u64> {
        self.random.chance(0.6).then_some(SHORT_LIFETIME_S)
    }

    /// A request that cannot be sent is a turn lost, and no more.
    fn take_turn(&mut self, session: &mut Session) {
        if self.own_item(session).is_none() && self.random.chance(0.3) {
            let _ = session.request(&PurseCommand::BuyPotion);
            return;
        }
        let request = match self.below(20) {
            0 | 1 => Some(self.befriend(session).into()),
            2 | 3 => Some(self.form_party(session).into()),
            4..=7 => self.use_guild(session).map(Into::into),
            8..=11 => Some(self.use_mail(session).into()),
            12..=18 => self.use_market(session).map(Into::into),
            _ => self.chat_or_compare(session).map(Into::into),
        };
        let Some(request) = request else { return };
        let count = count_for(&request);
        if let (Ok(id), Some(count)) = (self.social.ask(session, request), count) {
            self.unanswered.insert(id, count);
        }
    }

    fn befriend(&mut self, session: &Session) -> friends::Request {
        let known = self.own_row::<Contact>(session).filter(|it| it.relation == Relation::Received);
        let other = known.map_or_else(|| self.neighbour(), |contact| contact.player);
        match self.below(10) {
            0 | 1 => friends::Request::Block(other.into()),
            2 => friends::Request::Unblock(other),
            3 => friends::Request::Remove(other),
            4 => friends::Request::Presence { after: None },
            _ => friends::Request::Add(other.into()),
        }
    }

    fn invitation(&mut self, session: &Session, is_to_party: bool) -> Option<EntityId> {
        let all = self.social.own::<Invitation>(session).into_iter();
        Some(self.one_of(all.filter(|it| (it.to == Group::Party) == is_to_party))?.group)
    }

    fn form_party(&mut self, session: &Session) -> parties::Request {
        let other = self.neighbour();
        match (self.below(10), self.invitation(session, true)) {
            (0, _) => parties::Request::Leave,
            (1, _) => parties::Request::Kick(other),
            (2, _) => parties::Request::Status,
            (3..8, Some(party)) => parties::Request::Accept(party),
            _ => parties::Request::Invite(other.into()),
        }
    }

    fn use_guild(&mut self, session: &Session) -> Option<guilds::Request<u64>> {
        use guilds::Request::*;
        if self.social.guild(session).is_none() {
            // Neighbours race for the same two names, which no other run has.
            let name = format!("Guild {}", self.neighbours[0]);
            let known = self.one_of(self.guilds.clone());
            return Some(match (self.invitation(session, false), known) {
                (Some(guild), _) => Accept(guild),
                (None, Some(guild)) if self.random.chance(0.7) => {
                    Apply { guild, text: "Me too!".into() }
                }
                _ if self.random.chance(0.5) => Search { name: format!("{name} #"), after: None },
                _ => Found(format!("{name} #{}", self.below(2))),
            });
        }
        if let Some(application) =
            self.guild_row::<Application>(session).filter(|_| self.random.chance(0.5))
        {
            return Some(Review { player: application.player, accept: true });
        }
        let member = self.guild_row::<Member>(session)?.player;
        Some(match self.below(20) {
            0..=5 => {
                let item = self.own_item(session);
                Deposit(self.some_goods(item))
            }
            6..=10 => {
                let item = self.guild_row::<BankItem<Item>>(session).map(|row| row.id);
                Withdraw(self.some_goods(item))
            }
            11 | 12 => {
                let rights = vec![Right::Chat, Right::Deposit, Right::Invite];
                EditRank {
                    place: 2,
                    rank: Rank { name: "Trusted".into(), rights, daily_money: 10, daily_items: 2 },
                }
            }
            13 => SetRank { player: member, rank: 1 + self.below(2) as u8 },
            14 => self.one_of([HandOver(member), Kick(member), Leave, Disband])?,
            15 => self.one_of([Roster { after: None }, Log { after: None }])?,
            _ => Invite(self.neighbour().into()),
        })
    }

    fn use_mail(&mut self, session: &Session) -> mail::Request<u64> {
        match self.own_row::<Letter<Item>>(session).filter(|_| self.random.chance(0.7)) {
            Some(letter) if letter.goods.is_empty() => mail::Request::Delete(letter.id),
            Some(letter) if self.random.chance(0.15) => mail::Request::Return(letter.id),
            Some(letter) => mail::Request::Collect(letter.id),
            None => {
                let item = self.own_item(session);
                let goods = self.some_goods(item);
                let cash_on_delivery = if goods.items.is_empty() { 0 } else { self.below(3) };
                let to = self.neighbour().into();
                let lifetime_s = self.lifetime_s();
                mail::Request::Send(Draft {
                    to,
                    subject: "A gift".into(),
                    text: String::new(),
                    goods,
                    cash_on_delivery,
                    lifetime_s,
                })
            }
        }
    }

    fn use_market(&mut self, session: &Session) -> Option<market::Request<u64>> {
        if let Some(lot) = self.lots.pop() {
            return Some(match lot.next_bid {
                Some(amount) if lot.price.is_none() || self.random.chance(0.5) => {
                    market::Request::Bid { listing: lot.id, amount }
                }
                _ => market::Request::Buy(lot.id),
            });
        }
        Some(match (self.below(10), self.own_item(session)) {
            (0, _) => market::Request::Cancel(self.own_row::<Listing<Item>>(session)?.id),
            (1..=5, Some(item)) => {
                let price = 5 + self.below(20);
                let (price, starting_bid) =
                    self.one_of([(Some(price), None), (Some(price), Some(2)), (None, Some(2))])?;
                market::Request::Sell(Sale {
                    item,
                    price,
                    starting_bid,
                    lifetime_s: self.lifetime_s(),
                })
            }
            _ => market::Request::Search(Search {
                category: self.random.chance(0.5).then(|| "potions".into()),
                name: self.random.chance(0.5).then(|| "pot".into()),
                min_price: self.random.chance(0.5).then(|| self.below(10)),
                ..Search::default()
            }),
        })
    }

    fn chat_or_compare(&mut self, session: &mut Session) -> Option<leaderboards::Request> {
        let _ = self.social.say_to_party(session, "Onward!");
        let _ = self.social.say_to_guild(session, "Good day, all.");
        let scope = self.one_of([Scope::Top, Scope::AroundMe, Scope::Friends, Scope::Guild])?;
        Some(leaderboards::Request::Standings {
            board: SHOPPERS.into(),
            scope,
            last_season: false,
            after: None,
        })
    }

    /// It keeps two, and only of this run's bots, since the audit counts no one else's gold.
    fn note_lots(&mut self, mut lots: Vec<Lot<Item>>, me: EntityId) {
        lots.retain(|lot| {
            lot.seller.id != me && self.observations.borrow().players.contains(&lot.seller.id)
        });
        self.lots = [(); 2].iter().filter_map(|()| self.one_of(lots.iter().cloned())).collect();
    }
}

impl Bot for Citizen {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        if self.random.chance(1.0 / TURN_TICKS) {
            self.take_turn(moment.session);
            self.goal = self.home.shifted(self.random.in_disc() * 10.0);
        }
        moment.walk_to(self.goal).unwrap_or(Action::Rest)
    }

    fn observe(&mut self, event: &client::Event, session: &Session) {
        let Some(Event::Answered(id, outcome)) = self.social.read(session, event) else { return };
        let count = self.unanswered.remove(&id);
        match outcome {
            Ok(Reply::Market(market::Reply::Lots { lots, .. })) => {
                self.note_lots(lots, session.me().id)
            }
            Ok(Reply::Guilds(guilds::Reply::Guilds { guilds, .. })) => {
                self.guilds = guilds.iter().map(|guild| guild.id).collect()
            }
            Ok(_) => {
                self.observations.borrow_mut().acknowledged.extend(count.map(|count| (id, count)))
            }
            Err(_) => {}
        }
    }
}
