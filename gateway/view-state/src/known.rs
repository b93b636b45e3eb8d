//! The bodies that one client has in view, by alias and by mirror slot.
//!
//! A crowd's views do not fit any cache, so these are kept small and flat.

use std::ops::Range;

use worldmesh_aoi::Slot;
use worldmesh_base::bits::ones;
use worldmesh_protocol::{Alias, BlockEntry};

use crate::encoded::{EncodedBody, ShortRevision, Stamp};
use crate::prefetch_list::PrefetchList;

/// Slots are looked up a page at a time, so memory follows the view and hardly the mirror.
const PAGE_SLOTS: usize = 64;
const NONE: u16 = u16::MAX;
const PREFETCHED_RUNS: usize = 256;

/// A short entry leans on the position that the client has. That is one of the last so many that it was sent, as
/// long as fewer datagrams than this await their receipts and none is known to be lost.
pub const SHORT_HISTORY: u8 = 8;
/// So many steps of this length stay within a short entry's reach.
const SHORT_STEP: u16 = BlockEntry::SHORT_REACH / SHORT_HISTORY as u16;

/// Why a body is in view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ViewReason {
    Near,
    InRectangle,
}

/// None lies across two cache lines, and the fields of its [`Stamp`] lie in a row.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct KnownBody {
    pub slot: Slot,
    /// That of the pose that was last sent.
    pub revision: ShortRevision,
    /// False while its enter or its jump is on the stream. A datagram could overtake that, so none is sent yet.
    pub has_entered: bool,
    pub teleports: u8,
    pub fields_revision: u32,
    /// Within so many quanta of the player it surely stays in view. It is 0 if that takes a closer look.
    pub reach: u16,
    pub framing: ViewReason,
    /// How many of the last positions that it was sent were each a short step from the one before.
    pub short_steps: u8,
}

/// The part of a [`KnownBody`] that tells whether the body has at most moved.
#[derive(Clone, Copy)]
pub struct KnownSummary {
    pub slot: Slot,
    pub stamp: Stamp,
    pub reach: u16,
}

impl KnownBody {
    #[inline(always)]
    pub fn summary(&self) -> KnownSummary {
        let stamp = Stamp::of_known(self.has_entered, self.teleports, self.fields_revision);
        KnownSummary { slot: self.slot, stamp, reach: self.reach }
    }

    #[inline(always)]
    pub fn is_due(&self, body: &EncodedBody) -> bool {
        self.revision != body.revision
    }

    #[inline(always)]
    pub fn takes_short_entry(&self, step: u16) -> bool {
        (self.short_steps >= SHORT_HISTORY) & (step <= SHORT_STEP)
    }

    /// `step` is how many quanta it has gone since it was last sent.
    #[inline(always)]
    pub fn note_sent(&mut self, body: &EncodedBody, step: u16) {
        self.revision = body.revision;
        self.short_steps = if step <= SHORT_STEP { self.short_steps.saturating_add(1) } else { 0 };
    }

    pub fn is_always_due(&self) -> bool {
        self.revision == ShortRevision::default()
    }

    /// It is then due until [`Self::note_sent`], whether or not it moves.
    pub fn make_due(&mut self) {
        self.revision = ShortRevision::default();
        self.short_steps = 0;
    }
}

#[derive(Default)]
pub struct KnownBodies {
    by_alias: Vec<Option<KnownBody>>,
    free: Vec<Alias>,
    /// For each run of slots, the page that has their aliases.
    page_numbers: Vec<u16>,
    pages: Vec<[u16; PAGE_SLOTS]>,
    /// For each page, a bit for each slot that has an alias.
    present: Vec<u64>,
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
                self.present.push(0);
                self.pages.len() as u16 - 1
            });
        }
        let page = usize::from(self.page_numbers[run]);
        self.pages[page][known.slot.index() % PAGE_SLOTS] = alias.0;
        self.present[page] |= 1 << (known.slot.index() % PAGE_SLOTS);
    }

    pub fn remove(&mut self, alias: Alias) {
        let Some(KnownBody { slot, .. }) = self.by_alias[usize::from(alias.0)].take() else {
            return;
        };
        let number = &mut self.page_numbers[slot.index() / PAGE_SLOTS];
        let page = usize::from(*number);
        self.pages[page][slot.index() % PAGE_SLOTS] = NONE;
        self.present[page] &= !(1 << (slot.index() % PAGE_SLOTS));
        if self.present[page] == 0 {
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

    /// A bit for each slot of that run which has an alias.
    #[inline]
    fn present_in(&self, run: usize) -> u64 {
        let page = self.page_numbers.get(run);
        page.and_then(|&page| self.present.get(usize::from(page))).copied().unwrap_or(0)
    }

    /// It reads far less memory than [`Self::alias_of`].
    #[inline]
    pub fn contains(&self, slot: Slot) -> bool {
        self.present_in(slot.index() / PAGE_SLOTS) >> (slot.index() % PAGE_SLOTS) & 1 == 1
    }

    /// The slots below `bound` that have no alias.
    pub fn unknown_slots(&self, bound: usize) -> impl Iterator<Item = Slot> {
        let indices = (0..bound.div_ceil(PAGE_SLOTS))
            .flat_map(|run| ones(!self.present_in(run)).map(move |bit| run * PAGE_SLOTS + bit));
        indices.take_while(move |&index| index < bound).map(Slot::of_index)
    }

    #[inline]
    pub fn alias_of(&self, slot: Slot) -> Option<Alias> {
        let page = self.page_of(slot)?;
        Some(Alias(page[slot.index() % PAGE_SLOTS])).filter(|alias| alias.0 != NONE)
    }

    /// What a lap over those aliases will read.
    pub fn prefetch_run(&self, aliases: Range<usize>, list: &mut PrefetchList) {
        let end = aliases.end.min(self.by_alias.len());
        list.add(self.by_alias.get(aliases.start..end).unwrap_or_default());
    }

    /// The first step of any look-up.
    pub fn prefetch_page_numbers(&self, list: &mut PrefetchList) {
        list.add(&self.page_numbers[..self.page_numbers.len().min(PREFETCHED_RUNS)]);
    }

    #[inline]
    pub fn prefetch_slot(&self, slot: Slot, list: &mut PrefetchList) {
        if let Some(page) = self.page_of(slot) {
            list.add_line(&page[slot.index() % PAGE_SLOTS]);
        }
    }

    #[inline]
    pub fn prefetch_alias(&self, alias: Alias, list: &mut PrefetchList) {
        if let Some(item) = self.by_alias.get(usize::from(alias.0)) {
            list.add_line(item);
        }
    }

    /// What [`Self::contains`] reads.
    pub fn prefetch_presence(&self, list: &mut PrefetchList) {
        list.add(&self.present[..]);
    }

    #[inline]
    pub fn run_mut(&mut self, aliases: Range<usize>) -> &mut [Option<KnownBody>] {
        &mut self.by_alias[aliases]
    }

    /// After the player has jumped, a spot no longer tells how far away a body is.
    pub fn forget_reaches(&mut self) {
        for known in self.by_alias.iter_mut().flatten() {
            known.reach = 0;
        }
    }

    pub fn get(&self, alias: Alias) -> Option<&KnownBody> {
        self.by_alias.get(usize::from(alias.0))?.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, alias: Alias) -> Option<&mut KnownBody> {
        self.by_alias.get_mut(usize::from(alias.0))?.as_mut()
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.by_alias.iter().flatten().map(|known| known.slot)
    }
}
