//! A guild's members: how they come, and leave.

use worldmesh::{
    Abort, EntityId, Fields, Index, Outcome, Query, Refused, Rules, Table, Transaction,
};

use super::ranks::{Membership, Right};
use super::{Guild, Reply, applications};
use crate::social::refusals::{check_room, conflict, not_found};
use crate::social::requests::{now_ms, reply_with_page, unless_off};
use crate::social::{Group, Item, SocialGame, Who, groups, people};

const ROSTER_ROWS: u32 = 200;

/// A row of a guild.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_guild_member")]
pub struct Member {
    guild: EntityId,
    /// Who.
    #[field(everyone)]
    pub player: EntityId,
    /// Their name when they joined.
    #[field(everyone)]
    pub name: String,
    /// A place in [`Guild::ranks`].
    #[field(everyone)]
    pub rank: u8,
    /// When they joined, in milliseconds since 1970.
    #[field(everyone)]
    pub joined_ms: u64,
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    let members = Table::of::<Member>()
        .key("player")
        .index(Index::new("player").ascending("player").unique())
        .index(Index::new("rank").ascending("guild").ascending("rank"));
    rules.table(members)
}

/// The guild that a player is in, with their row there. It locks nothing.
pub fn guild_of<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<Option<(EntityId, Member)>, Abort> {
    let page = transaction.query::<Member>(&Query::index("player").equal(player));
    Ok(unless_off(page.map(|page| page.rows))?.pop())
}

/// A guild's members. It locks nothing, and takes a query for each 256.
pub fn members_of<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    guild: EntityId,
) -> Result<Vec<EntityId>, Abort> {
    let mut members = Vec::new();
    let mut after = None;
    loop {
        let page =
            transaction.query::<Member>(&Query::owner(guild).after(after.as_deref()).limit(256))?;
        members.extend(page.rows.into_iter().map(|(_, member)| member.player));
        after = page.next;
        if after.is_none() {
            return Ok(members);
        }
    }
}

pub(super) fn by_rank(guild: EntityId) -> Query {
    Query::index("rank").equal(guild)
}

pub(super) fn count<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    guild: EntityId,
) -> Result<u64, Refused> {
    transaction.count::<Member>(&by_rank(guild))
}

pub(super) fn open_standing<'a, G: SocialGame>(
    transaction: &'a mut Transaction<'_, G>,
    id: EntityId,
) -> Result<&'a mut Guild, Abort> {
    match transaction.open_as::<Guild>(id) {
        Ok(guild) if !guild.is_disbanded && !guild.ranks.is_empty() => Ok(guild),
        Ok(_) | Err(Refused::NoRecord(_) | Refused::WrongKind { .. }) => {
            Err(not_found("there is no such guild"))
        }
        Err(refusal) => Err(refusal.into()),
    }
}

/// The player's record is locked too, so they join only one of two guilds that take them at once.
pub(super) fn admit<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    player: EntityId,
) -> Outcome {
    transaction.open(player)?;
    let guild = open_standing(transaction, id)?;
    let rank = if guild.leader == player { 0 } else { guild.ranks.len() as u8 - 1 };
    // All are asked before any error is passed on, so that they are fetched together.
    let size = count(transaction, id);
    let person = people::person(transaction, player);
    let invitation = groups::drop_invitation(transaction, player, id);
    let application = applications::withdraw(transaction, player, id);
    if guild_of(transaction, player)?.is_some() {
        return Err(conflict("a player can be in only one guild"));
    }
    check_room(size?, G::settings(transaction.config()).guild_size, "players in a guild")?;
    // Either would let them back in after a kick.
    invitation?;
    application?;
    let joined_ms = now_ms(transaction);
    transaction.put(id, Member { guild: id, player, name: person?.name, rank, joined_ms })?;
    Ok(transaction.add_watcher(id, player)?)
}

pub(super) fn remove<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    player: EntityId,
) -> Outcome {
    transaction.remove::<Member>(id, player)?;
    Ok(transaction.remove_watcher(id, player)?)
}

pub(super) fn invite<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    who: &Who,
) -> Outcome {
    let id = Membership::holding(transaction, player, Right::Invite)?.guild;
    let [host, guest] = people::open_other(transaction, player, who)?;
    let lifetime = G::settings(transaction.config()).guild_invitation_lifetime;
    if transaction.row::<Member>(id, guest.id)?.is_some() {
        return Err(conflict("they are in the guild already"));
    }
    let name = transaction.open_as::<Guild>(id)?.name.clone();
    groups::invite(transaction, guest.id, (id, Group::Guild(name)), host, lifetime)
}

pub(super) fn leave<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let own = Membership::of(transaction, player)?;
    if own.member.rank == 0 {
        return Err(conflict("a leader must hand the guild over, or disband it"));
    }
    remove(transaction, own.guild, player)
}

pub(super) fn kick<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    member: EntityId,
) -> Outcome {
    let own = Membership::holding(transaction, player, Right::Kick)?;
    own.junior(transaction, member)?;
    remove(transaction, own.guild, member)
}

pub(super) fn roster<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    after: Option<&str>,
) -> Outcome {
    let (id, _) = guild_of(transaction, player)?.ok_or_else(|| not_found("you are in no guild"))?;
    reply_with_page(transaction, ROSTER_ROWS, |transaction, rows| {
        let page = transaction.query::<Member>(&Query::owner(id).after(after).limit(rows))?;
        let members = Vec::from_iter(page.rows.iter().map(|(_, member)| member.player));
        let mut playing = people::presence(transaction, player, &members)?;
        playing.retain(|member| member.place.is_some());
        Ok(Reply::<Item<G>>::Roster { playing, next: page.next })
    })
}
