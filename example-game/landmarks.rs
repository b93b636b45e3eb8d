//! What the map's objects mean to this game. It reads the properties of its own map, and those of The
//! Mana World's.

use std::time::Duration;

use worldmesh::{Map, MapObject, Point, Population};

use crate::game::Example;
use crate::monster::Monster;

const USUAL_RESPAWN_SECONDS: f64 = 30.0;

fn is_a(object: &MapObject, class: &str) -> bool {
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
                spawn.area.centre(),
            )
            .fill(count as u16, spawn.area)
            .respawn_after(Duration::from_secs_f64(respawn));
    }
}

/// Where a `warp` at that point leads: to a tile of its own map, or of the one that it names.
pub fn warp_at(map: &Map, point: Point) -> Option<Point> {
    map.objects_at(point).filter(|object| is_a(object, "warp")).find_map(|warp| {
        let part = warp.text("dest_map").unwrap_or(&warp.part);
        map.tile(part, warp.number("dest_x")?, warp.number("dest_y")?)
    })
}
