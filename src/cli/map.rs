//! `worldmesh map`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::anyhow;
use worldmesh_config::WorldConfig;
use worldmesh_game::AnyGame;
use worldmesh_game::assets::map_options;
use worldmesh_map::{Map, MapInternals, read_map};
use worldmesh_map_server::{GridPaths, Pathfinder, Problem, length_of};

use super::args::MapCommand;
use super::{counted, say};

pub fn run(game: &AnyGame, command: MapCommand) -> anyhow::Result<()> {
    let (MapCommand::Check { map, configuration } | MapCommand::Path { map, configuration, .. }) =
        &command;
    let world = configuration.keys(game)?.world;
    let map = read_map(map, map_options(&world))?;
    match &command {
        MapCommand::Check { .. } => describe(&map),
        MapCommand::Path { scen, .. } => solve(map, scen, &world)?,
    }
    Ok(())
}

fn describe(map: &Map) {
    let floor = map.terrain().floor.ones().count();
    let [width, height] = map.terrain().floor.size();
    say(format!("Tiles    {width} by {height}, of which {floor} are floor"));
    say(format!("Bounds   {:?}", map.terrain().bounds().to_units()));
    let mut classes = BTreeMap::<_, usize>::new();
    for object in map.objects() {
        *classes.entry(&object.class).or_default() += 1;
    }
    let classes = classes.iter().map(|(class, count)| {
        if class.is_empty() {
            format!(", {count} without a class")
        } else {
            format!(", {count} of class {class}")
        }
    });
    say(format!(
        "Objects  {}{}",
        counted(map.objects().len(), "object"),
        String::from_iter(classes)
    ));
}

/// Each search has the budget that a map server would give it.
fn solve(map: Map, problems: &Path, world: &WorldConfig) -> anyhow::Result<()> {
    let problems = Problem::read_all(problems, map.terrain()).map_err(|why| anyhow!(why))?;
    let mut paths = GridPaths::new(map.terrain().clone());
    for Problem { from, to, .. } in problems {
        let mut budget = world.path_budget;
        match paths.find(from, to, &mut budget) {
            Ok(path) => say(format!("{:.4}", length_of(paths.terrain(), from, &path))),
            Err(why) => say(why),
        }
    }
    Ok(())
}
