//! The datagram that a gateway sends.

use bytes::{Buf, BufMut};
use worldmesh_base::id::SpaceId;
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;

use crate::input::InputLog;
use crate::{WireError, expect_tag, get_point, get_tick, put_point, put_tick};

const SNAPSHOT: u8 = 1;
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
}

/// How a datagram begins: the client's own body in full. Updates for bodies in view fill the rest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Snapshot {
    /// Counts this connection's datagrams, from 1.
    pub number: u32,
    /// The gateway's tick.
    pub tick: Tick,
    /// The tick that a node stamped on the client's own body.
    pub own_tick: Tick,
    pub own_pose: Pose,
    pub gait: Gait,
    pub inputs: InputLog,
}

impl Snapshot {
    pub const HEADER_BYTES: usize = 55;

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(Self::HEADER_BYTES);
        self.put(&mut out);
        out
    }

    #[inline]
    pub fn put(&self, out: &mut impl BufMut) {
        let Pose { space, point, z, velocity, yaw, teleports } = self.own_pose;
        out.put_u8(SNAPSHOT);
        out.put_u32_le(self.number);
        put_tick(out, self.tick);
        put_tick(out, self.own_tick);
        out.put_u32_le(space.0);
        put_point(out, point);
        out.put_i32_le(z);
        for part in velocity {
            out.put_i16_le(part);
        }
        out.put_u16_le(yaw);
        out.put_u8(teleports);
        let Gait { speed, is_carried, is_concealed } = self.gait;
        out.put_f32_le(speed);
        out.put_u8((u8::from(is_carried) * CARRIED) | (u8::from(is_concealed) * CONCEALED));
        let InputLog { last, count, hash } = self.inputs;
        for part in [last, count, hash] {
            out.put_u32_le(part);
        }
    }

    /// Leaves `bytes` at the first update.
    pub fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        expect_tag(bytes, SNAPSHOT)?;
        Ok(Self {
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
            gait: {
                let speed = bytes.try_get_f32_le()?;
                let flags = bytes.try_get_u8()?;
                let speed =
                    Some(speed).filter(|&speed| speed >= 0.0).ok_or(WireError::Invalid("speed"))?;
                if flags > CARRIED | CONCEALED {
                    return Err(WireError::Invalid("gait"));
                }
                Gait {
                    speed,
                    is_carried: flags & CARRIED != 0,
                    is_concealed: flags & CONCEALED != 0,
                }
            },
            inputs: InputLog {
                last: bytes.try_get_u32_le()?,
                count: bytes.try_get_u32_le()?,
                hash: bytes.try_get_u32_le()?,
            },
        })
    }
}
