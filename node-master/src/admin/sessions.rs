//! Signs staff in, and knows whose each token is.
//!
//! Sessions are in the store, so they outlast a master. The leader also keeps those in use, so that staff can act while the
//! store is away. It reads and changes that copy only in its turn at the store, so the copy is never stale.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_lc_rs::digest::{SHA256, digest};
use worldmesh_accounts::{Password, fold};
use worldmesh_admin_api::{StaffMember, StaffSession};
use worldmesh_base::table::Table;
use worldmesh_config::LoginConfig;
use worldmesh_http::{Limit, PasswordGuesses, Peer, unix_time};
use worldmesh_master_core::Refused;
use worldmesh_net::network_of;
use worldmesh_store::{Database, SharedStore, Staff, StoreError};
use worldmesh_transport::random_bytes;

use super::accounts::is_right;

const SESSION_SECONDS: u64 = 12 * 3600;
/// Any other token is refused without asking the store.
const PREFIX: &str = "staff-";
/// Beyond it, they are read from the store again.
const MAX_KEPT: usize = 4096;
/// How often one address may have the store asked about a token.
const LOOKUPS_PER_MINUTE: u32 = 600;

/// Each member with when their session expires, by the token's digest.
type Kept = Table<Vec<u8>, (StaffMember, u64)>;

pub struct Sessions {
    store: SharedStore,
    kept: Arc<Mutex<Kept>>,
    lookups: Limit<IpAddr>,
    attempts: Limit<IpAddr>,
    guesses: PasswordGuesses,
}

fn digest_of(token: &str) -> Vec<u8> {
    digest(&SHA256, token.as_bytes()).as_ref().into()
}

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sessions {
    pub fn new(store: SharedStore, login: &LoginConfig) -> Self {
        Self {
            store,
            kept: Arc::default(),
            lookups: Limit::per_minute(LOOKUPS_PER_MINUTE),
            attempts: Limit::per_minute(login.attempts_per_address),
            guesses: PasswordGuesses::per_minute(login.attempts_per_account),
        }
    }

    pub async fn begin(
        &self,
        name: String,
        password: Password,
        Peer(peer): Peer,
    ) -> Result<StaffSession, Refused> {
        let network = network_of(peer.ip());
        let key = fold(&name);
        self.attempts.charge(&network)?;
        self.guesses.charge(&key, network)?;
        let (member, hash) = self.store.call(move |store| store.staff_member(&name)).await?.unzip();
        let is_right = is_right(password, hash.clone()).await?;
        let Some((member, hash)) = member.zip(hash).filter(|_| is_right) else {
            return Err(Refused::Unauthorized("the name or the password is wrong".into()));
        };
        self.guesses.note_right(key, network);

        let [high, low] = [(); 2].map(|()| u128::from_le_bytes(random_bytes()));
        let token = format!("{PREFIX}{high:032x}{low:032x}");
        let expires = unix_time() + SESSION_SECONDS;
        let name = member.name.clone();
        let digest = digest_of(&token);
        self.store
            .call(move |store| store.begin_staff_session(&name, hash, &digest, expires))
            .await?;
        tracing::info!(name = ?member.name, %network, "a member of staff has signed in");
        Ok(StaffSession { token, expires, member })
    }

    pub async fn member(
        &self,
        token: &str,
        Peer(peer): Peer,
    ) -> Result<Option<StaffMember>, Refused> {
        if !token.starts_with(PREFIX) {
            return Ok(None);
        }
        let digest = digest_of(token);
        let mut session = lock(&self.kept).get(&digest).cloned();
        if session.is_none() {
            self.lookups.charge(&network_of(peer.ip()))?;
            let kept = self.kept.clone();
            let look_up = move |store: &mut dyn Database| {
                let session = store.staff_session(&digest)?;
                let mut kept = lock(&kept);
                if kept.len() == MAX_KEPT {
                    kept.clear();
                }
                kept.extend(session.clone().map(|session| (digest, session)));
                Ok(session)
            };
            session = self.store.call(look_up).await?;
        }
        Ok(session.filter(|&(_, expires)| unix_time() < expires).map(|(member, _)| member))
    }

    pub async fn end(&self, token: &str) -> Result<(), StoreError> {
        let kept = self.kept.clone();
        let digest = digest_of(token);
        let end = move |store: &mut dyn Database| {
            lock(&kept).swap_remove(&digest);
            store.end_staff_session(&digest)
        };
        self.store.call(end).await
    }

    /// Changes or removes that member in the store. Their next request meets the change.
    pub async fn change_member(
        &self,
        name: String,
        change: impl FnOnce(&mut dyn Database, &str) -> Result<Option<StaffMember>, StoreError>
        + Send
        + 'static,
    ) -> Result<Option<StaffMember>, StoreError> {
        let kept = self.kept.clone();
        let change = move |store: &mut dyn Database| {
            let key = fold(&name);
            lock(&kept).retain(|_, (member, _)| fold(&member.name) != key);
            change(store, &name)
        };
        self.store.call(change).await
    }
}
