//! Where letters are kept, how many may be, and for how long. A mailbox has one timer, for the letter that expires next.

use std::time::Duration;

use worldmesh::{Abort, EntityId, Index, Outcome, Query, Refused, Rules, Table, Transaction};

use super::letters::{Letter, give_up};
use super::{Mail, Message};
use crate::social::refusals::check_room;
use crate::social::requests::{
    cancel_reminder, clerk_of, new_id, now_ms, put_for, remind, time_ms,
};
use crate::social::{Item, SocialGame};

const TIMER: &str = "mailbox";

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    let letters = Table::of::<Letter<Item<G>>>()
        .key("id")
        .index(Index::new("sender").ascending("addressee").ascending("sender"))
        .index(Index::new("expiry").ascending("addressee").ascending("expires_ms"))
        .index(Index::new("returns_to").ascending("returns_to"));
    rules.table(letters)
}

/// The record that owns the letters which that player's blocks have stopped, among those of other players.
pub fn holder_for(player: EntityId) -> EntityId {
    clerk_of::<Mail>(player.0)
}

fn count<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    query: Query,
) -> Result<u64, Refused> {
    transaction.count::<Letter<Item<G>>>(&query)
}

/// Without a sender, the letters that no player has written.
fn sent_to(player: EntityId, sender: Option<EntityId>) -> Query {
    Query::index("sender").equal(player).equal(sender)
}

fn full(why: &str) -> Abort {
    Abort::with_code("mailbox_full", why)
}

/// Whatever may bring a player a letter needs room for it first, and that letter is then never refused. What other
/// players have written does not count, so they cannot keep anyone out of the market.
pub(in crate::social) fn check_own_mailbox<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    if count(transaction, sent_to(player, None))? >= G::settings(transaction.config()).mailbox_size
    {
        return Err(full("your mailbox is full"));
    }
    Ok(())
}

/// Letters that a block has stopped count against their sender alone, just as unread ones would.
pub(super) fn check_room_for_letter<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    sender: EntityId,
    addressee: EntityId,
    has_goods: bool,
) -> Outcome {
    let settings = G::settings(transaction.config());
    // All are asked before any error is passed on, so that they are fetched together.
    let all = count(transaction, Query::owner(addressee));
    let from_no_player = count(transaction, sent_to(addressee, None));
    let from_sender = count(transaction, sent_to(addressee, Some(sender)));
    if has_goods {
        let under_way = count(transaction, Query::index("returns_to").equal(sender));
        check_own_mailbox(transaction, sender)?;
        check_room(
            under_way?,
            settings.mailbox_size,
            "letters with goods that wait to be collected",
        )?;
    }
    if all?.saturating_sub(from_no_player?) >= settings.mailbox_size {
        return Err(full("their mailbox is full"));
    }
    check_room(from_sender?, settings.letters_from_one, "letters from you in their mailbox")
}

pub(super) fn stamped<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    addressee: EntityId,
    letter: Letter<Item<G>>,
) -> Letter<Item<G>> {
    Letter { id: new_id(transaction), sent_ms: now_ms(transaction), addressee, ..letter }
}

/// Puts a letter that no player has written into a mailbox, however full that is.
pub(in crate::social) fn deliver<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    letter: Letter<Item<G>>,
) -> Outcome {
    let letter = stamped(transaction, player, letter);
    if letter.goods.is_empty() {
        let lifetime = G::settings(transaction.config()).letter_lifetime;
        keep_for(transaction, player, letter, lifetime)
    } else {
        put_for(transaction, player, letter)
    }
}

/// `owner` is the letter's addressee, or their [holder](holder_for).
pub(super) fn keep_for<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    owner: EntityId,
    mut letter: Letter<Item<G>>,
    lifetime: Duration,
) -> Outcome {
    let addressee = letter.addressee;
    letter.expires_ms = Some(time_ms(transaction, lifetime));
    if owner == addressee {
        put_for(transaction, owner, letter)?;
    } else {
        transaction.put(owner, letter)?;
    }
    set_timer(transaction, addressee)
}

type OwnedLetter<G> = (EntityId, Letter<Item<G>>);

fn next_to_expire<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<Option<OwnedLetter<G>>, Refused> {
    Ok(transaction.query(&Query::index("expiry").equal(player).at_least(0).limit(1))?.rows.pop())
}

fn set_timer<G: SocialGame>(transaction: &mut Transaction<'_, G>, player: EntityId) -> Outcome {
    cancel_reminder::<G, Mail>(transaction, (TIMER, player.0))?;
    let Some(due_ms) =
        next_to_expire(transaction, player)?.and_then(|(_, letter)| letter.expires_ms)
    else {
        return Ok(());
    };
    let delay = Duration::from_millis(due_ms.saturating_sub(now_ms(transaction)));
    remind::<G, Mail>(transaction, (TIMER, player.0), delay, Message::Expire { player, due_ms })
}

/// The letter that the timer was set for may have been collected since.
pub(super) fn expire<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    due_ms: u64,
) -> Outcome {
    transaction.open(player)?;
    if let Some((owner, letter)) = next_to_expire(transaction, player)?
        && letter.expires_ms <= Some(due_ms)
    {
        give_up(transaction, owner, letter)?;
    }
    set_timer(transaction, player)
}
