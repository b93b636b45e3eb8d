//! Brings faults on a cluster, several at a time, and half of them just as a handoff, a commit or a
//! takeover is under way. It restarts what has ended, as `up` does.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::time::Time;

use super::super::network::Lane;
use super::super::{Place, VirtualCluster};
use super::Trial;

const STEP: Duration = Duration::from_millis(100);
/// How long it waits for a delicate moment.
const AMBUSH: Duration = Duration::from_secs(1);
const MAX_FAULT: Duration = Duration::from_secs(6);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    Crash,
    Freeze,
    Partition,
    Delay,
    Loss,
    Skew,
    SlowStore,
    StoreErrors,
    UnknownCommits,
    Drain,
    Hangup,
}

/// Each with its name in the summary, and how often it is drawn.
const FAULTS: [(Fault, &str, u32); 11] = [
    (Fault::Crash, "crashes", 6),
    (Fault::Freeze, "freezes", 4),
    (Fault::Partition, "one-way partitions", 4),
    (Fault::Delay, "delays", 1),
    (Fault::Loss, "losses", 1),
    (Fault::Skew, "clock skews", 2),
    (Fault::SlowStore, "slow stores", 1),
    (Fault::StoreErrors, "store errors", 1),
    (Fault::UnknownCommits, "unknown commits", 2),
    (Fault::Drain, "drains", 2),
    (Fault::Hangup, "lost connections", 1),
];

/// What ends a fault.
enum Cure {
    Thaw(ProcessId),
    Mend(Vec<Lane>),
    Links,
    Clock(ProcessId),
    Store,
    /// A drained process is taken away.
    Kill(ProcessId),
}

pub struct Nemesis<'a> {
    random: ChaCha8Rng,
    wanted: Vec<(Role, usize)>,
    cures: Vec<(Time, Cure)>,
    /// The role of each process that it has crashed.
    crashes: Vec<Role>,
    trial: &'a mut Trial,
}

impl<'a> Nemesis<'a> {
    pub fn new(random: ChaCha8Rng, wanted: Vec<(Role, usize)>, trial: &'a mut Trial) -> Self {
        Self { random, wanted, cures: Vec::new(), crashes: Vec::new(), trial }
    }

    /// Every fault has been cured when it returns.
    pub fn rage<G: Game>(&mut self, cluster: &mut VirtualCluster<G>, span: Duration) {
        let (end, faults_per_step) =
            (cluster.network.now + span, self.random.random_range(0.01..0.05));
        let mut follow_up = 0.0;
        while cluster.network.now < end {
            cluster.run_for(STEP);
            // A second fault during a recovery is the likeliest to find something.
            follow_up *= 0.9;
            if self.random.random_bool(faults_per_step + follow_up) {
                self.strike(cluster);
                follow_up = 0.04;
            }
            self.cure(cluster, cluster.network.now);
            if self.random.random_bool(0.1) {
                self.restart_the_missing(cluster);
            }
        }
        self.cure(cluster, Time::NEVER);
    }

    pub fn restart_the_missing<G: Game>(&mut self, cluster: &mut VirtualCluster<G>) {
        for &(role, wanted) in &self.wanted {
            let applicants = cluster.applicants.values().filter(|it| it.application.role == role);
            for _ in cluster.running(role).len() + applicants.count()..wanted {
                cluster.launch(role);
            }
        }
    }

    /// A login is known to its gateway, its object server and its node. It lapses only with all three.
    pub fn may_have_lost_a_login<G: Game>(&self, cluster: &VirtualCluster<G>) -> bool {
        let is_fenced = |role| cluster.endings.iter().any(|&(_, its_role, _)| its_role == role);
        [Role::Gateway, Role::ObjectServer, Role::Node]
            .into_iter()
            .all(|role| self.crashes.contains(&role) || is_fenced(role))
    }

    fn choose_victim<G: Game>(&mut self, cluster: &mut VirtualCluster<G>) -> Option<ProcessId> {
        if self.random.random_bool(0.5) {
            let role = self.wanted.choose(&mut self.random)?.0;
            return cluster.running(role).choose(&mut self.random).copied();
        }
        cluster.referee.as_mut()?.delicate = None;
        let limit = cluster.network.now + AMBUSH;
        while cluster.referee.as_ref()?.delicate.is_none() {
            let happening = cluster.network.next_by(limit)?;
            cluster.dispatch(happening);
        }
        let victim = cluster.referee.as_ref()?.delicate?.choose(&mut self.random).copied();
        let lag =
            self.random.random_range(Duration::ZERO..=*cluster.shape.links.cluster_delay.end());
        cluster.run_for(lag);
        victim
    }

