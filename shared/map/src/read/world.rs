//! Tiled's `.world`: maps at offsets in pixels, listed one by one or found by a pattern.

use std::collections::BTreeMap;
use std::path::Path;

use glam::DVec2;
use regex_lite::Regex;
use serde::Deserialize;

use super::project::Classes;
use super::tmx::{self, TiledMap};
use super::{
    Extent, MAX_OBJECTS, MAX_TILES, MapError, MapOptions, Part, beside, name_of, read_text,
};

const MAX_MAPS: usize = 4096;

#[derive(Deserialize)]
struct World {
    #[serde(default)]
    maps: Vec<Listed>,
    #[serde(default)]
    patterns: Vec<Pattern>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    file_name: String,
    #[serde(default)]
    x: f64,
    #[serde(default)]
    y: f64,
}

/// Its expression captures two numbers from a file's name.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pattern {
    regexp: String,
    multiplier_x: f64,
    multiplier_y: f64,
    #[serde(default)]
    offset_x: f64,
    #[serde(default)]
    offset_y: f64,
}

impl Pattern {
    fn find(&self, world: &Path) -> Result<Vec<Listed>, String> {
        let unfit = |error| format!("the pattern `{:.80}` is not valid: {error}", self.regexp);
        let expression = Regex::new(&self.regexp).map_err(unfit)?;
        let files = std::fs::read_dir(beside(world, ".")).map_err(|error| error.to_string())?;
        let place = |file_name: String| {
            let captures = expression.captures(&file_name)?;
            let number = |group| captures.get(group)?.as_str().parse::<f64>().ok();
            let x = number(1)? * self.multiplier_x + self.offset_x;
            let y = number(2)? * self.multiplier_y + self.offset_y;
            Some(Listed { file_name, x, y })
        };
        let names = files.filter_map(|file| file.ok()?.file_name().into_string().ok());
        let mut found = Vec::from_iter(names.filter_map(place));
        found.sort_by(|a, b| a.file_name.cmp(&b.file_name));
        Ok(found)
    }
}

pub fn read(
    file: &Path,
    options: MapOptions<'_>,
    classes: &Classes,
) -> Result<Vec<Part>, MapError> {
    let blame = |problem: String| MapError::new(file, problem);
    let World { mut maps, patterns } = serde_json::from_str(&read_text(file)?)
        .map_err(|error| blame(format!("not a valid Tiled world: {error}")))?;
    for pattern in patterns {
        maps.extend(pattern.find(file).map_err(blame)?);
        maps.truncate(MAX_MAPS + 1);
    }
    if maps.len() > MAX_MAPS {
        return Err(blame(format!("it has over {MAX_MAPS} maps")));
    }

    let mut namesakes = BTreeMap::<String, usize>::new();
    for listed in &maps {
        *namesakes.entry(name_of(&beside(file, &listed.file_name))).or_default() += 1;
    }

    let mut parts = Vec::<Part>::new();
    let mut first = None;
    let mut whole = None::<Extent>;
    let mut tiles = 0;
    let mut objects = 0;
    for Listed { file_name, x, y } in maps {
        let listed = beside(file, &file_name);
        let TiledMap { mut part, projection, indent } = read_text(&listed)
            .and_then(|text| tmx::read((&listed, &text), options, classes))
            .map_err(|it| MapError {
                problem: format!("{} (a map of {})", it.problem, file.display()),
                ..it
            })?;
        if namesakes[&part.name] > 1 {
            let path = Path::new(&file_name.replace('\\', "/")).with_extension("");
            part.name = path.to_string_lossy().trim_start_matches("./").into();
        }
        let (usual, first_indent) = *first.get_or_insert((projection, indent));
        let [width, height] = projection.pixels;
        let offset =
            projection.screen_to_tiles(DVec2::new(x + indent - first_indent, y)).to_array();
        part.offset = offset.map(|tiles| tiles as i32);
        let extent = *whole.insert(whole.map_or(part.extent(), |it| it.union(part.extent())));
        tiles += part.floor.size().map(i64::from).iter().product::<i64>();
        objects += part.objects.len();

        let problem = if projection.is_isometric != usual.is_isometric {
            format!("{file_name} has another orientation than the maps before it")
        } else if projection != usual {
            format!(
                "{file_name} has tiles of {width} by {height} pixels, unlike the maps before it"
            )
        } else if offset.iter().any(|tiles| tiles.fract() != 0.0) {
            format!(
                "{file_name} lies at {x}, {y}, which is off the grid of {width} by {height} pixels"
            )
        } else if parts.iter().any(|other| other.name == part.name) {
            format!("two of its maps are named `{}`", part.name)
        } else if tiles > 4 * MAX_TILES || objects > MAX_OBJECTS {
            format!("its maps hold over {} tiles, or over {MAX_OBJECTS} objects", 4 * MAX_TILES)
        } else {
            extent.size().map_err(blame)?;
            parts.push(part);
            continue;
        };
        return Err(blame(problem));
    }
    Ok(parts)
}
