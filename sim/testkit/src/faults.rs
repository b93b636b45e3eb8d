//! What can befall a virtual cluster. The engine's own tests and `sim chaos` use it.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_bots::excuses::{FaultEffect, FaultScope, Span};
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Ending;
use worldmesh_net::JoinRequest;

use crate::network::Place;
use crate::processes::{Clock, StoreTrouble, send};
use crate::{BotId, Simulation};

impl Simulation {
    /// Those that run, whether or not the master thinks so.
    pub fn running(&self, role: Role) -> Vec<ProcessId> {
        let all = self.processes.iter().filter(|(_, process)| process.application.role == role);
        all.map(|(&id, _)| id).collect()
    }

    /// How the process has ended by itself, if it has.
    pub fn ending(&self, id: ProcessId) -> Option<Ending> {
        self.endings.iter().find(|&&(ended, ..)| ended == id).map(|&(.., ending)| ending)
    }

    /// Asks a process to drain and then stop, as SIGTERM does.
    pub fn retire(&mut self, id: ProcessId) {
        self.begin_fault(FaultScope::Process(id), FaultEffect::Drain);
        if id == self.master {
            // No ticket is given until the next has taken the lease.
            self.note_instant_fault(FaultScope::Process(id), FaultEffect::Delay);
        }
        self.with_process(id, |core, now| core.core().handle_drain(now));
    }

    /// Asks a process to stop, as SIGINT does.
    pub fn stop(&mut self, id: ProcessId) {
        self.begin_fault(FaultScope::Process(id), FaultEffect::Death);
        self.with_process(id, |core, now| core.core().handle_stop(now));
    }

    /// Ends a process at once, as SIGKILL does.
    pub fn kill(&mut self, id: ProcessId) {
        let application = self.processes.get(&id).map(|process| process.application.clone());
        self.lose_machine(id);
        if let Some(application) = application {
            self.close_ports(id, &application);
        }
    }

    /// Its machine resets the process's links, and refuses their next dials.
    pub(super) fn close_ports(&mut self, id: ProcessId, application: &JoinRequest) {
        self.exited.insert(id);
        if application.role == Role::NodeMaster {
            self.show_exit_to_standbys(application);
        } else {
            let delay = self.network.draw_redial() / 3;
            self.network.stall((Place::Process(id), Place::Process(self.master)), delay);
            self.refuse_link(self.master, id);
        }
    }

    /// The one process's link to the other has broken, and its dial is refused.
    pub fn refuse_link(&mut self, from: ProcessId, to: ProcessId) {
        send(&mut self.network, to, from, &ToMember::Unreachable.into());
    }

    /// Breaks the links between two processes that both live on. They dial again, and lose nothing.
    pub fn reset_links(&mut self, one: ProcessId, other: ProcessId) {
        self.note_instant_fault(FaultScope::Link(one, other), FaultEffect::Delay);
        for (from, to) in [(one, other), (other, one)] {
            let redial = self.network.draw_redial();
            let ends = [from, to].map(Place::Process);
            self.network.stall(ends.into(), redial);
            // That is too short to account for a death, unless the links are very slow too.
            self.network.silences.push((ends, Span::at(self.network.now).longer(redial)));
        }
    }

    /// Ends a process at once, and leaves no sign of that but its silence.
    pub fn lose_machine(&mut self, id: ProcessId) {
        self.begin_fault(FaultScope::Process(id), FaultEffect::Death);
        self.end_fault(FaultScope::Process(id), FaultEffect::Drain);
        self.remove(id);
        self.network.lose_unsent(Place::Process(id));
        self.thaw(id);
    }

    /// As SIGSTOP does. What it has sent, and what has yet to arrive, waits with it.
    pub fn freeze(&mut self, id: ProcessId) {
        self.begin_fault(FaultScope::Process(id), FaultEffect::Delay);
        self.network.begin_silence([Place::Process(id); 2]);
        self.network.frozen.insert(Place::Process(id));
    }

