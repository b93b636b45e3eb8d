//! One Tiled map. Any tile or shape on its collision layers is a wall. Images are never opened.

use std::path::Path;

use glam::DVec2;

use super::element::Element;
use super::layer::{Patch, patches};
use super::objects::{DrawnObject, TilesetCache};
use super::outline::Outline;
use super::project::Classes;
use super::projection::Projection;
use super::{Extent, MAX_OBJECTS, MAX_TILES, MapError, MapOptions, Part, element, name_of};
use crate::Bits;

pub struct TiledMap {
    pub part: Part,
    pub projection: Projection,
    /// See [`Projection::indent`].
    pub indent: f64,
}

#[derive(Clone, Copy)]
struct Layer<'a> {
    element: Element<'a>,
    /// Its offset, in tiles.
    shift: DVec2,
    /// It has the collision layer's name, or is in a group that has.
    is_collision: bool,
}

pub fn read(
    source: (&Path, &str),
    options: MapOptions<'_>,
    classes: &Classes,
) -> Result<TiledMap, MapError> {
    let (file, _) = source;
    element::parse(source, "map", |map| {
        let pixels = [map.required::<u32>("tilewidth")?, map.required("tileheight")?];
        let is_isometric = match map.text("orientation").unwrap_or("orthogonal") {
            _ if pixels.contains(&0) => return Err(map.error("its tiles have no size")),
            "orthogonal" => false,
            "isometric" => true,
            other => return Err(map.error(format!("a {other:.20} map is no grid of squares"))),
        };
        let projection = Projection { pixels, is_isometric };
        let mut layers = Vec::new();
        let root = Layer { element: map, shift: DVec2::ZERO, is_collision: false };
        gather_layers(root, projection, options.collision_layer, &mut layers)?;
        let mut stock = TilesetCache::of(map, projection, classes)?;
        if !layers.iter().any(|layer| layer.is_collision) {
            return Err(no_collision_layer(map, &layers, options.collision_layer));
        }

        let mut objects = Vec::new();
        let mut outlines = Vec::new();
        for layer in layers.iter().filter(|layer| layer.element.name() == "objectgroup") {
            if layer.is_collision {
                check_contents(layer.element)?;
            }
            for element in layer.element.all("object") {
                if objects.len() == MAX_OBJECTS {
                    return Err(element.error(format!("there are over {MAX_OBJECTS} objects")));
                }
                let DrawnObject { object, bounds: [min, max], outline, shapeless } =
                    stock.read_object(element, layer.shift, objects.len())?;
                if let Some(what) = shapeless.filter(|_| layer.is_collision) {
                    return Err(element.error(format!(
                        "object {} on a collision layer is {what}, and so cannot be a wall: move it to another layer",
                        object.id
                    )));
                }
                objects.push((object, [min.x, min.y, max.x, max.y]));
                outlines.extend(layer.is_collision.then_some(outline));
            }
        }
        let (extent, floor) = read_floor(map, &layers, &outlines)?;
        let origin = extent.min.map(|corner| corner.clamp(-(1 << 30), 1 << 30) as i32);
        Ok(TiledMap {
            part: Part { name: name_of(file), offset: [0, 0], origin, floor, objects },
            projection,
            indent: projection.indent(map.optional("height")?.unwrap_or(0)),
        })
    })
}

