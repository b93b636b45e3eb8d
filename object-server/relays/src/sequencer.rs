//! One relay: whose inputs it takes, and its frames on their way to the store and to the gateways.

use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId, Session, Term};
use worldmesh_base::time::{RealTime, Tick, Time};
use worldmesh_cluster::message::{RecordSnapshot, ToGateway};
use worldmesh_cluster::relay::RelayNews;
use worldmesh_game::world::World;
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_protocol::relay::{Contribution, EncodedFrame, Relay};
use worldmesh_protocol::{Note, Refusal, Subject};
use worldmesh_store::{FrameWrite, Request};

use crate::Host;
use crate::checksums::Checksums;

/// The members share this evenly. It is under half of a client's default budget.
const BYTES_PER_SECOND: u32 = 10_000;
const BURST_BYTES: u32 = 2048;
/// What an input adds to a frame besides its own bytes.
const INPUT_OVERHEAD_BYTES: u32 = 4;
/// While the store is this far behind, no frame is sealed, and inputs wait until they fill one.
const MAX_UNSTORED_FRAMES: usize = 40;
const MAX_FRAME_BYTES: u32 = 96 << 10;
/// What comes before the relay has been loaded.
const MAX_EARLY: usize = 1024;
/// Frames that one tick makes up for those that a busy server has missed.
const MAX_FRAMES_AT_ONCE: u64 = 10;
/// A relay that no gateway follows is forgotten after this long.
const IDLE_TIME: Duration = Duration::from_secs(5);
/// A relay that could not be loaded is asked for again after this long.
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub struct Sequencer {
    record: EntityId,
    term: Term,
    gateways: Vec<ProcessId>,
    used: Time,
    /// The record's field, with the revision that it was read at. It is absent until the record has been loaded.
    settings: Option<(u64, Relay)>,
    /// How many frames the store has, once that is known, and otherwise when to ask.
    stored: Result<u32, Time>,
    unstored: Vec<EncodedFrame>,
    sealed_in: Option<Tick>,
    early: Vec<(Session, EntityId, Contribution)>,
    inputs: Vec<(u8, Vec<u8>)>,
    input_bytes: u32,
    /// For each seat: when it has its whole burst again.
    rested: [Time; Relay::MAX_SEATS],
    checksums: Checksums,
    /// What the gateways have been told of its end.
    end: Option<RelayNews>,
}

impl Sequencer {
    pub fn new(record: EntityId, term: Term) -> Self {
        Self {
            record,
            term,
            gateways: Vec::new(),
            used: Time(0),
            settings: None,
            stored: Err(Time(0)),
            unstored: Vec::new(),
            sealed_in: None,
            early: Vec::new(),
            inputs: Vec::new(),
            input_bytes: 0,
            rested: [Time(0); Relay::MAX_SEATS],
            checksums: Checksums::default(),
            end: None,
        }
    }

    pub fn term(&self) -> Term {
        self.term
    }

    pub fn note_use(&mut self, now: Time) {
        self.used = now;
    }

    pub fn is_idle(&self) -> bool {
        self.inputs.is_empty() && self.unstored.is_empty()
    }

    pub fn is_unused(&self, now: Time) -> bool {
        self.gateways.is_empty() && self.is_idle() && now - self.used > IDLE_TIME
    }

    pub fn subscribe(&mut self, host: &mut impl Host, gateway: ProcessId) {
        self.unsubscribe(|other| other == gateway);
        self.gateways.push(gateway);
        let start = self.stored.ok().map(|first| RelayNews::Frames { first, frames: Vec::new() });
        for news in start.into_iter().chain(self.end.clone()) {
            host.cx().send(gateway, ToGateway::Relay(self.record, news));
        }
    }

    pub fn unsubscribe(&mut self, has_gone: impl Fn(ProcessId) -> bool) {
        self.gateways.retain(|&gateway| !has_gone(gateway));
    }

    fn tell(&self, host: &mut impl Host, news: RelayNews) {
        for &gateway in &self.gateways {
            host.cx().send(gateway, ToGateway::Relay(self.record, news.clone()));
        }
    }

    pub fn take(
        &mut self,
        host: &mut impl Host,
        session: Session,
        player: EntityId,
        contribution: Contribution,
    ) {
        let outcome = if self.settings.is_some() && self.stored.is_ok() && self.early.is_empty() {
            self.add(host.cx().now, player, contribution)
        } else if self.early.len() < MAX_EARLY {
            self.early.push((session, player, contribution));
            Ok(())
        } else {
            Err(store_is_behind())
        };
        if let Err(refusal) = outcome {
            let note = Note::Refused(Subject::Relay, refusal);
            host.cx().send_note(session, note);
        }
    }

    fn add(
        &mut self,
        now: Time,
        player: EntityId,
        contribution: Contribution,
    ) -> Result<(), Refusal> {
        let (Some((_, relay)), Ok(stored)) = (&self.settings, self.stored) else {
            unreachable!("the relay has been loaded")
        };
        let Some(seat) = relay.seats.iter().position(|&seat| seat == Some(player)) else {
            return Err(Refusal::new("forbidden", "only a member can send to the relay"));
        };
        let input = match contribution {
            Contribution::Input(input) => input,
            Contribution::Checksum { frame, checksum } => {
                self.checksums.add(stored, frame, (seat as u8, checksum));
                return Ok(());
            }
        };
        let bytes = input.len() as u32 + INPUT_OVERHEAD_BYTES;
        let share = BYTES_PER_SECOND / relay.seats.iter().flatten().count() as u32;
        let time_for = |bytes: u32| Duration::from_secs(bytes.into()) / share;
        let rested = self.rested[seat].max(now) + time_for(bytes);
        if !relay.is_open {
            return Err(Refusal::new("ended", "the relay has ended"));
        } else if rested - now > time_for(BURST_BYTES) {
            let why = format!("slow down: each member may send {share} bytes a second");
            return Err(Refusal::new(Refusal::TOO_FREQUENT, why));
        } else if self.input_bytes + bytes > MAX_FRAME_BYTES {
            return Err(store_is_behind());
        }
        self.rested[seat] = rested;
        self.input_bytes += bytes;
        self.inputs.push((seat as u8, input));
        Ok(())
    }

