//! Players who want to join a guild.

use worldmesh::{EntityId, Fields, Index, Outcome, Query, Rules, Table, Transaction};

use super::ranks::{Membership, Right};
use super::{Guilds, Message, Reply, guild_of, members};
use crate::social::refusals::{check_room, check_text, conflict, not_found};
use crate::social::requests::{cancel_reminder, remind, time_ms};
use crate::social::{Item, SocialGame, pace, people};

const MAX_TEXT_BYTES: usize = 300;
/// For one player at a time.
const MAX_APPLICATIONS: u64 = 10;

/// A row of a guild. If the guild is disbanded, it stays until it expires or is withdrawn.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_guild_application")]
pub struct Application {
    /// Who.
    #[field(everyone)]
    pub player: EntityId,
    /// Their name.
    #[field(everyone)]
    pub name: String,
    /// What they have written.
    #[field(everyone)]
    pub text: String,
    /// When it ends, in milliseconds since 1970.
    #[field(everyone)]
    pub expires_ms: u64,
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    rules.table(
        Table::of::<Application>().key("player").index(Index::new("player").ascending("player")),
    )
}

fn made_by(player: EntityId) -> Query {
    Query::index("player").equal(player)
}

fn timer_topic(guild: EntityId) -> String {
    format!("application to {guild} by")
}

pub(super) fn apply<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    guild: EntityId,
    text: String,
) -> Outcome {
    check_text(&text, MAX_TEXT_BYTES, "an application")?;
    members::open_standing(transaction, guild)?;
    let settings = G::settings(transaction.config());
    let lifetime = settings.guild_invitation_lifetime;
    let expires_ms = time_ms(transaction, lifetime);
    remind::<G, Guilds>(
        transaction,
        (&timer_topic(guild), player.0),
        lifetime,
        Message::Expire { player, guild, expires_ms },
    )?;

    // All are asked before any error is passed on, so that they are fetched together.
    let person = people::person(transaction, player);
    let waiting = transaction.count::<Application>(&Query::owner(guild));
    let own = transaction.query::<Application>(&made_by(player));
    let paced = pace::APPLICATIONS.keep(transaction, player);
    if guild_of(transaction, player)?.is_some() {
        return Err(conflict("a player can be in only one guild"));
    }
    let own = own?.rows;
    if own.iter().any(|&(applied_to, _)| applied_to == guild) {
        return Err(conflict("you have applied there already"));
    }
    check_room(own.len() as u64, MAX_APPLICATIONS, "applications by one player")?;
    check_room(waiting?, settings.pending, "applications to one guild")?;
    paced?;
    Ok(transaction.put(guild, Application { player, name: person?.name, text, expires_ms })?)
}

pub(super) fn list<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let own = transaction.query::<Application>(&made_by(player))?.rows;
    let guilds = own.into_iter().map(|(guild, _)| guild).collect();
    Ok(transaction.reply(Reply::<Item<G>>::Applications(guilds))?)
}

/// Removes an application, if it is there.
pub(super) fn withdraw<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    guild: EntityId,
) -> Outcome {
    if transaction.row::<Application>(guild, player)?.is_some() {
        cancel_reminder::<G, Guilds>(transaction, (&timer_topic(guild), player.0))?;
        transaction.remove::<Application>(guild, player)?;
    }
    Ok(())
}

pub(super) fn review<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    applicant: EntityId,
    accept: bool,
) -> Outcome {
    let guild = Membership::holding(transaction, player, Right::Invite)?.guild;
    transaction
        .row::<Application>(guild, applicant)?
        .ok_or_else(|| not_found("there is no such application"))?;
    if accept {
        members::admit(transaction, guild, applicant)
    } else {
        withdraw(transaction, applicant, guild)
    }
}

pub(super) fn expire<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    guild: EntityId,
    expires_ms: u64,
) -> Outcome {
    if transaction.row::<Application>(guild, player)?.is_some_and(|it| it.expires_ms <= expires_ms)
    {
        transaction.remove::<Application>(guild, player)?;
    }
    Ok(())
}
