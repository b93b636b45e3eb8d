//! A 3D level: its triangles become a navmesh, and its named nodes become objects.
//!
//! A file's axes (x, y up, z) are the world's (x, height, y). Every vertex is rounded to grains and the triangles are sorted, so the
//! result does not depend on the format or the exporter.

mod bake;
mod cache;
mod gltf;
mod hints;
mod holes;
mod obj;

use std::collections::BTreeMap;
use std::path::Path;

use glam::DVec3;
use serde_json::Value;
use worldmesh_base::geometry::{MAX_COORDINATE, Point, Rect, grains, squared};
use worldmesh_base::table::{Set, Table};

pub use self::gltf::{read_glb, read_gltf};
pub use obj::read_obj;

use super::{MAX_OBJECTS, MapOptions, name_of};
use crate::map::PlacedPart;
use crate::object::flag;
use crate::{Door, Footing, Geometry, Link, Map, MapInternals, MapObject, Mesh, Obstacles};

pub const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_TRIANGLES: usize = 1_000_000;
const MAX_DOOR_UNITS: f64 = 64.0;

/// The one size of body for which a level is baked. Lengths are in units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Walker {
    pub radius: f64,
    pub height: f64,
    pub climb: f64,
    /// In degrees.
    pub slope: f64,
}

/// A file's nodes, each after its parent.
#[derive(Default)]
pub struct Level {
    nodes: Vec<Node>,
    vertices: Set<[i32; 3]>,
    /// Those to be baked. They face the side from which their corners run anticlockwise, in the file's axes.
    triangles: Vec<[u32; 3]>,
    /// With those that are left out.
    triangles_read: usize,
}

struct Node {
    id: u32,
    name: String,
    class: String,
    properties: BTreeMap<String, Value>,
    parent: Option<usize>,
    is_baked: bool,
    origin: Footing,
    /// Around its own triangles.
    extent: Option<Extent>,
}

/// An area, with its lowest and its highest point.
type Extent = (Rect, [i32; 2]);

fn widen(extent: &mut Option<Extent>, (area, [low, high]): Extent) {
    let (known, heights) = extent.get_or_insert((area, [low, high]));
    *known = known.union(area);
    *heights = [heights[0].min(low), heights[1].max(high)];
}

fn extent_of(Footing { point, z }: Footing) -> Extent {
    (Rect::of(point), [z, z])
}

fn in_world(position: DVec3, name: &str) -> Result<Footing, String> {
    if !position.is_finite() {
        return Err(format!("the node `{name:.60}` has a position that is NaN or infinite"));
    } else if position.abs().max_element() > MAX_COORDINATE / 2.0 {
        return Err(format!(
            "the node `{name:.60}` reaches over {} units from the origin",
            MAX_COORDINATE / 2.0
        ));
    }
    Ok(Footing { point: Point::at(position.x, position.z), z: grains(position.y) })
}

/// Blender adds `.001` to the name of a copy, and its OBJ exporter may add the name of the mesh.
fn is_tagged(name: &str, tag: &str) -> bool {
    name.split('-').skip(1).any(|rest| {
        rest.split(|it: char| !it.is_alphabetic())
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case(tag))
    })
}

impl Level {
    /// Returns its place. The triangles that are added next are its own.
    fn add_node(
        &mut self,
        (id, name): (u32, &str),
        properties: BTreeMap<String, Value>,
        parent: Option<usize>,
        origin: DVec3,
    ) -> Result<usize, String> {
        let class = ["class", "type"].iter().find_map(|&key| properties.get(key)?.as_str());
        let class = class.unwrap_or(if is_tagged(name, "door") { "door" } else { "" }).to_owned();
        let is_left_out = properties.get("bake").and_then(flag) == Some(false)
            || is_tagged(name, "nobake")
            || class.eq_ignore_ascii_case("door");
        let is_baked = !is_left_out && parent.is_none_or(|parent| self.nodes[parent].is_baked);
        let origin = in_world(origin, name)?;
        self.nodes.push(Node {
            id,
            name: name.into(),
            class,
            properties,
            parent,
            is_baked,
            origin,
            extent: None,
        });
        Ok(self.nodes.len() - 1)
    }

    /// Call it before they are read.
    fn expect_triangles(&mut self, count: usize) -> Result<(), String> {
        self.triangles_read = self.triangles_read.saturating_add(count);
        if self.triangles_read > MAX_TRIANGLES {
            return Err(format!(
                "it has over {MAX_TRIANGLES} triangles: export only what bodies collide with"
            ));
        }
        Ok(())
    }

