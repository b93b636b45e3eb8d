//! A record's relay: the inputs that its members send, and the frames in which all get them back.

use bytes::{Buf, BufMut};
use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::EntityId;

use crate::WireError;
use crate::wire::{
    get_bytes, get_list, get_part, get_uint, put_bytes, put_list, put_part, put_uint,
};

/// The relays that one client follows at once.
pub const MAX_FOLLOWED: usize = 4;
pub const MAX_RELAY_INPUT_BYTES: usize = 1000;
const MAX_FRAMES_IN_A_NOTE: usize = 4096;

/// The tags of what a client asks.
const FOLLOW: u8 = 0;
const UNFOLLOW: u8 = 1;
const INPUT: u8 = 2;
const CHECKSUM: u8 = 3;
/// The tags of what it is told.
const FOLLOWING: u8 = 0;
const FRAMES: u8 = 1;
const ENDED: u8 = 2;
const EXPIRED: u8 = 3;
/// The tags of a frame's parts.
const FRAME_INPUT: u8 = 0;
const FRAME_MISMATCH: u8 = 1;

/// The field of a record that gives it a relay. `RecordKind::relay` names that field.
#[derive(Debug, Default, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Relay {
    /// The players who may send inputs, up to [`Self::MAX_SEATS`]. Frames name them by their places here.
    pub seats: Vec<Option<EntityId>>,
    /// Whether it makes frames. Once this is false again, the relay has ended.
    pub is_open: bool,
    /// When its frames are deleted, in milliseconds since 1970. Do not change it once the relay is open.
    pub expires_ms: u64,
}

impl Relay {
    /// Further seats are ignored.
    pub const MAX_SEATS: usize = 32;
}

/// One tick of a relay. Everyone who follows it gets the same frames.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The first is 0.
    pub number: u32,
    /// A bit for each seat that is taken, with the first seat as the lowest.
    pub taken_seats: u32,
    /// Each with its sender's seat, in the order in which all are to apply them.
    pub inputs: Vec<(u8, Vec<u8>)>,
    /// Present if the members' checksums for an earlier frame differ.
    pub mismatch: Option<Mismatch>,
}

/// The members have not come to the same state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    /// The frame that the checksums are for.
    pub frame: u32,
    /// Those that had come, each with its sender's seat.
    pub checksums: Vec<(u8, u32)>,
}

/// A frame without its number, as the store keeps it and as it travels.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct EncodedFrame(pub Vec<u8>);

impl EncodedFrame {
    pub fn new(taken_seats: u32, inputs: &[(u8, Vec<u8>)], mismatch: Option<&Mismatch>) -> Self {
        let mut out = Vec::new();
        put_uint(&mut out, taken_seats.into());
        for (seat, input) in inputs {
            put_part(&mut out, FRAME_INPUT, |out| {
                out.put_u8(*seat);
                put_bytes(out, input);
            });
        }
        if let Some(Mismatch { frame, checksums }) = mismatch {
            put_part(&mut out, FRAME_MISMATCH, |out| {
                put_uint(out, (*frame).into());
                put_list(out, checksums, |out, &(seat, checksum)| {
                    out.put_u8(seat);
                    out.put_u32_le(checksum);
                });
            });
        }
        Self(out)
    }

    pub fn decode(&self, number: u32) -> Result<Frame, WireError> {
        let bytes = &mut self.0.as_slice();
        let mut frame = Frame { number, taken_seats: get_uint(bytes)?, ..Frame::default() };
        while let Some((tag, mut part)) = get_part(bytes)? {
            let part = &mut part;
            match tag {
                FRAME_INPUT => frame.inputs.push((part.try_get_u8()?, get_bytes(part)?.into())),
                FRAME_MISMATCH => {
                    frame.mismatch = Some(Mismatch {
                        frame: get_uint(part)?,
                        checksums: get_list(part, Relay::MAX_SEATS, |item| {
                            Ok((item.try_get_u8()?, item.try_get_u32_le()?))
                        })?,
                    })
                }
                _ => {}
            }
        }
        Ok(frame)
    }
}

/// What a client asks of a relay.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RelayRequest {
    /// From the frame with that number on.
    Follow(u32),
    Unfollow,
    Send(Contribution),
}

/// What a member sends to a relay.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Contribution {
    Input(Vec<u8>),
    Checksum { frame: u32, checksum: u32 },
}

impl RelayRequest {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Follow(first) => {
                out.put_u8(FOLLOW);
                put_uint(out, (*first).into());
            }
            Self::Unfollow => out.put_u8(UNFOLLOW),
            Self::Send(Contribution::Input(input)) => {
                out.put_u8(INPUT);
                put_bytes(out, input);
            }
            Self::Send(Contribution::Checksum { frame, checksum }) => {
                out.put_u8(CHECKSUM);
                put_uint(out, (*frame).into());
                out.put_u32_le(*checksum);
            }
        }
    }

    /// `None` for one that this release does not know.
    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Option<Self>, WireError> {
        Ok(Some(match bytes.try_get_u8()? {
            FOLLOW => Self::Follow(get_uint(bytes)?),
            UNFOLLOW => Self::Unfollow,
            INPUT => match get_bytes(bytes)? {
                input if input.len() > MAX_RELAY_INPUT_BYTES => {
                    let limit = MAX_RELAY_INPUT_BYTES;
                    return Err(WireError::Oversized { bytes: input.len(), limit });
                }
                input => Self::Send(Contribution::Input(input.into())),
            },
            CHECKSUM => Self::Send(Contribution::Checksum {
                frame: get_uint(bytes)?,
                checksum: bytes.try_get_u32_le()?,
            }),
            _ => return Ok(None),
        }))
    }
}

/// What a client is told of a relay.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum RelayNote {
    /// Answers a Follow. The gateway has had all that the client sent before that.
    Following,
    /// With the number of the first.
    Frames(u32, Vec<EncodedFrame>),
    /// It has had so many frames in all, and the client has been sent the last.
    Ended(u32),
    /// The record has no relay, or its frames have been deleted.
    Expired,
}

impl RelayNote {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Following => out.put_u8(FOLLOWING),
            Self::Frames(first, frames) => {
                out.put_u8(FRAMES);
                put_uint(out, (*first).into());
                put_list(out, frames, |out, frame| out.put_slice(&frame.0));
            }
            Self::Ended(count) => {
                out.put_u8(ENDED);
                put_uint(out, (*count).into());
            }
            Self::Expired => out.put_u8(EXPIRED),
        }
    }

    /// `None` for one that this release does not know.
    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Option<Self>, WireError> {
        Ok(Some(match bytes.try_get_u8()? {
            FOLLOWING => Self::Following,
            FRAMES => Self::Frames(
                get_uint(bytes)?,
                get_list(bytes, MAX_FRAMES_IN_A_NOTE, |frame| Ok(EncodedFrame(frame.to_vec())))?,
            ),
            ENDED => Self::Ended(get_uint(bytes)?),
            EXPIRED => Self::Expired,
            _ => return Ok(None),
        }))
    }
}
