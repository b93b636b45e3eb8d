//! Which rows a hook or an operator asks for, and the range of stored keys that this comes to.

use rmpv::Value;
use serde::{Deserialize, Serialize};
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::FieldMap;

use super::{Order, RowKey, RowWrite, TableRules, key, value_of};
use crate::Refused;

pub const MAX_PAGE_ROWS: u32 = 256;
const USUAL_PAGE_ROWS: u32 = 50;

/// Selects rows of a table, in the order of an index or of one owner's keys.
#[derive(Debug, Clone)]
pub struct Query(pub(crate) Result<QuerySpec, String>);

/// Some of the rows that a [`Query`] selects.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Page<R> {
    /// Each with its owner.
    pub rows: Vec<(EntityId, R)>,
    /// The cursor for [`Query::after`], if more rows follow. It reveals nothing, so a client may be given it.
    pub next: Option<String>,
}

/// A [`Query`] as scripts and the admin API write it.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QuerySpec {
    pub index: Option<String>,
    pub owner: Option<EntityId>,
    pub equal: Vec<Value>,
    pub at_least: Option<Value>,
    pub at_most: Option<Value>,
    pub prefix: Option<String>,
    pub reversed: bool,
    pub after: Option<String>,
    /// An owner and a key.
    #[serde(skip)]
    pub after_row: Option<(EntityId, Value)>,
    pub limit: Option<u32>,
}

impl Query {
    /// All rows, in the order of that index.
    pub fn index(name: &str) -> Self {
        Self(Ok(QuerySpec { index: Some(name.into()), ..QuerySpec::default() }))
    }

    /// One record's rows, in the order of their keys.
    pub fn owner(owner: EntityId) -> Self {
        Self(Ok(QuerySpec { owner: Some(owner), ..QuerySpec::default() }))
    }

    /// Only rows that have this value in the first field of the index or the key. Each further call is for the next field.
    pub fn equal(self, value: impl Serialize) -> Self {
        self.with(&value, |spec, value| spec.equal.push(value))
    }

    /// Only rows that have at least this value in the field after those that are [equal](Self::equal).
    pub fn at_least(self, value: impl Serialize) -> Self {
        self.with(&value, |spec, value| spec.at_least = Some(value))
    }

    /// Only rows that have at most this value in that field.
    pub fn at_most(self, value: impl Serialize) -> Self {
        self.with(&value, |spec, value| spec.at_most = Some(value))
    }

    /// Only rows whose text in that field starts with this. No character in it is a wildcard.
    pub fn prefix(self, text: &str) -> Self {
        self.change(|spec| spec.prefix = Some(text.into()))
    }

    /// In the opposite order.
    pub fn reversed(self) -> Self {
        self.change(|spec| spec.reversed = !spec.reversed)
    }

    /// Goes on after the page that gave this cursor, whatever has become of its rows. `None` is the start.
    pub fn after(self, cursor: Option<&str>) -> Self {
        self.change(|spec| spec.after = cursor.map(Into::into))
    }

    /// Goes on after that row. If the query does not select that row, it gives none.
    pub fn after_row(self, owner: EntityId, key: impl Serialize) -> Self {
        self.with(&key, |spec, key| spec.after_row = Some((owner, key)))
    }

    /// How many rows a page has, from 1 to 256. It is 50 unless this is given.
    pub fn limit(self, rows: u32) -> Self {
        self.change(|spec| spec.limit = Some(rows))
    }

    fn change(mut self, change: impl FnOnce(&mut QuerySpec)) -> Self {
        if let Ok(spec) = &mut self.0 {
            change(spec);
        }
        self
    }

    fn with(self, value: &impl Serialize, set: impl FnOnce(&mut QuerySpec, Value)) -> Self {
        match value_of(value) {
            Ok(value) => self.change(|spec| set(spec, value)),
            Err(why) => Self(Err(why)),
        }
    }
}

/// A range of keys in one index, or among the rows' own keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowSelection {
    pub table: u64,
    pub index: Option<u64>,
    /// The first is within it, and the second is not.
    pub range: [Vec<u8>; 2],
    pub is_reversed: bool,
    pub start: Start,
}

