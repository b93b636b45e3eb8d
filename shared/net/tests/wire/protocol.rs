//! The bytes between a client and its gateway.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use worldmesh_aoi::CellSize;
use worldmesh_base::geometry::{Point, grains};
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::input::MAX_PENDING_INPUTS;
use worldmesh_protocol::*;

use crate::samples::*;

#[test]
fn messages_survive_the_wire_at_the_sizes_that_the_budget_counts() {
    assert_eq!(Datagram::decode(&datagram()).unwrap().snapshot, Some(snapshot()));
    assert_eq!([0, -1, 9000].map(|z| update(z).size()), [6, 10, 12]);
    assert_eq!(Notice::decode(&changes().encode()), Ok(Some(Notice::Changes(changes()))));
    let empty = Changes { changes: Vec::new(), ..changes() };
    for change in changes().changes {
        let [mut without, mut with] = [Vec::new(), Vec::new()];
        empty.put(&mut without);
        Changes { changes: vec![change.clone()], ..empty.clone() }.put(&mut with);
        assert_eq!(with.len() - without.len(), change.size());
    }
    let largest = Changes { tick: Tick((1 << 42) - 1), radius: Some(i32::MAX), ..changes() };
    let sizes: usize = largest.changes.iter().map(Change::size).sum();
    assert_eq!(largest.encode().len(), Changes::HEADER_BYTES + sizes);
    let fragment =
        Fragment { tick: largest.tick, is_last: true, bytes: vec![0; Changes::MAX_BYTES] };
    assert_eq!(fragment.encode().len(), Fragment::HEADER_BYTES + Changes::MAX_BYTES);
    assert!(controls(MAX_PENDING_INPUTS).encode().len() <= MAX_DATAGRAM_BYTES);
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
fn a_block_places_its_bodies_near_the_viewer_or_if_it_is_short_near_where_they_were() {
    let bytes = datagram();
    let [short, long] = Datagram::decode(&bytes).unwrap().blocks[..] else { panic!("it has two") };
    let quantum = Quantum { shift: 0 };
    for block in [short, long] {
        assert!(block.updates().map(|it| it.alias.0).eq(BLOCK_ALIASES));
        for Update { alias, mut placement } in block.updates() {
            let point = walker(alias.0).0;
            if block.is_short() {
                let before = Point { x: point.x - 127, y: point.y + 127 };
                placement = placement.continuing_from(before, quantum);
            }
            assert_eq!(
                (placement.point_near(Point::default(), quantum), placement.age()),
                (point, 1)
            );
        }
    }
    assert!(short.is_short() && !long.is_short());
}

#[test]
fn whatever_a_client_asks_survives_the_wire() {
    for ask in asks() {
        let bytes = ask.encode().split_off(2);
        assert!(bytes.len() <= MAX_REQUEST_BYTES);
        assert!((0..bytes.len()).all(|cut| ClientMessage::decode(&bytes[..cut]).is_err()));
        assert_eq!(ClientMessage::decode(&bytes), Ok(Some(ask)));
    }
}

#[test]
fn a_hello_settles_on_the_highest_common_version_or_says_which_end_is_too_old() {
    let settle = |versions| {
        let hello = Hello { versions, ..Hello::with_ticket("abc".into()) };
        Hello::decode(&hello.encode()[2..]).map(|hello| hello.common_version())
    };
    assert_eq!(
        [settle(1..=2), settle(2..=9), settle(3..=9)],
        [Ok(2), Ok(2), Err(WireError::NewClient(3))]
    );
    assert_eq!(Hello::decode(b"\x01\x01\x00\x03abc"), Err(WireError::OldClient(1)));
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
        let quantum = CellSize::for_view_radius(grains(radius)).quantum();
        let point = Point::from_units(anchor[0] + way[0] * radius, anchor[1] + way[1] * radius).unwrap();
        let anchor = Point::from_units(anchor[0], anchor[1]).unwrap();
        let read = Placement::new(&Pose::at(point), 0, quantum).point_near(anchor, quantum);
        prop_assert!((read.x - point.x).abs().max((read.y - point.y).abs()) <= quantum.grains() / 2);
    }

    #[test]
    fn a_damaged_message_is_refused_or_reads_as_one_that_survives_the_wire(cut in 0..80usize, at in 0..80usize, byte: u8) {
        let damage = |mut bytes: Vec<u8>| {
            if let Some(old) = bytes.get_mut(at) {
                *old = byte;
            }
            bytes.truncate(cut);
            bytes
        };
        if let Ok(read) = Controls::decode(&damage(controls(5).encode())) && !read.inputs.is_empty() {
            prop_assert_eq!(Controls::decode(&read.encode()), Ok(read));
        }
        if let Ok(read) = Hello::decode(&damage(Hello::with_ticket("tícket".into()).encode().split_off(2))) {
            prop_assert_eq!(Hello::decode(&read.encode()[2..]), Ok(read));
        }
    }

    #[test]
    fn any_whole_number_survives_the_wire(number in -(1i64 << 52)..1 << 52, shift in 0..52) {
        let mut bytes = Vec::new();
        wire::put_sint(&mut bytes, number >> shift);
        prop_assert_eq!(wire::get_sint(&mut bytes.as_slice()), Ok(number >> shift));
    }
}
