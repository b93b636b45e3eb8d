//! Tells the director of each fault, and of which processes serve which bots. On the virtual clock both are known.

use std::time::Duration;

use worldmesh_admin_api::Process;
use worldmesh_base::role::Role;
use worldmesh_bots::excuses::{FaultEffect, FaultScope, ProcessRelation, Span};
use worldmesh_bots::serving::ProcessAssignments;
use worldmesh_cluster::process::Core;

use crate::Simulation;

const INTERVAL: Duration = Duration::from_millis(200);

impl Simulation {
    pub(super) fn begin_fault(&mut self, scope: FaultScope, effect: FaultEffect) {
        // A node may have taken a body since the last sample.
        if effect == FaultEffect::Death {
            self.note_holders();
        }
        if let Some(excuses) = &mut self.director.tally.excuses {
            excuses.note_fault(scope, effect, Span::since(self.network.now));
        }
    }

    pub(super) fn end_fault(&mut self, scope: FaultScope, effect: FaultEffect) {
        if let Some(excuses) = &mut self.director.tally.excuses {
            excuses.end_fault(scope, effect, self.network.now);
        }
    }

    /// One that is over at once.
    pub(super) fn note_instant_fault(&mut self, scope: FaultScope, effect: FaultEffect) {
        if let Some(excuses) = &mut self.director.tally.excuses {
            excuses.note_fault(scope, effect, Span::at(self.network.now));
        }
    }

    /// Both the owner that gives up a shard and the one that takes it wait for every other process.
    fn note_handovers(&mut self) {
        // A master may have asked for shards and died since the last look.
        let is_ceding = self.processes.values_mut().any(|process| {
            process.core.core().directory().shards.ownerships.iter().any(|it| it.ceding.is_some())
        });
        let is_moving = self.ask_master(|master, _| master.is_moving_shards());
        let Some(is_moving) = is_moving.or(is_ceding.then_some(true)) else { return };
        for id in self.running(Role::ObjectServer) {
            self.end_fault(FaultScope::Process(id), FaultEffect::Handover);
            if is_moving {
                self.begin_fault(FaultScope::Process(id), FaultEffect::Handover);
            }
        }
    }

    /// A master knows who has died, and has what it needs to take players.
    fn has_recovered(&mut self, serving: Option<&ProcessAssignments>) -> bool {
        let is_known =
            |it: &Process| it.role == Role::NodeMaster || self.processes.contains_key(&it.id);
        // For a moment after a death, the announced shards and regions still name the dead.
        let is_served = |serving: &ProcessAssignments| {
            let nodes = serving.regions.iter().map(|region| region.node);
            let owners = serving.owners.iter().flatten().copied();
            nodes.chain(owners).all(|id| self.processes.contains_key(&id))
        };
        serving.is_some_and(|serving| serving.living().all(is_known) && is_served(serving))
            && self
                .with_master(|master, now| master.cluster(now).ready && master.directory().is_open)
    }

    pub(super) fn note_serving_processes(&mut self) {
        let now = self.network.now;
        if self.referee.is_none() || now < self.next_staffing {
            return;
        }
        self.next_staffing = now + INTERVAL;
        let asked = self.ask_master(|master, now| ProcessAssignments {
            processes: master.processes(now),
            regions: master.regions(),
            owners: master.shard_owners(),
            border_zone: master.cluster(now).border_zone,
        });
        if self.has_recovered(asked.as_ref())
            && let Some(excuses) = &mut self.director.tally.excuses
        {
            excuses.end_deaths(now);
        }
        self.note_handovers();
        // A new master knows nothing until the store has answered.
        let asked = asked.filter(|serving| serving.owners.iter().any(Option::is_some));
        let serving = asked.unwrap_or_else(|| std::mem::take(&mut self.director.serving));
        self.director.note_serving_processes(now, serving);
        self.note_holders();
    }

    /// A body that cannot be handed on stays with its node, however far it walks. One that is granted to a dead node is there
    /// only until the death is announced, which may be between two samples.
    fn note_holders(&mut self) {
        let now = self.network.now;
        let (Some(referee), Some(excuses)) = (&mut self.referee, &mut self.director.tally.excuses)
        else {
            return;
        };
        for session in self
            .clients
            .values()
            .filter(|it| it.is_connected)
            .filter_map(|it| it.connection.session())
        {
            let player = session.me().id;
            let others = session.entities().map(|entity| (entity.id, ProcessRelation::Neighbour));
            for (body, tie) in others.chain([(player, ProcessRelation::Node)]) {
                for node in referee.holders(body) {
                    excuses.note_relation(now, player, node, tie);
                }
            }
        }
        referee.forget_earlier_grantees();
    }
}
