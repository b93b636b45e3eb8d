//! Identifiers for names that may be any text, a keyword, or alike once their case is changed.

use std::collections::BTreeSet;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Pascal,
    Snake,
    UpperSnake,
}

impl Case {
    /// The result is ASCII and begins with a letter. A letter beyond ASCII is written by its number, as in `u00e9`.
    pub fn apply(self, name: &str) -> String {
        let mut words = String::new();
        for letter in name.chars() {
            if letter.is_alphanumeric() && !letter.is_ascii() {
                words.push_str(&format!("_u{:04x}_", u32::from(letter)));
            } else {
                words.push(letter);
            }
        }
        if !words.chars().find(char::is_ascii_alphanumeric).is_some_and(char::is_alphabetic) {
            words.insert_str(0, "n_");
        }
        match self {
            Self::Pascal => words.to_upper_camel_case(),
            Self::Snake => words.to_snake_case(),
            Self::UpperSnake => words.to_shouty_snake_case(),
        }
    }
}

/// The identifiers of one namespace, such as the members of a class.
#[derive(Debug, Default, Clone)]
pub struct Scope {
    taken: BTreeSet<String>,
}

impl Scope {
    /// `reserved` has the language's keywords, and whatever else the namespace has already.
    pub fn without<'a>(reserved: impl IntoIterator<Item = &'a str>) -> Self {
        Self { taken: reserved.into_iter().map(String::from).collect() }
    }

    pub fn is_free(&self, identifier: &str) -> bool {
        !self.taken.contains(identifier)
    }

    /// Takes the identifier, with as many underscores after it as make it a new one.
    pub fn claim(&mut self, mut identifier: String) -> String {
        while !self.taken.insert(identifier.clone()) {
            identifier.push('_');
        }
        identifier
    }
}
