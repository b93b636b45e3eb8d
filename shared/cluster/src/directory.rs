//! What the master tells the cluster besides the layout: who is in it, and the shard map.
//!
//! A directory is stored before it is sent. So whoever shows one, it is true, and the higher version wins.

use std::net::SocketAddr;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{ProcessId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::time::Calendar;
use worldmesh_game::SetAsideHooks;

use crate::edition::EditionMark;
use crate::layout::LayoutChange;
use crate::shard::ShardMap;

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Peer {
    pub id: ProcessId,
    pub role: Role,
    pub address: SocketAddr,
    /// Where clients reach a gateway or a login server, as `HOST:PORT`.
    pub client_address: Option<String>,
    /// It is giving up its work, and is to get no more.
    pub is_draining: bool,
}

#[derive(
    Debug,
    Default,
    Clone,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Directory {
    /// Rises by one with each change to the directory or to the layout. The master's reign is in the high half, so
    /// it also rises from one master to the next.
    pub version: u64,
    /// The living.
    pub peers: Vec<Peer>,
    /// The highest id announced so far. Whoever is at or below it and not among the peers is dead.
    pub last_id: ProcessId,
    pub shards: ShardMap,
    /// Until the world opens, it has no bodies, and the master deals shards and regions afresh at
    /// every join.
    pub is_open: bool,
    /// The shard map's term when this world first opened. Shards of a later term may have had bodies.
    pub founding: Option<Term>,
    pub edition: EditionMark,
    pub set_aside: SetAsideHooks,
    pub calendar: Calendar,
}

impl Directory {
    pub fn is_dead(&self, id: ProcessId) -> bool {
        id <= self.last_id && self.peers.iter().all(|peer| peer.id != id)
    }

    pub fn master(&self) -> Option<ProcessId> {
        self.peers.iter().find(|peer| peer.role == Role::NodeMaster).map(|peer| peer.id)
    }

    /// Those of that role that take work. Where all are draining, they all still do.
    pub fn working(&self, role: Role) -> impl Iterator<Item = &Peer> {
        let all = self.peers.iter().filter(move |peer| peer.role == role);
        let is_any_up = all.clone().any(|peer| !peer.is_draining);
        all.filter(move |peer| !(is_any_up && peer.is_draining))
    }

    /// Where clients reach each process of that role.
    pub fn client_addresses(&self, role: Role) -> impl Iterator<Item = (ProcessId, &str)> {
        let peers = self.peers.iter().filter(move |peer| peer.role == role);
        peers.filter_map(|peer| Some((peer.id, peer.client_address.as_deref()?)))
    }
}

/// One step from the version before. It holds only the parts that have changed.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct DirectoryChange {
    pub version: u64,
    pub directory: Option<Box<Directory>>,
    pub layout: LayoutChange,
}
