//! Tells a shard's new owner what this node holds of it. The bodies run on meanwhile, under the
//! leases that they had.

use worldmesh_base::id::EntityId;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Lease;
use worldmesh_cluster::testimony::{Holding, Statement};
use worldmesh_game::world::World;

use crate::bodies::{Bodies, Frozen};
use crate::held::Held;

pub fn testify(world: &World, bodies: &mut Bodies, cx: &mut Context, before: &Directory) {
    let shards = &cx.directory.shards;
    // A shard without an owner hears nothing yet, and its bodies must not take theirs as told.
    let is_asked = |id| shards.has_moved(&before.shards, id) && shards.owner_of(id).is_some();
    let mut statements = Vec::new();
    let (running, _) = bodies.running_and_publisher();
    for held in running.values_mut().filter(|held| is_asked(held.state.id)) {
        let is_durable = held.is_durable(world);
        statements.push(Statement::Holds(running_holding(held, is_durable)));
    }
    for (&id, frozen) in bodies.frozen().iter().filter(|&(&id, _)| is_asked(id)) {
        statements.push(Statement::Holds(frozen_holding(id, frozen)));
    }
    statements.extend(bodies.receipts().outstanding().map(Statement::Took));
    cx.testify(&before.shards, statements);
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
