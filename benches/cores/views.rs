//! What a gateway spends on views, in a crowd where all see each other.

use std::time::Duration;

use worldmesh::Point;
use worldmesh::testing::Shape;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario::{Crowd, crowd};
use worldmesh_testkit::Simulation;

use crate::drift::Drift;
use crate::median;

const TICKS: u32 = 4;

pub fn run(bots: usize) {
    println!("views, in a crowd of radius 35 on one gateway");
    let [small, large] = [bots / 10, bots].map(measure);
    println!("  the larger crowd costs {:.1} times as much", large / small);
}

/// Seconds a tick.
fn measure(bots: usize) -> f64 {
    let shape = Shape::default()
        .nodes(1)
        .gateways(1)
        .set("world.bounds=[0,0,8000,8000]")
        .steady(Duration::from_millis(1));
    let mut cluster = Simulation::new(Drift, shape).expect("the settings are valid");
    let gathering = Crowd { at: Point::at(500.0, 500.0), radius: 35.0, disperse_after: None };
    let ground = cluster.stage(bots).bounds;
    let first = cluster.cast(crowd(ground, bots, 1, gathering))[0];
    assert!(
        cluster.run_until(Duration::from_secs(60), |it| it.session(first).entities().count()
            == bots - 1)
    );
    cluster.run_for(Duration::from_secs(3));

    cluster.forget_rates();
    let of_gateway = |_| {
        cluster
            .measure(Duration::from_millis(50) * TICKS)
            .into_iter()
            .find(|(role, _)| *role == Role::Gateway)
    };
    let usage = Vec::from_iter((0..20).filter_map(of_gateway).map(|(_, usage)| usage));
    let [views, all] =
        [median(usage.iter().map(|it| it.in_timeouts)), median(usage.iter().map(|it| it.busy))]
            .map(|span| span.as_secs_f64() / f64::from(TICKS));
    let report = cluster.report_so_far();
    let bytes_an_update =
        report.bytes_per_client_second * 4.0 * bots as f64 / report.updates_received as f64;
    println!(
        "  {bots:>5} bots: {:.2} µs for each client and tick ({:.2} with inputs and feeds), {:.0} in view, near_hz {}, oldest_update_ms {}",
        views * 1e6 / bots as f64,
        all * 1e6 / bots as f64,
        report.visible_mean,
        report.near_hz,
        report.oldest_update_ms
    );
    println!(
        "              {:.0} bytes a second; {bytes_an_update:.2} for each update, with every header",
        report.bytes_per_client_second
    );
    assert_eq!(report.violations, [""; 0]);
    views
}
