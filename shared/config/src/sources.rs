//! Lays a file, the environment and `--set` over the defaults. Each value remembers where it was
//! written, so that an error can name the line.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::{Config, GameKeys, SettingError};

const ENVIRONMENT_PREFIX: &str = "WORLDMESH_";
const MAX_FILE_BYTES: u64 = 1 << 20;
/// In a file, these are paths from its own folder, so that a game's files can move together.
const ASSET_KEYS: [&str; 4] = ["world.map", "world.data", "world.bake_cache", Config::SCRIPTS_KEY];

/// One line that says where the configuration is wrong, and how.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct ConfigError {
    origin: String,
    problem: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConfigFile {
    pub name: String,
    pub text: String,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let name = path.display().to_string();
        match worldmesh_base::text::read(path, MAX_FILE_BYTES) {
            Ok(text) => Ok(Self { name, text }),
            Err(error) => Err(ConfigError { origin: name, problem: error.to_string() }),
        }
    }

    fn settings(&self) -> Result<Vec<Setting>, ConfigError> {
        let not_toml = |error: toml::de::Error| ConfigError {
            origin: self.line_at(error.span().map_or(0, |span| span.start)),
            problem: format!("not valid TOML: {}", error.message().trim().replace('\n', "; ")),
        };
        let values: toml::Table = toml::from_str(&self.text).map_err(not_toml)?;
        let spans = DeTable::parse(&self.text).map_err(not_toml)?;
        let mut settings = Vec::new();
        self.flatten("", spans.get_ref(), &values, &mut settings);
        Ok(settings)
    }

    fn flatten(&self, prefix: &str, spans: &DeTable, values: &toml::Table, out: &mut Vec<Setting>) {
        for (name, spanned) in spans {
            let key = format!("{prefix}{}", name.get_ref());
            match (spanned.get_ref(), &values[&**name.get_ref()]) {
                (DeValue::Table(spans), toml::Value::Table(values)) => {
                    self.flatten(&format!("{key}."), spans, values, out);
                }
                (_, value) => {
                    let origin = self.line_at(name.span().start);
                    let value = match value.as_str().filter(|path| !path.is_empty()) {
                        Some(path) if ASSET_KEYS.contains(&&*key) || prefix == "world.maps." => {
                            Path::new(&self.name)
                                .with_file_name(path)
                                .to_string_lossy()
                                .as_ref()
                                .into()
                        }
                        _ => value.clone(),
                    };
                    out.push(Setting { key, value, text: None, origin });
                }
            }
        }
    }

    fn line_at(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}", self.name)
    }
}

/// Later sources win.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Sources {
    pub file: Option<ConfigFile>,
    /// `WORLDMESH_WORLD__TICK_HZ` sets `world.tick_hz`. So does the same with one underscore.
    pub environment: Vec<(String, String)>,
    /// Each `KEY=VALUE`.
    pub overrides: Vec<String>,
}

struct Setting {
    key: String,
    value: toml::Value,
    /// As it was written, unless that was in a file.
    text: Option<String>,
    origin: String,
}

impl Setting {
    /// Outside a file, text needs no quotes.
    fn from_text(key: &str, text: &str, origin: String) -> Self {
        let value = text.trim().parse().unwrap_or_else(|_| toml::Value::String(text.into()));
        Self { key: key.trim().into(), value, text: Some(text.into()), origin }
    }

    fn error(&self, problem: String) -> ConfigError {
        ConfigError { origin: self.origin.clone(), problem }
    }
}

impl Sources {
    /// With the file as it is now.
    pub fn read_again(&self) -> Result<Self, ConfigError> {
        let file = self.file.as_ref().map(|file| ConfigFile::read(file.name.as_ref()));
        Ok(Self { file: file.transpose()?, ..self.clone() })
    }

    pub fn config(&self, keys: &GameKeys) -> Result<Config, ConfigError> {
        let mut config = Config::defaults(keys);
        let defaults = serde_json::to_value(&config).unwrap_or_default();
        let settings = self.settings(&defaults)?;
        let mut tree = defaults.clone();
        for setting in &settings {
            check_known(&defaults, &setting.key).map_err(|problem| setting.error(problem))?;
            // Typed after each step, so that the first value which does not fit is the one blamed.
            config = assign(keys, &mut tree, setting).map_err(|why| {
                setting.error(format!("`{}` cannot be {}: {why}", setting.key, setting.value))
            })?;
        }
        config.check().map(|()| config).map_err(|error| self.blame(keys, error))
    }

    /// Names the place where the key at fault was set.
    pub fn blame(&self, keys: &GameKeys, error: SettingError) -> ConfigError {
        let defaults = serde_json::to_value(Config::defaults(keys)).unwrap_or_default();
        match self
            .settings(&defaults)
            .unwrap_or_default()
            .iter()
            .rfind(|setting| setting.key == error.key)
        {
            Some(setting) => setting.error(error.to_string()),
            None => ConfigError { origin: "configuration".into(), problem: error.to_string() },
        }
    }

