//! Jump point search (Harabor and Grastien, 2011), for a grid on which no path cuts a corner.
//!
//! Of all equally short paths it follows only the one that goes diagonally first. That path turns only
//! where a wall beside it ends, so a straight stretch is crossed in one jump, 64 tiles at a time.

use worldmesh_map::Bits;

pub type Place = [i32; 2];
/// Each part is -1, 0 or 1.
pub type Direction = [i32; 2];

/// A diagonal stops after this many steps, so that a search in the open does not scan the whole map
/// in the directions that lead away from its goal.
const MAX_DIAGONAL: i32 = 16;
const STRAIGHT: [Direction; 4] = [[1, 0], [-1, 0], [0, 1], [0, -1]];

/// The floor four times, each turned so that one direction runs along its rows.
pub struct Jumps([Bits; 4]);

fn turned([x, y]: Place, [width, height]: [i32; 2], direction: Direction) -> (usize, Place) {
    match direction {
        [1, _] => (0, [x, y]),
        [-1, _] => (1, [width - 1 - x, y]),
        [_, 1] => (2, [y, x]),
        _ => (3, [height - 1 - y, x]),
    }
}

fn stepped([x, y]: Place, [dx, dy]: Direction, steps: i32) -> Place {
    [x + dx * steps, y + dy * steps]
}

impl Jumps {
    pub fn new(floor: &Bits) -> Self {
        let size @ [width, height] = floor.size();
        Self(STRAIGHT.map(|direction| {
            let mut bits = Bits::new(if direction[0] == 0 { [height, width] } else { size });
            for place in floor.ones() {
                bits.set(turned(place, size, direction).1);
            }
            bits
        }))
    }

    /// Where a shortest path may go on from `at`, if it came that way.
    pub fn directions(&self, at: Place, came: Direction) -> impl Iterator<Item = Direction> {
        let has_wall_ended = move |side: Direction| {
            let beside = stepped(at, side, 1);
            self.0[0].get(beside) && !self.0[0].get(stepped(beside, came, -1))
        };
        let all = STRAIGHT.into_iter().chain([[1, 1], [1, -1], [-1, 1], [-1, -1]]);
        all.filter(move |&next @ [dx, dy]| match came {
            [0, 0] => true,
            _ if next == came => true,
            [x, 0] => dx != -x && dy != 0 && has_wall_ended([0, dy]),
            [0, y] => dy != -y && dx != 0 && has_wall_ended([dx, 0]),
            [x, y] => next == [x, 0] || next == [0, y],
        })
    }

    /// The next place in that direction at which a path may turn or end. Adds to `work`.
    pub fn jump(&self, from: Place, way: Direction, goal: Place, work: &mut u32) -> Option<Place> {
        if way.contains(&0) {
            return self.jump_straight(from, way, goal, work);
        }
        let mut at = from;
        let parts = [[way[0], 0], [0, way[1]]];
        for _ in 0..MAX_DIAGONAL {
            if ![parts[0], parts[1], way].iter().all(|&step| self.0[0].get(stepped(at, step, 1))) {
                return None;
            }
            at = stepped(at, way, 1);
            if at == goal
                || parts.iter().any(|&part| self.jump_straight(at, part, goal, work).is_some())
            {
                break;
            }
        }
        Some(at)
    }

    fn jump_straight(
        &self,
        from: Place,
        way: Direction,
        goal: Place,
        work: &mut u32,
    ) -> Option<Place> {
        let [(index, [start, y]), (_, end)] =
            [from, goal].map(|it| turned(it, self.0[0].size(), way));
        let bits = &self.0[index];
        let mut x = start;
        loop {
            *work += 1;
            let wall_ends = |y| {
                let floor = bits.window([x, y]);
                floor & !(floor << 1)
            };
            // The lowest bit is the tile that has been reached already.
            let walls = !bits.window([x, y]);
            let stops = (walls | wall_ends(y - 1) | wall_ends(y + 1)) & !1;
            let steps = stops.trailing_zeros().min(63);
            let stop = x + steps as i32;
            if end[1] == y && (start + 1..=stop).contains(&end[0]) {
                return Some(goal);
            } else if stops != 0 {
                return (walls >> steps & 1 == 0).then(|| stepped(from, way, stop - start));
            }
            x = stop;
        }
    }
}
