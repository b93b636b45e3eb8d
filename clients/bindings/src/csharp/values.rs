//! For each type: how C# spells it, and the expressions that read it from a `Value` and write it to one.

use super::naming::{Home, Names, UNKNOWN, is_plain};
use super::{NAMESPACE, RECORDS_NAMESPACE};
use crate::{Shape, Type};

/// A type's name, the `Value` method that reads it, and any wider type through which it must pass.
fn scalar(value: &Type) -> Option<(&'static str, &'static str, Option<&'static str>)> {
    Some(match value {
        Type::Bool => ("bool", "AsBool", None),
        Type::Id => ("EntityId", "AsId", None),
        Type::Unsigned(8) => ("byte", "AsUInt32", Some("uint")),
        Type::Unsigned(16) => ("ushort", "AsUInt32", Some("uint")),
        Type::Unsigned(32) => ("uint", "AsUInt32", None),
        Type::Unsigned(64) => ("ulong", "AsUInt64", None),
        Type::Signed(8) => ("sbyte", "AsInt32", Some("int")),
        Type::Signed(16) => ("short", "AsInt32", Some("int")),
        Type::Signed(32) => ("int", "AsInt32", None),
        Type::Signed(64) => ("long", "AsInt64", None),
        Type::Float(32) => ("float", "AsSingle", None),
        Type::Float(64) => ("double", "AsDouble", None),
        Type::Text => ("string", "AsText", None),
        Type::Bytes => ("byte[]", "AsBytes", None),
        _ => return None,
    })
}

/// A dictionary takes no null as a key, so an optional key stays a `Value`.
fn key_type(key: &Type) -> &Type {
    if matches!(key, Type::Option(_)) { &Type::Any } else { key }
}

/// The parameter of a lambda that lies within so many others.
fn parameter(depth: usize) -> String {
    if depth == 0 { "item".into() } else { format!("item{}", depth + 1) }
}

impl Names<'_> {
    pub fn spell(&self, value: &Type) -> String {
        self.spell_among(value, &[])
    }

    /// `nested` has the names of the nested classes that would hide one of the game's types.
    pub fn spell_among(&self, value: &Type, nested: &[&str]) -> String {
        let spell = |part| self.spell_among(part, nested);
        match value {
            Type::Option(item) => format!("{}?", spell(item)),
            Type::List(item) => format!("List<{}>", spell(item)),
            Type::Map(key, item) => {
                format!("Dictionary<{}, {}>", spell(key_type(key)), spell(item))
            }
            Type::Tuple(items) => match &Vec::from_iter(items.iter().map(spell))[..] {
                [] => "ValueTuple".into(),
                [item] => format!("ValueTuple<{item}>"),
                items => format!("({})", items.join(", ")),
            },
            &Type::Defined(place) => {
                let named = &self.definitions[place];
                match named.home {
                    _ if !nested.contains(&named.name.as_str()) => named.name.clone(),
                    Home::Records => format!("global::{RECORDS_NAMESPACE}.{}", named.name),
                    _ => format!("global::{NAMESPACE}.{}", named.name),
                }
            }
            _ => scalar(value).map_or("Value", |(name, ..)| name).into(),
        }
    }

    /// What a property starts as, unless `default` will do. With these, a new object can be sent as it is.
    pub fn initial(&self, value: &Type, nested: &[&str]) -> Option<String> {
        match value {
            Type::Text => Some("\"\"".into()),
            Type::Bytes => Some("new byte[0]".into()),
            Type::List(_) | Type::Map(..) => Some("new()".into()),
            Type::Tuple(items) => {
                let initials = Vec::from_iter(items.iter().map(|item| self.initial(item, nested)));
                let parts = initials.iter().map(|initial| initial.as_deref().unwrap_or("default"));
                let prefix = if items.len() == 1 { "new" } else { "" };
                let tuple = format!("{prefix}({})", Vec::from_iter(parts).join(", "));
                initials.iter().any(Option::is_some).then_some(tuple)
            }
            &Type::Defined(place) => match &self.game.definitions[place].shape {
                Shape::Struct(_) => Some("new()".into()),
                Shape::Enum(variants) if is_plain(variants) => None,
                Shape::Enum(_) => {
                    Some(format!("new {}.{UNKNOWN}(default)", self.spell_among(value, nested)))
                }
            },
            _ => None,
        }
    }

    /// Reads that type from the `Value` that the expression `from` gives.
    pub fn read(&self, value: &Type, from: &str) -> String {
        self.read_within(value, from, 0)
    }

    /// Makes what converts to a `Value` of the expression `from`, which has that type.
    pub fn write(&self, value: &Type, from: &str) -> String {
        self.write_within(value, from, 0)
    }

    fn read_within(&self, value: &Type, from: &str, depth: usize) -> String {
        let item = parameter(depth);
        let lambda = |part| format!("{item} => {}", self.read_within(part, &item, depth + 1));
        match value {
            Type::Option(some) => {
                let some = self.read_within(some, from, depth);
                format!("{from}.IsNil ? default({}) : {some}", self.spell(value))
            }
            Type::List(part) => format!("{from}.AsList({})", lambda(part)),
            Type::Map(key, part) => {
                format!("{from}.AsDictionary({}, {})", lambda(key_type(key)), lambda(part))
            }
            Type::Tuple(parts) => {
                let read =
                    |(place, part)| self.read_within(part, &format!("{from}[{place}]"), depth);
                let items = Vec::from_iter(parts.iter().enumerate().map(read)).join(", ");
                if parts.len() < 2 {
                    format!("new {}({items})", self.spell(value))
                } else {
                    format!("({items})")
                }
            }
            &Type::Defined(place) => format!("{from}.{}()", self.definitions[place].reader),
            _ => match scalar(value) {
                Some((name, reader, Some(_))) => format!("({name}){from}.{reader}()"),
                Some((_, reader, None)) => format!("{from}.{reader}()"),
                None => from.into(),
            },
        }
    }

    fn write_within(&self, value: &Type, from: &str, depth: usize) -> String {
        let item = parameter(depth);
        let lambda = |part| format!("{item} => {}", self.write_within(part, &item, depth + 1));
        match value {
            Type::Option(some) if self.spell(some) == "Value" => format!("{from} ?? Value.Nil"),
            Type::Option(some) => format!("Value.Optional({from}, {})", lambda(some)),
            Type::List(part) => format!("Value.List({from}, {})", lambda(part)),
            Type::Map(key, part) => {
                format!("Value.Map({from}, {}, {})", lambda(key_type(key)), lambda(part))
            }
            Type::Tuple(parts) => {
                let write = |(number, part)| {
                    self.write_within(part, &format!("{from}.Item{number}"), depth)
                };
                format!("Value.List({})", Vec::from_iter((1..).zip(parts).map(write)).join(", "))
            }
            Type::Defined(_) => format!("{from}.ToValue()"),
            _ => match scalar(value) {
                Some((.., Some(wider))) => format!("({wider}){from}"),
                _ => from.into(),
            },
        }
    }
}
