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

    /// Those that `area` touches.
    pub fn tiles_in(&self, area: Rect) -> impl Iterator<Item = Tile> + use<> {
        let [[left, top], [right, bottom]] =
            [area.min, area.clamp(area.max)].map(|it| self.tile_at(it));
        (top..=bottom).flat_map(move |y| (left..=right).map(move |x| [x, y]))
    }

    /// The places of the chunks that `area` touches.
    pub fn chunks_in(&self, area: Rect) -> impl Iterator<Item = Tile> + use<> {
        let corners = [area.min, area.clamp(area.max)];
        let [[left, top], [right, bottom]] = corners.map(|it| Chunk::around(self.tile_at(it)));
        (top..=bottom).flat_map(move |y| (left..=right).map(move |x| [x, y]))
    }
}
