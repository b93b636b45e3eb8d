//! A ticket lets one connection in, at whichever gateway, and a kick voids those that came before it.
//!
//! A ticket is remembered until it has expired. Gateways remember theirs too, and tell a shard's next owner.

use std::time::Duration;

use worldmesh_base::id::{EntityId, Session};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::ticket::{Ticket, TicketError};

/// A gateway may have accepted a ticket this long before its login is read here.
const LATENESS: Duration = Duration::from_secs(30);

#[derive(Default)]
struct PlayerTickets {
    void_before: Time,
    /// Each ticket by when it expires, with the connection that it is good for. One that two have shown
    /// during a takeover is good for neither.
    spent: Vec<(Time, Option<Session>)>,
}

/// Only genuine tickets get here, so it holds no more than were given out in their lifetime.
#[derive(Default)]
pub struct Tickets(Table<EntityId, PlayerTickets>);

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

    /// Voids the player's tickets that expire before then.
    pub fn void(&mut self, player: EntityId, before: Time) {
        let stubs = self.0.entry(player).or_default();
        stubs.void_before = stubs.void_before.max(before);
    }

    /// Whether that connection has shown a ticket which expires then or later.
    pub fn has_shown_since(&self, player: EntityId, session: Session, since: Time) -> bool {
        let mut spent = self.0.get(&player).into_iter().flat_map(|stubs| &stubs.spent);
        spent.any(|&(expires, holder)| expires >= since && holder == Some(session))
    }

    pub fn forget_expired(&mut self, now: Time) {
        self.0.retain(|_, stubs| {
            stubs.spent.retain(|&(expires, _)| now < expires + LATENESS);
            !stubs.spent.is_empty() || now < stubs.void_before + LATENESS
        });
    }
}
