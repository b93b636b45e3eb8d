//! A save on its way from an older version of a game to this one.

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_base::table::Table;
use worldmesh_protocol::fields::{AnyFields, FieldMap, FieldsError, Payload, PayloadInternals};
use worldmesh_save::FittedSave;

use crate::{Abort, Outcome};

/// The durable fields of one body, record or row, as an older version of the game saved them.
#[derive(Debug)]
pub struct Save {
    kind: String,
    version: u32,
    values: Table<String, Payload>,
}

impl Save {
    /// What [`Self::kind`] gives for a record of the players' kind.
    pub const RECORD: &'static str = "record";

    /// The game's `SAVE_VERSION` when this was saved.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The name of its kind or its table, or [`Self::RECORD`].
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Makes it the save of another kind of body, as when a struct has been renamed.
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
}

/// What the engine does with a [`Save`], and games cannot.
pub trait SaveInternals: Sized {
    fn open(kind: &str, version: u32, saved: &FieldMap) -> Result<Self, FieldsError>;
    /// Lays the saved values over `defaults`.
    fn fit(&self, defaults: &mut dyn AnyFields, stamp: u64) -> Result<FittedSave, FieldsError>;
}

impl SaveInternals for Save {
    fn open(kind: &str, version: u32, saved: &FieldMap) -> Result<Self, FieldsError> {
        let values = saved.entries()?.into_iter();
        let values =
            values.map(|(name, value)| (name.into(), Payload::from_bytes(value.into()))).collect();
        Ok(Self { kind: kind.into(), version, values })
    }

    fn fit(&self, defaults: &mut dyn AnyFields, stamp: u64) -> Result<FittedSave, FieldsError> {
        let values = self.values.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        FittedSave::of(values.collect(), defaults, stamp)
    }
}
