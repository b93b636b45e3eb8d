//! Matches. Each is a record that its players and its spectators watch, and that keeps its result.

mod hosting;
mod ratings;
mod results;
mod spectators;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, EntityId, Fields, Game, Outcome, PlayerInfo, RecordHooks, Relay, Rules, Transaction,
};

use super::seats::{self, Holder};
use super::{Lobby, LobbyGame, MatchKind, Member, Message, Phase, Room, rooms};
use crate::social::support::{not_found, now_ms, remind};
pub use hosting::{IceServer, fall_back, give_ice_servers, pass_host, signal};
pub use ratings::{MatchResult, Rating, mean_rating, record};
pub use results::{Verdict, end_with_ranks, finish, finish_from_body, report};
pub use spectators::{stop_watching, watch};

/// By then a journey has ended, and a checkpoint shows where.
const JOURNEY_TIME: Duration = Duration::from_secs(2);
/// A crash may put a player back where they entered from, and tells no one.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);
/// Its players watch a match for this long after its end, so that they get its result and its last frames.
const AFTERMATH: Duration = Duration::from_secs(60);

/// A player in a match.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Participant {
    /// Who.
    pub player: EntityId,
    /// Show it as text, and never as markup.
    pub name: String,
    /// It is counted from 0.
    pub team: u8,
    /// The one that a queue has given them.
    pub role: Option<String>,
    /// Whether they have taken a place that another had left. The match does not change their rating.
    pub is_backfill: bool,
    /// Whether they have left before the end.
    pub has_left: bool,
}

/// One match.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "lobby_match")]
pub struct Match {
    /// The mode's name.
    #[field(everyone, durable)]
    pub mode: String,
    /// Where it runs.
    #[field(everyone, durable)]
    pub kind: MatchKind,
    /// How many teams it has.
    #[field(everyone, durable)]
    pub teams: u8,
    /// Its room's.
    #[field(everyone, durable)]
    pub region: Option<String>,
    /// Its room's.
    #[field(everyone, durable)]
    pub tags: Vec<String>,
    /// All who play or have played. A relay's frames name them by their places here.
    #[field(everyone, durable)]
    pub players: Vec<Participant>,
    /// The same random number for all, for a game in lockstep.
    #[field(everyone, durable)]
    pub seed: u32,
    /// In milliseconds since 1970.
    #[field(everyone, durable)]
    pub started_ms: u64,
    /// When it has ended, or else when it will at the latest.
    #[field(everyone, durable)]
    pub ends_ms: u64,
    /// Present once it has ended.
    #[field(everyone, durable)]
    pub verdict: Option<Verdict>,
    /// In a hosted match: the player to whom the others connect.
    #[field(everyone, durable)]
    pub host: Option<EntityId>,
    /// And the one who takes over if the host leaves.
    #[field(everyone, durable)]
    pub successor: Option<EntityId>,
    /// It is open in a relayed match, and in a hosted one that has fallen back on it.
    #[field(everyone, durable)]
    pub relay: Relay,
    #[field(durable)]
    room: EntityId,
    /// Each player's word on the teams' ranks.
    #[field(durable)]
    reports: Vec<(EntityId, Vec<u8>)>,
    #[field(durable)]
    pub(super) rating: i32,
    #[field(durable)]
    pub(super) has_backfill: bool,
    #[field(durable)]
    is_rated: bool,
    #[field(durable)]
    has_spectators: bool,
    /// Its players no longer watch it.
    #[field(durable)]
    is_cleared: bool,
}

impl<G: Game> RecordHooks<G> for Match {
    type Command = ();
    type Message = ();
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    spectators::declare(ratings::declare(rules))
}

impl Match {
    /// That player, if they play or have played.
    pub fn participant(&self, player: EntityId) -> Option<&Participant> {
        self.players.iter().find(|it| it.player == player)
    }

    /// Those who have not left.
    pub fn remaining(&self) -> impl Iterator<Item = &Participant> {
        self.players.iter().filter(|it| !it.has_left)
    }

    fn has_playing(&self, player: EntityId) -> bool {
        self.participant(player).is_some_and(|it| !it.has_left)
    }
}

/// The running match of a player.
fn match_of<'a, G: LobbyGame>(
    transaction: &'a mut Transaction<'_, G>,
    player: EntityId,
) -> Result<(EntityId, &'a mut Match), Abort> {
    let no_match = || not_found("you are in no match");
    let Some(Holder::Room(room)) = seats::of(transaction, player)? else { return Err(no_match()) };
    let room = transaction.open_as::<Room>(room)?;
    let id = room.last_match.filter(|_| room.phase == Phase::Playing).ok_or_else(no_match)?;
    let played = transaction.open_as::<Match>(id)?;
    if played.has_playing(player) { Ok((id, played)) } else { Err(no_match()) }
}

