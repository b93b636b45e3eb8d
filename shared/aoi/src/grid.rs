//! A sparse grid of markers. Its memory follows the bodies in it, not the area that they span.
//!
//! Each cell keeps its kinds apart, so that looking for players costs nothing for the NPCs among them.

use worldmesh_base::cache::prefetch;
use worldmesh_base::geometry::{Point, Rect, squared};
use worldmesh_base::id::{KindId, SpaceId};
use worldmesh_map::movement::Pose;

use crate::blocks::{Blocks, NONE};
use crate::{Cell, CellSize};

/// What a scan costs for each cell and each marker, in about nanoseconds.
const CELL_WORK: usize = 15;
const MARKER_WORK: usize = 1;
/// A list that is free keeps room for so many.
const SPARE_MARKERS: usize = 8;

/// A small, reusable number for a body in one mirror.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub(super) u32);

impl Slot {
    #[inline]
    pub fn of_index(index: usize) -> Self {
        Self(index as u32)
    }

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

/// The markers of one kind in one cell.
#[derive(Debug)]
struct List {
    markers: Vec<Marker>,
    kind: KindId,
    /// The last round in which it changed.
    touched: u32,
    /// Another kind's, in the same cell.
    next: u32,
}

#[derive(Debug, Clone, Copy)]
struct Place {
    cell: Cell,
    list: u32,
    index: u32,
}

#[derive(Debug)]
pub struct Grid {
    size: CellSize,
    /// Each cell's first list.
    cells: Blocks,
    lists: Vec<List>,
    free: Vec<u32>,
    places: Vec<Option<Place>>,
    /// The cells in which a list has lost its last marker in this round.
    emptied: Vec<Cell>,
    round: u32,
}

impl Grid {
    pub(super) fn new(size: CellSize) -> Self {
        let (cells, lists, free, places, emptied, round) = Default::default();
        Self { size, cells, lists, free, places, emptied, round }
    }

    #[inline]
    pub(super) fn place(&mut self, slot: Slot, kind: KindId, pose: &Pose) {
        let cell = self.size.cell_of(pose);
        let marker = Marker { point: pose.point, slot };
        if let Some(Some(place)) = self.places.get(slot.index())
            && let list = &mut self.lists[place.list as usize]
            && (place.cell, list.kind) == (cell, kind)
        {
            list.markers[place.index as usize] = marker;
            list.touched = self.round;
        } else {
            self.insert(cell, kind, marker);
        }
    }

    fn insert(&mut self, cell: Cell, kind: KindId, marker: Marker) {
        self.remove(marker.slot);
        let known = self.lists_from(self.cells.get(cell)).find(|(_, list)| list.kind == kind);
        let number = known.map(|(number, _)| number).unwrap_or_else(|| self.add_list(cell, kind));
        let list = &mut self.lists[number as usize];
        self.places.resize(self.places.len().max(marker.slot.index() + 1), None);
        self.places[marker.slot.index()] =
            Some(Place { cell, list: number, index: list.markers.len() as u32 });
        list.markers.push(marker);
        list.touched = self.round;
    }

    fn add_list(&mut self, cell: Cell, kind: KindId) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.lists.push(List { markers: Vec::with_capacity(2), kind, touched: 0, next: NONE });
            self.lists.len() as u32 - 1
        });
        let list = &mut self.lists[number as usize];
        list.kind = kind;
        list.next = self.cells.set(cell, number);
        number
    }

    #[inline]
    pub(super) fn prefetch_list(&self, slot: Slot) {
        if let Some(Some(place)) = self.places.get(slot.index()) {
            prefetch(&self.lists[place.list as usize].touched);
        }
    }

    /// A marker is found through its list, so that is loaded first.
    #[inline]
    pub(super) fn prefetch_marker(&self, slot: Slot) {
        if let Some(Some(place)) = self.places.get(slot.index()) {
            prefetch(&self.lists[place.list as usize].markers[place.index as usize].slot);
        }
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        let Some(place) = self.places.get_mut(slot.index()).and_then(Option::take) else { return };
        let list = &mut self.lists[place.list as usize];
        list.markers.swap_remove(place.index as usize);
        list.touched = self.round;
        if let Some(swapped) = list.markers.get(place.index as usize) {
            self.places[swapped.slot.index()] = Some(place);
        }
        self.emptied.extend(list.markers.is_empty().then_some(place.cell));
    }

    /// Forgets which cells were touched, and frees those that are empty.
    pub(super) fn settle(&mut self) {
        self.round = self.round.wrapping_add(1);
        for cell in self.emptied.drain(..) {
            let mut number = self.cells.get(cell);
            let mut kept = NONE;
            while let Some(list) = self.lists.get_mut(number as usize) {
                let next = std::mem::replace(&mut list.next, kept);
                if list.markers.is_empty() {
                    list.markers.shrink_to(SPARE_MARKERS);
                    self.free.push(number);
                } else {
                    kept = number;
                }
                number = next;
            }
            self.cells.set(cell, kept);
        }
    }

    /// Whether anything within `radius` may have changed since the mirror last settled.
    pub fn touched_around(&self, space: SpaceId, centre: Point, radius: i32) -> bool {
        let mut is_touched = false;
        self.cells.for_each_in(self.size.cells_around(space, centre, radius), |first| {
            is_touched =
                is_touched || self.lists_from(first).any(|(_, list)| list.touched == self.round);
        });
        is_touched
    }

    /// Kind by kind.
    #[inline]
    pub fn markers_in(&self, cell: Cell) -> impl Iterator<Item = (KindId, &[Marker])> {
        self.lists_from(self.cells.get(cell)).map(|(_, list)| (list.kind, &list.markers[..]))
    }

    #[inline]
    fn lists_from(&self, mut next: u32) -> impl Iterator<Item = (u32, &List)> {
        std::iter::from_fn(move || {
            let list = self.lists.get(next as usize)?;
            Some((std::mem::replace(&mut next, list.next), list))
        })
    }

    /// Replaces `found` with the markers in `rect`, in no stated order.
    pub fn gather(&self, space: SpaceId, rect: Rect, found: &mut Vec<Marker>) {
        let width = rect.max.x.abs_diff(rect.min.x);
        let height = rect.max.y.abs_diff(rect.min.y);
        let mut count = 0;
        self.cells.for_each_in(self.size.cells_in(space, rect), |first| {
            for (_, List { markers, .. }) in self.lists_from(first) {
                if found.len() < count + markers.len() {
                    found.resize(count + markers.len(), markers[0]);
                }
                // As in a scan, every marker is written and only some are kept.
                for &marker in markers {
                    let x = marker.point.x.wrapping_sub(rect.min.x).cast_unsigned();
                    let y = marker.point.y.wrapping_sub(rect.min.y).cast_unsigned();
                    found[count] = marker;
                    count += usize::from((x < width) & (y < height));
                }
            }
        });
        found.truncate(count);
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
        let limit = squared(radius);
        let cells = self.size.cells_around(space, centre, radius);
        let [columns, rows] = [0, 1].map(|axis| (cells.max[axis] - cells.min[axis] + 1) as usize);
        let mut count = 0;
        let mut work = CELL_WORK * columns * rows;
        self.cells.for_each_in(cells, |first| {
            for (_, List { markers, .. }) in
                self.lists_from(first).filter(|(_, list)| is_wanted(list.kind))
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
        });
        found.truncate(count);
        work as u32
    }
}
