//! Which tiles are floor. All that lies outside is wall.

use serde::{Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect, squared};

use crate::{Bits, Chunk, Floor, Tile};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terrain {
    side: i32,
    /// The tile of the first bit.
    pub origin: Tile,
    pub floor: Bits,
}

impl Floor for Terrain {
    #[inline]
    fn side(&self) -> i32 {
        self.side
    }

    #[inline]
    fn is_floor(&self, tile: Tile) -> bool {
        self.floor.get(self.place_of(tile))
    }
}

impl Terrain {
    pub fn new(side: i32, origin: Tile, floor: Bits) -> Self {
        Self { side, origin, floor }
    }

    /// Among the bits.
    #[inline]
    pub fn place_of(&self, [x, y]: Tile) -> [i32; 2] {
        [x.saturating_sub(self.origin[0]), y.saturating_sub(self.origin[1])]
    }

    fn area_of(&self, [x, y]: [i32; 2]) -> Rect {
        let min =
            Point { x: (x + self.origin[0]) * self.side, y: (y + self.origin[1]) * self.side };
        Rect { min, max: Point { x: min.x + self.side, y: min.y + self.side } }
    }

    /// The middle of the tile at that place among the bits.
    pub fn centre_of(&self, place: [i32; 2]) -> Point {
        self.area_of(place).centre()
    }

    pub fn bounds(&self) -> Rect {
        self.area_of([0, 0]).union(self.area_of(self.floor.size().map(|side| side - 1)))
    }

    /// `point` itself if it is on the floor, and otherwise the middle of the nearest tile that is.
    pub fn nearest_floor(&self, point: Point) -> Point {
        if self.is_floor_at(point) {
            return point;
        }
        let point = self.bounds().clamp(point);
        let [x, y] = self.place_of(self.tile_at(point));
        let [width, height] = self.floor.size();
        let mut best = (i64::MAX, point);
        for rows_away in 0..height {
            if squared((rows_away - 1).max(0) * self.side) > best.0 {
                break;
            }
            for y in [y - rows_away, y + rows_away] {
                let after = Some(self.floor.next([x, y], true)).filter(|&x| x < width);
                let centres = after.into_iter().chain(self.floor.previous([x, y]));
                let centres = centres.map(|x| self.centre_of([x, y]));
                for centre in centres {
                    let distance = centre.distance_squared(point);
                    best = if distance < best.0 { (distance, centre) } else { best };
                }
            }
        }
        best.1
    }

    /// Whether every tile that the line touches is floor. One that passes exactly through a corner
    /// touches all four tiles there, so the answer is the same from either end.
    pub fn is_clear(&self, from: Point, to: Point) -> bool {
        let mut tile = self.tile_at(from);
        let end = self.tile_at(to);
        if !self.is_floor(tile) || !self.is_floor(end) {
            return false;
        }
        let start = [from.x, from.y];
        let way = [to.x - from.x, to.y - from.y];
        let [step_x, step_y] = way.map(i32::signum);
        // How far along the line the next edge is on each axis, from the middle of a grain. Both are
        // scaled by the two lengths, which keeps them whole.
        let scale = |axis: usize| i64::from(way[1 - axis].abs());
        let mut edges = [0, 1].map(|axis| {
            let inside = 2 * start[axis].rem_euclid(self.side) + 1;
            i64::from(if way[axis] < 0 { inside } else { 2 * self.side - inside }) * scale(axis)
        });
        while tile != end {
            let crosses = [edges[0] <= edges[1], edges[1] <= edges[0]];
            let beside = [[tile[0] + step_x, tile[1]], [tile[0], tile[1] + step_y]];
            for axis in (0..2).filter(|&axis| crosses[axis]) {
                if !self.is_floor(beside[axis]) {
                    return false;
                }
                tile[axis] = beside[axis][axis];
                edges[axis] += 2 * i64::from(self.side) * scale(axis);
            }
            if !self.is_floor(tile) {
                return false;
            }
        }
        true
    }

    /// The places of the chunks that `area` touches.
    pub fn chunks_in(&self, area: Rect) -> impl Iterator<Item = Tile> + use<> {
        let corners = [area.min, area.clamp(area.max)];
        let [[left, top], [right, bottom]] = corners.map(|it| Chunk::around(self.tile_at(it)));
        (top..=bottom).flat_map(move |y| (left..=right).map(move |x| [x, y]))
    }

    pub fn chunk(&self, place: Tile) -> Chunk {
        let [x, y] = self.place_of(place.map(|place| place * Chunk::SIDE));
        Chunk {
            place,
            rows: std::array::from_fn(|row| self.floor.window([x, y + row as i32]) as u32),
        }
    }
}
