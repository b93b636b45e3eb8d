//! The example game, on a virtual cluster.

mod chaos;
mod company;
mod configuration;
mod delving;
mod fight;
#[cfg(feature = "luau")]
mod patches;
mod prediction;
mod restarting;
#[cfg(feature = "luau")]
mod scripts;
mod trading;
mod travel;
mod walls;

use std::time::Duration;

use worldmesh::testing::{BotId, Seen, Shape};
use worldmesh::{Point, client};
use worldmesh_testkit::Simulation;

use crate::game::Example;
use crate::player::Player;
use crate::talk::{Command, Event};

type Cluster = Simulation;

/// Four nodes whose borders stay at x = 1000 and y = 1000.
fn fixed(setting: &str) -> Shape {
    Shape::default().set("balance.enabled=false").set(setting)
}

fn start(shape: Shape) -> Cluster {
    Simulation::new(Example, shape).unwrap()
}

fn at(x: f64, y: f64) -> Point {
    Point::at(x, y)
}

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// Sends a command, and runs until all that follows has had time to.
fn order(cluster: &mut Cluster, bot: BotId, command: Command) {
    cluster.session_mut(bot).command(&command).unwrap();
    cluster.run_for(seconds(1.0));
}

fn player(cluster: &mut Cluster, bot: BotId) -> Seen<Player> {
    cluster.body(cluster.player(bot)).unwrap()
}

/// The game's events that a bot has heard since the last call, each with its source.
fn heard(cluster: &mut Cluster, bot: BotId) -> Vec<(worldmesh::EntityId, Event)> {
    let decode = |event| match event {
        client::Event::Game { source, event, .. } => Some((source, event.decode().unwrap())),
        _ => None,
    };
    cluster.take_events(bot).into_iter().filter_map(decode).collect()
}
