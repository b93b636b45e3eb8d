//! The bytes between a client and its gateway.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use worldmesh_shared::aoi::{CellSize, Departure};
use worldmesh_shared::chat::{Channel, ChatAsk, Line};
use worldmesh_shared::fields::Payload;
use worldmesh_shared::geometry::{Point, Rect, grains};
use worldmesh_shared::id::{EntityId, KindId, RequestId};
use worldmesh_shared::input::{Input, InputLog, MAX_PENDING_INPUTS, Step};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::protocol::*;
use worldmesh_shared::time::Tick;

fn update(z: i32) -> Update {
    let pose = Pose { z, velocity: [1, 0], teleports: 1, ..Pose::at(Point { x: -3, y: 9000 }) };
    Update { alias: Alias(8191), placement: Placement::new(&pose, Quantum { shift: 4 }) }
}

fn snapshot() -> Snapshot {
    let (own_pose, inputs) =
        (Pose::at(Point { x: 1, y: -2 }), InputLog { last: 3, count: 4, hash: 5 });
    Snapshot {
        number: 6,
        tick: Tick(1 << 39),
        own_tick: Tick(8),
        own_pose,
        gait: Gait { speed: 2.5, is_carried: true, is_concealed: false },
        inputs,
    }
}

fn changes() -> Changes {
    let enter = Change::Enter {
        id: EntityId(u64::MAX),
        kind: KindId(2),
        update: update(5),
        fields: vec![7; 200],
    };
    let far = Update {
        alias: Alias(3),
        placement: Placement::far(&Pose::at(Point { x: i32::MIN, y: 5 }), Quantum { shift: 4 }),
    };
    let (source, event) = (EntityId(4), Payload(vec![1, 2]));
    let changes = vec![
        enter,
        Change::WalkOut(update(0)),
        Change::WalkOut(far),
        Change::Fields(Alias(4), vec![0; 20_000]),
        Change::Leave(Alias(1), Departure::OutOfRange),
        Change::Leave(Alias(2), Departure::Hidden),
        Change::Note(Note::OwnFields(KindId(1), vec![])),
        Change::Note(Note::RecordFields(vec![1])),
        Change::Note(Note::Answer(RequestId(u128::MAX), Err(RequestError::Refused("no".into())))),
        Change::Note(Note::Event {
            source,
            position: Some(Point::default()),
            event: event.clone(),
        }),
        Change::Note(Note::Event { source, position: None, event }),
        Change::Note(Note::Line(Line::new(source, Channel::Named("é".into()), "hi"))),
        Change::Note(Note::Membership { channel: "a".into(), is_member: true }),
        Change::Note(Note::Refused(Subject::Command(9), "why".into())),
        Change::Note(Note::Missed(3)),
    ];
    Changes { tick: Tick(9), anchor: Point { x: 1, y: 2 }, radius: Some(3), changes }
}

fn controls(inputs: usize) -> Controls {
    let each = [
        Input::Teleport(Point { x: -1, y: 1 }),
        Input::Step(Step::default().with_buttons(7)),
        Input::Command(Payload::default()),
    ];
    Controls {
        receipts: Receipts { newest: 1, recent: 2, changes: Tick(3) },
        first: 4,
        inputs: each.into_iter().cycle().take(inputs).collect(),
    }
}

#[test]
fn messages_survive_the_wire_at_the_sizes_that_the_budget_counts() {
    assert_eq!(Snapshot::get(&mut &*snapshot().encode()), Ok(snapshot()));
    assert_eq!(
        (snapshot().encode().len(), update(0).size(), update(-1).size()),
        (Snapshot::HEADER_BYTES, 6, 11)
    );
    assert_eq!(Notice::decode(&changes().encode()[2..]), Ok(Notice::Changes(changes())));
    assert_eq!(
        changes().encode().len(),
        Changes::HEADER_BYTES + changes().changes.iter().map(Change::size).sum::<usize>()
    );
    assert_eq!(
        Controls::decode(&controls(MAX_PENDING_INPUTS).encode()),
        Ok(controls(MAX_PENDING_INPUTS))
    );
    assert_eq!(
        Controls::decode(&controls(MAX_PENDING_INPUTS + 1).encode()),
        Err(WireError::Invalid("number of inputs"))
    );
}

#[test]
fn whatever_a_client_asks_survives_the_wire() {
    for ask in [
        Ask::Command(Payload(vec![1; MAX_COMMAND_BYTES])),
        Ask::Request {
            request: RequestId(5),
            is_repeat: true,
            command: Payload(vec![2; MAX_COMMAND_BYTES]),
        },
        Ask::Chat(ChatAsk::Say(Channel::Whisper(EntityId(3)), "ü".repeat(256))),
        Ask::Chat(ChatAsk::Join("guild".into())),
        Ask::Chat(ChatAsk::Leave("guild".into())),
        Ask::Watch(7, Some(Rect::from_units([-1.0, 0.0, 1.0, 2.0]))),
        Ask::Watch(0, None),
    ] {
        let bytes = ask.encode().split_off(2);
        assert!(bytes.len() <= MAX_REQUEST_BYTES);
        assert!((0..bytes.len()).all(|cut| Ask::decode(&bytes[..cut]).is_err()));
        assert_eq!(Ask::decode(&bytes), Ok(ask));
    }
}

#[test]
fn receipts_tell_applied_from_lost_from_on_its_way() {
    let mut receipts = Receipts::default();
    assert_eq!([1, 3, 2, 3].map(|number| receipts.accept(number)), [true, true, false, false]);
    assert_eq!(
        [1, 2, 3, 4].map(|number| receipts.fate_of(number)),
        [Some(true), Some(false), Some(true), None]
    );
    receipts.accept(500);
    assert_eq!(receipts.fate_of(3), Some(false), "what is too old to tell is sent again");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_position_anywhere_in_a_view_comes_back_within_half_a_quantum(
        radius in prop_oneof![1.0..100.0, 100.0..100_000.0, Just(96.0)],
        anchor in prop::array::uniform2(-3_800_000.0..3_800_000.0),
        way in prop::array::uniform2(-1.1..=1.1f64),
    ) {
        let quantum = Quantum::for_cells(CellSize::for_view_radius(grains(radius)));
        let point = Point::from_units(anchor[0] + way[0] * radius, anchor[1] + way[1] * radius).unwrap();
        let anchor = Point::from_units(anchor[0], anchor[1]).unwrap();
        let read = Placement::new(&Pose::at(point), quantum).point_near(anchor, quantum);
        prop_assert!((read.x - point.x).abs().max((read.y - point.y).abs()) <= quantum.grains() / 2);
    }

    #[test]
    fn a_damaged_message_is_refused_or_reads_as_exactly_its_bytes(cut in 0..80usize, at in 0..80usize, byte: u8) {
        let damage = |mut bytes: Vec<u8>| {
            bytes.get_mut(at).into_iter().for_each(|old| *old = byte);
            bytes.truncate(cut);
            bytes
        };
        let bytes = damage(controls(4).encode());
        prop_assert!(Controls::decode(&bytes).ok().is_none_or(|read| read.encode() == bytes));
        let bytes = damage(snapshot().encode());
        prop_assert!(Snapshot::get(&mut &*bytes).ok().is_none_or(|read| read.encode() == bytes));
        let bytes = damage(Hello::with_ticket("tícket".into()).encode().split_off(2));
        prop_assert!(Hello::decode(&bytes).ok().is_none_or(|read| read.encode()[2..] == bytes));
    }
}
