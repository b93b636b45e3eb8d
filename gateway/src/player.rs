//! A client that has been let in: the route to its body, what it asks for, and what it watches.

use worldmesh_aoi::CellRange;
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{
    ClientId, EntityId, Epoch, Incarnation, LayoutVersion, Login, ProcessId, RequestId, Session,
    SpaceId,
};
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::layout::Layout;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{InputWindow, OwnBody, ToObjectServer};
use worldmesh_cluster::pass::Pass;
use worldmesh_cluster::takeover_report::{LostConnection, PlayingClient, TakeoverFact};
use worldmesh_cluster::ticket::Ticket;
use worldmesh_config::GatewayConfig;
use worldmesh_game::RuleData;
use worldmesh_game::world::World;
use worldmesh_protocol::chat::{Channel, Line, check_report};
use worldmesh_protocol::input::{Input, InputLog};
use worldmesh_protocol::relay::RelayRequest;
use worldmesh_protocol::{
    Answer, Borders, BordersInternals, ClientMessage, CloseReason, Controls, Note, Refusal, Subject,
};

use crate::channels::Channels;
use crate::chat_credit::{ChatCredit, REPORT_LINES, lines_for};
use crate::connection::Closure;
use crate::inputs::Inputs;
use crate::pending_notes::PendingNotes;
use crate::rectangles::WatchedRectangles;
use crate::relays::Relays;
use crate::requests::OpenRequests;
use crate::subscriptions::Subscriptions;
use crate::view::View;
use crate::visibility::VisibilityRules;

/// So many ticks after a login or a far jump, the master is asked whether another gateway follows that ground. It is
/// asked again since, in a rush, that gateway is often full of players who are themselves about to move.
const PLACING_TICKS: [u64; 3] = [10, 30, 60];

pub struct Player {
    pub entity: EntityId,
    pub view: View,
    pub news: PendingNotes,
    pub body: Option<OwnBody>,
    pub rectangles: WatchedRectangles,
    pub asked_to_move: Option<Time>,
    /// Whether its snapshots have the count and the hash of its inputs.
    pub has_input_log: bool,
    /// Whether its object server has let it in.
    pub is_admitted: bool,
    /// The cells around the body, and the body's count of teleports when they were chosen.
    around: Option<(CellRange, u8)>,
    /// The subscription that must be answered before the mirror can be trusted where it now looks.
    awaited: Option<u64>,
    /// When it has arrived, and how often the master has been asked since.
    arrival: Option<(Tick, usize)>,
    may_teleport: bool,
    login: Login,
    /// Absent if it has resumed.
    ticket: Option<Ticket>,
    /// While it wants the borders: for which layout, node and space it has been sent them.
    borders: Option<(LayoutVersion, ProcessId, SpaceId)>,
    /// The last that it was told.
    pace: u8,
    requests: OpenRequests,
    route: Option<(Epoch, Incarnation, ProcessId)>,
    inputs: Inputs,
    channels: Vec<String>,
    chat_credit: ChatCredit,
}

impl Player {
    pub fn arriving(ticket: Ticket, first: Session) -> Self {
        let Ticket { player, may_teleport, has_body, .. } = ticket;
        let pass = Pass { player, first, may_teleport, has_body };
        Self { ticket: Some(ticket), ..Self::resuming(pass, 0, 0) }
    }

    pub fn resuming(pass: Pass, resumes: u32, last_input: u32) -> Self {
        Self {
            ticket: None,
            borders: None,
            pace: 100,
            has_input_log: false,
            is_admitted: false,
            entity: pass.player,
            login: Login { first: pass.first, resumes, has_body: pass.has_body },
            requests: OpenRequests::default(),
            view: View::default(),
            news: PendingNotes::default(),
            body: None,
            rectangles: WatchedRectangles::default(),
            asked_to_move: None,
            around: None,
            awaited: None,
            arrival: None,
            may_teleport: pass.may_teleport,
            route: None,
            inputs: Inputs::after(last_input),
            channels: Vec::new(),
            chat_credit: ChatCredit::default(),
        }
    }

