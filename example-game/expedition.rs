//! `sim delve`: bots roam the vault and the tower, pull their levers and climb the ladder.

use worldmesh::client::Session;
use worldmesh::testing::{Action, Bot, Moment, Part, Scenario, Stage};
use worldmesh::{Point, Random, Space, Step};

use crate::delving::{TOWER, VAULT};
use crate::talk::Command;

/// Each leads past the levers and through the door, and in the tower over the ramp, the bridge and the stairs.
const VAULT_TOUR: [[f64; 2]; 6] =
    [[12.0, 10.5], [18.0, 11.0], [21.0, 20.0], [38.0, 12.0], [18.0, 11.0], [6.0, 12.0]];
const TOWER_TOUR: [[f64; 2]; 8] = [
    [2.0, 18.0],
    [2.0, 10.5],
    [20.0, 10.5],
    [26.0, 13.0],
    [32.0, 13.0],
    [47.0, 14.0],
    [46.5, 32.0],
    [14.0, 30.0],
];
/// A goal that a door or a monster has barred for so many ticks is given up.
const PATIENCE: u32 = 70;

pub struct Expedition;

impl Scenario for Expedition {
    fn name(&self) -> &'static str {
        "delve"
    }

    fn about(&self) -> &'static str {
        "Bots roam the vault and the tower, and open and close their doors"
    }

    fn cast(&mut self, stage: &Stage) -> Vec<Part> {
        let delver = |player: &worldmesh::EntityId| {
            Part::of(Delver {
                random: Random::seeded(stage.seed ^ player.0 << 20),
                goal: 0,
                ticks: 0,
            })
        };
        stage.players.iter().map(delver).collect()
    }
}

struct Delver {
    random: Random,
    /// Its place in the tour, and how long the bot has walked towards it.
    goal: usize,
    ticks: u32,
}

impl Delver {
    /// A command that cannot be sent is a turn lost, and no more.
    fn now_and_then(&mut self, session: &mut Session, chance: f32, command: Command) {
        if self.random.chance(chance) {
            let _ = session.command(&command);
        }
    }
}

impl Bot for Delver {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        let session = &mut *moment.session;
        let tour = match session.world().space(session.me().space).name.as_str() {
            VAULT => &VAULT_TOUR[..],
            TOWER => &TOWER_TOUR[..],
            Space::WORLD => {
                let command =
                    if self.random.chance(0.5) { Command::EnterVault } else { Command::EnterTower };
                self.now_and_then(session, 0.05, command);
                self.goal = 0;
                return Action::Rest;
            }
            _ => &[],
        };
        let Some(&[x, y]) = tour.get(self.goal) else {
            self.now_and_then(session, 0.1, Command::Leave);
            return Action::Rest;
        };
        self.now_and_then(session, 0.08, Command::Use);
        let way = moment.position.offset_to(Point::at(x, y));
        self.ticks += 1;
        if way.length() < 0.5 || self.ticks > PATIENCE {
            self.goal += 1;
            self.ticks = 0;
        }
        Step::towards(way.normalize_or_zero()).map_or(Action::Rest, Action::Step)
    }
}
