//! Players that a test steers.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use worldmesh_bots::scenario::{Action, Bot, Moment, Part};
use worldmesh_client::{Event, Point, Session};

use crate::{BotId, Simulation};

/// Longer than it takes to cross the default world.
const MAX_WALK: Duration = Duration::from_secs(600);
/// Time for a view to fill, or to show what has just been done.
const SETTLING: Duration = Duration::from_millis(500);

/// One thing for a steered player to do.
#[derive(Clone, Copy)]
pub enum Order {
    WalkTo(Point),
    Do(Action),
}

/// What a steered player has yet to do, the next first.
pub(crate) type Orders = Rc<RefCell<VecDeque<Order>>>;

pub(crate) struct SteeredBot(pub(crate) Orders);

impl Bot for SteeredBot {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        let mut orders = self.0.borrow_mut();
        while let Some(order) = orders.pop_front() {
            match order {
                Order::Do(action) => return action,
                Order::WalkTo(goal) => {
                    let Some(step) = moment.walk_to(goal) else { continue };
                    orders.push_front(order);
                    return step;
                }
            }
        }
        Action::Rest
    }
}

impl Simulation {
    /// Logs in a new player, who stands where the game puts them until told otherwise.
    pub fn join(&mut self) -> BotId {
        self.add_steered_bot(|part| part, None)
    }

    /// The same, teleported to a point in the open world.
    pub fn join_at(&mut self, position: Point) -> BotId {
        self.add_steered_bot(|part| part.starting_at(position), None)
    }

    /// Logs in a new player who has that name.
    pub fn join_named(&mut self, name: &str) -> BotId {
        let next = BotId(self.director.cast(Vec::new()).start);
        self.names.insert(self.player(next), name.into());
        self.join()
    }

    /// Logs in again as the player of an earlier bot.
    pub fn rejoin(&mut self, earlier: BotId) -> BotId {
        self.add_steered_bot(|part| part, Some(earlier))
    }

    /// Logs in without a body, as a new player or as that of an earlier bot.
    pub fn join_without_body(&mut self, earlier: Option<BotId>) -> BotId {
        self.add_steered_bot(Part::without_body, earlier)
    }

    fn add_steered_bot(
        &mut self,
        adapt: impl FnOnce(Part) -> Part,
        earlier: Option<BotId>,
    ) -> BotId {
        let orders = Orders::default();
        let part = adapt(Part::of(SteeredBot(orders.clone())));
        let bot = BotId(self.director.cast(vec![part]).start);
        self.players.extend(earlier.map(|earlier| (bot, self.player(earlier))));
        self.orders.insert(bot, orders);
        self.let_in(&[bot]);
        self.run_for(SETTLING);
        bot
    }

    /// Sets a player who has joined walking, and returns at once.
    pub fn head_for(&mut self, bot: BotId, goal: Point) {
        self.orders_of(bot).borrow_mut().clear();
        self.order(bot, [Order::WalkTo(goal)]);
    }

    pub fn act(&mut self, bot: BotId, action: Action) {
        self.order(bot, [Order::Do(action)]);
    }

    /// Adds to what a player who has joined is to do, and returns at once.
    pub fn order(&mut self, bot: BotId, orders: impl IntoIterator<Item = Order>) {
        self.orders_of(bot).borrow_mut().extend(orders);
    }

    /// Runs until the player has done all that it was told. False if it never has.
    pub fn finish_orders(&mut self, bot: BotId) -> bool {
        self.run_until(MAX_WALK, |cluster| {
            cluster.orders_of(bot).borrow().is_empty() && cluster.session(bot).pending_inputs() == 0
        })
    }

    /// Gives orders, and runs until they are carried out and all have had time to see it.
    pub fn perform(&mut self, bot: BotId, orders: impl IntoIterator<Item = Order>) {
        self.order(bot, orders);
        assert!(self.finish_orders(bot), "the orders were not carried out");
        self.run_for(2 * SETTLING);
    }

    fn orders_of(&self, bot: BotId) -> &Orders {
        self.orders.get(&bot).expect("the bot has joined, and was not cast")
    }

    /// The same, and runs until they are there and others have seen it. False if they never arrive.
    pub fn walk_to(&mut self, bot: BotId, goal: Point) -> bool {
        self.head_for(bot, goal);
        let has_arrived = self.finish_orders(bot)
            && (!self.director.ground.has_walls()
                || self.session(bot).me().position.distance_to(goal) < 1.0);
        self.run_for(SETTLING);
        has_arrived
    }

    /// What the bot's client knows. It panics for a bot that never got in.
    pub fn session(&self, bot: BotId) -> &Session {
        let client = &self.clients[&bot];
        client
            .connection
            .session()
            .unwrap_or_else(|| panic!("the bot never got in: {:?}", client.farewell))
    }

    /// For sending commands, requests and chat. They leave when the cluster next runs.
    pub fn session_mut(&mut self, bot: BotId) -> &mut Session {
        self.clients[&bot].connection.session_mut().expect("the bot has got in")
    }

    /// The bot's events since it joined, or since the last call. For a bot that was cast, the first
    /// call starts the record.
    pub fn take_events(&mut self, bot: BotId) -> Vec<Event> {
        self.clients[&bot].history.replace(Vec::new()).unwrap_or_default()
    }

    /// Logs a bot out.
    pub fn disconnect(&mut self, bot: BotId) {
        self.log_out(bot);
    }

    /// Whether it is still in.
    pub fn is_connected(&self, bot: BotId) -> bool {
        self.clients.get(&bot).is_some_and(|client| client.is_connected)
    }

    /// Why the cluster refused or dropped it, if it did.
    pub fn farewell(&self, bot: BotId) -> Option<&str> {
        self.clients.get(&bot)?.farewell.as_deref()
    }
}
