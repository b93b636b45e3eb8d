//! A node's parts, and which of them gets each message. The tick is in `tick.rs`.

mod tick;

use std::sync::Arc;
use std::time::Duration;

use worldmesh_aoi::Feed;
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{EntityId, ProcessId, QueryId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{InputWindow, Lease, ToGateway, ToMaster, ToNode};
use worldmesh_cluster::process::CpuUse;
use worldmesh_cluster::report::{BodySample, Inspection, NodeReport, Report};
use worldmesh_game::body_state::BodyState;
use worldmesh_game::{HookGuard, Setup};
use worldmesh_map::MapInternals;
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::AnyFields;

use crate::bodies::Bodies;
use crate::borders::Borders;
use crate::checkpoints::CheckpointTurn;
use crate::ghosts::Ghosts;
use crate::handoff::Handoffs;
use crate::load::{LoadMeter, Weight, Work, shares};
use crate::local_body::LocalBody;
use crate::pace::{Pace, TickBatch};
use crate::simulator::Simulator;
use crate::subscribers::Subscribers;
use crate::{envelopes, paths, takeover_report};

pub struct Node {
    setup: Arc<Setup>,
    bodies: Bodies,
    ghosts: Ghosts,
    borders: Borders,
    simulator: Simulator,
    handoffs: Handoffs,
    subscribers: Subscribers,
    /// Each gateway's last message of inputs waits for the tick, which loads those bodies anyway.
    inputs: Table<ProcessId, Vec<InputWindow>>,
    checkpoint_turn: CheckpointTurn,
    pace: Pace,
    meter: LoadMeter,
    /// The last round, and the work that was counted in it.
    round: TickBatch,
    work: Work,
}

impl Node {
    pub fn new(setup: Arc<Setup>, now: Time) -> Self {
        Self::warm_up(&setup);
        let world = &setup.world;
        Self {
            bodies: Bodies::new(setup.clone(), world.rate().tick_at(now)),
            ghosts: Ghosts::new(world),
            borders: Borders::default(),
            simulator: Simulator::new(setup.clone()),
            handoffs: Handoffs::default(),
            subscribers: Subscribers::default(),
            inputs: Table::default(),
            checkpoint_turn: CheckpointTurn::default(),
            pace: Pace::new(world.rate()),
            meter: LoadMeter::new(world.rate()),
            round: TickBatch::default(),
            work: Work::default(),
            setup,
        }
    }

    /// The bodies being simulated here, for checkers.
    pub fn bodies(&self) -> impl Iterator<Item = (&BodyState, &dyn AnyFields)> {
        self.bodies.running().values().map(|held| (&held.state, held.behaviour.fields()))
    }

    /// Those that are new to their map, and have yet to be put on its floor. It is for checkers too.
    pub fn unplaced(&self) -> impl Iterator<Item = EntityId> {
        self.bodies.running().values().filter(|held| held.has_new_ground).map(|held| held.state.id)
    }

    pub fn last_tick(&self) -> Tick {
        self.bodies.tick()
    }

    pub fn guard(&mut self) -> &mut HookGuard {
        self.simulator.guard()
    }

    /// The same, by their leases.
    pub fn leases(&self) -> impl Iterator<Item = Lease> {
        self.bodies.running().values().map(LocalBody::lease)
    }

    /// The bodies that wait for a handoff to end, for checkers.
    pub fn frozen(&self) -> impl Iterator<Item = EntityId> {
        self.bodies.frozen().keys().copied()
    }

    /// For checkers.
    pub fn has_messages_under_way(&self) -> bool {
        self.bodies.has_messages_under_way()
    }

    /// The work counted in the last tick. The virtual clock charges it as CPU time.
    pub fn counted_work(&self) -> Duration {
        Duration::from_nanos(self.work.total())
    }

    fn count(&self, own: ProcessId, (space, rect): (SpaceId, Rect), limit: u32) -> BodySample {
        let states = self.bodies.running().values().map(|held| &held.state);
        let inside =
            states.filter(|state| state.pose.space == space && rect.contains(state.pose.point));
        let sample =
            Vec::from_iter(inside.map(|state| (state.id, state.kind, own, state.pose.point)));
        let mut census = BodySample { total: sample.len() as u32, sample };
        census.thin_to(limit as usize);
        census
    }

    fn inspect(&mut self, cx: &mut Context, query: QueryId, mut inspection: Inspection) {
        let held = self.bodies.running().get(&inspection.entity.id);
        inspection.body = held.and_then(|held| held.peek(&self.setup).ok()).or(inspection.body);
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
        | ToNode::RecordFields(lease, _)
        | ToNode::Resteer { lease, .. } => Some(lease.entity),
        _ => None,
    }
}

impl RoleLogic for Node {
    type Message = ToNode;
    const RUNS_HOOKS: bool = true;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToNode) {
        match message {
            // This node has told the shard's next owner what it holds, and that must stay true.
            _ if about(&message).is_some_and(|entity| !cx.is_owner(from, entity)) => {}
            ToNode::Subscribe(subscription) => {
                let tick = self.bodies.tick();
                let snapshot = self.subscribers.subscribe(
                    from,
                    subscription,
                    (self.bodies.publisher(), self.ghosts.mirror()),
                    tick,
                );
                cx.send(from, snapshot);
            }
            ToNode::Seek(search, ids) => {
                let found = ids.into_iter().filter_map(|id| self.bodies.sighting_of(id)).collect();
                cx.send(from, ToGateway::Found(search, found));
            }
            ToNode::Warm(version) => self.borders.note_warm(from, version),
            ToNode::Inputs(windows) => {
                if let Some(earlier) = self.inputs.insert(from, windows) {
                    self.bodies.offer_inputs(from, earlier);
                }
            }
            ToNode::Grant { epoch, body, from, record } => {
                self.bodies.take(cx, epoch, body, from, record)
            }
            ToNode::RecordFields(lease, fields) => {
                if let Some(held) = self.bodies.held_under(lease) {
                    held.rare.record = Some(fields);
                }
            }
            ToNode::Taken(lease) => {
                self.bodies.let_go(lease, Departure::OutOfRange);
                self.bodies.receipts().note_let_go(from, lease);
            }
            ToNode::LetGo(leases) => self.bodies.receipts().forget(from, leases),
            ToNode::Superseded(lease) => self.bodies.let_go(lease, Departure::OutOfRange),
            ToNode::Stored(lease, keys) => {
                if let Some(held) = self.bodies.held_under(lease) {
                    held.state.mailbox.unstored.forget(&keys);
                }
            }
            ToNode::Serving(term) => self.handoffs.note_serving(term),
            ToNode::Retired(lease) => self.bodies.let_go(lease, Departure::Despawned),
            ToNode::Recall(lease) => {
                if let Some(held) = self.bodies.held_under(lease) {
                    held.is_recalled = true;
                }
            }
            ToNode::Deliver(deliveries) => {
                envelopes::deliver(&mut self.bodies, cx, from, deliveries)
            }
            ToNode::Bundles(bundles) => {
                envelopes::receive_bundles(&mut self.bodies, cx, from, bundles)
            }
            ToNode::Received(bundles) => self.bodies.messages().note_received(bundles),
            ToNode::Passed { sender, to, number } => {
                self.bodies.messages().note_passed(sender, to, number)
            }
            ToNode::AwaitsMessages { earlier, later } => {
                self.bodies.messages().note_awaited(earlier, (from, later))
            }
            ToNode::MessagesArrived(sender) => self.bodies.messages().note_earlier_arrived(sender),
            ToNode::Paths(answers) => paths::note_paths(&mut self.bodies, answers),
            ToNode::Congested(is_congested) => {
                self.simulator.note_congestion(&cx.directory, from, is_congested)
            }
            ToNode::Resteer { lease, session, login } => {
                if let Some(held) = self.bodies.held_under(lease) {
                    held.state.steer_by(session, login);
                    held.rare.inputs.clear();
                    held.untold = u64::MAX;
                }
            }
            ToNode::Count { query, space, rect, limit } => {
                let census = self.count(cx.id, (space, rect), limit);
                cx.send(from, ToMaster::Counted(query, census));
            }
            ToNode::Inspect { query, inspection } => self.inspect(cx, query, inspection),
        }
        self.bodies.send_messages(cx, self.ghosts.mirror());
    }

    fn handle_feed(&mut self, cx: &mut Context, from: ProcessId, feed: Feed) {
        if let Some(serial) = feed.answers {
            self.borders.note_snapshot(cx, from, serial);
        }
        self.ghosts.add_feed(from, feed, self.bodies.tick());
    }

    fn warm_up(next: &Setup) {
        for map in next.world.maps.iter().flatten() {
            map.prepare_sight();
        }
    }

    fn prepare(&mut self, next: &Arc<Setup>) -> Result<(), String> {
        self.simulator.prepare(next)
    }

    fn finish_edition(&mut self, cx: &mut Context) {
        if cx.now >= self.poll_timeout() {
            self.run_tick(cx);
        }
    }

    fn begin_edition(&mut self, cx: &mut Context, next: Arc<Setup>) {
        self.simulator.begin_edition(next.clone());
        self.bodies.begin_edition(cx, next.clone());
        self.setup = next;
        self.borders.follow(cx, &self.setup.world, &Vec::from_iter(cx.layout.spaces()));
    }

    fn handle_directory(&mut self, cx: &mut Context, before: &Directory) {
        let directory = &cx.directory;
        let has_death = before.peers.iter().any(|peer| directory.is_dead(peer.id));
        if has_death || directory.shards.term != before.shards.term {
            let tick = self.bodies.tick();
            self.bodies.messages().note_upheaval(directory, tick);
        }
        if has_death {
            self.ghosts.forget_the_dead(directory);
            self.borders.forget_the_dead(directory);
            self.subscribers.retain(|subscriber| !directory.is_dead(subscriber));
            self.bodies.receipts().forget_the_dead(directory);
        }
        self.simulator.guard().follow(&directory.set_aside);
        if directory.shards.term != before.shards.term {
            self.handoffs.follow_shards(&directory.shards, &before.shards);
            takeover_report::report_to_new_owner(&self.setup, &mut self.bodies, cx, before);
        }
        self.bodies.release_stranded(cx, before);
        self.bodies.send_messages(cx, self.ghosts.mirror());
    }

    fn handle_layout(&mut self, cx: &mut Context, news: &LayoutNews) {
        self.borders.follow(cx, &self.setup.world, &news.changed);
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        self.run_tick(cx);
    }

    fn handle_cpu(&mut self, spent: CpuUse) {
        self.meter.record(self.round, self.work, spent.timeout);
        self.pace.note_cost(self.round, spent);
    }

    fn handle_stop(&mut self, cx: &mut Context) {
        self.bodies.stop(cx);
    }

    fn poll_timeout(&self) -> Time {
        self.setup.world.rate().start_of(self.bodies.tick() + 1)
    }

    fn poll_report(&mut self, cx: &Context) -> Report {
        // One pass, since many bodies fit no cache.
        let mut weights = Vec::with_capacity(self.bodies.running().len());
        let [mut players, mut sleepers, mut strays] = [0; 3];
        let is_stray = |pose| u32::from(self.borders.is_stray(pose, &self.setup.world));
        for LocalBody { state, work, .. } in self.bodies.running().values() {
            weights.push(Weight { space: state.pose.space, point: state.pose.point, work: *work });
            players += u32::from(state.steering.is_some());
            sleepers += u32::from(state.settings.sleep.is_some());
            strays += is_stray(&state.pose);
        }
        strays += self
            .bodies
            .frozen()
            .values()
            .map(|frozen| is_stray(&frozen.body.state.pose))
            .sum::<u32>();
        let [tick_cpu_p50_us, tick_cpu_p99_us] = self.meter.tick_cpu_us();
        Report::Node(NodeReport {
            layout: cx.layout.version,
            load: self.meter.load(),
            regions: shares(&weights, cx, self.meter.load()),
            histogram: self.meter.histogram(weights, cx.directory.working(Role::Node).count()),
            bodies: self.bodies.running().len() as u32,
            players,
            ghosts: self.ghosts.mirror().shown().filter(|&(source, _)| source != cx.id).count()
                as u32,
            strays,
            tick_cpu_p50_us,
            tick_cpu_p99_us,
            late_feeds: self.ghosts.late_feeds(),
            skipped_ticks: self.simulator.skipped_ticks(),
            slowdown: 100 - self.pace.percent(),
            set_aside: self.simulator.guard().unlisted(&cx.directory.set_aside),
            hook_failures: self.simulator.guard().poll_failures(),
            sleepers,
        })
    }

    fn has_saved(&self) -> bool {
        self.bodies.has_saved()
    }

    fn check_invariants(&self) {
        self.bodies.check_invariants();
    }
}
