//! Gives a table's rows the types that a game asks for. An empty cell is a missing member.

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::number::DecimalMark;
use crate::table::Table;

pub fn read_rows<T: DeserializeOwned>(table: &Table) -> Result<T, Error> {
    let rows = table.rows.iter().map(|(line, cells)| Row { table, line: *line, cells });
    T::deserialize(SeqDeserializer::new(rows))
}

/// The name among `names` that differs from `written` only in case, spaces and underscores.
fn spelled_as<'a>(written: &'a str, names: &[&'static str]) -> &'a str {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    let alike = names.iter().filter(|name| letters(name).eq(letters(written)));
    alike.min_by_key(|&&name| name != written).copied().unwrap_or(written)
}

struct Row<'a> {
    table: &'a Table,
    line: usize,
    cells: &'a [String],
}

impl<'de> Deserializer<'de> for Row<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        members: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let decimal_mark = self.table.decimal_mark;
        let filled = self.table.columns.iter().zip(self.cells).filter(|(_, text)| !text.is_empty());
        let cells = filled.map(|(column, text)| {
            (spelled_as(column, members), Cell { column, text, decimal_mark })
        });
        let outcome = visitor.visit_map(MapDeserializer::new(cells));
        outcome.map_err(|error| Error::custom(format!("line {}: {error}", self.line)))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Row<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    column: &'a str,
    text: &'a str,
    decimal_mark: DecimalMark,
}

impl Cell<'_> {
    fn blame<T>(self, outcome: Result<T, Error>) -> Result<T, Error> {
        outcome.map_err(|why| {
            Error::custom(format!("`{}` is \"{:.40}\": {why}", self.column, self.text))
        })
    }

    fn truth(self) -> Option<bool> {
        self.text.to_lowercase().parse().ok()
    }

    /// A spreadsheet rounds a long number that it writes with an exponent, so that is not taken for a whole one.
    fn visit_number<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = self.decimal_mark.read(self.text);
        let number = number.ok_or_else(|| Error::custom("expected a plain number"))?;
        match (number.as_i64(), number.as_u64(), number.as_f64().unwrap_or_default()) {
            (Some(whole), ..) => visitor.visit_i64(whole),
            (_, Some(whole), _) => visitor.visit_u64(whole),
            (.., real) if real.fract() == 0.0 && real.abs() < 1e9 => visitor.visit_i64(real as i64),
            (.., real) => visitor.visit_f64(real),
        }
    }
}

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.blame(self.visit_number(visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Error;

    /// For scripts, which ask for no type. A code such as 007 stays text.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is_code = matches!(self.text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        self.blame(match self.truth() {
            Some(truth) => visitor.visit_bool(truth),
            None if is_code || self.decimal_mark.read(self.text).is_none() => {
                visitor.visit_str(self.text)
            }
            None => self.visit_number(visitor),
        })
    }

    numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_f32
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.blame(match self.text.to_lowercase().as_str() {
            "true" | "yes" | "1" => visitor.visit_bool(true),
            "false" | "no" | "0" => visitor.visit_bool(false),
            _ => Err(Error::custom("expected true or false")),
        })
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.blame(visitor.visit_str(self.text))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.blame(visitor.visit_enum(spelled_as(self.text, variants).into_deserializer()))
    }

    forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Cell<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
