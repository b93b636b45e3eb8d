//! Links between two processes, through a relay that keeps breaking the connection.

use std::net::SocketAddr;

use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use worldmesh_base::id::ProcessId;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::{Message, ToMember};

use crate::links::Links;
use crate::listener::{AcceptContext, Arrival, Listener};
use crate::*;

const SENDER: ProcessId = ProcessId(1);
const RECEIVER: ProcessId = ProcessId(2);

fn loopback() -> SocketAddr {
    (std::net::Ipv4Addr::LOCALHOST, 0).into()
}

/// Passes on so many bytes of each connection, and loses the rest.
async fn relay(socket: TcpListener, to: SocketAddr, bytes: u64) -> io::Result<()> {
    loop {
        let mut near = socket.accept().await?.0;
        let mut far = TcpStream::connect(to).await?;
        let (up, mut back) = near.split();
        let (mut down, mut on) = far.split();
        let mut up = up.take(bytes);
        tokio::select! {
            _ = tokio::io::copy(&mut up, &mut on) => {}
            _ = tokio::io::copy(&mut down, &mut back) => {}
        }
    }
}

struct Pair {
    links: Links,
    receiver: AcceptContext,
    relay: tokio::task::JoinHandle<io::Result<()>>,
    /// The sender's, and the receiver's.
    inboxes: [mpsc::Receiver<Arrival>; 2],
}

async fn pair(bytes_per_connection: u64) -> Result<Pair, Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    super::create_keys(&home.path().join("keys"))?;
    let keys = std::sync::Arc::new(Keys::load(&home.path().join("keys"))?);
    let [(sender, answers), (receiver, arrivals)] = [SENDER, RECEIVER].map(|own| {
        let (inbox, arrivals) = mpsc::channel(16);
        let (register, quiet_sockets) = Default::default();
        (AcceptContext { own, keys: keys.clone(), register, quiet_sockets, inbox }, arrivals)
    });
    let listener = Listener::bind(loopback()).await?;
    let socket = TcpListener::bind(loopback()).await?;
    let links = Links::new(sender, (RECEIVER, socket.local_addr()?));
    let relay = tokio::spawn(relay(socket, listener.address, bytes_per_connection));
    tokio::spawn(listener.serve(receiver.clone()));
    Ok(Pair { links, receiver, relay, inboxes: [answers, arrivals] })
}

async fn next(inbox: &mut mpsc::Receiver<Arrival>) -> Option<Message> {
    let arrival = tokio::time::timeout(std::time::Duration::from_secs(60), inbox.recv()).await;
    if let Arrival::Message(_, message) = arrival.ok()?? { Some(message) } else { None }
}

#[tokio::test]
async fn a_link_that_keeps_breaking_loses_and_repeats_nothing() {
    let Pair { mut links, inboxes: [answers, mut arrivals], .. } = pair(100_000).await.unwrap();
    let probe = |number| Message::from(ToMember::Probe(number));
    for batch in 0..100 {
        let outbox = (0..50).map(|index| (RECEIVER, probe(batch * 50 + index))).collect();
        assert!(links.send(outbox, &Directory::default()).is_ok());
    }
    for number in 0..5000 {
        assert_eq!(next(&mut arrivals).await, Some(probe(number)));
    }
    assert!(answers.is_empty(), "a reset alone is no sign of a death");
}

#[tokio::test]
async fn a_link_that_breaks_and_is_then_refused_is_reported() {
    let Pair { mut links, relay, inboxes: [mut answers, mut arrivals], .. } =
        pair(u64::MAX).await.unwrap();
    assert!(links.send(vec![(RECEIVER, ToMember::Probe(1).into())], &Directory::default()).is_ok());
    assert!(next(&mut arrivals).await.is_some() && answers.is_empty());
    relay.abort();
    assert_eq!(next(&mut answers).await, Some(ToMember::Unreachable.into()));
}

#[tokio::test]
async fn a_port_that_another_process_has_taken_counts_as_refused() {
    let Pair { receiver, inboxes: [_, mut arrivals], .. } = pair(u64::MAX).await.unwrap();
    let successor = Listener::bind(loopback()).await.unwrap();
    let mut links = Links::new(receiver.clone(), (SENDER, successor.address));
    tokio::spawn(successor.serve(AcceptContext { own: ProcessId(3), ..receiver }));
    assert!(links.send(vec![(SENDER, ToMember::Probe(1).into())], &Directory::default()).is_ok());
    assert_eq!(next(&mut arrivals).await, Some(ToMember::Unreachable.into()));
}

#[tokio::test]
async fn the_dead_are_not_heard_and_are_told_so() {
    let Pair { mut links, receiver, inboxes: [mut answers, arrivals], .. } =
        pair(u64::MAX).await.unwrap();
    receiver.register.follow(&Directory { last_id: SENDER, ..Directory::default() });
    assert!(links.send(vec![(RECEIVER, ToMember::Probe(1).into())], &Directory::default()).is_ok());
    assert_eq!(next(&mut answers).await, Some(ToMember::Dismissal.into()));
    assert!(arrivals.is_empty());
}

#[tokio::test]
async fn a_peer_of_another_protocol_version_is_refused_for_good_with_both_ranges() {
    use tokio::io::AsyncWriteExt;
    let home = tempfile::tempdir().unwrap();
    create_keys(&home.path().join("keys")).unwrap();
    let keys = Keys::load(&home.path().join("keys")).unwrap();
    let socket = TcpListener::bind(loopback()).await.unwrap();
    let application = JoinRequest::new(worldmesh_base::role::Role::Node, 1, loopback());
    let newer_master = async {
        let acceptor = tokio_rustls::TlsAcceptor::from(keys.accepting.clone());
        let mut stream = acceptor.accept(socket.accept().await?.0).await?;
        stream.write_all(&[200, 201]).await.and(stream.flush().await).map(|()| stream)
    };
    let (joined, _) = tokio::join!(
        join(&keys, Clock::start(), socket.local_addr().unwrap(), application),
        newer_master
    );
    let error = joined.err().unwrap();
    assert!(
        error.is_final()
            && error.to_string().contains("versions 200 to 201, and this build 2 to 2"),
        "{error}"
    );
}
