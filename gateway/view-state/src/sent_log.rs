//! What has been sent to one client, and not yet answered for.

use std::collections::VecDeque;

use smallvec::SmallVec;
use worldmesh_base::cache::MemorySpan;
use worldmesh_base::time::Tick;
use worldmesh_protocol::{Alias, AliasSet, Receipts};

use crate::known::{KnownBodies, SHORT_HISTORY};
use crate::prefetch_list::PrefetchList;

/// A datagram with no receipt after this many ticks is taken for lost.
const RECEIPT_TICKS: u64 = 40;
/// A client that has not confirmed this many ticks' changes gets no more until it does.
const MAX_UNCONFIRMED_CHANGES: usize = 40;
/// About how many sets of aliases a full datagram lists.
const USUAL_SETS: usize = 32;

struct InFlight {
    number: u32,
    tick: Tick,
    /// How many of the log's sets of aliases are its own.
    sets: usize,
}

#[derive(Default)]
pub struct SentLog {
    datagrams_sent: u32,
    in_flight: SmallVec<[InFlight; 3]>,
    /// The bodies that must be sent again if those datagrams are lost.
    updated: VecDeque<AliasSet>,
    /// Each stream message by its tick, with who entered in it.
    unconfirmed: VecDeque<(Tick, Vec<Alias>)>,
}

impl SentLog {
    pub fn takes_changes(&self) -> bool {
        self.unconfirmed.len() < MAX_UNCONFIRMED_CHANGES
    }

    /// Half is kept for the ticks' own.
    pub fn has_room_between_ticks(&self) -> bool {
        self.unconfirmed.len() < MAX_UNCONFIRMED_CHANGES / 2
    }

    pub fn note_changes(&mut self, tick: Tick, entered: Vec<Alias>) {
        self.unconfirmed.push_back((tick, entered));
    }

    /// The alias may be given out again, and its earlier enter must not then vouch for the new one.
    pub fn forget_enter(&mut self, alias: Alias) {
        for (_, entered) in &mut self.unconfirmed {
            entered.retain(|&other| other != alias);
        }
    }

    pub fn next_number(&self) -> u32 {
        self.datagrams_sent.saturating_add(1)
    }

    pub fn datagrams_in_flight(&self) -> usize {
        self.in_flight.len()
    }

    pub fn note_datagram(&mut self, tick: Tick, updated: &[AliasSet]) {
        self.datagrams_sent = self.next_number();
        self.in_flight.push(InFlight { number: self.datagrams_sent, tick, sets: updated.len() });
        self.updated.extend(updated);
    }

    pub fn note_receipts(&mut self, receipts: &Receipts, known: &mut KnownBodies) {
        self.settle(known, |sent| receipts.fate_of(sent.number));
        while let Some((_, entered)) =
            self.unconfirmed.pop_front_if(|(tick, _)| *tick <= receipts.changes)
        {
            for alias in entered {
                if let Some(body) = known.get_mut(alias).filter(|it| !it.has_entered) {
                    body.has_entered = true;
                    body.short_steps = SHORT_HISTORY;
                }
            }
        }
    }

    pub fn write_off_overdue(&mut self, tick: Tick, known: &mut KnownBodies) {
        self.settle(known, |sent| (tick - sent.tick > RECEIPT_TICKS).then_some(false));
    }

    /// Settles the oldest datagrams, as far as it is known whether each `has_arrived`.
    fn settle(&mut self, known: &mut KnownBodies, has_arrived: impl Fn(&InFlight) -> Option<bool>) {
        let mut settled = 0;
        for sent in &self.in_flight {
            let Some(has_arrived) = has_arrived(sent) else { break };
            settled += 1;
            let updated = self.updated.drain(..sent.sets);
            if !has_arrived {
                note_lost(updated.flatten(), known);
            }
        }
        self.in_flight.drain(..settled);
    }

    /// What the next datagram and the next stream message will be noted in.
    pub fn prefetch(&self, may_get_changes: bool, list: &mut PrefetchList) {
        list.add_span(MemorySpan::behind(last_part(&self.updated), USUAL_SETS));
        if may_get_changes {
            list.add_span(MemorySpan::behind(last_part(&self.unconfirmed), 1));
        }
    }
}

fn note_lost(aliases: impl Iterator<Item = Alias>, known: &mut KnownBodies) {
    for alias in aliases {
        if let Some(body) = known.get_mut(alias).filter(|it| it.has_entered) {
            body.make_due();
        }
    }
}

fn last_part<T>(queue: &VecDeque<T>) -> &[T] {
    match queue.as_slices() {
        (all, []) => all,
        (_, wrapped) => wrapped,
    }
}
