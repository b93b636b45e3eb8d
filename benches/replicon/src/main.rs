//! Measures a bevy_replicon server under the spread workload, and prints the result as a line of JSON.
//!
//! The server is a child of this process, which runs the clients. It reads /proc, so it needs Linux.

mod client;
mod server;
mod views;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon_renet::renet::ConnectionConfig;
use bevy_replicon_renet::{RenetChannelsExt, RepliconRenetPlugins};
use serde::{Deserialize, Serialize};

use client::Walker;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PLAYERS: usize = 400;
const WORLD_SIDE: f32 = 450.0;
const SPEED: f32 = 8.0;
const TICK: Duration = Duration::from_millis(50);
const WARM_UP: Duration = Duration::from_secs(4);
/// Clients tick in this many groups, since real ones do not all send at one instant.
const PHASES: usize = 10;
/// Signs the tokens that let clients in. Each token brings the keys that encrypt its connection.
const PRIVATE_KEY: [u8; 32] = [7; 32];

/// Quantized, and about as precise as Worldmesh's.
#[derive(Component, Serialize, Deserialize)]
struct Pose {
    x: u16,
    y: u16,
    facing: u8,
}

/// The one message that a client sends: its heading, with 256 to a turn.
#[derive(Message, Serialize, Deserialize)]
struct Steer(u8);

/// What both ends register.
fn shared_app() -> App {
    let replicon = RepliconPlugins
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None })
        .set(ServerPlugin::new(PostUpdate));
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, replicon, RepliconRenetPlugins));
    app.replicate::<Pose>().add_client_message::<Steer>(Channel::Unreliable);
    app.finish();
    app
}

fn connection_config(app: &App) -> ConnectionConfig {
    let channels = app.world().resource::<RepliconChannels>();
    ConnectionConfig {
        server_channels_config: channels.server_configs(),
        client_channels_config: channels.client_configs(),
        ..default()
    }
}

fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Where that client starts, which both ends can work out.
fn home_of(client: u64) -> Vec2 {
    let mut random = fastrand::Rng::with_seed(client);
    Vec2::new(random.f32(), random.f32()) * WORLD_SIDE
}

fn stride_of(heading: u8) -> Vec2 {
    Vec2::from_angle(f32::from(heading) / 256.0 * std::f32::consts::TAU)
        * SPEED
        * TICK.as_secs_f32()
}

fn main() -> Result {
    match std::env::args().nth(1).as_deref() {
        Some("server") => server::run(),
        Some(seconds) => measure(Duration::from_secs(seconds.parse()?)),
        None => Err("usage: replicon-bench SECONDS".into()),
    }
}

fn measure(span: Duration) -> Result {
    let mut command = Command::new(std::env::current_exe()?);
    let mut server = command.arg("server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(server.stdout.take().ok_or("it has no output")?).lines();
    let address = lines.next().ok_or("the server has not started")??.parse()?;
    let config = connection_config(&shared_app());
    let walkers = (0..PLAYERS as u64).map(|id| Walker::connect(id, address, config.clone()));
    let mut walkers = walkers.collect::<Result<Vec<_>>>()?;

    play(&mut walkers, WARM_UP)?;
    let before = cpu_of(server.id())?;
    let (snapshots, bytes) = play(&mut walkers, span)?;
    let cpu = cpu_of(server.id())? - before;
    if !walkers.iter().all(Walker::is_connected) {
        return Err("some clients are not connected".into());
    }
    drop(server.stdin.take());
    let visible = lines.next().ok_or("the server has ended early")??;
    server.wait()?;
    let rate = |count: usize| count as f64 / PLAYERS as f64 / span.as_secs_f64();
    println!(
        r#"{{"cpu_cores": {:.3}, "snapshot_hz": {:.1}, "visible_mean": {visible}, "bytes_per_client_second": {:.0}}}"#,
        cpu.div_duration_f64(span),
        rate(snapshots),
        rate(bytes),
    );
    Ok(())
}

/// Returns the snapshots and the bytes that have come, in all.
fn play(walkers: &mut [Walker], span: Duration) -> Result<(usize, usize)> {
    let start = Instant::now();
    let turn = TICK / PHASES as u32;
    let (mut snapshots, mut bytes) = (0, 0);
    for phase in 0..span.div_duration_f64(turn) as usize {
        std::thread::sleep((turn * phase as u32).saturating_sub(start.elapsed()));
        for walker in walkers.iter_mut().skip(phase % PHASES).step_by(PHASES) {
            let (more_snapshots, more_bytes) = walker.tick()?;
            snapshots += more_snapshots;
            bytes += more_bytes;
        }
    }
    Ok((snapshots, bytes))
}

fn cpu_of(pid: u32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{pid}/task"))? {
        let stat = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(stat.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}
