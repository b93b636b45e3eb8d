//! `sim chaos`: each seed makes a cluster, plays a game on it under faults, heals them, and requires that
//! all comes right again.

mod calm;
mod faults;
mod moderation;
mod patches;
mod scheduler;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use worldmesh_base::id::scramble;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_bots::scenario::{Crowd, Part, Scenario, Stage, StageInternals, set_visit};
use worldmesh_bots::{Report, scenario};
use worldmesh_cluster::process::Ending;
use worldmesh_game::{Random, Setup};

use super::{Links, Shape, Simulation};
pub use moderation::Moderation;
use scheduler::FaultScheduler;

/// How long faults go on.
const STORM: Duration = Duration::from_secs(30);

/// How often each thing has really happened, by name.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Coverage {
    pub faults: BTreeMap<&'static str, u64>,
    pub engine: BTreeMap<&'static str, u64>,
    /// What the scenarios' audits have counted.
    pub game: BTreeMap<String, u64>,
}

impl Coverage {
    pub fn add(&mut self, other: Self) {
        fn add<K: Ord>(totals: &mut BTreeMap<K, u64>, more: BTreeMap<K, u64>) {
            for (name, count) in more {
                *totals.entry(name).or_default() += count;
            }
        }
        add(&mut self.faults, other.faults);
        add(&mut self.engine, other.engine);
        add(&mut self.game, other.game);
    }
}

/// What came of one seed.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct SeedOutcome {
    /// The cluster's shape and each fault, a line each.
    pub story: Vec<String>,
    pub simulated: Duration,
    pub exercise: Coverage,
    /// Its violations are the trial's.
    pub report: Report,
}

pub struct Chaos {
    setup: Arc<Setup>,
    scenarios: Vec<Box<dyn Scenario>>,
}

/// For a game that has no scenario of its own.
struct Wander;

impl Scenario for Wander {
    fn name(&self) -> &'static str {
        "wander"
    }

    fn about(&self) -> &'static str {
        "Bots spread evenly, and keep moving"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        scenario::wander(stage.ground().clone(), stage.players.len(), stage.seed)
    }
}

impl Chaos {
    /// A few bots make too little load to be balanced otherwise.
    pub const SETTING: &str = "balance.min_load=0.0002";

    /// The seeds take turns at the scenarios.
    pub fn new(setup: Setup, mut scenarios: Vec<Box<dyn Scenario>>) -> Self {
        if scenarios.is_empty() {
            scenarios.push(Box::new(Wander));
        }
        Self { setup: setup.into(), scenarios }
    }

    /// The same seed always gives the same trial.
    pub fn run(&mut self, seed: u64) -> SeedOutcome {
        let mut trial = SeedOutcome::default();
        let turn = (seed % self.scenarios.len() as u64) as usize;
        let play = || play(self.setup.clone(), &mut *self.scenarios[turn], seed, &mut trial);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(play)) {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            trial
                .report
                .violations
                .push(format!("a panic: {}", text.unwrap_or("it gave no reason")));
        }
        trial
    }
}

