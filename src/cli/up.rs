//! `worldmesh up`.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::bail;
use tokio::time::{Instant, timeout_at};
use worldmesh_shared::config::Config;
use worldmesh_shared::directory::Role;

use super::args::{Counts, Up};
use super::cluster_dir::{ClusterDir, ClusterFile};
use super::signals::Signals;
use super::supervisor::{News, Supervisor};
use super::{counted, program, say};
use crate::Game;

/// Keeps a process that cannot start from being restarted in a tight loop.
const RESTART_DELAY: Duration = Duration::from_millis(500);

pub async fn run<G: Game>(game: G, dir: &ClusterDir, up: Up) -> anyhow::Result<()> {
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
    say(format!("Worldmesh is up, with {}.", describe(up.counts, &supervisor.config)));
    if let Some(ClusterFile { login: Some(login), play, .. }) = supervisor.cluster_file() {
        play.iter().for_each(|play| say(format!("  Play       {play}")));
        say(format!("  Login API  {login}/api/v1/options"));
    }
    say(format!("  Admin API  {}/api/v1/cluster", admin.url()));
    say(format!("  Logs       {}", dir.logs().display()));
    let program = program();
    say(format!(
        "Try `{program} status` or `{program} sim crowd` in another terminal. Ctrl-C stops the cluster."
    ));

    let mut restarts = VecDeque::new();
    while supervisor.is_any_running() || !restarts.is_empty() {
        let news = match restarts.front() {
            Some(&(due, _)) => timeout_at(due, supervisor.next_news()).await.ok(),
            None => Some(supervisor.next_news().await),
        };
        match news.transpose()? {
            Some(News::Leader(admin)) => {
                say(format!("Another master leads, with the admin API at {admin}."))
            }
            Some(News::Death { post, description }) => {
                say(description);
                restarts.extend((!up.no_restart).then(|| (Instant::now() + RESTART_DELAY, post)));
            }
            None => {}
        }
        while let Some((_, post)) = restarts.pop_front_if(|(due, _)| *due <= Instant::now()) {
            supervisor.spawn(post)?;
            say(format!("Started {} again.", supervisor.name(post)));
        }
    }
    bail!("every process has ended")
}

pub fn describe(counts: Counts, config: &Config) -> String {
    let noun = |role| match role {
        Role::NodeMaster => "master".into(),
        Role::Login => "login server".into(),
        role => role.to_string().replace('-', " "),
    };
    let [masters, others @ ..] = counts.by_role(config);
    let others = others.into_iter().filter(|&(_, count)| count > 0);
    let others = Vec::from_iter(others.map(|(role, count)| counted(count, &noun(role))));
    format!("{} and {}", others.join(", "), counted(masters.1, &noun(masters.0)))
}
