//! One value of a game's own type, on its way through an engine that does not know the type.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Deeper nesting is refused, so that no value can exhaust the stack.
const MAX_DEPTH: usize = 64;

/// A value of one of the game's types, as MessagePack.
#[derive(
    Debug, Default, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Payload(pub(crate) Vec<u8>);

/// A value is not of the type that was asked for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(String);

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut deserializer).map_err(|error| {
        DecodeError(match error {
            rmp_serde::decode::Error::TypeMismatch(_) => {
                format!("expected another type than that of {:.60}", to_json(bytes).to_string())
            }
            error => error.to_string(),
        })
    })
}

impl Payload {
    /// The value as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, DecodeError> {
        decode(&self.0)
    }

    /// The value as a row of the table `R`. The fields that it lacks have their defaults.
    pub fn fields<R: super::Fields>(&self) -> Option<R> {
        super::FieldMap(self.0.clone()).decode().ok()
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// For an operator to read. What cannot be read is `null`.
pub(super) fn to_json(mut bytes: &[u8]) -> Json {
    // This reader counts two levels for each one of nesting.
    rmpv::decode::read_value_with_max_depth(&mut bytes, 2 * MAX_DEPTH).map_or(Json::Null, convert)
}

fn convert(value: rmpv::Value) -> Json {
    use rmpv::Value::*;
    match value {
        Nil => Json::Null,
        Boolean(truth) => truth.into(),
        Integer(number) => number.as_u64().map_or_else(|| number.as_i64().into(), Json::from),
        F32(number) => number.into(),
        F64(number) => number.into(),
        String(text) => text.into_str().into(),
        Binary(bytes) | Ext(_, bytes) => bytes.into(),
        Array(items) => items.into_iter().map(convert).collect(),
        Map(entries) => {
            entries.into_iter().map(|(key, value)| (name(key), convert(value))).collect()
        }
    }
}

/// A nested key is not written as JSON, whose escapes would double with each key within a key.
fn name(key: rmpv::Value) -> String {
    let holds_more = |value: &rmpv::Value| value.is_map() || value.is_array();
    let is_nested = match &key {
        rmpv::Value::Array(items) => items.iter().any(holds_more),
        rmpv::Value::Map(entries) => entries.iter().any(|(k, v)| holds_more(k) || holds_more(v)),
        _ => false,
    };
    if is_nested {
        return key.to_string();
    }
    match convert(key) {
        Json::String(name) => name,
        other => other.to_string(),
    }
}

/// What the engine does with a [`Payload`], and games cannot.
pub trait PayloadInternals: Sized {
    fn from_bytes(bytes: Vec<u8>) -> Self;
    fn encode(value: &impl Serialize) -> Result<Self, String>;
    fn to_json(&self) -> Json;
}

impl PayloadInternals for Payload {
    fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    fn encode(value: &impl Serialize) -> Result<Self, String> {
        rmp_serde::to_vec_named(value).map(Self).map_err(|error| error.to_string())
    }

    fn to_json(&self) -> Json {
        to_json(&self.0)
    }
}
