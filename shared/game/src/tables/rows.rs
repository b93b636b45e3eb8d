//! A row as the store takes it: under its key, and with an entry for each index.

use rkyv::{Archive, Deserialize, Serialize};
use rmpv::Value;
use worldmesh_base::id::EntityId;
use worldmesh_protocol::fields::{FieldMap, Payload, PayloadInternals};

use super::{IndexPart, Order, TableRules, key};
use crate::{Abort, AnyGame, FittedSave, Refused, SaveInternals};

/// For one record in one table.
pub const MAX_ROWS: u64 = 10_000;
const MAX_ROW_BYTES: usize = 16 << 10;
/// For a key, and for one index's values. PostgreSQL indexes up to 2,700 bytes.
const MAX_KEY_BYTES: usize = 1024;
const OWNER_BYTES: usize = 8;

/// A row's owner, and then the values of its key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize)]
pub struct RowKey(pub Vec<u8>);

impl RowKey {
    /// What the keys of all the owner's rows start with.
    pub fn of_owner(owner: EntityId) -> Self {
        Self(owner.0.to_be_bytes().into())
    }

    pub fn owner(&self) -> EntityId {
        EntityId(self.0.first_chunk().copied().map_or(0, u64::from_be_bytes))
    }

    pub fn without_owner(&self) -> &[u8] {
        self.0.get(OWNER_BYTES..).unwrap_or_default()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowWrite {
    pub table: u64,
    pub key: RowKey,
    /// Absent if it is removed.
    pub row: Option<StoredRow>,
}

impl RowWrite {
    pub fn entries(&self) -> &[IndexEntry] {
        self.row.as_ref().map_or(&[], |row| &row.entries)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredRow {
    pub shape: u64,
    /// The game's `SAVE_VERSION`.
    pub version: u32,
    pub fields: FieldMap,
    pub entries: Vec<IndexEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexEntry {
    pub index: u64,
    /// The row's values. Unless they must be unique, its own key follows.
    pub key: Vec<u8>,
    pub is_unique: bool,
}

/// A value as a field would have it.
pub fn value_of(value: &impl serde::Serialize) -> Result<Value, String> {
    let payload = Payload::encode(value)?;
    rmpv::decode::read_value(&mut payload.as_bytes()).map_err(|error| error.to_string())
}

impl Order {
    pub(super) fn put(self, out: &mut Vec<u8>, value: &Value) -> Result<(), &'static str> {
        let start = out.len();
        match value.as_str().filter(|_| self == Self::Folded) {
            Some(text) => key::put(out, &worldmesh_accounts::fold(text).into())?,
            None => key::put(out, value)?,
        }
        if self == Self::Descending {
            key::invert(&mut out[start..]);
        }
        Ok(())
    }
}

impl TableRules {
    fn bad_row(&self, why: impl ToString) -> Refused {
        Refused::BadRow { table: self.name, why: why.to_string() }
    }

    /// `key` is the value of its one key field, a list for several, or nil for none.
    pub fn key_of(&self, owner: EntityId, key: &Value) -> Result<RowKey, Refused> {
        match (self.key.len(), key) {
            (0, Value::Nil) => self.join_key(owner, &[]),
            (1, value) => self.join_key(owner, std::slice::from_ref(value)),
            (count, Value::Array(values)) if values.len() == count => self.join_key(owner, values),
            _ => Err(self.bad_row(format!("its key is made of {:?}", self.key))),
        }
    }

    fn join_key(&self, owner: EntityId, values: &[Value]) -> Result<RowKey, Refused> {
        let mut joined = RowKey::of_owner(owner);
        for value in values {
            key::put(&mut joined.0, value).map_err(|why| self.bad_row(why))?;
        }
        if joined.without_owner().len() > MAX_KEY_BYTES {
            return Err(self.bad_row(format!("its key takes over {MAX_KEY_BYTES} bytes")));
        }
        Ok(joined)
    }

    /// `fields` has every field that the table declares.
    pub fn write_of(
        &self,
        owner: EntityId,
        fields: FieldMap,
        version: u32,
    ) -> Result<RowWrite, Refused> {
        if fields.0.len() > MAX_ROW_BYTES {
            return Err(self.bad_row(format!("it takes over {MAX_ROW_BYTES} bytes")));
        }
        let encoded = fields.entries().map_err(|error| self.bad_row(error))?;
        let value = |name: &String| {
            let found = encoded.iter().find(|(other, _)| other == name);
            let value = found.and_then(|&(_, mut bytes)| rmpv::decode::read_value(&mut bytes).ok());
            value.ok_or_else(|| self.bad_row(format!("it lacks the field `{name}`")))
        };
        let key_values = self.key.iter().map(value).collect::<Result<Vec<_>, _>>()?;
        let row_key = self.join_key(owner, &key_values)?;

        let mut entries = Vec::new();
        for index in &self.indexes {
            let mut key = Vec::new();
            let mut is_unique = index.is_unique;
            for IndexPart { field, order } in &index.parts {
                let value = value(field)?;
                is_unique &= !value.is_nil();
                order
                    .put(&mut key, &value)
                    .map_err(|why| self.bad_row(format!("`{field}`: {why}")))?;
            }
            if key.len() > MAX_KEY_BYTES {
                let name = &index.name;
                return Err(self.bad_row(format!(
                    "its values in the index `{name}` take over {MAX_KEY_BYTES} bytes"
                )));
            }
            if !is_unique {
                key.extend(&row_key.0);
            }
            entries.push(IndexEntry { index: self.index_id(index), key, is_unique });
        }
        let row = StoredRow { shape: self.shape, version, fields, entries };
        Ok(RowWrite { table: self.id(), key: row_key, row: Some(row) })
    }

    /// A row that was stored under another shape, as this build would write it.
    pub fn rewrite(
        &self,
        game: &AnyGame,
        owner: EntityId,
        version: u32,
        fields: &FieldMap,
    ) -> Result<RowWrite, Abort> {
        let unfit = |error| self.bad_row(error);
        let save = game.open_save(self.name, version, fields)?;
        let fitted: FittedSave = save.fit(&mut self.blank(), 0).map_err(unfit)?;
        let fields = fitted.to_save().map_err(unfit)?;
        Ok(self.write_of(owner, fields, game.save_version)?)
    }

    /// The refusal for a second row with that entry.
    pub fn duplicate(&self, entry: &IndexEntry) -> Refused {
        let index = self.indexes.iter().find(|index| self.index_id(index) == entry.index);
        let index = index.map(|index| index.name.clone()).unwrap_or_default();
        Refused::Duplicate { table: self.name, index }
    }
}
