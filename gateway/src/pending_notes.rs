//! What waits to be told to one client, besides its view.
//!
//! Fields, answers, frames and watched records are never lost: a field's newer value replaces the older, and a client may have
//! only so many requests open. The rest is dropped when its queue is full, and the client is told how
//! much it has missed.

use std::collections::VecDeque;
use std::mem::discriminant;

use worldmesh_base::id::{EntityId, Epoch, KindId};
use worldmesh_base::time::Tick;
use worldmesh_cluster::message::OwnFields;
use worldmesh_protocol::fields::FieldSet;
use worldmesh_protocol::relay::RelayNote;
use worldmesh_protocol::{Answer, Change, CloseReason, MAX_OPEN_REQUESTS, Note, Welcome};

use crate::builder::OutputBuilder;
use crate::connection::Closure;
use crate::sent_chat::SentChat;

/// Each has a queue of its own, so that no stranger's chatter can displace what is for this client.
const MAX_PERSONAL: usize = 256;
const MAX_LINES: usize = 256;
/// Few, since a hit that is told late is better not told.
const MAX_NEARBY_EVENTS: usize = 64;
/// With this much of watched records waiting, the rest stays in their logs. The same goes for frames.
const WATCHED_BYTES: usize = 16 << 10;
const FRAME_BYTES: usize = 4 << 10;
/// More than frames alone can make.
const MAX_FRAME_NOTES: usize = 512;

/// Notes whose source waits while there are enough.
#[derive(Default)]
struct PacedNotes {
    notes: VecDeque<Note>,
    bytes: usize,
}

impl PacedNotes {
    fn add(&mut self, note: Note) {
        self.bytes += note.size();
        self.notes.push_back(note);
    }

    fn send(&mut self, chat: &mut SentChat, builder: &mut OutputBuilder, tick: Tick) {
        while let Some(note) = self.notes.pop_front() {
            let size = note.size();
            if let Some(note) = chat.send(note, builder, tick) {
                return self.notes.push_front(note);
            }
            self.bytes -= size;
        }
    }
}

#[derive(Default)]
pub struct PendingNotes {
    /// What a new edition has changed. All else waits for these, since it may rest on them.
    edition: VecDeque<Note>,
    own: Option<(Epoch, KindId)>,
    own_fields: FieldSet,
    /// The revisions that the client has been sent.
    own_told: Option<u32>,
    record_fields: FieldSet,
    record_told: u32,
    open_requests: usize,
    answers: VecDeque<Note>,
    personal: VecDeque<Note>,
    frames: PacedNotes,
    watched: PacedNotes,
    lines: VecDeque<Note>,
    pub chat: SentChat,
    nearby_events: VecDeque<Note>,
    missed: u32,
}

impl PendingNotes {
    pub fn note_edition(&mut self, [before, next]: [&Welcome; 2], mut has_new_maps: bool) {
        if before.schema != next.schema {
            self.edition.retain(|note| !matches!(note, Note::Schema(_)));
            self.edition.push_back(Note::Schema(next.schema.clone()));
        }
        if has_new_maps || before.top_speed != next.top_speed {
            has_new_maps |= self
                .edition
                .iter()
                .any(|it| matches!(it, Note::Patched { has_new_maps: true, .. }));
            self.edition.retain(|note| !matches!(note, Note::Patched { .. }));
            self.edition
                .push_back(Note::Patched { top_speed: next.top_speed.to_bits(), has_new_maps });
        }
    }

    pub fn note_own_fields(&mut self, OwnFields { epoch, kind, packed, .. }: OwnFields) {
        if self.own.is_none_or(|(known, _)| known <= epoch) {
            self.own = Some((epoch, kind));
            self.own_fields.merge(&packed);
        }
    }

    pub fn note_record_fields(&mut self, packed: &[u8]) {
        self.record_fields.merge(packed);
    }

    pub fn expect_answer(&mut self) -> Result<(), Closure> {
        self.open_requests += 1;
        if self.open_requests > MAX_OPEN_REQUESTS {
            Err(Closure::new(
                CloseReason::TooFrequent,
                format!("over {MAX_OPEN_REQUESTS} requests are open"),
            ))
        } else {
            Ok(())
        }
    }

