//! `Codec.cs`: for each type, the extension methods `value.AsItem()` and `item.ToValue()`. Neither uses reflection.

use super::naming::{Content, Member, Named, NamedVariant, Names, UNKNOWN, is_plain, members};
use super::source::{Source, quoted};
use crate::Shape;

pub fn write(names: &Names<'_>) -> Source {
    let mut source = Source::default();
    source.in_game(|out| {
        out.gap();
        out.summary("Reads and writes the game's types. A member that is missing reads as 0, false or empty, and an unknown one is skipped.");
        out.block("public static class Codec", |out| {
            for (named, shape) in names.declared() {
                out.gap();
                match shape {
                    Shape::Struct(fields) => {
                        write_struct(out, names, named, &members(fields, [named.name.as_str()]));
                    }
                    Shape::Enum(variants) if is_plain(variants) => {
                        write_plain_enum(out, named, &names.variants(&named.name, variants));
                    }
                    Shape::Enum(variants) => {
                        write_enum(out, names, named, &names.variants(&named.name, variants));
                    }
                }
            }
        });
    });
    source
}

fn reader_head(Named { name, reader, .. }: &Named) -> String {
    format!("public static {name} {reader}(this Value value) =>")
}

fn writer_head(Named { name, .. }: &Named) -> String {
    format!("public static Value ToValue(this {name} value) =>")
}

fn write_struct(out: &mut Source, names: &Names<'_>, named: &Named, members: &[Member<'_>]) {
    out.block_ending(format!("{} new()", reader_head(named)), "};", |out| {
        read_members(out, names, members, "value");
    });
    out.gap();
    out.block_ending(format!("{} {MAP}", writer_head(named)), "});", |out| {
        write_members(out, names, members, "value");
    });
}

/// The array's type is spelled out, so that a struct may have any number of members.
const MAP: &str = "Value.Map(new (Value, Value)[]";

fn read_members(out: &mut Source, names: &Names<'_>, members: &[Member<'_>], from: &str) {
    for Member { name, field } in members {
        let read = names.read(&field.value, &format!("{from}[{}]", quoted(&field.name)));
        out.line(format!("{name} = {read},"));
    }
}

fn write_members(out: &mut Source, names: &Names<'_>, members: &[Member<'_>], from: &str) {
    for Member { name, field } in members {
        let written = names.write(&field.value, &format!("{from}.{name}"));
        out.line(format!("({}, {written}),", quoted(&field.name)));
    }
}

fn write_plain_enum(out: &mut Source, named: &Named, variants: &[NamedVariant<'_>]) {
    let owner = &named.name;
    out.block_ending(format!("{} value.VariantName switch", reader_head(named)), "};", |out| {
        for variant in variants {
            out.line(format!("{} => {owner}.{},", quoted(variant.wire_name), variant.name));
        }
        out.line(format!("_ => {owner}.{UNKNOWN},"));
    });
    out.gap();
    out.block_ending(format!("{} value switch", writer_head(named)), "};", |out| {
        for variant in variants {
            out.line(format!("{owner}.{} => {},", variant.name, quoted(variant.wire_name)));
        }
        out.line("_ => Value.Nil,");
    });
}

fn write_enum(out: &mut Source, names: &Names<'_>, named: &Named, variants: &[NamedVariant<'_>]) {
    let owner = &named.name;
    out.block_ending(format!("{} value.VariantName switch", reader_head(named)), "};", |out| {
        for NamedVariant { name, wire_name, content } in variants {
            let arm = format!("{} => new {owner}.{name}", quoted(wire_name));
            match content {
                Content::Nothing => out.line(format!("{arm}(),")),
                Content::Data(data) => {
                    out.line(format!("{arm}({}),", names.read(data, "value.VariantData")));
                }
                Content::Members(members) => out.block_ending(arm, "},", |out| {
                    read_members(out, names, members, "value.VariantData");
                }),
            }
        }
        out.line(format!("_ => new {owner}.{UNKNOWN}(value),"));
    });
    out.gap();
    out.block_ending(format!("{} value switch", writer_head(named)), "};", |out| {
        for NamedVariant { name, wire_name, content } in variants {
            let arm = format!("{owner}.{name} variant => Value.Variant({}", quoted(wire_name));
            match content {
                Content::Nothing => out.line(format!("{owner}.{name} => {},", quoted(wire_name))),
                Content::Data(data) => {
                    out.line(format!("{arm}, {}),", names.write(data, "variant.Data")));
                }
                Content::Members(members) => {
                    out.block_ending(format!("{arm}, {MAP}"), "})),", |out| {
                        write_members(out, names, members, "variant");
                    })
                }
            }
        }
        out.line(format!("_ => (({owner}.{UNKNOWN})value).Data,"));
    });
}
