//! `Types.cs`: a class for each struct, and for each enum either a C# `enum` or a class with one nested class for each variant.

use super::naming::{Content, Home, Member, NamedVariant, Names, UNKNOWN, is_plain, members};
use super::source::Source;
use crate::Shape;

pub fn write(names: &Names<'_>) -> Source {
    let mut source = Source::default();
    source.in_game(|out| write_all(out, names, Home::Game));
    source.in_records(|out| write_all(out, names, Home::Records));
    source
}

fn write_all(out: &mut Source, names: &Names<'_>, home: Home) {
    for (named, shape) in names.declared().filter(|(named, _)| named.home == home) {
        let name = named.name.as_str();
        out.gap();
        match shape {
            Shape::Struct(fields) => out.block(format!("public sealed class {name}"), |out| {
                write_properties(out, names, &members(fields, [name]), &[]);
            }),
            Shape::Enum(variants) if is_plain(variants) => {
                out.block(format!("public enum {name}"), |out| {
                    out.summary("One that these types lack, as from a later server.");
                    out.line(format!("{UNKNOWN},"));
                    for variant in names.variants(name, variants) {
                        out.line(format!("{},", variant.name));
                    }
                });
            }
            Shape::Enum(variants) => out.block(format!("public abstract class {name}"), |out| {
                write_variants(out, names, name, &names.variants(name, variants));
            }),
        }
    }
}

fn write_variants(out: &mut Source, names: &Names<'_>, owner: &str, variants: &[NamedVariant<'_>]) {
    let nested = Vec::from_iter(variants.iter().map(|it| it.name.as_str()).chain([UNKNOWN]));
    out.line(format!("private {owner}() {{ }}"));
    for NamedVariant { name, content, .. } in variants {
        let head = format!("public sealed class {name} : {owner}");
        out.gap();
        match content {
            Content::Nothing => out.line(format!("{head} {{ }}")),
            Content::Data(data) => {
                out.block(head, |out| write_data(out, name, &names.spell_among(data, &nested)));
            }
            Content::Members(members) => {
                out.block(head, |out| write_properties(out, names, members, &nested));
            }
        }
    }
    out.gap();
    out.summary("Any value that these types lack, as for a script or from a later server.");
    out.block(format!("public sealed class {UNKNOWN} : {owner}"), |out| {
        write_data(out, UNKNOWN, "Value");
    });
}

fn write_data(out: &mut Source, class: &str, data: &str) {
    out.line(format!("public {class}({data} data) => Data = data;"));
    out.line(format!("public {data} Data {{ get; }}"));
}

/// A variant's class inherits the `nested` classes, so a property with the name of one must say that it hides it.
fn write_properties(out: &mut Source, names: &Names<'_>, members: &[Member<'_>], nested: &[&str]) {
    for Member { name, field } in members {
        let hiding = if nested.contains(&name.as_str()) { "new " } else { "" };
        let spelled = names.spell_among(&field.value, nested);
        let initial = names.initial(&field.value, nested).map(|initial| format!(" = {initial};"));
        let initial = initial.unwrap_or_default();
        out.line(format!("public {hiding}{spelled} {name} {{ get; set; }}{initial}"));
    }
}
