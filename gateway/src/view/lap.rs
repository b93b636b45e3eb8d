//! Goes round the bodies in a view, and copies the movement of each into blocks.

use std::ops::Range;

use worldmesh_protocol::{Alias, BlockEntry, BlockWriter};
use worldmesh_view_state::encoded::EncodedBody;
use worldmesh_view_state::known::KnownBody;
use worldmesh_view_state::spots::Run;

use super::mover_lap::MoverLap;
use super::routine::Routine;
use super::{Outcome, View, ViewFill};

/// A lap ends for this tick once it has passed so many bodies with nothing to send.
pub const LAP_STEPS: usize = 512;
/// With no more aliases than this in a tick that are not movers, it does not pay to prefetch their [`KnownBody`].
const RARE_OTHERS: usize = 4;

/// A block, and the size up to which it may grow.
pub struct BlockRoom<'a> {
    pub block: &'a mut BlockWriter,
    pub max_bytes: usize,
}

/// How many aliases of one group have been dealt with, and how many of their bodies needed nothing.
#[derive(Default)]
pub struct Copied {
    pub passed: usize,
    pub idle: usize,
}

impl View {
    /// For a view that may have any number of bodies.
    pub(super) fn lap_distant(&mut self, fill: &mut ViewFill<'_>) {
        let rules = fill.visibility.rules;
        // Movers are sent whenever the lap reaches them. That would repeat a pose if it came round before their node ran again.
        let ticks_for_a_round =
            self.known.count() * BlockEntry::LONG_BYTES / rules.bytes_per_tick.max(1);
        let is_slow = ticks_for_a_round > fill.routine.age.into() && !self.may_send_all();
        // A body that stands, or has a height, costs more in a lap with movers.
        if !is_slow || !fill.encoded.have_mostly_entries() {
            self.lap_each::<false>(fill);
            return;
        }
        let mut lap =
            MoverLap::new(fill.routine, fill.encoded, rules.reach_of(rules.world.view.leave));
        self.lap(fill, BlockEntry::LONG_BYTES, |view, aliases, room| lap.copy(view, aliases, room));
        self.has_mostly_movers = lap.others <= RARE_OTHERS;
    }

    /// It notes what it sends of each body. `SHORT` entries suit a view that gets all its bodies at every tick.
    pub(super) fn lap_each<const SHORT: bool>(&mut self, fill: &mut ViewFill<'_>) -> Outcome {
        self.forget_movers();
        let ViewFill { routine, encoded, .. } = *fill;
        let entry_bytes = if SHORT { BlockEntry::SHORT_BYTES } else { BlockEntry::LONG_BYTES };
        self.lap(fill, entry_bytes, |view, aliases, BlockRoom { block, max_bytes }| {
            let believed =
                (view.believed.by_alias.run_of(aliases.start), aliases.start % BlockWriter::GROUP);
            let mut copied = Copied::default();
            block.add_group(aliases.start, max_bytes, |room| {
                let known = view.known.run_mut(aliases);
                let lanes;
                (lanes, copied) =
                    copy_each::<SHORT>(routine, encoded.by_slot(), known, believed, room);
                lanes
            });
            copied
        })
    }

    /// Goes on from where it stopped, for one round at most. `copy` is given some aliases of one group, and the room for
    /// their entries.
    #[inline(always)]
    fn lap(
        &mut self,
        fill: &mut ViewFill<'_>,
        entry_bytes: usize,
        mut copy: impl FnMut(&mut Self, Range<usize>, BlockRoom<'_>) -> Copied,
    ) -> Outcome {
        let mut aliases_left = self.known.alias_bound();
        let mut idle_steps = 0;
        let mut outcome = Outcome::Idle;
        while aliases_left > 0 && idle_steps < LAP_STEPS {
            if self.lap_cursor >= self.known.alias_bound() {
                self.lap_cursor = 0;
            }
            let start = self.lap_cursor;
            let end = self.known.alias_bound().min(start + aliases_left);
            if end == start {
                break;
            }
            idle_steps += self.copy_entries(fill, (end, entry_bytes), &mut copy);
            if self.lap_cursor < end {
                match self.refresh(fill, Alias(self.lap_cursor as u16)) {
                    Outcome::NoRoom => {
                        outcome = Outcome::NoRoom;
                        break;
                    }
                    Outcome::Idle => idle_steps += 1,
                    Outcome::Sent => {}
                }
                self.lap_cursor += 1;
            }
            aliases_left -= self.lap_cursor - start;
        }
        if aliases_left == 0 {
            self.lap_cursor = 0;
        }
        fill.builder.close_block();
        outcome
    }

    /// Moves the cursor up to the first body that needs more than an entry, or to `end`. Returns how many of those
    /// that it has passed needed nothing.
    #[inline(always)]
    fn copy_entries(
        &mut self,
        fill: &mut ViewFill<'_>,
        (end, entry_bytes): (usize, usize),
        mut copy: impl FnMut(&mut Self, Range<usize>, BlockRoom<'_>) -> Copied,
    ) -> usize {
        let mut alias = self.lap_cursor;
        let mut idle_steps = 0;
        fill.builder.extend_block(alias, (fill.routine.age, entry_bytes), |block, max_bytes| {
            let end = end.min(block.open_aliases().end);
            while alias < end {
                let group_end = end.min((alias + 1).next_multiple_of(BlockWriter::GROUP));
                let copied = copy(self, alias..group_end, BlockRoom { block, max_bytes });
                alias += copied.passed;
                idle_steps += copied.idle;
                if alias < group_end {
                    return;
                }
            }
        });
        self.lap_cursor = alias;
        idle_steps
    }
}

/// Copies the entries of a group's bodies, from that lane on, until one needs more or `room` is full. Returns a bit
/// for each that has got one.
#[inline(never)]
fn copy_each<const SHORT: bool>(
    routine: Routine,
    encoded: &[EncodedBody],
    group: &mut [Option<KnownBody>],
    (believed, first_lane): (&mut Run, usize),
    room: &mut [BlockEntry],
) -> (u16, Copied) {
    let mut room = room.iter_mut();
    let mut lanes = 0u32;
    let mut idle = 0;
    let mut lane = first_lane;
    for known in group {
        if let Some(known) = known {
            let body = &encoded[known.slot.index()];
            if !routine.covers(known.summary(), body) {
                break;
            } else if known.is_due(body) {
                let lane = lane % BlockWriter::GROUP;
                let step = if SHORT { believed.get(lane).step_to(body.spot) } else { u16::MAX };
                let fits = routine.has_entry(body) & (!SHORT || known.takes_short_entry(step));
                let Some(entry) = room.next().filter(|_| fits) else { break };
                *entry = body.entry;
                lanes |= 1 << lane;
                known.note_sent(body, step);
                believed.set(lane, body.spot);
            } else {
                idle += 1;
            }
        }
        lane += 1;
    }
    (lanes as u16, Copied { passed: lane - first_lane, idle })
}
