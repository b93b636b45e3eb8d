//! Turns what happens to a node's bodies into one net diff, which each subscriber is given its cells of.
//!
//! A change only marks its body. So whatever is undone within a tick is never published, and N
//! bodies in one cell cost O(N) however many watch it.

use worldmesh_aoi::{AudibleEvent, Cell, CellSize, Diff, FieldChange, Move, Removal, Sighting};
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::EntityId;
use worldmesh_base::sparse::Sparse;
use worldmesh_base::table::Lookup;
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::FieldSet;

use crate::entries::{Details, Entry, Motion, Pending, Teller, told};
use crate::squares::{Item, Squares, TouchedSquare};

const MIN_ROOM: usize = 64;
/// A flush starts to load a square so many bodies ahead.
const LEAD: usize = 8;

/// Where a body's entry was last found, which spares looking it up. Any other is only slower.
#[derive(Debug, Default, Clone, Copy)]
pub struct EntryIndex(u32);

pub struct Publisher {
    size: CellSize,
    seats: Lookup<EntityId, u32>,
    /// A body's entry index is its position in each of these three.
    motions: Vec<Motion>,
    details: Vec<Details>,
    fields: Vec<Sparse<FieldSet>>,
    free: Vec<u32>,
    marked: Vec<u32>,
    /// How many entries are new since the last flush.
    arrivals: usize,
    events: Vec<AudibleEvent>,
    squares: Squares,
    diff: Diff,
    /// The entry index of each move in `diff`.
    movers: Vec<u32>,
}

/// Returns its place.
#[inline]
fn append<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}

impl Publisher {
    pub fn new(size: CellSize) -> Self {
        Self {
            size,
            seats: Lookup::default(),
            motions: Vec::new(),
            details: Vec::new(),
            fields: Vec::new(),
            free: Vec::new(),
            marked: Vec::new(),
            arrivals: 0,
            events: Vec::new(),
            squares: Squares::default(),
            diff: Diff::default(),
            movers: Vec::new(),
        }
    }

    /// Takes over a body where its last node showed it, so that it is removed from there even if it
    /// moves on or despawns in its first tick.
    pub fn adopt(&mut self, sighting: Sighting) -> EntryIndex {
        let entry_index = self.entry_index(sighting.id);
        let mut entry = self.mark(entry_index);
        entry.set(sighting, false);
        if entry.details.teller == Teller::NoOne {
            entry.note_told(Teller::LastNode);
        }
        entry.details.teller = Teller::LastNode;
        EntryIndex(entry_index)
    }

    /// `handed_off` says that the body may now stand where no one subscribes at this node.
    pub fn place(&mut self, now: Sighting, handed_off: bool, EntryIndex(index): &mut EntryIndex) {
        let is_its = |motion: &Motion| motion.id == now.id && motion.pending != Pending::Vacant;
        if !self.motions.get(*index as usize).is_some_and(is_its) {
            *index = self.entry_index(now.id);
        }
        self.mark(*index).set(now, handed_off);
    }

    /// The same but quicker, for a body that is not handed off, and has changed in its pose alone.
    #[inline(always)]
    pub fn shift(&mut self, now: Sighting, entry_index: &mut EntryIndex) {
        let index = entry_index.0;
        match self.motions.get_mut(index as usize) {
            Some(motion) if motion.id == now.id && motion.pending == Pending::Nothing => {
                motion.pose = now.pose;
                motion.pending = Pending::Move;
                self.marked.push(index);
                debug_assert_eq!(self.entry(index).now(), now, "only its pose has changed");
            }
            _ => self.place(now, false, entry_index),
        }
    }

    /// Starts to load what shifting that body will write.
    #[inline]
    pub fn prefetch(&self, EntryIndex(entry_index): EntryIndex) {
        if let Some(motion) = self.motions.get(entry_index as usize) {
            prefetch(motion);
        }
    }

    fn entry_index(&mut self, id: EntityId) -> u32 {
        *self.seats.get_or_insert_with(id, || {
            self.arrivals += 1;
            self.free.pop().unwrap_or_else(|| {
                self.fields.push(Sparse::default());
                self.details.push(Details::default());
                append(&mut self.motions, Motion::default())
            })
        })
    }

