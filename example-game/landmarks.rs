//! What the map's objects mean to this game. It reads the properties of its own map, and those of The
//! Mana World's.

use std::time::Duration;

use worldmesh::{Body, Map, MapObject, Outcome, Population};

use crate::delving;
use crate::game::Example;
use crate::monster::Monster;

const USUAL_RESPAWN_SECONDS: f64 = 30.0;

pub fn is_a(object: &MapObject, class: &str) -> bool {
    object.class.eq_ignore_ascii_case(class)
}

/// Each `spawn` keeps monsters of its name in its area.
pub fn stock(space: &mut Population<'_, Example>) {
    let objects = space.map().map_or(&[][..], Map::objects);
    for (place, spawn) in objects.iter().enumerate().filter(|(_, object)| is_a(object, "spawn")) {
        let count = spawn.number("count").or(spawn.number("max_beings")).unwrap_or(1.0);
        let respawn =
            spawn.number("respawn_seconds").or(spawn.number("death").map(|ms| ms / 1000.0));
        let respawn = respawn.unwrap_or(USUAL_RESPAWN_SECONDS).clamp(0.0, 1e6);
        space
            .spawner(
                &format!("spawn {place}"),
                Monster::dweller(&spawn.name, spawn.area),
                spawn.spot(),
            )
            .fill(count as u16, spawn.area)
            .respawn_after(Duration::from_secs_f64(respawn));
    }
}

/// The `warp` in which the body stands.
pub fn warp_at<'a>(body: &Body<'a, Example>) -> Option<&'a MapObject> {
    body.map()?.objects_at(body.spot()).find(|object| is_a(object, "warp"))
}

/// A warp leads to an object in another space, or to a tile of its own map or of the one that it names.
pub fn take_warp(body: &mut Body<'_, Example>, warp: &MapObject) -> Outcome {
    if let Some(space) = warp.text("dest_space") {
        let journey =
            delving::journey_to(body, space, warp.text("dest_object").unwrap_or("start"))?;
        return Ok(body.travel(journey)?);
    }
    let part = warp.text("dest_map").unwrap_or(&warp.part);
    let tile = || body.map()?.tile(part, warp.number("dest_x")?, warp.number("dest_y")?);
    body.teleport(tile().ok_or("the warp leads nowhere")?);
    Ok(())
}
