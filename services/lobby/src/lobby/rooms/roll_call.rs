//! A room looks at who is playing, and does whatever is due. It does not count on logouts, of which a crash leaves none.

use std::time::Duration;

use worldmesh::{EntityId, Outcome, PlayerInfo, Transaction};

use super::{Phase, Room, publish};
use crate::lobby::{Lobby, LobbyGame, MatchKind, Message, matches, queues};
use crate::social::support::{now_ms, remind};

pub const TOPIC: &str = "roll call";
const INTERVAL: Duration = Duration::from_secs(30);

/// It replaces the room's next.
pub fn schedule_roll_call<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    delay: Duration,
) -> Outcome {
    remind::<G, Lobby>(transaction, (TOPIC, id.0), delay.min(INTERVAL), Message::RollCall(id))
}

pub fn call_roll<G: LobbyGame>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    let room = transaction.open_as::<Room>(id)?.clone();
    match room.phase {
        Phase::Closed => Ok(()),
        Phase::ReadyCheck => check_readiness(transaction, id, &room),
        Phase::Open | Phase::Playing => look_for_members(transaction, id, &room),
    }
}

fn check_readiness<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    room: &Room,
) -> Outcome {
    let now = now_ms(transaction);
    let unready = room.members.iter().filter(|member| !member.is_ready);
    let unready = Vec::from_iter(unready.map(|member| member.player));
    if !unready.is_empty() && now < room.deadline_ms {
        return schedule_roll_call(transaction, id, Duration::from_millis(room.deadline_ms - now));
    } else if !unready.is_empty() {
        return queues::cancel_ready_check(transaction, id, &unready, "declined");
    }
    let found = transaction.players(&room.players())?;
    let absent = found.iter().filter(|player| !room.kind.admits(player));
    let absent = Vec::from_iter(absent.map(|player| player.id));
    if !absent.is_empty() {
        return queues::cancel_ready_check(transaction, id, &absent, "away");
    }
    queues::drop_tickets(transaction, id)?;
    matches::start(transaction, id)
}

impl MatchKind {
    /// Whether the player could play such a match just now.
    pub(in crate::lobby) fn admits(self, player: &PlayerInfo) -> bool {
        player.is_online && (player.place.is_some() || self != Self::Authoritative)
    }
}

fn look_for_members<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    before: &Room,
) -> Outcome {
    let now = now_ms(transaction);
    let patience_ms = G::lobby_settings(transaction.config()).patience.as_millis() as u64;
    let playing = before.last_match.filter(|_| before.phase == Phase::Playing);
    if let Some(playing) = playing {
        matches::seat_newcomers(transaction, playing, before)?;
    }
    let found = transaction.players(&before.players())?;

    let room = transaction.open_as::<Room>(id)?;
    let mut gone = Vec::new();
    let mut next = INTERVAL;
    for (member, player) in room.members.iter_mut().zip(&found) {
        if player.is_online && (playing.is_none() || before.kind.admits(player)) {
            member.away_since_ms = None;
            continue;
        }
        member.is_ready = false;
        match (*member.away_since_ms.get_or_insert(now) + patience_ms).saturating_sub(now) {
            0 => gone.push(member.player),
            left_ms => next = next.min(Duration::from_millis(left_ms)),
        }
    }
    room.replace_absent_owner();
    if !gone.is_empty() {
        super::remove(transaction, id, &gone, Some("away"))?;
    } else if room.owner != before.owner {
        publish(transaction, id)?;
    }
    if let Some(playing) = playing {
        next = next.min(matches::look_after(transaction, playing, &found)?);
    }
    if transaction.open_as::<Room>(id)?.phase != Phase::Closed {
        schedule_roll_call(transaction, id, next)?;
    }
    Ok(())
}

/// Closes a room without calling any hook of the game's.
pub fn abandon<G: LobbyGame>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    let players = transaction.open_as::<Room>(id)?.players();
    queues::drop_tickets(transaction, id)?;
    super::remove(transaction, id, &players, Some("closed"))
}
