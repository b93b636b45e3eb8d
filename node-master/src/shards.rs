//! Deals shards to object servers. A shard's term rises whenever its owner changes.

use worldmesh_shared::id::{ProcessId, Term};
use worldmesh_shared::shard::{ShardMap, Tenure};
use worldmesh_shared::table::Table;

/// Deals all shards out evenly. Only for a world that no one has entered, since leases do not move
/// with their shard.
pub fn deal_afresh(shards: &mut ShardMap, servers: &[ProcessId]) {
    for (tenure, &server) in shards.0.iter_mut().zip(servers.iter().cycle()) {
        hand_to(tenure, Some(server));
    }
}

/// Gives each shard without a living owner to the server that has the fewest.
pub fn rehome_orphans(shards: &mut ShardMap, servers: &[ProcessId]) {
    let count = |server| shards.0.iter().filter(|tenure| tenure.owner == Some(server)).count();
    let mut counts: Table<_, _> = servers.iter().map(|&server| (server, count(server))).collect();
    for tenure in shards
        .0
        .iter_mut()
        .filter(|tenure| tenure.owner.is_none_or(|owner| !servers.contains(&owner)))
    {
        let emptiest = counts.iter_mut().min_by_key(|(_, count)| **count);
        hand_to(
            tenure,
            emptiest.map(|(&server, count)| {
                *count += 1;
                server
            }),
        );
    }
}

fn hand_to(tenure: &mut Tenure, owner: Option<ProcessId>) {
    if tenure.owner != owner {
        *tenure = Tenure { owner, term: Term(tenure.term.0 + 1) };
    }
}
