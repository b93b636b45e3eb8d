//! Shortest paths on the tiles: A* over jump points, in eight directions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use worldmesh_base::geometry::Point;
use worldmesh_base::table::Table;
use worldmesh_map::{Floor, NoPath, Terrain};

use crate::areas::Areas;
use crate::jumps::{Jumps, Place};

/// Whole numbers in the ratio 1 : √2, to 13 digits.
const STRAIGHT_COST: u64 = 2_744_210;
const DIAGONAL_COST: u64 = 3_880_899;
/// What taking up one jump point costs of the budget.
const VISIT_WORK: u32 = 10;

pub struct GridPaths {
    terrain: Terrain,
    jumps: Jumps,
    areas: Areas,
    /// Each place that the search has reached, with the cost and the one before it.
    reached: Table<Place, (u64, usize)>,
    /// By estimate, and then the furthest on.
    open: BinaryHeap<(Reverse<u64>, u64, usize)>,
}

fn cost_between(a: Place, b: Place) -> u64 {
    let [dx, dy] = [0, 1].map(|axis| u64::from(a[axis].abs_diff(b[axis])));
    dx.abs_diff(dy) * STRAIGHT_COST + dx.min(dy) * DIAGONAL_COST
}

impl GridPaths {
    pub fn new(terrain: Terrain) -> Self {
        let jumps = Jumps::new(&terrain.floor);
        let areas = Areas::of(&terrain.floor);
        Self { terrain, jumps, areas, reached: Table::default(), open: BinaryHeap::new() }
    }

    pub fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    /// How many tiles can be reached from there.
    pub fn room_around(&self, point: Point) -> u32 {
        self.areas.size_at(self.place_of(point))
    }

    fn place_of(&self, point: Point) -> Place {
        self.terrain.place_of(self.terrain.tile_at(point))
    }

    fn reach(&mut self, place: Place, cost: u64, before: usize, goal: Place) {
        let entry = self.reached.entry(place);
        let index = entry.index();
        let known = entry.or_insert((u64::MAX, 0));
        if cost < known.0 {
            *known = (cost, before);
            self.open.push((Reverse(cost + cost_between(place, goal)), cost, index));
        }
    }

    fn visited(&self, index: usize) -> (Place, u64, usize) {
        let (&place, &(cost, before)) = self.reached.get_index(index).expect("it was reached");
        (place, cost, before)
    }

    /// Only the start, which is first, has no place before it.
    fn path_to(&self, mut index: usize) -> Vec<Point> {
        let mut path = Vec::new();
        while index != 0 || path.is_empty() {
            let (place, _, before) = self.visited(index);
            path.push(self.terrain.centre_of(place));
            index = before;
        }
        path.reverse();
        path
    }

    /// The turning points after the start, with no wall between one and the next.
    pub fn find(&mut self, from: Point, to: Point, budget: &mut u32) -> Result<Vec<Point>, NoPath> {
        let start = self.place_of(from);
        let goal = self.place_of(to);
        if self.areas.at(start).is_none_or(|area| Some(area) != self.areas.at(goal)) {
            return Err(NoPath::Unreachable);
        }
        self.reached.clear();
        self.open.clear();
        self.reach(start, 0, 0, goal);
        let mut next = Vec::new();
        while let Some((_, cost, index)) = self.open.pop().filter(|_| *budget > 0) {
            let (at, best, before) = self.visited(index);
            let mut work = VISIT_WORK;
            if at == goal {
                return Ok(self.path_to(index));
            } else if cost == best {
                let came = [0, 1].map(|axis| (at[axis] - self.visited(before).0[axis]).signum());
                let ways = self.jumps.directions(at, came);
                next.extend(ways.filter_map(|way| self.jumps.jump(at, way, goal, &mut work)));
                for it in next.drain(..) {
                    self.reach(it, cost + cost_between(at, it), index, goal);
                }
            }
            *budget = budget.saturating_sub(work);
        }
        Err(NoPath::OverBudget)
    }
}