/// What a selection goes on after.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    Nothing,
    Cursor(String),
    Row(RowKey),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Rows(u32),
    Count,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowRead {
    pub selection: RowSelection,
    pub wanted: Wanted,
    /// The asker's own writes to that table, which count as if they were stored.
    pub unstored: Vec<RowWrite>,
}

/// What the store has found for a [`RowRead`].
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct RowPage {
    pub rows: Vec<(EntityId, FieldMap)>,
    pub next: Option<String>,
    /// Absent unless it was wanted, and if it was to start after a row that is not selected.
    pub count: Option<u64>,
}

impl QuerySpec {
    /// What a page of it wants.
    pub fn page(&self) -> Result<Wanted, Refused> {
        match self.limit.unwrap_or(USUAL_PAGE_ROWS) {
            rows @ 1..=MAX_PAGE_ROWS => Ok(Wanted::Rows(rows)),
            rows => Err(Refused::BadQuery(format!(
                "a page has from 1 to {MAX_PAGE_ROWS} rows, not {rows}"
            ))),
        }
    }

    pub fn all_pages(&self) -> Self {
        Self { after: None, after_row: None, ..self.clone() }
    }

    /// The query for the rows that come before that one.
    pub fn before_row(&self, owner: EntityId, key: Value) -> Self {
        Self {
            reversed: !self.reversed,
            after: None,
            after_row: Some((owner, key)),
            ..self.clone()
        }
    }

    pub fn select(&self, table: &TableRules) -> Result<RowSelection, Refused> {
        let bad = |why: String| Refused::BadQuery(why);
        let name = table.name;
        let (index, start, orders) = match (&self.index, self.owner) {
            (Some(wanted), None) => {
                let index = table.indexes.iter().find(|index| index.name == *wanted);
                let index = index.ok_or_else(|| {
                    bad(format!("the table `{name}` has no index `{wanted:.60}`"))
                })?;
                (
                    Some(table.index_id(index)),
                    Vec::new(),
                    index.parts.iter().map(|part| part.order).collect(),
                )
            }
            (None, Some(owner)) => {
                (None, RowKey::of_owner(owner).0, vec![Order::Ascending; table.key.len()])
            }
            _ => return Err(bad("it must have either an index or an owner".into())),
        };
        let range = self.range(start, &orders).map_err(|why| bad(why.into()))?;
        let start = match (&self.after, &self.after_row) {
            (None, None) => Start::Nothing,
            (Some(cursor), _) => Start::Cursor(cursor.clone()),
            (None, Some((owner, key))) => Start::Row(table.key_of(*owner, key)?),
        };
        Ok(RowSelection { table: table.id(), index, range, is_reversed: self.reversed, start })
    }

    /// Every key starts with `start`, and then has fields in these orders.
    fn range(&self, mut start: Vec<u8>, orders: &[Order]) -> Result<[Vec<u8>; 2], &'static str> {
        let is_narrowed =
            self.at_least.is_some() || self.at_most.is_some() || self.prefix.is_some();
        if self.equal.len() + usize::from(is_narrowed) > orders.len() {
            return Err("it asks about more fields than its index or key has");
        }
        for (value, order) in self.equal.iter().zip(orders) {
            order.put(&mut start, value)?;
        }
        let mut low = start.clone();
        let mut high = key::beyond(&start);
        let Some(&order) = orders.get(self.equal.len()) else { return Ok([low, high]) };

        if let Some(prefix) = &self.prefix {
            let folded = (order == Order::Folded).then(|| worldmesh_accounts::fold(prefix));
            key::put_prefix(&mut low, folded.as_ref().unwrap_or(prefix));
            if order == Order::Descending {
                key::invert(&mut low[start.len()..]);
            }
            high = key::beyond(&low);
        }
        let key_of = |value| {
            let mut key = start.clone();
            order.put(&mut key, value).map(|()| key)
        };
        let (first, last) = if order == Order::Descending {
            (&self.at_most, &self.at_least)
        } else {
            (&self.at_least, &self.at_most)
        };
        if let Some(first) = first {
            low = low.max(key_of(first)?);
        }
        if let Some(last) = last {
            high = high.min(key::beyond(&key_of(last)?));
        }
        Ok([low, high])
    }
}
