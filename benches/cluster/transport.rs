//! The gateway's transport alone: one datagram of 1,000 bytes to each client in each tick, and one input from it.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustix::time::{ClockId, clock_gettime};
use worldmesh_config::TlsConfig;
use worldmesh_net::port::Port;
use worldmesh_net::{
    BrowserCertificate, ClientLinks, Keys, LinkEvent, LinkId, Origins, Secrets, create_keys,
    server_config,
};
use worldmesh_transport::{SERVER_NAME, client_config, udp_socket};

use crate::harness::{Cluster, wait_for};
use crate::memory::resident;

/// Few enough for one thread.
const CLIENTS: usize = 750;
const TICK: Duration = Duration::from_millis(50);
const WARM_TICKS: u32 = 60;
const TICKS: u32 = 80;
const SNAPSHOT: [u8; 1000] = [7; 1000];
const INPUT: [u8; 32] = [7; 32];
/// The clients take turns, in so many groups.
const PHASES: usize = 10;
const LOOPBACK: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

type Checked<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub fn run() {
    println!("transport, for each of {CLIENTS} clients and each tick");
    for _ in 0..3 {
        let plain = floor();
        let quic = over_quic(&[Ipv4Addr::LOCALHOST]).expect("loopback works")[0];
        let pair =
            over_quic(&[Ipv4Addr::LOCALHOST, Ipv4Addr::UNSPECIFIED]).expect("loopback works");
        println!(
            "  plain UDP {:.1} µs, the gateway's QUIC {:.1} µs: {:.2} times; a wildcard bind costs {:.2} of one address",
            plain * 1e6,
            quic * 1e6,
            quic / plain,
            pair[1] / pair[0]
        );
    }
    let cluster = Cluster::up(
        "--nodes 1 --gateways 1 --set game.npcs_per_player=0 --set world.view_radius=8",
    );
    let size_with = |players: u64| {
        wait_for("the bots", || (cluster.get("cluster")["players"] == players).then_some(()));
        std::thread::sleep(Duration::from_secs(4));
        resident(&cluster.processes("gateway", "up")[0]) * 1024.0 * 1024.0
    };
    let [(few, first), (many, second)] = [(200, 200), (1000, 1200)].map(|(bots, all)| {
        let sim = cluster.start_sim(&format!(
            "wander --bots {bots} --duration {}",
            if bots == all { 20 } else { 6 }
        ));
        (size_with(all), sim)
    });
    for sim in [first, second] {
        drop(sim.wait_with_output());
    }
    println!("  a gateway's memory for each player who sees no one: {:.1} kB", (many - few) / 1e6);
}

/// This thread's.
fn cpu() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// Seconds of this thread's CPU for each client and tick. `turn` is told whether a tick is due, and returns the inputs read.
fn serve(is_over: &AtomicBool, mut turn: impl FnMut(bool) -> usize) -> f64 {
    let interval = Port::bind(LOOPBACK.into()).expect("loopback works").read_interval(CLIENTS);
    let start = Instant::now();
    let mut before = cpu();
    let mut inputs = 0;
    for tick in 0..WARM_TICKS + TICKS {
        if tick == WARM_TICKS {
            before = cpu();
            inputs = 0;
        }
        inputs += turn(true);
        while start.elapsed() < TICK * (tick + 1) {
            std::thread::sleep(interval.min((TICK * (tick + 1)).saturating_sub(start.elapsed())));
            inputs += turn(false);
        }
    }
    is_over.store(true, Ordering::Relaxed);
    assert!(inputs * 10 > CLIENTS * TICKS as usize * 9, "only {inputs} inputs came");
    (cpu() - before).as_secs_f64() / f64::from(TICKS) / CLIENTS as f64
}

/// `turn` is given the clients whose phase it is.
fn play(is_over: &AtomicBool, mut turn: impl FnMut(std::iter::StepBy<std::ops::Range<usize>>)) {
    let start = Instant::now();
    for phase in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
        std::thread::sleep((TICK / PHASES as u32 * phase).saturating_sub(start.elapsed()));
        turn((phase as usize % PHASES..CLIENTS).step_by(PHASES));
    }
}

