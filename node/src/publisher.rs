//! Turns what happens to a node's bodies into one net diff, which each subscriber is given its cells of.
//!
//! A change only marks its body. So whatever is undone within a tick is never published, and N
//! bodies in one cell cost O(N) however many watch it.

use worldmesh_aoi::{
    AudibleEvent, Cell, CellSize, Diff, FieldChange, Masks, Move, Removal, Sighting,
};
use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{EntityId, Epoch};
use worldmesh_base::sparse::Sparse;
use worldmesh_base::table::Lookup;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::FieldSet;

use crate::squares::{Item, LEAD, Squares, TouchedSquare};

const MIN_ROOM: usize = 64;

/// Where a body's entry was last found, which spares looking it up. Any other is only slower.
#[derive(Debug, Default, Clone, Copy)]
pub struct EntryIndex(u32);

/// The part of a sighting that can change.
#[derive(Clone, Copy, PartialEq, Eq)]
struct PublishedState {
    pose: Pose,
    masks: Masks,
    epoch: Epoch,
    /// This node has added it, and not only the one before.
    is_added: bool,
}

impl From<Sighting> for PublishedState {
    fn from(Sighting { pose, masks, epoch, .. }: Sighting) -> Self {
        Self { pose, masks, epoch, is_added: true }
    }
}

struct Entry {
    /// What subscribers have been told, by this node or by the one before it.
    told: Option<PublishedState>,
    now: Sighting,
    /// The one that lists it.
    square: Option<u32>,
    /// The revision of the fields that subscribers have been told.
    fields_told: u32,
    has_new_fields: bool,

    removal: Option<Departure>,
    handed_off: bool,
    marked: bool,
}

pub struct Publisher {
    size: CellSize,
    seats: Lookup<EntityId, u32>,
    /// A body's entry index is its position in both `entries` and `fields`.
    entries: Vec<Option<Entry>>,
    fields: Vec<Sparse<FieldSet>>,
    free: Vec<u32>,
    marked: Vec<u32>,
    /// How many entries are new since the last flush.
    arrivals: usize,
    events: Vec<AudibleEvent>,
    squares: Squares,
    diff: Diff,
}

/// Returns its place.
#[inline]
fn append<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}

impl Publisher {
    pub fn new(size: CellSize) -> Self {
        let (seats, entries, fields, free, marked, events, squares, diff) = Default::default();
        Self { size, seats, entries, fields, free, marked, arrivals: 0, events, squares, diff }
    }

    /// Takes over a body where its last node showed it, so that it is removed from there even if it
    /// moves on or despawns in its first tick.
    pub fn adopt(&mut self, sighting: Sighting) -> EntryIndex {
        let entry_index = self.entry_index(sighting);
        let entry = self.mark(entry_index);
        entry.now = sighting;
        entry.removal = None;
        entry.handed_off = false;
        entry.told.get_or_insert(sighting.into()).is_added = false;
        EntryIndex(entry_index)
    }

    /// `handed_off` says that the body may now stand where no one subscribes at this node.
    #[inline]
    pub fn place(
        &mut self,
        now: Sighting,
        handed_off: bool,
        EntryIndex(entry_index): &mut EntryIndex,
    ) {
        if !matches!(self.entries.get(*entry_index as usize), Some(Some(entry)) if entry.now.id == now.id)
        {
            *entry_index = self.entry_index(now);
        }
        let entry = self.mark(*entry_index);
        entry.now = now;
        entry.removal = None;
        entry.handed_off = handed_off;
    }

    /// Starts to load what placing that body will write.
    #[inline]
    pub fn prefetch(&self, EntryIndex(entry_index): EntryIndex) {
        if let Some(entry) = self.entries.get(entry_index as usize) {
            prefetch(entry);
        }
    }

    fn entry_index(&mut self, now: Sighting) -> u32 {
        *self.seats.get_or_insert_with(now.id, || {
            self.arrivals += 1;
            let entry_index = self.free.pop().unwrap_or_else(|| {
                self.fields.push(Sparse::default());
                append(&mut self.entries, None)
            });
            let (told, square, fields_told, has_new_fields, removal, handed_off, marked) =
                Default::default();
            self.entries[entry_index as usize] = Some(Entry {
                told,
                now,
                square,
                fields_told,
                has_new_fields,
                removal,
                handed_off,
                marked,
            });
            entry_index
        })
    }

    #[inline]
    fn mark(&mut self, entry_index: u32) -> &mut Entry {
        let entry = self.entries[entry_index as usize].as_mut().expect("the entry_index is taken");
        if !std::mem::replace(&mut entry.marked, true) {
            self.marked.push(entry_index);
        }
        entry
    }

    /// For a body that has just been placed.
    pub fn show_fields(&mut self, EntryIndex(entry_index): EntryIndex, packed: &[u8]) {
        self.fields[entry_index as usize].merge(packed);
        self.mark(entry_index).has_new_fields = true;
    }

