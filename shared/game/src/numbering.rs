//! The numbers by which clients know kinds, fields and spaces. The store keeps them, and a name keeps its number
//! for good, so a number means the same in every build.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldmesh_protocol::GameSchema;
use worldmesh_protocol::fields::{Audience, Field};

use crate::space::MAX_TEMPLATES;
use crate::{RuleData, Save};

/// Every name that a world has ever had, each at its number.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Numbering {
    kinds: Vec<String>,
    spaces: Vec<String>,
    /// By the kind's name, or the record's.
    fields: BTreeMap<String, Vec<String>>,
}

impl Numbering {
    /// Gives the kinds and their fields their numbers, and adds the names that are new.
    pub(crate) fn number_kinds(&mut self, rules: &mut RuleData) {
        let names = Vec::from_iter(rules.kinds.iter().map(|kind| kind.name));
        let numbers = number(&mut self.kinds, &names, GameSchema::MAX_KINDS);
        for (kind, number) in rules.kinds.iter_mut().zip(numbers) {
            kind.number.0 = number as u16;
            kind.field_numbers = self.number_fields(kind.name, kind.fields);
        }
        rules.record_numbers = self.number_fields(Save::RECORD, rules.record);
    }

    /// The template of each of those spaces. The open world must be the first, and has 0.
    pub(crate) fn number_spaces(&mut self, names: &[&str]) -> Vec<u8> {
        number(&mut self.spaces, names, MAX_TEMPLATES).into_iter().map(|it| it as u8).collect()
    }

    /// A field that no client sees uses up no number, and is given 0.
    fn number_fields(&mut self, owner: &str, fields: &[Field]) -> Vec<u8> {
        let is_seen = |field: &&Field| field.audience != Audience::Server;
        let names = Vec::from_iter(fields.iter().filter(is_seen).map(|field| field.name));
        let known = self.fields.entry(owner.into()).or_default();
        let mut numbers = number(known, &names, GameSchema::MAX_FIELDS).into_iter();
        let next = |field| if is_seen(&field) { numbers.next() } else { None };
        fields.iter().map(next).map(|number| number.unwrap_or(0) as u8).collect()
    }
}

/// The place of each name in `known`. Only when that is full does a new name take the place of one that is gone.
fn number(known: &mut Vec<String>, names: &[&str], limit: usize) -> Vec<usize> {
    let mut numbers = Vec::new();
    for &name in names {
        let place = match known.iter().position(|other| other == name) {
            Some(place) => place,
            None if known.len() < limit => {
                known.push(name.into());
                known.len() - 1
            }
            None => {
                let place = known.iter().position(|other| !names.contains(&other.as_str()));
                let place = place.expect("a game declares no more names than there are numbers");
                known[place] = name.into();
                place
            }
        };
        numbers.push(place);
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_number_until_the_numbers_run_out() {
        let mut known = Vec::new();
        assert_eq!(number(&mut known, &["wolf", "bear"], 3), [0, 1]);
        assert_eq!(number(&mut known, &["ant", "bear"], 3), [2, 1]);
        assert_eq!(number(&mut known, &["ant", "wolf"], 3), [2, 0]);
        assert_eq!(number(&mut known, &["eel", "wolf"], 3), [1, 0]);
    }
}
