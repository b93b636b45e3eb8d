//! `worldmesh build check`. It applies as a master, which the leader checks and never lets in.

use std::net::Ipv4Addr;

use anyhow::Context;
use worldmesh_base::role::Role;
use worldmesh_game::AnyGame;
use worldmesh_net::{Clock, JoinRequest, Keys};

use super::applicant::Applicant;
use super::args::Configuration;
use super::cluster_dir::ClusterDir;
use super::joining::keys_folder;
use super::say;

pub async fn run(
    game: &AnyGame,
    dir: &ClusterDir,
    configuration: Configuration,
) -> anyhow::Result<()> {
    let config = configuration.keys(game)?;
    if config.network.masters().next().is_none() {
        dir.master()?;
    }
    let keys = Keys::load(&keys_folder(&config, dir))?;
    let application =
        JoinRequest::new(Role::NodeMaster, std::process::id(), (Ipv4Addr::UNSPECIFIED, 0).into());
    let applicant = Applicant::new(game, &config, application);
    let answer = applicant.ask_the_leader(&keys, Clock::start(), dir).await;
    let (leader, _) = answer.context("this build cannot be rolled in")?;
    say(format!("This build fits the cluster whose master is at {leader}."));
    Ok(())
}
