//! Keeps the slots of a running cluster filled, and fills or empties one when asked.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustix::process::Signal;
use tokio::time::Instant;
use worldmesh_admin_api::{Process, State};
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;
use worldmesh_cluster::member::{DRAIN_TIMEOUT, STOP_TIMEOUT};

use super::say;
use super::supervisor::{ChildEvent, Supervisor};

/// Keeps a process that cannot start from being restarted in a tight loop.
const RESTART_DELAY: Duration = Duration::from_millis(500);
const START_TIMEOUT: Duration = Duration::from_secs(30);
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub struct Restarter<'a> {
    pub supervisor: &'a mut Supervisor,
    pub admin: Admin,
    restarts_the_dead: bool,
    restarts: VecDeque<(Instant, usize)>,
}

impl<'a> Restarter<'a> {
    pub fn new(supervisor: &'a mut Supervisor, admin: Admin, restarts_the_dead: bool) -> Self {
        Self { supervisor, admin, restarts_the_dead, restarts: VecDeque::new() }
    }

    /// Those of that role that are to be kept filled.
    pub fn slots(&self, role: Role) -> Vec<usize> {
        let all = self.supervisor.slots.iter().enumerate();
        all.filter(|(_, slot)| slot.role == role && slot.is_wanted)
            .map(|(place, _)| place)
            .collect()
    }

    pub fn is_anything_left(&self) -> bool {
        self.supervisor.is_any_running() || !self.restarts.is_empty()
    }

    /// Watches for a moment. The end of `awaited` is returned instead of being told: as an error, unless it is clean.
    pub async fn tend(&mut self, awaited: Option<usize>) -> anyhow::Result<bool> {
        match self.supervisor.watch().await? {
            Some(ChildEvent::Leader(admin)) => {
                say(format!("Another master leads, with the admin API at {admin}."))
            }
            Some(ChildEvent::Death { slot, description, is_clean }) if Some(slot) == awaited => {
                ensure!(is_clean, description);
                return Ok(true);
            }
            Some(ChildEvent::Death { slot, description, .. }) => {
                say(description);
                self.restart_soon(slot);
            }
            None => {}
        }
        while let Some((_, slot)) = self.restarts.pop_front_if(|(due, _)| *due <= Instant::now()) {
            let name = self.supervisor.slots[slot].name.clone();
            match self.supervisor.spawn(slot) {
                Ok(()) => say(format!("Started {name} again.")),
                // The program's file may be in the midst of being replaced.
                Err(error) => {
                    say(format!("{error:#}"));
                    self.restart_soon(slot);
                }
            }
        }
        Ok(false)
    }

    pub fn restart_soon(&mut self, slot: usize) {
        if self.restarts_the_dead && self.supervisor.slots[slot].is_wanted {
            self.restarts.push_back((Instant::now() + RESTART_DELAY, slot));
        }
    }

    /// Starts one more process of that role, and returns its slot once it works.
    pub async fn add(&mut self, role: Role) -> anyhow::Result<usize> {
        let slot = self.supervisor.vacant_slot(role);
        let outcome = self.fill(slot).await;
        self.supervisor.slots[slot].is_wanted = outcome.is_ok();
        outcome.map(|()| slot)
    }

    pub async fn remove(&mut self, slot: usize) -> anyhow::Result<()> {
        self.supervisor.slots[slot].is_wanted = false;
        self.empty(slot).await
    }

    /// Returns once the master has heard from the new process.
    pub async fn fill(&mut self, slot: usize) -> anyhow::Result<()> {
        self.supervisor.spawn(slot)?;
        let pid = self.supervisor.slots[slot].pid();
        let deadline = Instant::now() + START_TIMEOUT;
        let works = |it: &Process| {
            Some(it.pid) == pid
                && it.state != State::Dead
                && (it.cpu.is_some() || it.role == Role::NodeMaster)
        };
        while !self.tend(Some(slot)).await? && Instant::now() < deadline {
            let processes = self.admin.call(|admin| admin.get::<Vec<Process>>("processes")).await;
            if let Some(process) = processes.unwrap_or_default().into_iter().find(works) {
                if let Some(address) = &process.client_address {
                    self.supervisor.slots[slot].note_address(address);
                }
                return Ok(());
            }
        }
        let slot = &mut self.supervisor.slots[slot];
        slot.kill();
        bail!("{} did not start", slot.name)
    }

    /// Drains its process, and returns once that has ended.
    pub async fn empty(&mut self, slot: usize) -> anyhow::Result<()> {
        self.restarts.retain(|&(_, waiting)| waiting != slot);
        self.supervisor.slots[slot].signal(Signal::TERM);
        let deadline = Instant::now() + DRAIN_TIMEOUT + STOP_TIMEOUT + EXIT_GRACE;
        while self.supervisor.slots[slot].pid().is_some() && Instant::now() < deadline {
            self.tend(Some(slot)).await?;
        }
        let slot = &mut self.supervisor.slots[slot];
        (!slot.kill())
            .then_some(())
            .with_context(|| format!("{} did not stop, and was killed", slot.name))
    }
}
