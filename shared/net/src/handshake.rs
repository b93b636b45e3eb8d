//! How a connection between processes begins: mutual TLS, each side's range of protocol versions,
//! and then what the dialler wants: to join the cluster, or to send as a member.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rkyv::{Archive, Deserialize, Serialize};
use rustls::CertificateError::{BadSignature, UnknownIssuer};
use rustls::Error::InvalidCertificate;
use rustls::client::verify_server_name;
use rustls::pki_types::ServerName;
use rustls::server::ParsedCertificate;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};
use worldmesh_base::id::{ProcessId, digest};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_catalog::{Item, Subject};
use worldmesh_cluster::edition::PackedEdition;
use worldmesh_cluster::member::JoinAnswer;
use worldmesh_cluster::pass::PassKey;
use worldmesh_cluster::ticket::TicketVerifier;
use worldmesh_game::Setup;
use worldmesh_transport::SERVER_NAME;

use crate::authority::name_of;
use crate::frame::{append_frame, decode_frame, read_frame};
use crate::{Clock, Keys, NetError};

/// The oldest and newest versions of the cluster's messages that this build speaks. They go first
/// as plain bytes, since rkyv cannot read another version's layout.
const VERSIONS: [u8; 2] = [2, 2];
const TIMEOUT: Duration = Duration::from_secs(10);
/// TLS alone would read 4 kB with each system call.
const READ_BYTES: usize = 32 << 10;

pub(super) type Stream = TlsStream<BufReader<TcpStream>>;

#[derive(Archive, Serialize, Deserialize)]
pub(super) enum Purpose {
    Join(JoinRequest),
    Send {
        from: ProcessId,
        to: ProcessId,
        /// Whether the messages can wait for the receiver's next timeout.
        can_wait: bool,
    },
    /// Each message is answered with one byte.
    Lifeline {
        from: ProcessId,
        to: ProcessId,
    },
    /// Nothing is said. The dialler only wants to see the connection end.
    Watch,
}

/// A process that asks to join.
#[derive(Debug, Clone, Archive, Serialize, Deserialize, serde::Serialize, serde::Deserialize)]
pub struct JoinRequest {
    pub role: Role,
    pub pid: u32,
    pub address: SocketAddr,
    /// Where clients reach a gateway or a login server, as `HOST:PORT`. For a master, the URL of its admin endpoint.
    pub client_address: Option<String>,
    pub metrics_address: Option<SocketAddr>,
    /// An object server's.
    pub pool: Option<String>,
    /// The engine's.
    pub version: String,
    /// Absent until the master has given it an edition.
    #[serde(skip)]
    pub build: Option<Build>,
}

/// What a build declares under one edition.
#[derive(Debug, Clone, Archive, Serialize, Deserialize)]
pub struct Build {
    edition: u64,
    pub declared: Vec<(Subject, Item)>,
}

impl Build {
    /// `setup` is made from `packed`.
    pub fn new(packed: &PackedEdition, setup: &Setup) -> Self {
        Self { edition: digest(packed.text.as_bytes()), declared: setup.declared.clone().into() }
    }

    pub fn is_under(&self, packed: &PackedEdition) -> bool {
        self.edition == digest(packed.text.as_bytes())
    }
}

impl JoinRequest {
    pub fn new(role: Role, pid: u32, address: SocketAddr) -> Self {
        let (client_address, metrics_address, pool, build) = Default::default();
        Self {
            role,
            pid,
            address,
            client_address,
            metrics_address,
            pool,
            version: worldmesh_base::VERSION.into(),
            build,
        }
    }
}

/// Why a process is not let in.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum JoinRefusal {
    NotNow(String),
    Never(String),
    /// It is to apply again, with what its build declares under this edition.
    NeedsEdition(PackedEdition),
    /// It is to apply again in a moment, for as long as the master says so.
    Switching,
    /// It is a master, whose build fits the cluster.
    HasLeader,
}

impl From<JoinRefusal> for io::Error {
    fn from(join_refusal: JoinRefusal) -> Self {
        match join_refusal {
            JoinRefusal::NotNow(why) => Self::other(why),
            JoinRefusal::NeedsEdition(_) | JoinRefusal::Switching => {
                Self::other("it is switching to another edition")
            }
            JoinRefusal::HasLeader => Self::other("another master leads"),
            JoinRefusal::Never(why) => Self::new(io::ErrorKind::Unsupported, why),
        }
    }
}

