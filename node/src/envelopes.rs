//! The last leg of an envelope's way: into a body's mailbox, or back to its object server.

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Lease, ToObjectServer};
use worldmesh_game::envelope::{Delivery, Envelope, Outgoing};

use crate::bodies::Bodies;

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

/// Sends back what that body will not read.
pub fn return_envelopes(cx: &mut Context, id: EntityId, envelopes: Vec<Envelope>) {
    let returned = envelopes.into_iter().filter_map(Envelope::returned);
    let outgoing: Vec<_> = returned.map(|envelope| (id, Outgoing::Send(envelope))).collect();
    if !outgoing.is_empty() {
        cx.send_to_owner(id, ToObjectServer::Outgoing(outgoing));
    }
}
