//! Bakes a navmesh with Recast's method: triangles become voxels, the walkable ones become regions, and those become polygons.

use glam::DVec3;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rerecast::{
    Aabb3d, AreaType, CompactHeightfield, DetailNavmesh, Heightfield, HeightfieldBuilder,
    PolygonNavmesh,
};
use worldmesh_base::geometry::{Point, Rect, grains, units};

use super::hints::vector_to;
use super::holes::outlines_without_holes;
use super::{Extent, Walker, extent_of, widen};
use crate::{Door, Footing, Mesh, Obstacles, Polygon, side};

/// A cell's side is half a walker's radius, and its height a third of that radius.
const RADIUS_CELLS: u16 = 2;
const MAX_CELLS: i64 = 4096 * 4096;
const MAX_SIDE_CELLS: i64 = 16_384;
const MAX_LAYERS: f64 = 60_000.0;
/// The cells that all triangles cover, which the bake's time goes by.
const MAX_COVERED_CELLS: f64 = 400e6;
/// Recast numbers the solid runs of voxels with 24 bits.
const MAX_SPANS: usize = (1 << 24) - 1;
/// Regions end at the lines of a grid with squares of so many cells, which bounds the size of a polygon.
const SQUARE_CELLS: u16 = 96;
/// Recast's areas 1 to 4 tell neighbouring squares apart. Each door has one of the rest.
const FIRST_DOOR_AREA: u8 = 5;
const MAX_DOORS: usize = 250;

/// The rest are Recast's usual settings, in cells.
const LEAST_ISLAND: u16 = 8 * 8;
const LEAST_REGION: u16 = 20 * 20;
const CORNERS: u16 = 6;
const HEIGHT_SAMPLES_APART: f32 = 6.0;

/// Where the voxels lie. A cell's side is whole grains, so the corners of polygons are exact.
struct Grid {
    corner: Footing,
    side: i32,
    layer: f64,
    /// In units, along the world's axes.
    size: DVec3,
}

impl Grid {
    fn around(level: &Obstacles, walker: Walker) -> Result<Self, String> {
        let mut extent = None;
        for &vertex in &level.vertices {
            widen(&mut extent, extent_of(vertex));
        }
        let (area, [low, high]) =
            extent.filter(|_| !level.triangles.is_empty()).ok_or("it has no triangles to bake")?;
        let side = grains(walker.radius / f64::from(RADIUS_CELLS));
        let layer = walker.radius / 3.0;
        let [x, y] = [area.min.x, area.min.y].map(|grains| (grains.div_euclid(side) - 1) * side);
        let [across, along] =
            [area.max.x - x, area.max.y - y].map(|grains| i64::from(grains / side + 2));
        let height = units(high - low) + layer + walker.height;
        if across.max(along) > MAX_SIDE_CELLS
            || across * along > MAX_CELLS
            || height / layer > MAX_LAYERS
        {
            return Err(format!(
                "its bake would take {across} by {along} cells and {:.0} layers, over the limit of {MAX_SIDE_CELLS} a side, \
                 {MAX_CELLS} in all and {MAX_LAYERS} layers. Leave distant scenery out of the bake",
                height / layer
            ));
        }
        // Half a layer down, so that floors at round heights are not at the mercy of rounding.
        let corner = Footing { point: Point { x, y }, z: low - grains(layer / 2.0) };
        Ok(Self {
            corner,
            side,
            layer,
            size: DVec3::new(across as f64 * units(side), along as f64 * units(side), height),
        })
    }

    fn layers_in(&self, length: f64) -> u16 {
        (length / self.layer).round() as u16
    }

    /// In Recast's axes, from the grid's corner.
    fn local(&self, vertex: Footing) -> [f32; 3] {
        let DVec3 { x, y, z } = vector_to(vertex) - vector_to(self.corner);
        [x as f32, z as f32, y as f32]
    }

    fn in_world(&self, [x, height, y]: [f32; 3]) -> Footing {
        let Footing { point, z } = self.corner;
        let point = Point { x: point.x + grains(x.into()), y: point.y + grains(y.into()) };
        Footing { point, z: z + grains(height.into()) }
    }

    fn cell_corner(&self, x: u16, y: u16) -> Point {
        let Point { x: left, y: top } = self.corner.point;
        Point { x: left + i32::from(x) * self.side, y: top + i32::from(y) * self.side }
    }
}

