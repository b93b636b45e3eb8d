//! For each of the game's types: its GDScript type, and the expressions that read and write its values.

use super::function;
use crate::{Definition, Field, Shape, Type, Variant};

pub struct Values<'a> {
    pub definitions: &'a [Definition],
    /// For each definition.
    pub identifiers: Vec<String>,
}

impl Values<'_> {
    pub fn members_of(&self, value: &Type) -> Option<&[Field]> {
        let Type::Defined(place) = value else { return None };
        match &self.definitions[*place].shape {
            Shape::Struct(members) => Some(members),
            Shape::Enum(_) => None,
        }
    }

    /// The name of the class whose instances stand for that type's values, if they are objects.
    fn class_of(&self, value: &Type) -> Option<String> {
        let Type::Defined(place) = value else { return None };
        match &self.definitions[*place].shape {
            Shape::Enum(variants) if has_no_data(variants) => None,
            _ => Some(format!("_{}", self.identifiers[*place])),
        }
    }

    /// For a comment.
    pub fn describe(&self, value: &Type) -> String {
        match value {
            Type::Defined(place) => format!("a [code]{}[/code]", self.identifiers[*place]),
            Type::Nil => "null".into(),
            _ => format!("any [code]{}[/code]", self.annotation(value)),
        }
    }

    pub fn annotation(&self, value: &Type) -> String {
        match value {
            Type::Any | Type::Nil => "Variant".into(),
            Type::Bool => "bool".into(),
            Type::Id | Type::Unsigned(_) | Type::Signed(_) => "int".into(),
            Type::Float(_) => "float".into(),
            Type::Text => "String".into(),
            Type::Bytes => "PackedByteArray".into(),
            // Only an object's type allows null.
            Type::Option(inner) => self.class_of(inner).unwrap_or("Variant".into()),
            Type::List(item) => match self.element(item).as_str() {
                "Variant" => "Array".into(),
                item => format!("Array[{item}]"),
            },
            Type::Map(key, value) => {
                format!("Dictionary[{}, {}]", self.element(self.key(key)), self.element(value))
            }
            Type::Tuple(items) => {
                vector(items).map_or("Array".into(), |size| format!("Vector{size}"))
            }
            Type::Defined(_) => self.class_of(value).unwrap_or("String".into()),
        }
    }

    /// GDScript cannot type a collection within a collection.
    fn element(&self, value: &Type) -> String {
        self.annotation(value).split('[').take(1).collect()
    }

    /// Objects are compared by identity, so a key that would be one stays a plain value.
    fn key<'k>(&self, key: &'k Type) -> &'k Type {
        if self.class_of(key).is_some() { &Type::Any } else { key }
    }

    pub fn declaration(&self, name: &str, value: &Type) -> String {
        match (self.class_of(value), value) {
            (Some(class), _) => format!("var {name} := {class}.new()"),
            (None, Type::Option(inner)) if self.class_of(inner).is_none() => {
                format!("## Null, or {}.\nvar {name}: Variant", self.describe(inner))
            }
            (None, Type::Defined(_)) => {
                format!("## The name of {}.\nvar {name}: String", self.describe(value))
            }
            _ => format!("var {name}: {}", self.annotation(value)),
        }
    }

    /// A static function that reads one value.
    pub fn reader(&self, name: &str, value: &Type) -> String {
        let head = format!("static func {name}(value: Variant) -> {}", self.annotation(value));
        function(&head, [format!("return {}", self.read(value, "value", 0))])
    }

    /// Reads what the expression `from` gives, whatever that is. `depth` counts the lambdas around it.
    pub fn read(&self, value: &Type, from: &str, depth: usize) -> String {
        let call = |name: &str| format!("WorldmeshValues.{name}({from})");
        let each = |item: &Type| lambda(depth, |name| self.read(item, name, depth + 1));
        match value {
            Type::Any | Type::Nil => from.into(),
            Type::Bool => call("to_bool"),
            Type::Id | Type::Unsigned(_) | Type::Signed(_) => call("to_int"),
            Type::Float(_) => call("to_float"),
            Type::Text => call("to_text"),
            Type::Bytes => call("to_bytes"),
            Type::Option(inner) => unless_null(from, &self.read(inner, from, depth)),
            Type::List(item) => {
                let into = self.annotation(value);
                format!("WorldmeshValues.map_list({from}, [] as {into}, {})", each(item))
            }
            Type::Map(key, item) => {
                let into = self.annotation(value);
                let (key, item) = (each(self.key(key)), each(item));
                format!("WorldmeshValues.map_entries({from}, {{}} as {into}, {key}, {item})")
            }
            Type::Tuple(items) => match vector(items) {
                Some(size) => call(&format!("to_vector{size}")),
                None => tuple(items, from, |item, from| self.read(item, from, depth)),
            },
            Type::Defined(_) => match self.class_of(value) {
                Some(class) => format!("{class}.from_value({from})"),
                None => call("variant_of"),
            },
        }
    }

    /// The reverse. It gives `from` itself for a value that can be sent as it is.
    pub fn write(&self, value: &Type, from: &str, depth: usize) -> String {
        let each = |item: &Type| lambda(depth, |name| self.write(item, name, depth + 1));
        match value {
            _ if self.is_plain(value) => from.into(),
            Type::Id | Type::Unsigned(_) => format!("WorldmeshUnsigned.of({from})"),
            Type::Option(inner) => unless_null(from, &self.write(inner, from, depth)),
            Type::List(item) => format!("WorldmeshValues.map_list({from}, [], {})", each(item)),
            Type::Map(key, item) => {
                let (key, item) = (each(self.key(key)), each(item));
                format!("WorldmeshValues.map_entries({from}, {{}}, {key}, {item})")
            }
            Type::Tuple(items) => tuple(items, from, |item, from| self.write(item, from, depth)),
            _ => format!("{from}.to_value()"),
        }
    }

    pub fn is_plain(&self, value: &Type) -> bool {
        match value {
            Type::Id | Type::Unsigned(64) => false,
            Type::Option(inner) | Type::List(inner) => self.is_plain(inner),
            Type::Map(key, item) => self.is_plain(self.key(key)) && self.is_plain(item),
            Type::Tuple(items) => items.iter().all(|item| self.is_plain(item)),
            _ => self.class_of(value).is_none(),
        }
    }
}

