//! Friends, parties, guilds, mail, the market and leaderboards, with this game's gold and items.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, EntityId, Fields, Journey, Outcome, Point, Rules, SettingError, Transaction,
};

use crate::game::{CRYPT, Config, DOOR, Example};
use crate::purse::{Goods, Item, Purse, Ware};
use crate::social::leaderboards::{Board, Keep, Placing};
use crate::social::{
    self, Inventory, Label, Request, Services, Settings, SocialGame, guilds, mail,
};

/// The leaderboards: monsters slain in a week, potions bought in a minute, and the same for guilds and for ever.
pub const HUNTERS: &str = "hunters";
pub const SHOPPERS: &str = "shoppers";
pub const SHOPPING_GUILDS: &str = "shopping guilds";

const GUILD_PRICE: u64 = 20;
const POSTAGE: u64 = 1;

pub fn declare(rules: Rules<Example>, config: &Config) -> Result<Rules<Example>, SettingError> {
    let services =
        Services::new(config).friends().parties().guilds().mail().market().leaderboards();
    services.pool("social").add_to(rules)
}

/// What a party sees of its members.
#[derive(Debug, Default, Fields, Serialize, Deserialize)]
pub struct Vitals {
    health: u32,
}

impl SocialGame for Example {
    type PartyFields = Vitals;

    fn settings(_: &Config) -> Settings {
        Settings {
            // So short that a visitor sees an auction end, and a season.
            listing_lifetime: Duration::from_secs(5)..=Duration::from_secs(48 * 3600),
            boards: vec![
                Board::new(HUNTERS, Keep::Sum).seasons("0 4 * * MON", "UTC", 3),
                Board::new(SHOPPERS, Keep::Sum).seasons("20 * * * * *", "UTC", 3),
                Board::new(SHOPPING_GUILDS, Keep::Sum).for_guilds(),
            ],
            deposit_per_mille: 100,
            ..Settings::default()
        }
    }

    fn price(
        _: &mut Transaction<'_, Self>,
        _: EntityId,
        request: &Request<u64>,
    ) -> Result<u64, Abort> {
        Ok(match request {
            Request::Guilds(guilds::Request::Found(_)) => GUILD_PRICE,
            Request::Mail(mail::Request::Send(_)) => POSTAGE,
            _ => 0,
        })
    }

    fn party_journey(
        _: &mut Transaction<'_, Self>,
        _: EntityId,
        destination: &str,
    ) -> Result<Journey, Abort> {
        match destination {
            CRYPT => Ok(Journey::to(CRYPT, Point::at(DOOR[0], DOOR[1]))),
            _ => Err(Abort::with_code("not_found", "a party can travel only to the crypt")),
        }
    }

    fn reward(
        transaction: &mut Transaction<'_, Self>,
        placing: &Placing,
    ) -> Result<social::Goods<Item>, Abort> {
        let prize = if placing.board == HUNTERS { 60 } else { 3 } / placing.standing.rank;
        transaction.open(placing.player)?.prizes_won += prize;
        Ok(social::Goods::of_money(prize))
    }
}

impl Inventory for Purse {
    type Item = Item;
    /// An item's serial.
    type Choice = u64;

    fn take_money(&mut self, gold: u64) -> Outcome {
        self.swap(&Goods { gold, items: Vec::new() }, &Goods::default())
    }

    fn give_money(&mut self, gold: u64) -> Outcome {
        self.swap(&Goods::default(), &Goods { gold, items: Vec::new() })
    }

    fn take_item(&mut self, &serial: &u64) -> Result<Item, Abort> {
        let place = self.items.iter().position(|item| item.serial == serial);
        Ok(self.items.remove(place.ok_or("an item is gone")?))
    }

    fn give_item(&mut self, item: Item) -> Outcome {
        self.swap(&Goods::default(), &Goods { gold: 0, items: vec![item] })
    }

    fn label(item: &Item) -> Label {
        let (category, name) = match item.ware {
            Ware::Pelt => ("hides", "Rough Pelt"),
            Ware::Potion => ("potions", "Healing Potion"),
        };
        Label { category: category.into(), name: name.into() }
    }
}
