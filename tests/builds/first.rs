//! A game in which players pay each other. `second.rs` is its next build.

pub mod payments;

use payments::{FIRST_GOLD, Pay};
use worldmesh::*;

pub struct Bazaar;

#[derive(Default, Fields)]
pub struct Trader {
    #[field(everyone)]
    pub ticks: u32,
}

impl BodyHooks<Bazaar> for Trader {
    fn tick(&mut self, _: &mut Body<'_, Bazaar>) -> Outcome {
        self.ticks += 1;
        Ok(())
    }
}

#[derive(Fields)]
pub struct Purse {
    #[field(owner, durable)]
    pub gold: u32,
    #[field(durable)]
    pub paid: u32,
}

impl Default for Purse {
    fn default() -> Self {
        Self { gold: FIRST_GOLD, paid: 0 }
    }
}

impl RecordHooks<Bazaar> for Purse {
    type Command = Pay;
    type Message = ();

    fn command(&mut self, transaction: &mut Transaction<'_, Bazaar>, Pay { to }: Pay) -> Outcome {
        self.gold = self.gold.checked_sub(1).ok_or("too poor")?;
        self.paid += 1;
        transaction.open(to)?.gold += 1;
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
        Ok(Rules::new(8.0).kind(Kind::of::<Trader>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Trader::default(), player.bounds().centre())
    }
}

pub fn main() {
    run_with(Bazaar, vec![Box::new(payments::Payments::default())])
}
