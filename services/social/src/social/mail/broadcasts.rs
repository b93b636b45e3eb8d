//! Letters from the game to all. Each is stored once, and a player's copy is made when they next log in or check.

use worldmesh::{Abort, Channel, EntityId, Fields, Outcome, Query, Rules, Table, Transaction};

use super::sending::check_game_letter;
use super::{GameLetter, Letter, Mail, Message, Origin, mailbox};
use crate::social::refusals::check_room;
use crate::social::requests::{all_rows, put_for, remind};
use crate::social::{Item, SocialGame, Storable, address_of};

const MAX_BROADCASTS: u64 = 100;
/// Well below the engine's limit on a record's rows, so that no login fails for it. A fuller mailbox waits.
const MAX_LETTERS: u64 = 9000;

/// A row of the service's record.
#[derive(Fields)]
#[fields(name = "social_broadcast")]
struct Broadcast<I: Storable> {
    number: u64,
    letter: Option<GameLetter<I>>,
}

impl<I: Storable> Default for Broadcast<I> {
    fn default() -> Self {
        Self { number: 0, letter: None }
    }
}

/// The number of the last letter to all that a player has got, or that the service has sent.
#[derive(Default, Fields)]
#[fields(name = "social_last_broadcast")]
struct LastBroadcast {
    number: u64,
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    rules.table(Table::of::<Broadcast<Item<G>>>().key("number")).table(Table::of::<LastBroadcast>())
}

fn last_of<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    record: EntityId,
) -> Result<u64, Abort> {
    Ok(transaction.row::<LastBroadcast>(record, ())?.unwrap_or_default().number)
}

/// Sends a letter once to every character that plays within a letter's lifetime from now.
///
/// The service's record says the subject to the whole world, at which the client libraries check for it.
pub fn send_to_all<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    letter: GameLetter<Item<G>>,
) -> Outcome {
    check_game_letter(transaction, &letter)?;
    let service = address_of::<Mail>();
    if transaction.id() != service {
        return Ok(transaction.send_to::<Mail>(service, Message::SendToAll(letter))?);
    }
    let current = transaction.count::<Broadcast<Item<G>>>(&Query::owner(service));
    let number = last_of(transaction, service)? + 1;
    check_room(current?, MAX_BROADCASTS, "letters to all within one letter's lifetime")?;
    transaction.say(Channel::World, &letter.subject)?;
    transaction.put(service, LastBroadcast { number })?;
    transaction.put(service, Broadcast { number, letter: Some(letter) })?;
    let lifetime = G::settings(transaction.config()).letter_lifetime;
    remind::<G, Mail>(transaction, ("broadcast", number), lifetime, Message::EndBroadcast(number))
}

pub(super) fn end<G: SocialGame>(transaction: &mut Transaction<'_, G>, number: u64) -> Outcome {
    Ok(transaction.remove::<Broadcast<Item<G>>>(address_of::<Mail>(), number)?)
}

/// A login must not wait for a clerk, or fail with one. So these copies get no timer, and do not expire.
pub(super) fn fetch<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let service = address_of::<Mail>();
    let last = transaction.rows::<LastBroadcast>([(player, ()), (service, ())])?;
    let [got, sent] = [0, 1].map(|place| last[place].as_ref().map_or(0, |row| row.number));
    if got == sent {
        return Ok(());
    }
    let waiting = transaction.count::<Letter<Item<G>>>(&Query::owner(player));
    let new = all_rows::<G, Broadcast<Item<G>>>(
        transaction,
        Query::owner(service).at_least(got + 1).at_most(sent),
    )?;
    if waiting? > MAX_LETTERS {
        return Ok(());
    }
    for GameLetter { subject, text, goods } in new.into_iter().filter_map(|row| row.letter) {
        let letter = Letter::new(Origin::Game, subject, goods).with_text(text);
        let letter = mailbox::stamped(transaction, player, letter);
        put_for(transaction, player, letter)?;
    }
    Ok(transaction.put(player, LastBroadcast { number: sent })?)
}
