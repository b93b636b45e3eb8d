//! How walls stop a step. A node has the whole terrain and a client only the chunks around it, and both
//! run the same rule, so that prediction holds along a wall.

use worldmesh_base::geometry::Point;
use worldmesh_base::table::Table;

use crate::Footing;
use crate::movement::Surface;

/// A column and a row. Tile `[0, 0]` has its lowest corner at the origin.
pub type Tile = [i32; 2];

pub trait Floor {
    /// Of a tile, in grains.
    fn side(&self) -> i32;

    fn is_floor(&self, tile: Tile) -> bool;

    #[inline]
    fn tile_at(&self, point: Point) -> Tile {
        [point.x, point.y].map(|grains| grains.div_euclid(self.side()))
    }

    #[inline]
    fn is_floor_at(&self, point: Point) -> bool {
        self.is_floor(self.tile_at(point))
    }

    /// Where a step ends. It is taken in parts that are no longer than a tile, each along x and then
    /// along y, so it neither leaps a wall nor slips between two that touch at a corner.
    fn slide(&self, from: Point, to: Point) -> Point {
        let mut at = [from.x, from.y];
        let step = [to.x - from.x, to.y - from.y];
        let side = self.side();
        let parts = 1 + step[0].abs().max(step[1].abs()) / side;
        for (part, axis) in (0..parts).flat_map(|part| [(part, 0), (part, 1)]) {
            let low = at[axis].div_euclid(side) * side;
            at[axis] += step[axis] * (part + 1) / parts - step[axis] * part / parts;
            let within_tile = at[axis].clamp(low, low + side - 1);
            if within_tile != at[axis] && !self.is_floor_at(Point { x: at[0], y: at[1] }) {
                at[axis] = within_tile;
            }
        }
        Point { x: at[0], y: at[1] }
    }

    /// Whether every tile that the line touches is floor. One that passes exactly through a corner
    /// touches all four tiles there, so the answer is the same from either end.
    fn is_clear(&self, from: Point, to: Point) -> bool {
        let mut tile = self.tile_at(from);
        let end = self.tile_at(to);
        if !self.is_floor(tile) || !self.is_floor(end) {
            return false;
        }
        let side = self.side();
        let start = [from.x, from.y];
        let way = [to.x - from.x, to.y - from.y];
        let [step_x, step_y] = way.map(i32::signum);
        // How far along the line the next edge is on each axis, from the middle of a grain. Both are
        // scaled by the two lengths, which keeps them whole.
        let scale = |axis: usize| i64::from(way[1 - axis].abs());
        let mut edges = [0, 1].map(|axis| {
            let inside = 2 * start[axis].rem_euclid(side) + 1;
            i64::from(if way[axis] < 0 { inside } else { 2 * side - inside }) * scale(axis)
        });
        while tile != end {
            let crosses = [edges[0] <= edges[1], edges[1] <= edges[0]];
            let beside = [[tile[0] + step_x, tile[1]], [tile[0], tile[1] + step_y]];
            for axis in (0..2).filter(|&axis| crosses[axis]) {
                if !self.is_floor(beside[axis]) {
                    return false;
                }
                tile[axis] = beside[axis][axis];
                edges[axis] += 2 * i64::from(side) * scale(axis);
            }
            if !self.is_floor(tile) {
                return false;
            }
        }
        true
    }

    fn chunk(&self, place: Tile) -> Chunk {
        let [left, top] = place.map(|place| place * Chunk::SIDE);
        let row = |y| (0..Chunk::SIDE).map(|x| u32::from(self.is_floor([left + x, y])) << x).sum();
        Chunk { place, rows: std::array::from_fn(|y| row(top + y as i32)) }
    }
}

impl<F: Floor> Surface for F {
    #[inline]
    fn step(&self, from: Footing, to: Point) -> Footing {
        Footing { point: self.slide(from.point, to), ..from }
    }
}

/// A square of tiles, as a client is sent it.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Chunk {
    /// Counted in chunks.
    pub place: Tile,
    /// A bit for each tile that is floor.
    pub rows: [u32; Self::SIDE as usize],
}

impl Chunk {
    pub const SIDE: i32 = 32;

    #[inline]
    pub fn around(tile: Tile) -> Tile {
        tile.map(|place| place.div_euclid(Self::SIDE))
    }
}

/// The chunks that a client has been sent. It takes the rest for floor.
#[derive(Debug)]
pub struct KnownFloor {
    side: i32,
    chunks: Table<Tile, Box<Chunk>>,
}

impl KnownFloor {
    pub fn new(side: i32) -> Self {
        Self { side, chunks: Table::default() }
    }

    pub fn add(&mut self, chunk: Box<Chunk>) {
        self.chunks.insert(chunk.place, chunk);
    }

    /// Whether it is floor, if that is known.
    #[inline]
    pub fn get(&self, tile: Tile) -> Option<bool> {
        let [x, y] = tile.map(|place| place.rem_euclid(Chunk::SIDE));
        Some(self.chunks.get(&Chunk::around(tile))?.rows[y as usize] >> x & 1 == 1)
    }
}

impl Floor for KnownFloor {
    fn side(&self) -> i32 {
        self.side
    }

    fn is_floor(&self, tile: Tile) -> bool {
        self.get(tile).unwrap_or(true)
    }
}
