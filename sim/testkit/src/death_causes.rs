//! Requires a cause for every death that a master declares, and for every lease that changes hands.

use std::time::Duration;

use worldmesh_admin_api::State;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_bots::excuses::{FaultEffect, FaultScope, Span};
use worldmesh_cluster::process::Ending;
use worldmesh_master_core::lease_time;

use crate::Simulation;
use crate::network::Place;
use crate::processes::AnyCore;

/// What a master sends to the store after a fault may take this long to be answered.
const RETURN: Duration = Duration::from_secs(1);

impl Simulation {
    /// Call it after each of a master's rounds.
    pub(super) fn check_deaths(&mut self, id: ProcessId) {
        let (Some(referee), Some(process)) = (&self.referee, self.processes.get(&id)) else {
            return;
        };
        let AnyCore::Master(master) = &process.core else { return };
        let members = master.processes(process.clock.read(self.network.now));
        let dead =
            members.iter().filter(|it| it.state == State::Dead && it.role != Role::NodeMaster);
        // What a master decides after it has lost the lease is never stored, and so never announced.
        let fresh = dead
            .map(|it| it.id)
            .filter(|&it| id == self.master && !referee.declared_deaths.contains(&(id, it)));
        for member in Vec::from_iter(fresh) {
            if let Some(referee) = &mut self.referee {
                referee.declared_deaths.insert((id, member));
            }
            let timeout = self.setup.config.network.death_timeout();
            let silence = self.silence(member, Place::Process(id), 2 * timeout);
            // Heartbeats and their answers are on their way for some of the timeout, and on slow links for most of it.
            let has_cause = silence >= timeout / 3
                || !silence.is_zero()
                    && self.has_had(FaultScope::Links, FaultEffect::Delay, 2 * timeout);
            self.require_cause(member, has_cause, "was declared dead");
        }
    }

    /// A new master inherits the deaths that its forerunners have stored.
    pub(super) fn note_inherited_deaths(&mut self) {
        let members = self.ask_master(|master, now| master.processes(now)).unwrap_or_default();
        if let Some(referee) = &mut self.referee {
            referee.declared_deaths.retain(|&(master, _)| master != self.master);
            referee.declared_deaths.extend(
                members.iter().filter(|it| it.state == State::Dead).map(|it| (self.master, it.id)),
            );
        }
    }

    /// Call it as the store gives the lease to another master. One that drains has given it up.
    pub(super) fn check_master_death(&mut self) {
        if self.referee.as_ref().is_none_or(|referee| referee.condemned.contains(&self.master)) {
            return;
        }
        let within = lease_time(&self.setup.config) + RETURN;
        if self.is_draining(self.master) {
            if let Some(referee) = &mut self.referee {
                referee.condemned.insert(self.master);
            }
            return;
        }
        let has_cause = !self.silence(self.master, Place::Store, within).is_zero();
        self.require_cause(self.master, has_cause, "lost the lease");
    }

    pub(super) fn note_ending(&mut self, id: ProcessId, ending: Ending) {
        let Some(referee) = &mut self.referee else { return };
        let is_due = ending != Ending::Fenced || referee.condemned.contains(&id);
        referee.require(is_due, || {
            format!("process {id} was fenced, and no master had declared it dead")
        });
        self.end_fault(FaultScope::Process(id), FaultEffect::Drain);
        if ending != Ending::Stopped {
            self.begin_fault(FaultScope::Process(id), FaultEffect::Death);
        }
    }

    fn require_cause(&mut self, id: ProcessId, has_cause: bool, verdict: &str) {
        let now = self.network.now;
        let is_running = self.processes.contains_key(&id);
        let Some(referee) = &mut self.referee else { return };
        referee.condemned.insert(id);
        referee.require(has_cause || !is_running, || {
            format!(
                "a false death: process {id} {verdict} at {:.2} s, with nothing wrong",
                now.0 as f64 / 1e6
            )
        });
        if is_running && has_cause {
            self.begin_fault(FaultScope::Process(id), FaultEffect::Death);
        }
    }

    /// For how much of the time just past the two were kept from hearing each other. Slow ticks do not count.
    fn silence(&self, id: ProcessId, other: Place, past: Duration) -> Duration {
        let own = Place::Process(id);
        let lately = Span::at(self.network.now).earlier(past);
        let is_between = |places: &[Place; 2]| {
            [[own, own], [own, other], [other, own]].contains(places)
                || other == Place::Store && *places == [other; 2]
        };
        let spans = self.network.silences.iter().filter(|(places, _)| is_between(places));
        spans.map(|(_, span)| span.until.min(lately.until) - span.from.max(lately.from)).sum()
    }

    pub(super) fn is_draining(&self, id: ProcessId) -> bool {
        self.has_had(FaultScope::Process(id), FaultEffect::Drain, Duration::ZERO)
    }

    fn has_had(&self, scope: FaultScope, effect: FaultEffect, past: Duration) -> bool {
        let lately = Span::at(self.network.now).earlier(past);
        let mut faults = self.director.tally.excuses.iter().flat_map(|excuses| &excuses.faults);
        faults
            .any(|fault| (fault.scope, fault.effect) == (scope, effect) && fault.span.meets(lately))
    }
}
