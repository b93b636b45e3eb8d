//! The part of the harness that a game's tests get.

use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use worldmesh_bots::scenario::{Action, Part, Scenario, StandIn};
use worldmesh_bots::{Books, Report};
use worldmesh_client::{EntityId, Event, Point, Session};
use worldmesh_config::ConfigError;
use worldmesh_game::{Game, RecordHooks, RecordMessage};
use worldmesh_protocol::fields::{Fields, Payload, PayloadInternals};

use crate::simulation::POLL_INTERVAL;
use crate::{BotId, Fault, MessageState, Seen, Shape, Simulation};

/// A cluster that runs only when it is told to, and as fast as it can be computed.
pub struct VirtualCluster<G: Game> {
    simulation: Simulation,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> VirtualCluster<G> {
    /// Starts a cluster, and runs it until it takes players.
    pub fn new(game: G, shape: Shape) -> Result<Self, ConfigError> {
        Ok(Self { simulation: Simulation::new(game, shape)?, game: PhantomData })
    }

    /// Stops the cluster cleanly, and starts it again on the same store, with this version of the game
    /// or another. Bots join as the same players as before, in the same order.
    pub fn restart<H: Game>(self, game: H) -> Result<VirtualCluster<H>, ConfigError> {
        let simulation = self.simulation.restart(game)?;
        Ok(VirtualCluster { simulation, game: PhantomData })
    }

    /// The same, with so much real time between the stop and the start.
    pub fn restart_after<H: Game>(
        self,
        game: H,
        pause: Duration,
    ) -> Result<VirtualCluster<H>, ConfigError> {
        let simulation = self.simulation.restart_after(game, pause)?;
        Ok(VirtualCluster { simulation, game: PhantomData })
    }

    /// The real time, as hooks read it. It starts on the first of January 2030, in UTC.
    pub fn now(&self) -> SystemTime {
        self.simulation.now()
    }

    /// Sets the real time that much later at once, and then runs for a second and a half, in which the timers that have
    /// become due fire. Ticks, and so bodies' timers, do not leap.
    pub fn advance_time(&mut self, leap: Duration) {
        self.simulation.advance_time(leap);
    }

    /// Has that run in place of its job from now on.
    pub fn stand_in(&mut self, stand_in: StandIn) {
        self.simulation.stand_in(stand_in);
    }

    /// Runs until `condition` holds. False if it still does not after `patience`.
    pub fn run_until(
        &mut self,
        patience: Duration,
        mut condition: impl FnMut(&mut Self) -> bool,
    ) -> bool {
        let limit = self.simulation.network.now + patience;
        while !condition(self) {
            if self.simulation.network.now >= limit {
                return false;
            }
            self.run_for(POLL_INTERVAL);
        }
        true
    }

    /// Brings a fault about, and runs until the cluster has recovered. A process that crashes is started
    /// again, as `up` would. [`Self::finish`] excuses what the promises allow for the bots that it has touched.
    pub fn cause(&mut self, fault: Fault) {
        self.simulation.cause(fault);
    }

    /// Sends a record a message as a shop's backend does, by `POST /api/v1/records/ID/messages`, and runs until
    /// its hook has had it. The record reads at most one message with each `key`.
    pub fn send_to_record(
        &mut self,
        to: EntityId,
        key: &str,
        message: &RecordMessage<G>,
    ) -> MessageState {
        self.send_to::<G::Record>(to, key, message)
    }

    /// The same for a record of the kind `K`.
    pub fn send_to<K: RecordHooks<G>>(
        &mut self,
        to: EntityId,
        key: &str,
        message: &K::Message,
    ) -> MessageState {
        let message = Payload::encode(message).expect("serde can write the message");
        self.simulation.send_to_record(to, key, message)
    }

    /// Has a player who has joined do this, after whatever they have been told before. It returns at once.
    pub fn act(&mut self, bot: BotId, action: Action) {
        self.simulation.act(bot, action);
    }

    /// Adds bots, and runs until the scenario's clock has started and they stand at their starts.
    pub fn cast(&mut self, parts: Vec<Part>) -> Vec<BotId> {
        self.simulation.cast(parts)
    }

    /// Plays a scenario with so many bots for `duration`, and reports with its audit.
    pub fn play(&mut self, scenario: &mut dyn Scenario, bots: usize, duration: Duration) -> Report {
        self.simulation.play(scenario, bots, duration)
    }

    /// Reads the scripts, the data files and the maps again as `reload` does, and runs until every process has switched. Returns
    /// the first tick of the new edition, or why it is refused.
    pub fn reload(&mut self) -> Result<u64, String> {
        self.simulation.reload()
    }

    /// The same, with one more `KEY=VALUE`.
    pub fn reload_with(&mut self, setting: &str) -> Result<u64, String> {
        self.simulation.reload_with(setting)
    }

    /// Replaces each process in turn with one of that build, as `restart` does, while the bots play on. It runs until all that the
    /// build adds has started, or fails with the reason why the build is refused.
    pub fn roll<H: Game>(mut self, game: H) -> Result<VirtualCluster<H>, String> {
        self.simulation.roll(game)?;
        Ok(VirtualCluster { simulation: self.simulation, game: PhantomData })
    }

    /// Runs for `span` of virtual time.
    pub fn run_for(&mut self, span: Duration) {
        self.simulation.run_for(span)
    }

    /// Runs until the middle of that tick, by when the nodes have run it.
    pub fn run_to_tick(&mut self, tick: u64) {
        self.simulation.run_to_tick(tick)
    }

    /// Stops the bots, has them compare their views, logs them out, and reports. A hook that has failed
    /// is among the violations.
    pub fn finish(&mut self) -> Report {
        self.simulation.finish()
    }

    /// Logs in a new player, who stands where the game puts them until told otherwise.
    pub fn join(&mut self) -> BotId {
        self.simulation.join()
    }

    /// The same, teleported to a point in the open world.
    pub fn join_at(&mut self, position: Point) -> BotId {
        self.simulation.join_at(position)
    }

    /// Logs in a new player who has that name.
    pub fn join_named(&mut self, name: &str) -> BotId {
        self.simulation.join_named(name)
    }

    /// Logs in again as the player of an earlier bot.
    pub fn rejoin(&mut self, earlier: BotId) -> BotId {
        self.simulation.rejoin(earlier)
    }

    /// Logs in without a body, as a new player or as that of an earlier bot.
    pub fn join_without_body(&mut self, earlier: Option<BotId>) -> BotId {
        self.simulation.join_without_body(earlier)
    }

    /// Sets a player who has joined walking, and returns at once.
    pub fn head_for(&mut self, bot: BotId, goal: Point) {
        self.simulation.head_for(bot, goal)
    }

    /// The same, and runs until they are there and others have seen it. False if they never arrive.
    pub fn walk_to(&mut self, bot: BotId, goal: Point) -> bool {
        self.simulation.walk_to(bot, goal)
    }

    /// What the bot's client knows. It panics for a bot that never got in.
    pub fn session(&self, bot: BotId) -> &Session {
        self.simulation.session(bot)
    }

    /// For sending commands, requests and chat. They leave when the cluster next runs.
    pub fn session_mut(&mut self, bot: BotId) -> &mut Session {
        self.simulation.session_mut(bot)
    }

    /// The bot's events since it joined, or since the last call. For a bot that was cast, the first
    /// call starts the record.
    pub fn take_events(&mut self, bot: BotId) -> Vec<Event> {
        self.simulation.take_events(bot)
    }

    /// Logs a bot out.
    pub fn disconnect(&mut self, bot: BotId) {
        self.simulation.disconnect(bot)
    }

    /// Whether it is still in.
    pub fn is_connected(&self, bot: BotId) -> bool {
        self.simulation.is_connected(bot)
    }

    /// Why the cluster refused or dropped it, if it did.
    pub fn farewell(&self, bot: BotId) -> Option<&str> {
        self.simulation.farewell(bot)
    }

    /// The cluster's tick.
    pub fn tick(&mut self) -> u64 {
        self.simulation.tick()
    }

    /// Every body of kind `K`, in order of id. If any is between two nodes, the cluster first runs for
    /// the few milliseconds that it takes to arrive. For a script's kind, `K` is any struct with its name
    /// and some of its fields.
    pub fn bodies<K: Fields>(&mut self) -> Vec<Seen<K>> {
        self.simulation.bodies()
    }

    /// That body, if it is in the world and of kind `K`.
    pub fn body<K: Fields>(&mut self, id: EntityId) -> Option<Seen<K>> {
        self.simulation.body(id)
    }

    /// The records and the audit log in the store.
    pub fn books(&mut self) -> Books<'_> {
        self.simulation.books()
    }

    /// How many calls of the game's hooks have panicked or given up, and what happened in one of them.
    pub fn hook_failures(&mut self) -> (u64, Option<String>) {
        self.simulation.hook_failures()
    }

    /// The entity that a bot plays.
    pub fn player(&self, bot: BotId) -> EntityId {
        self.simulation.player(bot)
    }
}