    fn settings(&self, defaults: &Value) -> Result<Vec<Setting>, ConfigError> {
        let mut settings = self.file.as_ref().map_or(Ok(Vec::new()), ConfigFile::settings)?;
        for (name, text) in &self.environment {
            if let Some(key) = key_of_variable(name, defaults) {
                settings.push(Setting::from_text(
                    &key,
                    text,
                    format!("environment variable {name}"),
                ));
            }
        }
        for pair in &self.overrides {
            // A URL may hold a password, also under a misspelt key.
            let shown =
                pair.split_once("://").map_or(pair.clone(), |(start, _)| format!("{start}://..."));
            let origin = format!("--set {shown}");
            let Some((key, text)) = pair.split_once('=') else {
                return Err(ConfigError { origin, problem: "expected KEY=VALUE".into() });
            };
            settings.push(Setting::from_text(key, text, origin));
        }
        Ok(settings)
    }
}

/// Other programs' variables may share the prefix, as Kubernetes' do. So one with single underscores counts
/// only if it is a key, or is so near to one that it must be a slip.
fn key_of_variable(name: &str, defaults: &Value) -> Option<String> {
    let name = name.strip_prefix(ENVIRONMENT_PREFIX)?.to_lowercase();
    if name.contains("__") {
        return Some(name.replace("__", "."));
    }
    let distance = |key: &String| strsim::damerau_levenshtein(&key.replace('.', "_"), &name);
    let nearest = leaves(defaults).into_iter().map(|(key, _)| key).min_by_key(distance)?;
    match distance(&nearest) {
        0 => Some(nearest),
        1 | 2 => Some(name.replacen('_', ".", 1)),
        _ => None,
    }
}

fn assign(keys: &GameKeys, tree: &mut Value, setting: &Setting) -> Result<Config, String> {
    if !is_finite(&setting.value) {
        return Err("expected a finite number".into());
    }
    let mut place = &mut *tree;
    for name in setting.key.split('.') {
        if !place.is_object() {
            *place = Value::Object(serde_json::Map::new());
        }
        place = &mut place[name];
    }
    *place = match (&*place, &setting.value) {
        // Such as a version, or an audience that is all digits.
        (Value::String(_), toml::Value::Integer(_) | toml::Value::Float(_))
            if let Some(text) = &setting.text =>
        {
            text.trim().into()
        }
        (_, value) => serde_json::to_value(value).map_err(|error| error.to_string())?,
    };
    Config::deserialize(&*tree)
        .and_then(|config| (keys.check)(&config).map(|()| config))
        .map_err(|error| in_plain_words(&error.to_string()))
}

fn is_finite(value: &toml::Value) -> bool {
    match value {
        toml::Value::Float(number) => number.is_finite(),
        toml::Value::Array(items) => items.iter().all(is_finite),
        toml::Value::Table(table) => table.values().all(is_finite),
        _ => true,
    }
}

/// Serde repeats the value and names Rust's types. An operator needs neither.
fn in_plain_words(error: &str) -> String {
    match error.rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("u8") => "expected a whole number from 0 to 255".into(),
        Some("u16") => "expected a whole number from 0 to 65535".into(),
        Some("u32" | "u64" | "usize") => "expected a whole number, not negative or huge".into(),
        Some("f32" | "f64") => "expected a number".into(),
        Some("a boolean") => "expected true or false".into(),
        Some(expected) => format!("expected {expected}"),
        None => error.into(),
    }
}

fn check_known(defaults: &Value, key: &str) -> Result<(), String> {
    let known = leaves(defaults);
    // A map that is empty by default, or a table that is absent, takes any key beneath it.
    let is_beneath = |name: &str, default: &Value| {
        let is_open = default.is_object() || (default.is_null() && name.starts_with("game."));
        is_open
            && name != "game"
            && key.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
    };
    if known.iter().any(|(name, default)| name == key || is_beneath(name, default)) {
        return Ok(());
    }
    // A right name in a wrong section is nearer than its spelling makes it look.
    let last = |key: &str| key.rsplit('.').next().unwrap_or_default().to_owned();
    let distance = |name: &str| {
        strsim::damerau_levenshtein(name, key)
            .min(2 + strsim::damerau_levenshtein(&last(name), &last(key)))
    };
    let nearest = known.iter().map(|(name, _)| name.as_str()).min_by_key(|name| distance(name));
    Err(format!("unknown key `{key}`; the nearest valid key is `{}`", nearest.unwrap_or_default()))
}

/// Every key in full, with its value.
pub(super) fn leaves(tree: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (name, value) in tree.as_object().into_iter().flatten() {
        match leaves(value) {
            inner if inner.is_empty() => found.push((name.clone(), value)),
            inner => {
                found.extend(inner.into_iter().map(|(key, leaf)| (format!("{name}.{key}"), leaf)))
            }
        }
    }
    found
}
