//! The stored form of a game's values. This file keeps what a save has that this build of the game does not know, so
//! that it is saved again. [`key`] has the keys by which rows are sorted.

pub mod key;
mod unknown;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::table::Table;
use worldmesh_protocol::fields::{AnyFields, FieldMap, FieldsError};

use unknown::{StructTracer, UnknownField};

/// A body's or a record's fields, as one build under one edition has them, with all that it does not know.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct FittedSave {
    /// Every field that it declares.
    pub fields: FieldMap,
    /// A bit for each of those that is saved.
    durable: u64,
    /// Tells that build and edition from others. A process with another must [`Self::refit`] it.
    pub stamp: u64,
    pub leftovers: Option<Box<Leftovers>>,
}

/// What a save or another build had besides the declared fields, for each [`Part`]. So a field that a game drops is
/// still there when the game wants it back. Under the name of a declared field, it has that field with its unknown members.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Leftovers([FieldMap; 2]);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Durable,
    Transient,
}

const PARTS: [Part; 2] = [Part::Durable, Part::Transient];

type Entries<'a> = Vec<(&'a str, &'a [u8])>;

impl FittedSave {
    /// Without leftovers.
    pub fn encode(fields: &dyn AnyFields, stamp: u64) -> Result<Self, FieldsError> {
        let durable = fields.declared().iter().enumerate().filter(|(_, field)| field.is_durable);
        let durable = durable.fold(0, |bits, (index, _)| bits | 1 << index);
        Ok(Self { fields: FieldMap::encode(fields)?, durable, stamp, leftovers: None })
    }

    /// Lays the saved values over `defaults`.
    pub fn of(
        saved: Entries<'_>,
        defaults: &mut dyn AnyFields,
        stamp: u64,
    ) -> Result<Self, FieldsError> {
        Self::of_parts([saved, Vec::new()], defaults, stamp)
    }

    /// Lays all that this has over `defaults`, which another build or edition declares.
    pub fn refit(mut self, defaults: &mut dyn AnyFields, stamp: u64) -> Result<Self, FieldsError> {
        Self::follow_changes(std::slice::from_mut(&mut self))?;
        let [durable, transient] = PARTS.map(|part| self.in_full(part));
        Self::of_parts([durable?.entries()?, transient?.entries()?], defaults, stamp)
    }

    /// The same with only what is saved. The leftovers must have followed any change to the fields.
    pub fn refit_saved(
        &self,
        defaults: &mut dyn AnyFields,
        stamp: u64,
    ) -> Result<Self, FieldsError> {
        Self::of(self.to_save()?.entries()?, defaults, stamp)
    }

    fn of_parts(
        values: [Entries<'_>; 2],
        defaults: &mut dyn AnyFields,
        stamp: u64,
    ) -> Result<Self, FieldsError> {
        let declared = defaults.declared();
        let place_of = |part: Part, name: &str| {
            let is_durable = part == Part::Durable;
            declared.iter().position(|field| field.is_durable == is_durable && field.name == name)
        };
        for (part, values) in PARTS.into_iter().zip(&values) {
            let known = values.iter().copied().filter(|(name, _)| place_of(part, name).is_some());
            FieldMap::from_iter(known).decode_into(defaults)?;
        }
        let mut fitted = Self::encode(defaults, stamp)?;
        for (part, values) in PARTS.into_iter().zip(values) {
            let known = fitted.fields.entries()?;
            let mut left = Vec::new();
            for (name, value) in values {
                let Some(index) = place_of(part, name) else {
                    left.push((name, value.to_vec()));
                    continue;
                };
                let reads = |bytes: &[u8]| defaults.get_mut(index).decode_from(bytes).is_ok();
                let nested = UnknownField::of(known[index].1, value, reads);
                left.extend(nested.map(|field| (name, field.to_bytes())));
            }
            if !left.is_empty() {
                *fitted.left_mut(part) = left.iter().map(|(name, it)| (*name, &it[..])).collect();
            }
        }
        Ok(fitted)
    }

    fn left_mut(&mut self, part: Part) -> &mut FieldMap {
        &mut self.leftovers.get_or_insert_default().0[part as usize]
    }

    fn declared(&self, part: Part) -> Result<Entries<'_>, FieldsError> {
        let all = self.fields.entries()?.into_iter().enumerate();
        let own =
            all.filter(|(index, _)| (self.durable >> index & 1 == 1) == (part == Part::Durable));
        Ok(own.map(|(_, entry)| entry).collect())
    }

    /// The declared fields that have unknown members, and the fields that are not declared.
    fn left(&self, part: Part) -> Result<(Entries<'_>, Entries<'_>), FieldsError> {
        let Some(leftovers) = &self.leftovers else { return Ok(Default::default()) };
        let declared = self.declared(part)?;
        let left = leftovers.0[part as usize].entries()?.into_iter();
        Ok(left.partition(|(name, _)| declared.iter().any(|(known, _)| known == name)))
    }

