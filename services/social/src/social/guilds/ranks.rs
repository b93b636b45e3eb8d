//! Ranks, and what each may do.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Outcome, Transaction, names};

use super::{Guild, Member, guild_of, members};
use crate::social::SocialGame;
use crate::social::economy::MAX_MONEY;
use crate::social::refusals::{conflict, forbidden, invalid, limit, not_found};

const MAX_RANKS: usize = 10;
const MAX_NAME_CHARS: usize = 24;

/// Something that a rank may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Right {
    /// Speak in the guild's chat.
    Chat,
    /// Put money and items in the bank.
    Deposit,
    /// Read the bank's log.
    ReadLog,
    /// Invite players, and review applications.
    Invite,
    /// Remove members of a lower rank.
    Kick,
    /// Move members among the lower ranks.
    Promote,
    /// Change the notice.
    EditNotice,
}

/// One of a guild's ranks. The leader has every right and no limit, whatever the first rank says.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rank {
    /// Its name.
    pub name: String,
    /// What it may do.
    pub rights: Vec<Right>,
    /// The money that a member may withdraw in a day, from midnight in UTC.
    pub daily_money: u64,
    /// The same for items.
    pub daily_items: u64,
}

impl Rank {
    /// Only the leader can withdraw, until they give a rank a limit.
    pub(super) fn first_three() -> Vec<Self> {
        use Right::*;
        let rank = |name: &str, rights: &[Right]| Self {
            name: name.into(),
            rights: rights.into(),
            ..Self::default()
        };
        let all = [Chat, Deposit, ReadLog, Invite, Kick, Promote, EditNotice];
        vec![rank("Leader", &all), rank("Officer", &all), rank("Member", &[Chat, Deposit, ReadLog])]
    }
}

/// A player's place in a guild that the transaction has locked, so that it holds until the commit.
pub(super) struct Membership {
    pub guild: EntityId,
    pub member: Member,
    pub rank: Rank,
}

impl Membership {
    pub fn of<G: SocialGame>(
        transaction: &mut Transaction<'_, G>,
        player: EntityId,
    ) -> Result<Self, Abort> {
        let none = || not_found("you are in no guild");
        let (id, member) = guild_of(transaction, player)?.ok_or_else(none)?;
        let guild = transaction.open_as::<Guild>(id)?;
        if guild.is_disbanded {
            return Err(none());
        }
        Ok(Self { guild: id, rank: guild.ranks[usize::from(member.rank)].clone(), member })
    }

    pub fn holding<G: SocialGame>(
        transaction: &mut Transaction<'_, G>,
        player: EntityId,
        right: Right,
    ) -> Result<Self, Abort> {
        let own = Self::of(transaction, player)?;
        if own.member.rank == 0 || own.rank.rights.contains(&right) {
            Ok(own)
        } else {
            Err(forbidden("your rank does not allow that"))
        }
    }

    pub fn leading<G: SocialGame>(
        transaction: &mut Transaction<'_, G>,
        player: EntityId,
    ) -> Result<Self, Abort> {
        let own = Self::of(transaction, player)?;
        if own.member.rank == 0 {
            Ok(own)
        } else {
            Err(forbidden("only the guild's leader can do that"))
        }
    }

    /// Another member, who must be of a lower rank.
    pub fn junior<G: SocialGame>(
        &self,
        transaction: &mut Transaction<'_, G>,
        player: EntityId,
    ) -> Result<Member, Abort> {
        match transaction.row::<Member>(self.guild, player)? {
            None => Err(not_found("they are not in the guild")),
            Some(member) if member.rank <= self.member.rank => {
                Err(forbidden("their rank is not below yours"))
            }
            Some(member) => Ok(member),
        }
    }
}

fn give_rank<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    guild: EntityId,
    mut member: Member,
    rank: u8,
) -> Outcome {
    member.rank = rank;
    Ok(transaction.put(guild, member)?)
}

pub(super) fn assign<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    member: EntityId,
    rank: u8,
) -> Outcome {
    let own = Membership::holding(transaction, player, Right::Promote)?;
    let member = own.junior(transaction, member)?;
    if usize::from(rank) >= transaction.open_as::<Guild>(own.guild)?.ranks.len() {
        return Err(not_found("there is no such rank"));
    } else if rank <= own.member.rank {
        return Err(forbidden("that rank is not below yours"));
    }
    give_rank(transaction, own.guild, member, rank)
}

pub(super) fn edit<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    place: u8,
    mut rank: Rank,
) -> Outcome {
    rank.name = names::check(&rank.name, MAX_NAME_CHARS)
        .map_err(|why| invalid(format!("a rank's name {why}")))?;
    if rank.daily_money.max(rank.daily_items) > MAX_MONEY {
        return Err(invalid(format!("a daily limit must be at most {MAX_MONEY}")));
    }
    rank.rights.sort_unstable();
    rank.rights.dedup();
    let id = Membership::leading(transaction, player)?.guild;
    let ranks = &mut transaction.open_as::<Guild>(id)?.ranks;
    match usize::from(place) {
        place if place < ranks.len() => ranks[place] = rank,
        place if place > ranks.len() => return Err(not_found("there is no such rank")),
        MAX_RANKS => return Err(limit(MAX_RANKS as u64, "ranks")),
        _ => ranks.push(rank),
    }
    Ok(())
}

pub(super) fn remove_lowest<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let id = Membership::leading(transaction, player)?.guild;
    let ranks = &mut transaction.open_as::<Guild>(id)?.ranks;
    if ranks.len() == 2 {
        return Err(conflict("a guild has at least two ranks"));
    }
    ranks.pop();
    let removed = ranks.len();
    match transaction.count::<Member>(&members::by_rank(id).equal(removed))? {
        0 => Ok(()),
        _ => Err(conflict("members still have that rank")),
    }
}

pub(super) fn hand_over<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    heir: EntityId,
) -> Outcome {
    let own = Membership::leading(transaction, player)?;
    let heir = own.junior(transaction, heir)?;
    crown(transaction, own.guild, heir)?;
    give_rank(transaction, own.guild, own.member, 1)
}

pub(super) fn take_over<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let own = Membership::of(transaction, player)?;
    let id = own.guild;
    let superiors = members::by_rank(id).at_most(i16::from(own.member.rank) - 1).limit(256);
    let superiors = transaction.query::<Member>(&superiors)?;
    let ids = Vec::from_iter(superiors.rows.iter().map(|(_, member)| member.player));
    for ((_, member), found) in superiors.rows.iter().zip(transaction.players(&ids)?) {
        // A deleted character has lost its name.
        if found.name.is_some() || member.name.is_empty() || superiors.next.is_some() {
            return Err(conflict("a member of a higher rank still has their character"));
        }
        members::remove(transaction, id, member.player)?;
    }
    crown(transaction, id, own.member)
}

fn crown<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    guild: EntityId,
    heir: Member,
) -> Outcome {
    transaction.open_as::<Guild>(guild)?.leader = heir.player;
    give_rank(transaction, guild, heir, 0)
}
