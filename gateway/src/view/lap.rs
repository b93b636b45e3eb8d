//! Goes round the bodies in a view, and copies the movement of each into blocks.

use worldmesh_base::time::Tick;
use worldmesh_cluster::message::OwnBody;
use worldmesh_protocol::{Alias, BlockEntry, BlockWriter};

use super::{Outcome, View, ViewFill};
use crate::encoded::{EncodedBody, ShortTick};
use crate::known::KnownBody;
use crate::spots::{Run, Spot};
use crate::visibility::VisibilityFilter;

/// A lap ends for this tick once it has passed so many bodies with nothing to send.
pub const LAP_STEPS: usize = 512;

/// Tells from its encoding alone that a body stays in view and has at most moved, as nearly all have.
#[derive(Default, Clone, Copy)]
pub struct Routine {
    pub centre: Spot,
    reach: u16,
    /// The tick that the player's node has run, as its neighbours mostly have, and how long ago that is.
    entry_tick: Option<ShortTick>,
    pub age: u8,
}

impl Routine {
    pub fn new(visibility: &VisibilityFilter<'_>, own: &OwnBody, tick: Tick) -> Self {
        Self {
            centre: Spot::of(own.pose.point, visibility.rules.quantum),
            reach: visibility.rules.reach_of(visibility.range.leave),
            entry_tick: Some(ShortTick::of(own.tick.0 as u8)),
            age: tick.0.saturating_sub(own.tick.0).min(u8::MAX.into()) as u8,
        }
    }

    #[inline(always)]
    pub fn covers(self, known: &KnownBody, body: &EncodedBody) -> bool {
        known.has_at_most_moved(body)
            & self.centre.is_within(known.reach.min(self.reach), body.spot)
    }

    /// Whether the body's entry, with this age, is all that there is to say of its movement.
    #[inline(always)]
    pub fn has_entry(self, body: &EncodedBody) -> bool {
        body.entry_tick == self.entry_tick
    }

    /// Whether the body stays in view, and its entry is all that there is to say of it.
    #[inline(always)]
    pub fn has_only_moved(self, known: &KnownBody, body: &EncodedBody) -> bool {
        self.covers(known, body) && self.has_entry(body)
    }

    /// Copies the entries of a group's bodies, from that lane on, until one needs more or `room` is full.
    #[inline(never)]
    fn copy_group<const SHORT: bool>(
        self,
        encoded: &[EncodedBody],
        group: &mut [Option<KnownBody>],
        (believed, first_lane): (&mut Run, usize),
        room: &mut [BlockEntry],
    ) -> Copied {
        let mut room = room.iter_mut();
        let mut lanes = 0u32;
        let mut idle = 0;
        let mut lane = first_lane;
        for known in group {
            if let Some(known) = known {
                let body = &encoded[known.slot.index()];
                if !self.covers(known, body) {
                    break;
                } else if known.is_due(body) {
                    let lane = lane % BlockWriter::GROUP;
                    let step = if SHORT { believed.get(lane).step_to(body.spot) } else { u16::MAX };
                    let fits = self.has_entry(body) & (!SHORT || known.takes_short_entry(step));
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
        Copied { lanes: lanes as u16, passed: (lane - first_lane) as u8, idle }
    }
}

struct Copied {
    /// A bit for each that has got an entry.
    lanes: u16,
    /// How many aliases have been dealt with, and how many of their bodies needed nothing.
    passed: u8,
    idle: u8,
}

impl View {
    /// Goes on from where it stopped, for one round at most. `SHORT` entries suit a view that gets all its bodies
    /// at every tick.
    pub(super) fn lap<const SHORT: bool>(&mut self, fill: &mut ViewFill<'_>) -> Outcome {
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
            idle_steps += self.copy_entries::<SHORT>(fill, end);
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
    #[inline]
    fn copy_entries<const SHORT: bool>(&mut self, fill: &mut ViewFill<'_>, end: usize) -> usize {
        let ViewFill { routine, encoded, .. } = *fill;
        let entry_bytes = if SHORT { BlockEntry::SHORT_BYTES } else { BlockEntry::LONG_BYTES };
        let mut alias = self.lap_cursor;
        let mut idle_steps = 0;
        fill.builder.extend_block(alias, (routine.age, entry_bytes), |block, max_bytes| {
            let end = end.min(block.open_aliases().end);
            while alias < end {
                let group_end = end.min((alias + 1).next_multiple_of(BlockWriter::GROUP));
                block.add_group(alias, max_bytes, |room| {
                    let first_lane = alias % BlockWriter::GROUP;
                    let known = self.known.run_mut(alias..group_end);
                    let believed = self.believed.by_alias.run_of(alias);
                    let copied = routine.copy_group::<SHORT>(
                        encoded.by_slot(),
                        known,
                        (believed, first_lane),
                        room,
                    );
                    alias += usize::from(copied.passed);
                    idle_steps += usize::from(copied.idle);
                    copied.lanes
                });
                if alias < group_end {
                    return;
                }
            }
        });
        self.lap_cursor = alias;
        idle_steps
    }
}
