//! How the lap of a view with movers copies a group of 16 aliases. It looks up all the group's movers before it tests any, so
//! that their loads overlap.

use std::ops::Range;

use worldmesh_base::bits::ones;
use worldmesh_protocol::{Alias, BlockEntry, BlockWriter};
use worldmesh_view_state::encoded::{EncodedBodies, EncodedGroup};
use worldmesh_view_state::movers::Mover;

use super::View;
use super::lap::{BlockRoom, Copied};
use super::routine::Routine;

const LANES: usize = BlockWriter::GROUP;

/// One view's lap in one tick.
pub struct MoverLap<'a> {
    routine: Routine,
    encoded: &'a EncodedBodies,
    /// A body whose reach is less cannot be a mover.
    full_reach: u16,
    /// The first alias of the last group that could not be copied whole.
    first: Option<usize>,
    /// That group, with those of its other bodies that have since been found to have only moved.
    group: EncodedGroup,
    /// How many of the aliases so far were free, or not those of movers.
    pub others: usize,
}

impl<'a> MoverLap<'a> {
    pub fn new(routine: Routine, encoded: &'a EncodedBodies, full_reach: u16) -> Self {
        Self { routine, encoded, full_reach, first: None, group: <_>::default(), others: 0 }
    }

    /// Copies the entries of those aliases of one group, until one needs more or the room is full.
    #[inline(always)]
    pub fn copy(&mut self, view: &mut View, aliases: Range<usize>, room: BlockRoom<'_>) -> Copied {
        let Routine { centre, reach, entry_tick, .. } = self.routine;
        let first = aliases.start - aliases.start % LANES;
        if self.first != Some(first) {
            let movers = view.movers.group_of(first);
            let group = movers
                .map(|it| self.encoded.group(it, entry_tick, centre, reach))
                .unwrap_or_default();
            if aliases.len() == LANES
                && group.have_only_moved == u16::MAX
                && room.block.add_whole_group(first, room.max_bytes, group.entries)
            {
                *view.believed.by_alias.run_of(first) = group.spots;
                return Copied { passed: LANES, idle: 0 };
            }
            self.first = Some(first);
            self.group = group;
        }
        self.copy_some(view, aliases, room)
    }

    #[inline(never)]
    fn copy_some(&mut self, view: &mut View, aliases: Range<usize>, room: BlockRoom<'_>) -> Copied {
        let first = aliases.start - aliases.start % LANES;
        let (mut end, idle) = self.look_at_others(view, aliases.clone());
        let believed = view.believed.by_alias.run_of(first);
        room.block.add_group(aliases.start, room.max_bytes, |entries: &mut [BlockEntry]| {
            let mut entries = entries.iter_mut();
            let mut lanes = 0;
            for lane in ones(u64::from(self.group.have_only_moved) & lanes_of(aliases.start..end)) {
                let Some(entry) = entries.next() else {
                    end = first + lane;
                    break;
                };
                *entry = self.group.entries[lane];
                believed.set(lane, self.group.spots.get(lane));
                lanes |= 1 << lane;
            }
            lanes
        });
        Copied { passed: end - aliases.start, idle }
    }

    /// Makes movers of those that have only moved. Returns the first alias that needs more than an entry, and how many
    /// before it need nothing.
    #[inline(always)]
    fn look_at_others(&mut self, view: &mut View, aliases: Range<usize>) -> (usize, usize) {
        let first = aliases.start - aliases.start % LANES;
        let mut idle = 0;
        for lane in ones(u64::from(!self.group.have_only_moved) & lanes_of(aliases.clone())) {
            self.others += 1;
            let Some(known) = view.known.get_mut(Alias((first + lane) as u16)) else { continue };
            let body = self.encoded.at(known.slot);
            let summary = known.summary();
            if self.routine.covers(summary, body) && !known.is_due(body) {
                idle += 1;
                continue;
            } else if !self.routine.has_only_moved(summary, body) {
                return (first + lane, idle);
            }
            known.make_due();
            if known.reach == self.full_reach {
                view.movers.insert(first + lane, Mover { slot: known.slot, stamp: body.stamp });
            }
            self.group.spots.set(lane, body.spot);
            self.group.entries[lane] = body.entry;
            self.group.have_only_moved |= 1 << lane;
        }
        (aliases.end, idle)
    }
}

/// A bit for each of those aliases of one group.
fn lanes_of(aliases: Range<usize>) -> u64 {
    ((1 << aliases.len()) - 1) << (aliases.start % LANES)
}
