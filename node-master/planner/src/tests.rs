use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use worldmesh_base::geometry::grains;

use super::*;

fn bounds() -> Rect {
    Rect::from_units([-1000.0, 0.0, 1000.0, 1500.0])
}

fn nodes(count: u32) -> Vec<ProcessId> {
    (1..=count).map(ProcessId).collect()
}

fn terms(nodes: &[ProcessId]) -> Terms<'_> {
    Terms { nodes, min_load: 0.005, margin: grains(2.0), border_zone: grains(20.0) }
}

/// Square crowds, each `(x, y, half its side, load)`, cut into patches as nodes would report them.
fn crowds(crowds: &[(f64, f64, f64, f64)]) -> LoadMap {
    let patches = crowds.iter().flat_map(|&(x, y, half, load)| {
        (0..64).map(move |index| {
            let left = x + half * f64::from(index % 8 - 4) / 4.0;
            let bottom = y + half * f64::from(index / 8 - 4) / 4.0;
            Patch {
                space: SpaceId::WORLD,
                rect: Rect::from_units([left, bottom, left + half / 4.0, bottom + half / 4.0]),
                load: load / 64.0,
            }
        })
    });
    LoadMap(patches.collect()).within(bounds())
}

fn ground(partition: &Partition) -> impl Iterator<Item = (RegionId, Rect, ProcessId)> {
    partition.regions().map(|Region { id, claim }| (id, claim.rect, claim.node))
}

#[track_caller]
fn assert_tiles(partition: &Partition, nodes: &[ProcessId]) {
    let regions: Vec<_> = ground(partition).collect();
    assert_eq!(
        regions.len() as f64,
        partition.lands[0].tree.sum(&|_| 1.0),
        "a region has no ground"
    );
    assert!(
        (regions.iter().map(|(_, rect, _)| rect.area()).sum::<f64>() - bounds().area()).abs()
            < 1e-3
    );
    for (index, &(id, rect, node)) in regions.iter().enumerate() {
        assert!(nodes.contains(&node));
        assert!(
            regions[..index]
                .iter()
                .all(|&(other_id, other, _)| other_id != id && other.overlap(rect).is_none())
        );
    }
}

#[test]
fn the_starting_layout_gives_each_node_one_equal_area() {
    for nodes in [1, 2, 3, 4, 7, 64].map(nodes) {
        let partition = Partition::starting(bounds(), &terms(&nodes), None);
        assert_tiles(&partition, &nodes);
        assert_eq!(Vec::from_iter(ground(&partition).map(|(_, _, node)| node)), nodes);
        assert!(
            ground(&partition).all(|(_, rect, _)| (rect.area() * nodes.len() as f64
                / bounds().area()
                - 1.0)
                .abs()
                < 1e-3)
        );
    }
}

#[test]
fn a_crowd_is_split_in_one_step_then_followed_by_slides_then_merged() {
    let nodes = nodes(4);
    let (terms, start) = (terms(&nodes), Partition::starting(bounds(), &terms(&nodes), None));
    let crowd = crowds(&[(-500.0, 375.0, 60.0, 0.2)]);
    let split = start.rebalanced(&crowd, &terms, 1.1).unwrap();
    assert!(matches!(&split.changes[..], [Change::Split { nodes, .. }] if nodes.len() == 4));
    assert!(split.partition.strain(&crowd, &terms).1 < 1.01);
    assert!(
        split.partition.rebalanced(&crowd, &terms, 1.0).is_none()
            && split.partition.tidied(&crowd, &terms).is_none()
    );

    let drifted = crowds(&[(-480.0, 385.0, 60.0, 0.2)]);
    let slid = split.partition.rebalanced(&drifted, &terms, 1.1).unwrap();
    assert_eq!(slid.changes, [Change::Slide { lines: 3 }]);

    let merged = slid.partition.tidied(&LoadMap::default(), &terms).unwrap();
    let ground = |partition: &Partition| {
        Vec::from_iter(ground(partition).map(|(_, rect, node)| (rect, node)))
    };
    assert_eq!(ground(&merged.partition), ground(&start));
}

#[test]
fn a_border_goes_between_two_crowds_and_not_through_them() {
    let nodes = nodes(2);
    let terms = terms(&nodes);
    let load = crowds(&[(-500.0, 300.0, 50.0, 0.1), (-500.0, 900.0, 50.0, 0.1)]);
    let plan = Partition::starting(bounds(), &terms, None).rebalanced(&load, &terms, 1.1).unwrap();
    assert!(
        ground(&plan.partition).any(|(_, rect, _)| (rect.to_units()[3] - 600.0).abs() < 1.0),
        "{plan:?}"
    );
}

#[test]
fn a_whole_region_moves_when_its_node_leaves() {
    let all = nodes(3);
    let start = Partition::starting(bounds(), &terms(&all), None);
    let plan =
        start.evacuated(&crowds(&[(-700.0, 700.0, 50.0, 0.1)]), &terms(&all[..2]), String::new());
    assert!(
        matches!(plan.changes[..], [Change::Move { from: ProcessId(3), to: ProcessId(2), .. }]),
        "{plan:?}"
    );
}

#[test]
fn many_small_instances_are_dealt_out_whole_and_a_hot_one_is_split() {
    let nodes = nodes(4);
    let room = Rect::from_units([0.0, 0.0, 100.0, 100.0]);
    let with_instances = |loads: &[f64]| {
        let mut partition = Partition::starting(bounds(), &terms(&nodes), None);
        let mut load = LoadMap::default();
        for (serial, &share) in (1..).zip(loads) {
            partition.add_space(SpaceId(serial << 8 | 1), room, nodes[0]);
            load.0.push(Patch { space: SpaceId(serial << 8 | 1), rect: room, load: share });
        }
        let plan = partition.rebalanced(&load, &terms(&nodes), 1.1).unwrap();
        assert!(plan.partition.strain(&load, &terms(&nodes)).1 < 1.1);
        plan.partition.regions().filter(|region| region.claim.space != SpaceId::WORLD).count()
    };
    assert_eq!(with_instances(&[0.001; 400]), 400);
    assert_eq!(with_instances(&[0.4]), 4);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_the_load_does_the_layout_tiles_the_world_and_evens_out(
        count in 2..20u32,
        history in prop::collection::vec(
            (prop::collection::vec((-1000.0..1000.0, 0.0..1500.0, 40.0..400.0, 0.05..1.0), 1..4), 0..4),
            1..8,
        ),
    ) {
        let mut nodes = nodes(count);
        let mut last = count;
        let mut partition = Partition::starting(bounds(), &terms(&nodes), None);
        for (spots, happening) in history {
            let load = crowds(&spots);
            if happening == 0 && nodes.len() > 1 {
                nodes.remove(0);
                partition = partition.evacuated(&load, &terms(&nodes), String::new()).partition;
            } else if happening == 1 {
                last += 1;
                nodes.push(ProcessId(last));
                partition = partition.with_newcomer(ProcessId(last), &load, &terms(&nodes)).partition;
                prop_assert!(partition.holds_ground(ProcessId(last)));
            }
            assert_tiles(&partition, &nodes);
            partition = partition.rebalanced(&load, &terms(&nodes), 1.1).map_or(partition, |plan| plan.partition);
            assert_tiles(&partition, &nodes);
            prop_assert!(partition.strain(&load, &terms(&nodes)).1 <= 1.25);
            partition = partition.tidied(&load, &terms(&nodes)).map_or(partition, |plan| plan.partition);
            assert_tiles(&partition, &nodes);
        }
    }
}
