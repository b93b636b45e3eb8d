//! One GDScript file, whose class `GameTypes` has a class for each of the game's types.
//!
//! Godot refuses an inner class with the name of any `class_name` in the project, such as a game's own `Player`. So each
//! is declared as `_Player`, and a constant gives it its plain name.

mod values;

use crate::{Case, Field, GameTypes, MARK, RecordKind, Scope, Shape, SourceFile, Type, Variant};
use values::{Values, has_no_data, quoted};

/// The words that no member of a class may be called. A line that starts with `#` is a comment.
const RESERVED: &str = include_str!("gdscript/reserved.txt");

/// What the generated code declares or uses besides the game's names.
const OWN_CLASSES: [&str; 5] =
    ["GameTypes", "Record", "Spaces", "WorldmeshUnsigned", "WorldmeshValues"];
const OWN_MEMBERS: [&str; 3] = ["from_value", "to_value", "read_reply"];

const PREAMBLE: &str = "\
class_name GameTypes
## The game's kinds, records, commands, requests, replies and events.
##
## Each class reads a value from the server with [code]from_value[/code], and can itself be sent. What a newer server
## adds is skipped, and what is missing has its default. An enum whose variants have no data is a [String]. An unsigned
## number from 2^63 up is a negative [int] with the same bits.

