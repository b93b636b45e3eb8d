//! A map's objects, with what they inherit from their templates and from their tiles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::DVec2;
use serde_json::{Map, Value};
use worldmesh_base::geometry::Rect;

use super::element::Element;
use super::layer::TILE_BITS;
use super::outline::{Outline, rounded};
use super::project::Classes;
use super::projection::Projection;
use super::{MapError, beside, element, read_text};
use crate::MapObject;

/// Tilesets and templates, of one map.
const MAX_FILES: usize = 1024;

/// What an object is like, wherever it stands. Lengths are in pixels.
#[derive(Default, Clone)]
struct ObjectTraits {
    name: String,
    class: String,
    properties: Map<String, Value>,
    size: DVec2,
    degrees: f64,
    shape: Shape,
    /// For a tile: the point of it that stands at the object's position, in shares of its size.
    anchor: DVec2,
}

#[derive(Default, Clone)]
enum Shape {
    #[default]
    Rectangle,
    Ellipse,
    Capsule,
    Polygon(Vec<DVec2>),
    Polyline(Vec<DVec2>),
    Point,
    Text,
}

pub struct DrawnObject {
    pub object: MapObject,
    /// `bounds` and `outline` are measured in tiles.
    pub bounds: [DVec2; 2],
    pub outline: Outline,
    /// What it is, if it is nothing that could stand in a body's way.
    pub shapeless: Option<&'static str>,
}

struct Tileset {
    first: u32,
    anchor: DVec2,
    tiles: BTreeMap<u32, ObjectTraits>,
}

/// The tilesets of one file, and the templates that it has used so far.
pub struct TilesetCache<'a> {
    projection: Projection,
    classes: &'a Classes,
    tilesets: Vec<Tileset>,
    templates: BTreeMap<PathBuf, ObjectTraits>,
}

