//! Logins whose connections are lost, until their object servers say that they are over.
//!
//! Without this, a client that is resuming just as its object server and its node die would be known to no one.

use std::time::Duration;

use worldmesh_base::id::{ClientId, EntityId};
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::takeover_report::{LostConnection, TakeoverFact};

/// No client tries to resume for longer, counted from when it or its gateway notices the loss.
pub const MEMORY: Duration = Duration::from_secs(30);
/// Further ones are not kept.
const MAX_ABSENCES: usize = 100_000;

#[derive(Default)]
pub struct LostLogins(Table<ClientId, (EntityId, LostConnection)>);

impl LostLogins {
    pub fn note(&mut self, entity: EntityId, absence: LostConnection) {
        if self.0.len() < MAX_ABSENCES {
            self.0.insert(absence.session.client, (entity, absence));
        }
    }

    pub fn end(&mut self, client: ClientId) {
        self.0.swap_remove(&client);
    }

    pub fn expire(&mut self, now: Time) {
        self.0.retain(|_, (_, absence)| now < absence.until);
    }

    pub fn statements(&self) -> impl Iterator<Item = TakeoverFact> {
        self.0.values().map(|(entity, absence)| TakeoverFact::Lost(*entity, absence.clone()))
    }
}
