//! `worldmesh map`.

mod picture;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow};
use worldmesh_base::geometry::{GRAINS_PER_UNIT, grains, squared, units};
use worldmesh_config::WorldConfig;
use worldmesh_game::AnyGame;
use worldmesh_game::assets::read_map_file;
use worldmesh_map::{
    Footing, Geometry, Map, MapInternals, Mesh, NoPath, Spot, SpotInternals, Terrain,
};
use worldmesh_map_server::{GridPaths, LevelPaths, Problem, length_of, read_level_problems};

use super::args::MapCommand;
use super::{counted, say};

pub fn run(game: &AnyGame, command: MapCommand) -> anyhow::Result<()> {
    let (MapCommand::Check { map, configuration, .. }
    | MapCommand::Path { map, configuration, .. }) = &command;
    let world = configuration.keys(game)?.world;
    let map = read_map_file(map, &world)?;
    for warning in map.warnings() {
        eprintln!("warning: {warning}");
    }
    match (&command, map.terrain()) {
        (MapCommand::Check { picture, .. }, _) => {
            describe(&map);
            if let Some(file) = picture {
                picture::draw(&map, file)
                    .with_context(|| format!("cannot write {}", file.display()))?;
                say(format!("Picture  {}", file.display()));
            }
            Ok(())
        }
        (MapCommand::Path { scen, .. }, Some(terrain)) => solve_on_tiles(terrain, scen, &world),
        (MapCommand::Path { scen, points, .. }, None) => {
            solve_in_level(&map, scen, *points, &world)
        }
    }
}

fn describe(map: &Map) {
    match map.geometry() {
        Geometry::Tiles(terrain) => {
            let [width, height] = terrain.floor.size();
            say(format!(
                "Tiles    {width} by {height}, of which {} are floor",
                terrain.floor.ones().count()
            ));
        }
        Geometry::Mesh(mesh) => describe_floor(mesh),
    }
    say(format!("Bounds   {:?}", map.bounds().to_units()));
    if !map.doors().is_empty() {
        let closed = map.doors().iter().filter(|door| door.starts_closed).count();
        say(format!("Doors    {}, of which {closed} closed at first", map.doors().len()));
    }
    if !map.links().is_empty() {
        say(format!("Links    {}, counting each way", map.links().len()));
    }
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

fn describe_floor(mesh: &Mesh) {
    let mut parts = BTreeMap::<_, f64>::new();
    for (_, polygon) in mesh.polygons() {
        *parts.entry(polygon.island).or_default() +=
            polygon.area() as f64 / GRAINS_PER_UNIT.powi(2);
    }
    let area: f64 = parts.values().sum();
    say(format!(
        "Floor    {area:.1} square units, in {}",
        counted(mesh.polygons().len(), "polygon")
    ));
    if parts.len() > 1 {
        let largest = 100.0 * parts.values().copied().fold(0.0, f64::max) / area;
        say(format!(
            "Parts    {} that no walk joins, of which the largest has {largest:.0}% of the floor",
            parts.len()
        ));
    }
    let [low, high] = picture::heights_of(mesh).map(units);
    say(format!("Heights  {low:.2} to {high:.2}"));
}

/// Each search has the budget that a map server would give it.
fn solve_on_tiles(terrain: &Terrain, problems: &Path, world: &WorldConfig) -> anyhow::Result<()> {
    let problems = Problem::read_all(problems, terrain).map_err(|why| anyhow!(why))?;
    let mut paths = GridPaths::new(terrain.clone());
    for Problem { from, to, .. } in problems {
        let mut budget = world.path_budget;
        match paths.find(from, to, &mut budget) {
            Ok(path) => say(format!("{:.4}", length_of(paths.terrain(), from, &path))),
            Err(why) => say(why),
        }
    }
    Ok(())
}

/// Each end is the nearest floor, if that is within a walker's height. Doors are as they start.
fn solve_in_level(
    map: &Map,
    problems: &Path,
    shows_points: bool,
    world: &WorldConfig,
) -> anyhow::Result<()> {
    let paths = LevelPaths::new(map).context("it is no level")?;
    let view = map.view(&[]);
    let end_at = |spot: Spot| {
        let floor = view.nearest(spot, 0);
        let away = floor.distance_squared(Footing { point: spot.point(), z: spot.z_or(0) });
        if away <= squared(grains(world.walker.height)) {
            Ok(floor)
        } else {
            Err(NoPath::Unreachable)
        }
    };
    for [from, to] in read_level_problems(problems).map_err(|why| anyhow!(why))? {
        let mut budget = world.path_budget;
        let corners = match end_at(from)
            .and_then(|from| paths.find(view, [from, end_at(to)?], &mut budget))
        {
            Ok(legs) => legs.concat(),
            Err(why) => {
                say(why);
                continue;
            }
        };
        let length =
            corners.array_windows().fold(0.0, |sum, [a, b]| sum + a.point.distance_to(b.point));
        let points = corners.iter().filter(|_| shows_points).map(|&Footing { point, z }| {
            format!("  {} {} {}", units(point.x), units(z), units(point.y))
        });
        say(format!("{length:.4}{}", String::from_iter(points)));
    }
    Ok(())
}
