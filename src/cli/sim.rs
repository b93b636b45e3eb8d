//! `worldmesh sim`.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use worldmesh_admin_api::{Cluster, Region};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::EntityId;
use worldmesh_bots::scenario::{Crowd, Part, Stage, StageInternals};
use worldmesh_bots::{
    Books, BooksInternals, Ground, Latency, Phase, Progress, Report, Swarm, Trace, audited,
    scenario,
};
use worldmesh_transport::random_bytes;

use super::args::{MAX_BOTS, Scenario, SimOptions};
use super::cluster_dir::ClusterDir;
use super::run_page::RunPage;
use super::say;

const DEFAULT_BOTS: u32 = 100;
const DEFAULT_DURATION: Duration = Duration::from_secs(30);

/// Made before a run, so that a path that cannot be written does not cost all of it.
pub struct ReportFile(Option<File>);

impl ReportFile {
    pub fn create(path: Option<&Path>) -> anyhow::Result<Self> {
        let create = |path: &Path| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        path.map(create).transpose().map(Self)
    }

    pub fn write(self, report: &impl serde::Serialize) -> anyhow::Result<()> {
        self.write_text(&serde_json::to_string_pretty(report)?)
    }

    fn write_text(self, text: &str) -> anyhow::Result<()> {
        if let Some(mut file) = self.0 {
            writeln!(file, "{text}").context("cannot write the report")?;
        }
        Ok(())
    }
}

pub async fn run(
    dir: &ClusterDir,
    options: SimOptions,
    scenario: Option<Scenario>,
    mut own: Option<Box<dyn scenario::Scenario>>,
) -> anyhow::Result<()> {
    let trace = match &scenario {
        Some(Scenario::Replay { file, check: true, .. }) => {
            say(Trace::read(file)?);
            return Ok(());
        }
        Some(Scenario::Replay { file, .. }) => Some(Trace::read(file)?),
        _ => None,
    };
    let admin = options.target.admin(dir)?;
    let first_player = options.first_player.map_or_else(unused_players, EntityId);
    let ground = Ground::of_cluster(&admin)?;
    let regions = admin.get::<Vec<Region>>("regions")?;
    let bots = options.bots.unwrap_or(DEFAULT_BOTS) as usize;
    let stage = Stage::new(first_player, bots, options.seed, ground.clone(), &regions);
    let name = scenario
        .as_ref()
        .map(Scenario::name)
        .or(own.as_ref().map(|own| own.name()))
        .unwrap_or_default();
    let (parts, natural_duration) = match (scenario, &mut own) {
        (Some(scenario), _) => cast(&stage, &regions, &options, scenario, trace)?,
        (None, own) => (own.as_mut().context("name a scenario")?.cast(&stage), DEFAULT_DURATION),
    };
    let report_file = ReportFile::create(options.report.as_deref())?;
    let page_file = ReportFile::create(options.html.as_deref())?;
    let mut page = RunPage::default();

    let bots = parts.len();
    let duration = options.duration.unwrap_or(natural_duration);
    let bar = ProgressBar::new(duration.as_secs())
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} s  {msg}")?);
    let swarm = Swarm {
        admin: admin.clone(),
        ground,
        parts,
        duration,
        max_gap: options.max_gap,
        warm_up: options.warm_up,
        expects_faults: options.expect_faults,
        transport: options.transport.into(),
        first_player,
    };
    let watch = async |progress| {
        page.note(&progress);
        show(&bar, &progress, bots)
    };
    let mut report = swarm.run(watch).await?;
    if let Some(own) = &mut own {
        bar.set_message("auditing the store");
        report = audited(report, &mut **own, |scenario, waits| {
            std::thread::sleep(Duration::from_secs(waits.into()));
            scenario.audit(&mut Books::of_cluster(&admin))
        })?;
    }
    bar.finish_and_clear();

    report_file.write(&report)?;
    page_file.write_text(&page.render(name, &report))?;
    print(&report);
    verdict(&report)
}

