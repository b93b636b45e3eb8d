//! Money and items, on their way into and out of the game's records.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Outcome, Transaction};

use super::refusals::{invalid, limit};
use super::{Choice, Item, SocialGame};

/// The largest amount in one request, and the most that a guild's bank holds. JavaScript and Luau have it exactly.
pub const MAX_MONEY: u64 = (1 << 53) - 1;

/// Any type that a row's field can have.
pub trait Storable:
    Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static> Storable for T {}

/// How the services move value. The game implements it on its players' record.
///
/// An error undoes the whole transaction, so a method may fail half-way. Amounts count the game's smallest coin.
pub trait Inventory {
    /// An item or a stack, with all that makes it what it is. Keep one under 1 KiB.
    type Item: Storable;
    /// How a client points at an item that its player has, such as a serial, or a slot with a count.
    type Choice: Clone + Serialize + DeserializeOwned + 'static;

    /// Fails if the player has less.
    fn take_money(&mut self, amount: u64) -> Outcome;
    /// Fails if the player cannot hold so much.
    fn give_money(&mut self, amount: u64) -> Outcome;
    /// Fails if the player lacks that item, or may not part with it.
    fn take_item(&mut self, choice: &Self::Choice) -> Result<Self::Item, Abort>;
    /// Fails if the player has no room.
    fn give_item(&mut self, item: Self::Item) -> Outcome;
    /// What the market finds an item by.
    fn label(item: &Self::Item) -> Label;
}

/// What the market finds an item by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    /// Such as `weapons`.
    pub category: String,
    /// Such as `Iron Sword`.
    pub name: String,
}

/// Money and items that no record holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "I: Deserialize<'de>"))]
pub struct Goods<I> {
    /// The money.
    pub money: u64,
    /// The items.
    pub items: Vec<I>,
}

/// The money and items that a player means to part with.
pub type Offer<C> = Goods<C>;

impl<I> Default for Goods<I> {
    fn default() -> Self {
        Self::of_money(0)
    }
}

impl<I> Goods<I> {
    /// Money alone.
    pub fn of_money(money: u64) -> Self {
        Self { money, items: Vec::new() }
    }

    /// One item alone.
    pub fn of_item(item: I) -> Self {
        Self { money: 0, items: vec![item] }
    }

    /// Whether there is neither.
    pub fn is_empty(&self) -> bool {
        self.money == 0 && self.items.is_empty()
    }
}

/// A player's one row of all the prices and fees that they have paid. That money has left the game.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_fees")]
pub struct Fees {
    /// The sum.
    pub paid: u64,
}

pub(super) fn check_amount(amount: u64, what: &str) -> Outcome {
    if (1..=MAX_MONEY).contains(&amount) {
        Ok(())
    } else {
        Err(invalid(format!("{what} must be from 1 to {MAX_MONEY}")))
    }
}

/// Takes what a player offers out of their record.
pub(super) fn take<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    offer: &Offer<Choice<G>>,
) -> Result<Goods<Item<G>>, Abort> {
    let most = G::settings(transaction.config()).items_at_once;
    if offer.items.len() as u64 > most {
        return Err(limit(most, "items at once"));
    }
    let record = transaction.open(player)?;
    if offer.money > 0 {
        check_amount(offer.money, "money")?;
        record.take_money(offer.money)?;
    }
    let items = offer.items.iter().map(|choice| record.take_item(choice));
    Ok(Goods { money: offer.money, items: items.collect::<Result<_, _>>()? })
}

pub(super) fn give<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    goods: Goods<Item<G>>,
) -> Outcome {
    let record = transaction.open(player)?;
    if goods.money > 0 {
        record.give_money(goods.money)?;
    }
    for item in goods.items {
        record.give_item(item)?;
    }
    Ok(())
}

/// Writes down money that has been taken from a player, and goes to no one.
pub(super) fn note_fee<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    fee: u64,
) -> Outcome {
    if fee > 0 {
        transaction.open(player)?;
        let Fees { paid } = transaction.row(player, ())?.unwrap_or_default();
        transaction.put(player, Fees { paid: paid.saturating_add(fee) })?;
    }
    Ok(())
}

/// So many thousandths of an amount, rounded down. It is never more than the amount.
pub(super) fn share_of(amount: u64, per_mille: u16) -> u64 {
    (u128::from(amount) * u128::from(per_mille.min(1000)) / 1000) as u64
}
