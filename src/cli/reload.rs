//! `worldmesh reload`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use worldmesh_admin_api as api;
use worldmesh_bots::{Admin, AdminError};
use worldmesh_game::Scripts;

use super::say;

/// Longer than the master waits for a process to get ready.
const PATIENCE: Duration = Duration::from_secs(90);
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// It blocks.
pub fn run(admin: &Admin, folder: Option<&Path>, dry_run: bool) -> anyhow::Result<()> {
    let scripts = folder.map(Scripts::read).transpose().map_err(|why| anyhow!(why))?;
    let files = scripts.map(|scripts| scripts.0);
    let running = admin.get::<api::Scripts>("scripts")?.edition;
    let refusal = |why| anyhow!("{why} (edition {running} keeps running)");
    let ask = |dry_run| {
        admin.post::<api::Reloaded>("reload", &api::Reload { files: files.clone(), dry_run })
    };
    let explain = |error| match error {
        AdminError::Refused { status: 400, why, .. } => refusal(why),
        error => error.into(),
    };
    let plan = ask(true).map_err(explain)?;
    tell(&plan);
    if dry_run {
        say(format!("That was a dry run: edition {running} keeps running."));
        return Ok(());
    }
    match ask(false) {
        Ok(outcome) if outcome.changes.is_empty() => {
            say(format!("Nothing has changed: edition {running} keeps running."));
            return Ok(());
        }
        // If the master has died, the next one knows whether the switch was made.
        Ok(_) | Err(AdminError::Unreachable { .. }) => {}
        Err(error) => return Err(explain(error)),
    }
    let api::Scripts { edition, from_tick, .. } = wait_for_switch(admin)?;
    if edition == plan.latest.edition {
        let why = admin.get::<api::Editions>("editions")?.refusal;
        bail!(refusal(
            why.unwrap_or_else(|| "the master has changed meanwhile: reload again".into())
        ));
    }
    say(format!("Edition {edition} runs everywhere since tick {from_tick}."));
    Ok(())
}

fn tell(api::Reloaded { changes, left_for_restart, .. }: &api::Reloaded) {
    say(if changes.is_empty() { "The files are as the cluster has them." } else { "The patch" });
    for change in changes {
        say(format!("  {change}"));
    }
    for key in left_for_restart {
        say(format!("`{key}` cannot change during play: each process reads it as it starts."));
    }
}

fn wait_for_switch(admin: &Admin) -> anyhow::Result<api::Scripts> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match admin.get::<api::Scripts>("scripts") {
            Ok(latest) if latest.running => return Ok(latest),
            Ok(api::Scripts { behind, .. }) => {
                ensure!(
                    Instant::now() < deadline,
                    "the patch still waits for the processes {behind:?}"
                )
            }
            Err(error) => ensure!(Instant::now() < deadline, error),
        }
        std::thread::sleep(LOOK_INTERVAL);
    }
}
