//! All that the master tells the cluster: who is in it, the layout and the shard map.

use std::fmt;
use std::net::SocketAddr;

use rkyv::{Archive, Deserialize, Serialize};

use crate::id::ProcessId;
use crate::layout::{Claim, Layout, Remnant};
use crate::shard::ShardMap;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    NodeMaster,
    Node,
    ObjectServer,
    Gateway,
}

impl fmt::Display for Role {
    /// The name of the role's command.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NodeMaster => "node-master",
            Self::Node => "node",
            Self::ObjectServer => "object-server",
            Self::Gateway => "gateway",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Peer {
    pub id: ProcessId,
    pub role: Role,
    pub address: SocketAddr,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Directory {
    pub version: u64,
    /// The living.
    pub peers: Vec<Peer>,
    /// The highest id announced so far. Whoever is at or below it and not among the peers is dead.
    pub last_id: ProcessId,
    pub layout: Layout,
    pub remnants: Vec<Remnant>,
    pub shards: ShardMap,
}

impl Directory {
    pub fn is_dead(&self, id: ProcessId) -> bool {
        id <= self.last_id && self.peers.iter().all(|peer| peer.id != id)
    }

    /// Every place where a node holds, or may still hold, bodies.
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.layout.claims().chain(self.remnants.iter().map(|remnant| &remnant.claim))
    }
}
