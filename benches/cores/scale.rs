//! Each role's cost as the world grows, while its own share stays the same.

use std::time::Duration;

use worldmesh::testing::Shape;
use worldmesh_base::role::Role;
use worldmesh_bots::scenario::wander;
use worldmesh_testkit::Simulation;

use crate::drift::Drift;

/// Each node has a square of this side with these motes and the bots in it, and there is a gateway and an object
/// server for every two.
const SIDE: usize = 700;
const MOTES: usize = 1000;
const MOST_NODES: usize = 64;
const SECONDS: u32 = 4;
const TICK: Duration = Duration::from_millis(50);
const ROLES: [Role; 4] = [Role::Node, Role::Gateway, Role::ObjectServer, Role::NodeMaster];

/// A few `bots` have their views to themselves. Many share feeds, as long as neighbours have the same gateway.
pub fn run(bots: usize) {
    println!(
        "with {bots} bots on a node, for each process and second: ms of CPU, and kB to and from other processes"
    );
    println!("  nodes{}   fullest gateway", ROLES.map(|role| format!("{role:>20}")).concat());
    for across in [2, 4, 8] {
        // Small clusters take turns with copies of themselves. Otherwise they alone would fit the cache.
        let nodes = across * across;
        let mut clusters = Vec::from_iter((0..MOST_NODES / nodes).map(|_| start(across, bots)));
        let mut ticks = Vec::new();
        for _ in 0..20 * SECONDS {
            ticks.extend(clusters.iter_mut().flat_map(|cluster| cluster.measure(TICK)));
        }
        let cell = |role| {
            let all = || ticks.iter().filter(|(own, _)| *own == role).map(|(_, usage)| usage);
            let seconds = all().count() as f64 * TICK.as_secs_f64();
            let busy = all().map(|it| it.busy).sum::<Duration>();
            let bytes = all().map(|it| it.bytes).sum::<u64>();
            format!(
                "{:>12.2} {:>7.0}",
                busy.as_secs_f64() * 1e3 / seconds,
                bytes as f64 / 1e3 / seconds
            )
        };
        let fullest = clusters.iter_mut().map(fullest_gateway).fold(0.0, f64::max);
        println!("  {nodes:>5}{}{fullest:>18.2}", ROLES.map(cell).concat());
    }
}

/// Its clients over the mean.
fn fullest_gateway(cluster: &mut Simulation) -> f64 {
    let processes = cluster.with_master(|master, now| master.processes(now));
    let clients = Vec::from_iter(processes.iter().filter_map(|it| it.clients).map(f64::from));
    clients.iter().copied().fold(0.0, f64::max) * clients.len() as f64 / clients.iter().sum::<f64>()
}

fn start(across: usize, bots: usize) -> Simulation {
    let nodes = across * across;
    let side = across * SIDE;
    let shape = Shape::default().nodes(nodes).gateways(nodes / 2).object_servers(nodes / 2);
    let shape = shape
        .set(&format!("world.bounds=[0,0,{side},{side}]"))
        .set(&format!("game.motes={}", nodes * MOTES));
    let mut cluster = Simulation::new(Drift, shape).expect("the settings are valid");
    let ground = cluster.stage(nodes * bots).bounds;
    cluster.cast(wander(ground, nodes * bots, 1));
    cluster.run_for(Duration::from_secs(4));
    cluster
}