    fn add_triangle(&mut self, corners: [DVec3; 3]) -> Result<(), String> {
        let node = self.nodes.last_mut().expect("a node comes before its triangles");
        let mut triangle = [0; 3];
        for (place, corner) in triangle.iter_mut().zip(corners) {
            let corner = in_world(corner, &node.name)?;
            widen(&mut node.extent, extent_of(corner));
            if node.is_baked {
                *place = self.vertices.insert_full(corner.into()).0 as u32;
            }
        }
        let [a, b, c] = triangle;
        if a != b && b != c && c != a {
            self.triangles.push(triangle);
        }
        Ok(())
    }

    fn take_objects(&mut self, part: &str) -> Result<Vec<MapObject>, String> {
        let mut objects = Vec::new();
        while let Some(Node { id, name, class, properties, parent, origin, extent, .. }) =
            self.nodes.pop()
        {
            if let Some((parent, extent)) = parent.zip(extent) {
                widen(&mut self.nodes[parent].extent, extent);
            }
            let (area, heights) = extent.unwrap_or(extent_of(origin));
            if !name.is_empty() || !properties.is_empty() {
                objects.push(MapObject {
                    part: part.into(),
                    id,
                    name,
                    class,
                    area,
                    heights,
                    properties,
                });
            }
        }
        if objects.len() > MAX_OBJECTS {
            return Err(format!(
                "it has over {MAX_OBJECTS} named nodes: join those that are only scenery"
            ));
        }
        objects.reverse();
        Ok(objects)
    }

    fn into_obstacles(self) -> Obstacles {
        let mut sorted = self.vertices.clone();
        sorted.sort_unstable();
        let renumber = |triangle: &[u32; 3]| {
            let place_of = |vertex: u32| {
                sorted.get_index_of(&self.vertices[vertex as usize]).unwrap_or(0) as u32
            };
            let [a, b, c] = triangle.map(place_of);
            [a, b, c].min([b, c, a]).min([c, a, b])
        };
        let mut triangles = Vec::from_iter(self.triangles.iter().map(renumber));
        triangles.sort_unstable();
        triangles.dedup();
        Obstacles::new(sorted.into_iter().map(Footing::from).collect(), triangles)
    }

    pub fn into_map(mut self, file: &Path, options: MapOptions<'_>) -> Result<Map, String> {
        let name = name_of(file);
        let objects = self.take_objects(&name)?;
        let doors = Door::all_among(&objects, grains(MAX_DOOR_UNITS));
        let obstacles = self.into_obstacles();
        let mut warnings = hints::about(&obstacles, options.walker);
        let bake = || bake::bake(&name, &obstacles, &doors, options.walker);
        let mesh = match options.bake_cache {
            Some(folder) => cache::kept_or(folder, (&obstacles, &doors, options.walker), bake),
            None => bake(),
        };
        let mesh = mesh.map_err(|problem| [&[problem], &warnings[..]].concat().join(". "))?;
        let used = Set::from_iter(mesh.polygons().filter_map(|(_, polygon)| polygon.door));
        let idle = (0..).zip(&doors).filter(|(number, _)| !used.contains(number));
        warnings.extend(idle.map(|(_, door)| {
            format!("The door `{:.60}` is on no floor, and so closes nothing", door.name)
        }));
        let walker_height = grains(options.walker.height);
        let links = links_among(&objects, &mesh, walker_height)?;
        let part = PlacedPart { name, area: mesh.bounds(), tile_zero: Point::default() };
        let mut map = Map::bare(Geometry::Mesh(mesh));
        map.parts = vec![part];
        map.objects = objects;
        map.doors = doors;
        map.links = links;
        map.obstacles = obstacles;
        map.walker_height = walker_height;
        map.warnings = warnings;
        Ok(map)
    }
}

/// Each end of a link is the floor that is nearest to its node, and no further from it than `reach`.
fn links_among(objects: &[MapObject], mesh: &Mesh, reach: i32) -> Result<Vec<Link>, String> {
    let by_name = Table::from_iter(objects.iter().map(|object| (object.name.as_str(), object)));
    let end_at = |object: &MapObject| {
        let floor = mesh.nearest(object.spot());
        let node = Footing { point: object.area.centre(), z: object.heights[0] };
        if floor.distance_squared(node) > squared(reach) {
            return Err(format!(
                "the node `{:.60}` is the end of a link, but no floor is near it",
                object.name
            ));
        }
        Ok(floor)
    };
    let mut links = Vec::new();
    for start in objects.iter().filter(|object| object.class.eq_ignore_ascii_case("link")) {
        let end = start.text("to").and_then(|name| by_name.get(name));
        let end = end.ok_or_else(|| {
            format!("the link `{:.60}` needs the name of another node in `to`", start.name)
        })?;
        let link = Link { from: end_at(start)?, to: end_at(end)? };
        links.push(link);
        if !start.is_set("one_way") {
            links.push(Link { from: link.to, to: link.from });
        }
    }
    Ok(links)
}
