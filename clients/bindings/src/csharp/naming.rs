//! What each of the game's types is called in C#, and where it is declared.

use crate::{Case, Field, GameTypes, Scope, Shape, Type, Variant};

/// The types and namespaces that the generated code names, and that one of the game's must not hide.
const USED_TYPES: &str = "Action CancellationToken Codec Dictionary Entity EntityId Fields GameClient GameEvent \
    IEnumerable InvalidOperationException List OwnRecord Records Session SpaceNames System Task Value ValueTuple \
    WatchedRecord Worldmesh";
/// The methods of the client's `Value` that an extension method would lose to.
const VALUE_READERS: &str = "AsBool AsBytes AsDictionary AsDouble AsId AsInt32 AsInt64 AsList AsSingle AsText AsUInt32 AsUInt64";
const OBJECT_MEMBERS: &str =
    "Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString";

/// The variant that stands for any that the types lack.
pub const UNKNOWN: &str = "Unknown";

pub struct Names<'a> {
    pub game: &'a GameTypes,
    /// In the order of the game's definitions.
    pub definitions: Vec<Named>,
    /// Has every type's name.
    pub scope: Scope,
}

pub struct Named {
    pub name: String,
    /// The extension method that reads it from a value.
    pub reader: String,
    pub home: Home,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Game,
    Records,
    /// It is what a variant holds between braces, so the variant's class has its members.
    Variant,
}

/// A field or a member, with its identifier.
pub struct Member<'a> {
    pub name: String,
    pub field: &'a Field,
}

/// A variant, with its identifier and what its class has.
pub struct NamedVariant<'a> {
    pub name: String,
    pub wire_name: &'a str,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Nothing,
    Data(&'a Type),
    Members(Vec<Member<'a>>),
}

impl<'a> Names<'a> {
    pub fn of(game: &'a GameTypes) -> Self {
        let used = USED_TYPES.split_whitespace().chain(["ToValue"]);
        let mut scope = Scope::without(used.chain(VALUE_READERS.split_whitespace()));
        let mut definitions = Vec::new();
        for (definition, home) in game.definitions.iter().zip(homes(game)) {
            let name = scope.claim(definition.identifier.clone());
            definitions.push(Named { reader: scope.claim(format!("As{name}")), name, home });
        }
        Self { game, definitions, scope }
    }

    /// Each definition that has a type of its own, with its shape.
    pub fn declared(&self) -> impl Iterator<Item = (&Named, &'a Shape)> {
        let shapes = self.game.definitions.iter().map(|definition| &definition.shape);
        self.definitions.iter().zip(shapes).filter(|(named, _)| named.home != Home::Variant)
    }

    pub fn variants(&self, owner: &str, variants: &'a [Variant]) -> Vec<NamedVariant<'a>> {
        let used = USED_TYPES.split_whitespace().chain(["Data"]).filter(|_| !is_plain(variants));
        let mut scope = member_scope(used.chain([owner, UNKNOWN]));
        let mut named = Vec::new();
        for variant in variants {
            let name = scope.claim(Case::Pascal.apply(&variant.name));
            let content = match &variant.data {
                None => Content::Nothing,
                Some(data) => match self.inlined(data) {
                    Some(fields) => Content::Members(members(fields, [name.as_str()])),
                    None => Content::Data(data),
                },
            };
            named.push(NamedVariant { name, wire_name: &variant.name, content });
        }
        named
    }

    fn inlined(&self, data: &Type) -> Option<&'a [Field]> {
        let &Type::Defined(place) = data else { return None };
        match &self.game.definitions[place].shape {
            Shape::Struct(fields) if self.definitions[place].home == Home::Variant => Some(fields),
            _ => None,
        }
    }
}

/// Whether no variant holds data, so that a C# `enum` will do.
pub fn is_plain(variants: &[Variant]) -> bool {
    variants.iter().all(|variant| variant.data.is_none())
}

/// `reserved` has the class's own name, and its other members.
pub fn member_scope<'r>(reserved: impl IntoIterator<Item = &'r str>) -> Scope {
    Scope::without(reserved.into_iter().chain(OBJECT_MEMBERS.split_whitespace()))
}

pub fn members<'f, 'r>(
    fields: &'f [Field],
    reserved: impl IntoIterator<Item = &'r str>,
) -> Vec<Member<'f>> {
    let mut scope = member_scope(reserved);
    let name =
        |field: &'f Field| Member { name: scope.claim(Case::Pascal.apply(&field.name)), field };
    fields.iter().map(name).collect()
}

fn homes(game: &GameTypes) -> Vec<Home> {
    let mut uses = vec![0; game.definitions.len()];
    for value in [&game.command, &game.request, &game.reply, &game.event] {
        count_uses(game, value, &mut uses);
    }
    for field in game.kinds.iter().flat_map(|kind| &kind.fields).chain(&game.record) {
        count_uses(game, &field.value, &mut uses);
    }
    let mut homes =
        Vec::from_iter(uses.iter().map(|&uses| if uses > 0 { Home::Game } else { Home::Records }));

    for kind in &game.record_kinds {
        for value in kind.fields.iter().map(|it| &it.value).chain([&kind.request, &kind.reply]) {
            count_uses(game, value, &mut uses);
        }
    }
    for field in game.tables.iter().flat_map(|table| &table.fields) {
        count_uses(game, &field.value, &mut uses);
    }
    for owner in &game.definitions {
        let Shape::Enum(variants) = &owner.shape else { continue };
        for variant in variants {
            let Some(Type::Defined(place)) = variant.data else { continue };
            let held = &game.definitions[place];
            // A struct without a name of its own has been named after its enum and its variant.
            let is_nameless = held.identifier
                == Case::Pascal.apply(&format!("{} {}", owner.identifier, variant.name));
            if is_nameless && uses[place] == 1 && matches!(held.shape, Shape::Struct(_)) {
                homes[place] = Home::Variant;
            }
        }
    }
    homes
}

/// Counts how often each definition is named, and looks into each the first time.
fn count_uses(game: &GameTypes, value: &Type, uses: &mut [usize]) {
    let parts: Vec<&Type> = match value {
        Type::Option(item) | Type::List(item) => vec![item],
        Type::Map(key, item) => vec![key, item],
        Type::Tuple(items) => items.iter().collect(),
        &Type::Defined(place) => {
            uses[place] += 1;
            match &game.definitions[place].shape {
                _ if uses[place] > 1 => return,
                Shape::Struct(fields) => fields.iter().map(|field| &field.value).collect(),
                Shape::Enum(variants) => variants.iter().flat_map(|it| &it.data).collect(),
            }
        }
        _ => return,
    };
    for part in parts {
        count_uses(game, part, uses);
    }
}
