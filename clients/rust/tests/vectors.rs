//! docs/protocol-vectors.json. `UPDATE_VECTORS=1` writes what this client does into it, for a new step.

use std::error::Error;

use serde_json::{Map, Value, json};
use worldmesh_base::time::{TickRate, Time};
use worldmesh_client::*;
use worldmesh_map::movement::{Movement, Pose, Surface};
use worldmesh_map::{Footing, Mesh};
use worldmesh_protocol::fields::PayloadInternals;
use worldmesh_protocol::{
    Change, ClientMessage, Controls, Datagram, DeframerInternals, Note, Notice, Ping, Pong,
    SnapshotWriter, Update,
};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/protocol-vectors.json");

type Checked<T = ()> = Result<T, Box<dyn Error>>;

fn vectors() -> Checked<Value> {
    Ok(serde_json::from_slice(&std::fs::read(PATH)?)?)
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn bytes(hex: &Value) -> Vec<u8> {
    let pairs = hex.as_str().unwrap_or_default().as_bytes().chunks(2);
    pairs.filter_map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn read<T: serde::de::DeserializeOwned>(value: &Value) -> Checked<T> {
    Ok(serde_json::from_value(value.clone())?)
}

fn id(text: &Value) -> Checked<EntityId> {
    Ok(EntityId(read::<String>(text)?.parse()?))
}

fn welcomed(vectors: &Value) -> Checked<Session> {
    let mut stream = Deframer::default();
    stream.push(&bytes(&vectors["session"][0]["stream"]));
    Ok(Session::start(&mut stream)?.ok_or("the first step is the welcome")?)
}

fn perform(session: &mut Session, step: &Value) -> Checked {
    let [name, first, second, third, fourth] = [0, 1, 2, 3, 4].map(|index| &step["call"][index]);
    match name.as_str() {
        None if step["stream"].is_string() => session.handle_stream(&bytes(&step["stream"]))?,
        None => session.handle_datagram(&bytes(&step["datagram"]))?,
        Some("step") => {
            let mut step =
                Step::towards(Vec2::new(read(first)?, read(second)?)).ok_or("no direction")?;
            if let Some([yaw, pitch]) = read::<Option<[f32; 2]>>(fourth)? {
                step = step.with_aim(Aim::new(yaw, pitch).ok_or("no aim")?);
            }
            session.step(step.with_buttons(read(third)?)).map(drop)?
        }
        Some("command") => session.command(first).map(drop)?,
        Some("request") => session.request(first).map(drop)?,
        Some("repeat") => {
            session.repeat_request(RequestId(read::<String>(first)?.parse()?), second)?
        }
        Some("request to") => session.request_to(id(first)?, second).map(drop)?,
        Some("repeat to") => {
            let record = id(first)?;
            session.repeat_request_to(record, RequestId(read::<String>(second)?.parse()?), third)?
        }
        Some("say") => {
            let channel = match (first.as_str(), first["whisper"].as_str()) {
                (Some("nearby"), _) => Channel::Nearby,
                (Some(_), _) => Channel::World,
                (_, Some(id)) => Channel::Whisper(EntityId(id.parse()?)),
                _ => Channel::Named(read(&first["named"])?),
            };
            session.say(channel, &read::<String>(second)?)?
        }
        Some("join") => session.join_channel(&read::<String>(first)?)?,
        Some("leave") => session.leave_channel(&read::<String>(first)?)?,
        Some("watch") => {
            session.watch(read(first)?, read::<Option<_>>(second)?.map(Rect::from_units))?
        }
        Some("follow") => session.follow(id(first)?, read(second)?)?,
        Some("unfollow") => session.unfollow(id(first)?),
        Some("input") => session.send_input(id(first)?, &bytes(second))?,
        Some("checksum") => session.send_checksum(id(first)?, read(second)?, read(third)?)?,
        Some(_) => session.show_borders(read(first)?)?,
    }
    Ok(())
}

fn place(point: Point) -> Value {
    json!([point.x, point.y])
}

fn turns(yaw: f32) -> i32 {
    (yaw / std::f32::consts::TAU * 65536.0).round() as i32
}

fn describe(event: Event) -> Option<Value> {
    let text = |id: EntityId| id.to_string();
    Some(match event {
        Event::Entered(entity) => json!(["entered", text(entity.id)]),
        Event::Left { entity, why, .. } => {
            let why = format!("{why:?}").replace("OfR", "_of_r").to_lowercase();
            json!(["left", text(entity.id), why, place(entity.position)])
        }
        Event::Changed { id, fields, .. } => json!(["changed", text(id), fields]),
        Event::RecordChanged { fields, .. } => json!(["record changed", fields]),
        Event::Game { source, position, event, .. } => {
            json!(["game", text(source), position.map(place), event.to_json()])
        }
        Event::Answered { outcome: Ok(()), reply, .. } => {
            json!(["answered", reply.map(|it| it.to_json())])
        }
        Event::Answered { outcome: Err(why), code, .. } => {
            json!(["request failed", code, why.to_string()])
        }
        Event::Chat(Line { from, channel, text: line, .. }) => {
            let channel = match channel {
                Channel::Whisper(to) => json!({ "whisper": text(to) }),
                Channel::Named(name) => json!({ "named": name }),
                other => format!("{other:?}").to_lowercase().into(),
            };
            json!(["chat", text(from), channel, line])
        }
        Event::Membership { channel, is_member, .. } => json!(["membership", channel, is_member]),
        Event::Refused { subject: Subject::Command(number), why, code, .. } => {
            json!(["refused", "command", number, code, why])
        }
        Event::WatchReady(record) => json!(["watch ready", text(record)]),
        Event::WatchedField { record, field, .. } => json!(["watched field", text(record), field]),
        Event::WatchedRow { record, table, before, after, .. } => {
            let [before, after] = [before, after].map(|row| row.map(|row| row.to_json()));
            json!(["watched row", text(record), table, before, after])
        }
        Event::WatchEnded(record) => json!(["watch ended", text(record)]),
        Event::Frame { record, frame, .. } => {
            let inputs =
                Vec::from_iter(frame.inputs.iter().map(|(seat, input)| (seat, hex(input))));
            let mismatch = frame.mismatch.map(|it| (it.frame, it.checksums));
            json!(["frame", text(record), frame.number, frame.taken_seats, inputs, mismatch])
        }
        Event::RelayEnded { record, frames, .. } => json!(["relay ended", text(record), frames]),
        Event::Refused { subject: Subject::Relay, why, code, .. } => {
            json!(["refused", "relay", code, why])
        }
        Event::Notification { record, value, .. } => {
            json!(["notification", text(record), value.to_json()])
        }
        Event::Missed(count) => json!(["missed", count]),
        Event::Corrected { by, is_teleport, .. } => {
            json!(["corrected", place(Point::default().shifted(by)), is_teleport])
        }
        Event::Pace(share) => json!(["pace", (share * 100.0).round() as u8]),
        Event::SchemaChanged => json!(["schema changed"]),
        Event::Received { .. } => return None,
        other => format!("{other:?}").into(),
    })
}

fn state(session: &Session) -> Value {
    let me = session.me();
    let world = session.world();
    let fields = |id, kind| {
        let named = world.kind(kind).fields.iter();
        Map::from_iter(
            named.filter_map(|field| Some((field.name.clone(), session.field(id, &field.name)?))),
        )
    };
    let mut entities = Vec::from_iter(session.entities());
    entities.sort_by_key(|entity| entity.id);
    let entities = entities.into_iter().map(|it| {
        json!({
            "id": it.id.to_string(), "kind": world.kind(it.kind).name, "at": place(it.position),
            "z": (it.z * 256.0) as i32, "yaw": turns(it.yaw), "pitch": turns(it.pitch), "moving": it.is_moving,
            "teleported": it.has_teleported, "updated": it.updated, "tick": it.tick,
            "fields": fields(it.id, it.kind),
        })
    });
    let own = json!({
        "tick": me.tick, "space": me.space, "at": place(me.position), "z": (me.z * 256.0) as i32,
        "yaw": turns(me.yaw), "carried": me.is_carried, "concealed": me.is_concealed,
        "last_input": me.last_input(), "waiting_steps": me.waiting_steps,
        "fields": fields(me.id, me.kind),
    });
    let borders = session.borders().map(|it| {
        let regions =
            it.regions.iter().map(|(rect, node)| json!([place(rect.min), place(rect.max), node]));
        json!({ "node": it.node, "regions": Vec::from_iter(regions) })
    });
    let is_in = session.is_in_world();
    json!({
        "me": is_in.then_some(own), "predicted": is_in.then(|| place(session.predicted_position())),
        "gold": session.record_field::<u64>("gold"), "entities": Vec::from_iter(entities), "borders": borders,
    })
}

/// What has changed, with the bytes to send. The gateway must be able to read those.
fn observe(session: &mut Session, before: &Value) -> Checked<Value> {
    let mut then = Map::new();
    let now = state(session);
    let events = Vec::from_iter(std::iter::from_fn(|| session.poll_event()).filter_map(describe));
    then.extend((!events.is_empty()).then(|| ("events".into(), events.into())));
    if let stream @ [_, _, message @ ..] = &std::mem::take(session.unwritten())[..] {
        assert_eq!(ClientMessage::decode(message)?.ok_or("it is unknown")?.encode(), stream);
        then.insert("send_stream".into(), hex(stream).into());
    }
    if let Some(datagram) = session.poll_datagram() {
        assert_eq!(Controls::decode(&datagram)?.encode(), datagram);
        then.insert("send_datagram".into(), hex(&datagram).into());
    }
    then.extend(
        now.as_object()
            .into_iter()
            .flatten()
            .filter(|&(key, value)| before[key] != *value)
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    Ok(then.into())
}

fn stride(case: &Value) -> Checked<Value> {
    let [x, y]: [i8; 2] = read(&case["stick"])?;
    let datagram =
        [&Controls::default().encode()[..], &[2, 9, 1, 1, 6, 0, 0, x as u8, y as u8, 0, 0]]
            .concat();
    let Input::Step(step) = Controls::decode(&datagram)?.inputs[0].input else {
        return Err("that is no step".into());
    };
    let top_speed = read(&case["speed"])?;
    let rate = TickRate { hz: read(&case["tick_hz"])? };
    let mut pose = Pose::default();
    Movement { bounds: Rect::of(pose.point), rate, top_speed }
        .steer(&mut pose, step.direction() * top_speed);
    Ok(json!(pose.velocity))
}

fn schema(world: &WorldInfo) -> Value {
    let describe = |it: &TypeInfo| match &it.form {
        TypeForm::Unsigned(bits) => json!([it.name, "unsigned", bits]),
        TypeForm::Signed(bits) => json!([it.name, "signed", bits]),
        TypeForm::Float(bits) => json!([it.name, "float", bits]),
        TypeForm::Option(inner) => json!([it.name, "option", inner]),
        TypeForm::List(item) => json!([it.name, "list", item]),
        TypeForm::Map(key, value) => json!([it.name, "map", key, value]),
        TypeForm::Tuple(items) => json!([it.name, "tuple", items]),
        TypeForm::Struct(all) => {
            json!([
                it.name,
                "struct",
                Vec::from_iter(all.iter().map(|it| (&it.name, it.type_index)))
            ])
        }
        TypeForm::Enum(all) => {
            json!([it.name, "enum", Vec::from_iter(all.iter().map(|it| (&it.name, it.type_index)))])
        }
        plain => json!([it.name, format!("{plain:?}").to_lowercase()]),
    };
    let MessageTypes { command, request, reply, event, .. } = world.messages;
    let types = Vec::from_iter(world.types.iter().map(describe));
    json!({ "types": types, "command": command, "request": request, "reply": reply, "event": event })
}

/// One item a line.
fn save(vectors: &Value) -> Checked {
    let section = |(key, value): (&String, &Value)| match value.as_array() {
        Some(all) => format!(
            "  \"{key}\": [\n    {}\n  ]",
            Vec::from_iter(all.iter().map(Value::to_string)).join(",\n    ")
        ),
        None => format!("  \"{key}\": {value}"),
    };
    let sections = Vec::from_iter(vectors.as_object().into_iter().flatten().map(section));
    Ok(std::fs::write(PATH, format!("{{\n{}\n}}\n", sections.join(",\n")))?)
}

#[test]
fn a_session_and_each_stride_go_as_the_vectors_say() -> Checked {
    let expected = vectors()?;
    let mut actual = vectors()?;
    actual["schema"] = schema(welcomed(&expected)?.world());
    for (key, first) in [("session", 1), ("relay", 0)] {
        let mut session = welcomed(&expected)?;
        for step in actual[key].as_array_mut().into_iter().flatten().skip(first) {
            let before = state(&session);
            perform(&mut session, step)?;
            step["then"] = observe(&mut session, &before)?;
        }
    }
    for case in actual["strides"].as_array_mut().into_iter().flatten() {
        case["stride"] = stride(case)?;
    }
    if std::env::var_os("UPDATE_VECTORS").is_some() {
        return save(&actual);
    }
    assert_eq!(actual["schema"], expected["schema"]);
    for key in ["session", "relay", "strides"] {
        assert!(each(&expected[key]).count() > 10);
        for (actual, expected) in each(&actual[key]).zip(each(&expected[key])) {
            assert_eq!(actual, expected);
        }
    }
    Ok(())
}

#[test]
fn a_gateway_writes_each_message_just_as_the_vectors_have_it() -> Checked {
    let vectors = vectors()?;
    let steps = || {
        each(&vectors["session"])
            .chain(each(&vectors["relay"]))
            .chain(each(&vectors["level"]).take(1))
            .filter(|step| step["newer"].is_null())
    };
    let all = Vec::from_iter(steps().flat_map(|step| bytes(&step["stream"])));
    let mut stream = Deframer::default();
    let mut written = Vec::new();
    stream.push(&all);
    while let Some(message) = stream.pop_notice()? {
        written.extend(match Notice::decode(&message)?.ok_or("it is unknown")? {
            Notice::Welcome(welcome) => {
                assert_eq!(
                    worldmesh_protocol::GameSchema::decode(&welcome.schema)?.encode(),
                    welcome.schema
                );
                welcome.encode()
            }
            Notice::Changes(changes) => changes.encode(),
            Notice::Fragment(fragment) => fragment.encode(),
        });
    }
    assert_eq!(hex(&written), hex(&all));

    for datagram in steps().map(|step| bytes(&step["datagram"])).filter(|it| !it.is_empty()) {
        let Datagram { snapshot, mut updates, blocks, .. } = Datagram::decode(&datagram)?;
        let snapshot = snapshot.ok_or("it is no snapshot")?;
        let mut writer = SnapshotWriter::default();
        writer.begin(snapshot.tick, snapshot.own.as_ref(), false);
        while !updates.is_empty() {
            writer.add(Update::get(&mut updates)?);
        }
        let mut written = Vec::new();
        writer.finish(snapshot.number, &mut written);
        assert!(written == datagram || !blocks.is_empty() && datagram.starts_with(&written));
    }
    Ok(())
}

#[test]
fn greetings_and_pings_are_as_the_vectors_have_them() -> Checked {
    let vectors = vectors()?;
    let [hello, resume] = [0, 1].map(|index| &vectors["greetings"][index]);
    let pings = &vectors["pings"];
    assert_eq!(Hello::with_ticket(read(&hello["ticket"])?).encode(), bytes(&hello["bytes"]));
    let pass = bytes(&resume["pass"]);
    let resumes = read(&resume["tries"])?;
    let last_input = read(&resume["last_input"])?;
    let credential = Credential::Pass { pass, resumes, last_input };
    assert_eq!(Hello::new(credential).encode(), bytes(&resume["bytes"]));
    let ping = Ping(read(&pings["token"])?);
    assert_eq!(
        Controls { ping: Some(ping), ..Controls::default() }.encode(),
        bytes(&pings["ping"])
    );
    assert_eq!(Pong(ping, Time(read(&pings["cluster_time"])?)).encode(), bytes(&pings["pong"]));
    Ok(())
}

#[test]
fn each_malformed_message_is_refused() -> Checked {
    let vectors = vectors()?;
    for case in each(&vectors["malformed"]) {
        assert!(perform(&mut welcomed(&vectors)?, case).is_err(), "{case}");
    }
    Ok(())
}

#[test]
fn a_session_without_a_body_needs_only_a_snapshot() -> Checked {
    let case = &vectors()?["bodiless"];
    let mut stream = Deframer::default();
    stream.push(&bytes(&case["stream"]));
    let mut session = Session::start(&mut stream)?.ok_or("it is a welcome")?;
    assert!(!session.has_body() && !session.is_in_world());
    session.handle_datagram(&bytes(&case["datagram"]))?;
    assert!(session.is_in_world() && session.step(Step::default()).is_err());
    Ok(())
}

/// The polygons of the `level` vectors, as their `stream` has them.
fn level_mesh(vectors: &Value) -> Checked<Mesh> {
    let mut mesh = Mesh::default();
    let mut stream = Deframer::default();
    stream.push(&bytes(&vectors["level"][0]["stream"]));
    while let Some(message) = stream.pop_notice()? {
        let Some(Notice::Changes(changes)) = Notice::decode(&message)? else {
            return Err("no changes".into());
        };
        for change in changes.changes {
            if let Change::Note(Note::Polygons(_, chunk)) = change {
                mesh.add(chunk);
            }
        }
    }
    Ok(mesh)
}

#[test]
fn each_step_in_a_level_ends_where_the_vectors_say() -> Checked {
    let vectors = vectors()?;
    let mut session = welcomed(&vectors)?;
    session.handle_stream(&bytes(&vectors["level"][0]["stream"]))?;
    assert_eq!(json!(session.floor_polygons().len()), vectors["level"][0]["polygons"]);
    let mesh = level_mesh(&vectors)?;
    assert!(each(&vectors["level"]).count() > 100);
    for case in each(&vectors["level"]).skip(1) {
        let from: Footing = read(&case["from"])?;
        let [x, y]: [i32; 2] = read(&case["stride"])?;
        assert_eq!(
            json!(mesh.step(from, Point { x: from.point.x + x, y: from.point.y + y })),
            case["to"],
            "{case}"
        );
    }
    Ok(())
}
