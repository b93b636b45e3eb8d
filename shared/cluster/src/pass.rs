//! What lets a client resume its login at another gateway. It needs no expiry: an object server takes it
//! only while that login lasts.

use aws_lc_rs::hmac;
use aws_lc_rs::hmac::{HMAC_SHA256, Key};
use bytes::{Buf, BufMut};
use worldmesh_base::id::{ClientId, EntityId, ProcessId, Session};

/// The player, the login's first session and two flags. An HMAC follows.
const CLAIM_BYTES: usize = 8 + 4 + 8 + 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pass {
    pub player: EntityId,
    pub first: Session,
    pub may_teleport: bool,
    pub has_body: bool,
}

#[derive(Clone, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct PassKey(Vec<u8>);

impl PassKey {
    pub fn derived(seed: &[u8]) -> Self {
        Self(hmac::sign(&Key::new(HMAC_SHA256, seed), b"worldmesh passes").as_ref().into())
    }

    /// A secret for another purpose, which every gateway can work out.
    pub fn secret_for(&self, purpose: &str) -> [u8; 32] {
        // Longer than a claim, so that no pass gives it away.
        let message = format!("the secret for {purpose:<CLAIM_BYTES$}");
        let tag = hmac::sign(&Key::new(HMAC_SHA256, &self.0), message.as_bytes());
        tag.as_ref().try_into().expect("SHA-256 has 32 bytes")
    }

    pub fn sign(&self, Pass { player, first, may_teleport, has_body }: Pass) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_u64_le(player.0);
        bytes.put_u32_le(first.gateway.0);
        bytes.put_u64_le(first.client.0);
        bytes.put_u8(may_teleport.into());
        bytes.put_u8(has_body.into());
        let tag = hmac::sign(&Key::new(HMAC_SHA256, &self.0), &bytes);
        bytes.put_slice(tag.as_ref());
        bytes
    }

    pub fn verify(&self, signed: &[u8]) -> Option<Pass> {
        let (mut claim, tag) = signed.split_at_checked(CLAIM_BYTES)?;
        hmac::verify(&Key::new(HMAC_SHA256, &self.0), claim, tag).ok()?;
        let player = EntityId(claim.get_u64_le());
        let gateway = ProcessId(claim.get_u32_le());
        let first = Session { gateway, client: ClientId(claim.get_u64_le()) };
        Some(Pass {
            player,
            first,
            may_teleport: claim.get_u8() == 1,
            has_body: claim.get_u8() == 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_cut_or_foreign_pass_is_refused() {
        let first = Session { gateway: ProcessId(3), client: ClientId(9) };
        let key = PassKey::derived(&[1]);
        let pass = Pass { player: EntityId(7), first, may_teleport: false, has_body: true };
        let genuine = key.sign(pass);
        assert_eq!(key.verify(&genuine), Some(pass));
        assert_eq!(PassKey::derived(&[2]).verify(&genuine), None);
        for index in 0..genuine.len() {
            let mut changed = genuine.clone();
            changed[index] ^= 1;
            assert_eq!((key.verify(&changed), key.verify(&genuine[..index])), (None, None));
        }
    }
}
