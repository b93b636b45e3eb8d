//! Scores, and how a new one is taken in.

use worldmesh::{Abort, Body, EntityId, Fields, Index, Outcome, Query, Rules, Table, Transaction};

use super::{Board, Keep, Leaderboards, Message, Standing, seasons};
use crate::social::guilds::{Guild, guild_of};
use crate::social::refusals::{invalid, not_found};
use crate::social::requests::{clerk_of, now_ms};
use crate::social::{Person, SocialGame, people};

/// A row of a player or a guild. They have two for a board at most, since a season's replaces the one before the last.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_score")]
pub struct Score {
    /// The board's name.
    pub board: String,
    /// The season, from 1.
    pub season: u64,
    /// Whose it is.
    pub entrant: Person,
    /// The score.
    pub score: i64,
    /// When it became that, in milliseconds since 1970.
    pub reached_ms: u64,
    is_odd_season: bool,
    /// It is least for the best score, whichever way the board goes.
    order: i64,
}

impl Score {
    pub(super) fn key(board: &str, season: u64) -> (&str, bool) {
        (board, season % 2 == 1)
    }

    /// It sorts as the index does.
    pub(super) fn place(&self) -> (i64, u64, EntityId) {
        (self.order, self.reached_ms, self.entrant.id)
    }

    pub(super) fn standing(self, rank: u64) -> Standing {
        Standing { rank, entrant: self.entrant, score: self.score }
    }
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    let ranking = Index::new("ranking")
        .ascending("board")
        .ascending("season")
        .ascending("order")
        .ascending("reached_ms");
    rules.table(Table::of::<Score>().key("board").key("is_odd_season").index(ranking))
}

pub(super) fn ranking(board: &str, season: u64) -> Query {
    Query::index("ranking").equal(board).equal(season)
}

pub(super) fn board_named<G: SocialGame>(config: &G::Config, name: &str) -> Result<Board, Abort> {
    let board = G::settings(config).boards.into_iter().find(|board| board.name == name);
    board.ok_or_else(|| not_found("there is no such board"))
}

/// Gives a player a score in the board's current season. On a board for guilds, it does nothing if they are in none.
pub fn submit<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    board: &str,
    player: EntityId,
    score: i64,
) -> Outcome {
    let board = board_named::<G>(transaction.config(), board)?;
    let id = if !board.is_for_guilds {
        people::open(transaction, &player.into())?
    } else if let Some((guild, _)) = guild_of(transaction, player)? {
        guild
    } else {
        return Ok(());
    };
    let season = seasons::hold(transaction, &board, id)?;
    let earlier = transaction.row::<Score>(id, Score::key(&board.name, season));
    let entrant = if board.is_for_guilds {
        Person { id, name: transaction.open_as::<Guild>(id)?.name.clone() }
    } else {
        people::person(transaction, id)?
    };
    let earlier = earlier?.filter(|row| row.season == season).map(|row| row.score);
    let score = match (earlier, board.keep) {
        (None, _) | (_, Keep::Latest) => score,
        (Some(earlier), Keep::Best) if board.is_lowest_best => earlier.min(score),
        (Some(earlier), Keep::Best) => earlier.max(score),
        (Some(earlier), Keep::Sum) => earlier
            .checked_add(score)
            .ok_or_else(|| invalid("the sum of the scores is too large"))?,
    };
    if earlier == Some(score) {
        return Ok(());
    }
    let (_, is_odd_season) = Score::key(&board.name, season);
    // Unlike the negation, the complement reverses the order of every number.
    let order = if board.is_lowest_best { score } else { !score };
    let reached_ms = now_ms(transaction);
    Ok(transaction.put(
        id,
        Score { board: board.name, season, entrant, score, reached_ms, is_odd_season, order },
    )?)
}

/// The same from a body's hook. The score is stored with the body, and counts exactly once.
pub fn submit_from_body<G: SocialGame>(
    body: &mut Body<'_, G>,
    board: &str,
    player: EntityId,
    score: i64,
) -> Outcome {
    let message =
        Message::Submit { board: board_named::<G>(body.config(), board)?.name, player, score };
    Ok(body.send_to::<Leaderboards>(clerk_of::<Leaderboards>(player.0), message)?)
}
