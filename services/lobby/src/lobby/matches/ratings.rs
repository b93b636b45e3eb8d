//! What a match leaves each of its players: a rating, by the Weng-Lin model, and a row of history.

use serde::{Deserialize, Serialize};
use skillratings::MultiTeamOutcome;
use skillratings::weng_lin::{WengLinConfig, WengLinRating, weng_lin_multi_team};
use worldmesh::{Abort, EntityId, Fields, Outcome, Query, Rules, Table, Transaction};

use super::{Match, Verdict};
use crate::lobby::service::tell_clerk;
use crate::lobby::{LobbyGame, MatchKind, Message};
use crate::social::support::{all_rows, put_for};

const FIRST_RATING: f64 = 1500.0;
const FIRST_UNCERTAINTY: f64 = 350.0;
/// So that a rating still follows a player who gets better.
const LEAST_UNCERTAINTY: f64 = 50.0;
/// A lead of this much wins about two matches in three.
const CLASS_WIDTH: f64 = 175.0;
const KEPT_RESULTS: usize = 20;

/// A row of a player, for each mode in which they have played a rated match.
#[derive(Debug, Clone, PartialEq, Fields)]
#[fields(name = "lobby_rating")]
pub struct Rating {
    /// The mode's name.
    #[field(owner)]
    pub mode: String,
    /// It starts at 1,500.
    #[field(owner)]
    pub rating: f64,
    /// How far off that may be. It starts at 350, and falls to 50.
    #[field(owner)]
    pub uncertainty: f64,
    /// How many matches it rests on.
    #[field(owner)]
    pub matches: u32,
}

impl Default for Rating {
    fn default() -> Self {
        Self {
            mode: String::new(),
            rating: FIRST_RATING,
            uncertainty: FIRST_UNCERTAINTY,
            matches: 0,
        }
    }
}

/// A row of a player, for each of their last 20 matches.
#[derive(Debug, Default, Clone, PartialEq, Fields, Serialize, Deserialize)]
#[fields(name = "lobby_result")]
pub struct MatchResult {
    /// When it ended, in milliseconds since 1970.
    #[field(owner)]
    pub ended_ms: u64,
    /// The match, which can be watched again if it was relayed.
    #[field(owner)]
    pub id: EntityId,
    /// The mode's name.
    #[field(owner)]
    pub mode: String,
    /// Where it ran.
    #[field(owner)]
    pub kind: MatchKind,
    /// How many teams did better than the player's, if it ended with ranks.
    #[field(owner)]
    pub rank: Option<u8>,
    /// Whether no other team did as well as the player's.
    #[field(owner)]
    pub has_won: bool,
    /// Whether the player left it undecided. That counts as coming last.
    #[field(owner)]
    pub has_deserted: bool,
    /// What it added to the player's rating, if it was rated.
    #[field(owner)]
    pub rating_change: Option<f64>,
    /// What it multiplied the uncertainty of that by.
    #[field(owner)]
    pub uncertainty_factor: Option<f64>,
}

pub fn declare<G: LobbyGame>(rules: Rules<G>) -> Rules<G> {
    rules
        .table(Table::of::<Rating>().key("mode"))
        .table(Table::of::<MatchResult>().key("ended_ms").key("id"))
}

fn ratings_of<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    players: &[EntityId],
    mode: &str,
) -> Result<Vec<WengLinRating>, Abort> {
    let rows = transaction.rows::<Rating>(players.iter().map(|&player| (player, mode)))?;
    let ratings = rows.into_iter().map(Option::unwrap_or_default);
    Ok(ratings
        .map(|Rating { rating, uncertainty, .. }| WengLinRating { rating, uncertainty })
        .collect())
}

pub fn mean_rating<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    players: &[EntityId],
    mode: &str,
) -> Result<i32, Abort> {
    let total: f64 = ratings_of(transaction, players, mode)?.iter().map(|it| it.rating).sum();
    Ok((total / players.len() as f64).round() as i32)
}

/// Each player's goes by a message, since one transaction could not lock them all.
pub fn send_results<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    played: &Match,
) -> Outcome {
    let starters = Vec::from_iter(played.players.iter().filter(|it| !it.is_backfill));
    let mut teams = vec![Vec::new(); played.teams.into()];
    if played.is_rated {
        let players = Vec::from_iter(starters.iter().map(|it| it.player));
        for (starter, rating) in
            starters.iter().zip(ratings_of(transaction, &players, &played.mode)?)
        {
            teams[usize::from(starter.team)].push(rating);
        }
    }
    let mut places = vec![0; teams.len()];
    for participant in &played.players {
        let player = participant.player;
        let team = usize::from(participant.team);
        let has_deserted =
            participant.has_left && played.reports.iter().all(|&(it, _)| it != player);
        let mut result = MatchResult {
            ended_ms: played.ends_ms,
            id,
            mode: played.mode.clone(),
            kind: played.kind,
            has_deserted,
            ..MatchResult::default()
        };
        if let Some(Verdict::Ranks(ranks)) = &played.verdict {
            let mut ranks = Vec::from_iter(ranks.iter().map(|&rank| usize::from(rank)));
            if has_deserted {
                ranks[team] = usize::MAX;
            }
            result.rank = Some(ranks.iter().filter(|&&rank| rank < ranks[team]).count() as u8);
            result.has_won =
                !has_deserted && ranks.iter().filter(|&&rank| rank <= ranks[team]).count() == 1;
            if played.is_rated && !participant.is_backfill {
                let before = teams[team][places[team]];
                let after = rate(&teams, &ranks)[team][places[team]];
                places[team] += 1;
                result.rating_change = Some(after.rating - before.rating);
                result.uncertainty_factor = Some(after.uncertainty / before.uncertainty);
            }
        }
        tell_clerk(transaction, player, Message::Record { player, result })?;
    }
    Ok(())
}

fn rate(teams: &[Vec<WengLinRating>], ranks: &[usize]) -> Vec<Vec<WengLinRating>> {
    let ranked =
        teams.iter().zip(ranks).map(|(team, &rank)| (&team[..], MultiTeamOutcome::new(rank)));
    let config = WengLinConfig { beta: CLASS_WIDTH, ..WengLinConfig::default() };
    weng_lin_multi_team(&Vec::from_iter(ranked), &config)
}

pub fn record<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    result: MatchResult,
) -> Outcome {
    transaction.open(player)?;
    let rating = transaction.row::<Rating>(player, &result.mode);
    let earlier = all_rows::<G, MatchResult>(transaction, Query::owner(player).reversed())?;
    if let Some((change, factor)) = result.rating_change.zip(result.uncertainty_factor) {
        let before = rating?.unwrap_or_default();
        let after = Rating {
            mode: result.mode.clone(),
            rating: before.rating + change,
            uncertainty: (before.uncertainty * factor).max(LEAST_UNCERTAINTY),
            matches: before.matches + 1,
        };
        transaction.put(player, after)?;
    }
    for old in earlier.iter().skip(KEPT_RESULTS - 1) {
        transaction.remove::<MatchResult>(player, (old.ended_ms, old.id))?;
    }
    G::match_ended(transaction, player, &result)?;
    put_for(transaction, player, result)
}
