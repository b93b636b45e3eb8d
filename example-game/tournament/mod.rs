//! `sim lobby`: bots queue, form rooms and play matches, and then the lobby's records must agree with what they saw.

mod audit;
mod contender;
mod tug;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use worldmesh::testing::{Audit, Books, BooksError, Part, Scenario, Stage};
use worldmesh::{EntityId, Random};

use crate::arena::{BRAWL, DUEL, TUG};
use contender::{Contender, Habit};

/// What the bots have seen on their sockets.
#[derive(Default)]
struct Observations {
    players: Vec<EntityId>,
    rooms: BTreeSet<EntityId>,
    matches: BTreeSet<EntityId>,
    waits: Vec<Duration>,
    /// For each relayed match: the state after each frame, as the first bot to get there had it.
    states: BTreeMap<EntityId, Vec<u32>>,
    /// The players who have been where they should not be for too long, and still are.
    stranded: BTreeMap<EntityId, &'static str>,
    counts: BTreeMap<&'static str, u64>,
    errors: Vec<String>,
}

impl Observations {
    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }
}

#[derive(Default)]
pub struct Tournament(Rc<RefCell<Observations>>);

impl Scenario for Tournament {
    fn name(&self) -> &'static str {
        "lobby"
    }

    fn about(&self) -> &'static str {
        "Bots make and join rooms, queue alone and in parties, and play authoritative and relayed matches"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        self.0.replace(Observations { players: stage.players.clone(), ..Observations::default() });
        let mut random = Random::seeded(stage.seed);
        let mut parts = Vec::new();
        for (place, pair) in stage.players.chunks(2).enumerate() {
            let [first, second] = [pair[0], pair[pair.len() - 1]];
            let habits = match place % 5 {
                0 => [Habit::Queues(TUG); 2],
                1 => [Habit::Hosts(second), Habit::Visits(first)],
                2 => [Habit::Leads(second), Habit::Follows],
                3 => [Habit::Queues(BRAWL); 2],
                _ => [Habit::Queues(DUEL); 2],
            };
            for (number, habit) in habits.into_iter().take(pair.len()).enumerate() {
                let bot = Contender::new(habit, Random::seeded(random.bits()), self.0.clone());
                let part = Part::of(bot).starting_at(stage.point_on_border(&mut random));
                parts.push(if number == 0 && habit == Habit::Queues(TUG) {
                    part.without_body()
                } else {
                    part
                });
            }
        }
        parts
    }

    fn audit(&mut self, books: &mut Books<'_>) -> Result<Audit, BooksError> {
        audit::audit(&self.0.borrow(), books)
    }
}
