//! How a match ends. It ends once, whatever says so afterwards.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use worldmesh::{Body, EntityId, Outcome, Transaction};

use super::{AFTERMATH, Match, match_of, ratings, schedule_clearing, send_back};
use crate::lobby::service::tell_clerk;
use crate::lobby::{Lobby, LobbyGame, MatchKind, Message, rooms};
use crate::social::support::{clerk_of, conflict, forbidden, invalid, now_ms};

/// How a match has ended. Only ranks change ratings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// Each team's, with 0 for the best. Teams that have drawn have the same.
    Ranks(Vec<u8>),
    /// No report has a majority of its players.
    Disputed,
    /// All have left.
    Abandoned,
    /// It has reached its mode's time limit.
    TimedOut,
}

/// Ends a match with each team's rank, where 0 is the best, just after this transaction. It does nothing to one that has ended.
pub fn finish<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    ranks: Vec<u8>,
) -> Outcome {
    check_ranks(transaction.open_as::<Match>(id)?, &ranks)?;
    // The results must come from a clerk, which sends again any that the game's hook refuses.
    tell_clerk(transaction, id, Message::Finish { id, ranks })
}

pub fn end_with_ranks<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    ranks: Vec<u8>,
) -> Outcome {
    check_ranks(transaction.open_as::<Match>(id)?, &ranks)?;
    end(transaction, id, Verdict::Ranks(ranks))
}

/// As [`finish`], for the match in whose instance the body stands. It fails anywhere else.
pub fn finish_from_body<G: LobbyGame>(body: &mut Body<'_, G>, ranks: Vec<u8>) -> Outcome {
    let id = EntityId(body.instance_key().ok_or("this is no match")?);
    Ok(body.send_to::<Lobby>(clerk_of::<Lobby>(id.0), Message::Finish { id, ranks })?)
}

fn check_ranks(played: &Match, ranks: &[u8]) -> Outcome {
    if ranks.len() == usize::from(played.teams) {
        return Ok(());
    }
    Err(invalid(format!("give a rank for each of the {} teams", played.teams)))
}

pub fn report<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    ranks: Vec<u8>,
) -> Outcome {
    let (id, played) = match_of(transaction, player)?;
    check_ranks(played, &ranks)?;
    if played.kind == MatchKind::Authoritative {
        return Err(forbidden("the game itself decides this match"));
    } else if played.has_report_of(player) {
        return Err(conflict("you have reported already"));
    }
    played.reports.push((player, ranks));
    end_if_decided(transaction, id)
}

impl Match {
    fn has_report_of(&self, player: EntityId) -> bool {
        self.reports.iter().any(|&(reporter, _)| reporter == player)
    }

    /// One who has reported keeps their vote when they leave, and their team does not forfeit.
    fn decision(&self) -> Option<Verdict> {
        let voters = self.players.iter().filter(|it| !it.has_left || self.has_report_of(it.player));
        let voters = Vec::from_iter(voters);
        let teams_left = BTreeSet::from_iter(voters.iter().map(|voter| voter.team));
        let votes_for =
            |ranks: &Vec<u8>| self.reports.iter().filter(|(_, other)| other == ranks).count();
        let majority = self.reports.iter().find(|(_, ranks)| 2 * votes_for(ranks) > voters.len());
        // Otherwise one could claim a win, leave, and have it when the others see no one left to play.
        if self.remaining().next().is_none() {
            Some(Verdict::Abandoned)
        } else if let Some((_, ranks)) = majority {
            Some(Verdict::Ranks(ranks.clone()))
        } else if self.teams > 1 && teams_left.len() == 1 {
            Some(Verdict::Ranks(
                (0..self.teams).map(|team| u8::from(!teams_left.contains(&team))).collect(),
            ))
        } else {
            (self.reports.len() == voters.len()).then_some(Verdict::Disputed)
        }
    }
}

pub fn end_if_decided<G: LobbyGame>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    match transaction.open_as::<Match>(id)?.decision() {
        Some(verdict) => end(transaction, id, verdict),
        None => Ok(()),
    }
}

pub fn end<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    verdict: Verdict,
) -> Outcome {
    let now = now_ms(transaction);
    let played = transaction.open_as::<Match>(id)?;
    if played.verdict.is_some() {
        return Ok(());
    }
    played.verdict = Some(verdict);
    played.ends_ms = now;
    played.relay.is_open = false;
    let played = played.clone();
    let cleared = schedule_clearing(transaction, id, AFTERMATH);
    rooms::note_match_ended(transaction, played.room)?;
    cleared?;
    send_back(transaction, id, &Vec::from_iter(played.remaining().map(|it| it.player)))?;
    ratings::send_results(transaction, id, &played)
}
