//! Deals shards to object servers.
//!
//! A dead owner's shards move at once. A living owner is first asked to cede them, and they move when it
//! reports that it has finished all their work. Each change to the map has a term of its own.

use worldmesh_admin_api::State;
use worldmesh_base::id::{KindTag, ProcessId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_catalog::Subject;
use worldmesh_cluster::edition::EditionStage;
use worldmesh_cluster::shard::{ShardMap, ShardOwnership};
use worldmesh_game::world::World;

use crate::members::Members;

/// Returns how many shards each owner has been asked to cede. In a world that no one has entered there
/// is nothing to finish, so none is asked.
pub fn deal(
    shards: &mut ShardMap,
    members: &Members,
    world: &World,
    (is_open, stage): (bool, EditionStage),
) -> Table<ProcessId, usize> {
    let term = Term(shards.term.0 + 1);
    let before = shards.clone();
    let is_at_rest =
        in_use(shards, world).all(|it| members.serve(it, shards) && it.ceding.is_none());
    // Until an edition begins, the kinds of record are those of the one before.
    let stale = if let EditionStage::Begun { stale } = stage { stale } else { None };
    let tags = if stale.is_some() { record_tags(world) } else { shards.kinds.clone() };
    shards.add_kinds(&tags, term);
    let mut up = members.ids(Role::ObjectServer, State::Up);
    let mut heirs = members.working(Role::ObjectServer);
    // Before the world opens, no one would wait for a server that turns out not to run.
    if is_open {
        up = members.known_to_run(&up);
        heirs = members.heirs(Role::ObjectServer);
    }
    let mut asked = Table::<ProcessId, usize>::default();
    // Each kind is spread by itself, or a busy one might all be on one server.
    let mut kinds = Table::<_, Vec<&mut ShardOwnership>>::default();
    for (shard, ownership) in
        Vec::from_iter(shards.shards()).into_iter().zip(&mut shards.ownerships)
    {
        kinds.entry(shard.kind_tag()).or_default().push(ownership);
    }
    for (tag, mut ownerships) in kinds {
        let kind = world.rules.record_kinds.iter().find(|kind| Some(kind.tag) == tag);
        let pool = kind.and_then(|kind| kind.pool.as_deref());
        if is_at_rest || !is_open {
            let up = servers_for(pool, members, up.clone());
            let owners = match stale {
                Some(stale) => ask_for_stale(&mut ownerships, stale, term),
                None => ask_for_surplus(&mut ownerships, &up, term),
            };
            for owner in owners {
                *asked.entry(owner).or_default() += 1;
            }
        }
        let mut heirs = servers_for(pool, members, heirs.clone());
        heirs.retain(|_| tag.is_none_or(|tag| tags.contains(&tag)));
        hand_on(&mut ownerships, members, &heirs, (term, is_open));
    }
    shards.drop_vacant_kinds(&tags);
    if *shards != before {
        shards.term = term;
    }
    asked.retain(|_, _| is_open);
    asked
}

/// Without the vacant shards of a kind that a patch has dropped, which will have no owner again.
pub fn in_use<'a>(
    shards: &'a ShardMap,
    world: &'a World,
) -> impl Iterator<Item = &'a ShardOwnership> {
    let is_kept = |tag| record_tags(world).contains(&tag);
    shards.shards().zip(&shards.ownerships).filter_map(move |(shard, ownership)| {
        (ownership.owner.is_some() || shard.kind_tag().is_none_or(is_kept)).then_some(ownership)
    })
}

/// Takes every shard from whoever may think that it still has one. `newest` is the highest term that any has had.
pub fn vacate(newest: Term, world: &World) -> ShardMap {
    ShardMap::vacant(Term(newest.0 + 1), record_tags(world))
}

/// By the catalog, since the master's own build may lack a kind.
fn record_tags(world: &World) -> Vec<KindTag> {
    let tag = |subject: &Subject| match subject {
        Subject::RecordKind(name) => Some(KindTag::of(name)),
        _ => None,
    };
    world.catalog.schema.0.keys().filter_map(tag).collect()
}

/// Asks for each shard that was taken over under the edition before. Returns the owner of each.
fn ask_for_stale(
    ownerships: &mut [&mut ShardOwnership],
    stale: Term,
    term: Term,
) -> Vec<ProcessId> {
    let mut asked = Vec::new();
    for ownership in ownerships.iter_mut().filter(|it| it.term <= stale && it.owner.is_some()) {
        ownership.ceding = Some(term);
        asked.extend(ownership.owner);
    }
    asked
}

/// Those of that pool, or else those of none. Any server is better than none.
fn servers_for(
    pool: Option<&str>,
    members: &Members,
    candidates: Vec<ProcessId>,
) -> Vec<ProcessId> {
    let of_pool = |pool: Option<&str>| {
        let servers = members
            .living()
            .filter(|it| candidates.contains(&it.id) && it.application.pool.as_deref() == pool);
        Some(Vec::from_iter(servers.map(|member| member.id))).filter(|servers| !servers.is_empty())
    };
    of_pool(pool).or_else(|| of_pool(None)).unwrap_or(candidates)
}

/// Asks each owner for what it has beyond its share, which is none for one that is not among `servers`. Returns the
/// owner of each such shard.
fn ask_for_surplus(
    ownerships: &mut [&mut ShardOwnership],
    servers: &[ProcessId],
    term: Term,
) -> Vec<ProcessId> {
    if servers.is_empty() {
        return Vec::new();
    }
    let mut surplus: Table<_, usize> = servers.iter().map(|&server| (server, 0)).collect();
    for owner in ownerships.iter().filter_map(|ownership| ownership.server()) {
        *surplus.entry(owner).or_default() += 1;
    }
    surplus.sort_by(|a, x, b, y| (servers.contains(b), y).cmp(&(servers.contains(a), x)));
    for (place, count) in surplus.values_mut().take(servers.len()).enumerate() {
        let share = ownerships.len() / servers.len()
            + usize::from(place < ownerships.len() % servers.len());
        *count = count.saturating_sub(share);
    }
    let mut asked = Vec::new();
    for ownership in ownerships {
        if let Some(owner) = ownership.owner
            && let Some(left @ 1..) = surplus.get_mut(&owner)
        {
            *left -= 1;
            ownership.ceding = Some(term);
            asked.push(owner);
        }
    }
    asked
}

/// Gives each shard that has been ceded, or has no living owner, to whichever of `heirs` has the fewest.
fn hand_on(
    ownerships: &mut [&mut ShardOwnership],
    members: &Members,
    heirs: &[ProcessId],
    (term, is_open): (Term, bool),
) {
    let is_free = |ownership: &ShardOwnership| {
        let owner = members.living().find(|member| Some(member.id) == ownership.owner);
        let has_ceded = |since| {
            !is_open || owner.and_then(|it| it.server_report()).is_some_and(|it| it.ceded >= since)
        };
        owner.is_none() || ownership.ceding.is_some_and(has_ceded)
    };
    let count = |server| ownerships.iter().filter(|it| it.server() == Some(server)).count();
    let mut counts = Table::from_iter(heirs.iter().map(|&server| (server, count(server))));
    for ownership in ownerships.iter_mut().filter(|ownership| is_free(ownership)) {
        let heir = counts.iter_mut().min_by_key(|(_, count)| **count).map(|(&heir, count)| {
            *count += 1;
            heir
        });
        if heir.or(ownership.owner).is_some() {
            **ownership = ShardOwnership { owner: heir, term, ceding: None };
        }
    }
}
