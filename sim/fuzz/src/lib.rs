//! What `scripts/fuzz` and the property tests feed with damaged bytes. Each target returns whether it has taken the
//! bytes as well formed, and must never panic.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use worldmesh_client::{Connection, EntityId, Event, Interpolator, Payload, Session, Step, Vec2};
use worldmesh_protocol::fields::{FieldMap, FieldSet, PayloadInternals};
use worldmesh_protocol::wire::{get_part, put_part};
use worldmesh_protocol::{ClientMessage, Controls, Deframer, DeframerInternals, Hello, WireError};

/// The input of the first two targets is a series of parts, with these tags.
const STREAM: u8 = 0;
const DATAGRAM: u8 = 1;
const STEP: u8 = 2;
const FOLLOW: u8 = 3;

const TICK: Duration = Duration::from_millis(50);

/// Reads what a client sends, as a gateway does.
pub fn from_client(mut input: &[u8]) -> bool {
    let mut stream = Deframer::default();
    let mut has_greeted = false;
    let mut read = |tag, bytes| -> Result<(), WireError> {
        if tag != STREAM {
            return Controls::decode(bytes).map(drop);
        }
        stream.push(bytes);
        while let Some(message) = stream.pop_request()? {
            if std::mem::replace(&mut has_greeted, true) {
                ClientMessage::decode(&message)?;
            } else {
                Hello::decode(&message)?;
            }
        }
        Ok(())
    };
    while let Ok(Some((tag, bytes))) = get_part(&mut input) {
        if read(tag, bytes).is_err() {
            return false;
        }
    }
    true
}

/// Plays the Rust client against what a gateway sends, and uses all that it then knows.
pub fn from_gateway(mut input: &[u8]) -> bool {
    let mut now = Duration::ZERO;
    let mut connection = Connection::new(now, "ticket", &["gateway:1".into()]);
    let mut interpolator = Interpolator::default();
    while let Ok(Some((tag, bytes))) = get_part(&mut input) {
        now += TICK;
        match (tag, connection.session_mut()) {
            (STREAM, _) => connection.handle_stream(now, bytes),
            (DATAGRAM, _) => connection.handle_datagram(now, bytes),
            (FOLLOW, Some(session)) => {
                let record = bytes.first_chunk().copied().unwrap_or_default();
                let _ = session.follow(EntityId(u64::from_le_bytes(record)), 0);
            }
            (_, Some(session)) => _ = session.step(Step::towards(Vec2::ONE).unwrap_or_default()),
            (_, None) => {}
        }
        connection.poll_datagram(now);
        connection.cluster_tick(now);
        if let Some(session) = connection.session_mut() {
            interpolator.advance(session, TICK);
            interpolator.entities().for_each(drop);
            look_at(session);
        }
    }
    connection.error().is_none()
}

fn look_at(session: &mut Session) {
    session.is_floor(session.predicted_position());
    while let Some(event) = session.poll_event() {
        match event {
            Event::Changed { id, fields, .. } => {
                for name in fields {
                    session.field::<Value>(id, &name);
                }
            }
            Event::Game { event: value, .. } | Event::Answered { reply: Some(value), .. } => {
                values(value.as_bytes());
            }
            _ => {}
        }
    }
}

/// Reads a game's value, in each form in which values travel.
pub fn values(bytes: &[u8]) -> bool {
    let payload = Payload::from_bytes(bytes.into());
    payload.to_json();
    let _ = payload.decode::<BTreeMap<String, Vec<String>>>();
    let _ = FieldMap(bytes.into()).entries();
    let mut fields = FieldSet::new(vec![5, 1, 1]);
    fields.merge(bytes);
    fields.since(1);
    payload.decode::<Value>().is_ok()
}

/// Well-formed input for one target.
pub struct Sample {
    pub target: &'static str,
    pub run: fn(&[u8]) -> bool,
    pub bytes: Vec<u8>,
}

/// The session in the protocol's vectors, from either end, and a value.
pub fn samples() -> [Sample; 3] {
    let vectors: Value = serde_json::from_str(include_str!("../../../docs/protocol-vectors.json"))
        .expect("the vectors are JSON");
    let [mut up, mut down] = [Vec::new(), Vec::new()];
    add(&mut up, STREAM, &vectors["greetings"][1]["bytes"]);
    add(&mut up, DATAGRAM, &vectors["pings"]["ping"]);
    for step in ["session", "relay"].iter().filter_map(|&key| vectors[key].as_array()).flatten() {
        add(&mut up, STREAM, &step["then"]["send_stream"]);
        add(&mut up, DATAGRAM, &step["then"]["send_datagram"]);
        add(&mut down, STREAM, &step["stream"]);
        add(&mut down, DATAGRAM, &step["datagram"]);
        if step["call"][0] == "step" {
            put_part(&mut down, STEP, |_| {});
        } else if let Some(record) =
            step["call"][1].as_str().filter(|_| step["call"][0] == "follow")
        {
            let record: u64 = record.parse().expect("it is an id");
            put_part(&mut down, FOLLOW, |out| out.extend(record.to_le_bytes()));
        }
    }
    add(&mut down, DATAGRAM, &vectors["pings"]["pong"]);
    let value = Payload::encode(&vectors["schema"]).expect("it is plain data");
    [
        Sample { target: "from-client", run: from_client, bytes: up },
        Sample { target: "from-gateway", run: from_gateway, bytes: down },
        Sample { target: "values", run: values, bytes: value.as_bytes().into() },
    ]
}

/// Puts a target's sample into its corpus, which is the folder that libFuzzer is given first.
pub fn write_sample(target: &str) {
    let Some(corpus) = std::env::args_os().nth(1).map(PathBuf::from).filter(|it| it.is_dir())
    else {
        return;
    };
    for sample in samples().iter().filter(|sample| sample.target == target) {
        std::fs::write(corpus.join("sample"), &sample.bytes).expect("the corpus can be written");
    }
}

fn add(input: &mut Vec<u8>, tag: u8, hex: &Value) {
    if let Some(hex) = hex.as_str() {
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).expect("it is hexadecimal");
        put_part(input, tag, |out| out.extend((0..hex.len()).step_by(2).map(byte)));
    }
}
