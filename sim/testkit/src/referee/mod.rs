//! Checks the promises at every step, from outside the cores: it reads each message as it is sent, each
//! answer of the store, and each node's bodies after each of its ticks.

mod editions;
mod frames;
mod ground;
mod stored;
mod timers;
mod watchers;

use worldmesh_base::id::{ClientId, EntityId, Epoch, Incarnation, ProcessId, Term};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;
use worldmesh_client::Event;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::{
    Bundle, InputWindow, Lease, Message, ToGateway, ToMaster, ToMember, ToNode, ToObjectServer,
};
use worldmesh_game::body_state::BodyState;
use worldmesh_protocol::input::Input;
use worldmesh_store::{BodyChange, BodyWrite, Commit, CommitOutcome, Reply};

use crate::Simulation;
use crate::processes::AnyCore;
use editions::EditionModel;
pub use frames::FrameModel;
use ground::DoorModel;
pub use timers::TimerModel;

/// One broken promise often breaks many times. No more are kept.
const MAX_VIOLATIONS: usize = 5;

#[derive(Default)]
pub struct Referee {
    violations: Vec<String>,
    /// The newest that a master has announced.
    directory: Directory,
    grants: Set<Lease>,
    /// The node to which each entity was last granted, after any others since [`Self::forget_earlier_grantees`].
    grantees: Table<EntityId, Vec<ProcessId>>,
    /// The newest term under which each entity has been granted.
    granted: Table<EntityId, Term>,
    stored: Table<EntityId, Epoch>,
    removed: Set<EntityId>,
    revisions: Table<EntityId, u64>,
    /// The incarnation that each command was first sent to.
    commands: Table<(ClientId, u32), Incarnation>,
    /// The node that has yet to answer each bundle, by its node, its sender and its addressee.
    bundles: Table<(ProcessId, Lease, EntityId), ProcessId>,
    pub timers: TimerModel,
    pub frames: FrameModel,
    pub doors: DoorModel,
    pub editions: EditionModel,
    lives: Table<EntityId, (ProcessId, Incarnation, Tick)>,
    /// The processes between which a handoff, a commit or a takeover has just taken a step.
    pub delicate: Option<[ProcessId; 2]>,
    pub seen: Seen,
    /// The processes that a master has declared dead, or has taken the lease from.
    pub condemned: Set<ProcessId>,
    /// Each master with those that it has declared dead. What it could not store, the next does not know.
    pub declared_deaths: Set<(ProcessId, ProcessId)>,
}

/// What has really happened.
#[derive(Debug, Default, Clone, Copy)]
pub struct Seen {
    pub handoffs: u64,
    pub restores: u64,
    pub takeovers: u64,
    pub successions: u64,
    pub fenced_writes: u64,
    pub commits_in_doubt: u64,
    pub overlapping_commits: u64,
    pub rows_written: u64,
    pub watches_changed: u64,
    pub timers_fired: u64,
    pub jobs: u64,
    pub bundles: u64,
    pub markers: u64,
}

impl Referee {
    pub fn violations(&self) -> Vec<String> {
        self.violations.clone()
    }

