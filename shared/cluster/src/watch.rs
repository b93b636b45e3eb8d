//! What the owner of a record tells the gateways whose clients watch it.
//!
//! A gateway subscribes. The owner sends it each change from then on, and reads the record's rows and watchers from the
//! store for it. The two meet at a revision.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::FieldMap;

/// What one transaction has done to a record's rows and watchers, or a part of all that the record has.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct WatchedChanges {
    /// Only those of tables that clients see.
    pub rows: Vec<WatchedRow>,
    /// Each with whether they watch now.
    pub watchers: Vec<(EntityId, bool)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct WatchedRow {
    pub table: u64,
    /// Without the owner.
    pub key: Vec<u8>,
    /// Absent if it is gone.
    pub fields: Option<FieldMap>,
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum WatchNews {
    /// A part of what the store had at that revision, for the subscription with that number.
    Stored { subscription: u64, revision: u64, part: WatchedChanges, is_last: bool },
    /// The record has gone from the first revision to the second. They are equal if no more than its fields are news.
    Changed { revisions: [u64; 2], fields: FieldMap, changes: WatchedChanges },
    /// The owner cannot serve that subscription now.
    Failed { subscription: u64 },
}
