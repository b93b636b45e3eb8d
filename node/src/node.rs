//! A node's state, and where each message goes. The tick is in `tick.rs`, and the coming and going
//! of bodies in `handoff.rs`.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_aoi::{Feed, Mirror, Sighting};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{EntityId, ProcessId, QueryId, Session, SpaceId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Context, Duty};
use worldmesh_cluster::message::{Destination, InputWindow, Lease, ToGateway, ToMaster, ToNode};
use worldmesh_cluster::process::CpuUse;
use worldmesh_cluster::report::{Census, Inspection, NodeReport, Report};
use worldmesh_game::body_state::BodyState;
use worldmesh_game::{Edition, Guard, Setup};
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::AnyFields;
use worldmesh_script::Runtime;

use crate::borders::Borders;
use crate::handoff::Frozen;
use crate::held::Held;
use crate::load::{Meter, Weight, Work, shares};
use crate::pace::{Pace, Round};
use crate::publisher::Publisher;
use crate::receipts::Receipts;
use crate::sight::Look;
use crate::subscribers::Subscribers;

/// Feeds that wait for their tick. Beyond it they are applied early.
const MAX_WAITING_FEEDS: usize = 4096;

pub struct Node {
    pub(crate) setup: Arc<Setup>,
    /// The last tick run.
    pub(crate) tick: Tick,
    pub(crate) bodies: Table<EntityId, Held>,
    pub(crate) frozen: Table<EntityId, Frozen>,
    pub(crate) receipts: Receipts,
    /// The terms whose owners have had this node's testimony, and are still taking over.
    pub(crate) awaited: Vec<Term>,
    /// Bodies that wait for others that were handed over with them.
    pub(crate) in_convoy: Vec<EntityId>,
    /// The object servers that take no mail for now.
    pub(crate) congested: Vec<ProcessId>,
    pub(crate) guard: Guard,
    pub(crate) scripts: Runtime,
    /// The world as of the last tick: this node's own bodies and its ghosts alike.
    pub(crate) mirror: Mirror,
    pub(crate) waiting_feeds: Vec<(ProcessId, Feed)>,
    pub(crate) publisher: Publisher,
    pub(crate) subscribers: Subscribers,
    pub(crate) borders: Borders,
    pub(crate) look: Look,
    pub(crate) migration_credit: f32,
    pub(crate) pace: Pace,
    /// These two are of the last round.
    pub(crate) round: Round,
    pub(crate) work: Work,
    pub(crate) late_feeds: u64,
    pub(crate) skipped_ticks: u64,
    pub(crate) stopping: bool,
    meter: Meter,
}

impl Node {
    pub fn new(setup: Arc<Setup>, now: Time) -> Self {
        let world = &setup.world;
        Self {
            tick: world.rate().tick_at(now),
            bodies: Table::default(),
            frozen: Table::default(),
            receipts: Receipts::default(),
            awaited: Vec::new(),
            in_convoy: Vec::new(),
            congested: Vec::new(),
            guard: Guard::default(),
            scripts: Runtime::new(&setup),
            mirror: Mirror::for_hooks(world.cell_size, world.rewind_ticks as usize),
            waiting_feeds: Vec::new(),
            publisher: Publisher::new(world.cell_size),
            subscribers: Subscribers::default(),
            borders: Borders::default(),
            look: Look::default(),
            migration_credit: 0.0,
            pace: Pace::new(world.rate()),
            round: Round::default(),
            work: Work::default(),
            late_feeds: 0,
            skipped_ticks: 0,
            stopping: false,
            meter: Meter::new(world.rate()),
            setup,
        }
    }

    /// The bodies being simulated here, for checkers.
    pub fn bodies(&self) -> impl Iterator<Item = (&BodyState, &dyn AnyFields)> {
        self.bodies.values().map(|held| (&held.state, held.behaviour.fields()))
    }

    pub fn guard(&mut self) -> &mut Guard {
        &mut self.guard
    }

    /// The same, by their leases.
    pub fn leases(&self) -> impl Iterator<Item = Lease> {
        self.bodies.values().map(Held::lease)
    }

    /// The bodies that wait for a handoff to end, for checkers.
    pub fn frozen(&self) -> impl Iterator<Item = EntityId> {
        self.frozen.keys().copied()
    }

