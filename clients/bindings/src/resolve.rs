//! Turns the schema's flat table of types into trees, and gives each struct and enum an identifier.
//!
//! The game's own messages are visited first, so their types keep the names that they have in Rust. A later type with a
//! name that is taken, such as a service's `Request` or a second `Page<T>`, gets the name of where it was found before its own.

use std::collections::BTreeMap;

use worldmesh_protocol::{FieldInfo, GameSchema, TypeForm};

use crate::{
    Case, Definition, Field, FieldGroup, GameTypes, RecordKind, Scope, Shape, Type, Variant,
};

impl GameTypes {
    pub fn of(schema: &GameSchema) -> Self {
        let mut resolver = Resolver {
            schema,
            definitions: Vec::new(),
            defined: BTreeMap::new(),
            identifiers: Scope::default(),
            unfinished: Vec::new(),
        };
        let messages = schema.messages;
        let [command, request, reply, event] =
            [messages.command, messages.request, messages.reply, messages.event]
                .map(|index| resolver.resolve(index, Site::top("game")));
        let record = resolver.fields("record", &schema.record);
        let kinds = resolver.groups(schema.kinds.iter().map(|kind| (&kind.name, &kind.fields)));
        let mut by_name = Vec::from_iter(&schema.record_kinds);
        by_name.sort_by_key(|kind| &kind.name);
        let mut record_kinds = Vec::new();
        for kind in by_name {
            record_kinds.push(RecordKind {
                name: kind.name.clone(),
                request: resolver.resolve(kind.request, Site::top(&kind.name)),
                reply: resolver.resolve(kind.reply, Site::top(&kind.name)),
                fields: resolver.fields(&kind.name, &kind.fields),
                public: kind.public.iter().map(|(name, _)| name.clone()).collect(),
            });
        }
        let tables = resolver.groups(schema.tables.iter().map(|it| (&it.name, &it.fields)));
        let mut spaces = Vec::from_iter(schema.spaces.iter().map(|space| space.name.clone()));
        spaces.retain(|name| !name.is_empty());
        spaces.sort();
        Self {
            definitions: resolver.definitions,
            kinds,
            record,
            command,
            request,
            reply,
            event,
            has_scripts: messages.has_scripts,
            record_kinds,
            tables,
            spaces,
        }
    }
}

/// Where a type is found.
#[derive(Clone, Copy)]
struct Site<'a> {
    owner: &'a str,
    /// Empty for the type of an owner's messages.
    member: &'a str,
}

impl<'a> Site<'a> {
    fn top(owner: &'a str) -> Self {
        Self { owner, member: "" }
    }
}

struct Resolver<'a> {
    schema: &'a GameSchema,
    definitions: Vec<Definition>,
    /// The place of each definition, by the place of its type in the schema.
    defined: BTreeMap<usize, usize>,
    identifiers: Scope,
    /// The types that are being resolved, since the innermost definition.
    unfinished: Vec<usize>,
}

impl Resolver<'_> {
    fn groups<'g>(
        &mut self,
        groups: impl Iterator<Item = (&'g String, &'g Vec<FieldInfo>)>,
    ) -> Vec<FieldGroup> {
        let by_name = BTreeMap::from_iter(groups.filter(|(name, _)| !name.is_empty()));
        let resolve = |(name, fields): (&String, &Vec<_>)| FieldGroup {
            name: name.clone(),
            fields: self.fields(name, fields),
        };
        by_name.into_iter().map(resolve).collect()
    }

    fn fields(&mut self, owner: &str, fields: &[FieldInfo]) -> Vec<Field> {
        let resolve = |field: &FieldInfo| Field {
            name: field.name.clone(),
            value: self.resolve(field.type_index, Site { owner, member: &field.name }),
            is_private: field.is_private,
        };
        fields.iter().map(resolve).collect()
    }

    fn resolve(&mut self, index: usize, site: Site<'_>) -> Type {
        // A newtype that holds itself has no definition to refer to.
        if self.unfinished.contains(&index) {
            return Type::Any;
        }
        self.unfinished.push(index);
        let info = &self.schema.types[index];
        let resolved = match &info.form {
            TypeForm::Nil => Type::Nil,
            TypeForm::Bool => Type::Bool,
            TypeForm::Unsigned(64) if info.name == "EntityId" => Type::Id,
            TypeForm::Unsigned(bits) => Type::Unsigned(*bits),
            TypeForm::Signed(bits) => Type::Signed(*bits),
            TypeForm::Float(bits) => Type::Float(*bits),
            TypeForm::Text => Type::Text,
            TypeForm::Bytes => Type::Bytes,
            TypeForm::Option(inner) => match self.resolve(*inner, site) {
                nullable @ (Type::Any | Type::Nil | Type::Option(_)) => nullable,
                inner => Type::Option(inner.into()),
            },
            TypeForm::List(item) => Type::List(self.resolve(*item, site).into()),
            TypeForm::Map(key, value) => {
                Type::Map(self.resolve(*key, site).into(), self.resolve(*value, site).into())
            }
            TypeForm::Tuple(items) => {
                Type::Tuple(items.iter().map(|&item| self.resolve(item, site)).collect())
            }
            TypeForm::Struct(_) | TypeForm::Enum(_) => Type::Defined(self.define(index, site)),
            _ => Type::Any,
        };
        self.unfinished.pop();
        resolved
    }

    fn define(&mut self, index: usize, site: Site<'_>) -> usize {
        if let Some(&place) = self.defined.get(&index) {
            return place;
        }
        let info = &self.schema.types[index];
        let owner = &self.identifier_for(&info.name, site);
        // It has its place before its parts are looked at, since it may be among them.
        let place = self.definitions.len();
        self.defined.insert(index, place);
        self.definitions.push(Definition { identifier: owner.clone(), shape: Shape::Enum(vec![]) });
        let outer = std::mem::take(&mut self.unfinished);
        self.definitions[place].shape = match &info.form {
            TypeForm::Struct(members) => {
                Shape::Struct(Vec::from_iter(members.iter().map(|it| Field {
                    name: it.name.clone(),
                    value: self.resolve(it.type_index, Site { owner, member: &it.name }),
                    is_private: false,
                })))
            }
            TypeForm::Enum(variants) => Shape::Enum(Vec::from_iter(variants.iter().map(|it| {
                Variant {
                    name: it.name.clone(),
                    data: it
                        .type_index
                        .map(|data| self.resolve(data, Site { owner, member: &it.name })),
                }
            }))),
            _ => unreachable!("only structs and enums are defined"),
        };
        self.unfinished = outer;
        place
    }

    fn identifier_for(&mut self, name: &str, Site { owner, member }: Site<'_>) -> String {
        let longest = Case::Pascal.apply(&format!("{owner} {member} {name}"));
        let shorter = [name.into(), format!("{member} {name}"), format!("{owner} {name}")];
        let mut shorter = shorter.iter().map(|words: &String| Case::Pascal.apply(words));
        let free = shorter.find(|it| !name.is_empty() && self.identifiers.is_free(it));
        self.identifiers.claim(free.unwrap_or(longest))
    }
}
