//! Plain A* from the `pathfinding` crate, on the same bits: the oracle of the tests, and the yardstick of
//! the benchmark.

use worldmesh_base::geometry::Point;
use worldmesh_map::{Floor, Terrain};

const STRAIGHT: u64 = 1_000_000_000;
const DIAGONAL: u64 = 1_414_213_562;

/// In tiles.
pub fn shortest(terrain: &Terrain, from: Point, to: Point) -> Option<f64> {
    let start = terrain.tile_at(from);
    let goal = terrain.tile_at(to);
    let neighbours = |&[x, y]: &[i32; 2]| {
        let steps = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]];
        steps.into_iter().filter_map(move |[dx, dy]| {
            let next = [x + dx, y + dy];
            let is_straight = dx * dy == 0;
            let is_open = terrain.is_floor(next)
                && (is_straight || terrain.is_floor([x + dx, y]) && terrain.is_floor([x, y + dy]));
            is_open.then_some((next, if is_straight { STRAIGHT } else { DIAGONAL }))
        })
    };
    let estimate = |tile: &[i32; 2]| {
        let [dx, dy] = [0, 1].map(|axis| u64::from(tile[axis].abs_diff(goal[axis])));
        dx.abs_diff(dy) * STRAIGHT + dx.min(dy) * DIAGONAL
    };
    let found = pathfinding::prelude::astar(&start, neighbours, estimate, |&tile| tile == goal);
    found.filter(|_| terrain.is_floor(start)).map(|(_, cost)| cost as f64 / STRAIGHT as f64)
}
