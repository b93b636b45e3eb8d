//! A [`Session`] over QUIC.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use quinn::{Connection, ConnectionError, Endpoint, RecvStream, SendStream};
use worldmesh_shared::net::{SERVER_NAME, client_config, quic_endpoint};
use worldmesh_shared::protocol::{CloseReason, Deframer, Hello, VERSION};
use worldmesh_shared::ticket::Invitation;

use crate::session::{ProtocolError, Session};

/// How long one gateway is given to answer before the next is tried.
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(50);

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
        let gateways = &invitation.gateways;
        let ip = match gateways.first() {
            Some(first) if gateways.iter().all(|gateway| gateway.ip().is_loopback()) => first.ip(),
            _ if gateways.iter().any(SocketAddr::is_ipv6) => Ipv6Addr::UNSPECIFIED.into(),
            _ => Ipv4Addr::UNSPECIFIED.into(),
        };
        quic_endpoint(SocketAddr::new(ip, 0)).map(Self).map_err(network)
    }

    /// Enters by the first gateway that answers and has room, and returns once the body stands in
    /// the world.
    pub async fn connect(&self, invitation: &Invitation) -> Result<Client, Error> {
        let mut outcome = Err(network("the invitation names no gateway"));
        for &gateway in &invitation.gateways {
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

    async fn enter(&self, gateway: SocketAddr, invitation: &Invitation) -> Result<Client, Error> {
        let config = client_config(&invitation.authority).map_err(network)?;
        let dialling = self.0.connect_with(config, gateway, SERVER_NAME).map_err(network)?;
        let connection = tokio::time::timeout(DIAL_TIMEOUT, dialling)
            .await
            .map_err(|_| network(format!("{gateway} did not answer")))?
            .map_err(network)?;

        let (mut writer, mut reader) =
            connection.open_bi().await.map_err(|e| explain(&connection, e))?;
        let hello = Hello { version: VERSION, ticket: invitation.ticket.clone() };
        writer.write_all(&hello.encode()).await.map_err(|e| explain(&connection, e))?;
        let mut stream = Deframer::default();
        let session = loop {
            stream.push(&read(&connection, &mut reader).await?.bytes);
            if let Some(session) = Session::start(&mut stream)? {
                break session;
            }
        };
        let mut client = Client { endpoint: self.0.clone(), connection, writer, reader, session };
        while !client.session.is_in_world() {
            client.exchange().await?;
        }
        Ok(client)
    }
}

async fn read(connection: &Connection, reader: &mut RecvStream) -> Result<quinn::Chunk, Error> {
    let chunk = reader.read_chunk(usize::MAX, true).await.map_err(|e| explain(connection, e))?;
    chunk.ok_or_else(|| explain(connection, "the gateway ended the stream"))
}

/// A player in the world. Dropping it logs the player out.
#[derive(Debug)]
pub struct Client {
    endpoint: Endpoint,
    connection: Connection,
    writer: SendStream,
    reader: RecvStream,
    session: Session,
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

    /// Sends what is due, or waits for the next message and applies it. Call it in a loop. It is
    /// safe to cancel, as in `select!`.
    pub async fn exchange(&mut self) -> Result<(), Error> {
        if let Some(datagram) = self.session.poll_datagram() {
            self.connection
                .send_datagram(datagram.into())
                .map_err(|e| explain(&self.connection, e))?;
        }
        let unwritten = self.session.unwritten();
        tokio::select! {
            // Asking the stream costs the most, and it seldom has anything.
            biased;
            written = self.writer.write(unwritten), if !unwritten.is_empty() => {
                unwritten.drain(..written.map_err(|e| explain(&self.connection, e))?);
            }
            datagram = self.connection.read_datagram() => {
                self.session.handle_datagram(&datagram.map_err(|e| explain(&self.connection, e))?)?;
            }
            chunk = read(&self.connection, &mut self.reader) => self.session.handle_stream(&chunk?.bytes)?,
        }
        Ok(())
    }

    /// Logs out, and gives the news a moment to leave, for a program that is about to exit.
    pub async fn close(self) {
        self.connection.close(0u8.into(), b"");
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, self.endpoint.wait_idle()).await;
    }
}
