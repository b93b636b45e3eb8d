//! Seasons and their rewards.
//!
//! A board's season is kept in several records, its lanes. A score locks one lane, and a season's end locks them all.
//! So scores seldom wait for each other, and none can land in a season that has ended.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, Due, EntityId, Fields, Outcome, RecordHooks, RecordKind, Rules, Table, Transaction,
};

use super::scores::{Score, board_named, ranking};
use super::{Board, Leaderboards, Message, Placing};
use crate::social::guilds::Guild;
use crate::social::mail::{self, Letter, Origin};
use crate::social::{Services, SocialGame};

const LANES: u64 = 8;
/// Each may be a guild, which is locked to find its leader.
const WINNERS_AT_ONCE: u64 = 10;

#[derive(Default, Fields)]
#[fields(name = "social_board_lane")]
struct Lane {
    #[field(durable)]
    ended_seasons: u64,
    /// The schedule that the board's timer had when this lane last took a score.
    #[field(durable)]
    schedule: Option<(String, String)>,
}

/// The one row of a board's keeper, which readers need not lock.
#[derive(Default, Fields)]
#[fields(name = "social_board")]
struct Progress {
    ended_seasons: u64,
    /// While a season's winners are being listed, its scores must stay. So the next season's end waits.
    payout: Option<Payout>,
    is_overdue: bool,
}

/// The place that is listed next.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Payout {
    rank: u64,
    after: Option<String>,
}

impl<G: SocialGame> RecordHooks<G> for Lane {
    type Command = ();
    type Message = ();
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    rules.record_kind(services.pooled(RecordKind::of::<Lane>())).table(Table::of::<Progress>())
}

fn lane(board: &str, number: u64) -> EntityId {
    EntityId::named_in(Lane::NAME, &format!("{} {board}", number % LANES))
}

/// The record that has a board's timer, and pays its rewards.
fn keeper(board: &str) -> EntityId {
    EntityId::named_in(Leaderboards::NAME, &format!("board {board}"))
}

fn progress<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    board: &str,
) -> Result<Progress, Abort> {
    Ok(transaction.row(keeper(board), ())?.unwrap_or_default())
}

pub(super) fn current<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    board: &str,
) -> Result<u64, Abort> {
    Ok(progress(transaction, board)?.ended_seasons + 1)
}

/// The current season, which cannot end before the commit. A board's timer is set, or changed, at its next score.
pub(super) fn hold<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    board: &Board,
    entrant: EntityId,
) -> Result<u64, Abort> {
    let lane = transaction.open_as::<Lane>(lane(&board.name, entrant.0))?;
    let season = lane.ended_seasons + 1;
    if std::mem::replace(&mut lane.schedule, board.seasons.clone()) != board.seasons {
        set_timer(transaction, board)?;
    }
    Ok(season)
}

fn set_timer<G: SocialGame>(transaction: &mut Transaction<'_, G>, board: &Board) -> Outcome {
    let keeper = keeper(&board.name);
    let Some((pattern, zone)) = &board.seasons else {
        return Ok(transaction.cancel_timer(keeper, "season")?);
    };
    let message = Message::EndSeason(board.name.clone());
    Ok(transaction.set_timer::<Leaderboards>(
        keeper,
        "season",
        Due::every(pattern, zone),
        message,
    )?)
}

pub(super) fn end<G: SocialGame>(transaction: &mut Transaction<'_, G>, name: &str) -> Outcome {
    let keeper = keeper(name);
    let board = match board_named::<G>(transaction.config(), name) {
        // The game has dropped the board.
        Err(_) if transaction.id() == keeper => {
            return Ok(transaction.cancel_timer(keeper, "season")?);
        }
        board => board?,
    };
    let progress = progress(transaction, name)?;
    if progress.payout.is_some() {
        return Ok(transaction.put(keeper, Progress { is_overdue: true, ..progress })?);
    }
    let season = progress.ended_seasons + 1;
    // Every lane is asked for before the first error is passed on, so that they are locked in one go.
    let ends = (0..LANES).map(|number| {
        transaction.open_as::<Lane>(lane(name, number)).map(|lane| lane.ended_seasons = season)
    });
    Vec::from_iter(ends).into_iter().collect::<Result<(), _>>()?;
    let payout = (board.rewarded > 0).then_some(Payout { rank: 1, after: None });
    if payout.is_some() {
        transaction.send_to::<Leaderboards>(keeper, Message::ListWinners(board.name))?;
    }
    Ok(transaction.put(keeper, Progress { ended_seasons: season, payout, is_overdue: false })?)
}

/// Sends a message for each of the next places, and notes how far it has come. So none is paid twice or left out, and
/// a reward that fails holds up no other.
pub(super) fn list_winners<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    name: String,
) -> Outcome {
    let keeper = keeper(&name);
    let mut progress = progress(transaction, &name)?;
    let Some(Payout { mut rank, after }) = progress.payout.take() else { return Ok(()) };
    let season = progress.ended_seasons;
    if let Ok(board) = board_named::<G>(transaction.config(), &name)
        && rank <= board.rewarded
    {
        let places = (board.rewarded - rank + 1).min(WINNERS_AT_ONCE) as u32;
        let page = transaction
            .query::<Score>(&ranking(&name, season).after(after.as_deref()).limit(places))?;
        for (id, score) in page.rows {
            let player =
                if board.is_for_guilds { transaction.open_as::<Guild>(id)?.leader } else { id };
            let placing =
                Placing { board: name.clone(), season, standing: score.standing(rank), player };
            transaction.send_to::<Leaderboards>(keeper, Message::Reward(placing))?;
            rank += 1;
        }
        progress.payout = page.next.map(|cursor| Payout { rank, after: Some(cursor) });
    }
    if progress.payout.is_some() {
        transaction.send_to::<Leaderboards>(keeper, Message::ListWinners(name))?;
    } else if std::mem::take(&mut progress.is_overdue) {
        transaction.send_to::<Leaderboards>(keeper, Message::EndSeason(name))?;
    }
    Ok(transaction.put(keeper, progress)?)
}

pub(super) fn reward<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    placing: &Placing,
) -> Outcome {
    let goods = G::reward(transaction, placing)?;
    if goods.is_empty() {
        return Ok(());
    }
    let letter = Letter::new(Origin::Reward(placing.standing.rank), placing.board.clone(), goods);
    mail::deliver(transaction, placing.player, letter)
}