    pub fn require(&mut self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds && self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(violation());
        }
    }

    /// The node that ran the body last, and those that were or are to.
    pub fn holders(&self, body: EntityId) -> impl Iterator<Item = ProcessId> {
        self.lives
            .get(&body)
            .map(|&(node, ..)| node)
            .into_iter()
            .chain(self.grantees.get(&body).into_iter().flatten().copied())
    }

    pub fn forget_earlier_grantees(&mut self) {
        for nodes in self.grantees.values_mut() {
            nodes.drain(..nodes.len() - 1);
        }
    }

    pub fn note_message(&mut self, from: ProcessId, to: ProcessId, message: &Message) {
        match message {
            Message::Member(ToMember::Directory(directory, _)) => self.note_directory(directory),
            Message::Member(ToMember::DirectoryChange(change)) => {
                if let Some(directory) = &change.directory {
                    self.note_directory(directory);
                }
            }
            Message::Node(ToNode::Grant { epoch, body, from: giver, .. }) => {
                self.note_grant(from, Lease { entity: body.state.id, epoch: *epoch });
                self.grantees.entry(body.state.id).or_default().push(to);
                self.seen.handoffs += u64::from(giver.is_some_and(|(giver, _)| giver != to));
                self.delicate = Some([from, to]);
            }
            Message::Node(ToNode::Bundles(bundles)) => {
                self.seen.bundles += bundles.len() as u64;
                for &Bundle { sender, to: addressee, .. } in bundles {
                    let is_alone = self
                        .bundles
                        .insert((from, sender, addressee), to)
                        .is_none_or(|node| self.directory.is_dead(node));
                    self.require(is_alone, || {
                        format!(
                            "two bundles from {} to {addressee} could overtake each other",
                            sender.entity
                        )
                    });
                }
            }
            Message::Node(ToNode::Received(bundles)) => {
                for bundle in bundles {
                    self.bundles.swap_remove(&(to, bundle.sender, bundle.to));
                }
            }
            Message::Node(ToNode::Passed { .. }) => self.seen.markers += 1,
            Message::Node(ToNode::Inputs(windows)) => {
                for it in windows.iter() {
                    self.note_inputs(it);
                }
            }
            Message::Master(ToMaster::SetDoors(settings)) => self.doors.note(from, settings),
            // A gateway heeds no other.
            Message::Gateway(ToGateway::Relay(record, news))
                if self.directory.shards.ownership_of(*record).owner == Some(from) =>
            {
                self.note_relay(*record, self.frames.check_news(*record, news));
            }
            Message::ObjectServer(
                ToObjectServer::Release { .. }
                | ToObjectServer::TakeoverReport(..)
                | ToObjectServer::Login { .. },
            ) => self.delicate = Some([from, to]),
            _ => {}
        }
    }

    pub fn note_client_event(&mut self, event: &Event) {
        if let Event::Frame { record, frame, .. } = event {
            self.note_relay(*record, self.frames.check_received(*record, frame));
        }
    }

    fn note_relay(&mut self, record: EntityId, outcome: Result<(), &str>) {
        if let Err(why) = outcome {
            self.require(false, || format!("the relay of {record} {why}"));
        }
    }

    fn note_directory(&mut self, directory: &Directory) {
        if directory.version == self.directory.version {
            let is_same = *directory == self.directory;
            self.require(is_same, || format!("two directories have version {}", directory.version));
        } else if directory.version > self.directory.version {
            let before = std::mem::replace(&mut self.directory, directory.clone());
            let risen = directory.peers.iter().find(|peer| before.is_dead(peer.id));
            self.require(risen.is_none(), || format!("a dead process has returned: {risen:?}"));
            if directory.edition.number < before.edition.number {
                self.editions.starts.clear();
            }
            if before.is_open {
                self.seen.takeovers +=
                    directory.shards.successions::<()>(&before.shards).len() as u64;
                self.seen.successions += u64::from(directory.master() != before.master());
            }
        }
    }

    fn note_grant(&mut self, from: ProcessId, lease: Lease) {
        let Lease { entity, epoch } = lease;
        let is_new = self.grants.insert(lease);
        self.require(is_new, || format!("{entity} was granted twice under {epoch:?}"));
        // One that wakes from the dead may still try. `note_body` sees to it that no node obeys.
        let is_removed = self.removed.contains(&entity) && !self.directory.is_dead(from);
        self.require(!is_removed, || {
            format!("{entity} was granted after the store had it despawned")
        });
        let newest = self.granted.entry(entity).or_default();
        *newest = epoch.term.max(*newest);
    }

    fn note_inputs(
        &mut self,
        InputWindow { entity, client, incarnation, first, inputs }: &InputWindow,
    ) {
        for (number, _) in
            (*first..).zip(inputs).filter(|(_, timed)| matches!(timed.input, Input::Command(_)))
        {
            let is_same =
                self.commands.entry((*client, number)).or_insert(*incarnation) == incarnation;
            self.require(is_same, || {
                format!("command {number} of {entity} went to two incarnations")
            });
        }
    }

    /// `reply` is what the store has done, even if the process is told that it failed.
    pub fn note_reply(&mut self, from: ProcessId, reply: &Reply, is_in_doubt: bool) {
        match reply {
            Reply::WroteBodies(writes, Ok(fenced)) => {
                self.seen.fenced_writes += fenced.len() as u64;
                for it in writes.iter().filter(|it| !fenced.contains(&it.id)) {
                    self.note_write(it);
                }
            }
            Reply::Committed(commits, Ok(outcomes)) => {
                let committed =
                    commits.iter().zip(outcomes).filter(|(_, it)| **it == CommitOutcome::Committed);
                for (commit, _) in committed {
                    self.note_commit(commit);
                    self.seen.commits_in_doubt += u64::from(is_in_doubt);
                }
                self.delicate = Some([from; 2]);
            }
            Reply::WroteFrames(writes, Ok(fenced)) => {
                self.seen.fenced_writes += fenced.len() as u64;
                for write in writes.iter().filter(|it| !fenced.contains(&it.record)) {
                    let outcome = self.frames.note_write(write);
                    self.note_relay(write.record, outcome);
                }
            }
            Reply::Swept(Ok(swept)) => {
                for mail in &swept.fired {
                    if let Err(why) = self.timers.note_fired(mail) {
                        self.require(false, || format!("a timer of {} {why}", mail.to));
                    }
                    self.seen.timers_fired += 1;
                    self.delicate = Some([from; 2]);
                }
            }
            _ => {}
        }
    }

    fn note_write(&mut self, BodyWrite { id, term, change, .. }: &BodyWrite) {
        let is_newest = self.granted.get(id) <= Some(term);
        self.require(is_newest, || {
            format!("{id} was stored under term {term} after a later grant")
        });
        match change {
            BodyChange::Put(body) => {
                let has_not_fallen = self.stored.insert(*id, body.epoch) <= Some(body.epoch);
                self.require(has_not_fallen, || {
                    format!("the stored epoch of {id} fell to {:?}", body.epoch)
                });
            }
            BodyChange::Remove(_) => _ = self.removed.insert(*id),
            BodyChange::None => {}
        }
    }

    fn note_commit(&mut self, commit: &Commit) {
        if let Err(why) = self.timers.note_commit(commit) {
            self.require(false, || format!("{} has read {why}", commit.cause.entity));
        }
        self.seen.rows_written += commit.writes.rows.len() as u64;
        self.seen.watches_changed += commit.writes.watches.len() as u64;
        self.seen.jobs += commit.writes.jobs.len() as u64;
        self.seen.overlapping_commits += u64::from(!commit.follows.is_empty());
        for party in &commit.parties {
            let id = party.logged.id;
            let written = party.write.as_ref().map(|record| record.revision);
            let stored = self.revisions.entry(id).or_insert(party.revision);
            let is_fresh = std::mem::replace(stored, written.unwrap_or(*stored)) == party.revision;
            self.require(is_fresh, || {
                format!("the record of {id} was committed from a stale copy")
            });
        }
    }

    /// Returns the living node that was last seen to run the body, if that is another.
    fn note_body(&mut self, node: ProcessId, body: &BodyState) -> Option<ProcessId> {
        let BodyState { id, incarnation, tick, .. } = *body;
        let is_removed = self.removed.contains(&id);
        self.require(!is_removed, || format!("{id} runs after the store had it despawned"));
        let (holder, known, known_tick) = self.lives.insert(id, (node, incarnation, tick))?;
        self.seen.restores += u64::from(incarnation > known);
        let has_gone_on = incarnation != known || tick >= known_tick;
        self.require(has_gone_on, || format!("{id} went back from tick {known_tick} to {tick}"));
        Some(holder).filter(|&holder| holder != node && !self.directory.is_dead(holder))
    }
}

impl Simulation {
    /// What a node does after it has been declared dead reaches no one.
    pub(super) fn show_bodies_to_referee(&mut self, id: ProcessId) {
        let Some(referee) = self.referee.as_mut().filter(|it| !it.directory.is_dead(id)) else {
            return;
        };
        let Some(AnyCore::Node(node)) = self.processes.get_mut(&id).map(|it| &mut it.core) else {
            return;
        };
        let setup = node.setup().clone();
        let node = node.role_logic();
        for (body, _) in node.bodies() {
            let stands =
                setup.world.is_on_floor(&body.pose) || node.unplaced().any(|id| id == body.id);
            referee.require(stands, || format!("{} is off the floor", body.id));
        }
        let arrivals =
            node.bodies().filter_map(|(body, _)| Some((body.id, referee.note_body(id, body)?)));
        for (entity, last) in Vec::from_iter(arrivals) {
            if let Some(AnyCore::Node(other)) = self.processes.get_mut(&last).map(|it| &mut it.core)
            {
                let has_let_go = other.role_logic().leases().all(|lease| lease.entity != entity);
                referee.require(has_let_go, || {
                    format!("nodes {last} and {id} both simulate {entity}")
                });
            }
        }
    }
}
