//! `Fields.cs`: for each kind of body or record, and each table, a struct whose properties read its fields as they are now.

use super::naming::{Member, Names, member_scope, members};
use super::source::{Source, quoted};
use crate::{Case, Field, Scope};

pub fn write(names: &Names<'_>) -> Source {
    let game = names.game;
    let mut scope = names.scope.clone();
    let mut source = Source::default();
    source.in_game(|out| {
        for kind in &game.kinds {
            let name = view_name(&mut scope, &kind.name, "Body");
            write_view(out, names, &name, "Fields", &kind.fields, |out| {
                write_kind(out, &name, &kind.name, "Entity");
            });
        }
        write_view(out, names, "OwnRecord", "Fields", &game.record, |_| ());
        out.gap();
        out.block("public static class SpaceNames", |out| {
            let mut scope = member_scope(["SpaceNames"]);
            for space in &game.spaces {
                let name = scope.claim(Case::Pascal.apply(space));
                out.line(format!("public const string {name} = {};", quoted(space)));
            }
        });
    });
    source.in_records(|out| {
        for kind in game.record_kinds.iter().filter(|kind| !kind.fields.is_empty()) {
            let name = view_name(&mut scope, &kind.name, "Record");
            write_view(out, names, &name, "Fields", &kind.fields, |out| {
                write_kind(out, &name, &kind.name, "WatchedRecord");
            });
        }
        for table in &game.tables {
            let name = view_name(&mut scope, &table.name, "Row");
            write_view(out, names, &name, "Value", &table.fields, |out| {
                out.line(format!("public const string TableName = {};", quoted(&table.name)));
                out.summary("That record's rows in this table.");
                out.line(format!(
                    "public static IEnumerable<{name}> Of(WatchedRecord record) => record.Rows(TableName).Select(row => new {name}(row));"
                ));
            });
        }
    });
    source
}

fn view_name(scope: &mut Scope, name: &str, suffix: &str) -> String {
    scope.claim(Case::Pascal.apply(name) + suffix)
}

fn write_kind(out: &mut Source, view: &str, kind: &str, owner: &str) {
    out.line(format!("public const string KindName = {};", quoted(kind)));
    out.summary("Null if that is of another kind.");
    out.line(format!(
        "public static {view}? Of({owner} owner) => owner.Kind == KindName ? new {view}(owner.Fields) : default({view}?);"
    ));
}

/// `holder` is the client's type that has the fields, and `write_statics` writes how to get a view.
fn write_view(
    out: &mut Source,
    names: &Names<'_>,
    name: &str,
    holder: &str,
    fields: &[Field],
    write_statics: impl FnOnce(&mut Source),
) {
    out.gap();
    out.block(format!("public readonly struct {name}"), |out| {
        out.line(format!("private readonly {holder} _fields;"));
        out.line(format!("public {name}({holder} fields) => _fields = fields;"));
        write_statics(out);
        if !fields.is_empty() {
            out.gap();
        }
        for Member { name, field } in members(fields, [name, "KindName", "TableName", "Of"]) {
            if field.is_private {
                out.summary("Only its owner sees it.");
            }
            let read = names.read(&field.value, &format!("_fields[{}]", quoted(&field.name)));
            out.line(format!("public {} {name} => {read};", names.spell(&field.value)));
        }
    });
}
