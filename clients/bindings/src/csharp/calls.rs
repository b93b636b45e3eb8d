//! `GameClient.cs`: a session's commands, requests and events, with the game's types.

use super::naming::{Names, member_scope};
use super::source::{Source, quoted};
use crate::{Case, RecordKind, Scope, Type};

const CANCELLATION: &str = "CancellationToken cancellation = default";
/// The members that every game's class has, and the types that its expressions begin with.
const RESERVED: [&str; 7] =
    ["GameClient", "Session", "Record", "Happened", "Command", "RequestAsync", "Value"];

pub fn write(names: &Names<'_>) -> Source {
    let mut source = Source::default();
    source.in_game(|out| {
        out.gap();
        out.summary("A session's commands, requests and events, with the game's types. Make one for each client.");
        out.block("public sealed class GameClient", |out| {
            write_own(out, names);
            let mut scope = member_scope(RESERVED);
            for kind in &names.game.record_kinds {
                write_record_kind(out, names, kind, &mut scope);
            }
        });
    });
    source
}

fn write_own(out: &mut Source, names: &Names<'_>) {
    let game = names.game;
    out.block("public GameClient(Session session)", |out| {
        out.line("Session = session;");
        let event = names.read(&game.event, "happened.Value");
        out.line(format!("session.Happened += happened => Happened?.Invoke({event}, happened);"));
    });
    out.gap();
    out.summary("One of the game's events, with where it comes from.");
    out.line(format!("public event Action<{}, GameEvent>? Happened;", names.spell(&game.event)));
    out.gap();
    out.line("public Session Session { get; }");
    out.line("public OwnRecord Record => new(Session.Record);");
    out.gap();
    out.summary("Gives its input's number, or null if it cannot be sent now.");
    out.line(format!(
        "public long? Command({} command) => Session.Command({});",
        names.spell(&game.command),
        names.write(&game.command, "command")
    ));
    write_request(
        out,
        names,
        ("RequestAsync", ""),
        ("RequestAsync", ""),
        (&game.request, &game.reply),
    );
}

fn write_record_kind(out: &mut Source, names: &Names<'_>, kind: &RecordKind, scope: &mut Scope) {
    let mut records = Vec::new();
    for public in &kind.public {
        let name = scope.claim(Case::Pascal.apply(&format!("{} {public}", kind.name)));
        let (kind, public) = (quoted(&kind.name), quoted(public));
        out.gap();
        out.line(format!("public EntityId? {name} => Session.FindPublicRecord({kind}, {public});"));
        records.push(name);
    }
    if kind.request == Type::Nil && records.is_empty() {
        return;
    }
    let method = scope.claim(format!("Request{}Async", Case::Pascal.apply(&kind.name)));
    let types = (&kind.request, &kind.reply);
    write_request(
        out,
        names,
        (&method, "EntityId record, "),
        ("RequestToAsync", "record, "),
        types,
    );
    if let [only] = &records[..] {
        let missing = quoted(&format!("the server has no public record of the kind {}", kind.name));
        out.gap();
        out.summary("Asks its one public record.");
        out.line(format!(
            "public Task<{}> {method}({} request, {CANCELLATION}) =>",
            names.spell(&optional(&kind.reply)),
            names.spell(&kind.request)
        ));
        out.line(format!(
            "    {method}({only} ?? throw new InvalidOperationException({missing}), request, cancellation);"
        ));
    }
}

/// The method and the session's call each come with what goes before the request among their arguments.
fn write_request(
    out: &mut Source,
    names: &Names<'_>,
    (method, parameters): (&str, &str),
    (call, arguments): (&str, &str),
    (request, reply): (&Type, &Type),
) {
    let reply = optional(reply);
    let head = format!(
        "public async Task<{}> {method}({parameters}{} request, {CANCELLATION})",
        names.spell(&reply),
        names.spell(request)
    );
    out.gap();
    out.block(head, |out| {
        let request = names.write(request, "request");
        out.line(format!("var reply = await Session.{call}({arguments}{request}, cancellation);"));
        out.line(format!("return {};", names.read(&reply, "reply")));
    });
}

/// Some requests get no reply.
fn optional(reply: &Type) -> Type {
    match reply {
        Type::Any | Type::Nil | Type::Option(_) => reply.clone(),
        _ => Type::Option(reply.clone().into()),
    }
}
