//! The free places in a queue's running matches, which it fills from its tickets.

use worldmesh::{Abort, EntityId, Index, Outcome, Query, Relay, Rules, Table, Transaction};

use super::{Queue, queue_of};
use crate::lobby::matcher::Opening;
use crate::lobby::{LobbyGame, Match, MatchKind, Phase, Room};
use crate::social::support::{all_rows, now_ms};

/// A round looks at so many, with the oldest first, and the next round goes on from there.
const IN_A_ROUND: u32 = 64;
/// All who have ever played in one match.
const MAX_PARTICIPANTS: usize = 256;

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    let by_age = Index::new("age").ascending("mode").ascending("since_ms");
    rules.table(Table::of::<Opening>().key("team").index(by_age))
}

/// Each with its room.
pub fn next_page<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &str,
) -> Result<Vec<(EntityId, Opening)>, Abort> {
    let queue = queue_of(mode);
    let cursor = transaction.open_as::<Queue>(queue)?.opening_cursor.clone();
    let by_age = Query::index("age").equal(mode).after(cursor.as_deref());
    let page = transaction.query(&by_age.limit(IN_A_ROUND))?;
    transaction.open_as::<Queue>(queue)?.opening_cursor = page.next;
    Ok(page.rows)
}

pub fn update_openings<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    room: &Room,
) -> Outcome {
    let Some(playing) = room.last_match.filter(|_| room.owner.is_none()) else { return Ok(()) };
    let played = transaction.open_as::<Match>(playing)?.clone();
    if !played.has_backfill {
        return Ok(());
    }
    let before = all_rows::<G, Opening>(transaction, Query::owner(id))?;
    for opening in &before {
        transaction.remove::<Opening>(id, opening.team)?;
    }
    let mut players = Vec::from_iter(played.players.iter().map(|it| it.player));
    players
        .extend(room.players().into_iter().filter(|&player| played.participant(player).is_none()));
    let most =
        if room.kind == MatchKind::Authoritative { MAX_PARTICIPANTS } else { Relay::MAX_SEATS };
    let settings = G::lobby_settings(transaction.config());
    let is_wanted = room.phase == Phase::Playing
        && players.len() + room.capacity() - room.members.len() <= most;
    let (true, Ok(mode)) = (is_wanted, settings.mode(&room.mode)) else { return Ok(()) };
    for team in (0..room.teams).filter(|&team| room.team(team).count() < room.team_size.into()) {
        let mut places = mode.places();
        for member in room.team(team) {
            let role = mode.roles.iter().position(|role| Some(&role.name) == member.role.as_ref());
            let place = &mut places[role.unwrap_or(0)];
            *place = place.saturating_sub(1);
        }
        let earlier = before.iter().find(|opening| opening.team == team);
        let opening = Opening {
            mode: room.mode.clone(),
            team,
            since_ms: earlier.map_or(now_ms(transaction), |opening| opening.since_ms),
            rating: played.rating,
            region: room.region.as_deref().and_then(|name| settings.region(name).ok()).unwrap_or(0)
                as u8,
            places,
            players: players.clone(),
        };
        transaction.put(id, opening)?;
    }
    Ok(())
}