    pub fn pass(&self) -> Pass {
        let Login { first, has_body, .. } = self.login;
        Pass { player: self.entity, first, may_teleport: self.may_teleport, has_body }
    }

    /// Whether it has been let in without a body.
    pub fn plays_without_body(&self) -> bool {
        self.is_admitted && !self.login.has_body
    }

    pub fn login_message(&self, client: ClientId) -> ToObjectServer {
        let entity = self.entity;
        let login = self.login;
        let ticket = self.ticket.clone();
        ToObjectServer::Login { entity, client, login, ticket }
    }

    pub fn note_controls(&mut self, controls: Controls) -> Result<(), Closure> {
        if !self.may_teleport
            && controls.inputs.iter().any(|timed| matches!(timed.input, Input::Teleport(_)))
        {
            return Err(Closure::new(CloseReason::Forbidden, "a teleport"));
        }
        self.view.note_receipts(&controls.receipts);
        self.inputs.extend(controls.first, controls.inputs)
    }

    pub fn handle_client_message(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        ask: ClientMessage,
        relays: &mut Relays,
        rules: &RuleData,
        config: &GatewayConfig,
    ) -> Result<(), Closure> {
        let entity = self.entity;
        match ask {
            ClientMessage::Command(command) => self.inputs.add_command(command)?,
            ClientMessage::Watch(number, rect) => self.rectangles.ask(number, rect)?,
            ClientMessage::ShowBorders(shows) => {
                self.borders = shows.then(|| self.borders.unwrap_or_default())
            }
            ClientMessage::Request { to, request, is_repeat, command } => {
                self.news.expect_answer()?;
                let message =
                    ToObjectServer::Request { entity, client, to, request, is_repeat, command };
                self.forward_request(cx, request, message);
            }
            ClientMessage::Relay(record, request) => {
                if let RelayRequest::Follow(_) = request {
                    self.news.note_following(record)?;
                }
                if let Err(refusal) = relays.handle_request(cx, (client, entity), record, request) {
                    self.news.add(Note::Refused(Subject::Relay, refusal));
                }
            }
            ClientMessage::Chat(ask) => {
                match self.pay_for(ask.check(), lines_for(&ask), cx.now, config) {
                    Ok(()) => {
                        cx.send_to_owner(entity, ToObjectServer::Chat { entity, client, ask })
                    }
                    Err(why) => self.news.add(Note::Refused(Subject::Chat, why)),
                }
            }
            ClientMessage::Report { request, player: reported, reason } => {
                self.news.expect_answer()?;
                let check = check_report(entity, reported, &reason);
                if let Err(refusal) = self.pay_for(check, REPORT_LINES, cx.now, config) {
                    self.news.add(Note::Answer(request, Answer::Refused(refusal)));
                } else {
                    let chat = self.news.chat.lines(rules);
                    let report =
                        ToObjectServer::Report { entity, client, request, reported, reason, chat };
                    self.forward_request(cx, request, report);
                }
            }
        }
        Ok(())
    }

    fn forward_request(&mut self, cx: &mut Context, request: RequestId, message: ToObjectServer) {
        if self.requests.open(request, cx.now) {
            cx.send_to_owner(self.entity, message);
        } else {
            let answer = Answer::Unavailable("its object server is behind".into());
            self.news.add(Note::Answer(request, answer));
        }
    }

    /// What has failed its `check` costs nothing.
    fn pay_for(
        &mut self,
        check: Result<(), String>,
        lines: f32,
        now: Time,
        config: &GatewayConfig,
    ) -> Result<(), Refusal> {
        check.map_err(|why| Refusal::new(Refusal::INVALID, why))?;
        self.chat_credit.pay(lines, now, config.chat_lines_per_minute)
    }

    pub fn expire_requests(&mut self, now: Time) {
        let overdue = self.requests.take_overdue(now);
        self.leave_in_doubt(overdue);
    }