    /// The work counted in the last tick. The virtual clock charges it as CPU time.
    pub fn counted_work(&self) -> Duration {
        Duration::from_nanos(self.work.total())
    }

    pub(crate) fn held_under(&mut self, lease: Lease) -> Option<&mut Held> {
        self.bodies.get_mut(&lease.entity).filter(|held| held.epoch == lease.epoch)
    }

    fn receive_inputs(&mut self, gateway: ProcessId, window: InputWindow) {
        let session = Session { gateway, client: window.client };
        let held = self.bodies.get_mut(&window.entity);
        if let Some(held) =
            held.filter(|held| held.state.steering.as_ref().is_some_and(|s| s.session == session))
        {
            held.offer(window);
        }
    }

    fn sighting_of(&self, id: EntityId) -> Option<Sighting> {
        let frozen = || self.frozen.get(&id).map(|it| it.body.state.sighting(it.epoch));
        self.bodies.get(&id).map(Held::sighting).or_else(frozen)
    }

    fn count(&self, own: ProcessId, (space, rect): (SpaceId, Rect), limit: u32) -> Census {
        let states = self.bodies.values().map(|held| &held.state);
        let inside =
            states.filter(|state| state.pose.space == space && rect.contains(state.pose.point));
        let sample =
            Vec::from_iter(inside.map(|state| (state.id, state.kind, own, state.pose.point)));
        let mut census = Census { total: sample.len() as u32, sample };
        census.thin_to(limit as usize);
        census
    }

    fn inspect(&mut self, cx: &mut Context, query: QueryId, mut inspection: Inspection) {
        let held = self.bodies.get(&inspection.entity.id);
        inspection.body = held.and_then(|held| held.peek().ok()).or(inspection.body);
        cx.send(cx.master, ToMaster::Inspected { query, found: Ok(Some(inspection)) });
    }
}

/// The body that a message from its object server is about.
fn about(message: &ToNode) -> Option<EntityId> {
    match message {
        ToNode::Grant { body, .. } => Some(body.state.id),
        ToNode::Superseded(lease)
        | ToNode::Retired(lease)
        | ToNode::Recall(lease)
        | ToNode::Stored(lease, _)
        | ToNode::Resteer { lease, .. } => Some(lease.entity),
        _ => None,
    }
}