pub fn has_no_data(variants: &[Variant]) -> bool {
    variants.iter().all(|variant| variant.data.is_none())
}

/// A string literal in ASCII. A Godot `String` cannot hold U+0000, which the client reads as U+FFFD.
pub fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.into(),
        '\0' => "\\U00fffd".into(),
        _ => format!("\\U{:06x}", u32::from(letter)),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// The size of the Godot vector that stands for such a tuple, if one does.
fn vector(items: &[Type]) -> Option<usize> {
    let is_vector =
        matches!(items.len(), 2 | 3) && items.iter().all(|it| matches!(it, Type::Float(_)));
    is_vector.then_some(items.len())
}

fn tuple(items: &[Type], from: &str, convert: impl Fn(&Type, &str) -> String) -> String {
    let item = |(place, item)| convert(item, &format!("WorldmeshValues.item_of({from}, {place})"));
    format!("[{}]", Vec::from_iter(items.iter().enumerate().map(item)).join(", "))
}

fn unless_null(from: &str, converted: &str) -> String {
    format!("(null if {from} == null else {converted})")
}

/// A callable that gives `body` of its one argument. Where that only calls a function, it is that function.
fn lambda(depth: usize, body: impl Fn(&str) -> String) -> String {
    let name = format!("item_{depth}");
    let body = body(&name);
    match body.strip_suffix(&format!("({name})")) {
        Some(function) if !function.contains('(') => function.into(),
        _ => format!("(func({name}: Variant) -> Variant: return {body})"),
    }
}
