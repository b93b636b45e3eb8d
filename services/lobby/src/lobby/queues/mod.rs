//! A queue for each mode. Its tickets are its rows, and those who hold them watch it.

mod openings;
mod rounds;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, EntityId, Fields, Game, Index, Outcome, Query, RecordHooks, Rules, Table, Transaction,
};

use super::matcher::{Applicant, Lineup, Ticket};
use super::seats::{self, Holder};
use super::{Lobby, LobbyGame, Mode, Phase, Reply, Room, Settings, matches, rooms};
use crate::social::parties::{self, Party};
use crate::social::support::{
    all_rows, check_room, clerk_of, conflict, invalid, not_found, now_ms,
};
pub use openings::update_openings;
pub use rounds::{run_round, schedule_round};

/// The players in one queue. Those who come back from a ready check may take it up to a record's limit of rows.
const MAX_WAITING: u32 = 9000;
const MAX_SEATS: u32 = 10_000;
/// Tickets that come within this of each other meet in one round.
const GATHERING: Duration = Duration::from_millis(100);
/// A round that is this late has been set aside.
const ROUND_PATIENCE_MS: u64 = 30_000;

/// One mode's queue.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "lobby_queue")]
pub struct Queue {
    /// The mode's name.
    #[field(everyone, durable)]
    pub mode: String,
    /// How many players wait.
    #[field(everyone, durable)]
    pub waiting: u32,
    /// How long the latest have waited for their matches, as a moving average.
    #[field(everyone, durable)]
    pub wait_ms: Option<u64>,
    /// The same by the role that they were given.
    #[field(everyone, durable)]
    pub role_wait_ms: BTreeMap<String, u64>,
    /// When its next round is due, or 0.
    #[field(durable)]
    round_ms: u64,
    /// Where in the order of ratings its next round looks.
    #[field(durable)]
    cursor: Option<String>,
    /// The same among the openings.
    #[field(durable)]
    opening_cursor: Option<String>,
}

impl<G: Game> RecordHooks<G> for Queue {
    type Command = ();
    type Message = ();
}

/// What a ticket is for.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wish {
    /// One of the game's.
    pub mode: String,
    /// Those in which the ticket may be matched. With none, any will do.
    pub regions: Vec<String>,
    /// The roles that the player, and each of their party, will play. Whoever is not named plays any.
    pub roles: Vec<(EntityId, Vec<String>)>,
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    let tickets = Table::of::<Ticket>()
        .key("leader")
        .index(Index::new("age").ascending("queue").ascending("since_ms"))
        .index(Index::new("rating").ascending("queue").ascending("rating"))
        .index(Index::new("party").ascending("party"));
    openings::declare(rules.table(tickets))
}

fn queue_of(mode: &str) -> EntityId {
    EntityId::named_in(Queue::NAME, mode)
}

pub fn take_ticket<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    wish: &Wish,
) -> Outcome {
    let settings = G::lobby_settings(transaction.config());
    let mode = settings.mode(&wish.mode)?;
    let queue = queue_of(&mode.name);
    let waiting = transaction.open_as::<Queue>(queue)?.waiting;
    // Each round trip to the store keeps the queue locked, so all that a lone player needs is asked for at once.
    let party = parties::party_of(transaction, player);
    let own_rating = matches::mean_rating(transaction, &[player], &mode.name);
    let own_presence = seats::check_present(transaction, &[player], mode.kind);
    if seats::of(transaction, player)?.is_some() {
        return Err(seats::already_seated(true));
    }
    own_presence?;
    let mut ticket = Ticket {
        leader: player,
        party: player,
        since_ms: now_ms(transaction),
        rating: own_rating?,
        regions: regions_of(&settings, &wish.regions)?,
        ..Ticket::default()
    };
    let mut players = vec![player];
    if party?.is_some() {
        ticket.party = parties::led_party(transaction, player)?;
        let party = transaction.open_as::<Party>(ticket.party)?;
        party.set_listener(clerk_of::<Lobby>(ticket.party.0));
        players = party.members.iter().map(|member| member.id).collect();
        let rating = matches::mean_rating(transaction, &players, &mode.name);
        seats::check_present(transaction, &players, mode.kind)?;
        ticket.rating = rating?;
    }
    ticket.members = applicants(mode, &players, wish)?;
    for &member in &players {
        G::may_play(transaction, member, &mode.name)?;
        // The unique index cannot tell, since this would only replace the queue's own row.
        if member != player && seats::of(transaction, member)?.is_some() {
            return Err(seats::already_seated(false));
        }
    }
    check_room(
        u64::from(waiting) + players.len() as u64 - 1,
        MAX_WAITING.into(),
        "players in a queue",
    )?;
    enqueue(transaction, &mode.name, ticket)
}

fn regions_of(settings: &Settings, names: &[String]) -> Result<u32, Abort> {
    let mut regions = 0;
    for name in names {
        regions |= 1 << settings.region(name)?;
    }
    let all = u32::MAX >> (32 - settings.regions.len().max(1));
    Ok(if regions == 0 { all } else { regions })
}

fn applicants(mode: &Mode, players: &[EntityId], wish: &Wish) -> Result<Vec<Applicant>, Abort> {
    let any_role = u8::MAX >> (8 - mode.roles.len().max(1));
    let mut members =
        Vec::from_iter(players.iter().map(|&player| Applicant { player, roles: any_role }));
    for (player, names) in wish.roles.iter().filter(|(_, names)| !names.is_empty()) {
        let member = members.iter_mut().find(|member| member.player == *player);
        let member =
            member.ok_or_else(|| invalid("a role is for someone who is not in the party"))?;
        member.roles = 0;
        for name in names {
            let role = mode.roles.iter().position(|role| role.name == *name);
            member.roles |= 1 << role.ok_or_else(|| not_found("there is no such role"))?;
        }
    }
    if members.len() > mode.team_size.into() {
        Err(conflict(format!("the party is too large: a team has {}", mode.team_size)))
    } else if !Lineup::new(mode.places()).add(&members) {
        Err(conflict("the party's roles do not fit one team"))
    } else {
        Ok(members)
    }
}

