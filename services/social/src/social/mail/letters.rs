//! A letter in a mailbox, and what can become of it.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Outcome, Transaction};

use super::mailbox::{self, deliver};
use crate::social::refusals::{conflict, not_found};
use crate::social::{Goods, Item, Person, SocialGame, Storable, economy, people};

/// Why a letter has come.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The game has sent it.
    #[default]
    Game,
    /// That player has.
    Player(Person),
    /// It is this player's own letter to that one, who has not taken it.
    Returned(Person),
    /// That player has paid its cash on delivery.
    Payment(Person),
    /// From the market, with the item's name as its subject: a seller's proceeds, and the deposit.
    Sold,
    /// The same, with what the player has bought or won.
    Bought,
    /// The same, with a bid that has lost.
    Refund,
    /// The same, with an item that has not sold.
    Unsold,
    /// From a leaderboard, whose name is the subject, for that rank.
    Reward(u64),
}

/// A row of the player who has got the letter.
#[derive(Debug, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_letter")]
pub struct Letter<I: Storable> {
    /// What requests name it by.
    #[field(owner)]
    pub id: u64,
    /// Why it has come.
    #[field(owner)]
    pub origin: Origin,
    /// Show it as text, and never as markup.
    #[field(owner)]
    pub subject: String,
    /// The same.
    #[field(owner)]
    pub text: String,
    /// What it still holds.
    #[field(owner)]
    pub goods: Goods<I>,
    /// What collecting that costs.
    #[field(owner)]
    pub cash_on_delivery: u64,
    /// When it came, in milliseconds since 1970.
    #[field(owner)]
    pub sent_ms: u64,
    /// When it is returned or thrown away. Goods that have no one to go back to wait for ever.
    #[field(owner)]
    pub expires_ms: Option<u64>,
    /// Whether it has been read.
    #[field(owner)]
    pub is_read: bool,
    /// To whom it was sent.
    pub addressee: EntityId,
    /// The player who has written it.
    pub(super) sender: Option<EntityId>,
    /// The same, while it holds goods that could go back.
    pub(super) returns_to: Option<EntityId>,
}

impl<I: Storable> Default for Letter<I> {
    fn default() -> Self {
        Self::new(Origin::Game, String::new(), Goods::default())
    }
}

impl<I: Storable> Letter<I> {
    pub(in crate::social) fn new(origin: Origin, subject: String, goods: Goods<I>) -> Self {
        Self {
            id: 0,
            origin,
            subject,
            text: String::new(),
            goods,
            cash_on_delivery: 0,
            sent_ms: 0,
            expires_ms: None,
            is_read: false,
            addressee: EntityId::default(),
            sender: None,
            returns_to: None,
        }
    }

    pub(super) fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }
}

fn find<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Result<Letter<Item<G>>, Abort> {
    transaction.row(player, id)?.ok_or_else(|| not_found("there is no such letter"))
}

pub(super) fn mark_read<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    let letter = find(transaction, player, id)?;
    if !letter.is_read {
        transaction.put(player, Letter { is_read: true, ..letter })?;
    }
    Ok(())
}

pub(super) fn collect<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    let mut letter = find(transaction, player, id)?;
    if letter.goods.is_empty() {
        return Err(conflict("that letter holds nothing"));
    }
    let price = std::mem::take(&mut letter.cash_on_delivery);
    if let Some(sender) = letter.returns_to.take().filter(|_| price > 0) {
        transaction.open(sender)?;
        let payment = economy::take(transaction, player, &Goods::of_money(price))?;
        let origin = Origin::Payment(people::person(transaction, player)?);
        deliver(transaction, sender, Letter::new(origin, letter.subject.clone(), payment))?;
    }
    economy::give(transaction, player, std::mem::take(&mut letter.goods))?;
    if letter.text.is_empty() {
        return Ok(transaction.remove::<Letter<Item<G>>>(player, id)?);
    }
    let lifetime = G::settings(transaction.config()).letter_lifetime;
    mailbox::keep_for(transaction, player, Letter { is_read: true, ..letter }, lifetime)
}

pub(super) fn send_back<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    let letter = find(transaction, player, id)?;
    if letter.returns_to.is_none() {
        return Err(conflict("only goods that a player has sent can go back"));
    }
    give_up(transaction, player, letter)
}

/// Removes a letter that `owner` holds, and returns its goods if a player has sent them.
pub(super) fn give_up<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    owner: EntityId,
    letter: Letter<Item<G>>,
) -> Outcome {
    transaction.remove::<Letter<Item<G>>>(owner, letter.id)?;
    let Some(sender) = letter.returns_to else { return Ok(()) };
    transaction.open(sender)?;
    let origin = Origin::Returned(people::person(transaction, letter.addressee)?);
    deliver(
        transaction,
        sender,
        Letter::new(origin, letter.subject, letter.goods).with_text(letter.text),
    )
}

pub(super) fn delete<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    if !find(transaction, player, id)?.goods.is_empty() {
        return Err(conflict("collect or return what the letter holds first"));
    }
    Ok(transaction.remove::<Letter<Item<G>>>(player, id)?)
}
