//! Selling, bidding, buying, and how a listing ends.

use std::ops::RangeInclusive;
use std::time::Duration;

use worldmesh::{Abort, EntityId, Outcome, Query, Transaction};

use super::listings::{self, Escrow, Listing, Lot};
use super::{Market, Message, Sale};
use crate::social::economy::{self, check_amount, share_of};
use crate::social::mail::{self, Letter, Origin};
use crate::social::refusals::{check_room, conflict, forbidden, invalid, not_found};
use crate::social::requests::{cancel_reminder, new_id, now_ms, remind, time_ms};
use crate::social::{Choice, Goods, Inventory, Item, Label, SocialGame, people};

const TIMER: &str = "listing";

pub(super) fn sell<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    sale: Sale<Choice<G>>,
) -> Outcome {
    let settings = G::settings(transaction.config());
    let lifetime = check_sale(&sale, &settings.listing_lifetime)?;
    let Sale { item, price, starting_bid, .. } = sale;
    let deposit = share_of(price.or(starting_bid).unwrap_or(0), settings.deposit_per_mille);
    let mut taken =
        economy::take(transaction, player, &Goods { money: deposit, items: vec![item] })?;
    let item = taken.items.remove(0);
    let id = new_id(transaction);
    remind::<G, Market>(transaction, (TIMER, id), lifetime, Message::End(id))?;

    // All are asked before any error is passed on, so that they are fetched together.
    let seller = people::person(transaction, player);
    let listed = transaction.count::<Listing<Item<G>>>(&Query::owner(player));
    mail::check_own_mailbox(transaction, player)?;
    check_room(listed?, settings.listings, "listings for one player")?;
    let Label { category, name } = G::Record::label(&item);
    let expires_ms = time_ms(transaction, lifetime);
    let lot = Lot {
        id,
        seller: seller?,
        item,
        category,
        name,
        price,
        bid: None,
        next_bid: starting_bid,
        expires_ms,
    };
    listings::put(transaction, Escrow { lot, deposit, bidder: None })
}

/// Returns how long it is listed.
fn check_sale<C>(sale: &Sale<C>, lifetimes: &RangeInclusive<Duration>) -> Result<Duration, Abort> {
    if let Some(price) = sale.price {
        check_amount(price, "a price")?;
    }
    if let Some(bid) = sale.starting_bid {
        check_amount(bid, "a starting bid")?;
    }
    match (sale.price, sale.starting_bid) {
        (None, None) => return Err(invalid("give a price, a starting bid or both")),
        (Some(price), Some(bid)) if bid >= price => {
            return Err(invalid("a starting bid must be below the price"));
        }
        _ => {}
    }
    let lifetime = sale.lifetime_s.map_or(*lifetimes.end(), Duration::from_secs);
    if !lifetimes.contains(&lifetime) {
        let (least, most) = (lifetimes.start().as_secs(), lifetimes.end().as_secs());
        return Err(invalid(format!("a listing lasts from {least} to {most} seconds")));
    }
    Ok(lifetime)
}

/// A listing whose time is up takes no request, even before its timer has fired.
fn open_current<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: u64,
) -> Result<Escrow<Item<G>>, Abort> {
    let now = now_ms(transaction);
    let escrow = listings::open(transaction, id)?.filter(|escrow| now < escrow.lot.expires_ms);
    escrow.ok_or_else(|| not_found("that listing has ended"))
}

fn open_for_buyer<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Result<Escrow<Item<G>>, Abort> {
    let room = mail::check_own_mailbox(transaction, player);
    let escrow = open_current(transaction, id)?;
    if escrow.lot.seller.id == player {
        return Err(forbidden("that is your own listing"));
    }
    room.map(|()| escrow)
}

pub(super) fn buy<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    let mut escrow = open_for_buyer(transaction, player, id)?;
    let price = escrow.lot.price.ok_or_else(|| conflict("that is sold only by auction"))?;
    pay(transaction, &mut escrow, player, price)?;
    settle(transaction, escrow)
}

pub(super) fn bid<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
    amount: u64,
) -> Outcome {
    check_amount(amount, "a bid")?;
    let settings = G::settings(transaction.config());
    let leading = transaction.count::<Listing<Item<G>>>(&Query::index("bidder").equal(player));
    let mut escrow = open_for_buyer(transaction, player, id)?;
    let least = escrow.lot.next_bid.ok_or_else(|| conflict("that is sold only at its price"))?;
    if escrow.lot.price.is_some_and(|price| amount >= price) {
        return Err(conflict("that reaches the price: buy it instead"));
    } else if amount < least {
        return Err(Abort::with_code(
            "bid_too_low",
            format!("the next bid must be at least {least}"),
        ));
    } else if escrow.bidder != Some(player) {
        check_room(leading?, settings.listings, "highest bids for one player")?;
    }
    pay(transaction, &mut escrow, player, amount)?;
    escrow.lot.next_bid = Some(amount + share_of(amount, settings.raise_per_mille).max(1));
    listings::put(transaction, escrow)
}

/// Makes `amount` the highest bid. A player who has that already pays only the difference.
fn pay<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    escrow: &mut Escrow<Item<G>>,
    player: EntityId,
    amount: u64,
) -> Outcome {
    if escrow.bidder != Some(player) {
        refund(transaction, escrow)?;
    }
    let due = amount - escrow.lot.bid.unwrap_or(0);
    economy::take(transaction, player, &Goods::of_money(due))?;
    escrow.bidder = Some(player);
    escrow.lot.bid = Some(amount);
    Ok(())
}

fn refund<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    escrow: &mut Escrow<Item<G>>,
) -> Outcome {
    if let Some((bidder, bid)) = escrow.bidder.take().zip(escrow.lot.bid.take()) {
        let letter = Letter::new(Origin::Refund, escrow.lot.name.clone(), Goods::of_money(bid));
        mail::deliver(transaction, bidder, letter)?;
    }
    Ok(())
}

pub(super) fn cancel<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: u64,
) -> Outcome {
    let mut escrow = open_current(transaction, id)?;
    if escrow.lot.seller.id != player {
        return Err(forbidden("that is not your listing"));
    }
    refund(transaction, &mut escrow)?;
    settle(transaction, escrow)
}

pub(super) fn end<G: SocialGame>(transaction: &mut Transaction<'_, G>, id: u64) -> Outcome {
    match listings::open(transaction, id)? {
        Some(escrow) => settle(transaction, escrow),
        None => Ok(()),
    }
}

/// Removes a listing, and hands out all that it holds.
fn settle<G: SocialGame>(transaction: &mut Transaction<'_, G>, escrow: Escrow<Item<G>>) -> Outcome {
    let Escrow { lot, deposit, bidder } = escrow;
    cancel_reminder::<G, Market>(transaction, (TIMER, lot.id))?;
    listings::remove(transaction, &lot)?;
    let seller = lot.seller.id;
    let item = Goods::of_item(lot.item);
    let Some((buyer, paid)) = bidder.zip(lot.bid) else {
        mail::deliver(transaction, seller, Letter::new(Origin::Unsold, lot.name, item))?;
        return economy::note_fee(transaction, seller, deposit);
    };
    let fee = share_of(paid, G::settings(transaction.config()).fee_per_mille);
    mail::deliver(transaction, buyer, Letter::new(Origin::Bought, lot.name.clone(), item))?;
    mail::deliver(
        transaction,
        seller,
        Letter::new(Origin::Sold, lot.name, Goods::of_money(paid - fee + deposit)),
    )?;
    economy::note_fee(transaction, seller, fee)
}
