//! Tells a shard's new owner what this node holds of it. The bodies run on meanwhile, under the
//! leases that they had.

use worldmesh_base::id::EntityId;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Lease;
use worldmesh_cluster::takeover_report::{HeldBody, TakeoverFact};
use worldmesh_game::Setup;

use crate::bodies::{Bodies, FrozenBody};
use crate::local_body::LocalBody;

pub fn report_to_new_owner(
    setup: &Setup,
    bodies: &mut Bodies,
    cx: &mut Context,
    before: &Directory,
) {
    let shards = &cx.directory.shards;
    // A shard without an owner hears nothing yet, and its bodies must not take theirs as told.
    let is_asked = |id| shards.has_moved(&before.shards, id) && shards.owner_of(id).is_some();
    let mut statements = Vec::new();
    let (running, _) = bodies.running_and_publisher();
    for held in running.values_mut().filter(|held| is_asked(held.state.id)) {
        statements.push(TakeoverFact::Holds(running_holding(held, setup)));
    }
    for (&id, frozen) in bodies.frozen().iter().filter(|&(&id, _)| is_asked(id)) {
        statements.push(TakeoverFact::Holds(frozen_holding(id, frozen)));
    }
    statements.extend(bodies.receipts().outstanding().map(TakeoverFact::Took));
    cx.report_to_new_owner(&before.shards, statements);
}

/// One whose fields cannot travel goes without them, and is given up at its next checkpoint.
fn running_holding(held: &mut LocalBody, setup: &Setup) -> HeldBody {
    held.state.mailbox.start_over();
    let is_for_the_store = held.is_durable(&setup.world) || held.state.mailbox.has_unstored();
    let body = is_for_the_store.then(|| held.checkpoint(setup).ok());
    HeldBody {
        lease: held.lease(),
        kind: held.state.kind,
        spawn_slot: held.state.spawn_slot,
        next_delivery: held.state.mailbox.next,
        body: body.flatten(),
        released_to: None,
    }
}

fn frozen_holding(entity: EntityId, frozen: &FrozenBody) -> HeldBody {
    let mut body = frozen.body.clone();
    body.state.mailbox.start_over();
    HeldBody {
        lease: Lease { entity, epoch: frozen.epoch },
        kind: body.state.kind,
        spawn_slot: body.state.spawn_slot,
        next_delivery: body.state.mailbox.next,
        body: Some(body),
        released_to: Some(frozen.to),
    }
}