fn failure(error: impl std::fmt::Display) -> String {
    format!("it is too intricate to bake: {error}")
}

/// It shows its progress if the standard error is a terminal.
pub fn bake(name: &str, level: &Obstacles, doors: &[Door], walker: Walker) -> Result<Mesh, String> {
    let grid = Grid::around(level, walker)?;
    check_doors(doors, &grid, walker)?;
    let style =
        ProgressStyle::with_template("Baking {prefix}  {bar:30} {msg}").expect("it is valid");
    let progress = ProgressBar::new(100).with_style(style).with_prefix(name.to_owned());
    let progress = progress.with_finish(ProgressFinish::AndClear).with_message("voxels");
    let reach = |percent, next: &'static str| {
        progress.set_position(percent);
        progress.set_message(next);
    };

    let mut solid =
        voxels(level, &grid, walker, |share| progress.set_position((share * 30.0) as u64))?;
    reach(30, "floors");
    let [height, climb] = [walker.height, walker.climb].map(|length| grid.layers_in(length));
    solid.filter_low_hanging_walkable_obstacles(climb);
    solid.filter_ledge_spans(height, climb);
    solid.filter_walkable_low_height_spans(height);
    let mut floors = solid.into_compact(height, climb).map_err(failure)?;
    floors.erode_walkable_area(RADIUS_CELLS);
    mark_areas(&mut floors, &grid, doors, walker);

    reach(50, "regions");
    floors.build_distance_field();
    floors.build_regions(0, LEAST_ISLAND, LEAST_REGION).map_err(failure)?;
    reach(75, "polygons");
    let contours = outlines_without_holes(&mut floors).map_err(failure)?;
    let outlines = contours.into_polygon_mesh(CORNERS).map_err(failure)?;
    if outlines.polygon_count() == 0 {
        return Err(format!(
            "it has no floor: nothing in it is level and wide enough for a walker with a radius of {}, and has {} units of headroom",
            walker.radius, walker.height
        ));
    }
    reach(85, "heights");
    let apart = HEIGHT_SAMPLES_APART * floors.cell_size;
    let detail =
        DetailNavmesh::new(&outlines, &floors, apart, floors.cell_height).map_err(failure)?;
    let mut polygons = Vec::from_iter(
        (0..outlines.polygon_count()).map(|it| polygon(it, &outlines, &detail, &grid)),
    );
    for vertex in polygons.iter_mut().flat_map(|polygon| &mut polygon.vertices) {
        settle(vertex, level, &grid, walker);
    }
    number_islands(&mut polygons);
    Mesh::try_from(in_order_of_place(polygons, &grid)).map_err(failure)
}

fn voxels(
    level: &Obstacles,
    grid: &Grid,
    walker: Walker,
    progress: impl Fn(f64),
) -> Result<Heightfield, String> {
    let corners_of = |triangle: &[u32; 3]| triangle.map(|vertex| level.vertices[vertex as usize]);
    let cell = units(grid.side);
    let covered_by = |triangle| {
        let [a, b, c] = corners_of(triangle).map(|corner| vector_to(corner).truncate() / cell);
        (b - a).perp_dot(c - a).abs() / 2.0 + a.distance(b) + b.distance(c) + 1.0
    };
    let total: f64 = level.triangles.iter().map(covered_by).sum();
    if total > MAX_COVERED_CELLS {
        return Err(format!(
            "its triangles together cover {total:.0} cells, over the limit of {MAX_COVERED_CELLS}"
        ));
    }
    let max = [grid.size.x, grid.size.z, grid.size.y].map(|length| length as f32);
    let aabb = Aabb3d { min: [0.0; 3].into(), max: max.into() };
    let builder =
        HeightfieldBuilder { aabb, cell_size: cell as f32, cell_height: grid.layer as f32 };
    let mut solid = builder.build().map_err(failure)?;
    let mut covered = 0.0;
    for triangle in &level.triangles {
        let corners = corners_of(triangle);
        let [a, b, c] = corners.map(vector_to);
        // A slope of just the limit counts, although its corners have been rounded.
        let is_level =
            (c - a).cross(b - a).normalize_or_zero().z >= (walker.slope + 0.1).to_radians().cos();
        let area = if is_level { AreaType::DEFAULT_WALKABLE } else { AreaType::NOT_WALKABLE };
        let corners = corners.map(|corner| grid.local(corner).into());
        solid.rasterize_triangle(corners, area, grid.layers_in(walker.climb)).map_err(failure)?;
        if solid.allocated_spans.len() > MAX_SPANS {
            return Err(format!("its surfaces, one above another, fill over {MAX_SPANS} cells"));
        }
        covered += covered_by(triangle);
        progress(covered / total);
    }
    Ok(solid)
}

