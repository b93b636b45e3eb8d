//! What a game implements for the lobby.

use worldmesh::{Abort, EntityId, Game, Journey, Outcome, Transaction};

use super::matcher::{self, Proposal, Round};
use super::{Match, MatchResult, Settings};

/// A game that has a lobby. Each hook runs in the transaction that it decides on, and may run more than once.
#[allow(unused_variables)]
pub trait LobbyGame: Game {
    /// The modes, the regions and the limits.
    fn lobby_settings(config: &Self::Config) -> Settings;

    /// Refuses a player who would make or join a room of that mode, or queue for it.
    fn may_play(transaction: &mut Transaction<'_, Self>, player: EntityId, mode: &str) -> Outcome {
        Ok(())
    }

    /// Which tickets play together. It must be a pure function, and should put the most urgent proposals first.
    fn find_matches(round: &Round<'_>) -> Vec<Proposal> {
        matcher::find_matches(round)
    }

    /// Where an authoritative match is played, which must be a template of instances. The lobby adds the party, and the
    /// match's id as the instance's key. It is asked again for players who come late or come back.
    fn match_journey(
        transaction: &mut Transaction<'_, Self>,
        (id, played): (EntityId, &Match),
        players: &[EntityId],
    ) -> Result<Journey, Abort> {
        Err("the game has no place for that match".into())
    }

    /// Runs once for each player of each match, in the transaction that records the result for them.
    fn match_ended(
        transaction: &mut Transaction<'_, Self>,
        player: EntityId,
        result: &MatchResult,
    ) -> Outcome {
        Ok(())
    }
}
