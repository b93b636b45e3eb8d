//! Designers' tables and the game's settings, as hooks read them before and after a reload.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use worldmesh::testing::{Shape, VirtualCluster};
use worldmesh::*;

struct Shop;

#[derive(Default, Serialize, Deserialize)]
struct Config {
    tax: u32,
}

#[derive(Deserialize)]
struct Ware {
    name: String,
    price: u32,
}

#[derive(Default, Fields)]
struct Buyer {
    sword: u32,
    /// The first tick with that price.
    since: u64,
}

impl BodyHooks<Shop> for Buyer {
    fn tick(&mut self, body: &mut Body<'_, Shop>) -> Outcome {
        let wares: &Vec<Ware> = body.data().get("wares")?;
        let sword = wares.iter().find(|ware| ware.name == "sword").ok_or("no sword")?;
        let price = sword.price + body.config().tax;
        if std::mem::replace(&mut self.sword, price) != price {
            self.since = body.tick();
        }
        Ok(())
    }
}

impl Game for Shop {
    type Config = Config;
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, config: &Config) -> Result<Rules<Self>, SettingError> {
        assert!(config.tax != 13, "an unlucky tax");
        Ok(Rules::new(8.0).kind(Kind::of::<Buyer>()).data::<Vec<Ware>>("wares"))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Buyer::default(), Point::at(5.0, 5.0))
    }
}

fn shop(folder: &TempDir) -> VirtualCluster<Shop> {
    std::fs::write(folder.path().join("wares.csv"), "name,price\nsword,10\n")
        .expect("it can be written");
    let shape = Shape::default().set(&format!("world.data={}", folder.path().display()));
    let mut cluster = VirtualCluster::new(Shop, shape).expect("it is valid");
    for [x, y] in [[10.0, 10.0], [1900.0, 1900.0]] {
        cluster.join_at(Point::at(x, y));
    }
    cluster
}

fn prices(cluster: &mut VirtualCluster<Shop>) -> Vec<(u32, u64)> {
    cluster.run_for(Duration::from_millis(200));
    cluster.bodies::<Buyer>().iter().map(|it| (it.fields.sword, it.fields.since)).collect()
}

#[test]
fn a_table_and_a_setting_change_on_every_node_at_one_tick() {
    let folder = TempDir::new().unwrap();
    let mut cluster = shop(&folder);
    let saved = "\u{feff}name;price\r\nshield;5\r\nsword;12\r\n;\r\n";
    std::fs::write(folder.path().join("wares.csv"), saved).unwrap();
    let tick = cluster.reload().unwrap();
    assert_eq!(prices(&mut cluster), [(12, tick); 2]);
    let tick = cluster.reload_with("game.tax=3").unwrap();
    assert_eq!(prices(&mut cluster), [(15, tick); 2]);
    assert_eq!(cluster.reload(), Ok(tick), "nothing has changed");
}

#[test]
fn a_bad_cell_a_fixed_setting_and_a_panic_are_each_named_and_change_nothing() {
    let folder = TempDir::new().unwrap();
    let mut cluster = shop(&folder);
    let before = prices(&mut cluster);
    for (setting, cause) in [
        ("world.tick_hz=30", "`world.tick_hz` cannot change during play"),
        ("game.tax=13", "an unlucky tax"),
    ] {
        let why = cluster.reload_with(setting).unwrap_err();
        assert!(why.contains(cause), "{why}");
    }
    std::fs::write(folder.path().join("wares.csv"), "name,price\nsword,dear\n").unwrap();
    let why = cluster.reload().unwrap_err();
    assert!(why.contains("wares.csv") && why.contains("price"), "{why}");
    assert_eq!(prices(&mut cluster), before);
}