/// Reads the file that `element` names, and blames `element` if it cannot be opened.
fn follow<T>(
    (element, name): (Element<'_>, &str),
    root: &'static str,
    read: impl FnOnce(Element<'_>) -> Result<T, MapError>,
) -> Result<T, MapError> {
    let file = beside(element.file, name);
    let text =
        read_text(&file).map_err(|it| element.error(format!("cannot read the {root} {it}")))?;
    element::parse((&file, &text), root, read)
}

impl<'a> TilesetCache<'a> {
    pub fn of(
        root: Element<'_>,
        projection: Projection,
        classes: &'a Classes,
    ) -> Result<Self, MapError> {
        let mut stock =
            Self { projection, classes, tilesets: Vec::new(), templates: BTreeMap::new() };
        for element in root.all("tileset") {
            if stock.tilesets.len() == MAX_FILES {
                return Err(element.error(format!("there are over {MAX_FILES} tilesets")));
            }
            let first = element.required("firstgid")?;
            let read = |tileset: Element<'_>| stock.read_tileset(tileset, first);
            let tileset = match element.text("source") {
                // These are built into Tiled, and are no files.
                Some(name) if name.starts_with(":/") || name.starts_with("qrc:") => read(element)?,
                Some(name) => follow((element, name), "tileset", read)?,
                None => read(element)?,
            };
            stock.tilesets.push(tileset);
        }
        stock.tilesets.sort_by_key(|tileset| tileset.first);
        Ok(stock)
    }

    /// `shift` is its layer's offset in tiles. Old maps have no ids, so `index` stands in.
    pub fn read_object(
        &mut self,
        element: Element<'_>,
        shift: DVec2,
        index: usize,
    ) -> Result<DrawnObject, MapError> {
        let template = element.text("template").map(|name| self.template(element, name));
        let ObjectTraits { name, class, properties, size, degrees, shape, anchor } =
            self.traits(element, template.transpose()?.unwrap_or_default())?;
        let shapeless = match shape {
            Shape::Point => Some("a point"),
            Shape::Text => Some("a text"),
            Shape::Polygon(_) | Shape::Polyline(_) => None,
            _ => (size == DVec2::ZERO).then_some("without a size"),
        };
        let is_closed = !matches!(shape, Shape::Polyline(_));
        let box_corners =
            [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y].map(|it| (it - anchor) * size);
        let place = DVec2::new(element.number("x")?, element.number("y")?);
        let projection = self.projection;
        let in_tiles = |corners: &[DVec2], is_closed| {
            let corner = |&corner| {
                let offset = projection.rotate(projection.object_to_tiles(corner), degrees);
                let corner = shift + projection.object_to_tiles(place) + offset;
                corner.clamp(DVec2::splat(-1e9), DVec2::splat(1e9))
            };
            Outline { corners: corners.iter().map(corner).collect(), is_closed }
        };
        let frame = match &shape {
            Shape::Polygon(corners) | Shape::Polyline(corners) if !corners.is_empty() => {
                in_tiles(corners, is_closed)
            }
            _ => in_tiles(&box_corners, true),
        };
        let bounds = frame.bounds();
        let outline = match shape {
            Shape::Ellipse => in_tiles(&rounded(size, size / 2.0), true),
            Shape::Capsule => {
                in_tiles(&rounded(size, DVec2::splat(size.min_element() / 2.0)), true)
            }
            _ => frame,
        };
        let object = MapObject {
            heights: [0, 0],
            part: String::new(),
            id: element.optional("id")?.unwrap_or(index as u32 + 1),
            properties: self.classes.complete(&class, properties).into_iter().collect(),
            name,
            class,
            area: Rect::of(<_>::default()),
        };
        Ok(DrawnObject { object, bounds, outline, shapeless })
    }

    fn template(&mut self, element: Element<'_>, name: &str) -> Result<ObjectTraits, MapError> {
        let file = beside(element.file, name);
        if self.templates.len() == MAX_FILES && !self.templates.contains_key(&file) {
            return Err(element.error(format!("there are over {MAX_FILES} templates")));
        } else if !self.templates.contains_key(&file) {
            let traits = follow((element, name), "template", |template| {
                let object = template.all("object").next();
                let object = object.ok_or_else(|| template.error("it has no <object>"))?;
                Self::of(template, self.projection, self.classes)?
                    .traits(object, ObjectTraits::default())
            })?;
            self.templates.insert(file.clone(), traits);
        }
        Ok(self.templates[&file].clone())
    }

    /// Its own word outranks its template's, and that its tile's.
    fn traits(
        &self,
        element: Element<'_>,
        mut traits: ObjectTraits,
    ) -> Result<ObjectTraits, MapError> {
        if let Some(tile) = element.optional::<u32>("gid")?.map(|tile| tile & TILE_BITS) {
            let tileset = self.tilesets.iter().rfind(|tileset| tileset.first <= tile);
            let tileset =
                tileset.ok_or_else(|| element.error(format!("no tileset has tile {tile}")))?;
            let mut own = tileset.tiles.get(&(tile - tileset.first)).cloned().unwrap_or_default();
            own.properties.append(&mut traits.properties);
            let class = if traits.class.is_empty() { own.class } else { traits.class };
            traits = ObjectTraits {
                class,
                properties: own.properties,
                anchor: tileset.anchor,
                ..traits
            };
        }
        self.overlay(element, traits)
    }

    fn read_tileset(&self, tileset: Element<'_>, first: u32) -> Result<Tileset, MapError> {
        let usual = if self.projection.is_isometric { "bottomright" } else { "bottomleft" };
        let alignment =
            tileset.text("objectalignment").filter(|&it| it != "unspecified").unwrap_or(usual);
        let share = |low, high| match (alignment.contains(low), alignment.contains(high)) {
            (true, _) => 0.0,
            (_, true) => 1.0,
            _ => 0.5,
        };
        let tile = |tile: Element<'_>| {
            Ok((tile.required("id")?, self.overlay(tile, ObjectTraits::default())?))
        };
        let tiles = tileset.all("tile").map(tile).collect::<Result<_, MapError>>()?;
        let anchor = DVec2::new(share("left", "right"), share("top", "bottom"));
        Ok(Tileset { first, anchor, tiles })
    }

    fn overlay(
        &self,
        element: Element<'_>,
        mut traits: ObjectTraits,
    ) -> Result<ObjectTraits, MapError> {
        if let Some(name) = element.text("name") {
            traits.name = name.into();
        }
        // JSON gives an empty class where XML leaves it out.
        if let Some(class) =
            element.text("class").or(element.text("type")).filter(|it| !it.is_empty())
        {
            traits.class = class.into();
        }
        let ObjectTraits { size, degrees, .. } = &mut traits;
        for (attribute, number) in
            [("width", &mut size.x), ("height", &mut size.y), ("rotation", degrees)]
        {
            if element.text(attribute).is_some() {
                *number = element.number(attribute)?;
            }
        }
        for child in element.children() {
            traits.shape = match child.name() {
                "ellipse" => Shape::Ellipse,
                "capsule" => Shape::Capsule,
                "polygon" => Shape::Polygon(corners_of(child)?),
                "polyline" => Shape::Polyline(corners_of(child)?),
                "point" => Shape::Point,
                "text" => Shape::Text,
                _ => continue,
            };
        }
        traits.properties.extend(self.properties(element)?);
        Ok(traits)
    }

    fn properties(&self, owner: Element<'_>) -> Result<Map<String, Value>, MapError> {
        let all = owner.all("properties").flat_map(|list| list.all("property"));
        all.map(|property| Ok((property.required("name")?, self.value(property)?))).collect()
    }

    /// That of a property, or of an item in a list.
    fn value(&self, property: Element<'_>) -> Result<Value, MapError> {
        Ok(match property.text("type") {
            Some("int" | "object") => property.required::<i64>("value")?.into(),
            Some("float") => property.number("value")?.into(),
            Some("bool") => property.required::<bool>("value")?.into(),
            Some("list") => {
                property.all("item").map(|item| self.value(item)).collect::<Result<_, _>>()?
            }
            Some("class") => {
                let class = property.text("propertytype").unwrap_or_default();
                self.classes.complete(class, self.properties(property)?).into()
            }
            _ => property.text("value").unwrap_or(property.content()).into(),
        })
    }
}

fn corners_of(shape: Element<'_>) -> Result<Vec<DVec2>, MapError> {
    let corner = |pair: &str| {
        let (x, y) = pair.split_once(',')?;
        Some(DVec2::new(x.parse().ok()?, y.parse().ok()?)).filter(|point| point.is_finite())
    };
    let corners = shape.text("points").unwrap_or_default().split_whitespace().map(corner);
    corners.collect::<Option<_>>().ok_or_else(|| shape.error("`points` must be pairs such as 0,32"))
}
