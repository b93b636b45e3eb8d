//! The commands by which an operator steers a running cluster.

use std::time::Duration;

use anyhow::Context;
use worldmesh_admin_api as api;
use worldmesh_admin_api::{Axis, Changed, DescribedChange, Node, Process, State};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_bots::Admin;

use super::args::{BalancerCommand, RegionCommand};
use super::cluster_dir::eventually;
use super::say;

const DRAIN_PATIENCE: Duration = Duration::from_secs(120);

/// Returns when the process is empty.
pub async fn drain(admin: &Admin, id: ProcessId) -> anyhow::Result<()> {
    let _: api::Draining = admin.post(&format!("processes/{id}/drain"), &serde_json::json!({}))?;
    let emptied = async || {
        let process =
            admin.get::<Vec<Process>>("processes").ok()?.into_iter().find(|it| it.id == id)?;
        let is_empty = match process.role {
            _ if process.state == State::Dead => true,
            Role::NodeMaster => false,
            Role::Node => {
                admin.get::<Vec<Node>>("nodes").ok()?.iter().any(|it| it.id == id && it.bodies == 0)
            }
            _ => process.clients.unwrap_or(0) == 0 && process.shards.unwrap_or(0) == 0,
        };
        is_empty.then_some(process)
    };
    let Process { role, pid, state, .. } =
        eventually(DRAIN_PATIENCE, emptied).await.with_context(|| {
            format!("process {id} is still draining after {} s", DRAIN_PATIENCE.as_secs())
        })?;
    say(match state {
        State::Dead => format!("The {role} {id} has ended."),
        _ => format!(
            "The {role} {id} holds nothing now, and gets no more work. `kill {pid}` on its machine ends it."
        ),
    });
    Ok(())
}

pub fn balancer(admin: &Admin, command: BalancerCommand) -> anyhow::Result<()> {
    let paused = match command {
        BalancerCommand::Pause => true,
        BalancerCommand::Resume => false,
        BalancerCommand::Plan => return plan(admin),
    };
    let _: api::Pause = admin.post("balancer", &api::Pause { paused })?;
    say(if paused {
        "The balancer is paused. The layout changes only by hand, or for a death or a drain."
    } else {
        "The balancer runs."
    });
    Ok(())
}

fn plan(admin: &Admin) -> anyhow::Result<()> {
    let api::Plan { reason, changes, imbalance, imbalance_after, .. } = admin.get("plan")?;
    if changes.is_empty() {
        say(format!(
            "The planner would change nothing: {reason}. The imbalance is {imbalance:.2}."
        ));
    } else {
        say(format!("Since {reason}, the planner would:"));
        for DescribedChange { kind, what } in changes.iter() {
            say(format!("  {kind} {what}"));
        }
        say(format!("The imbalance would go from {imbalance:.2} to {imbalance_after:.2}."));
    }
    Ok(())
}

pub fn region(admin: &Admin, command: RegionCommand) -> anyhow::Result<()> {
    let route = |id, verb| format!("regions/{id}/{verb}");
    let Changed { changes } = match command {
        RegionCommand::Split { id, axis, at, node } => {
            let axis = axis.map(|axis| if axis == "x" { Axis::X } else { Axis::Y });
            admin.post(&route(id, "split"), &api::Split { axis, at, node: node.map(ProcessId) })
        }
        RegionCommand::Merge { id } => admin.post(&route(id, "merge"), &serde_json::json!({})),
        RegionCommand::Move { id, node } => {
            admin.post(&route(id, "move"), &api::Move { node: ProcessId(node) })
        }
        RegionCommand::Pin { id } => admin.post(&route(id, "pin"), &api::Pin { pinned: true }),
        RegionCommand::Unpin { id } => admin.post(&route(id, "pin"), &api::Pin { pinned: false }),
        RegionCommand::List => return list(admin),
    }?;
    say(changes.first().map_or("It is so already.".into(), |DescribedChange { kind, what }| {
        format!("Done: {kind} {what}.")
    }));
    Ok(())
}

fn list(admin: &Admin) -> anyhow::Result<()> {
    let regions: Vec<api::Region> = admin.get("regions")?;
    say("  ID  SPACE  NODE  BODIES   LOAD  RECTANGLE");
    for api::Region { id, space, rect, node, bodies, load, pinned } in regions {
        let load = load * 100.0;
        let pinned = if pinned { ", pinned" } else { "" };
        say(format!(
            "{id:>4}  {space:>5}  {node:>4}  {bodies:>6}  {load:>4.1}%  {rect:.1?}{pinned}"
        ));
    }
    Ok(())
}
