//! A gateway's core. Twice a tick it acts: it sends views after the nodes have published, and
//! forwards inputs just before they run again.

use std::sync::Arc;

use worldmesh_aoi::{AudibleEvent, Feed, Mirror, Sighting};
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{ClientId, EntityId, ProcessId, Session, mix};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{
    InputWindow, OwnBody, OwnFields, ToGateway, ToMaster, ToNode, ToObjectServer,
};
use worldmesh_cluster::pass::PassKey;
use worldmesh_cluster::report::{GatewayReport, Report};
use worldmesh_cluster::takeover_report::TakeoverFact;
use worldmesh_cluster::ticket::{Ticket, TicketError, TicketVerifier};
use worldmesh_config::GatewayConfig;
use worldmesh_game::Setup;
use worldmesh_game::world::World;
use worldmesh_protocol::{CloseReason, Note, Pong, Welcome};

use crate::channels::Channels;
use crate::connection::{Closure, Connection, StreamMessage};
use crate::encoded::EncodedBodies;
use crate::lost_logins::LostLogins;
use crate::missing::MissingBodies;
use crate::player::Player;
use crate::relays::Relays;
use crate::subscriptions::Subscriptions;
use crate::tick_events::{MAX_EVENTS, TickEvents};
use crate::tick_lag::TickLag;
use crate::view::{JobOutput, ViewSources, neighbour_order};
use crate::visibility::VisibilityRules;
use crate::watches::Watches;
use crate::welcome::welcome_to;
use crate::{evacuation, lost_logins};

/// How far into a tick each of the two happens.
const VIEW_PHASE: f32 = 0.4;
const INPUT_PHASE: f32 = 0.85;

/// Connections that have yet to show a ticket. They are counted apart, so that they cannot take the
/// places of players.
const MAX_UNGREETED: usize = 4096;

const MAX_REFUGES: usize = 8;

/// With fewer gateways, each watches most of the world anyway, and a move is not worth its pause.
const MIN_GATEWAYS_TO_FOLLOW: usize = 4;

