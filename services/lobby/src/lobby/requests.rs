//! What the lobby can be asked, and what it answers.

use serde::{Deserialize, Serialize};
use worldmesh::EntityId;

use super::{Filter, IceServer, Listing, MatchResult, Mode, NewRoom, Wish};
use crate::social::{Person, Who};

/// What a player can ask. To join a room, they ask the [`super::Door`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Asks for the modes and the regions.
    Modes,
    /// Makes a room, which the player then owns.
    Make(NewRoom),
    /// Asks for a page of the rooms that are listed.
    List(Filter),
    /// For a member. Only the owner can invite into a room with a password, or invite back one who was kicked.
    Invite(Who),
    /// Declines the invitation to that room. To accept it, join the room.
    Decline(EntityId),
    /// Leaves the queue, or the room and its match. A party's ticket ends for all of it.
    Leave,
    /// For the owner.
    Kick(EntityId),
    /// For the owner: makes that member the owner.
    HandOver(EntityId),
    /// Moves the player to that team, which is counted from 0. The owner can move any member.
    SetTeam {
        /// Who.
        player: EntityId,
        /// Where to.
        team: u8,
    },
    /// Says whether the player is ready. At a ready check, `false` declines the match.
    Ready(bool),
    /// For the owner, once all others are ready.
    Start,
    /// Takes a ticket for the player, or for the party that they lead.
    Queue(Wish),
    /// Asks about the player's ticket.
    Ticket,
    /// Says how a relayed or hosted match has ended: each team's rank, with 0 for the best.
    Report(Vec<u8>),
    /// Watches that relayed match, as it is played or afterwards, in place of any other.
    Watch(EntityId),
    /// Ends that.
    StopWatching,
    /// In a hosted match: passes a text to another of its players, such as an offer or a candidate.
    Signal {
        /// To whom.
        to: EntityId,
        /// Up to 950 bytes.
        text: String,
    },
    /// In a hosted match: asks for the TURN servers, with credentials.
    IceServers,
    /// In a hosted match: opens its relay, since some of its players cannot reach each other.
    FallBack,
    /// For the host: makes that player the host.
    PassHost(EntityId),
}

/// The reply to a request that asks something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Reply {
    Modes {
        modes: Vec<Mode>,
        regions: Vec<String>,
    },
    /// The room that was made or joined.
    Room(EntityId),
    /// The newest first. `next` is for [`Filter::after`], and may follow a page that is short or empty.
    Rooms {
        rooms: Vec<Listing>,
        next: Option<u64>,
    },
    /// `range` is how far from `rating` the others may be by now.
    Ticket {
        mode: String,
        players: Vec<EntityId>,
        waited_ms: u64,
        rating: i32,
        range: u32,
    },
    IceServers(Vec<IceServer>),
}

/// What a connected player is told as it happens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Notice {
    /// The player is out of their queue or room, though they have not asked to be. The reason is `kicked`, `declined`,
    /// `cancelled`, `party_changed`, `away`, `expired`, `queue_full` or `closed`.
    Removed(String),
    /// A line of the room's chat. Show it as text, and never as markup.
    Line {
        from: Person,
        text: String,
    },
    Signal {
        from: EntityId,
        text: String,
    },
}

/// What the game, a script or an operator can send. All but the first two are the lobby's own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message {
    /// Does what that player could ask.
    Act {
        player: EntityId,
        request: Request,
    },
    /// Ends a match with each team's rank. It does nothing to one that has ended.
    Finish {
        id: EntityId,
        ranks: Vec<u8>,
    },
    /// The queue of that mode looks for matches.
    Round(String),
    PartyChanged(EntityId),
    RollCall(EntityId),
    /// The room's roll call has failed.
    Abandon(EntityId),
    /// The players who are done with that match must be out of its instance.
    ClearUp(EntityId),
    Record {
        player: EntityId,
        result: MatchResult,
    },
    /// The player has logged in or out. The second follows once that shows.
    CameOrWent(EntityId),
    LookFor(EntityId),
    ExpireInvitation {
        player: EntityId,
        room: EntityId,
    },
}
