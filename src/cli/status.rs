//! `worldmesh status`.

use serde::Serialize;
use worldmesh_admin_api::{Cluster, Event, Node, Process, Region, Space};
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;

use super::{counted, say};

const RECENT_EVENTS: usize = 5;

#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    cluster: Cluster,
    admin: String,
    processes: Vec<Process>,
    nodes: Vec<Node>,
    regions: Vec<Region>,
    spaces: Vec<Space>,
}

pub fn run(admin: &Admin, json: bool) -> anyhow::Result<()> {
    let status = Status {
        cluster: admin.get("cluster")?,
        admin: admin.url(),
        processes: admin.get("processes")?,
        nodes: admin.get("nodes")?,
        regions: admin.get("regions")?,
        spaces: admin.get("spaces")?,
    };
    if json {
        say(serde_json::to_string_pretty(&status)?);
        return Ok(());
    }

    let Cluster { tick, layout_version, players, bodies, handoffs, imbalance, ready, .. } =
        status.cluster;
    let headline = match &status.cluster.closed {
        _ if !status.cluster.store_available => {
            "Not taking players, since the store is away,".into()
        }
        _ if !ready => "Not taking players".into(),
        Some(why) => format!("Arrivals wait, since {why},"),
        None => "Taking players".into(),
    };
    say(format!("{headline} at {}, tick {tick}", status.admin));
    say(format!(
        "Players {players}, bodies {bodies}, handoffs {handoffs}, imbalance {imbalance:.2}, layout {layout_version}"
    ));
    let Cluster { transactions, hook_failures, .. } = status.cluster;
    say(format!(
        "Spaces {}, transactions {transactions}, failed hooks {hook_failures}, balancer {}",
        status.spaces.len(),
        if status.cluster.balancer_paused { "paused" } else { "on" }
    ));
    let Cluster { store_bytes, queued, set_aside_hooks, set_aside_mail, refused_mail, .. } =
        status.cluster;
    say(format!("Store {:.1} MiB, queued {queued}", store_bytes as f64 / f64::from(1 << 20)));
    for (count, noun, what, route) in [
        (set_aside_hooks, "hook", "set aside", "hooks"),
        (set_aside_mail, "message", "set aside", "mail?state=set_aside"),
        (refused_mail, "message", "refused", "mail?state=refused"),
    ] {
        if count > 0 {
            say(format!("{} {what}: see /api/v1/{route}", counted(count, noun)));
        }
    }
    say("");
    say(format!("{:>4}  {:<13}  {:>7}  {:<8}  {:>4}  HOLDS", "ID", "ROLE", "PID", "STATE", "CPU"));
    let mut processes: Vec<_> = status.processes.iter().collect();
    processes.sort_by_key(|process| process.role);
    for process in processes {
        let Process { id, role, pid, state, cpu, .. } = process;
        let cpu = cpu.map_or("-".into(), |cpu| format!("{:.0}%", cpu * 100.0));
        let mut holds = status.holdings(process).unwrap_or_default();
        match status.nodes.iter().find(|node| node.id == *id && node.pace < 1.0) {
            Some(node) => holds += &format!(" (slowed to {:.0}%)", node.pace * 100.0),
            None if process.late => holds += " (late)",
            None => {}
        }
        say(format!("{id:>4}  {role:<13}  {pid:>7}  {state:<8}  {cpu:>4}  {holds}").trim_end());
    }

    let events: Vec<Event> = admin.get("events")?;
    say("\nLatest events");
    for Event { tick, kind, reason, .. } in &events[events.len().saturating_sub(RECENT_EVENTS)..] {
        say(format!("  tick {tick}  {kind:<7}  {reason}"));
    }
    Ok(())
}

impl Status {
    fn holdings(&self, process: &Process) -> Option<String> {
        process.cpu?;
        Some(match process.role {
            Role::Node => {
                let Node { id, load, bodies, players, ghosts, .. } =
                    self.nodes.iter().find(|node| node.id == process.id)?;
                let regions = counted(
                    self.regions.iter().filter(|region| region.node == *id).count(),
                    "region",
                );
                format!(
                    "{regions}; bodies {bodies} (players {players}), ghosts {ghosts}, load {:.1}%",
                    load * 100.0
                )
            }
            Role::Gateway => {
                format!(
                    "{} at {}",
                    counted(process.clients?, "client"),
                    process.client_address.as_ref()?
                )
            }
            Role::ObjectServer => format!(
                "{} in {}",
                counted(process.records?, "record"),
                counted(process.shards?, "shard")
            ),
            Role::Login => {
                format!(
                    "{} in the queue; at {}",
                    self.cluster.queued,
                    process.client_address.as_ref()?
                )
            }
            Role::NodeMaster | Role::MapServer => return None,
        })
    }
}
