//! Clubs: records that players found, join and give gold to. A club pays that back to its most generous member, a coin
//! at a time, and a herald writes its motto.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, Due, EntityId, Fields, Index, Job, Outcome, Query, RecordHooks, RecordKind, Rules,
    Table, Transaction,
};

use crate::game::Example;

/// The name of the one registry.
pub const REGISTRY: &str = "clubs";
pub const HERALD: &str = "herald";
const MAX_NAME_CHARS: usize = 32;
/// The herald is called once gifts have stopped for so long.
const LULL: Duration = Duration::from_secs(2);

pub fn declare(rules: Rules<Example>) -> Rules<Example> {
    let members = Table::of::<Member>()
        .key("player")
        .index(Index::new("player").ascending("player").unique())
        .index(Index::new("generous").ascending("club").descending("given"));
    let listings = Table::of::<Listing>()
        .index(Index::new("name").folded("name").unique())
        .index(Index::new("richest").descending("gold"));
    rules
        .record_kind(RecordKind::of::<Registry>().public(REGISTRY).replies::<Vec<Listing>>())
        .record_kind(RecordKind::of::<Club>().pool("clubs"))
        .table(members)
        .table(listings)
        .job(Job::new(HERALD, async |listing, _| write_motto(listing)).retries(2))
}

/// A studio would ask a web service of its own.
pub fn write_motto(Listing { name, gold, .. }: Listing) -> Result<ClubMessage, String> {
    Ok(ClubMessage::Motto(format!("{name}, {gold} gold strong")))
}

/// A club's one row, by which it is found.
#[derive(Debug, Default, Clone, Fields, Serialize, Deserialize)]
pub struct Listing {
    pub club: EntityId,
    pub name: String,
    pub gold: u64,
}

#[derive(Debug, Default, Fields)]
pub struct Member {
    club: EntityId,
    #[field(everyone)]
    pub player: EntityId,
    #[field(everyone)]
    pub given: u64,
}

#[derive(Default, Fields)]
pub struct Registry {}

#[derive(Serialize, Deserialize)]
pub enum RegistryCommand {
    Found(String),
    /// Asks for the richest clubs.
    Browse,
}

impl RecordHooks<Example> for Registry {
    type Command = RegistryCommand;
    type Message = ();

    fn command(
        &mut self,
        transaction: &mut Transaction<'_, Example>,
        command: RegistryCommand,
    ) -> Outcome {
        if let RegistryCommand::Found(name) = command {
            if !(1..=MAX_NAME_CHARS).contains(&name.trim().chars().count()) {
                return Err(format!("a name has from 1 to {MAX_NAME_CHARS} characters").into());
            }
            let (id, club) = transaction.create::<Club>()?;
            club.name.clone_from(&name);
            transaction.put(id, Listing { club: id, name, gold: 0 })?;
            admit_caller(transaction, id)?;
        }
        let richest = transaction.query::<Listing>(&Query::index("richest").limit(10))?;
        Ok(transaction
            .reply(Vec::from_iter(richest.rows.into_iter().map(|(_, listing)| listing)))?)
    }
}

/// The unique index on `player` keeps anyone from being in two clubs.
fn admit_caller(transaction: &mut Transaction<'_, Example>, club: EntityId) -> Outcome {
    let player = transaction.caller().ok_or("only a player can join")?;
    if transaction.row::<Member>(club, player)?.is_none() {
        transaction.put(club, Member { club, player, given: 0 })?;
    }
    Ok(transaction.add_watcher(club, player)?)
}

#[derive(Debug, Default, Fields)]
pub struct Club {
    #[field(everyone, durable)]
    pub name: String,
    #[field(everyone, durable)]
    pub gold: u64,
    #[field(everyone, durable)]
    pub motto: String,
}

#[derive(Serialize, Deserialize)]
pub enum ClubCommand {
    Join,
    Leave,
    Give(u64),
}

#[derive(Serialize, Deserialize)]
pub enum ClubMessage {
    CallHerald,
    Motto(String),
    PayOut,
}

impl Club {
    fn listing(&self, club: EntityId) -> Listing {
        Listing { club, name: self.name.clone(), gold: self.gold }
    }

    fn take_gift(
        &mut self,
        transaction: &mut Transaction<'_, Example>,
        player: EntityId,
        gold: u64,
    ) -> Outcome {
        let club = transaction.id();
        let member = transaction.row::<Member>(club, player)?.ok_or("you are not in this club")?;
        let purse = transaction.open(player)?;
        purse.gold = purse
            .gold
            .checked_sub(gold)
            .ok_or_else(|| Abort::with_code("not_enough_gold", "not enough gold"))?;
        self.gold = self.gold.checked_add(gold).ok_or("that is too much gold")?;
        transaction.put(club, Member { given: member.given.saturating_add(gold), ..member })?;
        transaction.put(club, self.listing(club))?;
        transaction.set_timer::<Self>(
            club,
            "herald",
            Due::at(transaction.now() + LULL),
            ClubMessage::CallHerald,
        )?;
        Ok(transaction.set_timer::<Self>(
            club,
            "payout",
            Due::every("*/3 * * * * *", "UTC"),
            ClubMessage::PayOut,
        )?)
    }

    fn pay_out(&mut self, transaction: &mut Transaction<'_, Example>) -> Outcome {
        let club = transaction.id();
        let first =
            transaction.query::<Member>(&Query::index("generous").equal(club).limit(1))?.rows.pop();
        let Some((_, member)) = first.filter(|_| self.gold > 0) else {
            return Ok(transaction.cancel_timer(club, "payout")?);
        };
        let purse = transaction.open(member.player)?;
        purse.gold = purse.gold.checked_add(1).ok_or("that is too much gold")?;
        self.gold -= 1;
        Ok(transaction.put(club, self.listing(club))?)
    }
}

impl RecordHooks<Example> for Club {
    type Command = ClubCommand;
    type Message = ClubMessage;

    fn command(
        &mut self,
        transaction: &mut Transaction<'_, Example>,
        command: ClubCommand,
    ) -> Outcome {
        let club = transaction.id();
        let player = transaction.caller().ok_or("only a player can ask")?;
        match command {
            ClubCommand::Join => admit_caller(transaction, club),
            ClubCommand::Leave => {
                transaction.remove::<Member>(club, player)?;
                Ok(transaction.remove_watcher(club, player)?)
            }
            ClubCommand::Give(gold) => self.take_gift(transaction, player, gold),
        }
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Example>,
        _: EntityId,
        message: ClubMessage,
    ) -> Outcome {
        match message {
            ClubMessage::CallHerald => {
                transaction.start_job(HERALD, self.listing(transaction.id()))?
            }
            ClubMessage::Motto(motto) => self.motto = motto,
            ClubMessage::PayOut => self.pay_out(transaction)?,
        }
        Ok(())
    }
}
