//! The market. A listing is a row of its seller, and holds the item, the deposit and the highest bid in escrow. Whatever
//! leaves it goes by mail, in the same transaction, so no full bag can stop a sale.

mod listings;
mod search;
mod trades;

use serde::{Deserialize, Serialize};
use worldmesh::{EntityId, Fields, Outcome, Payload, RecordHooks, Rules, Service, Transaction};

use super::requests::{caller, charge, retry_own_message};
use super::{Choice, Item, Services, SocialGame};
pub use listings::{Listing, Lot};
pub use search::Search;

/// The service itself: a record whose hooks take players' requests.
#[derive(Default, Fields)]
pub struct Market {}

/// What a seller asks. It has a price, a starting bid, or both. `C` is the game's [`Choice`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sale<C> {
    /// The item.
    pub item: C,
    /// For which anyone can buy it at once.
    pub price: Option<u64>,
    /// The least that an auction's first bid may be.
    pub starting_bid: Option<u64>,
    /// How long it is listed. Without it, as long as the game allows.
    pub lifetime_s: Option<u64>,
}

/// What a player can ask. Each `listing` is a [`Lot::id`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Request<C> {
    /// Lists an item, and pays the deposit.
    Sell(Sale<C>),
    /// Buys a listing at its price.
    Buy(u64),
    /// Bids, and pays at once. If the bid loses, it comes back by mail.
    Bid { listing: u64, amount: u64 },
    /// For the seller, who loses the deposit.
    Cancel(u64),
    /// The reply is [`Reply::Lots`].
    Search(Search),
    /// Asks for the listings on which the player has the highest bid. The reply is [`Reply::Lots`].
    Bids { after: Option<String> },
}

/// The reply to a request that asks something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Reply<I> {
    /// `next` is the `after` for the next page, if there may be one. A page can be short or empty and still have it.
    Lots { lots: Vec<Lot<I>>, next: Option<String> },
}

/// What the game, a script or an operator can send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message<C> {
    /// Does what that player could ask.
    Act { player: EntityId, request: Request<C> },
    /// Ends a listing now, as its timer does: the highest bid wins, or the item goes back.
    End(u64),
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    listings::declare(rules.record_kind(services.service::<Market, Reply<Item<G>>>()))
}

impl<G: SocialGame> RecordHooks<G> for Market {
    type Command = Request<Choice<G>>;
    type Message = Message<Choice<G>>;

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
            Message::End(id) => trades::end(transaction, id),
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

impl<G: SocialGame> Service<G> for Market {}

fn act<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request<Choice<G>>,
) -> Outcome {
    charge(transaction, player, super::Request::Market(request.clone()))?;
    match request {
        Request::Sell(sale) => trades::sell(transaction, player, sale),
        Request::Buy(id) => trades::buy(transaction, player, id),
        Request::Bid { listing, amount } => trades::bid(transaction, player, listing, amount),
        Request::Cancel(id) => trades::cancel(transaction, player, id),
        Request::Search(search) => search::search(transaction, &search),
        Request::Bids { after } => search::bids(transaction, player, after.as_deref()),
    }
}
