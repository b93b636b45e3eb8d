//! What has been sent to one client, and not yet answered for.

use std::collections::VecDeque;

use worldmesh_base::time::Tick;
use worldmesh_protocol::{Alias, Receipts};

use crate::known::{KnownBodies, SendState};

/// A datagram with no receipt after this many ticks is taken for lost.
const RECEIPT_TICKS: u64 = 40;
/// A client that has not confirmed this many ticks' changes gets no more until it does.
const MAX_UNCONFIRMED_CHANGES: usize = 40;

struct InFlight {
    number: u32,
    tick: Tick,
    aliases: Vec<Alias>,
}

#[derive(Default)]
pub struct SentLog {
    datagrams_sent: u32,
    in_flight: VecDeque<InFlight>,
    /// Each stream message by its tick, with who entered in it.
    unconfirmed: VecDeque<(Tick, Vec<Alias>)>,
}

impl SentLog {
    pub fn takes_changes(&self) -> bool {
        self.unconfirmed.len() < MAX_UNCONFIRMED_CHANGES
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

    /// Returns the datagram's number.
    pub fn note_datagram(&mut self, tick: Tick, aliases: Vec<Alias>) -> u32 {
        self.datagrams_sent = self.datagrams_sent.saturating_add(1);
        self.in_flight.push_back(InFlight { number: self.datagrams_sent, tick, aliases });
        self.datagrams_sent
    }

    pub fn note_receipts(&mut self, receipts: &Receipts, known: &mut KnownBodies) {
        while let Some(sent) =
            self.in_flight.pop_front_if(|sent| receipts.fate_of(sent.number).is_some())
        {
            if receipts.fate_of(sent.number) == Some(false) {
                mark(known, sent.aliases, SendState::Sent, SendState::Lost);
            }
        }
        while let Some((_, entered)) =
            self.unconfirmed.pop_front_if(|(tick, _)| *tick <= receipts.changes)
        {
            mark(known, entered, SendState::Entering, SendState::Sent);
        }
    }

    pub fn write_off_overdue(&mut self, tick: Tick, known: &mut KnownBodies) {
        while let Some(sent) = self.in_flight.pop_front_if(|sent| tick - sent.tick > RECEIPT_TICKS)
        {
            mark(known, sent.aliases, SendState::Sent, SendState::Lost);
        }
    }
}

fn mark(known: &mut KnownBodies, aliases: Vec<Alias>, from: SendState, to: SendState) {
    for alias in aliases {
        if let Some(body) = known.get_mut(alias).filter(|body| body.delivery == from) {
            body.delivery = to;
        }
    }
}
