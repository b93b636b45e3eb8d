//! A player: walks where its client says, around whoever is in the way, and draws NPCs to it.

use worldmesh::{Body, Spawn, Step, Vec2};

use crate::game::{Example, Fields, NEAR, NPC, PLAYER, avoidance, keep_timer};

const CALL_SECONDS: f32 = 0.5;

pub fn step(body: &mut Body<'_, Example>, step: Step) -> Vec2 {
    body.fields().steps += 1;
    (step.direction() + avoidance(body)) * body.top_speed()
}

pub fn tick(body: &mut Body<'_, Example>) {
    if body.config().npcs_per_player > 0 {
        keep_timer(body, CALL_SECONDS);
    }
}

/// Spawns some of the NPCs that the players around here are short of.
pub fn call_npcs(body: &mut Body<'_, Example>) {
    let each = f32::from(body.config().npcs_per_player);
    let players = 1.0 + body.count_nearby(PLAYER, NEAR) as f32;
    // Chance leaves some part of any crowd short. Filling every such gap would make it grow for ever.
    let wanted = each * (players - 1.5 * (players.sqrt() - 1.0));
    let missing = wanted - body.count_nearby(NPC, NEAR) as f32;
    // The others nearby are filling the same gap.
    let own_share = missing / players;
    let count = own_share + body.random().between(0.0, 1.0);
    for _ in 0..count as usize {
        let position = body.position().shifted(body.random().in_disc() * NEAR / 2.0);
        if body.spawn(Spawn::new(NPC, position, Fields::default())).is_err() {
            break;
        }
    }
}
