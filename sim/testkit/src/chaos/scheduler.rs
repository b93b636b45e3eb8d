//! Brings faults on a cluster, several at a time, and half of them just as a handoff, a commit or a
//! takeover is under way. It restarts what has ended, as `up` does.

use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_game::envelope::MailState;
use worldmesh_store::{KeptMail, Store};

use super::super::Simulation;
use super::SeedOutcome;
use super::faults::{FAULTS, MAX_FAULT, Repair, heal, inflict};
use super::patches::LEVELS;

const STEP: Duration = Duration::from_millis(100);
/// How long it waits for a delicate moment.
const AMBUSH: Duration = Duration::from_secs(1);
/// A hook that hangs may end this many processes, and as many again after each reload, which takes it up anew.
const MAX_VICTIMS: usize = 2;
const PATCHES_PER_STEP: f64 = 0.012;
/// A switch without faults is over by then.
const SWITCH: Duration = Duration::from_millis(1500);

pub struct FaultScheduler<'a> {
    random: ChaCha8Rng,
    wanted: Vec<(Role, usize)>,
    cures: Vec<(Time, Repair)>,
    violations: Vec<String>,
    trial: &'a mut SeedOutcome,
}

impl<'a> FaultScheduler<'a> {
    pub fn new(random: ChaCha8Rng, wanted: Vec<(Role, usize)>, trial: &'a mut SeedOutcome) -> Self {
        Self { random, wanted, cures: Vec::new(), violations: Vec::new(), trial }
    }

    /// Every fault has been cured when it returns.
    pub fn cause_faults(
        &mut self,
        cluster: &mut Simulation,
        span: Duration,
        mut each_step: impl FnMut(&mut Simulation),
    ) {
        let end = cluster.network.now + span;
        let faults_per_step = self.random.random_range(0.01..0.05);
        let mut follow_up = 0.0;
        while cluster.network.now < end {
            cluster.run_for(STEP);
            each_step(cluster);
            // A second fault during a recovery is the likeliest to find something.
            follow_up *= 0.9;
            if self.random.random_bool(faults_per_step + follow_up) {
                self.strike(cluster);
                self.keep_gateways(cluster);
                follow_up = 0.04;
            }
            if self.random.random_bool(PATCHES_PER_STEP) {
                self.patch(cluster);
            }
            self.cure(cluster, cluster.network.now);
            if self.random.random_bool(0.1) {
                self.restart_the_missing(cluster);
            }
        }
        self.cure(cluster, Time::NEVER);
        self.end_hanging_hook(cluster);
    }

    pub fn restart_the_missing(&mut self, cluster: &mut Simulation) {
        for &(role, wanted) in &self.wanted {
            for _ in present(cluster, role) - awaiting_heirs(cluster, role)..wanted {
                cluster.launch(role);
            }
        }
        cluster.bring_back_the_dropped();
    }

    /// A client knows only the gateways of its welcome, so each address that a drain has added is kept up.
    fn keep_gateways(&mut self, cluster: &Simulation) {
        for (role, wanted) in self.wanted.iter_mut().filter(|it| it.0 == Role::Gateway) {
            *wanted = present(cluster, *role).max(*wanted);
        }
    }

    /// As an operator would, it has what was refused or set aside taken up again. That takes a master that can tell the owners.
    pub fn tidy_up(&mut self, cluster: &mut Simulation) {
        if cluster.ask_master(|master, now| master.cluster(now).ready) != Some(true) {
            return;
        }
        cluster.ask_master(|master, now| {
            if !master.set_aside_hooks().is_empty() {
                master.retry_set_aside(now)
            }
        });
        let refused = cluster
            .store
            .list_mail(&[MailState::Refused], None, 0, u32::MAX)
            .expect("a store in memory can be read");
        for KeptMail { mail, .. } in refused {
            cluster.store.retry_mail(mail.key, true).expect("a store in memory can be written");
            cluster.ask_master(|master, _| {
                master.tell_owner(mail.to, ToObjectServer::MailFor(vec![(mail.to, mail.reader)]))
            });
            *self.trial.exercise.engine.entry("messages refused and retried").or_default() += 1;
        }
    }

    pub fn violations(self) -> Vec<String> {
        self.violations
    }

