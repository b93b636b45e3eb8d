//! Bots that pace the borders and pay each other, under either build.

use serde::{Deserialize, Serialize};
use worldmesh::testing::{Action, Audit, Books, BooksError, Part, Scenario, Stage};
use worldmesh::{EntityId, Random};

pub const FIRST_GOLD: u32 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Pay {
    pub to: EntityId,
}

#[derive(Default)]
pub struct Payments(Vec<EntityId>);

impl Scenario for Payments {
    fn name(&self) -> &'static str {
        "payments"
    }

    fn about(&self) -> &'static str {
        "Bots pay each other a coin at a time, and then the gold is counted"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        self.0.clone_from(&stage.players);
        let part = |place: usize| {
            let mut random = Random::seeded(stage.seed + place as u64);
            let home = stage.point_on_border(&mut random);
            let mut goal = home;
            let to = stage.players[(place + 1) % stage.players.len()];
            Part::new(home, move |moment| {
                if random.chance(0.05) {
                    let _ = moment.session.request(&Pay { to });
                    goal = home.shifted(random.in_disc() * 20.0);
                }
                moment.walk_to(goal).unwrap_or(Action::Rest)
            })
        };
        (0..stage.players.len()).map(part).collect()
    }

    fn audit(&mut self, books: &mut Books<'_>) -> Result<Audit, BooksError> {
        let mut audit = Audit::default();
        let mut gold = 0;
        for &player in &self.0 {
            let record = books.record(player)?;
            gold += record.as_ref().and_then(|it| it.get("gold")).unwrap_or(FIRST_GOLD);
            audit.transactions += record.and_then(|it| it.get("paid")).unwrap_or(0);
        }
        if gold != FIRST_GOLD * self.0.len() as u32 {
            audit.errors.push(format!("{} players have {gold} gold", self.0.len()));
        }
        Ok(audit)
    }
}
