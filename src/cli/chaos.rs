//! `worldmesh sim chaos`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use worldmesh_game::{AnyGame, quieten_hook_panics};
use worldmesh_testkit::{Chaos, Coverage};

use super::args::Configuration;
use super::sim::ReportFile;
use super::{counted, program, say};
use crate::testing::Scenario;

pub fn run(
    game: &AnyGame,
    scenarios: Vec<Box<dyn Scenario>>,
    seeds: Range<u64>,
    configuration: Configuration,
    report: Option<PathBuf>,
) -> anyhow::Result<()> {
    let setup = configuration.with_default(Chaos::SETTING).load(game)?;
    let mut chaos = Chaos::new(setup, scenarios);
    let report = ReportFile::create(report.as_deref())?;
    quieten_hook_panics();
    let count = seeds.end - seeds.start;
    let style = "{bar:30} {pos}/{len} seeds, {eta} left";
    let bar = ProgressBar::new(count).with_style(ProgressStyle::with_template(style)?);
    let mut exercise = Coverage::default();
    let mut simulated = Duration::ZERO;
    let mut failures = Vec::new();
    for seed in bar.wrap_iter(seeds) {
        let trial = chaos.run(seed);
        let violations =
            Vec::from_iter(trial.report.violations.iter().map(|it| format!("seed {seed}: {it}")));
        bar.suspend(|| trial.story.iter().filter(|_| count == 1).chain(&violations).for_each(say));
        failures.extend((!violations.is_empty()).then_some((seed, violations)));
        simulated += trial.simulated;
        exercise.add(trial.exercise);
    }
    bar.finish_and_clear();

    let Coverage { faults, engine, game } = exercise;
    let seconds = simulated.as_secs_f64();
    say(format!(
        "{}, with {:.0} s of simulated time each",
        counted(count, "seed"),
        seconds / count as f64
    ));
    say(format!("{:<34}{:>10}{:>10}", "", "IN ALL", "A SEED"));
    print("Faults", Some(faults.values().sum()), &faults, count);
    print("The engine", None, &engine, count);
    print("The game's audits", None, &game, count);
    let violations = Vec::from_iter(failures.iter().flat_map(|(_, violations)| violations));
    report.write(&json!({
        "seeds": count, "simulated_s": seconds, "faults": faults, "engine": engine, "counts": game,
        "violations": violations,
    }))?;
    if let Some((first, _)) = failures.first() {
        let replay = format!("{} sim chaos --seeds {first}..{}", program(), first + 1);
        bail!(
            "promises were broken by {}, first by seed {first}. `{replay}` replays it",
            counted(failures.len(), "seed")
        );
    }
    say("Every promise held.");
    Ok(())
}

fn print(heading: &str, total: Option<u64>, counts: &BTreeMap<impl Display, u64>, seeds: u64) {
    let row = |name: String, count: u64| {
        say(format!("{name:<34}{count:>10}{:>10.1}", count as f64 / seeds as f64))
    };
    match total {
        Some(total) => row(heading.into(), total),
        None if counts.is_empty() => {}
        None => say(heading),
    }
    for (name, &count) in counts.iter() {
        row(format!("  {name}").replace('_', " "), count);
    }
}