    pub fn thaw(&mut self, id: ProcessId) {
        self.network.end_silence([Place::Process(id); 2]);
        self.network.frozen.swap_remove(&Place::Process(id));
        self.end_delay(id);
        self.network.release();
        self.with_process(id, |_, _| {});
    }

    /// A process can be both frozen and slow, and is late until both are over.
    pub(super) fn end_delay(&mut self, id: ProcessId) {
        let is_slow = self.processes.get(&id).is_some_and(|process| !process.tick_time.is_zero());
        if !is_slow && !self.network.frozen.contains(&Place::Process(id)) {
            self.end_fault(FaultScope::Process(id), FaultEffect::Delay);
        }
    }

    /// Holds up all that the one sends to the other.
    pub fn cut(&mut self, from: Place, to: Place) {
        self.begin_fault(self.reach_of(from, to), FaultEffect::Delay);
        self.network.begin_silence([from, to]);
        self.network.cuts.insert((from, to));
    }

    pub fn mend(&mut self, from: Place, to: Place) {
        self.end_fault(self.reach_of(from, to), FaultEffect::Delay);
        self.network.end_silence([from, to]);
        self.network.cuts.swap_remove(&(from, to));
        self.network.release();
    }

    fn reach_of(&self, from: Place, to: Place) -> FaultScope {
        match (from, to) {
            (Place::Process(from), Place::Process(to)) => FaultScope::Link(from, to),
            (Place::Client(line), _) | (_, Place::Client(line)) => {
                FaultScope::Player(self.player(self.links[&line].bot))
            }
            (Place::Process(id), _) | (_, Place::Process(id)) => FaultScope::Link(id, id),
            _ => FaultScope::Store,
        }
    }

    /// The bot loses its connection without logging out, and resumes.
    pub fn interrupt(&mut self, bot: BotId) {
        self.note_instant_fault(FaultScope::Player(self.player(bot)), FaultEffect::Delay);
        self.lose_connection(bot);
    }

    /// The gateway that the bot is connected to, or is trying.
    pub fn gateway_of(&self, bot: BotId) -> Option<ProcessId> {
        Some(self.links[&self.clients[&bot].link?].gateway)
    }

    /// The process's clock leaps ahead, and then runs at that rate.
    pub fn skew(&mut self, id: ProcessId, leap: Duration, rate: f64) {
        if let Some(Clock { set, rate: old_rate }) =
            self.processes.get_mut(&id).map(|it| &mut it.clock)
        {
            let reading = Clock { set: *set, rate: *old_rate }.read(self.network.now);
            *set = (self.network.now, reading + leap);
            *old_rate = rate;
        }
    }

    /// Sets the store's clock that far ahead of the true time.
    pub fn skew_store(&mut self, lead: Duration) {
        self.store_clock_lead = lead;
    }

    /// From now on those shares of requests fail: before the store has done them, and after.
    pub fn trouble_store(&mut self, refuses: f64, leaves_in_doubt: f64) {
        self.set_store_trouble(StoreTrouble { refuses, leaves_in_doubt, is_full: false });
    }

    /// Every write fails, until the store's trouble is next set.
    pub fn fill_disk(&mut self) {
        self.set_store_trouble(StoreTrouble { is_full: true, ..StoreTrouble::default() });
    }

    fn set_store_trouble(&mut self, trouble: StoreTrouble) {
        self.store_trouble = trouble;
        self.note_store_health();
    }

    /// Call it when the store's trouble or its delay has changed.
    pub(super) fn note_store_health(&mut self) {
        self.end_fault(FaultScope::Store, FaultEffect::Delay);
        self.network.end_silence([Place::Store; 2]);
        if self.store_trouble != StoreTrouble::default()
            || self.network.links.store_delay != self.shape.links.store_delay
        {
            self.begin_fault(FaultScope::Store, FaultEffect::Delay);
            self.network.begin_silence([Place::Store; 2]);
        }
    }
}
