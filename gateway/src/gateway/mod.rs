//! A gateway's core. Twice a tick it acts: it sends views after the nodes have published, and
//! forwards inputs just before they run again.

mod connections;
mod messages;
mod tick;

use std::sync::Arc;

use bytes::Bytes;
use worldmesh_aoi::{AudibleEvent, Feed, Mirror};
use worldmesh_base::id::{ClientId, EntityId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{ToGateway, ToObjectServer};
use worldmesh_cluster::pass::PassKey;
use worldmesh_cluster::report::{GatewayReport, Report};
use worldmesh_cluster::takeover_report::TakeoverFact;
use worldmesh_cluster::ticket::TicketVerifier;
use worldmesh_config::GatewayConfig;
use worldmesh_game::Setup;
use worldmesh_game::world::World;
use worldmesh_protocol::{CloseReason, Note, Welcome};
use worldmesh_view_state::encoded::EncodedBodies;

use crate::channels::Channels;
use crate::connection::{Closure, Connection};
use crate::lost_logins::LostLogins;
use crate::missing::MissingBodies;
use crate::player::Player;
use crate::relays::Relays;
use crate::subscriptions::Subscriptions;
use crate::tick_events::MAX_EVENTS;
use crate::tick_lag::TickLag;
use crate::visibility::VisibilityRules;
use crate::watches::Watches;
use crate::welcome::welcome_to;

use connections::fallback_addresses;

/// How far into a tick each of the two happens.
const VIEW_PHASE: f32 = 0.4;
const INPUT_PHASE: f32 = 0.85;

/// What the driver must do to a client's connection, in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Stream(Vec<u8>),
    Datagram(Bytes),
    Close(CloseReason, String),
}

