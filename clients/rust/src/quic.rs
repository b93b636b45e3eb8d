//! A [`Session`] over QUIC.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::time::Duration;

use quinn::{ClientConfig, Connection, ConnectionError, Endpoint, RecvStream, SendStream};
use tokio::time::{Instant, Sleep, sleep, timeout};
use worldmesh_base::time::Time;
use worldmesh_protocol::{CloseReason, Deframer, Hello, Invitation, LOGOUT_CODE, Ping, Pong};
use worldmesh_transport::{SERVER_NAME, client_config, quic_endpoint};

use crate::clock::Clock;
use crate::session::{ProtocolError, Resumption, Session};

/// How long one gateway is given to answer before the next is tried.
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(50);
/// Closes a connection without logging out.
const MOVING_CODE: u32 = LOGOUT_CODE + 1;

/// Why a client is not, or no longer, in the world.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gateway closed the connection, and said why.
    #[error("{reason}{}{detail}", if detail.is_empty() { "" } else { ": " })]
    #[non_exhaustive]
    Closed {
        /// The kind of reason.
        reason: CloseReason,
        /// More about it, for a log. It may be empty.
        detail: String,
    },
    /// The connection could not be made, or was lost.
    #[error("no connection to the gateway: {0}")]
    Network(String),
    /// The gateway sent something unreadable.
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
}

fn network(error: impl ToString) -> Error {
    Error::Network(error.to_string())
}

/// Prefers what the gateway said to the `symptom` by which it was noticed.
fn explain(connection: &Connection, symptom: impl ToString) -> Error {
    match connection.close_reason() {
        Some(ConnectionError::ApplicationClosed(close)) => {
            match CloseReason::from_code(close.error_code.into()) {
                Some(reason) => {
                    Error::Closed { reason, detail: String::from_utf8_lossy(&close.reason).into() }
                }
                None => network(close),
            }
        }
        Some(error) => network(error),
        None => network(symptom),
    }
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
        let mut outcome = Err(network("the invitation names no gateway"));
        for gateway in &invitation.gateways {
            outcome = self.enter(gateway, invitation).await;
            match &outcome {
                Err(
                    Error::Network(_)
                    | Error::Closed { reason: CloseReason::Full | CloseReason::Stopping, .. },
                ) => {}
                _ => break,
            }
        }
        outcome
    }

    async fn enter(&self, gateway: &str, invitation: &Invitation) -> Result<Client, Error> {
        let config = client_config(&invitation.authority).map_err(network)?;
        let dialler = Dialler { endpoint: self.0.clone(), config };
        let connection = dialler.dial(gateway, DIAL_TIMEOUT).await?;
        let (line, session) =
            GatewayConnection::open(connection, Hello::with_ticket(invitation.ticket.clone()))
                .await?;
        Ok(Client { dialler, line, session, silence: SilenceTimer::new(), resuming: None })
    }
}

#[derive(Debug, Clone)]
struct Dialler {
    endpoint: Endpoint,
    config: ClientConfig,
}

impl Dialler {
    async fn dial(&self, gateway: &str, patience: Duration) -> Result<Connection, Error> {
        let dial = async {
            let found = tokio::net::lookup_host(gateway)
                .await
                .map_err(|it| network(format!("{gateway}: {it}")))?;
            let address = found
                .min_by_key(SocketAddr::is_ipv6)
                .ok_or_else(|| network("it has no address"))?;
            let dialling = self.endpoint.connect_with(self.config.clone(), address, SERVER_NAME);
            dialling.map_err(network)?.await.map_err(network)
        };
        timeout(patience, dial).await.map_err(|_| network(format!("{gateway} did not answer")))?
    }

    /// `last` is the error that is reported if no gateway can be tried.
    async fn resume(self, mut resumption: Resumption, mut last: Error) -> Result<Resumed, Error> {
        let deadline = Instant::now() + Resumption::PATIENCE;
        while let Some((gateway, hello)) =
            resumption.next_try().filter(|_| Instant::now() < deadline)
        {
            let attempt = async {
                let connection = self.dial(&gateway, Resumption::DIAL_TIMEOUT).await?;
                let opened = timeout(
                    Resumption::TRY_TIMEOUT,
                    GatewayConnection::open(connection.clone(), hello),
                )
                .await;
                let opened =
                    opened.unwrap_or_else(|_| Err(network(format!("{gateway} showed no body"))));
                opened.inspect_err(|_| connection.close(MOVING_CODE.into(), b""))
            };
            last = match attempt.await {
                Ok((line, session)) => return Ok((line, session, resumption)),
                Err(error @ Error::Network(_)) => error,
                Err(error @ Error::Closed { reason, .. })
                    if Resumption::is_worth_retrying(reason) =>
                {
                    error
                }
                Err(error) => return Err(error),
            };
            sleep(Resumption::PAUSE).await;
        }
        Err(last)
    }
}

/// One connection to one gateway.
#[derive(Debug)]
struct GatewayConnection {
    connection: Connection,
    writer: SendStream,
    reader: RecvStream,
    clock: Clock,
    opened: std::time::Instant,
}

impl GatewayConnection {
    /// Returns once the body stands in the world.
    async fn open(connection: Connection, hello: Hello) -> Result<(Self, Session), Error> {
        let (mut writer, mut reader) =
            connection.open_bi().await.map_err(|e| explain(&connection, e))?;
        writer.write_all(&hello.encode()).await.map_err(|e| explain(&connection, e))?;
        let mut stream = Deframer::default();
        let mut session = loop {
            stream.push(&read(&connection, &mut reader).await?.bytes);
            if let Some(session) = Session::start(&mut stream)? {
                break session;
            }
        };
        let mut line = Self {
            connection,
            writer,
            reader,
            clock: Clock::default(),
            opened: std::time::Instant::now(),
        };
        while !session.is_in_world() {
            line.exchange(&mut session).await?;
        }
        Ok((line, session))
    }

