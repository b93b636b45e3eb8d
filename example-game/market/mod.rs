//! `sim market`: bots use every service, and then the store must add up.

mod audit;
mod citizen;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use worldmesh::client::RequestId;
use worldmesh::testing::{Audit, Books, BooksError, Part, Scenario, Stage};
use worldmesh::{EntityId, Random};

use citizen::Citizen;

/// Bots who befriend, invite and write to each other, so that their requests meet.
const NEIGHBOURS: usize = 12;

/// What the bots have seen on their sockets.
#[derive(Default)]
struct Observations {
    players: Vec<EntityId>,
    /// The acknowledged requests that have moved value, each with the count that it belongs to.
    acknowledged: BTreeMap<RequestId, &'static str>,
}

#[derive(Default)]
pub struct MarketDay(Rc<RefCell<Observations>>);

impl Scenario for MarketDay {
    fn name(&self) -> &'static str {
        "market"
    }

    fn about(&self) -> &'static str {
        "Bots befriend, form parties and guilds, mail, list, bid and buy, and then the totals are audited"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        self.0.replace(Observations { players: stage.players.clone(), ..Observations::default() });
        let mut random = Random::seeded(stage.seed);
        let mut parts = Vec::new();
        for neighbours in stage.players.chunks(NEIGHBOURS) {
            for _ in neighbours {
                let home = stage.point_on_border(&mut random);
                let citizen = Citizen::new(
                    home,
                    neighbours.into(),
                    Random::seeded(random.bits()),
                    self.0.clone(),
                );
                parts.push(Part::of(citizen).starting_at(home));
            }
        }
        parts
    }

    fn audit(&mut self, books: &mut Books<'_>) -> Result<Audit, BooksError> {
        audit::audit(&self.0.borrow(), books)
    }
}
