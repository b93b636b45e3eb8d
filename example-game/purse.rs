//! A player's record: gold and items, which must never be lost or doubled.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Outcome, Random, RecordHooks, Transaction};

use crate::game::Example;
use crate::services::{SHOPPERS, SHOPPING_GUILDS};
use crate::social::leaderboards;
use crate::talk::{Event, Message};

/// No trade may leave a bag with more.
const BAG_SIZE: usize = 200;
pub const POTION_PRICE: u64 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ware {
    Pelt,
    Potion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub serial: u64,
    pub ware: Ware,
}

impl Item {
    /// The one that a player buys after `earlier` others.
    pub fn bought_potion(player: EntityId, earlier: u64) -> Self {
        let own = Random::seeded(player.0).bits();
        Self { serial: Random::seeded(own ^ earlier).bits(), ware: Ware::Potion }
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goods {
    pub gold: u64,
    pub items: Vec<Item>,
}

/// A trade, as the one who offers it sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub give: Goods,
    pub want: Goods,
}

/// From a client to its record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum PurseCommand {
    /// Replaces the player's last offer.
    Offer {
        to: EntityId,
        terms: Terms,
    },
    /// It names the terms again, so that they cannot be switched under it.
    Accept {
        from: EntityId,
        terms: Terms,
    },
    Drink(u64),
    /// From the apothecary, who is everywhere.
    BuyPotion,
    /// Changes nothing, and only asks for the reply.
    Count,
}

/// The reply to every request: what the purse holds afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    pub gold: u64,
    pub items: u32,
}

#[derive(Debug, Fields)]
pub struct Purse {
    #[field(owner, durable)]
    pub gold: u64,
    #[field(owner, durable)]
    pub items: Vec<Item>,
    /// These two tell an audit what has entered the game.
    #[field(durable)]
    pub potions_bought: u64,
    #[field(durable)]
    pub prizes_won: u64,
    #[field(durable)]
    pub matches_played: u64,
    /// Not durable, so making an offer costs no write.
    offer: Option<(EntityId, Terms)>,
}

impl Default for Purse {
    fn default() -> Self {
        Self {
            gold: 100,
            items: Vec::new(),
            potions_bought: 0,
            prizes_won: 0,
            matches_played: 0,
            offer: None,
        }
    }
}

impl Purse {
    fn add(&mut self, goods: &Goods) -> Outcome {
        self.gold = self.gold.checked_add(goods.gold).ok_or("that is too much gold")?;
        self.items.extend(&goods.items);
        Ok(())
    }

    pub fn swap(&mut self, give: &Goods, take: &Goods) -> Outcome {
        let too_poor = || Abort::with_code("not_enough_gold", "not enough gold");
        self.gold = self.gold.checked_sub(give.gold).ok_or_else(too_poor)?;
        for item in &give.items {
            let place = self.items.iter().position(|own| own == item).ok_or("an item is gone")?;
            self.items.remove(place);
        }
        self.add(take)?;
        if take.items.is_empty() || self.items.len() <= BAG_SIZE {
            Ok(())
        } else {
            Err("a bag is full".into())
        }
    }
}

impl RecordHooks<Example> for Purse {
    type Command = PurseCommand;
    /// Loot that has been picked up.
    type Message = Goods;

    fn logout(&mut self, _: &mut Transaction<'_, Example>) -> Outcome {
        self.offer = None;
        Ok(())
    }

    fn command_opens(&self, deal: &PurseCommand) -> Vec<EntityId> {
        match *deal {
            PurseCommand::Accept { from, .. } => vec![from],
            _ => Vec::new(),
        }
    }

    fn command(
        &mut self,
        transaction: &mut Transaction<'_, Example>,
        deal: PurseCommand,
    ) -> Outcome {
        let me = transaction.id();
        match deal {
            PurseCommand::Offer { to, terms } => {
                transaction.tell(to, Event::Offered(terms.clone()))?;
                self.offer = Some((to, terms));
            }
            // An error at any point undoes it all, in both purses.
            PurseCommand::Accept { from, terms } => {
                let other = transaction.open(from)?;
                other
                    .offer
                    .take_if(|offer| *offer == (me, terms.clone()))
                    .ok_or("there is no such offer")?;
                other.swap(&terms.give, &terms.want)?;
                self.swap(&terms.want, &terms.give)?;
                transaction.tell(from, Event::Traded)?;
            }
            PurseCommand::Drink(serial) => {
                let potion = Goods { gold: 0, items: vec![Item { serial, ware: Ware::Potion }] };
                self.swap(&potion, &Goods::default())?;
                transaction.send_to_body(me, Message::Heal(50))?;
            }
            PurseCommand::BuyPotion => {
                let potion =
                    Goods { gold: 0, items: vec![Item::bought_potion(me, self.potions_bought)] };
                self.swap(&Goods { gold: POTION_PRICE, items: Vec::new() }, &potion)?;
                self.potions_bought += 1;
                for board in [SHOPPERS, SHOPPING_GUILDS] {
                    leaderboards::submit(transaction, board, me, 1)?;
                }
            }
            PurseCommand::Count => {}
        }
        Ok(transaction.reply(Balance { gold: self.gold, items: self.items.len() as u32 })?)
    }

    /// The player is told from here, so only of what has been committed.
    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Example>,
        _: EntityId,
        loot: Goods,
    ) -> Outcome {
        self.add(&loot)?;
        Ok(transaction.tell(transaction.id(), Event::Looted(loot))?)
    }
}
