//! No damage to a whole session makes either end panic, or allocate by a length that it is only told.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use worldmesh_fuzz::{Sample, samples, values};

/// A view with the highest alias takes 1.5 MB, and serde makes room for up to 1 MB on a length's word.
const MAX_BYTES: u64 = 4 << 20;

static SAMPLES: LazyLock<[Sample; 3]> = LazyLock::new(samples);

#[test]
fn each_sample_is_well_formed_and_some_damage_to_it_is_refused() {
    for Sample { target, run, bytes } in &*SAMPLES {
        assert!(run(bytes), "{target}");
        let is_refused = |at| !run(&[&bytes[..at], &[0xc1], &bytes[at + 1..]].concat());
        assert!((0..bytes.len()).any(is_refused), "{target}");
    }
}

#[test]
fn a_map_of_keys_within_keys_costs_no_more_than_its_bytes() {
    let value = [vec![0x81; 24], vec![0xa1, b'"'], vec![0; 24]].concat();
    assert!(allocation_counter::measure(|| _ = values(&value)).bytes_max < 100_000);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_mutation_does_harm(
        edits in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0xff), Just(0x7f)], 1..5usize), 1..4),
    ) {
        for Sample { run, bytes, .. } in &*SAMPLES {
            let mut bytes = bytes.clone();
            for (at, byte, length) in &edits {
                let at = at.index(bytes.len());
                for old in bytes.iter_mut().skip(at).take(*length) {
                    *old = *byte;
                }
            }
            prop_assert!(allocation_counter::measure(|| _ = run(&bytes)).bytes_max <= MAX_BYTES);
        }
    }
}
