//! A bolt that flies straight until it strikes a foe or a wall, or falls.

use std::time::Duration;

use worldmesh::{Any, Body, BodyHooks, EntityId, Fields, Outcome, Vec2};

use crate::game::Example;
use crate::monster::is_foe;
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
        let ahead = body.position().shifted(body.velocity() * body.tick_length().as_secs_f32());
        let mut near = body.nearby::<Any>(RADIUS).into_iter();
        if let Some(foe) = near.find(|other| is_foe(other) && body.can_see(other.position)) {
            body.send(foe.id, Message::Hit { by: self.shooter, damage: 12 })?;
            body.despawn();
        } else if !body.can_see(ahead) {
            body.despawn();
        }
        Ok(())
    }

    fn timer(&mut self, body: &mut Body<'_, Example>, _: &str) -> Outcome {
        body.despawn();
        Ok(())
    }
}
