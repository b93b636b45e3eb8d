//! Reading a leaderboard.

use worldmesh::{Abort, EntityId, Transaction};

use super::scores::{Score, board_named, ranking};
use super::{Reply, Scope, Standing, seasons};
use crate::social::SocialGame;
use crate::social::friends::friends_of;
use crate::social::guilds::{guild_of, members_of};
use crate::social::refusals::{invalid, not_found};
use crate::social::requests::PAGE_ROWS;

const NEIGHBOURS: u32 = 5;
/// The most that one call of `rows` reads.
const ROWS_AT_ONCE: usize = 1024;

/// One season of one board.
struct Season<'a> {
    board: &'a str,
    number: u64,
}

type Standings = (Vec<Standing>, Option<String>);

pub(super) fn read<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    board: &str,
    scope: Scope,
    last_season: bool,
    after: Option<&str>,
) -> Result<Reply, Abort> {
    let is_for_guilds = board_named::<G>(transaction.config(), board)?.is_for_guilds;
    let number = seasons::current(transaction, board)? - u64::from(last_season);
    let season = Season { board, number };
    let own_guild = |transaction: &mut Transaction<'_, G>| {
        let (guild, _) =
            guild_of(transaction, player)?.ok_or_else(|| not_found("you are in no guild"))?;
        Ok::<_, Abort>(guild)
    };
    let (standings, next) = match scope {
        Scope::Top => season.top(transaction, after)?,
        Scope::AroundMe => {
            let entrant = if is_for_guilds { own_guild(transaction)? } else { player };
            (season.around(transaction, entrant)?, None)
        }
        Scope::Friends | Scope::Guild if is_for_guilds => {
            return Err(invalid("that board ranks guilds, not players"));
        }
        Scope::Friends => {
            let mut players = friends_of(transaction, player)?;
            players.push(player);
            season.among(transaction, &players, after)?
        }
        Scope::Guild => {
            let guild = own_guild(transaction)?;
            let players = members_of(transaction, guild)?;
            season.among(transaction, &players, after)?
        }
    };
    Ok(Reply::Standings { season: number, standings, next })
}

fn numbered(scores: impl IntoIterator<Item = Score>, ahead: u64) -> Vec<Standing> {
    scores.into_iter().zip(ahead + 1..).map(|(score, rank)| score.standing(rank)).collect()
}

impl Season<'_> {
    fn key(&self) -> (&str, bool) {
        Score::key(self.board, self.number)
    }

    fn top<G: SocialGame>(
        &self,
        transaction: &mut Transaction<'_, G>,
        after: Option<&str>,
    ) -> Result<Standings, Abort> {
        let all = ranking(self.board, self.number);
        let page = transaction.query::<Score>(&all.clone().after(after).limit(PAGE_ROWS))?;
        let ahead = match page.rows.first() {
            Some(&(first, _)) if after.is_some() => {
                transaction.rank::<Score>(&all, first, self.key())?
            }
            _ => None,
        };
        Ok((numbered(page.rows.into_iter().map(|(_, score)| score), ahead.unwrap_or(0)), page.next))
    }

    fn around<G: SocialGame>(
        &self,
        transaction: &mut Transaction<'_, G>,
        entrant: EntityId,
    ) -> Result<Vec<Standing>, Abort> {
        let all = ranking(self.board, self.number);
        let near = all.clone().after_row(entrant, self.key()).limit(NEIGHBOURS);
        // All are asked before any error is passed on, so that they are fetched together.
        let before = transaction.query::<Score>(&near.clone().reversed());
        let behind = transaction.query::<Score>(&near);
        let own = transaction.row::<Score>(entrant, self.key());
        let Some(ahead) = transaction.rank::<Score>(&all, entrant, self.key())? else {
            return Ok(Vec::new());
        };
        let mut scores = Vec::from_iter(before?.rows.into_iter().rev().map(|(_, score)| score));
        let ahead = ahead.saturating_sub(scores.len() as u64);
        scores.extend(own?);
        scores.extend(behind?.rows.into_iter().map(|(_, score)| score));
        Ok(numbered(scores, ahead))
    }

    /// Its cursor is the number of places before the page.
    fn among<G: SocialGame>(
        &self,
        transaction: &mut Transaction<'_, G>,
        players: &[EntityId],
        after: Option<&str>,
    ) -> Result<Standings, Abort> {
        let ahead: u32 = after
            .unwrap_or("0")
            .parse()
            .map_err(|_| invalid("that cursor is from another list"))?;
        let mut scores = Vec::new();
        for batch in players.chunks(ROWS_AT_ONCE) {
            let rows =
                transaction.rows::<Score>(batch.iter().map(|&player| (player, self.key())))?;
            scores.extend(rows.into_iter().flatten().filter(|score| score.season == self.number));
        }
        scores.sort_unstable_by_key(Score::place);
        let end = ahead.saturating_add(PAGE_ROWS);
        let next = (scores.len() > end as usize).then(|| end.to_string());
        Ok((
            numbered(scores.into_iter().take(end as usize).skip(ahead as usize), ahead.into()),
            next,
        ))
    }
}