    fn strike<G: Game>(&mut self, cluster: &mut VirtualCluster<G>) -> Option<()> {
        let &(fault, name, _) = FAULTS.choose_weighted(&mut self.random, |it| it.2).ok()?;
        let victim = self.choose_victim(cluster)?;
        let (role, random) = (cluster.processes.get(&victim)?.application.role, &mut self.random);
        let (span, who) = (random.random_range(STEP..MAX_FAULT), format!("{role} {victim}"));

        let (what, cure) = match fault {
            Fault::Crash => {
                cluster.kill(victim);
                self.crashes.push(role);
                (format!("{who} crashes"), None)
            }
            Fault::Freeze => {
                cluster.freeze(victim);
                (format!("{who} freezes"), Some(Cure::Thaw(victim)))
            }
            Fault::Partition => {
                let lanes = draw_cuts(cluster, victim, random);
                lanes.iter().for_each(|&(from, to)| cluster.cut(from, to));
                (format!("{who} is cut off on {lanes:?}"), Some(Cure::Mend(lanes)))
            }
            Fault::Delay => {
                cluster.links().cluster_delay = up_to(random, 50..400);
                (format!("links take {:?}", cluster.links().cluster_delay), Some(Cure::Links))
            }
            Fault::SlowStore => {
                cluster.links().store_delay = up_to(random, 200..3000);
                (format!("the store takes {:?}", cluster.links().store_delay), Some(Cure::Links))
            }
            Fault::Loss => {
                cluster.links().datagram_loss = random.random_range(0.2..0.8);
                ("datagrams are lost".into(), Some(Cure::Links))
            }
            Fault::Skew if role == Role::NodeMaster && random.random_bool(0.5) => {
                cluster.skew_store(random.random_range(Duration::ZERO..10 * MAX_FAULT));
                ("the store's clock is set".into(), None)
            }
            Fault::Skew => {
                let (leap, rate) = (*up_to(random, 0..400).end(), random.random_range(0.97..1.03));
                cluster.skew(victim, leap, rate);
                (
                    format!("the clock of {who} leaps {leap:?}, and runs at {rate:.3}"),
                    Some(Cure::Clock(victim)),
                )
            }
            Fault::StoreErrors => {
                cluster.trouble_store(random.random_range(0.2..1.5f64).min(1.0), 0.0);
                ("the store refuses requests".into(), Some(Cure::Store))
            }
            Fault::UnknownCommits => {
                cluster.trouble_store(0.1, random.random_range(0.1..0.7));
                ("the store's answers are lost".into(), Some(Cure::Store))
            }
            Fault::Drain if matches!(role, Role::Node | Role::ObjectServer) => {
                cluster.launch(role);
                cluster.run_for(STEP);
                cluster.ask_master(|master, now| master.drain(now, role, victim).ok())??;
                (format!("another joins, and {who} is drained"), Some(Cure::Kill(victim)))
            }
            Fault::Drain => return None,
            Fault::Hangup => {
                let bots = cluster
                    .clients
                    .iter()
                    .filter(|(_, it)| it.is_connected && it.presence.session.is_some());
                let bot = *Vec::from_iter(bots.map(|(&bot, _)| bot)).choose(random)?;
                cluster.interrupt(bot);
                (format!("player {} loses its connection", cluster.player(bot)), None)
            }
        };
        let at = (cluster.network.now - Time(0)).as_secs_f32();
        let lasting = cure.as_ref().map(|_| format!(", for {:.1} s", span.as_secs_f32()));
        self.trial.story.push(format!("{at:6.2} s  {what}{}", lasting.unwrap_or_default()));
        *self.trial.exercise.faults.entry(name).or_default() += 1;
        self.cures.extend(cure.map(|cure| (cluster.network.now + span, cure)));
        Some(())
    }

    fn cure<G: Game>(&mut self, cluster: &mut VirtualCluster<G>, due_by: Time) {
        for (_, cure) in self.cures.extract_if(.., |(due, _)| *due <= due_by) {
            match cure {
                Cure::Thaw(id) => cluster.thaw(id),
                Cure::Mend(lanes) => {
                    lanes.into_iter().for_each(|(from, to)| cluster.mend(from, to))
                }
                Cure::Links => cluster.network.links = cluster.shape.links.clone(),
                Cure::Clock(id) => cluster.skew(id, Duration::ZERO, 1.0),
                Cure::Store => cluster.trouble_store(0.0, 0.0),
                Cure::Kill(id) => {
                    self.crashes.extend(cluster.processes.get(&id).map(|it| it.application.role));
                    cluster.kill(id)
                }
            }
        }
    }
}

/// Delays up to a limit that is drawn from `millis`.
fn up_to(random: &mut ChaCha8Rng, millis: Range<u64>) -> RangeInclusive<Duration> {
    Duration::ZERO..=Duration::from_millis(random.random_range(millis))
}

/// One way, between the victim and all others or some of them.
fn draw_cuts<G: Game>(
    cluster: &VirtualCluster<G>,
    victim: ProcessId,
    random: &mut ChaCha8Rng,
) -> Vec<Lane> {
    let (share, is_outgoing) =
        (if random.random_bool(0.4) { 1.0 } else { 0.3 }, random.random_bool(0.5));
    let others = cluster.processes.keys().filter(|&&id| id != victim).map(|&id| Place::Process(id));
    let others = others.chain([Place::Store]).filter(|_| random.random_bool(share));
    let victim = Place::Process(victim);
    others.map(|other| if is_outgoing { (victim, other) } else { (other, victim) }).collect()
}
