//! `worldmesh up`.

use std::time::Duration;

use anyhow::bail;
use worldmesh_shared::directory::Role;

use super::args::{Counts, Up};
use super::cluster_dir::ClusterDir;
use super::signals::Signals;
use super::supervisor::Supervisor;
use super::{counted, program, say};
use crate::Game;

/// Keeps a process that cannot start from being restarted in a tight loop.
const RESTART_DELAY: Duration = Duration::from_millis(500);

pub async fn run<G: Game>(game: G, dir: &ClusterDir, up: Up) -> anyhow::Result<()> {
    if up.masters != 1 {
        bail!("--masters must be 1: there are no standby masters yet");
    }
    let (config, mut signals) = (up.configuration.load(game)?.config, Signals::listen()?);
    let mut supervisor = Supervisor::new(dir, up.counts, &up.configuration, &config)?;
    let outcome = tokio::select! {
        outcome = supervise(&mut supervisor, dir, &up) => outcome,
        () = signals.next() => {
            say("Saving and stopping...");
            Ok(())
        }
    };
    outcome.and(supervisor.stop().await)?;
    say("Stopped.");
    Ok(())
}

async fn supervise(supervisor: &mut Supervisor, dir: &ClusterDir, up: &Up) -> anyhow::Result<()> {
    let admin = supervisor.start().await?;
    say(format!("Worldmesh is up, with {}.", describe(up.counts)));
    say(format!("  Admin API  {}/api/v1/cluster", admin.url()));
    say(format!("  Logs       {}", dir.logs().display()));
    let program = program();
    say(format!(
        "Try `{program} status` or `{program} sim crowd` in another terminal. Ctrl-C stops the cluster."
    ));

    while supervisor.is_any_running() {
        let death = supervisor.next_death().await;
        say(&death.description);
        if up.no_restart {
            continue;
        }
        tokio::time::sleep(RESTART_DELAY).await;
        if death.role == Role::NodeMaster {
            say("A new master cannot take over running processes, so all are saved and restarted.");
            supervisor.stop().await.err().into_iter().for_each(say);
            say(format!("Up again, with the admin API at {}.", supervisor.start().await?.url()));
        } else {
            supervisor.spawn(death.post)?;
            say(format!("Started another {}.", death.role));
        }
    }
    bail!("every process has ended")
}

pub fn describe(Counts { nodes, gateways, object_servers }: Counts) -> String {
    let (nodes, gateways) = (counted(nodes, "node"), counted(gateways, "gateway"));
    format!("{nodes}, {gateways}, {} and a master", counted(object_servers, "object server"))
}
