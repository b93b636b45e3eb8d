//! Tables of rows that records own, and their indexes.

mod query;
mod rows;

use worldmesh_base::id::digest;
use worldmesh_catalog::Catalog;
use worldmesh_protocol::fields::{Audience, Field, Fields, parts_of};

use worldmesh_save::key;

use crate::record::{RecordFactory, hookless};
use crate::{RecordFields, ScriptFields};

pub use key::beyond;
pub use query::{
    MAX_PAGE_ROWS, Page, Query, QuerySpec, RowPage, RowRead, RowSelection, Start, Wanted,
};
pub use rows::{IndexEntry, MAX_ROWS, RowKey, RowWrite, StoredRow, value_of};

const MAX_INDEXES: usize = 8;

/// A table. Each of its rows belongs to one record, and all their fields are saved.
pub struct Table(pub(crate) TableRules);

/// An order of all of a table's rows, whoever owns them. Rows that are equal in it go by their owner and their key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Index(IndexRules);

/// What a [`Table`] has declared.
#[derive(Debug, Clone)]
pub struct TableRules {
    pub name: &'static str,
    pub fields: ScriptFields,
    pub key: Vec<String>,
    pub indexes: Vec<IndexRules>,
    /// A hash of all that its stored rows and index entries depend on. See [`Self::settle`].
    pub shape: u64,
    /// What that was before any patch changed the table.
    pub first_shape: u64,
    make: RecordFactory,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexRules {
    pub name: String,
    pub parts: Vec<IndexPart>,
    pub is_unique: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexPart {
    pub field: String,
    pub order: Order,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
    Folded,
}

impl Table {
    /// The table whose rows have the fields of `R`, and whose name is its name.
    pub fn of<R: Fields>() -> Self {
        let fields = ScriptFields { declared: R::FIELDS, values: Vec::new() };
        Self(TableRules { make: hookless::<R>, ..TableRules::scripted(R::NAME, fields) })
    }

    /// Adds a field to the key, which tells one owner's rows apart. Without a key, each owner has one row at most.
    pub fn key(mut self, field: &str) -> Self {
        self.0.key.push(field.into());
        self
    }

    /// Adds an index.
    pub fn index(mut self, index: Index) -> Self {
        self.0.indexes.push(index.0);
        self
    }
}

impl Index {
    /// One that is yet to be given its fields. Queries name it.
    pub fn new(name: &str) -> Self {
        Self(IndexRules { name: name.into(), parts: Vec::new(), is_unique: false })
    }

    /// Sorts by this field next, the least first.
    pub fn ascending(self, field: &str) -> Self {
        self.by(field, Order::Ascending)
    }

    /// Sorts by this field next, the greatest first.
    pub fn descending(self, field: &str) -> Self {
        self.by(field, Order::Descending)
    }

    /// Sorts by this text next, and ignores its case, width, spacing and invisible characters, as for players' names.
    pub fn folded(self, field: &str) -> Self {
        self.by(field, Order::Folded)
    }

    /// Refuses a row that equals another in all the index's fields, unless one of those is `None`.
    pub fn unique(mut self) -> Self {
        self.0.is_unique = true;
        self
    }

    fn by(mut self, field: &str, order: Order) -> Self {
        self.0.parts.push(IndexPart { field: field.into(), order });
        self
    }
}

/// What the store knows a table or an index by. The lowest numbers are the engine's own.
fn stored_id(text: &str) -> u64 {
    digest(text.as_bytes()) >> 2 | 1 << 62
}

impl TableRules {
    pub fn scripted(name: &'static str, mut fields: ScriptFields) -> Self {
        let durable = fields.declared.iter().map(|&field| Field { is_durable: true, ..field });
        fields.declared = Vec::from_iter(durable).leak();
        Self {
            name,
            fields,
            key: Vec::new(),
            indexes: Vec::new(),
            shape: 0,
            first_shape: 0,
            make: hookless::<()>,
        }
    }

    pub fn id(&self) -> u64 {
        stored_id(self.name)
    }

    /// A table that a cluster starts with in a new shape has new indexes, so that their entries never meet the old ones.
    pub fn index_id(&self, index: &IndexRules) -> u64 {
        stored_id(&format!("{} {}", self.first_shape, index.name))
    }

    /// Whether its fields or its indexes have changed while the cluster has been running.
    pub fn is_patched(&self) -> bool {
        self.shape != self.first_shape
    }

    /// The ids of the indexes that are of no use until all rows have its present shape.
    pub fn late_indexes(&self, catalog: &Catalog) -> Vec<u64> {
        let Some(entry) = catalog.tables.get(self.name) else { return Vec::new() };
        let late = self.indexes.iter().filter(|index| entry.late_indexes.contains(&index.name));
        late.map(|index| self.index_id(index)).collect()
    }

    /// Works out its shape, once all of it is declared.
    pub(crate) fn settle(&mut self, save_version: u32) {
        let mut words = vec![self.name.into(), save_version.to_string(), self.key.join(" ")];
        for field in self.fields.declared {
            words.push(field.name.into());
            words.extend(
                parts_of(field.probe).into_iter().flat_map(|part| [part.path(), part.what]),
            );
        }
        for IndexRules { name, parts, is_unique } in &self.indexes {
            words.push(format!("{name} {is_unique}"));
            words.extend(parts.iter().map(|part| format!("{} {}", part.field, part.order as u8)));
        }
        self.shape = stored_id(&words.join("\n"));
        self.first_shape = self.shape;
    }

    /// A row with its default fields.
    pub fn blank(&self) -> RecordFields {
        RecordFields { own: (self.make)(), extra: self.fields.clone() }
    }

    /// The widest audience of any of its fields.
    pub fn audience(&self) -> Audience {
        self.fields.declared.iter().map(|field| field.audience).max().unwrap_or(Audience::Server)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let field = |name: &String| {
            let found = self.fields.declared.iter().find(|field| field.name == name);
            found.ok_or_else(|| {
                format!("with a key or an index on `{name}`, which is none of its fields")
            })
        };
        for name in &self.key {
            if field(name)?.audience < self.audience() {
                return Err(format!(
                    "with the key `{name}`, which must be shown to all who see any of its fields"
                ));
            }
        }
        if self.indexes.len() > MAX_INDEXES {
            return Err(format!("with over {MAX_INDEXES} indexes"));
        }
        for (place, index) in self.indexes.iter().enumerate() {
            if self.indexes[..place].iter().any(|other| other.name == index.name) {
                return Err(format!("with the index `{}` twice", index.name));
            } else if index.parts.is_empty() {
                return Err(format!("with the index `{}`, which has no fields", index.name));
            }
            for part in &index.parts {
                field(&part.field)?;
            }
        }
        Ok(())
    }
}
