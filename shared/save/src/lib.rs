//! The stored form of a game's values. This file keeps what a save has that this build of the game does not know, so
//! that it is saved again. [`key`] has the keys by which rows are sorted.

pub mod key;
mod unknown;

use worldmesh_base::table::Table;
use worldmesh_protocol::fields::{AnyFields, Field, FieldMap, FieldsError, Payload};

use unknown::{StructTracer, UnknownField};

/// Fields that fit the game.
#[derive(
    Debug, Default, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct FittedSave {
    /// Every field that the game declares.
    pub fields: FieldMap,
    /// What the save had besides. It is saved again, so a field that a game drops by mistake is
    /// still there when the game wants it back. Under the name of a durable field, it has that field with
    /// its unknown members.
    pub leftovers: FieldMap,
}

fn is_durable(declared: &[Field], name: &str) -> bool {
    declared.iter().any(|field| field.is_durable && field.name == name)
}

impl FittedSave {
    /// Lays the saved values over `defaults`.
    pub fn of(
        saved_values: &Table<String, Payload>,
        defaults: &mut dyn AnyFields,
    ) -> Result<Self, FieldsError> {
        let declared = defaults.declared();
        let part = |is_wanted: bool| {
            let values = saved_values.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
            FieldMap::from_iter(values.filter(|(name, _)| is_durable(declared, name) == is_wanted))
        };
        part(true).decode_into(defaults)?;
        let fields = FieldMap::encode(defaults)?;
        let undeclared = part(false);
        let mut nested = Vec::new();
        for (index, (name, known)) in fields.entries()?.into_iter().enumerate() {
            let saved = saved_values.get(name).filter(|_| declared[index].is_durable);
            let reads = |bytes: &[u8]| defaults.get_mut(index).decode_from(bytes).is_ok();
            if let Some(field) =
                saved.and_then(|saved| UnknownField::of(known, saved.as_bytes(), reads))
            {
                nested.push((name, field.to_bytes()));
            }
        }
        let nested = nested.iter().map(|(name, bytes)| (*name, &bytes[..]));
        let leftovers = undeclared.entries()?.into_iter().chain(nested).collect();
        Ok(Self { fields, leftovers })
    }

    /// Makes the leftovers fit the fields, after those have changed. `all` are saved together, and `declared`
    /// gives the fields of each by its place.
    pub fn follow_changes<'a>(
        all: &mut [Self],
        declared: impl Fn(usize) -> &'a [Field],
    ) -> Result<(), FieldsError> {
        let mut tracer = StructTracer::default();
        let mut remembered = Table::default();
        for (index, Self { leftovers, .. }) in all.iter().enumerate() {
            for (name, bytes) in leftovers.entries()? {
                if let Some(field) = is_durable(declared(index), name)
                    .then(|| UnknownField::from_bytes(bytes))
                    .flatten()
                {
                    remembered.insert((index, name.to_owned()), field);
                }
            }
        }
        if remembered.is_empty() {
            return Ok(());
        }
        let mut values = Vec::new();
        for (index, Self { fields, .. }) in all.iter().enumerate() {
            for (name, bytes) in
                fields.entries()?.into_iter().filter(|it| is_durable(declared(index), it.0))
            {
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
        for (index, (Self { leftovers, .. }, nested)) in all.iter_mut().zip(nested).enumerate() {
            let undeclared =
                leftovers.entries()?.into_iter().filter(|it| !is_durable(declared(index), it.0));
            let nested = nested.iter().map(|(name, bytes)| (&name[..], &bytes[..]));
            *leftovers = undeclared.chain(nested).collect();
        }
        Ok(())
    }

    /// What is to be saved. The leftovers must have followed any change to the fields.
    pub fn to_save(&self, declared: &[Field]) -> Result<FieldMap, FieldsError> {
        let (nested, undeclared): (Vec<_>, Vec<_>) =
            self.leftovers.entries()?.into_iter().partition(|(name, _)| is_durable(declared, name));
        let in_full =
            |(name, bytes)| Some((name, unknown::encode(&UnknownField::from_bytes(bytes)?.full)));
        let nested = Table::from_iter(nested.into_iter().filter_map(in_full));
        let durable =
            self.fields.entries()?.into_iter().filter(|(name, _)| is_durable(declared, name));
        let durable =
            durable.map(|(name, known)| (name, nested.get(name).map_or(known, Vec::as_slice)));
        Ok(durable.chain(undeclared).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use worldmesh_protocol::fields::PayloadInternals;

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
