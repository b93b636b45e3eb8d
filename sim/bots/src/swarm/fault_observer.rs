//! Learns of a real cluster's faults from its admin API, which shows each only a while after it has begun.

use std::time::Duration;

use worldmesh_admin_api::{Cluster, Event, EventKind, Process, State};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;

use crate::director::Director;
use crate::excuses::{FaultEffect, FaultScope, Span};

/// The master may take this long to notice a fault, at the default death timeout.
const NOTICE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct FaultObserver {
    /// When a master last answered.
    last_look: Time,
    /// The newest event so far. Those from before the run do not count.
    last_event: Option<Event>,
}

impl FaultObserver {
    pub fn count_deaths(&mut self, events: Vec<Event>, director: &mut Director) {
        if let Some(last) = &self.last_event {
            // A new master numbers its events afresh.
            let is_new = |event: &&Event| (event.tick, event.id) > (last.tick, last.id);
            let deaths =
                events.iter().filter(is_new).filter(|event| event.kind == EventKind::Death);
            director.tally.report.deaths += deaths.count() as u64;
        }
        let newest = events.into_iter().max_by_key(|event| (event.tick, event.id));
        self.last_event = newest.or(self.last_event.take());
    }

    /// `director` still lists the processes that were serving at the last look.
    pub fn note_faults(
        &mut self,
        now: Time,
        cluster: &Cluster,
        processes: &[Process],
        director: &mut Director,
    ) {
        let span =
            Span { from: std::mem::replace(&mut self.last_look, now), until: now }.earlier(NOTICE);
        let Some(excuses) = &mut director.tally.excuses else { return };
        for before in director.serving.living() {
            let effect =
                match processes.iter().find(|it| it.id == before.id && it.state != State::Dead) {
                    None => FaultEffect::Death,
                    Some(process) if process.late => FaultEffect::Delay,
                    Some(_) => continue,
                };
            excuses.note_fault(FaultScope::Process(before.id), effect, span);
            // Its replacement takes shards from the others, and that waits for every process.
            if before.role == Role::ObjectServer {
                for other in processes.iter().filter(|it| it.role == Role::ObjectServer) {
                    excuses.note_fault(FaultScope::Process(other.id), FaultEffect::Handover, span);
                }
            }
            // A frozen process may hold the lock on the store's file.
            if matches!(before.role, Role::NodeMaster | Role::ObjectServer) {
                excuses.note_fault(FaultScope::Store, FaultEffect::Delay, span);
            }
        }
        if !cluster.store_available {
            excuses.note_fault(FaultScope::Store, FaultEffect::Delay, span);
        }
    }
}
