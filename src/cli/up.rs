//! `worldmesh up`.

use std::time::{Duration, Instant};

use anyhow::bail;
use futures_util::FutureExt;
use tokio::signal::unix::{SignalKind, signal};
use worldmesh_admin_api as api;
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;
use worldmesh_config::Config;
use worldmesh_game::{AnyGame, Setup};

use super::args::{Counts, Up};
use super::cluster_dir::{ClusterDir, ClusterFile};
use super::restarter::Restarter;
use super::scaling::Scaling;
use super::signals::Signals;
use super::supervisor::Supervisor;
use super::{counted, program, restart, say, watch};

/// A patch may bring the game's first map, which needs a map server.
const MAP_LOOK_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(game: &AnyGame, dir: &ClusterDir, mut up: Up) -> anyhow::Result<()> {
    let scaling = Scaling::new(&mut up)?;
    let Setup { config, world, .. } = up.configuration.load(game)?;
    let awaits_map = up.counts.map_servers.is_none() && !world.has_maps();
    up.counts = up.counts.for_world(&world);
    let mut signals = Signals::listen()?;
    let mut supervisor = Supervisor::new(game, dir, up.counts, &up.configuration, &config)?;
    for pool in &up.pools {
        supervisor.add_pool_server(pool);
    }
    up.counts.object_servers += up.pools.len() as u16;
    let outcome = tokio::select! {
        outcome = supervise(&mut supervisor, (game, dir), (&up, config), scaling, awaits_map) => outcome,
        _ = signals.next() => {
            say("Saving and stopping...");
            Ok(())
        }
    };
    outcome.and(supervisor.stop().await)?;
    say("Stopped.");
    Ok(())
}

async fn supervise(
    supervisor: &mut Supervisor,
    (game, dir): (&AnyGame, &ClusterDir),
    (up, config): (&Up, Config),
    mut scaling: Scaling,
    mut awaits_map: bool,
) -> anyhow::Result<()> {
    let mut restart_signal = signal(SignalKind::user_defined1())?;
    let admin = supervisor.start().await?;
    say(format!("Worldmesh is up, with {}.", describe(up.counts)));
    if let Some(ClusterFile { login: Some(login), play, .. }) = supervisor.cluster_file() {
        if let Some(play) = play {
            say(format!("  Play       {play}"));
        }
        say(format!("  Login API  {login}/api/v1/options"));
    }
    say(format!("  Dashboard  {}/", admin.url()));
    say(format!("  Admin API  {}/api/v1/cluster", admin.url()));
    say(format!("  Logs       {}", dir.logs().display()));
    let program = program();
    say(format!(
        "Try `{program} status` or `{program} sim crowd` in another terminal. Ctrl-C stops the cluster."
    ));

    if up.watch {
        say("Each save of the configuration, a script, a data file or a map is reloaded.");
        watch::start(admin.clone(), game.keys.clone(), up.configuration.sources()?, config);
    }

    let mut restarter = Restarter::new(supervisor, admin.clone(), !up.no_restart);
    let mut next_look = Instant::now();
    while restarter.is_anything_left() {
        restarter.tend(None).await?;
        scaling.consider(&mut restarter).await;
        if awaits_map && Instant::now() >= next_look {
            next_look = Instant::now() + MAP_LOOK_INTERVAL;
            awaits_map =
                !has_maps(admin.clone()).await || restarter.add(Role::MapServer).await.is_err();
        }
        if restart_signal.recv().now_or_never().is_some() {
            restart::roll(&mut restarter, dir).await;
        }
    }
    bail!("every process has ended")
}

async fn has_maps(admin: Admin) -> bool {
    let latest = tokio::task::spawn_blocking(move || admin.get::<api::Scripts>("scripts"));
    let latest = tokio::time::timeout(MAP_LOOK_INTERVAL / 10, latest).await;
    matches!(latest, Ok(Ok(Ok(latest))) if !latest.maps.is_empty())
}

pub fn describe(counts: Counts) -> String {
    let noun = |role| match role {
        Role::NodeMaster => "master".into(),
        Role::Login => "login server".into(),
        role => role.to_string().replace('-', " "),
    };
    let [masters, others @ ..] = counts.by_role();
    let others = others.into_iter().filter(|&(_, count)| count > 0);
    let others = Vec::from_iter(others.map(|(role, count)| counted(count, &noun(role))));
    format!("{} and {}", others.join(", "), counted(masters.1, &noun(masters.0)))
}
