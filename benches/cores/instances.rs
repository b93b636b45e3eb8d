//! What opening one more instance costs the whole cluster, with few open and with many.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::testing::{BotId, Shape};
use worldmesh::{
    Body, BodyHooks, Fields, Game, Journey, Kind, NewPlayer, Outcome, Point, Rect, Rules,
    SettingError, Space, Spawn,
};
use worldmesh_testkit::Simulation;

use crate::median;

const PLAYERS: usize = 40;
/// Each sample opens one instance, so a cluster ends with this many more than it began with.
const SAMPLES: usize = 41;
/// It holds a whole journey, and the same number of heartbeats and reports wherever it begins.
const WINDOW: Duration = Duration::from_secs(1);

struct Dungeons;

#[derive(Serialize, Deserialize)]
enum Command {
    Enter,
    Leave,
}

#[derive(Default, Fields)]
struct Visitor {}

impl BodyHooks<Dungeons> for Visitor {
    fn command(&mut self, body: &mut Body<'_, Dungeons>, command: Command) -> Outcome {
        match command {
            Command::Enter => body.travel(Journey::to("dungeon", Point::at(50.0, 50.0)))?,
            Command::Leave => body.leave_instance(),
        }
        Ok(())
    }
}

impl Game for Dungeons {
    type Config = ();
    type Command = Command;
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let dungeon = Space::instance("dungeon", Rect::from_units([0.0, 0.0, 100.0, 100.0]))
            .closes_after(Duration::from_secs(3600));
        Ok(Rules::new(8.0).kind(Kind::of::<Visitor>()).space(dungeon))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Visitor {}, player.random().point_in(bounds))
    }
}

/// What all processes have used in one window.
#[derive(Clone, Copy)]
struct Cost {
    busy: Duration,
    bytes: u64,
}

pub fn run() {
    // The two clusters take turns, so that the machine's noise falls on both.
    let sizes = [40, 4000];
    let mut clusters = sizes.map(with_instances);
    let mut samples = sizes.map(|_| Vec::new());
    for _ in 0..SAMPLES {
        for ((cluster, player), samples) in clusters.iter_mut().zip(&mut samples) {
            let idle = measure(cluster);
            order(cluster, *player, Command::Enter);
            samples.push((idle, measure(cluster)));
            order(cluster, *player, Command::Leave);
            cluster.run_for(WINDOW);
        }
    }

    println!("for all processes together: an idle second, and what one opening adds to it");
    for (open, samples) in sizes.iter().zip(samples) {
        let idle = median(samples.iter().map(|(idle, _)| idle.busy));
        let added = median(samples.iter().map(|(idle, it)| it.busy.saturating_sub(idle.busy)));
        let bytes = median(samples.iter().map(|(idle, it)| it.bytes.saturating_sub(idle.bytes)));
        println!("  {open:>5} open: {idle:.2?}; {added:.2?} and {bytes} bytes");
    }
}

/// A cluster with so many instances, which their players have left, and one of those players.
fn with_instances(count: usize) -> (Simulation, BotId) {
    let mut cluster = Simulation::new(Dungeons, Shape::default()).expect("the settings are valid");
    let players = Vec::from_iter((0..PLAYERS).map(|_| cluster.join()));
    for _ in 0..count / PLAYERS {
        for &player in &players {
            order(&mut cluster, player, Command::Enter);
        }
        measure(&mut cluster);
        for &player in &players {
            order(&mut cluster, player, Command::Leave);
        }
        measure(&mut cluster);
    }
    for &player in &players[1..] {
        cluster.disconnect(player);
    }
    cluster.measure(20 * WINDOW);
    assert_eq!(cluster.with_master(|master, _| master.spaces().len()), count + 1);
    (cluster, players[0])
}

fn order(cluster: &mut Simulation, player: BotId, command: Command) {
    cluster.session_mut(player).command(&command).expect("there is room for a command");
}

fn measure(cluster: &mut Simulation) -> Cost {
    let usage = cluster.measure(WINDOW);
    Cost {
        busy: usage.iter().map(|(_, it)| it.busy).sum(),
        bytes: usage.iter().map(|(_, it)| it.bytes).sum(),
    }
}
