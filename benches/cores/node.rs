//! What a node costs for each moving body, where the game does nothing.

use std::time::Duration;

use worldmesh::testing::Shape;
use worldmesh_base::role::Role;
use worldmesh_testkit::Simulation;

use crate::drift::Drift;
use crate::median;

const TICKS: u32 = 10;

pub fn run() {
    println!("a node's own cost, for each moving body and tick");
    for motes in [10_000u32, 30_000, 100_000] {
        // The same density at every size: about 45 bodies to a view.
        let side = 200.0 + (f64::from(motes) * 400.0).sqrt();
        let shape = Shape::default()
            .nodes(1)
            .set(&format!("game.motes={motes}"))
            .set(&format!("world.bounds=[0,0,{side},{side}]"));
        let mut cluster = Simulation::new(Drift, shape).expect("the settings are valid");
        cluster.join();
        assert!(cluster.run_until(Duration::from_secs(15), |it| it.status().bodies > motes.into()));
        cluster.run_for(Duration::from_secs(2));
        let of_node = |_| {
            cluster
                .measure(Duration::from_millis(50) * TICKS)
                .into_iter()
                .find(|(role, _)| *role == Role::Node)
        };
        let busy = median((0..15).filter_map(of_node).map(|(_, usage)| usage.busy));
        let moving = cluster.states().filter(|(_, state, _)| state.pose.is_moving()).count();
        println!(
            "  {moving:>6} bodies: {:.3} µs",
            busy.as_secs_f64() * 1e6 / f64::from(TICKS) / moving as f64
        );
    }
}
