//! What a gateway sends on the stream.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_base::time::Tick;

use crate::wire::{
    bytes_size, get_bytes, get_id, get_part, get_point, get_tick, get_uint, put_bytes, put_part,
    put_point, put_sized, put_tick, put_uint, uint_size,
};
use crate::{Alias, Departure, Note, Update, Welcome, WireError};

pub(super) const WELCOME: u8 = 1;
const CHANGES: u8 = 2;
const FRAGMENT: u8 = 3;
const LAST_FRAGMENT: u8 = 4;

const ENTER: u8 = 0;
const FIELDS: u8 = 1;
const WALK_OUT: u8 = 2;
const LEAVE: u8 = 3;
const JUMP: u8 = 4;
/// By their numbers.
const DEPARTURES: [Departure; 4] =
    [Departure::OutOfRange, Departure::Teleported, Departure::Despawned, Departure::Hidden];

/// A message on the stream.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    Welcome(Box<Welcome>),
    Changes(Changes),
    Fragment(Fragment),
}

impl Notice {
    /// `None` for a message that this release does not know.
    pub fn decode(mut bytes: &[u8]) -> Result<Option<Self>, WireError> {
        let (tag, mut bytes) = get_part(&mut bytes)?.ok_or(WireError::Truncated)?;
        Ok(Some(match tag {
            WELCOME => Self::Welcome(Welcome::get(&mut bytes)?.into()),
            CHANGES => Self::Changes(Changes::get(&mut bytes)?),
            FRAGMENT | LAST_FRAGMENT => Self::Fragment(Fragment {
                tick: get_tick(&mut bytes)?,
                is_last: tag == LAST_FRAGMENT,
                bytes: get_bytes(&mut bytes)?.into(),
            }),
            _ => return Ok(None),
        }))
    }
}

/// What has changed for a client in one tick, besides movement.
#[derive(Debug, Clone, PartialEq)]
pub struct Changes {
    pub tick: Tick,
    /// Where the client's own body stood.
    pub anchor: Point,
    /// The radius that the game has narrowed this view to, in grains.
    pub radius: Option<i32>,
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// With all its fields that everyone sees, packed.
    Enter {
        id: EntityId,
        kind: KindId,
        update: Update,
        fields: Vec<u8>,
    },
    /// Those that have changed.
    Fields(Alias, Vec<u8>),
    /// It is out of range, and this is where it crossed the edge of the view.
    WalkOut(Update),
    Leave(Alias, Departure),
    /// It stands there now, and has not walked there.
    Jump(Update),
    Note(Note),
}

impl Change {
    pub fn size(&self) -> usize {
        let content = match self {
            Self::Enter { kind, update, fields, .. } => {
                8 + uint_size(kind.0.into()) + update.size() + bytes_size(fields.len())
            }
            Self::Fields(_, packed) => 2 + bytes_size(packed.len()),
            Self::WalkOut(update) | Self::Jump(update) => update.size(),
            Self::Leave(..) => 3,
            Self::Note(note) => return note.size(),
        };
        1 + bytes_size(content)
    }

    /// The alias that must get no update until the client has confirmed this change.
    pub fn awaits_receipt(&self) -> Option<Alias> {
        match self {
            Self::Enter { update, .. } | Self::Jump(update) => Some(update.alias),
            _ => None,
        }
    }

    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Enter { id, kind, update, fields } => put_part(out, ENTER, |out| {
                out.put_u64_le(id.0);
                put_uint(out, kind.0.into());
                update.put(out);
                put_bytes(out, fields);
            }),
            Self::Fields(alias, packed) => put_part(out, FIELDS, |out| {
                out.put_u16_le(alias.0);
                put_bytes(out, packed);
            }),
            Self::WalkOut(update) => put_part(out, WALK_OUT, |out| update.put(out)),
            Self::Leave(alias, why) => put_part(out, LEAVE, |out| {
                out.put_u16_le(alias.0);
                out.put_u8(DEPARTURES.iter().position(|known| known == why).unwrap_or(0) as u8);
            }),
            Self::Jump(update) => put_part(out, JUMP, |out| update.put(out)),
            Self::Note(note) => note.put(out),
        }
    }

    /// `None` for a change that this release does not know.
    fn get(tag: u8, bytes: &mut &[u8]) -> Result<Option<Self>, WireError> {
        Ok(Some(match tag {
            ENTER => Self::Enter {
                id: get_id(bytes)?,
                kind: KindId(get_uint(bytes)?),
                update: Update::get(bytes)?,
                fields: get_bytes(bytes)?.into(),
            },
            FIELDS => Self::Fields(Alias::get(bytes)?, get_bytes(bytes)?.into()),
            WALK_OUT => Self::WalkOut(Update::get(bytes)?),
            LEAVE => {
                let alias = Alias::get(bytes)?;
                let why = DEPARTURES.get(usize::from(bytes.try_get_u8()?));
                Self::Leave(alias, why.copied().unwrap_or(Departure::OutOfRange))
            }
            JUMP => Self::Jump(Update::get(bytes)?),
            _ => return Ok(Note::get(tag, bytes)?.map(Self::Note)),
        }))
    }
}

impl Changes {
    /// The most that a message takes besides its changes, with a tick of up to 42 bits.
    pub const HEADER_BYTES: usize = 24;
    /// The most that a gateway puts in one message. Longer changes travel as fragments.
    pub const MAX_BYTES: usize = 60_000;

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(128);
        put_part(&mut out, CHANGES, |out| self.put(out));
        out
    }

    /// What the fragments of these changes add up to.
    pub fn put(&self, out: &mut Vec<u8>) {
        put_sized(out, |out| {
            put_tick(out, self.tick);
            put_point(out, self.anchor);
            put_uint(out, self.radius.map_or(0, |radius| u64::from(radius.unsigned_abs()) + 1));
        });
        for change in &self.changes {
            change.put(out);
        }
    }

    pub fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let head = &mut get_bytes(bytes)?;
        let tick = get_tick(head)?;
        let anchor = get_point(head)?;
        let radius = get_uint::<u32>(head)?.checked_sub(1);
        let radius = radius.map(|radius| i32::try_from(radius).unwrap_or(i32::MAX));
        let mut changes = Vec::new();
        while let Some((tag, mut part)) = get_part(bytes)? {
            changes.extend(Change::get(tag, &mut part)?);
        }
        Ok(Self { tick, anchor, radius, changes })
    }
}

/// A piece of [`Changes`] that are too large for one tick's budget. No others come between the pieces.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fragment {
    pub tick: Tick,
    pub is_last: bool,
    pub bytes: Vec<u8>,
}

impl Fragment {
    /// The most that one takes besides its piece, with a tick of up to 42 bits.
    pub const HEADER_BYTES: usize = 13;

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(Self::HEADER_BYTES + self.bytes.len());
        put_part(&mut out, if self.is_last { LAST_FRAGMENT } else { FRAGMENT }, |out| {
            put_tick(out, self.tick);
            put_bytes(out, &self.bytes);
        });
        out
    }
}
