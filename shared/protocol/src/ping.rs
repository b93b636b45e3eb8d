//! The two datagrams by which a client learns the cluster's clock.

use bytes::{Buf, BufMut};
use worldmesh_base::time::Time;

use crate::{WireError, expect_end, expect_tag};

/// The same tag serves both ways.
const TAG: u8 = 2;

/// It holds whatever the client wants back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ping(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pong(pub Ping, pub Time);

impl Ping {
    /// Whether that datagram is a ping or a pong.
    pub fn leads(bytes: &[u8]) -> bool {
        bytes.first() == Some(&TAG)
    }

    pub fn encode(self) -> Vec<u8> {
        let mut out = vec![TAG];
        out.put_u64_le(self.0);
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let ping = Self::get(&mut bytes)?;
        expect_end(bytes, ping)
    }

    fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        expect_tag(bytes, TAG)?;
        Ok(Self(bytes.try_get_u64_le()?))
    }
}

impl Pong {
    pub fn encode(self) -> Vec<u8> {
        let mut out = self.0.encode();
        out.put_u64_le(self.1.0);
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let pong = Self(Ping::get(&mut bytes)?, Time(bytes.try_get_u64_le()?));
        expect_end(bytes, pong)
    }
}
