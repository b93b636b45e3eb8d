//! The structure of a game's types, as a client is told it.
//!
//! Types stand in one flat table and name each other by their places in it. So a type can hold itself, and no
//! schema is deep enough to exhaust a reader's stack.

use bytes::{Buf, BufMut};

use crate::WireError;
use crate::wire::{get_list, get_text, get_uint, put_list, put_text, put_uint};

/// In one tuple, struct or enum.
const MAX_ITEMS: usize = 4096;

/// One of the game's types.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeInfo {
    /// Empty for a type that has none of its own, such as a number or a list.
    pub name: String,
    /// What its values are.
    pub form: TypeForm,
}

/// What a type's values are. Each `usize` is the place of another type in the same table.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeForm {
    /// Any value: its structure is not known.
    #[default]
    Opaque,
    /// Nothing.
    Nil,
    /// True or false.
    Bool,
    /// A whole number of so many bits, from 0.
    Unsigned(u8),
    /// A whole number of so many bits, with a sign.
    Signed(u8),
    /// A floating-point number of so many bits.
    Float(u8),
    /// Unicode.
    Text,
    /// Binary data.
    Bytes,
    /// Nil, or a value of that type.
    Option(usize),
    /// Any number of values of that type.
    List(usize),
    /// A map from the one type to the other.
    Map(usize, usize),
    /// One value of each of those types.
    Tuple(Vec<usize>),
    /// A map by the members' names.
    Struct(Vec<Member>),
    /// One of those.
    Enum(Vec<Variant>),
}

/// A member of a struct.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// The place of its type.
    pub type_index: usize,
}

/// A variant of an enum.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// The place of its data's type, if it has data.
    pub type_index: Option<usize>,
}

impl TypeInfo {
    /// The places of the types that it is made of.
    pub(crate) fn parts(&self) -> Vec<usize> {
        match &self.form {
            TypeForm::Option(inner) | TypeForm::List(inner) => vec![*inner],
            TypeForm::Map(key, value) => vec![*key, *value],
            TypeForm::Tuple(items) => items.clone(),
            TypeForm::Struct(members) => members.iter().map(|it| it.type_index).collect(),
            TypeForm::Enum(variants) => variants.iter().filter_map(|it| it.type_index).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        put_text(out, &self.name);
        let put_index = |out: &mut Vec<u8>, index: &usize| put_uint(out, *index as u64);
        match &self.form {
            TypeForm::Opaque => out.put_u8(0),
            TypeForm::Nil => out.put_u8(1),
            TypeForm::Bool => out.put_u8(2),
            TypeForm::Unsigned(bits) => out.put_slice(&[3, *bits]),
            TypeForm::Signed(bits) => out.put_slice(&[4, *bits]),
            TypeForm::Float(bits) => out.put_slice(&[5, *bits]),
            TypeForm::Text => out.put_u8(6),
            TypeForm::Bytes => out.put_u8(7),
            TypeForm::Option(inner) => {
                out.put_u8(8);
                put_index(out, inner);
            }
            TypeForm::List(item) => {
                out.put_u8(9);
                put_index(out, item);
            }
            TypeForm::Map(key, value) => {
                out.put_u8(10);
                put_index(out, key);
                put_index(out, value);
            }
            TypeForm::Tuple(items) => {
                out.put_u8(11);
                put_list(out, items, put_index);
            }
            TypeForm::Struct(members) => {
                out.put_u8(12);
                put_list(out, members, |out, member| {
                    put_text(out, &member.name);
                    put_index(out, &member.type_index);
                });
            }
            TypeForm::Enum(variants) => {
                out.put_u8(13);
                put_list(out, variants, |out, variant| {
                    put_text(out, &variant.name);
                    put_index(out, &variant.type_index.map_or(0, |index| index + 1));
                });
            }
        }
    }

    /// A form that this release does not know is opaque.
    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let name = get_text(bytes)?;
        let form = match bytes.try_get_u8()? {
            1 => TypeForm::Nil,
            2 => TypeForm::Bool,
            3 => TypeForm::Unsigned(bytes.try_get_u8()?),
            4 => TypeForm::Signed(bytes.try_get_u8()?),
            5 => TypeForm::Float(bytes.try_get_u8()?),
            6 => TypeForm::Text,
            7 => TypeForm::Bytes,
            8 => TypeForm::Option(get_uint(bytes)?),
            9 => TypeForm::List(get_uint(bytes)?),
            10 => TypeForm::Map(get_uint(bytes)?, get_uint(bytes)?),
            11 => TypeForm::Tuple(get_list(bytes, MAX_ITEMS, get_uint)?),
            12 => TypeForm::Struct(get_list(bytes, MAX_ITEMS, |bytes| {
                Ok(Member { name: get_text(bytes)?, type_index: get_uint(bytes)? })
            })?),
            13 => TypeForm::Enum(get_list(bytes, MAX_ITEMS, |bytes| {
                let name = get_text(bytes)?;
                Ok(Variant { name, type_index: get_uint::<usize>(bytes)?.checked_sub(1) })
            })?),
            _ => TypeForm::Opaque,
        };
        Ok(Self { name, form })
    }
}
