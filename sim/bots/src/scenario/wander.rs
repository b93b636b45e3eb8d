//! Bots spread evenly, and keep moving.

use worldmesh_client::Point;
use worldmesh_game::Random;

use super::{Part, Walker, random_for, spread};
use crate::Ground;

/// Bots stay this near to where they began, so that they stay evenly spread.
const RANGE: f32 = 60.0;

pub fn wander(ground: impl Into<Ground>, bots: usize, seed: u64) -> Vec<Part> {
    let ground = ground.into();
    let part = |bot| {
        let home = spread(&ground, seed, bot);
        let mut random = random_for(seed, bot);
        let mut walker = Walker::default();
        Part::new(home, move |moment| walker.walk(moment, || goal_around(home, &mut random)))
    };
    (0..bots).map(part).collect()
}

pub(super) fn goal_around(home: Point, random: &mut Random) -> Point {
    home.shifted(random.in_disc() * RANGE)
}
