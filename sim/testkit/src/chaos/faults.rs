//! Each kind of fault that chaos brings, and what ends it.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_bots::excuses::{FaultEffect, FaultScope};
use worldmesh_game::Hook;

use super::super::network::Lane;
use super::super::processes::AnyCore;
use super::super::slowness::HangingHook;
use super::super::{Place, Simulation};

pub const MAX_FAULT: Duration = Duration::from_secs(6);
/// How long a drain waits for the process that is to take over.
const RELIEF: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Crash,
    LostMachine,
    Reset,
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
    SlowTicks,
    HangingHook,
    RefusedMail,
    FullDisk,
    Restart,
}

/// Each with its name in the summary, and how often it is drawn.
pub const FAULTS: [(Fault, &str, u32); 18] = [
    (Fault::Crash, "crashes", 12),
    (Fault::LostMachine, "lost machines", 6),
    (Fault::Reset, "link resets", 6),
    (Fault::Freeze, "freezes", 12),
    (Fault::Partition, "one-way partitions", 12),
    (Fault::Delay, "delays", 3),
    (Fault::Loss, "losses", 3),
    (Fault::Skew, "clock skews", 6),
    (Fault::SlowStore, "slow stores", 3),
    (Fault::StoreErrors, "store errors", 3),
    (Fault::UnknownCommits, "unknown commits", 6),
    (Fault::Drain, "drains", 9),
    (Fault::Hangup, "lost connections", 3),
    (Fault::SlowTicks, "slow ticks", 9),
    (Fault::HangingHook, "hanging hooks", 6),
    (Fault::RefusedMail, "refused mail", 6),
    (Fault::FullDisk, "full disks", 3),
    (Fault::Restart, "whole restarts", 1),
];

/// What ends a fault.
pub enum Repair {
    Thaw(ProcessId),
    Mend(Vec<Lane>),
    Links,
    Clock(ProcessId),
    Store,
    Pace(ProcessId),
    Mail(ProcessId),
}