    /// `snapshot` is the record's, while a gateway watches it.
    pub fn advance(&mut self, host: &mut impl Host, snapshot: Option<&RecordSnapshot>) {
        if let Some(snapshot) = snapshot
            && self.settings.as_ref().is_none_or(|(revision, _)| *revision != snapshot.revision)
        {
            self.settings =
                Some((snapshot.revision, relay_in(host.world(), self.record, snapshot)));
        }
        if self.stored.is_err_and(|due| host.cx().now >= due) {
            self.stored = Err(Time::NEVER);
            host.ask_store(Request::CountFrames(self.record, self.term));
        }
        let (Some((_, relay)), Ok(stored)) = (&mut self.settings, self.stored) else { return };
        let has_expired = host.cx().real_time() >= RealTime(relay.expires_ms);
        relay.is_open &= !has_expired;
        let is_open = relay.is_open;
        for (session, player, contribution) in std::mem::take(&mut self.early) {
            self.take(host, session, player, contribution);
        }
        if is_open {
            self.end = None;
            return self.seal(host, snapshot.is_some());
        }
        self.inputs.clear();
        self.input_bytes = 0;
        let end = if has_expired { RelayNews::Expired } else { RelayNews::Ended(stored) };
        if self.unstored.is_empty() && self.end.as_ref() != Some(&end) {
            self.end = Some(end.clone());
            self.tell(host, end);
        }
    }

    /// Time stands still for a relay that no one follows, and for one that is about to change hands.
    fn seal(&mut self, host: &mut impl Host, is_watched: bool) {
        let tick = host.world().rate().tick_at(host.cx().now);
        let is_running = is_watched && !self.gateways.is_empty() && host.keeps(self.record);
        let passed = self.sealed_in.replace(tick).map_or(1, |last| tick - last);
        let due = if is_running { passed } else { u64::from(!self.inputs.is_empty()) };
        let seats = self.settings.iter().flat_map(|(_, relay)| &relay.seats);
        let taken_seats = (0..).zip(seats).map(|(seat, it)| u32::from(it.is_some()) << seat).sum();
        for _ in 0..due.min(MAX_FRAMES_AT_ONCE) {
            if self.unstored.len() < MAX_UNSTORED_FRAMES {
                let mismatch = self.checksums.mismatch.take();
                self.unstored.push(EncodedFrame::new(taken_seats, &self.inputs, mismatch.as_ref()));
                self.inputs.clear();
                self.input_bytes = 0;
            }
        }
    }

    pub fn unstored(&self) -> Option<FrameWrite> {
        let (_, relay) = self.settings.as_ref().filter(|_| !self.unstored.is_empty())?;
        Some(FrameWrite {
            record: self.record,
            term: self.term,
            first: self.stored.ok()?,
            frames: self.unstored.clone(),
            expires: RealTime(relay.expires_ms),
        })
    }

    /// Without a count, the store has failed.
    pub fn note_counted(&mut self, host: &mut impl Host, count: Option<u32>) {
        if self.stored.is_ok() {
            return;
        }
        self.stored = count.ok_or(host.cx().now + RETRY_DELAY);
        if let Some(first) = count {
            self.tell(host, RelayNews::Frames { first, frames: Vec::new() });
        }
    }

    /// `frames` are the first of those that were unstored.
    pub fn note_stored(&mut self, host: &mut impl Host, frames: Vec<EncodedFrame>) {
        let first = self.stored.expect("frames are sealed only once they have been counted");
        self.stored = Ok(first + frames.len() as u32);
        self.unstored.drain(..frames.len());
        self.tell(host, RelayNews::Frames { first, frames });
    }

    pub fn check_invariants(&self) {
        assert!(
            self.stored.is_ok() || self.is_idle(),
            "a relay takes no input before it is loaded"
        );
        assert!(self.end.is_none() || self.is_idle(), "a relay ends after its last frame");
    }
}

fn store_is_behind() -> Refusal {
    Refusal::new(Refusal::UNAVAILABLE, "the store is behind")
}

/// A record that has none gets one that has expired.
fn relay_in(world: &World, record: EntityId, snapshot: &RecordSnapshot) -> Relay {
    let field = world.rules.record_kind(record).and_then(|kind| kind.relay);
    let fields = snapshot.content.fields.entries().unwrap_or_default();
    let Some((_, value)) = fields.into_iter().find(|&(name, _)| Some(name) == field) else {
        return Relay::default();
    };
    let relay = Payload::from_bytes(value.into()).decode::<Relay>();
    let mut relay = relay
        .inspect_err(|error| tracing::error!(entity = %record, %error, "a field is not a relay"))
        .unwrap_or_default();
    relay.seats.truncate(Relay::MAX_SEATS);
    relay
}
