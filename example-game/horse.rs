//! A mount. The player steers, so it is the horse that attaches to its rider.

use worldmesh::{Body, BodyHooks, EntityId, Fields, Outcome, Vec2};

use crate::game::Example;
use crate::talk::Message;

/// A rider's speed, as a share of a walker's.
pub const PACE: f32 = 1.5;

#[derive(Debug, Default, Fields)]
pub struct Horse {
    #[field(everyone)]
    pub rider: EntityId,
}

impl BodyHooks<Example> for Horse {
    fn spawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        // If the rider has gone already, the first tick sees to it.
        body.attach(self.rider, Vec2::ZERO).ok();
        Ok(())
    }

    fn tick(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        if body.carrier().is_none() {
            body.despawn();
        }
        Ok(())
    }

    fn message(&mut self, body: &mut Body<'_, Example>, _: EntityId, message: Message) -> Outcome {
        if let Message::Dismiss = message {
            body.despawn();
        }
        Ok(())
    }

    fn despawn(&mut self, body: &mut Body<'_, Example>) -> Outcome {
        Ok(body.send(self.rider, Message::Dismiss)?)
    }
}
