//! A save on its way from an older version of a game to this one.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AnyFields, Field, FieldMap, FieldsError, Payload};
use crate::game::{Abort, Outcome};
use crate::table::Table;

/// The durable fields of one body or one record, as an older version of the game saved them.
#[derive(Debug)]
pub struct Save {
    kind: String,
    version: u32,
    values: Table<String, Payload>,
}

/// Fields that fit the game.
#[derive(
    Debug, Default, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Fitted {
    /// Every field that the game declares.
    pub fields: FieldMap,
    /// What the save had besides. It is saved again, so a field that a game drops by mistake is
    /// still there when the game wants it back.
    pub leftovers: FieldMap,
}

impl Save {
    /// What [`Self::kind`] gives for a record.
    pub const RECORD: &'static str = "record";

    /// The game's `SAVE_VERSION` when this was saved.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The name of the body's kind, or [`Self::RECORD`].
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Makes it the save of another kind, as when a struct has been renamed.
    pub fn set_kind(&mut self, kind: &str) {
        self.kind = kind.into();
    }

    /// A field's value, if the save has it.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Result<Option<T>, Abort> {
        let value = self.values.get(field).map(Payload::decode).transpose();
        value.map_err(|cause| format!("cannot read the field `{field}`: {cause}").into())
    }

    /// Adds a field, or replaces it.
    pub fn set(&mut self, field: &str, value: impl Serialize) -> Outcome {
        let value = Payload::encode(&value)
            .map_err(|cause| format!("cannot write the field `{field}`: {cause}"))?;
        self.values.insert(field.into(), value);
        Ok(())
    }

    /// Drops a field for good.
    pub fn remove(&mut self, field: &str) {
        self.values.shift_remove(field);
    }

    /// Moves a field's value to a new name, if the save has it.
    pub fn rename(&mut self, from: &str, to: &str) {
        if let Some(value) = self.values.shift_remove(from) {
            self.values.insert(to.into(), value);
        }
    }

    /// Gives a field a new type or meaning, if the save has it.
    pub fn convert<Old: DeserializeOwned, New: Serialize>(
        &mut self,
        field: &str,
        convert: impl FnOnce(Old) -> New,
    ) -> Outcome {
        self.get(field)?.map_or(Ok(()), |old| self.set(field, convert(old)))
    }

    #[doc(hidden)]
    pub fn open(kind: &str, version: u32, saved: &FieldMap) -> Result<Self, FieldsError> {
        let values = saved.entries()?.into_iter();
        let values = values.map(|(name, value)| (name.into(), Payload(value.into()))).collect();
        Ok(Self { kind: kind.into(), version, values })
    }

    /// Lays the saved values over `defaults`.
    #[doc(hidden)]
    pub fn fit(&self, defaults: &mut dyn AnyFields) -> Result<Fitted, FieldsError> {
        let declared = defaults.declared();
        let part = |is_wanted: bool| {
            let values = self.values.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
            FieldMap::from_iter(values.filter(|(name, _)| is_durable(declared, name) == is_wanted))
        };
        part(true).decode_into(defaults)?;
        Ok(Fitted { fields: FieldMap::encode(defaults)?, leftovers: part(false) })
    }
}

fn is_durable(declared: &[Field], name: &str) -> bool {
    declared.iter().any(|field| field.is_durable && field.name == name)
}

impl FieldMap {
    /// What is to be saved of these fields, with what an earlier save left over.
    pub fn to_save(&self, declared: &[Field], leftovers: &Self) -> Result<Self, FieldsError> {
        let durable = self.entries()?.into_iter().filter(|(name, _)| is_durable(declared, name));
        Ok(durable.chain(leftovers.entries()?).collect())
    }
}
