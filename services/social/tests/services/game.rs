//! A game with every service.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::*;
use worldmesh_social::leaderboards::{Board, Keep, Placing};
use worldmesh_social::{
    Goods, Inventory, Label, Request, Services, Settings, SocialGame, address_of, guilds, mail,
};

pub const GOLD: u64 = 1000;
pub const BAG_SIZE: usize = 30;
pub const CAVE: &str = "cave";

pub struct Realm;

#[derive(Serialize, Deserialize)]
pub struct Config {
    party_size: u64,
    guild_size: u64,
    mailbox_size: u64,
    letters_from_one: u64,
    fee_per_mille: u16,
    requests_per_minute: u32,
    postage: u64,
    season: String,
    has_friends: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            party_size: 5,
            guild_size: 1000,
            mailbox_size: 100,
            letters_from_one: 100,
            fee_per_mille: 50,
            requests_per_minute: 60_000,
            postage: 0,
            season: "0 0 * * MON".into(),
            has_friends: true,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Thing {
    pub serial: u64,
    pub name: String,
    pub lore: String,
}

pub fn thing(serial: u64, name: &str) -> Thing {
    Thing { serial, name: name.into(), lore: String::new() }
}

#[derive(Default, Fields)]
struct Hero {
    #[field(everyone)]
    health: u32,
    secret: u32,
}

#[derive(Debug, Default, PartialEq, Fields, Serialize, Deserialize)]
pub struct Vitals {
    pub health: u32,
}

#[derive(Fields)]
pub struct Bag {
    #[field(owner, durable)]
    pub gold: u64,
    #[field(owner, durable)]
    pub things: Vec<Thing>,
}

impl Default for Bag {
    fn default() -> Self {
        Self { gold: GOLD, things: Vec::new() }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Grant(Goods<Thing>),
    /// Makes so many players from that id on, who all join this player's guild.
    Recruit {
        first: u64,
        count: u64,
        guild: EntityId,
    },
    Join(EntityId),
}

impl Game for Realm {
    type Config = Config;
    type Command = i64;
    type Message = ();
    type Event = ();
    type Record = Bag;

    fn rules(&self, config: &Config) -> Result<Rules<Self>, SettingError> {
        let cave = Space::instance(CAVE, Rect::from_units([0.0, 0.0, 100.0, 100.0]));
        let rules = Rules::new(8.0).kind(Kind::of::<Hero>()).space(cave);
        let services =
            Services::new(config).parties().guilds().market().leaderboards().pool("social");
        if config.has_friends { services.friends() } else { services }.add_to(rules)
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Hero { health: 77, secret: 1 }, player.random().point_in(bounds))
    }
}

impl BodyHooks<Realm> for Hero {
    fn command(&mut self, body: &mut Body<'_, Realm>, score: i64) -> Outcome {
        worldmesh_social::leaderboards::submit_from_body(body, "sum", body.id(), score)
    }
}

impl RecordHooks<Realm> for Bag {
    type Command = ();
    type Message = Order;

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Realm>,
        from: EntityId,
        order: Order,
    ) -> Outcome {
        match order {
            Order::Grant(goods) => {
                self.gold += goods.money;
                self.things.extend(goods.items);
            }
            Order::Recruit { first, count, guild } => {
                for player in first..first + count {
                    transaction.send(EntityId(player), Order::Join(guild))?;
                }
            }
            Order::Join(guild) => {
                self.gold += 1;
                let player = transaction.id();
                for (player, request) in [
                    (player, guilds::Request::Apply { guild, text: String::new() }),
                    (from, guilds::Request::Review { player, accept: true }),
                ] {
                    transaction.send_to::<guilds::Guilds>(
                        address_of::<guilds::Guilds>(),
                        guilds::Message::Act { player, request },
                    )?;
                }
            }
        }
        Ok(())
    }

    fn chat(&self, _: &Channel, text: &mut String) -> Outcome {
        *text = text.replace("darn", "****");
        Ok(())
    }
}

impl Inventory for Bag {
    type Item = Thing;
    type Choice = u64;

    fn take_money(&mut self, amount: u64) -> Outcome {
        self.gold =
            self.gold.checked_sub(amount).ok_or(Abort::with_code("poor", "not enough gold"))?;
        Ok(())
    }

    fn give_money(&mut self, amount: u64) -> Outcome {
        self.gold =
            self.gold.checked_add(amount).ok_or(Abort::with_code("rich", "too much gold"))?;
        Ok(())
    }

    fn take_item(&mut self, serial: &u64) -> Result<Thing, Abort> {
        let place = self.things.iter().position(|thing| thing.serial == *serial);
        Ok(self.things.remove(place.ok_or(Abort::with_code("gone", "no such thing"))?))
    }

    fn give_item(&mut self, thing: Thing) -> Outcome {
        self.things.push(thing);
        if self.things.len() > BAG_SIZE {
            Err(Abort::with_code("bag_full", "the bag is full"))
        } else {
            Ok(())
        }
    }

    fn label(thing: &Thing) -> Label {
        let category = if thing.name.contains("Sword") { "Weapons" } else { "Other" };
        Label { category: category.into(), name: thing.name.clone() }
    }
}

impl SocialGame for Realm {
    type PartyFields = Vitals;

    fn settings(config: &Config) -> Settings {
        Settings {
            party_size: config.party_size,
            guild_size: config.guild_size,
            mailbox_size: config.mailbox_size,
            letters_from_one: config.letters_from_one,
            fee_per_mille: config.fee_per_mille,
            requests_per_minute: config.requests_per_minute,
            listing_lifetime: Duration::from_secs(1)..=Duration::from_secs(48 * 3600),
            boards: vec![
                Board::new("best", Keep::Best).seasons(&config.season, "UTC", 25),
                Board::new("latest", Keep::Latest),
                Board::new("sum", Keep::Sum),
                Board::new("race", Keep::Best).lowest_best(),
                Board::new("guilds", Keep::Sum).for_guilds().seasons(&config.season, "UTC", 1),
            ],
            ..Settings::default()
        }
    }

    fn price(
        transaction: &mut Transaction<'_, Self>,
        _: EntityId,
        request: &Request<u64>,
    ) -> Result<u64, Abort> {
        match request {
            Request::Guilds(guilds::Request::Found(name)) if name == "Admins" => {
                Err(Abort::with_code("reserved", "that name is ours"))
            }
            Request::Mail(mail::Request::Send(_)) => Ok(transaction.config().postage),
            _ => Ok(0),
        }
    }

    fn party_journey(
        _: &mut Transaction<'_, Self>,
        _: EntityId,
        destination: &str,
    ) -> Result<Journey, Abort> {
        Ok(Journey::to(destination, Point::at(50.0, 50.0)))
    }

    fn reward(
        transaction: &mut Transaction<'_, Self>,
        placing: &Placing,
    ) -> Result<Goods<Thing>, Abort> {
        if transaction.open(placing.player)?.gold == 0 {
            return Err("no prize for a beggar".into());
        }

        Ok(Goods::of_money(100 * placing.season + placing.standing.rank))
    }
}
