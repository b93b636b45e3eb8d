//! Decides who is dead.
//!
//! A heartbeat counts only if its sender has lately had an answer, so a process that can speak but not
//! hear is found too. A process whose core is too busy for heartbeats is vouched for by its lifeline.
//! The master doubts itself first: when it has overslept, and when it hears no one.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::HEARTBEAT_INTERVAL;

use crate::admin::api::EventKind;
use crate::balancer::Cause;
use crate::{Master, shards};

/// A master that hears no one waits for this many timeouts, since it is likelier that it is cut off
/// than that all have died.
const ISOLATION_TIMEOUTS: u32 = 10;

impl Master {
    pub(crate) fn note_heartbeat(&mut self, now: Time, from: ProcessId, answered: Time) {
        self.note_heard(now, from, now.min(answered + 2 * HEARTBEAT_INTERVAL));
    }

    pub(crate) fn note_heard(&mut self, now: Time, from: ProcessId, heard: Time) {
        if self.is_isolated(now) && !self.is_isolated_since(heard, now) {
            self.members.pardon_all(now);
        }
        if let Some(member) = self.members.living_mut(from) {
            member.last_heard = member.last_heard.max(heard);
        }
    }

    fn is_isolated_since(&self, heard: Time, now: Time) -> bool {
        now - heard > self.config.network.death_timeout() * 2 / 3
    }

    fn is_isolated(&self, now: Time) -> bool {
        self.members.followers().count() > 1
            && self.members.followers().all(|member| self.is_isolated_since(member.last_heard, now))
    }

    /// When each who has been told of this master is dead, unless it is heard from.
    pub(crate) fn deadlines(&self, now: Time) -> impl Iterator<Item = (ProcessId, Time)> {
        let is_in_doubt = self.lease.fallback.is_none() && self.is_isolated(now);
        let patience: Duration =
            self.config.network.death_timeout() * if is_in_doubt { ISOLATION_TIMEOUTS } else { 1 };
        let told = self.members.followers().filter(|member| member.id <= self.directory.last_id);
        told.map(move |member| {
            // A lifeline learns of a new master from its core, which may be in the middle of a long tick.
            let is_inherited =
                member.id < self.id && member.directory == 0 && self.lease.fallback.is_none();
            let grace =
                if is_inherited { self.config.network.death_timeout() } else { Duration::ZERO };
            (member.id, member.last_heard + patience + grace)
        })
    }

    pub(crate) fn bury_the_silent(&mut self, now: Time) {
        let silent = self.deadlines(now).filter(|&(_, deadline)| now >= deadline);
        let silent = Vec::from_iter(silent.map(|(id, _)| id));
        if let Some(own) = self.lease.fallback.take_if(|_| !silent.is_empty()) {
            self.shards = shards::vacate(&[self.shards.term]);
            return self.start_afresh(*own);
        }
        let timeout = self.config.network.death_timeout_ms;
        for id in silent {
            self.bury(now, id, EventKind::Death, &format!("has not been heard for {timeout} ms"));
        }
    }

    pub(crate) fn bury(&mut self, now: Time, id: ProcessId, kind: EventKind, what_happened: &str) {
        let Some(role) = self.members.living_mut(id).map(|member| member.role()) else { return };
        let reason = format!("{role} {id} {what_happened}");
        self.members.bury(id);
        if kind == EventKind::Death {
            self.members.note_death_among(role);
        }
        self.record(now, kind, reason.clone());
        if role == Role::Node {
            self.reconsider(now, Cause::Leaving(reason));
        }
        self.balancer.forget_drained(now, &self.members);
    }
}
