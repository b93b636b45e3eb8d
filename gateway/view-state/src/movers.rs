//! In a view whose lap takes several ticks, the bodies that have done nothing but move since it last passed them.
//!
//! A mover is always due, so nothing is noted when it is sent. A view then reads these eight bytes for it, and neither
//! reads nor writes its [`KnownBody`](crate::known::KnownBody).

use std::ops::Range;

use worldmesh_aoi::Slot;
use worldmesh_protocol::{Alias, BlockWriter};

use crate::encoded::Stamp;
use crate::known::KnownSummary;
use crate::prefetch_list::PrefetchList;

const LANES: usize = BlockWriter::GROUP;

/// Its kind is seen from as far as any, so it needs no reach of its own.
#[derive(Clone, Copy)]
pub struct Mover {
    pub slot: Slot,
    pub stamp: Stamp,
}

/// It stands for no body, since none has this stamp.
impl Default for Mover {
    fn default() -> Self {
        Self { slot: Slot::default(), stamp: Stamp::of_known(false, 0, 0) }
    }
}

#[derive(Default, Clone, Copy)]
#[repr(align(64))]
struct Group([Mover; LANES]);

/// By alias.
#[derive(Default)]
pub struct Movers(Vec<Group>);

impl Movers {
    /// The group in which that alias lies.
    #[inline]
    pub fn group_of(&self, alias: usize) -> Option<&[Mover; LANES]> {
        self.0.get(alias / LANES).map(|group| &group.0)
    }

    #[inline]
    pub fn get(&self, Alias(alias): Alias) -> Option<KnownSummary> {
        let Mover { slot, stamp } = self.group_of(alias.into())?[usize::from(alias) % LANES];
        (stamp != Mover::default().stamp).then_some(KnownSummary { slot, stamp, reach: u16::MAX })
    }

    pub fn all(&self) -> impl Iterator<Item = (Alias, KnownSummary)> {
        let aliases = (0..self.0.len() * LANES).map(|alias| Alias(alias as u16));
        aliases.filter_map(|alias| Some((alias, self.get(alias)?)))
    }

    pub fn insert(&mut self, alias: usize, mover: Mover) {
        self.0.resize(self.0.len().max(alias / LANES + 1), Group::default());
        self.0[alias / LANES].0[alias % LANES] = mover;
    }

    pub fn remove(&mut self, Alias(alias): Alias) {
        if let Some(group) = self.0.get_mut(usize::from(alias) / LANES) {
            group.0[usize::from(alias) % LANES] = Mover::default();
        }
    }

    #[inline]
    pub fn prefetch(&self, aliases: Range<usize>, list: &mut PrefetchList) {
        let groups = aliases.start / LANES..aliases.end.div_ceil(LANES).min(self.0.len());
        list.add(self.0.get(groups).unwrap_or_default());
    }

    #[inline]
    pub fn prefetch_alias(&self, Alias(alias): Alias, list: &mut PrefetchList) {
        if let Some(group) = self.group_of(alias.into()) {
            list.add_line(&group[usize::from(alias) % LANES]);
        }
    }
}
