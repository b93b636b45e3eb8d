//! What a client is told besides its view.

use bytes::{Buf, BufMut};
use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, KindId, RequestId};
use worldmesh_map::Chunk;

use crate::chat::Line;
use crate::fields::Payload;
use crate::{
    WireError, get_addresses, get_bytes, get_channel, get_id, get_point, get_rect, get_text,
    put_addresses, put_bytes, put_channel, put_point, put_rect, put_text,
};

/// These go on from the tags of a change.
const OWN_FIELDS: u8 = 16;
const RECORD_FIELDS: u8 = 17;
const ANSWER: u8 = 18;
const TOLD: u8 = 19;
const HAPPENED: u8 = 20;
const LINE: u8 = 21;
const MEMBERSHIP: u8 = 22;
const REFUSED: u8 = 23;
const MISSED: u8 = 24;
const GATEWAYS: u8 = 25;
const BORDERS: u8 = 26;
const TERRAIN: u8 = 27;
const MOVE: u8 = 28;
const PACE: u8 = 29;

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Note {
    OwnFields(KindId, Vec<u8>),
    RecordFields(Vec<u8>),
    Answer(RequestId, Result<(), RequestError>),
    /// It has a position unless it is for this client alone.
    Event {
        source: EntityId,
        position: Option<Point>,
        event: Payload,
    },
    Line(Line),
    Membership {
        channel: String,
        is_member: bool,
    },
    Refused(Subject, String),
    /// So many events, lines and refusals did not fit the client's budget.
    Missed(u32),
    /// Where to resume, in place of those in the welcome.
    Gateways(Vec<String>),
    Borders(Borders),
    /// Of the open world.
    Terrain(Box<Chunk>),
    /// The gateway is being drained: finish what is under way, and resume at another.
    Move,
    /// The percentage of ticks that the player's node is running, from 1 to 100.
    Pace(u8),
}

/// How the ground around a player is shared among nodes. It is for showing, and no game needs it.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Borders {
    /// The node that holds the player's body.
    pub node: u32,
    /// The nearest 256 regions of its space, each with its node.
    pub regions: Vec<(Rect, u32)>,
}

/// Why a request to a record was not carried out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RequestError {
    /// The game has refused it, for this reason. Nothing has changed.
    #[error("{0}")]
    Refused(String),
    /// The cluster could not run it just now. Nothing has changed, and it may be sent again.
    #[error("{0}")]
    Unavailable(String),
    /// A process or the store failed while it was under way. Repeat it under the same id to find out.
    #[error("the server has failed, and the request may or may not have committed")]
    Unknown,
}

/// What was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Subject {
    /// The command with that input number.
    Command(u32),
    /// A line, or a channel to join.
    Chat,
    /// The rectangle with that number, which is no longer watched.
    Rectangle(u8),
}

