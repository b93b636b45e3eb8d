//! New letters, from a player or from the game.

use std::time::Duration;

use worldmesh::{Abort, EntityId, Outcome, Transaction};

use super::{Draft, GameLetter, Letter, Origin, mailbox};
use crate::social::economy::{self, check_amount};
use crate::social::refusals::{check_text, invalid, limit};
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
    mailbox::deliver(transaction, player, Letter::new(Origin::Game, subject, goods).with_text(text))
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

    let has_goods = !goods.is_empty();
    let room = mailbox::check_room_for_letter(transaction, player, addressee.id, has_goods);
    let is_blocked = friends::check_blocks(transaction, player, addressee.id)?;
    room?;

    let letter = Letter {
        text: draft.text,
        cash_on_delivery: draft.cash_on_delivery,
        sender: Some(player),
        returns_to: has_goods.then_some(player),
        ..Letter::new(Origin::Player(sender), draft.subject, goods)
    };
    let letter = mailbox::stamped(transaction, addressee.id, letter);
    let owner = if is_blocked { mailbox::holder_for(addressee.id) } else { addressee.id };
    mailbox::keep_for(transaction, owner, letter, lifetime)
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