    /// Makes the leftovers fit the fields, after those have changed. `all` are saved together.
    pub fn follow_changes(all: &mut [Self]) -> Result<(), FieldsError> {
        PARTS.into_iter().try_for_each(|part| Self::follow_changes_in(all, part))
    }

    fn follow_changes_in(all: &mut [Self], part: Part) -> Result<(), FieldsError> {
        let mut tracer = StructTracer::default();
        let mut remembered = Table::default();
        for (index, save) in all.iter().enumerate() {
            for (name, bytes) in save.left(part)?.0 {
                remembered.extend(
                    UnknownField::from_bytes(bytes).map(|it| ((index, name.to_owned()), it)),
                );
            }
        }
        if remembered.is_empty() {
            return Ok(());
        }
        let mut values = Vec::new();
        for (index, save) in all.iter().enumerate() {
            for (name, bytes) in save.declared(part)? {
                let value = unknown::decode(bytes);
                tracer.field = (index, name.to_owned());
                tracer.note_new(&value);
                values.push(((index, name.to_owned()), value));
            }
        }
        for (key, old) in &remembered {
            tracer.field.clone_from(key);
            tracer.note_old(old);
        }
        let mut nested = vec![Vec::new(); all.len()];
        for (key, known) in values {
            tracer.field.clone_from(&key);
            let full = tracer.restore(&known, remembered.get(&key).map(|it| [&it.known, &it.full]));
            if full != known {
                nested[key.0].push((key.1, UnknownField { known, full }.to_bytes()));
            }
        }
        for (save, nested) in all.iter_mut().zip(nested) {
            let nested = nested.iter().map(|(name, bytes)| (&name[..], &bytes[..]));
            *save.left_mut(part) = save.left(part)?.1.into_iter().chain(nested).collect();
        }
        Ok(())
    }

    /// What is to be saved. The leftovers must have followed any change to the fields.
    pub fn to_save(&self) -> Result<FieldMap, FieldsError> {
        self.in_full(Part::Durable)
    }

    fn in_full(&self, part: Part) -> Result<FieldMap, FieldsError> {
        let (nested, undeclared) = self.left(part)?;
        let in_full =
            |(name, bytes)| Some((name, unknown::encode(&UnknownField::from_bytes(bytes)?.full)));
        let nested = Table::from_iter(nested.into_iter().filter_map(in_full));
        let declared = self.declared(part)?.into_iter();
        let declared =
            declared.map(|(name, known)| (name, nested.get(name).map_or(known, Vec::as_slice)));
        Ok(declared.chain(undeclared).collect())
    }

    pub fn has_transient_fields(&self) -> bool {
        let has_any = |entries: Result<Entries<'_>, _>| entries.is_ok_and(|it| !it.is_empty());
        let left = self.leftovers.as_ref().map(|it| &it.0[Part::Transient as usize]);
        has_any(self.declared(Part::Transient)) || left.is_some_and(|left| has_any(left.entries()))
    }

    pub fn size(&self) -> usize {
        let leftovers = self.leftovers.iter().flat_map(|leftovers| &leftovers.0);
        leftovers.chain([&self.fields]).map(|map| map.0.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use worldmesh_protocol::fields::{Payload, PayloadInternals};

    use super::*;

    /// What is saved of two fields whose build knows no `charm`, after they have changed.
    fn saved(before: [Value; 2], after: [Value; 2]) -> [Value; 2] {
        let mut tracer = StructTracer::default();
        let pack = |value: &Value| Payload::encode(value).unwrap().as_bytes().to_vec();
        let without_charms = |list: &Value| {
            Value::from_iter(list.as_array().unwrap().iter().map(|item| json!({ "a": item["a"] })))
        };
        let old = before.map(|full| {
            UnknownField::of(&pack(&without_charms(&full)), &pack(&full), |_| true).unwrap()
        });
        let new = after.map(|value| unknown::decode(&pack(&value)));
        for (field, new) in new.iter().enumerate() {
            tracer.field.0 = field;
            tracer.note_new(new);
        }
        for (field, old) in old.iter().enumerate() {
            tracer.field.0 = field;
            tracer.note_old(old);
        }
        [0, 1].map(|field| {
            tracer.field.0 = field;
            let full = tracer.restore(&new[field], Some([&old[field].known, &old[field].full]));
            Payload::from_bytes(unknown::encode(&full)).to_json()
        })
    }

    #[test]
    fn items_that_differ_only_in_an_unknown_member_each_keep_their_own() {
        let [plain, charmed] = [0, 5].map(|charm| json!({ "a": "sword", "charm": charm }));
        let sword = json!({ "a": "sword" });
        let potion = json!({ "a": "potion" });
        let before = || [json!([plain]), json!([charmed])];
        assert_eq!(
            saved(before(), [json!([sword]), json!([potion, sword])]),
            [json!([plain]), json!([potion, charmed])]
        );
        assert_eq!(
            saved(before(), [json!([sword, sword]), json!([])]),
            [json!([plain, charmed]), json!([])]
        );
    }
}
