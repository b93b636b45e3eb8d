//! The bytes between a client and its gateway.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use worldmesh_aoi::CellSize;
use worldmesh_base::geometry::{Point, grains};
use worldmesh_map::movement::Pose;
use worldmesh_protocol::input::MAX_PENDING_INPUTS;
use worldmesh_protocol::*;

use crate::samples::*;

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
    for ask in asks() {
        let bytes = ask.encode().split_off(2);
        assert!(bytes.len() <= MAX_REQUEST_BYTES);
        assert!((0..bytes.len()).all(|cut| ClientMessage::decode(&bytes[..cut]).is_err()));
        assert_eq!(ClientMessage::decode(&bytes), Ok(ask));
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
        let quantum = CellSize::for_view_radius(grains(radius)).quantum();
        let point = Point::from_units(anchor[0] + way[0] * radius, anchor[1] + way[1] * radius).unwrap();
        let anchor = Point::from_units(anchor[0], anchor[1]).unwrap();
        let read = Placement::new(&Pose::at(point), quantum).point_near(anchor, quantum);
        prop_assert!((read.x - point.x).abs().max((read.y - point.y).abs()) <= quantum.grains() / 2);
    }

    #[test]
    fn a_damaged_message_is_refused_or_reads_as_exactly_its_bytes(cut in 0..80usize, at in 0..80usize, byte: u8) {
        let damage = |mut bytes: Vec<u8>| {
            if let Some(old) = bytes.get_mut(at) { *old = byte;
}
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
