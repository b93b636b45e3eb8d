//! What a role knows of the cluster, and its way to speak to it.
//!
//! A process sends its directory ahead of anything else that it says under a new shard map. So whoever
//! gets a message has a map at least as new as its sender's, and knows how new that one was. It tells of a new edition in the
//! same way.

use worldmesh_base::id::{EntityId, ProcessId, Session, SpaceId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::{Calendar, RealTime, Tick, Time};
use worldmesh_game::ClusterFacts;
use worldmesh_game::envelope::{Envelope, EnvelopeContent};
use worldmesh_protocol::Note;

use crate::directory::Directory;
use crate::layout::Layout;
use crate::message::{Lease, Message, ToGateway, ToMember, ToNode, ToObjectServer};
use crate::process::Outbox;
use crate::shard::ShardMap;
use crate::takeover_report::{MAX_STATEMENTS, TakeoverFact, TakeoverReport};

/// Messages that wait for their shard to have an owner that takes work. Further ones are dropped.
const MAX_HELD: usize = 100_000;

#[derive(Debug, Default)]
pub struct Context {
    pub id: ProcessId,
    pub master: ProcessId,
    pub now: Time,
    pub directory: Directory,
    pub layout: Layout,
    /// The first tick of the edition that this process runs.
    pub edition_from: Tick,
    /// Set by a role that cannot go on without losing something. The process then ends.
    pub is_swamped: bool,
    pub(super) outbox: Outbox,
    /// Those who have been sent the present shard map, and the term of the last that each has sent.
    told: Set<ProcessId>,
    heard: Table<ProcessId, Term>,
    held: Vec<(EntityId, ToObjectServer)>,
    /// The edition that it has last switched to, and those who have been told of that.
    switch: Option<(u32, Set<ProcessId>)>,
}

impl ClusterFacts for Context {
    fn calendar(&self) -> Calendar {
        self.directory.calendar
    }

    fn space_parameters(&self, space: SpaceId) -> &[u8] {
        self.layout.space(space).map_or(&[], |space| &space.parameters)
    }

    fn instance_key(&self, space: SpaceId) -> Option<u64> {
        self.layout.space(space)?.key
    }

    fn doors(&self, space: SpaceId) -> &[worldmesh_map::DoorSetting] {
        self.layout.space(space).map_or(&[], |space| &space.doors)
    }
}

impl Context {
    pub fn real_time(&self) -> RealTime {
        self.directory.calendar.at(self.now)
    }

    pub fn send(&mut self, to: ProcessId, message: impl Into<Message>) {
        if let Some((edition, told)) = &mut self.switch
            && to != self.id
            && told.insert(to)
        {
            self.outbox.push((to, ToMember::Switched(*edition).into()));
        }
        if to != self.master && self.told.insert(to) {
            self.outbox.push((
                to,
                ToMember::Directory(self.directory.clone(), self.layout.clone()).into(),
            ));
        }
        self.outbox.push((to, message.into()));
    }

    pub fn send_to_all(&mut self, role: Role, message: impl Into<Message>) {
        let message = message.into();
        let peers = self.directory.peers.iter();
        let peers = Vec::from_iter(peers.filter(|peer| peer.role == role).map(|peer| peer.id));
        for peer in peers {
            self.send(peer, message.clone());
        }
    }

    /// Sends to a client, by way of its gateway.
    pub fn send_note(&mut self, session: Session, note: Note) {
        self.send(session.gateway, ToGateway::Note(session.client, note));
    }

    /// Sends to the object server that owns `entity`. While its shard is between owners, the message
    /// waits here, or is left for the takeover report to tell.
    pub fn send_to_owner(&mut self, entity: EntityId, message: ToObjectServer) {
        let ownership = self.directory.shards.ownership_of(entity);
        let is_checkpoint = matches!(message, ToObjectServer::Checkpoint { .. });
        match if is_checkpoint { ownership.owner } else { ownership.server() } {
            Some(owner) => self.send(owner, message),
            None if message.is_about_location() => {}
            None if self.held.len() < MAX_HELD => self.held.push((entity, message)),
            None => tracing::debug!(%entity, "dropped a message, since too many wait for an owner"),
        }
    }

    /// Tells a marker's node that it has come to the end of its way. Any other envelope is given back.
    pub fn answer_marker(&mut self, envelope: Envelope) -> Option<Envelope> {
        let EnvelopeContent::Marker { node, epoch, number } = envelope.content else {
            return Some(envelope);
        };
        let sender = Lease { entity: envelope.from, epoch };
        self.send(node, ToNode::Passed { sender, to: envelope.to, number });
        None
    }

    /// What waits for a shard to have an owner.
    pub fn held(&self) -> impl Iterator<Item = &ToObjectServer> {
        self.held.iter().map(|(_, message)| message)
    }

    /// Whether `peer` had heard of the present owner of the entity's shard when it last spoke.
    #[inline]
    pub fn knows_owner(&self, peer: ProcessId, entity: EntityId) -> bool {
        let term = self.directory.shards.ownership_of(entity).term;
        peer == self.id || peer == self.master || self.heard.get(&peer) >= Some(&term)
    }

    /// Whether `peer` has just spoken as the entity's owner.
    #[inline]
    pub fn is_owner(&self, peer: ProcessId, entity: EntityId) -> bool {
        self.directory.shards.owner_of(entity) == Some(peer) && self.knows_owner(peer, entity)
    }

    /// Tells each owner that has got shards since `before` the statements that concern them. What was
    /// held for those shards goes first, so that it keeps its place before whatever follows from them.
    pub fn report_to_new_owner(
        &mut self,
        before: &ShardMap,
        statements: impl IntoIterator<Item = TakeoverFact>,
    ) {
        self.release_held();
        let shards = &self.directory.shards;
        let mut successions = shards.successions::<Vec<TakeoverFact>>(before);
        for statement in statements {
            if let Some(all) = shards.succession_of(&mut successions, statement.entity()) {
                all.push(statement);
            }
        }
        for ((owner, term), mut rest) in successions {
            loop {
                let statements = rest.drain(..rest.len().min(MAX_STATEMENTS)).collect();
                let takeover_report = TakeoverReport { statements, is_last: rest.is_empty() };
                self.send(owner, ToObjectServer::TakeoverReport(term, takeover_report));
                if rest.is_empty() {
                    break;
                }
            }
        }
    }

    /// Takes out what this process has sent to itself.
    pub fn take_own_messages(&mut self) -> Vec<ToObjectServer> {
        let own = self.outbox.extract_if(.., |(to, _)| *to == self.id);
        own.filter_map(|(_, message)| message.try_into().ok()).collect()
    }

    fn release_held(&mut self) {
        for (entity, message) in std::mem::take(&mut self.held) {
            self.send_to_owner(entity, message);
        }
    }

    /// A master may have died between storing this process's death and announcing it. Any peer will say so,
    /// but only if it is spoken to. They take turns, a second each.
    pub(super) fn greet_a_peer(&mut self) {
        let peers = &self.directory.peers;
        let second = (self.now - Time(0)).as_secs() as usize;
        let peer = second.checked_rem(peers.len()).map(|turn| peers[turn].id);
        if let Some(peer) = peer.filter(|&peer| peer != self.id && peer != self.master) {
            self.outbox.push((
                peer,
                ToMember::Directory(self.directory.clone(), self.layout.clone()).into(),
            ));
        }
    }

    pub(super) fn begin_edition(&mut self, number: u32, from: Tick) {
        self.switch = Some((number, Set::default()));
        self.edition_from = from;
    }

    pub(super) fn note_map(&mut self, peer: ProcessId, term: Term) {
        self.heard.insert(peer, term);
    }

    /// Returns the one that it replaces.
    pub(super) fn adopt(&mut self, directory: Directory) -> Directory {
        let before = std::mem::replace(&mut self.directory, directory);
        let is_same_map = before.shards.term == self.directory.shards.term;
        self.told.retain(|&peer| is_same_map && !self.directory.is_dead(peer));
        self.heard.retain(|&peer, _| !self.directory.is_dead(peer));
        self.switch.take_if(|(number, _)| self.directory.edition.is_settled_at(*number));
        self.master = self.directory.master().unwrap_or(self.master);
        before
    }
}
