//! What a running cluster has agreed that its game consists of.
//!
//! A build may declare more than the catalog, and a patch may take something out of it. But nothing loses its number while the
//! cluster runs. So a body, a feed or a layout means the same to every process, whichever build or edition it came from.

mod schema;
mod spaces;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use worldmesh_base::id::mix;

pub use schema::{Item, Schema};
pub use spaces::{SpaceEntry, Standing};
pub use subject::Subject;

const MAX_EARLIER_SCHEMAS: usize = 1000;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Catalog {
    /// The edition that a cluster starts with is 0.
    pub edition: u32,
    /// What is in force.
    pub schema: Schema,
    /// What has been in force, and may have left values behind.
    retired: Schema,
    /// What the cluster did not start with.
    added: BTreeSet<Subject>,
    /// The outline of each earlier edition's schema.
    earlier: Vec<u64>,
    /// Every kind of body that has been in force, at the number that processes know it by.
    pub kinds: Vec<KindEntry>,
    /// By template.
    pub spaces: BTreeMap<u8, SpaceEntry>,
    pub tables: BTreeMap<String, TableEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KindEntry {
    pub name: String,
    /// A kind whose bodies may be in the store stays so.
    pub is_durable: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableEntry {
    /// The shape that it came with. Its indexes' ids stem from that, so they outlast a patch.
    pub first_shape: u64,
    /// What marks the rows that have an entry in each of its present indexes.
    pub shape: u64,
    /// The indexes that it did not come with. They are of no use until every row has that shape.
    pub late_indexes: BTreeSet<String>,
    /// A hash of its fields and indexes.
    content: u64,
    indexes: BTreeSet<String>,
}

impl Catalog {
    /// The next edition's, which has yet to be given its kinds, spaces and tables.
    pub fn followed_by(earlier: Option<&Self>, schema: Schema) -> Self {
        let Some(earlier) = earlier else { return Self { schema, ..Self::default() } };
        let mut next = Self { edition: earlier.edition + 1, ..earlier.clone() };
        let lasting = earlier.schema.0.iter().filter(|(subject, _)| !subject.is_content());
        next.retired.0.extend(lasting.map(|(subject, item)| (subject.clone(), item.clone())));
        let is_new = |subject: &&Subject| !next.retired.has(subject);
        next.added.extend(Vec::from_iter(schema.0.keys().filter(is_new).cloned()));
        next.retired.0.retain(|subject, _| !schema.has(subject));
        let outline = earlier.schema.outline();
        next.earlier.retain(|&other| other != outline);
        next.earlier.push(outline);
        next.earlier.drain(..next.earlier.len().saturating_sub(MAX_EARLIER_SCHEMAS));
        Self { schema, ..next }
    }

    pub fn note_kind(&mut self, name: &str, is_durable: bool) {
        match self.kinds.iter_mut().find(|kind| kind.name == name) {
            Some(kind) => kind.is_durable |= is_durable,
            None => self.kinds.push(KindEntry { name: name.into(), is_durable }),
        }
    }

    /// `shape` is what the table would have in a cluster that started with it.
    pub fn note_table(&mut self, name: &str, shape: u64) {
        let content = self.schema.digest_of(|subject| subject.owner() == Some(name));
        let indexes =
            BTreeSet::from_iter(self.schema.0.keys().filter_map(|subject| match subject {
                Subject::Index { table, name: index } if table == name => Some(index.clone()),
                _ => None,
            }));
        let table = self.tables.entry(name.into()).or_insert_with(|| TableEntry {
            first_shape: shape,
            shape,
            late_indexes: BTreeSet::new(),
            content,
            indexes: indexes.clone(),
        });
        if table.content != content {
            // It is new also when a patch is taken back, since rows have been written meanwhile.
            table.shape = mix([table.first_shape, self.edition.into()]) >> 2;
            table.late_indexes.extend(indexes.difference(&table.indexes).cloned());
            table.content = content;
            table.indexes = indexes;
        }
    }

    /// Fails with the first thing in `declared` that cannot run beside what this has, or has had.
    pub fn check_fit(&self, declared: &Schema) -> Result<(), (Subject, String)> {
        declared.check_beside(&[&self.schema, &self.retired])
    }

    /// Whether it has been in force, and is no longer.
    pub fn is_retired(&self, subject: &Subject) -> bool {
        self.retired.has(subject)
    }

    /// Whether a patch has brought it, so that the cluster has once done without it.
    pub fn was_added(&self, subject: &Subject) -> bool {
        self.added.contains(subject)
    }

    /// Whether an earlier edition has declared just that.
    pub fn has_had(&self, schema: &Schema) -> bool {
        self.earlier.contains(&schema.outline())
    }
}

impl TableEntry {
    pub fn has_index(&self, name: &str) -> bool {
        self.indexes.contains(name)
    }
}
