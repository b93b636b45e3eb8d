//! One round of a queue: it shows the matcher some of its tickets, checks what that proposes, and makes the rooms.
//!
//! A round costs the same however long the queue is. One that leaves work undone is followed by the next at once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldmesh::{Abort, EntityId, Outcome, PlayerInfo, Query, Transaction};

use super::{Queue, dequeue, openings, queue_of};
use crate::lobby::matcher::{Lineup, Opening, Proposal, Round, Ticket};
use crate::lobby::service::tell_clerk;
use crate::lobby::{Lobby, LobbyGame, MatchKind, Member, Message, Mode, Phase, Room, rooms};
use crate::social::friends;
use crate::social::support::{cancel_reminder, now_ms, remind, time_ms};

/// While tickets wait, since their ranges widen.
const INTERVAL: Duration = Duration::from_secs(1);
const PAGE_TICKETS: u32 = 256;
/// These keep a round within one transaction's records and writes.
const MAX_MATCHES: usize = 8;
const MAX_PLAYERS: usize = 128;
/// The oldest are forgotten, and found again if they are proposed again.
const MAX_AVOIDED: usize = 200;
/// Each new wait is this part of the average.
const WAIT_WEIGHT: u64 = 8;

pub fn schedule_round<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &str,
    delay: Duration,
) -> Outcome {
    let id = queue_of(mode);
    transaction.open_as::<Queue>(id)?.round_ms = time_ms(transaction, delay);
    remind::<G, Lobby>(transaction, ("round", id.0), delay, Message::Round(mode.into()))
}

pub fn run_round<G: LobbyGame>(transaction: &mut Transaction<'_, G>, name: &str) -> Outcome {
    let id = queue_of(name);
    let settings = G::lobby_settings(transaction.config());
    transaction.open_as::<Queue>(id)?;
    let openings = openings::next_page(transaction, name);
    let tickets = look_at_tickets(transaction, id)?;

    let now = now_ms(transaction);
    let mode = settings.mode(name).ok();
    let lifetime_ms = settings.ticket_lifetime.as_millis() as u64;
    let is_stale = |ticket: &&Ticket| mode.is_none() || now >= ticket.since_ms + lifetime_ms;
    let mut has_more = false;
    let mut players = 0;
    for ticket in tickets.iter().filter(is_stale) {
        players += ticket.members.len();
        if players <= MAX_PLAYERS {
            dequeue(transaction, id, ticket, Some("expired"))?;
        }
        has_more = true;
    }
    if let Some(mode) = mode.filter(|_| !has_more) {
        has_more = make_matches(transaction, mode, &tickets, openings?)?;
    }

    let queue = transaction.open_as::<Queue>(id)?;
    if queue.waiting > 0 && !has_more {
        return schedule_round(transaction, name, INTERVAL);
    } else if queue.waiting > 0 {
        queue.round_ms = now;
        tell_clerk(transaction, id, Message::Round(name.into()))?;
    } else {
        queue.round_ms = 0;
    }
    cancel_reminder::<G, Lobby>(transaction, ("round", id.0))
}

/// The oldest, who go first; the newest, who may be what those wait for; and the next page of those between. It
/// gives them with the oldest first.
fn look_at_tickets<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
) -> Result<Vec<Ticket>, Abort> {
    let Queue { waiting, cursor, .. } = transaction.open_as::<Queue>(id)?.clone();
    let by_age = Query::index("age").equal(id);
    let mut queries = vec![by_age.clone()];
    if waiting > PAGE_TICKETS {
        queries
            .extend([by_age.reversed(), Query::index("rating").equal(id).after(cursor.as_deref())]);
    }
    let pages = Vec::from_iter(
        queries.into_iter().map(|query| transaction.query::<Ticket>(&query.limit(PAGE_TICKETS))),
    );
    let mut tickets = BTreeMap::new();
    for page in pages {
        let page = page?;
        transaction.open_as::<Queue>(id)?.cursor = page.next.filter(|_| waiting > PAGE_TICKETS);
        tickets.extend(page.rows.into_iter().map(|(_, it)| ((it.since_ms, it.leader), it)));
    }
    Ok(tickets.into_values().collect())
}

