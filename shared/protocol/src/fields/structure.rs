//! The table of types that clients are given.

use worldmesh_base::table::Table;

use super::probe::{Finding, Step, TypeProbe};
use crate::{GameSchema, Member, TypeForm, TypeInfo, Variant};

/// Gathers types into one table, each once. The first is the opaque type.
pub struct TypeCollector {
    types: Vec<TypeInfo>,
    /// By the Rust type and the name.
    places: Table<(&'static str, &'static str), usize>,
}

impl Default for TypeCollector {
    fn default() -> Self {
        Self { types: vec![TypeInfo::default()], places: Table::default() }
    }
}

impl TypeCollector {
    const OPAQUE: usize = 0;

    /// Returns the type's place.
    pub fn add(&mut self, probe: TypeProbe) -> usize {
        self.add_at(probe, &mut Vec::new())
    }

    pub fn finish(self) -> Vec<TypeInfo> {
        self.types
    }

    fn add_at(&mut self, probe: TypeProbe, route: &mut Vec<Step>) -> usize {
        let Some(finding) = probe.follow(route) else { return Self::OPAQUE };
        let key = (finding.rust_type, finding.name);
        if let Some(&place) = self.places.get(&key) {
            return place;
        } else if self.types.len() == GameSchema::MAX_TYPES {
            return Self::OPAQUE;
        }
        // It has its place before its parts are looked at, since it may be among them.
        let place = self.types.len();
        self.types.push(TypeInfo { name: finding.name.into(), form: TypeForm::Opaque });
        if !finding.rust_type.is_empty() {
            self.places.insert(key, place);
        }
        let mut parts = Vec::new();
        for &step in &finding.steps {
            route.push(step);
            let has_data = probe.follow(route).is_none_or(|it| it.what != Finding::NO_DATA);
            parts.push((step.name().to_owned(), has_data.then(|| self.add_at(probe, route))));
            route.pop();
        }
        self.types[place].form = form_of(finding.what, parts);
        place
    }
}

/// `parts` has a name and a type for each of the finding's steps.
fn form_of(what: &str, parts: Vec<(String, Option<usize>)>) -> TypeForm {
    let places = Vec::from_iter(parts.iter().filter_map(|&(_, place)| place));
    let bits = what.get(1..).and_then(|bits| bits.parse().ok()).unwrap_or(0);
    match (what, &places[..]) {
        ("()", _) => TypeForm::Nil,
        ("bool", _) => TypeForm::Bool,
        ("u8" | "u16" | "u32" | "u64", _) => TypeForm::Unsigned(bits),
        ("i8" | "i16" | "i32" | "i64", _) => TypeForm::Signed(bits),
        ("f32" | "f64", _) => TypeForm::Float(bits),
        ("char" | "String", _) => TypeForm::Text,
        // MessagePack has no wider numbers.
        ("bytes" | "u128" | "i128", _) => TypeForm::Bytes,
        ("Option", &[inner]) => TypeForm::Option(inner),
        ("list", &[item]) => TypeForm::List(item),
        ("map", &[key, value]) => TypeForm::Map(key, value),
        ("tuple", _) => TypeForm::Tuple(places),
        ("struct", _) => {
            let members = parts.into_iter().zip(places);
            TypeForm::Struct(
                members.map(|((name, _), type_index)| Member { name, type_index }).collect(),
            )
        }
        ("enum", _) => TypeForm::Enum(
            parts.into_iter().map(|(name, type_index)| Variant { name, type_index }).collect(),
        ),
        _ => TypeForm::Opaque,
    }
}
