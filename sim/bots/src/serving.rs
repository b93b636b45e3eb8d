//! Which processes serve which players, as the master last had it.

use worldmesh_admin_api::{Process, Region, State};
use worldmesh_base::geometry::{Rect, grains};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_client::{EntityId, Me};
use worldmesh_cluster::shard::Shard;

use crate::excuses::ProcessRelation;

/// A node keeps a body that has walked up to this share of the border zone beyond its region.
const OVERSHOOT: f64 = 0.25;

/// How far a player's login has come.
pub enum Stay<'a> {
    Entering,
    InBody(&'a Me),
    WithoutBody,
}

/// The regions and the shards that each process has, from which follows whose players a fault may touch.
#[derive(Default)]
pub struct ProcessAssignments {
    pub processes: Vec<Process>,
    pub regions: Vec<Region>,
    /// By shard.
    pub owners: Vec<Option<ProcessId>>,
    pub border_zone: f64,
}

impl ProcessAssignments {
    pub fn living(&self) -> impl Iterator<Item = &Process> {
        self.processes.iter().filter(|process| process.state != State::Dead)
    }

    /// The last one there counts even if it is dead, since players are sent to it until its death has been announced.
    fn gateways_at(&self, address: &str) -> impl Iterator<Item = &Process> {
        let there =
            self.processes.iter().filter(move |it| it.client_address.as_deref() == Some(address));
        let last = there.clone().map(|it| it.id).max();
        there.filter(move |it| it.state != State::Dead || Some(it.id) == last)
    }

    /// `addresses` are those of its gateways.
    pub fn ties(
        &self,
        player: EntityId,
        addresses: [&str; 2],
        stay: Stay<'_>,
    ) -> Vec<(ProcessId, ProcessRelation)> {
        let gateways = addresses.into_iter().flat_map(|address| self.gateways_at(address));
        let mut ties = Vec::from_iter(gateways.map(|it| (it.id, ProcessRelation::Gateway)));
        let owner = self.owners.get(Shard::of(player).0 as usize).copied().flatten();
        ties.extend(owner.map(|owner| (owner, ProcessRelation::Owner)));

        if let Stay::WithoutBody = stay {
            ties.extend(owner.map(|owner| (owner, ProcessRelation::OwnerWithoutNode)));
            return ties;
        }
        let Stay::InBody(body) = stay else {
            let others = self
                .processes
                .iter()
                .filter(|it| matches!(it.role, Role::NodeMaster | Role::Node | Role::Gateway));
            ties.extend(others.map(|it| it.id).chain(owner).map(|id| (id, ProcessRelation::Entry)));
            return ties;
        };
        for region in self.regions.iter().filter(|region| region.space == body.space) {
            let is_within =
                |reach| Rect::from_units(region.rect).grown(grains(reach)).contains(body.position);
            if is_within(self.border_zone * OVERSHOOT) {
                ties.push((region.node, ProcessRelation::Node));
            } else if is_within(self.border_zone) {
                ties.push((region.node, ProcessRelation::Neighbour));
            }
        }
        ties
    }
}
