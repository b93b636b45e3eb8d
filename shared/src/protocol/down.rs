//! What a gateway sends.

use bytes::{Buf, BufMut};

use super::{
    Alias, MAX_DATAGRAM_BYTES, Quantum, Update, WireError, expect_end, expect_tag, framed,
    get_point, get_text, get_tick, put_point, put_text, put_tick,
};
use crate::aoi::Range;
use crate::geometry::{Point, Rect};
use crate::id::{EntityId, KindId, SpaceId};
use crate::input::InputLog;
use crate::movement::{Movement, Pose};
use crate::time::{Tick, TickRate};

const WELCOME: u8 = 1;
const CHANGES: u8 = 2;
const SNAPSHOT: u8 = 1;
const ENTER: u8 = 0;
const WALK_OUT: u8 = 1;
const TELEPORT_OUT: u8 = 2;
const DESPAWN: u8 = 3;

/// A message on the stream.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    Welcome(Welcome),
    Changes(Changes),
}

impl Notice {
    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let notice = match bytes.try_get_u8()? {
            WELCOME => Self::Welcome(Welcome::get(&mut bytes)?),
            CHANGES => Self::Changes(Changes::get(&mut bytes)?),
            _ => return Err(WireError::Invalid("tag")),
        };
        expect_end(bytes, notice)
    }
}

/// The answer to a good ticket.
#[derive(Debug, Clone, PartialEq)]
pub struct Welcome {
    pub player: EntityId,
    pub movement: Movement,
    pub view: Range,
    pub quantum: Quantum,
    /// Zero for no budget.
    pub bytes_per_second: u32,
    /// Names, by kind.
    pub kinds: Vec<String>,
}

impl Welcome {
    pub fn encode(&self) -> Vec<u8> {
        framed(WELCOME, |out| {
            out.put_u64_le(self.player.0);
            put_point(out, self.movement.bounds.min);
            put_point(out, self.movement.bounds.max);
            out.put_u16_le(self.movement.rate.hz);
            out.put_f32_le(self.movement.top_speed);
            out.put_i32_le(self.view.enter);
            out.put_i32_le(self.view.leave);
            out.put_u8(self.quantum.shift);
            out.put_u32_le(self.bytes_per_second);
            out.put_u16_le(self.kinds.len() as u16);
            self.kinds.iter().for_each(|name| put_text(out, name));
        })
    }

    fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let welcome = Self {
            player: EntityId(bytes.try_get_u64_le()?),
            movement: Movement {
                bounds: Rect { min: get_point(bytes)?, max: get_point(bytes)? },
                rate: TickRate { hz: bytes.try_get_u16_le()? },
                top_speed: bytes.try_get_f32_le()?,
            },
            view: Range { enter: bytes.try_get_i32_le()?, leave: bytes.try_get_i32_le()? },
            quantum: Quantum { shift: bytes.try_get_u8()? },
            bytes_per_second: bytes.try_get_u32_le()?,
            kinds: (0..bytes.try_get_u16_le()?)
                .map(|_| get_text(bytes))
                .collect::<Result<_, _>>()?,
        };
        let Movement { rate, top_speed, .. } = welcome.movement;
        let is_sane = rate.hz > 0 && top_speed > 0.0 && welcome.quantum.shift < 20;
        if is_sane { Ok(welcome) } else { Err(WireError::Invalid("world")) }
    }
}

/// Who entered and left the view in one tick.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Changes {
    pub tick: Tick,
    /// Where the client's own body stood.
    pub anchor: Point,
    /// The radius that the game has narrowed this view to, in grains.
    pub radius: Option<i32>,
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Enter {
        id: EntityId,
        kind: KindId,
        update: Update,
    },
    /// It is out of range, and this is where it crossed the edge of the view.
    WalkOut(Update),
    TeleportOut(Alias),
    Despawn(Alias),
}

impl Change {
    pub fn size(&self) -> usize {
        match self {
            Self::Enter { update, .. } => 11 + update.size(),
            Self::WalkOut(update) => 1 + update.size(),
            Self::TeleportOut(_) | Self::Despawn(_) => 3,
        }
    }

    /// The alias that this gives out, if it is an enter.
    pub fn entering(&self) -> Option<Alias> {
        if let Self::Enter { update, .. } = self { Some(update.alias) } else { None }
    }
}

