//! Finds, among the hosts of a URL, the server that is wanted.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::TIMEOUT;
use super::{explain, tls};
use crate::StoreError;

/// How long each of several hosts is given, unless the URL says.
const TURN: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Server {
    /// The certificate is for `name`, and `host` is dialled.
    Tcp {
        name: String,
        host: String,
        port: u16,
    },
    Unix(PathBuf),
}

impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tcp { host, port, .. } => write!(f, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

/// One value of `target_session_attrs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

/// Makes sure that a connection which is idle stays open, and that one which is dead ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Keepalive {
    pub idle: Duration,
    pub interval: Duration,
    pub count: u32,
}

pub struct Servers {
    /// Who logs in, and where to.
    pub config: Config,
    /// The one that has last served is first.
    pub all: Vec<Server>,
    /// Each of these two is tried in its order.
    pub wanted: &'static [Wanted],
    pub modes: &'static [SslMode],
    pub tls: MakeRustlsConnect,
    pub keepalive: Option<Keepalive>,
    /// How long what was sent may stay unacknowledged.
    pub user_timeout: Option<Duration>,
}

impl Servers {
    pub async fn connect(&mut self) -> Result<Client, StoreError> {
        let mut failures = Vec::new();
        for &wanted in self.wanted {
            failures.clear();
            for (place, server) in self.all.iter().enumerate() {
                match self.try_server(server, wanted).await {
                    Ok(client) => {
                        self.all.rotate_left(place);
                        return Ok(client);
                    }
                    Err(why) if self.all.len() == 1 => failures.push(why),
                    Err(why) => failures.push(format!("{server}: {why}")),
                }
            }
        }
        Err(StoreError::Failed(failures.join("; ")))
    }

    async fn in_turn<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let usual = if self.all.len() > 1 { TURN } else { TIMEOUT };
        let patience = self.config.get_connect_timeout().copied().unwrap_or(usual);
        let outcome = timeout(patience, work).await;
        outcome.unwrap_or_else(|_| Err(format!("PostgreSQL did not answer in {patience:?}")))
    }

    async fn try_server(&self, server: &Server, wanted: Wanted) -> Result<Client, String> {
        match server {
            Server::Unix(path) => {
                self.in_turn(async {
                    let socket = UnixStream::connect(path).await.map_err(cannot_connect)?;
                    check(self.log_in(socket, SslMode::Disable, NoTls).await?, wanted).await
                })
                .await
            }
            Server::Tcp { name, host, port } => {
                let look_up = async { lookup_host((&**host, *port)).await.map_err(cannot_connect) };
                let mut outcome = Err("its name has no address".into());
                for address in self.in_turn(look_up).await? {
                    let attempt =
                        async { check(self.try_address(address, name).await?, wanted).await };
                    outcome = self.in_turn(attempt).await;
                    if outcome.is_ok() {
                        break;
                    }
                }
                outcome
            }
        }
    }

    async fn try_address(&self, address: SocketAddr, name: &str) -> Result<Client, String> {
        let mut first_failure = None;
        for &mode in self.modes {
            let socket = self.dial(address).await.map_err(cannot_connect)?;
            let Ok(tls) =
                MakeTlsConnect::<TcpStream>::make_tls_connect(&mut self.tls.clone(), name);
            match self.log_in(socket, mode, tls).await {
                Ok(client) => return Ok(client),
                Err(why) => _ = first_failure.get_or_insert(why),
            }
        }
        Err(first_failure.expect("there is a mode"))
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let socket = SockRef::from(&stream);
        if let Some(Keepalive { idle, interval, count }) = self.keepalive {
            let keepalive = TcpKeepalive::new().with_time(idle).with_interval(interval);
            socket.set_tcp_keepalive(&keepalive.with_retries(count))?;
        }
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(self.user_timeout)?;
        Ok(stream)
    }

    async fn log_in<S, T>(&self, socket: S, mode: SslMode, tls: T) -> Result<Client, String>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
        T: TlsConnect<S, Stream: Send + 'static>,
    {
        let mut config = self.config.clone();
        let outcome = config.ssl_mode(mode).connect_raw(socket, tls).await;
        let (client, connection) = outcome.map_err(|error| match tls::advice(&error) {
            Some(advice) => format!("{}. {advice}", explain(&error)),
            None => explain(&error),
        })?;
        tokio::spawn(connection);
        Ok(client)
    }
}

fn cannot_connect(error: io::Error) -> String {
    format!("cannot connect: {error}")
}

async fn check(client: Client, wanted: Wanted) -> Result<Client, String> {
    let is_read_only = "SELECT current_setting('transaction_read_only') = 'on'";
    let is_standby = "SELECT pg_is_in_recovery()";
    let (query, right_answer, problem) = match wanted {
        Wanted::Any => return Ok(client),
        Wanted::ReadWrite => (
            is_read_only,
            "f",
            "it is read-only. Only to read it, add `target_session_attrs=any` to the URL",
        ),
        Wanted::ReadOnly => (is_read_only, "t", "it is not read-only"),
        Wanted::Primary => (is_standby, "f", "it is a standby"),
        Wanted::Standby => (is_standby, "t", "it is not a standby"),
    };
    let answer = client.simple_query(query).await.map_err(|error| explain(&error))?;
    let is_right = |message: &SimpleQueryMessage| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some(right_answer));
    if answer.iter().any(is_right) { Ok(client) } else { Err(problem.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_connection_is_probed_long_before_a_nat_forgets_it() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        for (options, idle, count) in [("", 60, 3), ("?keepalives_idle=7&keepalives_count=9", 7, 9)]
        {
            let servers = super::super::url::parse(&format!("postgres://localhost/world{options}"));
            let stream =
                runtime.block_on(servers.unwrap().dial(listener.local_addr().unwrap())).unwrap();
            let socket = SockRef::from(&stream);
            assert!(socket.keepalive().unwrap());
            assert_eq!(socket.tcp_keepalive_time().unwrap().as_secs(), idle);
            assert_eq!(socket.tcp_keepalive_retries().unwrap(), count);
        }
    }
}
