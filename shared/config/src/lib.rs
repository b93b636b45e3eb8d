//! The configuration: its keys, their defaults and their ranges.

mod changes;
mod game_keys;
mod hosts;
mod local;
mod login;
mod script_files;
mod sources;
mod template;

use std::collections::BTreeMap;
use std::fmt::Display;

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use changes::ChangedKeys;
pub use game_keys::GameKeys;
pub use hosts::{address_in, host_of, is_loopback_host, normal_origin};
pub use local::{LogConfig, LogFormat, LogLevel, NetworkConfig};
pub use login::{Allowed, Audiences, LoginConfig, TlsConfig, Version};
pub use script_files::Scripts;
pub use sources::{ConfigError, ConfigFile, Sources};
pub use template::{reference, template};

use worldmesh_base::geometry::{GRAINS_PER_UNIT, MAX_COORDINATE};
use worldmesh_base::role::Role;
use worldmesh_protocol::MIN_BYTES_PER_TICK;

/// The one key under `[game]` that is the engine's.
const SCRIPTS: &str = "scripts";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub world: WorldConfig,
    /// The game's own keys.
    pub game: serde_json::Value,
    pub balance: BalanceConfig,
    pub gateway: GatewayConfig,
    pub login: LoginConfig,
    pub tls: TlsConfig,
    pub store: StoreConfig,
    /// Each process has its own `network` and `log`. The rest comes from the master.
    pub network: NetworkConfig,
    pub log: LogConfig,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorldConfig {
    pub bounds: [f64; 4],
    pub map: String,
    /// By the name of a zone or a template.
    pub maps: BTreeMap<String, String>,
    /// The folder of data files.
    pub data: String,
    pub collision_layer: String,
    pub tile_size: f64,
    pub walker: WalkerConfig,
    pub bake_cache: String,
    pub path_budget: u32,
    pub tick_hz: u16,
    pub view_radius: f64,
    pub handoff_margin: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WalkerConfig {
    pub radius: f64,
    pub height: f64,
    pub climb: f64,
    pub slope: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BalanceConfig {
    pub enabled: bool,
    pub min_load: f64,
    pub target_load: f64,
    pub migrations_per_second: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GatewayConfig {
    pub bytes_per_second: u32,
    pub max_clients: u32,
    pub follow_ground: bool,
    pub ticket_seconds: u32,
    pub linger_seconds: u32,
    pub chat_lines_per_minute: u32,
    pub show_layout: Allowed,
    pub behind_tls_proxy: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoreConfig {
    pub url: String,
    pub audit_days: u32,
}

/// A value that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub struct SettingError {
    key: String,
    problem: String,
}

impl SettingError {
    /// `key` in full, such as `game.max_speed`, and a `problem` that reads on from it.
    pub fn new(key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { key: key.into(), problem: problem.into() }
    }

    /// Fails unless `value` lies in `range`.
    pub fn check_range<T: PartialOrd + Display>(
        key: &str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<(), Self> {
        let low = range.start();
        let high = range.end();
        if range.contains(&value) {
            Ok(())
        } else {
            Err(Self::new(key, format!("must be from {low} to {high}, not {value}")))
        }
    }
}

impl Config {
    pub const SCRIPTS_KEY: &str = "game.scripts";

    pub fn defaults(keys: &GameKeys) -> Self {
        let mut game = keys.defaults.clone();
        game.insert(SCRIPTS.into(), "".into());
        Self {
            world: WorldConfig {
                bounds: [0.0, 0.0, 2000.0, 2000.0],
                map: String::new(),
                maps: BTreeMap::new(),
                data: String::new(),
                collision_layer: "collision".into(),
                tile_size: 1.0,
                walker: WalkerConfig { radius: 0.6, height: 2.0, climb: 0.8, slope: 45.0 },
                bake_cache: String::new(),
                path_budget: 500_000,
                tick_hz: 20,
                view_radius: 75.0,
                handoff_margin: 2.0,
            },
            game: game.into(),
            balance: BalanceConfig {
                enabled: true,
                min_load: 0.005,
                target_load: 0.5,
                migrations_per_second: 2000,
            },
            gateway: GatewayConfig {
                bytes_per_second: 22_000,
                max_clients: 10_000,
                follow_ground: true,
                ticket_seconds: 30,
                linger_seconds: 15,
                chat_lines_per_minute: 60,
                show_layout: Allowed::Loopback,
                behind_tls_proxy: false,
            },
            login: LoginConfig::default(),
            tls: TlsConfig::default(),
            store: StoreConfig { url: String::new(), audit_days: 0 },
            network: NetworkConfig::default(),
            log: LogConfig::default(),
        }
    }

    pub fn scripts(&self) -> Option<&std::path::Path> {
        self.game[SCRIPTS].as_str().filter(|path| !path.is_empty()).map(AsRef::as_ref)
    }

    /// The game's own keys.
    pub fn of_game<C: DeserializeOwned>(&self) -> serde_json::Result<C> {
        let keys = self.game_keys()?;
        // A game without keys may have `()` for them.
        if keys.is_empty()
            && let Ok(nothing) = serde_json::from_value(().into())
        {
            return Ok(nothing);
        }
        serde_json::from_value(keys.into())
    }

    fn game_keys(&self) -> serde_json::Result<serde_json::Map<String, serde_json::Value>> {
        let mut keys = self.game.as_object().cloned().unwrap_or_default();
        keys.shift_remove(SCRIPTS).map(serde_json::from_value::<String>).transpose()?;
        Ok(keys)
    }

    /// Behind a proxy, TLS is the proxy's job.
    pub fn has_login_tls(&self) -> bool {
        self.tls.is_set() && self.login.proxies == 0
    }

    pub fn has_admin_tls(&self) -> bool {
        self.tls.is_set() && !self.network.admin_bind.is_loopback() && !self.network.plain_http
    }

    /// Fails if a process of that role would take passwords or the admin token over a network in plain HTTP.
    pub fn check_protection(&self, role: Role) -> Result<(), SettingError> {
        let Self { network, tls, login, .. } = self;
        let (key, secret, proxy) = match role {
            _ if network.plain_http || tls.is_set() => return Ok(()),
            Role::NodeMaster if !network.admin_bind.is_loopback() => {
                ("network.admin_bind", "the admin token", "")
            }
            Role::Login if !network.bind.is_loopback() && login.proxies == 0 => {
                ("network.bind", "players' passwords", ", or `login.proxies` if a proxy brings TLS")
            }
            _ => return Ok(()),
        };
        Err(SettingError::new(
            key,
            format!(
                "is not loopback, so {secret} would travel in plain HTTP. Set `tls.certificate` and `tls.key`{proxy}, \
                 or `network.plain_http = true` if a proxy or the network protects it"
            ),
        ))
    }

    pub fn check(&self) -> Result<(), SettingError> {
        let Self { world, balance, gateway, store, network, .. } = self;
        for corner in world.bounds {
            SettingError::check_range("world.bounds", corner, -MAX_COORDINATE..=MAX_COORDINATE)?;
        }
        let [min_x, min_y, max_x, max_y] = world.bounds;
        if max_x - min_x < 16.0 || max_y - min_y < 16.0 {
            let problem = "must be [min x, min y, max x, max y], at least 16 units each way";
            return Err(SettingError::new("world.bounds", problem));
        }
        SettingError::check_range("world.tile_size", world.tile_size, 0.0625..=1024.0)?;
        if (world.tile_size * GRAINS_PER_UNIT).fract() != 0.0 {
            let problem = "must be a whole number of 256ths of a unit, such as 0.5 or 0.75";
            return Err(SettingError::new("world.tile_size", problem));
        }
        let WalkerConfig { radius, height, climb, slope } = world.walker;
        SettingError::check_range("world.walker.radius", radius, 0.1..=2.0)?;
        SettingError::check_range("world.walker.height", height, radius..=40.0 * radius)?;
        SettingError::check_range("world.walker.climb", climb, 0.0..=height)?;
        SettingError::check_range("world.walker.slope", slope, 0.0..=60.0)?;
        SettingError::check_range("world.path_budget", world.path_budget, 1..=10_000_000)?;
        SettingError::check_range("world.tick_hz", world.tick_hz, 5..=128)?;
        SettingError::check_range("world.view_radius", world.view_radius, 1.0..=100_000.0)?;
        SettingError::check_range("world.handoff_margin", world.handoff_margin, 0.0..=1000.0)?;
        SettingError::check_range("balance.min_load", balance.min_load, 0.0..=1.0)?;
        SettingError::check_range("balance.target_load", balance.target_load, 0.001..=1.0)?;
        let migrations = balance.migrations_per_second;
        SettingError::check_range("balance.migrations_per_second", migrations, 1..=1_000_000)?;
        SettingError::check_range("gateway.max_clients", gateway.max_clients, 1..=1_000_000)?;
        SettingError::check_range("gateway.ticket_seconds", gateway.ticket_seconds, 1..=86_400)?;
        SettingError::check_range("gateway.linger_seconds", gateway.linger_seconds, 0..=3600)?;
        let lines = gateway.chat_lines_per_minute;
        SettingError::check_range("gateway.chat_lines_per_minute", lines, 1..=1200)?;

        let least = MIN_BYTES_PER_TICK * u32::from(world.tick_hz);
        if (1..least).contains(&gateway.bytes_per_second) {
            let problem = format!("must be at least {least} at this tick rate, or 0 for no budget");
            return Err(SettingError::new("gateway.bytes_per_second", problem));
        }
        if !store.url.is_empty() && store.sqlite_path().is_none() && !store.is_postgres() {
            let problem =
                "must be empty, `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/DATABASE`";
            return Err(SettingError::new("store.url", problem));
        }
        self.login.check()?;
        self.tls.check()?;
        network.check()?;
        Ok(())
    }
}

impl WorldConfig {
    /// `None` for a user who has no home.
    pub fn bake_folder(&self) -> Option<std::path::PathBuf> {
        if !self.bake_cache.is_empty() {
            return Some(self.bake_cache.clone().into());
        }
        let cache =
            std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(Into::into);
        Some(
            cache
                .or_else(|| Some(std::env::home_dir()?.join(".cache")))?
                .join("worldmesh/navmeshes"),
        )
    }
}

impl StoreConfig {
    pub fn is_postgres(&self) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| self.url.starts_with(scheme))
    }

    /// The file that the URL names, if it names one.
    pub fn sqlite_path(&self) -> Option<&str> {
        let path = self.url.strip_prefix("sqlite:")?;
        Some(path.strip_prefix("//").unwrap_or(path)).filter(|path| !path.is_empty())
    }
}

/// What the engine does with a [`SettingError`], and games cannot.
pub trait SettingErrorInternals {
    fn unusable(key: &str, cause: impl Display) -> Self;
}

impl SettingErrorInternals for SettingError {
    fn unusable(key: &str, cause: impl Display) -> Self {
        Self::new(key, format!("cannot be used: {cause}"))
    }
}
