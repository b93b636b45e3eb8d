//! Takes all work from a process: for an operator, or for one that has been asked to stop.

use std::time::Duration;

use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Core;

use super::Master;
use crate::Refused;
use crate::balancer::Cause;

/// Time for what was on its way to a process to arrive, and to show in its reports.
const MIN_DRAIN: Duration = Duration::from_secs(1);

impl Master {
    /// With a role, the process must have it. A node's bodies follow its ground at the pace of any migration.
    pub fn drain(
        &mut self,
        local: Time,
        role: impl Into<Option<Role>>,
        id: ProcessId,
    ) -> Result<(), Refused> {
        let expected = role.into();
        let now = self.cluster_time(local);
        let found = self.members.living_mut(id).map(|member| (member.role(), member.state));
        let Some((role, state)) = found.filter(|&(role, _)| expected.is_none_or(|it| it == role))
        else {
            let noun = expected.map_or("process".into(), |role| role.to_string());
            return Err(Refused::NotFound(format!("there is no living {noun} {id}")));
        };
        match state {
            State::Draining => {}
            State::Standby => {
                return Err(Refused::Conflict(format!("{role} {id} stands by, and holds nothing")));
            }
            _ if !self.has_heir(role, id) => {
                return Err(Refused::Conflict(format!(
                    "{role} {id} is the last one up, so what it holds has nowhere to go"
                )));
            }
            _ if self.is_heir_joining(role, id) => {
                return Err(Refused::Conflict(format!(
                    "the only other {role} is still joining: try again in a moment"
                )));
            }
            _ if role == Role::NodeMaster => self.handle_stop(local),
            _ => self.begin_drain(now, id, format!("an operator has asked to drain {role} {id}")),
        }
        Ok(())
    }

    fn has_heir(&self, role: Role, id: ProcessId) -> bool {
        let heirs = if role == Role::NodeMaster { State::Standby } else { State::Up };
        self.members.with(role, heirs).any(|member| member.id != id)
    }

    /// A gateway that has just joined cannot be offered to players yet, and one that drains no longer is.
    fn is_heir_joining(&self, role: Role, id: ProcessId) -> bool {
        role == Role::Gateway
            && self.has_heir(role, id)
            && self.members.gateways().all(|gateway| gateway.id == id)
    }

    fn begin_drain(&mut self, now: Time, id: ProcessId, reason: String) {
        let Some(member) = self.members.living_mut(id) else { return };
        member.state = State::Draining;
        member.state_since = now;
        let role = member.role();
        self.record(now, EventKind::Drain, reason);
        if role == Role::Node {
            self.reconsider(now, Cause::Leaving(format!("node {id} is being drained")));
        }
        self.publish(now);
    }

    /// Called for each heartbeat of a process that waits to stop.
    pub(crate) fn handle_stopping_member(&mut self, now: Time, id: ProcessId) {
        let Some(member) = self.members.living_mut(id) else { return };
        let role = member.role();
        let state = member.state;
        let since = member.state_since;
        let clients = member.clients();
        // A dead heir is likely to be started again, so the work is kept until the drain's own time is up.
        let may_stop_without_heir = !member.has_lost_an_heir;
        let directory = self.announcer.directory();
        let layout = self.announcer.layout();
        let is_empty = match role {
            Role::Node => layout
                .spaces()
                .flat_map(|space| layout.claims_in(space))
                .all(|claim| claim.node != id),
            Role::ObjectServer => {
                let shards = &directory.shards;
                shards.ownerships.iter().all(|ownership| ownership.owner != Some(id))
                    && self.members.serve_all(shards)
            }
            Role::Gateway => clients == Some(0),
            Role::NodeMaster | Role::Login | Role::MapServer => true,
        };
        let is_announced = directory.peers.iter().any(|peer| peer.id == id && peer.is_draining);
        let is_drained = is_empty && is_announced && now - since >= MIN_DRAIN;
        if is_drained || may_stop_without_heir && !self.has_heir(role, id) {
            self.outbox.push((id, ToMember::Drained.into()));
        } else if state == State::Up && !self.is_heir_joining(role, id) {
            self.begin_drain(now, id, format!("{role} {id} has been asked to stop"));
        }
    }
}
