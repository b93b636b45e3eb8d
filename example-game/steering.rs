//! What players and monsters have in common: they keep out of each other's way, and do not act in step.

use std::time::Duration;

use worldmesh::{Body, Outcome, Vec2};

use crate::game::Example;
use crate::monster::Monster;
use crate::player::Player;

const PERSONAL_SPACE: f32 = 1.5;
const STRENGTH: f32 = 0.6;

/// A push away from whoever stands too close, as a share of the body's speed.
pub fn avoidance(body: &mut Body<'_, Example>) -> Vec2 {
    if !body.config().avoidance {
        return Vec2::ZERO;
    }
    let mut push = Vec2::ZERO;
    // Being pushed by a sneak would give it away.
    for other in
        body.nearby::<(Player, Monster)>(PERSONAL_SPACE).iter().filter(|other| other.is_visible)
    {
        let away = other.position.offset_to(body.position());
        let direction = away.try_normalize().unwrap_or_else(|| body.random().direction());
        push += direction * (1.0 - away.length() / PERSONAL_SPACE);
    }
    push.clamp_length_max(1.0) * STRENGTH
}

/// Sets a timer for about that long, so that a crowd does not act as one.
pub fn set_uneven_timer(body: &mut Body<'_, Example>, name: &str, mean: Duration) -> Outcome {
    let delay = mean.mul_f32(body.random().between(0.5, 1.5));
    Ok(body.set_timer(name, delay)?)
}