impl Note {
    pub(super) fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::OwnFields(kind, packed) => {
                out.put_u8(OWN_FIELDS);
                out.put_u16_le(kind.0);
                put_bytes(out, packed);
            }
            Self::RecordFields(packed) => {
                out.put_u8(RECORD_FIELDS);
                put_bytes(out, packed);
            }
            Self::Answer(request, outcome) => {
                let (code, why) = match outcome {
                    Ok(()) => (0, ""),
                    Err(RequestError::Refused(why)) => (1, why.as_str()),
                    Err(RequestError::Unavailable(why)) => (2, why.as_str()),
                    Err(RequestError::Unknown) => (3, ""),
                };
                out.put_u8(ANSWER);
                out.put_u128_le(request.0);
                out.put_u8(code);
                put_text(out, why);
            }
            Self::Event { source, position, event } => {
                out.put_u8(if position.is_some() { HAPPENED } else { TOLD });
                out.put_u64_le(source.0);
                for &position in position.iter() {
                    put_point(out, position);
                }
                put_bytes(out, &event.0);
            }
            Self::Line(Line { from, channel, text }) => {
                out.put_u8(LINE);
                out.put_u64_le(from.0);
                put_channel(out, channel);
                put_text(out, text);
            }
            Self::Membership { channel, is_member } => {
                out.put_slice(&[MEMBERSHIP, (*is_member).into()]);
                put_text(out, channel);
            }
            Self::Refused(subject, why) => {
                let (code, number) = match *subject {
                    Subject::Command(number) => (0, number),
                    Subject::Chat => (1, 0),
                    Subject::Rectangle(number) => (2, number.into()),
                };
                out.put_slice(&[REFUSED, code]);
                out.put_u32_le(number);
                put_text(out, why);
            }
            Self::Gateways(addresses) => {
                out.put_u8(GATEWAYS);
                put_addresses(out, addresses);
            }
            Self::Borders(Borders { node, regions }) => {
                out.put_u8(BORDERS);
                out.put_u32_le(*node);
                out.put_u16_le(regions.len() as u16);
                for &(rect, node) in regions {
                    put_rect(out, rect);
                    out.put_u32_le(node);
                }
            }
            Self::Terrain(chunk) => {
                out.put_u8(TERRAIN);
                for place in chunk.place {
                    out.put_i32_le(place);
                }
                for row in chunk.rows {
                    out.put_u32_le(row);
                }
            }
            Self::Move => out.put_u8(MOVE),
            Self::Pace(percent) => out.put_slice(&[PACE, *percent]),
            Self::Missed(count) => {
                out.put_u8(MISSED);
                out.put_u32_le(*count);
            }
        }
    }

    pub(super) fn get(tag: u8, bytes: &mut &[u8]) -> Result<Self, WireError> {
        Ok(match tag {
            OWN_FIELDS => {
                Self::OwnFields(KindId(bytes.try_get_u16_le()?), get_bytes(bytes)?.into())
            }
            RECORD_FIELDS => Self::RecordFields(get_bytes(bytes)?.into()),
            ANSWER => Self::Answer(
                RequestId(bytes.try_get_u128_le()?),
                match (bytes.try_get_u8()?, get_text(bytes)?) {
                    (0, _) => Ok(()),
                    (1, why) => Err(RequestError::Refused(why)),
                    (2, why) => Err(RequestError::Unavailable(why)),
                    (3, _) => Err(RequestError::Unknown),
                    _ => return Err(WireError::Invalid("answer")),
                },
            ),
            TOLD | HAPPENED => Self::Event {
                source: get_id(bytes)?,
                position: (tag == HAPPENED).then(|| get_point(bytes)).transpose()?,
                event: Payload(get_bytes(bytes)?.into()),
            },
            LINE => Self::Line(Line {
                from: get_id(bytes)?,
                channel: get_channel(bytes)?,
                text: get_text(bytes)?,
            }),
            MEMBERSHIP => {
                Self::Membership { is_member: bytes.try_get_u8()? != 0, channel: get_text(bytes)? }
            }
            REFUSED => Self::Refused(
                match (bytes.try_get_u8()?, bytes.try_get_u32_le()?) {
                    (0, number) => Subject::Command(number),
                    (1, _) => Subject::Chat,
                    (2, number) => Subject::Rectangle(number as u8),
                    _ => return Err(WireError::Invalid("refusal")),
                },
                get_text(bytes)?,
            ),
            GATEWAYS => Self::Gateways(get_addresses(bytes)?),
            BORDERS => Self::Borders(Borders {
                node: bytes.try_get_u32_le()?,
                regions: (0..bytes.try_get_u16_le()?)
                    .map(|_| Ok((get_rect(bytes)?, bytes.try_get_u32_le()?)))
                    .collect::<Result<_, WireError>>()?,
            }),
            TERRAIN => {
                let place = [bytes.try_get_i32_le()?, bytes.try_get_i32_le()?];
                let mut chunk = Box::new(Chunk { place, rows: <_>::default() });
                for row in &mut chunk.rows {
                    *row = bytes.try_get_u32_le()?;
                }
                Self::Terrain(chunk)
            }
            MOVE => Self::Move,
            PACE => match bytes.try_get_u8()? {
                percent @ 1..=100 => Self::Pace(percent),
                _ => return Err(WireError::Invalid("pace")),
            },
            MISSED => Self::Missed(bytes.try_get_u32_le()?),
            _ => return Err(WireError::Invalid("change")),
        })
    }

    pub fn size(&self) -> usize {
        let mut bytes = Vec::with_capacity(64);
        self.put(&mut bytes);
        bytes.len()
    }
}

/// What a gateway does with [`Borders`], and clients cannot.
pub trait BordersInternals {
    const MAX_REGIONS: usize;
    fn new(node: u32, regions: Vec<(Rect, u32)>) -> Self;
}

impl BordersInternals for Borders {
    const MAX_REGIONS: usize = 256;

    fn new(node: u32, regions: Vec<(Rect, u32)>) -> Self {
        Self { node, regions }
    }
}
