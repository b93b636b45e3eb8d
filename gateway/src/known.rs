//! The bodies that one client has in view, by alias and by mirror slot.
//!
//! A crowd's views do not fit any cache, so these are kept small and flat.

use std::ops::Range;

use worldmesh_aoi::{Mirror, Slot};
use worldmesh_base::cache::prefetch;
use worldmesh_protocol::Alias;

use crate::visibility::ViewReason;

/// Slots are looked up a page at a time, so memory follows the view and hardly the mirror.
const PAGE_SLOTS: usize = 64;
const NONE: u16 = u16::MAX;
const PREFETCHED_RUNS: usize = 256;

#[derive(Clone, Copy)]
pub struct KnownBody {
    pub slot: Slot,
    /// The mirror's revisions that were last sent.
    pub revision: u32,
    pub fields_revision: u32,
    pub framing: ViewReason,
    pub teleports: u8,
    pub delivery: SendState,
}

/// What has become of the last thing sent about a body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendState {
    /// Its enter or its jump is on the stream. A datagram could overtake that, so none is sent yet.
    Entering,
    /// It is taken to have arrived, unless a receipt says otherwise.
    Sent,
    Lost,
}

#[derive(Default)]
pub struct KnownBodies {
    by_alias: Vec<Option<KnownBody>>,
    free: Vec<Alias>,
    /// For each run of slots, the page that has their aliases.
    page_numbers: Vec<u16>,
    pages: Vec<[u16; PAGE_SLOTS]>,
    free_pages: Vec<u16>,
}

impl KnownBodies {
    pub fn count(&self) -> usize {
        self.by_alias.len() - self.free.len()
    }

    /// One more than the highest alias that may be in use.
    pub fn alias_bound(&self) -> usize {
        self.by_alias.len()
    }

    /// The alias that the next body to enter will get, unless the view is full.
    pub fn next_alias(&self) -> Option<Alias> {
        self.free
            .last()
            .copied()
            .or((self.by_alias.len() < Alias::COUNT).then_some(Alias(self.by_alias.len() as u16)))
    }

    pub fn insert(&mut self, known: KnownBody) {
        let alias = self.free.pop().unwrap_or_else(|| {
            self.by_alias.push(None);
            Alias(self.by_alias.len() as u16 - 1)
        });
        self.by_alias[usize::from(alias.0)] = Some(known);
        let run = known.slot.index() / PAGE_SLOTS;
        self.page_numbers.resize(self.page_numbers.len().max(run + 1), NONE);
        if self.page_numbers[run] == NONE {
            self.page_numbers[run] = self.free_pages.pop().unwrap_or_else(|| {
                self.pages.push([NONE; PAGE_SLOTS]);
                self.pages.len() as u16 - 1
            });
        }
        self.pages[usize::from(self.page_numbers[run])][known.slot.index() % PAGE_SLOTS] = alias.0;
    }

    pub fn remove(&mut self, alias: Alias) {
        let Some(KnownBody { slot, .. }) = self.by_alias[usize::from(alias.0)].take() else {
            return;
        };
        let number = &mut self.page_numbers[slot.index() / PAGE_SLOTS];
        let page = &mut self.pages[usize::from(*number)];
        page[slot.index() % PAGE_SLOTS] = NONE;
        if *page == [NONE; PAGE_SLOTS] {
            self.free_pages.push(std::mem::replace(number, NONE));
        }
        self.free.push(alias);
        if self.count() == 0 {
            *self = Self::default();
        }
    }

    #[inline]
    fn page_of(&self, slot: Slot) -> Option<&[u16; PAGE_SLOTS]> {
        self.pages.get(usize::from(*self.page_numbers.get(slot.index() / PAGE_SLOTS)?))
    }

    #[inline]
    pub fn alias_of(&self, slot: Slot) -> Option<Alias> {
        let page = self.page_of(slot)?;
        Some(Alias(page[slot.index() % PAGE_SLOTS])).filter(|alias| alias.0 != NONE)
    }

    /// What a lap over those aliases will read, and the first step of any look-up.
    pub fn prefetch_run(&self, aliases: Range<usize>) {
        prefetch(
            self.by_alias
                .get(aliases.start..aliases.end.min(self.by_alias.len()))
                .unwrap_or_default(),
        );
        prefetch(&self.page_numbers[..self.page_numbers.len().min(PREFETCHED_RUNS)]);
    }

    #[inline]
    pub fn prefetch_slot(&self, slot: Slot) {
        if let Some(page) = self.page_of(slot) {
            prefetch(&page[slot.index() % PAGE_SLOTS]);
        }
    }

    #[inline]
    pub fn prefetch_alias(&self, alias: Alias) {
        if let Some(item) = self.by_alias.get(usize::from(alias.0)) {
            prefetch(item);
        }
    }

    pub fn prefetch_pages(&self) {
        prefetch(&self.pages[..]);
    }

    #[inline]
    pub fn prefetch_body(&self, alias: usize, mirror: &Mirror) {
        if let Some(Some(known)) = self.by_alias.get(alias) {
            prefetch(&mirror.at(known.slot).revision);
        }
    }

    #[inline]
    pub fn get_mut(&mut self, alias: Alias) -> Option<&mut KnownBody> {
        self.by_alias.get_mut(usize::from(alias.0))?.as_mut()
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.by_alias.iter().flatten().map(|known| known.slot)
    }
}
