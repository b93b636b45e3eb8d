use worldmesh_base::id::{Epoch, KindId, Term};
use worldmesh_map::movement::Pose;

use super::*;
use crate::{Diff, Move, Removal};

const SIZE: CellSize = CellSize { shift: 8 };
const BODY: EntityId = EntityId(7);
const OLD: ProcessId = ProcessId(1);
const NEW: ProcessId = ProcessId(2);

fn pose(x: i32) -> Pose {
    Pose::at(Point { x, y: 0 })
}

/// Each node holds the body under an epoch of its own number.
fn epoch(node: ProcessId) -> Epoch {
    Epoch { term: Term(1), counter: node.0.into() }
}

fn added(node: ProcessId, x: i32) -> (ProcessId, Diff) {
    let added = vec![Sighting {
        id: BODY,
        kind: KindId(0),
        epoch: epoch(node),
        pose: pose(x),
        masks: Default::default(),
    }];
    (node, Diff { added, ..Diff::default() })
}

fn removed(node: ProcessId, x: i32, why: Departure, handed_off: bool) -> (ProcessId, Diff) {
    let teleports = (why == Departure::Teleported).into();
    let despawned = why == Departure::Despawned;
    let removed = vec![Removal {
        id: BODY,
        cell: SIZE.cell_of(&pose(x)),
        epoch: epoch(node),
        teleports,
        despawned,
        handed_off,
    }];
    (node, Diff { removed, ..Diff::default() })
}

/// Where the body is shown after each diff, with a tick between them.
fn shown_after(
    mirror: &mut Mirror,
    diffs: impl IntoIterator<Item = (ProcessId, Diff)>,
) -> Vec<Option<i32>> {
    let apply = |(node, diff)| {
        mirror.apply_diff(node, mirror.tick, &diff);
        mirror.settle(false);
        mirror.find(BODY).map(|body| body.pose.point.x)
    };
    diffs.into_iter().map(apply).collect()
}

#[test]
fn a_handoff_shows_no_gap_and_no_step_back_whichever_feed_comes_first() {
    let let_go = || removed(OLD, 10, Departure::OutOfRange, true);
    let old_first = [added(OLD, 10), let_go(), added(NEW, 300)];
    assert_eq!(shown_after(&mut Mirror::for_views(SIZE), old_first), [10, 10, 300].map(Some));
    let new_first = [added(NEW, 300), added(OLD, 10), let_go()];
    assert_eq!(shown_after(&mut Mirror::for_views(SIZE), new_first), [300; 3].map(Some));
}

#[test]
fn an_old_node_cannot_bring_back_a_body_that_has_despawned() {
    let diffs = [added(OLD, 10), removed(NEW, 10, Departure::Despawned, false), added(OLD, 11)];
    assert_eq!(shown_after(&mut Mirror::for_views(SIZE), diffs), [Some(10), None, None]);
}

#[test]
fn a_body_that_teleports_and_then_walks_out_of_a_distant_cell_has_teleported() {
    let mut mirror = Mirror::for_views(SIZE);
    let diffs = [
        added(OLD, 10),
        removed(OLD, 10, Departure::Teleported, true),
        removed(NEW, 9000, Departure::Teleported, false),
    ];
    shown_after(&mut mirror, diffs);
    assert_eq!(mirror.at(Slot(0)).departure(), Some(Departure::Teleported));
}

#[test]
fn a_body_that_no_node_takes_up_is_forgotten_in_time() {
    for has_died in [false, true] {
        let mut mirror = Mirror::for_views(SIZE);
        shown_after(&mut mirror, [added(OLD, 10)]);
        if has_died {
            mirror.forget_sources(|node| node == OLD)
        } else {
            _ = shown_after(&mut mirror, [removed(OLD, 10, Departure::OutOfRange, true)])
        }
        assert!(mirror.find(BODY).is_some());
        for _ in 2..=2 + LINGER_TICKS + TOMBSTONE_TICKS {
            mirror.settle(false);
        }
        assert!(
            mirror.slots.is_empty() && mirror.lingering.is_empty() && mirror.tombstones.is_empty()
        );
    }
}

#[test]
fn an_own_move_finds_its_body_when_its_number_or_its_slot_was_anothers() {
    const OTHER: EntityId = EntityId(8);
    let mut mirror = Mirror::for_hooks(SIZE, 0);
    let add = |mirror: &mut Mirror, id| {
        let (node, mut diff) = added(OLD, 10);
        diff.added[0].id = id;
        mirror.apply_diff(node, mirror.tick, &diff);
    };
    let move_to = |mirror: &mut Mirror, id, x| {
        let diff = Diff { moved: vec![Move { id, pose: pose(x) }], ..Diff::default() };
        mirror.apply_own_diff(OLD, mirror.tick, &diff, &[3]);
        [BODY, OTHER].map(|id| mirror.find(id).map(|body| body.pose.point.x))
    };
    add(&mut mirror, BODY);
    add(&mut mirror, OTHER);
    assert_eq!(move_to(&mut mirror, OTHER, 20), [Some(10), Some(20)]);
    assert_eq!(move_to(&mut mirror, BODY, 30), [Some(30), Some(20)]);

    // Both are forgotten. The first comes back in the other's slot, while its old one still has its id.
    for id in [BODY, OTHER] {
        let (node, mut diff) = removed(OLD, 10, Departure::OutOfRange, false);
        diff.removed[0].id = id;
        shown_after(&mut mirror, [(node, diff)]);
    }
    for _ in 0..TOMBSTONE_TICKS {
        mirror.settle(false);
    }
    add(&mut mirror, BODY);
    assert_eq!(mirror.slot_of(BODY), Some(Slot(1)));
    assert_eq!(move_to(&mut mirror, BODY, 40), [Some(40), None]);
}

#[test]
fn a_handed_off_body_stays_for_as_long_as_a_feed_is_awaited() {
    let mut mirror = Mirror::for_views(SIZE);
    shown_after(&mut mirror, [added(OLD, 10), removed(OLD, 10, Departure::OutOfRange, true)]);
    for _ in 0..10 * LINGER_TICKS {
        mirror.settle(true);
    }
    assert!(mirror.find(BODY).is_some());
}
