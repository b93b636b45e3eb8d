//! What a monster drops. Whoever's grab is read first gets it, wherever they grabbed from.

use std::time::Duration;

use worldmesh::{Body, BodyHooks, EntityId, Fields, Outcome, Random};

use crate::game::Example;
use crate::purse::{Goods, Item, Ware};
use crate::talk::Message;

pub const REACH: f32 = 5.0;
const LIFETIME: Duration = Duration::from_secs(30);

#[derive(Debug, Default, Fields)]
pub struct Loot {
    #[field(everyone)]
    pub goods: Goods,
}

impl Loot {
    /// The item's serial is the monster's id, so there is none like it.
    pub fn dropped_by(monster: EntityId, random: &mut Random) -> Self {
        let ware = if random.chance(0.3) { Ware::Potion } else { Ware::Pelt };
        let gold = random.between(1.0, 20.0) as u64;
        let items = vec![Item { serial: monster.0, ware }];
        Self { goods: Goods { gold, items } }
    }
}

impl BodyHooks<Example> for Loot {
    fn spawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        Ok(body.set_timer("rot", LIFETIME)?)
    }

    fn message(
        &mut self,
        body: &mut Body<'_, Example>,
        from: EntityId,
        message: Message,
    ) -> Outcome {
        if let Message::Grab = message {
            body.send_to_record(from, self.goods.clone())?;
            body.despawn();
        }
        Ok(())
    }

    fn timer(&mut self, body: &mut Body<'_, Example>, _: &str) -> Outcome {
        body.despawn();
        Ok(())
    }
}
