//! Every decoder is fed truncated and mutated messages. None may panic, and what one allocates must follow
//! from the bytes that it was given, and never from a length that they claim.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{ClientId, EntityId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_base::time::TickRate;
use worldmesh_cluster::directory::{Directory, Peer};
use worldmesh_cluster::message::{InputWindow, Message, ToGateway, ToMember, ToNode};
use worldmesh_game::{Save, SaveInternals};
use worldmesh_net::{append_frame, decode_frame};
use worldmesh_protocol::fields::{
    FieldMap, FieldSet, Payload, PayloadInternals, TypeCollector, TypeProbe,
};
use worldmesh_protocol::*;

use crate::samples::*;

/// The smallest item on the wire takes a byte, and the largest in memory about this many.
const BYTES_PER_BYTE: u64 = 256;
/// Serde makes room for at most this much on a length's word, and rmpv for a sixteenth of it.
const CLAIMED_BYTES: u64 = 1 << 20;

type Decoder = fn(&[u8]) -> bool;

fn schema() -> Vec<u8> {
    let mut schema = GameSchema::default();
    let mut types = TypeCollector::default();
    schema.messages.command =
        types.add(TypeProbe::of::<Result<Option<(u8, f32)>, BTreeMap<String, Vec<Duration>>>>());
    schema.types = types.finish();
    schema.add_kind(3, "kind", None, Vec::new());
    schema.add_space(0, "world", Rect::from_units([0.0, 0.0, 9.0, 9.0]), Ground::Tiles(256));
    schema.encode()
}

fn welcome() -> Welcome {
    Welcome {
        version: 2,
        player: EntityId(1),
        has_body: true,
        first_request: Default::default(),
        pass: vec![1, 2],
        gateways: vec!["127.0.0.1:9".into()],
        rate: TickRate { hz: 20 },
        top_speed: 8.0,
        view: Range { enter: 1, leave: 2 },
        quantum: Quantum { shift: 4 },
        bytes_per_second: 0,
        schema: schema(),
    }
}

fn frames() -> [Vec<u8>; 3] {
    let address = "[::1]:9".parse().expect("it is an address");
    let peer = Peer {
        id: ProcessId(1),
        role: Role::Gateway,
        address,
        client_address: Some("gateway.example:9".into()),
        is_draining: false,
    };
    let window = InputWindow {
        entity: EntityId(1),
        client: ClientId(2),
        incarnation: Default::default(),
        first: 3,
        inputs: controls(5).inputs,
    };
    let messages: [Message; 3] = [
        ToMember::Directory(
            Directory { peers: vec![peer; 2], ..Directory::default() },
            <_>::default(),
        )
        .into(),
        ToNode::Inputs(vec![window; 2]).into(),
        ToGateway::Note(
            ClientId(1),
            Note::Refused(Subject::Chat, Refusal::new("code", "a reason at length")),
        )
        .into(),
    ];
    messages.map(|message| {
        let mut frame = Vec::new();
        append_frame(&message, &mut frame);
        frame.split_off(4)
    })
}

fn read_datagram(bytes: &[u8]) -> bool {
    let Ok(Datagram { mut updates, blocks, .. }) = Datagram::decode(bytes) else { return false };
    blocks.iter().flat_map(Block::updates).for_each(drop);
    while Update::get(&mut updates).is_ok() {}
    updates.is_empty()
}

fn read_value(bytes: &[u8]) -> bool {
    let payload = Payload::from_bytes(bytes.into());
    let map = FieldMap(bytes.into());
    let _ = (payload.to_json(), payload.decode::<BTreeMap<String, Vec<String>>>());
    Save::open("kind", 1, &map).is_ok() & payload.decode::<Value>().is_ok()
}

fn cases() -> Vec<(Vec<u8>, Decoder)> {
    let unframed = |mut bytes: Vec<u8>| bytes.split_off(2);
    let mut small = changes();
    small.changes.retain(|change| change.size() < 100);
    let pass = Credential::Pass { pass: vec![1; 9], resumes: 1, last_input: 2 };
    let hellos = [Hello::with_ticket("ticket".into()), Hello::new(pass)];
    let value = Payload::encode(&json!({"a": ["b", "c"], "d": [[1.5, {"e": null}], -300]}));
    let fragment = Fragment { tick: small.tick, is_last: true, bytes: vec![1, 2] };

    let mut cases: Vec<(_, Decoder)> = vec![
        (datagram(), read_datagram),
        (schema(), |bytes| GameSchema::decode(bytes).is_ok()),
        (Pong(Ping(1), Default::default()).encode(), read_datagram),
        (controls(6).encode(), |bytes| Controls::decode(bytes).is_ok()),
        (value.expect("it is plain data").as_bytes().to_vec(), read_value),
        (vec![0, 1, 7, 5, 2, 8, 9], |bytes| !FieldSet::new(vec![5, 1, 1]).merge(bytes).is_empty()),
        (hellos[0].encode(), |bytes| {
            let mut stream = Deframer::default();
            stream.push(bytes);
            stream.pop_request().is_ok_and(|message| message.is_some())
        }),
    ];
    let mut add =
        |all: Vec<Vec<u8>>, decoder| cases.extend(all.into_iter().map(|it| (it, decoder)));
    add(hellos.map(|it| unframed(it.encode())).into(), |bytes| Hello::decode(bytes).is_ok());
    add(asks().map(|it| unframed(it.encode())).into(), |bytes| {
        ClientMessage::decode(bytes).is_ok()
    });
    add([welcome().encode(), small.encode(), fragment.encode()].into(), |bytes| {
        Notice::decode(bytes).is_ok()
    });
    add(frames().into(), |bytes| decode_frame::<Message>(bytes).is_ok());
    cases
}

#[track_caller]
fn assert_frugal(bytes: &[u8], decode: Decoder) {
    let peak = allocation_counter::measure(|| _ = decode(bytes)).bytes_max;
    assert!(
        peak <= CLAIMED_BYTES + BYTES_PER_BYTE * (bytes.len() as u64 + 8),
        "{peak}: {bytes:x?}"
    );
}

#[test]
fn each_sample_decodes_and_no_truncation_of_it_does_harm() {
    for (bytes, decode) in cases() {
        assert!(decode(&bytes), "{bytes:x?}");
        for cut in 0..bytes.len() {
            assert_frugal(&bytes[..cut], decode);
        }
    }
}

#[test]
fn lengths_within_lengths_do_not_add_up() {
    for header in
        [&b"\xdd\x7f\xff\xff\xff"[..], b"\xdf\x7f\xff\xff\xff\xa1k", b"\x91", b"\x81\xa1k"]
    {
        assert_frugal(&[b"\x81\xa1k".to_vec(), header.repeat(4000)].concat(), read_value);
    }
}

#[test]
#[should_panic(expected = "16777215")]
fn a_decoder_that_trusts_a_length_is_caught() {
    assert_frugal(&[0xff; 3], |bytes| {
        let length = bytes.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
        std::hint::black_box(Vec::<u8>::with_capacity(length)).is_empty()
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_mutation_does_harm(
        edits in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), 0xc4..=0xffu8], 1..5usize), 1..4),
    ) {
        for (mut bytes, decode) in cases() {
            for (at, byte, run) in &edits {
                let at = at.index(bytes.len());
                for old in bytes.iter_mut().skip(at).take(*run) {
                    *old = *byte;
                }
            }
            assert_frugal(&bytes, decode);
        }
    }
}
