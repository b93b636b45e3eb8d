//! The two ends of an envelope's way: to its sender's object server, and into a body's mailbox or back from there.

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Bundle, Lease, ToNode, ToObjectServer};
use worldmesh_game::envelope::{Delivery, Envelope, Outgoing};

use crate::bodies::Bodies;
use crate::local_body::LocalBody;

/// What comes back to the object server follows the body's release on the same link. So by then
/// the object server knows where the body has gone.
pub fn deliver(bodies: &mut Bodies, cx: &mut Context, from: ProcessId, deliveries: Vec<Delivery>) {
    let mut strays = Vec::new();
    for delivery in deliveries {
        let to = delivery.envelope.to;
        if !cx.is_owner(from, to) {
            continue;
        }
        match bodies.held_under(Lease { entity: to, epoch: delivery.epoch }) {
            Some(held) => return_envelopes(cx, to, held.state.mailbox.accept(delivery)),
            None => strays.push(delivery),
        }
    }
    if !strays.is_empty() {
        cx.send(from, ToObjectServer::Return(strays));
    }
}

pub fn receive_bundles(
    bodies: &mut Bodies,
    cx: &mut Context,
    from: ProcessId,
    mut bundles: Vec<Bundle>,
) {
    for Bundle { to, envelopes, .. } in &mut bundles {
        if let Some(held) = bodies.get_mut(*to) {
            put_in_mailbox(cx, held, std::mem::take(envelopes));
        }
    }
    cx.send(from, ToNode::Received(bundles));
}

pub fn put_in_mailbox(
    cx: &mut Context,
    held: &mut LocalBody,
    envelopes: impl IntoIterator<Item = Envelope>,
) {
    let refused =
        envelopes.into_iter().filter_map(|envelope| held.state.mailbox.add(envelope)).collect();
    return_envelopes(cx, held.state.id, refused);
}

/// Sends back what that body will not read.
pub fn return_envelopes(cx: &mut Context, id: EntityId, envelopes: Vec<Envelope>) {
    let returned =
        envelopes.into_iter().filter_map(|envelope| cx.answer_marker(envelope)?.returned());
    let outgoing: Vec<_> = returned.map(|envelope| (id, Outgoing::Send(envelope))).collect();
    if !outgoing.is_empty() {
        cx.send_to_owner(id, ToObjectServer::Outgoing(outgoing));
    }
}

/// Gives each thing to the object server of the body that asks for it.
pub fn send_outgoing(cx: &mut Context, outgoing: Vec<(EntityId, Outgoing)>) {
    let mut by_owner = Table::<ProcessId, Vec<_>>::default();
    for (id, item) in outgoing {
        match cx.directory.shards.ownership_of(id).server() {
            Some(owner) => by_owner.entry(owner).or_default().push((id, item)),
            None => cx.send_to_owner(id, ToObjectServer::Outgoing(vec![(id, item)])),
        }
    }
    for (owner, outgoing) in by_owner {
        cx.send(owner, ToObjectServer::Outgoing(outgoing));
    }
}
