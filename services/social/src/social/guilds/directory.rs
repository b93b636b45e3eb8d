//! Which guilds there are: founding, searching and disbanding.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, EntityId, Fields, Index, Outcome, Query, Refused, Rules, Table, Transaction, names,
};

use super::ranks::{Membership, Rank};
use super::{BankItem, Guild, Guilds, Member, Message, Reply, bank, members};
use crate::social::refusals::{conflict, invalid};
use crate::social::requests::{PAGE_ROWS, clerk_of};
use crate::social::{Item, SocialGame, groups, pace};

const MAX_NAME_CHARS: usize = 32;

/// A guild's one row, by which it is found.
#[derive(Default, Fields)]
#[fields(name = "social_guild_name")]
struct GuildName {
    name: String,
    /// The two forms in which names are compared, as for characters.
    likeness: String,
    cased_likeness: String,
}

/// What a search tells of a guild.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// Its id.
    pub id: EntityId,
    /// Its name.
    pub name: String,
    /// How many members it has.
    pub members: u64,
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    let names = Table::of::<GuildName>()
        .index(Index::new("name").folded("name"))
        .index(Index::new("likeness").ascending("likeness").unique())
        .index(Index::new("cased_likeness").ascending("cased_likeness").unique());
    rules.table(names)
}

pub(super) fn found<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    name: &str,
) -> Outcome {
    let name = names::check(name, MAX_NAME_CHARS)
        .map_err(|why| invalid(format!("a guild's name {why}")))?;
    let (id, guild) = transaction.create::<Guild>()?;
    *guild = Guild {
        name: name.clone(),
        leader: player,
        ranks: Rank::first_three(),
        ..Guild::default()
    };
    let paced = pace::NEW_GUILDS.keep(transaction, player);
    members::admit(transaction, id, player)?;
    paced?;
    let [likeness, cased_likeness] = names::likenesses(&name);
    match transaction.put(id, GuildName { name, likeness, cased_likeness }) {
        Err(Refused::Duplicate { .. }) => {
            Err(Abort::with_code("name_taken", "a guild has that name, or one that looks like it"))
        }
        outcome => Ok(outcome?),
    }
}

pub(super) fn search<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    name: &str,
    after: Option<&str>,
) -> Outcome {
    let page = transaction
        .query::<GuildName>(&Query::index("name").prefix(name).after(after).limit(PAGE_ROWS))?;
    // All are counted before any error is passed on, so that the counts are fetched together.
    let sizes = Vec::from_iter(page.rows.iter().map(|&(id, _)| members::count(transaction, id)));
    let mut guilds = Vec::new();
    for ((id, row), members) in page.rows.into_iter().zip(sizes) {
        guilds.push(Summary { id, name: row.name, members: members? });
    }
    Ok(transaction.reply(Reply::<Item<G>>::Guilds { guilds, next: page.next })?)
}

pub(super) fn disband<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Outcome {
    let id = Membership::leading(transaction, player)?.guild;
    let items = transaction.count::<BankItem<Item<G>>>(&Query::owner(id))?;
    let guild = transaction.open_as::<Guild>(id)?;
    if guild.money > 0 || items > 0 {
        return Err(conflict("empty the bank first"));
    }
    guild.is_disbanded = true;
    transaction.remove::<GuildName>(id, ())?;
    groups::forget_lines(transaction, id, u64::MAX)?;
    dissolve(transaction, id)
}

/// Removes as many of a disbanded guild's rows as one transaction can, and has a clerk go on.
pub(super) fn dissolve<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
) -> Outcome {
    if !transaction.open_as::<Guild>(id)?.is_disbanded {
        return Err(conflict("that guild has not been disbanded"));
    }
    let page = transaction.query::<Member>(&Query::owner(id).limit(200))?;
    let has_more = page.next.is_some() || bank::forget_log(transaction, id)?;
    for (_, member) in page.rows {
        members::remove(transaction, id, member.player)?;
    }
    if has_more {
        transaction.send_to::<Guilds>(clerk_of::<Guilds>(id.0), Message::Dissolve(id))?;
    }
    Ok(())
}
