//! The answer to a good ticket: the world's measures, and the game's schema.

use bytes::{Buf, BufMut};
use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_base::time::TickRate;

use crate::changes::WELCOME;
use crate::wire::{get_addresses, get_bytes, get_id, put_addresses, put_bytes, put_part};
use crate::{Quantum, Range, VERSIONS, WireError};

const HAS_BODY: u8 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Welcome {
    /// The one that both ends speak from here on.
    pub version: u16,
    pub player: EntityId,
    /// A session without a body has only its record.
    pub has_body: bool,
    /// The client counts its requests on from this.
    pub first_request: RequestId,
    /// For resuming at another gateway.
    pub pass: Vec<u8>,
    pub gateways: Vec<String>,
    pub rate: TickRate,
    pub top_speed: f32,
    pub view: Range,
    pub quantum: Quantum,
    /// Zero for no budget.
    pub bytes_per_second: u32,
    /// An encoded [`crate::GameSchema`].
    pub schema: Vec<u8>,
}

impl Welcome {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_part(&mut out, WELCOME, |out| {
            out.put_u16_le(self.version);
            out.put_u64_le(self.player.0);
            out.put_u8(if self.has_body { HAS_BODY } else { 0 });
            out.put_u128_le(self.first_request.0);
            put_bytes(out, &self.pass);
            put_addresses(out, &self.gateways);
            out.put_u16_le(self.rate.hz);
            out.put_f32_le(self.top_speed);
            out.put_i32_le(self.view.enter);
            out.put_i32_le(self.view.leave);
            out.put_u8(self.quantum.shift);
            out.put_u32_le(self.bytes_per_second);
            put_bytes(out, &self.schema);
        });
        out
    }

    pub(super) fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let version = bytes.try_get_u16_le()?;
        if !VERSIONS.contains(&version) {
            return Err(WireError::Invalid("version"));
        }
        let welcome = Self {
            version,
            player: get_id(bytes)?,
            has_body: bytes.try_get_u8()? & HAS_BODY != 0,
            first_request: RequestId(bytes.try_get_u128_le()?),
            pass: get_bytes(bytes)?.into(),
            gateways: get_addresses(bytes)?,
            rate: TickRate { hz: bytes.try_get_u16_le()? },
            top_speed: bytes.try_get_f32_le()?,
            view: Range { enter: bytes.try_get_i32_le()?, leave: bytes.try_get_i32_le()? },
            quantum: Quantum { shift: bytes.try_get_u8()? },
            bytes_per_second: bytes.try_get_u32_le()?,
            schema: get_bytes(bytes)?.into(),
        };
        let Self { rate, top_speed, quantum, .. } = welcome;
        let is_sane = rate.hz > 0 && top_speed > 0.0 && top_speed.is_finite() && quantum.shift < 20;
        if is_sane { Ok(welcome) } else { Err(WireError::Invalid("world")) }
    }
}