fn play(setup: Arc<Setup>, scenario: &mut dyn Scenario, seed: u64, trial: &mut SeedOutcome) {
    let mut random = ChaCha8Rng::seed_from_u64(scramble(seed));
    let mut shape = draw_shape(&mut random).seed(seed);
    // Only so many gateways follow ground.
    if seed % 11 == 10 {
        shape = shape.gateways(4);
    }
    // Seven, so that every scenario meets the pools.
    if seed % 7 < 2 {
        let pools = setup.world.rules.record_kinds.iter().filter_map(|kind| kind.pool.as_deref());
        for pool in BTreeSet::from_iter(pools) {
            shape = shape.pool(pool);
        }
    }
    let masters = random.random_range(1..=2);
    let Shape { nodes, gateways, .. } = shape;
    let object_servers = shape.object_servers + shape.pools.len();
    trial.story.push(format!(
        "nodes {nodes}, gateways {gateways}, object servers {object_servers}, masters {masters}"
    ));
    let mut cluster = Simulation::of(setup, shape);
    cluster.expect_faults();
    cluster.stand_ins.extend(scenario.stand_ins());
    for _ in 1..masters {
        cluster.launch(Role::NodeMaster);
    }

    let stage = cluster.stage(random.random_range(8..=12));
    let mut parts = scenario.cast(&stage);
    let first_extra = parts.len();
    parts.extend(extras(&stage, &mut random));
    let mut moderation = Moderation::new(seed, first_extra..parts.len());
    cluster.cast(parts);
    cluster.run_for(Duration::from_secs(1));

    let mut wanted = vec![
        (Role::NodeMaster, masters),
        (Role::Node, nodes),
        (Role::ObjectServer, object_servers),
        (Role::Gateway, gateways),
    ];
    wanted.extend(cluster.setup.world.has_maps().then_some((Role::MapServer, 1)));
    let mut scheduler = FaultScheduler::new(random, wanted, trial);
    scheduler.cause_faults(&mut cluster, STORM, |cluster| moderation.step(cluster));
    let (mut violations, probation) = cluster.converge(|cluster| {
        scheduler.restart_the_missing(cluster);
        scheduler.tidy_up(cluster);
    });
    violations.extend(scheduler.violations());
    violations.extend(moderation.check(&mut cluster, &mut trial.exercise));
    violations.extend(cluster.check_watchers());
    violations.extend(cluster.check_doors_settle());
    cluster.run_until(Duration::from_secs(2), |cluster| cluster.miscounted_spawns().is_none());
    violations.extend(cluster.miscounted_spawns());
    let mut report = cluster.finish_with(scenario);
    violations.extend(probation.and_then(|span| cluster.check_flickers(span)));
    violations.extend(cluster.check_leftovers());
    violations.extend(cluster.check_timers_and_jobs());
    violations.extend(cluster.check_indexes());
    violations.extend(cluster.check_ledger());
    let late = cluster.referee.iter().flat_map(|referee| referee.violations());
    violations.extend(late.filter(|violation| !report.violations.contains(violation)));
    report.violations.extend(violations);

    let seen = cluster.referee.as_ref().map(|referee| referee.seen).unwrap_or_default();
    trial.exercise.engine.extend([
        ("handoffs", seen.handoffs),
        ("bundles between nodes", seen.bundles),
        ("markers answered", seen.markers),
        ("bodies restored", seen.restores),
        ("shard takeovers", seen.takeovers),
        ("master successions", seen.successions),
        (
            "processes fenced",
            cluster.endings.iter().filter(|it| it.2 == Ending::Fenced).count() as u64,
        ),
        ("writes fenced", seen.fenced_writes),
        ("commits in doubt", seen.commits_in_doubt),
        ("commits that followed another", seen.overlapping_commits),
        ("rows written", seen.rows_written),
        ("watches begun or ended", seen.watches_changed),
        ("timers fired", seen.timers_fired),
        ("jobs started", seen.jobs),
        ("frames stored", cluster.referee.as_ref().map_or(0, |it| it.frames.count() as u64)),
        ("doors set", cluster.referee.as_ref().map_or(0, |it| it.doors.count() as u64)),
        ("editions begun", cluster.referee.as_ref().map_or(0, |it| it.editions.switches)),
        (
            "processes that waited at a switch",
            cluster.referee.as_ref().map_or(0, |it| it.editions.waiting_processes()),
        ),
        ("clients resumed", report.resumes),
        ("logins lapsed", report.disconnects),
        ("logins queued", report.queued),
    ]);
    trial.exercise.game = report.counts.clone();
    trial.simulated = cluster.network.now - Time(0);
    trial.report = report;
}

fn draw_shape(random: &mut ChaCha8Rng) -> Shape {
    let mut up_to = |limit| Duration::ZERO..=Duration::from_millis(random.random_range(1..=limit));
    let cluster_delay = up_to(15);
    let client_delay = up_to(80);
    let store_delay = up_to(40);
    let links = Links {
        cluster_delay,
        client_delay,
        store_delay,
        datagram_loss: random.random_range(0.0..0.05),
    };
    Shape { links, ..Shape::default() }
        .nodes(random.random_range(2..=5))
        .gateways(random.random_range(1..=3))
        .object_servers(random.random_range(1..=3))
}

/// Bots that pace the borders, and a crowd. Some of them log in and out while the faults go on.
fn extras(stage: &Stage, random: &mut ChaCha8Rng) -> Vec<Part> {
    let at = Random::seeded(stage.seed).point_in(stage.bounds);
    let radius = random.random_range(10.0..40.0);
    let disperse_after = Some(random.random_range(STORM / 4..STORM));
    let mut parts = scenario::border(stage.ground().clone(), 6, stage.seed);
    parts.extend(scenario::crowd(
        stage.ground().clone(),
        random.random_range(6..=12),
        stage.seed,
        Crowd { at, radius, disperse_after },
    ));
    for part in parts.iter_mut().step_by(3) {
        let joins = random.random_range(Duration::ZERO..STORM / 2);
        let leaves = random.random_bool(0.7).then(|| random.random_range(joins..STORM));
        set_visit(part, joins, leaves);
    }
    parts
}
