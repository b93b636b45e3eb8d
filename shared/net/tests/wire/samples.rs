//! A message of each sort.

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, KindId, RequestId, SpaceId};
use worldmesh_base::time::Tick;
use worldmesh_map::movement::{Pose, Push};
use worldmesh_map::{Chunk, MeshChunk, Polygon};
use worldmesh_protocol::Departure;
use worldmesh_protocol::chat::{Channel, ChatRequest, Line, LineInternals};
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_protocol::input::{Aim, Backlog, Input, InputLog, SeenTick, Step, TimedInput};
use worldmesh_protocol::relay::{Contribution, EncodedFrame, RelayNote, RelayRequest};
use worldmesh_protocol::*;

pub fn update(z: i32) -> Update {
    let pose = Pose { z, velocity: [1, 0], ..Pose::at(Point { x: -3, y: 9000 }) };
    Update { alias: Alias(16383), placement: Placement::new(&pose, 0, Quantum { shift: 4 }) }
}

pub fn snapshot() -> Snapshot {
    let push = Push { stride: [-300, 1], ticks_left: Push::ENDLESS, steps_owed: 2 };
    let own = OwnState {
        tick: Tick((1 << 39) + 1),
        pose: Pose::at(Point { x: 1, y: -2 }),
        restores: 3,
        gait: Gait { speed: 2.5, is_carried: true, is_concealed: false, push },
        inputs: InputLog { last: 3, count: 4, hash: 5 },
        backlog: Backlog { waiting: 2, surplus: 1 },
    };
    Snapshot { number: 6, tick: Tick(1 << 39), own: Some(own) }
}

pub const BLOCK_ALIASES: [u16; 9] = [300, 301, 302, 307, 308, 315, 316, 317, 340];

/// Where the body with that alias is, and its entry in a block.
pub fn walker(alias: u16) -> (Point, BlockEntry) {
    let point = Point { x: i32::from(alias), y: -3 * i32::from(alias) };
    let pose = Pose { velocity: [1, 0], ..Pose::at(point) };
    (point, Placement::new(&pose, 0, Quantum { shift: 0 }).entry().expect("it is moving"))
}

/// That snapshot, with three updates, a short block and a long one.
pub fn datagram() -> Vec<u8> {
    let Snapshot { number, tick, own } = snapshot();
    let mut writer = SnapshotWriter::default();
    writer.begin(tick, own.as_ref(), true);
    for z in [0, 1, 0] {
        writer.add(update(z));
    }
    for entry_bytes in [BlockEntry::SHORT_BYTES, BlockEntry::LONG_BYTES] {
        let mut block = BlockWriter::default();
        block.restart(300, 1, entry_bytes);
        for alias in BLOCK_ALIASES {
            block.add_group(alias.into(), MAX_DATAGRAM_BYTES, |room| {
                room[0] = walker(alias).1;
                1 << (alias % 16)
            });
        }
        writer.add_block(&block);
    }
    let mut datagram = Vec::new();
    writer.finish(number, &mut datagram);
    datagram
}

