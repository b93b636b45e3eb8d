//! What a `postgres://` URL asks for. The options are libpq's, and the library reads all but those that it lacks.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode};
use worldmesh_transport::random_bytes;

use super::servers::{Keepalive, Server, Servers, Wanted};
use super::tls::{self, Check};
use crate::StoreError;

const OWN_OPTIONS: [&str; 11] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "gssencmode",
    "target_session_attrs",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "keepalives_retries",
    "tcp_user_timeout",
];
const DEFAULT_PORT: u16 = 5432;
/// A cloud's NAT forgets a quiet connection after a few minutes.
const KEEPALIVE: Keepalive =
    Keepalive { idle: Duration::from_secs(60), interval: Duration::from_secs(10), count: 3 };

struct Options<'a>(BTreeMap<&'a str, String>);

pub fn parse(url: &str) -> Result<Servers, StoreError> {
    read(url).map_err(|problem| StoreError::Failed(format!("its URL is invalid: {problem}")))
}

fn read(url: &str) -> Result<Servers, String> {
    let (config, options) = split(url)?;
    let all = servers(&config)?;
    let (modes, check) = options.security(all.iter().all(is_local))?;
    let identity = match (options.text("sslcert"), options.text("sslkey")) {
        _ if modes == [SslMode::Disable] => None,
        (Some(certificate), Some(key)) => Some([certificate, key]),
        (None, None) => None,
        _ => return Err("`sslcert` and `sslkey` must be given together".into()),
    };
    if let Some(mode) =
        options.text("gssencmode").filter(|mode| !["disable", "prefer"].contains(mode))
    {
        return Err(format!(
            "`gssencmode` must be `disable` or `prefer`, not `{mode}`: Worldmesh has no GSSAPI"
        ));
    }
    Ok(Servers {
        all,
        wanted: options.wanted()?,
        modes,
        tls: tls::connector(check, options.authority(), identity)?,
        keepalive: Some(options.keepalive()?).filter(|_| config.get_keepalives()),
        user_timeout: options
            .number("tcp_user_timeout")?
            .map(|it| Duration::from_millis(it.into())),
        config,
    })
}

fn split(url: &str) -> Result<(Config, Options<'_>), String> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut own = BTreeMap::new();
    let mut others = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some((name, value)) if OWN_OPTIONS.contains(&name) => {
                own.insert(name, percent_decode_str(value).decode_utf8_lossy().into());
            }
            _ => others.push(pair),
        }
    }
    let config = format!("{base}?{}", others.join("&")).parse();
    Ok((config.map_err(|error| super::explain(&error))?, Options(own)))
}

/// An address in `hostaddr` is dialled in place of its host. Without a host, the certificate must be for the address.
fn servers(config: &Config) -> Result<Vec<Server>, String> {
    let (hosts, addresses, ports) =
        (config.get_hosts(), config.get_hostaddrs(), config.get_ports());
    let count = hosts.len().max(addresses.len());
    if count == 0 {
        return Err("it names no host".into());
    } else if ![hosts.len(), addresses.len()].iter().all(|&given| given == 0 || given == count) {
        return Err("it must have one `hostaddr` for each host".into());
    } else if ports.len() > 1 && ports.len() != count {
        return Err("it must have one port, or one for each host".into());
    }
    let mut all = Vec::new();
    for place in 0..count {
        let port = ports.get(place).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        all.push(match (hosts.get(place), addresses.get(place).map(IpAddr::to_string)) {
            (Some(Host::Tcp(name)), address) => Server::Tcp {
                name: name.clone(),
                host: address.unwrap_or_else(|| name.clone()),
                port,
            },
            (_, Some(address)) => Server::Tcp { name: address.clone(), host: address, port },
            (Some(Host::Unix(folder)), None) => {
                Server::Unix(folder.join(format!(".s.PGSQL.{port}")))
            }
            (None, None) => unreachable!("one of the two lists is that long"),
        });
    }
    if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
        all.sort_by_cached_key(|_| random_bytes::<4>());
    }
    Ok(all)
}

fn is_local(server: &Server) -> bool {
    let is_loopback =
        |host: &str| host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    match server {
        Server::Tcp { name, host, .. } => is_loopback(name) && is_loopback(host),
        Server::Unix(_) => true,
    }
}

