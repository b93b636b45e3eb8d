//! Turns what happens to a node's bodies into one net diff for each touched cell.
//!
//! A change only marks its body. So whatever is undone within a tick is never published, and N
//! bodies in one cell cost O(N) however many subscribe to it.

use worldmesh_shared::aoi::{
    Cell, CellDiff, CellSize, Departure, FieldChange, Happening, Move, Removal, Sighting,
};
use worldmesh_shared::fields::FieldSet;
use worldmesh_shared::id::EntityId;
use worldmesh_shared::table::{Set, Table};

pub type Diffs = Table<Cell, CellDiff>;

struct Entry {
    /// What subscribers have been told, by this node or by the one before it.
    told: Option<Sighting>,
    now: Sighting,
    fields: FieldSet,
    /// The revision of the fields that subscribers have been told.
    fields_told: u32,
    /// Whether this node has added it under its present epoch.
    added: bool,
    removal: Option<Departure>,
    handed_off: bool,
    marked: bool,
}

pub struct Publisher {
    size: CellSize,
    entries: Table<EntityId, Entry>,
    marked: Vec<EntityId>,
    happenings: Vec<Happening>,
    /// The bodies published in each cell that has any.
    cells: Table<Cell, Set<EntityId>>,
    diffs: Diffs,
    /// Emptied diffs, kept for their buffers.
    spare: Vec<CellDiff>,
}

impl Publisher {
    pub fn new(size: CellSize) -> Self {
        Self {
            size,
            entries: Table::default(),
            marked: Vec::new(),
            happenings: Vec::new(),
            cells: Table::default(),
            diffs: Diffs::default(),
            spare: Vec::new(),
        }
    }

    /// Takes over a body where its last node showed it, so that it is removed from there even if it
    /// moves on or despawns in its first tick.
    pub fn adopt(&mut self, sighting: Sighting) {
        self.place(sighting, false);
        let entry = &mut self.entries[&sighting.id];
        entry.told.get_or_insert(sighting);
        entry.added = false;
    }

    /// `handed_off` says that the body may now stand where no one subscribes at this node.
    pub fn place(&mut self, now: Sighting, handed_off: bool) {
        let entry = self.entries.entry(now.id).or_insert_with(|| Entry {
            told: None,
            now,
            fields: FieldSet::default(),
            fields_told: 0,
            added: false,
            removal: None,
            handed_off,
            marked: false,
        });
        (entry.now, entry.removal, entry.handed_off) = (now, None, handed_off);
        if !std::mem::replace(&mut entry.marked, true) {
            self.marked.push(now.id);
        }
    }

    /// For a body that has been placed since the last flush.
    pub fn show_fields(&mut self, id: EntityId, packed: &[u8]) {
        self.entries[&id].fields.merge(packed);
    }

    pub fn announce(&mut self, happenings: impl Iterator<Item = Happening>) {
        self.happenings.extend(happenings);
    }

    pub fn remove(&mut self, id: EntityId, why: Departure, handed_off: bool) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        (entry.removal, entry.handed_off) = (Some(why), handed_off);
        if !std::mem::replace(&mut entry.marked, true) {
            self.marked.push(id);
        }
    }

    /// The net diffs since the last flush.
    pub fn flush(&mut self) -> &Diffs {
        for (_, mut diff) in self.diffs.drain(..) {
            diff.clear();
            self.spare.push(diff);
        }
        let mut marked = std::mem::take(&mut self.marked);
        marked.drain(..).for_each(|id| self.settle(id));
        self.marked = marked;
        for happening in std::mem::take(&mut self.happenings) {
            self.diff(self.size.cell_of(&happening.source.pose)).happenings.push(happening);
        }
        &self.diffs
    }

    /// Those of the last flush.
    pub fn diffs(&self) -> &Diffs {
        &self.diffs
    }

    fn settle(&mut self, id: EntityId) {
        let entry = &mut self.entries[&id];
        let Entry { told, now, added, removal, handed_off, .. } = *entry;
        (entry.told, entry.added, entry.marked) = (Some(now), true, false);
        let from = told.map(|told| self.size.cell_of(&told.pose));
        let to = removal.is_none().then(|| self.size.cell_of(&now.pose));
        let is_add = from != to
            || !added
            || told.is_some_and(|told| (told.epoch, told.masks) != (now.epoch, now.masks));
        let packed = match std::mem::replace(&mut entry.fields_told, entry.fields.revision()) {
            _ if is_add => entry.fields.packed().into(),
            told if told < entry.fields_told => entry.fields.since(told),
            _ => Vec::new(),
        };
        if removal.is_some() {
            self.entries.swap_remove(&id);
        }
        if let Some(cell) = from.filter(|_| from != to) {
            let (epoch, teleports, despawned) =
                (now.epoch, now.pose.teleports, removal == Some(Departure::Despawned));
            self.diff(cell).removed.push(Removal { id, epoch, teleports, despawned, handed_off });
            if self.cells.get_mut(&cell).is_some_and(|ids| ids.swap_remove(&id) && ids.is_empty()) {
                self.cells.swap_remove(&cell);
            }
        }
        let Some(cell) = to else { return };
        if is_add {
            self.diff(cell).added.push(now);
            self.cells.entry(cell).or_default().insert(id);
        } else if told != Some(now) {
            self.diff(cell).moved.push(Move { id, pose: now.pose });
        }
        if !packed.is_empty() {
            self.diff(cell).fields.push(FieldChange { id, packed });
        }
    }

    fn diff(&mut self, cell: Cell) -> &mut CellDiff {
        self.diffs.entry(cell).or_insert_with(|| match self.spare.pop() {
            Some(spare) => CellDiff { cell, ..spare },
            None => CellDiff::new(cell),
        })
    }

    pub fn occupied_cells(&self) -> impl Iterator<Item = Cell> {
        self.cells.keys().copied()
    }

    pub fn fields_of(&self, id: EntityId) -> Option<FieldChange> {
        let packed = self.entries[&id].fields.packed();
        (!packed.is_empty()).then(|| FieldChange { id, packed: packed.into() })
    }

    /// The bodies in `cell` as of the last flush.
    pub fn published_in(&self, cell: Cell) -> impl Iterator<Item = Sighting> {
        self.cells.get(&cell).into_iter().flatten().filter_map(|id| self.entries[id].told)
    }
}
