//! The keys that decide who gets in.

use serde::{Deserialize, Serialize};

use crate::SettingError;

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
        }
    }
}

impl LoginConfig {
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
        let is_on_loopback = crate::address_in(&self.jwt_keys)
            .is_some_and(|address| crate::is_loopback_host(&address));
        if self.jwt_keys.starts_with("http://") && !is_on_loopback {
            return Err(SettingError::new("login.jwt_keys", "must be a file or an `https://` URL"));
        }
        Ok(())
    }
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