    fn entry(&mut self, entry_index: u32) -> Entry<'_> {
        let index = entry_index as usize;
        Entry { motion: &mut self.motions[index], details: &mut self.details[index] }
    }

    fn mark(&mut self, entry_index: u32) -> Entry<'_> {
        let pending = &mut self.motions[entry_index as usize].pending;
        if let Pending::Vacant | Pending::Nothing = std::mem::replace(pending, Pending::AnyChange) {
            self.marked.push(entry_index);
        }
        self.entry(entry_index)
    }

    /// For a body that has just been placed.
    pub fn show_fields(&mut self, EntryIndex(entry_index): EntryIndex, packed: &[u8]) {
        self.fields[entry_index as usize].merge(packed);
        self.mark(entry_index).details.has_new_fields = true;
    }

    pub fn announce(&mut self, events: impl Iterator<Item = AudibleEvent>) {
        self.events.extend(events);
    }

    pub fn remove(&mut self, id: EntityId, why: Departure, handed_off: bool) {
        let Some(&entry_index) = self.seats.get(&id) else { return };
        let Entry { details, .. } = self.mark(entry_index);
        details.removal = Some(why);
        details.handed_off = handed_off;
    }

    /// Works out the net diff since the last flush.
    pub fn flush(&mut self) {
        // A rush of arrivals is not kept room for.
        self.diff.added.shrink_to(4 * self.diff.added.len().max(MIN_ROOM));
        self.diff.clear();
        self.movers.clear();
        self.squares.begin_tick();
        let mut marked = std::mem::take(&mut self.marked);
        self.diff.added.reserve(std::mem::take(&mut self.arrivals));
        for (place, &entry_index) in marked.iter().enumerate() {
            if let Some(&later) = marked.get(place + 2 * LEAD) {
                self.prefetch(EntryIndex(later));
            }
            if let Some(&next) = marked.get(place + LEAD)
                && let Motion { square, is_listed: true, .. } = self.motions[next as usize]
            {
                self.squares.prefetch(square);
            }
            let motion = &mut self.motions[entry_index as usize];
            let Motion { id, pose, square, .. } = *motion;
            if motion.pending == Pending::Move
                && self.size.cell_of(&pose) == self.size.cell_of(&motion.told_pose)
            {
                motion.told_pose = pose;
                motion.pending = Pending::Nothing;
                self.note_move(entry_index, square, Move { id, pose });
            } else {
                self.settle(entry_index);
            }
        }
        marked.clear();
        self.marked = marked;
        for event in self.events.drain(..) {
            let square = self.squares.number_of(self.size.cell_of(&event.source.pose));
            self.squares.note(square, Item::Happening(append(&mut self.diff.events, event)));
        }
    }

    #[inline(always)]
    fn note_move(&mut self, entry_index: u32, square: u32, moved: Move) {
        self.squares.note(square, Item::Moved(append(&mut self.diff.moved, moved)));
        self.movers.push(entry_index);
    }

    /// Publishes whatever has changed of that body.
    #[inline(never)]
    fn settle(&mut self, entry_index: u32) {
        let Self { size, squares, diff, motions, details, fields, .. } = self;
        let index = entry_index as usize;
        let mut entry = Entry { motion: &mut motions[index], details: &mut details[index] };
        let now @ Sighting { id, pose, epoch, masks, .. } = entry.now();
        let before = told(entry.motion, entry.details);
        let from = before.map(|before| size.cell_of(&before.pose));
        let to = entry.details.removal.is_none().then(|| size.cell_of(&pose));
        let is_add = from != to
            || entry.details.teller != Teller::ThisNode
            || before.is_none_or(|before| (before.epoch, before.masks) != (epoch, masks));
        entry.note_told(Teller::ThisNode);
        let Entry { motion, details } = entry;
        motion.pending = Pending::Nothing;
        let handed_off = std::mem::take(&mut details.handed_off);

        if let Some(cell) = from.filter(|_| from != to) {
            let square = if std::mem::take(&mut motion.is_listed) {
                squares.leave(motion.square, entry_index);
                motion.square
            } else {
                squares.number_of(cell)
            };
            let teleports = pose.teleports;
            let despawned = details.removal == Some(Departure::Despawned);
            let removal = Removal { id, cell, epoch, teleports, despawned, handed_off };
            squares.note(square, Item::Removed(append(&mut diff.removed, removal)));
        }
        let Some(cell) = to else {
            (*motion, *details, fields[index]) = Default::default();
            self.seats.remove(&id);
            return self.free.push(entry_index);
        };
        if !std::mem::replace(&mut motion.is_listed, true) {
            motion.square = squares.number_of(cell);
            squares.enter(motion.square, entry_index);
        }
        let square = motion.square;
        if is_add {
            squares.note(square, Item::Added(append(&mut diff.added, now)));
        }
        if std::mem::take(&mut details.has_new_fields) || is_add && details.told_fields > 0 {
            let fields = &fields[index];
            let told = std::mem::replace(&mut details.told_fields, fields.revision());
            let packed = if is_add { fields.packed().into() } else { fields.since(told) };
            if !packed.is_empty() {
                let change = FieldChange { id, packed };
                squares.note(square, Item::Fields(append(&mut diff.fields, change)));
            }
        }
        if !is_add && before != Some(now) {
            self.note_move(entry_index, square, Move { id, pose });
        }
    }

    /// The last flush's diff, and a number for each of its moves that stays with that body.
    pub fn flushed(&self) -> (&Diff, &[u32]) {
        (&self.diff, &self.movers)
    }

    /// How many cells the last flush has touched.
    pub fn touched_cells(&self) -> usize {
        self.squares.touched().len()
    }

    /// The last flush's diff, for the squares that pass a test.
    pub fn diff_where(&self, mut is_taken: impl FnMut(TouchedSquare) -> bool) -> Diff {
        let room = Diff {
            added: Vec::with_capacity(self.diff.added.len()),
            moved: Vec::with_capacity(self.diff.moved.len()),
            ..Diff::default()
        };
        self.gather(self.squares.touched().filter(|&it| is_taken(it)).map(|it| it.number), room)
    }

    /// The same, for a few cells.
    pub fn diff_in(&self, cells: impl Iterator<Item = Cell>) -> Diff {
        self.gather(cells.filter_map(|cell| self.squares.find(cell)), Diff::default())
    }

    fn gather(&self, squares: impl Iterator<Item = u32>, mut diff: Diff) -> Diff {
        for square in squares {
            self.squares.copy(square, &self.diff, &mut diff);
        }
        diff
    }

    /// The number of the cell's square, if it has one.
    pub fn square_of(&self, cell: Cell) -> Option<u32> {
        self.squares.find(cell)
    }

    pub fn occupied_cells(&self) -> impl Iterator<Item = Cell> {
        self.squares.occupied()
    }

    /// The bodies in `cell` as of the last flush, each with its fields.
    pub fn published_in(&self, cell: Cell) -> impl Iterator<Item = (Sighting, &[u8])> {
        let body = |index: usize| {
            Some((told(&self.motions[index], &self.details[index])?, self.fields[index].packed()))
        };
        self.squares.seats_in(cell).filter_map(body)
    }
}
