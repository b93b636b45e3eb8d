//! The datagram that a gateway sends.

use bytes::{Buf, BufMut};
use worldmesh_base::id::SpaceId;
use worldmesh_base::time::{Tick, Time};
use worldmesh_map::movement::{Pose, Push};

use crate::input::{Backlog, InputLog};
use crate::wire::{
    get_part, get_point, get_sint, get_tick, get_uint, put_part, put_point, put_sint, put_tick,
    put_uint,
};
use crate::{Block, MAX_DATAGRAM_BYTES, Ping, Update, WireError};

const SNAPSHOT: u8 = 1;
const OWN_BODY: u8 = 2;
const PUSH: u8 = 3;
const INPUT_LOG: u8 = 4;
const UPDATES: u8 = 5;
const BLOCK: u8 = 6;
const PONG: u8 = 7;

const CARRIED: u8 = 1;
const CONCEALED: u8 = 2;

/// What a client needs besides its pose to tell what its steps will do.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Gait {
    /// In units a second.
    pub speed: f32,
    pub is_carried: bool,
    /// Whether its masks hide it from anyone.
    pub is_concealed: bool,
    pub push: Push,
}

/// The client's own body, in full.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct OwnState {
    /// The tick that its node had run.
    pub tick: Tick,
    pub pose: Pose,
    /// How often it has been restored after a crash. It wraps.
    pub restores: u8,
    pub gait: Gait,
    /// Its count and its hash are 0 unless the client has asked for them.
    pub inputs: InputLog,
    pub backlog: Backlog,
}

/// What each of a tick's datagrams begins with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Snapshot {
    /// Counts this connection's snapshots, from 1.
    pub number: u32,
    /// The gateway's tick.
    pub tick: Tick,
    /// Absent in a session without a body.
    pub own: Option<OwnState>,
}

/// Answers a ping with the cluster's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pong(pub Ping, pub Time);

impl Pong {
    pub fn encode(self) -> Vec<u8> {
        let Self(Ping(token), time) = self;
        let mut out = Vec::new();
        put_part(&mut out, PONG, |out| {
            out.put_u64_le(token);
            put_uint(out, time.0);
        });
        out
    }
}

/// Writes one snapshot: its header, and then updates.
#[derive(Clone)]
pub struct SnapshotWriter {
    bytes: Vec<u8>,
    /// Where the updates begin.
    header_bytes: usize,
}

impl SnapshotWriter {
    /// The tag of the updates and their length, which always takes two bytes.
    const UPDATES_HEADER_BYTES: usize = 3;

    pub fn new(tick: Tick, own: Option<&OwnState>, has_input_log: bool) -> Self {
        let mut bytes = Vec::with_capacity(MAX_DATAGRAM_BYTES);
        put_part(&mut bytes, SNAPSHOT, |out| {
            out.put_u32_le(0);
            put_tick(out, tick);
        });
        if let Some(own) = own {
            own.put(&mut bytes, tick, has_input_log);
        }
        bytes.put_slice(&[UPDATES, 0, 0]);
        Self { header_bytes: bytes.len(), bytes }
    }

    /// Another with the same header.
    pub fn successor(&self) -> Self {
        let mut bytes = Vec::with_capacity(MAX_DATAGRAM_BYTES);
        bytes.extend_from_slice(&self.bytes[..self.header_bytes]);
        Self { bytes, header_bytes: self.header_bytes }
    }

    pub fn header_bytes(&self) -> usize {
        self.header_bytes
    }

    #[inline]
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.bytes.len() + bytes <= MAX_DATAGRAM_BYTES
    }

    #[inline(always)]
    pub fn add(&mut self, update: Update) {
        update.put(&mut self.bytes);
    }

    pub fn finish(mut self, number: u32) -> Vec<u8> {
        self.bytes[2..6].copy_from_slice(&number.to_le_bytes());
        match self.bytes.len() - self.header_bytes {
            0 => self.bytes.truncate(self.header_bytes - Self::UPDATES_HEADER_BYTES),
            length => self.bytes[self.header_bytes - 2..self.header_bytes]
                .copy_from_slice(&[length as u8 | 0x80, (length >> 7) as u8]),
        }
        self.bytes
    }
}

