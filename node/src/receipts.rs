//! The last two steps of a handoff: the new node says that it has the body, and the old one that it has
//! let go of its frozen copy. Until then the new node can say in a takeover report that the copy is stale.

use worldmesh_base::id::ProcessId;
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Lease, ToNode};

#[derive(Default)]
pub struct HandoffReceipts {
    /// Each by the node that released it, and its lease there.
    taken: Set<(ProcessId, Lease)>,
    unsent: Vec<(ProcessId, Lease)>,
    let_go: Table<ProcessId, Vec<Lease>>,
}

impl HandoffReceipts {
    pub fn note_taken(&mut self, from: ProcessId, lease: Lease) {
        self.taken.insert((from, lease));
        self.unsent.push((from, lease));
    }

    pub fn note_let_go(&mut self, taker: ProcessId, lease: Lease) {
        self.let_go.entry(taker).or_default().push(lease);
    }

    pub fn forget(&mut self, from: ProcessId, leases: Vec<Lease>) {
        for lease in leases {
            self.taken.swap_remove(&(from, lease));
        }
    }

    /// A takeover heeds no frozen copy of a node that is dead by its end.
    pub fn forget_the_dead(&mut self, directory: &Directory) {
        self.taken.retain(|&(node, _)| !directory.is_dead(node));
    }

    /// The leases under which another node may still keep a body that has run here.
    pub fn outstanding(&self) -> impl Iterator<Item = Lease> {
        self.taken.iter().map(|&(_, lease)| lease)
    }

    /// Call it when the bodies taken have been published.
    pub fn send(&mut self, cx: &mut Context) {
        for (node, lease) in self.unsent.drain(..) {
            cx.send(node, ToNode::Taken(lease));
        }
        for (node, leases) in self.let_go.drain(..) {
            cx.send(node, ToNode::LetGo(leases));
        }
    }

    pub fn are_sent(&self) -> bool {
        self.unsent.is_empty()
    }
}