@warning_ignore_start(\"shadowed_global_identifier\", \"shadowed_variable\", \"shadowed_variable_base_class\")
@warning_ignore_start(\"incompatible_ternary\")";

pub fn write(game: &GameTypes) -> Vec<SourceFile> {
    let words = RESERVED.lines().filter(|line| !line.starts_with('#'));
    let reserved = Scope::without(words.flat_map(str::split_whitespace));
    let mut scope = reserved.clone();
    for name in OWN_CLASSES {
        scope.claim(name.into());
    }
    let identifiers = game.definitions.iter().map(|it| scope.claim(it.identifier.clone()));
    let values = Values { definitions: &game.definitions, identifiers: identifiers.collect() };
    let classes = Writer { values: &values, reserved }.classes(game, scope);

    let aliases = classes.iter().map(|Class { name, .. }| format!("const {name} := _{name}"));
    let mut blocks = vec![
        format!("# {MARK}\n{PREAMBLE}\n\n{}", lines(aliases)),
        format!(
            "## Reads a reply of the player's record.\n{}",
            values.reader("read_reply", &game.reply)
        ),
        format!("## Reads one of the game's events.\n{}", values.reader("read_event", &game.event)),
    ];
    blocks.extend(classes.iter().map(Class::text));
    vec![SourceFile { name: "game_types.gd".into(), text: blocks.join("\n\n\n") + "\n" }]
}

struct Class {
    name: String,
    comment: Option<String>,
    /// Groups of declarations, and functions. An empty one is left out.
    blocks: Vec<String>,
}

impl Class {
    fn text(&self) -> String {
        let blocks = self.blocks.iter().filter(|block| !block.is_empty()).cloned();
        let body = Vec::from_iter(blocks).join("\n\n");
        let body = if body.is_empty() { "pass" } else { &body };
        let comment = self.comment.as_ref().map(|text| format!("## {text}\n")).unwrap_or_default();
        format!("{comment}class _{}:\n{}", self.name, indented(body))
    }
}

struct Writer<'a> {
    values: &'a Values<'a>,
    reserved: Scope,
}

impl Writer<'_> {
    fn classes(&self, game: &GameTypes, mut scope: Scope) -> Vec<Class> {
        let mut claim = |name: &str, suffix: &str| scope.claim(Case::Pascal.apply(name) + suffix);
        let mut classes = Vec::new();
        for kind in &game.kinds {
            let constant = format!("const KIND := {}", quoted(&kind.name));
            let comment = "The fields of a kind of body.";
            classes.push(self.fields(claim(&kind.name, "Body"), comment, constant, &kind.fields));
        }
        let comment = format!(
            "The fields of the player's record. It takes {}, and their body takes {}.",
            self.values.describe(&game.request),
            self.values.describe(&game.command)
        );
        classes.push(self.fields("Record".into(), &comment, String::new(), &game.record));
        for kind in &game.record_kinds {
            classes.push(self.record_kind(claim(&kind.name, "Record"), kind));
        }
        for table in &game.tables {
            let constant = format!("const TABLE := {}", quoted(&table.name));
            let comment = "A row of a watched record.";
            classes.push(self.fields(claim(&table.name, "Row"), comment, constant, &table.fields));
        }
        let spaces = constants(&mut self.members(), "", &game.spaces);
        let comment = Some("The names of the spaces.".into());
        classes.push(Class { name: "Spaces".into(), comment, blocks: vec![lines(spaces)] });
        for (name, definition) in self.values.identifiers.iter().zip(&game.definitions) {
            let blocks = match &definition.shape {
                Shape::Struct(members) => {
                    let [declarations, reader] = self.properties(name, members);
                    vec![declarations, reader, self.struct_writer(members)]
                }
                Shape::Enum(variants) => self.enumeration(name, variants),
            };
            classes.push(Class { name: name.clone(), comment: None, blocks });
        }
        classes
    }

    /// The namespace of one class.
    fn members(&self) -> Scope {
        let mut scope = self.reserved.clone();
        for name in OWN_MEMBERS {
            scope.claim(name.into());
        }
        scope
    }

    fn property_names(&self, fields: &[Field]) -> Vec<String> {
        let mut scope = self.members();
        fields.iter().map(|field| scope.claim(Case::Snake.apply(&field.name))).collect()
    }

    fn fields(&self, name: String, comment: &str, constants: String, fields: &[Field]) -> Class {
        let [declarations, reader] = self.properties(&name, fields);
        Class { name, comment: Some(comment.into()), blocks: vec![constants, declarations, reader] }
    }

    fn record_kind(&self, name: String, kind: &RecordKind) -> Class {
        let mut names = vec![format!("const KIND := {}", quoted(&kind.name))];
        names.extend(constants(&mut self.members(), "PUBLIC_", &kind.public));
        let request = self.values.describe(&kind.request);
        let comment = format!("The fields of a kind of record. It takes {request}.");
        let mut class = self.fields(name, &comment, lines(names), &kind.fields);
        class.blocks.push(self.values.reader("read_reply", &kind.reply));
        class
    }

    /// The properties' declarations, and the function that reads them.
    fn properties(&self, class: &str, fields: &[Field]) -> [String; 2] {
        let mut declarations = Vec::new();
        let mut statements = vec![
            "var members := WorldmeshValues.to_dictionary(value)".into(),
            format!("var copy := _{class}.new()"),
        ];
        for (field, name) in fields.iter().zip(self.property_names(fields)) {
            if field.is_private {
                declarations.push("## Only its owner sees it.".into());
            }
            declarations.push(self.values.declaration(&name, &field.value));
            let member = format!("members.get({})", quoted(&field.name));
            statements
                .push(format!("copy.{name} = {}", self.values.read(&field.value, &member, 0)));
        }
        statements.push("return copy".into());
        if fields.is_empty() {
            statements = vec![format!("return _{class}.new()")];
        }
        let parameter = if fields.is_empty() { "_value" } else { "value" };
        let head = format!("static func from_value({parameter}: Variant) -> _{class}");
        [lines(declarations), function(&head, statements)]
    }

    fn struct_writer(&self, members: &[Field]) -> String {
        function("func to_value() -> Variant", [format!("return {}", self.dictionary(members))])
    }

    /// A struct's value, from variables with the names of its properties.
    fn dictionary(&self, members: &[Field]) -> String {
        let entries = members.iter().zip(self.property_names(members)).map(|(member, name)| {
            format!("\n\t{}: {},", quoted(&member.name), self.values.write(&member.value, &name, 0))
        });
        if members.is_empty() {
            "{}".into()
        } else {
            format!("{{{}\n}}", String::from_iter(entries))
        }
    }

    fn enumeration(&self, class: &str, variants: &[Variant]) -> Vec<String> {
        let mut scope = self.members();
        let names = Vec::from_iter(variants.iter().map(|variant| variant.name.clone()));
        let mut blocks = vec![lines(constants(&mut scope, "", &names))];
        if has_no_data(variants) {
            return blocks;
        }
        scope.claim("variant".into());
        blocks.push(format!(
            "\
## One of the constants, or the name of a variant that a newer server has.
var variant := \"\"

var _value: Variant

static func from_value(value: Variant) -> _{class}:
\tvar copy := _{class}.new()
\tcopy.variant = WorldmeshValues.variant_of(value)
\tcopy._value = value
\treturn copy"
        ));
        // What was received does not say which of its numbers are unsigned, so those are written anew.
        let mut writing = vec!["var value: Variant = _value".to_owned()];
        for variant in variants {
            let name = Case::Snake.apply(&variant.name);
            blocks.push(self.constructor(class, &scope.claim(name.clone()), variant));
            if let Some(data) = &variant.data {
                let getter = scope.claim(format!("as_{name}"));
                let head = format!("func {getter}() -> {}", self.values.annotation(data));
                let value =
                    format!("WorldmeshValues.to_dictionary(_value).get({})", quoted(&variant.name));
                blocks.push(function(
                    &head,
                    [format!("return {}", self.values.read(data, &value, 0))],
                ));
                if !self.values.is_plain(data) {
                    let tag = quoted(&variant.name);
                    let written = self.values.write(data, &format!("{getter}()"), 0);
                    writing.push(format!("if variant == {tag}:"));
                    writing.push(format!("\tvalue = {{{tag}: {written}}}"));
                }
            }
        }
        writing.push("return value".into());
        blocks.push(function("func to_value() -> Variant", writing));
        blocks
    }

    /// A variant that holds a struct takes that struct's members.
    fn constructor(&self, class: &str, name: &str, variant: &Variant) -> String {
        let tag = quoted(&variant.name);
        let (parameters, value) = match &variant.data {
            None => (String::new(), tag),
            Some(Type::Nil) => (String::new(), format!("{{{tag}: null}}")),
            Some(data) => match self.values.members_of(data) {
                Some(members) => {
                    (self.parameters(members), format!("{{{tag}: {}}}", self.dictionary(members)))
                }
                None => (
                    format!("data: {}", self.values.annotation(data)),
                    format!("{{{tag}: {}}}", self.values.write(data, "data", 0)),
                ),
            },
        };
        let head = format!("static func {name}({parameters}) -> _{class}");
        function(&head, [format!("return from_value({value})")])
    }

    /// The options at the end may be left out.
    fn parameters(&self, members: &[Field]) -> String {
        let last_needed = members.iter().rposition(|it| !matches!(it.value, Type::Option(_)));
        let mut parameters = Vec::new();
        for (place, name) in self.property_names(members).iter().enumerate() {
            let default = if Some(place) > last_needed { " = null" } else { "" };
            let annotation = self.values.annotation(&members[place].value);
            parameters.push(format!("{name}: {annotation}{default}"));
        }
        parameters.join(", ")
    }
}

fn constants(scope: &mut Scope, prefix: &str, names: &[String]) -> Vec<String> {
    let constant = |name: &String| {
        let identifier = scope.claim(format!("{prefix}{}", Case::UpperSnake.apply(name)));
        format!("const {identifier} := {}", quoted(name))
    };
    names.iter().map(constant).collect()
}

fn function(head: &str, statements: impl IntoIterator<Item = String>) -> String {
    format!("{head}:\n{}", indented(&lines(statements)))
}

fn lines(each: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(each).join("\n")
}

fn indented(text: &str) -> String {
    lines(
        text.lines().map(|line| if line.is_empty() { String::new() } else { format!("\t{line}") }),
    )
}