impl OwnState {
    fn put(&self, out: &mut Vec<u8>, now: Tick, has_input_log: bool) {
        let Self { tick, pose, restores, gait, inputs, backlog } = *self;
        put_part(out, OWN_BODY, |out| {
            put_sint(out, now.0.cast_signed() - tick.0.cast_signed());
            put_uint(out, pose.space.0.into());
            put_point(out, pose.point);
            put_sint(out, pose.z);
            put_sint(out, pose.velocity[0]);
            put_sint(out, pose.velocity[1]);
            out.put_u16_le(pose.yaw);
            out.put_slice(&[pose.teleports, restores]);
            out.put_f32_le(gait.speed);
            let flag = |bit, is_set| if is_set { bit } else { 0 };
            out.put_u8(flag(CARRIED, gait.is_carried) | flag(CONCEALED, gait.is_concealed));
            put_uint(out, inputs.last.into());
            out.put_slice(&[backlog.waiting, backlog.surplus]);
        });
        if gait.push.holds_steps() {
            put_part(out, PUSH, |out| {
                put_sint(out, gait.push.stride[0]);
                put_sint(out, gait.push.stride[1]);
                put_uint(out, gait.push.ticks_left.into());
                put_uint(out, gait.push.steps_owed.into());
            });
        }
        if has_input_log {
            put_part(out, INPUT_LOG, |out| {
                put_uint(out, inputs.count.into());
                out.put_u32_le(inputs.hash);
            });
        }
    }

    fn get(bytes: &mut &[u8], now: Tick) -> Result<Self, WireError> {
        let tick = now.0.checked_sub_signed(get_sint(bytes)?).ok_or(WireError::Invalid("tick"))?;
        let pose = Pose {
            space: SpaceId(get_uint(bytes)?),
            point: get_point(bytes)?,
            z: get_sint(bytes)?,
            velocity: [get_sint(bytes)?, get_sint(bytes)?],
            yaw: bytes.try_get_u16_le()?,
            pitch: 0,
            teleports: bytes.try_get_u8()?,
        };
        let restores = bytes.try_get_u8()?;
        let speed = bytes.try_get_f32_le()?;
        if !(0.0..=f32::MAX).contains(&speed) {
            return Err(WireError::Invalid("speed"));
        }
        let flags = bytes.try_get_u8()?;
        let gait = Gait {
            speed,
            is_carried: flags & CARRIED != 0,
            is_concealed: flags & CONCEALED != 0,
            push: Push::default(),
        };
        let inputs = InputLog { last: get_uint(bytes)?, ..InputLog::default() };
        let backlog = Backlog { waiting: bytes.try_get_u8()?, surplus: bytes.try_get_u8()? };
        Ok(Self { tick: Tick(tick), pose, restores, gait, inputs, backlog })
    }
}

/// One datagram from a gateway, as a client reads it.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Datagram<'a> {
    pub snapshot: Option<Snapshot>,
    /// For [`Update::get`].
    pub updates: &'a [u8],
    pub blocks: Vec<Block<'a>>,
    pub pong: Option<Pong>,
}

impl<'a> Datagram<'a> {
    /// A part that needs an earlier one is ignored without it.
    pub fn decode(mut bytes: &'a [u8]) -> Result<Self, WireError> {
        let mut datagram = Self::default();
        while let Some((tag, mut part)) = get_part(&mut bytes)? {
            let part = &mut part;
            match (tag, &mut datagram.snapshot) {
                (SNAPSHOT, snapshot) => {
                    let number = part.try_get_u32_le()?;
                    *snapshot = Some(Snapshot { number, tick: get_tick(part)?, own: None });
                }
                (OWN_BODY, Some(Snapshot { tick, own, .. })) => {
                    *own = Some(OwnState::get(part, *tick)?)
                }
                (PUSH, Some(Snapshot { own: Some(own), .. })) => {
                    own.gait.push = Push {
                        stride: [get_sint(part)?, get_sint(part)?],
                        ticks_left: get_uint::<u64>(part)?.try_into().unwrap_or(Push::ENDLESS),
                        steps_owed: get_uint(part)?,
                    };
                }
                (INPUT_LOG, Some(Snapshot { own: Some(own), .. })) => {
                    own.inputs.count = get_uint(part)?;
                    own.inputs.hash = part.try_get_u32_le()?;
                }
                (UPDATES, Some(_)) => datagram.updates = part,
                (BLOCK, Some(_)) => datagram.blocks.push(Block::get(part)?),
                (PONG, _) => {
                    datagram.pong = Some(Pong(Ping(part.try_get_u64_le()?), Time(get_uint(part)?)))
                }
                _ => {}
            }
        }
        Ok(datagram)
    }
}
