//! One bot of `sim trade`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use worldmesh::Aim;
use worldmesh::client::{self, Entity, RequestId, Session};
use worldmesh::testing::{Action, Bot, Moment};
use worldmesh::{EntityId, Fields, Point, Random};

use super::Observations;
use crate::loot::{self, Loot};
use crate::monster::Monster;
use crate::player::{HEALTH, MELEE_REACH, NOVA_MANA, NOVA_RADIUS, Player};
use crate::purse::{Goods, Purse, PurseCommand, Terms, Ware};
use crate::talk::{Command, Event};

/// It goes no further than this from its spot.
const RANGE: f32 = 14.0;
/// It acts in one of this many ticks, which is just slower than the cooldown.
const TURN_TICKS: u32 = 9;
/// With this many items it loots no more.
const LADEN: usize = 100;

pub struct Trader {
    spot: Point,
    goal: Point,
    players: Rc<[EntityId]>,
    random: Random,
    ticks: u32,
    has_started: bool,
    offers: Vec<(EntityId, Terms)>,
    /// Its requests that would commit something.
    open: BTreeSet<RequestId>,
    observations: Rc<RefCell<Observations>>,
}

impl Trader {
    pub fn new(
        spot: Point,
        players: Rc<[EntityId]>,
        mut random: Random,
        observations: Rc<RefCell<Observations>>,
    ) -> Self {
        let ticks = random.bits() as u32 % TURN_TICKS;
        Self {
            spot,
            goal: spot,
            players,
            random,
            ticks,
            has_started: false,
            offers: Vec::new(),
            open: BTreeSet::new(),
            observations,
        }
    }

    fn pick<T: Copy>(&mut self, among: &[T]) -> Option<T> {
        Some(among[(self.random.bits() as usize).checked_rem(among.len())?])
    }

    fn nearest<K: Fields>(&self, session: &Session) -> Option<(Entity, f32)> {
        let in_range =
            session.entities_of::<K>().filter(|it| self.spot.distance_to(it.position) < RANGE);
        in_range
            .map(|it| (it, session.me().position.distance_to(it.position)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Chooses where to go, and what to do there.
    fn hunt(&mut self, session: &Session, purse: &Purse) -> Option<Command> {
        if let Some((drop, distance)) =
            self.nearest::<Loot>(session).filter(|_| purse.items.len() < LADEN)
        {
            self.goal = drop.position;
            let Goods { gold, items } = session.fields::<Loot>(drop.id)?.goods;
            self.observations.borrow_mut().drops.insert(*items.first()?, gold);
            return (distance < loot::REACH).then_some(Command::Grab(drop.id));
        }
        self.goal = self.spot.shifted(self.random.in_disc() * RANGE / 2.0);
        let (monster, distance) = self.nearest::<Monster>(session)?;
        let me = session.me();
        let has_mana = session.fields::<Player>(me.id)?.mana >= NOVA_MANA;
        Some(match distance {
            ..NOVA_RADIUS if has_mana && self.random.chance(0.3) => Command::Nova,
            ..MELEE_REACH => Command::Strike { target: monster.id, seen: monster.updated },
            _ if self.random.chance(0.1) => Command::Dash,
            _ => Command::Shoot { direction: me.position.offset_to(monster.position) },
        })
    }

    fn deal(&mut self, session: &Session, purse: &Purse) -> Option<PurseCommand> {
        let me = session.me().id;
        let potion = purse.items.iter().find(|item| item.ware == Ware::Potion);
        if let Some(potion) = potion
            .filter(|_| session.field(me, "health").is_some_and(|health: u32| health < HEALTH / 2))
        {
            return Some(PurseCommand::Drink(potion.serial));
        }
        let to =
            self.pick(&self.players.clone()).filter(|&to| to != me && self.random.chance(0.5))?;
        let [gold, price] = [(); 2].map(|()| self.random.between(1.0, 10.0) as u64);
        let give = Goods { gold, items: self.pick(&purse.items).into_iter().collect() };
        Some(PurseCommand::Offer {
            to,
            terms: Terms { give, want: Goods { gold: gold + price, items: Vec::new() } },
        })
    }
}

impl Bot for Trader {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        let session = &mut *moment.session;
        self.ticks += 1;
        // Until this bot offers, accepts or grabs, nothing can change its purse.
        if let Some(Purse { gold, items, .. }) =
            (!std::mem::replace(&mut self.has_started, true)).then(|| session.record()).flatten()
        {
            self.observations
                .borrow_mut()
                .starts
                .insert(session.me().id, (session.me().tick, Goods { gold, items }));
        }
        if let Some(purse) =
            self.ticks.is_multiple_of(TURN_TICKS).then(|| session.record::<Purse>()).flatten()
        {
            // A command that does not fit the backlog is a turn lost, and no more.
            _ = self.hunt(session, &purse).map(|command| session.command(&command));
            match self.deal(session, &purse) {
                Some(drink @ PurseCommand::Drink(_)) => self.open.extend(session.request(&drink)),
                offer => _ = offer.map(|offer| session.request(&offer)),
            }
        }
        for (from, terms) in self.offers.drain(..) {
            self.open.extend(session.request(&PurseCommand::Accept { from, terms }));
        }
        match (moment.walk_to(self.goal), Aim::new(self.ticks as f32 / 20.0, 0.2)) {
            (Some(Action::Step(step)), Some(aim)) => Action::Step(step.with_aim(aim)),
            (action, _) => action.unwrap_or(Action::Rest),
        }
    }

    fn observe(&mut self, event: &client::Event, _: &Session) {
        let mut observations = self.observations.borrow_mut();
        match event {
            client::Event::Answered { request, outcome, .. } if self.open.remove(request) => {
                observations.acknowledged.extend(outcome.is_ok().then_some(request))
            }
            client::Event::Game { source, event, .. } => match event.decode() {
                Ok(Event::Offered(terms)) => self.offers.push((*source, terms)),
                Ok(Event::Looted(goods)) => observations.looted.extend(goods.items),
                _ => {}
            },
            _ => {}
        }
    }
}
