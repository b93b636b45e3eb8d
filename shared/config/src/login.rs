//! The keys that decide who gets in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::SettingError;

const MAX_REALMS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Allowed {
    Nowhere,
    Loopback,
    Anywhere,
}

impl Allowed {
    pub fn holds(self, is_on_loopback: bool) -> bool {
        self == Self::Anywhere || self == Self::Loopback && is_on_loopback
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoginConfig {
    pub max_players: u32,
    pub max_load: f64,
    pub guests: Allowed,
    pub registration: bool,
    pub allow_list_only: bool,
    pub min_client_version: String,
    pub max_characters: u32,
    pub session_hours: u32,
    pub attempts_per_address: u32,
    pub attempts_per_account: u32,
    pub origins: Vec<String>,
    pub proxies: u8,
    pub page: bool,
    pub jwt_issuer: String,
    pub jwt_audience: Audiences,
    pub jwt_keys: String,
    pub realm: String,
    pub realms: BTreeMap<String, String>,
    pub home: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text, or a list of texts")]
pub enum Audiences {
    One(String),
    Many(Vec<String>),
}

impl Audiences {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(audience) => std::slice::from_ref(audience),
            Self::Many(audiences) => audiences,
        }
    }
}

impl Default for LoginConfig {
    fn default() -> Self {
        Self {
            max_players: 0,
            max_load: 0.9,
            guests: Allowed::Loopback,
            registration: true,
            allow_list_only: false,
            min_client_version: String::new(),
            max_characters: 8,
            session_hours: 24,
            attempts_per_address: 60,
            attempts_per_account: 10,
            origins: Vec::new(),
            proxies: 0,
            page: true,
            jwt_issuer: String::new(),
            jwt_audience: Audiences::One(String::new()),
            jwt_keys: String::new(),
            realm: "main".into(),
            realms: BTreeMap::new(),
            home: String::new(),
        }
    }
}

impl LoginConfig {
    /// Players come to a realm from the page of its home.
    pub fn allowed_origins(&self) -> Vec<String> {
        let home = Some(&self.home).filter(|home| !home.is_empty());
        self.origins.iter().chain(home).cloned().collect()
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        SettingError::check_range("login.max_load", self.max_load, 0.0..=100.0)?;
        SettingError::check_range("login.max_characters", self.max_characters, 1..=256)?;
        SettingError::check_range("login.session_hours", self.session_hours, 1..=24 * 366)?;
        for (key, attempts) in [
            ("login.attempts_per_address", self.attempts_per_address),
            ("login.attempts_per_account", self.attempts_per_account),
        ] {
            SettingError::check_range(key, attempts, 1..=1_000_000)?;
        }
        if !self.min_client_version.is_empty() && Version::parse(&self.min_client_version).is_none()
        {
            let problem = "must be numbers with dots between, such as \"1.4.0\"";
            return Err(SettingError::new("login.min_client_version", problem));
        }
        let is_origin = |text: &str| crate::normal_origin(text).is_some();
        if let Some(wrong) = self.origins.iter().find(|origin| *origin != "*" && !is_origin(origin))
        {
            let problem = format!(
                "must each be like `https://example.com`, with no path or wildcard, not `{wrong}`"
            );
            return Err(SettingError::new("login.origins", problem));
        }
        together(&[
            ("login.jwt_issuer", &self.jwt_issuer),
            ("login.jwt_audience", &self.jwt_audience.all().concat()),
            ("login.jwt_keys", &self.jwt_keys),
        ])?;
        if self.jwt_keys.starts_with("http://") && !is_on_loopback(&self.jwt_keys) {
            return Err(SettingError::new("login.jwt_keys", "must be a file or an `https://` URL"));
        }
        self.check_realms()
    }

    fn check_realms(&self) -> Result<(), SettingError> {
        check_realm_name("login.realm", &self.realm)?;
        if self.realms.len() > MAX_REALMS {
            let problem = format!("may name at most {MAX_REALMS} realms");
            return Err(SettingError::new("login.realms", problem));
        }
        for (name, url) in &self.realms {
            let key = format!("login.realms.{name}");
            check_realm_name(&key, name)?;
            check_login_url(&key, url)?;
            if *name == self.realm {
                return Err(SettingError::new(key, "has this cluster's own name, `login.realm`"));
            }
        }
        if self.home.is_empty() {
            return Ok(());
        }
        if !self.realms.is_empty() || !self.jwt_keys.is_empty() {
            let problem =
                "leaves signing in to the home, so set `login.realms` and `login.jwt_keys` there";
            return Err(SettingError::new("login.home", problem));
        }
        check_login_url("login.home", &self.home)
    }
}

fn is_on_loopback(url: &str) -> bool {
    crate::address_in(url).is_some_and(|address| crate::is_loopback_host(&address))
}

fn check_realm_name(key: &str, name: &str) -> Result<(), SettingError> {
    let is_plain = |it: char| !it.is_control() && it != '.';
    if (1..=64).contains(&name.chars().count()) && name.chars().all(is_plain) && name.trim() == name
    {
        return Ok(());
    }
    let problem = "must be a name of 1 to 64 characters, without dots or spaces around it";
    Err(SettingError::new(key, problem))
}

/// Tokens and tickets travel between realms.
fn check_login_url(key: &str, url: &str) -> Result<(), SettingError> {
    let is_private =
        url.starts_with("https://") || url.starts_with("http://") && is_on_loopback(url);
    if is_private && crate::normal_origin(url).is_some() {
        return Ok(());
    }
    let problem =
        "must be a login server, like `https://eu.example.com`, with `http://` only on loopback";
    Err(SettingError::new(key, problem))
}

/// PEM files.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct TlsConfig {
    pub certificate: String,
    pub key: String,
}

impl TlsConfig {
    pub fn is_set(&self) -> bool {
        !self.certificate.is_empty()
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        together(&[("tls.certificate", &self.certificate), ("tls.key", &self.key)])
    }
}

fn together(keys: &[(&str, &String)]) -> Result<(), SettingError> {
    let first = |is_empty| keys.iter().find(|(_, value)| value.is_empty() == is_empty);
    match first(false).zip(first(true)) {
        Some(((set, _), (missing, _))) => {
            Err(SettingError::new(*set, format!("needs `{missing}` too")))
        }
        None => Ok(()),
    }
}

/// The version of a game's client. Missing numbers count as 0, and what follows a `-` or `+` is ignored.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<u64>);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim().trim_start_matches('v').split(['-', '+']).next()?.split('.');
        let mut numbers: Vec<u64> =
            numbers.map(|number| number.parse().ok()).collect::<Option<_>>()?;
        while numbers.pop_if(|last| *last == 0).is_some() {}
        Some(Self(numbers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        let rising = ["", "0", "1.2", "1.9.9", "v1.10", "1.10.1-beta"].map(Version::parse);
        assert!(rising.is_sorted_by(|a, b| a < b));
        assert_eq!(Version::parse("1.2.0+7"), Version::parse("1.2"));
    }
}
