//! What a client is told besides its view.

use bytes::{Buf, BufMut};
use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{EntityId, KindId, RequestId, SpaceId};
use worldmesh_map::{Chunk, MeshChunk};

use crate::chat::{Line, get_channel, put_channel};
use crate::fields::Payload;
use crate::relay::RelayNote;
use crate::wire::{
    get_addresses, get_bytes, get_id, get_list, get_point, get_rect, get_text, get_uint,
    put_addresses, put_bytes, put_list, put_part, put_point, put_rect, put_text, put_uint,
};
use crate::{Answer, Refusal, WatchNote, WireError, mesh};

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
const SCHEMA: u8 = 30;
const WATCHED: u8 = 31;
const RELAY: u8 = 32;
const NOTIFICATION: u8 = 33;
const POLYGONS: u8 = 34;
const PATCHED: u8 = 35;

const HAS_NEW_MAPS: u8 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Note {
    OwnFields(KindId, Vec<u8>),
    RecordFields(Vec<u8>),
    Answer(RequestId, Answer),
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
    Refused(Subject, Refusal),
    /// So many events, lines and refusals did not fit the client's budget.
    Missed(u32),
    /// Where to resume, in place of those in the welcome.
    Gateways(Vec<String>),
    Borders(Borders),
    /// The game has changed. The top speed is an `f32`'s bits. With new maps, all chunks and polygons are void.
    Patched {
        top_speed: u32,
        has_new_maps: bool,
    },
    Terrain(SpaceId, Box<Chunk>),
    Polygons(SpaceId, MeshChunk),
    /// The gateway is being drained: finish what is under way, and resume at another.
    Move,
    /// The percentage of ticks that the player's node is running, from 1 to 100.
    Pace(u8),
    /// An encoded [`crate::GameSchema`], in place of the one before.
    Schema(Vec<u8>),
    Watched(EntityId, WatchNote),
    Relay(EntityId, RelayNote),
    /// From a hook of that record.
    Notification(EntityId, Payload),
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
    /// An input for a relay, or a relay to follow.
    Relay,
}

