//! One file of TypeScript declarations, whose `Game` is what `Client.connect` takes.

use crate::{Field, GameTypes, MARK, Scope, Shape, SourceFile, Type, Variant};

/// What this file declares or uses besides the game's types.
const RESERVED: [&str; 6] = ["Game", "Id", "Integer", "Record", "Readonly", "Uint8Array"];

const PREAMBLE: &str = "\
/** A 64-bit integer. A small one arrives as a number, so compare with `BigInt(value)`. Send one above 2^53 as a bigint. */
export type Integer = number | bigint;

/** An entity's id inside a value. `BigInt(id)` gives the id that the client's own calls take. */
export type Id = Integer;
";

pub fn write(game: &GameTypes) -> Vec<SourceFile> {
    let mut scope = Scope::without(RESERVED);
    let identifiers = game.definitions.iter().map(|it| scope.claim(it.identifier.clone()));
    let writer = Writer { identifiers: identifiers.collect() };
    let mut blocks = vec![format!("// {MARK}\n"), PREAMBLE.into(), writer.game(game)];
    for (identifier, definition) in writer.identifiers.iter().zip(&game.definitions) {
        blocks.push(writer.definition(identifier, &definition.shape));
    }
    vec![SourceFile { name: "game.ts".into(), text: blocks.join("\n") }]
}

struct Writer {
    /// For each definition.
    identifiers: Vec<String>,
}

impl Writer {
    fn game(&self, game: &GameTypes) -> String {
        let groups = |groups: &[crate::FieldGroup]| {
            object(
                groups.iter().map(|it| format!("{}: {}", key(&it.name), self.fields(&it.fields))),
            )
        };
        let record_kinds = game.record_kinds.iter().map(|kind| {
            let members = [
                format!("fields: {}", self.fields(&kind.fields)),
                format!("request: {}", self.name(&kind.request)),
                format!("reply: {} | undefined", self.name(&kind.reply)),
            ];
            format!("{}: {}", key(&kind.name), object(members))
        });
        // What only a script takes is a name, or a name with data.
        let scripted =
            if game.has_scripts { " | (string & {}) | Record<string, unknown>" } else { "" };
        let members = [
            format!("kinds: {}", groups(&game.kinds)),
            format!("record: {}", self.fields(&game.record)),
            format!("command: {}{scripted}", self.name(&game.command)),
            format!("request: {}{scripted}", self.name(&game.request)),
            format!("reply: {} | undefined", self.name(&game.reply)),
            format!("event: {}", self.name(&game.event)),
            format!("recordKinds: {}", object(record_kinds)),
            format!("tables: {}", groups(&game.tables)),
        ];
        format!(
            "/** Give this to `Client.connect`. */\nexport interface Game {}\n",
            object(members)
        )
    }

    fn definition(&self, identifier: &str, shape: &Shape) -> String {
        match shape {
            Shape::Struct(members) if members.is_empty() => {
                format!("export type {identifier} = Record<string, never>;\n")
            }
            Shape::Struct(members) => {
                format!("export interface {identifier} {}\n", self.fields(members))
            }
            Shape::Enum(variants) if variants.is_empty() => {
                format!("export type {identifier} = never;\n")
            }
            Shape::Enum(variants) => {
                let lines = variants.iter().map(|it| format!("\n  | {}", self.variant(it)));
                format!("export type {identifier} ={};\n", String::from_iter(lines))
            }
        }
    }

    fn variant(&self, Variant { name, data }: &Variant) -> String {
        match data {
            Some(data) => format!("{{ {}: {} }}", key(name), self.name(data)),
            None => quoted(name),
        }
    }

    /// An option may be left out of what is sent, and others' private fields never come.
    fn fields(&self, fields: &[Field]) -> String {
        object(fields.iter().map(|Field { name, value, is_private }| {
            let is_optional = *is_private || matches!(value, Type::Option(_));
            format!("{}{}: {}", key(name), if is_optional { "?" } else { "" }, self.name(value))
        }))
    }

    fn name(&self, value: &Type) -> String {
        match value {
            Type::Any => "unknown".into(),
            Type::Nil => "null".into(),
            Type::Bool => "boolean".into(),
            Type::Id => "Id".into(),
            Type::Unsigned(64) | Type::Signed(64) => "Integer".into(),
            Type::Unsigned(_) | Type::Signed(_) | Type::Float(_) => "number".into(),
            Type::Text => "string".into(),
            Type::Bytes => "Uint8Array".into(),
            Type::Option(inner) => format!("{} | null", self.name(inner)),
            Type::List(item) if matches!(**item, Type::Option(_)) => {
                format!("({})[]", self.name(item))
            }
            Type::List(item) => format!("{}[]", self.name(item)),
            Type::Map(_, value) => format!("Record<string, {}>", self.name(value)),
            Type::Tuple(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| self.name(it))).join(", "))
            }
            Type::Defined(place) => self.identifiers[*place].clone(),
        }
    }
}

fn object(members: impl IntoIterator<Item = String>) -> String {
    let lines = members.into_iter().map(|member| format!("  {};\n", member.replace('\n', "\n  ")));
    match String::from_iter(lines) {
        lines if lines.is_empty() => "Record<never, never>".into(),
        lines => format!("{{\n{lines}}}"),
    }
}

/// A keyword may be a key as it is.
fn key(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain { name.into() } else { quoted(name) }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
