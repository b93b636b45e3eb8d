//! A map's objects, with what they inherit from their templates and from their tiles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::DVec2;
use serde_json::Value;

use super::layer::TILE_BITS;
use super::xml::{self, Element};
use super::{MapError, beside, read_text};
use crate::geometry::Rect;
use crate::map::MapObject;

/// Tilesets and templates, of one map.
const MAX_FILES: usize = 1024;

/// What an object is like, wherever it stands. Lengths are in pixels.
#[derive(Default, Clone)]
struct Traits {
    name: String,
    class: String,
    properties: BTreeMap<String, Value>,
    size: DVec2,
    degrees: f64,
    /// A polygon's or a line's corners.
    points: Vec<DVec2>,
    /// For a tile: the point of it that stands at the object's position, in shares of its size.
    anchor: DVec2,
}

struct Tileset {
    first: u32,
    anchor: DVec2,
    tiles: BTreeMap<u32, Traits>,
}

/// The tilesets of one file, and the templates that it has used so far.
pub struct Stock {
    is_isometric: bool,
    tilesets: Vec<Tileset>,
    templates: BTreeMap<PathBuf, Traits>,
}

/// Reads the file that `element` names, and blames `element` if it cannot be opened.
fn follow<T>(
    (element, name): (Element<'_>, &str),
    root: &str,
    read: impl FnOnce(Element<'_>) -> Result<T, MapError>,
) -> Result<T, MapError> {
    let file = beside(element.file, name);
    let text =
        read_text(&file).map_err(|it| element.error(format!("cannot read the {root} {it}")))?;
    xml::parse((&file, &text), root, read)
}

impl Stock {
    pub fn of(root: Element<'_>, is_isometric: bool) -> Result<Self, MapError> {
        let mut tilesets = Vec::new();
        for element in root.all("tileset") {
            let first = element.required("firstgid")?;
            let read = |tileset: Element<'_>| read_tileset(tileset, first, is_isometric);
            tilesets.push(match element.text("source") {
                _ if tilesets.len() == MAX_FILES => {
                    return Err(element.error(format!("there are over {MAX_FILES} tilesets")));
                }
                Some(name) if name.ends_with(".tsj") || name.ends_with(".json") => {
                    return Err(
                        element.error(format!("save the tileset {name} as .tsx, not as JSON"))
                    );
                }
                Some(name) => follow((element, name), "tileset", read)?,
                None => read(element)?,
            });
        }
        tilesets.sort_by_key(|tileset| tileset.first);
        Ok(Self { is_isometric, tilesets, templates: BTreeMap::new() })
    }

    /// With its corners, in pixels. Old maps have no ids, so `index` stands in.
    pub fn read_object(
        &mut self,
        element: Element<'_>,
        part: &str,
        index: usize,
    ) -> Result<(MapObject, [f64; 4]), MapError> {
        let template = element.text("template").map(|name| self.template(element, name));
        let Traits { name, class, properties, size, degrees, mut points, anchor } =
            self.traits(element, template.transpose()?.unwrap_or_default())?;
        if points.is_empty() {
            let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE];
            points.extend(corners.map(|corner| (corner - anchor) * size));
        }
        let (at, turn) = (
            DVec2::new(element.number("x")?, element.number("y")?),
            DVec2::from_angle(degrees.to_radians()),
        );
        let points = points.iter().map(|&point| at + turn.rotate(point));
        let (min, max) =
            points.fold((DVec2::MAX, DVec2::MIN), |(min, max), it| (min.min(it), max.max(it)));
        let (id, area) =
            (element.optional("id")?.unwrap_or(index as u32 + 1), Rect::of(<_>::default()));
        let object = MapObject { part: part.into(), id, name, class, area, properties };
        Ok((object, [min.x, min.y, max.x, max.y]))
    }

    fn template(&mut self, element: Element<'_>, name: &str) -> Result<Traits, MapError> {
        let file = beside(element.file, name);
        if self.templates.len() == MAX_FILES && !self.templates.contains_key(&file) {
            return Err(element.error(format!("there are over {MAX_FILES} templates")));
        } else if !self.templates.contains_key(&file) {
            let traits = follow((element, name), "template", |template| {
                let object = template.all("object").next();
                let object = object.ok_or_else(|| template.error("it has no <object>"))?;
                Self::of(template, self.is_isometric)?.traits(object, Traits::default())
            })?;
            self.templates.insert(file.clone(), traits);
        }
        Ok(self.templates[&file].clone())
    }

    /// Its own word outranks its template's, and that its tile's.
    fn traits(&self, element: Element<'_>, mut traits: Traits) -> Result<Traits, MapError> {
        if let Some(tile) = element.optional::<u32>("gid")?.map(|tile| tile & TILE_BITS) {
            let tileset = self.tilesets.iter().rfind(|tileset| tileset.first <= tile);
            let tileset =
                tileset.ok_or_else(|| element.error(format!("no tileset has tile {tile}")))?;
            let mut own = tileset.tiles.get(&(tile - tileset.first)).cloned().unwrap_or_default();
            own.properties.append(&mut traits.properties);
            let class = if traits.class.is_empty() { own.class } else { traits.class };
            traits = Traits { class, properties: own.properties, anchor: tileset.anchor, ..traits };
        }
        overlay(element, traits)
    }
}

fn read_tileset(tileset: Element<'_>, first: u32, is_isometric: bool) -> Result<Tileset, MapError> {
    let alignment = tileset.text("objectalignment").filter(|&it| it != "unspecified");
    let alignment = alignment.unwrap_or(if is_isometric { "bottomright" } else { "bottomleft" });
    let share = |low, high| match (alignment.contains(low), alignment.contains(high)) {
        (true, _) => 0.0,
        (_, true) => 1.0,
        _ => 0.5,
    };
    let tile = |tile: Element<'_>| Ok((tile.required("id")?, overlay(tile, Traits::default())?));
    let tiles = tileset.all("tile").map(tile).collect::<Result<_, MapError>>()?;
    Ok(Tileset { first, anchor: DVec2::new(share("left", "right"), share("top", "bottom")), tiles })
}

fn overlay(element: Element<'_>, mut traits: Traits) -> Result<Traits, MapError> {
    let Traits { name, class, size, degrees, .. } = &mut traits;
    element.text("name").into_iter().for_each(|own| *name = own.into());
    element.text("class").or(element.text("type")).into_iter().for_each(|own| *class = own.into());
    for (attribute, number) in
        [("width", &mut size.x), ("height", &mut size.y), ("rotation", degrees)]
    {
        if element.text(attribute).is_some() {
            *number = element.number(attribute)?;
        }
    }
    if let Some(shape) = element.all("polygon").chain(element.all("polyline")).next() {
        let point = |pair: &str| {
            let (x, y) = pair.split_once(',')?;
            Some(DVec2::new(x.parse().ok()?, y.parse().ok()?)).filter(|point| point.is_finite())
        };
        let points = shape.text("points").unwrap_or_default().split_whitespace().map(point);
        let points = points.collect::<Option<_>>();
        traits.points = points.ok_or_else(|| shape.error("`points` must be pairs such as 0,32"))?;
    }
    traits.properties.extend(properties(element)?);
    Ok(traits)
}

fn properties(owner: Element<'_>) -> Result<Vec<(String, Value)>, MapError> {
    let read = |property: Element<'_>| {
        let value = match property.text("type") {
            Some("int" | "object") => property.required::<i64>("value")?.into(),
            Some("float") => property.number("value")?.into(),
            Some("bool") => property.required::<bool>("value")?.into(),
            Some("class") => properties(property)?.into_iter().collect(),
            _ => property.text("value").unwrap_or(property.content()).into(),
        };
        Ok((property.required("name")?, value))
    };
    owner.all("properties").flat_map(|list| list.all("property")).map(read).collect()
}
