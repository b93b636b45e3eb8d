//! Leaderboards. Only the game gives scores: no client can.
//!
//! A score is a row of its player or guild. Of equal scores, the one that was reached first is ahead.

mod scores;
mod seasons;
mod standings;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Due, EntityId, Fields, Outcome, Payload, RecordHooks, Rules, Service, Transaction,
};

use super::requests::{caller, charge, retry_own_message};
use super::{Person, Services, SocialGame};
pub use scores::{Score, submit, submit_from_body};

const MAX_NAME_BYTES: usize = 48;

/// The service itself: a record whose hooks take players' requests.
#[derive(Default, Fields)]
pub struct Leaderboards {}

/// How a new score joins the one that is there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keep {
    /// The better of the two stays.
    Best,
    /// The new one stays.
    Latest,
    /// They are added.
    Sum,
}

/// One leaderboard, for [`crate::social::Settings::boards`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Board {
    /// Its stored scores go by this.
    pub name: String,
    /// How a new score joins the one that is there.
    pub keep: Keep,
    /// Whether a lower score is better, as a time is.
    pub is_lowest_best: bool,
    /// Whether a player's scores count for their guild, which is ranked in their place.
    pub is_for_guilds: bool,
    /// When its seasons end: a cron pattern and a time zone.
    pub seasons: Option<(String, String)>,
    /// How many of the first places get a [reward](SocialGame::reward).
    pub rewarded: u64,
}

impl Board {
    /// A board of players, on which a higher score is better, and whose one season never ends.
    pub fn new(name: &str, keep: Keep) -> Self {
        Self {
            name: name.into(),
            keep,
            is_lowest_best: false,
            is_for_guilds: false,
            seasons: None,
            rewarded: 0,
        }
    }

    /// Makes a lower score better.
    pub fn lowest_best(self) -> Self {
        Self { is_lowest_best: true, ..self }
    }

    /// Ranks guilds. A guild's reward goes to its leader.
    pub fn for_guilds(self) -> Self {
        Self { is_for_guilds: true, ..self }
    }

    /// Ends a season whenever [`Due::every`] would fire, and rewards so many of its first places.
    pub fn seasons(self, pattern: &str, zone: &str, rewarded: u64) -> Self {
        Self { seasons: Some((pattern.into(), zone.into())), rewarded, ..self }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if !(1..=MAX_NAME_BYTES).contains(&self.name.len()) {
            return Err(format!("a board's name has from 1 to {MAX_NAME_BYTES} bytes"));
        }
        match &self.seasons {
            Some((pattern, zone)) => {
                Due::every(pattern, zone).check().map_err(|why| why.to_string())
            }
            None => Ok(()),
        }
    }
}

/// Whose scores a request asks for.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// Everyone's, from the first.
    #[default]
    Top,
    /// The asker's, with the five before and after it.
    AroundMe,
    /// The asker's and their friends'.
    Friends,
    /// Those of the asker's guild's members.
    Guild,
}

/// What a player can ask.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Request {
    /// The reply is [`Reply::Boards`].
    Boards,
    /// The reply is [`Reply::Standings`]. `after` is the `next` of the page before.
    Standings {
        board: String,
        #[serde(default)]
        scope: Scope,
        #[serde(default)]
        last_season: bool,
        after: Option<String>,
    },
}

/// One line of a leaderboard.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// From 1: among all, or among the friends or the guild that were asked for.
    pub rank: u64,
    /// A player, or a guild.
    pub entrant: Person,
    /// The score.
    pub score: i64,
}

/// The reply to a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Reply {
    /// Every board.
    Boards(Vec<Board>),
    /// Seasons count from 1.
    Standings { season: u64, standings: Vec<Standing>, next: Option<String> },
}

/// A place at the end of a season, for [`SocialGame::reward`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placing {
    /// The board's name.
    pub board: String,
    /// The season that has ended.
    pub season: u64,
    /// The place.
    pub standing: Standing,
    /// Who gets the reward: the player, or the guild's leader.
    pub player: EntityId,
}

/// What the game, a script or an operator can send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message {
    /// See [`submit`].
    Submit { board: String, player: EntityId, score: i64 },
    /// Ends that board's season now, as its timer does.
    EndSeason(String),
    /// The service's own: goes on through the places of that board's last season.
    ListWinners(String),
    /// The service's own: pays for that place.
    Reward(Placing),
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    let rules = rules.record_kind(services.service::<Leaderboards, Reply>());
    scores::declare(seasons::declare(services, rules))
}

impl<G: SocialGame> RecordHooks<G> for Leaderboards {
    type Command = Request;
    type Message = Message;

    fn command(&mut self, transaction: &mut Transaction<'_, G>, request: Request) -> Outcome {
        let player = caller(transaction);
        charge(transaction, player, super::Request::Leaderboards(request.clone()))?;
        let reply = match request {
            Request::Boards => Reply::Boards(G::settings(transaction.config()).boards),
            Request::Standings { board, scope, last_season, after } => {
                standings::read(transaction, player, &board, scope, last_season, after.as_deref())?
            }
        };
        Ok(transaction.reply(reply)?)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        _: EntityId,
        message: Message,
    ) -> Outcome {
        match message {
            Message::Submit { board, player, score } => submit(transaction, &board, player, score),
            Message::EndSeason(board) => seasons::end(transaction, &board),
            Message::ListWinners(board) => seasons::list_winners(transaction, board),
            Message::Reward(placing) => seasons::reward(transaction, &placing),
        }
    }

    fn refused(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        by: EntityId,
        message: &Payload,
        _: &str,
    ) -> Outcome {
        retry_own_message::<G, Self>(transaction, by, message)
    }
}

impl<G: SocialGame> Service<G> for Leaderboards {}
