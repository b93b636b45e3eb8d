//! Kinds of record that serve every player, such as a market or a list of friends.

use worldmesh_protocol::chat::Channel;

use crate::transaction::TransactionInternals;
use crate::{Abort, Game, Outcome, RecordHooks, Setup, Transaction, TransactionState};

/// A kind of record that follows every player. [`crate::RecordKind::service`] declares it.
///
/// These hooks run in the transaction of the player's own record, after its hook of the same purpose. So
/// [`Transaction::id`] is the player, whose rows they can write, but whose fields they cannot open.
#[allow(unused_variables)]
pub trait Service<G: Game>: RecordHooks<G> {
    /// The player is about to enter. An error keeps them out.
    fn player_enters(transaction: &mut Transaction<'_, G>) -> Outcome {
        Ok(())
    }

    /// The player has left. This does not run if the object server crashes.
    fn player_leaves(transaction: &mut Transaction<'_, G>) -> Outcome {
        Ok(())
    }

    /// The player says a line that the rate limit and the `chat` hooks have passed. They need not have joined a named channel.
    fn player_says(
        transaction: &mut Transaction<'_, G>,
        channel: &Channel,
        text: &str,
    ) -> Result<LineFate, Abort> {
        Ok(LineFate::Passed)
    }
}

/// What a [`Service`] has done with a line of chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineFate {
    /// It goes on to the next service, and then to those who would hear it.
    Passed,
    /// The engine delivers it to no one, and does not tell the speaker so. A whisper to a player who is away is still refused.
    Taken,
}

/// One of a service's hooks, with its arguments.
#[derive(Clone, Copy)]
pub enum PlayerCall<'a> {
    Enters,
    Leaves,
    Says(&'a Channel, &'a str),
}

pub(crate) type ServiceHooks =
    fn(&Setup, &mut TransactionState, PlayerCall<'_>) -> Result<LineFate, Abort>;

pub(crate) fn call_service<G: Game, K: Service<G>>(
    setup: &Setup,
    state: &mut TransactionState,
    call: PlayerCall<'_>,
) -> Result<LineFate, Abort> {
    let transaction = &mut Transaction::<G>::new(setup, state);
    match call {
        PlayerCall::Enters => K::player_enters(transaction).map(|()| LineFate::Passed),
        PlayerCall::Leaves => K::player_leaves(transaction).map(|()| LineFate::Passed),
        PlayerCall::Says(channel, text) => K::player_says(transaction, channel, text),
    }
}

impl TransactionState {
    /// Calls each service, until one takes the line. One that waits for an answer holds up no other, so that all their
    /// questions are fetched together.
    pub fn call_services(
        &mut self,
        setup: &Setup,
        call: PlayerCall<'_>,
    ) -> Result<LineFate, Abort> {
        for hooks in setup.world.rules.record_kinds.iter().filter_map(|kind| kind.service) {
            let fate = hooks(setup, self, call);
            if !self.wants_more() && fate? == LineFate::Taken {
                return Ok(LineFate::Taken);
            }
        }
        Ok(LineFate::Passed)
    }
}
