//! The kinds of record, the tables and the jobs that scripts declare.

use std::collections::BTreeMap;

use serde::Deserialize;
use worldmesh_game::tables::{IndexPart, IndexRules, Order, TableRules};
use worldmesh_game::{JobRules, JobWork, RecordKindRules, ScriptFields};

use crate::declarations::{FieldSpec, add_fields, lasting, span};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordKindSpec {
    pub name: String,
    pub fields: Vec<FieldSpec>,
    #[serde(default)]
    public: Vec<String>,
    pool: Option<String>,
}

impl RecordKindSpec {
    pub fn declare(&self) -> Result<RecordKindRules, String> {
        let mut kind = RecordKindRules::scripted(lasting(&self.name));
        add_fields(&mut kind.fields, &self.fields)?;
        kind.public.clone_from(&self.public);
        kind.pool.clone_from(&self.pool);
        Ok(kind)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableSpec {
    pub name: String,
    pub fields: Vec<FieldSpec>,
    #[serde(default)]
    key: Vec<String>,
    /// Each by its name, with its fields.
    indexes: Option<BTreeMap<String, Vec<String>>>,
    unique: Option<BTreeMap<String, Vec<String>>>,
}

impl TableSpec {
    pub fn declare(&self) -> Result<TableRules, String> {
        let mut fields = ScriptFields::default();
        add_fields(&mut fields, &self.fields)?;
        let mut table = TableRules::scripted(lasting(&self.name), fields);
        table.key.clone_from(&self.key);
        for (indexes, is_unique) in [(&self.indexes, false), (&self.unique, true)] {
            for (name, parts) in indexes.iter().flatten() {
                let parts = parts.iter().map(|part| index_part(part)).collect::<Result<_, _>>()?;
                table.indexes.push(IndexRules { name: name.clone(), parts, is_unique });
            }
        }
        Ok(table)
    }
}

fn index_part(words: &str) -> Result<IndexPart, String> {
    let (field, order) = match words.split_once(' ') {
        None => (words, Order::Ascending),
        Some((field, "descending")) => (field, Order::Descending),
        Some((field, "folded")) => (field, Order::Folded),
        Some(_) => {
            return Err(format!(
                "`{words}` is no field's name, alone or followed by descending or folded"
            ));
        }
    };
    Ok(IndexPart { field: field.into(), order })
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobSpec {
    pub name: String,
    url: String,
    headers: Option<BTreeMap<String, String>>,
    timeout: Option<f64>,
    retries: Option<u32>,
}

impl JobSpec {
    pub fn declare(&self) -> Result<JobRules, String> {
        let headers = self.headers.clone().into_iter().flatten().collect();
        let mut job = JobRules::new(&self.name, JobWork::Post { url: self.url.clone(), headers });
        job.timeout = span(self.timeout)?.unwrap_or(job.timeout);
        job.retries = self.retries.unwrap_or(job.retries);
        Ok(job)
    }
}
