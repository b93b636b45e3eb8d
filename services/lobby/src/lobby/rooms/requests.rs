//! What a room's members and its owner ask.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Outcome, Transaction, names};

use super::{Member, Password, Phase, Room, door, publish, schedule_roll_call};
use crate::lobby::service::tell_clerk;
use crate::lobby::{LobbyGame, Message, Notice, Reply, matches, queues, seats};
use crate::social::friends;
use crate::social::support::{check_room, conflict, forbidden, invalid, person};

const MAX_NAME_CHARS: usize = 48;
const MAX_TAGS: usize = 8;
const MAX_TAG_CHARS: usize = 24;
/// The oldest are forgotten.
const MAX_KICKED: usize = 256;
const FIRST_ROLL_CALL: Duration = Duration::from_secs(30);

/// A room to make.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewRoom {
    /// One of the game's.
    pub mode: String,
    /// Up to 48 characters.
    pub name: String,
    /// Keeps it out of the list. Others then join by its code, or by an invitation.
    pub is_unlisted: bool,
    /// Those who are not invited must give it.
    pub password: Option<Password>,
    /// One of the game's.
    pub region: Option<String>,
    /// Up to 8 words of 24 characters, by which others can filter the list.
    pub tags: Vec<String>,
}

pub fn make<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    new: NewRoom,
) -> Outcome {
    let settings = G::lobby_settings(transaction.config());
    let mode = settings.mode(&new.mode)?;
    new.region.as_deref().map(|region| settings.region(region)).transpose()?;
    let name = names::check(&new.name, MAX_NAME_CHARS)
        .map_err(|why| invalid(format!("the name {why}")))?;
    if new.tags.len() > MAX_TAGS {
        return Err(invalid(format!("a room has at most {MAX_TAGS} tags")));
    }
    let tags =
        new.tags.iter().map(|tag| names::check(tag, MAX_TAG_CHARS)).collect::<Result<_, _>>();
    let tags = tags.map_err(|why| invalid(format!("a tag {why}")))?;
    G::may_play(transaction, player, &mode.name)?;

    let id = super::create(transaction, mode)?;
    schedule_roll_call(transaction, id, FIRST_ROLL_CALL)?;
    let owner = Member { player, name: person(transaction, player)?.name, ..Member::default() };
    let code = door::give_code(transaction, id)?;
    let password = new.password.filter(|password| !password.is_empty());
    let room = transaction.open_as::<Room>(id)?;
    room.name = name;
    room.code = code;
    room.region = new.region;
    room.tags = tags;
    room.owner = Some(player);
    room.is_listed = !new.is_unlisted;
    room.has_password = password.is_some();
    room.password_hash = password.map(|password| password.hash_for(id));
    super::admit(transaction, id, owner)?;
    publish(transaction, id)?;
    Ok(transaction.reply(Reply::Room(id))?)
}

pub fn leave<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    player: EntityId,
) -> Outcome {
    if transaction.open_as::<Room>(id)?.phase == Phase::ReadyCheck {
        queues::cancel_ready_check(transaction, id, &[player], "declined")
    } else {
        super::remove(transaction, id, &[player], None)
    }
}

/// The player's room, while it is open.
fn open_room<'a, G: LobbyGame>(
    transaction: &'a mut Transaction<'_, G>,
    player: EntityId,
) -> Result<(EntityId, &'a mut Room), Abort> {
    let id = seats::room_of(transaction, player)?;
    let room = transaction.open_as::<Room>(id)?;
    if room.phase != Phase::Open {
        return Err(conflict("the room's match has begun"));
    }
    Ok((id, room))
}

fn check_owner(room: &Room, player: EntityId) -> Outcome {
    if room.owner == Some(player) {
        Ok(())
    } else {
        Err(forbidden("only the room's owner can do that"))
    }
}

/// Not during a match, which the owner would then win.
pub fn kick<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    member: EntityId,
) -> Outcome {
    let (id, room) = open_room(transaction, player)?;
    check_owner(room, player)?;
    room.member_mut(member)?;
    if member == player {
        return Err(invalid("that is you"));
    } else if room.kicked.len() == MAX_KICKED {
        room.kicked.remove(0);
    }
    room.kicked.push(member);
    super::remove(transaction, id, &[member], Some("kicked"))
}

pub fn hand_over<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    member: EntityId,
) -> Outcome {
    let id = seats::room_of(transaction, player)?;
    let room = transaction.open_as::<Room>(id)?;
    check_owner(room, player)?;
    room.member_mut(member)?;
    room.owner = Some(member);
    publish(transaction, id)
}

/// One who is moved must say again that they are ready.
pub fn set_team<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    member: EntityId,
    team: u8,
) -> Outcome {
    let (_, room) = open_room(transaction, player)?;
    if member != player {
        check_owner(room, player)?;
    }
    if team >= room.teams {
        return Err(invalid(format!("the teams are numbered from 0 to {}", room.teams - 1)));
    } else if room.member_mut(member)?.team == team {
        return Ok(());
    }
    check_room(room.team(team).count() as u64, room.team_size.into(), "players in a team")?;
    let member = room.member_mut(member)?;
    member.team = team;
    member.is_ready = false;
    Ok(())
}

pub fn set_ready<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    is_ready: bool,
) -> Outcome {
    let id = seats::room_of(transaction, player)?;
    let room = transaction.open_as::<Room>(id)?;
    room.member_mut(player)?.is_ready = is_ready;
    let are_all_ready = room.members.iter().all(|member| member.is_ready);
    match room.phase {
        Phase::ReadyCheck if !is_ready => leave(transaction, id, player),
        // The clerk starts it, so that a match which cannot start ends for all, and is not refused to one.
        Phase::ReadyCheck if are_all_ready => tell_clerk(transaction, id, Message::RollCall(id)),
        Phase::ReadyCheck | Phase::Open => Ok(()),
        Phase::Playing | Phase::Closed => Err(conflict("the room's match has begun")),
    }
}

pub fn start<G: LobbyGame>(transaction: &mut Transaction<'_, G>, player: EntityId) -> Outcome {
    let settings = G::lobby_settings(transaction.config());
    let (id, room) = open_room(transaction, player)?;
    check_owner(room, player)?;
    let least = settings.mode(&room.mode)?.min_players;
    let manned_teams = (0..room.teams).filter(|&team| room.team(team).next().is_some()).count();
    if room.members.len() < least.into() {
        return Err(conflict(format!("a match takes {least} players")));
    } else if room.teams > 1 && manned_teams == 1 {
        return Err(conflict("all are in one team"));
    } else if let Some(late) = room.members.iter().find(|it| !it.is_ready && it.player != player) {
        return Err(Abort::with_code("not_ready", format!("{} is not ready", late.name)));
    }
    let (players, kind) = (room.players(), room.kind);
    seats::check_present(transaction, &players, kind)?;
    matches::start(transaction, id)
}

/// No one hears a member whom they have blocked, or who has blocked them.
pub fn say<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    text: &str,
) -> Outcome {
    let id = seats::room_of(transaction, player)?;
    let listeners = transaction.open_as::<Room>(id)?.players();
    let are_blocked = friends::blocks_either_way(transaction, player, &listeners);
    let line = Notice::Line { from: person(transaction, player)?, text: text.into() };
    for (listener, is_blocked) in listeners.into_iter().zip(are_blocked?) {
        if !is_blocked {
            transaction.notify(listener, &line)?;
        }
    }
    Ok(())
}
