//! A letter in a mailbox, and what can become of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Index, Outcome, Query, Rules, Table, Transaction};

use super::{Mail, Message};
use crate::social::economy;
use crate::social::refusals::{conflict, not_found};
use crate::social::requests::{cancel_reminder, new_id, now_ms, put_for, remind, time_ms};
use crate::social::{Goods, Item, Person, SocialGame, Storable, people};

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
#[derive(Debug, Clone, PartialEq, Eq, Fields, Serialize, Deserialize)]
#[fields(name = "social_letter")]
#[serde(bound = "")]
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
    /// The player to whom its goods go back.
    pub(super) returns_to: Option<EntityId>,
}

/// A row of a sender: a letter that a block has stopped.
#[derive(Debug, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_held_letter")]
pub struct HeldLetter<I: Storable> {
    /// That of the letter.
    pub id: u64,
    /// To whom it was sent.
    pub to: Person,
    /// The letter.
    pub letter: Letter<I>,
}

impl<I: Storable> Default for Letter<I> {
    fn default() -> Self {
        Self::new(Origin::Game, String::new(), Goods::default())
    }
}

impl<I: Storable> Default for HeldLetter<I> {
    fn default() -> Self {
        Self { id: 0, to: Person::default(), letter: Letter::default() }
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
            returns_to: None,
        }
    }

    pub(super) fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    let by_sender = Index::new("returns_to").ascending("returns_to");
    rules
        .table(Table::of::<Letter<Item<G>>>().key("id").index(by_sender))
        .table(Table::of::<HeldLetter<Item<G>>>().key("id"))
}

pub(super) fn count<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<u64, Abort> {
    Ok(transaction.count::<Letter<Item<G>>>(&Query::owner(player))?)
}

/// Whatever may bring a player a letter needs room for it first. The letter itself is then never refused.
pub(in crate::social) fn check_own_mailbox<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    if count(transaction, player)? < G::settings(transaction.config()).mailbox_size {
        Ok(())
    } else {
        Err(Abort::with_code("mailbox_full", "your mailbox is full"))
    }
}

/// Puts a letter into a mailbox, however full that is.
pub(in crate::social) fn deliver<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    mut letter: Letter<Item<G>>,
) -> Outcome {
    stamp(transaction, &mut letter);
    if letter.goods.is_empty() {
        let lifetime = G::settings(transaction.config()).letter_lifetime;
        set_expiry(transaction, player, &mut letter, lifetime)?;
    }
    put_for(transaction, player, letter)
}

pub(super) fn stamp<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    letter: &mut Letter<Item<G>>,
) {
    letter.id = new_id(transaction);
    letter.sent_ms = now_ms(transaction);
}

/// All of one player's timers are with one clerk, so that any number of letters takes one lock.
pub(super) fn set_expiry<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    owner: EntityId,
    letter: &mut Letter<Item<G>>,
    lifetime: Duration,
) -> Outcome {
    letter.expires_ms = Some(time_ms(transaction, lifetime));
    let message = Message::Expire { player: owner, letter: letter.id };
    remind::<G, Mail>(transaction, (&timer_topic(letter.id), owner.0), lifetime, message)
}

fn timer_topic(letter: u64) -> String {
    format!("letter {letter} of")
}

fn find<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Result<Letter<Item<G>>, Abort> {
    transaction.row(player, id)?.ok_or_else(|| not_found("there is no such letter"))
}

fn remove<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    letter: &Letter<Item<G>>,
) -> Outcome {
    if letter.expires_ms.is_some() {
        cancel_reminder::<G, Mail>(transaction, (&timer_topic(letter.id), player.0))?;
    }
    Ok(transaction.remove::<Letter<Item<G>>>(player, letter.id)?)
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
        return remove(transaction, player, &letter);
    }
    let lifetime = G::settings(transaction.config()).letter_lifetime;
    set_expiry(transaction, player, &mut letter, lifetime)?;
    Ok(transaction.put(player, Letter { is_read: true, ..letter })?)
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
    remove(transaction, player, &letter)?;
    let addressee = people::person(transaction, player)?;
    return_goods(transaction, addressee, letter)
}

fn return_goods<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    addressee: Person,
    letter: Letter<Item<G>>,
) -> Outcome {
    let Some(sender) = letter.returns_to else { return Ok(()) };
    let returned = Letter::new(Origin::Returned(addressee), letter.subject, letter.goods);
    deliver(transaction, sender, returned.with_text(letter.text))
}

pub(super) fn delete<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    let letter = find(transaction, player, id)?;
    if !letter.goods.is_empty() {
        return Err(conflict("collect or return what the letter holds first"));
    }
    remove(transaction, player, &letter)
}

pub(super) fn expire<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    transaction.open(player)?;
    let held = transaction.row::<HeldLetter<Item<G>>>(player, id);
    let person = people::person(transaction, player);
    if let Some(letter) =
        transaction.row::<Letter<Item<G>>>(player, id)?.filter(|it| it.expires_ms.is_some())
    {
        let person = person?;
        transaction.remove::<Letter<Item<G>>>(player, id)?;
        return_goods(transaction, person, letter)
    } else if let Some(HeldLetter { to, letter, .. }) = held? {
        transaction.remove::<HeldLetter<Item<G>>>(player, id)?;
        return_goods(transaction, to, letter)
    } else {
        Ok(())
    }
}
