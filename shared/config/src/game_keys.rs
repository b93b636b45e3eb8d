//! The keys under `[game]`, which each game declares for itself.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Config;

#[derive(Clone)]
pub struct GameKeys {
    pub(crate) defaults: serde_json::Map<String, serde_json::Value>,
    /// A line for each key.
    pub(crate) help: &'static [(&'static str, &'static str)],
    /// Fails if the keys do not fit the game's type for them.
    pub(crate) check: fn(&Config) -> serde_json::Result<()>,
}

impl GameKeys {
    pub fn of<C: Serialize + DeserializeOwned + Default>(
        help: &'static [(&'static str, &'static str)],
    ) -> Self {
        // By way of text, which keeps an `f32` of 0.1 from turning into 0.10000000149.
        let defaults = object_in(serde_json::to_string(&C::default()));
        Self { defaults, help, check: |config| config.of_game::<C>().map(drop) }
    }
}

/// A game whose configuration is `()` has no keys.
fn object_in(json: serde_json::Result<String>) -> serde_json::Map<String, serde_json::Value> {
    json.and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
}
