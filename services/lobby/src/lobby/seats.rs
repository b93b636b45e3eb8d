//! Where each player is in the lobby. A unique index gives them at most one seat, and so at most one ticket or match.

use worldmesh::{
    Abort, EntityId, Fields, Index, Outcome, Query, Refused, Rules, Table, Transaction,
};

use super::{LobbyGame, MatchKind, Notice};
use crate::social::support::{conflict, not_found};

/// A row of a queue or a room.
#[derive(Default, Fields)]
#[fields(name = "lobby_seat")]
struct Seat {
    player: EntityId,
    /// In a queue: the key of the player's ticket.
    leader: Option<EntityId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Queue { queue: EntityId, leader: EntityId },
    Room(EntityId),
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    let by_player = Index::new("player").ascending("player").unique();
    rules.table(Table::of::<Seat>().key("player").index(by_player))
}

/// It locks nothing. Once the holder has been opened, the hook runs again and this is sure.
pub fn of<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<Option<Holder>, Abort> {
    let seat = transaction.query::<Seat>(&Query::index("player").equal(player))?.rows.pop();
    Ok(seat.map(|(owner, seat)| match seat.leader {
        Some(leader) => Holder::Queue { queue: owner, leader },
        None => Holder::Room(owner),
    }))
}

pub fn room_of<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<EntityId, Abort> {
    match of(transaction, player)? {
        Some(Holder::Room(room)) => Ok(room),
        _ => Err(not_found("you are in no room")),
    }
}

/// The player then watches the holder.
pub fn take<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    holder: Holder,
    player: EntityId,
) -> Outcome {
    let (owner, leader) = match holder {
        Holder::Queue { queue, leader } => (queue, Some(leader)),
        Holder::Room(room) => (room, None),
    };
    match transaction.put(owner, Seat { player, leader }) {
        Ok(()) => Ok(transaction.add_watcher(owner, player)?),
        Err(Refused::Duplicate { .. }) => Err(already_seated(leader.is_none_or(|it| it == player))),
        Err(refusal) => Err(refusal.into()),
    }
}

pub fn already_seated(is_asker: bool) -> Abort {
    let who = if is_asker { "you are" } else { "one of your party is" };
    conflict(format!("{who} in a room or a queue already"))
}

/// `why` is for a player who has not asked for it.
pub fn free<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    owner: EntityId,
    player: EntityId,
    why: Option<&str>,
) -> Outcome {
    if let Some(why) = why {
        transaction.notify(player, Notice::Removed(why.into()))?;
    }
    transaction.remove::<Seat>(owner, player)?;
    Ok(transaction.remove_watcher(owner, player)?)
}

/// Fails unless all of them could play a match of that kind now.
pub fn check_present<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    players: &[EntityId],
    kind: MatchKind,
) -> Outcome {
    for player in transaction.players(players)? {
        let who = player.name.unwrap_or_else(|| format!("player {}", player.id));
        if !player.is_online {
            return Err(conflict(format!("{who} has left the game")));
        } else if kind == MatchKind::Authoritative && player.place.is_none() {
            return Err(Abort::with_code(
                "no_body",
                format!("{who} must be in the world to play that"),
            ));
        }
    }
    Ok(())
}
