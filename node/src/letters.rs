//! The last leg of a letter's way: into a body's mailbox, or back to its object server.

use worldmesh_shared::game::Game;
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::letter::{Delivery, Errand, Letter};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{Lease, ToObjectServer};

use crate::node::Node;

impl<G: Game> Node<G> {
    /// What comes back to the object server follows the body's release on the same link. So by then
    /// the object server knows where the body has gone.
    pub(crate) fn deliver(&mut self, cx: &mut Context, from: ProcessId, deliveries: Vec<Delivery>) {
        let mut strays = Vec::new();
        for delivery in deliveries {
            match self.held_under(Lease { entity: delivery.letter.to, epoch: delivery.epoch }) {
                Some(held) => return_letters(cx, held.lease(), held.state.mailbox.accept(delivery)),
                None => strays.push(delivery),
            }
        }
        if !strays.is_empty() {
            cx.send(from, ToObjectServer::Return(strays));
        }
    }
}

/// Sends back what the body under `lease` will not read.
pub fn return_letters(cx: &mut Context, lease: Lease, letters: Vec<Letter>) {
    let returned = letters.into_iter().filter_map(Letter::returned);
    let errands: Vec<_> = returned.map(|letter| (lease, Errand::Send(letter))).collect();
    if !errands.is_empty() {
        cx.send_to_owner(lease.entity, ToObjectServer::Errands(errands));
    }
}