/// A proposal that has been found sound.
struct Plan<'a> {
    tickets: Vec<&'a Ticket>,
    /// Without their names.
    members: Vec<Member>,
    region: u8,
    /// For a backfill: the room, and those who play there or have.
    room: Option<(EntityId, &'a [EntityId])>,
}

/// Returns whether another round may find more at once.
fn make_matches<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &Mode,
    tickets: &[Ticket],
    openings: Vec<(EntityId, Opening)>,
) -> Result<bool, Abort> {
    let (rooms, openings): (Vec<_>, Vec<_>) = openings.into_iter().unzip();
    let round = Round { mode, now_ms: now_ms(transaction), tickets, openings: &openings };
    let mut plans = Vec::<Plan<'_>>::new();
    let mut used = BTreeSet::new();
    let mut players = 0;
    for proposal in G::find_matches(&round).iter().take(MAX_MATCHES) {
        let plan = read_proposal(&round, &rooms, proposal, &mut used)
            .map_err(|why| format!("the game's matcher has proposed {why}"))?;
        players += plan.members.len() + plan.room.map_or(0, |(_, present)| present.len() / 2);
        // A second backfill for one room would be checked against neither the first one's players nor their roles.
        let is_second = plan.room.is_some() && plans.iter().any(|other| other.room.is_some());
        if players > MAX_PLAYERS && !plans.is_empty() || is_second {
            break;
        }
        plans.push(plan);
    }
    let has_found_any = !plans.is_empty();
    let (plans, found) = keep_playable(transaction, mode, plans)?;
    // All are asked for before any error is passed on, so that they are locked together.
    let rooms = Vec::from_iter(plans.iter().map(|plan| match plan.room {
        Some((room, _)) => Ok(transaction.open_as::<Room>(room).map(|_| room)?),
        None => rooms::create(transaction, mode),
    }));
    for (plan, room) in plans.into_iter().zip(rooms) {
        carry_out(transaction, mode, room?, plan, &found)?;
    }
    Ok(has_found_any)
}

fn read_proposal<'a>(
    round: &Round<'a>,
    rooms: &[EntityId],
    proposal: &Proposal,
    used: &mut BTreeSet<usize>,
) -> Result<Plan<'a>, &'static str> {
    let mode = round.mode;
    let mut plan = Plan { tickets: Vec::new(), members: Vec::new(), region: 0, room: None };
    let teams = match proposal {
        Proposal::Match { teams, .. }
            if teams.len() != usize::from(mode.teams) || teams.iter().any(Vec::is_empty) =>
        {
            return Err("a match that lacks a team, or has one too many");
        }
        Proposal::Match { region, teams } => {
            plan.region = *region;
            Vec::from_iter(
                (0..).zip(teams).map(|(team, tickets)| (team, mode.places(), tickets.clone())),
            )
        }
        Proposal::Backfill { opening, ticket } => {
            let found = round.openings.get(*opening).ok_or("an opening that is not there")?;
            plan.room = Some((rooms[*opening], &found.players));
            if round
                .tickets
                .get(*ticket)
                .is_some_and(|it| it.players().iter().any(|it| found.players.contains(it)))
            {
                return Err("a player for a match that they have left");
            }
            vec![(found.team, found.places, vec![*ticket])]
        }
    };
    for (team, places, numbers) in teams {
        let mut lineup = Lineup::new(places);
        let mut players = Vec::new();
        for number in numbers {
            let ticket = round.tickets.get(number).filter(|_| used.insert(number));
            let ticket = ticket.ok_or("a ticket twice, or one that is not there")?;
            if !lineup.add(&ticket.members) {
                return Err("a team that is too large, or whose roles do not fit");
            }
            players.extend(ticket.players());
            plan.tickets.push(ticket);
        }
        for (player, role) in players.into_iter().zip(lineup.roles()) {
            let role = mode.roles.get(role).map(|role| role.name.clone());
            plan.members.push(Member { player, team, role, ..Member::default() });
        }
    }
    Ok(plan)
}

