//! Keeps arrivals waiting while any part of the cluster is behind, and lets them in slowly afterwards.

use std::time::Duration;

use worldmesh_admin_api::State;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::{HEARTBEAT_INTERVAL, Lateness};
use worldmesh_cluster::report::Report;

use crate::members::{Member, Members};

/// Admission opens again once nothing has been behind for this long.
const CALM: Duration = Duration::from_secs(1);
/// It then takes so many in its first round, and a quarter more in each until there is no limit. Otherwise
/// the whole queue would come at once, long before anyone could report what that costs.
const FIRST_ALLOWANCE: usize = 8;
const LAST_ALLOWANCE: usize = 2000;
/// A process whose own heartbeat is older is late, whatever that said.
const MAX_SILENCE: Duration = HEARTBEAT_INTERVAL.saturating_mul(4);
const MAX_STORE_WAIT_MS: u32 = 1000;
const MAX_WAITING_SEARCHES: u32 = 5000;
#[derive(Default)]
pub struct AdmissionThrottle {
    /// Why admission is closed, and when that was last so.
    closed: Option<(String, Time)>,
    /// While it is opening: this round's allowance, and what is left of it.
    allowance: Option<(usize, usize)>,
}

impl AdmissionThrottle {
    pub fn closed(&self) -> Option<&str> {
        self.closed.as_ref().map(|(why, _)| why.as_str())
    }

    pub fn seats(&self) -> usize {
        match self.allowance {
            _ if self.closed.is_some() => 0,
            Some((_, left)) => left,
            None => usize::MAX,
        }
    }

    pub fn note_admitted(&mut self) {
        if let Some((_, left)) = &mut self.allowance {
            *left = left.saturating_sub(1);
        }
    }

    /// Once a round.
    pub fn advance(&mut self, now: Time, overload: Option<String>) {
        if let Some(why) = overload {
            self.closed = Some((why, now));
        } else if self.closed.take_if(|(_, last)| now - *last >= CALM).is_some() {
            self.allowance = Some((FIRST_ALLOWANCE, FIRST_ALLOWANCE));
        } else {
            let next = self.allowance.map(|(round, _)| round + round / 4);
            self.allowance = next.filter(|&next| next <= LAST_ALLOWANCE).map(|next| (next, next));
        }
    }
}

impl Member {
    pub fn is_late(&self, now: Time) -> bool {
        let is_behind = match &self.report {
            Some(Report::Node(node)) => node.slowdown > 0,
            Some(Report::MapServer(server)) => server.waiting > MAX_WAITING_SEARCHES,
            _ => false,
        };
        self.state != State::Dead
            && self.role() != Role::NodeMaster
            && (is_behind || self.lateness.is_late() || now - self.last_heartbeat > MAX_SILENCE)
    }
}

/// Why the store is of no use just now, to the master (`own`) or to any object server.
pub fn store_trouble(own: Option<String>, members: &Members) -> Option<String> {
    own.or_else(|| members.living().find_map(|it| it.server_report()?.store_error.clone()))
}

/// Why arrivals must wait, if the store answers and they must. `own` is the master's lateness.
pub fn overload(now: Time, members: &Members, own: Lateness, max_load: f64) -> Option<String> {
    let waits_for_store =
        |it: &Member| it.server_report().is_some_and(|it| it.store_wait_ms > MAX_STORE_WAIT_MS);
    if members.living().any(waits_for_store) {
        Some("the store is behind".into())
    } else if let Some(late) = members.living().find(|member| member.is_late(now)) {
        Some(format!("{} {} is behind", late.role(), late.id))
    } else if own.is_late() {
        Some("the master is behind".into())
    } else {
        let (id, _) = members.node_reports().find(|(_, it)| f64::from(it.load) > max_load)?;
        Some(format!("the load of node {id} is above `login.max_load`"))
    }
}
