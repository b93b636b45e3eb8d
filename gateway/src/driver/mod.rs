//! Runs a gateway on real links, and takes clients by three transports on one port number. The core cannot
//! tell them apart.

mod clients;

use std::cell::RefCell;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tokio::net::TcpListener;
use tokio::sync::watch;
use worldmesh_cluster::member::Member;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_config::Config;
use worldmesh_net::port::{LINKS_FOR_A_THREAD, Port};
use worldmesh_net::websockets::WebSockets;
use worldmesh_net::{
    BrowserCertificate, Caller, Driver, Exits, Keys, Listener, NetError, Origins, READ_INTERVAL,
    server_config,
};
use worldmesh_protocol::CloseReason;

use crate::{Gateway, VIEWS_FOR_A_JOB};
use clients::{Clients, Socket};

/// How long a stopping gateway waits for its clients to be told.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// A free TCP port may be taken for UDP.
const BIND_TRIES: usize = 32;

pub struct Sockets {
    udp: Port,
    tcp: TcpListener,
    pub port: u16,
}

impl Sockets {
    pub async fn bind(address: SocketAddr) -> Result<Self, NetError> {
        let bind = async || {
            // TCP goes first. Linux then picks a port that outgoing connections avoid, so a successor finds it free.
            let tcp = Listener::bind(address).await?.into_socket();
            let failed = |error| NetError::Bind { address, error };
            let bound = tcp.local_addr().map_err(failed)?;
            Ok(Self { udp: Port::bind(bound).map_err(failed)?, tcp, port: bound.port() })
        };
        for _ in (1..BIND_TRIES).filter(|_| address.port() == 0) {
            if let Ok(sockets) = bind().await {
                return Ok(sockets);
            }
        }
        bind().await
    }
}

/// Sockets that are ready for clients.
pub struct ReadySockets {
    clients: Clients,
    origins: Origins,
}

impl ReadySockets {
    /// `secret` is the same for each gateway that has these sockets' public address in turn, and for no other.
    pub fn new(
        Sockets { mut udp, tcp, .. }: Sockets,
        config: &Config,
        keys: &Keys,
        certificates: Arc<BrowserCertificate>,
        secret: [u8; 32],
    ) -> io::Result<Self> {
        let origins = Origins::new(&config.login.allowed_origins());
        udp.packet_interval = Duration::from_secs(1) / u32::from(config.world.tick_hz);
        udp.listen(
            server_config(keys, certificates.clone(), cfg!(feature = "webtransport"))?,
            origins.clone(),
            secret,
        );
        let has_tls = config.tls.is_set() && !config.gateway.behind_tls_proxy;
        let mut websockets = WebSockets::new()?;
        websockets.listen(
            tcp.into_std()?,
            has_tls.then(|| certificates.server_tls()),
            origins.clone(),
        )?;
        let is_behind_proxy = config.login.proxies > 0 || config.gateway.behind_tls_proxy;
        Ok(Self { clients: Clients::new(udp, websockets, is_behind_proxy), origins })
    }
}

pub async fn serve(
    mut driver: Driver<Member<Gateway>>,
    mut core: Member<Gateway>,
    ReadySockets { clients, origins }: ReadySockets,
    exits: Exits,
) -> Ending {
    let clients = Rc::new(RefCell::new(clients));
    let caller = driver.caller();
    core.role_logic().job_runner = run_jobs;
    driver.on_wake({
        let clients = clients.clone();
        move |core, now| {
            let clients = &mut clients.borrow_mut();
            // Views then have the latest receipts, and nodes the latest inputs.
            if now >= core.role_logic_timeout() {
                for socket in Socket::BOTH {
                    clients.read(socket);
                }
            }
            if clients.has_news() {
                core.with(now, |gateway, cx| clients.tell(gateway, cx));
            }
        }
    });
    let clock = driver.clock();
    let next_read = watch::Sender::new(Instant::now());
    let perform = |core: &mut Member<Gateway>| {
        let due = clock.instant_of(core.role_logic_timeout()).into();
        next_read.send_if_modified(|known| std::mem::replace(known, due) != due);
        origins.follow(core.directory());
        clients.borrow_mut().perform(core.role_logic().poll_effects());
    };
    let mut reading = std::pin::pin!(async {
        let [udp, tcp] = Socket::BOTH
            .map(|socket| keep_reading(&clients, socket, &caller, next_read.subscribe()));
        tokio::select! { never = udp => never, never = tcp => never }
    });
    let ending = tokio::select! {
        ending = driver.run(core, exits, perform) => ending,
        never = &mut reading => match never {},
    };

    let reason =
        if ending == Ending::Stopped { CloseReason::Stopping } else { CloseReason::Failed };
    clients.borrow_mut().close_all(reason);
    next_read.send_replace(Instant::now() + CLOSE_TIMEOUT);
    let farewell = async {
        while !clients.borrow().is_idle() {
            tokio::time::sleep(READ_INTERVAL).await;
        }
    };
    tokio::select! {
        _ = tokio::time::timeout(CLOSE_TIMEOUT, farewell) => ending,
        never = reading => match never {},
    }
}

/// Reads between the core's own timeouts, and wakes the core if that has brought anything.
async fn keep_reading(
    clients: &RefCell<Clients>,
    socket: Socket,
    caller: &Caller<Member<Gateway>>,
    mut cores_next_read: watch::Receiver<Instant>,
) -> Infallible {
    loop {
        let needs_earlier_read =
            |due: &Instant| !clients.borrow_mut().links_of(socket).can_wait(*due);
        _ = cores_next_read.wait_for(needs_earlier_read).await;
        let wait = clients.borrow_mut().links_of(socket).wait();
        wait.await;
        if !clients.borrow_mut().links_of(socket).can_wait(Instant::now()) {
            clients.borrow_mut().read(socket);
        }
        if clients.borrow().has_news() {
            caller.tell(|_, _| {}).await;
        }
        // A socket that is always readable must not keep the core from its tick.
        tokio::task::yield_now().await;
    }
}

fn run_jobs(jobs: &mut [Box<dyn FnMut() + Send + '_>]) {
    if jobs.len() > LINKS_FOR_A_THREAD.div_ceil(VIEWS_FOR_A_JOB) {
        jobs.par_iter_mut().for_each(|job| job());
    } else {
        jobs.iter_mut().for_each(|job| job());
    }
}
