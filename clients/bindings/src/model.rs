//! A game's types, as every language's writer takes them. A `name` is the one on the wire, and may be any text.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GameTypes {
    /// Every struct and enum. [`Type::Defined`] gives a place in this list.
    pub definitions: Vec<Definition>,
    /// The kinds of body, in order of name.
    pub kinds: Vec<FieldGroup>,
    /// What a player sees of their record.
    pub record: Vec<Field>,
    pub command: Type,
    pub request: Type,
    pub reply: Type,
    pub event: Type,
    /// Whether scripts may take and send other values than those four types have.
    pub has_scripts: bool,
    /// In order of name.
    pub record_kinds: Vec<RecordKind>,
    /// In order of name.
    pub tables: Vec<FieldGroup>,
    /// The names of the spaces, in order.
    pub spaces: Vec<String>,
}

/// A kind of body or a table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldGroup {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordKind {
    pub name: String,
    pub fields: Vec<Field>,
    pub request: Type,
    pub reply: Type,
    /// The names of its records that take requests from anyone. A client finds their ids in the schema.
    pub public: Vec<String>,
}

/// A field of an entity, or a member of a struct.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub value: Type,
    /// Whether only the entity's owner sees it.
    pub is_private: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    /// In PascalCase and ASCII, and unlike any other definition's. It may still be a word that a language reserves.
    pub identifier: String,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variant {
    pub name: String,
    pub data: Option<Type>,
}

/// A Rust newtype is the type that it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Type {
    /// Its structure is not known, as for a script's field.
    Any,
    Nil,
    Bool,
    /// An entity's id, which uses all 64 bits.
    Id,
    /// With its bits: 8, 16, 32 or 64.
    Unsigned(u8),
    Signed(u8),
    /// With its bits: 32 or 64.
    Float(u8),
    Text,
    Bytes,
    /// It never holds another option, nor `Any` or `Nil`.
    Option(Box<Type>),
    List(Box<Type>),
    Map(Box<Type>, Box<Type>),
    /// A vector or a position is two floats.
    Tuple(Vec<Type>),
    Defined(usize),
}
