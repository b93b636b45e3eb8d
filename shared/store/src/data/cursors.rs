//! A cursor is the key of a page's last row, sealed with the store's own secret. So it shows a client nothing of
//! fields that the client may not see, and no client can forge one.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::StoreError;
use crate::sql::{Database, Queries, Result, Row, values};

/// For the cursors of one index, or of one table's own keys.
pub struct CursorSeal {
    key: LessSafeKey,
    order: u64,
}

/// With GCM-SIV, a nonce that is used again shows only that two cursors are equal.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

impl CursorSeal {
    pub fn load(db: &mut (impl Database + ?Sized), order: u64) -> Result<Self> {
        let secret: Option<Vec<u8>> =
            db.one("SELECT cursor_key FROM secrets", values![], Row::take)?;
        let key = secret.and_then(|secret| UnboundKey::new(&AES_256_GCM_SIV, &secret).ok());
        let key = key.ok_or_else(|| StoreError::Failed("the key for cursors is damaged".into()))?;
        Ok(Self { key: LessSafeKey::new(key), order })
    }

    pub fn seal(&self, mut key: Vec<u8>) -> String {
        let sealed = self.key.seal_in_place_append_tag(
            nonce(),
            Aad::from(self.order.to_be_bytes()),
            &mut key,
        );
        sealed.expect("a key is far shorter than the cipher's limit");
        BASE64_URL_SAFE_NO_PAD.encode(key)
    }

    pub fn open(&self, cursor: &str) -> Option<Vec<u8>> {
        let mut sealed = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?;
        let key = self.key.open_in_place(nonce(), Aad::from(self.order.to_be_bytes()), &mut sealed);
        Some(key.ok()?.into())
    }
}
