//! Mail. A letter is a row of the player who has got it, and holds its goods until they collect them.
//!
//! A letter to a player who has blocked its sender stays with a clerk, unseen, and comes back when it expires.

mod broadcasts;
mod letters;
mod mailbox;
mod sending;

use serde::{Deserialize, Serialize};
use worldmesh::{EntityId, Fields, Outcome, Payload, RecordHooks, Rules, Service, Transaction};

use super::requests::{caller, charge, retry_own_message};
use super::{Choice, Goods, Item, Offer, Services, SocialGame, Who, people};
pub use broadcasts::send_to_all;
pub use letters::{Letter, Origin};
pub use mailbox::holder_for;
pub(super) use mailbox::{check_own_mailbox, deliver};
pub use sending::send;

/// The service itself: a record whose hooks take players' requests.
#[derive(Default, Fields)]
pub struct Mail {}

/// A letter that a player writes. `C` is the game's [`Choice`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(deserialize = "C: Deserialize<'de>"))]
pub struct Draft<C> {
    /// To whom.
    pub to: Who,
    /// Up to 100 bytes.
    #[serde(default)]
    pub subject: String,
    /// Up to 4,000 bytes, of which a client's request has room for about 700.
    #[serde(default)]
    pub text: String,
    /// What it holds.
    #[serde(default)]
    pub goods: Offer<C>,
    /// What the other must pay for its items, or 0.
    #[serde(default)]
    pub cash_on_delivery: u64,
    /// For a letter that is to come back sooner than usual.
    pub lifetime_s: Option<u64>,
}

/// A letter from the game. Its goods are new, and it is never thrown away while it holds them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(deserialize = "I: Deserialize<'de>"))]
pub struct GameLetter<I> {
    /// Up to 100 bytes.
    pub subject: String,
    /// Up to 4,000 bytes.
    #[serde(default)]
    pub text: String,
    /// What it holds.
    #[serde(default)]
    pub goods: Goods<I>,
}

/// What a player can ask. Each number is a letter's [id](Letter::id).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request<C> {
    /// Sends a letter, also to a player who is away.
    Send(Draft<C>),
    /// Marks a letter as read.
    Read(u64),
    /// Pays what a letter asks, and takes all that it holds, or else nothing.
    Collect(u64),
    /// Sends a player's letter back with what it holds.
    Return(u64),
    /// Throws away a letter that holds nothing.
    Delete(u64),
    /// Fetches the game's letters to all, as each login does.
    Check,
}

/// What the game, a script or an operator can send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message<C, I> {
    /// Does what that player could ask.
    Act { player: EntityId, request: Request<C> },
    /// See [`send`].
    Send { to: Who, letter: GameLetter<I> },
    /// See [`send_to_all`].
    SendToAll(GameLetter<I>),
    /// The service's own: the time of a letter to that player is up.
    Expire { player: EntityId, due_ms: u64 },
    /// The service's own: the time of a letter to all is up.
    EndBroadcast(u64),
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    broadcasts::declare(mailbox::declare(rules.record_kind(services.service::<Mail, ()>())))
}

impl<G: SocialGame> RecordHooks<G> for Mail {
    type Command = Request<Choice<G>>;
    type Message = Message<Choice<G>, Item<G>>;

    fn command(&mut self, transaction: &mut Transaction<'_, G>, request: Self::Command) -> Outcome {
        act(transaction, caller(transaction), request)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        _: EntityId,
        message: Self::Message,
    ) -> Outcome {
        match message {
            Message::Act { player, request } => act(transaction, player, request),
            Message::Send { to, letter } => {
                let player = people::open(transaction, &to)?;
                send(transaction, player, letter)
            }
            Message::SendToAll(letter) => send_to_all(transaction, letter),
            Message::Expire { player, due_ms } => mailbox::expire(transaction, player, due_ms),
            Message::EndBroadcast(number) => broadcasts::end(transaction, number),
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

impl<G: SocialGame> Service<G> for Mail {
    fn player_enters(transaction: &mut Transaction<'_, G>) -> Outcome {
        broadcasts::fetch(transaction, transaction.id())
    }
}

fn act<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request<Choice<G>>,
) -> Outcome {
    charge(transaction, player, super::Request::Mail(request.clone()))?;
    match request {
        Request::Send(draft) => sending::send_draft(transaction, player, draft),
        Request::Read(id) => letters::mark_read(transaction, player, id),
        Request::Collect(id) => letters::collect(transaction, player, id),
        Request::Return(id) => letters::send_back(transaction, player, id),
        Request::Delete(id) => letters::delete(transaction, player, id),
        Request::Check => broadcasts::fetch(transaction, player),
    }
}
