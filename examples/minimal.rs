//! The smallest game with a kind and a spell of its own: mages who scorch each other.

use serde::{Deserialize, Serialize};
use worldmesh::{Body, BodyHooks, EntityId, Fields, Game, Kind, NewPlayer, Outcome};
use worldmesh::{Rules, SettingError, Spawn};

struct Duel;

#[derive(Default, Fields)]
struct Mage {
    #[field(everyone, durable)]
    burns: u32,
}

#[derive(Serialize, Deserialize)]
struct Scorch;

impl BodyHooks<Duel> for Mage {
    fn command(&mut self, body: &mut Body<'_, Duel>, _: Scorch) -> Outcome {
        let victim = body.nearest::<Mage>(10.0).ok_or("no one is near")?;
        Ok(body.send(victim.id, Scorch)?)
    }

    fn message(&mut self, _: &mut Body<'_, Duel>, _: EntityId, _: Scorch) -> Outcome {
        self.burns += 1;
        Ok(())
    }
}

impl Game for Duel {
    type Config = ();
    type Command = Scorch;
    type Message = Scorch;
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(8.0).query_radius(10.0).kind(Kind::of::<Mage>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Mage::default(), player.bounds().centre())
    }
}

fn main() {
    worldmesh::run(Duel)
}
