//! A port that dials a socket where no one answers. It is told the time, so nothing here waits.

use std::net::{Ipv4Addr, UdpSocket};

use worldmesh_transport::{SERVER_NAME, client_config};

use super::visit::MAX_PACKETS_IN_A_TURN;
use super::*;
use crate::{Keys, create_keys};

struct Caller {
    port: Port,
    config: ClientConfig,
    silence: UdpSocket,
    start: Instant,
}

impl Caller {
    fn new() -> io::Result<Self> {
        let home = tempfile::tempdir()?;
        let dir = home.path().join("keys");
        let loopback = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        let keys = create_keys(&dir).and_then(|_| Keys::load(&dir)).map_err(io::Error::other)?;
        let port = Port::bind(loopback)?;
        let silence = UdpSocket::bind(loopback)?;
        silence.set_read_timeout(Some(Duration::from_secs(10)))?;
        Ok(Self {
            port,
            config: client_config(&keys.authority_pem)?,
            silence,
            start: Instant::now(),
        })
    }

    fn dial(&mut self) -> LinkId {
        let to = self.silence.local_addr().expect("it is bound");
        self.port
            .dial(self.config.clone(), (to, SERVER_NAME), self.start)
            .expect("the address is valid")
    }

    fn closed_at(&mut self, millis: u64) -> Vec<LinkId> {
        let news = self.port.turn(self.start + Duration::from_millis(millis));
        Vec::from_iter(news.iter().filter(|it| matches!(it.1, LinkEvent::Closed(_))).map(|it| it.0))
    }
}

#[test]
fn a_handshake_is_given_up_after_five_seconds_and_the_port_is_then_idle() {
    let mut caller = Caller::new().unwrap();
    caller.dial();
    let mut times = (0..60_000).step_by(100);
    assert_eq!(times.find(|&millis| !caller.closed_at(millis).is_empty()), Some(5000));
    assert_eq!(caller.port.link_count(), 1);
    assert!(
        times.all(|millis| caller.closed_at(millis).is_empty()) && caller.port.link_count() == 0
    );
}

#[test]
fn the_ids_in_a_turn_s_news_name_no_link_that_is_dialled_while_it_is_read() {
    let mut caller = Caller::new().unwrap();
    let links = [caller.dial(), caller.dial()];
    caller.closed_at(0);
    assert_eq!(caller.closed_at(60_000), links);
    assert!(!links.contains(&caller.dial()));
}

#[test]
fn what_is_written_to_a_link_that_has_gone_does_not_reach_the_next_with_its_id() {
    let mut caller = Caller::new().unwrap();
    let gone = caller.dial();
    for millis in (0..60_000).step_by(1000) {
        caller.closed_at(millis);
    }
    assert_eq!(caller.port.link_count(), 0);
    assert_eq!(caller.port.write(gone, "late".into()), 0);
    assert_eq!(caller.dial(), gone);
    caller.closed_at(0);
    assert_eq!(caller.port.slots[gone].unwritten, 0);
}

#[test]
fn links_that_take_their_turns_on_several_threads_are_each_heard_once_and_in_order() {
    let mut caller = Caller::new().unwrap();
    let links = Vec::from_iter((0..=LINKS_FOR_A_THREAD).map(|_| caller.dial()));
    assert_eq!((caller.closed_at(0), caller.closed_at(60_000)), (vec![], links));
}

#[test]
fn a_link_takes_in_no_oversized_packet_and_only_part_of_a_flood() {
    let mut caller = Caller::new().unwrap();
    let mut hello = [0; 1500];
    let link = caller.dial();
    caller.closed_at(0);
    caller.silence.recv(&mut hello).unwrap();
    // A long header has the id of its receiver, and then that of its sender, each after its length.
    let sender = &hello[7 + usize::from(hello[5])..];
    let packet = [&[0x40], &sender[..40]].concat();
    let oversized = [&packet[..], &[0; MAX_PACKET_BYTES]].concat();
    caller.silence.send_to(&oversized, caller.port.address()).unwrap();
    for _ in 0..2 * MAX_PACKETS_IN_A_TURN {
        caller.silence.send_to(&packet, caller.port.address()).unwrap();
        caller.port.read(caller.start);
    }
    caller.closed_at(0);
    caller.closed_at(1);
    let taken = caller.port.slots[link].link.as_ref().unwrap().connection.stats().udp_rx;
    assert_eq!(taken.bytes, (MAX_PACKETS_IN_A_TURN * packet.len()) as u64);
}

#[test]
fn a_read_that_has_reached_its_limit_leaves_the_rest_for_the_next() {
    let Caller { mut port, silence, .. } = Caller::new().unwrap();
    for length in (0..2).cycle().take(100) {
        silence.send_to(&[0][..length], port.address()).unwrap();
    }
    let [first, second] = [40, 100].map(|limit| {
        let mut count = 0;
        port.inbox.drain(&port.socket, limit, |_, _| count += 1);
        count
    });
    assert!(first < 40 && first + second == 50, "{first} and {second}, and the empty ones count");
}
