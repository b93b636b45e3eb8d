//! What a gateway sends on the stream.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, KindId};
use worldmesh_base::time::Tick;

use crate::{
    Alias, Departure, Note, Update, Welcome, WireError, bytes_size, expect_end, framed, get_bytes,
    get_id, get_point, get_tick, put_bytes, put_point, put_tick,
};

pub(super) const WELCOME: u8 = 1;
const CHANGES: u8 = 2;
const FRAGMENT: u8 = 3;
const LAST_FRAGMENT: u8 = 4;

const ENTER: u8 = 0;
const FIELDS: u8 = 1;
const WALK_OUT: u8 = 2;
/// The tags after it, in this order.
const LEAVE: u8 = 3;
const DEPARTURES: [Departure; 4] =
    [Departure::OutOfRange, Departure::Teleported, Departure::Despawned, Departure::Hidden];

/// A message on the stream.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    Welcome(Welcome),
    Changes(Changes),
    Fragment(Fragment),
}

impl Notice {
    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let notice = match bytes.try_get_u8()? {
            WELCOME => Self::Welcome(Welcome::get(&mut bytes)?),
            CHANGES => Self::Changes(Changes::get(&mut bytes)?),
            tag @ (FRAGMENT | LAST_FRAGMENT) => Self::Fragment(Fragment {
                tick: get_tick(&mut bytes)?,
                is_last: tag == LAST_FRAGMENT,
                bytes: std::mem::take(&mut bytes).into(),
            }),
            _ => return Err(WireError::Invalid("tag")),
        };
        expect_end(bytes, notice)
    }
}

/// What has changed for a client in one tick, besides movement.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Changes {
    pub tick: Tick,
    /// Where the client's own body stood.
    pub anchor: Point,
    /// The radius that the game has narrowed this view to, in grains.
    pub radius: Option<i32>,
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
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
    Note(Note),
}

impl Change {
    pub fn size(&self) -> usize {
        match self {
            Self::Enter { update, fields, .. } => 11 + update.size() + bytes_size(fields.len()),
            Self::Fields(_, packed) => 3 + bytes_size(packed.len()),
            Self::WalkOut(update) => 1 + update.size(),
            Self::Leave(..) => 3,
            Self::Note(note) => note.size(),
        }
    }

    /// The alias that this gives out, if it is an enter.
    pub fn entering(&self) -> Option<Alias> {
        if let Self::Enter { update, .. } = self { Some(update.alias) } else { None }
    }

    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Enter { id, kind, update, fields } => {
                out.put_u8(ENTER);
                out.put_u64_le(id.0);
                out.put_u16_le(kind.0);
                update.put(out);
                put_bytes(out, fields);
            }
            Self::Fields(alias, packed) => {
                out.put_u8(FIELDS);
                out.put_u16_le(alias.0);
                put_bytes(out, packed);
            }
            Self::WalkOut(update) => {
                out.put_u8(WALK_OUT);
                update.put(out);
            }
            Self::Leave(alias, why) => {
                out.put_u8(
                    LEAVE + DEPARTURES.iter().take_while(|&known| known != why).count() as u8,
                );
                out.put_u16_le(alias.0);
            }
            Self::Note(note) => note.put(out),
        }
    }

    fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        Ok(match bytes.try_get_u8()? {
            ENTER => Self::Enter {
                id: get_id(bytes)?,
                kind: KindId(bytes.try_get_u16_le()?),
                update: Update::get(bytes)?,
                fields: get_bytes(bytes)?.into(),
            },
            FIELDS => Self::Fields(Alias(bytes.try_get_u16_le()?), get_bytes(bytes)?.into()),
            WALK_OUT => Self::WalkOut(Update::get(bytes)?),
            tag => match DEPARTURES.get(usize::from(tag - LEAVE)) {
                Some(&why) => Self::Leave(Alias(bytes.try_get_u16_le()?), why),
                None => Self::Note(Note::get(tag, bytes)?),
            },
        })
    }
}

impl Changes {
    /// With the length in front.
    pub const HEADER_BYTES: usize = 20;
    /// The most in one stream message. Longer changes travel as fragments.
    pub const MAX_BYTES: usize = 60_000;

    pub fn encode(&self) -> Vec<u8> {
        framed(CHANGES, |out| self.put(out))
    }

    /// What the fragments of these changes add up to.
    pub fn put(&self, out: &mut Vec<u8>) {
        put_tick(out, self.tick);
        put_point(out, self.anchor);
        out.put_i32_le(self.radius.unwrap_or(-1));
        for change in &self.changes {
            change.put(out);
        }
    }

    pub fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let tick = get_tick(bytes)?;
        let anchor = get_point(bytes)?;
        let mut changes = Vec::new();
        let radius = Some(bytes.try_get_i32_le()?).filter(|&radius| radius >= 0);
        while !bytes.is_empty() {
            changes.push(Change::get(bytes)?);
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
    /// With the length in front.
    pub const HEADER_BYTES: usize = 8;
    /// The most that all the pieces add up to.
    pub const MAX_WHOLE_BYTES: usize = 1 << 20;

    pub fn encode(&self) -> Vec<u8> {
        framed(if self.is_last { LAST_FRAGMENT } else { FRAGMENT }, |out| {
            put_tick(out, self.tick);
            out.put_slice(&self.bytes);
        })
    }
}
