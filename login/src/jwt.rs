//! A studio's own accounts, which come with a token that its key set has signed.
//!
//! The set is read again every few minutes, so a key that is withdrawn stops working, and at once for a key
//! that is not in it, so a new one works without a restart.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use tokio::sync::Mutex;
use worldmesh_shared::config::LoginConfig;
use worldmesh_shared::net::web_agent;

use crate::refusal::Refusal;

const MAX_AGE: Duration = Duration::from_secs(300);
/// No stream of unknown keys makes it read the set more often than this.
const MIN_AGE: Duration = Duration::from_secs(1);
const MAX_SET_BYTES: u64 = 1 << 20;
const LEEWAY_SECONDS: u64 = 30;

/// Each with its `kid`, if it has one.
type KeySet = Vec<(Option<String>, DecodingKey)>;

pub struct Issuer {
    config: LoginConfig,
    keys: RwLock<Arc<KeySet>>,
    /// When the set was last asked for. It is locked while it is being read.
    read_at: Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
}

impl Issuer {
    /// A file that cannot be used is an error now. A URL may merely be away, and is tried when it is needed.
    pub fn new(config: &LoginConfig) -> Result<Option<Self>, String> {
        let keys = match config.jwt_keys.as_str() {
            "" => return Ok(None),
            url if is_url(url) => KeySet::new(),
            path => read(path).map_err(|why| format!("cannot use `login.jwt_keys`: {why}"))?,
        };
        Ok(Some(Self { config: config.clone(), keys: Arc::new(keys).into(), read_at: None.into() }))
    }

    /// Returns the token's subject.
    pub(crate) async fn verify(&self, token: &str) -> Result<String, Refusal> {
        let refuse = |error: jsonwebtoken::errors::Error| Refusal::BadJwt(error.to_string());
        let header = jsonwebtoken::decode_header(token).map_err(refuse)?;
        let mut validation = Validation::new(header.alg);
        (validation.leeway, validation.validate_nbf) = (LEEWAY_SECONDS, true);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.config.jwt_issuer]);
        validation.set_audience(&[&self.config.jwt_audience]);

        let mut outcome = Err(Refusal::BadJwt("its key is not in the set".into()));
        for age in [MAX_AGE, MIN_AGE] {
            let keys = self.keys_no_older_than(age).await?;
            let named = keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
            for (_, key) in named.filter(|(_, key)| key.family() == header.alg.family()) {
                match jsonwebtoken::decode::<Claims>(token, key, &validation) {
                    Ok(data) => return Ok(data.claims.sub),
                    Err(error) if is_about_claims(error.kind()) => return Err(refuse(error)),
                    Err(error) => outcome = Err(refuse(error)),
                }
            }
        }
        outcome
    }

    /// If the set cannot be read, the last one stays.
    async fn keys_no_older_than(&self, age: Duration) -> Result<Arc<KeySet>, Refusal> {
        let known = || self.keys.read().unwrap_or_else(PoisonError::into_inner).clone();
        // No one who can be served by the old set waits for the new.
        let mut read_at = match self.read_at.try_lock() {
            Err(_) if age == MAX_AGE && !known().is_empty() => return Ok(known()),
            Err(_) => self.read_at.lock().await,
            Ok(read_at) => read_at,
        };
        let age = if known().is_empty() { MIN_AGE } else { age };
        if read_at.is_none_or(|at| at.elapsed() >= age) {
            let source = self.config.jwt_keys.clone();
            *read_at = Some(Instant::now());
            match tokio::task::spawn_blocking(move || read(&source)).await {
                Ok(Ok(keys)) => {
                    *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys.into()
                }
                Ok(Err(error)) => tracing::error!(error, "cannot read `login.jwt_keys`"),
                Err(error) => tracing::error!(%error, "cannot read `login.jwt_keys`"),
            }
            *read_at = Some(Instant::now());
        }
        let unavailable = || Refusal::Unavailable("the keys for such tokens cannot be read".into());
        Some(known()).filter(|keys| !keys.is_empty()).ok_or_else(unavailable)
    }
}

/// These come only once the signature has been found good, so no other key would do better.
fn is_about_claims(error: &ErrorKind) -> bool {
    use ErrorKind::*;
    matches!(
        error,
        ExpiredSignature
            | ImmatureSignature
            | InvalidIssuer
            | InvalidAudience
            | MissingRequiredClaim(_)
    )
}

fn is_url(source: &str) -> bool {
    source.starts_with("https://") || source.starts_with("http://")
}

/// It blocks. Keys of kinds that it does not know are passed over, and so are shared secrets, since a set is
/// often public.
fn read(source: &str) -> Result<KeySet, String> {
    #[derive(Deserialize)]
    struct Set {
        keys: Vec<serde_json::Value>,
    }
    let text = match is_url(source) {
        true => web_agent(source, None)
            .get(source)
            .call()
            .and_then(|mut answer| {
                answer.body_mut().with_config().limit(MAX_SET_BYTES).read_to_string()
            })
            .map_err(|error| error.to_string()),
        false => worldmesh_shared::text::read(source.as_ref(), MAX_SET_BYTES)
            .map_err(|it| it.to_string()),
    };
    let text = text.map_err(|why| format!("{source}: {why}"))?;
    let set: Set = serde_json::from_str(&text).map_err(|_| format!("{source} is not a JWK set"))?;
    let usable = |key: serde_json::Value| {
        let jwk: Jwk = serde_json::from_value(key).ok()?;
        let key =
            DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some((jwk.common.key_id, key))
    };
    let keys = KeySet::from_iter(set.keys.into_iter().filter_map(usable));
    if keys.is_empty() {
        Err(format!("{source} holds no RSA, EC or Ed25519 key"))
    } else {
        Ok(keys)
    }
}
