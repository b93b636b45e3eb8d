//! One Tiled map. Any tile on its collision layer is a wall. Images are never opened.

use std::path::Path;

use super::layer::{Patch, patches};
use super::objects::Stock;
use super::xml::{self, Element};
use super::{Extent, MAX_OBJECTS, MAX_TILES, MapError, MapOptions, Part, name_of, read_text};
use crate::map::Bits;

/// Also gives the size of its tiles, in pixels.
pub fn read(file: &Path, options: MapOptions<'_>) -> Result<(Part, [u32; 2]), MapError> {
    xml::parse((file, &read_text(file)?), "map", |map| {
        let pixels = [map.required::<u32>("tilewidth")?, map.required("tileheight")?];
        let is_isometric = match map.text("orientation").unwrap_or("orthogonal") {
            _ if pixels.contains(&0) => return Err(map.error("its tiles have no size")),
            "orthogonal" => false,
            "isometric" => true,
            other => return Err(map.error(format!("a {other:.20} map is no grid of squares"))),
        };
        // On an isometric map, both of an object's coordinates go by the tiles' height.
        let scale = if is_isometric { [pixels[1]; 2] } else { pixels }.map(f64::from);
        let mut layers = Vec::new();
        gather_layers(map, [0.0; 2], scale, &mut layers)?;

        let mut stock = Stock::of(map, is_isometric)?;
        let (extent, floor) = read_floor(map, &layers, options.collision_layer)?;
        let (name, mut objects) = (name_of(file), Vec::new());
        for &(layer, shift) in layers.iter().filter(|(layer, _)| layer.name() == "objectgroup") {
            for element in layer.all("object") {
                if objects.len() == MAX_OBJECTS {
                    return Err(element.error(format!("there are over {MAX_OBJECTS} objects")));
                }
                let (object, corners) = stock.read_object(element, &name, objects.len())?;
                objects.push((
                    object,
                    std::array::from_fn(|i| corners[i] / scale[i % 2] + shift[i % 2]),
                ));
            }
        }
        let origin = extent.min.map(|corner| corner.clamp(-(1 << 30), 1 << 30) as i32);
        Ok((Part { name, offset: [0, 0], origin, floor, objects }, pixels))
    })
}

/// With its offset, in tiles.
type Layer<'a> = (Element<'a>, [f64; 2]);

fn gather_layers<'a>(
    group: Element<'a>,
    shift: [f64; 2],
    scale: [f64; 2],
    layers: &mut Vec<Layer<'a>>,
) -> Result<(), MapError> {
    for child in group.children() {
        let offset = [child.number("offsetx")?, child.number("offsety")?];
        let shift = [0, 1].map(|axis| (shift[axis] + offset[axis] / scale[axis]).clamp(-1e9, 1e9));
        match child.name() {
            "group" => gather_layers(child, shift, scale, layers)?,
            "layer" | "objectgroup" => layers.push((child, shift)),
            _ => {}
        }
    }
    Ok(())
}

/// An infinite map reaches as far as the chunks of any of its layers.
fn read_floor(
    map: Element<'_>,
    layers: &[Layer<'_>],
    collision: &str,
) -> Result<(Extent, Bits), MapError> {
    let is_infinite = map.text("infinite") == Some("1");
    let (mut walls, mut drawn, mut has_collision) = (Vec::<Patch>::new(), Vec::new(), false);
    for &(layer, shift) in layers.iter().filter(|(layer, _)| layer.name() == "layer") {
        let is_collision = is_named(layer, collision);
        if is_collision && shift.iter().any(|shift| shift.fract() != 0.0) {
            return Err(layer.error("the collision layer's offset is not a whole number of tiles"));
        }
        let patches = patches(layer, is_infinite, shift.map(|shift| shift as i64))?;
        drawn.extend(patches.iter().map(|patch| patch.extent));
        walls.extend(patches.into_iter().filter(|_| is_collision));
        has_collision |= is_collision;
    }
    if !has_collision {
        return Err(no_collision_layer(map, layers, collision));
    }
    if !is_infinite {
        let size = [map.required::<u32>("width")?, map.required("height")?];
        drawn = vec![Extent::new([0, 0], size.map(i64::from))];
    }
    let Some(&first) = drawn.first() else { return Err(map.error("it has no tiles")) };
    let extent = drawn.iter().copied().fold(first, Extent::union);
    let size = extent.size().map_err(|problem| map.error(problem))?;
    let area = |&Extent { min, max }: &Extent| (max[0] - min[0]) * (max[1] - min[1]);
    if walls.iter().map(|patch| area(&patch.extent)).chain(drawn.iter().map(area)).sum::<i64>()
        > 8 * MAX_TILES
    {
        return Err(map.error(format!("its layers hold over {} tiles", 8 * MAX_TILES)));
    }

    let place = |tile: [i64; 2]| {
        let is_inside =
            (0..2).all(|axis| (extent.min[axis]..extent.max[axis]).contains(&tile[axis]));
        is_inside.then(|| [0, 1].map(|axis| (tile[axis] - extent.min[axis]) as i32))
    };
    let (mut is_wall, mut floor) = (Bits::new(size), Bits::new(size));
    for patch in &walls {
        patch.filled()?.filter_map(place).for_each(|place| is_wall.set(place));
    }
    for Extent { min, max } in drawn {
        let tiles = (min[1]..max[1]).flat_map(|y| (min[0]..max[0]).map(move |x| [x, y]));
        tiles.filter_map(place).filter(|&it| !is_wall.get(it)).for_each(|it| floor.set(it));
    }
    Ok((extent, floor))
}

fn is_named(layer: Element<'_>, name: &str) -> bool {
    layer.text("name").unwrap_or_default().trim().to_lowercase() == name.trim().to_lowercase()
}

fn no_collision_layer(map: Element<'_>, layers: &[Layer<'_>], collision: &str) -> MapError {
    if let Some((layer, _)) = layers.iter().find(|(layer, _)| is_named(*layer, collision)) {
        return layer.error(format!("`{collision}` is an object layer, and must be a tile layer"));
    }
    let tile_layers = layers.iter().filter(|(layer, _)| layer.name() == "layer").take(20);
    let names = tile_layers.map(|(layer, _)| format!("`{:.40}`", layer.text("name").unwrap_or("")));
    let problem = format!(
        "it has no tile layer named `{collision}`: add one, or set `world.collision_layer` to one of \
         its own ({})",
        Vec::from_iter(names).join(", ")
    );
    MapError::new(map.file, problem)
}
