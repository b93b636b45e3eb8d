//! Joining a room. It has a kind of record to itself, for the sake of a low limit on guesses at codes and passwords.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, EntityId, Fields, Index, Outcome, Query, RecordHooks, Refused, Rules, Service, Table,
    Transaction,
};

use super::{Member, Password, Phase, Room, invitations, publish};
use crate::lobby::{LobbyGame, Reply};
use crate::social::friends;
use crate::social::support::{caller, conflict, forbidden, not_found, person};

/// No two of these look alike.
const CODE_LETTERS: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const CODE_LENGTH: usize = 6;
const CODE_TRIES: usize = 8;

/// The service whose record `main` takes each [`Join`].
#[derive(Default, Fields)]
#[fields(name = "lobby_door")]
pub struct Door {}

/// How a request names a room.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// From the list, or from an invitation.
    Id(EntityId),
    /// In any letter case, and with any spaces and dashes.
    Code(String),
}

/// Asks to join a room.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Join {
    /// Which.
    pub room: Target,
    /// One who is invited needs none.
    #[serde(default)]
    pub password: Option<Password>,
}

/// A row of a room.
#[derive(Default, Fields)]
#[fields(name = "lobby_code")]
struct Code {
    code: String,
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    rules.table(Table::of::<Code>().index(Index::new("code").ascending("code").unique()))
}

pub fn give_code<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    room: EntityId,
) -> Result<String, Abort> {
    for _ in 0..CODE_TRIES {
        let bytes = transaction.random().bits().to_le_bytes();
        let letter = |&byte: &u8| char::from(CODE_LETTERS[usize::from(byte) % CODE_LETTERS.len()]);
        let code = String::from_iter(bytes[..CODE_LENGTH].iter().map(letter));
        match transaction.put(room, Code { code: code.clone() }) {
            Err(Refused::Duplicate { .. }) => {}
            outcome => return Ok(outcome.map(|()| code)?),
        }
    }
    Err(conflict("no code is free: try again"))
}

pub fn withdraw_code<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    room: EntityId,
) -> Outcome {
    Ok(transaction.remove::<Code>(room, ())?)
}

impl<G: LobbyGame> Service<G> for Door {}

impl<G: LobbyGame> RecordHooks<G> for Door {
    type Command = Join;
    type Message = ();

    fn command(&mut self, transaction: &mut Transaction<'_, G>, join: Join) -> Outcome {
        let player = caller(transaction);
        let id = find(transaction, &join.room)?;
        let room = match transaction.open_as::<Room>(id) {
            Err(Refused::NoRecord(_) | Refused::WrongKind { .. }) => return Err(no_such_room()),
            room => room?.clone(),
        };
        if room.member(player).is_none() {
            let name = person(transaction, player);
            check_welcome(transaction, (id, &room), player, join.password)?;
            let team = (0..room.teams).min_by_key(|&team| room.team(team).count()).unwrap_or(0);
            super::admit(
                transaction,
                id,
                Member { player, name: name?.name, team, ..Member::default() },
            )?;
            transaction.open_as::<Room>(id)?.kicked.retain(|&kicked| kicked != player);
            publish(transaction, id)?;
        }
        Ok(transaction.reply(Reply::Room(id))?)
    }
}

fn no_such_room() -> Abort {
    not_found("there is no such room")
}

fn find<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    target: &Target,
) -> Result<EntityId, Abort> {
    let typed = match target {
        Target::Id(id) => return Ok(*id),
        Target::Code(typed) => worldmesh::names::fold(typed).to_uppercase(),
    };
    let code =
        String::from_iter(typed.chars().filter(|it| it.is_alphanumeric()).take(2 * CODE_LENGTH));
    let found = transaction.query::<Code>(&Query::index("code").equal(code))?.rows.pop();
    found.map(|(room, _)| room).ok_or_else(no_such_room)
}

/// A room with someone who has blocked the player is answered for as one that has closed.
fn check_welcome<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    (id, room): (EntityId, &Room),
    player: EntityId,
    password: Option<Password>,
) -> Outcome {
    let blocks = friends::blocks_either_way(transaction, player, &room.players());
    let invitation = invitations::take(transaction, player, id)?;
    if blocks?.contains(&true) || room.owner.is_none() {
        Err(no_such_room())
    } else if room.kicked.contains(&player)
        && invitation.as_ref().map(|it| it.from.id) != room.owner
    {
        Err(forbidden("you have been kicked from that room"))
    } else if room.has_password
        && invitation.is_none()
        && password.map(|it| it.hash_for(id)) != room.password_hash
    {
        Err(Abort::with_code("wrong_password", "that is not the room's password"))
    } else if room.phase != Phase::Open {
        Err(conflict("the room's match has begun"))
    } else if room.members.len() >= room.capacity() {
        Err(Abort::with_code("full", "the room is full"))
    } else {
        G::may_play(transaction, player, &room.mode)
    }
}
