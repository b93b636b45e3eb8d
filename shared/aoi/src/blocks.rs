//! A number for some of the cells of a grid. Neighbours share a block, which fills one cache line, so going
//! through an area takes few look-ups.

use worldmesh_base::bits::ones;
use worldmesh_base::table::Lookup;

use crate::{Cell, CellRange};

pub const NONE: u32 = u32::MAX;
const SHIFT: i32 = 2;
const SIDE: i32 = 1 << SHIFT;

type Block = [u32; (SIDE * SIDE) as usize];
const EMPTY: Block = [NONE; _];

#[derive(Debug, Default)]
pub struct Blocks(Lookup<Cell, Block>);

#[inline]
fn split(Cell { space, x, y }: Cell) -> (Cell, usize) {
    (
        Cell { space, x: x >> SHIFT, y: y >> SHIFT },
        (y.rem_euclid(SIDE) * SIDE + x.rem_euclid(SIDE)) as usize,
    )
}

/// A bit for each place along one side of that block which lies from `min` to `max`, every `stride` bits.
#[inline]
fn within(block: i32, min: i32, max: i32, stride: i32) -> u32 {
    let first = (min - block * SIDE).max(0);
    let last = (max - block * SIDE).min(SIDE - 1);
    (1 << ((last + 1) * stride)) - (1 << (first * stride))
}

impl Blocks {
    #[inline]
    pub fn get(&self, cell: Cell) -> u32 {
        let (block, place) = split(cell);
        self.0.get(&block).map_or(NONE, |numbers| numbers[place])
    }

    /// Returns what it had.
    pub fn set(&mut self, cell: Cell, number: u32) -> u32 {
        let (block, place) = split(cell);
        let numbers = self.0.get_or_insert_with(block, || EMPTY);
        let before = std::mem::replace(&mut numbers[place], number);
        if *numbers == EMPTY {
            self.0.remove(&block);
        }
        before
    }

    /// Visits the numbers of those cells that have one.
    #[inline]
    pub fn for_each_in(
        &self,
        CellRange { space, min, max }: CellRange,
        mut visit: impl FnMut(u32),
    ) {
        for y in min[1] >> SHIFT..(max[1] >> SHIFT) + 1 {
            let rows = within(y, min[1], max[1], SIDE);
            for x in min[0] >> SHIFT..(max[0] >> SHIFT) + 1 {
                let Some(numbers) = self.0.get(&Cell { space, x, y }) else { continue };
                let taken = (0..)
                    .zip(numbers)
                    .fold(0, |bits, (bit, &it)| bits | u32::from(it != NONE) << bit);
                let places = taken & rows & (within(x, min[0], max[0], 1) * 0x1111);
                for place in ones(places.into()) {
                    visit(numbers[place]);
                }
            }
        }
    }
}
