//! Tells friends who is playing. It asks the cluster, since a crash leaves no logout.

use std::time::Duration;

use worldmesh::{EntityId, Fields, Outcome, Transaction};

use super::{Contact, Friends, Message, Relation, with};
use crate::social::SocialGame;
use crate::social::requests::{all_rows, clerk_of, remind};

/// Friends hear of a login or a logout this long afterwards, so two who enter together find each other in the world.
const PRESENCE_DELAY: Duration = Duration::from_secs(2);
/// How often a player who is still on their way in or out is looked at again.
const PRESENCE_TRIES: u8 = 5;
/// A transaction has at most 16 records.
const FRIENDS_TOLD_AT_ONCE: usize = 12;

pub(super) fn note_change<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    is_online: bool,
) -> Outcome {
    let player = transaction.id();
    if transaction.query::<Contact>(&with(player, Relation::Friend).limit(1))?.rows.is_empty() {
        return Ok(());
    }
    // A message takes no lock, so no login or logout waits for a clerk.
    let message = Message::Note { player, is_online };
    Ok(transaction.send_to::<Friends>(clerk_of::<Friends>(player.0), message)?)
}

pub(super) fn schedule<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    is_online: bool,
) -> Outcome {
    let message = Message::Announce { player, is_online, tries: PRESENCE_TRIES };
    remind::<G, Friends>(transaction, ("presence", player.0), PRESENCE_DELAY, message)
}

/// Brings a player's own rows up to date, and has those friends told who are playing.
pub(super) fn announce<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    expected: bool,
    tries: u8,
) -> Outcome {
    transaction.open(player)?;
    let contacts = all_rows::<G, Contact>(transaction, with(player, Relation::Friend))?;
    let ids = Vec::from_iter(contacts.iter().map(|contact| contact.player).chain([player]));
    let mut found = transaction.players(&ids)?;
    let is_online = found.pop().is_some_and(|own| own.is_online);

    let mut playing = Vec::new();
    for (contact, friend) in contacts.into_iter().zip(found) {
        let is_there = friend.is_online;
        if is_there {
            playing.push(friend.id);
        }
        if is_online && contact.is_online != is_there {
            transaction.put(player, Contact { is_online: is_there, ..contact })?;
        }
    }
    // The clerk has others' news to read, so another record does the telling. It keeps one player's news in order.
    let herald = EntityId::named_in(Friends::NAME, &format!("herald of {}", transaction.id()));
    for friends in playing.chunks(FRIENDS_TOLD_AT_ONCE) {
        transaction.send_to::<Friends>(
            herald,
            Message::Tell { player, is_online, friends: friends.into() },
        )?;
    }
    if is_online != expected && tries > 0 {
        let again = Message::Announce { player, is_online: expected, tries: tries - 1 };
        remind::<G, Friends>(transaction, ("presence", player.0), PRESENCE_DELAY, again)?;
    }
    Ok(())
}

pub(super) fn tell<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    is_online: bool,
    friends: &[EntityId],
) -> Outcome {
    // Every record is asked for before the first error is passed on, so that they are locked in one go.
    let opened = Vec::from_iter(friends.iter().map(|&friend| transaction.open(friend).map(drop)));
    opened.into_iter().collect::<Result<(), _>>()?;
    for contact in transaction
        .rows::<Contact>(friends.iter().map(|&friend| (friend, player)))?
        .into_iter()
        .flatten()
    {
        if contact.relation == Relation::Friend && contact.is_online != is_online {
            transaction.put(contact.owner, Contact { is_online, ..contact })?;
        }
    }
    Ok(())
}
