//! A [`Connection`] over QUIC.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::time::Duration;

use quinn::{ClientConfig, ConnectionError, Endpoint, RecvStream, SendStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, Sleep, sleep, timeout};
use worldmesh_protocol::Invitation;
use worldmesh_transport::{SERVER_NAME, client_config, is_refused, quic_endpoint};

use crate::{Action, Connection, Error, Session};

const CLOSE_TIMEOUT: Duration = Duration::from_millis(50);

fn network(error: impl ToString) -> Error {
    Error::Network(error.to_string())
}

/// One UDP socket, which many clients can share.
#[derive(Debug, Clone)]
pub struct Connector(Endpoint);

impl Connector {
    /// Opens a socket that can reach the invitation's gateways. It needs a tokio runtime.
    pub fn new(invitation: &Invitation) -> Result<Self, Error> {
        let bind = |ip: IpAddr| quic_endpoint(SocketAddr::new(ip, 0)).map(Self).map_err(network);
        let addresses = invitation.gateways.iter().map(|gateway| gateway.parse().ok());
        match addresses.collect::<Option<Vec<SocketAddr>>>().as_deref() {
            Some(all @ [first, ..]) if all.iter().all(|it| it.ip().is_loopback()) => {
                bind(first.ip())
            }
            Some(all) if all.iter().all(SocketAddr::is_ipv4) => bind(Ipv4Addr::UNSPECIFIED.into()),
            _ => bind(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| bind(Ipv4Addr::UNSPECIFIED.into())),
        }
    }

    /// Enters by the first gateway that answers and has room, and returns once the body stands in
    /// the world.
    pub async fn connect(&self, invitation: &Invitation) -> Result<Client, Error> {
        let mut client = Client {
            endpoint: self.0.clone(),
            config: client_config(&invitation.authority).map_err(network)?,
            connection: Connection::new(Duration::ZERO, &invitation.ticket, &invitation.gateways),
            transport: Transport::None,
            probes: JoinSet::new(),
            started: Instant::now(),
            timer: Box::pin(sleep(Duration::ZERO)),
        };
        while client.connection.session().is_none() {
            client.exchange().await?;
        }
        Ok(client)
    }
}

enum Transport {
    None,
    Dialling(Pin<Box<dyn Future<Output = Result<Link, DialError>> + Send + Sync>>),
    Open(Link),
}

struct Link {
    quic: quinn::Connection,
    writer: SendStream,
    reader: RecvStream,
}

enum DialError {
    Quic(ConnectionError),
    Other(String),
}

async fn dial(
    endpoint: Endpoint,
    config: ClientConfig,
    gateway: String,
) -> Result<Link, DialError> {
    let other = |cause: &dyn std::fmt::Display| DialError::Other(format!("{gateway}: {cause}"));
    let found = tokio::net::lookup_host(&gateway).await.map_err(|error| other(&error))?;
    let address =
        found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| other(&"it has no address"))?;
    let dialling = endpoint.connect_with(config, address, SERVER_NAME);
    let quic = dialling.map_err(|error| other(&error))?.await.map_err(DialError::Quic)?;
    let (writer, reader) = quic.open_bi().await.map_err(DialError::Quic)?;
    Ok(Link { quic, writer, reader })
}

/// Tells `connection` how its QUIC connection has ended.
fn report_quic_error(connection: &mut Connection, now: Duration, error: &ConnectionError) {
    match error {
        ConnectionError::ApplicationClosed(close) => {
            let detail = String::from_utf8_lossy(&close.reason);
            connection.handle_close(now, close.error_code.into(), &detail);
        }
        error => connection.handle_loss(now, &error.to_string()),
    }
}

impl Link {
    /// Sends what is due, or waits for the next message. It fails with what it has noticed of the link's end.
    async fn exchange(
        &mut self,
        connection: &mut Connection,
        started: Instant,
    ) -> Result<(), String> {
        if let Some(datagram) = connection.poll_datagram(started.elapsed()) {
            self.quic.send_datagram(datagram.into()).map_err(|error| error.to_string())?;
        }
        let mut nothing = Vec::new();
        let unwritten = connection.unwritten().unwrap_or(&mut nothing);
        tokio::select! {
            // Asking the stream costs the most, and it seldom has anything.
            biased;
            written = self.writer.write(unwritten), if !unwritten.is_empty() => {
                unwritten.drain(..written.map_err(|error| error.to_string())?);
            }
            datagram = self.quic.read_datagram() => {
                let datagram = datagram.map_err(|error| error.to_string())?;
                connection.handle_datagram(started.elapsed(), &datagram);
            }
            chunk = self.reader.read_chunk(usize::MAX, true) => {
                let chunk = chunk.map_err(|error| error.to_string())?;
                let chunk = chunk.ok_or("the gateway ended the stream")?;
                connection.handle_stream(started.elapsed(), &chunk.bytes);
            }
        }
        Ok(())
    }
}

