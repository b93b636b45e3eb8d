//! An NPC: wanders until a player comes within its alert radius, then follows. Nothing here knows of
//! borders, and it follows across them all the same.

use worldmesh::{Body, Vec2};

use crate::game::{Example, NEAR, PLAYER, avoidance, keep_timer};

pub const ALERT_RADIUS: f32 = 12.0;
pub const GIVE_UP_RADIUS: f32 = 16.0;
/// It comes no closer than this to the player that it follows.
const HEEL: f32 = 3.0;
/// Shares of the top speed. A player can outrun an NPC.
const FOLLOW_PACE: f32 = 0.75;
const WANDER_PACE: f32 = 0.3;
const THINK_SECONDS: f32 = 1.0;

pub fn tick(body: &mut Body<'_, Example>) {
    if !body.has_timer(0) {
        body.fields().heading = body.random().direction().into();
    }
    keep_timer(body, THINK_SECONDS);
    let followed = body.fields().following.and_then(|player| body.find(player));
    let intent = match followed.map(|player| body.position().offset_to(player.position)) {
        Some(way) => way.normalize_or_zero() * FOLLOW_PACE * (way.length() - HEEL).clamp(0.0, 1.0),
        None => Vec2::from(body.fields().heading) * WANDER_PACE,
    };
    let velocity = (intent + avoidance(body)) * body.top_speed();
    body.set_velocity(velocity);
}

pub fn think(body: &mut Body<'_, Example>) {
    if body.fields().following.is_none() && body.count_nearby(PLAYER, NEAR) == 0 {
        body.despawn();
    }
}
