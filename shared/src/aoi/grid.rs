//! A sparse grid of markers. Its memory follows the bodies in it, not the area that they span.

use super::{Cell, CellSize};
use crate::geometry::{Point, squared};
use crate::id::{KindId, SpaceId};
use crate::movement::Pose;
use crate::table::Table;

/// A small, reusable number for a body in one mirror.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub(super) u32);

impl Slot {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Marker {
    pub point: Point,
    pub slot: Slot,
    pub kind: KindId,
}

#[derive(Debug, Default)]
struct Square {
    markers: Vec<Marker>,
    touched: bool,
}

#[derive(Debug, Clone, Copy)]
struct Place {
    cell: Cell,
    index: usize,
}

#[derive(Debug)]
pub struct Grid {
    size: CellSize,
    squares: Table<Cell, Square>,
    places: Vec<Option<Place>>,
    touched: Vec<Cell>,
}

impl Grid {
    pub(super) fn new(size: CellSize) -> Self {
        Self { size, squares: Table::default(), places: Vec::new(), touched: Vec::new() }
    }

    pub(super) fn place(&mut self, slot: Slot, kind: KindId, pose: &Pose) {
        let (cell, marker) = (self.size.cell_of(pose), Marker { point: pose.point, slot, kind });
        if self.places.len() <= slot.index() {
            self.places.resize(slot.index() + 1, None);
        }
        match self.places[slot.index()] {
            Some(place) if place.cell == cell => self.touch(cell)[place.index] = marker,
            _ => {
                self.remove(slot);
                let markers = self.touch(cell);
                let index = markers.len();
                markers.push(marker);
                self.places[slot.index()] = Some(Place { cell, index });
            }
        }
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        let Some(place) = self.places.get_mut(slot.index()).and_then(Option::take) else { return };
        let markers = self.touch(place.cell);
        markers.swap_remove(place.index);
        if let Some(&Marker { slot: swapped, .. }) = markers.get(place.index) {
            self.places[swapped.index()] = Some(place);
        }
    }

    fn touch(&mut self, cell: Cell) -> &mut Vec<Marker> {
        let square = self.squares.entry(cell).or_default();
        if !std::mem::replace(&mut square.touched, true) {
            self.touched.push(cell);
        }
        &mut square.markers
    }

    /// Forgets which cells were touched, and frees those that are empty.
    pub(super) fn settle(&mut self) {
        for cell in self.touched.drain(..) {
            let square = &mut self.squares[&cell];
            square.touched = false;
            if square.markers.is_empty() {
                self.squares.swap_remove(&cell);
            }
        }
    }

    /// Whether anything within `radius` may have changed since the mirror last settled.
    pub fn touched_around(&self, space: SpaceId, centre: Point, radius: i32) -> bool {
        let mut cells = self.size.cells_around(space, centre, radius).cells();
        cells.any(|cell| self.squares.get(&cell).is_some_and(|square| square.touched))
    }

    #[inline]
    pub fn markers_in(&self, cell: Cell) -> &[Marker] {
        self.squares.get(&cell).map_or(&[], |square| &square.markers)
    }

    /// Visits each marker within `radius`, with its squared distance, in no stated order. Returns
    /// the work done, in about nanoseconds.
    #[inline]
    pub fn scan(
        &self,
        space: SpaceId,
        centre: Point,
        radius: i32,
        mut visit: impl FnMut(&Marker, i64),
    ) -> u32 {
        const CELL_WORK: usize = 10;
        const MARKER_WORK: usize = 2;
        let (limit, mut work) = (squared(radius), 0);
        self.size.cells_around(space, centre, radius).cells().for_each(|cell| {
            let markers = self.markers_in(cell);
            work += CELL_WORK + MARKER_WORK * markers.len();
            for marker in markers {
                let distance = squared(marker.point.x.wrapping_sub(centre.x))
                    + squared(marker.point.y.wrapping_sub(centre.y));
                if distance <= limit {
                    visit(marker, distance);
                }
            }
        });
        work as u32
    }
}