/// With one `sendto` and one `recvfrom` each, and no encryption.
fn floor() -> f64 {
    let open = || {
        udp_socket(LOOPBACK.into())
            .and_then(|it| it.set_nonblocking(true).map(|()| it))
            .expect("loopback works")
    };
    let drain =
        |socket: &UdpSocket| std::iter::from_fn(|| socket.recv_from(&mut [0; 1500]).ok()).count();
    let [server, clients] = [open(), open()];
    let is_over = AtomicBool::new(false);
    let [up, down]: [SocketAddr; 2] =
        [&server, &clients].map(|socket| socket.local_addr().expect("it is bound"));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            play(&is_over, |due| {
                drain(&clients);
                for _ in due {
                    let _ = clients.send_to(&INPUT, up);
                }
            })
        });
        serve(&is_over, |is_tick| {
            for _ in 0..CLIENTS * usize::from(is_tick) {
                let _ = server.send_to(&SNAPSHOT, down);
            }
            drain(&server)
        })
    })
}

/// A gateway's port, with the CPU that it has taken and the inputs that it has read since it was warm.
struct Server {
    port: Port,
    accepted: Vec<LinkId>,
    cpu: Duration,
    inputs: usize,
}

impl Server {
    /// Returns the inputs read.
    fn turn(&mut self, is_tick: bool) -> usize {
        let Self { port, accepted, .. } = self;
        let before = cpu();
        let now = Instant::now();
        accepted
            .extend(port.read(now).into_iter().filter_map(|incoming| port.accept(incoming, now)));
        for &link in accepted.iter().filter(|_| is_tick) {
            port.send_datagram(link, SNAPSHOT.to_vec().into());
        }
        let inputs = port
            .turn(now)
            .iter()
            .filter(|(_, heard)| matches!(heard, LinkEvent::Datagram(_)))
            .count();
        self.cpu += cpu() - before;
        self.inputs += inputs;
        inputs
    }
}

/// One thread serves a port on each of `binds` in turn, so the machine's noise is the same for all. They share the clients
/// equally. Returns each one's seconds of CPU for each client and tick.
fn over_quic(binds: &[Ipv4Addr]) -> Checked<Vec<f64>> {
    let home = tempfile::tempdir()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let dir = home.path().join("keys");
    let _within = runtime.enter();
    let is_over = AtomicBool::new(false);
    create_keys(&dir)?;
    let keys = Keys::load(&dir)?;
    let passes = Secrets::load(&dir)?.tickets.pass_key();
    let config = client_config(&keys.authority_pem)?;
    let mut clients = Port::bind(LOOPBACK.into())?;
    let mut servers = Vec::new();
    let mut dialled = Vec::new();
    for &bind in binds {
        let mut port = Port::bind((bind, 0).into())?;
        let certificate = BrowserCertificate::watch(&TlsConfig::default(), &passes)?;
        port.listen(server_config(&keys, certificate, false)?, Origins::new(&[]), [0; 32]);
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port.address().port()));
        for _ in 0..CLIENTS / binds.len() {
            let link = clients.dial(config.clone(), (address, SERVER_NAME), Instant::now())?;
            // A link is eager until its stream is open.
            clients.write(link, Bytes::from_static(&INPUT));
            dialled.push(link);
        }
        servers.push(Server { port, accepted: Vec::new(), cpu: Duration::ZERO, inputs: 0 });
    }
    let mut ticks = 0;
    let mean = std::thread::scope(|scope| {
        scope.spawn(|| {
            play(&is_over, |due| {
                drop(clients.read(Instant::now()));
                for client in due {
                    clients.send_datagram(dialled[client], Bytes::from_static(&INPUT));
                }
                clients.turn(Instant::now());
            })
        });
        serve(&is_over, |is_tick| {
            ticks += u32::from(is_tick);
            // The first after a sleep finds the caches cold, so they take turns at being first.
            let first = ticks as usize % servers.len();
            let mut inputs = 0;
            for place in (first..servers.len()).chain(0..first) {
                inputs += servers[place].turn(is_tick);
                if ticks <= WARM_TICKS {
                    servers[place].cpu = Duration::ZERO;
                    servers[place].inputs = 0;
                }
            }
            inputs
        })
    });
    for Server { accepted, inputs, .. } in &servers {
        assert_eq!(accepted.len(), CLIENTS / binds.len());
        assert!(inputs * 10 > accepted.len() * TICKS as usize * 9, "only {inputs} inputs came");
    }
    let mean_cpu = servers.iter().map(|it| it.cpu).sum::<Duration>() / servers.len() as u32;
    Ok(servers.iter().map(|it| mean * it.cpu.div_duration_f64(mean_cpu)).collect())
}