    pub fn announce(&mut self, events: impl Iterator<Item = AudibleEvent>) {
        self.events.extend(events);
    }

    pub fn remove(&mut self, id: EntityId, why: Departure, handed_off: bool) {
        let Some(&entry_index) = self.seats.get(&id) else { return };
        let entry = self.mark(entry_index);
        entry.removal = Some(why);
        entry.handed_off = handed_off;
    }

    /// The net diff since the last flush.
    pub fn flush(&mut self) -> &Diff {
        // A rush of arrivals is not kept room for.
        self.diff.added.shrink_to(4 * self.diff.added.len().max(MIN_ROOM));
        self.diff.clear();
        self.squares.begin_tick();
        let mut marked = std::mem::take(&mut self.marked);
        self.diff.added.reserve(std::mem::take(&mut self.arrivals));
        for (place, &entry_index) in marked.iter().enumerate() {
            if let Some(&later) = marked.get(place + 2 * LEAD) {
                self.prefetch(EntryIndex(later));
            }
            if let Some(&next) = marked.get(place + LEAD)
                && let Some(Entry { square: Some(square), .. }) = self.entries[next as usize]
            {
                self.squares.prefetch(square);
            }
            self.settle(entry_index);
        }
        marked.clear();
        self.marked = marked;
        for event in self.events.drain(..) {
            let square = self.squares.number_of(self.size.cell_of(&event.source.pose));
            self.squares.note(square, Item::Happening(append(&mut self.diff.events, event)));
        }
        &self.diff
    }

    #[inline]
    fn settle(&mut self, entry_index: u32) {
        let Self { size, squares, diff, .. } = self;
        let entry = self.entries[entry_index as usize].as_mut().expect("the entry_index is taken");
        let Entry { told, now, removal, handed_off, .. } = *entry;
        let id = now.id;
        let from = told.map(|told| size.cell_of(&told.pose));
        let to = removal.is_none().then(|| size.cell_of(&now.pose));
        let is_add = from != to
            || told.is_none_or(|told| {
                !told.is_added || (told.epoch, told.masks) != (now.epoch, now.masks)
            });
        entry.told = Some(now.into());
        entry.marked = false;

        if let Some(cell) = from.filter(|_| from != to) {
            let epoch = now.epoch;
            let teleports = now.pose.teleports;
            let despawned = removal == Some(Departure::Despawned);
            let listed = entry.square.take().inspect(|&square| squares.leave(square, entry_index));
            let square = listed.unwrap_or_else(|| squares.number_of(cell));
            let removal = Removal { id, cell, epoch, teleports, despawned, handed_off };
            squares.note(square, Item::Removed(append(&mut diff.removed, removal)));
        }
        let Some(cell) = to else {
            (self.entries[entry_index as usize], self.fields[entry_index as usize]) =
                Default::default();
            self.seats.remove(&id);
            return self.free.push(entry_index);
        };
        let square = *entry.square.get_or_insert_with(|| {
            let square = squares.number_of(cell);
            squares.enter(square, entry_index);
            square
        });
        if is_add {
            squares.note(square, Item::Added(append(&mut diff.added, now)));
        } else if told != Some(now.into()) {
            squares.note(square, Item::Moved(append(&mut diff.moved, Move { id, pose: now.pose })));
        }
        if std::mem::take(&mut entry.has_new_fields) || is_add && entry.fields_told > 0 {
            let fields = &self.fields[entry_index as usize];
            let told = std::mem::replace(&mut entry.fields_told, fields.revision());
            let packed = if is_add { fields.packed().into() } else { fields.since(told) };
            if !packed.is_empty() {
                squares.note(
                    square,
                    Item::Fields(append(&mut diff.fields, FieldChange { id, packed })),
                );
            }
        }
    }

    /// How many cells the last flush has touched.
    pub fn touched_cells(&self) -> usize {
        self.squares.touched().len()
    }

    /// The last flush's diff, for the squares that pass a test.
    pub fn diff_where(&self, mut is_taken: impl FnMut(TouchedSquare) -> bool) -> Diff {
        let mut diff = Diff {
            added: Vec::with_capacity(self.diff.added.len()),
            moved: Vec::with_capacity(self.diff.moved.len()),
            ..Diff::default()
        };
        for square in self.squares.touched().filter(|&it| is_taken(it)) {
            self.squares.copy(square.number, &self.diff, &mut diff);
        }
        diff
    }

    /// The same, for a few cells.
    pub fn diff_in(&self, cells: impl Iterator<Item = Cell>) -> Diff {
        let mut diff = Diff::default();
        for square in cells.filter_map(|cell| self.squares.find(cell)) {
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
        let body = |entry_index: usize| {
            let Entry { told, now, .. } = self.entries[entry_index].as_ref()?;
            let PublishedState { pose, masks, epoch, .. } = (*told)?;
            Some((Sighting { pose, masks, epoch, ..*now }, self.fields[entry_index].packed()))
        };
        self.squares.seats_in(cell).filter_map(body)
    }
}
