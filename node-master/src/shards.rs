//! Deals shards to object servers.
//!
//! A dead owner's shards move at once. A living owner is first asked to cede them, and they move when it
//! reports that it has finished all their work. Each change to the map has a term of its own.

use worldmesh_admin_api::State;
use worldmesh_base::id::{ProcessId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_cluster::shard::{SHARD_COUNT, ShardMap, ShardOwnership};

use crate::members::Members;

/// Returns how many shards each owner has been asked to cede. In a world that no one has entered there
/// is nothing to finish, so none is asked.
pub fn deal(shards: &mut ShardMap, members: &Members, is_open: bool) -> Table<ProcessId, usize> {
    let term = Term(shards.term.0 + 1);
    let before = shards.clone();
    let mut asked = Table::default();
    let is_at_rest =
        members.serve_all(shards) && shards.ownerships.iter().all(|t| t.ceding.is_none());
    if is_at_rest || !is_open {
        asked = surplus(shards, &members.ids(Role::ObjectServer, State::Up));
        let mut left = asked.clone();
        for ownership in &mut shards.ownerships {
            if let Some(left @ 1..) = ownership.owner.and_then(|owner| left.get_mut(&owner)) {
                *left -= 1;
                ownership.ceding = Some(term);
            }
        }
    }

    let is_free = |ownership: &ShardOwnership| {
        let owner = members.living().find(|member| Some(member.id) == ownership.owner);
        let has_ceded = |since| {
            !is_open || owner.and_then(|o| o.server_report()).is_some_and(|r| r.ceded >= since)
        };
        owner.is_none() || ownership.ceding.is_some_and(has_ceded)
    };
    let mut counts = counts(shards, &members.working(Role::ObjectServer));
    for ownership in shards.ownerships.iter_mut().filter(|ownership| is_free(ownership)) {
        let heir = counts.iter_mut().min_by_key(|(_, count)| **count).map(|(&heir, count)| {
            *count += 1;
            heir
        });
        if heir.or(ownership.owner).is_some() {
            *ownership = ShardOwnership { owner: heir, term, ceding: None };
        }
    }
    if *shards != before {
        shards.term = term;
    }
    asked.retain(|_, count| is_open && *count > 0);
    asked
}

/// Takes every shard from whoever may think that it still has one.
pub fn vacate(terms: &[Term]) -> ShardMap {
    let term = Term(terms.iter().max().map_or(0, |term| term.0) + 1);
    ShardMap {
        term,
        ownerships: vec![ShardOwnership { owner: None, term, ceding: None }; SHARD_COUNT],
    }
}

/// The shards that each of `servers` is to keep.
fn counts(shards: &ShardMap, servers: &[ProcessId]) -> Table<ProcessId, usize> {
    let count = |server| shards.ownerships.iter().filter(|t| t.server() == Some(server)).count();
    servers.iter().map(|&server| (server, count(server))).collect()
}

/// What each owner has beyond its share, which is none for one that is not among `servers`.
fn surplus(shards: &ShardMap, servers: &[ProcessId]) -> Table<ProcessId, usize> {
    if servers.is_empty() {
        return Table::default();
    }
    let mut counts: Table<_, usize> = servers.iter().map(|&server| (server, 0)).collect();
    for owner in shards.ownerships.iter().filter_map(|ownership| ownership.server()) {
        *counts.entry(owner).or_default() += 1;
    }
    counts.sort_by(|a, x, b, y| (servers.contains(b), y).cmp(&(servers.contains(a), x)));
    for (place, count) in counts.values_mut().take(servers.len()).enumerate() {
        let share = SHARD_COUNT / servers.len() + usize::from(place < SHARD_COUNT % servers.len());
        *count = count.saturating_sub(share);
    }
    counts
}
