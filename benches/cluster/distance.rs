//! A relay on loopback that makes each round trip to a server 0.9 ms longer.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const ONE_WAY: Duration = Duration::from_micros(450);

/// Returns the same URL by way of a new relay, which lasts as long as this program.
pub fn add_to(url: &str) -> String {
    let server = url.split(['@', '/']).nth(3).expect("the URL has a user and a host").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
    let relayed = url.replace(&server, &listener.local_addr().expect("it is bound").to_string());
    thread::spawn(move || -> io::Result<()> {
        loop {
            let near = listener.accept()?.0;
            let far = TcpStream::connect(&server)?;
            carry(near.try_clone()?, far.try_clone()?)?;
            carry(far, near)?;
        }
    });
    relayed
}

/// Reads at once and writes later, so that it adds delay and takes no bandwidth.
fn carry(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, waiting) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + ONE_WAY, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in waiting {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