    pub fn add(&mut self, note: Note) {
        if let Note::Gateways(_) | Note::Borders(_) | Note::Pace(_) = note {
            self.personal.retain(|older| discriminant(older) != discriminant(&note));
            return self.personal.push_back(note);
        }
        let (queue, limit) = match note {
            Note::Answer(..) => (&mut self.answers, MAX_OPEN_REQUESTS),
            Note::Line(_) => (&mut self.lines, MAX_LINES),
            Note::Event { position: Some(_), .. } => (&mut self.nearby_events, MAX_NEARBY_EVENTS),
            _ => (&mut self.personal, MAX_PERSONAL),
        };
        if queue.len() < limit { queue.push_back(note) } else { self.miss(1) }
    }

    pub fn has_room_for_watched(&self) -> bool {
        self.watched.bytes < WATCHED_BYTES
    }

    pub fn add_watched(&mut self, note: Note) {
        self.watched.add(note);
    }

    /// Answers a Follow, behind the frames that were meant for the one before.
    pub fn note_following(&mut self, record: EntityId) -> Result<(), Closure> {
        if self.frames.notes.len() > MAX_FRAME_NOTES {
            return Err(Closure::new(CloseReason::TooFrequent, "too many follows are unanswered"));
        }
        self.frames.add(Note::Relay(record, RelayNote::Following));
        Ok(())
    }

    pub fn has_room_for_frames(&self) -> bool {
        self.frames.bytes < FRAME_BYTES
    }

    pub fn add_frames(&mut self, note: Note) {
        self.frames.add(note);
    }

    pub fn room_for_events(&self) -> usize {
        MAX_NEARBY_EVENTS - self.nearby_events.len()
    }

    pub fn miss(&mut self, count: usize) {
        self.missed = self.missed.saturating_add(count as u32);
    }

    /// Offers `seal` the one answer that waits, if it has a reply, after the record's new fields. They are told if it
    /// makes a message of them.
    pub fn send_reply(
        &mut self,
        seal: impl FnOnce(Vec<Note>) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let (1, Some(answer @ Note::Answer(_, Answer::Committed(Some(_))))) =
            (self.answers.len(), self.answers.front().filter(|_| self.edition.is_empty()))
        else {
            return None;
        };
        let mut notes = Vec::new();
        if self.record_told != self.record_fields.revision() {
            notes.push(Note::RecordFields(self.record_fields.since(self.record_told)));
        }
        notes.push(answer.clone());
        let message = seal(notes)?;
        self.record_told = self.record_fields.revision();
        self.answers.clear();
        self.open_requests = self.open_requests.saturating_sub(1);
        Some(message)
    }

    /// The fields go before the answers, so that a client sees what its request has done.
    pub fn send_personal(&mut self, builder: &mut OutputBuilder, tick: Tick) {
        while let Some(note) = self.edition.pop_front() {
            if let Err(Change::Note(note)) = builder.add_leading_change(Change::Note(note)) {
                return self.edition.push_front(note);
            }
        }
        if let Some((_, kind)) =
            self.own.filter(|_| self.own_told != Some(self.own_fields.revision()))
        {
            let packed = self.own_fields.since(self.own_told.unwrap_or(0));
            if builder.add_change(Change::Note(Note::OwnFields(kind, packed))).is_ok() {
                self.own_told = Some(self.own_fields.revision());
            }
        }
        if self.record_told != self.record_fields.revision() {
            if builder
                .add_change(Change::Note(Note::RecordFields(
                    self.record_fields.since(self.record_told),
                )))
                .is_err()
            {
                return;
            }
            self.record_told = self.record_fields.revision();
        }
        let answered = self.chat.send_all(&mut self.answers, builder, tick);
        self.open_requests = self.open_requests.saturating_sub(answered);
        self.chat.send_all(&mut self.personal, builder, tick);
        if self.missed > 0 && builder.add_change(Change::Note(Note::Missed(self.missed))).is_ok() {
            self.missed = 0;
        }
        self.frames.send(&mut self.chat, builder, tick);
        self.watched.send(&mut self.chat, builder, tick);
    }

    /// For what a view has left of the budget. Frames have had the first turn, so now watched records do.
    pub fn send_paced(&mut self, builder: &mut OutputBuilder, tick: Tick) {
        self.watched.send(&mut self.chat, builder, tick);
        self.frames.send(&mut self.chat, builder, tick);
    }

    pub fn send_lines(&mut self, builder: &mut OutputBuilder, tick: Tick) {
        self.chat.send_all(&mut self.lines, builder, tick);
    }

    pub fn send_nearby_events(&mut self, builder: &mut OutputBuilder, tick: Tick) {
        self.chat.send_all(&mut self.nearby_events, builder, tick);
    }
}
