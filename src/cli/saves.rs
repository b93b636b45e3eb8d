//! `worldmesh saves check`.

use anyhow::ensure;
use worldmesh_game::AnyGame;
use worldmesh_store::{Trial, try_saves};

use super::args::Configuration;
use super::cluster_dir::ClusterDir;
use super::stores::Location;
use super::{counted, say};

pub async fn check(
    game: &AnyGame,
    dir: &ClusterDir,
    configuration: Configuration,
) -> anyhow::Result<()> {
    let setup = configuration.load(game)?;
    let store = Location::of_running(dir, setup.config.store.clone())?;
    let place = store.to_string();
    let trial = move || anyhow::Ok(try_saves(&mut *store.open_to_read()?, &setup)?);
    let Trial { bodies, records, rows, unknown, unfit, problems } =
        tokio::task::spawn_blocking(trial).await??;
    let bodies = if bodies == 1 { "1 body".into() } else { format!("{bodies} bodies") };
    say(format!(
        "Tried {bodies}, {} and {} in {place}.",
        counted(records, "record"),
        counted(rows, "row")
    ));
    if unknown > 0 {
        say(format!(
            "This build lacks the kinds or tables of {}, and would leave them as they are.",
            counted(unknown, "other save")
        ));
    }
    for problem in &problems {
        say(format!("  {}", problem.replace(char::is_control, " ")));
    }
    if unfit > problems.len() as u64 {
        say(format!("  and {} more", unfit - problems.len() as u64));
    }
    ensure!(
        unfit == 0,
        "this build, under this configuration, would refuse {}. Nothing was changed",
        counted(unfit, "save")
    );
    say("Every save fits this build.");
    Ok(())
}
