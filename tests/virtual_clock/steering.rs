//! What an operator does to the layout.

use worldmesh::Rect;
use worldmesh_admin_api::{Axis, EventKind, Region, Split};
use worldmesh_base::id::{ProcessId, RegionId};
use worldmesh_base::role::Role;
use worldmesh_bots::scenario;
use worldmesh_master_core::{Refused, RegionOrder};

use crate::probe::{Cluster, Probing, seconds, shape, start};

/// With all of its load in the first region.
fn crowded() -> Cluster {
    let mut cluster = start(shape(&["balance.min_load=0"]));
    cluster.with_master(|master, now| master.pause_balancer(now, true)).expect("it can pause");
    cluster.cast(scenario::wander(Rect::from_units([400.0, 400.0, 600.0, 600.0]), 30, 1));
    cluster.run_for(seconds(3.0));
    cluster
}

fn regions(cluster: &mut Cluster) -> Vec<Region> {
    cluster.run_for(seconds(2.0));
    cluster.with_master(|master, _| master.regions())
}

fn order(cluster: &mut Cluster, region: RegionId, order: RegionOrder) -> Result<(), Refused> {
    cluster.with_master(|master, now| master.reshape(now, region, order)).map(drop)
}

fn cut_at(at: f64) -> RegionOrder {
    RegionOrder::Split(Split { axis: Some(Axis::X), at: Some(at), node: None })
}

#[test]
fn a_paused_balancer_only_says_what_it_would_do_even_under_the_next_master() {
    let mut cluster = crowded();
    cluster.kill(cluster.running(Role::NodeMaster)[0]);
    cluster.start(Role::NodeMaster);
    cluster.run_for(seconds(15.0));
    assert!(cluster.status().balancer_paused && regions(&mut cluster).len() == 4);
    let plan = cluster.with_master(|master, _| master.preview()).unwrap();
    assert!(plan.changes.iter().any(|change| change.kind == EventKind::Split), "{plan:?}");
    assert!(
        plan.imbalance > 3.5 && plan.imbalance_after < 1.3 && plan.reason.contains("the mean load")
    );

    cluster.with_master(|master, now| master.pause_balancer(now, false)).unwrap();
    assert!(regions(&mut cluster).len() > 4);
    cluster.finish_clean();
}

#[test]
fn a_region_is_split_moved_and_merged_by_hand_without_a_seam() {
    let mut cluster = crowded();
    let first = regions(&mut cluster).remove(0);
    order(&mut cluster, first.id, cut_at(500.0)).unwrap();
    let [west, east, .., last] = &regions(&mut cluster)[..] else { panic!() };
    assert_eq!((west.rect[2], east.rect[0], west.node), (500.0, 500.0, first.node));
    assert!(east.node != west.node && east.bodies > 0);

    order(&mut cluster, west.id, RegionOrder::Move(last.node)).unwrap();
    assert_eq!(regions(&mut cluster)[0].node, last.node);
    order(&mut cluster, east.id, RegionOrder::Merge).unwrap();
    assert_eq!(regions(&mut cluster)[0].rect, first.rect);
    assert!(cluster.states().all(|(node, ..)| node == last.node));
    cluster.finish_clean();
}

#[test]
fn a_pinned_region_stays_as_it_is_until_its_node_leaves() {
    let mut cluster = crowded();
    let first = regions(&mut cluster)[0].id;
    order(&mut cluster, first, cut_at(470.0)).unwrap();
    let [pinned, beside, ..] = &regions(&mut cluster)[..] else { panic!() };
    order(&mut cluster, pinned.id, RegionOrder::Pin(true)).unwrap();
    assert!(matches!(
        order(&mut cluster, beside.id, RegionOrder::Merge),
        Err(Refused::Conflict(_))
    ));
    cluster.with_master(|master, now| master.pause_balancer(now, false)).unwrap();
    cluster.start(Role::Node);
    let find = |cluster: &mut Cluster| {
        regions(cluster).into_iter().find(|it| it.pinned).map(|it| (it.rect, it.node))
    };
    for _ in 0..15 {
        assert_eq!(find(&mut cluster), Some((pinned.rect, pinned.node)));
    }
    assert!(regions(&mut cluster).len() > 6, "the rest is balanced around it");
    cluster.with_master(|master, now| master.drain(now, None, pinned.node)).unwrap();
    assert!(
        find(&mut cluster).is_some_and(|(rect, node)| rect == pinned.rect && node != pinned.node)
    );
    cluster.finish_clean();
}

#[test]
fn a_wrong_order_names_its_field_and_changes_nothing() {
    let mut cluster = start(shape(&[]).nodes(1));
    let only = regions(&mut cluster)[0].id;
    for (region, wrong, cause) in [
        (only, cut_at(-5.0), "`at` must be from 4 to 1996"),
        (only, cut_at(1e300), "`at` must be"),
        (only, RegionOrder::Move(ProcessId(99)), "`node` must be"),
        (only, RegionOrder::Merge, "all of its space"),
        (RegionId(99), RegionOrder::Merge, "no region 99"),
    ] {
        let why = order(&mut cluster, region, wrong).unwrap_err().to_string();
        assert!(why.contains(cause), "{why}");
    }
    assert_eq!(Vec::from_iter(regions(&mut cluster).iter().map(|region| region.id)), [only]);
}
