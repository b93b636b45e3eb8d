//! The squares that a space is cut into. They have no bounds, so any coordinates work.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Quantum;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct Cell {
    pub space: SpaceId,
    pub x: i32,
    pub y: i32,
}

/// A power of two in grains, so that finding a cell is a shift.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CellSize {
    pub shift: u8,
}

impl CellSize {
    /// A 256th of a cell. Twelve bits then span eight cells each way, and a view at most seven.
    pub fn quantum(self) -> Quantum {
        Quantum { shift: self.shift.saturating_sub(8) }
    }

    /// The smallest cell of which at most six span the radius.
    pub fn for_view_radius(radius: i32) -> Self {
        let side = radius.unsigned_abs().div_ceil(6).next_power_of_two();
        Self { shift: side.trailing_zeros() as u8 }
    }

    pub fn side(self) -> i32 {
        1 << self.shift
    }

    #[inline]
    pub fn cell_of(self, pose: &Pose) -> Cell {
        Cell { space: pose.space, x: pose.point.x >> self.shift, y: pose.point.y >> self.shift }
    }

    /// The cells that `rect` touches.
    #[inline]
    pub fn cells_in(self, space: SpaceId, rect: Rect) -> CellRange {
        CellRange {
            space,
            min: [rect.min.x >> self.shift, rect.min.y >> self.shift],
            max: [(rect.max.x - 1) >> self.shift, (rect.max.y - 1) >> self.shift],
        }
    }

    /// The cells that hold anything within `radius` of `centre`.
    #[inline]
    pub fn cells_around(self, space: SpaceId, centre: Point, radius: i32) -> CellRange {
        self.cells_in(space, Rect::of(centre).grown(radius))
    }
}

/// A rectangle of cells, with both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct CellRange {
    pub space: SpaceId,
    pub min: [i32; 2],
    pub max: [i32; 2],
}

impl CellRange {
    #[inline]
    pub fn contains(&self, cell: Cell) -> bool {
        self.space == cell.space
            && (self.min[0]..=self.max[0]).contains(&cell.x)
            && (self.min[1]..=self.max[1]).contains(&cell.y)
    }

    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let min = [0, 1].map(|axis| self.min[axis].max(other.min[axis]));
        let max = [0, 1].map(|axis| self.max[axis].min(other.max[axis]));
        let overlaps = self.space == other.space && min[0] <= max[0] && min[1] <= max[1];
        overlaps.then_some(Self { space: self.space, min, max })
    }

    #[inline]
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        let Self { space, min, max } = self;
        (min[1]..max[1] + 1)
            .flat_map(move |y| (min[0]..max[0] + 1).map(move |x| Cell { space, x, y }))
    }
}