#[derive(Archive, Serialize, Deserialize)]
pub struct Welcome {
    pub admission: JoinAnswer,
    /// The master's `store.url`, for the roles that use the store. It may hold a password.
    pub store_url: String,
    pub tickets: TicketVerifier,
    /// Only for a gateway.
    pub passes: Option<PassKey>,
    /// Only for a login server, which signs tickets and sessions.
    pub ticket_seed: Option<[u8; 32]>,
}

pub struct Joined {
    pub welcome: Welcome,
    /// When the welcome came, on the process's own clock.
    pub at: Time,
}

/// The inner error is a refusal that is no failure.
pub async fn join(
    keys: &Keys,
    clock: Clock,
    master: SocketAddr,
    application: JoinRequest,
) -> Result<Result<Joined, JoinRefusal>, NetError> {
    let exchange = async {
        let mut stream = dial(keys, master, Purpose::Join(application)).await?;
        let mut frame = Vec::new();
        if !read_frame(&mut stream, &mut frame).await? {
            return Err(io::Error::other("it hung up without an answer"));
        }
        match decode_frame::<Result<Welcome, JoinRefusal>>(&frame)? {
            Err(refusal @ (JoinRefusal::NotNow(_) | JoinRefusal::Never(_))) => Err(refusal.into()),
            answer => Ok(answer),
        }
    };
    match in_time(exchange).await {
        Ok(answer) => Ok(answer.map(|welcome| Joined { welcome, at: clock.now() })),
        Err(error) => Err(NetError::Join { address: master, error }),
    }
}

pub(super) async fn dial(keys: &Keys, address: SocketAddr, purpose: Purpose) -> io::Result<Stream> {
    in_time(async {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let name = match purpose {
            Purpose::Join(_) | Purpose::Watch => name_of(Role::NodeMaster),
            Purpose::Send { .. } | Purpose::Lifeline { .. } => SERVER_NAME.into(),
        };
        let name = ServerName::try_from(name).map_err(io::Error::other)?;
        // A dialler reads only short answers, which need no buffer.
        let socket = BufReader::with_capacity(1, socket);
        let stream = TlsConnector::from(keys.dialling.clone()).connect(name, socket).await;
        let mut stream = stream.map_err(explain)?.into();
        agree_on_version(&mut stream).await?;
        let mut frame = Vec::new();
        append_frame(&purpose, &mut frame);
        send(&mut stream, &frame).await.map(|()| stream)
    })
    .await
}

fn explain(error: io::Error) -> io::Error {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(InvalidCertificate(UnknownIssuer | BadSignature)) => {
            JoinRefusal::Never("its keys and this process's are from different authorities".into())
                .into()
        }
        _ if error.kind() == io::ErrorKind::UnexpectedEof => {
            io::Error::other("it hung up, as a master that stands by does")
        }
        _ => error,
    }
}

pub(super) async fn accept(keys: &Keys, socket: TcpStream) -> io::Result<(Stream, Purpose)> {
    in_time(async {
        socket.set_nodelay(true)?;
        let socket = BufReader::with_capacity(READ_BYTES, socket);
        let mut stream = TlsAcceptor::from(keys.accepting.clone()).accept(socket).await?.into();
        agree_on_version(&mut stream).await?;
        let mut frame = Vec::new();
        read_frame(&mut stream, &mut frame).await?;
        Ok((stream, decode_frame(&frame)?))
    })
    .await
}

/// Whether the peer's certificate was issued for that role.
pub(super) fn may_be(stream: &Stream, role: Role) -> bool {
    let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    let certificate = certificate.and_then(|it| ParsedCertificate::try_from(it).ok());
    let name = ServerName::try_from(name_of(role)).ok();
    certificate
        .zip(name)
        .is_some_and(|(certificate, name)| verify_server_name(&certificate, &name).is_ok())
}

pub(super) async fn send(stream: &mut Stream, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

async fn agree_on_version(stream: &mut Stream) -> io::Result<()> {
    send(stream, &VERSIONS).await?;
    let [oldest, newest] = VERSIONS;
    let mut theirs = [0; 2];
    stream.read_exact(&mut theirs).await?;
    match theirs {
        [low, high] if low <= newest && oldest <= high => Ok(()),
        [low, high] => Err(JoinRefusal::Never(format!(
            "the peer speaks protocol versions {low} to {high}, and this build {oldest} to {newest}"
        ))
        .into()),
    }
}

async fn in_time<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    tokio::time::timeout(TIMEOUT, work).await?
}