impl Duty for Node {
    type Message = ToNode;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToNode) {
        match message {
            // This node has told the shard's next owner what it holds, and that must stay true.
            _ if about(&message).is_some_and(|entity| !cx.is_owner(from, entity)) => {}
            ToNode::Subscribe(subscription) => {
                let snapshot = self.subscribers.subscribe(
                    from,
                    subscription,
                    (&self.publisher, &self.mirror),
                    self.tick,
                );
                cx.send(from, snapshot);
            }
            ToNode::Seek(search, ids) => {
                let found = ids.into_iter().filter_map(|id| self.sighting_of(id)).collect();
                cx.send(from, ToGateway::Found(search, found));
            }
            ToNode::Warm(version) => self.borders.note_warm(from, version),
            ToNode::Inputs(windows) => {
                windows.into_iter().for_each(|w| self.receive_inputs(from, w))
            }
            ToNode::Grant { epoch, body, from } => self.take(cx, epoch, body, from),
            ToNode::Taken(lease) => {
                self.let_go(lease, Departure::OutOfRange);
                self.receipts.note_let_go(from, lease);
            }
            ToNode::LetGo(leases) => self.receipts.forget(from, leases),
            ToNode::Superseded(lease) => self.let_go(lease, Departure::OutOfRange),
            ToNode::Stored(lease, keys) => {
                if let Some(held) = self.held_under(lease) {
                    held.state.mailbox.unstored.forget(&keys);
                }
            }
            ToNode::Serving(term) => self.awaited.retain(|&awaited| awaited != term),
            ToNode::Retired(lease) => self.let_go(lease, Departure::Despawned),
            ToNode::Recall(lease) => {
                self.held_under(lease).into_iter().for_each(|held| held.is_recalled = true)
            }
            ToNode::Deliver(deliveries) => self.deliver(cx, from, deliveries),
            ToNode::Paths(answers) => self.note_paths(answers),
            ToNode::Congested(is_congested) => {
                self.congested.retain(|&server| server != from && !cx.directory.is_dead(server));
                self.congested.extend(is_congested.then_some(from));
            }
            ToNode::Resteer { lease, session, login } => {
                if let Some(held) = self.held_under(lease) {
                    held.state.steer_by(session, login);
                    held.inputs.clear();
                    held.untold = u64::MAX;
                }
            }
            ToNode::Count { query, space, rect, limit } => {
                let census = self.count(cx.id, (space, rect), limit);
                cx.send(from, ToMaster::Counted(query, census));
            }
            ToNode::Inspect { query, inspection } => self.inspect(cx, query, inspection),
        }
    }

    fn handle_feed(&mut self, cx: &mut Context, from: ProcessId, feed: Feed) {
        match feed.answers {
            Some(serial) => self.borders.note_snapshot(cx, from, serial),
            None => self.late_feeds += u64::from(feed.tick < self.tick),
        }
        self.waiting_feeds.push((from, feed));
        if self.waiting_feeds.len() > MAX_WAITING_FEEDS {
            self.apply_feeds_before(Tick(u64::MAX));
        }
    }

    fn handle_scripts(&mut self, editions: Vec<Edition>) {
        self.scripts.adopt(editions);
    }

    fn handle_directory(&mut self, cx: &mut Context, before: &Directory) {
        let directory = &cx.directory;
        if before.peers.iter().any(|peer| directory.is_dead(peer.id)) {
            self.waiting_feeds.retain(|(source, _)| !directory.is_dead(*source));
            self.mirror.forget_sources(|source| directory.is_dead(source));
            self.subscribers.retain(|subscriber| !directory.is_dead(subscriber));
            self.receipts.forget_the_dead(directory);
        }
        self.guard.follow(&directory.set_aside);
        self.testify(cx, before);
        self.release_stranded(cx, before);
        self.borders.follow(cx, &self.setup.world);
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        self.run_tick(cx);
    }

    fn handle_cpu(&mut self, spent: CpuUse) {
        self.meter.record(self.round, self.work, spent.timeout);
        self.pace.note_cost(self.round, spent);
    }

    fn handle_stop(&mut self, cx: &mut Context) {
        self.stopping = true;
        for id in self.bodies.keys().copied().collect::<Vec<_>>() {
            self.release(cx, id, Destination::AnyOtherNode);
        }
    }

    fn poll_timeout(&self) -> Time {
        self.setup.world.rate().start_of(self.tick + 1)
    }

    fn poll_report(&mut self, cx: &Context) -> Report {
        // One pass, since many bodies fit no cache.
        let (mut weights, [mut players, mut sleepers, mut strays]) =
            (Vec::with_capacity(self.bodies.len()), [0; 3]);
        let is_stray = |pose| u32::from(self.borders.is_stray(pose, &self.setup.world));
        for Held { state, work, .. } in self.bodies.values() {
            weights.push(Weight { space: state.pose.space, point: state.pose.point, work: *work });
            players += u32::from(state.steering.is_some());
            sleepers += u32::from(state.stance.sleep.is_some());
            strays += is_stray(&state.pose);
        }
        strays += self.frozen.values().map(|frozen| is_stray(&frozen.body.state.pose)).sum::<u32>();
        let [tick_cpu_p50_us, tick_cpu_p99_us] = self.meter.tick_cpu_us();
        Report::Node(NodeReport {
            layout: cx.directory.layout.version,
            load: self.meter.load(),
            regions: shares(&weights, cx, self.meter.load()),
            histogram: self.meter.histogram(weights, cx.directory.working(Role::Node).count()),
            bodies: self.bodies.len() as u32,
            players,
            ghosts: self.mirror.shown().filter(|&(source, _)| source != cx.id).count() as u32,
            strays,
            tick_cpu_p50_us,
            tick_cpu_p99_us,
            late_feeds: self.late_feeds,
            skipped_ticks: self.skipped_ticks,
            slowdown: 100 - self.pace.percent(),
            set_aside: self.guard.unlisted(&cx.directory.set_aside),
            hook_failures: self.guard.poll_failures(),
            edition: self.scripts.newest(),
            sleepers,
        })
    }

    fn has_saved(&self) -> bool {
        self.receipts.are_sent() && self.frozen.values().all(|frozen| !frozen.is_for_the_store)
    }
}
