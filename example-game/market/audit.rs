//! Counts the gold and the items wherever they can be, and holds that to what has entered the game.

use std::collections::{BTreeMap, BTreeSet};

use worldmesh::testing::{Audit, Books, BooksError};
use worldmesh::{EntityId, Fields};

use super::Observations;
use crate::purse::{Item, POTION_PRICE, Purse};
use crate::social::friends::{Contact, Relation};
use crate::social::guilds::{BankEntry, BankItem, Member, Movement};
use crate::social::mail::{Letter, holder_for};
use crate::social::market::{Listing, Lot};
use crate::social::{Fees, Goods, Person, Settings};

/// Timers move goods while the store is read. So it is read until it is twice the same, and at most this often.
const MAX_READINGS: usize = 30;

/// One reading of the store.
#[derive(Default, PartialEq)]
struct Holdings {
    /// By where it is.
    gold: BTreeMap<&'static str, u64>,
    items: Vec<(Item, EntityId)>,
    /// The same for all that has entered the game.
    minted_gold: i128,
    minted_items: Vec<Item>,
    friendships: BTreeSet<[EntityId; 2]>,
    errors: Vec<String>,
}

pub fn audit(
    Observations { players, acknowledged }: &Observations,
    books: &mut Books<'_>,
) -> Result<Audit, BooksError> {
    let mut audit = Audit::default();
    let mut logged = BTreeSet::new();
    let mut guilds = BTreeSet::new();
    let mut parties = BTreeSet::new();
    for &player in players {
        for entry in books.transactions(player)? {
            logged.insert(entry.request);
            for party in entry.parties {
                guilds.extend(party.after.get::<u64>("money").map(|_| party.id));
                parties.extend(party.after.get::<Vec<Person>>("members").map(|_| party.id));
            }
        }
    }
    for (request, &count) in acknowledged {
        *audit.counts.entry(count.into()).or_default() += 1;
        if !logged.contains(request) {
            audit.errors.push(format!("request {request} was acknowledged, and is not in the log"));
        }
    }
    for &party in &parties {
        check_party(books, party, &mut audit.errors)?;
    }

    let mut holdings = Holdings::read(books, players, &guilds)?;
    for _ in 1..MAX_READINGS {
        if std::mem::replace(&mut holdings, Holdings::read(books, players, &guilds)?) == holdings {
            break;
        }
    }
    audit.transactions = logged.len() as u64;
    audit
        .counts
        .extend(holdings.gold.iter().map(|(place, &gold)| (format!("gold_in_{place}"), gold)));
    let counts = [
        ("items_in_all", holdings.items.len()),
        ("guilds", guilds.len()),
        ("parties", parties.len()),
        ("friendships", holdings.friendships.len() / 2),
    ];
    audit.counts.extend(counts.map(|(name, count)| (name.into(), count as u64)));
    audit.errors.extend(holdings.check());
    Ok(audit)
}

fn check_party(
    books: &mut Books<'_>,
    id: EntityId,
    errors: &mut Vec<String>,
) -> Result<(), BooksError> {
    let party = books.record(id)?.unwrap_or_default();
    let members: Vec<Person> = party.get("members").unwrap_or_default();
    let has_leader = members.iter().any(|member| Some(member.id) == party.get("leader"));
    if !members.is_empty() && !has_leader || members.len() as u64 > Settings::default().party_size {
        errors.push(format!("party {id} is too large, or its leader is no member"));
    }
    Ok(())
}

impl Holdings {
    fn read(
        books: &mut Books<'_>,
        players: &[EntityId],
        guilds: &BTreeSet<EntityId>,
    ) -> Result<Self, BooksError> {
        let mut holdings = Self::default();
        for &player in players {
            holdings.read_player(books, player)?;
        }
        for &guild in guilds {
            holdings.read_guild(books, guild)?;
        }
        Ok(holdings)
    }

    fn add(&mut self, place: &'static str, holder: EntityId, goods: Goods<Item>) {
        *self.gold.entry(place).or_default() += goods.money;
        self.items.extend(goods.items.into_iter().map(|item| (item, holder)));
    }

