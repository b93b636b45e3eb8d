//! Rooms. A player makes one and owns it, or a queue makes one without an owner for a single match.

mod door;
mod invitations;
mod listings;
mod password;
mod requests;
mod roll_call;

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Game, Outcome, RecordHooks, Rules, Transaction};

use super::seats::{self, Holder};
use super::{Lobby, LobbyGame, MatchKind, Mode, matches, queues};
use crate::social::support::{cancel_reminder, not_found};
pub use door::{Door, Join, Target};
pub use invitations::{Invitation, expire_invitation, invite};
pub use listings::{Filter, Listing, list};
pub use password::Password;
pub use requests::{NewRoom, hand_over, kick, leave, make, say, set_ready, set_team, start};
pub use roll_call::{abandon, call_roll, schedule_roll_call};

/// What a room is doing.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Players can join.
    #[default]
    Open,
    /// A queue has made it, and its members have yet to accept.
    ReadyCheck,
    /// Its match runs.
    Playing,
    /// It has no members, and never will again.
    Closed,
}

/// A player in a room.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Who.
    pub player: EntityId,
    /// Show it as text, and never as markup.
    pub name: String,
    /// It is counted from 0.
    pub team: u8,
    /// The one that a queue has given them.
    pub role: Option<String>,
    /// Whether they are ready to start.
    pub is_ready: bool,
    /// Present while they are known to have left the game, in milliseconds since 1970.
    pub away_since_ms: Option<u64>,
}

/// One room, which its members watch.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "lobby_room")]
pub struct Room {
    /// The mode's name.
    #[field(everyone, durable)]
    pub mode: String,
    /// Where its matches run.
    #[field(everyone, durable)]
    pub kind: MatchKind,
    /// How many teams it has.
    #[field(everyone, durable)]
    pub teams: u8,
    /// The players in each, at most.
    #[field(everyone, durable)]
    pub team_size: u8,
    /// Show it as text, and never as markup. A queue's room has none.
    #[field(everyone, durable)]
    pub name: String,
    /// By which others can join. A queue's room has none.
    #[field(everyone, durable)]
    pub code: String,
    /// One of the game's.
    #[field(everyone, durable)]
    pub region: Option<String>,
    /// Words of the owner's choice, such as a map's name.
    #[field(everyone, durable)]
    pub tags: Vec<String>,
    /// Absent in a queue's room.
    #[field(everyone, durable)]
    pub owner: Option<EntityId>,
    /// In the order in which they joined.
    #[field(everyone, durable)]
    pub members: Vec<Member>,
    /// What it is doing.
    #[field(everyone, durable)]
    pub phase: Phase,
    /// When its ready check ends, in milliseconds since 1970.
    #[field(everyone, durable)]
    pub deadline_ms: u64,
    /// The match that it plays, or has played last.
    #[field(everyone, durable)]
    pub last_match: Option<EntityId>,
    /// Whether others find it in the list.
    #[field(everyone, durable)]
    pub is_listed: bool,
    /// Whether joining takes a password or an invitation.
    #[field(everyone, durable)]
    pub has_password: bool,
    #[field(durable)]
    password_hash: Option<String>,
    #[field(durable)]
    kicked: Vec<EntityId>,
    /// Its place in the list.
    #[field(durable)]
    order: u64,
}

impl<G: Game> RecordHooks<G> for Room {
    type Command = ();
    type Message = ();
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    listings::declare(invitations::declare(door::declare(rules)))
}

impl Room {
    /// What a player says in the named channel of this name goes to their room.
    pub const CHANNEL: &str = "room";

    /// That player, if they are in it.
    pub fn member(&self, player: EntityId) -> Option<&Member> {
        self.members.iter().find(|member| member.player == player)
    }

    fn member_mut(&mut self, player: EntityId) -> Result<&mut Member, Abort> {
        let member = self.members.iter_mut().find(|member| member.player == player);
        member.ok_or_else(|| not_found("they are not in the room"))
    }

    pub(super) fn players(&self) -> Vec<EntityId> {
        self.members.iter().map(|member| member.player).collect()
    }

    pub(super) fn team(&self, team: u8) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.team == team)
    }

    pub(super) fn capacity(&self) -> usize {
        usize::from(self.teams) * usize::from(self.team_size)
    }

    /// An owner who has left, or is away, gives way to the member who has been there longest, of those who are playing.
    fn replace_absent_owner(&mut self) {
        let is_here = |member: &Member| member.away_since_ms.is_none();
        let Some(owner) = self.owner else { return };
        if !self.member(owner).is_some_and(is_here) {
            let next = self.members.iter().find(|member| is_here(member));
            let next = next.or(self.member(owner)).or(self.members.first());
            self.owner = next.map(|member| member.player);
        }
    }
}

/// Makes an empty room, and opens it.
pub fn create<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &Mode,
) -> Result<EntityId, Abort> {
    let order = listings::next_order(transaction);
    let (id, room) = transaction.create::<Room>()?;
    room.mode = mode.name.clone();
    room.kind = mode.kind;
    room.teams = mode.teams;
    room.team_size = mode.team_size;
    room.order = order;
    Ok(id)
}

pub fn admit<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    member: Member,
) -> Outcome {
    seats::take(transaction, Holder::Room(id), member.player)?;
    transaction.open_as::<Room>(id)?.members.push(member);
    Ok(())
}

/// Takes players out of the room, and out of its match. `why` is for those who have not asked for it.
pub fn remove<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    players: &[EntityId],
    why: Option<&str>,
) -> Outcome {
    let room = transaction.open_as::<Room>(id)?;
    room.members.retain(|member| !players.contains(&member.player));
    room.replace_absent_owner();
    let playing = room.last_match.filter(|_| room.phase == Phase::Playing);
    for &player in players {
        seats::free(transaction, id, player, why)?;
    }
    if let Some(playing) = playing {
        matches::note_left(transaction, playing, players)?;
    }
    publish(transaction, id)
}

/// Its match has ended. A player's room can play again.
pub fn note_match_ended<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
) -> Outcome {
    let room = transaction.open_as::<Room>(id)?;
    room.phase = Phase::Open;
    for member in &mut room.members {
        member.is_ready = false;
    }
    let leaving = if room.owner.is_some() { Vec::new() } else { room.players() };
    remove(transaction, id, &leaving, None)
}

/// Brings the rows by which others find the room up to date, and closes it if it is empty.
pub fn publish<G: LobbyGame>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    let room = transaction.open_as::<Room>(id)?;
    if room.members.is_empty() {
        room.phase = Phase::Closed;
        door::withdraw_code(transaction, id)?;
        cancel_reminder::<G, Lobby>(transaction, (roll_call::TOPIC, id.0))?;
    }
    let room = transaction.open_as::<Room>(id)?.clone();
    listings::update(transaction, id, &room)?;
    queues::update_openings(transaction, id, &room)
}
