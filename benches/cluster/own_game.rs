//! Clusters of the benchmarks' own games, for which this program is also the server.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use worldmesh::client::Invitation;

use crate::harness::{Cluster, game};
use crate::{commits, market, tables};

/// Names the game that this program is to be.
const AS_GAME: &str = "BENCH_GAME";

pub fn serve_if_asked() {
    match std::env::var(AS_GAME).as_deref() {
        Ok("bank") => worldmesh::run(commits::Bank),
        Ok("bazaar") => worldmesh::run(market::Bazaar),
        Ok("ladder") => worldmesh::run(tables::Ladder),
        _ => {}
    }
}

/// On the disk that holds the build, since a temporary folder may be in memory.
pub fn home() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("there is room for a directory")
}

pub fn command(name: &str, home: &Path, arguments: &str) -> Command {
    let mut command =
        game(&std::env::current_exe().expect("this program has a file"), home, arguments);
    command.env(AS_GAME, name);
    command
}

/// With one process of each role.
pub fn up(name: &str, home: TempDir, flags: &str) -> Cluster {
    let arguments = format!("up --nodes 1 --gateways 1 --object-servers 1 {flags}");
    Cluster::run(command(name, home.path(), &arguments), home)
}

pub fn invite(cluster: &Cluster, players: Range<u64>) -> Vec<Invitation> {
    let invite = |player| {
        serde_json::from_value(cluster.change("POST", "tickets", json!({ "player": player })))
    };
    players.map(invite).collect::<Result<_, _>>().expect("they are invitations")
}

/// Starts another cluster on a copy of the store, in the PostgreSQL at `url`.
#[cfg(feature = "postgres")]
pub fn move_to(name: &str, cluster: &Cluster, url: &str) -> Cluster {
    let home = home();
    let flags = format!("--set store.url={url}");
    let backup = format!("backup {}", home.path().join("saved").display());
    for (home, arguments) in
        [(cluster.home.path(), backup), (home.path(), format!("restore saved {flags}"))]
    {
        let output = command(name, home, &arguments).output();
        assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{output:?}");
    }
    up(name, home, &flags)
}
