//! The sections that are each process's own.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh_base::role::Role;

use crate::SettingError;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NetworkConfig {
    pub bind: IpAddr,
    pub advertise: String,
    pub public_host: String,
    pub gateway_address: String,
    pub login_address: String,
    pub plain_http: bool,
    pub master: String,
    pub keys: String,
    pub master_port: u16,
    pub link_port: u16,
    pub metrics_port: u16,
    pub gateway_port: u16,
    pub login_port: u16,
    pub pool: String,
    pub admin_bind: IpAddr,
    pub admin_port: u16,
    pub admin_hosts: Vec<String>,
    pub death_timeout_ms: u32,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogConfig {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

impl Default for NetworkConfig {
    fn default() -> Self {
        Self {
            bind: Ipv4Addr::LOCALHOST.into(),
            advertise: String::new(),
            public_host: String::new(),
            gateway_address: String::new(),
            login_address: String::new(),
            plain_http: false,
            master: String::new(),
            keys: String::new(),
            master_port: 0,
            link_port: 0,
            metrics_port: 0,
            gateway_port: 0,
            login_port: 0,
            pool: String::new(),
            admin_bind: Ipv4Addr::LOCALHOST.into(),
            admin_port: 0,
            admin_hosts: Vec::new(),
            death_timeout_ms: 1500,
        }
    }
}

fn is_host(host: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    host.parse::<IpAddr>().is_ok() || host.len() <= 253 && host.chars().all(is_plain)
}

fn listed(addresses: &str) -> impl Iterator<Item = &str> {
    addresses.split(',').map(str::trim).filter(|address| !address.is_empty())
}

fn is_address(address: &str) -> bool {
    let is_named = |(host, port): (&str, &str)| {
        !host.is_empty() && !host.contains(':') && is_host(host) && port.parse::<u16>().is_ok()
    };
    address.parse::<SocketAddr>().is_ok() || address.rsplit_once(':').is_some_and(is_named)
}

impl NetworkConfig {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        SettingError::check_range(
            "network.death_timeout_ms",
            self.death_timeout_ms,
            750..=600_000,
        )?;
        if let Some(name) = self.masters().find(|name| !is_address(name)) {
            let problem =
                format!("must be HOST:PORT, or several with commas between, not `{name}`");
            return Err(SettingError::new("network.master", problem));
        }
        for (role, addresses, port) in [
            ("gateway", &self.gateway_address, self.gateway_port),
            ("login", &self.login_address, self.login_port),
        ] {
            let key = format!("network.{role}_address");
            if let Some(wrong) = listed(addresses).find(|address| !is_address(address)) {
                return Err(SettingError::new(key, format!("must be HOST:PORT, not `{wrong}`")));
            } else if port == 0 && !addresses.is_empty() {
                let problem = format!("needs `network.{role}_port` too, which is where it leads");
                return Err(SettingError::new(key, problem));
            }
        }
        let hosts =
            [("network.public_host", &self.public_host), ("network.advertise", &self.advertise)];
        let mut hosts = hosts
            .into_iter()
            .chain(self.admin_hosts.iter().map(|host| ("network.admin_hosts", host)));
        let is_nowhere = |host: &str| host.parse().is_ok_and(|ip: IpAddr| ip.is_unspecified());
        if let Some((key, _)) = hosts.find(|(_, host)| !is_host(host) || is_nowhere(host)) {
            return Err(SettingError::new(
                key,
                "must be a DNS name or an IP address, without a port",
            ));
        }
        if self.bind.is_unspecified() && self.advertise.is_empty() {
            let problem = "must be one of this machine's addresses, unless `network.advertise` tells peers what to dial";
            return Err(SettingError::new("network.bind", problem));
        }
        Ok(())
    }

    /// Each `HOST:PORT` that is named.
    pub fn masters(&self) -> impl Iterator<Item = &str> {
        listed(&self.master)
    }

    /// The public address that is set for the process of that role with that index. Beyond those that are
    /// listed, the port counts on from the last.
    pub fn given_address(&self, role: Role, index: usize) -> Option<String> {
        let addresses = match role {
            Role::Gateway => &self.gateway_address,
            Role::Login => &self.login_address,
            _ => return None,
        };
        let (place, address) = listed(addresses).take(index + 1).enumerate().last()?;
        let (host, port) = address.rsplit_once(':')?;
        Some(format!("{host}:{}", port.parse::<usize>().ok()? + index - place))
    }

    /// How clients reach a process of that role, which listens on that port.
    pub fn public_address(&self, role: Role, port: u16) -> String {
        if let Some(address) = self.given_address(role, 0) {
            return address;
        }
        match [&self.public_host, &self.advertise].into_iter().find(|host| !host.is_empty()) {
            None => SocketAddr::new(self.bind, port).to_string(),
            Some(host) if host.contains(':') => format!("[{host}]:{port}"),
            Some(host) => format!("{host}:{port}"),
        }
    }

    pub fn death_timeout(&self) -> Duration {
        Duration::from_millis(self.death_timeout_ms.into())
    }
}
