//! New letters, from a player or from the game.

use std::time::Duration;

use worldmesh::{Abort, EntityId, Outcome, Query, Transaction};

use super::letters::{self, HeldLetter, Letter, Origin};
use super::{Draft, GameLetter};
use crate::social::economy::{self, check_amount};
use crate::social::refusals::{check_room, check_text, invalid, limit};
use crate::social::requests::put_for;
use crate::social::{Choice, Item, SocialGame, friends, people};

const MAX_SUBJECT_BYTES: usize = 100;
const MAX_TEXT_BYTES: usize = 4000;

fn check_words(subject: &str, text: &str) -> Outcome {
    check_text(subject, MAX_SUBJECT_BYTES, "a subject")?;
    check_text(text, MAX_TEXT_BYTES, "a letter's text")
}

pub(super) fn check_game_letter<G: SocialGame>(
    transaction: &Transaction<'_, G>,
    letter: &GameLetter<Item<G>>,
) -> Outcome {
    let most = G::settings(transaction.config()).items_at_once;
    if letter.goods.items.len() as u64 > most {
        return Err(limit(most, "items at once"));
    } else if letter.goods.money > 0 {
        check_amount(letter.goods.money, "money")?;
    }
    check_words(&letter.subject, &letter.text)
}

/// Sends a player a letter from the game, however full their mailbox is. It opens their record.
pub fn send<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    letter: GameLetter<Item<G>>,
) -> Outcome {
    check_game_letter(transaction, &letter)?;
    let GameLetter { subject, text, goods } = letter;
    letters::deliver(transaction, player, Letter::new(Origin::Game, subject, goods).with_text(text))
}

pub(super) fn send_draft<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    draft: Draft<Choice<G>>,
) -> Outcome {
    let settings = G::settings(transaction.config());
    let lifetime = check_draft(&draft, settings.letter_lifetime)?;
    let goods = economy::take(transaction, player, &draft.goods)?;
    let [sender, addressee] = people::open_other(transaction, player, &draft.to)?;

    // All are asked before any error is passed on, so that they are fetched together.
    let waiting = letters::count(transaction, addressee.id);
    let room_for_returns =
        if goods.is_empty() { Ok(()) } else { check_room_for_returns(transaction, player) };
    let is_blocked = friends::check_blocks(transaction, player, addressee.id)?;
    room_for_returns?;
    if waiting? >= settings.mailbox_size {
        return Err(Abort::with_code("mailbox_full", "their mailbox is full"));
    }

    let mut letter =
        Letter::new(Origin::Player(sender), draft.subject, goods).with_text(draft.text);
    letter.cash_on_delivery = draft.cash_on_delivery;
    letter.returns_to = Some(player).filter(|_| !letter.goods.is_empty());
    letters::stamp(transaction, &mut letter);
    if !is_blocked {
        letters::set_expiry(transaction, addressee.id, &mut letter, lifetime)?;
        put_for(transaction, addressee.id, letter)?;
    } else if !letter.goods.is_empty() {
        letters::set_expiry(transaction, player, &mut letter, lifetime)?;
        transaction.put(player, HeldLetter { id: letter.id, to: addressee, letter })?;
    }
    Ok(())
}

/// Returns the letter's lifetime.
fn check_draft<C>(draft: &Draft<C>, longest: Duration) -> Result<Duration, Abort> {
    check_words(&draft.subject, &draft.text)?;
    if draft.cash_on_delivery > 0 {
        check_amount(draft.cash_on_delivery, "cash on delivery")?;
        if draft.goods.items.is_empty() || draft.goods.money > 0 {
            return Err(invalid("cash on delivery is for a letter with items, and no money"));
        }
    }
    match draft.lifetime_s.map(Duration::from_secs) {
        Some(lifetime) if lifetime.is_zero() || lifetime > longest => {
            Err(invalid(format!("a letter waits from 1 to {} seconds", longest.as_secs())))
        }
        lifetime => Ok(lifetime.unwrap_or(longest)),
    }
}

/// Each letter with goods may bring one back, so those that are under way have a limit too.
fn check_room_for_returns<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let delivered = transaction.count::<Letter<Item<G>>>(&Query::index("returns_to").equal(player));
    let held = transaction.count::<HeldLetter<Item<G>>>(&Query::owner(player));
    letters::check_own_mailbox(transaction, player)?;
    let most = G::settings(transaction.config()).mailbox_size;
    check_room(delivered? + held?, most, "letters with goods that wait to be collected")
}
