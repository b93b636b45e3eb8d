//! The structure of a type, found by asking its `Deserialize` what it wants.
//!
//! Each run follows one route into the type and stops at its end, so no value has to be made. That finds
//! every variant of an enum inside another, which `serde-reflection` does only for enums that are listed to it.

use std::any::type_name;

use serde::de::value::{MapDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

const MAX_FILLER_DEPTH: u8 = 32;

/// Asks one type what it is made of.
#[derive(Debug, Clone, Copy)]
pub struct TypeProbe(fn(&[Step]) -> Stop);

impl TypeProbe {
    /// For what may hold any value, as a script's field does.
    pub const ANY: Self = Self(|_| Stop::Opaque);

    pub const fn of<T: DeserializeOwned>() -> Self {
        Self(|route| T::deserialize(Probe::Follow(route)).err().unwrap_or(Stop::Opaque))
    }

    /// What stands at the end of that route into the type, unless that is opaque.
    pub(super) fn follow(self, route: &[Step]) -> Option<Finding> {
        match self.0(route) {
            Stop::Found(finding) => Some(finding),
            _ => None,
        }
    }

    /// Those members of the struct at the end of that route that a value may leave out, as far as that can be told.
    pub(super) fn optional_members(self, route: &[Step], members: &[Step]) -> Vec<&'static str> {
        let names = Vec::from_iter(members.iter().map(Step::name));
        // A struct complains of its first missing member, so it is given one more each time.
        let mut given = 0;
        let mut known_up_to = 0;
        loop {
            match self.0(&[route, &[Step::Given(given)]].concat()) {
                Stop::Missing(name)
                    if let Some(place @ ..128) = names.iter().position(|&it| it == name)
                        && given >> place & 1 == 0 =>
                {
                    given |= 1 << place;
                    known_up_to = place;
                    continue;
                }
                Stop::Complete => known_up_to = names.len().min(128),
                _ => {}
            }
            let optional = (0..known_up_to).filter(|place| given >> place & 1 == 0);
            return optional.map(|place| names[place]).collect();
        }
    }

    /// Whether the struct at the end of that route refuses a member that it does not know.
    pub(super) fn is_strict(self, route: &[Step]) -> bool {
        matches!(self.0(&[route, &[Step::Member("\0")]].concat()), Stop::Unknown)
    }
}

#[derive(Debug)]
pub(super) struct Finding {
    pub what: &'static str,
    /// The name that serde has for it, if any.
    pub name: &'static str,
    /// Empty for the data of a variant.
    pub rust_type: &'static str,
    /// The ways on, into its parts.
    pub steps: Vec<Step>,
}

