//! What the leader tells Prometheus of the whole cluster.

use worldmesh_admin_api::State;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_http::Metrics;

use super::Master;

impl Master {
    pub fn examine(&mut self, now: Time, metrics: &mut Metrics) -> Result<(), String> {
        let cluster = self.cluster(now);
        metrics.leader(true);
        for (name, help, value) in [
            ("players", "Players in the world.", cluster.players as f64),
            ("queued", "Accounts that wait for room.", cluster.queued as f64),
            ("bodies", "Bodies on all nodes.", cluster.bodies as f64),
            ("imbalance", "The busiest node's load over the mean.", cluster.imbalance),
            ("regions", "Regions in all spaces.", self.layout().regions().count() as f64),
            (
                "nodes_wanted",
                "Nodes that would carry the load at balance.target_load each.",
                cluster.nodes_wanted.into(),
            ),
            (
                "balancer_paused",
                "Whether load leaves the layout as it is.",
                cluster.balancer_paused.into(),
            ),
            (
                "admission_closed",
                "Whether arrivals wait because something is behind.",
                cluster.closed.is_some().into(),
            ),
            (
                "slowest_pace",
                "The least share of its ticks that any node runs.",
                self.nodes().iter().map(|node| node.pace).fold(1.0, f32::min).into(),
            ),
            ("store_available", "Whether the store answers.", cluster.store_available.into()),
            ("store_bytes", "The size of the store.", cluster.store_bytes as f64),
            ("set_aside_hooks", "Hooks that are called no more.", cluster.set_aside_hooks as f64),
            ("set_aside_mail", "Messages whose hooks have failed.", cluster.set_aside_mail as f64),
            (
                "refused_mail",
                "Messages that their hooks have refused.",
                cluster.refused_mail as f64,
            ),
        ] {
            metrics.gauge(&format!("cluster_{name}"), help, value);
        }
        for (name, help, total) in [
            ("handoffs", "Bodies that have changed node.", cluster.handoffs),
            ("transactions", "Transactions that have committed.", cluster.transactions),
            ("layout_changes", "Changes to the regions or their nodes.", cluster.layout_version.0),
            ("deaths", "Processes that this master has declared dead.", self.events.deaths),
        ] {
            metrics.counter(&format!("cluster_{name}"), help, total as f64);
        }
        let states = [State::Up, State::Standby, State::Draining];
        let count = |role: Role, state: State| {
            ([role.to_string(), state.to_string()], self.members.with(role, state).count() as f64)
        };
        let counts = Role::ALL.into_iter().flat_map(|role| states.map(|state| count(role, state)));
        metrics.gauges("cluster_processes", "Living processes.", ["role", "state"], counts);
        if self.lease.is_giving_up() { Err("it is giving up the lease".into()) } else { Ok(()) }
    }
}
