//! Which gateway follows which ground.
//!
//! A gateway takes a feed of every cell that its clients see, so neighbours are cheapest on one gateway. The nodes,
//! which hold about equal shares of the load, are dealt out to the gateways in the order of their ids.

use worldmesh_admin_api::State;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;

use crate::members::{Member, Members};

/// A gateway takes players for its ground until it has this percentage of the mean, and a few more.
const MAX_PERCENT_OF_MEAN: u32 = 120;
const SPARE_SEATS: u32 = 4;

/// How many clients have been sent to a gateway, less those sent away, that its last report may not show yet.
#[derive(Default, Clone, Copy)]
struct Moves {
    since_report: i32,
    /// These may have been on their way at the report.
    before_report: i32,
}

#[derive(Default)]
pub struct GatewayGround {
    moves: Table<ProcessId, Moves>,
}

impl GatewayGround {
    pub fn note_report(&mut self, gateway: ProcessId) {
        if let Some(moves) = self.moves.get_mut(&gateway) {
            *moves = Moves { since_report: 0, before_report: moves.since_report };
        }
    }

    pub fn forget(&mut self, gateway: ProcessId) {
        self.moves.swap_remove(&gateway);
    }

    /// The address to which a client of `from` is to move, now that it has arrived on the ground of `node`.
    pub fn place(
        &mut self,
        from: ProcessId,
        node: ProcessId,
        members: &Members,
        max_clients: u32,
    ) -> Option<String> {
        let nodes = members.ids(Role::Node, State::Up);
        let gateways = Vec::from_iter(members.gateways().filter(|it| it.report.is_some()));
        let place = nodes.iter().position(|&id| id == node)?;
        let first = place * gateways.len() / nodes.len();
        let end = ((place + 1) * gateways.len()).div_ceil(nodes.len());
        let followers = &gateways[first..end];
        if followers.iter().any(|gateway| gateway.id == from) {
            return None;
        }
        let best = followers.iter().min_by_key(|gateway| self.expected_clients(gateway))?;
        let clients: u32 = gateways.iter().filter_map(|gateway| gateway.clients()).sum();
        let limit = clients / gateways.len() as u32 * MAX_PERCENT_OF_MEAN / 100 + SPARE_SEATS;
        if self.expected_clients(best) >= limit.min(max_clients) {
            return None;
        }
        self.moves.entry(best.id).or_default().since_report += 1;
        self.moves.entry(from).or_default().since_report -= 1;
        best.application.client_address.clone()
    }

    fn expected_clients(&self, gateway: &Member) -> u32 {
        let moves = self.moves.get(&gateway.id).copied().unwrap_or_default();
        gateway
            .clients()
            .unwrap_or(0)
            .saturating_add_signed(moves.since_report + moves.before_report.max(0))
    }
}