fn enqueue<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &str,
    ticket: Ticket,
) -> Outcome {
    let id = queue_of(mode);
    for member in &ticket.members {
        seats::take(
            transaction,
            Holder::Queue { queue: id, leader: ticket.leader },
            member.player,
        )?;
    }
    let now = now_ms(transaction);
    let queue = transaction.open_as::<Queue>(id)?;
    queue.mode = mode.into();
    queue.waiting += ticket.members.len() as u32;
    let soon = now.saturating_sub(ROUND_PATIENCE_MS)..=now + GATHERING.as_millis() as u64;
    if !soon.contains(&queue.round_ms) {
        schedule_round(transaction, mode, GATHERING)?;
    }
    Ok(transaction.put(id, Ticket { queue: id, ..ticket })?)
}

/// `why` is for its players, unless they have been matched.
fn dequeue<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    ticket: &Ticket,
    why: Option<&str>,
) -> Outcome {
    transaction.open_as::<Queue>(id)?.waiting -= ticket.members.len() as u32;
    for member in &ticket.members {
        let is_asker = transaction.caller() == Some(member.player);
        seats::free(transaction, id, member.player, why.filter(|_| !is_asker))?;
    }
    Ok(transaction.remove::<Ticket>(id, ticket.leader)?)
}

fn open_ticket<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    queue: EntityId,
    leader: EntityId,
) -> Result<Ticket, Abort> {
    transaction.open_as::<Queue>(queue)?;
    Ok(transaction.row(queue, leader)?.expect("a seat in a queue has its ticket"))
}

pub fn leave<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    queue: EntityId,
    leader: EntityId,
) -> Outcome {
    let ticket = open_ticket(transaction, queue, leader)?;
    dequeue(transaction, queue, &ticket, Some("cancelled"))
}

/// Ends a ticket one of whose players has left the game.
pub fn check_presence<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    queue: EntityId,
    leader: EntityId,
) -> Outcome {
    let ticket = open_ticket(transaction, queue, leader)?;
    if transaction.players(&ticket.players())?.iter().any(|player| !player.is_online) {
        dequeue(transaction, queue, &ticket, Some("away"))?;
    }
    Ok(())
}

/// Ends the party's ticket, in a queue or at a ready check, unless it is for the members that the party has now.
pub fn check_party<G: LobbyGame>(transaction: &mut Transaction<'_, G>, party: EntityId) -> Outcome {
    let members = parties::members_of(transaction, party);
    let tickets = transaction.query::<Ticket>(&Query::index("party").equal(party))?.rows;
    let members = members?;
    for (owner, ticket) in tickets {
        let players = ticket.players();
        if players.len() == members.len() && players.iter().all(|player| members.contains(player)) {
            continue;
        }
        if ticket.queue == owner {
            dequeue(transaction, owner, &ticket, Some("party_changed"))?;
        } else {
            cancel_ready_check(transaction, owner, &players, "party_changed")?;
        }
    }
    Ok(())
}

pub fn describe_ticket<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let no_ticket = || not_found("you have no ticket");
    let Some(Holder::Queue { queue, leader }) = seats::of(transaction, player)? else {
        return Err(no_ticket());
    };
    let ticket = transaction.row::<Ticket>(queue, leader)?.ok_or_else(no_ticket)?;
    let settings = G::lobby_settings(transaction.config());
    let mode =
        settings.modes.iter().find(|mode| queue_of(&mode.name) == queue).ok_or_else(no_ticket)?;
    let waited_ms = now_ms(transaction).saturating_sub(ticket.since_ms);
    Ok(transaction.reply(Reply::Ticket {
        mode: mode.name.clone(),
        players: ticket.players(),
        waited_ms,
        rating: ticket.rating,
        range: mode.range_after(waited_ms),
    })?)
}

/// Removes the tickets that a room has kept for its ready check, and gives them.
pub fn drop_tickets<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    room: EntityId,
) -> Result<Vec<Ticket>, Abort> {
    let tickets = all_rows::<G, Ticket>(transaction, Query::owner(room))?;
    for ticket in &tickets {
        transaction.remove::<Ticket>(room, ticket.leader)?;
    }
    Ok(tickets)
}

/// Ends the tickets of those who have `failed` it. The others go back to the places that they had in the queue.
pub fn cancel_ready_check<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    failed: &[EntityId],
    why: &str,
) -> Outcome {
    let room = transaction.open_as::<Room>(id)?;
    assert_eq!(room.phase, Phase::ReadyCheck, "only then has a room tickets");
    room.members.clear();
    let mode = room.mode.clone();
    transaction.open_as::<Queue>(queue_of(&mode))?;
    rooms::publish(transaction, id)?;
    for ticket in drop_tickets(transaction, id)? {
        let players = ticket.players();
        let waiting = transaction.open_as::<Queue>(queue_of(&mode))?.waiting;
        let why = if players.iter().any(|player| failed.contains(player)) {
            Some(why)
        } else {
            (waiting + players.len() as u32 > MAX_SEATS).then_some("queue_full")
        };
        for player in players {
            let is_asker = transaction.caller() == Some(player);
            seats::free(transaction, id, player, why.filter(|_| !is_asker))?;
        }
        if why.is_none() {
            enqueue(transaction, &mode, ticket)?;
        }
    }
    Ok(())
}