/// The bots' parts, and how long they play unless told otherwise.
fn cast(
    stage: &Stage,
    regions: &[Region],
    options: &SimOptions,
    scenario: Scenario,
    trace: Option<Trace>,
) -> anyhow::Result<(Vec<Part>, Duration)> {
    let bounds = stage.bounds;
    let bots = stage.players.len();
    let seed = stage.seed;
    let parts = match scenario {
        Scenario::Wander => scenario::wander(stage.ground().clone(), bots, seed),
        Scenario::Crowd { at, radius, disperse_after } => {
            let at = at.or(Crowd::default_place(regions)).context("the cluster has no node")?;
            ensure!(
                bounds.grown(1).contains(at),
                "--at lies outside the world, whose bounds are {:?}",
                bounds.to_units()
            );
            let radius = radius.map_or(Crowd::DEFAULT_RADIUS, |radius| radius as f32);
            scenario::crowd(
                stage.ground().clone(),
                bots,
                seed,
                Crowd { at, radius, disperse_after },
            )
        }
        Scenario::Border => {
            ensure!(stage.regions.len() > 1, "there is no border: it takes two nodes");
            scenario::border(stage.ground().clone(), bots, seed)
        }
        Scenario::Replay { speed, fit, .. } => {
            let mut trace = trace.context("a replay has a trace")?;
            trace.truncate(options.bots.map_or(usize::MAX, |bots| bots as usize));
            ensure!(
                trace.ids() <= MAX_BOTS as usize,
                "the trace has over {MAX_BOTS} ids: take fewer with --bots"
            );
            let extent = Rect::from_units(trace.extent());
            if fit {
                trace.fit(bounds);
            } else if bounds.union(extent) != bounds {
                eprintln!(
                    "warning: the trace leaves the world, and bots will stop at its edge; --fit would scale it"
                );
            }
            let duration = Duration::from_secs_f64((trace.seconds() / speed).min(1e9));
            return Ok((scenario::replay(trace, bounds, speed), duration));
        }
        Scenario::Chaos { .. } => unreachable!("it runs on the virtual clock"),
    };
    Ok((parts, DEFAULT_DURATION))
}

/// The first of a block of ids that no one is likely to use.
pub fn unused_players() -> EntityId {
    EntityId((u64::from(u32::from_le_bytes(random_bytes())) + 1) * 1_000_000)
}

fn show(bar: &ProgressBar, progress: &Progress, bots: usize) {
    let Cluster { handoffs, imbalance, .. } = &progress.cluster;
    let present = progress.bots.len();
    let queue = match progress.cluster.queued {
        0 => String::new(),
        count => format!(", {count} in the queue"),
    };
    bar.set_position(progress.elapsed.as_secs().min(bar.length().unwrap_or(0)));
    bar.set_message(match progress.phase {
        Phase::Joining => format!("{present} of {bots} bots are in{queue}"),
        Phase::Running => {
            format!("{present} bots{queue}, {handoffs} handoffs, imbalance {imbalance:.2}")
        }
        _ => "comparing views".into(),
    });
}

fn print(report: &Report) {
    let Report {
        bots,
        connected,
        disconnects,
        handoffs,
        layout_changes,
        flickers,
        jumps,
        view_errors,
        ..
    } = report;
    let Report {
        inputs_lost,
        inputs_repeated,
        longest_gap_ms,
        snapshot_hz,
        near_hz,
        oldest_update_ms,
        ..
    } = report;
    let Latency { p50, p99, max, .. } = report.input_latency_ms;
    let imbalance = report
        .imbalance_median
        .map_or("not sampled under 10 s".into(), |median| format!("{median:.2} (median)"));
    say(format!(
        "Bots     {connected} of {bots} got in, {disconnects} dropped, {} resumed ({} when asked to)",
        report.resumes, report.moves
    ));
    if report.queued > 0 {
        say(format!(
            "Queue    {} had to wait, and {} were still waiting at the end",
            report.queued, report.waiting
        ));
    }
    if report.deaths > 0 || report.slowest_pace < 1.0 {
        say(format!(
            "Strain   deaths {}, the slowest node ran {:.0}% of its ticks",
            report.deaths,
            report.slowest_pace * 100.0
        ));
    }
    say(format!(
        "Cluster  handoffs {handoffs}, layout changes {layout_changes}, imbalance {imbalance}"
    ));
    say(format!(
        "Seams    flickers {flickers}, jumps {jumps}, view errors {view_errors}, longest gap {longest_gap_ms:.0} ms"
    ));
    say(format!(
        "Inputs   lost {inputs_lost}, repeated {inputs_repeated}, latency {p50:.0} ms (p99 {p99:.0}, max {max:.0})"
    ));
    say(format!(
        "Views    {:.0} bodies at {snapshot_hz:.1} Hz, the nearest at {near_hz:.1} Hz, the stalest {oldest_update_ms:.0} ms old",
        report.visible_mean
    ));
    say(format!(
        "Traffic  {:.0} bytes a second for each client, {} at most",
        report.bytes_per_client_second, report.bytes_per_client_second_max
    ));
    if report.matches > 0 {
        let Latency { p50, p99, .. } = report.match_wait_ms;
        say(format!(
            "Matches  {} played, after waits of {p50:.0} ms (p99 {p99:.0})",
            report.matches
        ));
    }
    if report.transactions + report.audit_errors > 0 {
        let counts =
            report.counts.iter().map(|(name, count)| format!("{} {count}", name.replace('_', " ")));
        say(format!(
            "Audit    transactions {}, errors {}",
            report.transactions, report.audit_errors
        ));
        say(format!("         {}", Vec::from_iter(counts).join(", ")));
    }
}

pub fn verdict(report: &Report) -> anyhow::Result<()> {
    if !report.violations.is_empty() {
        bail!("promises were broken: {}", report.violations.join("; "));
    }
    say("Every promise held.");
    Ok(())
}