    /// Returns whether anything was received.
    async fn exchange(&mut self, session: &mut Session) -> Result<bool, Error> {
        let Self { connection, writer, reader, clock, opened } = self;
        if let Some(datagram) = session.poll_datagram() {
            for datagram in [datagram]
                .into_iter()
                .chain(clock.poll_ping(Time(0) + opened.elapsed()).map(Ping::encode))
            {
                connection.send_datagram(datagram.into()).map_err(|e| explain(connection, e))?;
            }
        }
        let unwritten = session.unwritten();
        tokio::select! {
            // Asking the stream costs the most, and it seldom has anything.
            biased;
            written = writer.write(unwritten), if !unwritten.is_empty() => {
                unwritten.drain(..written.map_err(|e| explain(connection, e))?);
                return Ok(false);
            }
            datagram = connection.read_datagram() => {
                match datagram.map_err(|e| explain(connection, e))? {
                    pong if Ping::leads(&pong) => {
                        clock.handle_pong(Time(0) + opened.elapsed(), Pong::decode(&pong).map_err(ProtocolError::from)?)
                    }
                    snapshot => session.handle_datagram(&snapshot)?,
                }
            }
            chunk = read(connection, reader) => session.handle_stream(&chunk?.bytes)?,
        }
        Ok(true)
    }
}

async fn read(connection: &Connection, reader: &mut RecvStream) -> Result<quinn::Chunk, Error> {
    let chunk = reader.read_chunk(usize::MAX, true).await.map_err(|e| explain(connection, e))?;
    chunk.ok_or_else(|| explain(connection, "the gateway ended the stream"))
}

/// Silence is counted in looks, so that a program which was paused does not blame its gateway.
struct SilenceTimer {
    next_look: Pin<Box<Sleep>>,
    looks: u32,
}

impl SilenceTimer {
    const LOOKS: u32 = 8;

    fn new() -> Self {
        Self { next_look: Box::pin(sleep(Duration::ZERO)), looks: 0 }
    }

    /// Safe to cancel.
    async fn has_lasted(&mut self) {
        while self.looks <= Self::LOOKS {
            self.next_look.as_mut().await;
            self.next_look.as_mut().reset(Instant::now() + Resumption::SILENCE / Self::LOOKS);
            self.looks += 1;
        }
    }
}

type Resumed = (GatewayConnection, Session, Resumption);
type Resuming = Pin<Box<dyn Future<Output = Result<Resumed, Error>> + Send + Sync>>;

/// A player in the world. Dropping it logs the player out.
pub struct Client {
    dialler: Dialler,
    line: GatewayConnection,
    session: Session,
    silence: SilenceTimer,
    resuming: Option<Resuming>,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("session", &self.session).finish_non_exhaustive()
    }
}

impl Client {
    /// Enters the world on a socket of its own. See [`Connector::connect`].
    pub async fn connect(invitation: &Invitation) -> Result<Self, Error> {
        Connector::new(invitation)?.connect(invitation).await
    }

    /// What the client knows.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// For giving inputs and taking events.
    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// The tick that the cluster is at just now, with its fraction. It is known one round trip after entering.
    pub fn cluster_tick(&self) -> Option<f64> {
        let time = self.line.clock.cluster_time(Time(0) + self.line.opened.elapsed())?;
        Some(time.as_secs_f64() * self.session.world().tick.as_secs_f64().recip().round())
    }

    /// The quickest of the last few round trips to the gateway.
    pub fn round_trip(&self) -> Option<Duration> {
        self.line.clock.round_trip()
    }

    /// Sends what is due, or waits for the next message and applies it. Call it in a loop. It is
    /// safe to cancel, as in `select!`.
    ///
    /// If the gateway is lost, it resumes at another: see [`crate::Event::Interrupted`]. An error means
    /// that the login is over.
    pub async fn exchange(&mut self) -> Result<(), Error> {
        if let Some(resuming) = &mut self.resuming {
            let outcome = resuming.await;
            let error = outcome.as_ref().err().cloned();
            self.resuming = error.map(|error| Box::pin(std::future::ready(Err(error))) as Resuming);
            let (line, fresh, resumption) = outcome?;
            self.line = line;
            self.silence = SilenceTimer::new();
            self.session.resume(&resumption, fresh);
            return Ok(());
        }
        let outcome = tokio::select! { biased;
            () = std::future::ready(()), if self.session.is_ready_to_move() => Err(network("it is being drained")),
            outcome = self.line.exchange(&mut self.session) => outcome,
            () = self.silence.has_lasted() => Err(network("it has fallen silent")),
        };
        match outcome {
            Ok(true) => self.silence.looks = 0,
            Ok(false) => {}
            Err(
                error @ (Error::Network(_) | Error::Closed { reason: CloseReason::Failed, .. }),
            ) => {
                self.line.connection.close(MOVING_CODE.into(), b"");
                let resuming = self.dialler.clone().resume(self.session.interrupt(), error);
                self.resuming = Some(Box::pin(resuming));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Logs out, and gives the news a moment to leave, for a program that is about to exit.
    pub async fn close(self) {
        self.line.connection.close(LOGOUT_CODE.into(), b"");
        let _ = timeout(CLOSE_TIMEOUT, self.dialler.endpoint.wait_idle()).await;
    }
}