pub fn changes() -> Changes {
    let enter = Change::Enter {
        id: EntityId(u64::MAX),
        kind: KindId(2),
        update: update(5),
        fields: vec![7; 200],
    };
    let far = Update {
        alias: Alias(3),
        placement: Placement::far(&Pose::at(Point { x: i32::MIN, y: 5 }), 2, Quantum { shift: 4 }),
    };
    let source = EntityId(4);
    let event = Payload::from_bytes(vec![1, 2]);
    let changes = vec![
        enter,
        Change::WalkOut(update(0)),
        Change::WalkOut(far),
        Change::Fields(Alias(4), vec![0; 20_000]),
        Change::Jump(far),
        Change::Note(Note::Answer(RequestId(1), Answer::Committed(Some(event.clone())))),
        Change::Leave(Alias(1), Departure::OutOfRange),
        Change::Leave(Alias(2), Departure::Hidden),
        Change::Note(Note::OwnFields(KindId(1), vec![])),
        Change::Note(Note::RecordFields(vec![1])),
        Change::Note(Note::Answer(
            RequestId(u128::MAX),
            Answer::Refused(Refusal::new("code", "no")),
        )),
        Change::Note(Note::Event {
            source,
            position: Some(Point::default()),
            event: event.clone(),
        }),
        Change::Note(Note::Event { source, position: None, event }),
        Change::Note(Note::Line(Line::new(source, Channel::Named("é".into()), "hi"))),
        Change::Note(Note::Membership { channel: "a".into(), is_member: true }),
        Change::Note(Note::Refused(Subject::Command(9), Refusal::new("code", "why"))),
        Change::Note(Note::Missed(3)),
        Change::Note(Note::Terrain(
            SpaceId(3),
            Box::new(Chunk { place: [-1, 2], rows: [0x8000_0005; 32] }),
        )),
        Change::Note(Note::Polygons(SpaceId(3), MeshChunk { first: 8, polygons: vec![polygon()] })),
        Change::Note(Note::Move),
        Change::Note(Note::Relay(
            source,
            RelayNote::Frames(9, vec![EncodedFrame::new(3, &[(1, vec![7])], None)]),
        )),
        Change::Note(Note::Relay(source, RelayNote::Ended(10))),
        Change::Note(Note::Notification(source, Payload::from_bytes(vec![1]))),
        Change::Note(Note::Watched(source, WatchNote::Begun("club".into()))),
        Change::Note(Note::Watched(
            source,
            WatchNote::Field("gold".into(), Payload::from_bytes(vec![3])),
        )),
        Change::Note(Note::Watched(
            source,
            WatchNote::Row {
                table: "member".into(),
                key: vec![0, 255],
                fields: Some(Payload::from_bytes(vec![0xa0])),
            },
        )),
        Change::Note(Note::Watched(
            source,
            WatchNote::Row { table: "member".into(), key: Vec::new(), fields: None },
        )),
        Change::Note(Note::Watched(source, WatchNote::Ready)),
        Change::Note(Note::Watched(source, WatchNote::Ended)),
        Change::Note(Note::Gateways(vec!["a.example:1".into()])),
        Change::Note(Note::Borders(Borders::new(3, vec![(Rect::of(Point::default()), 4)]))),
    ];
    Changes { tick: Tick(9), anchor: Point { x: 1, y: 2 }, radius: Some(3), changes }
}

pub fn controls(inputs: usize) -> Controls {
    let each = [
        Input::Teleport(Point { x: -1, y: 1 }),
        Input::Step(Step::default().with_buttons(7)),
        Input::Command(Payload::default()),
        Input::Step(Step::default().with_aim(Aim::new(1.0, -9.0).expect("it is finite"))),
        Input::Withdrawn,
    ];
    let each = each.map(|input| TimedInput {
        seen: SeenTick(if input == Input::Withdrawn { 0 } else { 7 }),
        input,
    });
    Controls {
        receipts: Receipts { newest: 1, recent: 2, changes: Tick(3) },
        first: 4,
        inputs: each.into_iter().cycle().take(inputs).collect(),
        ping: Some(Ping(8)),
    }
}

pub fn asks() -> [ClientMessage; 11] {
    [
        ClientMessage::Command(Payload::from_bytes(vec![1; MAX_COMMAND_BYTES])),
        ClientMessage::Request {
            to: Some(EntityId(u64::MAX)),
            request: RequestId(4),
            is_repeat: false,
            command: Payload::from_bytes(vec![3; MAX_COMMAND_BYTES]),
        },
        ClientMessage::Request {
            to: None,
            request: RequestId(5),
            is_repeat: true,
            command: Payload::from_bytes(vec![2; MAX_COMMAND_BYTES]),
        },
        ClientMessage::Chat(ChatRequest::Say(Channel::Whisper(EntityId(3)), "ü".repeat(256))),
        ClientMessage::Chat(ChatRequest::Join("guild".into())),
        ClientMessage::Chat(ChatRequest::Leave("guild".into())),
        ClientMessage::Watch(7, Some(Rect::from_units([-1.0, 0.0, 1.0, 2.0]))),
        ClientMessage::Watch(0, None),
        ClientMessage::ShowBorders(true),
        ClientMessage::Relay(EntityId(u64::MAX), RelayRequest::Follow(u32::MAX)),
        ClientMessage::Relay(EntityId(3), RelayRequest::Send(Contribution::Input(vec![4; 1000]))),
    ]
}

fn polygon() -> Polygon {
    Polygon {
        vertices: vec![[-5, 0, 9].into(), [900, 0, 0].into(), [0, 700, -80].into()],
        neighbours: vec![Some(0), None, Some(300)],
        triangles: vec![[0, 1, 2]],
        is_closed: true,
        ..Polygon::default()
    }
}
