//! The two places that have maps of their own: a vault, of which each party gets one, and a tower that all share.

use worldmesh::{Abort, Body, Journey, Outcome, Rect, Rules, Space};

use crate::game::Example;
use crate::landmarks::is_a;

pub const VAULT: &str = "vault";
pub const TOWER: &str = "tower";
const LEVER_REACH: f32 = 3.0;

pub fn declare(rules: Rules<Example>) -> Rules<Example> {
    // Each map brings its own.
    let bounds = Rect::from_units([0.0, 0.0, 16.0, 16.0]);
    let vault = Space::instance(VAULT, bounds).map("vault.tmx", include_bytes!("vault.tmx"));
    let tower = Space::instance(TOWER, bounds).map("tower.gltf", include_bytes!("tower.gltf"));
    rules.space(vault.capacity(5)).space(tower)
}

/// To the object of that name on that space's map.
pub fn journey_to(body: &Body<'_, Example>, space: &str, object: &str) -> Result<Journey, Abort> {
    let objects = body.map_of(space).map_or(&[][..], |map| map.objects());
    let end = objects.iter().find(|it| it.name == object);
    let journey = Journey::to(
        space,
        end.ok_or_else(|| format!("the map of `{space}` has no `{object}`"))?.spot(),
    );
    Ok(if space == TOWER { journey.instance_key(0) } else { journey })
}

/// Pulls a lever that is in reach, which opens or closes the door that it names, or else climbs a ladder.
pub fn use_what_is_near(body: &mut Body<'_, Example>) -> Outcome {
    let levers =
        body.map().into_iter().flat_map(|map| map.objects()).filter(|object| is_a(object, "lever"));
    for lever in levers {
        let spot = lever.spot();
        let is_near =
            body.position().distance_to(spot.point()).hypot(body.z() - spot.z()) <= LEVER_REACH;
        if let Some(door) = lever.text("door").filter(|_| is_near && body.can_see(spot)) {
            return Ok(body.set_door(door, body.is_door_open(door) == Some(false))?);
        }
    }
    if body.take_link() { Ok(()) } else { Err("no lever or ladder is in reach".into()) }
}
