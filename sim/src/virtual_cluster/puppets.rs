//! Players that a test steers.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use worldmesh_client::{Event, Point, Session};
use worldmesh_shared::game::Game;

use super::{BotId, VirtualCluster};
use crate::scenario::{Action, Bot, Moment, Part};

/// Longer than it takes to cross the default world.
const MAX_WALK: Duration = Duration::from_secs(600);
/// Time for a view to fill, or to show what has just been done.
const SETTLING: Duration = Duration::from_millis(500);

struct Puppet(Rc<Cell<Option<Point>>>);

impl Bot for Puppet {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        let step = self.0.get().and_then(|goal| moment.walk_to(goal));
        self.0.update(|goal| goal.filter(|_| step.is_some()));
        step.unwrap_or(Action::Rest)
    }
}

impl<G: Game> VirtualCluster<G> {
    /// Logs in a new player, who stands where the game puts them until told otherwise.
    pub fn join(&mut self) -> BotId {
        self.add_puppet(None, None)
    }

    /// The same, teleported to a point in the open world.
    pub fn join_at(&mut self, position: Point) -> BotId {
        self.add_puppet(Some(position), None)
    }

    /// Logs in again as the player of an earlier bot.
    pub fn rejoin(&mut self, earlier: BotId) -> BotId {
        self.add_puppet(None, Some(earlier))
    }

    fn add_puppet(&mut self, start: Option<Point>, earlier: Option<BotId>) -> BotId {
        let goal = Rc::new(Cell::new(None));
        let bot =
            BotId(self.director.cast(vec![Part { start, ..Part::of(Puppet(goal.clone())) }]).start);
        self.players.extend(earlier.map(|earlier| (bot, self.player(earlier))));
        self.goals.insert(bot, goal);
        self.let_in(&[bot]);
        self.run_for(SETTLING);
        bot
    }

    /// Sets a player who has joined walking, and returns at once.
    pub fn head_for(&mut self, bot: BotId, goal: Point) {
        self.goals.get(&bot).expect("the bot has joined, and was not cast").set(Some(goal));
    }

    /// The same, and runs until they are there and others have seen it. False if they never arrive.
    pub fn walk_to(&mut self, bot: BotId, goal: Point) -> bool {
        self.head_for(bot, goal);
        let is_there = |cluster: &mut Self| {
            cluster.goals[&bot].get().is_none() && cluster.session(bot).pending_inputs() == 0
        };
        let has_arrived = self.run_until(MAX_WALK, is_there)
            && (!self.director.ground.has_walls()
                || self.session(bot).me().position.distance_to(goal) < 1.0);
        self.run_for(SETTLING);
        has_arrived
    }

    /// What the bot's client knows. It panics for a bot that never got in.
    pub fn session(&self, bot: BotId) -> &Session {
        let client = &self.clients[&bot];
        client
            .presence
            .session
            .as_ref()
            .unwrap_or_else(|| panic!("the bot never got in: {:?}", client.farewell))
    }

    /// For sending commands, requests and chat. They leave when the cluster next runs.
    pub fn session_mut(&mut self, bot: BotId) -> &mut Session {
        self.clients[&bot].presence.session.as_mut().expect("the bot has got in")
    }

    /// The bot's events since it joined, or since the last call. For a bot that was cast, the first
    /// call starts the record.
    pub fn take_events(&mut self, bot: BotId) -> Vec<Event> {
        self.clients[&bot].history.replace(Vec::new()).unwrap_or_default()
    }

    /// Logs a bot out.
    pub fn disconnect(&mut self, bot: BotId) {
        self.hang_up(bot, None);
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