impl Changes {
    /// With the length in front.
    pub const HEADER_BYTES: usize = 20;
    /// So many fit one stream message, whatever they are.
    pub const MAX_CHANGES: usize = 3000;

    pub fn encode(&self) -> Vec<u8> {
        framed(CHANGES, |out| {
            put_tick(out, self.tick);
            put_point(out, self.anchor);
            out.put_i32_le(self.radius.unwrap_or(-1));
            for change in &self.changes {
                match *change {
                    Change::Enter { id, kind, update } => {
                        out.put_u8(ENTER);
                        out.put_u64_le(id.0);
                        out.put_u16_le(kind.0);
                        update.put(out);
                    }
                    Change::WalkOut(update) => {
                        out.put_u8(WALK_OUT);
                        update.put(out);
                    }
                    Change::TeleportOut(alias) | Change::Despawn(alias) => {
                        out.put_u8(if *change == Change::Despawn(alias) {
                            DESPAWN
                        } else {
                            TELEPORT_OUT
                        });
                        out.put_u16_le(alias.0);
                    }
                }
            }
        })
    }

    fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let (tick, anchor, mut changes) = (get_tick(bytes)?, get_point(bytes)?, Vec::new());
        let radius = Some(bytes.try_get_i32_le()?).filter(|&radius| radius >= 0);
        while let Ok(tag) = bytes.try_get_u8() {
            changes.push(match tag {
                ENTER => Change::Enter {
                    id: EntityId(bytes.try_get_u64_le()?),
                    kind: KindId(bytes.try_get_u16_le()?),
                    update: Update::get(bytes)?,
                },
                WALK_OUT => Change::WalkOut(Update::get(bytes)?),
                TELEPORT_OUT => Change::TeleportOut(Alias(bytes.try_get_u16_le()?)),
                DESPAWN => Change::Despawn(Alias(bytes.try_get_u16_le()?)),
                _ => return Err(WireError::Invalid("change")),
            });
        }
        Ok(Self { tick, anchor, radius, changes })
    }
}

/// A datagram: the client's own body in full, then updates for bodies in view.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    /// Counts this connection's datagrams, from 1.
    pub number: u32,
    /// The gateway's tick.
    pub tick: Tick,
    /// The tick that a node stamped on the client's own body.
    pub own_tick: Tick,
    pub own_pose: Pose,
    pub inputs: InputLog,
    pub updates: Vec<Update>,
}

impl Snapshot {
    pub const HEADER_BYTES: usize = 50;

    pub fn encode(&self) -> Vec<u8> {
        let Pose { space, point, z, velocity, yaw, teleports } = self.own_pose;
        let mut out = Vec::with_capacity(MAX_DATAGRAM_BYTES);
        out.put_u8(SNAPSHOT);
        out.put_u32_le(self.number);
        put_tick(&mut out, self.tick);
        put_tick(&mut out, self.own_tick);
        out.put_u32_le(space.0);
        put_point(&mut out, point);
        out.put_i32_le(z);
        velocity.into_iter().for_each(|part| out.put_i16_le(part));
        out.put_u16_le(yaw);
        out.put_u8(teleports);
        let InputLog { last, count, hash } = self.inputs;
        [last, count, hash].into_iter().for_each(|part| out.put_u32_le(part));
        self.updates.iter().for_each(|update| update.put(&mut out));
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let bytes = &mut bytes;
        expect_tag(bytes, SNAPSHOT)?;
        let mut snapshot = Self {
            number: bytes.try_get_u32_le()?,
            tick: get_tick(bytes)?,
            own_tick: get_tick(bytes)?,
            own_pose: Pose {
                space: SpaceId(bytes.try_get_u32_le()?),
                point: get_point(bytes)?,
                z: bytes.try_get_i32_le()?,
                velocity: [bytes.try_get_i16_le()?, bytes.try_get_i16_le()?],
                yaw: bytes.try_get_u16_le()?,
                teleports: bytes.try_get_u8()?,
            },
            inputs: InputLog {
                last: bytes.try_get_u32_le()?,
                count: bytes.try_get_u32_le()?,
                hash: bytes.try_get_u32_le()?,
            },
            updates: Vec::with_capacity(bytes.len() / Update::USUAL_BYTES),
        };
        while !bytes.is_empty() {
            snapshot.updates.push(Update::get(bytes)?);
        }
        Ok(snapshot)
    }
}
