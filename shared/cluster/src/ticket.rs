//! A client's signed permission to enter. A gateway checks it with the public key alone.

use aws_lc_rs::hmac;
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::{Buf, BufMut};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Time;

use crate::pass::PassKey;

const FORMAT: u8 = 2;
/// The format, the player, the expiry and two flags. The name follows, and then the signature.
const CLAIM_BYTES: usize = 1 + 8 + 8 + 2;
const SIGNATURE_BYTES: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Ticket {
    pub player: EntityId,
    /// On the cluster's clock, since machines' wall clocks need not agree. A later ticket expires later,
    /// so this also tells one from another.
    pub expires: Time,
    pub may_teleport: bool,
    pub has_body: bool,
    /// The character's. It may be empty.
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum TicketError {
    #[error("the ticket is not one that this cluster signed")]
    Forged,
    #[error("the ticket has expired")]
    Expired,
    #[error("the ticket has been used")]
    Spent,
    #[error("the ticket has been withdrawn")]
    Void,
}

/// The second key is for passes, which gateways both give out and check.
pub struct TicketSigner(Ed25519KeyPair, PassKey, [u8; 32]);

impl TicketSigner {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed);
        Self(pair.expect("any 32 bytes are an Ed25519 seed"), PassKey::derived(seed), *seed)
    }

    pub fn verifier(&self) -> TicketVerifier {
        TicketVerifier(self.0.public_key().as_ref().to_vec())
    }

    pub fn pass_key(&self) -> PassKey {
        self.1.clone()
    }

    /// Unlike the pass key, it is given to no gateway.
    pub fn session_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.secret_for(b"worldmesh sessions").as_ref())
    }

    /// It signs what a home asks of its realms.
    pub fn realm_key(&self) -> Ed25519KeyPair {
        let pair =
            Ed25519KeyPair::from_seed_unchecked(self.secret_for(b"worldmesh realms").as_ref());
        pair.expect("any 32 bytes are an Ed25519 seed")
    }

    fn secret_for(&self, purpose: &[u8]) -> hmac::Tag {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.2), purpose)
    }

    pub fn sign(&self, ticket: Ticket) -> String {
        let mut bytes = vec![FORMAT];
        bytes.put_u64_le(ticket.player.0);
        bytes.put_u64_le(ticket.expires.0);
        bytes.put_u8(ticket.may_teleport.into());
        bytes.put_u8(ticket.has_body.into());
        bytes.put_slice(ticket.name.as_bytes());
        let signature = self.0.sign(&bytes);
        bytes.put_slice(signature.as_ref());
        URL_SAFE_NO_PAD.encode(bytes)
    }
}

#[derive(Debug, Clone, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct TicketVerifier(Vec<u8>);

impl TicketVerifier {
    pub fn verify(&self, signed: &str, now: Time) -> Result<Ticket, TicketError> {
        let bytes = URL_SAFE_NO_PAD.decode(signed).map_err(|_| TicketError::Forged)?;
        let (mut claim, signature) = bytes
            .split_last_chunk::<SIGNATURE_BYTES>()
            .filter(|(claim, _)| claim.len() >= CLAIM_BYTES)
            .ok_or(TicketError::Forged)?;
        let key = UnparsedPublicKey::new(&ED25519, &self.0);
        if key.verify(claim, signature).is_err() || claim.get_u8() != FORMAT {
            return Err(TicketError::Forged);
        }
        let ticket = Ticket {
            player: EntityId(claim.get_u64_le()),
            expires: Time(claim.get_u64_le()),
            may_teleport: claim.get_u8() == 1,
            has_body: claim.get_u8() == 1,
            name: String::from_utf8_lossy(claim).into(),
        };
        if now < ticket.expires { Ok(ticket) } else { Err(TicketError::Expired) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticket() -> Ticket {
        Ticket {
            player: EntityId(7),
            expires: Time(100),
            may_teleport: false,
            has_body: true,
            name: "Zoë".into(),
        }
    }

    #[test]
    fn a_ticket_holds_until_it_expires() {
        let signer = TicketSigner::from_seed(&[1; 32]);
        let signed = signer.sign(ticket());
        assert_eq!(signer.verifier().verify(&signed, Time(99)), Ok(ticket()));
        assert_eq!(signer.verifier().verify(&signed, Time(100)), Err(TicketError::Expired));
    }

    #[test]
    fn a_changed_cut_or_foreign_ticket_is_forged() {
        let signer = TicketSigner::from_seed(&[1; 32]);
        let genuine = URL_SAFE_NO_PAD.decode(signer.sign(ticket())).unwrap();
        let mut forgeries = vec![TicketSigner::from_seed(&[2; 32]).sign(ticket()), "?".into()];
        for index in 0..genuine.len() {
            let mut changed = genuine.clone();
            changed[index] ^= 1;
            forgeries.extend([&changed[..], &genuine[..index]].map(|b| URL_SAFE_NO_PAD.encode(b)));
        }
        for forgery in forgeries {
            assert_eq!(signer.verifier().verify(&forgery, Time(0)), Err(TicketError::Forged));
        }
    }
}