    /// Its record has a new owner. `is_unsent` tells the requests that are still held for it.
    pub fn report_to_new_owner(
        &mut self,
        client: ClientId,
        is_unsent: impl Fn(RequestId) -> bool,
    ) -> TakeoverFact {
        let lost = self.requests.take_lost(is_unsent);
        self.leave_in_doubt(lost);
        let route = self.route.map(|(epoch, incarnation, _)| (epoch, incarnation));
        let entity = self.entity;
        let login = self.login;
        let channels = self.channels.clone();
        let ticket = self.ticket.clone();
        let is_admitted = self.is_admitted;
        TakeoverFact::Steers(PlayingClient {
            entity,
            client,
            login,
            ticket,
            is_admitted,
            route,
            channels,
        })
    }

    /// What to remember of its login once its connection is lost, if that has been admitted.
    pub fn absence(&self, session: Session, until: Time) -> Option<LostConnection> {
        let login = self.login;
        let channels = self.channels.clone();
        self.is_admitted.then_some(LostConnection { session, login, until, channels })
    }

    fn leave_in_doubt(&mut self, requests: Vec<RequestId>) {
        for request in requests {
            self.news.add(Note::Answer(request, Answer::Unknown));
        }
    }

    pub fn tell(&mut self, note: Note) {
        if matches!(note, Note::Answer(request, _) if !self.requests.close(request)) {
            return;
        }
        self.news.add(note);
    }

    /// A player waits for a reply, so that does not wait for the next tick.
    pub fn poll_reply(&mut self, rules: &VisibilityRules) -> Option<Vec<u8>> {
        let anchor = self.body.map(|own| own.pose.point).unwrap_or_default();
        self.news.send_reply(|notes| self.view.seal_between_ticks(notes, anchor, rules))
    }

    pub fn note_membership(
        &mut self,
        cx: &mut Context,
        all: &mut Channels,
        channel: &str,
        is_member: bool,
    ) {
        match self.channels.iter().position(|joined| joined == channel) {
            None if is_member => all.add_listener(cx, self.channels.push_mut(channel.into())),
            Some(place) if !is_member => all.remove_listener(cx, &self.channels.remove(place)),
            _ => {}
        }
    }

    pub fn leave_channels(&self, cx: &mut Context, all: &mut Channels) {
        for channel in &self.channels {
            all.remove_listener(cx, channel);
        }
    }

    pub fn show_borders(&mut self, layout: &Layout) {
        let (Some(shown), Some((.., node)), Some(OwnBody { pose, .. })) =
            (&mut self.borders, self.route, &self.body)
        else {
            return;
        };
        let now =
            (layout.space(pose.space).map(|it| it.version).unwrap_or_default(), node, pose.space);
        if std::mem::replace(shown, now) != now {
            let mut regions = Vec::from_iter(
                layout.regions_in(pose.space).iter().map(|it| (it.claim.rect, it.claim.node.0)),
            );
            regions.sort_by_key(|(rect, _)| rect.clamp(pose.point).distance_squared(pose.point));
            regions.truncate(Borders::MAX_REGIONS);
            self.news.add(Note::Borders(Borders::new(node.0, regions)));
        }
    }

    pub fn show_pace(&mut self) {
        if let Some(body) = &self.body
            && std::mem::replace(&mut self.pace, body.pace) != body.pace
        {
            self.news.add(Note::Pace(body.pace));
        }
    }

    pub fn hear_broadcast(&mut self, line: &Line) {
        if !matches!(&line.channel, Channel::Named(name) if !self.channels.contains(name)) {
            self.news.add(Note::Line(line.clone()));
        }
    }

    pub fn note_route(&mut self, epoch: Epoch, incarnation: Incarnation, node: ProcessId) {
        if self.route.is_some_and(|(_, known, _)| known < incarnation) {
            for number in self.inputs.withdraw_commands() {
                let why = "its node has failed, and it may or may not have been applied";
                self.news.add(Note::Refused(
                    Subject::Command(number),
                    Refusal::new(Refusal::UNKNOWN, why),
                ));
            }
        }
        self.is_admitted = true;
        self.route = self.route.max(Some((epoch, incarnation, node)));
    }

