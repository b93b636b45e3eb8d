//! Those who watch a relayed match without playing in it, as it runs or afterwards. Each watches one at a time.

use worldmesh::{EntityId, Fields, Index, Outcome, Query, Refused, Rules, Table, Transaction};

use super::Match;
use crate::lobby::{LobbyGame, MatchKind};
use crate::social::friends;
use crate::social::support::{check_room, not_found, now_ms};

const MAX_SPECTATORS: u64 = 5000;

/// A row of a match.
#[derive(Default, Fields)]
#[fields(name = "lobby_spectator")]
struct Spectator {
    player: EntityId,
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    let by_player = Index::new("player").ascending("player").unique();
    rules.table(Table::of::<Spectator>().key("player").index(by_player))
}

/// A match that the player may not watch, as for a block, is answered for as one that has expired.
pub fn watch<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: EntityId,
) -> Outcome {
    let no_such_match = || not_found("there is no such match to watch");
    let played = match transaction.open_as::<Match>(id) {
        Err(Refused::NoRecord(_) | Refused::WrongKind { .. }) => return Err(no_such_match()),
        played => played?.clone(),
    };
    stop_watching(transaction, player)?;
    let count = transaction.count::<Spectator>(&Query::owner(id));
    let players = Vec::from_iter(played.players.iter().map(|it| it.player));
    let is_welcome = players.contains(&player)
        || played.has_spectators
            && !friends::blocks_either_way(transaction, player, &players)?.contains(&true);
    if !is_welcome
        || played.kind != MatchKind::Relayed
        || now_ms(transaction) >= played.relay.expires_ms
    {
        return Err(no_such_match());
    }
    check_room(count?, MAX_SPECTATORS, "spectators of a match")?;
    transaction.put(id, Spectator { player })?;
    Ok(transaction.add_watcher(id, player)?)
}

pub fn stop_watching<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let watched = transaction.query::<Spectator>(&Query::index("player").equal(player))?.rows.pop();
    let Some((id, _)) = watched else { return Ok(()) };
    transaction.remove::<Spectator>(id, player)?;
    let played = transaction.open_as::<Match>(id)?;
    if played.is_cleared || !played.has_playing(player) {
        transaction.remove_watcher(id, player)?;
    }
    Ok(())
}

/// Ends the watches of its players, but for those who have asked to see it again.
pub fn dismiss_players<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    played: &Match,
) -> Outcome {
    let spectators = transaction.rows::<Spectator>(played.remaining().map(|it| (id, it.player)))?;
    for (participant, spectator) in played.remaining().zip(spectators) {
        if spectator.is_none() {
            transaction.remove_watcher(id, participant.player)?;
        }
    }
    Ok(())
}
