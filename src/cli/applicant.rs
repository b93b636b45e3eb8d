//! Asks a master for a place. The master first gives its edition, and then checks what this build declares under it.

use std::net::SocketAddr;

use worldmesh_config::Config;
use worldmesh_edition::unpack;
use worldmesh_game::{AnyGame, Setup};
use worldmesh_net::{Build, Clock, JoinRefusal, JoinRequest, Joined, Keys, NetError, join};
use worldmesh_node_master::incompatible;

pub struct Applicant<'a> {
    game: &'a AnyGame,
    own: &'a Config,
    application: JoinRequest,
    setup: Option<Setup>,
}

impl<'a> Applicant<'a> {
    pub fn new(game: &'a AnyGame, own: &'a Config, application: JoinRequest) -> Self {
        Self { game, own, application, setup: None }
    }

    /// `None` while the cluster switches to another edition.
    pub async fn ask(
        &mut self,
        keys: &Keys,
        clock: Clock,
        master: SocketAddr,
    ) -> Result<Option<(Setup, Joined)>, NetError> {
        loop {
            let packed = match join(keys, clock, master, self.application.clone()).await? {
                Ok(joined) => return Ok(self.setup.take().map(|setup| (setup, joined))),
                Err(JoinRefusal::NeedsEdition(packed)) => packed,
                Err(_) => return Ok(None),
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
