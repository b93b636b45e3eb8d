//! A game's fields: how they are declared, and the three forms in which they travel.
//!
//! Every value is MessagePack. Between nodes and object servers and in the store they go by name,
//! in a [`FieldMap`]. To subscribers and clients they go by number, in a [`FieldSet`].

mod map;
mod parts;
mod payload;
mod probe;
mod select;
mod set;
mod structure;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use map::{FieldMap, FieldsError};
pub use parts::{OPAQUE, TypePart, parts_of};
pub use payload::{DecodeError, Payload, PayloadInternals};
pub use probe::TypeProbe;
pub use select::{Any, Select};
pub use set::{FieldSet, pack};
pub use structure::TypeCollector;

/// The state of a kind of body, of a record, or of a table's row. Derive it, and say for each field who sees it and
/// whether it is saved:
///
/// | attribute | meaning |
/// |---|---|
/// | `#[field(everyone)]` | sent to every client that sees the body, or watches the record |
/// | `#[field(owner)]` | sent to the player's own client alone |
/// | `#[field(server)]`, or none | sent to no client |
/// | `#[field(durable)]` | saved. It combines with the others, as in `#[field(owner, durable)]` |
///
/// The struct must be `Default`, and each field `Clone + PartialEq + Serialize + Deserialize`. A kind
/// is named after its struct, in snake case, or by `#[fields(name = "...")]`. Saves go by these names.
pub trait Fields: Default + Send + Sync + 'static {
    /// The kind's name.
    const NAME: &'static str;
    #[doc(hidden)]
    const FIELDS: &'static [Field];

    #[doc(hidden)]
    fn value(&self, index: usize) -> &dyn Value;
    #[doc(hidden)]
    fn value_mut(&mut self, index: usize) -> &mut dyn Value;
    /// Makes `to` equal, and returns a bit for each field that was not.
    #[doc(hidden)]
    fn copy_changes(&self, to: &mut Self) -> u64;
}

/// For a game that keeps nothing in its records.
impl Fields for () {
    const NAME: &'static str = "nothing";
    const FIELDS: &'static [Field] = &[];

    fn value(&self, _: usize) -> &dyn Value {
        self
    }

    fn value_mut(&mut self, _: usize) -> &mut dyn Value {
        self
    }

    fn copy_changes(&self, _: &mut Self) -> u64 {
        0
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// As it is written in Rust.
    pub type_name: &'static str,
    pub probe: TypeProbe,
    pub audience: Audience,
    pub is_durable: bool,
}

/// From the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    Server,
    Owner,
    Everyone,
}

impl Audience {
    /// A bit for each of `fields` that reaches this far.
    pub fn sees(self, fields: &[Field]) -> u64 {
        let seen = fields.iter().enumerate().filter(|(_, field)| field.audience >= self);
        seen.fold(0, |mask, (index, _)| mask | 1 << index)
    }
}

/// One field's value, whatever its type.
pub trait Value {
    fn encode_to(&self, out: &mut Vec<u8>) -> Result<(), String>;
    fn decode_from(&mut self, bytes: &[u8]) -> Result<(), DecodeError>;
}

impl<T: Serialize + DeserializeOwned> Value for T {
    fn encode_to(&self, out: &mut Vec<u8>) -> Result<(), String> {
        rmp_serde::encode::write_named(out, self).map_err(|error| error.to_string())
    }

    fn decode_from(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        payload::decode(bytes).map(|value| *self = value)
    }
}

/// One step of [`Fields::copy_changes`].
#[inline]
pub fn copy_change<T: Clone + PartialEq + 'static>(from: &T, to: &mut T, index: usize) -> u64 {
    let has_changed = !(is_empty_text(from) && is_empty_text(to)) && from != to;
    if has_changed {
        to.clone_from(from);
    }
    u64::from(has_changed) << index
}

/// An empty text points at no memory. With AVX-512, glibc takes longer to compare two of those than a node does to move a body.
#[inline]
fn is_empty_text(value: &dyn std::any::Any) -> bool {
    value.downcast_ref().is_some_and(String::is_empty)
}

/// [`Fields`] of any type.
pub trait AnyFields: std::any::Any {
    fn declared(&self) -> &'static [Field];
    fn get(&self, index: usize) -> &dyn Value;
    fn get_mut(&mut self, index: usize) -> &mut dyn Value;
}

impl<F: Fields> AnyFields for F {
    fn declared(&self) -> &'static [Field] {
        F::FIELDS
    }

    fn get(&self, index: usize) -> &dyn Value {
        self.value(index)
    }

    fn get_mut(&mut self, index: usize) -> &mut dyn Value {
        self.value_mut(index)
    }
}

pub fn duplicate<F: Fields>(fields: &F) -> F {
    let mut copy = F::default();
    fields.copy_changes(&mut copy);
    copy
}