impl Note {
    pub(super) fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::OwnFields(kind, packed) => put_part(out, OWN_FIELDS, |out| {
                put_uint(out, kind.0.into());
                put_bytes(out, packed);
            }),
            Self::RecordFields(packed) => {
                put_part(out, RECORD_FIELDS, |out| put_bytes(out, packed))
            }
            Self::Answer(request, answer) => put_part(out, ANSWER, |out| {
                out.put_u128_le(request.0);
                answer.put(out);
            }),
            Self::Event { source, position, event } => {
                put_part(out, if position.is_some() { HAPPENED } else { TOLD }, |out| {
                    out.put_u64_le(source.0);
                    if let Some(position) = *position {
                        put_point(out, position);
                    }
                    put_bytes(out, &event.0);
                })
            }
            Self::Line(Line { from, channel, text }) => put_part(out, LINE, |out| {
                out.put_u64_le(from.0);
                put_channel(out, channel);
                put_text(out, text);
            }),
            Self::Membership { channel, is_member } => put_part(out, MEMBERSHIP, |out| {
                out.put_u8((*is_member).into());
                put_text(out, channel);
            }),
            Self::Refused(subject, refusal) => put_part(out, REFUSED, |out| {
                let (what, number) = match *subject {
                    Subject::Command(number) => (0, number),
                    Subject::Chat => (1, 0),
                    Subject::Rectangle(number) => (2, number.into()),
                    Subject::Relay => (3, 0),
                };
                out.put_u8(what);
                put_uint(out, number.into());
                refusal.put(out);
            }),
            Self::Missed(count) => put_part(out, MISSED, |out| put_uint(out, (*count).into())),
            Self::Gateways(addresses) => {
                put_part(out, GATEWAYS, |out| put_addresses(out, addresses))
            }
            Self::Borders(Borders { node, regions }) => put_part(out, BORDERS, |out| {
                put_uint(out, (*node).into());
                put_list(out, regions, |out, &(rect, node)| {
                    put_rect(out, rect);
                    put_uint(out, node.into());
                });
            }),
            Self::Terrain(space, chunk) => put_part(out, TERRAIN, |out| {
                put_uint(out, space.0.into());
                for place in chunk.place {
                    out.put_i32_le(place);
                }
                for row in chunk.rows {
                    out.put_u32_le(row);
                }
            }),
            Self::Polygons(space, chunk) => put_part(out, POLYGONS, |out| {
                put_uint(out, space.0.into());
                mesh::put_chunk(out, chunk);
            }),
            Self::Move => put_part(out, MOVE, |_| {}),
            Self::Pace(percent) => put_part(out, PACE, |out| out.put_u8(*percent)),
            Self::Patched { top_speed, has_new_maps } => put_part(out, PATCHED, |out| {
                out.put_u32_le(*top_speed);
                out.put_u8(if *has_new_maps { HAS_NEW_MAPS } else { 0 });
            }),
            Self::Schema(schema) => put_part(out, SCHEMA, |out| put_bytes(out, schema)),
            Self::Watched(record, note) => put_part(out, WATCHED, |out| {
                out.put_u64_le(record.0);
                note.put(out);
            }),
            Self::Relay(record, note) => put_part(out, RELAY, |out| {
                out.put_u64_le(record.0);
                note.put(out);
            }),
            Self::Notification(record, value) => put_part(out, NOTIFICATION, |out| {
                out.put_u64_le(record.0);
                put_bytes(out, &value.0);
            }),
        }
    }

    /// `None` for a note, a channel or a subject that this release does not know.
    pub(super) fn get(tag: u8, bytes: &mut &[u8]) -> Result<Option<Self>, WireError> {
        Ok(Some(match tag {
            OWN_FIELDS => Self::OwnFields(KindId(get_uint(bytes)?), get_bytes(bytes)?.into()),
            RECORD_FIELDS => Self::RecordFields(get_bytes(bytes)?.into()),
            ANSWER => Self::Answer(RequestId(bytes.try_get_u128_le()?), Answer::get(bytes)?),
            TOLD | HAPPENED => Self::Event {
                source: get_id(bytes)?,
                position: if tag == HAPPENED { Some(get_point(bytes)?) } else { None },
                event: Payload(get_bytes(bytes)?.into()),
            },
            LINE => {
                let from = get_id(bytes)?;
                let Some(channel) = get_channel(bytes)? else { return Ok(None) };
                Self::Line(Line { from, channel, text: get_text(bytes)? })
            }
            MEMBERSHIP => {
                Self::Membership { is_member: bytes.try_get_u8()? != 0, channel: get_text(bytes)? }
            }
            REFUSED => {
                let what = bytes.try_get_u8()?;
                let number: u32 = get_uint(bytes)?;
                let subject = match what {
                    0 => Subject::Command(number),
                    1 => Subject::Chat,
                    2 => Subject::Rectangle(number as u8),
                    3 => Subject::Relay,
                    _ => return Ok(None),
                };
                Self::Refused(subject, Refusal::get(bytes)?)
            }
            MISSED => Self::Missed(get_uint(bytes)?),
            GATEWAYS => Self::Gateways(get_addresses(bytes)?),
            BORDERS => Self::Borders(Borders {
                node: get_uint(bytes)?,
                regions: get_list(bytes, Borders::MAX_REGIONS, |bytes| {
                    Ok((get_rect(bytes)?, get_uint(bytes)?))
                })?,
            }),
            TERRAIN => {
                let space = SpaceId(get_uint(bytes)?);
                let place = [bytes.try_get_i32_le()?, bytes.try_get_i32_le()?];
                let mut chunk = Box::new(Chunk { place, rows: <_>::default() });
                for row in &mut chunk.rows {
                    *row = bytes.try_get_u32_le()?;
                }
                Self::Terrain(space, chunk)
            }
            POLYGONS => Self::Polygons(SpaceId(get_uint(bytes)?), mesh::get_chunk(bytes)?),
            MOVE => Self::Move,
            PACE => match bytes.try_get_u8()? {
                percent @ 1..=100 => Self::Pace(percent),
                _ => return Err(WireError::Invalid("pace")),
            },
            PATCHED => match bytes.try_get_f32_le()? {
                speed if speed > 0.0 && speed.is_finite() => Self::Patched {
                    top_speed: speed.to_bits(),
                    has_new_maps: bytes.try_get_u8()? & HAS_NEW_MAPS != 0,
                },
                _ => return Err(WireError::Invalid("top speed")),
            },
            SCHEMA => Self::Schema(get_bytes(bytes)?.into()),
            WATCHED => {
                let record = get_id(bytes)?;
                return Ok(WatchNote::get(bytes)?.map(|note| Self::Watched(record, note)));
            }
            RELAY => {
                let record = get_id(bytes)?;
                return Ok(RelayNote::get(bytes)?.map(|note| Self::Relay(record, note)));
            }
            NOTIFICATION => Self::Notification(get_id(bytes)?, Payload(get_bytes(bytes)?.into())),
            _ => return Ok(None),
        }))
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