pub fn start<G: LobbyGame>(transaction: &mut Transaction<'_, G>, room_id: EntityId) -> Outcome {
    let settings = G::lobby_settings(transaction.config());
    let room = transaction.open_as::<Room>(room_id)?.clone();
    let mode = settings.mode(&room.mode)?;
    let is_from_queue = room.owner.is_none();
    let started_ms = now_ms(transaction);
    let ends_ms = started_ms + u64::from(mode.time_limit_s) * 1000;
    let kept = if room.kind == MatchKind::Relayed { settings.replay_lifetime } else { AFTERMATH };
    let seed = transaction.random().bits() as u32;
    let (id, _) = transaction.create::<Match>()?;
    let found = transaction.players(&room.players());
    *transaction.open_as::<Match>(id)? = Match {
        mode: room.mode.clone(),
        kind: room.kind,
        teams: room.teams,
        region: room.region.clone(),
        tags: room.tags.clone(),
        seed,
        started_ms,
        ends_ms,
        host: room.owner.filter(|_| room.kind == MatchKind::Hosted),
        relay: Relay {
            seats: Vec::new(),
            is_open: room.kind == MatchKind::Relayed,
            expires_ms: ends_ms + kept.as_millis() as u64,
        },
        room: room_id,
        rating: mean_rating(transaction, &room.players(), &room.mode)?,
        has_backfill: mode.has_backfill && is_from_queue,
        is_rated: mode.is_rated && is_from_queue,
        has_spectators: mode.has_spectators && room.is_listed && !room.has_password,
        ..Match::default()
    };
    for member in &room.members {
        seat(transaction, id, member, false)?;
    }
    let room = transaction.open_as::<Room>(room_id)?;
    room.phase = Phase::Playing;
    room.last_match = Some(id);
    rooms::publish(transaction, room_id)?;
    let delay = look_after(transaction, id, &found?)?;
    rooms::schedule_roll_call(transaction, room_id, delay)
}

fn seat<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    member: &Member,
    is_backfill: bool,
) -> Outcome {
    let Member { player, name, team, role, .. } = member.clone();
    let played = transaction.open_as::<Match>(id)?;
    played.players.push(Participant { player, name, team, role, is_backfill, has_left: false });
    if played.kind != MatchKind::Authoritative {
        played.relay.seats.push(Some(player));
    }
    Ok(transaction.add_watcher(id, player)?)
}

/// Those with whom a queue has filled the room.
pub fn seat_newcomers<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    room: &Room,
) -> Outcome {
    for member in &room.members {
        if transaction.open_as::<Match>(id)?.participant(member.player).is_none() {
            seat(transaction, id, member, true)?;
        }
    }
    Ok(())
}

/// Does what a running match needs, given where its room's members are. Returns when it needs looking after again.
pub fn look_after<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    found: &[PlayerInfo],
) -> Result<Duration, Abort> {
    let now = now_ms(transaction);
    let played = transaction.open_as::<Match>(id)?;
    if played.verdict.is_some() {
        return Ok(Duration::MAX);
    } else if now >= played.ends_ms {
        return results::end(transaction, id, Verdict::TimedOut).map(|()| Duration::MAX);
    } else if played.players.iter().any(|it| it.has_left) {
        // A slow journey, or a restore, may have brought one of those in since.
        clear_up(transaction, id)?;
    }
    let played = transaction.open_as::<Match>(id)?;
    let time_left = Duration::from_millis(played.ends_ms - now);
    played.choose_host(|player| found.iter().any(|it| it.id == player && it.is_online));
    let is_outside = |it: &&PlayerInfo| {
        it.place.is_some() && it.instance_key != Some(id.0) && played.has_playing(it.id)
    };
    let outside = Vec::from_iter(found.iter().filter(is_outside).map(|player| player.id));
    if played.kind != MatchKind::Authoritative {
        return Ok(time_left);
    } else if outside.is_empty() {
        return Ok(time_left.min(LOOK_INTERVAL));
    }
    let played = played.clone();
    let journey = G::match_journey(transaction, (id, &played), &outside)?;
    transaction.travel(journey.party(outside).instance_key(id.0))?;
    Ok(time_left.min(JOURNEY_TIME))
}

pub fn note_left<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    players: &[EntityId],
) -> Outcome {
    let played = transaction.open_as::<Match>(id)?;
    for participant in played.players.iter_mut().filter(|it| players.contains(&it.player)) {
        participant.has_left = true;
    }
    for seat in &mut played.relay.seats {
        seat.take_if(|player| players.contains(player));
    }
    played.choose_host(|_| true);
    for &player in players {
        transaction.remove_watcher(id, player)?;
    }
    send_back(transaction, id, players)?;
    results::end_if_decided(transaction, id)
}

/// Has them leave an authoritative match's instance, and sees to it later that they have.
fn send_back<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    players: &[EntityId],
) -> Outcome {
    if transaction.open_as::<Match>(id)?.kind != MatchKind::Authoritative {
        return Ok(());
    }
    for &player in players {
        transaction.leave_instance(player, id.0)?;
    }
    schedule_clearing(transaction, id, JOURNEY_TIME)
}

fn schedule_clearing<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    delay: Duration,
) -> Outcome {
    remind::<G, Lobby>(transaction, ("clear up", id.0), delay, Message::ClearUp(id))
}

/// It comes again for as long as anyone is in the instance who should not be, and once more after the aftermath.
pub fn clear_up<G: LobbyGame>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    let played = transaction.open_as::<Match>(id)?.clone();
    if played.kind == MatchKind::Authoritative {
        let done = played.players.iter().filter(|it| it.has_left || played.verdict.is_some());
        let found = transaction.players(&Vec::from_iter(done.map(|it| it.player)))?;
        let inside = found.iter().filter(|player| player.instance_key == Some(id.0));
        let inside = Vec::from_iter(inside.map(|player| player.id));
        if !inside.is_empty() {
            return send_back(transaction, id, &inside);
        }
    }
    if played.verdict.is_none() {
        return Ok(());
    }
    let since_end = Duration::from_millis(now_ms(transaction).saturating_sub(played.ends_ms));
    if since_end < AFTERMATH {
        return schedule_clearing(transaction, id, AFTERMATH - since_end);
    }
    transaction.open_as::<Match>(id)?.is_cleared = true;
    spectators::dismiss_players(transaction, id, &played)
}
