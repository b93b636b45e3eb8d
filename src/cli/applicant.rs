//! Asks a master for a place. The master first gives its edition, and then checks what this build declares under it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::anyhow;
use tokio::net::lookup_host;
use worldmesh_config::Config;
use worldmesh_edition::unpack;
use worldmesh_game::{AnyGame, Setup};
use worldmesh_master_core::incompatible;
use worldmesh_net::{Build, Clock, JoinRefusal, JoinRequest, Joined, Keys, NetError, join};

use super::cluster_dir::ClusterDir;

/// Long enough for the lease to change hands.
const JOIN_PATIENCE: Duration = Duration::from_secs(10);
/// Longer than a master tries to switch to another edition.
const SWITCH_PATIENCE: Duration = Duration::from_secs(90);
const JOIN_INTERVAL: Duration = Duration::from_millis(200);
/// A machine that is gone may never refuse a connection.
const TURN: Duration = Duration::from_secs(5);

pub struct Applicant<'a> {
    game: &'a AnyGame,
    own: &'a Config,
    application: JoinRequest,
    setup: Option<Setup>,
}

pub enum Answer {
    Admitted(Box<(Setup, Joined)>),
    /// The cluster is switching to another edition.
    Switching,
    /// To a master, whose build fits.
    HasLeader,
}

/// Every address of every name of the masters, looked up afresh.
async fn masters(config: &Config, dir: &ClusterDir) -> anyhow::Result<Vec<SocketAddr>> {
    let mut found = Vec::new();
    let mut failure = None;
    for name in config.network.masters() {
        match lookup_host(name).await {
            Ok(addresses) => found.extend(addresses),
            Err(error) => {
                failure = Some(anyhow!("`network.master`: cannot look up {name}: {error}"))
            }
        }
    }
    match failure {
        _ if !found.is_empty() => Ok(found),
        Some(failure) => Err(failure),
        None => Ok(vec![dir.master()?.address]),
    }
}

impl<'a> Applicant<'a> {
    pub fn new(game: &'a AnyGame, own: &'a Config, application: JoinRequest) -> Self {
        Self { game, own, application, setup: None }
    }

    /// Tries each master in turn until one leads and is between switches. Returns its address too.
    pub async fn ask_the_leader(
        mut self,
        keys: &Keys,
        clock: Clock,
        dir: &ClusterDir,
    ) -> anyhow::Result<(SocketAddr, Answer)> {
        let last_deadline = clock.now() + SWITCH_PATIENCE;
        let mut deadline = clock.now() + JOIN_PATIENCE;
        loop {
            let (masters, mut failure) = match masters(self.own, dir).await {
                Ok(masters) => (masters, anyhow!("no master answers")),
                Err(failure) => (Vec::new(), failure),
            };
            let patience = if masters.len() > 1 { TURN } else { JOIN_PATIENCE };
            for master in masters {
                match tokio::time::timeout(patience, self.ask(keys, clock, master)).await {
                    Ok(Ok(Answer::Switching)) => {
                        deadline = last_deadline.min(clock.now() + JOIN_PATIENCE);
                        failure = anyhow!("the cluster is still switching to another edition");
                    }
                    Ok(Ok(answer)) => return Ok((master, answer)),
                    Ok(Err(error)) if error.is_final() => return Err(error.into()),
                    Ok(Err(error)) => failure = error.into(),
                    Err(_) => {
                        failure = anyhow!("cannot join the master at {master}: it does not answer")
                    }
                }
            }
            if clock.now() >= deadline {
                return Err(failure);
            }
            tokio::time::sleep(JOIN_INTERVAL).await;
        }
    }

    pub async fn ask(
        &mut self,
        keys: &Keys,
        clock: Clock,
        master: SocketAddr,
    ) -> Result<Answer, NetError> {
        loop {
            let packed = match join(keys, clock, master, self.application.clone()).await? {
                Ok(joined) => {
                    let admitted = |setup| Answer::Admitted(Box::new((setup, joined)));
                    return Ok(self.setup.take().map_or(Answer::Switching, admitted));
                }
                Err(JoinRefusal::NeedsEdition(packed)) => packed,
                Err(JoinRefusal::HasLeader) => return Ok(Answer::HasLeader),
                Err(_) => return Ok(Answer::Switching),
            };
            let setup = unpack(self.game, self.own, &packed).map_err(|why| NetError::Join {
                address: master,
                error: JoinRefusal::Never(incompatible(&why)).into(),
            })?;
            self.application.build = Some(Build::new(&packed, &setup));
            self.setup = Some(setup);
        }
    }
}
