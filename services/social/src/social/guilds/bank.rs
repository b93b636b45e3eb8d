//! A guild's bank, its daily limits and its log.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Outcome, Query, Rules, Table, Transaction};

use super::ranks::{Membership, Right};
use super::{Guild, Reply};
use crate::social::economy::{self, MAX_MONEY};
use crate::social::refusals::{invalid, limit, not_found};
use crate::social::requests::{PAGE_ROWS, new_id, now_ms, reply_with_page};
use crate::social::{Choice, Goods, Item, Offer, Person, SocialGame, Storable};

/// Older entries are only in the audit log.
const LOG_ENTRIES: u64 = 5000;
const DAY_MS: u64 = 24 * 3600 * 1000;

/// A row of a guild: an item in its bank.
#[derive(Debug, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_bank_item")]
pub struct BankItem<I: Storable> {
    /// What a withdrawal names it by.
    #[field(everyone)]
    pub id: u64,
    /// It is there in every stored row.
    #[field(everyone)]
    pub item: Option<I>,
}

/// A deposit or a withdrawal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Movement<I> {
    /// By whom.
    pub by: Person,
    /// Which of the two.
    pub is_deposit: bool,
    /// Of what.
    pub goods: Goods<I>,
    /// When, in milliseconds since 1970.
    pub time_ms: u64,
}

/// A row of a guild: an entry in its bank's log.
#[derive(Debug, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_bank_entry")]
pub struct BankEntry<I: Storable> {
    /// It rises with each entry.
    pub number: u64,
    /// It is there in every stored row.
    pub movement: Option<Movement<I>>,
}

impl<I: Storable> Default for BankItem<I> {
    fn default() -> Self {
        Self { id: 0, item: None }
    }
}

impl<I: Storable> Default for BankEntry<I> {
    fn default() -> Self {
        Self { number: 0, movement: None }
    }
}

/// What a player has withdrawn on one day. It is the player's row, so leaving and joining again does not reset it.
#[derive(Default, Fields)]
#[fields(name = "social_bank_withdrawn")]
struct Withdrawn {
    day: u64,
    money: u64,
    items: u64,
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    rules
        .table(Table::of::<BankItem<Item<G>>>().key("id"))
        .table(Table::of::<BankEntry<Item<G>>>().key("number"))
        .table(Table::of::<Withdrawn>())
}

pub(super) fn deposit<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    offer: &Offer<Choice<G>>,
) -> Outcome {
    let own = Membership::holding(transaction, player, Right::Deposit)?;
    let id = own.guild;
    let goods = economy::take(transaction, player, offer)?;
    let guild = transaction.open_as::<Guild>(id)?;
    guild.money += goods.money;
    if guild.money > MAX_MONEY {
        return Err(limit(MAX_MONEY, "in a bank's money"));
    }
    let size = G::settings(transaction.config()).bank_size;
    let count = goods.items.len() as u64;
    if count > 0 && transaction.count::<BankItem<Item<G>>>(&Query::owner(id))? + count > size {
        return Err(limit(size, "items in a bank"));
    }
    for item in &goods.items {
        let row = BankItem { id: new_id(transaction), item: Some(item.clone()) };
        transaction.put(id, row)?;
    }
    write_log(transaction, own, true, goods)
}

pub(super) fn withdraw<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    wanted: &Offer<u64>,
) -> Outcome {
    let most = G::settings(transaction.config()).items_at_once;
    if wanted.items.len() as u64 > most {
        return Err(limit(most, "items at once"));
    }
    let own = Membership::of(transaction, player)?;
    let id = own.guild;
    if own.member.rank > 0 {
        count_against_limits(transaction, &own, wanted)?;
    }
    let guild = transaction.open_as::<Guild>(id)?;
    let too_little = || Abort::with_code("not_enough_money", "the bank has less than that");
    guild.money = guild.money.checked_sub(wanted.money).ok_or_else(too_little)?;

    let mut goods = Goods::of_money(wanted.money);
    let rows =
        transaction.rows::<BankItem<Item<G>>>(wanted.items.iter().map(|&item| (id, item)))?;
    for (place, (item_id, row)) in wanted.items.iter().zip(rows).enumerate() {
        if wanted.items[..place].contains(item_id) {
            return Err(invalid("an item is named twice"));
        }
        goods.items.push(
            row.and_then(|row| row.item)
                .ok_or_else(|| not_found("that item is not in the bank"))?,
        );
        transaction.remove::<BankItem<Item<G>>>(id, item_id)?;
    }
    economy::give(transaction, player, goods.clone())?;
    write_log(transaction, own, false, goods)
}

fn count_against_limits<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    own: &Membership,
    wanted: &Offer<u64>,
) -> Outcome {
    let player = own.member.player;
    let today = now_ms(transaction) / DAY_MS;
    let so_far = transaction.row::<Withdrawn>(player, ())?.filter(|it| it.day >= today);
    let mut withdrawn = so_far.unwrap_or(Withdrawn { day: today, money: 0, items: 0 });
    let (daily_money, daily_items) = (own.rank.daily_money, own.rank.daily_items);
    let items = wanted.items.len() as u64;
    if wanted.money > daily_money.saturating_sub(withdrawn.money)
        || items > daily_items.saturating_sub(withdrawn.items)
    {
        let why =
            format!("your rank may withdraw {daily_money} in money and {daily_items} items a day");
        return Err(Abort::with_code("daily_limit", why));
    }
    withdrawn.money += wanted.money;
    withdrawn.items += items;
    Ok(transaction.put(player, withdrawn)?)
}

fn write_log<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    own: Membership,
    is_deposit: bool,
    goods: Goods<Item<G>>,
) -> Outcome {
    if goods.is_empty() {
        return Err(invalid("name some money or an item"));
    }
    let Membership { guild, member, .. } = own;
    let newest = transaction
        .query::<BankEntry<Item<G>>>(&Query::owner(guild).reversed().limit(1))?
        .rows
        .pop();
    let number = newest.map_or(0, |(_, entry)| entry.number + 1);
    if let Some(oldest) = number.checked_sub(LOG_ENTRIES) {
        transaction.remove::<BankEntry<Item<G>>>(guild, oldest)?;
    }
    let by = Person { id: member.player, name: member.name };
    let movement = Movement { by, is_deposit, goods, time_ms: now_ms(transaction) };
    Ok(transaction.put(guild, BankEntry { number, movement: Some(movement) })?)
}

pub(super) fn read_log<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    after: Option<&str>,
) -> Outcome {
    let id = Membership::holding(transaction, player, Right::ReadLog)?.guild;
    reply_with_page(transaction, PAGE_ROWS, |transaction, rows| {
        let page = transaction
            .query::<BankEntry<Item<G>>>(&Query::owner(id).reversed().after(after).limit(rows))?;
        let entries = page.rows.into_iter().filter_map(|(_, entry)| entry.movement).collect();
        Ok(Reply::Log { entries, next: page.next })
    })
}

/// Removes some of the log. Returns whether any is left.
pub(super) fn forget_log<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    guild: EntityId,
) -> Result<bool, Abort> {
    let page = transaction.query::<BankEntry<Item<G>>>(&Query::owner(guild).limit(100))?;
    for (_, entry) in page.rows {
        transaction.remove::<BankEntry<Item<G>>>(guild, entry.number)?;
    }
    Ok(page.next.is_some())
}
