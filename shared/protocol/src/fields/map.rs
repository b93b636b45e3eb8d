//! Fields as a MessagePack map by name, so that they outlive the layout of a struct.

use serde::de::IgnoredAny;

use super::{AnyFields, Audience, DecodeError, Field};

#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct FieldMap(pub Vec<u8>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FieldsError {
    #[error("the field `{field}` cannot be encoded: {cause}")]
    Encode { field: &'static str, cause: String },
    #[error("the field `{field}` does not hold a `{type_name}`: {cause}")]
    Decode { field: &'static str, type_name: &'static str, cause: DecodeError },
    #[error("the fields take {0} bytes, over the limit of {max}", max = FieldMap::MAX_BYTES)]
    TooLarge(usize),
    #[error("the fields are damaged")]
    Damaged,
}

const INFALLIBLE: &str = "a vector takes every write";

impl FieldMap {
    pub const MAX_BYTES: usize = 256 * 1024;

    pub fn encode(fields: &dyn AnyFields) -> Result<Self, FieldsError> {
        let mut out = Vec::new();
        rmp::encode::write_map_len(&mut out, fields.declared().len() as u32).expect(INFALLIBLE);
        for (index, field) in fields.declared().iter().enumerate() {
            rmp::encode::write_str(&mut out, field.name).expect(INFALLIBLE);
            let encoded = fields.get(index).encode_to(&mut out);
            encoded.map_err(|cause| FieldsError::Encode { field: field.name, cause })?;
        }
        match out.len() {
            bytes if bytes > Self::MAX_BYTES => Err(FieldsError::TooLarge(bytes)),
            _ => Ok(Self(out)),
        }
    }

    /// Sets each of `fields` that the map has.
    pub fn decode_into(&self, fields: &mut dyn AnyFields) -> Result<(), FieldsError> {
        for (name, bytes) in self.entries()? {
            let declared = fields.declared().iter().enumerate();
            if let Some((index, field)) = declared.into_iter().find(|(_, field)| field.name == name)
            {
                fields.get_mut(index).decode_from(bytes).map_err(|cause| FieldsError::Decode {
                    field: field.name,
                    type_name: field.type_name,
                    cause,
                })?;
            }
        }
        Ok(())
    }

    pub fn decode<F: super::Fields>(&self) -> Result<F, FieldsError> {
        let mut fields = F::default();
        self.decode_into(&mut fields).map(|()| fields)
    }

    /// Each name with its encoded value.
    pub fn entries(&self) -> Result<Vec<(&str, &[u8])>, FieldsError> {
        let mut rest = self.0.as_slice();
        let count = rmp::decode::read_map_len(&mut rest).map_err(|_| FieldsError::Damaged)?;
        let entry = |_| {
            let (name, value) = rmp::decode::read_str_from_slice(rest).ok()?;
            rest = value;
            rmp_serde::from_read::<_, IgnoredAny>(&mut rest).ok()?;
            Some((name, &value[..value.len() - rest.len()]))
        };
        (0..count).map(entry).collect::<Option<_>>().ok_or(FieldsError::Damaged)
    }

    /// Only those that are declared, and reach that far.
    pub fn seen_by(&self, audience: Audience, declared: &[Field]) -> Self {
        let is_seen =
            |name| declared.iter().any(|field| field.name == name && field.audience >= audience);
        self.entries().unwrap_or_default().into_iter().filter(|&(name, _)| is_seen(name)).collect()
    }

    pub fn to_json(&self) -> serde_json::Value {
        super::payload::to_json(&self.0)
    }
}

impl<'a> FromIterator<(&'a str, &'a [u8])> for FieldMap {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a [u8])>>(entries: I) -> Self {
        let entries = Vec::from_iter(entries);
        let mut out = Vec::new();
        rmp::encode::write_map_len(&mut out, entries.len() as u32).expect(INFALLIBLE);
        for (name, value) in entries {
            rmp::encode::write_str(&mut out, name).expect(INFALLIBLE);
            out.extend_from_slice(value);
        }
        Self(out)
    }
}

impl Default for FieldMap {
    fn default() -> Self {
        Self::from_iter([])
    }
}
