//! The visible fields of one body, as a subscriber or a client keeps them.
//!
//! They are packed one after another: the field's number in a byte, its length as a varint, and its
//! value. A change is packed the same way, with only the fields that have changed.

use worldmesh_base::sparse::Blank;

use super::{AnyFields, FieldsError};
use crate::wire::{get_bytes, put_bytes};

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct FieldSet {
    packed: Vec<u8>,
    /// Rises with each merge that changes something.
    revision: u32,
    /// By field, the revision that last changed it. One that is missing came with the first.
    changed_at: Vec<u32>,
}

impl Blank for FieldSet {
    const BLANK: &'static Self = &Self { packed: Vec::new(), revision: 0, changed_at: Vec::new() };
}

/// Packs the fields whose bits are set in `mask`. `numbers` has each field's number.
pub fn pack(fields: &dyn AnyFields, numbers: &[u8], mask: u64) -> Result<Vec<u8>, FieldsError> {
    let mut packed = Vec::new();
    let mut value = Vec::new();
    for (index, field) in fields.declared().iter().enumerate() {
        if mask >> index & 1 == 1 {
            value.clear();
            let encoded = fields.get(index).encode_to(&mut value);
            encoded.map_err(|cause| FieldsError::Encode { field: field.name, cause })?;
            put_field(&mut packed, numbers[index], &value);
        }
    }
    match packed.len() {
        bytes if bytes > super::FieldMap::MAX_BYTES => Err(FieldsError::TooLarge(bytes)),
        _ => Ok(packed),
    }
}

fn put_field(packed: &mut Vec<u8>, index: u8, value: &[u8]) {
    packed.push(index);
    put_bytes(packed, value);
}

/// It ends early at anything malformed.
fn unpack(mut packed: &[u8]) -> impl Iterator<Item = (u8, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let index = *packed.split_off_first()?;
        Some((index, get_bytes(&mut packed).ok()?))
    })
}

impl FieldSet {
    pub fn new(packed: Vec<u8>) -> Self {
        Self { revision: (!packed.is_empty()).into(), packed, changed_at: Vec::new() }
    }

    pub fn revision(&self) -> u32 {
        self.revision
    }

    pub fn packed(&self) -> &[u8] {
        &self.packed
    }

    pub fn get(&self, index: u8) -> Option<&[u8]> {
        unpack(&self.packed).find_map(|(known, value)| (known == index).then_some(value))
    }

    /// Takes in some fields or all, and returns the number of each that is different now.
    pub fn merge(&mut self, update: &[u8]) -> Vec<u8> {
        let mut changed = Vec::new();
        if update == self.packed {
            return changed;
        }
        let mut values = Vec::from_iter(unpack(&self.packed));
        for (index, value) in unpack(update) {
            match values.iter_mut().find(|(known, _)| *known == index) {
                Some((_, known)) if *known == value => continue,
                Some((_, known)) => *known = value,
                None => values.push((index, value)),
            }
            if !changed.contains(&index) {
                changed.push(index);
            }
        }
        let Some(&highest) = changed.iter().max() else { return changed };
        values.sort_by_key(|&(index, _)| index);
        let mut packed = Vec::new();
        for (index, value) in values {
            put_field(&mut packed, index, value);
        }
        self.packed = packed;
        self.revision = self.revision.saturating_add(1);
        if self.revision > 1 {
            self.changed_at.resize(self.changed_at.len().max(usize::from(highest) + 1), 1);
            for &index in &changed {
                self.changed_at[usize::from(index)] = self.revision;
            }
        }
        changed
    }

    /// The fields that have changed after `revision`, packed.
    pub fn since(&self, revision: u32) -> Vec<u8> {
        let mut packed = Vec::new();
        for (index, value) in unpack(&self.packed) {
            if self.changed_at.get(usize::from(index)).map_or(1, |&at| at) > revision {
                put_field(&mut packed, index, value);
            }
        }
        packed
    }

    /// By name, which `name_of` tells for each number.
    pub fn named<'a>(&self, name_of: impl Fn(u8) -> Option<&'a str>) -> super::FieldMap {
        let named =
            unpack(&self.packed).filter_map(|(index, value)| Some((name_of(index)?, value)));
        let named: Vec<(&str, &[u8])> = named.collect();
        named.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(fields: &[(u8, &[u8])]) -> Vec<u8> {
        let mut packed = Vec::new();
        for &(index, value) in fields.iter() {
            put_field(&mut packed, index, value);
        }
        packed
    }

    #[test]
    fn a_reader_gets_only_what_has_changed_since_it_last_looked() {
        let mut set = FieldSet::default();
        assert_eq!(set.merge(&packed(&[(0, b"a"), (2, b"b"), (200, b"c")])), [0, 2, 200]);
        assert_eq!(set.merge(&packed(&[(0, b"a"), (2, b"longer")])), [2]);
        assert_eq!(set.merge(&packed(&[(0, b"z")])), [0]);
        assert_eq!(set.merge(&packed(&[(0, b"z"), (200, b"c")])), [0; 0]);

        assert_eq!(set.since(0), packed(&[(0, b"z"), (2, b"longer"), (200, b"c")]));
        assert_eq!(set.since(1), packed(&[(0, b"z"), (2, b"longer")]));
        assert_eq!(set.since(2), packed(&[(0, b"z")]));
        assert_eq!((set.revision(), set.since(3)), (3, Vec::new()));
    }
}