    fn read_player(&mut self, books: &mut Books<'_>, player: EntityId) -> Result<(), BooksError> {
        let Some(purse) = books.record(player)? else { return Ok(()) };
        let [money, bought, prizes] =
            ["gold", "potions_bought", "prizes_won"].map(|field| purse.get(field).unwrap_or(0u64));
        self.minted_gold +=
            i128::from(Purse::default().gold + prizes) - i128::from(bought * POTION_PRICE);
        self.minted_items.extend((0..bought).map(|earlier| Item::bought_potion(player, earlier)));
        self.add("purses", player, Goods { money, items: purse.get("items").unwrap_or_default() });

        for letter in books.rows(Letter::<Item>::NAME, player)? {
            self.add("letters", player, letter.get("goods").unwrap_or_default());
        }
        for held in books.rows(Letter::<Item>::NAME, holder_for(player))? {
            if held.get("addressee") == Some(player) {
                self.add("held_letters", player, held.get("goods").unwrap_or_default());
            }
        }
        for listing in books.rows(Listing::<Item>::NAME, player)? {
            let Some(lot) = listing.get::<Lot<Item>>("lot") else { continue };
            let money = listing.get("deposit").unwrap_or(0) + lot.bid.unwrap_or(0);
            self.add("escrow", player, Goods { money, items: vec![lot.item] });
        }
        for fees in books.rows(Fees::NAME, player)? {
            self.add("fees", player, Goods::of_money(fees.get("paid").unwrap_or(0)));
        }
        for contact in books.rows(Contact::NAME, player)? {
            if contact.get("relation") == Some(Relation::Friend) {
                self.friendships.insert([player, contact.get("player").unwrap_or_default()]);
            }
        }
        Ok(())
    }

    fn read_guild(&mut self, books: &mut Books<'_>, id: EntityId) -> Result<(), BooksError> {
        let guild = books.record(id)?.unwrap_or_default();
        let money = guild.get("money").unwrap_or(0);
        let items = Vec::from_iter(
            books
                .rows(BankItem::<Item>::NAME, id)?
                .iter()
                .filter_map(|row| row.get::<Item>("item")),
        );

        let mut logged = (0, 0);
        for entry in books.rows(BankEntry::<Item>::NAME, id)? {
            let Some(Movement::<Item> { is_deposit, goods, .. }) = entry.get("movement") else {
                continue;
            };
            let sign = if is_deposit { 1 } else { -1 };
            logged.0 += sign * i128::from(goods.money);
            logged.1 += sign * goods.items.len() as i128;
        }
        if logged != (money.into(), items.len() as i128) {
            self.errors.push(format!("the bank of guild {id} does not hold what its log says"));
        }

        let members = books.rows(Member::NAME, id)?;
        let leaders = members.iter().filter(|member| member.get("rank") == Some(0));
        let leaders = Vec::from_iter(leaders.map(|member| member.get::<EntityId>("player")));
        if guild.get("is_disbanded") == Some(false) && leaders != [guild.get("leader")] {
            self.errors.push(format!("guild {id} does not have exactly one leader"));
        }
        self.add("banks", id, Goods { money, items });
        Ok(())
    }

    fn check(mut self) -> Vec<String> {
        let gold: u64 = self.gold.values().sum();
        if i128::from(gold) != self.minted_gold {
            self.errors
                .push(format!("the store has {gold} gold, and should have {}", self.minted_gold));
        }
        self.items.sort();
        self.minted_items.sort();
        if !self.items.iter().map(|(item, _)| item).eq(&self.minted_items) {
            let (found, minted) = (self.items.len(), self.minted_items.len());
            self.errors.push(format!(
                "the store's {found} items are not the {minted} that it should have"
            ));
        }
        for &[one, other] in &self.friendships {
            if !self.friendships.contains(&[other, one]) {
                self.errors.push(format!(
                    "player {one} has {other} for a friend, but not the other way round"
                ));
            }
        }
        self.errors
    }
}
