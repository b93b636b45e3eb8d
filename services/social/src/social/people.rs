//! Players, as requests name them and as replies show them.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Game, PlayerInfo, Refused, Transaction};

use super::refusals::invalid;
use super::{SocialGame, friends};

/// How a request names a player.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Who {
    /// By name, in any letter case.
    Name(String),
    /// By id.
    Id(EntityId),
}

impl From<&str> for Who {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<EntityId> for Who {
    fn from(id: EntityId) -> Self {
        Self::Id(id)
    }
}

/// A player, or on a board for guilds a guild.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    /// Their id.
    pub id: EntityId,
    /// Their name when this was written, which is empty if they had none.
    pub name: String,
}

/// Where a player stood up to a second ago.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The name of the space.
    pub space: String,
    /// In units.
    pub position: worldmesh::Point,
}

/// Whether and where a player is playing, as far as the asker may know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Presence<F = ()> {
    /// Who.
    pub player: EntityId,
    /// Whether they are logged in, perhaps without a body. False if either of the two has blocked the other.
    pub is_online: bool,
    /// Absent unless they are that, and in the world.
    pub place: Option<Place>,
    /// The chosen fields of their body, whenever there is a place.
    pub fields: Option<F>,
}

pub(super) fn unknown_player() -> Abort {
    Abort::with_code("unknown_player", "there is no such player")
}

/// That player, with their name.
pub fn person<G: Game>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
) -> Result<Person, Abort> {
    let name = transaction.players(&[id])?.pop().and_then(|player| player.name);
    Ok(Person { id, name: name.unwrap_or_default() })
}

pub(super) fn find<G: Game>(
    transaction: &mut Transaction<'_, G>,
    who: &Who,
) -> Result<EntityId, Abort> {
    let id = match who {
        Who::Name(name) => transaction.find_player(name)?,
        Who::Id(id) => Some(*id).filter(|id| id.is_player()),
    };
    id.ok_or_else(unknown_player)
}

/// Finds a player who has played, and opens their record.
pub(super) fn open<G: Game>(
    transaction: &mut Transaction<'_, G>,
    who: &Who,
) -> Result<EntityId, Abort> {
    let id = find(transaction, who)?;
    match transaction.open(id) {
        Ok(_) | Err(Refused::OwnRecord) => Ok(id),
        Err(Refused::NoRecord(_)) => Err(unknown_player()),
        Err(refusal) => Err(refusal.into()),
    }
}

/// The same for anyone but `player`. It gives both, with their names.
pub fn open_other<G: Game>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    who: &Who,
) -> Result<[Person; 2], Abort> {
    let other = open(transaction, who)?;
    if other == player {
        return Err(invalid("that is you"));
    }
    let [own, other] = [player, other].map(|id| person(transaction, id));
    Ok([own?, other?])
}

/// What `asker` may know of up to 256 players.
pub(super) fn presence<G: SocialGame, F: Fields>(
    transaction: &mut Transaction<'_, G>,
    asker: EntityId,
    players: &[EntityId],
) -> Result<Vec<Presence<F>>, Abort> {
    let are_hidden = friends::blocks_either_way(transaction, asker, players);
    let found = transaction.players_with::<F>(players)?;
    let mut all = Vec::new();
    for ((PlayerInfo { id, is_online, place, .. }, fields), is_hidden) in
        found.into_iter().zip(are_hidden?)
    {
        let place = place.filter(|_| !is_hidden);
        all.push(Presence {
            player: id,
            is_online: is_online && !is_hidden,
            fields: fields.filter(|_| place.is_some()),
            place: place.map(|(space, position)| Place { space: space.into(), position }),
        });
    }
    Ok(all)
}
