//! The cells in which a node publishes: who stands in each, and what has changed there in this tick.
//!
//! Both are chains through flat lists, so a body that moves or changes cells allocates nothing.

use worldmesh_aoi::{Cell, Diff};
use worldmesh_base::cache::prefetch;
use worldmesh_base::table::Table;

const END: u32 = u32::MAX;
/// A loop starts to load a square so many turns ahead.
pub const LEAD: usize = 8;

/// A place in one of the lists of a tick's [`Diff`].
#[derive(Clone, Copy)]
pub enum Item {
    Added(u32),
    Moved(u32),
    Removed(u32),
    Fields(u32),
    Happening(u32),
}

#[derive(Clone, Copy)]
pub struct TouchedSquare {
    pub(crate) cell: Cell,
    pub(crate) number: u32,
    /// Numbers are used again, and this is not.
    pub(crate) serial: u64,
}

struct Square {
    cell: Cell,
    serial: u64,
    first_body: u32,
    /// The first and the last of its items.
    items: [u32; 2],
}

/// A square keeps its number until a tick finds it empty.
#[derive(Default)]
pub struct Squares {
    numbers: Table<Cell, u32>,
    squares: Vec<Square>,
    free: Vec<u32>,
    /// For each entry index, the bodies before and after that body in its square.
    neighbours: Vec<[u32; 2]>,
    /// Each with the next of its square.
    items: Vec<(Item, u32)>,
    touched: Vec<u32>,
    last_serial: u64,
}

impl Squares {
    #[inline(always)]
    pub fn number_of(&mut self, cell: Cell) -> u32 {
        self.find(cell).unwrap_or_else(|| self.add(cell))
    }

    fn add(&mut self, cell: Cell) -> u32 {
        self.last_serial += 1;
        let square = Square { cell, serial: self.last_serial, first_body: END, items: [END; 2] };
        let number = self.free.pop().unwrap_or(self.squares.len() as u32);
        match self.squares.get_mut(number as usize) {
            Some(vacant) => *vacant = square,
            None => self.squares.push(square),
        }
        self.numbers.insert(cell, number);
        number
    }

    pub fn enter(&mut self, square: u32, entry_index: u32) {
        if self.neighbours.len() <= entry_index as usize {
            self.neighbours.resize(entry_index as usize + 1, [END; 2]);
        }
        let next = std::mem::replace(&mut self.squares[square as usize].first_body, entry_index);
        self.neighbours[entry_index as usize] = [END, next];
        if let Some([before, _]) = self.neighbours.get_mut(next as usize) {
            *before = entry_index;
        }
    }

    pub fn leave(&mut self, square: u32, entry_index: u32) {
        let [previous, next] = self.neighbours[entry_index as usize];
        match self.neighbours.get_mut(previous as usize) {
            Some([_, after]) => *after = next,
            None => self.squares[square as usize].first_body = next,
        }
        if let Some([before, _]) = self.neighbours.get_mut(next as usize) {
            *before = previous;
        }
    }

    #[inline]
    pub fn prefetch(&self, square: u32) {
        prefetch(&self.squares[square as usize]);
    }

    #[inline]
    pub fn note(&mut self, square: u32, item: Item) {
        let [first, last] = &mut self.squares[square as usize].items;
        let place = self.items.len() as u32;
        match self.items.get_mut(std::mem::replace(last, place) as usize) {
            Some((_, next)) => *next = place,
            None => {
                *first = place;
                self.touched.push(square);
            }
        }
        self.items.push((item, END));
    }

    /// Forgets the last tick's items.
    pub fn begin_tick(&mut self) {
        self.items.clear();
        for (place, &number) in self.touched.iter().enumerate() {
            if let Some(&later) = self.touched.get(place + LEAD) {
                self.prefetch(later);
            }
            let square = &mut self.squares[number as usize];
            square.items = [END; 2];
            if square.first_body == END {
                self.numbers.swap_remove(&square.cell);
                self.free.push(number);
            }
        }
        self.touched.clear();
    }

    pub fn occupied(&self) -> impl Iterator<Item = Cell> {
        self.numbers.keys().copied()
    }

    pub fn seats_in(&self, cell: Cell) -> impl Iterator<Item = usize> {
        let first = self.find(cell).map(|number| self.squares[number as usize].first_body);
        let is_seat = |entry_index: &u32| *entry_index != END;
        std::iter::successors(first.filter(is_seat), move |&entry_index| {
            Some(self.neighbours[entry_index as usize][1]).filter(is_seat)
        })
        .map(|entry_index| entry_index as usize)
    }

    #[inline(always)]
    pub fn find(&self, cell: Cell) -> Option<u32> {
        self.numbers.get(&cell).copied()
    }

    pub fn touched(&self) -> impl ExactSizeIterator<Item = TouchedSquare> {
        self.touched.iter().map(|&number| {
            let Square { cell, serial, .. } = self.squares[number as usize];
            TouchedSquare { cell, number, serial }
        })
    }

    /// Copies that square's part of `all` to `to`.
    #[inline]
    pub fn copy(&self, square: u32, all: &Diff, to: &mut Diff) {
        let mut place = self.squares[square as usize].items[0];
        while let Some(&(item, next)) = self.items.get(place as usize) {
            match item {
                Item::Added(index) => to.added.push(all.added[index as usize]),
                Item::Moved(index) => to.moved.push(all.moved[index as usize]),
                Item::Removed(index) => to.removed.push(all.removed[index as usize]),
                Item::Fields(index) => to.fields.push(all.fields[index as usize].clone()),
                Item::Happening(index) => to.events.push(all.events[index as usize].clone()),
            }
            place = next;
        }
    }
}
