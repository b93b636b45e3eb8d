//! A TCP stream that never waits, with or without TLS.

use std::io::{self, ErrorKind, Read, Write};

use mio::net::TcpStream;

/// So that a flood cannot keep the thread from its tick. The rest waits in the socket.
const MAX_READS_IN_A_TURN: u8 = 16;
/// What the kernel may hold that it has not sent.
#[cfg(target_os = "linux")]
const MAX_UNSENT_BYTES: u32 = 8 << 10;

pub struct Tcp {
    pub socket: TcpStream,
    /// False from a read that has emptied the socket until the system tells of more, which saves a call.
    pub is_readable: bool,
    /// The peer has ended its side, of which the system tells only once.
    pub is_ending: bool,
    reads_left: u8,
}

impl Tcp {
    pub fn start_turn(&mut self) {
        self.reads_left = MAX_READS_IN_A_TURN;
    }
}

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.is_readable || self.reads_left == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.reads_left -= 1;
        let outcome = self.socket.read(buffer);
        self.is_readable =
            outcome.as_ref().is_ok_and(|&length| length == buffer.len() || self.is_ending);
        outcome
    }
}

pub struct Stream {
    pub tcp: Tcp,
    tls: Option<Box<rustls::Connection>>,
}

impl Stream {
    pub fn new(socket: TcpStream, tls: Option<rustls::Connection>) -> Self {
        let _ = socket.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&socket).set_tcp_notsent_lowat(MAX_UNSENT_BYTES);
        let tcp = Tcp { socket, is_readable: false, is_ending: false, reads_left: 0 };
        Self { tcp, tls: tls.map(Box::new) }
    }
}

fn flush_tls(tls: &mut rustls::Connection, socket: &mut TcpStream) -> io::Result<()> {
    while tls.wants_write() {
        tls.write_tls(socket)?;
    }
    Ok(())
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.tcp.read(buffer) };
        loop {
            match tls.reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            // A handshake may have something to say before it can hear more.
            let _ = flush_tls(tls, &mut self.tcp.socket);
            tls.read_tls(&mut self.tcp)?;
            tls.process_new_packets().map_err(io::Error::other)?;
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.tcp.socket.write(bytes) };
        flush_tls(tls, &mut self.tcp.socket)?;
        tls.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tls.as_mut().map_or(Ok(()), |tls| flush_tls(tls, &mut self.tcp.socket))
    }
}