/// Returns what has happened, and its cure. `None` if it cannot be done just now.
pub fn inflict(
    fault: Fault,
    victim: ProcessId,
    cluster: &mut Simulation,
    random: &mut ChaCha8Rng,
) -> Option<(String, Option<Repair>)> {
    let role = cluster.processes.get(&victim)?.application.role;
    let who = format!("{role} {victim}");
    Some(match fault {
        Fault::Crash => {
            cluster.kill(victim);
            (format!("{who} crashes"), None)
        }
        Fault::LostMachine => {
            cluster.lose_machine(victim);
            (format!("{who} is lost with its machine"), None)
        }
        Fault::Reset => {
            let others =
                cluster.processes.keys().filter(|&&id| id != victim && random.random_bool(0.7));
            let others = Vec::from_iter(others.copied());
            for &other in &others {
                cluster.reset_links(victim, other);
            }
            (format!("the links of {who} to {} others are reset", others.len()), None)
        }
        Fault::Freeze => {
            cluster.freeze(victim);
            (format!("{who} freezes"), Some(Repair::Thaw(victim)))
        }
        Fault::Partition => {
            let lanes = draw_cuts(cluster, victim, random);
            for &(from, to) in lanes.iter() {
                cluster.cut(from, to);
            }
            (format!("{who} is cut off on {lanes:?}"), Some(Repair::Mend(lanes)))
        }
        Fault::Delay => {
            cluster.links().cluster_delay = up_to(random, 50..400);
            cluster.begin_fault(FaultScope::Links, FaultEffect::Delay);
            (format!("links take {:?}", cluster.links().cluster_delay), Some(Repair::Links))
        }
        Fault::SlowStore => {
            cluster.links().store_delay = up_to(random, 200..3000);
            cluster.note_store_health();
            (format!("the store takes {:?}", cluster.links().store_delay), Some(Repair::Links))
        }
        Fault::Loss => {
            cluster.links().datagram_loss = random.random_range(0.2..0.8);
            cluster.begin_fault(FaultScope::Clients, FaultEffect::Delay);
            ("datagrams are lost".into(), Some(Repair::Links))
        }
        Fault::Skew if role == Role::NodeMaster && random.random_bool(0.5) => {
            cluster.skew_store(random.random_range(Duration::ZERO..10 * MAX_FAULT));
            ("the store's clock is set".into(), None)
        }
        Fault::Skew => {
            let leap = *up_to(random, 0..400).end();
            let rate = random.random_range(0.97..1.03);
            cluster.skew(victim, leap, rate);
            (
                format!("the clock of {who} leaps {leap:?}, and runs at {rate:.3}"),
                Some(Repair::Clock(victim)),
            )
        }
        Fault::StoreErrors => {
            cluster.trouble_store(random.random_range(0.2..1.5f64).min(1.0), 0.0);
            ("the store refuses requests".into(), Some(Repair::Store))
        }
        Fault::UnknownCommits => {
            cluster.trouble_store(0.1, random.random_range(0.1..0.7));
            ("the store's answers are lost".into(), Some(Repair::Store))
        }
        Fault::FullDisk => {
            cluster.fill_disk();
            ("the store's disk is full".into(), Some(Repair::Store))
        }
        Fault::Drain => {
            let pid = cluster.launch(role);
            let has_joined =
                cluster.run_until(RELIEF, |cluster| !cluster.applicants.contains_key(&pid));
            if role != Role::NodeMaster && !has_joined || !cluster.processes.contains_key(&victim) {
                return None;
            }
            cluster.retire(victim);
            (format!("another joins, and {who} drains"), None)
        }
        Fault::SlowTicks if role == Role::NodeMaster => return None,
        Fault::SlowTicks => {
            let tick = Duration::from_secs_f64(0.06 * random.random_range(0.0..5.0f64).exp2());
            cluster.slow_down(victim, tick);
            (
                format!("each tick of {who} takes {} ms", tick.as_millis()),
                Some(Repair::Pace(victim)),
            )
        }
        Fault::HangingHook => {
            let AnyCore::Node(node) = &mut cluster.processes.get_mut(&victim)?.core else {
                return None;
            };
            let bodies = node
                .role_logic()
                .bodies()
                .map(|(body, _)| body)
                .filter(|body| !body.id.is_player());
            let call = Vec::from_iter(bodies)
                .choose(random)
                .filter(|_| cluster.hanging_hook.is_none())?
                .call_of(Hook::Tick);
            cluster.hanging_hook = Some(HangingHook { call, victims: Vec::new() });
            (format!("the `tick` hook of body {} hangs, first on {who}", call.entity), None)
        }
        Fault::RefusedMail => {
            cluster.processes.get_mut(&victim)?.core.guard()?.refuses_mail = true;
            (format!("the hooks on {who} refuse mail"), Some(Repair::Mail(victim)))
        }
        Fault::Restart => {
            cluster.applicants.clear();
            for id in Vec::from_iter(cluster.processes.keys().copied()) {
                cluster.kill(id);
            }
            ("every process crashes".into(), None)
        }
        Fault::Hangup => {
            let bots = cluster
                .clients
                .iter()
                .filter(|(_, it)| it.is_connected && it.connection.session().is_some());
            let bot = *Vec::from_iter(bots.map(|(&bot, _)| bot)).choose(random)?;
            cluster.interrupt(bot);
            (format!("player {} loses its connection", cluster.player(bot)), None)
        }
    })
}

pub fn heal(cure: Repair, cluster: &mut Simulation) {
    match cure {
        Repair::Thaw(id) => cluster.thaw(id),
        Repair::Mend(lanes) => {
            for (from, to) in lanes {
                cluster.mend(from, to);
            }
        }
        Repair::Links => {
            cluster.network.links = cluster.shape.links.clone();
            cluster.end_fault(FaultScope::Links, FaultEffect::Delay);
            cluster.end_fault(FaultScope::Clients, FaultEffect::Delay);
            cluster.note_store_health();
        }
        Repair::Clock(id) => cluster.skew(id, Duration::ZERO, 1.0),
        Repair::Store => cluster.trouble_store(0.0, 0.0),
        Repair::Pace(id) => cluster.slow_down(id, Duration::ZERO),
        Repair::Mail(id) => {
            if let Some(guard) = cluster.processes.get_mut(&id).and_then(|it| it.core.guard()) {
                guard.refuses_mail = false;
            }
        }
    }
}

/// Delays up to a limit that is drawn from `millis`.
fn up_to(random: &mut ChaCha8Rng, millis: Range<u64>) -> RangeInclusive<Duration> {
    Duration::ZERO..=Duration::from_millis(random.random_range(millis))
}

/// One way, between the victim and all others or some of them.
fn draw_cuts(cluster: &Simulation, victim: ProcessId, random: &mut ChaCha8Rng) -> Vec<Lane> {
    let share = if random.random_bool(0.4) { 1.0 } else { 0.3 };
    let is_outgoing = random.random_bool(0.5);
    let others = cluster.processes.keys().filter(|&&id| id != victim).map(|&id| Place::Process(id));
    let others =
        others.chain([Place::Store, Place::StoreReader]).filter(|_| random.random_bool(share));
    let victim = Place::Process(victim);
    others.map(|other| if is_outgoing { (victim, other) } else { (other, victim) }).collect()
}
