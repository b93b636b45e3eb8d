//! Tells a shard's new owner what this node holds of it. The bodies run on meanwhile, under the
//! leases that they had.

use worldmesh_base::id::EntityId;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Lease;
use worldmesh_cluster::testimony::{Holding, Statement};

use crate::handoff::Frozen;
use crate::held::Held;
use crate::node::Node;

impl Node {
    pub(crate) fn testify(&mut self, cx: &mut Context, before: &Directory) {
        let (shards, world) = (&cx.directory.shards, &self.setup.world);
        if shards.term == before.shards.term {
            return;
        }
        self.awaited.extend(shards.successions::<()>(&before.shards).keys().map(|&(_, term)| term));
        self.awaited.retain(|&term| shards.tenures.iter().any(|tenure| tenure.term == term));

        // A shard without an owner hears nothing yet, and its bodies must not take theirs as told.
        let is_asked = |id| shards.has_moved(&before.shards, id) && shards.owner_of(id).is_some();
        let running = self.bodies.values_mut().filter(|held| is_asked(held.state.id));
        let running = running.map(|held| {
            let is_durable = held.is_durable(world);
            running_holding(held, is_durable)
        });
        let frozen = self.frozen.iter().filter(|&(&id, _)| is_asked(id));
        let holdings = running.chain(frozen.map(|(&id, frozen)| frozen_holding(id, frozen)));
        let statements =
            holdings.map(Statement::Holds).chain(self.receipts.outstanding().map(Statement::Took));
        let statements = Vec::from_iter(statements);
        cx.testify(&before.shards, statements);
    }

    /// Whether the entity's object server can be expected to pass a body on.
    pub(crate) fn is_served(&self, cx: &Context, id: EntityId) -> bool {
        let tenure = cx.directory.shards.tenure_of(id);
        tenure.server().is_some() && !self.awaited.contains(&tenure.term)
    }
}

/// One whose fields cannot travel goes without them, and is given up at its next checkpoint.
fn running_holding(held: &mut Held, is_durable: bool) -> Holding {
    held.state.mailbox.start_over();
    let body = (is_durable || held.state.mailbox.has_unstored()).then(|| held.checkpoint().ok());
    Holding {
        lease: held.lease(),
        kind: held.state.kind,
        post: held.state.post,
        next_delivery: held.state.mailbox.next,
        body: body.flatten(),
        released_to: None,
    }
}

fn frozen_holding(entity: EntityId, frozen: &Frozen) -> Holding {
    let mut body = frozen.body.clone();
    body.state.mailbox.start_over();
    Holding {
        lease: Lease { entity, epoch: frozen.epoch },
        kind: body.state.kind,
        post: body.state.post,
        next_delivery: body.state.mailbox.next,
        body: Some(body),
        released_to: Some(frozen.to),
    }
}
