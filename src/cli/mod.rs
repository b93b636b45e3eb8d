//! The command line. Every failure ends as one line on standard error and a non-zero exit.

mod applicant;
mod args;
mod bindings;
mod build_check;
mod chaos;
mod child_socket;
mod cluster_dir;
mod controls;
mod demo;
mod init;
mod joining;
mod logs;
mod map;
mod master;
mod players;
mod reload;
mod restart;
mod restarter;
mod role_log;
mod role_metrics;
mod roles;
mod run_page;
mod saves;
mod scaling;
mod signals;
mod sim;
mod slot;
mod staff;
mod status;
mod stores;
mod supervisor;
mod terminal;
mod up;
mod watch;
mod watchdog;

use std::fmt::Display;
use std::io::Write;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_game::AnyGame;
use worldmesh_net::SYSTEM_CLOCKS;
use worldmesh_script::limit_time;

use crate::Game;
use crate::testing::Scenario;
use args::{Arguments, BackupOptions, BuildCommand, Command, SavesCommand};
use cluster_dir::ClusterDir;

/// Runs the command that the program's arguments name, with `game` as the game, and exits.
pub fn run<G: Game>(game: G) -> ! {
    run_with(game, Vec::new())
}

/// The same, with the game's own scenarios added to `sim`.
pub fn run_with<G: Game>(game: G, scenarios: Vec<Box<dyn Scenario>>) -> ! {
    run_any(&AnyGame::new(game), scenarios)
}

fn run_any(game: &AnyGame, scenarios: Vec<Box<dyn Scenario>>) -> ! {
    let (arguments, scenarios) = Arguments::read(scenarios);
    raise_file_limit();
    // A seed must replay, whatever the machine.
    if !matches!(arguments.command, Command::Sim { .. }) {
        limit_time(SYSTEM_CLOCKS);
    }
    // One thread for each process: a role scales by running more of it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = match &runtime {
        Ok(runtime) => runtime.block_on(perform(game, arguments, scenarios)),
        Err(error) => Err(anyhow::anyhow!("cannot start: {error}")),
    };
    if let Err(error) = &outcome {
        print_error(format!("error: {error:#}"));
    }
    std::process::exit(outcome.is_err().into())
}

async fn perform(
    game: &AnyGame,
    Arguments { dir, command }: Arguments,
    mut own_scenarios: Vec<Box<dyn Scenario>>,
) -> anyhow::Result<()> {
    let dir = ClusterDir::new(dir);
    match command {
        Command::Demo(demo) => demo::run(game, &dir, demo).await,
        Command::Init { file } => init::run(game, &file),
        Command::Up(up) => up::run(game, &dir, up).await,
        Command::Status { json, target } => status::run(&target.admin(&dir)?, json),
        Command::Dashboard(target) => target.admin(&dir).map(|admin| say(admin.dashboard())),
        Command::Logs(options) => logs::run(&dir, options).await,
        Command::Drain { id, target } => controls::drain(&target.admin(&dir)?, ProcessId(id)).await,
        Command::Balancer { command, target } => controls::balancer(&target.admin(&dir)?, command),
        Command::Region { command, target } => controls::region(&target.admin(&dir)?, command),
        Command::Player { command, target } => players::run(&target.admin(&dir)?, command),
        Command::Staff { command, target } => staff::run(&target.admin(&dir)?, command),
        Command::Restart => restart::ask(&dir).await,
        Command::Certs { out } => init::certs(&out),
        Command::Completions { .. } => Ok(()),
        Command::Sim {
            options,
            scenario: Some(args::Scenario::Chaos { seeds, configuration }),
        } => {
            anyhow::ensure!(
                options.html.is_none(),
                "--html charts one run on a real cluster, which `chaos` is not"
            );
            chaos::run(game, own_scenarios, seeds, configuration, options.report)
        }
        Command::Sim { options, scenario } => {
            sim::run(&dir, options, scenario, own_scenarios.pop()).await
        }
        Command::Reload { scripts, dry_run, target } => {
            reload::run(&target.admin(&dir)?, scripts.as_deref(), dry_run)
        }
        Command::Saves(SavesCommand::Check(configuration)) => {
            saves::check(game, &dir, configuration).await
        }
        Command::Build(BuildCommand::Check(configuration)) => {
            build_check::run(game, &dir, configuration).await
        }
        Command::Bindings(options) => bindings::run(game, options),
        Command::Map(command) => map::run(game, command),
        Command::Backup(BackupOptions { file, configuration }) => {
            stores::backup(&dir, configuration.keys(game)?.store, file).await
        }
        Command::Restore(BackupOptions { file, configuration }) => {
            stores::restore(&dir, configuration.keys(game)?.store, file).await
        }
        Command::NodeMaster(options) => roles::run(game, &dir, Role::NodeMaster, options).await,
        Command::Node(options) => roles::run(game, &dir, Role::Node, options).await,
        Command::ObjectServer(options) => roles::run(game, &dir, Role::ObjectServer, options).await,
        Command::Gateway(options) => roles::run(game, &dir, Role::Gateway, options).await,
        Command::Login(options) => roles::run(game, &dir, Role::Login, options).await,
        Command::MapServer(options) => roles::run(game, &dir, Role::MapServer, options).await,
    }
}

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// The same on standard error, which may be a log on a full disk.
fn print_error(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// The usual soft limit of 1,024 open files is for old programs, and would be a limit on WebSockets.
fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

/// What this program is called, which is the game's name and not the engine's.
fn program() -> String {
    let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_name().map_or("worldmesh".into(), |name| name.to_string_lossy().into())
}

/// "1 node", "2 nodes".
fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
