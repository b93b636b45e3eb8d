//! Files with a problem on each line: Moving AI's scenarios for tiles, and pairs of positions for a level.

use std::path::Path;

use worldmesh_base::geometry::Point;
use worldmesh_map::{Floor, Spot, Terrain};

const MAX_FILE_BYTES: u64 = 64 << 20;
const COLUMNS: &str = "bucket, map, width, height, start x, start y, goal x, goal y and length";

fn read_lines<P>(
    file: &Path,
    read_line: impl Fn(&str) -> Result<P, String>,
) -> Result<Vec<P>, String> {
    let name = file.display();
    let text = worldmesh_base::text::read(file, MAX_FILE_BYTES);
    let text = text.map_err(|error| format!("{name}: {error}"))?;
    let lines = (1..).zip(text.lines().map(str::trim));
    let lines = lines.filter(|(_, line)| {
        !line.is_empty() && !line.starts_with('#') && !line.to_lowercase().starts_with("version")
    });
    let read = |(number, line)| {
        read_line(line).map_err(|problem| format!("{name}, line {number}: {problem}"))
    };
    let problems = lines.map(read).collect::<Result<Vec<_>, _>>()?;
    if problems.is_empty() { Err(format!("{name}: it has no problems")) } else { Ok(problems) }
}

/// Each line begins `x y z x y z`, in the level's own axes.
pub fn read_level_problems(file: &Path) -> Result<Vec<[Spot; 2]>, String> {
    read_lines(file, |line| {
        let number = |word: &str| {
            let number = word.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| format!("`{word:.20}` is no number"))
        };
        let numbers = line.split_whitespace().take(6).map(number).collect::<Result<Vec<_>, _>>()?;
        let (&[from, to], _) = numbers.as_chunks() else {
            return Err("expected x, y and z of the start, and of the goal".into());
        };
        Ok([from, to].map(|[x, y, z]| Spot::new(Point::at(x, z), y as f32)))
    })
}

/// From the middle of one tile to that of another.
#[derive(Debug, Clone, Copy)]
pub struct Problem {
    pub from: Point,
    pub to: Point,
    /// In tiles, as the file gives it.
    pub length: f64,
}

impl Problem {
    pub fn read_all(file: &Path, terrain: &Terrain) -> Result<Vec<Self>, String> {
        read_lines(file, |line| Self::read(line, terrain))
    }

    /// From the right, since the map's name may have spaces.
    fn read(line: &str, terrain: &Terrain) -> Result<Self, String> {
        let words = Vec::from_iter(line.split_whitespace());
        let [_, _, .., width, height, from_x, from_y, to_x, to_y, length] = words[..] else {
            return Err(format!("expected {COLUMNS}"));
        };
        let whole =
            |word: &str| word.parse().map_err(|_| format!("`{word:.20}` is no whole number"));
        let [width, height]: [i32; 2] = [whole(width)?, whole(height)?];
        if let [own_width, own_height] = terrain.floor.size()
            && [width, height] != [own_width, own_height]
        {
            return Err(format!(
                "it is for a map of {width} by {height} tiles, and this one has {own_width} by {own_height}"
            ));
        }
        let point = |x, y| match [whole(x)?, whole(y)?] {
            [x, y] if (0..width).contains(&x) && (0..height).contains(&y) => {
                Ok(terrain.centre_of([x, y]))
            }
            [x, y] => Err(format!("{x}, {y} lies outside the map")),
        };
        let length = length.parse().map_err(|_| format!("`{length:.20}` is no length"))?;
        Ok(Self { from: point(from_x, from_y)?, to: point(to_x, to_y)?, length })
    }
}

/// In tiles, from the middle of the first.
pub fn length_of(terrain: &Terrain, from: Point, path: &[Point]) -> f64 {
    let tiles =
        Vec::from_iter([&from].into_iter().chain(path).map(|&point| terrain.tile_at(point)));
    tiles.array_windows().map(|[a, b]| f64::from(a[0] - b[0]).hypot(f64::from(a[1] - b[1]))).sum()
}