fn gather_layers<'a>(
    group: Layer<'a>,
    projection: Projection,
    collision: &str,
    layers: &mut Vec<Layer<'a>>,
) -> Result<(), MapError> {
    for element in group.element.children() {
        if matches!(element.name(), "properties" | "tileset" | "editorsettings") {
            continue;
        }
        let offset = DVec2::new(element.number("offsetx")?, element.number("offsety")?);
        let shift = group.shift + projection.screen_to_tiles(offset);
        let layer = Layer {
            element,
            shift: shift.clamp(DVec2::splat(-1e9), DVec2::splat(1e9)),
            is_collision: group.is_collision || is_named(element, collision),
        };
        match element.name() {
            "group" => gather_layers(layer, projection, collision, layers)?,
            "layer" | "objectgroup" => layers.push(layer),
            other if layer.is_collision => {
                return Err(element.error(format!(
                    "walls cannot be read from the {other} `{:.40}`: draw them with tiles or objects",
                    element.text("name").unwrap_or_default()
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// An infinite map reaches as far as the chunks of any of its layers.
fn read_floor(
    map: Element<'_>,
    layers: &[Layer<'_>],
    outlines: &[Outline],
) -> Result<(Extent, Bits), MapError> {
    let is_infinite = map.text("infinite") == Some("1");
    let mut walls = Vec::<Patch>::new();
    let mut drawn = Vec::new();
    for &Layer { element, shift, is_collision } in layers {
        if element.name() != "layer" {
            continue;
        }
        if is_collision && shift.fract() != DVec2::ZERO {
            return Err(
                element.error("the collision layer's offset is not a whole number of tiles")
            );
        }
        let patches = patches(element, is_infinite, shift.to_array().map(|shift| shift as i64))?;
        drawn.extend(patches.iter().map(|patch| patch.extent));
        walls.extend(patches.into_iter().filter(|_| is_collision));
    }
    if !is_infinite {
        let size = [map.required::<u32>("width")?, map.required("height")?];
        drawn = vec![Extent::new([0, 0], size.map(i64::from))];
    }
    let Some(&first) = drawn.first() else { return Err(map.error("it has no tiles")) };
    let extent = drawn.iter().copied().fold(first, Extent::union);
    let size = extent.size().map_err(|problem| map.error(problem))?;
    let area = |&Extent { min, max }: &Extent| (max[0] - min[0]) * (max[1] - min[1]);
    let tiles: i64 = walls.iter().map(|patch| &patch.extent).chain(&drawn).map(area).sum();
    if tiles + outlines.iter().map(|outline| outline.cost(extent)).sum::<i64>() > 8 * MAX_TILES {
        return Err(map.error(format!("its layers hold over {} tiles", 8 * MAX_TILES)));
    }

    let place = |tile: [i64; 2]| {
        let is_inside =
            (0..2).all(|axis| (extent.min[axis]..extent.max[axis]).contains(&tile[axis]));
        is_inside.then(|| [0, 1].map(|axis| (tile[axis] - extent.min[axis]) as i32))
    };
    let mut is_wall = Bits::new(size);
    let mut floor = Bits::new(size);
    for patch in &walls {
        for place in patch.filled()?.filter_map(place) {
            is_wall.set(place);
        }
    }
    for outline in outlines {
        outline.draw(extent, |tile| {
            if let Some(place) = place(tile) {
                is_wall.set(place);
            }
        });
    }
    for Extent { min, max } in drawn {
        let tiles = (min[1]..max[1]).flat_map(|y| (min[0]..max[0]).map(move |x| [x, y]));
        for it in tiles.filter_map(place).filter(|&it| !is_wall.get(it)) {
            floor.set(it);
        }
    }
    Ok((extent, floor))
}

fn is_named(layer: Element<'_>, name: &str) -> bool {
    layer.text("name").unwrap_or_default().trim().to_lowercase() == name.trim().to_lowercase()
}

/// Nothing on a layer of walls may go unread.
fn check_contents(layer: Element<'_>) -> Result<(), MapError> {
    const KNOWN: [&str; 8] =
        ["object", "properties", "ellipse", "capsule", "polygon", "polyline", "point", "text"];
    let mut all = layer.children().chain(layer.all("object").flat_map(|object| object.children()));
    match all.find(|element| !KNOWN.contains(&element.name())) {
        Some(other) => Err(other.error(format!(
            "`{:.40}` on a collision layer is no wall that can be read",
            other.name()
        ))),
        None => Ok(()),
    }
}

fn no_collision_layer(map: Element<'_>, layers: &[Layer<'_>], collision: &str) -> MapError {
    let name = |layer: &Layer<'_>| format!("`{:.40}`", layer.element.text("name").unwrap_or(""));
    let names = layers.iter().take(20).map(name);
    let problem = format!(
        "it has no layer named `{collision}`: add one, or set `world.collision_layer` to one of \
         its own ({})",
        Vec::from_iter(names).join(", ")
    );
    MapError::new(map.file, problem)
}
