//! A cluster that runs, as the store has it for the next master: one row for the processes, and one for each open
//! space. None of it matters once the cluster has stopped.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use worldmesh_admin_api::State;
use worldmesh_base::id::{LayoutVersion, ProcessId, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::SpaceLayout;
use worldmesh_net::JoinRequest;
use worldmesh_planner::{Land, Partition};
use worldmesh_store::LeaseWon;

/// The name of a space's asset in the store is this and its id.
const SPACE: &str = "space/";

#[derive(Serialize, Deserialize)]
pub struct RunningCluster {
    pub directory: Directory,
    pub members: Vec<(ProcessId, JoinRequest, State)>,
    pub layout_version: LayoutVersion,
    /// Without its lands.
    pub partition: Option<Partition>,
    pub is_paused: bool,
}

impl RunningCluster {
    pub fn of(lease_won: &LeaseWon) -> Option<Self> {
        let running: Self = serde_json::from_str(lease_won.saved.running.as_ref()?).ok()?;
        let has_followers = running.members.iter().any(|(_, it, _)| it.role != Role::NodeMaster);
        has_followers.then_some(running)
    }
}

#[derive(Serialize, Deserialize)]
pub struct SavedSpace {
    pub layout: SpaceLayout,
    pub land: Option<Land>,
}

pub fn name_of(space: SpaceId) -> String {
    format!("{SPACE}{space}")
}

/// Those that have a row.
pub fn space_ids(lease_won: &LeaseWon) -> Vec<SpaceId> {
    let id_in = |name: &String| name.strip_prefix(SPACE)?.parse().ok().map(SpaceId);
    let mut ids = Vec::from_iter(lease_won.saved.assets.keys().filter_map(id_in));
    ids.sort();
    ids
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}

pub fn asset<T: DeserializeOwned>(lease_won: &LeaseWon, name: &str) -> Option<T> {
    serde_json::from_str(lease_won.saved.assets.get(name)?).ok()
}
