//! The command line. Every failure ends as one line on standard error and a non-zero exit.

mod args;
mod cluster_dir;
mod demo;
mod init;
mod roles;
mod signals;
mod sim;
mod status;
mod supervisor;
mod up;

use std::fmt::Display;
use std::io::Write;

use clap::Parser;
use worldmesh_shared::directory::Role;

use crate::Game;
use args::{Arguments, Command};
use cluster_dir::ClusterDir;

/// Runs the command that the program's arguments name, with `game` as the game, and exits.
pub fn run<G: Game>(game: G) -> ! {
    let arguments = Arguments::parse();
    // One thread for each process: a role scales by running more of it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = match &runtime {
        Ok(runtime) => runtime.block_on(perform(game, arguments)),
        Err(error) => Err(anyhow::anyhow!("cannot start: {error}")),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    std::process::exit(outcome.is_err().into())
}

async fn perform<G: Game>(game: G, Arguments { dir, command }: Arguments) -> anyhow::Result<()> {
    let dir = ClusterDir::new(dir);
    match command {
        Command::Demo(demo) => demo::run(game, &dir, demo).await,
        Command::Init { file } => init::run::<G>(&file),
        Command::Up(up) => up::run(game, &dir, up).await,
        Command::Status { json } => status::run(&dir, json),
        Command::Sim { options, scenario } => sim::run(&dir, options, scenario).await,
        Command::NodeMaster(options) => roles::run(game, &dir, Role::NodeMaster, options).await,
        Command::Node(options) => roles::run(game, &dir, Role::Node, options).await,
        Command::ObjectServer(options) => roles::run(game, &dir, Role::ObjectServer, options).await,
        Command::Gateway(options) => roles::run(game, &dir, Role::Gateway, options).await,
    }
}

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// "1 node", "2 nodes".
fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
