//! A map from above. Floors are blue where they are low and yellow where they are high, and those that no walk joins to the
//! largest part are grey. Doors are red, and other objects that have a class are white dots.

use std::path::Path;

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_map::{Floor, Geometry, Map, MapInternals, Mesh};

const LONGEST_SIDE: f64 = 1200.0;

type Colour = [u8; 3];
const WALL: Colour = [24, 26, 33];
const LOW: Colour = [50, 110, 190];
const HIGH: Colour = [240, 215, 110];
const APART: Colour = [105, 108, 116];
const DOOR: Colour = [220, 70, 60];
const MARK: Colour = [255, 255, 255];

pub fn heights_of(mesh: &Mesh) -> [i32; 2] {
    let heights = mesh.polygons().flat_map(|(_, polygon)| &polygon.vertices).map(|vertex| vertex.z);
    heights.fold([i32::MAX, i32::MIN], |[low, high], z| [low.min(z), high.max(z)])
}

/// The largest part is drawn over the others, since those are mostly roofs.
fn level_colour(mesh: &Mesh, [low, high]: [i32; 2], point: Point) -> Colour {
    let top =
        mesh.floors_at(point).max_by_key(|&(number, floor)| (mesh[number].island == 0, floor.z));
    let Some((polygon, floor)) = top.map(|(number, floor)| (&mesh[number], floor)) else {
        return WALL;
    };
    if polygon.door.is_some() {
        return DOOR;
    } else if polygon.island > 0 {
        return APART;
    }
    let share = (floor.z - low) as f32 / (high - low).max(1) as f32;
    [0, 1, 2]
        .map(|part| (f32::from(LOW[part]) * (1.0 - share) + f32::from(HIGH[part]) * share) as u8)
}

pub fn draw(map: &Map, file: &Path) -> anyhow::Result<()> {
    let is_png = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    anyhow::ensure!(is_png, "a picture's name ends in .png");
    let bounds @ Rect { min, max } = map.bounds();
    let scale = LONGEST_SIDE / f64::from((max.x - min.x).max(max.y - min.y));
    let pixel_at = |point: Point| {
        [point.x - min.x, point.y - min.y].map(|grains| (f64::from(grains) * scale) as usize)
    };
    let [width, height] = pixel_at(max).map(|side| side.max(1));
    let colour_at: &dyn Fn(Point) -> Colour = match map.geometry() {
        Geometry::Tiles(terrain) => &|point| if terrain.is_floor_at(point) { LOW } else { WALL },
        Geometry::Mesh(mesh) => {
            let heights = heights_of(mesh);
            &move |point| level_colour(mesh, heights, point)
        }
    };
    let share = |pixel: usize, side: usize| (pixel as f64 + 0.5) / side as f64;
    let row =
        |y| (0..width).map(move |x| colour_at(bounds.point_at(share(x, width), share(y, height))));
    let mut pixels = Vec::from_iter((0..height).flat_map(row));

    let mut fill = |area: Rect, margin: usize, colour| {
        let [[left, top], [right, bottom]] =
            [area.min, area.max].map(|corner| pixel_at(bounds.clamp(corner)));
        for y in top.saturating_sub(margin)..(bottom + margin).min(height) {
            pixels[y * width..][left.saturating_sub(margin)..(right + margin).min(width)]
                .fill(colour);
        }
    };
    for &(area, _) in map.doors().iter().flat_map(|door| &door.leaves) {
        fill(area, 1, DOOR);
    }
    for object in
        map.objects().iter().filter(|it| !it.class.is_empty() && map.door_named(&it.name).is_none())
    {
        fill(Rect::of(object.area.centre()), 4, MARK);
    }
    let mut encoder = png::Encoder::new(std::fs::File::create(file)?, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    Ok(encoder.write_header()?.write_image_data(pixels.as_flattened())?)
}
