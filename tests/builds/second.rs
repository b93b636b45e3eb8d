//! The next build of `first.rs`. It adds a kind, a field of the body and of the record, and a table.

pub mod payments;

use payments::{FIRST_GOLD, Pay};
use worldmesh::*;

pub const STALLS: u16 = 5;

pub struct Bazaar;

/// Its new field comes first, so that no process can go by a field's place.
#[derive(Default, Fields)]
pub struct Trader {
    /// The first tick that this build has run for it.
    #[field(everyone, durable)]
    pub badge: u64,
    #[field(everyone)]
    pub ticks: u32,
}

impl BodyHooks<Bazaar> for Trader {
    fn tick(&mut self, body: &mut Body<'_, Bazaar>) -> Outcome {
        self.ticks += 1;
        if self.badge == 0 {
            self.badge = body.tick();
        }
        Ok(())
    }
}

#[derive(Default, Fields)]
pub struct Stall {
    #[field(durable)]
    pub opened: u64,
}

impl BodyHooks<Bazaar> for Stall {
    fn spawn(&mut self, body: &mut Body<'_, Bazaar>) -> Outcome {
        if body.is_new() {
            self.opened = body.tick();
        }
        Ok(())
    }
}

#[derive(Default, Fields)]
pub struct Receipt {
    pub number: u32,
    pub to: EntityId,
}

#[derive(Fields)]
pub struct Purse {
    /// How many receipts it has.
    #[field(owner, durable)]
    pub stamps: u32,
    #[field(owner, durable)]
    pub gold: u32,
    #[field(durable)]
    pub paid: u32,
}

impl Default for Purse {
    fn default() -> Self {
        Self { stamps: 0, gold: FIRST_GOLD, paid: 0 }
    }
}

impl RecordHooks<Bazaar> for Purse {
    type Command = Pay;
    type Message = ();

    fn command(&mut self, transaction: &mut Transaction<'_, Bazaar>, Pay { to }: Pay) -> Outcome {
        self.gold = self.gold.checked_sub(1).ok_or("too poor")?;
        self.paid += 1;
        self.stamps += 1;
        transaction.open(to)?.gold += 1;
        transaction.put(transaction.id(), Receipt { number: self.stamps, to })?;
        Ok(())
    }
}

impl Game for Bazaar {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Purse;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let receipts =
            Table::of::<Receipt>().key("number").index(Index::new("payee").ascending("to"));
        Ok(Rules::new(8.0).kind(Kind::of::<Stall>()).kind(Kind::of::<Trader>()).table(receipts))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Trader::default(), player.bounds().centre())
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        let middle = space.bounds().centre();
        space.spawner("stalls", Stall::default(), middle).scatter(STALLS, 20.0);
    }
}

pub fn main() {
    run_with(Bazaar, vec![Box::new(payments::Payments::default())])
}
