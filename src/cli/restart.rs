//! The rolling restart. `worldmesh restart` asks `up` for one with SIGUSR1, and follows the file in which `up`
//! tells how it goes.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, bail};
use rustix::process::{Signal, kill_process};
use worldmesh_base::role::Role;

use super::cluster_dir::ClusterDir;
use super::restarter::Restarter;
use super::say;

/// A build that does not fit is refused as the first spare joins, before anything has been stopped.
const ORDER: [Role; 6] =
    [Role::Node, Role::ObjectServer, Role::MapServer, Role::Gateway, Role::Login, Role::NodeMaster];
const FILE: &str = "restart.txt";
const DONE: &str = "Every process has been replaced.";
const FAILED: &str = "The restart has stopped: ";
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

pub async fn ask(dir: &ClusterDir) -> anyhow::Result<()> {
    let up = dir.up()?;
    let path = dir.0.join(FILE);
    let file = File::options().create(true).append(true).open(&path);
    let file = file.with_context(|| format!("cannot write {}", path.display()))?;
    file.try_lock().ok().context("a restart is under way already")?;
    file.set_len(0)?;
    // From here `up` holds the lock, which outlasts this command if it is interrupted.
    drop(file);
    kill_process(up, Signal::USR1).context("cannot reach `up`")?;
    let mut told = 0;
    while dir.up().is_ok() {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let text = fs::read_to_string(&path)?;
        for line in text.split_inclusive('\n').skip(told).filter_map(|line| line.strip_suffix('\n'))
        {
            if let Some(why) = line.strip_prefix(FAILED) {
                bail!("the restart has stopped, and the rest of the cluster runs on: {why}");
            }
            say(line);
            told += 1;
            if line == DONE {
                return Ok(());
            }
        }
    }
    bail!("the cluster has stopped")
}

/// The part that `up` plays.
pub async fn roll(restarter: &mut Restarter<'_>, dir: &ClusterDir) {
    let mut file = File::create(dir.0.join(FILE)).and_then(|file| file.lock().map(|()| file));
    let mut tell = |line: &str| {
        say(line);
        if let Ok(file) = &mut file {
            let _ = writeln!(file, "{line}");
        }
    };
    for role in ORDER {
        if let Err(error) = replace_all(restarter, role, &mut tell).await {
            return tell(&format!("{FAILED}{error:#}"));
        }
    }
    tell(DONE);
}

/// A spare takes the work meanwhile, so that the role never has less room than usual.
async fn replace_all(
    restarter: &mut Restarter<'_>,
    role: Role,
    tell: &mut impl FnMut(&str),
) -> anyhow::Result<()> {
    let slots = restarter.slots(role);
    let needs_spare = match role {
        Role::Node | Role::ObjectServer | Role::MapServer => !slots.is_empty(),
        // A spare's port may not be open to clients.
        Role::Gateway => slots.len() == 1,
        // Play goes on without these, and whoever needs one looks for it at its old port.
        Role::Login | Role::NodeMaster => false,
    };
    let spare = if needs_spare { Some(restarter.add(role).await?) } else { None };
    for slot in slots {
        let outcome = async { restarter.empty(slot).await.and(restarter.fill(slot).await) }.await;
        if outcome.is_err() && restarter.supervisor.slots[slot].pid().is_none() {
            restarter.restart_soon(slot);
        }
        outcome?;
        tell(&format!("Replaced {}.", restarter.supervisor.slots[slot].name));
    }
    match spare {
        Some(spare) => restarter.remove(spare).await,
        None => Ok(()),
    }
}
