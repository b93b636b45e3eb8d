//! `sim trade`: bots fight, loot and trade on the borders, and then the store must add up.

mod audit;
mod trader;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use worldmesh::client::RequestId;
use worldmesh::testing::{Audit, Books, BooksError, Part, Scenario, Stage};
use worldmesh::{EntityId, Random};

use crate::purse::{Goods, Item};
use trader::Trader;

/// Bots at one spot, where they race for the same loot from both sides of the border.
const BAND: usize = 4;

/// What the bots have seen on their sockets. The audit holds the store to it.
#[derive(Default)]
pub struct Observations {
    /// The tick of each bot's first look at its purse, and what was in it.
    pub starts: BTreeMap<EntityId, (u64, Goods)>,
    /// The gold beside each item that a bot has seen lying, and tried to grab.
    pub drops: BTreeMap<Item, u64>,
    /// The items that a bot was told it had got.
    pub looted: Vec<Item>,
    /// The trades and potions that were acknowledged.
    pub acknowledged: BTreeSet<RequestId>,
}

#[derive(Default)]
pub struct Trade(pub Rc<RefCell<Observations>>);

impl Scenario for Trade {
    fn name(&self) -> &'static str {
        "trade"
    }

    fn about(&self) -> &'static str {
        "Bots fight, loot and trade on borders, and then the totals are audited"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        self.0.take();
        let players = Rc::<[_]>::from(stage.players.as_slice());
        let mut random = Random::seeded(stage.seed);
        let mut parts = Vec::new();
        for band in players.chunks(BAND) {
            let spot = stage.point_on_border(&mut random);
            for _ in band {
                let trader = Trader::new(
                    spot,
                    players.clone(),
                    Random::seeded(random.bits()),
                    self.0.clone(),
                );
                parts.push(
                    Part::of(trader)
                        .starting_at(stage.bounds.clamp(spot.shifted(random.in_disc() * 6.0))),
                );
            }
        }
        parts
    }

    fn audit(&mut self, books: &mut Books<'_>) -> Result<Audit, BooksError> {
        audit::audit(&self.0.borrow(), books)
    }
}
