//! Queries of the game's tables.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// It has either an `index` or an `owner`.
#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RowQuery {
    pub index: Option<String>,
    /// A record's id, as in a path.
    pub owner: Option<String>,
    /// Values for the first fields of the index or the key.
    pub equal: Vec<Value>,
    /// These three narrow the field after those.
    pub at_least: Option<Value>,
    pub at_most: Option<Value>,
    pub prefix: Option<String>,
    pub reversed: bool,
    /// The `next` of the page before.
    pub after: Option<String>,
    pub limit: Option<u32>,
    pub rank_of: Option<RowName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RowName {
    pub owner: String,
    /// The value of the table's one key field, or a list for several.
    #[serde(default)]
    pub key: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub next: Option<String>,
    /// The rows on all pages.
    pub count: u64,
    /// How many of those come before the row `rank_of`, if it is among them.
    pub rank: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Row {
    pub owner: String,
    pub fields: Value,
}

/// The first of a record's rows in one table, by their keys.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OwnedRows {
    pub table: String,
    pub rows: Vec<Row>,
    pub more: bool,
}