/// Leaves out each plan with a player who has gone, whose ticket ends, or with two who are blocked. Their tickets then
/// avoid each other. So a block holds from the moment that it is made, and with any matcher.
fn keep_playable<'a, G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &Mode,
    plans: Vec<Plan<'a>>,
) -> Result<(Vec<Plan<'a>>, Vec<PlayerInfo>), Abort> {
    let pairs_of = |plan: &Plan<'_>, place: usize| {
        let earlier = plan.tickets[..place].iter().flat_map(|ticket| ticket.players());
        let others = Vec::from_iter(
            earlier.chain(plan.room.into_iter().flat_map(|(_, it)| it.iter().copied())),
        );
        let own = plan.tickets[place].players().into_iter();
        Vec::from_iter(own.flat_map(|player| others.iter().map(move |&other| [player, other])))
    };
    let pairs = plans
        .iter()
        .flat_map(|plan| (0..plan.tickets.len()).flat_map(|place| pairs_of(plan, place)));
    let blocks = friends::blocks_between(transaction, &Vec::from_iter(pairs));
    let players =
        Vec::from_iter(plans.iter().flat_map(|plan| &plan.members).map(|member| member.player));
    let found = if players.is_empty() { Vec::new() } else { transaction.players(&players)? };
    let mut blocks = blocks?.into_iter();
    let absent = found.iter().filter(|player| !mode.kind.admits(player));
    let absent = Vec::from_iter(absent.map(|player| player.id));

    let queue = queue_of(&mode.name);
    let mut kept = Vec::new();
    for plan in plans {
        let mut is_playable = true;
        for (place, &ticket) in plan.tickets.iter().enumerate() {
            let blocked =
                pairs_of(&plan, place).into_iter().zip(blocks.by_ref()).filter(|&(_, is)| is);
            let blocked = Vec::from_iter(blocked.map(|([_, other], _)| other));
            if ticket.players().iter().any(|player| absent.contains(player)) {
                dequeue(transaction, queue, ticket, Some("away"))?;
                is_playable = false;
            } else if !blocked.is_empty() {
                if blocked.iter().all(|other| ticket.avoids.contains(other)) {
                    return Err(
                        "the game's matcher has proposed players who avoid each other".into()
                    );
                }
                let avoids = blocked
                    .into_iter()
                    .chain(ticket.avoids.iter().copied())
                    .take(MAX_AVOIDED)
                    .collect();
                transaction.put(queue, Ticket { avoids, ..ticket.clone() })?;
                is_playable = false;
            }
        }
        kept.extend(is_playable.then_some(plan));
    }
    Ok((kept, found))
}

fn carry_out<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    mode: &Mode,
    id: EntityId,
    plan: Plan<'_>,
    found: &[PlayerInfo],
) -> Outcome {
    let queue = queue_of(&mode.name);
    let now = now_ms(transaction);
    let is_new = plan.room.is_none();
    if is_new {
        let regions = G::lobby_settings(transaction.config()).regions;
        let room = transaction.open_as::<Room>(id)?;
        room.phase = Phase::ReadyCheck;
        room.deadline_ms = now + u64::from(mode.ready_check_s) * 1000;
        room.region = regions.get(usize::from(plan.region)).cloned();
        room.is_listed = mode.kind == MatchKind::Relayed && mode.has_spectators;
    }
    let mut members = plan.members.into_iter();
    for ticket in plan.tickets {
        dequeue(transaction, queue, ticket, None)?;
        if is_new {
            transaction.put(id, Ticket { queue: EntityId(0), ..ticket.clone() })?;
        }
        for mut member in members.by_ref().take(ticket.members.len()) {
            transaction
                .open_as::<Queue>(queue)?
                .note_wait(&member, now.saturating_sub(ticket.since_ms));
            let player = found.iter().find(|player| player.id == member.player);
            member.name = player.and_then(|player| player.name.clone()).unwrap_or_default();
            member.is_ready = mode.ready_check_s == 0 || !is_new;
            rooms::admit(transaction, id, member)?;
        }
    }
    if !is_new {
        rooms::publish(transaction, id)?;
    }
    tell_clerk(transaction, id, Message::RollCall(id))
}

impl Queue {
    fn note_wait(&mut self, member: &Member, wait_ms: u64) {
        let add =
            |average: &mut u64| *average = (*average * (WAIT_WEIGHT - 1) + wait_ms) / WAIT_WEIGHT;
        add(self.wait_ms.get_or_insert(wait_ms));
        if let Some(role) = &member.role {
            add(self.role_wait_ms.entry(role.clone()).or_insert(wait_ms));
        }
    }
}
