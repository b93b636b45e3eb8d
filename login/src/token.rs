//! A session's token. Any login server can check it, and none keeps it.

use aws_lc_rs::hmac;
use aws_lc_rs::hmac::Key;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::{Buf, BufMut};
use worldmesh_base::id::AccountId;

const CLAIM_BYTES: usize = 8 + 4 + 8 + 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token {
    pub account: AccountId,
    /// The account's, when it signed in.
    pub generation: u32,
    /// In seconds since 1970.
    pub expires: u64,
    /// A random number, by which the store knows a session that has been ended.
    pub session: u64,
}

pub struct TokenKey(pub Key);

impl TokenKey {
    pub fn sign(&self, token: Token) -> String {
        let mut bytes = Vec::new();
        bytes.put_u64_le(token.account.0);
        bytes.put_u32_le(token.generation);
        bytes.put_u64_le(token.expires);
        bytes.put_u64_le(token.session);
        let tag = hmac::sign(&self.0, &bytes);
        bytes.put_slice(tag.as_ref());
        URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn verify(&self, signed: &str, now: u64) -> Option<Token> {
        let bytes = URL_SAFE_NO_PAD.decode(signed).ok()?;
        let (mut claim, tag) = bytes.split_at_checked(CLAIM_BYTES)?;
        hmac::verify(&self.0, claim, tag).ok()?;
        let account = AccountId(claim.get_u64_le());
        let generation = claim.get_u32_le();
        Some(Token {
            account,
            generation,
            expires: claim.get_u64_le(),
            session: claim.get_u64_le(),
        })
        .filter(|it| now < it.expires)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_holds_until_it_expires_and_only_as_it_was_signed() {
        let [key, foreign] = [1, 2].map(|seed| TokenKey(Key::new(hmac::HMAC_SHA256, &[seed])));
        let token = Token { account: AccountId(7), generation: 1, expires: 100, session: 5 };
        let signed = key.sign(token);
        assert_eq!([99, 100].map(|now| key.verify(&signed, now)), [Some(token), None]);
        assert_eq!(foreign.verify(&signed, 0), None);
        for index in 0..signed.len() {
            let mut changed = signed.clone();
            changed.replace_range(
                index..=index,
                if &signed[index..=index] == "A" { "Q" } else { "A" },
            );
            assert_eq!((key.verify(&changed, 0), key.verify(&signed[..index], 0)), (None, None));
        }
    }
}
