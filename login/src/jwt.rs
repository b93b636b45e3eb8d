//! Accounts that are held elsewhere, by a studio or by the realms' home. They come with a token that its key set has signed.
//!
//! The set is read again every few minutes, so a key that is withdrawn stops working, and at once for a key
//! that is not in it, so a new one works without a restart.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use worldmesh_config::LoginConfig;
use worldmesh_transport::web_agent;

use crate::realms;
use crate::refusal::Refusal;

const MAX_AGE: Duration = Duration::from_secs(300);
/// No stream of unknown keys makes it read the set more often than this.
const MIN_AGE: Duration = Duration::from_secs(1);
const MAX_SET_BYTES: u64 = 1 << 20;
const LEEWAY_SECONDS: u64 = 30;

/// Each with its `kid`, if it has one.
type KeySet = Vec<(Option<String>, DecodingKey)>;

pub struct Issuer {
    /// The key of the configuration that has named it.
    setting: &'static str,
    name: String,
    audiences: Vec<String>,
    /// A file or a URL.
    source: String,
    keys: RwLock<Arc<KeySet>>,
    /// When the set was last asked for. It is locked while it is being read.
    read_at: Mutex<Option<Instant>>,
}

impl Issuer {
    /// A file that cannot be used is an error now. A URL may merely be away, which must keep out no one else.
    pub fn new(config: &LoginConfig) -> Result<Option<Self>, String> {
        if !config.home.is_empty() {
            return Ok(Some(Self {
                setting: "login.home",
                name: realms::ISSUER.into(),
                audiences: vec![config.realm.clone()],
                source: format!("{}/api/v1/keys", config.home.trim_end_matches('/')),
                keys: RwLock::default(),
                read_at: None.into(),
            }));
        }
        let keys = match config.jwt_keys.as_str() {
            "" => return Ok(None),
            url if is_url(url) => KeySet::new(),
            path => read(path).map_err(|why| format!("cannot use `login.jwt_keys`: {why}"))?,
        };
        Ok(Some(Self {
            setting: "login.jwt_keys",
            name: config.jwt_issuer.clone(),
            audiences: config.jwt_audience.all().into(),
            source: config.jwt_keys.clone(),
            keys: Arc::new(keys).into(),
            read_at: None.into(),
        }))
    }

    /// Reads the set, so that the log says at the start what is wrong with it, and not at the first sign-in.
    pub(crate) async fn prepare(&self) {
        if let Ok(keys) = self.keys_no_older_than(MAX_AGE).await {
            tracing::info!(keys = keys.len(), "has read `{}`", self.setting);
        }
    }

    /// Returns the token's claims.
    pub(crate) async fn verify<C: DeserializeOwned>(&self, token: &str) -> Result<C, Refusal> {
        let refuse = |error: jsonwebtoken::errors::Error| Refusal::BadJwt(error.to_string());
        let header = jsonwebtoken::decode_header(token).map_err(refuse)?;
        let mut validation = Validation::new(header.alg);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.name]);
        validation.set_audience(&self.audiences);

        let mut outcome = Err(Refusal::BadJwt("its key is not in the set".into()));
        for age in [MAX_AGE, MIN_AGE] {
            let keys = self.keys_no_older_than(age).await?;
            let named = keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
            for (_, key) in named.filter(|(_, key)| key.family() == header.alg.family()) {
                match jsonwebtoken::decode::<C>(token, key, &validation) {
                    Ok(data) => return Ok(data.claims),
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
            let source = self.source.clone();
            *read_at = Some(Instant::now());
            match tokio::task::spawn_blocking(move || read(&source)).await {
                Ok(Ok(keys)) => {
                    *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys.into()
                }
                Ok(Err(error)) => tracing::error!(error, "cannot read `{}`", self.setting),
                Err(error) => tracing::error!(%error, "cannot read `{}`", self.setting),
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

/// It blocks.
fn fetch(url: &str) -> Result<String, String> {
    let mut answer = web_agent(url, None).get(url).call().map_err(|error| error.to_string())?;
    let location = answer.headers().get("location").and_then(|it| it.to_str().ok());
    match (answer.status(), location) {
        (status, _) if status.is_success() => {}
        (status, Some(location)) => {
            return Err(format!("it answers {status}, and points to {location:.200}"));
        }
        (status, None) => return Err(format!("it answers {status}")),
    }
    answer
        .body_mut()
        .with_config()
        .limit(MAX_SET_BYTES)
        .read_to_string()
        .map_err(|error| error.to_string())
}

fn usable(key: &Value) -> Result<(Option<String>, DecodingKey), String> {
    let jwk = Jwk::deserialize(key).map_err(|error| error.to_string())?;
    let key = DecodingKey::from_jwk(&jwk).map_err(|error| error.to_string())?;
    if key.family() == AlgorithmFamily::Hmac {
        return Err("it is a shared secret, and a set is often public".into());
    }
    Ok((jwk.common.key_id, key))
}

/// It blocks. Keys that it cannot use are passed over.
fn read(source: &str) -> Result<KeySet, String> {
    let text = if is_url(source) {
        fetch(source)
    } else {
        worldmesh_base::text::read(source.as_ref(), MAX_SET_BYTES).map_err(|it| it.to_string())
    };
    let text = text.map_err(|why| format!("{source}: {why}"))?;
    let not_a_set = |why: String| format!("{source} is not a JWK set: {why}");
    let set: Value = serde_json::from_str(&text)
        .map_err(|error| not_a_set(format!("it is not JSON ({error})")))?;
    let all = set["keys"].as_array().ok_or_else(|| match set["jwks_uri"].as_str() {
        Some(url) => not_a_set(format!("it is a discovery document, whose set is at {url:.200}")),
        None => not_a_set("it has no list named `keys`".into()),
    })?;
    let keys = KeySet::from_iter(all.iter().filter_map(|key| usable(key).ok()));
    if keys.is_empty() {
        let why =
            all.first().and_then(|key| usable(key).err()).map(|why| format!(" (the first: {why})"));
        return Err(format!("{source} holds no RSA, EC or Ed25519 key{}", why.unwrap_or_default()));
    }
    Ok(keys)
}