impl Options<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A 0 asks for the default.
    fn number(&self, name: &str) -> Result<Option<u32>, String> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let number =
            text.parse().map_err(|_| format!("`{name}` must be a whole number, not `{text}`"))?;
        Ok(Some(number).filter(|&number| number > 0))
    }

    /// `None` stands for the system's authorities.
    fn authority(&self) -> Option<&str> {
        self.text("sslrootcert").filter(|&path| path != "system")
    }

    /// Anyone can get a certificate from the system's authorities, so with those the name is always checked.
    fn security(&self, is_local: bool) -> Result<(&'static [SslMode], Check), String> {
        let has_root = self.text("sslrootcert").is_some();
        let weakest = if self.authority().is_some() { Check::Chain } else { Check::ChainAndName };
        let if_asked = if has_root { weakest } else { Check::Nothing };
        Ok(match self.text("sslmode") {
            None if is_local && !has_root => (&[SslMode::Disable], Check::Nothing),
            Some("disable") => (&[SslMode::Disable], Check::Nothing),
            Some("allow") => (&[SslMode::Disable, SslMode::Require], if_asked),
            Some("prefer") => (&[SslMode::Prefer, SslMode::Disable], if_asked),
            Some("require" | "verify-ca") => (&[SslMode::Require], weakest),
            None | Some("verify-full") => (&[SslMode::Require], Check::ChainAndName),
            Some(other) => {
                return Err(format!(
                    "`sslmode` must be `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`, not `{other}`"
                ));
            }
        })
    }

    fn wanted(&self) -> Result<&'static [Wanted], String> {
        Ok(match self.text("target_session_attrs") {
            None | Some("read-write") => &[Wanted::ReadWrite],
            Some("any") => &[Wanted::Any],
            Some("read-only") => &[Wanted::ReadOnly],
            Some("primary") => &[Wanted::Primary],
            Some("standby") => &[Wanted::Standby],
            Some("prefer-standby") => &[Wanted::Standby, Wanted::Any],
            Some(other) => {
                return Err(format!(
                    "`target_session_attrs` must be `read-write`, `primary`, `any`, `read-only`, `standby` or `prefer-standby`, not `{other}`"
                ));
            }
        })
    }

    fn keepalive(&self) -> Result<Keepalive, String> {
        let seconds =
            |name| self.number(name).map(|it| it.map(|it| Duration::from_secs(it.into())));
        let count = self.number("keepalives_count")?.or(self.number("keepalives_retries")?);
        Ok(Keepalive {
            idle: seconds("keepalives_idle")?.unwrap_or(KEEPALIVE.idle),
            interval: seconds("keepalives_interval")?.unwrap_or(KEEPALIVE.interval),
            count: count.unwrap_or(KEEPALIVE.count),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_off_only_if_every_address_that_may_be_dialled_is_loopback() {
        for (rest, mode) in [
            ("localhost/world", SslMode::Disable),
            ("/world?hostaddr=127.0.0.1", SslMode::Disable),
            ("/world?hostaddr=192.0.2.1", SslMode::Require),
            ("localhost/world?hostaddr=192.0.2.1", SslMode::Require),
            ("localhost/world?host=db.example", SslMode::Require),
        ] {
            assert_eq!(parse(&format!("postgres://game@{rest}")).unwrap().modes, [mode], "{rest}");
        }
    }

    #[test]
    fn the_name_goes_unchecked_only_under_an_authority_that_the_url_gives() {
        for (options, check) in [
            ("", Check::ChainAndName),
            ("sslrootcert=ca.pem", Check::ChainAndName),
            ("sslmode=require", Check::ChainAndName),
            ("sslmode=verify-ca", Check::ChainAndName),
            ("sslmode=verify-ca&sslrootcert=system", Check::ChainAndName),
            ("sslmode=verify-full&sslrootcert=ca.pem", Check::ChainAndName),
            ("sslmode=require&sslrootcert=ca.pem", Check::Chain),
            ("sslmode=verify-ca&sslrootcert=ca.pem", Check::Chain),
            ("sslmode=prefer", Check::Nothing),
        ] {
            let url = format!("postgres://db.example/world?{options}");
            assert_eq!(split(&url).unwrap().1.security(false).unwrap().1, check, "{options}");
        }
    }

    #[test]
    fn a_bad_option_is_named() {
        for option in [
            "sslmode=sometimes",
            "gssencmode=require",
            "target_session_attrs=best",
            "keepalives_count=many",
            "sslrootcert=missing.pem",
            "sslcert=alone.pem",
            "hostaddr=192.0.2.1,192.0.2.2",
        ] {
            let error = parse(&format!("postgres://db.example/world?{option}")).err().unwrap();
            assert!(error.to_string().contains(option.split('=').next().unwrap()), "{error}");
        }
    }
}
