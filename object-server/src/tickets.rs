//! A ticket lets one connection in, at whichever gateway, and a kick voids those that came before it.
//!
//! A ticket is remembered until it has expired. Gateways remember theirs too, and tell a shard's next owner.

use std::time::Duration;

use worldmesh_base::id::{EntityId, Session};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::ticket::{Ticket, TicketError};
use worldmesh_protocol::CloseReason;

use crate::server::ObjectServer;

/// A gateway may have accepted a ticket this long before its login is read here.
const LATENESS: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Stubs {
    void_before: Time,
    /// Each ticket by when it expires, with the connection that it is good for. One that two have shown
    /// during a takeover is good for neither.
    spent: Vec<(Time, Option<Session>)>,
}

/// Only genuine tickets get here, so it holds no more than were given out in their lifetime.
#[derive(Default)]
pub struct Tickets(Table<EntityId, Stubs>);

impl Tickets {
    pub fn spend(&mut self, ticket: &Ticket, session: Session) -> Result<(), TicketError> {
        let stubs = self.0.entry(ticket.player).or_default();
        match stubs.spent.iter().find(|&&(expires, _)| expires == ticket.expires) {
            _ if ticket.expires < stubs.void_before => return Err(TicketError::Void),
            Some(&(_, holder)) if holder != Some(session) => return Err(TicketError::Spent),
            Some(_) => {}
            None => stubs.spent.push((ticket.expires, Some(session))),
        }
        Ok(())
    }

    pub fn note_spent(&mut self, player: EntityId, expires: Time, session: Session) {
        let spent = &mut self.0.entry(player).or_default().spent;
        match spent.iter_mut().find(|(known, _)| *known == expires) {
            Some((_, holder)) => _ = holder.take_if(|holder| *holder != session),
            None => spent.push((expires, Some(session))),
        }
    }

    pub fn forget_expired(&mut self, now: Time) {
        self.0.retain(|_, stubs| {
            stubs.spent.retain(|&(expires, _)| now < expires + LATENESS);
            !stubs.spent.is_empty() || now < stubs.void_before + LATENESS
        });
    }
}

impl ObjectServer {
    pub(crate) fn kick(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        before: Time,
        notice: (CloseReason, &str),
    ) {
        let stubs = self.tickets.0.entry(id).or_default();
        stubs.void_before = stubs.void_before.max(before);
        let Some(login) = self.records.get(&id).and_then(|record| record.login) else { return };
        let is_newer =
            |&(expires, holder): &(Time, _)| expires >= before && holder == Some(login.first);
        if !stubs.spent.iter().any(is_newer) {
            self.end_session(cx, id, Some(notice));
        }
    }
}
