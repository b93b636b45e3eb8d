//! The relays that a client follows.

use worldmesh_base::id::EntityId;
use worldmesh_protocol::relay::{
    Contribution, MAX_FOLLOWED, MAX_RELAY_INPUT_BYTES, RelayNote, RelayRequest,
};
use worldmesh_protocol::{ClientMessage, WireError};

use super::{ConnectionState, SendError, Session};
use crate::Event;

/// Relays.
impl Session {
    /// Asks for the frames of that record's relay, from the one with the number `first` on. They come in order, each
    /// once, for as long as the client watches the record, and also across a resume.
    pub fn follow(&mut self, record: EntityId, first: u32) -> Result<(), SendError> {
        if self.followed.len() == MAX_FOLLOWED && !self.followed.contains_key(&record) {
            return Err(SendError::Invalid(format!(
                "a client follows at most {MAX_FOLLOWED} relays"
            )));
        }
        self.followed.insert(record, first);
        // A resume asks again for all that are followed.
        if self.connection == ConnectionState::Connected {
            self.write_follow(record, first);
        }
        Ok(())
    }

    /// Ends that. A relay's end does so too.
    pub fn unfollow(&mut self, record: EntityId) {
        if self.followed.remove(&record).is_some() && !self.is_resuming() {
            self.unwritten.extend(ClientMessage::Relay(record, RelayRequest::Unfollow).encode());
        }
    }

    /// The number of the frame that comes next, if that relay is followed.
    pub fn next_frame(&self, record: EntityId) -> Option<u32> {
        self.followed.get(&record).copied()
    }

    /// Sends up to 1,000 bytes to a relay that is followed, for its next frame. Only a refusal is answered.
    pub fn send_input(&mut self, record: EntityId, input: &[u8]) -> Result<(), SendError> {
        if input.len() > MAX_RELAY_INPUT_BYTES {
            let why = format!("an input takes at most {MAX_RELAY_INPUT_BYTES} bytes");
            return Err(SendError::Invalid(why));
        }
        self.contribute(record, Contribution::Input(input.into()))
    }

    /// Sends a checksum of the game's state after that frame. If the members' differ, a later frame says so.
    pub fn send_checksum(
        &mut self,
        record: EntityId,
        frame: u32,
        checksum: u32,
    ) -> Result<(), SendError> {
        self.contribute(record, Contribution::Checksum { frame, checksum })
    }

    fn contribute(
        &mut self,
        record: EntityId,
        contribution: Contribution,
    ) -> Result<(), SendError> {
        if !self.followed.contains_key(&record) {
            return Err(SendError::Invalid("that relay is not followed".into()));
        }
        self.write(ClientMessage::Relay(record, RelayRequest::Send(contribution)))
    }

    fn write_follow(&mut self, record: EntityId, first: u32) {
        self.unanswered_follows += 1;
        self.unwritten.extend(ClientMessage::Relay(record, RelayRequest::Follow(first)).encode());
    }

    /// After a resume, and before a move. There the answers show that the old gateway has had every input.
    pub(super) fn follow_again(&mut self) {
        for (record, next) in self.followed.clone() {
            self.write_follow(record, next);
        }
    }

    pub(super) fn apply_relay_note(
        &mut self,
        record: EntityId,
        note: RelayNote,
    ) -> Result<(), WireError> {
        let next = self.next_frame(record);
        match note {
            RelayNote::Following => {
                self.unanswered_follows = self.unanswered_follows.saturating_sub(1)
            }
            RelayNote::Frames(first, frames) => {
                for (number, frame) in (first..u32::MAX).zip(frames) {
                    if self.next_frame(record) == Some(number) {
                        self.followed.insert(record, number + 1);
                        self.emit(Event::Frame { record, frame: frame.decode(number)? });
                    }
                }
            }
            RelayNote::Ended(frames) if next >= Some(frames) => {
                self.unfollow(record);
                self.emit(Event::RelayEnded { record, frames: Some(frames) });
            }
            RelayNote::Expired if next.is_some() => {
                self.unfollow(record);
                self.emit(Event::RelayEnded { record, frames: None });
            }
            RelayNote::Ended(_) | RelayNote::Expired => {}
        }
        Ok(())
    }
}