    /// A death counts if the master that was told of its cause has lived to store it.
    fn end_hanging_hook(&mut self, cluster: &mut Simulation) {
        let Some(hanging_hook) = cluster.hanging_hook.take() else { return };
        let victims = || hanging_hook.victims.iter();
        let known =
            |retries| victims().filter(|&&it| it == (Some(cluster.master), retries)).count();
        if victims().any(|&(_, retries)| known(retries) > MAX_VICTIMS) {
            self.violations
                .push(format!("one hook has ended {} processes", hanging_hook.victims.len()));
        }
        *self.trial.exercise.engine.entry("processes ended by a hook").or_default() +=
            hanging_hook.victims.len() as u64;
    }

    fn choose_victim(&mut self, cluster: &mut Simulation) -> Option<ProcessId> {
        if self.random.random_bool(0.5) {
            let role = self.wanted.choose(&mut self.random)?.0;
            return cluster.running(role).choose(&mut self.random).copied();
        }
        cluster.referee.as_mut()?.delicate = None;
        let limit = cluster.network.now + AMBUSH;
        while cluster.referee.as_ref()?.delicate.is_none() {
            let event = cluster.network.next_by(limit)?;
            cluster.dispatch(event);
        }
        let victim = cluster.referee.as_ref()?.delicate?.choose(&mut self.random).copied();
        let lag =
            self.random.random_range(Duration::ZERO..=*cluster.shape.links.cluster_delay.end());
        cluster.run_for(lag);
        victim
    }

    fn strike(&mut self, cluster: &mut Simulation) -> Option<()> {
        let &(fault, name, _) = FAULTS.choose_weighted(&mut self.random, |it| it.2).ok()?;
        let victim = self.choose_victim(cluster)?;
        let span = self.random.random_range(STEP..MAX_FAULT);
        let (what, cure) = inflict(fault, victim, cluster, &mut self.random)?;
        let lasting = cure.as_ref().map(|_| format!(", for {:.1} s", span.as_secs_f32()));
        self.tell(cluster, name, &(what + &lasting.unwrap_or_default()));
        self.cures.extend(cure.map(|cure| (cluster.network.now + span, cure)));
        Some(())
    }

    /// In one patch out of four the master is killed in the middle of the switch: mostly as the promises are made and stored.
    fn patch(&mut self, cluster: &mut Simulation) {
        let level = self.random.random_range(0..LEVELS);
        if !cluster.patch_to(level).is_ok_and(|changes| !changes.is_empty()) {
            return;
        }
        self.tell(cluster, "patches", &format!("a reload brings level {level} of the patches"));
        if self.random.random_bool(0.25) {
            let links = &cluster.shape.links;
            let promising = 4 * *links.cluster_delay.end() + 2 * *links.store_delay.end();
            let span = if self.random.random_bool(0.7) { promising } else { SWITCH };
            cluster.run_for(self.random.random_range(Duration::ZERO..=span));
            let master = cluster.master;
            cluster.kill(master);
            self.tell(
                cluster,
                "masters killed in a switch",
                &format!("node-master {master} crashes"),
            );
        }
    }

    fn tell(&mut self, cluster: &Simulation, name: &'static str, what: &str) {
        let at = (cluster.network.now - Time(0)).as_secs_f32();
        self.trial.story.push(format!("{at:6.2} s  {what}"));
        *self.trial.exercise.faults.entry(name).or_default() += 1;
    }

    fn cure(&mut self, cluster: &mut Simulation, due_by: Time) {
        for (_, cure) in self.cures.extract_if(.., |(due, _)| *due <= due_by) {
            heal(cure, cluster);
        }
    }
}

fn present(cluster: &Simulation, role: Role) -> usize {
    let applicants = cluster.applicants.values().filter(|it| it.application.role == role);
    cluster.running(role).len() + applicants.count()
}

/// The draining processes that have shards or regions to hand on. A supervisor restarts an heir that has died,
/// whether or not these still run.
fn awaiting_heirs(cluster: &Simulation, role: Role) -> usize {
    if !matches!(role, Role::Node | Role::ObjectServer) {
        return 0;
    }
    cluster.running(role).into_iter().filter(|&id| cluster.is_draining(id)).count()
}