fn mark_areas(floors: &mut CompactHeightfield, grid: &Grid, doors: &[Door], walker: Walker) {
    let mut mark = |x: u16, y: u16, heights: [i32; 2], area: u8| {
        let Some(cell) = floors.get_cell_at(x, y).filter(|_| x < floors.width) else { return };
        for span in cell.index_range() {
            let z = grid.corner.z + grains(f64::from(floors.spans[span].y) * grid.layer);
            if floors.areas[span].is_walkable() && (heights[0]..=heights[1]).contains(&z) {
                floors.areas[span] = AreaType(area);
            }
        }
    };
    let cells_in = |area: Rect| {
        let Point { x: left, y: top } = grid.corner.point;
        let cell = |grains: i32| (grains / grid.side).clamp(0, MAX_SIDE_CELLS as i32) as u16;
        let across = cell(area.min.x - left)..=cell(area.max.x - left);
        (cell(area.min.y - top)..=cell(area.max.y - top))
            .flat_map(move |y| across.clone().map(move |x| (x, y)))
    };
    let whole = Rect {
        min: grid.corner.point,
        max: grid.corner.point.shifted(grid.size.truncate().as_vec2()),
    };
    for (x, y) in cells_in(whole) {
        mark(
            x,
            y,
            [i32::MIN, i32::MAX],
            1 + (x / SQUARE_CELLS % 2 + y / SQUARE_CELLS % 2 * 2) as u8,
        );
    }
    for (number, door) in (FIRST_DOOR_AREA..=u8::MAX).zip(doors) {
        for (area, heights) in closed_by(door, grid, walker) {
            for (x, y) in cells_in(area) {
                mark(x, y, heights, number);
            }
        }
    }
}

/// Where the voxels lie on which a walker would touch the door.
fn closed_by(door: &Door, grid: &Grid, walker: Walker) -> Vec<Extent> {
    let [height, layer] = [walker.height, grid.layer].map(grains);
    let closed = |&(area, [low, high]): &Extent| {
        // A flat door lies in its floor, whose voxels are a little higher. A tall one may reach up to the next floor.
        let top = if high - low < height { high + 2 * layer } else { high - layer };
        (area.grown(grains(walker.radius)), [low - height + 2 * layer, top])
    };
    door.leaves.iter().map(closed).collect()
}

/// A cell belongs to one door. That does no harm where two only meet, as the leaves of a gate do.
fn check_doors(doors: &[Door], grid: &Grid, walker: Walker) -> Result<(), String> {
    if doors.len() > MAX_DOORS {
        return Err(format!("it has {} doors, over the limit of {MAX_DOORS}", doors.len()));
    }
    let closed = Vec::from_iter(doors.iter().map(|door| closed_by(door, grid, walker)));
    let covers = |(a, [a_low, a_high]): Extent, (b, [b_low, b_high]): Extent| {
        let shared = a.overlap(b).filter(|_| a_low <= b_high && b_low <= a_high);
        shared.is_some_and(|shared| 2.0 * shared.area() > a.area().min(b.area()))
    };
    for (first, second) in
        (0..doors.len()).flat_map(|second| (0..second).map(move |first| (first, second)))
    {
        if closed[first].iter().any(|&a| closed[second].iter().any(|&b| covers(a, b))) {
            let [first, second] = [first, second].map(|door| &doors[door].name);
            return Err(format!(
                "the doors `{first:.60}` and `{second:.60}` close the same floor: move them apart"
            ));
        }
    }
    Ok(())
}

