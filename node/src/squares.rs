//! The cells in which a node publishes: who stands in each, and what has changed there in this tick.
//!
//! Both are chains through flat lists, so a body that moves or changes cells allocates nothing.

use worldmesh_aoi::{Cell, Diff};
use worldmesh_base::cache::prefetch;
use worldmesh_base::table::Table;

const END: u32 = u32::MAX;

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
    /// How many squares have had that number before.
    pub(crate) reuses: u32,
}

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Square {
    first_body: u32,
    /// The first and the last of its items, which count only in that tick.
    items: [u32; 2],
    tick: u32,
}

/// A square keeps its number until a tick finds it empty.
#[derive(Default)]
pub struct Squares {
    numbers: Table<Cell, u32>,
    /// These two are by number. A move reads only the first.
    squares: Vec<Square>,
    cells_and_reuses: Vec<(Cell, u32)>,
    free: Vec<u32>,
    /// For each entry index, the bodies before and after that body in its square.
    neighbours: Vec<[u32; 2]>,
    /// Each with the next of its square.
    items: Vec<(Item, u32)>,
    touched: Vec<u32>,
    /// Those that have had no body at some time in this tick, some of them twice.
    emptied: Vec<u32>,
    /// Counts the flushes.
    tick: u32,
}

impl Squares {
    #[inline(always)]
    pub fn number_of(&mut self, cell: Cell) -> u32 {
        self.find(cell).unwrap_or_else(|| self.add(cell))
    }

    fn add(&mut self, cell: Cell) -> u32 {
        let square = Square { first_body: END, items: [END; 2], tick: self.tick.wrapping_sub(1) };
        let number = self.free.pop().unwrap_or(self.squares.len() as u32);
        if let Some((_, reuses)) = self.cells_and_reuses.get(number as usize) {
            self.cells_and_reuses[number as usize] = (cell, reuses.wrapping_add(1));
            self.squares[number as usize] = square;
        } else {
            self.cells_and_reuses.push((cell, 0));
            self.squares.push(square);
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
        if [previous, next] == [END; 2] {
            self.emptied.push(square);
        }
    }

    #[inline]
    pub fn prefetch(&self, square: u32) {
        prefetch(&self.squares[square as usize]);
    }

    #[inline]
    pub fn note(&mut self, square: u32, item: Item) {
        let Square { first_body, items: [first, last], tick } = &mut self.squares[square as usize];
        let place = self.items.len() as u32;
        if std::mem::replace(tick, self.tick) == self.tick {
            self.items[*last as usize].1 = place;
        } else {
            *first = place;
            self.touched.push(square);
            if *first_body == END {
                self.emptied.push(square);
            }
        }
        *last = place;
        self.items.push((item, END));
    }

    /// Forgets the last tick's items, and the squares that it has left empty.
    pub fn begin_tick(&mut self) {
        self.tick = self.tick.wrapping_add(1);
        self.items.clear();
        self.touched.clear();
        for number in self.emptied.drain(..) {
            if self.squares[number as usize].first_body == END {
                let (cell, _) = self.cells_and_reuses[number as usize];
                self.free.extend(self.numbers.swap_remove(&cell));
            }
        }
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
            let (cell, reuses) = self.cells_and_reuses[number as usize];
            TouchedSquare { cell, number, reuses }
        })
    }

    /// Copies that square's part of `all` to `to`.
    #[inline]
    pub fn copy(&self, square: u32, all: &Diff, to: &mut Diff) {
        let Square { items: [first, _], tick, .. } = self.squares[square as usize];
        let mut place = if tick == self.tick { first } else { END };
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