impl Finding {
    /// What stands in a variant without data.
    pub const NO_DATA: &str = "no data";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Member(&'static str),
    Variant(&'static str),
    Place(usize),
    Item,
    Key,
    Value,
    Present,
    /// Ends a route at a struct, which is given the members whose bits are set.
    Given(u128),
}

impl Step {
    /// That of a member or a variant.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Member(name) | Self::Variant(name) => name,
            _ => "",
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Member(name) => format!(".{name}"),
            Self::Variant(name) => format!("::{name}"),
            Self::Place(index) => format!(".{index}"),
            Self::Item => "[]".into(),
            Self::Key => "{key}".into(),
            Self::Value => "{value}".into(),
            Self::Present => "?".into(),
            Self::Given(_) => String::new(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the probe has stopped")]
enum Stop {
    Found(Finding),
    Opaque,
    /// What a struct has made of the members that it was given.
    Missing(&'static str),
    Unknown,
    Complete,
}

impl de::Error for Stop {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self::Opaque
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Missing(name)
    }

    fn unknown_field(_: &str, _: &'static [&'static str]) -> Self {
        Self::Unknown
    }
}

fn found<T>(what: &'static str, steps: impl IntoIterator<Item = Step>) -> Result<T, Stop> {
    let steps = steps.into_iter().collect();
    Err(Stop::Found(Finding { what, name: "", rust_type: type_name::<T>(), steps }))
}

#[derive(Clone, Copy)]
enum Probe<'a> {
    Follow(&'a [Step]),
    /// Makes some value, for a key or a tuple's place that comes before what is sought.
    Fill {
        depth: u8,
    },
}

impl Probe<'_> {
    /// Gives a name to what has been found, if the route ends here.
    fn named<T>(self, name: &'static str, outcome: Result<T, Stop>) -> Result<T, Stop> {
        match (self, outcome) {
            (Self::Follow([]), Err(Stop::Found(finding))) => {
                Err(Stop::Found(Finding { name, ..finding }))
            }
            (_, outcome) => outcome,
        }
    }
}

const FILLER: Probe<'_> = Probe::Fill { depth: 0 };

macro_rules! plain {
    ($($method:ident $what:literal $visit:ident($($filler:expr)?),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            match self {
                Self::Follow(_) => found($what, []),
                Self::Fill { .. } => visitor.$visit($($filler)?),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    plain! {
        deserialize_bool "bool" visit_bool(false),
        deserialize_i8 "i8" visit_i8(1),
        deserialize_i16 "i16" visit_i16(1),
        deserialize_i32 "i32" visit_i32(1),
        deserialize_i64 "i64" visit_i64(1),
        deserialize_i128 "i128" visit_i128(1),
        deserialize_u8 "u8" visit_u8(1),
        deserialize_u16 "u16" visit_u16(1),
        deserialize_u32 "u32" visit_u32(1),
        deserialize_u64 "u64" visit_u64(1),
        deserialize_u128 "u128" visit_u128(1),
        deserialize_f32 "f32" visit_f32(1.0),
        deserialize_f64 "f64" visit_f64(1.0),
        deserialize_char "char" visit_char('a'),
        deserialize_str "String" visit_str("a"),
        deserialize_string "String" visit_str("a"),
        deserialize_bytes "bytes" visit_bytes(&[0; 16]),
        deserialize_byte_buf "bytes" visit_bytes(&[0; 16]),
        deserialize_unit "()" visit_unit(),
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        Err(Stop::Opaque)
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match self {
            Self::Follow([]) => found("Option", [Step::Present]),
            Self::Follow([_, rest @ ..]) => visitor.visit_some(Self::Follow(rest)),
            Self::Fill { .. } => visitor.visit_none(),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self {
            // MessagePack has it as an empty array.
            Self::Follow(_) => self.named(name, found("tuple", [])),
            Self::Fill { .. } => visitor.visit_unit(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.named(name, visitor.visit_newtype_struct(self))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match self {
            Self::Follow([]) => found("list", [Step::Item]),
            Self::Follow([_, rest @ ..]) => visitor.visit_seq(Parts::of([Self::Follow(rest)])),
            Self::Fill { .. } => visitor.visit_seq(Parts::of([])),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self {
            Self::Follow([Step::Place(index), rest @ ..]) => {
                let before = std::iter::repeat_n(FILLER, *index);
                visitor.visit_seq(Parts::of(before.chain([Self::Follow(rest)])))
            }
            Self::Follow(_) => found("tuple", (0..length).map(Step::Place)),
            Self::Fill { depth: MAX_FILLER_DEPTH.. } => Err(Stop::Opaque),
            Self::Fill { depth } => {
                visitor.visit_seq(Parts::of(vec![Self::Fill { depth: depth + 1 }; length]))
            }
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.named(name, self.deserialize_tuple(length, visitor))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match self {
            Self::Follow([]) => found("map", [Step::Key, Step::Value]),
            Self::Follow([Step::Key, rest @ ..]) => {
                visitor.visit_map(Parts::of([Self::Follow(rest)]))
            }
            Self::Follow([_, rest @ ..]) => {
                visitor.visit_map(Parts::of([FILLER, Self::Follow(rest)]))
            }
            Self::Fill { .. } => visitor.visit_map(Parts::of([])),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        members: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self {
            Self::Follow([Step::Member(member), rest @ ..]) => {
                visitor.visit_map(Named(member, Self::Follow(rest)))
            }
            Self::Follow([Step::Given(bits)]) => {
                let given = (0..128).zip(members).filter(|(place, _)| bits >> place & 1 == 1);
                let given = MapDeserializer::new(given.map(|(_, &member)| (member, FILLER)));
                visitor.visit_map(given).and(Err(Stop::Complete))
            }
            Self::Follow(_) => {
                self.named(name, found("struct", members.iter().copied().map(Step::Member)))
            }
            Self::Fill { .. } => self.deserialize_tuple(members.len(), visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match (self, variants) {
            (Self::Follow([Step::Variant(variant), rest @ ..]), _) => {
                visitor.visit_enum(Named(variant, Self::Follow(rest)))
            }
            (Self::Follow(_), _) => {
                self.named(name, found("enum", variants.iter().copied().map(Step::Variant)))
            }
            (Self::Fill { depth: depth @ ..MAX_FILLER_DEPTH }, [first, ..]) => {
                visitor.visit_enum(Named(first, Self::Fill { depth: depth + 1 }))
            }
            (Self::Fill { .. }, _) => Err(Stop::Opaque),
        }
    }
}

impl de::IntoDeserializer<'_, Stop> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The items of a list or a tuple, or a map's keys and values in turn.
struct Parts<'a>(std::vec::IntoIter<Probe<'a>>);

impl<'a> Parts<'a> {
    fn of(probes: impl IntoIterator<Item = Probe<'a>>) -> Self {
        Self(Vec::from_iter(probes).into_iter())
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.0.next().map(|probe| seed.deserialize(probe)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.next_key_seed(seed)?.ok_or(Stop::Opaque)
    }
}

/// One member of a struct, or one variant of an enum.
struct Named<'a>(&'static str, Probe<'a>);

impl<'de> de::MapAccess<'de> for Named<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        seed.deserialize(StrDeserializer::new(self.0)).map(Some)
    }

    /// It always fails, which ends the struct.
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self.1).and(Err(Stop::Opaque))
    }
}

impl<'de> de::EnumAccess<'de> for Named<'_> {
    type Error = Stop;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Stop> {
        Ok((seed.deserialize(StrDeserializer::new(self.0))?, self))
    }
}

impl Named<'_> {
    /// A variant's members make a value of the enum's own type, and that is no sign that it holds itself.
    fn untyped<T>(&self, outcome: Result<T, Stop>) -> Result<T, Stop> {
        match (self.1, outcome) {
            (Probe::Follow([]), Err(Stop::Found(finding))) => {
                Err(Stop::Found(Finding { rust_type: "", ..finding }))
            }
            (_, outcome) => outcome,
        }
    }
}

impl<'de> de::VariantAccess<'de> for Named<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        match self.1 {
            Probe::Follow(_) => self.untyped(found(Finding::NO_DATA, [])),
            Probe::Fill { .. } => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self.1)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Stop> {
        self.untyped(self.1.deserialize_tuple(length, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        members: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.untyped(self.1.deserialize_struct("", members, visitor))
    }
}
