//! The six kinds of process in a cluster.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};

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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    NodeMaster,
    Node,
    ObjectServer,
    Gateway,
    Login,
    MapServer,
}

impl Role {
    pub const ALL: [Self; 6] = [
        Self::NodeMaster,
        Self::Node,
        Self::ObjectServer,
        Self::Gateway,
        Self::Login,
        Self::MapServer,
    ];

    /// Whether it knows things of entities that a shard's new owner must be told.
    pub fn reports_for_takeovers(self) -> bool {
        matches!(self, Self::Node | Self::ObjectServer | Self::Gateway)
    }
}

impl fmt::Display for Role {
    /// The name of the role's command.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NodeMaster => "node-master",
            Self::Node => "node",
            Self::ObjectServer => "object-server",
            Self::Gateway => "gateway",
            Self::Login => "login",
            Self::MapServer => "map-server",
        })
    }
}
