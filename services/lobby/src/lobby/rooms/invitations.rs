//! Invitations to a room.

use std::time::Duration;

use worldmesh::{Abort, EntityId, Fields, Outcome, Query, Rules, Table, Transaction};

use super::Room;
use crate::lobby::{Lobby, LobbyGame, Message, seats};
use crate::social::support::{
    all_rows, check_room, conflict, forbidden, now_ms, open_other, put_for, remind, time_ms,
};
use crate::social::{Person, Who, friends};

const LIFETIME: Duration = Duration::from_secs(120);
const MAX_WAITING: u64 = 50;

/// A row of the player who is invited.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "lobby_invitation")]
pub struct Invitation {
    /// The room, which the player joins to accept.
    #[field(owner)]
    pub room: EntityId,
    /// The room's name.
    #[field(owner)]
    pub name: String,
    /// The room's mode.
    #[field(owner)]
    pub mode: String,
    /// Who has invited.
    #[field(owner)]
    pub from: Person,
    /// When it ends, in milliseconds since 1970.
    #[field(owner)]
    pub expires_ms: u64,
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    rules.table(Table::of::<Invitation>().key("room"))
}

/// One who has been blocked is answered as anyone is, and their invitation goes nowhere.
pub fn invite<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    who: &Who,
) -> Outcome {
    let id = seats::room_of(transaction, player)?;
    let room = transaction.open_as::<Room>(id).cloned();
    let [from, guest] = open_other(transaction, player, who)?;
    let room = room?;
    let takes_owner = room.has_password || room.kicked.contains(&guest.id);
    if room.owner.is_none() {
        return Err(forbidden("no one can be invited to a queue's match"));
    } else if takes_owner && room.owner != Some(player) {
        return Err(forbidden("only the room's owner can invite them"));
    } else if room.member(guest.id).is_some() {
        return Err(conflict("they are in the room already"));
    }
    let is_blocked = friends::check_blocks(transaction, player, guest.id);
    // An inviter has one place, so no one can fill a player's invitations, or learn of a block by trying to.
    let waiting = all_rows::<G, Invitation>(transaction, Query::owner(guest.id))?;
    let (replaced, others): (Vec<_>, Vec<_>) =
        waiting.iter().partition(|it| it.from.id == player || it.room == id);
    check_room(others.len() as u64, MAX_WAITING, "invitations for one player")?;
    if is_blocked? {
        return Ok(());
    }
    for invitation in replaced {
        transaction.remove::<Invitation>(guest.id, invitation.room)?;
    }
    let expiry = Message::ExpireInvitation { player: guest.id, room: id };
    remind::<G, Lobby>(
        transaction,
        (&format!("invitation to {id} for"), guest.id.0),
        LIFETIME,
        expiry,
    )?;
    let expires_ms = time_ms(transaction, LIFETIME);
    put_for(
        transaction,
        guest.id,
        Invitation { room: id, name: room.name, mode: room.mode, from, expires_ms },
    )
}

/// Removes the player's invitation to that room, and gives it if it still holds.
pub fn take<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    room: EntityId,
) -> Result<Option<Invitation>, Abort> {
    let Some(invitation) = transaction.row::<Invitation>(player, room)? else { return Ok(None) };
    transaction.remove::<Invitation>(player, room)?;
    Ok((now_ms(transaction) < invitation.expires_ms).then_some(invitation))
}

/// A new invitation replaces the timer of the old one, so whichever is there has run out.
pub fn expire_invitation<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    room: EntityId,
) -> Outcome {
    take(transaction, player, room).map(drop)
}
