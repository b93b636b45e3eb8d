//! Decides who is dead.
//!
//! A heartbeat counts only if its sender has lately had an answer, so a process that can speak but not
//! hear is found too. A process whose core is too busy for heartbeats is vouched for by its lifeline.
//! The master doubts itself first: when it has overslept, and when it hears no one.
//!
//! A process whose link has broken and is refused has exited, and is dead without any wait. But a firewall in front of the
//! master would look the same. So the master first calls the roll of some others, and needs one prompt answer.

use std::cmp::Reverse;
use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::HEARTBEAT_INTERVAL;

use crate::members::{Member, Members};

/// A master that hears no one waits for this many timeouts, since it is likelier that it is cut off
/// than that all have died.
const ISOLATION_TIMEOUTS: u32 = 10;
/// A later answer to a roll call proves nothing. A process that has been unreachable within this time is not called.
const ROLL_CALL_TIME: Duration = Duration::from_millis(250);
const MAX_WITNESSES: usize = 8;

/// Notes that the member is unreachable. Returns those who are to be called, the latest heard first.
pub fn note_unreachable(members: &mut Members, now: Time, id: ProcessId) -> Vec<ProcessId> {
    let Some(member) = members.living_mut(id) else { return Vec::new() };
    member.last_refusal = Some(now);
    let is_reachable =
        |member: &&Member| member.last_refusal.is_none_or(|last| now - last > ROLL_CALL_TIME);
    let mut witnesses = Vec::from_iter(members.followers().filter(is_reachable));
    witnesses.sort_by_key(|member| Reverse(member.last_heard));
    witnesses.into_iter().take(MAX_WITNESSES).map(|member| member.id).collect()
}

pub fn is_prompt(asked: Time, answered: Time) -> bool {
    answered - asked <= ROLL_CALL_TIME
}

/// The terms on which the master judges its members just now.
#[derive(Clone, Copy)]
pub struct Liveness {
    pub timeout: Duration,
    pub master: ProcessId,
    /// The highest id that the cluster has been told of.
    pub last_announced: ProcessId,
    /// Whether the master has yet to hear from any process of the reign before.
    pub is_looking_for_survivors: bool,
}

impl Liveness {
    pub fn note_heartbeat(self, members: &mut Members, now: Time, from: ProcessId, answered: Time) {
        self.note_heard(members, now, from, now.min(answered + 2 * HEARTBEAT_INTERVAL));
    }

    pub fn note_heard(self, members: &mut Members, now: Time, from: ProcessId, heard: Time) {
        if self.is_isolated(members, now) && !self.is_isolated_since(heard, now) {
            members.restart_timeouts(now);
        }
        if let Some(member) = members.living_mut(from) {
            member.last_heard = member.last_heard.max(heard);
        }
    }

    fn is_isolated_since(self, heard: Time, now: Time) -> bool {
        now - heard > self.timeout * 2 / 3
    }

    fn is_isolated(self, members: &Members, now: Time) -> bool {
        members.followers().count() > 1
            && members.followers().all(|member| self.is_isolated_since(member.last_heard, now))
    }

    /// When each who has been told of this master is dead, unless it is heard from.
    pub fn deadlines(
        self,
        members: &Members,
        now: Time,
    ) -> impl Iterator<Item = (ProcessId, Time)> {
        let is_in_doubt = !self.is_looking_for_survivors && self.is_isolated(members, now);
        let patience: Duration = self.timeout * if is_in_doubt { ISOLATION_TIMEOUTS } else { 1 };
        let told = members.followers().filter(move |member| member.id <= self.last_announced);
        told.map(move |member| {
            // A lifeline learns of a new master from its core, which may be in the middle of a long tick.
            let is_inherited = member.is_unheard_by(self.master) && !self.is_looking_for_survivors;
            let grace = if is_inherited { self.timeout } else { Duration::ZERO };
            (member.id, member.last_heard + patience + grace)
        })
    }
}