/// What the driver must do to a client's connection, in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Stream(Vec<u8>),
    Datagram(Vec<u8>),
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

    /// `client` is a number that this gateway has never used.
    pub fn handle_connect(&mut self, cx: &mut Context, client: ClientId, is_on_loopback: bool) {
        let may_see_borders = self.config.show_layout.holds(is_on_loopback);
        self.connections.insert(client, Connection::new(cx.now, may_see_borders));
        if self.stopping {
            self.close(cx, client, Closure::new(CloseReason::Stopping, ""));
        } else if self.connections.len() - self.players > MAX_UNGREETED {
            self.close(cx, client, Closure::new(CloseReason::Full, ""));
        }
    }

    pub fn handle_stream(&mut self, cx: &mut Context, client: ClientId, bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&client) else { return };
        connection.push_stream(bytes);
        if let Err(closure) = self.read_stream(cx, client) {
            self.close(cx, client, closure);
        }
    }

    fn read_stream(&mut self, cx: &mut Context, client: ClientId) -> Result<(), Closure> {
        while let Some(heard) = self.connections[&client].read_stream(
            cx.now,
            (&self.tickets, &self.passes),
            self.world.rate(),
        )? {
            match (heard, &mut self.connections[&client].player) {
                (StreamMessage::Ticket(ticket), _) => self.admit_holder(cx, client, ticket)?,
                (StreamMessage::Pass { pass, resumes, last_input }, _) => {
                    self.admit(cx, client, Player::resuming(pass, resumes, last_input))?
                }
                (StreamMessage::Request(request), Some(player)) => player.handle_client_message(
                    cx,
                    client,
                    request,
                    &mut self.relays,
                    &self.world.rules,
                    &self.config,
                )?,
                (StreamMessage::Unknown, _) => {}
                (StreamMessage::Request(_), None) => {
                    unreachable!("a connection's first message is its ticket")
                }
            }
        }
        Ok(())
    }

    /// Starts to load what [`Self::handle_datagram`] will read for those two clients, which are next.
    pub fn prefetch(&self, next: ClientId, later: ClientId) {
        if let Some(connection) = self.connections.get(&later) {
            prefetch(connection);
        }
        if let Some(Connection { player: Some(player), .. }) = self.connections.get(&next) {
            player.prefetch_controls();
        }
    }

    pub fn handle_datagram(&mut self, cx: &mut Context, client: ClientId, bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&client) else { return };
        match connection.read_datagram(cx.now, bytes, self.world.rate()) {
            Ok(None) => {}
            Ok(Some(ping)) => {
                self.effects.push((client, Effect::Datagram(Pong(ping, cx.now).encode())))
            }
            Err(closure) => self.close(cx, client, closure),
        }
    }

    /// The client `may_resume` unless it has said that it logs out.
    pub fn handle_disconnect(&mut self, cx: &mut Context, client: ClientId, may_resume: bool) {
        let Some(player) = self.connections.swap_remove(&client).and_then(|c| c.player) else {
            return;
        };
        tracing::info!(entity = %player.entity, %client, may_resume, "a player has disconnected");
        cx.send_to_owner(
            player.entity,
            ToObjectServer::Logout { entity: player.entity, client, may_resume },
        );
        let session = Session { gateway: cx.id, client };
        if may_resume && let Some(absence) = player.absence(session, cx.now + lost_logins::MEMORY) {
            self.lost_logins.note(player.entity, absence);
        }
        self.players -= 1;
        self.watches.forget_client(cx, client);
        self.relays.forget_client(cx, client);
        player.leave_channels(cx, &mut self.channels);
        player.stop_watching(&mut self.subscriptions);
        player.view.close(&mut self.mirror);
    }

    pub fn poll_effects(&mut self) -> Vec<(ClientId, Effect)> {
        std::mem::take(&mut self.effects)
    }

    /// The object server refuses a ticket that another gateway has accepted.
    fn admit_holder(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        ticket: Ticket,
    ) -> Result<(), Closure> {
        let stub = (ticket.player, ticket.expires);
        if self.spent.contains_key(&stub) {
            return Err(Closure::new(CloseReason::BadTicket, TicketError::Spent.to_string()));
        }
        self.admit(cx, client, Player::arriving(ticket, Session { gateway: cx.id, client }))?;
        self.spent.insert(stub, client);
        self.admitted.push(stub.1);
        Ok(())
    }

    fn admit(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        mut player: Player,
    ) -> Result<(), Closure> {
        if self.players >= self.config.max_clients as usize {
            return Err(Closure::new(CloseReason::Full, ""));
        }
        tracing::info!(entity = %player.entity, %client, "a player has connected");
        cx.send_to_owner(player.entity, player.login_message(client));
        self.players += 1;
        (self.welcome.player, self.welcome.pass) = (player.entity, self.passes.sign(player.pass()));
        self.welcome.has_body = player.pass().has_body;
        let connection = &mut self.connections[&client];
        self.welcome.version = connection.terms.version;
        player.has_input_log = connection.terms.has_input_log;
        connection.player = Some(player);
        self.welcome.gateways = fallback_addresses(&cx.directory, cx.id, client);
        self.welcome.first_request = Session { gateway: cx.id, client }.first_request();
        self.effects.push((client, Effect::Stream(self.welcome.encode())));
        Ok(())
    }

    fn close(&mut self, cx: &mut Context, client: ClientId, Closure { reason, detail }: Closure) {
        if let Some(connection) = self.connections.get(&client) {
            let entity = connection.player.as_ref().map(|player| player.entity.0);
            tracing::info!(entity, %client, %reason, detail, "closed a connection");
            self.handle_disconnect(
                cx,
                client,
                matches!(reason, CloseReason::Unavailable | CloseReason::Failed),
            );
            self.effects.push((client, Effect::Close(reason, detail)));
        }
    }

    fn close_where(
        &mut self,
        cx: &mut Context,
        check: impl Fn(&Context, &Connection) -> Result<(), Closure>,
    ) {
        let closures =
            self.connections.iter().filter_map(|(&client, c)| Some((client, check(cx, c).err()?)));
        for (client, closure) in closures.collect::<Vec<_>>() {
            self.close(cx, client, closure);
        }
    }

    fn with_player(&mut self, client: ClientId, call: impl FnOnce(&mut Player)) {
        if let Some(player) = player_of(&mut self.connections, client) {
            call(player);
        }
    }

    fn tell_of_records(&mut self, cx: &mut Context) {
        for client in self.watches.advance(cx) {
            if let Some(player) = player_of(&mut self.connections, client) {
                self.watches.tell(cx, &self.world.rules, (client, player.entity), &mut player.news);
            }
        }
        for client in self.relays.clients() {
            let player = player_of(&mut self.connections, client).expect("a follower is connected");
            let is_watcher = |record| self.watches.is_watcher(client, record);
            self.relays.tell(cx, (client, player.entity), is_watcher, &mut player.news);
        }
    }

    fn send_views(&mut self, cx: &mut Context, tick: Tick) {
        self.close_where(cx, |cx, connection| connection.check_deadline(cx.now));
        evacuation::ask_some_to_move(
            cx,
            self.players,
            players(&mut self.connections).map(|(_, player)| player),
        );
        self.tell_of_records(cx);
        let quantum = self.visibility_rules.quantum;
        let follows_ground = self.config.follow_ground
            && cx.directory.working(Role::Gateway).count() >= MIN_GATEWAYS_TO_FOLLOW;
        let mut viewers = Vec::with_capacity(self.players);
        let mut without_body = Vec::new();
        for (client, player) in players(&mut self.connections) {
            player.expire_requests(cx.now);
            player.show_borders(&cx.layout);
            player.show_pace();
            player.watch(tick, &mut self.subscriptions, &self.world);
            let Some(OwnBody { pose, .. }) = player.body else {
                without_body.extend(player.plays_without_body().then_some((client, player)));
                continue;
            };
            if player.poll_placing(tick) && follows_ground {
                cx.send(
                    cx.master,
                    ToMaster::Arrived { client, space: pose.space, point: pose.point },
                );
            }
            viewers.push((neighbour_order(&pose, quantum), client, player));
        }
        self.subscriptions.flush(cx);
        let is_watched = |body: &Sighting| {
            self.subscriptions.is_watched(self.world.cell_size.cell_of(&body.pose))
        };
        self.missing.advance(cx, tick, &mut self.mirror, is_watched);

        self.encoded.follow(&mut self.mirror, quantum);
        viewers.sort_unstable_by_key(|&(order, ..)| order);
        let mut viewers =
            Vec::from_iter(viewers.into_iter().map(|(_, client, player)| (client, player)));
        let sounds = TickEvents::new(self.events.drain(..), self.world.cell_size);
        let scene = ViewSources {
            visibility_rules: &self.visibility_rules,
            mirror: &self.mirror,
            encoded: &self.encoded,
            sounds,
            tick_lag: self.tick_lag,
            tick,
        };
        self.effects.extend(scene.send_news_alone(without_body));
        for JobOutput { effects, pinned, unpinned } in
            scene.fill_all(&mut viewers, &self.subscriptions, self.job_runner)
        {
            self.effects.extend(effects);
            for slot in pinned {
                self.mirror.pin(slot);
            }
            for slot in unpinned {
                self.mirror.unpin(slot);
            }
        }
        self.mirror.settle(false);
    }

    fn forward_inputs(&mut self, cx: &mut Context) {
        let mut windows = Table::<ProcessId, Vec<InputWindow>>::default();
        for (node, window) in players(&mut self.connections)
            .filter_map(|(client, player)| player.input_window(client))
        {
            windows.entry(node).or_default().push(window);
        }
        for (node, windows) in windows {
            cx.send(node, ToNode::Inputs(windows));
        }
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

/// Where a client is to try if it loses this gateway: the others, in an order that spreads the clients
/// over them, and then this one's own address.
fn fallback_addresses(directory: &Directory, own: ProcessId, client: ClientId) -> Vec<String> {
    let ready_sockets = directory
        .working(Role::Gateway)
        .filter_map(|peer| Some((peer.id, peer.client_address.as_deref()?)));
    let mut all = Vec::from_iter(ready_sockets);
    all.sort_by_key(|&(id, _)| (id == own, mix([client.0, id.0.into()])));
    all.into_iter().map(|(_, address)| address.into()).take(MAX_REFUGES).collect()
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
        match message {
            ToGateway::OwnBodies(bodies) => {
                for (place, &body) in bodies.iter().enumerate() {
                    if let [_, next, _, later, ..] = &bodies[place..] {
                        self.prefetch(next.client, later.client);
                    }
                    self.with_player(body.client, |player| player.note_body(cx, from, body));
                }
            }
            ToGateway::OwnFields(all) => {
                for own in all {
                    let kind = self.world.kind(own.kind).number;
                    self.with_player(own.client, |player| {
                        player.news.note_own_fields(OwnFields { kind, ..own })
                    });
                }
            }
            ToGateway::RecordFields { client, packed } => {
                self.with_player(client, |player| player.news.note_record_fields(&packed))
            }
            ToGateway::Note(client, note) => {
                let Some(player) = player_of(&mut self.connections, client) else { return };
                if let Note::Membership { channel, is_member } = &note {
                    player.note_membership(cx, &mut self.channels, channel, *is_member);
                }
                player.tell(note);
                if let Some(bytes) = player.poll_reply(&self.visibility_rules) {
                    self.effects.push((client, Effect::Stream(bytes)));
                }
            }
            ToGateway::Watchable(client, records) => {
                for (record, revision) in records {
                    if self.connections.contains_key(&client) && self.world.rules.is_record(record)
                    {
                        self.watches.note_watchable(cx, client, record, revision);
                    }
                }
            }
            ToGateway::Watched(record, news) => {
                if cx.is_owner(from, record) {
                    self.watches.note_news(cx, &self.world.rules, record, news);
                }
            }
            ToGateway::Relay(record, news) => {
                if cx.is_owner(from, record) {
                    self.relays.note_news(record, news);
                }
            }
            ToGateway::Admitted(client) => self.with_player(client, |player| {
                player.is_admitted |= cx.is_owner(from, player.entity)
            }),
            ToGateway::Found(search, found) => self.missing.note_found(from, search, found),
            ToGateway::Broadcast(line) => {
                for (_, player) in players(&mut self.connections) {
                    player.hear_broadcast(&line);
                }
            }
            ToGateway::Route { client, epoch, incarnation, node } => {
                self.with_player(client, |player| {
                    if cx.is_owner(from, player.entity) {
                        player.note_route(epoch, incarnation, node);
                    }
                })
            }
            ToGateway::MoveTo { client, address } => {
                let mut addresses = fallback_addresses(&cx.directory, cx.id, client);
                addresses.retain(|other| *other != address);
                addresses.insert(0, address);
                self.with_player(client, |player| player.ask_to_move(addresses));
            }
            ToGateway::Close { client, reason, detail } => {
                self.close(cx, client, Closure { reason, detail });
                self.lost_logins.end(client);
            }
        }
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
