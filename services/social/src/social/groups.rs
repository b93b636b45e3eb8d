//! What parties and guilds have alike: invitations, and chat with a history.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Outcome, Query, Rules, Table, Transaction};

use super::people::person;
use super::refusals::{check_room, not_found};
use super::requests::{all_rows, cancel_reminder, now_ms, put_for, remind, time_ms, unless_off};
use super::{Person, Services, SocialGame, friends, guilds, pace, parties};

/// What an invitation is to.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Group {
    /// A party.
    #[default]
    Party,
    /// The guild of that name.
    Guild(String),
}

/// A row of the player who is invited.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_invitation")]
pub struct Invitation {
    /// The party or the guild.
    #[field(owner)]
    pub group: EntityId,
    /// Which of the two.
    #[field(owner)]
    pub to: Group,
    /// Who has invited.
    #[field(owner)]
    pub from: Person,
    /// When it ends, in milliseconds since 1970.
    #[field(owner)]
    pub expires_ms: u64,
}

/// A row of a party or a guild.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_line")]
pub struct ChatLine {
    /// It rises with each line.
    #[field(everyone)]
    pub number: u64,
    /// Who said it.
    #[field(everyone)]
    pub from: Person,
    /// Show it as text, and never as markup.
    #[field(everyone)]
    pub text: String,
    /// When, in milliseconds since 1970.
    #[field(everyone)]
    pub time_ms: u64,
}

pub(super) fn declare<G: SocialGame>(_: &Services<G>, rules: Rules<G>) -> Rules<G> {
    pace::declare(rules)
        .table(Table::of::<Invitation>().key("group"))
        .table(Table::of::<ChatLine>().key("number"))
}

/// Each invitation has a timer, with a clerk of its own service.
fn timer_topic(group: EntityId) -> String {
    format!("invitation to {group} for")
}

/// Gives `player` an invitation, unless they have blocked its sender, who is answered alike.
pub(super) fn invite<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    (group, to): (EntityId, Group),
    from: Person,
    lifetime: Duration,
) -> Outcome {
    let is_blocked = friends::check_blocks(transaction, from.id, player)?;
    if transaction.row::<Invitation>(player, group)?.is_none() {
        let waiting = transaction.count::<Invitation>(&Query::owner(player))?;
        check_room(
            waiting,
            G::settings(transaction.config()).pending,
            "invitations for one player",
        )?;
    }
    if is_blocked {
        return Ok(());
    }
    let expires_ms = time_ms(transaction, lifetime);
    let timer = (&timer_topic(group)[..], player.0);
    if to == Group::Party {
        let expiry = parties::Message::Expire { player, party: group, expires_ms };
        remind::<G, parties::Parties>(transaction, timer, lifetime, expiry)?;
    } else {
        let expiry = guilds::Message::Expire { player, guild: group, expires_ms };
        remind::<G, guilds::Guilds>(transaction, timer, lifetime, expiry)?;
    }
    put_for(transaction, player, Invitation { group, to, from, expires_ms })
}

/// Removes an invitation that still holds.
pub(super) fn take_invitation<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    group: EntityId,
) -> Outcome {
    let now = now_ms(transaction);
    let invitation = transaction.row::<Invitation>(player, group)?.filter(|it| now < it.expires_ms);
    remove(
        transaction,
        player,
        &invitation.ok_or_else(|| not_found("there is no such invitation"))?,
    )
}

/// Removes an invitation, if it is there.
pub(super) fn drop_invitation<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    group: EntityId,
) -> Outcome {
    match transaction.row(player, group)? {
        Some(invitation) => remove(transaction, player, &invitation),
        None => Ok(()),
    }
}

fn remove<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    invitation: &Invitation,
) -> Outcome {
    let timer = (&timer_topic(invitation.group)[..], player.0);
    match invitation.to {
        Group::Party => cancel_reminder::<G, parties::Parties>(transaction, timer)?,
        Group::Guild(_) => cancel_reminder::<G, guilds::Guilds>(transaction, timer)?,
    }
    Ok(transaction.remove::<Invitation>(player, invitation.group)?)
}

/// One that has been renewed since its timer fired ends later than `expires_ms`, and stays.
pub(super) fn expire_invitation<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    group: EntityId,
    expires_ms: u64,
) -> Outcome {
    if transaction.row::<Invitation>(player, group)?.is_some_and(|it| it.expires_ms <= expires_ms) {
        transaction.remove::<Invitation>(player, group)?;
    }
    Ok(())
}

pub(super) fn drop_invitations_from<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    from: EntityId,
) -> Outcome {
    let waiting = unless_off(transaction.count::<Invitation>(&Query::owner(player)))?;
    if waiting > 0 {
        for invitation in all_rows::<G, Invitation>(transaction, Query::owner(player))? {
            if invitation.from.id == from {
                remove(transaction, player, &invitation)?;
            }
        }
    }
    Ok(())
}

/// Adds a line to the chat of a group that the transaction has opened, and forgets what is too old.
pub(super) fn add_line<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    group: EntityId,
    speaker: EntityId,
    text: &str,
) -> Outcome {
    let from = person(transaction, speaker);
    let newest =
        transaction.query::<ChatLine>(&Query::owner(group).reversed().limit(1))?.rows.pop();
    let number = newest.map_or(0, |(_, line)| line.number + 1);
    if let Some(forgotten) = number.checked_sub(G::settings(transaction.config()).chat_history) {
        forget_lines(transaction, group, forgotten)?;
    }
    let time_ms = now_ms(transaction);
    Ok(transaction.put(group, ChatLine { number, from: from?, text: text.into(), time_ms })?)
}

/// Removes the lines up to that number.
pub(super) fn forget_lines<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    group: EntityId,
    last: u64,
) -> Result<(), Abort> {
    for line in all_rows::<G, ChatLine>(transaction, Query::owner(group).at_most(last))? {
        transaction.remove::<ChatLine>(group, line.number)?;
    }
    Ok(())
}
