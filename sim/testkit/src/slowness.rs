//! Processes that are slow and alive: ticks that take too long, and hooks that hang.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Time;
use worldmesh_bots::excuses::{FaultEffect, FaultScope};
use worldmesh_cluster::member::HEARTBEAT_INTERVAL;
use worldmesh_cluster::message::ToMaster;
use worldmesh_cluster::process::Core;
use worldmesh_game::{HookCall, SetAsideHook};

use crate::Simulation;
use crate::network::{Place, ScheduledEvent};
use crate::processes::AnyCore;

/// As a real driver does, a process that is behind reads its links before its next tick.
const BREATHER: Duration = Duration::from_millis(2);
/// How long the watchdog lets a hook hang.
const HANG: Duration = Duration::from_millis(2500);

/// A hook that hangs wherever it is called.
pub struct HangingHook {
    pub call: HookCall,
    /// For each process that it has ended: the master that was told so, and how often what was set aside had been taken up again.
    pub victims: Vec<(Option<ProcessId>, u32)>,
}

impl Simulation {
    /// From now on each of the process's ticks takes that long.
    pub fn slow_down(&mut self, id: ProcessId, tick: Duration) {
        let Some(process) = self.processes.get_mut(&id) else { return };
        process.tick_time = tick;
        if tick.is_zero() {
            self.end_delay(id);
        } else {
            self.begin_fault(FaultScope::Process(id), FaultEffect::Delay);
            self.network.schedule(self.network.now, ScheduledEvent::Lifeline(id));
        }
    }

    /// Call it after each of a process's timeouts.
    pub(super) fn spend_tick(&mut self, id: ProcessId) {
        let Some(process) = self.processes.get_mut(&id) else { return };
        let mut span = process.tick_time;
        if let (Some(HangingHook { call, .. }), AnyCore::Node(node)) =
            (&self.hanging_hook, &mut process.core)
            && node
                .role_logic()
                .bodies()
                .any(|(body, _)| body.call_of(call.hook).spawn_slot == call.spawn_slot)
            && node.role_logic().guard().set_aside(call).is_none()
        {
            span = HANG;
            process.hung_in = Some(*call);
            self.begin_fault(FaultScope::Process(id), FaultEffect::Delay);
            self.network.schedule(self.network.now, ScheduledEvent::Lifeline(id));
        }
        if !span.is_zero() {
            self.network.busy.insert(Place::Process(id));
            self.network.schedule(self.network.now + span, ScheduledEvent::Rested(id));
        }
    }

    pub(super) fn finish_slow_tick(&mut self, id: ProcessId) {
        self.network.busy.swap_remove(&Place::Process(id));
        let Some(process) = self.processes.get_mut(&id) else { return };
        if let Some(call) = process.hung_in {
            let retries = process.core.core().directory().set_aside.retries;
            let master =
                self.tell_master(id, ToMaster::Dying(SetAsideHook::fatal(call, "it hung".into())));
            if let Some(hanging_hook) = &mut self.hanging_hook {
                hanging_hook.victims.push((master, retries));
            }
            return self.kill(id);
        }
        process.alarm = self.network.now + BREATHER;
        self.network.schedule(process.alarm, ScheduledEvent::Timeout(id));
        self.network.release_within(Duration::ZERO);
    }

    /// What a real process's lifeline does.
    pub(super) fn vouch_for(&mut self, id: ProcessId) {
        let is_slow = self.processes.get(&id).is_some_and(|process| !process.tick_time.is_zero());
        if is_slow || self.network.busy.contains(&Place::Process(id)) {
            self.tell_master(id, ToMaster::Alive);
            self.network
                .schedule(self.network.now + HEARTBEAT_INTERVAL, ScheduledEvent::Lifeline(id));
        }
    }

    /// Returns the master that has heard it. A lifeline knows only the master that its core knows.
    fn tell_master(&mut self, id: ProcessId, message: ToMaster) -> Option<ProcessId> {
        let master = self.processes.get_mut(&id)?.core.core().directory().master()?;
        let here = Place::Process(id);
        let there = Place::Process(master);
        if master != self.master
            || self.network.is_cut((here, there))
            || self.network.is_cut((there, here))
        {
            return None;
        }
        self.ask_master(|master, now: Time| master.handle_message(now, id, message.into()))?;
        Some(master)
    }
}
