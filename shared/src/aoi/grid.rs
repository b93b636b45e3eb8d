//! A sparse grid of markers. Its memory follows the bodies in it, not the area that they span.
//!
//! Each cell keeps its kinds apart, so that looking for players costs nothing for the NPCs among them.

use super::{Cell, CellSize};
use crate::geometry::{Point, squared};
use crate::id::{KindId, SpaceId};
use crate::movement::Pose;
use crate::table::Table;

/// What a scan costs for each cell and each marker, in about nanoseconds.
const CELL_WORK: usize = 15;
const MARKER_WORK: usize = 1;

/// A small, reusable number for a body in one mirror.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub(super) u32);

impl Slot {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Marker {
    pub point: Point,
    pub slot: Slot,
}

#[derive(Debug, Default)]
struct Square {
    kinds: Vec<(KindId, Vec<Marker>)>,
    touched: bool,
}

#[derive(Debug, Clone, Copy)]
struct Place {
    cell: Cell,
    kind: KindId,
    index: u32,
    /// Where the cell last was among the squares. It seldom moves, and this spares looking it up.
    square: u32,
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
        let (cell, marker) = (self.size.cell_of(pose), Marker { point: pose.point, slot });
        if self.places.len() <= slot.index() {
            self.places.resize(slot.index() + 1, None);
        }
        match self.places[slot.index()] {
            Some(place) if (place.cell, place.kind) == (cell, kind) => {
                let (square, markers) = self.touch(cell, kind, place.square);
                markers[place.index as usize] = marker;
                self.places[slot.index()] = Some(Place { square, ..place });
            }
            _ => {
                self.remove(slot);
                let (square, markers) = self.touch(cell, kind, 0);
                let index = markers.len() as u32;
                markers.push(marker);
                self.places[slot.index()] = Some(Place { cell, kind, index, square });
            }
        }
    }

    #[inline]
    pub(super) fn is_placed(&self, slot: Slot) -> bool {
        self.places.get(slot.index()).is_some_and(Option::is_some)
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        let Some(place) = self.places.get_mut(slot.index()).and_then(Option::take) else { return };
        let (_, markers) = self.touch(place.cell, place.kind, place.square);
        markers.swap_remove(place.index as usize);
        if let Some(&Marker { slot: swapped, .. }) = markers.get(place.index as usize) {
            self.places[swapped.index()] = Some(place);
        }
    }

    #[inline]
    fn touch(&mut self, cell: Cell, kind: KindId, mut place: u32) -> (u32, &mut Vec<Marker>) {
        if self.squares.get_index(place as usize).is_none_or(|(&known, _)| known != cell) {
            let entry = self.squares.entry(cell);
            place = entry.index() as u32;
            entry.or_default();
        }
        let square = &mut self.squares[place as usize];
        if !std::mem::replace(&mut square.touched, true) {
            self.touched.push(cell);
        }
        let index =
            square.kinds.iter().position(|&(known, _)| known == kind).unwrap_or_else(|| {
                square.kinds.push((kind, Vec::new()));
                square.kinds.len() - 1
            });
        (place, &mut square.kinds[index].1)
    }

    /// Forgets which cells were touched, and frees those that are empty.
    pub(super) fn settle(&mut self) {
        for cell in self.touched.drain(..) {
            let square = &mut self.squares[&cell];
            square.touched = false;
            square.kinds.retain(|(_, markers)| !markers.is_empty());
            if square.kinds.is_empty() {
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
    pub fn markers_in(&self, cell: Cell) -> impl Iterator<Item = &Marker> {
        self.kinds_in(cell).iter().flat_map(|(_, markers)| markers)
    }

    #[inline]
    fn kinds_in(&self, cell: Cell) -> &[(KindId, Vec<Marker>)] {
        self.squares.get(&cell).map_or(&[], |square| &square.kinds)
    }

    /// Replaces `found` with the markers of the wanted kinds within `radius`, each behind its squared
    /// distance, in no stated order. Returns the work done, in about nanoseconds.
    #[inline]
    pub fn scan(
        &self,
        (space, centre, radius): (SpaceId, Point, i32),
        is_wanted: impl Fn(KindId) -> bool,
        found: &mut Vec<(i64, Slot)>,
    ) -> u32 {
        let (limit, cells) = (squared(radius), self.size.cells_around(space, centre, radius));
        let (mut count, mut work) = (0, 0);
        for y in cells.min[1]..cells.max[1] + 1 {
            for x in cells.min[0]..cells.max[0] + 1 {
                work += CELL_WORK;
                for (_, markers) in
                    self.kinds_in(Cell { space, x, y }).iter().filter(|(kind, _)| is_wanted(*kind))
                {
                    work += MARKER_WORK * markers.len();
                    if found.len() < count + markers.len() {
                        found.resize(count + markers.len(), (0, Slot(0)));
                    }
                    // Every marker is written and only a near one is kept. In a crowd, a branch here
                    // would be guessed wrong about every other time.
                    for Marker { point, slot } in markers {
                        let distance = squared(point.x.wrapping_sub(centre.x))
                            + squared(point.y.wrapping_sub(centre.y));
                        found[count] = (distance, *slot);
                        count += usize::from(distance <= limit);
                    }
                }
            }
        }
        found.truncate(count);
        work as u32
    }
}
