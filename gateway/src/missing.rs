//! Bodies that one node has handed off, and no other has published.
//!
//! The next node may be slow, or the body may have teleported or left the world before this gateway had
//! subscribed there. No length of silence tells which, so the gateway asks the nodes. Until they have
//! answered, the body stays in its views where it last stood.

use worldmesh_aoi::{Mirror, Sighting};
use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;

/// From the start of one search to that of the next, at least.
const SEARCH_TICKS: u64 = 3;

#[derive(Default)]
pub struct MissingBodies {
    /// The number of the latest search, and the nodes that have yet to answer it.
    search: u64,
    awaited: Set<ProcessId>,
    not_before: Tick,
    /// Each with the newest sighting among the answers.
    sought: Table<EntityId, Option<Sighting>>,
    /// Those that the search before found nowhere. A body that changes nodes between two answers is in neither.
    unfound: Set<EntityId>,
}

impl MissingBodies {
    pub fn note_found(&mut self, node: ProcessId, search: u64, found: Vec<Sighting>) {
        if search != self.search || !self.awaited.swap_remove(&node) {
            return;
        }
        for sighting in found {
            if let Some(newest) = self.sought.get_mut(&sighting.id)
                && newest.is_none_or(|newest| newest.epoch < sighting.epoch)
            {
                *newest = Some(sighting);
            }
        }
    }

    /// Once a tick. `is_watched` says whether the gateway subscribes where a body stands.
    pub fn advance(
        &mut self,
        cx: &mut Context,
        tick: Tick,
        mirror: &mut Mirror,
        is_watched: impl Fn(&Sighting) -> bool,
    ) {
        self.awaited.retain(|&node| !cx.directory.is_dead(node));
        if !self.awaited.is_empty() {
            return;
        }
        if !self.sought.is_empty() {
            self.conclude(mirror, &is_watched);
        }
        if tick < self.not_before {
            return;
        }
        let overdue = mirror.overdue().filter(|body| is_watched(body));
        self.sought.extend(overdue.map(|body| (body.id, None)));
        if self.sought.is_empty() {
            return self.unfound.clear();
        }
        self.search += 1;
        self.not_before = tick + SEARCH_TICKS;
        let nodes = cx.directory.peers.iter().filter(|peer| peer.role == Role::Node);
        self.awaited.extend(nodes.map(|peer| peer.id));
        cx.send_to_all(
            Role::Node,
            ToNode::Seek(self.search, self.sought.keys().copied().collect()),
        );
    }

    fn conclude(&mut self, mirror: &mut Mirror, is_watched: impl Fn(&Sighting) -> bool) {
        let unfound_before = std::mem::take(&mut self.unfound);
        let overdue = Table::from_iter(mirror.overdue().map(|body| (body.id, body.epoch)));
        for (id, found) in self.sought.drain(..) {
            let Some(&epoch) = overdue.get(&id) else { continue };
            match found {
                Some(found) if found.epoch < epoch || is_watched(&found) => {}
                None if !unfound_before.contains(&id) => _ = self.unfound.insert(id),
                found => mirror.give_up(id, found),
            }
        }
    }
}