    /// Starts to load what [`Self::note_body`] uses.
    pub fn prefetch_for_body(&self) {
        prefetch(&self.body);
        prefetch(&self.route);
        prefetch(&self.inputs);
        prefetch(&self.is_admitted);
    }

    pub fn note_body(&mut self, cx: &Context, node: ProcessId, mut body: OwnBody) {
        // The record's new owner numbers a restore by the incarnation in this gateway's takeover report.
        // So one that an earlier owner made is used only once the new one has named it.
        let is_news = self.route.is_none_or(|(_, known, _)| known < body.incarnation);
        if is_news && body.epoch.term < cx.directory.shards.ownership_of(self.entity).term {
            return;
        }
        self.note_route(body.epoch, body.incarnation, node);
        if self.body.is_none_or(|known| known.epoch <= body.epoch) {
            let last = self.inputs.note_applied(body.inputs.last);
            // A restored body is behind what its client has been told, which stands until it has caught up.
            if body.inputs.last < last {
                body.inputs =
                    self.body.map_or(InputLog { last, ..body.inputs }, |known| known.inputs);
            }
            body.backlog = self.inputs.add_unsent(body.backlog);
            self.body = Some(body);
        }
    }

    pub fn input_window(&mut self, client: ClientId) -> Option<(ProcessId, InputWindow)> {
        let (_, incarnation, node) = self.route?;
        let (first, inputs) = self.inputs.window()?;
        Some((node, InputWindow { entity: self.entity, client, incarnation, first, inputs }))
    }

    /// Brings its subscriptions up to date. The cells around it change only when the view would
    /// outgrow them, so pacing over the edge of a cell subscribes to nothing.
    pub fn watch(&mut self, tick: Tick, subscriptions: &mut Subscriptions, world: &World) {
        let Some(body) = &self.body else { return };
        let around =
            |radius| world.cell_size.cells_around(body.pose.space, body.pose.point, radius);
        let needed = around(world.view.leave);
        let before = self.around.map(|(cells, _)| cells);
        let still_enough = before.filter(|watched| watched.overlap(&needed) == Some(needed));
        let cells =
            still_enough.unwrap_or_else(|| around(world.view.leave + world.cell_size.side() / 4));
        if before != Some(cells) {
            subscriptions.shift(before, Some(cells));
        }
        // One that has resumed may have just been moved, or have failed to reach the gateway that it was sent to.
        if before.map_or(self.ticket.is_some(), |before| before.overlap(&cells).is_none()) {
            self.arrival = Some((tick, 0));
        }
        let before = self.around.replace((cells, body.pose.teleports));
        let has_leapt = before.is_none_or(|(_, teleports)| teleports != body.pose.teleports);
        if self.rectangles.follow(tick, body, subscriptions, &mut self.news, world) || has_leapt {
            self.awaited = Some(subscriptions.next_serial());
        }
    }

    /// Whether it is time to ask the master for its gateway.
    pub fn poll_placing(&mut self, tick: Tick) -> bool {
        let Some((arrived, asked)) = &mut self.arrival else { return false };
        let is_due = PLACING_TICKS.get(*asked).is_some_and(|&wait| tick >= *arrived + wait);
        *asked += usize::from(is_due);
        is_due
    }

    /// `addresses` are in the order in which it is to try them.
    pub fn ask_to_move(&mut self, addresses: Vec<String>) {
        self.arrival = None;
        self.tell(Note::Gateways(addresses));
        self.tell(Note::Move);
    }

    /// Whether the mirror may still be behind where this client has begun to look.
    pub fn is_cold(&mut self, subscriptions: &Subscriptions) -> bool {
        let cells = self.around.iter().map(|&(cells, _)| cells).chain(self.rectangles.cells());
        self.awaited.take_if(|serial| subscriptions.has_answered(*serial, cells));
        self.awaited.is_some()
    }

    pub fn stop_watching(&self, subscriptions: &mut Subscriptions) {
        let cells = self.around.iter().map(|&(cells, _)| cells).chain(self.rectangles.cells());
        for cells in cells {
            subscriptions.shift(Some(cells), None);
        }
    }
}