impl Transport {
    /// Waits for one thing to happen, and tells `connection`. It is safe to cancel.
    async fn exchange(&mut self, connection: &mut Connection, started: Instant) {
        match self {
            Self::None => std::future::pending().await,
            Self::Dialling(dialling) => {
                let outcome = dialling.await;
                *self = Self::None;
                match outcome {
                    Ok(link) => {
                        *self = Self::Open(link);
                        connection.handle_open();
                    }
                    Err(DialError::Quic(error)) => {
                        report_quic_error(connection, started.elapsed(), &error)
                    }
                    Err(DialError::Other(why)) => connection.handle_loss(started.elapsed(), &why),
                }
            }
            Self::Open(link) => {
                let Err(symptom) = link.exchange(connection, started).await else { return };
                // What the gateway has said tells more than the symptom.
                match link.quic.close_reason() {
                    Some(error) => {
                        *self = Self::None;
                        report_quic_error(connection, started.elapsed(), &error);
                    }
                    None => connection.handle_loss(started.elapsed(), &symptom),
                }
            }
        }
    }
}

/// A player in the world. Dropping it logs the player out.
pub struct Client {
    endpoint: Endpoint,
    config: ClientConfig,
    connection: Connection,
    transport: Transport,
    /// Each gives its gateway if it is refused.
    probes: JoinSet<Option<String>>,
    started: Instant,
    timer: Pin<Box<Sleep>>,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("connection", &self.connection).finish_non_exhaustive()
    }
}

const HAS_ENTERED: &str = "a client is given out only once it has entered";

impl Client {
    /// Enters the world on a socket of its own. See [`Connector::connect`].
    pub async fn connect(invitation: &Invitation) -> Result<Self, Error> {
        Connector::new(invitation)?.connect(invitation).await
    }

    /// What the client knows.
    pub fn session(&self) -> &Session {
        self.connection.session().expect(HAS_ENTERED)
    }

    /// For giving inputs and taking events.
    pub fn session_mut(&mut self) -> &mut Session {
        self.connection.session_mut().expect(HAS_ENTERED)
    }

    /// The tick that the cluster is at just now, with its fraction. It is known one round trip after entering.
    pub fn cluster_tick(&self) -> Option<f64> {
        self.connection.cluster_tick(self.started.elapsed())
    }

    /// The quickest of the last few round trips to the gateway.
    pub fn round_trip(&self) -> Option<Duration> {
        self.connection.round_trip()
    }

    /// Sends what is due, or waits for the next message and applies it. Call it in a loop. It is
    /// safe to cancel, as in `select!`.
    ///
    /// If the gateway is lost, it resumes at another: see [`crate::Event::Interrupted`]. An error means
    /// that the login is over.
    pub async fn exchange(&mut self) -> Result<(), Error> {
        self.carry_out_actions()?;
        tokio::select! {
            biased;
            () = self.transport.exchange(&mut self.connection, self.started) => {}
            Some(Ok(Some(gateway))) = self.probes.join_next() => {
                self.connection.handle_refusal(self.started.elapsed(), &gateway);
            }
            () = self.timer.as_mut() => {
                self.connection.handle_timeout(self.started.elapsed());
                self.timer.as_mut().reset(self.started + self.connection.poll_timeout());
            }
        }
        self.carry_out_actions()
    }

    /// Logs out, and gives the news a moment to leave, for a program that is about to exit.
    pub async fn close(mut self) {
        self.connection.log_out();
        let _ = self.carry_out_actions();
        let _ = timeout(CLOSE_TIMEOUT, self.endpoint.wait_idle()).await;
    }

    /// Fails if the login is over.
    fn carry_out_actions(&mut self) -> Result<(), Error> {
        while let Some(action) = self.connection.poll_action() {
            match (action, std::mem::replace(&mut self.transport, Transport::None)) {
                (Action::Dial(gateway), _) => {
                    let dialling = dial(self.endpoint.clone(), self.config.clone(), gateway);
                    self.transport = Transport::Dialling(Box::pin(dialling));
                }
                (Action::Close(code), Transport::Open(link)) => link.quic.close(code.into(), b""),
                (Action::Close(_), _) => {}
                (Action::Probe(gateway), transport) => {
                    self.transport = transport;
                    self.probes.spawn(async move { is_refused(&gateway).await.then_some(gateway) });
                }
            }
        }
        self.connection.error().cloned().map_or(Ok(()), Err)
    }
}