fn polygon(
    number: usize,
    outlines: &PolygonNavmesh,
    detail: &DetailNavmesh,
    grid: &Grid,
) -> Polygon {
    let slots = number * usize::from(CORNERS)..(number + 1) * usize::from(CORNERS);
    let corners =
        outlines.polygons[slots.clone()].iter().take_while(|&&it| it != PolygonNavmesh::NO_INDEX);
    let corners = Vec::from_iter(corners.map(|&it| outlines.vertices[usize::from(it)]));
    let surface = &detail.meshes[number];
    let vertices = detail
        .vertices
        .iter()
        .skip(surface.base_vertex_index as usize)
        .take(surface.vertex_count as usize);
    let mut vertices = Vec::from_iter(vertices.map(|vertex| grid.in_world(vertex.to_array())));
    for (vertex, corner) in vertices.iter_mut().zip(&corners) {
        vertex.point = grid.cell_corner(corner.x, corner.z);
    }

    // Recast's corners run the other way round.
    let count = corners.len();
    vertices[..count].reverse();
    let beyond =
        |corner: usize| outlines.polygon_neighbors[slots.start + (2 * count - 2 - corner) % count];
    let neighbours =
        (0..count).map(beyond).map(|it| (it != PolygonNavmesh::NO_CONNECTION).then_some(it.into()));
    let triangles = detail.triangles.iter().skip(surface.base_triangle_index as usize);
    let triangles = triangles.take(surface.triangle_count as usize).filter_map(|triangle| {
        let [a, b, c] = triangle.map(|vertex| {
            if usize::from(vertex) < count { count as u8 - 1 - vertex } else { vertex }
        });
        let [first, second, third] = [a, b, c].map(|vertex| vertices[usize::from(vertex)].point);
        let turn = side(first, second, third);
        (turn != 0).then_some(if turn > 0 { [a, b, c] } else { [a, c, b] })
    });
    Polygon {
        triangles: triangles.collect(),
        neighbours: neighbours.collect(),
        vertices,
        door: outlines.areas[number].0.checked_sub(FIRST_DOOR_AREA).map(u16::from),
        ..Polygon::default()
    }
}

/// Voxels lie up to two layers too high, so each vertex is dropped onto the level's own surface.
fn settle(vertex: &mut Footing, level: &Obstacles, grid: &Grid, walker: Walker) {
    let top = vertex.z + grains(grid.layer);
    let depth = grains(3.0 * grid.layer + walker.climb);
    if let Some(share) =
        level.first_hit(Footing { z: top, ..*vertex }, Footing { z: top - depth, ..*vertex })
    {
        vertex.z = top - (share * depth as f32).round() as i32;
    }
}

fn number_islands(polygons: &mut [Polygon]) {
    let mut is_reached = vec![false; polygons.len()];
    let mut islands = Vec::new();
    for first in 0..polygons.len() {
        let mut island = Vec::new();
        let mut waiting = vec![first];
        while let Some(number) = waiting.pop() {
            if !std::mem::replace(&mut is_reached[number], true) {
                island.push(number);
                waiting.extend(polygons[number].neighbours.iter().flatten().map(|&it| it as usize));
            }
        }
        if !island.is_empty() {
            islands.push(island);
        }
    }
    islands.sort_by_cached_key(|island| -island.iter().map(|&it| polygons[it].area()).sum::<i64>());
    for (rank, island) in (0..).zip(islands) {
        for number in island {
            polygons[number].island = rank;
        }
    }
}

/// So that each chunk that a client is sent has polygons that lie together.
fn in_order_of_place(polygons: Vec<Polygon>, grid: &Grid) -> Vec<Polygon> {
    let square_side = i32::from(SQUARE_CELLS) * grid.side;
    let mut numbered = Vec::from_iter(polygons.into_iter().enumerate());
    numbered.sort_by_cached_key(|(_, polygon)| {
        let Point { x, y } = polygon.bounds().centre();
        [y - grid.corner.point.y, x - grid.corner.point.x].map(|grains| grains / square_side)
    });
    let mut numbers = vec![0; numbered.len()];
    for (new, &(old, _)) in (0..).zip(&numbered) {
        numbers[old] = new;
    }
    for (_, polygon) in &mut numbered {
        for neighbour in polygon.neighbours.iter_mut().flatten() {
            *neighbour = numbers[*neighbour as usize];
        }
    }
    numbered.into_iter().map(|(_, polygon)| polygon).collect()
}
