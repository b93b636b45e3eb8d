//! A game without logic: players, and motes that drift on once they have been pushed.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Body, BodyHooks, Fields, Game, Kind, NewPlayer, Outcome, Population, Rules, SettingError, Spawn,
};

const SPEED: f32 = 8.0;
const MOTES_OF_A_SPAWNER: u32 = 500;

pub struct Drift;

#[derive(Default, Serialize, Deserialize)]
pub struct Config {
    motes: u32,
}

#[derive(Default, Fields)]
pub struct Walker {}

#[derive(Default, Fields)]
pub struct Mote {}

impl BodyHooks<Drift> for Walker {}

impl BodyHooks<Drift> for Mote {
    fn spawn(&mut self, body: &mut Body<'_, Drift>) -> Outcome {
        let way = body.random().direction();
        body.set_velocity(way * SPEED / 2.0);
        Ok(())
    }
}

impl Game for Drift {
    type Config = Config;
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &Config) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(SPEED).kind(Kind::of::<Walker>()).kind(Kind::of::<Mote>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Walker {}, player.random().point_in(bounds))
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        // Far enough from the edge that none is stopped by it during a run.
        let area = space.bounds().grown(-100 * 256);
        for number in 0..space.config().motes / MOTES_OF_A_SPAWNER {
            space
                .spawner(&number.to_string(), Mote {}, area.centre())
                .fill(MOTES_OF_A_SPAWNER as u16, area);
        }
    }
}