/// Runs some jobs to their ends, in any order and on any threads.
pub type JobRunner = fn(&mut [Box<dyn FnMut() + Send + '_>]);

pub struct Gateway {
    /// Views share nothing that they change, so the outcome is the same with any job runner.
    pub job_runner: JobRunner,
    world: World,
    config: GatewayConfig,
    tickets: TicketVerifier,
    passes: PassKey,
    visibility_rules: VisibilityRules,
    welcome: Welcome,
    mirror: Mirror,
    encoded: EncodedBodies,
    missing: MissingBodies,
    /// Since the last views were sent.
    events: Vec<AudibleEvent>,
    subscriptions: Subscriptions,
    watches: Watches,
    relays: Relays,
    channels: Channels,
    connections: Table<ClientId, Connection>,
    effects: Vec<(ClientId, Effect)>,
    next_views: Tick,
    tick_lag: TickLag,
    next_inputs: Tick,
    /// The connections that have a player.
    players: usize,
    /// The tickets that it has accepted, until they expire, and those that the master has yet to hear of.
    spent: Table<(EntityId, Time), ClientId>,
    admitted: Vec<Time>,
    lost_logins: LostLogins,
    stopping: bool,
}

impl Gateway {
    pub fn new(
        world: World,
        config: GatewayConfig,
        tickets: TicketVerifier,
        passes: PassKey,
    ) -> Self {
        Self {
            job_runner: |jobs| jobs.iter_mut().for_each(|job| job()),
            visibility_rules: VisibilityRules::new(&world, config.bytes_per_second),
            welcome: welcome_to(&world, config.bytes_per_second),
            mirror: Mirror::for_views(world.cell_size),
            encoded: EncodedBodies::default(),
            missing: MissingBodies::default(),
            events: Vec::new(),
            subscriptions: Subscriptions::default(),
            watches: Watches::default(),
            relays: Relays::default(),
            channels: Channels::default(),
            connections: Table::default(),
            effects: Vec::new(),
            next_views: Tick(0),
            tick_lag: TickLag::default(),
            next_inputs: Tick(0),
            players: 0,
            spent: Table::default(),
            admitted: Vec::new(),
            lost_logins: LostLogins::default(),
            stopping: false,
            world,
            config,
            tickets,
            passes,
        }
    }

    pub fn poll_effects(&mut self) -> Vec<(ClientId, Effect)> {
        std::mem::take(&mut self.effects)
    }

    fn report_to_new_owner(&mut self, cx: &mut Context, before: &Directory) {
        if cx.directory.shards.term == before.shards.term {
            return;
        }
        let unsent = cx.held().filter_map(|message| match *message {
            ToObjectServer::Request { client, request, .. }
            | ToObjectServer::Report { client, request, .. } => Some((client, request)),
            _ => None,
        });
        let unsent = Set::from_iter(unsent);
        let moved = players(&mut self.connections)
            .filter(|(_, player)| cx.directory.shards.has_moved(&before.shards, player.entity));
        let report_to_new_owner = |(client, player): (_, &mut Player)| {
            player.report_to_new_owner(client, |request| unsent.contains(&(client, request)))
        };
        let spent = self
            .spent
            .iter()
            .map(|(&(player, expires), &client)| TakeoverFact::Spent(player, expires, client));
        let statements = Vec::from_iter(
            spent.chain(self.lost_logins.statements()).chain(moved.map(report_to_new_owner)),
        );
        cx.report_to_new_owner(&before.shards, statements);
    }

    fn time_of(&self, tick: Tick, phase: f32) -> Time {
        self.world.rate().start_of(tick) + self.world.rate().period().mul_f32(phase)
    }

    /// The latest tick whose `phase` has come.
    fn latest(&self, now: Time, phase: f32) -> Tick {
        let tick = self.world.rate().tick_at(now);
        Tick(tick.0.saturating_sub(u64::from(now < self.time_of(tick, phase))))
    }
}

fn player_of(
    connections: &mut Table<ClientId, Connection>,
    client: ClientId,
) -> Option<&mut Player> {
    connections.get_mut(&client)?.player.as_mut()
}

fn players(
    connections: &mut Table<ClientId, Connection>,
) -> impl Iterator<Item = (ClientId, &mut Player)> {
    connections
        .iter_mut()
        .filter_map(|(&client, connection)| Some((client, connection.player.as_mut()?)))
}

impl RoleLogic for Gateway {
    type Message = ToGateway;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToGateway) {
        self.receive(cx, from, message);
    }

    fn handle_feed(&mut self, _: &mut Context, from: ProcessId, mut feed: Feed) {
        if let Some(serial) = feed.answers {
            self.subscriptions.note_answer(from, serial);
        }
        // A body that has gone to a watched cell is not gone: a subscription there has yet to be answered.
        for removal in feed.diff.removed.iter_mut().filter(|removal| !removal.despawned) {
            removal.handed_off |= self.subscriptions.is_watched(removal.cell);
        }
        self.mirror.apply_feed(from, &feed);
        self.encoded.follow(&mut self.mirror, self.visibility_rules.quantum);
        if self.events.len() < MAX_EVENTS {
            self.events.extend(feed.diff.events);
        }
    }

    fn begin_edition(&mut self, cx: &mut Context, next: Arc<Setup>) {
        let before = std::mem::replace(&mut self.world, next.world.clone());
        self.config = next.config.gateway.clone();
        let bytes_per_second = self.config.bytes_per_second;
        let doors = std::mem::take(&mut self.visibility_rules.doors);
        self.visibility_rules = VisibilityRules::new(&self.world, bytes_per_second);
        self.visibility_rules.doors = doors;
        let told = std::mem::replace(&mut self.welcome, welcome_to(&self.world, bytes_per_second));
        for (_, player) in players(&mut self.connections) {
            let has_new_maps = player.view.begin_edition(&before, &self.world);
            player.news.note_edition([&told, &self.welcome], has_new_maps);
        }
        self.subscriptions.follow(cx, &self.world, &Vec::from_iter(cx.layout.spaces()));
    }

    fn handle_directory(&mut self, cx: &mut Context, before: &Directory) {
        self.mirror.forget_sources(|source| cx.directory.is_dead(source));
        self.subscriptions.forget_the_dead(&cx.directory);
        self.report_to_new_owner(cx, before);
        let has_moved =
            |cx: &Context, record| cx.directory.shards.has_moved(&before.shards, record);
        self.watches.subscribe_again(cx, has_moved);
        self.relays.subscribe_again(cx, has_moved);
        self.channels.tell_new_servers(cx, before);
        if cx.directory.working(Role::Gateway).ne(before.working(Role::Gateway)) {
            for (client, player) in players(&mut self.connections) {
                player.tell(Note::Gateways(fallback_addresses(&cx.directory, cx.id, client)));
            }
        }
    }

    fn handle_layout(&mut self, cx: &mut Context, news: &LayoutNews) {
        self.subscriptions.follow(cx, &self.world, &news.changed);
        for &space in &news.changed {
            match cx.layout.space(space).filter(|layout| !layout.doors.is_empty()) {
                Some(layout) => self.visibility_rules.doors.insert(space, layout.doors.clone()),
                None => self.visibility_rules.doors.swap_remove(&space),
            };
        }
    }

    fn check_invariants(&self) {
        let players = self.connections.values().filter(|connection| connection.player.is_some());
        assert_eq!(self.players, players.count(), "each player is counted once");
        self.watches.check_invariants();
        self.relays.check_invariants();
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        if cx.now >= self.time_of(self.next_inputs, INPUT_PHASE) {
            self.next_inputs = self.latest(cx.now, INPUT_PHASE) + 1;
            self.forward_inputs(cx);
        }
        if cx.now >= self.time_of(self.next_views, VIEW_PHASE) {
            let tick = self.latest(cx.now, VIEW_PHASE);
            if self.players > 0 {
                let late_by = cx.now - self.time_of(self.next_views, VIEW_PHASE);
                self.tick_lag.note_start(late_by, self.world.rate().period());
            }
            self.next_views = tick + 1;
            self.send_views(cx, tick);
        }
    }

    fn handle_stop(&mut self, cx: &mut Context) {
        self.stopping = true;
        let has_heir = cx.directory.working(Role::Gateway).all(|peer| peer.id != cx.id)
            && cx.directory.version > 0;
        let reason = if has_heir { CloseReason::Failed } else { CloseReason::Stopping };
        self.close_where(cx, |_, _| Err(Closure::new(reason, "")));
    }

    fn poll_timeout(&self) -> Time {
        self.time_of(self.next_views, VIEW_PHASE).min(self.time_of(self.next_inputs, INPUT_PHASE))
    }

    fn poll_report(&mut self, cx: &Context) -> Report {
        self.spent.retain(|&(_, expires), _| cx.now < expires);
        self.lost_logins.expire(cx.now);
        let admitted = std::mem::take(&mut self.admitted);
        Report::Gateway(GatewayReport { clients: self.players as u32, admitted })
    }

    fn has_saved(&self) -> bool {
        true
    }
}
