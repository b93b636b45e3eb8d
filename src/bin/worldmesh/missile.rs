//! A bolt that flies straight until it strikes a monster, or falls.

use std::time::Duration;

use worldmesh::{Body, BodyHooks, EntityId, Fields, Outcome, Vec2};

use crate::game::Example;
use crate::monster::Monster;
use crate::talk::Message;

const FLIGHT: Duration = Duration::from_millis(1500);
const RADIUS: f32 = 1.2;

#[derive(Debug, Default, Fields)]
pub struct Missile {
    pub shooter: EntityId,
    pub direction: Vec2,
}

impl BodyHooks<Example> for Missile {
    fn spawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        body.set_velocity(self.direction * body.speed());
        Ok(body.set_timer("fall", FLIGHT)?)
    }

    fn tick(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        if let Some(monster) = body.nearest::<Monster>(RADIUS) {
            body.send(monster.id, Message::Hit { by: self.shooter, damage: 12 })?;
            body.despawn();
        }
        Ok(())
    }

    fn timer(&mut self, body: &mut Body<'_, Example>, _: &str) -> Outcome {
        body.despawn();
        Ok(())
    }
}
