//! The list of rooms.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Index, Outcome, Query, Rules, Table, Transaction, names};

use super::{Phase, Room};
use crate::lobby::{LobbyGame, Reply};
use crate::social::friends;
use crate::social::support::now_ms;

const PAGE_ROOMS: usize = 12;
/// One request looks at no more rooms than these two allow.
const ROWS_IN_A_SCAN: u32 = 256;
const SCANS: usize = 4;

/// A room, as the list shows it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Its id.
    pub room: EntityId,
    /// Show it as text, and never as markup.
    pub name: String,
    /// Its mode.
    pub mode: String,
    /// Its region.
    pub region: Option<String>,
    /// Its tags.
    pub tags: Vec<String>,
    /// The name of its owner, or in a queue's room of its first member.
    pub owner: String,
    /// How many are in it.
    pub players: u32,
    /// How many it takes.
    pub capacity: u32,
    /// Whether joining takes a password.
    pub has_password: bool,
    /// The match that it plays now.
    pub playing: Option<EntityId>,
}

/// Which rooms to list. Each field that is given narrows the list.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// Of that mode.
    pub mode: Option<String>,
    /// In that region.
    pub region: Option<String>,
    /// With this in their name, in any letter case.
    pub name: Option<String>,
    /// With all of these, in any letter case.
    pub tags: Vec<String>,
    /// With at least so many places free.
    pub free_places: u32,
    /// Without a password.
    pub is_public: bool,
    /// Those that play a match, in place of those that are open.
    pub is_playing: bool,
    /// The `next` of the page before.
    pub after: Option<u64>,
}

/// A row of a room.
#[derive(Default, Fields)]
#[fields(name = "lobby_listing")]
struct Entry {
    is_playing: bool,
    mode: String,
    order: u64,
    listing: Listing,
    members: Vec<EntityId>,
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    let newest = Index::new("newest").ascending("is_playing").ascending("order");
    let by_mode = Index::new("mode").ascending("is_playing").ascending("mode").ascending("order");
    rules.table(Table::of::<Entry>().index(newest).index(by_mode))
}

/// It rises with the time, and tells apart the rooms of one millisecond. JavaScript has it exactly.
pub fn next_order<G: LobbyGame>(transaction: &mut Transaction<'_, G>) -> u64 {
    now_ms(transaction) << 11 | transaction.random().bits() >> 53
}

pub fn update<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    room: &Room,
) -> Outcome {
    if !room.is_listed {
        return Ok(());
    } else if !matches!(room.phase, Phase::Open | Phase::Playing) {
        return Ok(transaction.remove::<Entry>(id, ())?);
    }
    let is_playing = room.phase == Phase::Playing;
    let owner = room.owner.and_then(|owner| room.member(owner)).or(room.members.first());
    let listing = Listing {
        room: id,
        name: room.name.clone(),
        mode: room.mode.clone(),
        region: room.region.clone(),
        tags: room.tags.clone(),
        owner: owner.map(|owner| owner.name.clone()).unwrap_or_default(),
        players: room.members.len() as u32,
        capacity: room.capacity() as u32,
        has_password: room.has_password,
        playing: room.last_match.filter(|_| is_playing),
    };
    let entry = Entry {
        is_playing,
        mode: room.mode.clone(),
        order: room.order,
        listing,
        members: room.players(),
    };
    Ok(transaction.put(id, entry)?)
}

/// It leaves out the rooms of those who have blocked the player, and of those whom the player has blocked.
pub fn list<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    filter: &Filter,
) -> Outcome {
    let (mut entries, next) = scan(transaction, filter)?;
    let members = Vec::from_iter(entries.iter().flat_map(|entry| entry.members.iter().copied()));
    let mut blocks = friends::blocks_either_way(transaction, player, &members)?.into_iter();
    entries.retain(|entry| blocks.by_ref().take(entry.members.len()).filter(|&is| is).count() == 0);
    let rooms = entries.into_iter().map(|entry| entry.listing).collect();
    Ok(transaction.reply(Reply::Rooms { rooms, next })?)
}

fn scan<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    filter: &Filter,
) -> Result<(Vec<Entry>, Option<u64>), Abort> {
    let all = match &filter.mode {
        Some(mode) => Query::index("mode").equal(filter.is_playing).equal(mode),
        None => Query::index("newest").equal(filter.is_playing),
    };
    let name = names::fold(filter.name.as_deref().unwrap_or_default());
    let tags = Vec::from_iter(filter.tags.iter().map(|tag| names::fold(tag)));
    let fits = |room: &Listing| {
        room.capacity - room.players >= filter.free_places
            && !(filter.is_public && room.has_password)
            && (filter.region.is_none() || room.region == filter.region)
            && (name.is_empty() || names::fold(&room.name).contains(&name))
            && tags.iter().all(|wanted| room.tags.iter().any(|tag| names::fold(tag) == *wanted))
    };
    let mut found = Vec::new();
    let mut last = filter.after.unwrap_or(u64::MAX);
    for _ in 0..SCANS {
        let older = all.clone().at_most(last.saturating_sub(1)).reversed().limit(ROWS_IN_A_SCAN);
        let page = transaction.query::<Entry>(&older)?;
        for (_, entry) in page.rows {
            if found.len() == PAGE_ROOMS {
                return Ok((found, Some(last)));
            }
            last = entry.order;
            found.extend(fits(&entry.listing).then_some(entry));
        }
        if page.next.is_none() {
            return Ok((found, None));
        }
    }
    Ok((found, Some(last)))
}
